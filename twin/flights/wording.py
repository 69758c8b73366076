"""What the terminal, the page and the spreadsheet say alike."""

from collections.abc import Iterator
from pathlib import Path

from twin.flights.verdicts import Json

STATUS_WORDS = {"inspect": "inspect", "watch": "watch", "ok": "nothing found", "no-flight": "no flight"}
FIGURES = {
    "highest_load_g": ("Top load", "g", ".1f"),
    "top_airspeed_m_s": ("Top speed", "m/s", ".1f"),
    "impact_g": ("Landing", "g", ".1f"),
    "vibration_m_s2": ("Vibration", "m/s²", ".1f"),
    "clipped_samples": ("Clips", "", ","),
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def given_flights(airframe: Json) -> list[Json]:
    return [flight for flight in airframe["flights"] if flight["given"]]


def headline(result: Json) -> str:
    flights = [flight for airframe in result["airframes"] for flight in given_flights(airframe)]
    flown = sum(bool(given_flights(airframe)) for airframe in result["airframes"])
    hours = sum(flight["seconds"] for flight in flights) / 3600
    verdict = f"Inspect {', '.join(result['inspect'])}" if result["inspect"] else "Nothing to inspect"
    unread = f"; {counted(len(result['unread']), 'file')} could not be read" if result["unread"] else ""
    scope = f"{counted(len(flights), 'flight')} of {counted(flown, 'airframe')}"
    return f"{verdict} ({scope}, {hours:.2f} h{unread})"


def figure(flights: list[Json], field: str) -> str:
    """The highest over these flights."""
    values = [flight[field] for flight in flights if flight[field] is not None]
    return format(max(values), FIGURES[field][2]) if values else "-"


def when(flight: Json) -> str:
    return flight["start"][:16].replace("T", " ") if flight["start"] else ""


def where(reason: Json) -> str:
    return ", ".join(filter(None, [reason["file"] and Path(reason["file"]).name, when(reason)]))


def latest_reasons(airframe: Json) -> Iterator[tuple[Json, str]]:
    """A lasting fault shows in every flight: give its latest, and how often. Each event stands alone."""
    lasting = ("vibration", "clipping", "trim")
    for reason in airframe["reasons"]:
        alike = [
            each
            for each in airframe["reasons"]
            if (each["kind"], each["level"]) == (reason["kind"], reason["level"])
        ]
        if reason["kind"] not in lasting or len(alike) == 1:
            yield reason, where(reason)
        elif reason is alike[-1]:
            yield reason, f"{where(reason)}, and {counted(len(alike) - 1, 'flight')} before"


def damage(fatigue: Json) -> str:
    return "{damage:.1e} ({low:.1e} to {high:.1e})".format_map(fatigue)


def ranked(result: Json) -> list[Json]:
    return sorted(
        (each for each in result["airframes"] if each["fatigue"]), key=lambda each: each["fatigue"]["rank"]
    )


def remarks(result: Json) -> Iterator[tuple[str, str]]:
    """What was not or could not be done, and whom it concerns."""
    for each in result["unread"]:
        yield each["file"], f"not read: {each['reason']}"
    gaps: dict[str, dict[str, None]] = {}
    notes = [(each["file"], "; ".join(["no flight in it", *each["notes"]])) for each in result["no_flight"]]
    for airframe in result["airframes"]:
        yield from ((airframe["name"], note) for note in airframe["notes"])
        for flight in given_flights(airframe):
            notes += [(flight["file"], note) for note in flight["notes"]]
            notes += [(file, f"counted once, as {flight['file']}") for file in flight["also_in"]]
            for what in flight["not_checked"]:
                gaps.setdefault(what, {})[airframe["name"]] = None
    yield from (("Not checked", f"{what}: {', '.join(names)}") for what, names in gaps.items())
    yield from dict.fromkeys(notes)
