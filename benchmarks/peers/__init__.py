"""`twin` against other detectors, each tuned, at the same measured rate of false alarms."""
