"""Where recordings come from: files, folders and InfluxDB, trimmed to a span of time."""
