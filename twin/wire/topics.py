"""Topic filters: which are valid, what they match, and what else a format needs to hear."""

import re
from collections.abc import Iterable

from twin.errors import InputError

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
SPARKPLUG = "spBv1.0"


def check_filter(topic: str) -> str:
    if not 0 < len(topic) <= 1000 or CONTROL.search(topic):
        raise InputError("a topic must be 1 to 1,000 characters, with no control character")
    if topic.startswith("$share/"):
        raise InputError("a shared subscription would give the monitor only some of the messages")
    *inner, last = topic.split("/")
    if "#" in inner or any(len(level) > 1 and wildcards(level) for level in (*inner, last)):
        raise InputError("a wildcard stands for whole levels: + for any one, and # at the end for the rest")
    return topic


def check_topic(topic: str) -> str:
    if wildcards(topic):
        raise InputError("a topic to publish on must be spelled in full, with no wildcard (+, #)")
    return check_filter(topic)


def wildcards(pattern: str) -> int:
    return pattern.count("+") + pattern.count("#")


def match(pattern: str, topic: str) -> list[str] | None:
    """What each of the pattern's wildcards stands for in the topic; None if it does not match."""
    wanted, levels, found = pattern.split("/"), topic.split("/"), list[str]()
    if topic.startswith("$") and wanted[0] in ("+", "#"):
        return None
    for place, level in enumerate(wanted):
        if level == "#":
            return [*found, "/".join(levels[place:])]
        if place >= len(levels) or level not in ("+", levels[place]):
            return None
        if level == "+":
            found.append(levels[place])
    return found if len(wanted) == len(levels) else None


def companions(pattern: str) -> list[str]:
    """The filters for the messages that explain this one's. Each has a leading part of its wildcards."""
    levels = pattern.split("/")
    if levels[0] == SPARKPLUG and len(levels) > 3 and levels[2] in ("NDATA", "DDATA", "+"):
        _, group, kind, node, *device = levels
        own = [[kind[0] + event, node, *device] for event in ("BIRTH", "DEATH") if kind != "+"]
        nodes = [["N" + event, node] for event in ("BIRTH", "DEATH") if kind != "+"] or [["+", node]]
        return ["/".join([SPARKPLUG, group, *rest]) for rest in own + nodes * (node != "#")]
    return [pattern.removesuffix("data") + "metadata"] if levels[-1] == "data" else []


def without_overlap(patterns: Iterable[str]) -> list[str]:
    """A broker may send a message once for each filter that matches it."""
    kept = list(dict.fromkeys(patterns))
    for wide in sorted(filter(wildcards, kept), key=lambda pattern: not pattern.endswith("#")):
        if wide in kept:
            kept = [each for each in kept if each == wide or not _covers(wide, each)]
    return kept


def _covers(wide: str, narrow: str) -> bool:
    return match(wide, narrow) is not None and (wide.endswith("#") or not narrow.endswith("#"))
