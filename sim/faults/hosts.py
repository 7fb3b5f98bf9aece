"""Faults of a node, which stay there when its tasks move."""

from qosdx.sim.cluster import Cluster
from qosdx.sim.effect import Effect
from qosdx.sim.faults.fault import Effects, Fault


class CpuHog(Fault):
    """A foreign process takes the share `size` of the node."""

    cause, strikes, sizes, size_limit = "cpu_hog", "node", (0.3, 0.6), 1.0
    summary, size_meaning = "a foreign process takes CPU", "share of the node that it takes"
    countermeasures = ("migrate", "lower_qos")

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """Return a foreign load on the target node."""
        return {cluster.node_named[target]: Effect(foreign_cpu=size)}


class Throttle(Fault):
    """The node runs at the share `size` of its speed."""

    cause, strikes, sizes, size_limit = "throttle", "node", (0.4, 0.7), 1.0
    summary, size_meaning = "a node runs slower", "share of its speed that is left"
    countermeasures = ("migrate", "lower_qos")

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """Return a lower speed for the target node."""
        return {cluster.node_named[target]: Effect(speed=size)}


class Crash(Fault):
    """The node stops. When it returns, the tasks still on it restart."""

    cause, strikes = "crash", "node"
    summary, size_meaning = "a node stops", ""
    countermeasures = ("evacuate",)

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """Return the effect that takes the target node down."""
        return {cluster.node_named[target]: Effect(down=True)}
