"""What the attributes and scalars beside an array say of it, however they are spelled."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from twin.readers.clock import rate_of_step

RATE = re.compile(r"(fs|fsamp|sr|srate|rate|sampl(e|ing)(rate|freq(uency)?))(hz)?")
STEP = re.compile(r"(dt|ts|deltat|timestep|(wf)?increment|sampl(e|ing)(time|period|interval))s?")
START = re.compile(r"t0|tstart|start|start(time|date)s?|timestamp|wfstarttime")
UNIT = re.compile(r"(channel)?units?|unitstring|niunitdescription")
NAME = re.compile(r"(channel|column|signal)?(names|labels)|channels|columns")


def plain_facts(facts: Mapping[str, Any]) -> dict[str, tuple[Any, ...]]:
    """Each as a tuple of numbers or texts, under its plain name."""
    plain = {}
    for name, value in facts.items():
        array = np.asarray(value)
        items = (array.astype(str) if array.dtype.kind == "M" else array).ravel().tolist()
        plain[plain_name(name)] = tuple(
            each.decode(errors="replace") if isinstance(each, bytes) else each for each in items
        )
    return plain


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def texts_in(layers: list[dict[str, Any]], pattern: re.Pattern[str]) -> tuple[str, ...]:
    found = (value for facts in layers for key, value in facts.items() if pattern.fullmatch(key))
    texts = next(
        (value for value in found if any(value) and all(isinstance(item, str) for item in value)), ()
    )
    return tuple(text.strip() for text in texts)


def number_of(value: tuple[Any, ...]) -> float | None:
    try:
        (item,) = value
        number = float(item.removesuffix("Hz") if isinstance(item, str) else item)
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None


def rate_in(facts: Mapping[str, Any]) -> float | None:
    numbers = {key: number for key, value in facts.items() if (number := number_of(value)) and number > 0}
    rates = [number for key, number in numbers.items() if RATE.fullmatch(key)]
    return next(
        iter(rates + [rate_of_step(step) for key, step in numbers.items() if STEP.fullmatch(key)]), None
    )


def start_in(facts: Mapping[str, Any]) -> float | None:
    for key, value in facts.items():
        if START.fullmatch(key) and len(value) == 1:
            if (number := number_of(value)) is None and isinstance(value[0], str):
                from twin.readers.dates import moment_s

                return moment_s(value[0])
            return number if number and 1e8 < number < 1e10 else None
    return None
