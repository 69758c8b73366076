"""The files behind the sample log."""

from contextlib import closing

import numpy as np
import pytest

from twin.alarms.journal import Journal
from twin.service.samples.sequence import Mark
from twin.service.store import segments
from twin.service.store.sample_log import SampleLog, copy_samples
from twin.signals import Frame

SAMPLES = 256


@pytest.fixture
def journal(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 20_000)
    with closing(Journal(tmp_path / "store")) as opened:
        opened.run("PRAGMA synchronous = OFF")
        yield opened


def append(journal, asset, number):
    """Each sample's value is its position."""
    start = number * SAMPLES
    frame = Frame(start, {"x": np.arange(start, start + SAMPLES, dtype=np.float32)})
    SampleLog(journal, asset, 100.0).append(frame, Mark(start, SAMPLES, 0), 0.0)


def kept(journal, asset):
    runs = SampleLog(journal, asset, 100.0).runs(0, 2**62)
    return np.concatenate([run.frame.channels["x"] for run in runs]).tolist()


def test_an_asset_that_keeps_a_few_frames_does_not_keep_the_others_too(journal):
    collector = segments.Collector(journal)
    for number in range(60):
        with journal.transaction():
            append(journal, "slow", number)
            for each in range(19 * number, 19 * number + 19):
                append(journal, "fast", each)
            SampleLog(journal, "fast", 100.0).drop_before(19 * number * SAMPLES)
        collector.step()
    assert kept(journal, "slow") == list(range(60 * SAMPLES))
    assert kept(journal, "fast") == list(range(19 * 59 * SAMPLES, 19 * 60 * SAMPLES))
    live = journal.value("SELECT sum(size) FROM samples")
    assert journal.value("SELECT sum(live) FROM segments") == live
    assert sum(path.stat().st_size for path in (journal.folder / "samples").iterdir()) < 2 * live + 5 * 20_000


@pytest.mark.parametrize("frames", [1, 50])
def test_what_a_failed_transaction_wrote_is_never_read(journal, frames):
    with journal.transaction():
        append(journal, "a", 0)
    with pytest.raises(KeyboardInterrupt), journal.transaction():
        for number in range(frames):
            append(journal, "a", 1000 + number)
        journal.until_commit(segments._Tail).finish()
        raise KeyboardInterrupt
    with journal.transaction():
        for number in range(1, 40):
            append(journal, "a", number)
    assert kept(journal, "a") == list(range(40 * SAMPLES))


def test_an_assets_samples_move_to_another_store(journal, tmp_path):
    with journal.transaction():
        for number in range(100):
            append(journal, "a", number)
            append(journal, "b", number)
    with closing(Journal(tmp_path / "other")) as other:
        for _ in range(2):
            copy_samples(journal, other, ["b"])
        assert kept(other, "b") == list(range(100 * SAMPLES))
        assert other.run("SELECT DISTINCT asset FROM samples") == [("b",)]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-100], lambda data: data[: len(data) * 2 // 3].ljust(len(data), b"\0")]
)
def test_a_damaged_file_costs_only_the_frames_that_it_lost(journal, damage):
    with journal.transaction():
        for number in range(3):
            append(journal, "a", number)
    path = journal.folder / "samples/1.bin"
    path.write_bytes(damage(path.read_bytes()))
    with journal.transaction():
        append(journal, "a", 3)
    runs = SampleLog(journal, "a", 100.0).runs(0, 2**62)
    assert [run.frame.channels.get("x", [None])[-1] for run in runs] == [255, 511, None, 1023]
