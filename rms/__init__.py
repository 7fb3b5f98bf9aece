"""The resource management system (RMS), which follows the QARMA architecture.

A *repository* holds what is known of the cluster, a *detector* decides when a node raises an alarm,
a *manager* answers each alarm with a plan, and an *enactor* carries the plan out.

This package imports nothing of the simulator, and meets a cluster only through `qosdx.system`. It
exports what you need to write a detector or a manager of your own.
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
"""The names of the features that describe a whole alarm to a diagnoser, in column order."""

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
