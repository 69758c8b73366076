"""Panels for airframes and composite panels: the picture of a surface, flights and the fatigue ranking."""

from twin.outputs.grafana.panels import Json, colour, link, panel, query

_FIGURES = (
    'last("damage") AS "damage", "low", "high", "hours", "peak_stress_pa", "outside_share", "missing_share"'
)
_DAMAGE_HELP = "Miner's sum, where 1 is the end of life: the median, and the ends of its 95 % interval."


def picture(where: str) -> Json:
    """No core panel draws a map from points, so they are pivoted into a table of coloured cells."""
    text = (
        'SELECT last("value") AS "value", "row_at", "column_at" FROM twin_picture'
        f' WHERE {where} GROUP BY "column", "row"'
    )
    pivot = {"columnField": "row_at", "rowField": "column_at", "valueField": "value", "emptyValue": "null"}
    cells = {"cellOptions": {"type": "color-background", "mode": "basic"}, "align": "center", "minWidth": 50}
    return panel(
        "table",
        "Stress field, or the likely place of damage",
        "The last picture in the chosen time. A tube: MPa, with the position across and the angle down. "
        "A panel: the probability in %, with x across and y down.",
        (0, 0, 24, 16),
        [query(text, result="table")],
        defaults={"color": {"mode": "continuous-BlYlRd"}, "custom": cells},
        overrides={"column_at\\row_at": {"custom.cellOptions": {"type": "auto"}}},
    ) | {"transformations": [{"id": "groupingToMatrix", "options": pivot}]}


def flights(place: tuple[int, int, int, int], where: str) -> Json:
    return panel(
        "table",
        "Flights",
        f"Each as it last stood, however long ago. {_DAMAGE_HELP}",
        place,
        [
            query(
                f'SELECT {_FIGURES}, "landed" FROM twin_flight WHERE {where} GROUP BY "flight"',
                result="table",
            )
        ],
        options={"sortBy": [{"displayName": "Time", "desc": True}]},
    )


def ranking() -> list[Json]:
    to_airframe = link("Open the airframe", "/d/twin-surface?var-asset=${__data.fields.asset:percentencode}")
    growth = (
        'SELECT max("damage") FROM twin_fatigue WHERE $timeFilter'
        ' GROUP BY time($__interval), "asset" fill(none)'
    )
    return [
        panel(
            "table",
            "Fatigue, the most worn first",
            f"All flights of each airframe, however long ago. {_DAMAGE_HELP}",
            (0, 0, 24, 12),
            [query(f'SELECT {_FIGURES}, "flights" FROM twin_fatigue GROUP BY "asset"', result="table")],
            options={"sortBy": [{"displayName": "damage", "desc": True}]},
            defaults=to_airframe | colour("blue") | {"min": 0, "fieldMinMax": True},
            overrides={"damage": {"custom.cellOptions": {"type": "gauge", "mode": "basic"}}},
        ),
        panel(
            "timeseries",
            "Fatigue over time",
            "The median of each airframe's Miner's sum.",
            (0, 12, 24, 10),
            [query(growth, "$tag_asset")],
            defaults={"unit": "sci", "min": 0, "custom": {"lineInterpolation": "stepAfter"}},
        ),
    ]
