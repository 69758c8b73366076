"""Series for InfluxDB 1.x, 2.x and 3."""

from twin.outputs.influx.lines import alarm_lines, report_lines
from twin.outputs.influx.replay import replay_writer
from twin.outputs.influx.sink import InfluxSink

__all__ = ["InfluxSink", "alarm_lines", "replay_writer", "report_lines"]
