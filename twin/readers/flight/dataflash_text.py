"""DataFlash logs as text, as Mission Planner converts them: a message a line, already scaled."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from twin.readers.flight import ardupilot
from twin.readers.flight.log import FlightLog
from twin.readers.flight.messages import Columns, Pile

PIECE_CHARACTERS = 1 << 22
TEXT_FIELDS = ("Message", "Name")


def read_logs(path: Path) -> list[FlightLog]:
    notes, pile, fields, misshapen = list[str](), Pile(), dict[str, list[str]](), 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while lines := file.readlines(PIECE_CHARACTERS):
            if not lines[-1].endswith("\n") and lines.pop().strip():
                notes.append("the file is cut short; its last, unfinished line was left out")
            bodies = defaultdict(list)
            for line in lines:
                name, _, body = line.partition(",")
                bodies[name].append(body)
            for body in bodies["FMT"]:
                if len(cells := [cell.strip() for cell in body.split(",")]) > 4:
                    fields.setdefault(cells[2], cells[4:])
            for name in bodies.keys() & fields.keys() & ardupilot.FIELDS.keys():
                whole = [body for body in bodies[name] if body.count(",") == len(fields[name]) - 1]
                misshapen += (len(bodies[name]) - len(whole)) * (name != "MSG")
                pile.add(name, ardupilot.needed_rows(name, _columns(name, fields[name], whole)))
    if misshapen:
        notes.append(f"{misshapen:,} line(s) with too many or too few values were left out")
    return [ardupilot.flight_log(str(path), pile.joined(), notes)]


def _columns(name: str, fields: list[str], bodies: list[str]) -> Columns:
    wanted = {field: fields.index(field) for field in ardupilot.wanted_fields(name) if field in fields}
    if not wanted or not bodies:
        return {}
    columns = {
        field: np.array([body.split(",")[wanted[field]].encode() for body in bodies])
        for field in wanted.keys() & TEXT_FIELDS
    }
    if not (numeric := {field: place for field, place in wanted.items() if field not in columns}):
        return columns
    try:
        table = np.loadtxt(bodies, delimiter=",", usecols=list(numeric.values()), comments=None)
    except ValueError:  # this one is slow, but makes NaN of what is no number
        table = np.genfromtxt(bodies, delimiter=",", usecols=list(numeric.values()), comments="\n")
    return columns | dict(zip(numeric, table.reshape(len(bodies), -1).T.copy(), strict=True))
