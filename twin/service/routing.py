"""Which assets a topic feeds. An entry whose name holds {1} is a fleet, with an asset for each such topic."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from twin.alarms.journal import Journal
from twin.service.settings import PLACEHOLDER, AssetSettings, check_name
from twin.wire.topics import SPARKPLUG, match, wildcards, without_overlap

_CACHED_TOPICS = 65_536


class Routes:
    def __init__(self, entries: Sequence[AssetSettings]) -> None:
        self.assets = {entry.name: entry for entry in entries if not entry.is_fleet}
        """With those of fleets that have been admitted."""
        self.filters = without_overlap(each for entry in entries for each in entry.filters)
        self.full = False
        """A fleet has had to refuse an asset."""
        self._literal: dict[str, list[AssetSettings]] = defaultdict(list)
        self._wild: list[tuple[str, AssetSettings]] = []
        for entry in self.assets.values():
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
        self._refusals: list[str] = []

    def hears(self, topic: str) -> bool:
        return topic in self._literal or any(match(each, topic) is not None for each in self._wild_filters)

    def of(self, topic: str) -> list[AssetSettings]:
        """An asset with an entry of its own takes its topics away from a fleet."""
        if (found := self._found.get(topic)) is None:
            if len(self._found) >= _CACHED_TOPICS:
                self._found.clear()
            wild = [entry for pattern, entry in self._wild if match(pattern, topic) is not None]
            found = list({entry.name: entry for entry in self._literal.get(topic, []) + wild}.values())
            if not found and (member := self._member(topic)):
                found = [member[1]]
            self._found[topic] = found
        return found

    def admit(self, asset: AssetSettings, topic: str, journal: Journal | None = None) -> bool:
        """False if its fleet is full."""
        if not (member := self._member(topic)):
            return False
        if self._sizes[(fleet := member[0]).name] >= fleet.max_assets:
            self.full, self._found[topic] = True, []
            self._refusals.append(
                f"{asset.name} is not monitored: {fleet.name} is at its max_assets, {fleet.max_assets:,}"
            )
            return False
        self._sizes[fleet.name] += 1
        self.assets[asset.name] = asset
        for each in _shared(fleet):
            self._literal[each].append(asset)
            self._found.pop(each, None)
        # Another topic that gives the same name must now be refused.
        self._found = {
            each: found for each, found in self._found.items() if not found or found[0].name != asset.name
        }
        if journal:
            journal.run("INSERT OR REPLACE INTO heard VALUES (?, ?)", asset.name, topic)
        return True

    def recall(self, journal: Journal) -> None:
        """Admit the assets that were heard before, as far as the entries still give them."""
        for name, topic in journal.run("SELECT asset, topic FROM heard ORDER BY rowid"):
            for asset in self.of(topic):
                if asset.name == name and name not in self.assets:
                    self.admit(asset, topic)

    def take_refusals(self) -> list[str]:
        refusals, self._refusals = self._refusals, []
        return refusals

    def former_filters(self, journal: Journal) -> list[str]:
        """Those of earlier configurations. It records the present ones."""
        with journal.transaction():
            for each in self.filters:
                journal.run("INSERT OR IGNORE INTO subscribed VALUES (?)", each)
        return sorted({each for (each,) in journal.run("SELECT filter FROM subscribed")} - set(self.filters))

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
                if name in self.assets and self.assets[name].topic != topics:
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
