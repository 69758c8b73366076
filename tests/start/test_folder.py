import shutil
from itertools import pairwise

import numpy as np
import pytest
from scipy.io import wavfile

from tests.start.conftest import RATE_HZ, vibration
from twin import readers
from twin.alarms.book import AlarmBook
from twin.alarms.journal import Journal
from twin.models import load
from twin.replaying import replay
from twin.service.clock import Clock
from twin.service.config import load_config
from twin.service.engine import Engine
from twin.service.following.bookmarks import Bookmark
from twin.service.following.files import Look
from twin.service.following.folders import Folders
from twin.service.following.reading import Reading
from twin.service.store.sample_log import SampleLog
from twin.writers import write_table

pytestmark = pytest.mark.filterwarnings("ignore::twin.errors.DataWarning")
START_S = 1_800_000_000
HEADER = "time,accel [m/s^2]\n"


def rows(values, first=0):
    return "".join(f"{START_S + (first + n) / RATE_HZ:.7f},{value}\n" for n, value in enumerate(values))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


class Site:
    """A monitor of one folder, on a clock that the test moves."""

    def __init__(self, home, model_path, keys=""):
        self.folder, self._config, self.now_s = home / "in", home / "twin.toml", float(START_S)
        self.folder.mkdir()
        self._config.write_text(f'[[assets]]\nname = "beam"\nmodel = "{model_path}"\nfolder = "in"\n{keys}')
        self.journal, self.reports = None, []
        self.restart()

    def restart(self):
        """With no goodbye: what was read but not stored is gone."""
        if self.journal:
            self.journal.close()
        config, clock = load_config(self._config), Clock(lambda: self.now_s, lambda: self.now_s)
        self.journal = Journal(config.store.path)
        self.journal.run("PRAGMA synchronous = OFF")
        self.engine = Engine(config, self.journal, [], clock)
        self.engine.on_report.append(lambda _, timed: self.reports.append(timed.report))
        self.folders = Folders(self.engine.assets, self.journal, clock)

    def wait(self, seconds=3, polls=3):
        for _ in range(polls):
            self.now_s += seconds / polls
            self.folders.look()
            while self.folders.read():
                self.folders.take()

    def judge(self):
        while self.engine.judge():
            pass

    @property
    def problem(self):
        return self.engine.assets["beam"].intake.complain.latest

    def assert_logged(self, *parts):
        runs = SampleLog(self.journal, "beam", RATE_HZ).runs(0, 2**62)
        logged = np.concatenate([[], *(run.frame.channels["accel"] for run in runs)])
        np.testing.assert_allclose(logged, np.concatenate([[], *parts]), rtol=1e-6)


@pytest.fixture
def site(tmp_path, model_path):
    site = Site(tmp_path, model_path)
    yield site
    site.journal.close()


A, B, C = (vibration(2, seed) for seed in (1, 2, 3))


def test_files_cut_anywhere_and_restarts_give_what_a_joined_replay_gives(site, model_path):
    whole, rng = vibration(20, 4), np.random.default_rng(0)
    holed = rows(whole[:700]) + rows(whole[750:1300], 750)
    texts = [
        holed,
        rows(whole[1300:], 1300),
        rows(5 + vibration(5, 5), 9000),
        rows(vibration(25, 6, 26), 20_000),
    ]
    for number, text in enumerate(HEADER + text for text in texts):
        cuts = [0, *sorted(rng.integers(len(text), size=4)), len(text)]
        for start, stop in pairwise(cuts):
            append(site.folder / f"run{number + 8}.csv", text[start:stop])
            if rng.random() < 0.3:
                site.folders.look()
                site.folders.read()
                site.restart()
            site.wait(4)
            site.judge()
    expected = []
    recordings = [readers.read(site.folder / f"run{number}.csv") for number in range(8, 12)]
    outcome = replay(load(model_path), recordings, expected.append)
    assert outcome.verdict == "damage"
    for part in (lambda report: report.score, lambda report: report.trace.measured.ravel()):
        np.testing.assert_allclose(
            *(np.concatenate(list(map(part, each))) for each in (site.reports, expected))
        )
    alarms = AlarmBook(site.journal).alarms()
    assert sorted(alarm.message for alarm in alarms) == sorted(each.raised.message for each in outcome.alarms)


def test_a_half_written_row_waits_and_an_unended_last_one_counts(site):
    append(site.folder / "1.csv", HEADER + rows(A)[:-4])
    site.wait(20)
    site.assert_logged(A[:-1])
    append(site.folder / "1.csv", rows(A)[-4:-1])
    append(site.folder / "2.csv", HEADER + rows(B, len(A)))
    site.wait(9)
    site.assert_logged(A, B)


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("rolled", ["log.csv.1", "log-2027.csv", "log.old"])
def test_a_file_renamed_on_rotation_is_finished_first(site, rolled, running):
    append(live := site.folder / "log.csv", HEADER + rows(A))
    site.wait()
    append(live, rows(B, len(A)))
    live.rename(site.folder / rolled)
    append(live, HEADER + rows(C, 2 * len(A)))
    if not running:
        site.restart()
    site.wait(9)
    site.assert_logged(A, B, C)


def test_a_file_copied_and_then_emptied_loses_and_repeats_nothing(site):
    append(live := site.folder / "log.csv", HEADER + rows(A))
    site.wait()
    append(live, rows(B, len(A)))
    shutil.copy2(live, site.folder / "log.csv.1")
    live.write_text(HEADER + rows(C, 2 * len(A)))
    site.wait(12, polls=4)
    site.assert_logged(A, B, C)


def test_a_replaced_file_is_new_only_where_its_samples_are(site):
    (path := site.folder / "log.csv").write_text(HEADER + rows(A))
    site.wait()
    path.write_text(HEADER + rows(A[:100]))
    site.wait()
    path.write_text(HEADER + rows([*A, *B]).replace(",", ", "))
    site.wait()
    site.assert_logged(A, B)
    path.write_text(HEADER + rows([*A, *C]))
    site.wait()
    site.assert_logged(A, B, A, C)


def test_a_folder_that_goes_and_comes_back_as_a_copy_is_not_judged_again(site, tmp_path):
    append(site.folder / "1.csv", HEADER + rows(A))
    write_table(site.folder / "2.parquet", {"ACCEL [cm/s^2]": 100 * B})
    site.wait(9)
    site.folder.rename(tmp_path / "away")
    site.wait()
    assert "cannot list the folder" in site.problem
    shutil.copytree(tmp_path / "away", site.folder)
    site.restart()
    site.wait(9)
    site.assert_logged(A, B)
    shutil.copy(site.folder / "1.csv", site.folder / "3.csv")
    site.wait(9)
    site.assert_logged(A, B, A)


def test_a_file_that_is_unreadable_until_closed_is_waited_for(site, tmp_path):
    write_table(tmp_path / "whole.parquet", {"accel": A})
    content = (tmp_path / "whole.parquet").read_bytes()
    append(site.folder / "2.csv", HEADER + rows(B))
    for stop in (*range(300, 1800, 300), len(content)):
        site.assert_logged()
        (site.folder / "1.parquet").write_bytes(content[:stop])
        site.wait(6)
    assert site.problem is None
    site.assert_logged(A, B)


def test_a_closed_format_that_grows_gives_only_its_new_samples(site, tmp_path):
    for parts in ([A], [A, B]):
        np.savez(site.folder / "log.npz", accel=np.concatenate(parts))
        site.wait(6)
        site.assert_logged(*parts)


def test_broken_and_foreign_files_are_reported_and_passed(site):
    (site.folder / "1.mat").write_bytes(b"MATLAB 5.0 MAT" + bytes(200))
    wavfile.write(site.folder / "2.wav", 8000, A)
    append(site.folder / "3.csv", "time,strain\n" + rows(A))
    (site.folder / "4.csv").touch()
    append(site.folder / "5.csv", HEADER + rows(B))
    site.wait(15)
    assert "3.csv lacks the model's accel" in site.problem
    site.assert_logged(B)
    (site.folder / "3.csv").write_text(HEADER + rows(A))
    site.wait(6)
    site.assert_logged(B, A)


def test_a_pattern_chooses_the_files(tmp_path, model_path):
    site = Site(tmp_path, model_path, 'pattern = "A*.log"')
    append(site.folder / "a1.LOG", HEADER + rows(A))
    append(site.folder / "b1.csv", HEADER + rows(B))
    site.wait(9)
    site.assert_logged(A)
    site.journal.close()


def test_a_poll_reads_no_more_of_a_large_file_than_its_end(site):
    psutil = pytest.importorskip("psutil")
    append(path := site.folder / "log.csv", "accel\n" + "".join(f"{value}\n" for value in A) * 2000)
    site.wait()
    site.restart()
    append(path, "1.5\n")
    before = psutil.Process().io_counters().read_chars
    site.wait()
    assert psutil.Process().io_counters().read_chars - before < path.stat().st_size / 5
    assert site.engine.assets["beam"].intake.stream.samples == 2000 * len(A) + 1


def test_a_flight_log_that_pauses_while_it_is_downloaded_counts_once(shared, tmp_path):
    content, mark, samples = (shared / "data/flight/px4_vtol_ground.ulg").read_bytes(), Bookmark(1, 0), 0
    for stop in (len(content) // 2, len(content)):
        (path := tmp_path / "log.ulg").write_bytes(content[:stop])
        pieces, marks = zip(*Reading(path, Look.at(path), 20).after(mark), strict=True)
        mark, samples = marks[-1], samples + sum(map(len, filter(None, pieces)))
    assert samples == len(readers.read(path, 20))


def test_a_seldom_logged_condition_stands_across_rows_files_and_restarts(tmp_path, warm_model_path):
    site, whole, sent = Site(tmp_path, warm_model_path), vibration(8, 5), {100: 12, 400: 15}
    lines = [f"{row},{sent.get(n, '')}\n" for n, row in enumerate(rows(whole[:768]).splitlines())]
    append(site.folder / "1.csv", "time,accel,Temperature\n")
    for start in range(0, 768, 96):
        append(site.folder / "1.csv", "".join(lines[start : start + 96]))
        site.wait()
    site.restart()
    append(site.folder / "2.csv", HEADER + rows(whole[768:], 768))
    site.wait(6)
    site.judge()
    site.assert_logged(whole)
    runs = SampleLog(site.journal, "beam", RATE_HZ).runs(0, 2**62)
    logged = np.concatenate([run.frame.channels["temperature"] for run in runs])
    np.testing.assert_array_equal(logged[100:], np.repeat([12, 15], [300, 624]))
    assert site.problem is None and site.reports[-1].judged[-1]
    assert not AlarmBook(site.journal).alarms()
    site.journal.close()
