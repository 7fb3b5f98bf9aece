"""What a replica would ask of a node, and earn there, at each of its levels. It runs compiled."""

from typing import Any, NamedTuple

import numpy as np

from qosdx.core.compiling import Compiled, inlined, record
from qosdx.rms.declared import DeclaredTasks
from qosdx.rms.plan.potential import CPU, MEMORY, NONE, STAKE, UTILITY, potential


class PlannedReplica(NamedTuple):
    """One copy of a task, as it is or as it would be after an action."""

    task: int
    of_how_many: int
    first: bool  # spin and leaks live in the first replica
    restarted: bool  # and are gone after a restart
    cured: bool  # as is any excess that the monitors cannot itemise


NOBODY = PlannedReplica(NONE, 1, False, False, False)
REPLICAS = np.dtype(record(PlannedReplica))


class Figures(NamedTuple):
    """What is known of every task."""

    declared: DeclaredTasks
    declared_cpu: np.ndarray  # of one replica, at its present level
    replicas: np.ndarray  # at present
    work: np.ndarray
    spin_cpu: np.ndarray
    itemised: np.ndarray
    fixed_share: np.ndarray  # of its excess, which is believed to ignore its level
    leak_mb: np.ndarray  # at the end of the horizon


class Site(NamedTuple):
    """What is known of one node. `claims` has a row for each resident, and one for a newcomer."""

    residents: Any  # rows of REPLICAS
    claims: Any  # by row, kind of amount and level
    capacity: float
    memory_mb: float
    slowness: float
    room_cpu: float
    room_memory: float
    core: float  # one core's share of the node; infinite if it has no others, and needs no limit
    room_in_core: float


@Compiled
def measure_residents(figures: Figures, site: Site) -> float:
    """Fill in their claims, and return the node's potential."""
    for row in range(len(site.residents)):
        _measure(figures, site, site.residents[row], row)
    return potential(site.claims, len(site.residents), NONE, site.room_cpu, site.room_memory)


@Compiled
def potential_with(figures: Figures, site: Site, gone: int, newcomer: PlannedReplica) -> float:
    """The node's potential without the task that is `gone`, and with the newcomer."""
    rows, skipped = _exchange(figures, site, gone, newcomer)
    return potential(site.claims, rows, skipped, site.room_cpu, site.room_memory)


@Compiled
def left_with(
    figures: Figures, site: Site, gone: int, newcomer: PlannedReplica, level: int
) -> tuple[float, float]:
    """The same for what would be left of its CPU and memory, with every task at one level."""
    rows, skipped = _exchange(figures, site, gone, newcomer)
    cpu, memory = site.room_cpu, site.room_memory
    for row in range(rows):
        if row != skipped:
            cpu -= site.claims[row, CPU, level]
            memory -= site.claims[row, MEMORY, level]
    return cpu, memory


@inlined
def _exchange(figures: Figures, site: Site, gone: int, newcomer: PlannedReplica) -> tuple[int, int]:
    """Measure the newcomer. Returns how many rows are in use, and the one to skip."""
    rows, skipped = len(site.residents), NONE
    for row in range(rows):
        if site.residents[row].task == gone:
            skipped = row
    if newcomer.task == NONE:
        return rows, skipped
    _measure(figures, site, newcomer, rows)
    return rows + 1, skipped


@inlined
def _measure(figures: Figures, site: Site, replica: PlannedReplica, row: int) -> None:
    """Its claim at each level: the declared one, corrected by the estimates."""
    declared, claims = figures.declared, site.claims
    task, replicas = replica.task, replica.of_how_many
    work, spin, guessed = work_and_spin(figures, task, replica.cured)
    spin_cpu = leak_mb = 0.0
    if replica.first and not replica.restarted:
        spin_cpu = (spin + guessed) / site.capacity
        leak_mb = figures.leak_mb[task]
    elif replica.first:
        spin_cpu = guessed / site.capacity
    scale = work * declared.share[replicas] * site.slowness / site.capacity
    top, served = claims.shape[2] - 1, 0
    for level in range(top + 1):
        # A replica runs on one core at a time. A level that needs more is no better than the last.
        if declared.cpu[task, level] * scale <= site.room_in_core:
            served = level
        job_cpu, utility = declared.cpu[task, served] * scale, declared.utility[task, served]
        if job_cpu > site.core:  # at its lowest level too, so it misses its deadlines
            job_cpu, utility = site.core, declared.utility[task, top] - declared.stake[task]
        claims[row, CPU, level] = job_cpu + spin_cpu
        claims[row, MEMORY, level] = (declared.memory_mb[task, served] + leak_mb) / site.memory_mb
        claims[row, UTILITY, level] = utility / replicas
        claims[row, STAKE, level] = declared.stake[task] / replicas


@inlined
def work_and_spin(figures: Figures, task: int, cured: bool) -> tuple[float, float, float]:
    """The factor on its declared CPU; and what it uses at any level, measured and believed."""
    work, spin = figures.work[task], figures.spin_cpu[task]
    declared, replicas = figures.declared_cpu[task], figures.replicas[task]
    if figures.itemised[task]:
        return work, spin, 0.0
    # With totals alone, any excess may be work, or may go with a restart.
    if spin and replicas:  # a waiting task has no process yet
        work += spin / declared / replicas
    if cured:
        return min(work, 1.0), 0.0, 0.0
    fixed = figures.fixed_share[task] * max(0.0, work - 1)
    return work - fixed, 0.0, fixed * declared * replicas
