"""A plug-in with one part of each kind. Copy it, keep what you need, and change that.

    qosdx compare first-look --plugin examples/plugin.py --manager blind --manager cautious

The four tables at the end give the parts their names. docs/extending.md explains the rest.
"""

import numpy as np

from qosdx.rms import Action, Plan
from qosdx.sim import Effect, Fault

SECOND = 10**9  # times are whole nanoseconds


class Overheating(Fault):
    """A node heats up for ten seconds. It slows down, and its cooling daemon gets busy."""

    cause = "overheating"
    strikes = "node"  # or "task", or "cluster"
    sizes = (0.2, 0.4)  # the share of its speed that the node loses in the end
    size_limit = 1.0
    refresh_ns = SECOND  # the effect grows, so ask for it again each second
    countermeasures = ("migrate", "lower_qos")  # what to try first, once it is diagnosed

    def effects(self, cluster, target, size, age_ns):
        heat = min(1, (age_ns + SECOND) / (10 * SECOND))
        effect = Effect(speed=1 - size * heat, foreign_cpu=0.15 * heat)
        return {cluster.node_named[target]: effect}


class Wary:
    """A detector that keeps a tenth more of each node's CPU free than the threshold asks."""

    def margins(self, repository, settings):
        nodes = len(repository.nodes)
        return np.array([np.full(nodes, 0.1), np.zeros(nodes)])  # CPU, then memory


class Cautious:
    """A manager that changes one level at a time, and moves tasks only off a lost node.

    It sees what the monitors showed, in `repository`. Tasks, nodes and levels are indexes from 0.
    """

    def plan(self, repository, alarm, first):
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
        target = self._emptiest(repository, task)
        return Plan() if target is None else Plan((Action("admit", task, target=target),))

    def _evacuation(self, repository, task, source):
        target = self._emptiest(repository, task)
        return None if target is None else Action("evacuate", task, source, target)

    def _emptiest(self, repository, task):
        """The live node with the least load that the task may go to, if there is one."""
        spec, live = repository.tasks[task], np.flatnonzero(~repository.lost)
        if spec.pinned:  # it runs at home, or nowhere
            live = np.intersect1d(live, spec.nodes)
        others = [node for node in live if node not in repository.hosts[task]]
        return min(others, key=lambda node: repository.cpu[node], default=None)

    def _may_rise(self, repository, task, node):
        """Whether the node could carry the next level, even if all its load were this task's."""
        levels, now = repository.tasks[task].levels, repository.level[task]
        if now + 1 == len(levels):
            return False
        return repository.cpu[node] * levels[now + 1].wcet_ns / levels[now].wcet_ns < 0.9


def shortest_job_first(task, level, release_ns):
    """A scheduler ranks each job as it is released, and the lowest rank runs."""
    return level.wcet_ns


FAULTS = {"overheating": Overheating()}
DETECTORS = {"wary": Wary}  # classes, so that each run gets an instance of its own
MANAGERS = {"cautious": Cautious}
SCHEDULERS = {"sjf": shortest_job_first}
