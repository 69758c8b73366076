"""What is kept of one flight. It is measured without regard to any limit, so limits may change later."""

from dataclasses import dataclass

from twin.signals import Floats, Singles


@dataclass(frozen=True)
class Flight:
    """A measure is None where the log lacks what it takes."""

    format: str
    imu_rate_hz: float
    start_s: float | None
    """Unix time."""
    offset_s: float
    """From the start of the log."""
    seconds: float
    load_peaks_g: Floats
    """The extreme of each excursion of the load factor well away from 1."""
    highest_load_g: float | None
    lowest_load_g: float | None
    highest_load_at_s: float | None
    lowest_load_at_s: float | None
    top_airspeed_m_s: float | None
    set_airspeed_m_s: float | None
    """The highest that the autopilot is set to fly."""
    landed: bool
    impact_g: float | None
    sink_rate_m_s: float | None
    vibration_m_s2: float | None
    vibration_scale: str
    """Whose measure it is. Only figures of one scale compare."""
    clipped_samples: int | None
    trims: dict[str, float]
    """Each control's usual place in level flight, where -1 to 1 is the full travel."""
    trim_speed_m_s: float | None


@dataclass(frozen=True)
class Print:
    """What tells a flight from every other: a few channels' means over each second of the log's clock."""

    first_second: int
    traces: dict[str, Singles]


@dataclass(frozen=True)
class Contents:
    """One vehicle's part of a file."""

    serial: str
    vehicle: str
    system: int | None
    notes: tuple[str, ...]
    flights: tuple[Flight, ...]
