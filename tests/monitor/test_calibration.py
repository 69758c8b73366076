from pathlib import Path

import numpy as np

import twin
from twin import storage
from twin.detect.baseline import Setting
from twin.models import protocol


def test_a_baseline_too_long_to_keep_gives_the_same_detector(monkeypatch):
    model, seen = twin.load(Path(__file__).parent / "released/3.twin"), []
    noise = np.random.default_rng(0).normal(size=(20_000, 2))
    outputs, heat = model.sensors.mean[:2] + model.sensors.deviation[:2] * noise, np.full(len(noise), 15)
    table = np.column_stack([outputs, heat])
    names = model.outputs
    setting = Setting(model.rate_hz, 256, 0, 4.0, 1.0, 0.0, 1.0, names, names, model.twin.sensitivities)

    def watcher(_, blocks):
        seen.append(len(blocks.levels))

    def rule():
        return storage.checksum(protocol.calibrate_on(model.twin, [table], setting, 720, watcher).rule)

    kept = rule()
    monkeypatch.setattr(protocol, "KEPT_BYTES", 0)
    assert rule() == kept and sum(seen) == 2 * (len(table) // 256)
