import weakref
from functools import partial

import numpy as np

from twin.compute.together import Team, batched, pause, together


class Doubler:
    def __init__(self):
        self.batches = []

    def __call__(self, requests, device):
        self.batches.append(len(requests))
        return [2 * each for each in requests]

    def twice(self, value, kinds="ab"):
        for kind in kinds:
            (value,) = batched(self, kind, [value])
        return value


def test_jobs_share_full_batches_and_keep_their_own_answers():
    doubler = Doubler()
    assert together([partial(doubler.twice, value) for value in range(40)]) == [
        4 * each for each in range(40)
    ]
    assert doubler.batches == [16, 16, 16, 16, 8, 8]


def test_outside_a_team_a_request_is_served_at_once():
    pause()
    assert Doubler().twice(3) == 12


def test_a_failing_job_disturbs_no_other():
    doubler = Doubler()
    first, error, last = together([partial(doubler.twice, 1), lambda: doubler.twice(1) / 0, lambda: 7])
    assert (first, type(error), last) == (4, ZeroDivisionError, 7)


def test_jobs_out_of_step_fall_back_into_it():
    doubler = Doubler()
    together([partial(doubler.twice, 1, "b" * (number == 0) + "ab" * 10) for number in range(6)])
    assert doubler.batches.count(6) >= 19


def test_a_team_may_work_within_a_job():
    doubler = Doubler()

    def job(value):
        return doubler.twice(sum(together([partial(doubler.twice, value)] * 3)))

    assert together([partial(job, 1), partial(job, 2)]) == [48, 96]


def test_long_jobs_give_way_and_go_one_at_a_time():
    team, log = Team(), []

    def long(name):
        for _ in range(3):
            pause()
            log.append(name)

    for name in "xy":
        team.add(name, partial(long, name))
    ended = team.step() + team.step()
    team.add("quick", partial(log.append, "quick"))
    while team.is_busy:
        ended += team.step()
    assert log == ["x", "quick", "x", "x", "y", "y", "y"]
    assert [name for name, _ in ended] == ["quick", "x", "y"]


def test_finished_jobs_leave_nothing_behind():
    data = np.zeros(8)
    left = weakref.ref(data)
    assert together([data.sum, data.max]) == [0, 0]
    del data
    assert left() is None
