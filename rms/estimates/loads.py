"""Adds up the estimates for each task into the load of each node. This code runs compiled.

A *load* is a demand as a share of the node's capacity, so it can exceed 1. A table of *hosts* has a
row for each task, with the nodes of its replicas. The row is padded with the index after the last
node, which stands for no node.
"""

import math
from typing import NamedTuple

import numpy as np

from qosdx.core.compiling import Compiled
from qosdx.rms.declared import DeclaredNodes

# `add_up` fills these rows. The last is only its working space.
CPU, MEMORY, CORE, _SPIN = range(4)
ROWS = 4


class Estimated(NamedTuple):
    """The estimates that make up a load."""

    work: np.ndarray  # Each task's jobs cost this multiple of the declared cost.
    spin_cpu: np.ndarray  # Each task uses this much CPU outside its jobs, in cores of speed 1.
    leak_mb: np.ndarray  # Each task holds this much memory beyond its declaration.
    slowness: np.ndarray  # Each node takes this multiple of the declared time.
    foreign_cpu: np.ndarray  # Other processes take this share of each node's CPU.


@Compiled
def add_up(
    nodes: DeclaredNodes,
    hosts: np.ndarray,
    task_cpu: np.ndarray,
    node_mb: np.ndarray,
    estimated: Estimated,
    loads: np.ndarray,
) -> None:
    """Compute each node's loads: its declared use times the estimated factors, plus the waste.

    Args:
        nodes: The nodes' declared capacities.
        hosts: The table of each task's nodes.
        task_cpu: The declared CPU of one replica of each task, in cores of speed 1.
        node_mb: The memory that each node's tasks declare.
        estimated: The estimated factors and waste.
        loads: An array of zeros with `ROWS` rows and a column for each node, which receives the
            result. The row `CORE` is the load of the core that runs the node's largest replica, and
            is 0 on a node with one core.
    """
    for task in range(len(task_cpu)):
        cpu = task_cpu[task] * estimated.work[task]
        for rank in range(hosts.shape[1]):
            node = hosts[task, rank]
            if node == len(node_mb):
                break
            loads[CPU, node] += cpu
            loads[CORE, node] = max(loads[CORE, node], cpu)
            if rank == 0:  # Only a task's first replica spins or leaks.
                loads[_SPIN, node] += estimated.spin_cpu[task]
                loads[MEMORY, node] += estimated.leak_mb[task]
    for node in range(len(node_mb)):
        slowness, foreign = estimated.slowness[node], estimated.foreign_cpu[node]
        capacity, cores = nodes.capacity[node], nodes.cores[node]
        demand = loads[CPU, node] * slowness + loads[_SPIN, node]
        loads[CPU, node] = demand / capacity + foreign
        used_mb = node_mb[node] + loads[MEMORY, node]
        loads[MEMORY, node] = used_mb / nodes.memory_mb[node]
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
    """Mark the first node of each task whose next level fits on all of the task's nodes.

    Args:
        nodes: The nodes' declared capacities.
        hosts: The table of each task's nodes.
        task_cpu: The declared CPU of one replica of each task, in cores of speed 1.
        step_cpu: The CPU that the next level adds to that, or infinity at the top level.
        estimated: The estimated factors and waste.
        free_cpu: The share of each node's CPU that a higher level may take.
        full_core: The share of one core that may be filled, on a node with several.
        found: An array by node, all false, which receives the marks.
    """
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
