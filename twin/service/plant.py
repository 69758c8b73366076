"""The assets that one engine watches: those configured, those of fleets once heard, and their baselines."""

import logging
from collections import defaultdict
from functools import partial
from itertools import cycle, islice

import numpy as np

from twin.alarms.journal import Journal
from twin.alarms.limits import check_limits
from twin.alarms.outbox import Outbox
from twin.alarms.wording import printable
from twin.compute.devices import Place
from twin.compute.together import FULL_BATCH, together
from twin.models import Model
from twin.monitor import Monitor
from twin.outputs.influx import fatigue_line
from twin.service.asset import Asset
from twin.service.clock import Clock
from twin.service.config import Config, about
from twin.service.link import Message
from twin.service.notices.subscribers import DATABASE
from twin.service.routing import Routes
from twin.service.samples.intake import decoder_for
from twin.service.settings import AssetSettings
from twin.service.store.baselines import Baselines, loader

_log = logging.getLogger(__name__)


class Plant:
    def __init__(self, config: Config, journal: Journal, clock: Clock, routes: Routes) -> None:
        self._config, self._journal, self._clock, self._routes = config, journal, clock, routes
        self._baselines = Baselines(journal, clock.wall)
        self._load = loader()
        self.assets: dict[str, Asset] = {}
        self.logged: dict[Asset, None] = {}
        """Those whose intake has had something to save. The engine empties it."""
        routes.recall(journal)
        ours = [each for each in config.assets if each.is_fleet or each.name in routes.assets]
        self._configured = list(map(self._checked, ours))
        with journal.transaction():
            for settings in routes.assets.values():
                self._add(settings, self._baselines.at_start(settings, self._load(settings.model)))
            self._baseline_id = journal.value("SELECT max(id) FROM baselines") or 0
        self._admitted_baselines: set[int] = set()

    def warm_up(self, device: Place) -> None:
        """The first steps load the compiled kernels, which must not hold up the first messages."""
        kinds: dict[type, dict[str, Model]] = defaultdict(dict)
        for model in self._configured + [asset.model for asset in self.assets.values()]:
            kinds[type(model.twin)][model.fingerprint] = model
        for models in kinds.values():
            for jobs in 1, FULL_BATCH["cpu"]:
                together([partial(_step, model) for model in islice(cycle(models.values()), jobs)], device)

    def admit(self, settings: AssetSettings, message: Message) -> Asset | None:
        """A fleet's asset, when it is first heard. Within a transaction."""
        explains = message.topic.endswith("/metadata") or "BIRTH/" in message.topic
        if (message.retained and not explains) or not message.payload or "DEATH/" in message.topic:
            return None
        if not self._routes.admit(settings, message.topic, self._journal):
            return None
        before = self._baselines.current(settings.name)
        model = self._baselines.at_start(settings, self._load(settings.model))
        if (baseline := self._baselines.current(settings.name)) and (not before or baseline.id != before.id):
            self._admitted_baselines.add(baseline.id)
        asset = self._add(settings, model)
        asset.known_since_s = self._clock.steady()
        _log.info("%s: a new asset, first heard on %s", printable(asset.name), printable(message.topic))
        return asset

    def follow_baselines(self) -> None:
        """Take up those that another process has set. Within a transaction."""
        for baseline in self._baselines.since(self._baseline_id):
            self._baseline_id = baseline.id
            if baseline.id not in self._admitted_baselines and (former := self.assets.get(baseline.asset)):
                asset = self._add(former.settings, self._baselines.model(baseline))
                asset.intake.heard_s, asset.intake.message_s = former.intake.heard_s, former.intake.message_s
                _log.info("%s: new baseline, set by %s", asset.name, printable(baseline.set_by))

    def write_fatigue(self, asset: Asset) -> None:
        tracker = asset.tracker
        if self._config.influxdb and tracker.flights and tracker.time_s is not None:
            line = fatigue_line(asset.name, tracker.flights.total, tracker.time_s)
            Outbox(self._journal).put(DATABASE, line, self._clock.wall())

    def _checked(self, settings: AssetSettings) -> Model:
        """A fleet's mistakes show now, not when it is first heard."""
        model = self._load(settings.model)
        if settings.is_fleet:
            decoder_for(settings, model, lambda *_: None)
        with about(settings.name):
            check_limits(settings.limits, model)
        return model

    def _add(self, settings: AssetSettings, model: Model) -> Asset:
        asset = Asset(settings, model, self._config, self._journal, self._clock, self.logged.setdefault)
        self.assets[asset.name] = asset
        self.write_fatigue(asset)
        return asset


def _step(model: Model) -> None:
    Monitor(model).feed(np.zeros((model.block_samples, len(model.channels))))
