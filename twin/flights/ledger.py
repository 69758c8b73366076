"""Every flight that was ever given, in one SQLite file. A log enters whole or not at all."""

import time
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

from twin.alarms.journal import Journal
from twin.flights.flight import Contents, Flight, Print
from twin.flights.identity import Basis, Found, Identity, board_name
from twin.flights.roster import Roster, plain_name
from twin.flights.sameness import CLOCK_ERROR_S, Sighting, are_same
from twin.flights.wear import FlightWear
from twin.storage import decode, encode

NEARLY_WHOLE = 0.9
RECORD = ("record of a ledger", 1)


@dataclass(frozen=True)
class Entry:
    """One flight, as its best source shows it."""

    airframe: Identity
    log: int
    number: int
    file: str
    order_s: float
    """Its start; for a log with no date, when it was first given."""
    contents: Contents
    wear: FlightWear | None
    logs: dict[int, str]
    """Every log that holds it, and its file."""
    sharper: tuple[Flight, ...] = ()
    """Parts of it from a faster IMU, which may show what the best source misses."""

    @property
    def flight(self) -> Flight:
        return self.contents.flights[self.number]


@lru_cache(maxsize=4096)
def _contents(data: bytes) -> Contents:
    return decode(Contents, data, *RECORD)


class Ledger(Journal):
    file_name, format_version, scripts = "flights.sqlite", 1, __package__

    def surveys(self, digest: str) -> list[tuple[Contents, list[Print]]]:
        """What is known of this file already, for each of its vehicles."""
        query = "SELECT print FROM sightings WHERE log = ? ORDER BY number"
        return [
            (_contents(data), [_print(marks) for (marks,) in self.run(query, log)])
            for log, data in self.run("SELECT id, contents FROM logs WHERE digest = ? ORDER BY place", digest)
        ]

    def boards(self) -> dict[str, str]:
        """The airframe that each board was last seen in."""
        return dict(self.run("SELECT serial, airframe FROM logs WHERE serial != '' ORDER BY id"))

    def add(self, found: Found, identity: Identity) -> int:
        """Gives the log's number. One that is known already changes hands only for a firmer identity."""
        contents = found.contents
        with self.transaction():
            if contents.serial:
                self._rename("airframe = ?", board_name(contents.serial), identity.name)
            log: int | None = self.value(
                "SELECT id FROM logs WHERE digest = ? AND place = ?", found.digest, found.place
            )
            if log is not None:
                self.run(
                    "UPDATE logs SET airframe = ?1, basis = ?2 WHERE id = ?3 AND (basis < ?2 OR ?2 = ?4)",
                    *(identity.name, identity.basis, log, Basis.MAPPING),
                )
                return log
            self.run(
                "INSERT INTO logs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(
                    found.digest,
                    found.place,
                    plain_name(str(found.path)),
                    time.time(),
                    identity.name,
                    identity.basis,
                ),
                *(contents.serial, encode(contents, *RECORD)),
            )
            log = int(self.value("SELECT last_insert_rowid()"))
            for number, sighting in enumerate(found.sightings(_vouched(identity.name, identity.basis))):
                self._sight(log, number, sighting)
            return log

    def _rename(self, condition: str, value: object, name: str) -> None:
        self.run(f"UPDATE logs SET airframe = ? WHERE {condition}", name, value)

    def follow(self, roster: Roster) -> None:
        """A board that the mapping file now names takes its earlier logs along."""
        for serial in self.boards():
            if name := roster.owner(None, serial, None):
                self._rename(f"serial = ? AND basis < {Basis.MAPPING:d}", serial, name)

    def _sight(self, log: int, number: int, new: Sighting) -> None:
        flight, first = new.flight, new.print.first_second
        near = self.run(
            """SELECT flight, number, print, contents, airframe, basis
            FROM sightings JOIN logs ON logs.id = log
            WHERE log != ?1 AND (serial = ?6 OR length(serial) != length(?6)) AND coalesce(
                start_s < ?2 + ?3 + ?5 AND ?2 < start_s + seconds + ?5,
                first_second < ?4 + ?3 AND ?4 < first_second + seconds)""",
            *(log, flight.start_s, flight.seconds, first, CLOCK_ERROR_S, new.serial),
        )
        same = set()
        for group, place, marks, data, name, basis in near:
            old, vouched = _contents(data), _vouched(name, basis)
            if are_same(new, Sighting(old.flights[place], _print(marks), old.serial, vouched)):
                same.add(group)
        group = min(same, default=self.value("SELECT coalesce(max(flight), 0) + 1 FROM sightings"))
        for other in same - {group}:
            self.run("UPDATE sightings SET flight = ? WHERE flight = ?", group, other)
        self.run(
            "INSERT INTO sightings VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL, ?)",
            *(log, number, group, flight.start_s, flight.seconds, first, encode(new.print, *RECORD)),
        )

    def set_wear(self, entry: Entry, wear: FlightWear) -> None:
        data = encode(wear, *RECORD)
        self.run("UPDATE sightings SET wear = ? WHERE log = ? AND number = ?", data, entry.log, entry.number)

    def owners(self) -> dict[int, Identity]:
        rows = self.run("SELECT id, airframe, basis FROM logs")
        return {log: Identity(name, Basis(basis)) for log, name, basis in rows}

    def entries(self) -> list[Entry]:
        """Each flight once, the oldest first."""
        groups = defaultdict(list)
        for group, log, number, wear, file, added_s, name, basis, data in self.run(
            """SELECT flight, log, number, wear, file, added_s, airframe, basis, contents
            FROM sightings JOIN logs ON logs.id = log ORDER BY sightings.id"""
        ):
            contents, worn = _contents(data), decode(FlightWear, wear, *RECORD) if wear else None
            owner = Identity(name, Basis(basis))
            groups[group].append(Entry(owner, log, number, file, added_s, contents, worn, {}))
        return sorted(map(_best, groups.values()), key=lambda entry: entry.order_s)


@lru_cache(maxsize=4096)
def _print(data: bytes) -> Print:
    return decode(Print, data, *RECORD)


def _vouched(name: str, basis: int) -> str | None:
    return name if basis >= Basis.SERIAL else None


def _best(sightings: list[Entry]) -> Entry:
    """Of those that hold nearly the whole flight, the one with the fastest IMU."""
    longest_s = max(each.flight.seconds for each in sightings)
    best = max(
        (each for each in sightings if each.flight.seconds >= NEARLY_WHOLE * longest_s),
        key=lambda each: (round(each.flight.imu_rate_hz), each.flight.landed, each.flight.seconds),
    )
    owner = max((each.airframe for each in sightings), key=lambda identity: identity.basis)
    dates_s = [each.flight.start_s for each in (best, *sightings) if each.flight.start_s is not None]
    logs = {each.log: each.file for each in sightings}
    order_s = dates_s[0] if dates_s else sightings[0].order_s
    sharper = tuple(
        each.flight for each in sightings if each.flight.imu_rate_hz > 1.5 * best.flight.imu_rate_hz
    )
    return replace(best, airframe=owner, order_s=order_s, logs=logs, sharper=sharper)
