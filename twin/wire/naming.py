"""Which channel a value belongs to, by its key and by where it came from."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from twin.errors import InputError
from twin.signals.names import folded, suggestion
from twin.wire.limits import MAX_CHANNELS, MAX_NAME_CHARACTERS
from twin.wire.reading import Path
from twin.wire.settings import PayloadSettings

CLAIM_S = 60.0
"""A source that has been silent for this long may be replaced by another of its channel."""
_NAMELESS = ("", "value", "values", "v", "data", "samples", "state")
_CACHED_PLANS = 8192
_NAMES_SHOWN = 12


@dataclass
class Plan:
    """What becomes of a kind of reading."""

    lanes: tuple[str, ...] = ()
    """For each key, its channel, or "" if it is not placed among the samples."""
    held: list[tuple[int, str]] = field(default_factory=list)
    """The keys whose channels are slow."""
    placed: bool = False
    heard_s: float = 0.0
    unit: str | None = None
    """As last stated."""


class Naming:
    def __init__(
        self, settings: PayloadSettings, wanted: Collection[str] | None, conditions: Collection[str] = ()
    ) -> None:
        """With no channels `wanted`, every source is one."""
        self._keeps_all = wanted is None
        given = {name: each.source for name, each in settings.channels.items() if each.source}
        spelled = {folded(name): name for name in wanted or ()} | {folded(n): n for n in settings.channels}
        self.names = set(spelled.values())
        self.conditions = {spelled[folded(name)] for name in conditions}
        self.held = self.conditions | {name for name, each in settings.channels.items() if each.hold}
        self._always_held = frozenset(self.held)
        self.fast: set[str] | None = None
        """Where no model tells: the lanes that keep pace. Any other is held, if its readings look slow."""
        self._exact = {name for name in wanted or () if folded(name) not in map(folded, settings.channels)}
        self._by_last_part: dict[str, list[tuple[Path, str]]] = defaultdict(list)
        for name in self.names:
            parts = _parts(given.get(name, name))
            self._by_last_part[parts[-1]].append((parts, name))
        self._given = set(given)
        self._plans: dict[tuple[Path, tuple[str, ...]], Plan] = {}
        self._claims: dict[str, tuple[Path, Plan]] = {}
        self._unknown: dict[str, Path] = {}
        self._alike: dict[str, list[Path]] = defaultdict(list)
        self._made_up: dict[str, str] = {}
        self.others: dict[str, None] = {}
        """Some of the names that were heard and are not wanted."""

    def plan(self, context: Path, keys: tuple[str, ...], now_s: float, looks_slow: bool = False) -> Plan:
        if not (plan := self._plans.get((context, keys))):
            if len(self._plans) >= _CACHED_PLANS:
                self._plans.clear()
            plan = self._plans[context, keys] = self._new_plan(context, keys, now_s, looks_slow)
        plan.heard_s = now_s
        return plan

    def lacks_only_conditions(self, plan: Plan) -> bool:
        return bool(self.conditions) and self.names - self.held <= set(plan.lanes)

    def keeps_pace(self, lane: str) -> None:
        """It was taken for slow because it began late."""
        if self.fast is not None and lane not in self._always_held:
            self.fast.add(lane)
            self.held.discard(lane)
            self._plans.clear()

    def name_of(self, lane: str) -> str:
        if lane in self._unknown and lane not in self._made_up:
            self._made_up[lane] = self._make_up(self._unknown[lane])
        return self._made_up.get(lane, lane)

    def unwanted(self) -> InputError:
        wanted = sorted(self.names)[:_NAMES_SHOWN]
        near = next(filter(None, (suggestion(name, self.others) for name in wanted)), ".")
        return InputError(
            f"it lacks the model's {', '.join(wanted)}; it has {', '.join(self.others)}{near} "
            "Say which is which under [assets.channels]"
        )

    def _make_up(self, source: Path) -> str:
        """A source that nobody named has its short name, after what tells it from others of that name."""
        short = _short_name(source)
        if len(alike := self._alike[short]) == 1:
            return short
        own = [
            part
            for place, part in enumerate(source[:-1])
            if any(other[place : place + 1] != (part,) for other in alike)
        ]
        last = source[-1] if source[-1] not in _NAMELESS else _telling_level(source)
        return "/".join([*(part for part in own if part != last), last])

    def _new_plan(self, context: Path, keys: tuple[str, ...], now_s: float, looks_slow: bool) -> Plan:
        plan, lanes = Plan(), []
        found = [self._lane((*context, key)) for key in keys]
        for key, lane in zip(keys, found, strict=True):
            source, (owner, theirs) = (*context, key), self._claims.get(lane, ((*context, key), plan))
            if owner != source and now_s - theirs.heard_s < CLAIM_S:
                raise InputError(
                    f"both {_shown(owner)} and {_shown(source)} would be the channel {lane!r}. Say which "
                    "under [assets.channels]; if they are two assets, put {1} in the name"
                )
        for place, (key, lane) in enumerate(zip(keys, found, strict=True)):
            if lane and lane not in lanes and (key == lane or lane not in keys or found.count(lane) == 1):
                if self._claims.get(lane, ((*context, key),))[0] != (*context, key):
                    self._plans.clear()
                self._claims[lane] = (*context, key), plan
            else:
                lane = ""
            if lane and looks_slow and self.fast is not None and lane not in self.fast:
                self.held.add(lane)
            if lane in self.held:
                plan.held.append((place, lane))
            lanes.append("" if lane in self.held else lane)
        plan.lanes, plan.placed = tuple(lanes), any(lanes)
        return plan

    def _lane(self, source: Path) -> str:
        if name := self._named(source):
            return name
        if not self._keeps_all:
            if len(self.others) < _NAMES_SHOWN:
                self.others[_short_name(source)[:80]] = None
            return ""
        if len(_short_name(source)) > MAX_NAME_CHARACTERS:
            raise InputError(f"a channel's name is longer than {MAX_NAME_CHARACTERS} characters")
        if (lane := "\0".join(source)) not in self._unknown and len(self._unknown) >= MAX_CHANNELS:
            raise InputError(f"too many channels come; the limit is {MAX_CHANNELS:,}")
        if lane not in self._unknown:
            self._unknown[lane] = source
            self._alike[_short_name(source)].append(source)
            self._made_up.clear()
        return lane

    def _named(self, source: Path) -> str | None:
        """The name whose parts all occur in the source, in order, and end nearest to its end."""
        key, parts = source[-1], _parts("/".join(source).removesuffix("/"))
        ends = [len(parts) - 1]
        if key in _NAMELESS:
            numbered = [place for place, part in enumerate(parts) if part.isdigit()]
            ends = list(range(len(parts) - 1, numbered[-1] - 1 if numbered else -1, -1))
        fits = [
            (name in self._given, end, len(wanted), name)
            for end in ends
            for last in {parts[end], f"ch{parts[end]}" if parts[end].isdigit() else parts[end]}
            for wanted, name in self._by_last_part.get(last, ())
            if _in_order(wanted[:-1], parts[:end])
            and (key in _NAMELESS or name in self._given or len(wanted) > key.count("/"))
        ]
        if key in self._exact and not any(fit[0] for fit in fits):
            return key
        return max(fits)[-1] if fits else None


def _parts(text: str) -> Path:
    """Homie turns each underscore into a hyphen."""
    return tuple(part.strip() for part in folded(text).replace("_", "-").split("/"))


def _in_order(some: Path, among: Path) -> bool:
    rest = iter(among)
    return all(part in rest for part in some)


def _telling_level(source: Path) -> str:
    """In .../1/acc/raw/data it is the channel's number."""
    levels = [level for level in source[:-1] if level not in _NAMELESS] or ["1"]
    numbers = [level for level in levels if level.isdigit()]
    return numbers[-1] if numbers and source[-2:] == ("data", "") else levels[-1]


def _short_name(source: Path) -> str:
    name = source[-1] if source[-1] else _telling_level(source)
    return f"ch{name}" if name.isdigit() and not source[-1] else name


def _shown(source: Path) -> str:
    return "/".join(source).removesuffix("/")[:150]
