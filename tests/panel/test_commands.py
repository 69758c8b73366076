import json

from tests.support import run_twin


def test_from_the_simulator_to_a_placed_alarm(tmp_path):
    def twin(line):
        return run_twin(*line.split(), cwd=tmp_path).stdout

    twin("simulate panel --out healthy.csv --panel-file panel.toml --panel 3 --seed 1")
    twin("simulate panel --out later.csv --panel 3 --seed 2 --seconds 2000 --disbond g3 --onset 1200")
    assert "is usual" in twin("multiscale panel panel.toml healthy.csv --out panel.twin")
    healthy, later = map(json.loads, twin("replay panel.twin healthy.csv later.csv --json").splitlines())
    (alarm,) = later["alarms"]
    assert (healthy["verdict"], later["verdict"]) == ("healthy", "damage")
    assert 1200 < alarm["t"] < 1600
    assert "cell G3" in alarm["message"]


def test_the_demo_sees_the_disbond():
    result = run_twin("demo", "panel", "--seconds", 20, "--speed", 0, "--port", 0, "--json")
    line = json.loads(result.stdout)
    (alarm,) = line["alarms"]
    assert 0 < line["damage_at"] < alarm["t"] < line["seconds"] == 20
    assert "cell F3" in alarm["message"]
    assert "Time is compressed" in result.stderr
