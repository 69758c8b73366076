"""From features to scores. Each learns from the baseline's features, and starts each stream as though it
followed the baseline."""

import numpy as np
from river import anomaly, drift

PRIMING_STEPS = 256
PAGE_HINKLEY_LADDER = 2.0 ** np.arange(1, 11, 0.5)
ADWIN_LADDER = 10.0 ** -np.array([0.1, 0.5, 1, 2, 4, 8, 16, 32, 64, 128])


def _moving_means(values, count):
    running = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0, dtype=float)
    return (running[count:] - running[:-count]) / count


def mahalanobis(usual, count, shrinkage):
    """Of the mean of the last `count` steps, with the covariance shrunk towards its diagonal."""
    mean = usual.mean(axis=0)
    # Steps may be correlated: the covariance is that of the longest means of which there are enough.
    span = int(np.clip(len(usual) // (10 * usual.shape[1]), 1, count))
    covariance = np.atleast_2d(np.cov(_moving_means(usual, span).T))
    covariance = (1 - shrinkage) * covariance + shrinkage * np.diag(np.diag(covariance) + 1e-12)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)

    def scores(features):
        padded = np.vstack([np.zeros((count - 1, len(mean))), features - mean])
        return np.linalg.norm(_moving_means(padded, count).astype(np.float32) @ whitening, axis=1)

    return scores


def _primed(usual, features):
    steps = np.vstack([usual[-PRIMING_STEPS:], features])
    return (steps - usual.mean(axis=0)) / (usual.std(axis=0) + 1e-12)


def _ladder(usual, detectors):
    """A drift detector says only yes or no. The score is the number of the least sensitive that says yes."""

    def scores(features):
        steps = _primed(usual, features)
        found = np.zeros(len(steps))
        for values in steps.T.tolist():
            for rung, detector in enumerate(detectors(), 1):
                for step, value in enumerate(values):
                    detector.update(value)
                    if detector.drift_detected:
                        found[step] = max(found[step], rung)
        return found[len(steps) - len(features) :]

    return scores


def page_hinkley(usual, delta):
    return _ladder(usual, lambda: [drift.PageHinkley(5, delta, limit) for limit in PAGE_HINKLEY_LADDER])


def adwin(usual):
    return _ladder(usual, lambda: [drift.ADWIN(delta, clock=1) for delta in ADWIN_LADDER])


def half_space_trees(usual, count):
    """Learns on the baseline only, so that it cannot take a change for the new normal."""
    learned = _primed(usual, usual[:0])
    limits = dict.fromkeys(range(usual.shape[1]), (-6.0, 6.0))
    trees = anomaly.HalfSpaceTrees(height=6, window_size=len(learned), limits=limits, seed=0)
    for row in learned.tolist():
        trees.learn_one(dict(enumerate(row)))

    def scores(features):
        rows = _primed(usual, features)[len(learned) - count + 1 :].tolist()
        return _moving_means(np.array([trees.score_one(dict(enumerate(row))) for row in rows]), count)

    return scores
