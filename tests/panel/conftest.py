import pytest

from simulators.panel import Body, PanelRun, reference_panel
from twin.models.multiscale.panel.scatter import Scatter
from twin.multiscale.panel import fit_panel


@pytest.fixture(scope="session")
def panel():
    return reference_panel()


@pytest.fixture(scope="session")
def scatter(panel):
    return Scatter.of(panel)


@pytest.fixture(scope="session")
def body(panel):
    return Body(panel, 7)


@pytest.fixture(scope="session")
def baseline(body):
    return PanelRun(body, 100).record(7200)


@pytest.fixture(scope="session")
def model(panel, baseline, scatter):
    return fit_panel(panel, [baseline], scatter=scatter)
