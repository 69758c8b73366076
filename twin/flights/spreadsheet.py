"""The review as CSV: a row for each given flight."""

import csv
import io
from pathlib import Path

from twin.files import replacing
from twin.flights.verdicts import MEASURES, Json
from twin.flights.wording import given_flights
from twin.writers import FORMULA_START

OF_FLIGHT = ("file", "start", "seconds", "load_exceedances", *MEASURES, "not_checked")
DAMAGE = {"damage": "damage", "damage_low": "low", "damage_high": "high", "outside_share": "outside_share"}
COLUMNS = (
    *("airframe", "status", "reasons", *OF_FLIGHT, *DAMAGE),
    *("airframe_status", "airframe_flights", "airframe_hours", "airframe_damage"),
)


def write_csv(path: Path, result: Json) -> None:
    """Files that were not read get a row too, so that no flight is missed unseen."""
    rows = [_row(airframe, flight) for airframe in result["airframes"] for flight in given_flights(airframe)]
    rows += [
        {"status": "unread", "reasons": each["reason"], "file": each["file"]} for each in result["unread"]
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    with replacing(path) as file:
        file.write(text.getvalue().replace("m/s²", "m/s^2").encode(errors="replace"))


def _row(airframe: Json, flight: Json) -> Json:
    reasons = flight["reasons"] + [reason for reason in airframe["reasons"] if reason["file"] is None]
    return {
        "airframe": airframe["name"],
        "status": flight["status"],
        "reasons": [f"{reason['kind']}: {reason['message']}" for reason in reasons],
        **{name: flight[name] for name in OF_FLIGHT},
        "trims": [f"{name} {place:+.3f}" for name, place in flight["trims"].items()],
        **{column: (flight["fatigue"] or {}).get(name) for column, name in DAMAGE.items()},
        "airframe_status": airframe["status"],
        "airframe_flights": airframe["flight_count"],
        "airframe_hours": airframe["hours"],
        "airframe_damage": (airframe["fatigue"] or {}).get("damage"),
    }


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = " | ".join(value)
    if isinstance(value, float):
        return f"{value:.6g}"
    return FORMULA_START.sub("'", value) if isinstance(value, str) else value
