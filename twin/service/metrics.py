"""The monitor's figures in Prometheus's text format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from twin.service.overview import Overview
from twin.service.status import WORST_FIRST, Health

_Family = type[CounterMetricFamily] | type[GaugeMetricFamily]
_OF_ASSETS: tuple[tuple[_Family, str, str, str], ...] = (
    (GaugeMetricFamily, "health_score", "score", "The strongest evidence over its threshold"),
    (GaugeMetricFamily, "data_time_seconds", "time", "The data's Unix time, as far as it is judged"),
    (GaugeMetricFamily, "last_heard_seconds", "heard_at", "Unix time at which samples last came"),
    (GaugeMetricFamily, "backlog_samples", "backlog_samples", "Samples on disk that wait to be judged"),
    (CounterMetricFamily, "samples", "samples", "Samples judged"),
    (CounterMetricFamily, "messages", "messages", "Messages received"),
    (CounterMetricFamily, "rejected_messages", "rejected", "Messages that could not be used"),
    (CounterMetricFamily, "duplicate_messages", "duplicates", "Messages received again"),
    (CounterMetricFamily, "late_messages", "late", "Messages that came after their place was passed"),
    (CounterMetricFamily, "gaps", "gaps", "Gaps in the sample counter"),
    (CounterMetricFamily, "lost_samples", "lost_samples", "Samples in those gaps"),
    (CounterMetricFamily, "counter_restarts", "restarts", "Times that the publisher restarted its counter"),
)
_OF_DESTINATIONS: tuple[tuple[_Family, str, str, str], ...] = (
    (GaugeMetricFamily, "outbox_messages", "waiting", "Not yet delivered"),
    (CounterMetricFamily, "deliveries", "delivered", "Requests that the destination took"),
    (CounterMetricFamily, "delivery_failures", "failures", "Requests that failed"),
    (CounterMetricFamily, "abandoned_deliveries", "abandoned", "Requests given up, as they are rejected"),
)


@dataclass(frozen=True, eq=False)
class Metrics(Collector):
    health: Health
    overview: Overview
    deliveries: Mapping[tuple[str, str], int]

    def render(self) -> bytes:
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        return generate_latest(registry)

    def collect(self) -> Iterator[Metric]:
        assets, dropped = [row.asset for row in self.overview.rows], self.deliveries.get(("dropped", ""), 0)
        yield GaugeMetricFamily("twin_up", "It hears the broker and is judging", self.health.ok)
        yield GaugeMetricFamily("twin_broker_connected", "It hears the broker", self.health.broker_connected)
        yield CounterMetricFamily("twin_outbox_dropped", "Messages past the outbox's limits", dropped)
        totals = GaugeMetricFamily("twin_assets", "Assets that have the status", labels=["status"])
        for status in WORST_FIRST:
            totals.add_metric([status], self.overview.counts[status])
        statuses = GaugeMetricFamily("twin_status", "1 for the asset's status", labels=["asset", "status"])
        alarms = GaugeMetricFamily("twin_open_alarms", "Alarms that are not resolved", labels=["asset"])
        for asset in assets:
            alarms.add_metric([asset.name], len(asset.alarms))
            for status in WORST_FIRST:
                statuses.add_metric([asset.name, status], asset.status == status)
        yield from (totals, statuses, alarms)
        for kind, name, field, meaning in _OF_ASSETS:
            family = kind(f"twin_{name}", meaning, labels=["asset"])
            for asset in assets:
                if (value := getattr(asset, field)) is not None:
                    family.add_metric([asset.name], value)
            yield family
        worn = GaugeMetricFamily("twin_fatigue", "Miner's sum of all flights", labels=["asset", "estimate"])
        for asset in assets:
            if total := asset.fatigue:
                for estimate, value in ("low", total.low), ("median", total.damage), ("high", total.high):
                    worn.add_metric([asset.name, estimate], value)
        yield worn
        for kind, name, field, meaning in _OF_DESTINATIONS:
            family = kind(f"twin_{name}", meaning, labels=["destination"])
            for (counted, destination), count in self.deliveries.items():
                if counted == field:
                    family.add_metric([destination], count)
            yield family
