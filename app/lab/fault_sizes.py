"""The faults on offer, each at a size that shows on the very task, node or link that it strikes.

A scenario's usual sizes are meant for random faults, many of which do no harm.
"""

import math
from typing import NamedTuple

from qosdx.lab import limits
from qosdx.lab.recording import Recording
from qosdx.system.network import links_along, named_ends

USUAL_STEPS = 30  # A fault lasts for so many, which is long enough for the manager to settle.
_OVERLOAD = 1.3  # At this demand a node misses deadlines plainly, even if its load drifts.
_MOST_TAKEN = 0.98  # The simulator leaves a link's own messages at least the rest.


class FaultSize(NamedTuple):
    """A size for a fault, and a warning if no size is sure to show."""

    size: float
    caveat: str = ""


def offer(recording: Recording, cause: str, target: str) -> FaultSize:
    """Return the usual size of a fault, or a worse one if that is needed to see it now."""
    usual = sum(recording.file.faults.sizes.get(cause, recording.kinds[cause].sizes)) / 2
    if cause in ("surge", "heavy_input", "runaway", "memory_leak"):
        return _on_task(recording, cause, target, usual)
    if cause in ("cpu_hog", "throttle", "departure"):
        return _on_node(recording, cause, target, usual)
    if cause == "congested_link":
        return _on_link(recording, target, usual)
    if cause == "global_surge":
        busiest = recording.frames[-1].loads_pct[:, 0].max() / 100
        return _at_least(usual, _OVERLOAD / max(busiest, 1 / limits.FAULT_SIZE), limits.FAULT_SIZE)
    return FaultSize(round(usual, 4))


def _at_least(usual: float, needed: float, most: float, step: float = 0.1) -> FaultSize:
    """Return the larger of two sizes, rounded up to a step, but no more than `most`."""
    size = max(usual, math.ceil(needed / step) * step)
    if size > most:
        return FaultSize(
            most, "The load here is so light that even this size may make nothing late."
        )
    return FaultSize(round(size, 4))


def _on_task(recording: Recording, cause: str, task: str, usual: float) -> FaultSize:
    frame, spec = recording.frames[-1], recording.onlooker.tasks[task]
    place = frame.places[task]
    if not place.nodes:
        return FaultSize(usual, "This task is on no node, so nothing will show.")
    demand, memory, _ = frame.loads_pct[recording.nodes.index(place.nodes[0])] / 100
    if cause == "memory_leak":  # The node's memory is full after a third of the fault's time.
        return _at_least(usual, (1 - memory) / (USUAL_STEPS / 3 * recording.step_s), 1, step=0.001)
    missing_cpu = (_OVERLOAD - demand) * recording.onlooker.nodes[place.nodes[0]].capacity
    if cause == "runaway":
        return _at_least(usual, missing_cpu / spec.levels[-1].cpu, limits.FAULT_SIZE)
    share = recording.file.actions.share(len(place.nodes))
    cpu = spec.levels[place.level - 1].cpu * spec.cost.mean * share
    return _at_least(usual, 1 + missing_cpu / cpu, limits.FAULT_SIZE)


def _on_node(recording: Recording, cause: str, node: str, usual: float) -> FaultSize:
    index = recording.nodes.index(node)
    if cause == "departure":
        tasks = recording.onlooker.tasks.values()
        if sum(task.nodes[0] == index and not task.chains for task in tasks) < 2:
            return FaultSize(
                usual, "No task would leave: one always stays, and so do chains' stages."
            )
        return FaultSize(usual)
    # The node is overloaded if only this share of it is left to its tasks.
    left = recording.frames[-1].loads_pct[index, 0] / 100 / _OVERLOAD
    if cause == "cpu_hog":
        return _at_least(usual, 1 - left, _MOST_TAKEN, step=0.01)
    taken = _at_least(1 - usual, 1 - left, _MOST_TAKEN, step=0.01)
    return taken._replace(size=round(1 - taken.size, 4))


def _on_link(recording: Recording, link: str, usual: float) -> FaultSize:
    """Congest it so far that a message takes all the time that its chain's stages leave."""
    onlooker, places = recording.onlooker, recording.frames[-1].places
    ends, tasks = named_ends(link, recording.nodes), list(onlooker.tasks.values())
    spec, shares = onlooker.network.link(ends), [0.0]
    for chain in onlooker.chains.values():
        stages = [tasks[stage] for stage in chain.stages]
        hosts = [[recording.nodes.index(n) for n in places[task.name].nodes] for task in stages]
        for edge in chain.edges:
            if ends in links_along(hosts, [edge]):
                sender = stages[edge[0]]
                message_kb = sender.levels[places[sender.name].level - 1].message_kb
                on_its_path = stages if chain.is_line else [stages[at] for at in edge]
                work_ns = sum(
                    task.levels[places[task.name].level - 1].wcet_ns for task in on_its_path
                )
                slack_ns = max(1, chain.deadline_ns - work_ns)
                shares.append((spec.latency_ns + spec.sending_ns(message_kb)) / slack_ns)
    return _at_least(usual, 1 - max(shares), _MOST_TAKEN, step=0.005)
