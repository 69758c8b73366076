"""Whether a window's errors are a sensor's doing, and whose.

The likeliest repair is made and the twin run again, until the errors are white or no repair helps. A sensor
is blamed for what its repair explains and no change of the structure does, provided that little is left.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twin.detect.faults import shapes
from twin.detect.faults.usual import SIZED_KINDS, Usual
from twin.models.sensing.bench import Bench
from twin.models.sensing.repairs import Repair, repairs, view_for
from twin.models.sensing.rewiring import best_swap, rewired_at
from twin.models.sensing.window import Window
from twin.signals import Floats

LEAST_NATS, PLAIN_NATS = 9.0, 14.0
OVER_USUAL = 2.0
MOST_REPAIRS = 8
LEAST_PROGRESS, ENOUGH = 0.1, 0.25
"""A repair must explain the first share of the errors' colour. None follows once that is below the second
share of what a repair explained."""
TIE_NATS, TIE_SHARE = 8.0, 0.003
LASTING_QUANTILE = 0.7
LARGEST_RMS = 6.0
"""Of repaired values, over the baseline's."""


@dataclass(frozen=True)
class Blame:
    kind: str
    channels: tuple[int, ...]
    size: float
    """A gain's factor, a clipping's level, or the rms or peak of what was added, over the channel's rms."""
    extent: float
    """The size on a scale that is 0 without a fault."""
    nats: float = np.inf
    is_likely: bool = True
    """It explains the errors better than damage does."""
    is_plain: bool = True
    """And leaves little unexplained."""


def blames_of(repair: Repair, nats: float) -> list[Blame]:
    kind, size = repair.kind, repair.sizes[0]
    if kind == "hum":
        sized = zip(repair.channels, repair.sizes, strict=True)
        return [Blame(kind, (i,), size, size, nats) for i, size in sized if size > max(repair.sizes) / 5]
    extent = float(abs(np.log(abs(size))) + 2 * (size < 0)) if kind == "gain" else size
    return [Blame(kind, repair.channels, size, extent, nats)]


class Result(NamedTuple):
    blames: list[Blame]
    colour_nats: float
    """What no repair explained."""
    windows: int = 0
    """How many were linearised, which is what a look costs."""


def clipped(values: Floats, channels: list[int], usual: Usual) -> list[Blame]:
    """Clipping needs no twin to be seen."""
    plateaus = ((channel, *shapes.clipping(values[:, channel])) for channel in channels)
    blames = (Blame("clipped", (channel,), level, share) for channel, share, level in plateaus)
    return [each for each in blames if _is_unusual(each, usual)]


def _is_unusual(blame: Blame, usual: Usual) -> bool:
    sizes = usual.sizes[list(blame.channels), SIZED_KINDS.index(blame.kind)]
    return bool(blame.extent > OVER_USUAL * sizes.min())


def _finalists(window: Window, least_nats: float, *, swaps: bool) -> list[Repair]:
    best: dict[tuple[tuple[int, ...], str], Repair] = {}
    for repair in sorted(repairs(window), key=lambda repair: -repair.nats):
        best.setdefault((repair.channels, repair.kind), repair)
    first, *others = best.values()
    finalists = [first, *(each for each in others[:1] if each.nats > first.nats / 2)]
    if swaps and max(first.nats, window.colour_nats) > least_nats and (swap := best_swap(window)):
        finalists.append(swap)
    return [each for each in finalists if each.nats > least_nats]


def _gained_nats(before: Window, after: Window, repair: Repair) -> float:
    nats = view_for(before, repair.kind).cost - view_for(after, repair.kind).cost - repair.jacobian_nats
    if repair.kind != "gain":
        return nats
    # So large a gain mutes all else. That whitens the errors if the sensor has come off, and else is no cure.
    if np.nanstd(repair.values) > LARGEST_RMS and after.colour_nats > before.colour_nats / 2:
        return 0.0
    # A wrong gain is there all the time. What helps at a few sharp edges only mends the twin.
    shrinking = np.log(abs(repair.sizes[0])) * (repair.channels[0] >= before.bench.scaling.inputs)
    usual_nats = np.quantile(before.stretch_costs() - after.stretch_costs(), LASTING_QUANTILE) - shrinking
    return min(nats, 3 * float(usual_nats) * len(before.values))


def _repaired(window: Window, finalists: list[Repair]) -> tuple[Window, Repair, float]:
    """The best of them, the window after it, and the nats that it gained."""
    trials = [(Window(window.bench, each.values, window.onset), each) for each in finalists]
    gains = np.array([_gained_nats(window, after, each) for after, each in trials])
    # Silencing a channel removes whatever is wrong with it, but leaves its true signal in the errors.
    merits = gains - [after.colour_nats for after, _ in trials]
    tie_nats = TIE_NATS + TIE_SHARE * gains.max()
    tied = [trials[i] for i in np.argsort(-merits) if merits[i] >= merits.max() - tie_nats]
    after, repair = (tied or trials)[0]
    if len(tied) > 1 and all(each.kind == "gain" for _, each in tied):
        # With only two channels, one's gain is the other's loss.
        repair = replace(repair, channels=tuple(sorted(each.channels[0] for _, each in tied)))
    elif len(tied) > 1 and all(each.kind == repair.kind for _, each in tied):
        after, repair = min(tied, key=lambda trial: np.nansum(trial[1].values ** 2))
    return after, repair, float(gains[np.argmax(merits)])


def examine(bench: Bench, values: Floats, usual: Usual, known: set[int], guess: int = 0) -> Result:
    """What is wrong with which channels, beyond the usual. The search goes on past the `known` ones.

    `guess` is the sample at which the trouble may have begun.
    """
    window = Window(bench, values, guess=guess)
    result = _examined(window, usual, known)
    if result.colour_nats < LEAST_NATS or any(each.is_plain for each in result.blames):
        return result
    if (onset := rewired_at(window)) in (None, window.onset):
        return result
    again = _examined(Window(bench, values, onset), usual, known)
    better = again if any(each.is_likely for each in again.blames) else result
    return better._replace(windows=result.windows + again.windows)


def _examined(window: Window, usual: Usual, known: set[int]) -> Result:
    found, bench, is_capped = list[Blame](), window.bench, dict[tuple[int, ...], bool]()
    colour_nats, windows = max(0, window.colour_nats - usual.colour_nats), 1
    for count in range(MOST_REPAIRS):
        least_nats = max(LEAST_NATS, LEAST_PROGRESS * (colour_nats + window.structure_nats))
        if not (finalists := _finalists(window, least_nats, swaps=count < 2)):
            break
        windows += len(finalists)
        after, repair, nats = _repaired(window, finalists)
        if not (nats > least_nats and (blames := blames_of(repair, nats))):
            break
        if repair.kind == "gain":
            is_capped[repair.channels] = repair.is_capped
        window, colour_nats = after, max(0, after.colour_nats - usual.colour_nats)
        found += [each for each in blames if _is_unusual(each, usual)]
        news = [each for each in found if known.isdisjoint(each.channels)]
        is_rough = repair.is_capped or _is_rough(blames[0])
        if colour_nats < LEAST_NATS or (news and colour_nats < ENOUGH * news[0].nats and not is_rough):
            break
    judged = [
        replace(
            each,
            is_likely=each.nats > max(colour_nats, window.structure_nats / 2),
            is_plain=each.nats > max(PLAIN_NATS, 2 * colour_nats, window.structure_nats / 2)
            and not (is_capped.get(each.channels) and colour_nats > PLAIN_NATS),
        )
        for each in _merged(found, known)
    ]
    # No fault but hum comes to most sensors at once. A structure's change does.
    spread = {
        channel for each in judged if each.is_likely and each.kind != "hum" for channel in each.channels
    }
    if len(spread) > max(2, bench.trusted.sum() // 2):
        judged = [replace(each, is_likely=False, is_plain=False) for each in judged]
    return Result(judged, colour_nats, windows)


def _is_rough(blame: Blame) -> bool:
    """A large drift may be a gain's side effect, on a channel whose mean is far from zero."""
    return blame.kind == "drift" and blame.extent > 1


def _merged(found: list[Blame], known: set[int]) -> list[Blame]:
    """One for each channel. What a repair left over may have been put down to a bystander."""
    merged: dict[tuple[int, ...], Blame] = {}
    for each in found:
        if (first := merged.get(each.channels)) is None:
            merged[each.channels] = each
        elif first.kind == each.kind == "gain":
            merged[each.channels] = replace(first, size=first.size * each.size, nats=first.nats + each.nats)
        else:
            leader = each if each.kind == "gain" and each.extent > 0.1 else first
            merged[each.channels] = replace(leader, nats=first.nats + each.nats)
    most_nats = max((each.nats for each in merged.values() if known.isdisjoint(each.channels)), default=0)
    return [
        each for each in merged.values() if each.nats > LEAST_PROGRESS * most_nats or known & {*each.channels}
    ]
