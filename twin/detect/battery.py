"""The tests that read one table of features. They step together, so they are packed and followed as one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twin.compute.jit import compiled
from twin.detect.bank import Bank
from twin.detect.loops import singles, whole_lanes
from twin.detect.null import tail_nats
from twin.detect.scan import Scan, Sums, advance_sums, schedule
from twin.detect.sequential import Feature, SequentialTest
from twin.detect.table import Table
from twin.signals import Floats, Integers

SCORE, MARGIN, RECENT_MARGIN, SUM, AGE = range(5)
"""A test's standing. A margin is the evidence less its threshold, in nats: the log of how much rarer it is
than a false alarm. The last two say which sum gave the score."""
UNTRIED = (0.0, -60.0, -60.0, 0.0, 0.0)


@compiled(_nrt=False)
def _stand(
    statistics: Floats,
    winners: Integers,
    blocks: Integers,
    nulls: Floats,
    thresholds_nats: Floats,
    numbers: Integers,
    standings: Floats,
) -> None:
    """Each step's standing holds from its block until the next step's."""
    for step in range(len(blocks)):
        for test in range(len(numbers)):
            age, recent_age = winners[step, test, 0, 1], winners[step, test, 1, 1]
            nats, threshold = tail_nats(statistics[step, test, 0], age, nulls[test]), thresholds_nats[age - 1]
            recent_nats = tail_nats(statistics[step, test, 1], recent_age, nulls[test])
            for block in range(blocks[step], blocks[step + 1] if step + 1 < len(blocks) else len(standings)):
                standing = standings[block, numbers[test]]
                standing[SCORE], standing[MARGIN] = nats / threshold[test], nats - threshold[test]
                standing[RECENT_MARGIN] = recent_nats - thresholds_nats[recent_age - 1, test]
                standing[SUM], standing[AGE] = winners[step, test, 0, 0], age


def _roots(covariances: Floats) -> Floats:
    """A sum of squares keeps its digits in float32, where a quadratic form would cancel."""
    sizes = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))[..., None, :] + 1e-30
    variances, axes = np.linalg.eigh(covariances / sizes / sizes.mT)
    return singles(np.sqrt(np.abs(variances))[..., None] * axes.mT * sizes)


def _by_age(tables: list[Floats]) -> Floats:
    return tables[0][:, None] if len(tables) == 1 else np.column_stack(tables)


@dataclass(frozen=True)
class Battery:
    tests: tuple[SequentialTest, ...]
    numbers: Integers
    """Their places among the rule's tests."""
    bank: Bank
    restarts: Integers
    roots: Floats
    """(tests, regimes, regressors, regressors): R'R is the uncertainty of a test's means."""
    nulls: Floats
    limits: Floats
    thresholds_nats: Floats
    """Both are (ages, tests)."""

    @classmethod
    def of(cls, all_tests: Sequence[SequentialTest], source: str) -> "Battery":
        numbers = [number for number, test in enumerate(all_tests) if test.question.source == source]
        tests = tuple(all_tests[number] for number in numbers)
        parts = [test.standardiser.parts for test in tests]
        return cls(
            tests,
            np.array(numbers),
            Bank.of(parts, [column for test in tests for column in test.question.columns]),
            schedule(len(tests[0].limits)),
            _roots(np.array([[part.uncertainty for part in each] for each in parts])),
            np.array([[test.null.mean, test.null.freedom, test.null.support] for test in tests]),
            _by_age([test.limits for test in tests]),
            _by_age([test.thresholds_nats for test in tests]),
        )

    def _first_row(self, test: int) -> int:
        """Of the scan's totals."""
        return int(self.bank.edges[test] + test * self.roots.shape[1] * self.roots.shape[2])

    def start(self) -> Scan:
        return Scan(0, whole_lanes(np.zeros((self._first_row(len(self.tests)), len(self.restarts)))))

    def resumed(self, all_sums: Sequence[Sums]) -> Scan:
        own = [all_sums[number] for number in self.numbers]
        return Scan(own[0].steps, whole_lanes(np.vstack([sums.totals.T for sums in own])))

    def advance(self, scan: Scan, table: Table, recent_blocks: int, standings: Floats) -> Scan:
        """Fills in its own tests in `standings`, which is (blocks, the rule's tests, standing)."""
        values, totals = self.bank.apply(table.features, table.regressors, table.weights), scan.totals.copy()
        recent = recent_blocks // self.tests[0].question.blocks_per_step
        statistics, winners = advance_sums(
            scan.steps, totals, self.restarts, values, self.bank.edges, self.roots, self.limits, recent
        )
        _stand(statistics, winners, table.blocks, self.nulls, self.thresholds_nats, self.numbers, standings)
        return Scan(scan.steps + len(values), totals)

    def leaders(self, scan: Scan, test: int, which: int) -> list[tuple[Feature, float]]:
        """The few features that carry a sum's evidence, strongest first, with their totals."""
        features = self.tests[test].question.features
        totals = scan.totals[self._first_row(test) :, which][: len(features)]
        order = np.argsort(-np.abs(totals))[:4]
        return [(features[i], float(totals[i])) for i in order if abs(totals[i]) > 0.6 * abs(totals).max()]
