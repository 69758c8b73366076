"""The lifecycle: firing, perhaps acknowledged, perhaps escalated, resolved. One fault is one alarm."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import orjson

from twin.alarms.alarm import Alarm, Change, DatedDiagnosis
from twin.alarms.journal import Journal
from twin.errors import InputError
from twin.findings import Evidence, Kind

MAX_TEXT_CHARACTERS = 2000
_ABANDONED_S = 600.0
"""A telemetry file that has been unfinished for so long was left by a kill."""
_SHORTEST_S = 0.001
"""An alarm ends after it began, even if the data's clock has gone back."""


class AlarmBook:
    """Every alarm of a store. Each change is also queued, for the monitor to print and pass on."""

    def __init__(self, journal: Journal, now: Callable[[], float] = time.time) -> None:
        self._journal, self._now = journal, now

    def alarms(self, asset: str | None = None, open_only: bool = False, limit: int = -1) -> list[Alarm]:
        """Open ones first, then newest first."""
        which = "resolved_at IS NULL AND " if open_only else ""
        return self._select(
            f"{which}(? IS NULL OR asset = ?) ORDER BY resolved_at IS NOT NULL, rowid DESC LIMIT ?",
            asset,
            asset,
            limit,
        )

    def open_after(self, last: Alarm | None, limit: int) -> list[Alarm]:
        """For going through the open ones a few at a time."""
        return self._select(
            "resolved_at IS NULL AND (asset, kind) > (?, ?) ORDER BY asset, kind LIMIT ?",
            *((last.asset, last.kind) if last else ("", "")),
            limit,
        )

    def get(self, alarm_id: str) -> Alarm:
        if not (found := self._select("id = ?", alarm_id)):
            raise InputError(f"there is no alarm with the id {alarm_id!r}")
        return found[0]

    def open_alarm(self, asset: str, kind: Kind) -> Alarm | None:
        return next(iter(self._select("asset = ? AND kind = ? AND resolved_at IS NULL", asset, kind)), None)

    def fire(
        self,
        asset: str,
        kind: Kind,
        time_s: float,
        message: str,
        channels: tuple[str, ...] = (),
        evidence: tuple[Evidence, ...] = (),
        with_telemetry: bool = False,
        diagnosis: DatedDiagnosis | None = None,
    ) -> Alarm | None:
        """A new alarm, or None where this fault has one already."""
        with self._journal.transaction():
            if self.open_alarm(asset, kind):
                return None
            alarm_id = secrets.token_hex(6)
            telemetry = str(self.telemetry_path(alarm_id)) if with_telemetry else None
            alarm = Alarm(
                alarm_id, asset, kind, "firing", "warning", time_s, self._now(), message, channels, evidence
            )
            return self._record(replace(alarm, telemetry=telemetry, diagnosis=diagnosis), "firing")

    def update(self, alarm: Alarm, time_s: float, message: str, channels: tuple[str, ...]) -> None:
        """It is still the same alarm, but about other channels or limits."""
        if (message, channels) != (alarm.message, alarm.channels):
            self._record(replace(alarm, message=message, channels=channels, updated_time=time_s), "updated")

    def diagnose(self, asset: str, diagnosis: DatedDiagnosis) -> None:
        """Of the open damage alarm. A better estimate is no change of the alarm's state."""
        with self._journal.transaction():
            if alarm := self.open_alarm(asset, "damage"):
                self._record(replace(alarm, diagnosis=diagnosis), None)

    def escalate(self, asset: str, kind: Kind, time_s: float) -> None:
        with self._journal.transaction():
            if (alarm := self.open_alarm(asset, kind)) and alarm.severity != "critical":
                self._record(replace(alarm, severity="critical", escalated_time=time_s), "escalated")

    def acknowledge(self, alarm_id: str, by: str, note: str = "") -> Alarm:
        """Reminders stop; the alarm stays open. The first acknowledgement stands."""
        check_signature(by, note)
        with self._journal.transaction():
            alarm = self.get(alarm_id)
            if alarm.state == "resolved":
                raise InputError(f"alarm {alarm_id} is resolved already")
            if alarm.state == "acknowledged":
                return alarm
            alarm = replace(
                alarm, state="acknowledged", acknowledged_at=self._now(), acknowledged_by=by, note=note
            )
            return self._record(alarm, "acknowledged")

    def resolve(
        self, asset: str, kind: Kind, time_s: float, by: str | None = None, note: str = ""
    ) -> Alarm | None:
        with self._journal.transaction():
            if not (alarm := self.open_alarm(asset, kind)):
                return None
            alarm = replace(
                alarm,
                state="resolved",
                resolved_time=max(time_s, alarm.time + _SHORTEST_S),
                resolved_at=self._now(),
                resolved_by=by,
                note="; ".join(filter(None, (alarm.note, note))),
                silenced_until=None,
            )
            return self._record(alarm, "resolved")

    def silence(self, target: str, seconds: float, by: str, note: str = "") -> float:
        """Hold back notices of one alarm (by id) or of one asset (by name) until the time returned."""
        check_signature(by, note)
        until = self._now() + seconds
        self._journal.run("INSERT OR REPLACE INTO silences VALUES (?, ?, ?, ?)", target, until, by, note)
        return until

    def silences(self) -> list[tuple[str, float, str, str]]:
        """Those in force: target, until, who and why."""
        return self._journal.run("SELECT * FROM silences WHERE until > ? ORDER BY until", self._now())

    def take_changes(self) -> list[tuple[Alarm, Change]]:
        """In order, each once. Call it in the transaction that acts on them."""
        rows = self._journal.run("SELECT record, change FROM changes ORDER BY id")
        if rows:
            self._journal.run("DELETE FROM changes")
        return [(self._load(record), change) for record, change in rows]

    def forget_before(self, wall_time_s: float) -> None:
        """Drop alarms that were resolved earlier, with their telemetry, and silences that had ended."""
        for (alarm_id,) in self._journal.run("SELECT id FROM alarms WHERE resolved_at < ?", wall_time_s):
            self.telemetry_path(alarm_id).unlink(missing_ok=True)
        for draft in self.telemetry_path("").parent.glob(".*.part"):
            with suppress(FileNotFoundError):
                if draft.stat().st_mtime < time.time() - _ABANDONED_S:
                    draft.unlink()
        self._journal.run("DELETE FROM alarms WHERE resolved_at < ?", wall_time_s)
        self._journal.run("DELETE FROM silences WHERE until < ?", wall_time_s)

    def telemetry_path(self, alarm_id: str) -> Path:
        return self._journal.folder.absolute() / "telemetry" / f"{alarm_id}.parquet"

    def _record(self, alarm: Alarm, change: Change | None) -> Alarm:
        record = orjson.dumps(alarm, option=orjson.OPT_SERIALIZE_NUMPY)
        self._journal.run(
            "INSERT INTO alarms VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET resolved_at = excluded.resolved_at, record = excluded.record",
            *(alarm.id, alarm.asset, alarm.kind, alarm.resolved_at, record),
        )
        if change:
            self._journal.run("INSERT INTO changes (change, record) VALUES (?, ?)", change, record)
        return alarm

    def _select(self, condition: str, *values: object) -> list[Alarm]:
        rows = self._journal.run(f"SELECT record FROM alarms WHERE {condition}", *values)
        return [self._load(record) for (record,) in rows]

    def _load(self, record: bytes) -> Alarm:
        alarm = Alarm.from_json(record)
        silenced_until = alarm.state != "resolved" and self._journal.value(
            "SELECT max(until) FROM silences WHERE target IN (?, ?) AND until > ?",
            *(alarm.id, alarm.asset, self._now()),
        )
        # The path is made anew, since a store may be moved or mounted elsewhere.
        telemetry = alarm.telemetry and str(self.telemetry_path(alarm.id))
        return replace(alarm, telemetry=telemetry, silenced_until=silenced_until or None)


def check_signature(by: str, note: str) -> None:
    if not by.strip():
        raise InputError("say who is doing this: the name is empty")
    if max(len(by), len(note)) > MAX_TEXT_CHARACTERS:
        raise InputError(f"a name or note may have at most {MAX_TEXT_CHARACTERS:,} characters")
