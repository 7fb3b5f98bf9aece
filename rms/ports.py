"""The two ports at which the manager meets a cluster: messages come in, and actions go out.

The manager holds nothing else of the cluster, so it cannot know what no monitor showed.
"""

from typing import Protocol

from qosdx.sim.clock import Process
from qosdx.sim.readings import Readings, Request

# What comes in, through `Service.receive`.
Message = Readings | Request


class Actuators(Protocol):
    """What goes out. Each action is a SimPy process that returns only whether it worked.

    Tasks, nodes and levels are indexes. A failed action leaves the task as it was.
    """

    def place_at_home(self, task: int) -> None: ...
    def admit(self, task: int, target: int) -> Process: ...
    def sleep(self, node: int) -> Process: ...
    def set_level(self, task: int, level: int) -> Process: ...
    def restart(self, task: int, source: int) -> Process: ...
    def replicate(self, task: int, target: int) -> Process: ...
    def drop(self, task: int, source: int) -> Process: ...
    def move(self, task: int, source: int, target: int) -> Process: ...
