"""The simulated cluster: nodes, schedulers, tasks, workloads, faults and monitors.

The names here are what you need to write a scheduler or a fault of your own. A `Scheduler` ranks a
job from its `TaskSpec` and its `Level`. A `Fault` returns an `Effect` for each of its victims.
"""

from qosdx.sim.effect import Effect
from qosdx.sim.faults.fault import Fault
from qosdx.sim.schedulers import Scheduler
from qosdx.system.spec import Level, TaskSpec

__all__ = ["Effect", "Fault", "Level", "Scheduler", "TaskSpec"]
