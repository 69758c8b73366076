"""The rows of a channel table's file."""

import re
from pathlib import Path
from typing import Literal

from pydantic import Field, RootModel

from twin.errors import InputError
from twin.signals.names import folded
from twin.signals.units import conversion
from twin.signals.wiring import Sensor
from twin.toml_file import Table, read_toml

VOLT, BRIDGE_UNIT = "V", "mV/V"
_BRIDGE = re.compile(r"\(?\b([muµμ]?V)\s*/\s*V\b\)?")
"""A bridge's output over its excitation."""
_QUANTITY = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?)\s*(.*)")


class _Row(Table):
    aliases: str | tuple[str, ...] = Field((), alias="from")
    sensitivity: str | None = None
    offset: float | str = 0.0
    sign: Literal[1, -1] = 1
    unit: str = ""


class _File(RootModel[dict[str, _Row]]):
    pass


def read_sensors(path: Path) -> tuple[Sensor, ...]:
    sensors = []
    for name, row in read_toml(path, _File).root.items():
        try:
            sensors.append(_sensor(name.strip(), row))
        except InputError as error:
            raise InputError(f"{path}: {name}: {error}") from None
    for names in ([each.name for each in sensors], [alias for each in sensors for alias in each.aliases]):
        spellings = list(map(folded, names))
        if repeated := [name for name in names if spellings.count(folded(name)) > 1]:
            raise InputError(f"{path}: {repeated[0]!r} is named twice")
    return tuple(sensors)


def _quantity(text: str) -> tuple[float, str]:
    if not (parts := _QUANTITY.fullmatch(text)):
        raise InputError(f"{text!r} is not a number and a unit")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", parts[1]):
        raise InputError(f"the comma in {text!r} could mark decimals or thousands; write a point, or nothing")
    return float(parts[1].replace(",", ".")), parts[2]


def _is_voltage(unit: str) -> bool:
    return Sensor("", raw_unit=VOLT).is_raw(unit or "none")


def _sensor(name: str, row: _Row) -> Sensor:
    scale, raw_unit, unit = 1.0, row.unit, row.unit
    if row.sensitivity is not None:
        size, units = _quantity(row.sensitivity)
        units, bridges = _BRIDGE.subn(r"\1", units)
        (above, _, below), (first, _, last) = units.partition("/"), units.rpartition("/")
        if size and _is_voltage(above.strip()) and below:
            scale, unit = 1 / (size * conversion(above.strip(), VOLT)[0]), below
        elif size and _is_voltage(last.strip()) and first:
            scale, unit = size / conversion(last.strip(), VOLT)[0], first
        else:
            raise InputError(
                f'a sensitivity looks like "100 mV/g", "50 N/V" or "0.2 mV/V/kN", not {row.sensitivity!r}'
            )
        if bridges:
            scale /= 1000
        raw_unit, unit = BRIDGE_UNIT if bridges else VOLT, unit.strip().removeprefix("(").removesuffix(")")
        if row.unit:
            raise InputError("give either a sensitivity, which has its units, or a unit")
    offset, offset_unit = _quantity(row.offset) if isinstance(row.offset, str) else (row.offset, "")
    if offset_unit and not raw_unit:
        raise InputError("an offset with a unit needs a sensitivity or a unit beside it")
    offset *= conversion(offset_unit or raw_unit, raw_unit)[0]
    aliases = (row.aliases,) if isinstance(row.aliases, str) else row.aliases
    return Sensor(name, aliases, row.sign * scale, offset, raw_unit, unit)
