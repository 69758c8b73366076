"""The fleet twin: a field that varies from airframe to airframe, its gauges and its fatigue."""
