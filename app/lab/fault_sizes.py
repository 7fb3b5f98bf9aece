"""Suggests the size of a fault that a student is about to inject.

A scenario's usual sizes are meant for random faults, many of which do no harm. A student who
injects a fault should see its effect. So the suggested size is worked out from the present load of
the task, node or link that the fault will strike. Each fault's `size_meaning` gives its unit.
"""

import math
from typing import NamedTuple

from qosdx.lab import limits
from qosdx.lab.recording import Recording
from qosdx.system.network import links_along, named_ends
from qosdx.system.spec import Level, TaskSpec

USUAL_STEPS = 30  # By default a fault lasts this many steps, in which the manager can settle.
_OVERLOAD = 1.3  # At this demand a node misses deadlines plainly, even if its load drifts.
# A fault takes at most this share of a node or a link. The simulator always leaves the rest of a
# link to the chains' own messages.
_MOST_TAKEN = 0.98


class FaultSize(NamedTuple):
    """A suggested size for a fault.

    Attributes:
        size: The size, in the fault's own unit.
        caveat: A warning for the student if the fault may have no visible effect, or else "".
    """

    size: float
    caveat: str = ""


def offer(recording: Recording, cause: str, target: str) -> FaultSize:
    """Return the size to suggest for a fault that begins now.

    That is the middle of the fault's usual range, or a more harmful size if the target's load is
    too light for the usual one to show.

    Args:
        recording: The run that the fault will strike.
        cause: The kind of fault, such as "surge".
        target: The name of a task, node or link, or "" for the whole cluster.
    """
    usual_range = recording.file.faults.sizes.get(cause, recording.kinds[cause].sizes)
    usual = sum(usual_range) / 2
    if cause in ("surge", "heavy_input", "runaway", "memory_leak"):
        return _on_task(recording, cause, target, usual)
    if cause in ("cpu_hog", "throttle", "departure"):
        return _on_node(recording, cause, target, usual)
    if cause == "congested_link":
        return _on_link(recording, target, usual)
    if cause == "global_surge":
        busiest = recording.frames[-1].loads_pct[:, 0].max() / 100
        needed = _OVERLOAD / max(busiest, 1 / limits.FAULT_SIZE)
        return _at_least(usual, needed, limits.FAULT_SIZE)
    return FaultSize(round(usual, 4))


def _at_least(usual: float, needed: float, most: float, step: float = 0.1) -> FaultSize:
    """Return `needed`, rounded up to a multiple of `step`, or `usual` if that is larger.

    A size above `most` is cut to `most`, and comes with a caveat.
    """
    size = max(usual, math.ceil(needed / step) * step)
    if size > most:
        return FaultSize(
            most, "The load here is so light that even this size may make nothing late."
        )
    return FaultSize(round(size, 4))


def _on_task(recording: Recording, cause: str, task: str, usual: float) -> FaultSize:
    """Return a size that overloads the node of the task's first replica, or fills its memory."""
    frame, spec = recording.frames[-1], recording.onlooker.tasks[task]
    place = frame.places[task]
    if not place.nodes:
        return FaultSize(usual, "This task is on no node, so nothing will show.")
    demand, memory, _ = frame.loads_pct[recording.nodes.index(place.nodes[0])] / 100
    if cause == "memory_leak":  # The node's memory is full after a third of the fault's time.
        filling_s = USUAL_STEPS / 3 * recording.step_s
        return _at_least(usual, (1 - memory) / filling_s, 1, step=0.001)
    missing_cpu = (_OVERLOAD - demand) * recording.onlooker.nodes[place.nodes[0]].capacity
    if cause == "runaway":
        return _at_least(usual, missing_cpu / spec.levels[-1].cpu, limits.FAULT_SIZE)
    share = recording.file.actions.share(len(place.nodes))
    cpu = spec.levels[place.level - 1].cpu * spec.cost.mean * share
    return _at_least(usual, 1 + missing_cpu / cpu, limits.FAULT_SIZE)


def _on_node(recording: Recording, cause: str, node: str, usual: float) -> FaultSize:
    """Return a size that overloads the node. A departure has no size, but may need a caveat."""
    index = recording.nodes.index(node)
    if cause == "departure":
        tasks = recording.onlooker.tasks.values()
        if sum(task.nodes[0] == index and not task.chains for task in tasks) < 2:
            return FaultSize(
                usual, "No task would leave: one always stays, and so do chains' stages."
            )
        return FaultSize(usual)
    # The node is overloaded if only the share `left` of its CPU remains for its tasks.
    left = recording.frames[-1].loads_pct[index, 0] / 100 / _OVERLOAD
    if cause == "cpu_hog":
        return _at_least(usual, 1 - left, _MOST_TAKEN, step=0.01)
    # A throttle's size is the share of the speed that remains, so a smaller size is worse.
    taken = _at_least(1 - usual, 1 - left, _MOST_TAKEN, step=0.01)
    return taken._replace(size=round(1 - taken.size, 4))


def _on_link(recording: Recording, link: str, usual: float) -> FaultSize:
    """Return a congestion at which one message uses up the slack of some chain on the link.

    A chain's slack is its deadline less the cost of its stages. If the chain is not a simple line,
    only the message's sender and receiver are counted.
    """
    onlooker, places = recording.onlooker, recording.frames[-1].places
    tasks = list(onlooker.tasks.values())
    ends = named_ends(link, recording.nodes)
    spec = onlooker.network.link(ends)

    def level_of(task: TaskSpec) -> Level:
        return task.levels[places[task.name].level - 1]

    def hosts_of(task: TaskSpec) -> list[int]:
        return [recording.nodes.index(node) for node in places[task.name].nodes]

    shares = [0.0]  # Each message on the link takes such a share of its chain's slack.
    for chain in onlooker.chains.values():
        stages = [tasks[stage] for stage in chain.stages]
        hosts = [hosts_of(task) for task in stages]
        for edge in chain.edges:
            if ends not in links_along(hosts, [edge]):
                continue
            sender, receiver = stages[edge[0]], stages[edge[1]]
            on_its_path = stages if chain.is_line else [sender, receiver]
            work_ns = sum(level_of(task).wcet_ns for task in on_its_path)
            slack_ns = max(1, chain.deadline_ns - work_ns)
            message_ns = spec.latency_ns + spec.sending_ns(level_of(sender).message_kb)
            shares.append(message_ns / slack_ns)
    return _at_least(usual, 1 - max(shares), _MOST_TAKEN, step=0.005)
