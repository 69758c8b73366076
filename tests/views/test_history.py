import base64
import tracemalloc

import numpy as np

from tests.views import made_up
from tests.views.made_up import BLOCK, ORIGIN_S, RATE_HZ
from twin.findings import Finding
from twin.outputs.plots.history import ROWS, SMALL_FLEET, WATCHED, Histories, History
from twin.outputs.timed import TimedReport
from twin.web.playback import CLOSE_UP_BYTES, Playback


def highest_measured(view):
    """Of the first channel, for each row."""
    rows = np.frombuffer(base64.b64decode(view["rows"]), "<f4").reshape(len(view["ends_s"]), -1)
    return rows[:, 1 + view["band_columns"] + 5 * len(view["channels"])]


def test_a_spike_leaves_the_short_span_and_stays_in_the_longer_ones():
    history = History(made_up.model())
    report = made_up.report(2 * ROWS)
    report.trace.measured[7, 50, 0] = 40.0
    history.add(TimedReport(report, ORIGIN_S, RATE_HZ))
    short, medium, long = (history.view(span) for span in range(3))
    assert highest_measured(short).max() < 2
    assert highest_measured(medium).max() == highest_measured(long).max() == 40
    assert short["ends_s"][-1] - short["starts_s"][0] == short["spans_s"][0] == ROWS * BLOCK / RATE_HZ


def test_chunking_changes_no_plot():
    histories, model, report = Histories(), made_up.model(), made_up.report(100)
    histories.add("whole", model, TimedReport(report, ORIGIN_S, RATE_HZ))
    for block in range(100):
        histories.add("pieces", model, TimedReport(made_up.cut(report, block, block + 1), ORIGIN_S, RATE_HZ))
    assert histories.trend("whole") == histories.trend("pieces") == [0.25] * 7
    for span in range(3):
        assert histories.view("whole", model, span) == histories.view("pieces", model, span)


def test_a_large_fleet_has_plots_only_of_assets_that_were_opened_or_in_alarm():
    histories, model = Histories(), made_up.model()

    def stream(block, name, findings=()):
        histories.add(name, model, TimedReport(made_up.report(1, block, findings=findings), 0, RATE_HZ))

    def rows(name):
        return len(histories.view(name, model, 0)["ends_s"])

    for number in range(SMALL_FLEET + WATCHED):
        stream(0, f"rod-{number}")
    assert rows("rod-0") == 1
    stream(1, "rod-0")
    stream(1, "rod-1")
    stream(1, "rod-70", [Finding("damage", "raised", 2 * BLOCK)])
    assert [rows(name) for name in ("rod-0", "rod-1", "rod-70")] == [2, 0, 1]
    assert histories.trend("rod-1") == [0.25]
    for number in range(WATCHED):
        rows(f"rod-{number + 2}")
    stream(2, "rod-0")
    assert rows("rod-0") == 0


def test_a_long_replay_keeps_its_spike_and_its_alarm_in_bounded_memory():
    playback = Playback(made_up.model(), "long")
    alarm = Finding("damage", "raised", 7_004 * BLOCK)
    tracemalloc.start()
    for first in range(0, 16_000, 500):
        report = made_up.report(500, first, findings=[alarm] if first == 7_000 else [])
        report.trace.measured[3, 9, 0] = 40.0 if first == 7_000 else 0
        playback.add(report)
    del report
    held_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    view = playback.result()["view"]
    spike = highest_measured(view).argmax()
    assert held_bytes < 1.5 * CLOSE_UP_BYTES
    assert (view["starts_s"][0], view["ends_s"][-1], highest_measured(view)[spike]) == (0, 1600, 40)
    assert view["starts_s"][spike] <= 700.309 < view["ends_s"][spike]
    assert 700.4 in [round(each["end_s"], 6) for each in view["close_ups"]]
