"""The resource manager, after QARMA: repository, detector, planner and enactor.

The names here are what a detector or a manager of your own needs.
"""

from qosdx.rms.actions import Action, Plan
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.detectors import Detector
from qosdx.rms.observe.snapshot import FEATURES
from qosdx.rms.plan.managers import Manager
from qosdx.rms.repository import Repository

__all__ = ["FEATURES", "Action", "Alarm", "Detector", "Manager", "Plan", "Repository"]
