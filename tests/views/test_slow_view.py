import numpy as np
from scipy import signal

import twin
from twin.outputs.plots.plot_data import PlotData


def test_only_a_twin_that_tests_spectra_gets_their_card():
    noise = np.random.default_rng(0).standard_normal(6000)
    recordings = [
        twin.Recording({"flow": 30 + noise}, 1.0),
        twin.Recording({"a": signal.lfilter([1], [1, -1.6, 0.97], noise)}, 100.0),
    ]
    slow, dynamic = (PlotData(twin.fit(each)).view(None, []) for each in recordings)
    assert slow["judges"] and not slow["spectra"] and dynamic["spectra"]
