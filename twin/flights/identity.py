"""Which airframe a log belongs to. Its MAVLink system number cannot tell: nearly all have 1."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from pathlib import Path

from twin.flights.flight import Contents, Print
from twin.flights.roster import Roster, plain_name
from twin.flights.sameness import SHORTEST_OVERLAP_S, Sighting, are_same, overlap_s

PLAIN_WORDS = (
    "all|apm|archive|backup|bin|card|copy|csv|data|dataflash|day|desktop|documents|download|fleet|flight|gcs|"
    "inbox|laptop|log|new|old|onboard|sd|sdcard|sess|session|telemetry|temp|tlog|tmp|today|ulg|ulog|week|"
    "yesterday|(mon|tues|wednes|thurs|fri|satur|sun)day|morning|afternoon|fixed_wing|quadrotor|hexarotor"
)
MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|"
    "(nov|dec)(ember)?)"
)
DATES = (
    r".*\d{4}[-_.]\d\d[-_.]\d\d.*|.*\d\d?[-_.]\d\d?[-_.]20\d\d.*|\d\d?[-_.]\d\d?[-_.]\d\d|\d{6}[\W\d_]*|"
    rf"20\d\d[-_. ]\d\d|[\W\d_]*{MONTH}[\W\d_]*"
)
NAMELESS = re.compile(rf"(?i)(({PLAIN_WORDS})s?[\W\d_]*)+|\d?|{DATES}")
"""Folders like `logs`, `day2` and `2026-05-01` say nothing of the airframe."""
DATE_TREE = re.compile(rf"(?i)(?<![^/])20\d\d(/(\d\d?|{MONTH})(/\d\d?)?)(?![^/])")
"""Nor does `2026/05/01`, though each of its parts alone may be an airframe's number."""


class Basis(IntEnum):
    """What an identity rests on, the firmest last."""

    FILE = 0
    FOLDER = 1
    SERIAL = 2
    SUBFOLDER = 3
    MAPPING = 4


@dataclass(frozen=True)
class Identity:
    name: str
    basis: Basis


@dataclass(frozen=True)
class Found:
    """One vehicle in one of the given files."""

    path: Path
    argument: Path
    digest: str
    place: int
    contents: Contents
    prints: Sequence[Print]

    def sightings(self, airframe: str | None) -> list[Sighting]:
        pairs = zip(self.contents.flights, self.prints, strict=True)
        return [Sighting(flight, marks, self.contents.serial, airframe) for flight, marks in pairs]


def board_name(serial: str) -> str:
    return f"board-{serial.lstrip('0')}"


def identify(found: Sequence[Found], roster: Roster, boards: Mapping[str, str]) -> list[Identity]:
    """`boards` are the airframes that the ledger knows serial numbers of."""
    mapped = [roster.owner(each.path, each.contents.serial, each.contents.system) for each in found]
    several = len({each.argument if each.argument.is_dir() else each.path.parent for each in found}) > 1
    claims = [
        Identity(name, Basis.MAPPING) if name else _folder(each, several)
        for each, name in zip(found, mapped, strict=True)
    ]
    members = defaultdict(list)
    for each, claim in zip(found, claims, strict=True):
        if claim:
            members[claim].append(each)
    serials = {
        claim: max(each.contents.serial for each in own)
        for claim, own in members.items()
        if claim.basis == Basis.MAPPING
        or _could_be_one(own, claim.name if claim.basis > Basis.FOLDER else None)
    }
    known = dict(boards)
    for claim, serial in sorted(serials.items(), key=lambda pair: pair[0].basis):
        unnamed = known.get(serial, board_name(serial)) == board_name(serial)
        if serial and (claim.basis > Basis.FOLDER or (unnamed and claim.name not in known.values())):
            known[serial] = claim.name

    def identity(each: Found, claim: Identity | None) -> Identity:
        if claim and claim.basis > Basis.FOLDER:
            return claim
        if serial := each.contents.serial:
            return Identity(known.get(serial, board_name(serial)), Basis.SERIAL)
        if claim and (serial := serials[claim]):
            return Identity(known.get(serial, board_name(serial)), Basis.FOLDER)
        system = f" system {each.contents.system}" if each.contents.system is not None else ""
        return claim or Identity(f"{plain_name(each.path.name)}{system} ({each.digest[:4]})", Basis.FILE)

    return [
        identity(each, claim if claim in serials else None) for each, claim in zip(found, claims, strict=True)
    ]


def _folder(found: Found, among_several: bool) -> Identity | None:
    """The nearest folder with a name of its own, up to the one that was given."""
    given = (found.argument if found.argument.is_dir() else found.path.parent).absolute()
    below = found.path.absolute().relative_to(given).parts[:-1]
    undated = DATE_TREE.sub("", "/".join(below)).split("/")
    named = next((name for name in reversed(undated) if not NAMELESS.fullmatch(name)), None)
    if named:
        return Identity(plain_name(named), Basis.SUBFOLDER)
    if NAMELESS.fullmatch(name := given.resolve().name):
        return None
    return Identity(plain_name(name), Basis.SUBFOLDER if among_several else Basis.FOLDER)


def _could_be_one(found: Sequence[Found], vouched: str | None) -> bool:
    """Not with two boards, two kinds of vehicle, or two different flights at once."""
    serials = {each.contents.serial for each in found} - {""}
    kinds = {each.contents.vehicle.replace("vtol", "plane") for each in found} - {""}
    shared = any(each.contents.system is not None for each in found)
    if len(serials) > len(set(map(len, serials))) or len(kinds) > 1 or shared:
        return False
    dated = [seen for each in found for seen in each.sightings(vouched) if seen.flight.start_s is not None]
    dated.sort(key=lambda seen: seen.flight.start_s or 0)
    return all(
        (overlap_s(one.flight, other.flight) or 0) <= SHORTEST_OVERLAP_S or are_same(one, other)
        for one, other in pairwise(dated)
    )
