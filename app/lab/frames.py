"""The cluster after each step of a run, as its cards and its chart show it."""

import math
from typing import Any, NamedTuple

import numpy as np

from qosdx.scenarios import Simulation
from qosdx.scenarios.onlooker import Onlooker
from qosdx.scenarios.results.tables import Place, State
from qosdx.system.actions import ACTION_KINDS

# A replica that is down for any other reason is restarting.
_DOING = {"replicate": "starting", "admit": "starting", "drop_replica": "stopping"}


class Frame(NamedTuple):
    """The cluster after one step."""

    time_s: float
    states: tuple[str, ...]  # Each node is up, down or asleep.
    loads_pct: np.ndarray  # Each node has a row: its CPU demand, memory and missed deadlines.
    # Each node would have this demand if none of its tasks were lowered.
    full_demand_pct: np.ndarray
    places: dict[str, Place]
    late: frozenset[str]  # These tasks missed a deadline in this step.
    down: dict[tuple[str, str], str]  # Each task is down on this node, as it is "moving", say.
    were_down: frozenset[tuple[str, str]]  # These tasks were down on these nodes in this step.
    chains: dict[str, dict[str, Any]]
    utility_pct: float  # The jobs that were due in this step earned so much. It is NaN if none was.

    def misses_are_downtime(self, node: str) -> bool:
        """Tell whether a node lost jobs in this step only with tasks that were down there."""
        were_down = {task for task, host in self.were_down if host == node}
        late_here = {task for task in self.late if node in self.places[task].nodes}
        return bool(were_down) and late_here <= were_down


class Camera:
    """Takes the frames of one run. It must be told of each action's beginning and end."""

    def __init__(self, simulation: Simulation, onlooker: Onlooker) -> None:
        self._simulation = simulation
        self._onlooker = onlooker
        self._standing = onlooker.standing()
        self._misses: dict[str, int] = {}
        self._places: dict[str, Place] = {}
        self._under_way: dict[str, str] = {}  # This kind of action keeps each of these tasks down.
        self._were_down: set[tuple[str, str]] = set()

    def note_action(self, action: dict[str, Any], *, has_ended: bool) -> None:
        """Take note of an action, which is given as a row of `Result.actions`."""
        traits, task = ACTION_KINDS[action["action"]], action["task"]
        if traits.acts_on_task and not traits.sets_level:
            self._were_down |= {(task, action["source"]), (task, action["target"])}
            if has_ended:
                self._under_way.pop(task, None)
            else:
                self._under_way[task] = action["action"]

    def take(self, chains: dict[str, dict[str, Any]]) -> Frame:
        """Return the frame of the step that has just ended, in which `chains` were sampled."""
        before, now = self._standing, self._onlooker.standing()
        self._standing = now
        missed = np.clip(
            (now.missed - before.missed) / np.maximum(1, now.released - before.released), 0, 1
        )
        due_ns = now.best_ns - before.best_ns
        earned = min(1.0, (now.earned_ns - before.earned_ns) / due_ns) if due_ns > 0 else math.nan

        state = self._simulation.state()
        misses = {name: place.misses for name, place in state.tasks.items()}
        late = now.overdue | {name for name in misses if misses[name] > self._misses.get(name, 0)}
        self._misses = misses

        frame = self._of_now(state, 100 * missed, late, chains, 100 * earned)
        self._were_down = set(frame.down)
        return frame

    def retake(self, frame: Frame) -> Frame:
        """Return the latest frame again, with what has been done by hand since it was taken."""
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
        nodes, placement = state
        places = {name: place._replace(misses=0) for name, place in placement.items()}
        if places != self._places:  # They seldom change, and frames share them until they do.
            self._places = places
        down = {(task, node): self._doing(task) for task, node in self._onlooker.down()}
        loads_pct = [(node.demand_pct, node.memory_pct) for node in nodes]
        lowered = {node for at in places.values() if at.level < at.levels for node in at.nodes}
        full_demand_pct = [
            100 * self._onlooker.demand_at_top_levels(each.node)
            if each.node in lowered and each.state == "up"
            else each.demand_pct
            for each in nodes
        ]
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
        kind = self._under_way.get(task, "restart")
        return "moving" if ACTION_KINDS[kind].is_move else _DOING.get(kind, "restarting")
