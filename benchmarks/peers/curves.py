"""Delay against false alarms, from score series: (ends in samples, scores) for each stream."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Curve:
    """A row of `delays_s` for each number of false alarms from 0 up, and a column for each changed stream."""

    healthy_s: float
    delays_s: np.ndarray
    setting: str = ""

    def cost(self, longest_s):
        """What tuning minimises: the mean delay at no and at one false alarm, a miss as twice the run."""
        return float(np.minimum(self.delays_s[:2], 2 * longest_s).mean())


def stretch_peaks(case, series):
    """The highest score in each stretch of the healthy streams, highest first."""
    peaks = []
    for ends, scores in series:
        stretches = (ends - 1) // (case.stretch_s * case.rate_hz)
        peaks += [np.fmax.reduce(scores[stretches == each], initial=0) for each in np.unique(stretches)]
    return np.sort(peaks)[::-1]


def delays_s(case, changed, threshold):
    """`changed` has (ends, scores, onset) for each stream."""
    late = ((ends[(ends > onset) & (scores > threshold)] - onset) for ends, scores, onset in changed)
    return np.array([each[0] / case.rate_hz if len(each) else np.inf for each in late])


def curve(case, trials, healthy, changed, setting=""):
    """Each threshold is the lowest that gives no more than that number of false alarms."""
    peaks = stretch_peaks(case, healthy)
    seconds = sum(len(table) for trial in trials for table in trial.healthy) / case.rate_hz
    rows = [delays_s(case, changed, peak) for peak in peaks[: max(2, len(peaks) // 4 + 1)]]
    return Curve(seconds, np.array(rows), setting)


def changes(trials):
    return list(dict.fromkeys(change for trial in trials for change in trial.changed))
