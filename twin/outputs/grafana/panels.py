"""Pieces of Grafana's dashboard model, for InfluxQL queries."""

from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

DATA_SOURCE = {"type": "influxdb", "uid": "twin-influxdb"}


def query(text: str, alias: str = "", result: str = "time_series") -> Json:
    return {"rawQuery": True, "query": text, "alias": alias, "resultFormat": result}


def panel(
    kind: str,
    title: str,
    description: str,
    place: tuple[int, int, int, int],
    queries: list[Json],
    *,
    options: Json | None = None,
    defaults: Json | None = None,
    overrides: dict[str, Json] | None = None,
) -> Json:
    """`place` is x, y, width and height on the grid of 24 columns; `overrides` are by field name."""
    return {
        "type": kind,
        "title": title,
        "description": description,
        "gridPos": dict(zip("xywh", place, strict=True)),
        "datasource": DATA_SOURCE,
        "targets": [{"refId": chr(ord("A") + number), **target} for number, target in enumerate(queries)],
        "options": options or {},
        "fieldConfig": {
            "defaults": defaults or {},
            "overrides": [
                {
                    "matcher": {"id": "byNames", "options": {"mode": "include", "names": [name]}},
                    "properties": [{"id": key, "value": value} for key, value in properties.items()],
                }
                for name, properties in (overrides or {}).items()
            ],
        },
    }


def red_from(value: float) -> Json:
    steps = [{"color": "green", "value": None}, {"color": "red", "value": value}]
    return {"mode": "absolute", "steps": steps}


def colour(name: str) -> Json:
    return {"color": {"mode": "fixed", "fixedColor": name}}


def dashed(shade: str) -> Json:
    return colour(shade) | {"custom.lineStyle": {"fill": "dash", "dash": [4, 4]}}


def link(title: str, url: str) -> Json:
    unused = dict.fromkeys(["asDropdown", "targetBlank", "includeVars", "keepTime"], False)
    return {
        "links": [
            {"title": title, "url": url, "type": "link", "icon": "", "tooltip": "", "tags": [], **unused}
        ]
    }


def variable(name: str, text: str, **options: Any) -> Json:
    on_time_change = 2
    return {
        "type": "query",
        "name": name,
        "label": name.capitalize(),
        "datasource": DATA_SOURCE,
        "query": text,
        "refresh": on_time_change,
        "sort": 1,
        **options,
    }


def dashboard(uid: str, title: str, panels: list[Json], variables: list[Json], marks: dict[str, str]) -> Json:
    """`marks` maps an annotation's colour to its query, which selects the message and the tags."""
    annotations = [
        {
            "name": {"red": "Alarms", "green": "Resolved"}[shade],
            "enable": True,
            "iconColor": shade,
            "datasource": DATA_SOURCE,
            "target": {
                **query(text),
                "refId": "Anno",
                "fromAnnotations": True,
                "textColumn": "message",
                "tagsColumn": "asset,kind,state,severity",
            },
        }
        for shade, text in marks.items()
    ]
    return {
        "uid": uid,
        "title": title,
        "tags": ["twin"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "10s",
        "time": {"from": "now-15m", "to": "now"},
        "templating": {"list": variables},
        "annotations": {"list": annotations},
        "panels": [{"id": number, **each} for number, each in enumerate(panels, 1)],
    }
