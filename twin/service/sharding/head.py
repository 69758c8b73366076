"""Decides whether a monitor judges in its own process, and else sets its workers to work."""

from collections.abc import Callable
from contextlib import ExitStack

from twin.alarms.alarm import Alarm, Change
from twin.compute.pool import cores
from twin.errors import InputError
from twin.outputs.mqtt import MqttOutput
from twin.service.config import Config, about
from twin.service.notices.beacons import show_statuses
from twin.service.notices.subscribers import build_subscribers
from twin.service.sharding.crew import Crew
from twin.service.sharding.moving import Mover
from twin.service.sharding.nodes import Cluster
from twin.service.sharding.plan import workers_for
from twin.service.sharding.post import Hire
from twin.service.sharding.processes import Process
from twin.service.threads import Threads


def start_crew(
    config: Config,
    stack: ExitStack,
    threads: Threads,
    on_change: Callable[[Alarm, Change], None] | None,
    interrupted: Callable[[], bool],
) -> Crew | None:
    """None if the monitor is to be alone. InterruptedError once `interrupted` is true."""
    hire: Hire = Process
    with about("mqtt"):
        broker = config.mqtt.broker() if config.mqtt else None
    if config.ray:
        cluster = stack.enter_context(Cluster.joined(config.ray))
        if not (nodes := cluster.cores()):
            raise InputError(f"no node of the Ray cluster at {config.ray} has a core")
        hire, workers = cluster.hire, workers_for(config, lambda: int(sum(nodes.values())), len(nodes))
    else:
        workers = workers_for(config, cores)
    if not (jobs := Mover(config, hire, interrupted).jobs_for(workers)):
        return None
    for subscriber in build_subscribers(config, monitoring=True):
        if isinstance(output := subscriber.sink, MqttOutput):  # It is the head that is online or offline.
            stack.callback(output.close)
            shower = threads.start("status", show_statuses, output, subscriber.follows, list, threads.ending)
            stack.callback(shower.join, 1.0)
    crew = Crew(jobs, hire, stack, threads, on_change)
    crew.wait_started(interrupted)
    if broker:
        threads.start("broker", crew.announce_subscriptions, str(broker))
    return crew
