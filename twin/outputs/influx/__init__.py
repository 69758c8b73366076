"""Series for InfluxDB 1.x, 2.x and 3."""

from twin.outputs.influx.lines import alarm_lines, fatigue_line, report_lines
from twin.outputs.influx.replay import replay_writer
from twin.outputs.influx.sink import InfluxSink

__all__ = ["InfluxSink", "alarm_lines", "fatigue_line", "replay_writer", "report_lines"]
