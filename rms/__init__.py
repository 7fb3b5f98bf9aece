"""The resource manager, after QARMA: repository, detector, planner and enactor.

The names here are what a detector or a manager of your own needs.
"""

from qosdx.rms.actions import Action, Plan
from qosdx.rms.alarms import Alarm
from qosdx.rms.detectors import Detector
from qosdx.rms.planner import Manager
from qosdx.rms.repository import Repository
from qosdx.rms.snapshot import FEATURES

__all__ = ["FEATURES", "Action", "Alarm", "Detector", "Manager", "Plan", "Repository"]
