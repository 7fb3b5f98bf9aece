"""How slow and how lossy each link is, as far as the chains' messages have shown."""

from collections.abc import Sequence
from dataclasses import dataclass

from qosdx.core.units import SECOND
from qosdx.system.network import Ends, NetworkSpec
from qosdx.system.readings import LinkReading

_JUMP = 1.5  # a reading this many times above or below the estimate is a change, and no noise
_WEIGHT = 0.3  # of any other reading
_KEPT = 0.75  # of the counts, each reading: a few messages a second need several to show a loss
_SOUND = 0.01  # a link that loses less of its messages counts as losing none
_FORGET_NS = 120 * SECOND  # a link that carries nothing is slowly presumed well, like a node


@dataclass(slots=True)
class LinkEstimate:
    """Of one link."""

    slowness: float = 1.0  # a message's time over the declared, its wait in the queue included
    loss: float = 0.0  # the share of the messages
    basis: float = 0.0  # how many of them that share rests on


class LinkEstimates(dict[Ends, LinkEstimate]):
    """By the links' ends. One that was never used counts as well."""

    def __init__(self, network: NetworkSpec, period_ns: int) -> None:
        super().__init__()
        self._network = network
        self._fading = max(0.0, 1 - period_ns / _FORGET_NS)

    def __missing__(self, ends: Ends) -> LinkEstimate:
        return LinkEstimate()

    def record(self, readings: Sequence[LinkReading]) -> None:
        """Take in one period's."""
        for ends in self.keys() - {reading.ends for reading in readings}:
            unused = self[ends]
            unused.slowness = 1 + (unused.slowness - 1) * self._fading
            unused.loss *= self._fading
            unused.basis = 0.0
        for reading in readings:
            link = self.setdefault(reading.ends, LinkEstimate())
            if reading.lost and link.loss < _SOUND:  # a change: the messages before it say nothing
                link.basis = 0.0
            link.basis = _KEPT * link.basis + reading.arrived + reading.lost
            link.loss += (reading.lost - link.loss * (reading.arrived + reading.lost)) / link.basis
            if reading.arrived and (declared_ns := self.declared_ns(reading)):
                seen = reading.delay_ns / declared_ns
                is_noise = link.slowness / _JUMP < seen < link.slowness * _JUMP
                link.slowness += (seen - link.slowness) * (_WEIGHT if is_noise else 1.0)

    def declared_ns(self, reading: LinkReading) -> float:
        """What those messages should have taken."""
        spec = self._network.link(reading.ends)
        return spec.latency_ns + spec.sending_ns(reading.message_kb)
