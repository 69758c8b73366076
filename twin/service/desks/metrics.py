"""The monitor's figures in Prometheus's text format."""

from collections.abc import Iterable, Iterator, Mapping

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from twin.service.desks.overview import Overview
from twin.service.desks.status import WORST_FIRST, Health

_Counts = Mapping[tuple[str, str], float]
_Samples = Iterable[tuple[str, float | None]]
_OF_ASSETS = (
    ("health_score", "score", "The strongest evidence over its threshold"),
    ("data_time_seconds", "time", "The data's Unix time, as far as it is judged"),
    ("last_heard_seconds", "heard_at", "Unix time at which samples last came"),
    ("backlog_samples", "backlog_samples", "Samples on disk that wait to be judged"),
    ("lag_seconds", "lag_s", "How long the oldest message that is not judged yet has waited"),
    ("samples_total", "samples", "Samples judged"),
    ("messages_total", "messages", "Messages received"),
    ("rejected_messages_total", "rejected", "Messages that could not be used"),
    ("duplicate_messages_total", "duplicates", "Messages received again"),
    ("late_messages_total", "late", "Messages that came after their place was passed"),
    ("gaps_total", "gaps", "Gaps in the sample counter"),
    ("lost_samples_total", "lost_samples", "Samples in those gaps"),
    ("counter_restarts_total", "restarts", "Times that the publisher restarted its counter"),
)
_OF_DESTINATIONS = (
    ("outbox_messages", "waiting", "Not yet delivered"),
    ("deliveries_total", "delivered", "Requests that the destination took"),
    ("delivery_failures_total", "failures", "Requests that failed"),
    ("abandoned_deliveries_total", "abandoned", "Requests given up because the destination rejects them"),
)
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def render_metrics(health: Health, overview: Overview, counts: _Counts) -> bytes:
    """Written out here, since the library would hold up an engine of 500 assets for a tenth of a second."""
    ProcessCollector(registry=(registry := CollectorRegistry()))
    text = "".join((*_of_monitor(health, counts), *_of_assets(overview)))
    return generate_latest(registry) + text.encode()


def _of_monitor(health: Health, counts: _Counts) -> Iterator[str]:
    def counted(kind: str, key: str) -> _Samples:
        return [(_label(key, text), count) for (each, text), count in counts.items() if each == kind]

    yield _family("up", "It hears the broker and is judging", [("", health.ok)])
    yield _family("broker_connected", "It hears the broker", [("", health.broker_connected)])
    dropped = counts.get(("dropped", ""))
    yield _family("outbox_dropped_total", "Messages past the outbox's limits", [("", dropped)])
    for name, kind, meaning in _OF_DESTINATIONS:
        yield _family(name, meaning, counted(kind, "destination"))
    name = "decision_latency_seconds"
    yield _family(name, "From a message's arrival until its decision is committed", [], "histogram")
    yield _lines(f"{name}_bucket", counted("latency", "le"))
    yield _lines(f"{name}_count", [("", counts.get(("latency", "+Inf")))])
    yield _lines(f"{name}_sum", [("", counts.get(("latency_s", "")))])


def _of_assets(overview: Overview) -> Iterator[str]:
    assets = [(_label("asset", row.asset.name), row.asset) for row in overview.rows]
    totals = ((f'status="{each}"', overview.counts[each]) for each in WORST_FIRST)
    yield _family("assets", "Assets that have the status", totals)
    statuses = (
        (f'{label},status="{each}"', asset.status == each) for label, asset in assets for each in WORST_FIRST
    )
    yield _family("status", "1 for the asset's status", statuses)
    alarms = ((label, len(asset.alarms)) for label, asset in assets)
    yield _family("open_alarms", "Alarms that are not resolved", alarms)
    for name, field, meaning in _OF_ASSETS:
        yield _family(name, meaning, ((label, getattr(asset, field)) for label, asset in assets))
    worn = (
        (f'{label},estimate="{estimate}"', value)
        for label, asset in assets
        if (total := asset.fatigue)
        for estimate, value in (("low", total.low), ("median", total.damage), ("high", total.high))
    )
    yield _family("fatigue", "Miner's sum of all flights", worn)


def _label(key: str, text: str) -> str:
    return f'{key}="{text.translate(_ESCAPES)}"'


def _family(name: str, meaning: str, samples: _Samples, kind: str = "gauge") -> str:
    kind = "counter" if name.endswith("_total") else kind
    return f"# HELP twin_{name} {meaning}\n# TYPE twin_{name} {kind}\n" + _lines(name, samples)


def _lines(name: str, samples: _Samples) -> str:
    return "".join(
        f"twin_{name}{{{labels}}} {float(value)}\n" if labels else f"twin_{name} {float(value)}\n"
        for labels, value in samples
        if value is not None
    )
