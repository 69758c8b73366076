"""`twin` with default settings, and with the paper's tests alone."""

import tempfile
from pathlib import Path

import numpy as np

import twin
from benchmarks.peers.curves import Curve, changes, curve, delays_s, stretch_peaks
from benchmarks.rod_cases import only_tests
from simulators.rod import Rod

FRAME_SAMPLES = 8192
OURS, DEFAULT, PAPER = "twin", "twin at its default threshold", "the paper's tests alone"


def _fit(case, trial):
    tables = [dict(zip(case.channels, np.array(table, float).T, strict=True)) for table in trial.baseline]
    with tempfile.TemporaryDirectory() as folder:
        structure = Rod().write_structure(Path(folder), ()) if case.name == "rod" else None
        return twin.fit(tables, structure=structure, rate_hz=case.rate_hz)


def _series(case, model, table, onset=0, enough=np.inf):
    """Stops once the score after the onset is above `enough`."""
    monitor, reports = twin.Monitor(model), []
    for first in range(0, len(table), FRAME_SAMPLES):
        piece = np.array(table[first : first + FRAME_SAMPLES], float)
        report = monitor.feed(dict(zip(case.channels, piece.T, strict=True)))
        reports.append((report.ends, report.score))
        if (report.score[report.ends > onset] > enough).any():
            break
    return tuple(map(np.concatenate, zip(*reports, strict=True)))


def _judged(case, models):
    pairs = list(zip(case.scored, models, strict=True))
    healthy = [_series(case, model, table) for trial, model in pairs for table in trial.healthy]
    peaks = stretch_peaks(case, healthy)
    for change in changes(case.scored):
        changed = [
            (*_series(case, model, table, onset, max(1, peaks[0])), onset)
            for trial, model in pairs
            for table, onset in trial.changed.get(change, [])
        ]
        swept = curve(case, case.scored, healthy, changed)
        note = f"{np.sum(peaks >= 1)} false alarms; highest healthy score {peaks[0]:.2f}"
        yield change, swept, Curve(swept.healthy_s, delays_s(case, changed, 1)[None], note)


def ours(case):
    """For each of the three names, each change's curve."""
    models, found = [_fit(case, trial) for trial in case.scored], {OURS: {}, DEFAULT: {}}
    for change, swept, default in _judged(case, models):
        found[OURS][change], found[DEFAULT][change] = swept, default
    if models[0].observer:
        papers = [
            only_tests(model, lambda name: name.startswith(("KS", "CvM", "interval"))) for model in models
        ]
        found[PAPER] = {change: swept for change, swept, _ in _judged(case, papers)}
    return found
