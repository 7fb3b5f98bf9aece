"""A plug-in with a fault, a detector, a manager and a scheduler. Copy it, and change what you need.

    qosdx compare first-look --plugin examples/plugin.py --manager blind --manager cautious

The four dictionaries at the end give the parts their names, which then work wherever a bundled
name does. docs/guides/extending.md explains each kind of part.
"""

import numpy as np

from qosdx.rms import Action, Plan
from qosdx.sim import Effect, Fault

SECOND = 10**9  # All times are whole nanoseconds.


class Overheating(Fault):
    """A node heats up for ten seconds. It slows down, and its cooling daemon gets busy."""

    cause = "overheating"
    strikes = "node"  # A fault can also strike a "task", a "link" or the whole "cluster".
    sizes = (0.2, 0.4)  # A random fault costs the node a share of its speed from this range.
    size_limit = 1.0  # Every size must stay below this.
    refresh_ns = SECOND  # The effect grows, so `effects` is called again each second.
    countermeasures = ("migrate", "lower_qos")  # These actions suit the fault once it is diagnosed.

    def effects(self, cluster, target, size, age_ns):
        """Return the fault's effect on its node, which grows for ten seconds and then stays.

        Args:
            cluster: The simulated cluster, in which the node is looked up.
            target: The name of the node.
            size: The share of its speed that the node has lost once it is fully hot.
            age_ns: The time since the fault began.
        """
        heat = min(1, (age_ns + SECOND) / (10 * SECOND))
        effect = Effect(speed=1 - size * heat, foreign_cpu=0.15 * heat)
        return {cluster.node_named[target]: effect}


class Wary:
    """A detector that keeps a tenth more of each node's CPU free than the threshold asks."""

    def margins(self, repository, settings):
        """Return the share of each node to keep free, in one row for CPU and one for memory.

        Args:
            repository: What the manager knows of the cluster after the latest reading.
            settings: The scenario's `[manager]` table.
        """
        nodes = len(repository.nodes)
        return np.array([np.full(nodes, 0.1), np.zeros(nodes)])


class Cautious:
    """A manager that changes one level at a time, and moves tasks only off a lost node.

    Its methods get the `repository`, which holds what was declared and what the monitors showed.
    Tasks, nodes and levels are indexes from 0, and level 0 is the lowest quality.
    """

    def plan(self, repository, alarm, first):
        """Return the actions that answer an alarm.

        A node that has stopped answering is evacuated. At any other urgent alarm, the node's least
        important task that can be lowered loses a level. At an alarm that is not urgent, the most
        important task that has room gains one.

        Args:
            repository: What the manager knows of the cluster.
            alarm: The alarm, with its `node`, its `kind`, and whether it is `urgent`.
            first: The kinds of action that suit the diagnosed cause. This manager ignores them.
        """
        here = repository.residents[alarm.node]
        if alarm.kind == "heartbeat":
            moves = [self._evacuation(repository, task, alarm.node) for task in here]
            return Plan(tuple(move for move in moves if move))

        def weight(task):
            return repository.tasks[task].weight

        if alarm.urgent:
            lowerable = [task for task in here if repository.level[task] > 0]
            if lowerable:
                task = min(lowerable, key=weight)
                action = Action("lower_qos", task, level=repository.level[task] - 1)
                return Plan((action,), candidates=len(lowerable))
        else:
            raisable = [task for task in here if self._may_rise(repository, task, alarm.node)]
            if raisable:
                task = max(raisable, key=weight)
                action = Action("raise_qos", task, level=repository.level[task] + 1)
                return Plan((action,), candidates=len(raisable))
        return Plan()

    def admit(self, repository, task):
        """Return a plan that puts a waiting task on the emptiest node, or lets it wait."""
        target = self._emptiest(repository, task)
        return Plan() if target is None else Plan((Action("admit", task, target=target),))

    def _evacuation(self, repository, task, source):
        """Return the action that moves a task off a lost node, or None if no node can take it."""
        target = self._emptiest(repository, task)
        return None if target is None else Action("evacuate", task, source, target)

    def _emptiest(self, repository, task):
        """Return the live node with the least load that the task may go to, or None."""
        spec, live = repository.tasks[task], np.flatnonzero(~repository.lost)
        if spec.pinned:  # A pinned task may run only on the nodes that were declared for it.
            live = np.intersect1d(live, spec.nodes)
        others = [node for node in live if node not in repository.hosts[task]]
        return min(others, key=lambda node: repository.cpu[node], default=None)

    def _may_rise(self, repository, task, node):
        """Return whether the task's next level fits, even if all of the node's load is its own."""
        levels, now = repository.tasks[task].levels, repository.level[task]
        if now + 1 == len(levels):
            return False
        return repository.cpu[node] * levels[now + 1].wcet_ns / levels[now].wcet_ns < 0.9


def shortest_job_first(task, level, release_ns):
    """Return a job's rank, which is its cost. Of the jobs that are ready, the lowest rank runs.

    A scheduler is such a function. It is called once for each job, at the job's release.

    Args:
        task: What was declared of the job's task, such as its `weight` and `priority`.
        level: The task's present level, with its `wcet_ns`, `period_ns` and `deadline_ns`.
        release_ns: The time of the job's release.
    """
    return level.wcet_ns


FAULTS = {"overheating": Overheating()}
# Detectors and managers are given as classes, so that each run gets an instance of its own.
DETECTORS = {"wary": Wary}
MANAGERS = {"cautious": Cautious}
SCHEDULERS = {"sjf": shortest_job_first}
