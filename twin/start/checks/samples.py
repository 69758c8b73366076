"""What an asset's source really carries, against its model."""

from collections.abc import Mapping

import numpy as np

from twin.errors import InputError
from twin.models import Model
from twin.readers import read_pieces
from twin.readers.for_model import rate_for
from twin.service.following.files import is_followed, looks_in
from twin.service.settings import AssetSettings
from twin.signals import Floats
from twin.signals.names import suggestion
from twin.start.checks.result import Result, reason
from twin.start.config_text import described
from twin.wire.ruler import WRONG_RATE

ODD_FACTOR = 5.0
"""So much larger or smaller than the baseline, values may be in another unit."""
_TELLING_SAMPLES = 64
_FILES_TRIED = 2
"""The newest may still be being written."""


def compare(
    check: str,
    source: str,
    model: Model | None,
    channels: Mapping[str, Floats],
    units: Mapping[str, str],
    rate_hz: float | None,
) -> Result:
    has = f"{source} has {described(channels, units, rate_hz)}"
    if not model:
        return Result(check, "warning", f"{has}; there is no model to compare that with")
    try:
        adapted = model.wiring.adapt(channels, units)
    except InputError as error:
        return Result(check, "failed", f"{has}: {error}", "correct the unit, or fit a model to this data")
    if missing := [
        name for name in model.inputs + (model.outputs if model.rule else ()) if name not in adapted
    ]:
        detail = f"{has}, but not the model's {', '.join(missing)}{suggestion(missing[0], channels)}"
        return Result(check, "failed", detail, "map or rename the channels, or fit a model to this data")
    if rate_hz and abs(rate_hz / model.rate_hz - 1) > WRONG_RATE:
        detail = f"{has}, but the model's rate is {model.rate_hz:g} Hz"
        return Result(check, "failed", detail, "sample at the model's rate, or fit a model to this data")
    if not model.follows_flights and (oddity := _oddity(model, adapted)):
        return Result(
            check, "warning", f"{has}; {oddity}", "look at the sensor and its unit, unless the rig is idle"
        )
    if unheard := unheard_conditions(model, adapted):
        detail = (
            f"{has}, but no value of the condition {', '.join(unheard)}{suggestion(unheard[0], channels)}"
        )
        return Result(
            check,
            "warning",
            detail,
            "if it comes seldom, wait longer with --seconds; else add its topic or map its name",
        )
    return Result(check, "ok", f"{has}, which suits the model")


def unheard_conditions(model: Model, raw: Mapping[str, Floats]) -> list[str]:
    return [name for name in model.conditions or () if not np.isfinite(raw.get(name, ())).any()]


def _oddity(model: Model, raw: Mapping[str, Floats]) -> str | None:
    missing = np.full(len(raw[model.outputs[0]]), np.nan)
    table = model.wiring.physical(np.column_stack([raw.get(name, missing) for name in model.channels]))
    for name, values, usual in zip(
        model.inputs + model.outputs, table.T, model.sensors.deviation, strict=False
    ):
        if not len(values := values[np.isfinite(values)]):
            return f"{name} has no values"
        ratio = values.std() / usual
        if ratio > ODD_FACTOR or (ratio < 1 / ODD_FACTOR and len(values) >= _TELLING_SAMPLES):
            return f"{name} varies {ratio:.2g} times as much as in the baseline"
    return None


def check_folder(asset: AssetSettings, model: Model | None) -> list[Result]:
    check, folder = f"asset {asset.name}", asset.folder
    assert folder
    try:
        looks = looks_in(folder)
    except InputError as error:
        return [Result(check, "failed", str(error), "make or mount the folder, or correct its path")]
    names = [name for name in looks if looks[name].size and is_followed(folder / name, asset.pattern)]
    if not names:
        fix = f"set a pattern that fits its {len(looks):,} other files" if looks else None
        return [Result(check, "warning", f"{folder} holds no recording yet", fix)]
    problems = []
    for name in sorted(names, key=lambda name: -looks[name].written_ns)[:_FILES_TRIED]:
        try:
            rate_hz, conditions = (
                (rate_for(model, folder / name), model.condition_names) if model else (None, ())
            )
            piece = next(read_pieces(folder / name, rate_hz, conditions=conditions))
            piece = model.select(piece) if model and model.follows_flights else piece
        except (InputError, OSError) as error:
            problems.append(reason(error))
        else:
            source = f"{name}, of {len(names):,} in {folder},"
            return [compare(check, source, model, piece.channels, piece.units, piece.rate_hz)]
    return [Result(check, "failed", problems[0], "see what `twin inspect` makes of that file")]
