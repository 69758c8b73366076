"""SciPy's packages, loaded on first use: each costs tenths of a second, and most runs need none."""

from typing import TYPE_CHECKING

from twin.lazy import LazyModule

__all__ = ["csgraph", "fft", "linalg", "ndimage", "optimize", "signal", "sparse", "special"]

if TYPE_CHECKING:
    from scipy import fft, linalg, ndimage, optimize, signal, sparse, special
    from scipy.sparse import csgraph
else:
    fft, linalg, ndimage, optimize, signal, sparse, special, csgraph = (
        LazyModule(f"scipy.{name}")
        for name in ("fft", "linalg", "ndimage", "optimize", "signal", "sparse", "special", "sparse.csgraph")
    )
