"""What one check found."""

from dataclasses import dataclass
from typing import Literal

from twin.alarms.wording import printable


@dataclass(frozen=True)
class Result:
    check: str
    status: Literal["ok", "warning", "failed"]
    """A warning is what could not be tested, or looks wrong but would not stop the monitor."""
    detail: str
    fix: str | None = None

    def line(self) -> str:
        return printable(
            f"{self.status:<8}{self.check}: {self.detail}" + f". Fix: {self.fix}" * bool(self.fix)
        )


def reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
