"""The review as one HTML file, with no script and nothing to fetch."""

import math
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from twin.files import replacing
from twin.flights import wording
from twin.flights.norms import BASELINE_FLIGHTS, Norm
from twin.flights.verdicts import LOAD_LEVELS_G, Json
from twin.web.page import STATIC

TONES = {"inspect": "bad", "watch": "warn", "ok": "good", "no-flight": "idle"}
TRENDS = (
    ("highest_load_g", "load"),
    ("top_airspeed_m_s", "overspeed"),
    ("impact_g", "hard-landing"),
    ("vibration_m_s2", "vibration"),
)
TREND_FLIGHTS, MOST_DECADES = 60, 6


def write_page(path: Path, result: Json) -> None:
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    page = template.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).render(
        result=result,
        say=wording,
        tones=TONES,
        levels=LOAD_LEVELS_G,
        trends=_trends,
        bar=_bars([each["fatigue"] for each in wording.ranked(result)]),
        base=(STATIC / "base.css").read_text(encoding="utf-8"),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _trends(airframe: Json, fleet: list[Json]) -> list[Json]:
    """Small charts of its latest flights, with the median of the other airframes of its type."""
    flights, charts = airframe["flights"][-TREND_FLIGHTS:], []
    others = [
        flight
        for each in fleet
        if each["type"] == airframe["type"] and each is not airframe
        for flight in each["flights"]
    ]
    for field, kind in TRENDS:
        name, unit, _ = wording.FIGURES[field]
        scale = flights[-1]["vibration_scale"] if kind == "vibration" else None
        own, theirs = (
            [each[field] if scale in (None, each["vibration_scale"]) else None for each in group]
            for group in (flights, others)
        )
        known = sorted(value for value in theirs if value is not None)
        charts.append(
            _chart(f"{name}, {unit}", kind, flights, own, known[len(known) // 2] if known else None)
        )
    usual = {
        name: Norm.of((each["trims"].get(name) for each in airframe["flights"]), BASELINE_FLIGHTS)
        for name in {name for each in flights for name in each["trims"]}
    }
    middles = {name: norm.middle for name, norm in usual.items() if norm}
    shifts = [
        max((100 * abs(place - middles[name]) for name, place in each["trims"].items()), default=None)
        for each in flights
    ]
    charts.append(_chart("Trim shift, %", "trim", flights, shifts, None, least=10))
    return [chart for chart in charts if chart["points"]]


def _chart(
    title: str,
    kind: str,
    flights: list[Json],
    values: list[float | None],
    fleet: float | None,
    least: float = 1e-9,
) -> Json:
    """Places are in per cent, from the left and from the top."""
    top = 1.15 * max(least, fleet or 0, *(value or 0 for value in values))
    points = [
        {
            "x": round(100 * (place + 0.5) / len(flights), 1),
            "y": round(95 * (1 - value / top), 1),
            "tone": next(
                (TONES[each["level"]] for each in flight["reasons"] if each["kind"] == kind), "usual"
            ),
            "label": f"{value:.1f}",
            "where": wording.where(flight),
        }
        for place, (flight, value) in enumerate(zip(flights, values, strict=True))
        if value is not None
    ]
    return {
        "title": title,
        "points": points,
        "fleet": fleet,
        "fleet_y": round(95 * (1 - (fleet or 0) / top), 1),
    }


def _bars(fatigues: list[Json]) -> list[list[float]]:
    """Each interval's ends and middle, in per cent of one logarithmic axis."""
    values = [each[name] for each in fatigues for name in ("low", "high") if each[name] > 0] or [1.0]
    last = math.log10(max(values)) + 0.1
    first = max(math.log10(min(values)) - 0.1, last - MOST_DECADES)
    return [
        [
            round(100 * (math.log10(max(each[name], 10**first)) - first) / (last - first), 1)
            for name in ("low", "damage", "high")
        ]
        for each in fatigues
    ]
