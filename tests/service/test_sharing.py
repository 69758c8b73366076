"""Which worker gets which asset, and how many workers there are. No process is started."""

import sys
import threading
from collections import Counter
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest

from twin.alarms.journal import Journal
from twin.errors import InputError
from twin.service.config import Config
from twin.service.desks.overview import Overview, Row
from twin.service.pump import Pump
from twin.service.routing import worker_by_name
from twin.service.running import Service
from twin.service.sharding import copying
from twin.service.sharding.layout import ALONE, Layout
from twin.service.sharding.plan import Plan, workers_for

FLEET = {"name": "rod-{1}", "topic": "rods/+"}


@pytest.fixture
def configure(tmp_path, rod_model_path):
    def config(*entries, **settings):
        assets = [{"model": str(rod_model_path)} | entry for entry in entries]
        tables = {"mqtt": {"url": "mqtt://127.0.0.1:1"}, "web": {"enabled": False}, "assets": assets}
        return Config.model_validate(tables | settings, context=tmp_path)

    return config


def listed(count):
    return [{"name": f"rod-{number}", "topic": f"rods/{number}"} for number in range(count)]


def hear(jobs, topic):
    """The workers that take a message, with the asset that each gives it to."""
    return [
        (worker, asset.name)
        for worker, job in enumerate(jobs)
        if job.routes.hears(topic)
        for asset in job.routes.of(topic)
        if asset.name in job.routes.assets or job.routes.admit(asset, topic)
    ]


@pytest.mark.parametrize(
    ("entries", "settings", "nodes", "workers"),
    [
        (listed(125), {}, 0, ALONE),
        (listed(300), {}, 0, 3),
        (listed(2000), {}, 0, 4),
        (listed(2000), {"workers": 1}, 0, ALONE),
        (listed(3), {"workers": "8"}, 0, 3),
        ([FLEET], {}, 0, ALONE),
        ([FLEET | {"max_assets": 350}], {}, 0, 3),
        (listed(9), {}, 2, 2),
        (listed(1), {}, 2, 1),
    ],
)
def test_the_number_of_workers_follows_the_load_and_the_cores(configure, entries, settings, nodes, workers):
    assert workers_for(configure(*entries, **settings), lambda: 4, nodes) == workers


@pytest.mark.parametrize("workers", [0, -1, 1.5, True, "many", 1001])
def test_a_wrong_number_of_workers_is_refused(configure, workers):
    with pytest.raises(ValueError, match="a whole number from 1"):
        configure(FLEET, workers=workers)
    with pytest.raises(InputError, match="--workers"):
        configure(FLEET).overridden(str(workers), None, None)


def test_assets_stay_where_their_history_is_and_new_ones_fill_up_the_rest(configure):
    jobs = Plan(configure(*listed(6)), 2, {"rod-1": 0, "rod-2": 0, "rod-5": 0, "gone": 1}).jobs("id")
    assert [sorted(job.routes.filters) for job in jobs] == [
        ["rods/1", "rods/2", "rods/5"],
        ["rods/0", "rods/3", "rods/4"],
    ]
    assert [job.config.mqtt.client_id for job in jobs] == ["id-1-of-2", "id-2-of-2"]


@pytest.mark.parametrize("pattern", ["rod-{}", "{:04}", "bay {} east"])
@pytest.mark.parametrize("workers", [2, 3, 8])
def test_a_numbered_fleet_is_spread_evenly(pattern, workers):
    counts = Counter(worker_by_name(pattern.format(number), (0, workers)) for number in range(120 * workers))
    assert counts.keys() == set(range(workers))
    assert max(counts.values()) <= 123


def test_each_message_of_a_fleet_has_one_taker_and_its_limit_counts_for_all(configure):
    own = {"name": "spare", "topic": "rods/3"}
    jobs = Plan(configure(FLEET | {"max_assets": 20}, own), 3, {"rod-7": 2}).jobs("id")
    for _ in range(2):
        takers = [hear(jobs, f"rods/{number}") for number in range(30)]
        assert [len(each) for each in takers] == [1] * 21 + [0] * 9
        assert (takers[3], takers[7]) == ([(0, "spare")], [(2, "rod-7")])
    assert sum(len(job.routes.take_refusals()) for job in jobs) == 9


def test_a_worker_hears_only_the_fleets_that_it_has_a_part_in(configure):
    sites = [{"name": f"{site}-{{1}}", "topic": f"{site}/+"} for site in ("east", "west")]
    jobs = Plan(configure(*sites), 4, {"east-1": 3}).jobs("id")
    assert [job.routes.filters for job in jobs] == [["east/+"], ["east/+"], ["west/+"], ["east/+", "west/+"]]
    assert hear(jobs, "east/1") == [(3, "east-1")]


def test_assets_on_one_topic_each_get_it_from_their_own_worker(configure):
    entries = [{"name": name, "topic": "hall", "channels": {"force": f"{name}_force"}} for name in "ab"]
    assert hear(Plan(configure(*entries), 2, {}).jobs("id"), "hall") == [(0, "a"), (1, "b")]


def test_overviews_join_into_the_worst_of_all(timeline):
    def row(name, status, peak):
        return Row(replace(timeline.status(), name=name, status=status), [peak])

    parts = [
        Overview.of(Counter(healthy=2), [row("a", "healthy", 0.2), row("b", "healthy", 0.7)], 2),
        Overview.of(Counter(healthy=1, damage=1), [row("c", "healthy", 0.4), row("d", "damage", 0.1)], 2),
    ]
    joined = Overview.joined(parts, 2)
    assert ([each.asset.name for each in joined.rows], joined.counts) == (
        ["d", "b"],
        {"healthy": 3, "damage": 1},
    )


def test_without_ray_the_extra_is_named(configure, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"twin\[ray\]"), Service(configure(FLEET, ray="auto")):
        pass


def test_a_newer_layout_is_refused(tmp_path):
    Layout(2).write(tmp_path)
    assert Layout.read(tmp_path) == Layout(2)
    (tmp_path / "workers/layout.json").write_text('{"format": 2, "other": 1}')
    with pytest.raises(InputError, match="newer release"):
        Layout.read(tmp_path)


def test_workers_stay_as_they_are_while_the_broker_may_hold_messages(configure, caplog):
    for workers in 1, 2:
        with Service(configure(*listed(2), workers=workers)) as service:
            assert len(service.desk.assets()) == 2
    assert "the number of workers stays 1" in caplog.text
    assert Layout.read(configure(FLEET).store.path) == Layout()


def test_a_move_knows_every_table(tmp_path):
    with closing(Journal(tmp_path)) as journal:
        tables = [table for table, _ in copying._tables(journal)]
        has_asset = "SELECT 1 FROM pragma_table_info(?) WHERE name = 'asset'"
        without_asset = {table for table in tables if not journal.run(has_asset, table)}
    assert without_asset - {*copying._ROWS_WITHOUT_ASSET, *copying._SAMPLE_TABLES} == {"subscribed"}


@pytest.mark.parametrize("is_told_to_leave", [False, True])
def test_an_old_session_stays_subscribed_until_the_new_ones_collect(is_told_to_leave):
    listener, ending, leaving = Mock(), threading.Event(), threading.Event()
    ending.set()
    if is_told_to_leave:
        leaving.set()
    Pump(Mock(), listener, bool, []).drain(ending, leaving, ["rods/+"])
    assert listener.leave.called == is_told_to_leave
