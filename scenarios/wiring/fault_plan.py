"""The faults of a run, drawn from its seed and initial layout before anything is simulated."""

from collections.abc import Iterator

import numpy as np

from qosdx.scenarios.files.schema import FaultsTable, ScenarioFile
from qosdx.scenarios.wiring.layout import Layout
from qosdx.sim.faults import FAULTS
from qosdx.sim.faults.fault import Injection
from qosdx.sim.streams import stream


def plan_faults(file: ScenarioFile, layout: Layout, seed: int) -> list[Injection]:
    planned = list(random_faults(file.faults, layout, seed, 0, file.duration_ns))
    for number, scripted in enumerate(file.faults.script):
        rng = stream(seed, "scripted fault", number)
        drawn = draw_fault(rng, file.faults, layout, scripted.cause, scripted.at_ns)
        target, size = scripted.target or drawn.target, scripted.size or drawn.size
        duration_ns = scripted.duration_ns or file.duration_ns
        planned.append(Injection(drawn.fault, target, scripted.at_ns, duration_ns, size))
    return planned


def random_faults(
    table: FaultsTable, layout: Layout, seed: int, from_ns: int, until_ns: int
) -> Iterator[Injection]:
    """A Poisson process."""
    rng, time_ns = stream(seed, "faults"), from_ns
    while (
        table.every_ns and (time_ns := time_ns + round(rng.exponential(table.every_ns))) < until_ns
    ):
        yield draw_fault(rng, table, layout, table.causes[rng.integers(len(table.causes))], time_ns)


def draw_fault(
    rng: np.random.Generator, table: FaultsTable, layout: Layout, cause: str, start_ns: int
) -> Injection:
    fault = FAULTS[cause]
    # Always three draws, so that a larger cluster meets the same faults at the same times.
    pick, size = rng.random(), rng.uniform(*table.sizes.get(cause, fault.sizes))
    duration_ns = round(rng.uniform(*table.duration_ns))
    among = layout.tasks if fault.strikes == "task" else layout.nodes
    target = "" if fault.strikes == "cluster" else among[int(pick * len(among))].name
    return Injection(fault, target, start_ns, duration_ns, size)
