"""Gauss-Newton on a network whose weights differ from segment to segment, along a few shared slopes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from twin.models.dynamic.gauss_newton import Normal, linearise, local_power, steadied
from twin.models.dynamic.initial_state import settled_state
from twin.models.dynamic.misfit import errors_of, head_of, in_parallel
from twin.models.dynamic.network import Network
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.training_data import Segment
from twin.models.dynamic.variation import moved
from twin.signals import Floats, Integers

STEP_SHARES = (1.0, 0.4, 0.1)
WIDEST = 3.5


def is_stable(network: Network) -> bool:
    parts = (network.closed_loop, network.rotation)
    return all(np.abs(np.linalg.eigvals(part)).max() < 1 + 1e-6 for part in parts)


def pole_parts(network: Network, slopes: Floats) -> Floats:
    """As (weights, slopes), with only what moves the poles: nearly all of the effect, at little cost."""
    return np.where(np.arange(slopes.shape[1]) < network.rotation.size, slopes, 0).T


@dataclass(frozen=True)
class Beliefs:
    """Gaussian priors: the slopes' centres and deviations, and the tracked coordinates' deviations."""

    slopes: Floats
    slope_doubts: Floats
    tracked_doubts: Floats


@dataclass(frozen=True)
class Weathered:
    """Segment s has the weights  network + varying @ slopes.T @ coordinates[s]."""

    segments: Sequence[Segment]
    network: Network
    varying: Floats
    """(weights, changes)"""
    fixed: Floats
    """Further changes, which are the same for all segments."""
    slopes: Floats
    """(coordinates, changes)"""
    coordinates: Floats
    """(segments, coordinates). The first are tracked, and so fitted; the rest are measured."""
    beliefs: Beliefs
    whitening: Floats
    starts: Floats
    inflation: float = 1.0
    """A residual that is not white holds this many times less information than it seems to."""

    @property
    def tracked(self) -> int:
        return len(self.beliefs.tracked_doubts)

    @cached_property
    def weight_slopes(self) -> Floats:
        return np.asarray(self.slopes @ self.varying.T)

    def at(self, segment: int) -> Network:
        return moved(self.network, self.coordinates[segment] @ self.weight_slopes)

    def started(self, chosen: Integers) -> "Weathered":
        starts = self.starts.copy()
        for i in chosen:
            starts[i] = settled_state(self.at(i), self.whitening, head_of(self.segments[i]))
        return replace(self, starts=starts)

    def covariances(self, chosen: Integers) -> Floats:
        return np.array(
            [errors_of(self.at(i), [self.segments[i]], [self.starts[i]]).covariance for i in chosen]
        )

    def normals(self, chosen: Integers, directions: Floats) -> Iterator[Normal]:
        def normal(i: int) -> Normal:
            network = self.at(i)
            tangent = Tangent(network, directions, self.whitening)
            found = linearise(network, tangent, self.whitening, self.segments[i], self.starts[i], evened=True)
            return found._replace(
                information=found.information / self.inflation, gradient=found.gradient / self.inflation
            )

        yield from in_parallel(normal, chosen)

    def _cost_nats(self, chosen: Integers) -> float:
        def misfit(i: int) -> float:
            errors = self.segments[i].measured - self.at(i).run(self.starts[i], *self.segments[i]).predicted
            with np.errstate(all="ignore"):  # A run that overflows costs NaN, and so gains nothing.
                powers = local_power(np.where(self.segments[i].seen[:, None], errors, 0) @ self.whitening.T)
                return float(len(self.whitening) * np.log(powers).sum())

        prior = np.sum((self.coordinates[chosen, : self.tracked] / self.beliefs.tracked_doubts) ** 2)
        return float(sum(in_parallel(misfit, chosen)) / self.inflation + prior) / 2

    def _has_margin(self) -> bool:
        """Whether the twin stays stable over a range that is WIDEST times the first coordinate's."""
        first = self.coordinates[:, 0]
        ends = self.coordinates[[first.argmin(), first.argmax()]]
        ends[:, 0] += (WIDEST - 1) / 2 * np.ptp(first) * np.array([-1, 1])
        return all(is_stable(moved(self.network, end @ self.weight_slopes)) for end in ends)

    def _shifted(self, chosen: Integers, steps: Floats, start_steps: Floats) -> "Weathered":
        coordinates, starts = self.coordinates.copy(), self.starts.copy()
        coordinates[chosen, : self.tracked] += steps
        starts[chosen] += start_steps
        return replace(self, coordinates=coordinates, starts=starts)

    def retracked(self, chosen: Integers, longest: Floats) -> "Weathered":
        """One step, at most `longest`, on each segment's tracked coordinates and starting state."""
        belief, steps, start_steps = self.beliefs.tracked_doubts**-2, [], []
        directions = pole_parts(self.network, self.weight_slopes[: self.tracked])
        for i, normal in zip(chosen, self.normals(chosen, directions), strict=True):
            gradient = normal.gradient - belief * self.coordinates[i, : self.tracked]
            steps.append(
                np.clip(np.linalg.solve(normal.information + np.diag(belief), gradient), -longest, longest)
            )
            start_steps.append(normal.start.step(steps[-1]))
        trial = self._shifted(chosen, np.nan_to_num(steps), np.nan_to_num(start_steps))
        safe = np.array([is_stable(trial.at(i)) for i in chosen])[:, None]
        return self._shifted(chosen, np.nan_to_num(steps) * safe, np.nan_to_num(start_steps) * safe)

    def refitted(self, chosen: Integers) -> tuple["Weathered", float]:
        """One step on everything, with the network's own weights moving along `varying` and `fixed`.

        Each of those changes is a standard deviation of that step. Also gives the nats gained.
        """
        directions, (count, width), tracked = (
            np.hstack([self.varying, self.fixed]),
            self.slopes.shape,
            self.tracked,
        )
        own, belief = directions.shape[1], self.beliefs.tracked_doubts**-2
        shared = np.concatenate([np.arange(own), np.tile(np.arange(width), count)])
        doubts = np.concatenate([np.ones(own), np.repeat(self.beliefs.slope_doubts, width)])
        away = np.concatenate([np.zeros(own), (self.slopes - self.beliefs.slopes).ravel()])
        information, gradient = np.diag(doubts**-2), -away / doubts**2
        along, responses = np.pad(self.slopes[:tracked], ((0, 0), (0, own - width))), []
        for i, normal in zip(chosen, self.normals(chosen, directions), strict=True):
            # The segment's own coordinates are eliminated, as its starting state was.
            coupling = along @ normal.information
            pull = along @ normal.gradient - belief * self.coordinates[i, :tracked]
            solved = np.linalg.solve(coupling @ along.T + np.diag(belief), np.column_stack([pull, coupling]))
            factors = np.concatenate([np.ones(own), np.repeat(self.coordinates[i], width)])
            left = normal.information - coupling.T @ solved[:, 1:]
            information += left[np.ix_(shared, shared)] * np.outer(factors, factors)
            gradient += (normal.gradient - coupling.T @ solved[:, 0])[shared] * factors
            responses.append((factors, solved, normal.start))
        if not np.isfinite(information).all():
            return self, 0.0
        information += 1e-5 * np.diag(np.diag(information))
        step, steps, start_steps = linalg.lu_solve(linalg.lu_factor(information), gradient), [], []
        for factors, solved, start in responses:
            local = np.bincount(shared, factors * step)
            steps.append(solved[:, 0] - solved[:, 1:] @ local)
            start_steps.append(start.step(local + steps[-1] @ along))
        cost_nats = self._cost_nats(chosen) + np.sum((away / doubts) ** 2) / 2
        for share in STEP_SHARES:
            trial = replace(
                self._shifted(chosen, share * np.array(steps), share * np.array(start_steps)),
                network=steadied(moved(self.network, share * directions @ step[:own])),
                slopes=self.slopes + share * step[own:].reshape(count, width),
            )
            gained = cost_nats - trial._cost_nats(chosen) - np.sum(((away + share * step) / doubts) ** 2) / 2
            if (
                gained > 0
                and trial._has_margin() >= self._has_margin()
                and all(is_stable(trial.at(i)) for i in chosen)
            ):
                return trial, float(gained)
        return self, 0.0
