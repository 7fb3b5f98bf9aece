"""The simulated cluster: nodes, schedulers, tasks, workloads, faults and monitors.

The names here are what a scheduler or a fault of your own needs.
"""

from qosdx.sim.effect import Effect
from qosdx.sim.faults.fault import Fault
from qosdx.sim.schedulers import Scheduler
from qosdx.system.spec import Level, TaskSpec

__all__ = ["Effect", "Fault", "Level", "Scheduler", "TaskSpec"]
