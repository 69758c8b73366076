"""The sequential rule on made-up features, where hours of data cost nothing."""

from itertools import product

import numpy as np
import pytest
from scipy import signal, stats

from twin.detect.excitation import REGRESSORS
from twin.detect.null import Null, tail_nats
from twin.detect.rule import CLEARING_BLOCKS, Rule, RuleState
from twin.detect.scan import SHORTEST_WINDOW, Sums, advance_sums, schedule
from twin.detect.sequential import Feature, Question, SequentialTest
from twin.detect.table import Table

BLOCK_S = 0.125


def table(features, level=0.0):
    regressors = np.zeros((len(features), REGRESSORS))
    regressors[:, :4] = np.vander(level + np.zeros(len(features)), 4, increasing=True)
    return Table(features, regressors, np.ones(len(features)), np.arange(len(features)))


def calibrated(healthy, hours):
    width = healthy.features.shape[1]
    features = tuple(Feature(f"feature {i}", (f"ch{i}",)) for i in range(width))
    question = Question("test", "made up", tuple(range(width)), features, share=1.0)
    return Rule((SequentialTest.fit(question, healthy, BLOCK_S / 3600 / hours),), hours, BLOCK_S)


def findings(rule, rows):
    state, found = rule.start(), []
    for first in range(0, len(rows.blocks), 2000):
        piece = rows.between(first, first + 2000)
        tables = {"made up": piece}
        state, judgement = rule.judge(
            state, np.ones(len(piece.blocks), bool), tables, first + piece.blocks + 1
        )
        found += judgement.findings
    return found


def test_the_scan_finds_the_best_window_on_its_grid():
    """For two tests of 3 and 2 features, each with one regressor of ones."""
    values, grid = np.random.default_rng(0).normal(0.2, size=(150, 7)), schedule(64)
    values[:, [3, 6]] = 1
    roots, limits = np.float32([0, 0.25]).reshape(2, 1, 1, 1), np.ones((64, 2), np.float32)
    totals = np.zeros((7, 32), np.float32)
    best, _ = advance_sums(0, totals, grid, values, np.array([0, 3, 5]), roots, limits, 10)
    for now, (test, columns), (view, oldest) in product(
        range(SHORTEST_WINDOW, 150), enumerate([slice(3), slice(4, 6)]), enumerate([64, 10])
    ):
        starts = {now - (now - phase) % period for period, phase in grid}
        windows = [values[start : now + 1, columns] for start in starts if start >= 0]
        expected = max(
            (w.sum(axis=0) ** 2).sum() / (len(w) + (roots[test].item() * len(w)) ** 2)
            for w in windows
            if SHORTEST_WINDOW <= len(w) <= oldest
        )
        assert best[now, test, view] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("freedom", [1.0, 2.7, 12.0, 213.0, 2000.0])
@pytest.mark.parametrize("support", [3.0, 90.0, 1e5, 1e8])
def test_the_tail_is_that_of_scipys_f_law(freedom, support):
    null = np.array([[freedom, 3 * freedom], [freedom] * 2, [support] * 2])
    for ratio in np.geomspace(1e-3, 1e3, 201):
        expected = -np.log(max(stats.f.sf(ratio, freedom, support), 1e-200))
        found = min(tail_nats(3 * freedom * ratio, 2, null), -np.log(1e-200))
        assert found == pytest.approx(expected, rel=1e-5, abs=1e-6)


def test_a_window_at_its_limit_has_just_its_thresholds_evidence():
    null = Null(*np.array([[3, 3.5, 5, 6], [3, 2.8, 2, 1.5], [900, 900, 300, 70]]))
    ages, table = np.arange(1, 9), np.array([null.mean, null.freedom, null.support])
    limits = null.limits(10.0 + ages, ages)
    assert [tail_nats(*each, table) for each in zip(limits, ages, strict=True)] == pytest.approx(10 + ages)


def test_sums_that_were_stored_for_each_test_go_on():
    random = np.random.default_rng(5)
    (wide,) = calibrated(table(random.normal(size=(2000, 3))), 720).tests
    (narrow,) = calibrated(table(random.normal(size=(2000, 1))), 720).tests
    rule, rows = Rule((narrow, wide), 720, BLOCK_S), table(random.normal([0, 0.5, 0], size=(400, 3)))

    def judge(state, start, stop):
        judged = np.ones(stop - start, bool)
        return rule.judge(state, judged, {"made up": rows.between(start, stop)}, np.arange(start, stop))

    stored, (periods, phases) = [], schedule(len(wide.limits)).T
    ages = np.where(phases < 20, (19 - phases) % periods + 1, 0)
    for test in rule.tests:
        values = test.standardiser.apply(rows.features[:20, test.question.columns], *rows.between(0, 20)[1:3])
        stored.append(Sums(20, ages, np.float32([values[20 - age :].sum(axis=0) for age in ages])))
    resumed = judge(RuleState(sums=tuple(stored), latest=np.zeros((2, 3))), 20, 400)[1]
    unbroken = judge(rule.start(), 0, 400)[1]
    np.testing.assert_allclose(resumed.score, unbroken.score[20:], rtol=1e-4)
    assert [each.message for each in resumed.findings] == [unbroken.findings[0].message]


@pytest.mark.parametrize(("width", "memory"), [(1, 0.0), (12, 0.0), (3, 0.6)])
def test_false_alarms_keep_to_the_promised_rate_also_when_blocks_are_correlated(width, memory):
    random, hours, alarms = np.random.default_rng(width), 0.5, 0

    def noise(blocks):
        return table(signal.lfilter([1], [1, -memory], random.normal(size=(blocks, width)), axis=0))

    for _ in range(8):
        rule = calibrated(noise(9600), hours)
        alarms += sum(each.change == "raised" for each in findings(rule, noise(round(4 * 3600 / BLOCK_S))))
    promised = 8 * 4 / hours
    assert promised / 10 <= alarms <= stats.poisson.ppf(0.999, promised)


def test_a_bias_that_follows_the_load_is_not_damage():
    random = np.random.default_rng(1)

    def biased(level):
        return table(random.normal(size=(len(level), 2)) + 3 * level[:, None] ** 2, level)

    rule = calibrated(biased(0.5 * np.sin(np.arange(5000) / 40)), 720)
    assert not findings(rule, biased(np.full(5000, 0.45)))


def test_a_bias_that_follows_the_surroundings_is_not_damage_and_hides_none():
    random = np.random.default_rng(4)

    def at(weather, shift=0.0):
        rows = table(random.normal(size=(len(weather), 2)) + weather[:, None] + shift)
        return rows._replace(regressors=np.column_stack([rows.regressors, weather, weather, weather**2]))

    rule = calibrated(at(np.sin(np.arange(9600) / 900)), 720)
    assert not findings(rule, at(np.full(5000, -0.95)))
    assert findings(rule, at(np.full(1000, -0.95), 0.3))


def test_one_fault_is_one_alarm_that_clears_after_a_healthy_minute():
    random = np.random.default_rng(2)
    rule = calibrated(table(random.normal(size=(9600, 3))), 720)
    features = random.normal(size=(30_000, 3))
    features[1000:20_000, 1] += 0.4
    features[25_000:, 2] -= 5
    raised, cleared, again = findings(rule, table(features))
    assert (raised.change, raised.channels) == ("raised", ("ch1",)) and 1000 < raised.index < 1500
    assert cleared.change == "cleared" and 20_000 < cleared.index < 20_000 + 3 * CLEARING_BLOCKS
    assert "feature 2 down" in again.message and again.index <= 25_004


def test_one_wild_block_is_not_an_alarm():
    random = np.random.default_rng(3)
    rule = calibrated(table(random.normal(size=(9600, 3))), 720)
    features = random.normal(size=(5000, 3))
    features[500::1000] = 1000
    assert not findings(rule, table(features))
