from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from twin.errors import DataWarning, InputError
from twin.readers import from_columns

pytestmark = pytest.mark.filterwarnings("error")


def stamped(times, name="time", rate_hz=None):
    return from_columns({name: times, "x": np.sin(np.arange(len(times)))}, rate_hz)


@pytest.mark.parametrize("rate_hz", [2048, 1024, 1000, 512, 610.35, 250, 25600, 100 / 3])
@pytest.mark.parametrize("spelling", ["%.2f", "%.3f", "%.4f", "%.6f", "%.5g", "%r"])
@pytest.mark.filterwarnings("ignore:.*rounded to about one sample")
def test_rounded_times_give_the_exact_rate(rate_hz, spelling):
    times = [float(spelling % (7.3 + row / rate_hz)) for row in range(40_000)]
    recording = stamped(times)
    assert recording.rate_hz == pytest.approx(rate_hz, rel=1e-12)
    assert recording.rows is None


@pytest.mark.parametrize(("rows", "decimals"), [(2, 12), (40, 4), (2048, 3), (20_480, 0)])
def test_short_or_very_coarse_files(rows, decimals):
    assert stamped(np.floor(np.arange(rows) / 2048 * 10**decimals) / 10**decimals).rate_hz == 2048


def test_single_precision_times_of_a_long_recording():
    recording = stamped((9000 + np.arange(200_000) / 2000).astype(np.float32))
    assert (recording.rate_hz, recording.rows) == (2000, None)


@pytest.mark.parametrize("jitter", [0.01, 0.2, 0.4])
def test_jitter_is_no_gap(jitter):
    times = (np.arange(20_000) + np.random.default_rng(0).uniform(-jitter, jitter, 20_000)) / 400
    recording = stamped(times)
    assert (recording.rate_hz, recording.rows) == (400, None)


@pytest.mark.parametrize(
    "lost", [[500], range(1000, 3000), range(5, 9999, 10), np.random.default_rng(0).integers(1, 9999, 2000)]
)
@pytest.mark.parametrize(("rate_hz", "decimals"), [(250, 3), (2048, 4), (2048, 9)])
def test_lost_samples_become_nan_at_their_places(lost, rate_hz, decimals):
    rows = np.delete(np.arange(10_000), lost)
    with pytest.warns(DataWarning, match=f"{10_000 - len(rows):,} of 10,000 samples"):
        recording = stamped((rows / rate_hz).round(decimals))
    assert recording.rate_hz == rate_hz
    assert np.array_equal(recording.rows, rows)
    assert np.array_equal(np.flatnonzero(np.isfinite(recording.channels["x"])), rows)


def test_a_gap_under_a_clock_coarser_than_the_samples():
    rows = np.delete(np.arange(10_000), range(4001, 4500))
    with pytest.warns(DataWarning, match="1 gap"):
        recording = stamped((rows / 2048).round(3))
    assert recording.rate_hz == 2048
    assert np.array_equal(recording.rows, rows)


def test_rounding_or_regular_loss_is_said_and_the_given_rate_decides():
    times = (np.arange(4000) / 800).round(3)
    with pytest.warns(DataWarning, match="--rate"):
        assert stamped(times).rate_hz == 800
    assert stamped(times, rate_hz=800).rows is None
    with pytest.warns(DataWarning, match=r"20\.0%"):
        assert stamped(times, rate_hz=1000).rate_hz == 1000


@pytest.mark.parametrize(
    ("name", "per_second", "start_s"),
    [
        ("t", 1, 0),
        ("Time [ms]", 1e3, 2),
        ("time_ms", 1e3, 2),
        ("TimeUS", 1e6, 5),
        ("Zeit (µs)", 1e6, 5),
        ("t_min", 1 / 60, 0),
        ("millis", 1e3, 0),
        ("Elapsed time", 1, 0),
        ("timestamp", 1, 1.8e9),
        ("timestamp", 1e3, 1.8e9),
        ("timestamp", 1e9, 1.8e9),
    ],
)
def test_time_names_and_units(name, per_second, start_s):
    recording = stamped((start_s + np.arange(500) / 200) * per_second, name)
    assert (recording.rate_hz, list(recording.channels)) == (200, ["x"])
    assert recording.start_s == pytest.approx(start_s, rel=1e-12)


@pytest.mark.parametrize("name", ["T", "T [°C]", "rise time", "period [s]", "index"])
def test_a_signal_with_a_name_like_time_stays_a_signal(name):
    recording = stamped(20 + np.random.default_rng(0).normal(size=500), name)
    assert (recording.rate_hz, len(recording.channels)) == (None, 2)


def test_an_even_ramp_in_a_nameless_first_column_is_time():
    with pytest.warns(DataWarning, match="taken as the time"):
        recording = from_columns(np.c_[np.arange(100) / 50, np.ones(100)])
    assert (recording.rate_hz, list(recording.channels)) == (50, ["ch2"])


def test_the_given_rate_must_agree_but_may_settle_the_unit():
    with pytest.raises(InputError, match="is 200 Hz, not the 100 Hz expected"):
        stamped(np.arange(50) / 200, rate_hz=100)
    assert stamped(np.arange(50) * 5.0, rate_hz=200).rate_hz == 200
    with pytest.raises(InputError, match=r"0\.2 Hz"):
        stamped(np.arange(50) * 5.0, "time [s]", rate_hz=200)


@pytest.mark.parametrize("rate_hz", [0, -1, np.nan, np.inf])
def test_an_impossible_rate(rate_hz):
    with pytest.raises(InputError, match="positive number"):
        from_columns([1.0, 2.0], rate_hz)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (np.r_[0:50, 20:70] / 10, "backwards in data row 51, from 4.9 to 2"),
        (np.ones(50), "never advances"),
        (np.r_[0:50, 10**12 : 10**12 + 50], "jumps by .* in data row 51"),
        (np.r_[0:3000, 3000:4000:0.5], "not evenly spaced"),
    ],
)
def test_times_that_no_grid_fits(times, message):
    with pytest.raises(InputError, match=message):
        stamped(times)


def test_repeated_rows_are_left_out():
    rows = np.r_[0:30, 29:60]
    with pytest.warns(DataWarning, match="1 repeated"):
        assert from_columns({"time": rows / 10, "x": rows}).channels["x"].tolist() == list(range(60))


def test_newest_first_is_turned_round():
    recording = from_columns({"time": [3.0, 2.0, 1.0], "x": [30, 20, 10]})
    assert (recording.channels["x"].tolist(), recording.rows.tolist()) == ([10, 20, 30], [2, 1, 0])


START = datetime(2024, 3, 1, 23, 59, 58, tzinfo=UTC)


@pytest.mark.parametrize(
    ("header", "spelling", "start_s"),
    [
        ("when", "%Y-%m-%d %H:%M:%S.%f", START.timestamp()),
        ("when", "%Y-%m-%dT%H:%M:%S.%fZ", START.timestamp()),
        ("when", "%Y-%m-%dT%H:%M:%S.%f+02:00", START.timestamp() - 7200),
        ("when", "%Y/%m/%d %H:%M:%S.%f -0100", START.timestamp() + 3600),
        ("when", "%d.%m.%Y %H:%M:%S,%f", START.timestamp()),
        ("when", "%d/%m/%y %H:%M:%S.%f", START.timestamp()),
        ("when", "%m/%d/%Y %I:%M:%S.%f %p", START.timestamp()),
        ("when", "%d-%b-%Y %H:%M:%S.%f", START.timestamp()),
        ("Date;Time", "%Y-%m-%d;%H:%M:%S.%f", START.timestamp()),
        ("when", "%H:%M:%S.%f", 86398),
    ],
)
def test_dates_across_midnight(read_text, header, spelling, start_s):
    rows = (f"{START + timedelta(seconds=row / 20):{spelling}};{row}\n" for row in range(100))
    recording = read_text(f"{header};x\n" + "".join(rows))
    assert (recording.rate_hz, recording.start_s, recording.rows) == (20, start_s, None)
    assert list(recording.channels) == ["x"]


def test_a_date_that_reads_both_ways_is_said(read_text):
    with pytest.warns(DataWarning, match="01/02/2024 was read as day, month, year"):
        assert read_text("when,x\n01/02/2024 10:00,1\n01/02/2024 10:01,2\n").rate_hz == 1 / 60


def test_spreadsheet_serial_dates():
    recording = stamped((45352.5 + np.arange(300) / 86400).round(8), "datetime")
    assert (recording.rate_hz, recording.start_s) == (1, datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp())
