"""What the agent sees. It comes from the manager's repository alone, which holds no true cause."""

import numpy as np

from qosdx.rms.repository import Repository

MOST = 10.0  # A larger ratio is shown as this, so that the space of observations is bounded.
COLUMNS = {
    "nodes": ("cpu", "misses", "demand", "memory", "heard", "lost"),
    "tasks": ("cpu", "cpu_ratio", "memory_ratio", "misses", "input", "level", "seen", "busy"),
    "chains": ("misses", "latency"),
}


class Observer:
    """Lays the tables of nodes, tasks, chains and placement end to end, as one vector."""

    def __init__(self, repository: Repository) -> None:
        nodes, tasks, chains = repository.nodes, repository.tasks, repository.chains
        rows = {"nodes": len(nodes), "tasks": len(tasks), "chains": len(chains)}
        self._shapes = {name: (rows[name], len(columns)) for name, columns in COLUMNS.items()}
        self._shapes["placement"] = len(tasks), len(nodes)
        sizes = [rows * columns for rows, columns in self._shapes.values()]
        self._ends = np.cumsum(sizes).tolist()
        self.size = sum(sizes)
        self._steps = np.array([max(1, len(task.levels) - 1) for task in tasks])

    def tables(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        """Return the parts of an observation by name. They share its memory."""
        parts = zip(self._shapes.items(), [0, *self._ends], self._ends, strict=False)
        return {name: observation[start:end].reshape(shape) for (name, shape), start, end in parts}

    def observe(self, repository: Repository, placement: np.ndarray) -> np.ndarray:
        """Return the observation. What the monitors have not shown is 0."""
        observation = np.zeros(self.size, np.float32)
        tables = self.tables(observation)
        tables["placement"][:] = placement
        self._fill_nodes(tables["nodes"].T, repository)
        self._fill_tasks(tables["tasks"].T, repository)
        if repository.chains:
            measured, deadlines_ns = repository.measured, [c.deadline_ns for c in repository.chains]
            tables["chains"].T[:] = measured.chain_misses, measured.chain_latency_ns / deadlines_ns
        return np.fmin(np.fmax(observation, 0), MOST)  # Unlike clip, fmax turns NaN into 0.

    def _fill_nodes(self, columns: np.ndarray, repository: Repository) -> None:
        cpu, misses, demand, memory, heard, lost = columns
        demand[:], memory[:], lost[:] = repository.cpu, repository.memory, repository.lost
        if readings := repository.readings:
            cpu[:], misses[:], heard[:] = readings.node_cpu, readings.node_misses, readings.heard

    def _fill_tasks(self, columns: np.ndarray, repository: Repository) -> None:
        """The readings are those of each task's first replica."""
        cpu, cpu_ratio, memory_ratio, misses, inputs, level, is_seen, busy = columns
        level[:] = repository.allocation.levels / self._steps
        busy[list(repository.busy)] = 1
        if repository.readings and (seen := repository.readings.tasks):
            first = seen.first
            tasks, declared_mb = seen.task[first], seen.declared_mb[first]
            is_seen[tasks], cpu[tasks], misses[tasks] = (
                1,
                seen.cpu[first],
                seen.replica_misses[first],
            )
            cpu_ratio[tasks] = repository.estimates.standouts.tasks["ratio"][tasks]
            memory_ratio[tasks] = seen.memory_mb[first] / np.where(declared_mb, declared_mb, np.nan)
            inputs[:] = seen.input


def placement_of(repository: Repository) -> np.ndarray:
    """Return for each task and node whether the task has a replica there."""
    hosts = repository.allocation.host_table
    return (hosts[:, :, None] == np.arange(len(repository.nodes))).any(axis=1)
