"""The two ports at which a manager meets a cluster: messages come in, and actions go out.

The manager holds nothing else of the cluster, so it cannot know what no monitor showed.
"""

from typing import Protocol

from qosdx.system.actions import Action
from qosdx.system.clock import Process
from qosdx.system.readings import Readings, Request

# The cluster passes each of its messages to the manager's `Service.receive`.
Message = Readings | Request


class Actuators(Protocol):
    """A cluster's actuators carry out what its manager has decided."""

    def carry_out(self, action: Action) -> Process:
        """Return a process that takes the action's time, and then returns whether it worked.

        An action that fails leaves its task as it was.

        Args:
            action: An action that the enactor has checked. If it is about a replica, its `source`
                names that replica's node.
        """

    def place_at_home(self, task: int) -> None:
        """Admit a waiting task on its declared nodes at once, as happens without a manager."""
