"""From the estimates for each task to the load of each node. It runs compiled.

In a table of hosts, the index after the last node stands for none.
"""

import math
from typing import NamedTuple

import numpy as np

from qosdx.core.compiling import Compiled
from qosdx.rms.declared import DeclaredNodes

CPU, MEMORY, CORE, _SPIN = range(4)  # the rows that `add_up` fills; the last is scratch
ROWS = 4


class Estimated(NamedTuple):
    """The estimates that make up a load."""

    work: np.ndarray  # by task
    spin_cpu: np.ndarray
    leak_mb: np.ndarray
    slowness: np.ndarray  # by node
    foreign_cpu: np.ndarray


@Compiled
def add_up(
    nodes: DeclaredNodes,
    hosts: np.ndarray,
    task_cpu: np.ndarray,
    node_mb: np.ndarray,
    estimated: Estimated,
    loads: np.ndarray,
) -> None:
    """Declared use times the estimated factors, plus the estimated waste. `loads` starts at zero.

    CORE is the load of the core that runs the node's largest replica, if it has several cores.
    """
    for task in range(len(task_cpu)):
        cpu = task_cpu[task] * estimated.work[task]
        for rank in range(hosts.shape[1]):
            node = hosts[task, rank]
            if node == len(node_mb):
                break
            loads[CPU, node] += cpu
            loads[CORE, node] = max(loads[CORE, node], cpu)
            if rank == 0:  # spin and leaks live in the first replica
                loads[_SPIN, node] += estimated.spin_cpu[task]
                loads[MEMORY, node] += estimated.leak_mb[task]
    for node in range(len(node_mb)):
        slowness, foreign = estimated.slowness[node], estimated.foreign_cpu[node]
        capacity, cores = nodes.capacity[node], nodes.cores[node]
        loads[CPU, node] = (loads[CPU, node] * slowness + loads[_SPIN, node]) / capacity + foreign
        loads[MEMORY, node] = (node_mb[node] + loads[MEMORY, node]) / nodes.memory_mb[node]
        largest = loads[CORE, node] * slowness / capacity * cores + foreign
        loads[CORE, node] = largest if cores > 1 else 0.0


@Compiled
def find_slack(
    nodes: DeclaredNodes,
    hosts: np.ndarray,
    task_cpu: np.ndarray,
    step_cpu: np.ndarray,
    estimated: Estimated,
    free_cpu: np.ndarray,
    full_core: float,
    found: np.ndarray,
) -> None:
    """Mark the first node of each task whose step to its next level fits on all its nodes."""
    for task in range(len(step_cpu)):
        if step_cpu[task] == math.inf or hosts[task, 0] == len(found):
            continue
        fits, work = True, estimated.work[task]
        for rank in range(hosts.shape[1]):
            node = hosts[task, rank]
            if node == len(found):
                break
            delivers, cores = nodes.capacity[node] / estimated.slowness[node], nodes.cores[node]
            fits &= step_cpu[task] * work < free_cpu[node] * delivers
            in_core = (full_core - estimated.foreign_cpu[node]) * delivers / cores
            fits &= cores == 1 or (task_cpu[task] + step_cpu[task]) * work < in_core
        if fits:
            found[hosts[task, 0]] = True
