"""Compares what each subscriber has heard of an alarm with how it stands, and queues the difference."""

from collections.abc import Sequence

from twin.alarms.alarm import Alarm
from twin.alarms.book import AlarmBook
from twin.alarms.journal import Journal
from twin.alarms.outbox import Outbox
from twin.outputs.alertmanager import REFRESH_S, Alertmanager
from twin.outputs.notice import Notice, NoticeState
from twin.service.notices.subscribers import Subscriber

UPDATE_S, DAMAGE_UPDATE_S = 10.0, 600.0
"""The least time after a notice until an update. A young diagnosis may change its mind."""
_REVIEWED_AT_ONCE = 32


def _gist(alarm: Alarm) -> str:
    """A change of this is worth a notice."""
    if found := alarm.diagnosis:
        return found.place + " growing" * (found.trend == "growing")
    return ", ".join(alarm.channels) or alarm.message


class Notifier:
    def __init__(self, journal: Journal, subscribers: Sequence[Subscriber], remind_s: float) -> None:
        self._journal, self._subscribers, self._remind_s = journal, subscribers, remind_s
        self._outbox = Outbox(journal)
        self._last_reviewed: Alarm | None = None

    def review(self, book: AlarmBook, now_s: float) -> None:
        """Within a transaction. The next few open alarms: a reminder may be due, or a silence over."""
        if self._subscribers:
            alarms = book.open_after(self._last_reviewed, _REVIEWED_AT_ONCE)
            self._last_reviewed = alarms[-1] if len(alarms) == _REVIEWED_AT_ONCE else None
            for alarm in alarms:
                self.announce(alarm, now_s)

    def announce(self, alarm: Alarm, now_s: float) -> None:
        """Within a transaction."""
        rows = self._journal.run(
            "SELECT subscriber, severity, told_at, gist FROM told WHERE alarm = ?", alarm.id
        )
        told = {name: (severity, now_s - told_at, gist) for name, severity, told_at, gist in rows}
        for subscriber in self._subscribers:
            if state := self._news(subscriber, alarm, told.get(subscriber.name)):
                self._outbox.put(subscriber.name, Notice(alarm, state, now_s).to_json(), now_s, alarm.id)
                self._journal.run(
                    "INSERT OR REPLACE INTO told VALUES (?, ?, ?, ?, ?)",
                    *(alarm.id, subscriber.name, alarm.severity, now_s, _gist(alarm)),
                )
        if alarm.state == "resolved":
            self._journal.run("DELETE FROM told WHERE alarm = ?", alarm.id)

    def _news(
        self, subscriber: Subscriber, alarm: Alarm, told: tuple[str, float, str | None] | None
    ) -> NoticeState | None:
        if alarm.state == "resolved":
            return "resolved" if told else None
        if alarm.silenced_until or not subscriber.wants(alarm):
            return None
        if told is None:
            return "firing"
        severity, age_s, gist = told
        if severity != alarm.severity:
            return "escalated"
        if gist not in (None, _gist(alarm)) and age_s >= (DAMAGE_UPDATE_S if alarm.diagnosis else UPDATE_S):
            return "updated"
        if isinstance(subscriber.sink, Alertmanager):
            due = age_s >= REFRESH_S
        else:
            due = age_s >= self._remind_s and alarm.state == "firing"
        # Reminders do not pile up behind a subscriber that is down.
        return "reminder" if due and not self._outbox.holds(subscriber.name, alarm.id) else None
