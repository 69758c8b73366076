"""Settings that must not be shown. They are read when used, so listing alarms needs none of them."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from twin.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True)
class Secret:
    """A text in which ${NAME} stands for an environment variable, or the path of a file that holds one."""

    source: str | Path = field(repr=False)

    def reveal(self) -> str:
        if isinstance(self.source, str):
            return _VARIABLE.sub(lambda match: _variable(match[1]), self.source)
        try:
            text = self.source.read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", "it is not UTF-8 text")
            raise InputError(f"cannot read the secret in {self.source}: {reason}") from None
        if not text:
            raise InputError(f"the secret's file {self.source} is empty")
        return text


def reveal(secret: Secret | None) -> str | None:
    return secret.reveal() if secret else None


def _variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise InputError(f"the environment variable {name} is not set, or is empty")
    return value
