"""A fleet of small fixed-wing aircraft whose composite wings are joined by an aluminium tube."""

from simulators.uav.design import CONDITIONS, ENVELOPE, GAUGES, TUBE
from simulators.uav.population import Airframe, DataSet, conditions, data_set, fields

__all__ = [
    "CONDITIONS",
    "ENVELOPE",
    "GAUGES",
    "TUBE",
    "Airframe",
    "DataSet",
    "conditions",
    "data_set",
    "fields",
]
