"""The dashboards. Queries aggregate with min and max, never mean, so peaks survive."""

import json
from pathlib import Path

from twin.outputs.grafana.panels import (
    Json,
    colour,
    dashboard,
    dashed,
    link,
    panel,
    query,
    red_from,
    variable,
)
from twin.outputs.grafana.surfaces import flights, picture, ranking
from twin.outputs.grafana.trends import trends
from twin.outputs.influx.lines import SIGNAL_STEP_S

# Grafana's regex format escapes the value, so a name cannot end the pattern.
_ASSET = '"asset" =~ /^${asset:regex}$/'
_OF_ASSET = f"{_ASSET} AND $timeFilter"
_CHANNEL = '"channel" =~ /^${channel:regex}$/'
_BY_TIME = "GROUP BY time($__interval)"
_ALARM_COLUMNS = '"asset", "kind", "state", "severity", "message"'
_SCORE_HELP = "The strongest evidence of damage over its threshold. An alarm is raised at 1."
_SCORE_PLOT = {
    "thresholds": red_from(1),
    "min": 0,
    "custom": {
        "thresholdsStyle": {"mode": "dashed"},
        "axisSoftMax": 1.2,
        "scaleDistribution": {"type": "symlog", "log": 10, "linearThreshold": 1},
    },
}
_ALL = {"multi": True, "includeAll": True, "current": {"text": "All", "value": "$__all"}}
_BY_NUMBER = 3
_ASSET_LINK = link("Open the asset", "/d/twin-asset?var-asset=${__data.fields.asset:percentencode}")


def dashboards() -> list[Json]:
    return [_fleet(), _asset(), _fatigue(), _surface(), _trends()]


def export(folder: Path) -> list[Path]:
    """Write each dashboard as a JSON file, for provisioning or import."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {folder / f"{each['uid']}.json": each for each in dashboards()}
    for path, each in files.items():
        path.write_text(json.dumps(each, indent=2) + "\n")
    return list(files)


def _marks(where: str) -> dict[str, str]:
    select = f"SELECT {_ALARM_COLUMNS} FROM twin_alarm WHERE {where}"
    return {
        "red": f"""{select} AND ("state" = 'firing' OR "state" = 'escalated')""",
        "green": f"""{select} AND "state" = 'resolved'""",
    }


def _alarm_log(place: tuple[int, int, int, int], where: str) -> Json:
    text = f"SELECT {_ALARM_COLUMNS} FROM twin_alarm WHERE {where} ORDER BY time DESC LIMIT 500"
    return panel("table", "Alarm log", "Every change of an alarm.", place, [query(text, result="table")])


def _fleet() -> Json:
    scores = 'SELECT max("score") AS "score" FROM twin_health WHERE $timeFilter'
    # Acknowledgements are on the wall clock, so they can seem later than the data that resolved the alarm.
    latest = (
        'SELECT last("message") AS "message", "state", "severity" FROM twin_alarm'
        """ WHERE "state" != 'acknowledged' GROUP BY "asset", "kind\""""
    )
    panels = [
        panel(
            "table",
            "Assets, worst first",
            "The highest health score of each asset in the chosen time.",
            (0, 0, 9, 11),
            [query(f'{scores} GROUP BY "asset"', result="table")],
            options={"sortBy": [{"displayName": "score", "desc": True}]},
            defaults=_ASSET_LINK,
            overrides={
                "score": {"thresholds": red_from(1), "custom.cellOptions": {"type": "color-background"}},
            },
        ),
        panel(
            "table",
            "Latest alarms",
            "The last change of each asset's alarm of each kind, however long ago.",
            (9, 0, 15, 11),
            [query(latest, result="table")],
            options={"sortBy": [{"displayName": "state", "desc": False}]},
            defaults=_ASSET_LINK,
        ),
        panel(
            "timeseries",
            "Worst health score",
            _SCORE_HELP,
            (0, 11, 24, 8),
            [query(f"{scores} {_BY_TIME} fill(none)", "worst asset")],
            defaults=_SCORE_PLOT,
        ),
        _alarm_log((0, 19, 24, 8), "$timeFilter"),
    ]
    return dashboard("twin-fleet", "twin: fleet", panels, [], _marks("$timeFilter"))


def _signals(top: int) -> Json:
    signal = f"FROM twin_signal WHERE {_OF_ASSET} AND {_CHANNEL} {_BY_TIME} fill(none)"
    lines = {
        "interval high": ('max("high")', dashed("light-blue")),
        "interval low": ('min("low")', dashed("light-blue")),
        "predicted max": ('max("predicted")', colour("blue")),
        "predicted min": ('min("predicted")', colour("blue")),
        "measured max": ('max("measured")', colour("orange")),
        "measured min": ('min("measured")', colour("orange")),
    }
    signals = panel(
        "timeseries",
        "$channel: measured against predicted",
        "The highest and lowest values in each step, with the twin's 95 % interval.",
        (0, top, 12, 8),
        [query(f"SELECT {column} {signal}", alias) for alias, (column, _) in lines.items()],
        overrides={alias: style for alias, (_, style) in lines.items()},
    )
    return signals | {
        "repeat": "channel",
        "repeatDirection": "h",
        "maxPerRow": 2,
        "interval": f"{SIGNAL_STEP_S}s",
    }


def _score(place: tuple[int, int, int, int]) -> Json:
    text = f'SELECT max("score") FROM twin_health WHERE {_OF_ASSET} {_BY_TIME} fill(none)'
    return panel(
        "timeseries", "Health score", _SCORE_HELP, place, [query(text, "score")], defaults=_SCORE_PLOT
    )


def _variables(measurement: str) -> list[Json]:
    """Of the assets that have that measurement."""
    return [
        variable("asset", f'SHOW TAG VALUES FROM {measurement} WITH KEY = "asset"'),
        variable(
            "channel",
            f'SHOW TAG VALUES FROM twin_signal WITH KEY = "channel" WHERE {_ASSET}',
            **_ALL,
        ),
    ]


def _asset() -> Json:
    spectrum = f'SELECT max("evidence") FROM twin_spectrum WHERE {_OF_ASSET} {_BY_TIME}, "hz" fill(null)'
    panels = [
        _score((0, 0, 24, 8)),
        panel(
            "heatmap",
            "Spectral evidence",
            "-log10 of the smallest p-value of the residual's spectrum in each band, over all channels.",
            (0, 8, 24, 9),
            [query(spectrum, "$tag_hz")],
            options={
                "calculate": False,
                "cellGap": 0,
                "color": {"mode": "scheme", "scheme": "Oranges", "steps": 64, "min": 0, "max": 10},
                "yAxis": {"unit": "hertz"},
            },
        )
        | {"interval": "5s", "maxDataPoints": 400},
        _signals(17),
        _alarm_log((0, 25, 24, 8), _OF_ASSET),
    ]
    return dashboard("twin-asset", "twin: asset", panels, _variables("twin_health"), _marks(_OF_ASSET))


def _surface() -> Json:
    panels = [picture(_OF_ASSET), _score((0, 16, 24, 7)), _signals(23), flights((0, 31, 24, 8), _ASSET)]
    title = "twin: airframe or panel"
    return dashboard("twin-surface", title, panels, _variables("twin_picture"), _marks(_OF_ASSET))


def _trends() -> Json:
    asset = variable("asset", 'SHOW TAG VALUES FROM twin_health WITH KEY = "asset"')
    mode = variable(
        "mode", f'SHOW TAG VALUES FROM twin_mode WITH KEY = "mode" WHERE {_ASSET}', sort=_BY_NUMBER, **_ALL
    )
    return dashboard("twin-trends", "twin: trends", trends(_OF_ASSET), [asset, mode], _marks(_OF_ASSET)) | {
        "time": {"from": "now-7d", "to": "now"},
        "refresh": "1m",
    }


def _fatigue() -> Json:
    return dashboard("twin-fatigue", "twin: fatigue", ranking(), [], {}) | {
        "time": {"from": "now-30d", "to": "now"}
    }
