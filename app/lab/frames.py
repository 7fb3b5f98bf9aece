"""The state of the cluster after each step of a run, as the lab shows it in the browser.

The lab draws a card for each node, and a chart of the utility that the jobs have earned. A step
is one monitor period. A frame is the state after one step, and a `Camera` takes the frames
of one run. Frames hold the simulator's true values, and not what the monitors reported.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qosdx.scenarios import Simulation
from qosdx.scenarios.onlooker import Onlooker
from qosdx.scenarios.results.tables import Place, State
from qosdx.system.actions import ACTION_KINDS

# These words say why a replica is down. For other actions it is "moving" or "restarting".
_DOING = {"replicate": "starting", "admit": "starting", "drop_replica": "stopping"}


class Frame(NamedTuple):
    """The cluster after one step.

    Attributes:
        time_s: The simulated time at which the frame was taken.
        states: Each node's state, which is "up", "down" or "asleep".
        loads_pct: A row for each node, with its CPU demand, its memory in use, and its deadline
            misses in this step as a share of its releases in this step.
        full_demand_pct: The CPU demand that each node would have with all tasks at top levels.
        places: Each task's nodes and level, by the task's name. The counts of misses are set to
            0 there, so that frames can share one dictionary.
        late: The tasks that missed a deadline in this step, or still have an overdue job.
        down: For the task and the node of each replica that is down, a word for the reason, such
            as "moving".
        were_down: The task and the node of each replica that was down at any time in this step.
            A move or a new replica counts for both of its nodes.
        chains: Each chain's latest sample of latencies and misses, by the chain's name.
        utility_pct: What the jobs that were due in this step earned, as a share of the most that
            they could earn. It is NaN if no job was due.
    """

    time_s: float
    states: tuple[str, ...]
    loads_pct: np.ndarray
    full_demand_pct: np.ndarray
    places: dict[str, Place]
    late: frozenset[str]
    down: dict[tuple[str, str], str]
    were_down: frozenset[tuple[str, str]]
    chains: dict[str, dict[str, Any]]
    utility_pct: float

    def misses_are_downtime(self, node: str) -> bool:
        """Return whether a task was down on the node in this step, and no other task was late."""
        were_down = {task for task, host in self.were_down if host == node}
        late_here = {task for task in self.late if node in self.places[task].nodes}
        return bool(were_down) and late_here <= were_down


class Camera:
    """Takes the frames of one run.

    Call `note_action` at the beginning and at the end of each action, and `take` after each step.
    """

    def __init__(self, simulation: Simulation, onlooker: Onlooker) -> None:
        self._simulation = simulation
        self._onlooker = onlooker
        # These two hold the run's running totals as of the last frame. A step's figures are the
        # differences from them.
        self._standing = onlooker.standing()
        self._misses: dict[str, int] = {}
        self._places: dict[str, Place] = {}
        self._under_way: dict[str, str] = {}  # This maps a task to the kind of its running action.
        self._were_down: set[tuple[str, str]] = set()

    def note_action(self, action: dict[str, Any], *, has_ended: bool) -> None:
        """Note which replicas an action keeps down. A change of level is ignored.

        Args:
            action: The action, as a row of `Result.actions`.
            has_ended: Whether the action has just ended. If not, it has just begun.
        """
        traits, task = ACTION_KINDS[action["action"]], action["task"]
        if traits.acts_on_task and not traits.sets_level:
            self._were_down |= {(task, action["source"]), (task, action["target"])}
            if has_ended:
                self._under_way.pop(task, None)
            else:
                self._under_way[task] = action["action"]

    def take(self, chains: dict[str, dict[str, Any]]) -> Frame:
        """Return the frame of the step that has just ended.

        Args:
            chains: Each chain's sample from that step, by the chain's name.
        """
        before, now = self._standing, self._onlooker.standing()
        self._standing = now
        released = np.maximum(1, now.released - before.released)
        missed = np.clip((now.missed - before.missed) / released, 0, 1)
        # Utility is counted as a task's worth times nanoseconds.
        possible_ns = now.best_ns - before.best_ns
        earned_ns = now.earned_ns - before.earned_ns
        earned = min(1.0, earned_ns / possible_ns) if possible_ns > 0 else math.nan

        state = self._simulation.state()
        misses = {name: place.misses for name, place in state.tasks.items()}
        late = now.overdue | {name for name in misses if misses[name] > self._misses.get(name, 0)}
        self._misses = misses

        frame = self._of_now(state, 100 * missed, late, chains, 100 * earned)
        self._were_down = set(frame.down)
        return frame

    def retake(self, frame: Frame) -> Frame:
        """Return the latest frame again, with the effect of what the student has done since.

        The misses, the chains' samples and the utility stay as they are in `frame`.
        """
        again = self._of_now(
            self._simulation.state(),
            frame.loads_pct[:, 2],
            frame.late,
            frame.chains,
            frame.utility_pct,
        )
        return again._replace(were_down=frame.were_down)

    def _of_now(
        self,
        state: State,
        miss_pct: np.ndarray,
        late: frozenset[str],
        chains: dict[str, Any],
        utility_pct: float,
    ) -> Frame:
        """Return a frame that joins the cluster's present state to the last step's figures."""
        nodes, placement = state
        # Without their counts of misses the places seldom change, and keeping the old dictionary
        # while they are equal lets frames share it. That saves memory.
        places = {name: place._replace(misses=0) for name, place in placement.items()}
        if places != self._places:
            self._places = places
        down = {(task, node): self._doing(task) for task, node in self._onlooker.down()}
        loads_pct = [(node.demand_pct, node.memory_pct) for node in nodes]
        with_lowered_tasks: set[str] = set()
        for place in places.values():
            if place.level < place.levels:  # Levels count from 1, and `levels` is their number.
                with_lowered_tasks.update(place.nodes)
        full_demand_pct = []
        for each in nodes:
            if each.node in with_lowered_tasks and each.state == "up":
                full_demand_pct.append(100 * self._onlooker.demand_at_top_levels(each.node))
            else:
                full_demand_pct.append(each.demand_pct)
        return Frame(
            time_s=self._simulation.time_s,
            states=tuple(node.state for node in nodes),
            loads_pct=np.column_stack([loads_pct, miss_pct]),
            full_demand_pct=np.array(full_demand_pct),
            places=self._places,
            late=late,
            down=down,
            were_down=frozenset(self._were_down | down.keys()),
            chains=chains,
            utility_pct=utility_pct,
        )

    def _doing(self, task: str) -> str:
        """Return the word for why a task is down, such as "moving"."""
        # A replica that is down without any action is restarting by itself, as after a crash.
        kind = self._under_way.get(task, "restart")
        return "moving" if ACTION_KINDS[kind].is_move else _DOING.get(kind, "restarting")
