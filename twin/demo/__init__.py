"""The whole chain in one process: simulator, broker, twin, alarm and dashboard."""
