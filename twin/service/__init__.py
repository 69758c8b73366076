"""The live monitor: configuration, the broker connection, and the workers between it and the outputs."""
