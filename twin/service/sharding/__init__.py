"""One monitor as several workers, each with its own assets, journal and MQTT session."""
