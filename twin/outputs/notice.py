"""What a subscriber is told of an alarm. The outbox holds its JSON, which is also a webhook's body."""

import secrets
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import orjson

from twin.alarms.alarm import Alarm
from twin.alarms.wording import describe, diagnosis_lines, evidence_lines, headline

NoticeState: TypeAlias = Literal["firing", "escalated", "updated", "reminder", "resolved", "test"]


@dataclass(frozen=True)
class Notice:
    alarm: Alarm
    state: NoticeState
    created_at: float
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def title(self) -> str:
        return headline(self.alarm, self.state)

    @property
    def text(self) -> str:
        alarm, state = self.alarm, self.state
        return "\n".join([describe(alarm, state), *diagnosis_lines(alarm, state), *evidence_lines(alarm)])

    def to_json(self) -> bytes:
        own = {"state": self.state, "notice": self.id, "created_at": self.created_at, "text": self.text}
        return orjson.dumps(
            self.alarm.as_dict() | {"alarm_state": self.alarm.state} | own, option=orjson.OPT_SERIALIZE_NUMPY
        )

    @classmethod
    def from_json(cls, body: bytes) -> "Notice":
        fields = orjson.loads(body)
        alarm = Alarm.from_json(orjson.dumps(fields | {"state": fields["alarm_state"]}))
        return cls(alarm, fields["state"], fields["created_at"], fields["notice"])
