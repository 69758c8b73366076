"""Reads an airframe file, and checks it against the conditions and the field that it is to describe."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat

from twin.errors import InputError
from twin.mechanics.fatigue import SnCurve
from twin.mechanics.tube import Tube
from twin.models.fleet.airframe import LARGEST_IN_UNIT, LOGGED_UNITS, Airframe, Condition, Gauge, Spot
from twin.signals import Floats
from twin.toml_file import Table, read_toml

MOST_GAUGES, MOST_HOT_SPOTS, MOST_CHANNELS = 32, 8, 16
MOST_FIELD_VALUES = 50_000
ENVELOPE_SLACK = 0.02
"""Of a condition's range: a sample's extremes lie a little inside the range that it was drawn from."""
LEAST_STRENGTH_PA = 1e5
"""A modulus or a stress range below this is a figure in MPa."""


def _as_source(value: Any) -> Any:
    if isinstance(value, list | str | int | float) and not isinstance(value, bool):
        return [value, value] if isinstance(value, int | float) else value
    raise ValueError("it must be a name, a number or [low, high]")


_Source = Annotated[str | tuple[float, float], BeforeValidator(_as_source)]


class _Tube(Table):
    radius_m: float
    rings_m: tuple[float, ...]
    around: int = 36
    poisson: float = 0.33
    fineness: float = 1.0
    modulus_pa: _Source
    wall_m: _Source


class _Spot(Table):
    position_m: float
    angle_deg: float


class _Gauge(_Spot):
    direction_deg: float = 0.0
    noise_microstrain: PositiveFloat = 2.0


class _Fatigue(Table):
    exponent: float = Field(ge=1, le=30)
    stress_range_pa: float = Field(ge=LEAST_STRENGTH_PA)
    cycles: PositiveFloat
    knee_cycles: PositiveFloat | None = None
    ultimate_pa: float | None = Field(None, ge=LEAST_STRENGTH_PA)
    stress_concentration: PositiveFloat = 1.0
    rest_stress_pa: float = 0.0
    hot_spots: tuple[_Spot, ...] = Field((), max_length=MOST_HOT_SPOTS)


class _File(Table):
    rate_hz: float = Field(20.0, ge=1, le=1000)
    conditions: dict[str, _Source]
    tube: _Tube
    gauges: dict[str, _Gauge] = Field(default={}, max_length=MOST_GAUGES)
    fatigue: _Fatigue | None = None


def read_airframe(
    path: Path, names: Sequence[str], low: Floats, high: Floats, field_shape: tuple[int, ...]
) -> Airframe:
    """`names`, `low` and `high` are the data set's conditions and their ranges."""
    file = read_toml(path, _File)
    try:
        ranges = {name: (float(a), float(b)) for name, a, b in zip(names, low, high, strict=True)}
        airframe = _assemble(file, _conditions(file.conditions, ranges))
        _check(airframe, field_shape)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return airframe


def _conditions(sources: dict[str, _Source], ranges: dict[str, tuple[float, float]]) -> list[Condition]:
    folded = {name.strip().casefold(): source for name, source in sources.items()}
    if unknown := folded.keys() - {name.casefold() for name in ranges}:
        raise InputError(f"[conditions] has {min(unknown)!r}, but the data set has {', '.join(ranges)}")
    conditions = []
    for name, (low, high) in ranges.items():
        if (source := folded.get(name.casefold())) is None:
            raise InputError(f"[conditions] lacks {name!r}: give its channel, a number or [low, high]")
        slack = ENVELOPE_SLACK * (high - low) + 1e-6 * abs(high)
        if isinstance(source, str):
            if not source or low == high:
                raise InputError(f"{name} needs a channel's name, and a data set in which it varies")
            unit = LOGGED_UNITS.get(source.casefold(), "")
            if max(-low, high) > LARGEST_IN_UNIT.get(unit, float("inf")):
                raise InputError(
                    f"the channel {source} is in {unit}, but {name} runs from {low:g} to {high:g} "
                    "in the data set; convert that column of x from degrees"
                )
            conditions.append(Condition(name, source, low, high))
        elif low - slack <= source[0] <= source[1] <= high + slack:
            conditions.append(Condition(name, None, *source))
        else:
            given = f"{source[0]:g}" if source[0] == source[1] else f"[{source[0]:g}, {source[1]:g}]"
            raise InputError(f"{name} = {given} is not within the data set's range, {low:g} to {high:g}")
    return conditions


def _property(key: str, source: _Source, conditions: list[Condition]) -> Condition:
    if not isinstance(source, str):
        if source[0] != source[1]:
            raise InputError(f"tube.{key} must be one number, or the name of a condition")
        return Condition(f"tube.{key}", None, *source)
    for condition in conditions:
        if condition.name.casefold() == source.casefold() and not condition.channel:
            return condition
    raise InputError(f"tube.{key} names {source!r}, which is not among the fixed [conditions]")


def _assemble(file: _File, conditions: list[Condition]) -> Airframe:
    tube, fatigue = file.tube, file.fatigue
    curve = SnCurve(**fatigue.model_dump(include=set(SnCurve.__dataclass_fields__))) if fatigue else None
    return Airframe(
        file.rate_hz,
        tuple(conditions),
        Tube(tube.radius_m, tube.rings_m, tube.around, tube.poisson, tube.fineness),
        _property("modulus_pa", tube.modulus_pa, conditions),
        _property("wall_m", tube.wall_m, conditions),
        tuple(Gauge(name.strip(), **gauge.model_dump()) for name, gauge in file.gauges.items()),
        curve,
        tuple(Spot(**spot.model_dump()) for spot in fatigue.hot_spots) if fatigue else (),
        fatigue.stress_concentration if fatigue else 1.0,
        fatigue.rest_stress_pa if fatigue else 0.0,
    )


def _check(airframe: Airframe, field_shape: tuple[int, ...]) -> None:
    rings, around, _ = shape = airframe.tube.field_shape
    if field_shape not in (shape, (rings * around, 6), (rings * around * 6,)):
        raise InputError(f"this tube is driven by fields of shape {shape}, but y's are {field_shape}")
    if rings * around * 6 > MOST_FIELD_VALUES:
        raise InputError(f"a tube's field may have at most {MOST_FIELD_VALUES:,} values")
    if not 1 <= len(airframe.channels) <= MOST_CHANNELS:
        raise InputError(f"from 1 to {MOST_CHANNELS} of the [conditions] must name a channel")
    channels = [name.casefold() for name in (*airframe.channels, *(each.name for each in airframe.gauges))]
    if repeated := [name for name in channels if channels.count(name) > 1]:
        raise InputError(f"the channel {repeated[0]!r} is used twice")
    if airframe.modulus_pa.low < 1e3 * LEAST_STRENGTH_PA:
        raise InputError(f"the tube's modulus must be in Pa, and {airframe.modulus_pa.low:g} is too low")
    airframe.gauge_rows(airframe.wall_m.high)
    for spot in airframe.hot_spots:
        airframe.tube.stress_rows([(spot.position_m, spot.angle_deg)], airframe.wall_m.high)
