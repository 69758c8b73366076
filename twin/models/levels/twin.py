"""Each output, standardised and less what the conditions explain, is a level x under noise:

prediction = x,      x <- memory (x + gain (measured - x))
"""

from dataclasses import dataclass

import numpy as np

from twin.compute.jit import compiled
from twin.detect.intervals import MISS_RATE
from twin.models.levels.series import with_conditions_held
from twin.models.levels.watch import Watch
from twin.signals import Floats, Prediction, Sensitivity
from twin.signals.normal import DEVIATIONS_95
from twin.signals.prediction import FREE_RUN_START_SAMPLES
from twin.signals.surroundings import Surroundings

GAINS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.6, 1.0)
MEMORIES = (0.5, 0.8, 0.95, 0.99, 1.0)


@compiled()
def _follow(values: Floats, levels: Floats, gains: Floats, memories: Floats) -> Floats:
    """The level before each sample. `levels` changes in place, and is NaN until a first value."""
    predicted = np.empty_like(values)
    for row in range(len(values)):
        for column in range(len(levels)):
            level, value = levels[column], values[row, column]
            predicted[row, column] = level
            if not np.isnan(value):
                level = value if np.isnan(level) else level + gains[column] * (value - level)
            levels[column] = memories[column] * level
    return predicted


@dataclass(frozen=True)
class LevelState:
    levels: Floats
    before: Floats


@dataclass(frozen=True)
class LevelTwin:
    watch: Watch
    gains: Floats
    memories: Floats
    reaches: Floats
    """Half of each output's 95 % interval, standardised."""
    derived: tuple[str, ...] = ()
    derived_unit: str = ""
    virtual: tuple[str, ...] = ()

    @classmethod
    def fit(cls, watch: Watch, tables: list[Floats]) -> "LevelTwin":
        outputs = watch.series.outputs
        pieces = [watch.series.levels(table)[:, :outputs].copy() for table in tables]

        def errors(gains: Floats, memories: Floats) -> Floats:
            return np.vstack(
                [each - _follow(each, np.full(outputs, np.nan), gains, memories) for each in pieces]
            )

        choices = np.array([(gain, memory) for gain in GAINS for memory in MEMORIES])
        costs = [np.nanmean(errors(*np.outer(choice, np.ones(outputs))) ** 2, axis=0) for choice in choices]
        gains, memories = choices[np.argmin(costs, axis=0)].T.copy()
        reaches = np.nanquantile(np.abs(errors(gains, memories)), 1 - MISS_RATE, axis=0, method="higher")
        return cls(watch, gains, memories, reaches + 1e-9)

    @property
    def sensitivities(self) -> tuple[Sensitivity, ...]:
        return ()

    def start(self) -> LevelState:
        return LevelState(np.full(len(self.gains), np.nan), np.full(len(self.watch.series.channels), np.nan))

    def advance(self, state: LevelState, table: Floats) -> tuple[LevelState, Prediction]:
        series, outputs, levels = self.watch.series, len(self.gains), state.levels.copy()
        filled = with_conditions_held(table, state.before, outputs)
        standard = (filled[1:] - series.mean) / series.deviation
        explained = -np.nan_to_num(standard[:, outputs:]) @ series.weights[:outputs, outputs:].T
        predicted = _follow(standard[:, :outputs] - explained, levels, self.gains, self.memories)
        # Before its first value, an output may be anywhere in the baseline's range.
        reach = np.where(np.isnan(predicted), np.maximum(DEVIATIONS_95, self.reaches), self.reaches)
        response = np.nan_to_num(predicted) + explained
        residual = (standard[:, :outputs] - response) / reach * DEVIATIONS_95
        mean, low, high = (
            series.mean[:outputs] + series.deviation[:outputs] * (response + side * reach)
            for side in (0, -1, 1)
        )
        conditions, nothing = series.channels[outputs:], np.zeros((len(table), 0))
        around = Surroundings(conditions, filled[1:, outputs:], series.unseen(filled[1:]), nothing)
        return LevelState(levels, filled[-1].copy()), Prediction(
            table[:, :outputs],
            mean,
            low,
            high,
            nothing,
            np.asarray(~np.isnan(residual).all(axis=1)),
            np.nan_to_num(residual).astype(np.float32),
            np.zeros((len(table), outputs, 0), np.float32),
            load=response,
            response=response,
            activity=np.ones(len(table)),
            driven=False,
            reach=np.zeros(len(table)),
            steady=True,
            surroundings=around if conditions else None,
        )

    def free_run(self, table: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """From the first rows' levels on, with intervals that widen as the channels may wander."""
        outputs, wander, blind = len(self.gains), self.watch.wander, table.copy()
        blind[FREE_RUN_START_SAMPLES:, :outputs] = np.nan
        prediction = self.advance(self.start(), blind)[1]
        ages = np.maximum(np.arange(len(table)) - FREE_RUN_START_SAMPLES, 0)[:, None]
        spread = np.sqrt(wander.level_variances[:outputs, 0] + ages * wander.certain_drifts[:outputs])
        reach = DEVIATIONS_95 * spread * self.watch.series.deviation[:outputs]
        reach = np.where(ages > 0, reach, prediction.high - prediction.mean)
        return prediction.mean, prediction.mean - reach, prediction.mean + reach, prediction.virtual
