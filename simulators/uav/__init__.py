"""A fleet of small fixed-wing aircraft whose composite wings are joined by an aluminium tube."""

from simulators.uav.airframe_file import write_airframe
from simulators.uav.design import CONDITIONS, ENVELOPE, GAUGES, TUBE
from simulators.uav.flight import RATE_HZ, Flight, fly
from simulators.uav.population import Airframe, DataSet, conditions, data_set, fields

__all__ = [
    "CONDITIONS",
    "ENVELOPE",
    "GAUGES",
    "RATE_HZ",
    "TUBE",
    "Airframe",
    "DataSet",
    "Flight",
    "conditions",
    "data_set",
    "fields",
    "fly",
    "write_airframe",
]
