"""Draws the faults of a run from its seed and initial layout, before anything is simulated.

An *injection* is one occurrence of a fault, with its target, start, duration and size. All
injections are drawn in advance, so every manager meets the same faults under the same seed.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.streams import stream
from qosdx.scenarios.files.parts import FreshParts
from qosdx.scenarios.files.schema import FaultsTable
from qosdx.scenarios.wiring.layout import Layout
from qosdx.sim.faults.course import Course
from qosdx.sim.faults.fault import Fault, Injection
from qosdx.system.network import Ends, link_name, links_along, named_ends


class FaultPlan:
    """Draws the injections of one run.

    Args:
        table: The scenario's `[faults]` table.
        parts: The run's bundled and plug-in parts, in which each cause's fault is looked up.
        layout: The initial layout, from whose tasks, nodes and links the targets are drawn.
        seed: The run's seed.
    """

    def __init__(self, table: FaultsTable, parts: FreshParts, layout: Layout, seed: int) -> None:
        self._table = table
        self._parts = parts
        self._seed = seed
        nodes, tasks = [node.name for node in layout.nodes], layout.tasks
        used: set[Ends] = set()
        for chain in layout.chains:
            used.update(links_along([tasks[stage].nodes for stage in chain.stages], chain.edges))
        # If no chain crosses a link, faults strike the links between consecutive nodes. They do no
        # harm there until a stage moves.
        idle = [(node - 1, node) for node in range(1, len(nodes))]
        self._targets = {
            "task": [task.name for task in tasks],
            "node": nodes,
            "link": [link_name(ends, nodes) for ends in sorted(used) or idle],
            "cluster": [""],
        }

    def scripted(self, run_ns: int) -> Iterator[Injection]:
        """Yield the faults of `[[faults.script]]`, and draw any target or size that is left open.

        Args:
            run_ns: The run's duration, which a fault gets if its entry states none.
        """
        for number, entry in enumerate(self._table.script):
            rng = stream(self._seed, "scripted fault", number)
            drawn = self.draw(rng, entry.cause, entry.at_ns)
            given = {"ramp_ns": entry.ramp_ns, "wobble": entry.wobble}
            fixed: dict[str, Any] = {key: given[key] for key in given if given[key] is not None}
            yield replace(
                drawn,
                course=drawn.course._replace(**fixed),
                target=self._spelled(drawn.fault, entry.target) if entry.target else drawn.target,
                size=entry.size or drawn.size,
                duration_ns=entry.duration_ns or run_ns,
            )

    def random(self, from_ns: int, until_ns: int) -> Iterator[Injection]:
        """Yield the random faults that begin between two times.

        They form a Poisson process whose mean gap is `faults.every`, and all causes are equally
        likely. A scenario without `faults.every` has none.
        """
        every_ns, causes = self._table.every_ns, self._table.causes
        if every_ns is None:
            return
        rng = stream(self._seed, "faults")
        time_ns = from_ns + round(rng.exponential(every_ns))
        while time_ns < until_ns:
            yield self.draw(rng, causes[rng.integers(len(causes))], time_ns)
            time_ns += round(rng.exponential(every_ns))

    def draw(self, rng: np.random.Generator, cause: str, start_ns: int) -> Injection:
        """Return one fault of this cause, with a random target, size and duration.

        Raises:
            InputError: If the fault strikes a link, and the cluster has only one node.
        """
        fault = self._parts.fault(cause)
        # Every fault takes the same three draws whatever the number of targets, so that a larger
        # cluster meets the same faults at the same times.
        pick = rng.random()
        size = rng.uniform(*self._table.sizes.get(cause, fault.sizes))
        durations_ns = self._table.durations.get(cause, self._table.duration_ns)
        duration_ns = round(rng.uniform(*durations_ns))
        among = self._targets[fault.strikes]
        if not among:
            raise InputError(f"{cause} strikes a link, and one node has none. Remove [network].")
        target = among[int(pick * len(among))]
        return Injection(fault, target, start_ns, duration_ns, size, self._course(cause, start_ns))

    def _spelled(self, fault: Fault, target: str) -> str:
        """Return a target's name as the tables write it, with a link's ends in the nodes' order."""
        nodes = self._targets["node"]
        return link_name(named_ends(target, nodes), nodes) if fault.strikes == "link" else target

    def _course(self, cause: str, start_ns: int) -> Course:
        """Return how a fault's strength changes over time: its ramp, and its sine-shaped wobble.

        The course has a random stream of its own, so that turning it on changes no other draw.
        """
        table, rng = self._table, stream(self._seed, "course", cause, start_ns)
        ramps = rng.random() < table.ramp_share
        ramp_ns = round(rng.uniform(*table.ramp_ns))
        return Course(
            ramp_ns=ramp_ns if ramps else 0,
            wobble=rng.uniform(*table.wobble),
            wobble_period_ns=round(rng.uniform(*table.wobble_period_ns)),
            phase=rng.random(),
        )
