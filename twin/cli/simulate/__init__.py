"""Simulated structures, to files or over MQTT."""
