"""Which assets a topic feeds. An entry whose name holds {1} is a fleet, with an asset for each such topic."""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from twin.alarms.journal import Journal
from twin.service.settings import PLACEHOLDER, AssetSettings, check_name
from twin.wire.topics import SPARKPLUG, match, wildcards, without_overlap

HEARD = "SELECT asset, topic FROM heard ORDER BY rowid"
_CACHED_TOPICS = 65_536
_LAST_NUMBER = re.compile(r"(.*?)([0-9]{0,9})([^0-9]*)")
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2

Span = tuple[float, float]
"""A stretch of the line on which worker i has the part from i to i + 1."""


def worker_by_name(asset: str, span: Span) -> int:
    """Names fall at random, but those that count upwards fall evenly, each into the widest gap so far."""
    parts = _LAST_NUMBER.fullmatch(asset)
    assert parts
    start = int.from_bytes(hashlib.sha256((parts[1] + parts[3]).encode()).digest()[:4]) / 2**32
    return int(span[0] + (start + int(parts[2] or 0) * _GOLDEN_RATIO) % 1 * (span[1] - span[0]))


@dataclass(frozen=True)
class Share:
    """One worker's part. All who hear a fleet find the same worker for a newcomer, with no word exchanged."""

    worker: int
    owners: Mapping[str, int]
    """Of the assets that are listed, or have a history."""
    spans: Mapping[str, Span]
    fleets: Collection[str]
    """Those that this worker hears."""

    def has(self, asset: str, entry: AssetSettings) -> bool:
        owner = self.owners.get(asset)
        return self.worker == (worker_by_name(asset, self.spans[entry.name]) if owner is None else owner)


class Routes:
    def __init__(self, entries: Sequence[AssetSettings], share: Share | None = None) -> None:
        """With a `share`, other workers' assets get no message, but keep their topics, names and places."""
        self._share = share
        self._named = {entry.name: entry for entry in entries if not entry.is_fleet}
        self.assets = {name: entry for name, entry in self._named.items() if self._is_ours(name, entry)}
        """With those of fleets that have been admitted."""
        heard = (
            each for each in entries if not share or each.name in self.assets or each.name in share.fleets
        )
        self.filters = without_overlap(each for entry in heard for each in entry.filters)
        self.full = False
        """A fleet has had to refuse an asset."""
        self._literal: dict[str, list[AssetSettings]] = defaultdict(list)
        self._wild: list[tuple[str, AssetSettings]] = []
        for entry in self._named.values():
            for pattern in entry.filters:
                if wildcards(pattern):
                    self._wild.append((pattern, entry))
                else:
                    self._literal[pattern].append(entry)
        for entry in entries:
            for topic in _shared(entry):
                self._literal.setdefault(topic, [])
        self._wild_filters = [each for each in self.filters if wildcards(each)]
        self._fleets = [
            (pattern, entry)
            for entry in entries
            if entry.is_fleet
            for topic in entry.topic
            for pattern in (topic, *entry.companions(topic))
        ]
        self._sizes: Counter[str] = Counter()
        self._found: dict[str, list[AssetSettings]] = {}
        self._awaited: dict[str, list[str]] = defaultdict(list)
        self._refusals: list[str] = []

    def hears(self, topic: str) -> bool:
        return topic in self._literal or any(match(each, topic) is not None for each in self._wild_filters)

    def of(self, topic: str) -> list[AssetSettings]:
        """An asset with an entry of its own takes its topics away from a fleet."""
        if (found := self._found.get(topic)) is None:
            if len(self._found) >= _CACHED_TOPICS:
                self._found.clear()
                self._awaited.clear()
            wild = [entry for pattern, entry in self._wild if match(pattern, topic) is not None]
            found = list({entry.name: entry for entry in self._literal.get(topic, []) + wild}.values())
            if not found and (member := self._member(topic)):
                found = [member[1]]
                if member[1].name not in self._named:
                    self._awaited[member[1].name].append(topic)
            found = self._found[topic] = [
                each for each in found if each.name in self.assets or each.name not in self._named
            ]
        return found

    def admit(self, asset: AssetSettings, topic: str, journal: Journal | None = None) -> bool:
        """False if its fleet is full, or it is another worker's."""
        if not (member := self._member(topic)):
            return False
        fleet = member[0]
        is_ours = self._is_ours(asset.name, fleet)
        if self._sizes[fleet.name] >= fleet.max_assets:
            self.full, self._found[topic] = True, []
            if is_ours:
                self._refusals.append(
                    f"{asset.name} is not monitored: {fleet.name} is at its max_assets, {fleet.max_assets:,}"
                )
            return False
        self._sizes[fleet.name] += 1
        self._named[asset.name] = asset
        if is_ours:
            self.assets[asset.name] = asset
            for each in _shared(fleet):
                self._literal[each].append(asset)
        # Another topic that gives the same name must now be refused.
        for each in (*self._awaited.pop(asset.name, ()), *_shared(fleet)):
            self._found.pop(each, None)
        if journal:
            journal.run("INSERT OR REPLACE INTO heard VALUES (?, ?)", asset.name, topic)
        return is_ours

    def recall(self, journal: Journal) -> None:
        self.admit_again(journal.run(HEARD))

    def admit_again(self, heard: Iterable[tuple[str, str]]) -> None:
        """The assets that were heard before, as far as the entries still give them."""
        for name, topic in heard:
            for asset in self.of(topic):
                if asset.name == name and name not in self._named:
                    self.admit(asset, topic)

    def fleet_of(self, topic: str) -> AssetSettings | None:
        return member[0] if (member := self._member(topic)) else None

    def take_refusals(self) -> list[str]:
        refusals, self._refusals = self._refusals, []
        return refusals

    def former_filters(self, journal: Journal) -> list[str]:
        """Those of earlier configurations. It records the present ones."""
        with journal.transaction():
            for each in self.filters:
                journal.run("INSERT OR IGNORE INTO subscribed VALUES (?)", each)
        return sorted({each for (each,) in journal.run("SELECT filter FROM subscribed")} - set(self.filters))

    def _is_ours(self, asset: str, entry: AssetSettings) -> bool:
        return not self._share or self._share.has(asset, entry)

    def _member(self, topic: str) -> tuple[AssetSettings, AssetSettings] | None:
        """The first fleet that the topic is of, and its asset."""
        levels = topic.split("/")
        if levels[0] == SPARKPLUG and ("STATE" in levels[1:2] or {"NCMD", "DCMD"} & set(levels[2:3])):
            return None
        for pattern, fleet in self._fleets:
            used = set(map(int, PLACEHOLDER.findall(fleet.name)))
            parts = match(pattern, topic)
            if not parts or len(parts) < max(used) or not all(parts[number - 1] for number in used):
                continue
            filled = {number: parts[number - 1] for number in used}
            pieces = PLACEHOLDER.split(fleet.name)
            name = "".join(filled[int(piece)] if place % 2 else piece for place, piece in enumerate(pieces))
            topics = tuple(filled_in(each, filled) for each in fleet.topic)
            try:
                check_name(name)
                if name != name.strip():
                    raise ValueError("it begins or ends with a space")
                if name in self._named and self._named[name].topic != topics:
                    raise ValueError("another asset has that name")
            except ValueError as error:
                self._refusals.append(f"{topic[:200]} is not monitored, for its name {name[:80]!r}: {error}")
                return None
            if name in fleet.ignore:
                return None
            return fleet, fleet.model_copy(update={"name": name, "topic": topics})
        return None


def _shared(entry: AssetSettings) -> list[str]:
    """A fleet's topics without a wildcard, such as the site's temperature, feed all its assets."""
    return [each for each in entry.filters if entry.is_fleet and not wildcards(each)]


def filled_in(pattern: str, parts: dict[int, str]) -> str:
    numbers = iter(range(1, 1001))
    return "/".join(
        parts.get(next(numbers), level) if wildcards(level) else level for level in pattern.split("/")
    )
