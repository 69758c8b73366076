import json
import re

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from twin.cli._study_rod import rod_specimen
from twin.study.ensembles import p_values
from twin.study.setting import Size
from twin.study.writing import run_study, write_study

SMALL = Size(training_s=2, test_s=2, calibration_samples=40, ensemble_s=0.5, members=20)


def test_p_values_are_scipys():
    baseline, other = np.random.default_rng(0).normal(size=(2, 6, 100)) + np.array([0, 0.3])[:, None, None]
    found = p_values(baseline, other)
    np.testing.assert_allclose(
        found["KS"], stats.ks_2samp(baseline, other, axis=1, method="asymp").pvalue, rtol=0.02
    )
    np.testing.assert_allclose(
        found["CvM"], stats.cramervonmises_2samp(baseline, other, axis=1).pvalue, rtol=0.02
    )


def test_a_small_study_finds_the_physics_and_writes_its_page(tmp_path):
    parts = run_study(rod_specimen(), SMALL, 1, lambda _: None)
    assert sum(len(part.figures) for part in parts) == 8
    # Drawing takes longer than all the rest, so only the first is.
    write_study(tmp_path, [parts[0], *(part._replace(figures={}) for part in parts[1:])], SMALL, 1)
    numbers, page = json.loads((tmp_path / "numbers.json").read_text()), (tmp_path / "index.html").read_text()
    assert numbers["integrator"]["network_from_simulation"] < 0.02
    assert numbers["integrator"]["linear_from_simulation"] > 0.1
    for found in numbers["intervals"]["by_noise"]:
        assert found["windowed_coverage"] == pytest.approx(0.95, abs=0.04) and found["coverage"] > 0.85
    rejected = {name: shares["KS time"] for name, shares in numbers["tests"]["rejected"].items()}
    assert rejected["healthy"] < 0.08 and rejected["level 1"] < rejected["level 10"] < rejected["level 20"]
    assert f"{numbers['networks']['ks_distance']:.3f}" in page
    (name,) = re.findall(r'<img src="(.+?)"', page)
    assert Image.open(tmp_path / name).format == "PNG"
