"""A cluster of two nodes in a few lines, which uses nothing of the simulator or of SimPy.

It has no jobs. A task uses the CPU that it declares, times its `work`, and actions take a second.
"""

import heapq
from itertools import count

import numpy as np

from qosdx.rms import Planner, Repository
from qosdx.rms.service import Service
from qosdx.rms.settings import Management
from qosdx.system.clock import Phase
from qosdx.system.readings import Monitoring, Readings, TaskReadings
from qosdx.system.spec import ActionCosts, Level, NodeSpec, TaskSpec

SECOND = 10**9
LEVELS = (Level(SECOND // 10, SECOND, SECOND, utility=0.3), Level(SECOND // 4, SECOND, SECOND))
NODES = [NodeSpec("left"), NodeSpec("right")]
# The left node is at 75%, and the right one at 25%.
TASKS = [TaskSpec(name, LEVELS, (int(name == "d"),), level=1) for name in "abcd"]


class FakeClock:
    def __init__(self):
        self.now_ns, self._queue, self._order = 0, [], count()

    def after(self, delay_ns, phase):
        return self.now_ns + delay_ns, phase

    def process(self, generator, when=None):
        heapq.heappush(self._queue, (*(when or (self.now_ns, 0)), next(self._order), generator))

    def run_until(self, time_s):
        while self._queue[0][0] <= time_s * SECOND:
            self.now_ns, _, _, generator = heapq.heappop(self._queue)
            if when := next(generator, None):
                self.process(generator, when)


class FakeCluster:
    """It is the manager's actuators too. `done` lists the actions that have ended."""

    def __init__(self, settings=None, manager=None, diagnose=None, countermeasures=None):
        self.clock, self.done = FakeClock(), []
        self.hosts, self.level = [task.nodes for task in TASKS], [task.level for task in TASKS]
        self.work, self.up = np.ones(len(TASKS)), np.ones(len(NODES), bool)
        self.repository = Repository(
            self.clock,
            NODES,
            TASKS,
            ActionCosts.model_validate({"migration": "1s", "restart": "1s", "max_replicas": 1}),
            Monitoring.model_validate({"detail": "plain"}),
            Management.model_validate(settings or {}),
            countermeasures=countermeasures,
        )
        manager = manager or Planner()
        self._service = Service(self.clock, self.repository, self, manager, diagnose=diagnose)
        self.clock.process(self._report())

    def carry_out(self, action):
        yield self.clock.after(SECOND, Phase.ACTION)
        self.hosts[action.task] = action.applied_to(self.hosts[action.task])
        if action.traits.sets_level:
            self.level[action.task] = action.level
        self.done.append(action)
        return True

    def demands(self):
        """Return the CPU of each task, and its node."""
        return self.work * [LEVELS[level].cpu for level in self.level], np.ravel(self.hosts)

    def _report(self):
        while True:
            yield self.clock.after(SECOND, Phase.MEASURE)
            cpu, node = self.demands()
            [task] = self.up[node].nonzero()
            no_memory = np.zeros(len(task))
            seen = TaskReadings.of(
                len(TASKS),
                task=task,
                node=node[task],
                first=np.ones(len(task), bool),
                cpu=cpu[task],
                memory_mb=no_memory,
                declared_mb=no_memory,
            )
            node_cpu = np.where(self.up, np.bincount(node, cpu, len(NODES)), np.nan)
            heard, misses = self.up.copy(), 1 - 1 / np.maximum(1, node_cpu) ** 2
            self._service.receive(Readings(self.clock.now_ns, heard, node_cpu, misses, seen))
