"""Estimates of how slow and how lossy each link is, from the chains' messages that cross it.

A link joins two nodes, and is known by its *ends*: their indexes, with the lower first.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from qosdx.core.units import SECOND
from qosdx.system.network import Ends, NetworkSpec
from qosdx.system.readings import LinkReading

_JUMP = 1.5  # A reading this many times above or below the slowness is a change, and replaces it.
_WEIGHT = 0.3  # Any other reading is averaged into the slowness with this weight.
# Each reading keeps this share of the earlier counts of messages. At a few messages a second, it
# takes several readings to show a loss.
_KEPT = 0.75
_SOUND = 0.01  # A link that loses less than this share of its messages counts as losing none.
# An unused link cannot be measured, so its slowness and loss fade with this time constant.
_FORGET_NS = 120 * SECOND


@dataclass(slots=True)
class LinkEstimate:
    """The estimated state of one link."""

    # A message takes this multiple of the declared time, including its wait in the queue.
    slowness: float = 1.0
    loss: float = 0.0  # This share of the messages is lost.
    basis: float = 0.0  # The estimate of `loss` rests on this many messages.


class LinkEstimates(dict[Ends, LinkEstimate]):
    """The estimate of each link, by its ends. A link that was never used reads as healthy."""

    def __init__(self, network: NetworkSpec, period_ns: int) -> None:
        super().__init__()
        self._network = network
        self._fading = max(0.0, 1 - period_ns / _FORGET_NS)

    def __missing__(self, ends: Ends) -> LinkEstimate:
        return LinkEstimate()

    def record(self, readings: Sequence[LinkReading]) -> None:
        """Update the links that were read in one period, and let the others fade to healthy."""
        for ends in self.keys() - {reading.ends for reading in readings}:
            unused = self[ends]
            unused.slowness = 1 + (unused.slowness - 1) * self._fading
            unused.loss *= self._fading
            unused.basis = 0.0
        for reading in readings:
            link = self.setdefault(reading.ends, LinkEstimate())
            # A loss on a sound link is a change, about which the earlier messages say nothing.
            if reading.lost and link.loss < _SOUND:
                link.basis = 0.0
            link.basis = _KEPT * link.basis + reading.arrived + reading.lost
            link.loss += (reading.lost - link.loss * (reading.arrived + reading.lost)) / link.basis
            declared_ns = self.declared_ns(reading) if reading.arrived else 0.0
            if declared_ns:
                seen = reading.delay_ns / declared_ns
                is_noise = link.slowness / _JUMP < seen < link.slowness * _JUMP
                link.slowness += (seen - link.slowness) * (_WEIGHT if is_noise else 1.0)

    def declared_ns(self, reading: LinkReading) -> float:
        """Return the time that the reading's mean message should take on its link, as declared."""
        spec = self._network.link(reading.ends)
        return spec.latency_ns + spec.sending_ns(reading.message_kb)
