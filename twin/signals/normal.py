"""Factors of the normal law."""

DEVIATIONS_95 = 1.96
"""The half width of a 95 % interval."""
SIGMA_PER_MEDIAN = 1.4826
"""The standard deviation over the median distance from the middle."""
