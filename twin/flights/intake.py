"""Brings the given files into the ledger."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from twin.errors import DataWarning, InputError
from twin.flights.airborne import airborne_spans
from twin.flights.flight import Contents, Print
from twin.flights.identity import Found, identify
from twin.flights.ledger import Ledger
from twin.flights.measures import measure
from twin.flights.roster import Roster
from twin.flights.sameness import print_of
from twin.flights.sources import Source, read_sources
from twin.flights.track import Track
from twin.flights.wear import WearModel, digest_of
from twin.readers.table import naming


@dataclass
class Intake:
    ledger: Ledger
    rate_hz: float | None
    tell: Callable[[str], None]
    logs: defaultdict[int, list[Found]] = field(default_factory=lambda: defaultdict(list))
    """What was given this time, by the ledger's number of each log."""
    unread: dict[Path, str] = field(default_factory=dict)
    no_fatigue: dict[tuple[int, int], str] = field(default_factory=dict)
    """Why not, by log and flight."""

    def take(self, files: Mapping[Path, Path], roster: Roster) -> None:
        """A file that cannot be read is noted, and the rest go on."""
        found = []
        for count, (path, argument) in enumerate(files.items(), 1):
            self.tell(f"Reading {path} ({count} of {len(files)})")
            try:
                digest = digest_of(path)
                surveys = self.ledger.surveys(digest) or self._survey(path)
            except InputError as error:
                self.unread[path] = str(error).removeprefix(f"{path}: ")
            except Exception as error:  # whatever one file holds, the fleet's others must be judged
                self.unread[path] = f"{type(error).__name__}: {error}"
            else:
                found += [Found(path, argument, digest, place, *each) for place, each in enumerate(surveys)]
        self.tell("Updating the ledger")
        with self.ledger.transaction():
            self.ledger.follow(roster)
            for each, identity in zip(found, identify(found, roster, self.ledger.boards()), strict=True):
                self.logs[self.ledger.add(each, identity)].append(each)

    def _sources(self, path: Path) -> tuple[list[Source], list[str]]:
        """And the readers' warnings, which become notes."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DataWarning)
            sources = read_sources(path, self.rate_hz)
        told = (str(each.message) for each in caught if each.category is DataWarning)
        return sources, [message.removeprefix(f"{path}: ") for message in told]

    def _survey(self, path: Path) -> list[tuple[Contents, list[Print]]]:
        surveys, (sources, told) = [], self._sources(path)
        for log in (source.log for source in sources):
            with naming(str(path)):
                track = Track.of(log)
            spans = airborne_spans(log, track)
            notes = [*told, *(note for note in log.notes if not note.startswith("alpha"))]
            if not log.channels.keys() & {"airspeed", "altitude", "ground_speed"}:
                notes.append("it has no speed or altitude, so any time in motion counts as flight")
            flights = tuple(measure(log, track, span) for span in spans)
            contents = Contents(log.serial, log.vehicle or "", log.system, tuple(notes), flights)
            surveys.append((contents, [print_of(log, *track.times_s[[s.start, s.stop - 1]]) for s in spans]))
        return surveys

    def wear(self, models: Mapping[str, WearModel]) -> None:
        """Replays the given flights that their airframe's model has not seen yet."""
        due = defaultdict(list)
        for entry in self.ledger.entries() if models else ():
            model = models.get(entry.airframe.name)
            if model and entry.log in self.logs and (not entry.wear or entry.wear.model != model.digest):
                due[entry.log].append((entry, model))
        for log, entries in due.items():
            found = self.logs[log][0]
            self.tell(f"Counting the fatigue of {found.path}")
            source = self._sources(found.path)[0][found.place]
            for entry, model in entries:
                try:
                    self.ledger.set_wear(entry, model.wear(source, entry.flight))
                except InputError as error:
                    self.no_fatigue[log, entry.number] = str(error).removeprefix(f"{found.path}: ")
