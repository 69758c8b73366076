from types import SimpleNamespace

import numpy as np

from twin.detect.rule import PLACING_BLOCKS, Rule, RuleState


def alarming(test_name, scores, suspect_blocks=None):
    rule = Rule((SimpleNamespace(question=SimpleNamespace(name=test_name)),), 720, 0.1)
    scores = np.array(scores, float)
    state = RuleState((), suspect_blocks=suspect_blocks)
    return rule._alarming(state, scores, 0 * scores, np.ones(len(scores), bool))


def test_only_a_choice_among_regions_waits_for_more_evidence():
    faint, strong = [0.5] + [1.1] * 20, [0.5, 1.1, 2.0, 2.9]
    assert alarming("score: region joint", faint)[0].argmax() == 1
    assert alarming("score: regions", faint)[0].argmax() == 1 + PLACING_BLOCKS
    assert alarming("score: regions", strong)[0].argmax() == 3
    carried = alarming("score: regions", faint[:5])[1]
    assert 5 + alarming("score: regions", faint[5:], carried)[0].argmax() == 1 + PLACING_BLOCKS
