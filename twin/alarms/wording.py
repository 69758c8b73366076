"""Alarms in words, for terminals, mail and chat."""

from datetime import UTC, datetime

from twin.alarms.alarm import Alarm

LIMITS_CHANGED = "the limits were changed"


def format_time(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def printable(text: str) -> str:
    """Line breaks and a terminal's control characters, spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def time_of_change(alarm: Alarm, change: str) -> float:
    times = {
        "escalated": alarm.escalated_time,
        "updated": alarm.diagnosis.time if alarm.diagnosis else alarm.updated_time,
        "acknowledged": alarm.acknowledged_at,
        "resolved": alarm.resolved_time,
    }
    return alarm.time if (time_s := times.get(change)) is None else time_s


def headline(alarm: Alarm, change: str) -> str:
    return printable(f"{alarm.asset}: {alarm.kind} alarm {change} ({alarm.severity})")


def describe(alarm: Alarm, change: str) -> str:
    """One line."""
    if change == "acknowledged":
        detail = f"by {alarm.acknowledged_by}"
    elif change == "resolved":
        detail = f"new baseline set by {alarm.resolved_by}" if alarm.resolved_by else "back to normal"
        detail = LIMITS_CHANGED if alarm.note.endswith(LIMITS_CHANGED) else detail
    elif change == "escalated":
        detail = "a healthy asset shows evidence this strong less than once in ten years"
    else:
        detail = alarm.summary
    when = format_time(time_of_change(alarm, change))
    return f"{when} {headline(alarm, change)} [{alarm.id}] {printable(detail)}"


def diagnosis_lines(alarm: Alarm, change: str) -> list[str]:
    """What `describe` leaves out of it."""
    if not (found := alarm.diagnosis):
        return []
    dates = f"diagnosed at {format_time(found.time)}; it most likely began at {format_time(found.since_time)}"
    return [printable(f"last diagnosis: {found.message}")] * (
        change in ("acknowledged", "resolved", "escalated")
    ) + [dates]


def evidence_lines(alarm: Alarm) -> list[str]:
    return [
        printable(
            f"{seen.test}: {seen.score:.3g} times its threshold over {seen.seconds:.3g} s"
            f" on {', '.join(seen.channels) or 'all channels'}: {seen.detail}"
        )
        for seen in alarm.evidence
    ]
