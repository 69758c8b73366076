"""Grafana dashboards over the series that twin writes to InfluxDB."""
