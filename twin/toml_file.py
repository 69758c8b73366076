"""Reads a TOML file against a schema, and says in plain words what is wrong with it."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from twin.errors import InputError

MOST_BYTES = 16 << 20
PROBLEMS_SHOWN = 10
_Schema = TypeVar("_Schema", bound=BaseModel)


class Table(BaseModel):
    """Its keys match in any letter case. Unknown keys, and numbers that are not finite, are refused."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        folded = {key.strip().lower(): value for key, value in table.items()}
        if len(folded) < len(table):
            raise ValueError("two of its keys differ only in letter case")
        return folded


def read_toml(path: Path, schema: type[_Schema]) -> _Schema:
    """Validators get the file's folder as their context."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: such a file may have at most {MOST_BYTES >> 20} MB")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: it is not valid TOML: {error}") from None
    try:
        return schema.model_validate(document, context=path.parent)
    except ValidationError as error:
        # A list whose only entry is wrong is also reported as too short.
        problems = [problem for problem in error.errors() if problem["type"] != "too_short"] or error.errors()
        raise InputError(f"{path}: " + "; ".join(map(_explain, problems[:PROBLEMS_SHOWN]))) from None


def _explain(problem: ErrorDetails) -> str:
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])[1:]
    if problem["type"] == "missing":
        return f"{place} is missing"
    reason = {
        "tuple_type": f"it must be a list: [[{place}]]"
        if len(problem["loc"]) == 1
        else "it must be a [list]",
        "model_type": "it must be a table",
        "too_short": "it must not be empty",
    }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{place}: {reason}" if place else reason
