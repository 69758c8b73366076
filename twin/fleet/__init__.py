"""The `twin fleet` commands as functions."""

from typing import TYPE_CHECKING

from twin.lazy import on_first_use

if TYPE_CHECKING:
    from twin.fleet.fields import export, given_gauges
    from twin.fleet.fitting import calibrate, fit
    from twin.fleet.judging import judge

__all__ = ["calibrate", "export", "fit", "given_gauges", "judge"]
__getattr__ = on_first_use(
    __name__, {"fields": ("export", "given_gauges"), "fitting": ("calibrate", "fit"), "judging": ("judge",)}
)
