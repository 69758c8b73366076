"""The fleet twin: flight states and gauges in, a Prediction out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twin.compute.threads import single_threaded
from twin.detect.intervals import MISS_RATE
from twin.models.fleet.airframe import MICROSTRAIN, Airframe
from twin.models.fleet.flown import Flown
from twin.models.fleet.generator import Generator
from twin.models.fleet.logbook import Aloft, Logbook
from twin.models.fleet.own import Evidence, Own
from twin.models.fleet.population import DRAWS, Population
from twin.models.fleet.spikes import LOOK_BACK, spikes
from twin.models.fleet.trim import TrimState
from twin.signals import Axis, Floats, Picture, Prediction, Sensitivity, Wear

BLOCK_SAMPLES = 32
PA_PER_MPA = 1e6


@dataclass(frozen=True)
class FleetState:
    trim: TrimState | None
    aloft: Aloft | None
    last_rows: Floats


@dataclass(frozen=True)
class FleetTwin:
    generator: Generator
    airframe: Airframe
    population: Population
    own: Own | None = None

    derived = ("hot_spot_stress",)
    derived_unit = "MPa"
    virtual = ()

    @property
    def sensitivities(self) -> tuple[Sensitivity, ...]:
        names = tuple(gauge.name for gauge in self.airframe.gauges)
        each = (Sensitivity(f"response of {name}", "gauges", (name,)) for name in names)
        return Sensitivity("tube stiffness", "tube", names, localised=True), *each

    def start(self) -> FleetState:
        width = len(self.airframe.channels) + len(self.airframe.gauges)
        trim = self.own.trim.start() if self.own else None
        return FleetState(trim, None, np.full((LOOK_BACK, width), np.nan))

    def advance(self, state: FleetState, table: Floats) -> tuple[FleetState, Prediction]:
        last_rows = np.vstack([state.last_rows, table[-LOOK_BACK:]])[-LOOK_BACK:]
        table = np.where(spikes(table, self.airframe, self.airframe.rate_hz, state.last_rows), np.nan, table)
        with single_threaded():
            flown = Flown.of(table, self.airframe, self.population)
            if self.own and state.trim:
                trim, gauges, evidence = self.own.compare(state.trim, flown)
            else:
                gauges = _band(np.tensordot(flown.features, self.population.gauges, 1))
                trim, evidence = None, Evidence.none(*flown.readings.shape)
            readings = flown.readings
            known = np.where(np.isnan(readings), gauges[0], readings).astype(np.float32)
            stress_pa = self._stress_pa(flown.features, known)
        aloft = state.aloft
        wear: tuple[Wear, ...] = ()
        if self._logbook:
            beyond = np.asarray(flown.outside.any(axis=1))
            aloft, wear = self._logbook.enter(aloft, stress_pa, flown.flying, flown.idle, beyond)
        hottest = np.abs(stress_pa.mean(axis=2)).argmax(axis=1)
        stress = _band(stress_pa[np.arange(len(table)), hottest, None] / PA_PER_MPA)
        mean, low, high = np.concatenate([gauges, stress], axis=2)

        def picture(last: int) -> Picture | None:
            first = max(0, last + 1 - BLOCK_SAMPLES)
            worst = first + int(np.nan_to_num(np.abs(mean[first : last + 1, -1]), nan=-1).argmax())
            return self._picture(flown.features[worst], known[worst]) if flown.flying[worst] else None

        return FleetState(trim, aloft, last_rows), Prediction(
            np.pad(readings, ((0, 0), (0, 1)), constant_values=np.nan),
            mean,
            low,
            high,
            np.zeros((len(table), 0)),
            **evidence._asdict(),
            driven=True,
            reach=np.zeros(len(table)),
            outside=flown.outside,
            idle=flown.idle,
            picture=picture,
            wear=wear,
        )

    def _stress_pa(self, features: Floats, readings: Floats) -> Floats:
        """(samples, hot spots, draws). With gauges, each draw is moved to agree with them."""
        population, airframe = self.population, self.airframe
        scale = (airframe.stress_concentration * population.modulus_pa / MICROSTRAIN).astype(np.float32)
        if not self.own:
            return np.tensordot(features, population.spots * scale, 1)
        gain, rest = population.spot_gain, self.own.rest_microstrain
        stress_pa = np.tensordot(features, self._unseen, 1)
        strains = readings - self.own.zero_microstrain
        stress_pa += ((strains if rest is None else strains - rest) @ gain)[..., None]
        stress_pa *= scale
        return stress_pa if rest is None else stress_pa + np.float32(airframe.rest_stress_pa)

    @cached_property
    def _unseen(self) -> Floats:
        """The part of each draw's hot-spot stress that the gauges do not show."""
        population = self.population
        seen: Floats = np.einsum("tgd,gs->tsd", population.gauges, population.spot_gain)
        return population.spots - seen

    @cached_property
    def _logbook(self) -> Logbook | None:
        airframe, spots = self.airframe, self.population.spots * self.population.modulus_pa
        if not airframe.curve:
            return None
        # A thinner tube is stressed more at rest too, as it is by whichever condition counts most.
        slopes = spots[1 + np.abs(spots[1:].mean(axis=2)).max(axis=1).argmax()]
        shares = 1.0 if self.own else (slopes / slopes.mean(axis=1, keepdims=True)).ravel()
        return Logbook(airframe.curve, shares * airframe.rest_stress_pa, airframe.rate_hz, bool(self.own))

    def _picture(self, features: Floats, readings: Floats) -> Picture:
        population = self.population
        stress = features @ population.surface
        if self.own:
            strains = readings - self.own.zero_microstrain
            stress += (strains - features @ population.gauges.mean(axis=2)) @ population.surface_gain
        stress *= population.modulus_pa.mean() / MICROSTRAIN / PA_PER_MPA
        return Picture(
            "Axial stress in the tube",
            "MPa",
            Axis("along the tube", "m", population.positions_m),
            Axis("around, from the top", "deg", population.angles_deg),
            stress.reshape(len(population.positions_m), -1),
            signed=True,
            sensors=tuple(
                (each.name, each.position_m, each.angle_deg % 360) for each in self.airframe.gauges
            ),
        )


def _band(draws: Floats) -> Floats:
    """From (samples, names, draws): the mean and the 95 % interval, as (3, samples, names)."""
    ordered, rank = np.sort(draws, axis=2), int(MISS_RATE / 2 * (DRAWS + 1)) - 1
    return np.array([draws.mean(axis=2), ordered[..., rank], ordered[..., -1 - rank]])
