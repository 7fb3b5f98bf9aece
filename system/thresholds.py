"""The values at which a measurement counts as a sign of a fault.

The features, the choice of suspects and the untrained rules all take their values from here.
"""

from typing import NamedTuple


class Thresholds(NamedTuple):
    """Limits that lie between what noise and drift reach, and what the mildest fault does.

    They are set for the bundled faults. A stored `heuristic` model holds these values in this
    order, so a new one goes at the end.
    """

    task_unusual: float = 1.7  # A task stands out from this multiple of its expected CPU or input.
    # The task is ordinary again below this multiple. The gap prevents flicker.
    task_ordinary: float = 1.4
    node_slow: float = 1.2  # A node is slow if its tasks all take this many times as long.
    cluster_up: float = 1.08  # The load has risen everywhere above this multiple of the declared.
    cluster_down: float = 0.92  # The load has fallen everywhere below this multiple.
    link_slow: float = 2.0  # A link is slow if its messages take this many times as long.
    # A share below this percentage counts as none. In an alarm's features it is a share of one
    # core. A suspect's features do not tell the number of cores, so there it is a share of the
    # node, or of a link's messages.
    notable_pct: float = 5.0


THRESHOLDS = Thresholds()
