"""Each peer's settings, and the choice among them for each change."""

from functools import cache
from itertools import product

import numpy as np

from benchmarks.peers import deciders, features
from benchmarks.peers.curves import changes, curve

COUNTS, SHRINKAGES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 1024), (0.001, 0.1, 1.0)
DISTANCES = [(deciders.mahalanobis, *each) for each in product(COUNTS, SHRINKAGES)]
DRIFTS = [(deciders.page_hinkley, 0.1), (deciders.page_hinkley, 0.5), (deciders.adwin,)]
TREES = [(deciders.half_space_trees, 1), (deciders.half_space_trees, 8)]


def _summary(baseline, step, order, inputs):
    """For river, whose detectors take a few numbers: the ARX residuals' sizes, and that step's distance."""
    extract, outputs = (
        _fitted(features.regression, baseline, step, order, inputs),
        baseline[0].shape[1] - inputs,
    )
    distance = deciders.mahalanobis(np.vstack([extract(table) for table in baseline]), 1, 0.1)
    return lambda table: np.column_stack([extract(table)[:, -outputs:], np.log(distance(extract(table)))])


def settings(case):
    """For each peer, its choices of (features, step, ...) and of deciders."""
    inputs, is_slow = case.inputs, case.name == "skab"
    orders = (1, 2, 4) if is_slow else (10, 30, 60)

    def grid(extract, steps, orders):
        return [(extract, step, order, inputs) for step, order in product(steps, orders) if step >= 4 * order]

    peers = {
        "AR + Mahalanobis": (grid(features.autoregression, case.steps, orders), DISTANCES),
        "ARX + Mahalanobis": (
            grid(features.regression, case.steps[: 1 if inputs else None], orders),
            DISTANCES,
        ),
        "river": (grid(_summary, case.steps[: 1 if inputs else 3], [4 if is_slow else 30]), DRIFTS + TREES),
    }
    if is_slow:
        peers["river"][0].append((features.levels, 1))
        return peers | {"levels + Mahalanobis": ([(features.levels, 1)], DISTANCES)}
    steps = (4096, 16384) if inputs else (256, 512)
    return peers | {"pyOMA2": (grid(features.modal, steps, (8, 20)), DISTANCES)}


_FITS = {}


def _fitted(extract, baseline, *arguments):
    """The features of each table are computed once, whichever deciders ask for them."""
    key = (extract, id(baseline), arguments)
    if key not in _FITS:
        function, known = extract(baseline, *arguments), {}

        def remembered(table):
            if id(table) not in known:
                known[id(table)] = table, function(table)
            return known[id(table)][1]

        _FITS[key] = remembered, baseline
    return _FITS[key][0]


def _filled(table):
    """The peers take no missing values, so each stands for the last one before it."""
    if not isinstance(table, np.memmap) and np.isnan(table).any():
        present = np.flatnonzero(~np.isnan(table).any(axis=1))
        return table[present[np.maximum(np.searchsorted(present, np.arange(len(table)), "right") - 1, 0)]]
    return table


def _curves(case, trials, wanted, extraction, decision):
    (extract, step, *rest), (decide, *arguments) = extraction, decision
    healthy, changed = [], {change: [] for change in wanted}
    for trial in trials:
        function = _fitted(extract, trial.baseline, step, *rest)
        scores = decide(np.vstack([function(table) for table in trial.baseline]), *arguments)

        def series(table, function=function, scores=scores):
            values = scores(function(table))
            return step * np.arange(1, len(values) + 1), values

        healthy += map(series, trial.healthy)
        for change in wanted:
            changed[change] += [(*series(table), onset) for table, onset in trial.changed.get(change, [])]
    words = f"{extract.__name__.strip('_')}{(step, *rest[:1])}, {decide.__name__}{tuple(arguments)}"
    return {change: curve(case, trials, healthy, changed[change], words) for change in wanted}


def _whole(trial):
    changed = {
        name: [(_filled(table), onset) for table, onset in runs] for name, runs in trial.changed.items()
    }
    return type(trial)(list(map(_filled, trial.baseline)), list(map(_filled, trial.healthy)), changed)


def tuned(case, peer):
    """For each change, the scored curve of the setting that was best for it on the tuning data."""
    tuning, scored = (list(map(_whole, trials)) for trials in (case.tuning, case.scored))
    tried = {
        choice: _curves(case, tuning, changes(tuning), *choice) for choice in product(*settings(case)[peer])
    }
    on_scored, found = cache(lambda choice: _curves(case, scored, changes(scored), *choice)), {}
    for change in changes(tuning):
        longest = max(
            len(table) - onset for trial in tuning for table, onset in trial.changed.get(change, [])
        )
        costs = {choice: curves[change].cost(longest / case.rate_hz) for choice, curves in tried.items()}
        found[change] = on_scored(min(costs, key=costs.get))[change]
    _FITS.clear()
    return found
