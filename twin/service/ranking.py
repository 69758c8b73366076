"""What `twin fleet rank` does. It works on the store alone, so the monitor may be running or not."""

from twin.alarms.wording import format_time
from twin.errors import InputError
from twin.outputs.fatigue import Fatigue, Flight
from twin.service.config import Config
from twin.service.operating import in_columns
from twin.service.sharding.layout import in_journals
from twin.service.store.flight_book import FlightBook, airframes, latest_flights

_HEADS = ("hours", "damage", "95 % interval", "peak MPa", "outside", "missing")


def ranking(config: Config) -> dict[str, Fatigue]:
    """The configured airframes, the most worn first."""
    parts = in_journals(
        config.store.path,
        lambda journal: {name: FlightBook(journal, name).total for name in airframes(journal)},
    )
    configured = {asset.name for asset in config.every_asset()}
    totals = [(name, total) for part in parts for name, total in part.items() if name in configured]
    return dict(sorted(totals, key=lambda item: (-item[1].damage, item[0])))


def flights(config: Config, asset: str) -> list[Flight]:
    """Oldest first."""
    config.asset(asset)
    parts = in_journals(
        config.store.path, lambda journal: (airframes(journal), latest_flights(journal, asset))
    )
    if parts and not any(asset in counted for counted, _ in parts):
        raise InputError(f"{asset} has not been monitored with a model that counts fatigue")
    return [flight for _, flown in parts for flight in reversed(flown)]


def ranking_lines(totals: dict[str, Fatigue]) -> list[str]:
    if not totals:
        return ["no asset has been monitored with a model that counts fatigue"]
    rows = [(name, str(total.flights), *_cells(total)) for name, total in totals.items()]
    return in_columns([("asset", "flights", *_HEADS), *rows])


def flight_lines(flown: list[Flight]) -> list[str]:
    rows = [(format_time(flight.start_s), flight.state, *_cells(flight.fatigue)) for flight in flown]
    return in_columns([("start", "state", *_HEADS), *rows]) if flown else ["no flights"]


def _cells(fatigue: Fatigue) -> tuple[str, ...]:
    return (
        f"{fatigue.hours:.2f}",
        f"{fatigue.damage:.2e}",
        f"{fatigue.low:.2e} to {fatigue.high:.2e}",
        f"{fatigue.peak_stress_pa / 1e6:.1f}",
        f"{100 * fatigue.outside_share:.1f} %",
        f"{100 * fatigue.missing_share:.1f} %",
    )
