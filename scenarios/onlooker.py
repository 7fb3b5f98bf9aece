"""Lets the lab look into a run that is under way, without changing it.

The lab may not import the simulator or the planner. So whatever it shows beyond the methods of
`Simulation` comes from here. None of this is part of the public API.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.units import SECOND
from qosdx.rms.declared import best_utility, stakes_of
from qosdx.rms.diagnose.cases import Evidence
from qosdx.scenarios.results import tables
from qosdx.scenarios.results.explanation import Explanation, explanation
from qosdx.scenarios.results.inquiries import probe_table
from qosdx.scenarios.results.run_folder import Recipe
from qosdx.scenarios.simulation import Simulation
from qosdx.scenarios.wiring.labels import cause_of, faults_on, load_under, residents_of, victims_on
from qosdx.scenarios.wiring.recorder import NodeMeters
from qosdx.system.network import NetworkSpec
from qosdx.system.readings import Readings

_RELEASED, _MISSED = NodeMeters._fields.index("released"), NodeMeters._fields.index("missed")


class Standing(NamedTuple):
    """A run's running totals since its start.

    As in the final totals, a job counts as missed once it is overdue, which means unfinished past
    its deadline.

    Attributes:
        earned_ns: The utility earned, in weighted utility times nanoseconds.
        best_ns: The utility that the same jobs would have earned on time at their top levels.
        released: The number of jobs that each node has released.
        missed: The number of jobs that have missed their deadlines on each node.
        overdue: The names of the tasks that have an overdue job.
    """

    earned_ns: float
    best_ns: float
    released: np.ndarray
    missed: np.ndarray
    overdue: frozenset[str]


class Opinion(NamedTuple):
    """One diagnosis of one task: its time, and the probability that it gave to each cause."""

    time_s: float
    probabilities: dict[str, float]


class Onlooker:
    """Follows one simulation, and answers questions about its present state.

    Args:
        simulation: A simulation that keeps `evidence`, and is still at its start.

    Attributes:
        tasks: What the scenario declares of each task, by name.
        nodes: What it declares of each node, by name.
        chains: What it declares of each chain, by name.
        network: The latency and bandwidth of the links.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._run = run = simulation._run
        self._cluster = cluster = run.cluster
        self._repository = run.service.repository
        self.tasks = {task.spec.name: task.spec for task in cluster.tasks}
        self.nodes = {node.spec.name: node.spec for node in cluster.nodes}
        self.chains = {chain.spec.name: chain.spec for chain in cluster.chains}
        self.network: NetworkSpec = self._repository.network
        # Only these tasks can have overdue jobs, because the others abort a job at its deadline.
        self._runs_late = [task for task in cluster.tasks if not task.spec.abort_on_miss]
        self._evidence: Evidence | None = None
        run.observers.append(self._keep)

    def _keep(self, readings: Readings) -> None:
        """Keep the latest readings with each task's declared CPU, before the manager changes it."""
        self._evidence = Evidence(readings, self._repository.allocation.declared_cpu.copy())

    def worth(self) -> dict[str, float]:
        """Return for each task the share of the best utility that is lost while it is down."""
        tasks, chains = list(self.tasks.values()), list(self.chains.values())
        stakes = stakes_of(tasks, chains, hard_factor=1)
        # Each stage has its whole chain at stake, so the sum takes each chain once in their place.
        whole = sum(stake for task, stake in zip(tasks, stakes, strict=True) if not task.chains)
        whole += sum(best_utility(chain, tasks) for chain in chains)
        return {name: stake / (whole or 1) for name, stake in zip(self.tasks, stakes, strict=True)}

    def fault_starts_ns(self) -> list[int]:
        """Return when each fault of the whole run begins, in order."""
        return sorted(each.start_ns for each in self._run.injector.injections)

    def ordered_level(self, task: str) -> int:
        """Return the level, from 1, that a task will have once the changes under way have ended."""
        return self._repository.level[self._cluster.task_named[task].index] + 1

    def down(self) -> frozenset[tuple[str, str]]:
        """Return the task and the node of each replica that a move or a restart keeps down."""
        return frozenset(
            (replica.task.spec.name, node.spec.name)
            for node in self._cluster.nodes
            for replica in node.replicas
            if replica.holds
        )

    def demand_at_top_levels(self, node: str) -> float:
        """Return the share of its CPU that a node would need if none of its tasks were lowered."""
        host, residents = self._cluster.node_named[node], []
        for each in residents_of(host):
            levels = each.task.spec.levels
            residents.append(
                each._replace(cpu=each.cpu * levels[-1].cpu / levels[each.task.level].cpu)
            )
        return load_under(host, residents, faults_on(victims_on(host)))[0]

    def demand_of(self, task: str) -> float:
        """Return the share of its node's CPU that a task's first replica needs, faults included."""
        replica = self._cluster.task_named[task].replicas[0]
        host = self._cluster.node_of(replica)
        own = [each for each in residents_of(host) if each.task is replica.task]
        faults = faults_on(victims_on(host))
        return load_under(host, own, faults)[0] - load_under(host, [], faults)[0]

    def explain_as_of_now(self, alarm: int) -> Explanation:
        """Return an alarm's explanation, with the latest readings in place of its own."""
        return explanation(self._run, alarm, self._evidence)

    def standing(self) -> Standing:
        """Return the run's running totals, as of the recorder's last sample."""
        sample = self._run.recorder.samples[-1]
        best_ns, missed = sample.best_utility_ns, sample.nodes[:, _MISSED].copy()
        behind = set()
        for task in self._runs_late:
            for replica in task.replicas:
                overdue = [job for job in replica.unfinished() if job.deadline_ns <= sample.time_ns]
                if overdue and not task.spec.is_triggered:
                    best_ns += sum(job.best for job in overdue)
                    missed[replica.node] += len(overdue)
                    behind.add(task.spec.name)
        if self._runs_late:
            for chain in self._cluster.chains:
                instances = (chain.unfinished()["deadline_ns"] <= sample.time_ns).sum()
                best_ns += instances * chain.tally.best
        return Standing(
            sample.utility_ns, best_ns, sample.nodes[:, _RELEASED], missed, frozenset(behind)
        )

    def losses(self) -> pd.DataFrame:
        """Return the utility lost so far, with the columns `kind`, `cause` and `lost_pct`.

        There is a row for each kind of loss and each fault. Unlike `Result.losses`, it leaves out
        the jobs that are overdue and still run.
        """
        best_ns = self._cluster.tables.arrays.tasks["best_utility_ns"].sum()
        found = [
            (kind, cause_of(fault), 100 * part_ns / best_ns)
            for (kind, fault), part_ns in self._run.log.ledger.booked_ns().items()
            if part_ns
        ]
        return pd.DataFrame(found, columns=["kind", "cause", "lost_pct"])

    def opinions(self) -> dict[str, list[Opinion]]:
        """Return the diagnoses so far of each task that has been suspected, by the task's name.

        If whole alarms are diagnosed, an alarm's diagnosis counts for the task that adds most to
        its node's load.
        """
        log, names = self._run.log, self._cluster.task_names
        diagnosed = [
            (each.time_ns, each.snapshot.target.which, each.snapshot.finding)
            for each in log.follow_ups
        ]
        if not self._repository.settings.locates:
            cases = (each.case for each in log.alarms)
            diagnosed = [(case.alarm.time_ns, case.suspect, case.finding) for case in cases]
        found: dict[str, list[Opinion]] = {}
        for time_ns, task, finding in diagnosed:
            if finding is not None and task is not None:
                opinion = Opinion(time_ns / SECOND, dict(finding.probabilities))
                found.setdefault(names[task], []).append(opinion)
        return found

    def probes(self) -> pd.DataFrame:
        """Return the rows of `Result.probes` so far."""
        return probe_table(self._run)


def jobs_between(recipe: Recipe, window: tuple[str, str]) -> dict[str, pd.DataFrame]:
    """Return the tables `jobs`, `slices` and `reads` for one window of a run.

    The run is simulated again from its start, but only up to the end of the window.

    Args:
        recipe: The run's scenario, seed, manager and model.
        window: The start and the end of the window, such as ("10s", "12s").
    """
    scenario, seed, manager, model, *_ = recipe
    simulation = Simulation(scenario, seed=seed, manager=manager, model=model, trace=window)
    simulation.run_until(window[1])
    simulation._run.settle()
    return tables.trace_tables(simulation._run.cluster)
