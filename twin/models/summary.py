"""What a fit found, in figures and in words."""

from dataclasses import dataclass

from twin.models.diagnosis.overview import Overview


@dataclass(frozen=True)
class ChannelFit:
    name: str
    error_share: float
    """The one-step error's rms over the channel's, sensor noise included."""
    coverage_low_load: float
    coverage_high_load: float


@dataclass(frozen=True)
class FitSummary:
    form: str
    states: int
    learned_forces: int
    rate_hz: float
    seconds: float
    judged_seconds: float
    channels: tuple[ChannelFit, ...]
    false_alarm_hours: float
    highest_score: float
    """The health score's largest value on the baseline itself."""
    cautions: tuple[str, ...]
    origin: tuple[str, ...] | None = None
    """How the baseline was sampled or extended."""
    variation: tuple[str, ...] | None = None
    overview: Overview | None = None

    def lines(self) -> list[str]:
        width = max(len("channel"), *(len(channel.name) for channel in self.channels))
        return [
            f"Twin {self.form}: {self.states} states, {self.learned_forces} learned forces.",
            f"Baseline: {self.seconds:g} s at {self.rate_hz:g} Hz, {self.judged_seconds:g} s of it judged. "
            f"Band 0-{self.rate_hz / 2:g} Hz, no decimation.",
            *(self.origin or ()),
            f"{'channel':<{width}}  one-step error  95 % coverage at low / high load",
            *(
                f"{channel.name:<{width}}  {100 * channel.error_share:12.3g} %  "
                f"{100 * channel.coverage_low_load:.1f} / {100 * channel.coverage_high_load:.1f} %"
                for channel in self.channels
            ),
            *(self.variation or ()),
            *(self.overview.lines() if self.overview else ()),
            *detector_lines(self.false_alarm_hours, self.judged_seconds, self.highest_score),
            *(f"Caution: {caution}" for caution in self.cautions),
        ]


@dataclass(frozen=True)
class Remarks:
    """A summary that is only words."""

    text: tuple[str, ...]

    def lines(self) -> list[str]:
        return list(self.text)


def detector_lines(false_alarm_hours: float, judged_s: float, highest_score: float) -> list[str]:
    # No event in a time T bounds the mean time between events at T / 3, with 95 % confidence.
    shown_hours = judged_s / 3600 / 3
    support = (
        f"This data alone shows no more than one in {_duration(shown_hours)}; the rest is extrapolated."
        if shown_hours < false_alarm_hours
        else "This data is long enough to check that rate."
    )
    return [
        f"False alarms: thresholds are set for one in {_duration(false_alarm_hours)}. {support}",
        f"Highest health score on the baseline: {highest_score:.2f} (1 raises an alarm).",
    ]


def _duration(hours: float) -> str:
    if hours >= 1:
        return f"{hours:,.6g} h" if hours >= 100 else f"{hours:.3g} h"
    return f"{60 * hours:.2g} min" if hours >= 1 / 60 else f"{3600 * hours:.2g} s"
