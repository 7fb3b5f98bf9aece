"""The two ports at which the manager meets a cluster: messages come in, and actions go out.

The manager holds nothing else of the cluster, so it cannot know what no monitor showed.
"""

from typing import Protocol

from qosdx.sim.clock import Process
from qosdx.system.readings import Readings, Request

# What comes in, through `Service.receive`.
Message = Readings | Request


class Actuators(Protocol):
    """What goes out. Each action is a SimPy process that returns only whether it worked.

    Tasks, nodes and levels are indexes. A failed action leaves the task as it was.
    """

    def place_at_home(self, task: int) -> None:
        """Admit a waiting task on its declared nodes. Unlike the others, it is no process."""

    def admit(self, task: int, target: int) -> Process:
        """Put a waiting task on a node."""

    def sleep(self, node: int) -> Process:
        """Put an empty node to sleep."""

    def set_level(self, task: int, level: int) -> Process:
        """Change a task's QoS level."""

    def restart(self, task: int, source: int) -> Process:
        """Start anew the task's replica on `source`."""

    def replicate(self, task: int, target: int) -> Process:
        """Add a replica on `target`."""

    def drop(self, task: int, source: int) -> Process:
        """Remove the task's replica on `source`."""

    def move(self, task: int, source: int, target: int) -> Process:
        """Move the task's replica from `source` to `target`."""
