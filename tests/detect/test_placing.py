from dataclasses import replace

import numpy as np
import pytest

from tests.detect.test_rule import calibrated, table
from twin.detect.rule import PLACING_BLOCKS, PLACING_SCORE


def alarm(test_name, shift, chunk):
    """The scores, and the block that raises the alarm."""
    rule = calibrated(table(np.random.default_rng(0).normal(size=(9600, 3))), 720)
    (test,) = rule.tests
    rule = replace(rule, tests=(replace(test, question=replace(test.question, name=test_name)),))
    rows, state, scores, findings = table(np.full((200, 3), shift)), rule.start(), [], []
    for first in range(0, 200, chunk):
        tables, ends = {"made up": rows.between(first, first + chunk)}, first + np.arange(chunk)
        state, judgement = rule.judge(state, np.ones(chunk, bool), tables, ends)
        scores += judgement.score.tolist()
        findings += judgement.findings
    return np.array(scores), findings[0].index


@pytest.mark.parametrize("chunk", [2, 200])
def test_only_a_choice_among_regions_waits_for_more_evidence(chunk):
    scores, raised = alarm("score: region joint", 0.7, chunk)
    assert raised == np.argmax(scores >= 1)
    assert alarm("score: regions", 0.7, chunk)[1] == raised + PLACING_BLOCKS
    scores, raised = alarm("score: regions", 3.0, chunk)
    assert raised == np.argmax(scores >= PLACING_SCORE) < np.argmax(scores >= 1) + PLACING_BLOCKS
