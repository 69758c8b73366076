import json

import httpx
import numpy as np
import pytest

import twin
from simulators.rod import RodRun
from tests.support import run_twin
from twin.signals import Recording
from twin.sources.source import read_all, sources_of
from twin.sources.span import Span
from twin.writers import write_frames

NOON_S = 1777636800  # 2026-05-01T12:00Z


@pytest.mark.parametrize(
    "ends", [(2.5, 6), ("2026-05-01 12:00:02.5", "2026-05-01T14:00:06+02:00"), (NOON_S + 2.5, 6)]
)
def test_a_span_cuts_the_same_samples_from_any_pieces(ends):
    pieces = [Recording({"x": np.arange(30.0) + 30 * n}, 10.0, start_s=NOON_S + 3 * n) for n in range(4)]
    kept = list(Span.of(*ends).trim(pieces))
    assert np.concatenate([each.channels["x"] for each in kept]).tolist() == list(range(25, 60))
    assert kept[0].start_s == NOON_S + 2.5


@pytest.mark.parametrize(
    ("ends", "message"),
    [(("soon", None), "seconds, or a date"), ((5, 2), "later than"), (("2026-05-01", None), "no dates")],
)
def test_a_span_that_cannot_apply_is_refused(ends, message):
    with pytest.raises(twin.InputError, match=message):
        list(Span.of(*ends).trim([Recording({"x": np.zeros(5)}, 10.0)]))


def test_a_folder_replays_its_recordings_in_order_and_trimmed(rod_model_path, tmp_path):
    for name, damage in (("run2.parquet", 0), ("run10.parquet", 20)):
        write_frames(tmp_path / name, RodRun(seed=damage, damage=damage, onset_s=4).frames(8, 4096), 2048)
    for name in ("README.txt", ".hidden.csv", "structure.toml"):
        (tmp_path / name).write_text("no recording")
    done = run_twin("replay", rod_model_path, tmp_path, "--from", 3, "--to", 7, "--json")
    healthy, damaged = map(json.loads, done.stdout.splitlines())
    assert (healthy["file"], healthy["verdict"], healthy["seconds"]) == (
        str(tmp_path / "run2.parquet"),
        "healthy",
        4,
    )
    assert 1 < damaged["alarms"][0]["t"] < 3
    with pytest.raises(twin.InputError, match="no samples between"):
        read_all(sources_of([tmp_path], 100), None)


@pytest.mark.filterwarnings("ignore:.*1 of 11,000")
def test_a_measurement_in_influxdb_is_a_recording(influxd):
    influx_url = influxd.url
    httpx.post(f"{influx_url}/query", data={"q": "CREATE DATABASE sources"}).raise_for_status()
    lines = [
        f'my\\ "rig",site={site} ax={gain * k},note="text" {NOON_S * 10**9 + k * 10**7 + skew}'
        for site, gain, skew in (("north", 1, 0), ("o'pier", 2, 0), ("late", 3, 5000))
        for k in range(12_000)
        if k != 150
    ]
    lines += [
        f"pair,channel={name} value={k} {NOON_S * 10**9 + k * 10**7}" for name in "ab" for k in range(50)
    ]
    httpx.post(f"{influx_url}/write?db=sources", content="\n".join(lines)).raise_for_status()
    base = influx_url.replace("http", "influxdb") + "/sources"

    def read(rest, *ends):
        return read_all(sources_of([base + rest], *ends), None)[0]

    recording = read('/my "rig"?site=o\'pier', "2026-05-01T12:00:01", "2026-05-01T12:01:51")
    assert (recording.rate_hz, recording.start_s, list(recording.channels)) == (100, NOON_S + 1, ["ax"])
    expected = np.where(np.arange(100, 11_100) == 150, np.nan, 2 * np.arange(100, 11_100))
    assert recording.channels["ax"] == pytest.approx(expected, nan_ok=True)
    assert list(read("/pair").channels) == ["a", "b"]
    for rest, message in (
        ('/my "rig"', "choose one"),
        ("/other", "no points"),
        ("x/pair", "not found"),
        ("", "look like"),
    ):
        with pytest.raises(twin.InputError, match=message):
            read(rest)
