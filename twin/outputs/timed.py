"""A monitor's report, placed on the data's clock."""

from dataclasses import dataclass

from twin.findings import Report


@dataclass(frozen=True)
class TimedReport:
    """Sample number `i` of the report was taken at Unix time `origin_s + i / rate_hz`."""

    report: Report
    origin_s: float
    rate_hz: float

    def time_of(self, index: int) -> float:
        return self.origin_s + index / self.rate_hz
