"""Panels of natural frequencies, damping, regions and conditions. Being estimates, they are averaged."""

from twin.outputs.grafana.panels import Json, colour, dashed, panel, query

_BY_TIME = "GROUP BY time($__interval)"
_MODE = '"mode" =~ /^${mode:regex}$/'
_DIAGNOSIS = '"place", "quantity", "size", "size_low", "size_high", "unit", "trend", "message"'


def trends(of_asset: str) -> list[Json]:
    regions = (
        f'SELECT mean("value") FROM twin_region WHERE {of_asset} {_BY_TIME}, "region", "quantity", "unit"'
    )
    conditions = f'SELECT mean("value") FROM twin_condition WHERE {of_asset} {_BY_TIME}, "condition"'
    diagnoses = f"SELECT {_DIAGNOSIS} FROM twin_diagnosis WHERE {of_asset} ORDER BY time DESC LIMIT 100"
    return [
        panel(
            "timeseries",
            "Conditions",
            "Measured ones in their own units, and those that the twin tracks in per cent.",
            (0, 0, 12, 8),
            [query(f"{conditions} fill(none)", "$tag_condition")],
        ),
        panel(
            "timeseries",
            "Regions",
            "How far each is from the baseline, corrected for conditions.",
            (12, 0, 12, 8),
            [query(f"{regions} fill(none)", "$tag_region $tag_quantity ($tag_unit)")],
        ),
        _of_modes("frequency", "hz", "hertz", 8, of_asset),
        _of_modes("damping", "percent", "percent", 16, of_asset),
        panel(
            "table",
            "Diagnoses",
            "What each damage alarm amounted to, the latest first.",
            (0, 24, 24, 8),
            [query(diagnoses, result="table")],
        ),
    ]


def _of_modes(quantity: str, suffix: str, unit: str, top: int, of_asset: str) -> Json:
    source = f"FROM twin_mode WHERE {of_asset} AND {_MODE} {_BY_TIME} fill(none)"
    lines = {
        "raw": (quantity, colour("orange")),
        "corrected": (f"corrected_{quantity}", colour("blue")),
        "interval low": (f"corrected_{quantity}_low", dashed("light-blue")),
        "interval high": (f"corrected_{quantity}_high", dashed("light-blue")),
        "baseline": (f"baseline_{quantity}", dashed("text")),
    }
    return panel(
        "timeseries",
        f"Mode $mode: {quantity}",
        "As measured, and corrected to the baseline's reference conditions with its 95 % interval.",
        (0, top, 8, 8),
        [query(f'SELECT mean("{field}_{suffix}") {source}', alias) for alias, (field, _) in lines.items()],
        defaults={"unit": unit, "decimals": 3},
        overrides={alias: style for alias, (_, style) in lines.items()},
    ) | {"repeat": "mode", "repeatDirection": "h", "maxPerRow": 3}
