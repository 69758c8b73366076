"""The mapping file: which logs belong to which airframe, and its limits."""

import unicodedata
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NegativeFloat,
    PositiveFloat,
    ValidationInfo,
    field_validator,
)

from twin.errors import InputError
from twin.readers.flight.vehicles import serial_of
from twin.toml_file import Table, read_toml

FILE_NAME = "airframes.toml"
_Texts = Annotated[tuple[str, ...], BeforeValidator(lambda text: [text] if isinstance(text, str) else text)]


def plain_name(name: str) -> str:
    """One spelling of accents, and text even where a file's name is not."""
    return unicodedata.normalize("NFC", name).encode(errors="replace").decode()


class Limits(Table):
    max_load_g: Annotated[float, Field(gt=1)] = 3.8
    min_load_g: NegativeFloat = -1.5
    max_airspeed_m_s: PositiveFloat | None = None
    max_impact_g: Annotated[float, Field(gt=1)] | None = None
    max_sink_rate_m_s: PositiveFloat | None = None
    max_vibration_m_s2: PositiveFloat | None = None


class Airframe(Limits):
    name: Annotated[str, Field(min_length=1), AfterValidator(plain_name)]
    serials: _Texts = ()
    files: _Texts = ()
    system: int | None = None
    type: str = ""
    serviced: datetime | date | None = None
    model: Path | None = None

    @field_validator("model")
    @classmethod
    def _beside_the_file(cls, path: Path, info: ValidationInfo) -> Any:
        return (info.context or Path()) / path

    @property
    def serviced_s(self) -> float:
        """Unix time; a date alone means its start, in UTC."""
        if self.serviced is None:
            return -float("inf")
        moment = (
            self.serviced if isinstance(self.serviced, datetime) else datetime.combine(self.serviced, time())
        )
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

    def has_board(self, serial: str) -> bool:
        return bool(serial) and serial.lstrip("0") in (serial_of(own).lstrip("0") for own in self.serials)

    def has_file(self, path: Path, system: int | None) -> bool:
        """A pattern matches the end of the file's path, or of a folder's that holds it."""
        if self.system is not None and system is not None and self.system != system:
            return False
        whole = plain_name(f"{path.resolve().as_posix().casefold()}/")
        patterns = (
            pattern.replace("\\", "/").removeprefix("./").strip("/").casefold() for pattern in self.files
        )
        return any(fnmatchcase(whole, plain_name(f"*/{pattern}/*")) for pattern in patterns)


class Roster(Table):
    limits: Limits = Limits()
    airframes: tuple[Airframe, ...] = ()

    @field_validator("airframes")
    @classmethod
    def _named_once(cls, airframes: tuple[Airframe, ...]) -> tuple[Airframe, ...]:
        if len({airframe.name for airframe in airframes}) < len(airframes):
            raise ValueError("two airframes have the same name")
        return airframes

    @classmethod
    def find(cls, named: Path | None, folders: Sequence[Path]) -> "Roster":
        """The named file, or else the one that lies in one of these folders."""
        found = sorted({(each / FILE_NAME).resolve() for each in folders if (each / FILE_NAME).is_file()})
        if not named and len(found) > 1:
            raise InputError(f"both {found[0]} and {found[1]} map airframes; choose one with --airframes")
        return read_toml(named or found[0], cls) if named or found else cls()

    def entry(self, name: str) -> Airframe:
        """With the fleet's limits wherever it has none of its own."""
        own = next((airframe for airframe in self.airframes if airframe.name == name), None) or Airframe(
            name=name
        )
        shared = self.limits.model_dump(exclude_unset=True, exclude=own.model_fields_set)
        return own.model_copy(update=shared)

    def owner(self, path: Path | None, serial: str, system: int | None) -> str | None:
        """A pattern for files overrules a serial number, since boards move between airframes."""
        by_file = [each.name for each in self.airframes if path and each.has_file(path, system)]
        names = by_file or [each.name for each in self.airframes if each.has_board(serial)]
        if len(names) > 1:
            raise InputError(f"the mapping file gives {path or serial} to both {names[0]} and {names[1]}")
        return names[0] if names else None
