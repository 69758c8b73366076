"""How well a generator matches fields that it never saw.

The paper compares the mean and the standard deviation over all flights, which a model with no scatter at all
passes. Fields that were drawn many times at fixed states also show the conditional mean and spread.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twin.errors import InputError
from twin.fleet.data import conditions_for
from twin.models.fleet.generator import Generator
from twin.models.fleet.generator.basis import ROUND_OFF, leading_vectors, reciprocal
from twin.models.fleet.generator.checks import numbers
from twin.signals import Floats

MAX_COMPONENTS = 12
# Of 40 k - 1 draws, the k-th from each end bound a new one with odds of exactly 0.95.
_FEW_DRAWS, _MANY_DRAWS, _MANY_DRAWS_NODES, _ENERGY_DRAWS = 199, 3999, 10_000, 200

_TITLES = {
    "conditional_mean_error": ("conditional mean error", 1, " sigma"),
    "spread_error": ("spread error", 100, " %"),
    "shape_spread_errors": ("spread error along the main shapes", 100, " %"),
    "coverage": ("coverage of the 95 % intervals", 100, " %"),
    "energy_score": ("energy score (lower is better)", 1, ""),
    "ideal_energy_score": ("energy score of the data itself", 1, ""),
    "overall_mean_error": ("error of the mean over all flights", 1, " of their deviation"),
    "overall_spread_error": ("error of the deviation over all flights", 100, " %"),
}


@dataclass(frozen=True)
class Judgement:
    states: int
    draws: int  # true fields at each state
    scores: dict[str, Any]  # None where the data cannot tell
    means: Floats  # (2, field...) over all flights: the data's, then the generator's
    deviations: Floats

    def lines(self) -> list[str]:
        lines = [
            f"{self.states} fixed states of {self.draws} fields"
            if self.draws > 1
            else f"{self.states} fields"
        ]
        for name, (title, factor, unit) in _TITLES.items():
            if (score := self.scores[name]) is not None:
                lines.append(
                    f"{title}: {', '.join(f'{factor * each:.3g}' for each in np.ravel(score))}{unit}"
                )
        if self.draws == 1:
            return [*lines, "conditional mean and spread need y of shape (states, draws, field...)"]
        floor = self.draws**-0.5
        return [
            *lines,
            f"a perfect model would show about {floor:.2f} sigma and {71 * floor:.0f} % on this data",
        ]


def component_count(shape: Sequence[int]) -> int:
    """A short last axis holds components, which may differ in unit. Any other field is one component."""
    return shape[-1] if len(shape) > 1 and shape[-1] <= MAX_COMPONENTS else 1


def _norms(values: Floats, components: int) -> Floats:
    return np.asarray(np.linalg.norm(values.reshape(-1, components), axis=0))


def _relative(error: Floats, deviation: Floats, components: int) -> list[float]:
    sizes = _norms(deviation, components)
    return list(_norms(error, components)[sizes > 0] / sizes[sizes > 0])


def _unit(deviation: Floats, components: int) -> Floats:
    """A factor for each node that makes all components count alike, and their deviation's norm 1."""
    factors = reciprocal(_norms(deviation, components))
    return np.resize(factors / np.sqrt(max(int(np.count_nonzero(factors)), 1)), len(deviation))


def _moments(fields: NDArray[Any]) -> tuple[Floats, Floats]:
    shifted = fields - fields[0].astype(np.float64)
    return fields[0] + shifted.mean(axis=0), shifted.std(axis=0, ddof=int(len(fields) > 1))


def _shape_errors(truth: Floats, drawn: Floats) -> Floats:
    """Both are centred. NaN for a shape along which the truth does not scatter."""
    energies, shapes = leading_vectors(truth, 3, np.random.default_rng(0))
    shapes = shapes[energies > 1e-8 * energies[0]]
    errors = abs((drawn @ shapes.T).std(axis=0, ddof=1) / (truth @ shapes.T).std(axis=0, ddof=1) - 1)
    return np.pad(errors, (0, 3 - len(errors)), constant_values=np.nan)


def _mean_distance(a: Floats, b: Floats) -> float:
    """Between all pairs of rows, leaving out a row and itself."""
    squares = np.sum(a**2, axis=1)[:, None] + np.sum(b**2, axis=1) - 2 * a @ b.T
    return float(np.sqrt(np.maximum(squares, 0)).sum() / (squares.size - len(a) * (a is b)))


def _states_of(y: ArrayLike, rows: int, shape: tuple[int, ...]) -> NDArray[Any]:
    fields = numbers(y, "y")
    if fields.shape[1:] == shape and fields.ndim:
        fields = fields[:, None]
    if fields.shape[2:] != shape or fields.shape[:1] != (rows,) or fields.ndim < 2 or not fields.size:
        tail = "".join(f", {length}" for length in shape)
        raise InputError(
            f"y has shape {np.shape(y)}; for this x and model it must be ({rows}{tail}), "
            f"or ({rows}, draws{tail}) at fixed states"
        )
    return fields.reshape(*fields.shape[:2], -1)


class _Pool:
    """The mean and deviation over all flights, from those of each state."""

    def __init__(self) -> None:
        self.states, self.mean, self._squares = 0, np.zeros(1), np.zeros(1)

    def add(self, mean: Floats, deviation: Floats, draws: int) -> None:
        self.states, step = self.states + 1, mean - self.mean
        self.mean = self.mean + step / self.states
        self._squares = self._squares + step * (mean - self.mean) + deviation**2 * (1 - 1 / draws)

    @property
    def deviation(self) -> Floats:
        return np.sqrt(self._squares / self.states)


def judge(
    generator: Generator,
    x: ArrayLike,
    y: ArrayLike,
    names: Sequence[str] | None = None,
    seed: int = 0,
    progress: Callable[[str], None] = lambda _: None,
) -> Judgement:
    """`y` holds a field for each row of `x`, or (rows, draws, field...) where the rows are fixed states."""
    table, shape = conditions_for(generator, x, names), generator.field_shape
    states, components = _states_of(y, len(table), shape), component_count(shape)
    (_, draws, nodes), true_pool, drawn_pool = states.shape, _Pool(), _Pool()
    for truth in states:
        true_pool.add(*_moments(truth), draws)
    varies, overall_unit = true_pool.deviation > 0, _unit(true_pool.deviation, components)
    if not varies.any():
        raise InputError("y is the same everywhere, so there is nothing to judge by")
    round_off = 4 * ROUND_OFF * true_pool.deviation
    count = _MANY_DRAWS if draws > 1 and nodes <= _MANY_DRAWS_NODES else _FEW_DRAWS
    found: dict[str, list[Any]] = {name: [] for name in _TITLES}
    for place, (row, truth) in enumerate(zip(table, states, strict=True)):
        progress(f"Judging state {place + 1} of {len(table)}")
        drawn = generator.sample(row[None], count, seed * len(table) + place).reshape(count, nodes)
        (true_mean, true_deviation), (mean, deviation) = _moments(truth), _moments(drawn)
        drawn_pool.add(mean, deviation, count)
        ordered, tail = np.sort(drawn.T.copy(), axis=1), (count + 1) // 40
        low, high = ordered[:, tail - 1] - round_off, ordered[:, -tail] + round_off
        found["coverage"].append(np.mean(((low <= truth) & (truth <= high))[:, varies]))
        real, made = ((part[:_ENERGY_DRAWS] - mean) * overall_unit for part in (truth, drawn))
        found["energy_score"].append(_mean_distance(real, made) - _mean_distance(made, made) / 2)
        if true_deviation.any():
            found["ideal_energy_score"].append(_mean_distance(real, real) / 2)
            found["conditional_mean_error"] += _relative(mean - true_mean, true_deviation, components)
            found["spread_error"] += _relative(deviation - true_deviation, true_deviation, components)
            unit = _unit(true_deviation, components)
            found["shape_spread_errors"].append(
                _shape_errors((truth - true_mean) * unit, (drawn - mean) * unit)
            )
    means = np.stack([true_pool.mean, drawn_pool.mean])
    deviations = np.stack([true_pool.deviation, drawn_pool.deviation])
    for name, (real, made) in (("overall_mean_error", means), ("overall_spread_error", deviations)):
        found[name] = _relative(made - real, deviations[0], components)
    scores: dict[str, Any] = {
        name: float(np.mean(values)) if values else None for name, values in found.items()
    }
    if by_state := found["shape_spread_errors"]:
        scores["shape_spread_errors"] = np.ma.masked_invalid(by_state).mean(axis=0).compressed().tolist()
    return Judgement(len(table), draws, scores, means.reshape(2, *shape), deviations.reshape(2, *shape))
