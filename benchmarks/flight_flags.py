"""What `twin flights` finds in made-up fleets, and how often it flags a healthy flight."""

import tempfile
from pathlib import Path

from tests.flights.fleets import FAULTS, flagged, fleet

FLIGHTS, SECONDS = 12, 120


def main():
    print("| logs | planted faults found | healthy flights flagged |\n|---|---|---|")
    for seed, suffix in enumerate((".bin", ".ulg", ".tlog"), 100):
        planted, missed, healthy, wrong = 0, [], 0, []
        for place, vehicle in enumerate(("plane", "vtol", "multicopter")):
            faults = [name for name in FAULTS if (name, vehicle) != ("overspeed", "multicopter")]
            sorties = fleet(10 * seed + place, vehicle, [*faults, None, None, None], FLIGHTS, SECONDS)
            with tempfile.TemporaryDirectory() as folder:
                found = flagged(Path(folder), sorties, suffix)
            missed += [
                fault for n, fault in enumerate(faults) if fault not in found.pop((n, FLIGHTS - 1), ())
            ]
            planted, healthy = planted + len(faults), healthy + len(sorties) - len(faults)
            wrong += [" and ".join(sorted(kinds)) for kinds in found.values()]
        misses, flags = (f" ({', '.join(names)})" * bool(names) for names in (missed, wrong))
        print(
            f"| {suffix} | {planted - len(missed)} of {planted}{misses} | {len(wrong)} of {healthy}{flags} |"
        )


if __name__ == "__main__":
    main()
