"""The resource manager, after QARMA: repository, detector, planner and enactor.

It imports nothing of the simulator, and meets a cluster only through `qosdx.system`. The names here
are what a detector or a manager of your own needs.
"""

from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.detectors import Detector
from qosdx.rms.plan.first_fit import FirstFit
from qosdx.rms.plan.managers import Manager
from qosdx.rms.plan.planner import Planner
from qosdx.rms.plans import Plan
from qosdx.rms.repository import Repository
from qosdx.system.actions import Action
from qosdx.system.features import AlarmFeatures

FEATURES = AlarmFeatures._fields
"""The names of what a diagnoser sees of a whole alarm, in the order of a table's columns."""

__all__ = [
    "FEATURES",
    "Action",
    "Alarm",
    "Detector",
    "FirstFit",
    "Manager",
    "Plan",
    "Planner",
    "Repository",
]
