"""The assets that follow a folder. A thread of their own reads the files, and the engine's logs the samples.

Samples and the bookmark after them are stored in one transaction, so each is judged once whatever is killed.
"""

import queue
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress

from twin.alarms.journal import Journal
from twin.service.asset import Asset
from twin.service.clock import Clock
from twin.service.following.bookmarks import Bookmarks
from twin.service.following.files import Listing
from twin.service.following.follower import Batch, Follower

POLL_S = 0.25
_WAITING_BATCHES = 16


class Folders:
    def __init__(self, assets: Mapping[str, Asset], journal: Journal, clock: Clock | None = None) -> None:
        self._assets, self._journal, self._clock = assets, journal, clock or Clock()
        self._batches: queue.Queue[tuple[str, Batch]] = queue.Queue(_WAITING_BATCHES)
        self._followers = {name: self._follower(name) for name in assets if assets[name].settings.folder}
        self._polls: dict[str, Iterator[Batch]] = {}

    def _follower(self, name: str) -> Follower:
        settings, rows = (
            self._assets[name].settings,
            self._journal.run("SELECT state FROM files WHERE asset = ?", name),
        )
        assert settings.folder
        listing = Listing(settings.folder, settings.pattern, self._clock.steady)
        marks = Bookmarks(state for (state,) in rows)
        if marks.current:
            self._assets[name].intake.message_s = marks.current.burst_s
        return Follower(listing, marks, lambda: self._assets[name].model, self._clock)

    def watch(self, ending: threading.Event) -> None:
        due_s = 0.0
        while not ending.is_set():
            if self._clock.steady() >= due_s:
                due_s = self._clock.steady() + POLL_S
                self.look()
            if not self.read():
                ending.wait(POLL_S / 10 if self._polls else POLL_S)

    def look(self) -> None:
        """Begin a poll of each folder whose last one has ended."""
        for name in self._followers.keys() - self._polls.keys():
            self._polls[name] = self._followers[name].poll()

    def read(self) -> bool:
        """A batch from each folder in turn, as far as there is room. False if there was none."""
        found = False
        for name in list(self._polls):
            if self._batches.full():
                break
            poll = self._polls.pop(name)
            if batch := next(poll, None):
                self._batches.put((name, batch))
                self._polls[name], found = poll, True
        return found

    def take(self) -> bool:
        """Log what has been read. False if there was nothing."""
        for name, follower in self._followers.items():
            intake = self._assets[name].intake
            intake.heard_s = max(intake.heard_s, follower.written_s)
        if self._batches.empty():
            return False
        with self._journal.transaction(), suppress(queue.Empty):
            for _ in range(_WAITING_BATCHES):
                self._store(*self._batches.get_nowait())
        return True

    def _store(self, name: str, batch: Batch) -> None:
        asset = self._assets[name]
        if batch.complaint:
            asset.intake.complain("file", batch.complaint)
        for frame in batch.frames:
            assert frame.time_s is not None
            asset.intake.append(frame.channels, frame.time_s, batch.starts_file and frame is batch.frames[0])
        if batch.frames:  # The next file may take as long to come as this one took to record.
            asset.intake.message_s = batch.seconds
        for number, state in batch.bookmarks.items():
            if state is None:
                self._journal.run("DELETE FROM files WHERE asset = ? AND number = ?", name, number)
            else:
                self._journal.run("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", name, number, state)
