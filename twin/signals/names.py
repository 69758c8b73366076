"""Finds a channel by its name, as people spell it."""

import unicodedata
from collections.abc import Collection, Mapping
from difflib import get_close_matches


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find(wanted: str, available: Collection[str], units: Mapping[str, str]) -> str | None:
    """The one name that is `wanted` but for letter case, stray spaces, or its unit written after it."""
    if wanted in available:
        return wanted
    matches = [
        name
        for name in available
        if folded(wanted) in map(folded, (name, f"{name} [{units.get(name)}]", f"{name} ({units.get(name)})"))
    ]
    return matches[0] if len(matches) == 1 else None


def suggestion(wanted: str, available: Collection[str]) -> str:
    """To end an error with: empty unless a name comes close."""
    by_spelling = {folded(name): name for name in available}
    close = get_close_matches(folded(wanted), by_spelling, n=1, cutoff=0.7)
    return f"; did you mean {by_spelling[close[0]]!r}?" if close else ""
