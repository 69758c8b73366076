"""What still has to reach each destination, in order."""

from twin.alarms.journal import Journal

_MAX_BATCH_ROWS = 2000


class Outbox:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def put(self, destination: str, body: bytes, now_s: float, alarm_id: str | None = None) -> None:
        """Bodies that speak of no alarm are the first to go when the outbox is full."""
        self._journal.run(
            "INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?, ?)", destination, alarm_id, now_s, len(body), body
        )

    def oldest(self, destination: str, batch_bytes: int = 0) -> tuple[int, bytes] | None:
        """The oldest body, joined by later ones until `batch_bytes` are reached, and the last one's id."""
        total = last_id = 0
        for last_id, size in self._journal.run(  # noqa: B007
            "SELECT id, size FROM outbox WHERE destination = ? ORDER BY id LIMIT ?",
            *(destination, _MAX_BATCH_ROWS if batch_bytes else 1),
        ):
            if (total := total + size) >= batch_bytes:
                break
        rows = self._journal.run(
            "SELECT body FROM outbox WHERE destination = ? AND id <= ? ORDER BY id", destination, last_id
        )
        return (last_id, b"".join(body for (body,) in rows)) if rows else None

    def remove_through(self, destination: str, last_id: int) -> None:
        self._journal.run("DELETE FROM outbox WHERE destination = ? AND id <= ?", destination, last_id)

    def holds(self, destination: str, alarm_id: str) -> bool:
        return bool(
            self._journal.run(
                "SELECT 1 FROM outbox WHERE destination = ? AND alarm = ? LIMIT 1", destination, alarm_id
            )
        )

    def depths(self) -> dict[str, int]:
        return dict(self._journal.run("SELECT destination, count(*) FROM outbox GROUP BY destination"))

    def trim(self, max_bytes: int, queued_before_s: float) -> int:
        """Drop what is too old, then the oldest signals until the rest fits. Returns how many bodies went."""
        dropped = self._journal.run(
            "DELETE FROM outbox WHERE id IN (SELECT id FROM outbox WHERE queued_at < ?) RETURNING 1",
            queued_before_s,
        )
        if (excess := self._journal.value("SELECT total(size) FROM outbox") - max_bytes) > 0:
            dropped += self._journal.run(
                "DELETE FROM outbox WHERE id IN (SELECT id FROM ("
                "SELECT id, sum(size) OVER (ORDER BY id) - size AS freed FROM outbox WHERE alarm IS NULL"
                ") WHERE freed < ?) RETURNING 1",
                excess,
            )
        return len(dropped)
