"""Faults of a link, which touch only the messages that cross it."""

from qosdx.sim.cluster import Cluster
from qosdx.sim.effect import Effect
from qosdx.sim.faults.fault import Effects, Fault


class CongestedLink(Fault):
    """Foreign traffic takes the share `size` of the link."""

    cause, strikes, sizes, size_limit = "congested_link", "link", (0.75, 0.95), 1.0
    summary, size_meaning = "other traffic fills a link", "share of the link that it takes"
    countermeasures = ("migrate", "lower_qos")

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """Return foreign traffic on the target link."""
        return {cluster.link_named(target): Effect(foreign_traffic=size)}


class LossyLink(Fault):
    """The link loses the share `size` of its messages."""

    cause, strikes, sizes, size_limit = "lossy_link", "link", (0.1, 0.5), 1.0
    summary, size_meaning = "a link loses messages", "share of the messages that it loses"
    countermeasures = ("migrate",)

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """Return a chance of loss on the target link."""
        return {cluster.link_named(target): Effect(loss=size)}
