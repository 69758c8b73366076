"""Made-up fleets: airframes that differ, days that differ, and a fault on an airframe's last flight."""

from dataclasses import replace

import numpy as np

from tests.flights.logs import write
from tests.flights.made_up import Sortie
from twin.flights.review import review

FAULTS = {
    "load": lambda sortie: replace(sortie, pull_g=4.2),
    "overspeed": lambda sortie: replace(sortie, dive_m_s=27 - sortie.cruise_m_s),
    "hard-landing": lambda sortie: replace(sortie, impact_g=5, sink_m_s=3),
    "vibration": lambda sortie: replace(sortie, vibration=2.5 * sortie.vibration),
    "clipping": lambda sortie: replace(sortie, clips=150),
    "trim": lambda sortie: replace(sortie, trim_us=sortie.trim_us + 90),
}


def fleet(seed, vehicle, faults, flights, seconds):
    """By airframe and flight. All take off at the same times."""
    random, sorties = np.random.default_rng(seed), {}
    for airframe, fault in enumerate(faults):
        vibration, trim_us = 8 * random.lognormal(0, 0.25), random.normal(0, 40)
        for flight in range(flights):
            sortie = Sortie(
                int(random.integers(2**32)),
                seconds,
                vehicle,
                start_s=Sortie.start_s + 86_400 * flight,
                boot_s=random.uniform(20, 90),
                cruise_m_s=random.normal(15.5, 0.4),
                gust_g=0.1 * random.lognormal(0, 0.4),
                pull_g=random.uniform(1.3, 2.3),
                impact_g=1 + 0.6 * random.lognormal(0, 0.35),
                sink_m_s=0.6 * random.lognormal(0, 0.3),
                vibration=vibration * random.lognormal(0, 0.1),
                clips=int(random.poisson(1)),
                trim_us=trim_us + random.normal(0, 6),
            )
            sorties[airframe, flight] = FAULTS[fault](sortie) if fault and flight == flights - 1 else sortie
    return sorties


def flagged(folder, sorties, suffix):
    """The reasons to inspect, of each flight that has any."""
    for (airframe, flight), sortie in sorties.items():
        write(folder / f"uav-{airframe}" / f"{flight}{suffix}", sortie, imu_hz=4 if suffix == ".tlog" else 50)
    airframes = review([folder])["airframes"]
    assert sum(each["flight_count"] for each in airframes) == len(sorties)
    return {
        (int(airframe["name"][4:]), number): {
            each["kind"] for each in flight["reasons"] if each["level"] == "inspect"
        }
        for airframe in airframes
        for number, flight in enumerate(airframe["flights"])
        if flight["status"] == "inspect"
    }
