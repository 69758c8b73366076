import json
import os
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress

import httpx
import pytest

from simulators.rod import RodRun
from tests.support import TWIN, run_twin
from twin.demo.show import Scenario, Show
from twin.replaying import replay


def test_the_chain_gives_what_a_replay_gives(rod_model):
    def run():
        return RodRun(seed=7, damage=20, onset_s=10)

    said = []
    show = Show(Scenario("rod-1", run().frames(30.05, 256), 10, "It breaks"), rod_model, said.append)
    show.run(speed=0, port=0)
    line, expected = show.outcome.line(), replay(rod_model, [run().record(30.05)]).line()
    assert (line["seconds"], line["verdict"]) == (expected["seconds"], "damage")
    assert [alarm["t"] for alarm in line["alarms"]] == [alarm["t"] for alarm in expected["alarms"]]
    assert line["score"] == pytest.approx(expected["score"], rel=1e-3)
    story = "\n".join(said)
    assert story.index("It breaks") < story.index("damage alarm firing")


def test_it_alarms_serves_the_dashboard_and_leaves_nothing_after_ctrl_c(tmp_path):
    command = [TWIN, "demo", "--seconds", "inf", "--speed", "4", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        with suppress(OSError):  # taken already serves as well
            stack.enter_context(socket.create_server(("127.0.0.1", 8350)))
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        demo = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes))
        stack.callback(demo.kill)
        url = next(line for line in demo.stderr if line.startswith("Dashboard: ")).split()[1]
        assert any("damage alarm firing" in line for line in demo.stderr)
        assert httpx.get(url, trust_env=False).status_code == 200
        demo.send_signal(signal.SIGINT)
        output, rest = demo.communicate(timeout=60)
    assert (demo.returncode, "Traceback" in rest) == (0, False), rest
    line = json.loads(output)
    assert [alarm["kind"] for alarm in line["alarms"]] == ["damage"]
    assert 0 < line["alarms"][0]["t"] - line["damage_at"] < 2
    assert not [path for path in tmp_path.rglob("*") if not path.name.startswith("torchinductor")]


@pytest.mark.parametrize(("options", "cause"), [("--seconds 0", "--seconds"), ("bridge", "rod")])
def test_bad_options_are_refused_before_any_work(options, cause):
    assert cause in run_twin("demo", *options.split(), status=2).stderr
