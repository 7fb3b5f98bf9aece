"""This script measures the utility of the planner's allocations, against scipy's upper bounds.

The bound comes from the exact mixed-integer linear programme (MILP) on the smallest instances, and
from its linear relaxation (LP) on the others.

All tasks are waiting at the start. The planner admits them, and then revisits every node until it
has nothing to change, for at most ten rounds. Actions are free and monitors are exact, so only the
planner's search is tested.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.planner import Planner
from qosdx.rms.plans import Plan
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management
from qosdx.sim.clock import SimulatedClock
from qosdx.system.readings import Monitoring
from qosdx.system.spec import ActionCosts, Level, NodeSpec, TaskSpec

COSTS, UTILITIES = (0.35, 0.55, 0.75, 1.0), (0.5, 0.72, 0.88, 1.0)
Instance = tuple[list[NodeSpec], list[TaskSpec]]


def instance(nodes: int, tasks: int, seed: int) -> Instance:
    """Return a random allocation problem, whose nodes differ in speed.

    At their top quality levels, the tasks need 110-170% of the nodes' CPU and 80-120% of their
    memory.
    """
    rng = np.random.default_rng(seed)
    speeds = rng.uniform(0.7, 1.3, nodes)
    cpu, memory = rng.lognormal(0, 0.35, (2, tasks))
    cpu *= rng.uniform(1.1, 1.7) * speeds.sum() / cpu.sum()
    memory *= rng.uniform(0.8, 1.2) * 1024 * nodes / memory.sum()
    specs = []  # Late jobs run on, so that the planner too treats capacity as a hard limit.
    for index in range(tasks):
        levels = tuple(
            Level(int(cpu[index] * cost * 1e8), 10**8, 10**8, memory[index] * (1 + cost) / 2, worth)
            for cost, worth in zip(COSTS, UTILITIES, strict=True)
        )
        specs.append(
            TaskSpec(f"t{index}", levels, (0,), 3, weight=rng.uniform(1, 5), abort_on_miss=False)
        )
    return [NodeSpec(f"n{index}", speed=speed) for index, speed in enumerate(speeds)], specs


def planned(problem: Instance, exhaustive: bool = False) -> float:
    """Return the utility of the planner's allocation.

    The planner may exceed a limit slightly where that pays. The bound may not, so such a node is
    then brought within its limits, by lowering its lightest task or else removing that.
    """
    nodes, tasks = problem
    free = ActionCosts.model_validate({"migration": "0s", "max_replicas": 1})
    settings = Management.model_validate({"overload": 1.0, "headroom": 0.0})
    known = Repository(SimulatedClock(), nodes, tasks, free, Monitoring(), settings)
    planner = Planner(exhaustive=exhaustive)

    def apply(plan: Plan) -> bool:
        for action in plan.actions:
            level = action.level if action.traits.sets_level else known.level[action.task]
            hosts = action.applied_to(known.hosts[action.task])
            known.allocation.place(action.task, level, hosts, time_ns=0)
        return bool(plan.actions)

    for _ in range(10):
        waiting = [task for task in range(len(tasks)) if not known.hosts[task]]
        # The heaviest weights come first, which is how the manager's service orders these tasks.
        waiting.sort(key=lambda task: -tasks[task].weight)
        changes = [apply(planner.admit(known, task)) for task in waiting]
        for node in range(len(nodes)):
            changes.append(apply(planner.plan(known, Alarm(0, node, "overload"), None)))
        if not any(changes):
            break
    for node in range(len(nodes)):
        while max(known.cpu[node], known.memory[node]) > 1 + 1e-9:
            task = min(known.residents[node], key=lambda t: (not known.level[t], tasks[t].weight))
            level = known.level[task]
            known.allocation.place(task, max(0, level - 1), (node,) if level else (), time_ns=0)
    placed = (index for index in range(len(tasks)) if known.hosts[index])
    return sum(tasks[i].weight * tasks[i].levels[known.level[i]].utility for i in placed)


def bound(problem: Instance, exact: bool) -> float:
    """Return an upper bound on the utility, from the MILP if `exact` and else from its relaxation.

    The programme has one variable for each combination of task, level and node.
    """
    nodes, tasks = problem
    choices = [
        (t, level, n)
        for t, task in enumerate(tasks)
        for level in task.levels
        for n in range(len(nodes))
    ]
    rows = sparse.lil_array((len(tasks) + 2 * len(nodes), len(choices)))
    for column, (t, level, n) in enumerate(choices):
        rows[t, column] = 1
        rows[len(tasks) + 2 * n, column] = level.cpu / nodes[n].speed
        rows[len(tasks) + 2 * n + 1, column] = level.memory_mb / nodes[n].memory_mb
    worth = np.array([tasks[t].weight * level.utility for t, level, _ in choices])
    with _quiet():
        solved = milp(
            -worth,
            constraints=LinearConstraint(rows.tocsr(), ub=1),
            integrality=int(exact),
            bounds=Bounds(0, 1),
            options={"mip_rel_gap": 0.005},
        )
    # The MILP solver may stop 0.5% short of the optimum. Its dual bound is never below the optimum.
    return float(-(solved.mip_dual_bound if exact else solved.fun))


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the HiGHS solver, which bypasses `sys.stdout` and writes to file descriptor 1."""
    sys.stdout.flush()
    kept, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
        os.close(nowhere)


def main() -> None:
    print("| Nodes x tasks | Bound | Instances | blind: mean, worst | exhaustive: mean, worst |")
    print("|---|---|---|---|---|")
    for nodes, tasks, count in ((4, 12, 20), (8, 40, 20), (32, 160, 5)):
        problems = [instance(nodes, tasks, seed) for seed in range(1000, 1000 + count)]
        best = np.array([bound(problem, exact=nodes == 4) for problem in problems])
        shares = [[planned(p, exhaustive) for p in problems] / best for exhaustive in (False, True)]
        cells = " | ".join(f"{share.mean():.1%}, {share.min():.1%}" for share in shares)
        print(f"| {nodes} x {tasks} | {'MILP' if nodes == 4 else 'LP'} | {count} | {cells} |")


if __name__ == "__main__":
    main()
