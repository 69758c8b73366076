"""The sequential rule on made-up features, where hours of data cost nothing."""

import numpy as np
import pytest
from scipy import signal, stats

from twin.detect.excitation import REGRESSORS
from twin.detect.rule import CLEARING_BLOCKS, Rule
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
        tables = {"made up": piece._replace(blocks=piece.blocks - first)}
        state, judgement = rule.judge(state, np.ones(len(piece.blocks), bool), tables, piece.blocks + 1)
        found += judgement.findings
    return found


def test_the_scan_finds_the_best_window_on_its_grid():
    values = np.random.default_rng(0).normal(0.2, size=(150, 3)).astype(np.float32)
    sums, grid = Sums.empty(64, 3), schedule(64)
    ratios, _ = advance_sums(
        0, sums.ages, sums.totals, grid, values, np.zeros((0, 0)), np.ones(64, np.float32), 0
    )
    for now in range(SHORTEST_WINDOW, len(values)):
        starts = {now - (now - phase) % period for period, phase in grid}
        windows = [values[start : now + 1] for start in starts if 0 <= start <= now + 1 - SHORTEST_WINDOW]
        assert ratios[now, 0] == pytest.approx(
            max((w.sum(axis=0) ** 2).sum() / len(w) for w in windows), rel=1e-4
        )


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
