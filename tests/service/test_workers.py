"""Several workers behind a real Mosquitto: whatever is killed or moved, the alarms are those of a replay."""

import json
import os
import re
import signal
import socket
from contextlib import closing
from dataclasses import replace
from operator import methodcaller
from pathlib import Path

import httpx
import psutil
import pytest

from tests.ray_cluster import local_cluster
from tests.service.rig import RATE_HZ, START_S, Mosquitto, Process, publish
from tests.support import run_twin, wait_until
from twin.alarms.journal import Journal
from twin.monitor import Monitor
from twin.service import operating
from twin.service.config import load_config
from twin.service.desks.front_desk import AwayError
from twin.service.running import Service
from twin.service.sharding import copying, layout, processes
from twin.service.sharding.layout import Layout, in_journal_of
from twin.service.sharding.moving import Mover
from twin.service.sharding.plan import Plan

NAMES = ["rod-1", "rod-2", "rod-3", "rod-4"]
"""The first is listed, and the others are of a fleet."""


class Site:
    def __init__(self, folder, model_path, url, hook, frames):
        self.path, self.url, self.hook, self.frames, self.sent = folder / "twin.toml", url, hook, frames, 0
        self._tables = (
            f'[mqtt]\nurl = "{url}"\n[web]\nport = 0\n[alarms]\nno_data_s = inf\n'
            f'[[assets]]\nname = "rod-1"\nmodel = "{model_path}"\ntopic = "rods/1"\n'
            f'[[assets]]\nname = "rod-{{1}}"\nmodel = "{model_path}"\ntopic = "rods/+"\n'
            f'[[subscriptions]]\nurl = "{hook.url}"\n'
        )

    def config(self, settings):
        self.path.write_text(f"{settings}\n{self._tables}")
        return load_config(self.path)

    def send(self, until=None):
        for name in NAMES:
            publish(self.url, self.frames[self.sent : until], name.replace("-", "s/"))
        self.sent = until or len(self.frames)

    def wait_judged(self, desk):
        samples = [sum(map(len, self.frames[: self.sent]))] * len(NAMES)
        wait_until(lambda: [asset.samples for asset in desk.assets()] == samples, 120)

    def check(self, alarms, raised_s):
        assert sorted((alarm["asset"], alarm["kind"], alarm["time"]) for alarm in alarms) == [
            (name, "damage", pytest.approx(raised_s, abs=1e-4, rel=0)) for name in NAMES
        ]
        wait_until(lambda: self.hook.states().count("firing") >= len(NAMES))
        # A kill between a delivery and its record sends the very same body again.
        notices = [json.loads(body) for body in {request.body for request in self.hook.requests}]
        firing = [notice["id"] for notice in notices if notice["state"] == "firing"]
        assert sorted(firing) == sorted({alarm["id"] for alarm in alarms})


@pytest.fixture
def site(tmp_path, rod_model_path, needs_mosquitto, hook, damaged):
    with Mosquitto(tmp_path, "allow_anonymous true\nmax_queued_messages 0") as broker:
        yield Site(tmp_path, rod_model_path, broker.url, hook, damaged[:32])


@pytest.fixture(scope="module")
def raised_s(rod_model, damaged):
    monitor = Monitor(rod_model)
    (finding,) = (finding for frame in damaged[:32] for finding in monitor.feed(frame).findings)
    return START_S + finding.index / RATE_HZ


def worker_ids(log):
    return [int(number) for number in re.findall(r"runs as process (\d+)", log)]


def has_ended(process_id):
    try:
        return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_command_outlives_a_worker_and_no_worker_outlives_the_command(site, raised_s):
    config = site.config("workers = 2")
    with Process(site.path) as monitor:
        monitor.ready()
        site.send(12)
        os.kill(worker_ids(monitor.errors)[0], signal.SIGKILL)
        site.send()
        monitor.wait_for(lambda: monitor.metric("twin_samples_total") == len(NAMES) * 32 * 512)
        alarms = [json.loads(line) for line in run_twin("alarms", site.path, "--json").stdout.splitlines()]
        site.check(alarms, raised_s)
        assert monitor.get("/healthz").json()["problems"] == []
        assert monitor.get("/api/fleet").json()["counts"] == {"damage": 4}
        assert len(monitor.get("/api/alarms").json()["alarms"]) == 4
        for alarm in alarms[:3]:
            assert monitor.get(f"/api/asset?name={alarm['asset']}").json()["view"]["ends_s"]
            httpx.post(
                f"{monitor.url}/api/acknowledge?id={alarm['id']}&by=me", trust_env=False
            ).raise_for_status()
        assert httpx.get(f"{monitor.url}/api/asset?name=nobody", trust_env=False).status_code == 404
        operating.acknowledge(config, alarms[3]["id"], "me", "")
        monitor.wait_for(lambda: monitor.output.count("acknowledged") == 4)
        run_twin("baseline", site.path, "rod-2")
        monitor.wait_for(lambda: site.hook.states().count("resolved") == 1)
        workers = worker_ids(monitor.errors)
        assert (len(workers), "Traceback" in monitor.errors) == (3, False)
    wait_until(lambda: all(map(has_ended, workers)), 10)
    assert len(operating.list_alarms(config, None, open_only=True)) == 3


def test_nothing_is_lost_when_the_number_of_workers_changes(site, raised_s, monkeypatch):
    with Service(config := site.config("workers = 1")) as service:
        assert service.wait_subscribed(60)
        site.send(6)
        site.wait_judged(service.desk)
    operating.silence(config, "rod-3", "1h", "me", "")
    site.send(10)

    def fail(*_):
        raise OSError("the power has failed")

    with monkeypatch.context() as patch:
        patch.setattr(copying, "copy_samples", fail)
        with pytest.raises(OSError, match="power"), Service(site.config("workers = 2")):
            pass
    site.send(14)
    Mover(site.config("workers = 2"), processes.Process, bool).jobs_for(2)
    # Another move from here must know that it has sessions to empty.
    assert layout.in_journals(config.store.path, methodcaller("value", "SELECT 1 FROM subscribed")) == [1, 1]
    with Service(site.config("workers = 2")) as service:
        site.send(24)
        site.wait_judged(service.desk)
        before = {alarm.id for alarm in service.desk.alarms(open_only=True)}
    assert Layout.read(config.store.path) == Layout(2)
    with closing(Journal(config.store.path)) as journal:
        assert not journal.run("SELECT * FROM baselines")
    assert [alarm.asset for alarm in operating.list_alarms(config, None, True) if alarm.silenced_until] == [
        "rod-3"
    ]
    operating.silence(config, "rod-3", "0", "me", "")
    site.send()
    with Service(site.config("workers = 1")) as service:
        site.wait_judged(service.desk)
        alarms = service.desk.alarms()
        site.check([alarm.as_dict() for alarm in alarms], raised_s)
        assert {alarm.id for alarm in alarms} == before
        assert {(asset.gaps, asset.duplicates) for asset in service.desk.assets()} == {(0, 0)}
        assert len(service.desk.of("rod-4").history("rod-4", 60)[0]) >= 6
    assert all(Path(alarm.telemetry).exists() for alarm in alarms)
    assert not (config.store.path / "workers").exists()


def test_assets_resume_on_another_node(site, raised_s, caplog, monkeypatch):
    caplog.set_level("INFO", "twin")
    with (
        local_cluster(nodes=2) as cluster,
        Service(config := site.config(f'ray = "{cluster.address}"')) as service,
    ):
        assert service.wait_subscribed(120)
        site.send(10)
        signatures = [folder / "worker.json" for folder in layout.folders(config.store.path, 2)]
        assert len({json.loads(each.read_text())["node"] for each in signatures}) == 2
        os.kill(worker_ids(caplog.text)[0], signal.SIGKILL)
        site.send(17)
        site.wait_judged(service.desk)
        site.send(20)
        cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
        site.send()
        site.wait_judged(service.desk)
        assert len({json.loads(each.read_text())["node"] for each in signatures}) == 1

        # From another machine, a command has its work done on the workers' node.
        monkeypatch.setattr(socket, "gethostname", lambda: "elsewhere")
        assert in_journal_of(config.store.path, "rod-2", lambda _: os.getpid()) != os.getpid()
        site.check([alarm.as_dict() for alarm in operating.list_alarms(config, None, False)], raised_s)
        workers = worker_ids(caplog.text)
    assert len(workers) == 4


def test_a_worker_that_is_cut_off_ends_itself_before_another_may_write(site):
    job = replace(Plan(site.config("workers = 2"), 2, {}).jobs("id")[0], lease_s=5)
    folder, hand = job.config.store.path, processes.Process(job)
    try:
        wait_until(lambda: hand.call("news", (False,), 60) and (folder / "worker.json").exists())
        with layout.holding(folder), pytest.raises(AwayError, match="has ended"):
            hand.call("news", (False,), 60)
    finally:
        hand.kill()
