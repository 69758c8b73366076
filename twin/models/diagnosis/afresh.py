"""Finds the modes anew in kept samples, for a twin that was identified from outputs alone.

Large local damage changes the modes' shapes too. With the old shapes held, that passes for damping of other
modes; a new identification holds nothing.
"""

import numpy as np

from twin.compute.scientific import optimize
from twin.errors import InputError
from twin.models.diagnosis.poles import Poles, in_units
from twin.models.diagnosis.trends import Trends
from twin.models.diagnosis.trial import Trial
from twin.models.dynamic.identified.subspace import Subspace, choose_lags
from twin.signals import Floats

MOST_LAGS = 24
SAMPLES_PER_SQUARED_STATE = 8
"""With fewer, the faint modes come out so wrong that they pass for the damage."""
MOST_DAMPING_PERCENT = 20.0
SHAPE_WEIGHT, FURTHEST = 0.3, 0.45
"""Two modes are as far apart as the log of their frequencies' ratio, plus so much if their shapes are
orthogonal. Beyond the second they are not the same."""


def change_of_modes(trial: Trial, trends: Trends) -> Floats | None:
    """Along the modes' sensitivities; None if the samples are too few, or do not show each mode."""
    if len(trial.weights) < SAMPLES_PER_SQUARED_STATE * trial.network.states**2:
        return None
    try:
        subspace = Subspace([trial.segment], min(MOST_LAGS, choose_lags([trial.segment])))
        if subspace.most_states < trial.network.states:
            return None
        new = Poles.of(subspace.network(trial.network.states), trends.term_slopes)
    except (InputError, ValueError, np.linalg.LinAlgError):
        return None
    old, pairs = Poles.of(trial.network, trends.term_slopes), trends.pairs
    before, after = in_units(old.exponents[pairs], trends.rate_hz), in_units(new.exponents, trends.rate_hz)
    likeness = np.abs(old.shapes(trial.whitening)[pairs] @ new.shapes(trial.whitening).conj().T) ** 2
    apart = np.abs(np.log(after[:, 0] / before[:, :1])) + SHAPE_WEIGHT * (1 - likeness)
    apart = np.where((apart < FURTHEST) & (after[:, 1] < MOST_DAMPING_PERCENT), apart, len(pairs))
    modes, found = optimize.linear_sum_assignment(apart)
    if apart[modes, found].max() > FURTHEST:
        return None
    after = after[found]
    # A sensitivity to frequency leaves the rate of decay as it is, and not the damping ratio.
    shares = np.column_stack([after[:, 0] / before[:, 0], after.prod(axis=1) / before.prod(axis=1)]) - 1
    per_unit = np.diagonal((trends.slopes @ trends.basis).reshape(shares.size, -1)) / trends.reference.ravel()
    return np.asarray(trends.basis @ (shares.ravel() / per_unit))
