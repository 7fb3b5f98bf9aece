"""Faults in what the tasks are asked to do: the size of their input, its cost, or who is there."""

from qosdx.sim.cluster import Cluster
from qosdx.sim.effect import Effect
from qosdx.sim.faults.fault import Effects, Fault


class Surge(Fault):
    """One task's input grows `size` times."""

    cause, strikes, sizes = "surge", "task", (3.0, 6.0)
    summary, size_meaning = "a task gets more input", "times its usual input"
    # Migration cures no surge, but spreading the load first lets fewer levels fall.
    countermeasures = ("replicate", "migrate", "lower_qos")

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """Return a larger input for the target task."""
        return {cluster.task_named[target]: Effect(input=size)}


class GlobalSurge(Fault):
    """Every task's input is multiplied by `size`."""

    cause, strikes, sizes = "global_surge", "cluster", (1.25, 1.5)
    summary, size_meaning = "all tasks get more input", "times the usual input"
    countermeasures: tuple[str, ...] = ("lower_qos", "migrate")

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """Return the same factor on the input of every task."""
        return dict.fromkeys(cluster.tasks, Effect(input=size))


class Lull(GlobalSurge):
    """Every task's input falls to the share `size`."""

    cause, sizes = "lull", (0.5, 0.7)
    summary, size_meaning = "all tasks get less input", "share of the usual input"
    countermeasures = ("raise_qos", "consolidate")


class HeavyInput(Fault):
    """Each item of one task's input costs `size` times as much."""

    cause, strikes, sizes = "heavy_input", "task", (3.0, 6.0)
    summary, size_meaning = "each item costs a task more", "times the usual cost"
    countermeasures = ("replicate", "migrate", "lower_qos")

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """Return a higher cost per item for the target task."""
        return {cluster.task_named[target]: Effect(item_cost=size)}


class Departure(Fault):
    """All but one of the independent tasks that started on a node leave, wherever they now run."""

    cause, strikes = "departure", "node"
    summary, size_meaning = "a node's tasks leave", ""
    countermeasures = ("rebalance", "raise_qos")

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """Return the effect that sends the tasks away. The stages of chains never leave."""
        home = cluster.node_named[target].index
        residents = [task for task in cluster.tasks if task.spec.nodes[0] == home]
        residents = [task for task in residents if task.spec.chain is None]
        return dict.fromkeys(residents[1:], Effect(away=True))
