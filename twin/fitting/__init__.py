"""From healthy recordings to a calibrated model."""

from typing import TYPE_CHECKING

from twin.lazy import on_first_use

if TYPE_CHECKING:
    from twin.fitting.dynamic import fit

__all__ = ["fit"]
__getattr__ = on_first_use(__name__, {"dynamic": __all__})
