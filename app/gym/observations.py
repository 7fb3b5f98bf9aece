"""The observations of the Gymnasium environment.

An observation is one vector, in which four tables lie end to end: the nodes, the tasks, the
chains, and the placement of tasks on nodes. `ClusterEnv.tables` explains their columns. All values
come from the repository, which holds what the manager knows, and so never a true fault.
"""

import numpy as np

from qosdx.rms.repository import Repository

MOST = 10.0  # A larger ratio is shown as this, so that the space of observations is bounded.
COLUMNS = {
    "nodes": ("cpu", "misses", "demand", "memory", "heard", "lost"),
    "tasks": ("cpu", "cpu_ratio", "memory_ratio", "misses", "input", "level", "seen", "busy"),
    "chains": ("misses", "latency"),
}


class Observer:
    """Makes the observations of a scenario, and takes them apart again.

    Args:
        repository: The repository of a run. Only its declared nodes, tasks and chains are read.

    Attributes:
        size: The length of an observation.
    """

    def __init__(self, repository: Repository) -> None:
        nodes, tasks, chains = repository.nodes, repository.tasks, repository.chains
        rows = {"nodes": len(nodes), "tasks": len(tasks), "chains": len(chains)}
        self._shapes = {name: (rows[name], len(columns)) for name, columns in COLUMNS.items()}
        self._shapes["placement"] = len(tasks), len(nodes)
        sizes = [rows * columns for rows, columns in self._shapes.values()]
        self._ends = np.cumsum(sizes).tolist()
        self.size = sum(sizes)
        # A level is shown as a share of the top level. The 1 prevents a division by zero.
        self._top_levels = np.array([max(1, len(task.levels) - 1) for task in tasks])

    def tables(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        """Return the tables of an observation by name, as arrays that share its memory."""
        tables, start = {}, 0
        for (name, shape), end in zip(self._shapes.items(), self._ends, strict=True):
            tables[name] = observation[start:end].reshape(shape)
            start = end
        return tables

    def observe(self, repository: Repository, placement: np.ndarray) -> np.ndarray:
        """Return the observation of this step. What the monitors have not shown is 0.

        Args:
            repository: What the manager knows at this step.
            placement: For each task and node, whether the task has a replica there.
        """
        observation = np.zeros(self.size, np.float32)
        tables = self.tables(observation)
        tables["placement"][:] = placement
        self._fill_nodes(tables["nodes"].T, repository)
        self._fill_tasks(tables["tasks"].T, repository)
        if repository.chains:
            measured = repository.measured
            deadlines_ns = [chain.deadline_ns for chain in repository.chains]
            tables["chains"].T[:] = measured.chain_misses, measured.chain_latency_ns / deadlines_ns
        return np.fmin(np.fmax(observation, 0), MOST)  # Unlike clip, fmax turns NaN into 0.

    def _fill_nodes(self, columns: np.ndarray, repository: Repository) -> None:
        cpu, misses, demand, memory, heard, lost = columns
        demand[:], memory[:], lost[:] = repository.cpu, repository.memory, repository.lost
        readings = repository.readings
        if readings:
            cpu[:], misses[:], heard[:] = readings.node_cpu, readings.node_misses, readings.heard

    def _fill_tasks(self, columns: np.ndarray, repository: Repository) -> None:
        """Fill in the tasks' columns, with the readings of each task's first replica."""
        cpu, cpu_ratio, memory_ratio, misses, inputs, level, is_seen, busy = columns
        level[:] = repository.allocation.levels / self._top_levels
        busy[list(repository.busy)] = 1
        if repository.readings and repository.readings.tasks:
            seen = repository.readings.tasks
            first = seen.first
            tasks, declared_mb = seen.task[first], seen.declared_mb[first]
            is_seen[tasks] = 1
            cpu[tasks] = seen.cpu[first]
            misses[tasks] = seen.replica_misses[first]
            cpu_ratio[tasks] = repository.estimates.standouts.tasks["ratio"][tasks]
            memory_ratio[tasks] = seen.memory_mb[first] / np.where(declared_mb, declared_mb, np.nan)
            inputs[:] = seen.input


def placement_of(repository: Repository) -> np.ndarray:
    """Return a Boolean table that says for each task and node whether a replica is there."""
    hosts = repository.allocation.host_table
    return (hosts[:, :, None] == np.arange(len(repository.nodes))).any(axis=1)
