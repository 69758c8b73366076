"""What `twin alarms` does. It works on the store alone, so the monitor may be running or not."""

import re
from collections.abc import Sequence

from twin.alarms.alarm import Alarm
from twin.alarms.book import AlarmBook
from twin.alarms.journal import Journal
from twin.alarms.wording import format_time, printable
from twin.errors import InputError
from twin.service.config import Config
from twin.service.sharding.layout import in_journal_of, in_journals

_UNIT_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_LONGEST_SILENCE_S = 366 * 86_400


def list_alarms(config: Config, asset: str | None, open_only: bool) -> list[Alarm]:
    """Oldest first. Listing makes no store."""
    parts = in_journals(config.store.path, lambda journal: AlarmBook(journal).alarms(asset, open_only))
    alarms = [alarm for part in parts for alarm in reversed(part)]
    if parts and asset and not alarms:
        config.asset(asset)
    return sorted(alarms, key=lambda alarm: alarm.raised_at)


def acknowledge(config: Config, alarm_id: str, by: str, note: str) -> None:
    in_journal_of(
        config.store.path, alarm_id, lambda journal: AlarmBook(journal).acknowledge(alarm_id, by, note)
    )


def silence(config: Config, target: str, duration: str, by: str, note: str) -> str:
    """Silence an asset by its name, or an alarm by its id. Returns what to tell the operator."""
    match = re.fullmatch(r"0|(\d+(?:\.\d+)?) *(s|min|m|h|d)", duration.strip().lower())
    seconds = float(match[1] or 0) * _UNIT_S[match[2] or "s"] if match else -1
    if not 0 <= seconds <= _LONGEST_SILENCE_S:
        raise InputError(f"{duration!r} is not a duration like 90s, 30m, 2h or 7d, of at most 366 days")
    store = config.store.path
    if all(asset.name != target for asset in config.every_asset()):
        try:
            in_journal_of(store, target, lambda journal: AlarmBook(journal).get(target))
        except InputError:
            raise InputError(f"{target!r} is neither an asset's name nor an alarm's id") from None

    def hold_back(journal: Journal) -> float:
        return AlarmBook(journal).silence(target, seconds, by, note)

    # In every journal, since an asset that is new may yet go to any worker.
    until = max(in_journals(store, hold_back) or [in_journal_of(store, target, hold_back)])
    return (
        f"{target} is silenced until {format_time(until)}" if seconds else f"{target} is no longer silenced"
    )


def in_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _message(alarm: Alarm) -> str:
    found = alarm.diagnosis
    return alarm.summary + (f" (since about {format_time(found.since_time)})" if found else "")


def table_lines(config: Config, alarms: list[Alarm]) -> list[str]:
    """A line for each alarm, in columns, and for each silence in force."""
    rows = [("id", "time", "asset", "kind", "severity", "state", "message")]
    for alarm in alarms:
        by = alarm.resolved_by if alarm.state == "resolved" else alarm.acknowledged_by
        state = alarm.state + (f" by {by}" if by else "") + (", silenced" if alarm.silenced_until else "")
        rows.append(
            (
                alarm.id,
                format_time(alarm.time),
                alarm.asset,
                alarm.kind,
                alarm.severity,
                state,
                _message(alarm),
            )
        )
    lines = in_columns(rows) if alarms else ["no alarms"]
    parts = in_journals(config.store.path, lambda journal: AlarmBook(journal).silences())
    for target, until, by, note in {each[0]: each for part in parts for each in part}.values():
        lines.append(f"{target} is silenced until {format_time(until)} by {by}" + f": {note}" * bool(note))
    return [printable(line) for line in lines]
