"""Grids of numbers in files: NumPy arrays, images and text tables. Axis 0 runs down the rows."""

import warnings
from pathlib import Path

import numpy as np

from twin.errors import InputError
from twin.files import replacing
from twin.mechanics.diffusion.problem import LARGEST_SIDE
from twin.signals import Floats

IMAGE_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".tif", ".tiff", ".webp"}
SEPARATOR_BY_SUFFIX = {".csv": ",", ".tsv": "\t", ".txt": " "}
Ends = tuple[float, float] | None


def read_grid(path: Path, *, phases: Ends = None, shades: Ends = None) -> Floats:
    """An image needs the values for its dark and light: two `phases`, or the ends of a range of `shades`."""
    with path.open("rb") as file:
        is_array = file.read(6) == np.lib.format.MAGIC_PREFIX
    is_image = not is_array and path.suffix.lower() in IMAGE_SUFFIXES
    try:
        if (phases or shades) and not is_image:
            raise InputError("--phases and --range are for images, and this is not one")
        if is_image:
            return _from_image(path, phases, shades)
        if is_array:
            return _from_array(path)
        from twin.multiscale.text_grids import read_text_grid

        return read_text_grid(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def write_grid(path: Path, values: Floats) -> None:
    """A text table if the name asks for one, and otherwise a NumPy array."""
    separator = SEPARATOR_BY_SUFFIX.get(path.suffix.lower())
    if separator and values.ndim > 2:
        raise InputError(f"{path}: a text table holds one grid; write several to a .npy file")
    with replacing(path) as file:
        if separator:
            np.savetxt(file, values, fmt="%.17g" if values.dtype == float else "%.9g", delimiter=separator)
        else:
            np.save(file, values)


def _check_size(shape: tuple[int, ...]) -> None:
    if max(shape, default=0) > LARGEST_SIDE + 1:  # a source may be given per node
        raise InputError(
            f"{' x '.join(map(str, shape))} elements are past the limit of {LARGEST_SIDE} a side"
        )


def _from_array(path: Path) -> Floats:
    try:
        mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, SyntaxError) as error:
        raise InputError(f"it is not a whole NumPy array of numbers ({error})") from None
    if mapped.ndim == 3 and len(mapped) == 1:
        mapped = mapped[0]
    if mapped.ndim != 2:
        raise InputError(f"a grid has two axes, and this array has shape {mapped.shape}")
    _check_size(mapped.shape)
    return np.array(mapped, order="C")


def _from_image(path: Path, phases: Ends, shades: Ends) -> Floats:
    grey, white = _grey_levels(path)
    if phases and shades:
        raise InputError("give --phases or --range, not both")
    if not (ends := phases or shades):
        if white:
            raise InputError(
                "an image needs --phases DARK LIGHT, its two conductivities, or --range DARK LIGHT"
            )
        return grey
    darkest, lightest = np.fmin.reduce(grey, None), np.fmax.reduce(grey, None)
    share = (grey - darkest) / (lightest - darkest) if lightest > darkest else grey / (white or 1)
    if phases:
        share = np.where(np.isnan(share), np.nan, share > _dividing_level(share))
    return np.asarray((1 - share) * ends[0] + share * ends[1])


def _dividing_level(share: Floats) -> float:
    """Midway between the two sides' means (Ridler and Calvard), so that a stray pixel cannot move it."""
    counts, edges = np.histogram(share, 256, (0, 1))
    if np.count_nonzero(counts) < 2:
        return 0.5
    levels = (edges[1:] + edges[:-1]) / 2
    level = np.average(levels, weights=counts)
    for _ in range(20):
        level = (
            sum(np.average(levels[side], weights=counts[side]) for side in (levels < level, levels >= level))
            / 2
        )
    return float(level)


def _grey_levels(path: Path) -> tuple[Floats, int]:
    """With NaN where it is transparent, and the level of white: 0 for an image of floating-point values."""
    from PIL import Image, ImageOps

    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path) as file,
        ):
            _check_size(file.size[::-1])
            if getattr(file, "n_frames", 1) > 1 and file.format != "MPO":
                raise InputError("it holds several images; save the one that you want")
            image = ImageOps.exif_transpose(file)
    except Image.DecompressionBombError:
        raise InputError(f"the image is past the limit of {LARGEST_SIDE} pixels a side") from None
    except (OSError, SyntaxError) as error:
        raise InputError(f"it is not a whole image ({error})") from None
    if image.mode[0] in "FI":
        return np.asarray(image, float), 0 if image.mode == "F" else 65535
    grey, opacity = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA")), 2, 0)
    return np.where(opacity > 0, grey, np.nan), 255
