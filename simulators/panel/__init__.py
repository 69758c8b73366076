"""A heated composite panel with a few thermocouples, which can disbond."""

from simulators.panel.body import Body, Disbond
from simulators.panel.rig import DESCRIPTION, PanelRun, reference_panel

__all__ = ["DESCRIPTION", "Body", "Disbond", "PanelRun", "reference_panel"]
