"""The verdict on each airframe, as the plain data that every output shows."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from twin.flights.concerns import Concern, concerns, exceedances, unchecked
from twin.flights.identity import Basis, Identity
from twin.flights.intake import Intake
from twin.flights.ledger import Entry
from twin.flights.norms import Context, Peers
from twin.flights.roster import Airframe, Roster
from twin.flights.wear import WearModel
from twin.outputs.fatigue import FlightSum

Json: TypeAlias = dict[str, Any]

LOAD_LEVELS_G = (1.5, 2.0, 2.5, 3.0, 4.0)
STATUSES = ("inspect", "watch", "ok", "no-flight")
MEASURES = (
    *("highest_load_g", "lowest_load_g", "top_airspeed_m_s", "impact_g", "sink_rate_m_s"),
    *("vibration_m_s2", "vibration_scale", "clipped_samples", "trims", "imu_rate_hz", "landed"),
)
HALF_LIFE = 0.5


@dataclass
class Judge:
    roster: Roster
    models: Mapping[str, WearModel]
    intake: Intake
    entries: list[Entry]
    owners: dict[int, Identity]

    def __post_init__(self) -> None:
        self.flown: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self.flown[entry.airframe.name].append(entry)
        self.grounded = {
            log: found for log, found in self.intake.logs.items() if not found[0].contents.flights
        }
        identities = [entry.airframe for entry in self.entries] + [self.owners[log] for log in self.grounded]
        self.identities = {each.name: each for each in sorted(identities, key=lambda each: each.basis)}
        types = defaultdict[str, dict[str, list[Any]]](dict)
        for name, entries in self.flown.items():
            types[self._type(name)][name] = [entry.flight for entry in entries]
        self.peers = {name: Peers(flights) for name, flights in types.items()}

    def _type(self, name: str) -> str:
        logs = [entry.contents for entry in self.flown.get(name, ())]
        logs += [found[0].contents for log, found in self.grounded.items() if self.owners[log].name == name]
        return self.roster.entry(name).type or max((log.vehicle for log in logs), default="")

    def result(self, store: Path | None) -> Json:
        airframes = [self._airframe(identity) for identity in self.identities.values()]
        worn = sorted(
            (each for each in airframes if each["fatigue"]), key=lambda each: -each["fatigue"]["damage"]
        )
        for rank, each in enumerate(worn, 1):
            each["fatigue"]["rank"] = rank
        airframes.sort(key=lambda each: (STATUSES.index(each["status"]), each["name"]))
        return {
            "inspect": [each["name"] for each in airframes if each["status"] == "inspect"],
            "airframes": airframes,
            "no_flight": [
                {"file": str(each.path), "notes": list(each.contents.notes)}
                for found in self.grounded.values()
                for each in found
            ],
            "unread": [{"file": str(path), "reason": why} for path, why in self.intake.unread.items()],
            "store": store and str(store),
        }

    def _airframe(self, identity: Identity) -> Json:
        name, entries = identity.name, self.flown.get(identity.name, [])
        airframe, kind, earlier, flights = self.roster.entry(name), self._type(name), list[Any](), []
        for entry in entries:
            found: list[Concern] = []
            if entry.order_s >= airframe.serviced_s:
                context = Context(name, earlier, self.peers[kind])
                for view in (entry.flight, *entry.sharper):
                    known = {(each.kind, each.level) for each in found}
                    found += [
                        each
                        for each in concerns(view, airframe, context)
                        if (each.kind, each.level) not in known
                    ]
                if entry.wear and entry.wear.alarm:
                    found.append(Concern("gauges", entry.wear.alarm))
                earlier.append(entry.flight)
            flights.append(self._flight(entry, airframe, found))
        given = [each for each in flights if each["given"]]
        reasons = [
            reason | {"file": each["file"], "start": each["start"]}
            for each in given
            for reason in each["reasons"]
        ]
        fatigue, notes = self._fatigue(name, entries)
        if fatigue and fatigue["high"] >= HALF_LIFE:
            used = f"fatigue may have used {fatigue['high']:.0%} of the tube's life"
            spent = Concern("fatigue", used, "inspect" if fatigue["high"] >= 1 else "watch")
            reasons.append(vars(spent) | {"file": None, "start": None})
        if before := [each for each in flights if not each["given"] and each["status"] == "inspect"]:
            kinds = ", ".join(dict.fromkeys(reason["kind"] for each in before for reason in each["reasons"]))
            notes.append(f"{len(before)} other flight(s) in the ledger called for an inspection ({kinds})")
        if identity.basis == Basis.FILE and entries:
            notes.append("nothing tells which airframe this is; give it a folder of its own, or map it")
        peaks_g = np.concatenate([np.empty(0), *(entry.flight.load_peaks_g for entry in entries)])
        return {
            "name": name,
            "identified_by": identity.basis.name.lower().removeprefix("sub"),
            "type": kind or None,
            "status": _status(reasons) if given or reasons else "no-flight",
            "reasons": sorted(reasons, key=lambda reason: STATUSES.index(reason["level"])),
            "flight_count": len(flights),
            "hours": sum(each["seconds"] for each in flights) / 3600,
            "load_exceedances": sum(each["load_exceedances"] for each in flights),
            "peaks_above_g": {
                f"{level:g}": int(np.count_nonzero(peaks_g > level)) for level in LOAD_LEVELS_G
            },
            "fatigue": fatigue,
            "notes": notes,
            "flights": flights,
        }

    def _flight(self, entry: Entry, airframe: Airframe, found: list[Concern]) -> Json:
        flight, now, notes = entry.flight, self.intake.logs, list(entry.contents.notes)
        files = {
            log: [str(each.path) for each in now[log]] if log in now else [file]
            for log, file in entry.logs.items()
        }
        wear = entry.wear if airframe.name in self.models else None
        if why := self.intake.no_fatigue.get((entry.log, entry.number)):
            notes.append(f"no fatigue was counted: {why}")
        start = None if flight.start_s is None else datetime.fromtimestamp(flight.start_s, UTC)
        return {
            "file": files[entry.log][0],
            "also_in": files.pop(entry.log)[1:] + [file for others in files.values() for file in others],
            "given": not now or not now.keys().isdisjoint(entry.logs),
            "start": start and start.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "offset_s": flight.offset_s,
            "seconds": flight.seconds,
            "status": _status([vars(each) for each in found]),
            "reasons": [vars(each) for each in found],
            "load_exceedances": exceedances(flight, airframe),
            **{name: getattr(flight, name) for name in MEASURES},
            "fatigue": wear and vars(FlightSum().plus(wear.wear, wear.rate_hz).fatigue),
            "not_checked": unchecked(flight, airframe),
            "notes": notes + list(wear.notes if wear else ()),
        }

    def _fatigue(self, name: str, entries: list[Entry]) -> tuple[Json | None, list[str]]:
        if name not in self.models:
            return None, []
        total, wears = FlightSum(), [entry.wear for entry in entries if entry.wear]
        for each in wears:
            total = total.plus(each.wear, each.rate_hz, each.key)
        notes = []
        if uncounted := len(entries) - len(wears):
            notes.append(f"the fatigue total lacks {uncounted} flight(s) that its model has not counted")
        if stale := sum(each.model != self.models[name].digest for each in wears):
            notes.append(
                f"{stale} flight(s) were counted with another model; give their logs again to recount"
            )
        return dict(vars(total.fatigue)) if wears else None, notes


def _status(reasons: list[Json]) -> str:
    return str(min((reason["level"] for reason in reasons), key=STATUSES.index, default="ok"))
