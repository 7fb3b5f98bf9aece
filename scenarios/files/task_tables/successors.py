"""Turns the successors in a task table into the `[[chains]]` of a scenario.

A task's *successors* take its output, and a *source* is a task that is nobody's successor. If only
the sources of some connected tasks have periods, those tasks become one triggered chain, in which
inputs release the jobs. If all have periods, each path through them becomes a periodic chain.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from typing import Any

from qosdx.core.errors import InputError
from qosdx.core.units import format_duration
from qosdx.core.wording import listed
from qosdx.scenarios.files.chain_tables import MOST_STAGES
from qosdx.scenarios.files.task_tables.rows import TableTask

_MOST_PATHS = 100  # Each path becomes a chain, and nobody could read a scenario with more.


def chains_of(tasks: Sequence[TableTask], place: str, notes: list[str]) -> list[dict[str, Any]]:
    """Return the keys of a chain for each triggered graph and each periodic path among the tasks.

    Args:
        tasks: The rows of the table.
        place: What error messages call the table.
        notes: A list to which the assumptions about the chains are appended.

    Raises:
        InputError: If the successors form a cycle, a source has no period, only some of a graph's
            other tasks have periods, or the periodic paths are too many or too long.
    """
    named = {task.name: task for task in tasks}
    try:
        TopologicalSorter({task.name: task.successors for task in tasks}).prepare()
    except CycleError as error:
        cycle = " -> ".join(reversed(error.args[1]))
        raise InputError(f"{place}: the successors form a cycle, {cycle}. Remove one.") from None
    chains = []
    for group in _connected(tasks, named):
        later = {name for task in group for name in task.successors}
        sources = [task for task in group if task.name not in later]
        periodic = sorted(name for name in later if named[name].times_ns["period"])
        without = [task.name for task in sources if not task.times_ns["period"]]
        if without:
            raise InputError(f"{place}: nothing releases {listed(without)}. Add a period.")
        if not periodic:
            chains.append(_graph(group, sources))
            notes.append(
                "Tasks without a period are released by their predecessors. Their chain's deadline "
                "is the largest that any of its tasks has, or else its period."
            )
        elif len(periodic) == len(later):
            chains += _paths(sources, named, place)
            notes.append(
                "Successors that have periods read the newest value, with implicit communication. "
                "Each path is a chain, whose deadline is the sum of its periods and deadlines. "
                "Replace that by your own limit on the age of the data."
            )
        else:
            raise InputError(
                f"{place}: of the connected successors, {listed(periodic)} have a period and "
                f"{listed(sorted(later - {*periodic}))} have none. Give each of them a period, or "
                "leave all their periods empty so that their predecessors release them."
            )
    return chains


def _connected(
    tasks: Sequence[TableTask], named: Mapping[str, TableTask]
) -> Iterator[list[TableTask]]:
    """Yield each group of two or more tasks that edges connect."""
    neighbours = {task.name: list(task.successors) for task in tasks}
    for task in tasks:
        for name in task.successors:
            neighbours[name].append(task.name)
    seen = set()
    for task in tasks:
        if task.name in seen or not neighbours[task.name]:
            continue
        seen.add(task.name)
        group = [task.name]
        for name in group:  # The group grows while this loop runs.
            new = [other for other in dict.fromkeys(neighbours[name]) if other not in seen]
            seen.update(new)
            group += new
        yield [named[name] for name in group]


def _graph(group: Sequence[TableTask], sources: Sequence[TableTask]) -> dict[str, Any]:
    """Return the keys of one triggered chain that holds all the tasks of a connected group."""
    edges = [[task.name, name] for task in group for name in dict.fromkeys(task.successors)]
    deadline_ns = max(task.times_ns["deadline"] or 0 for task in group)
    deadline = format_duration(deadline_ns or sources[0].times_ns["period"] or 0)
    return {"name": f"from-{sources[0].name}", "edges": edges, "deadline": deadline}


def _paths(
    sources: Sequence[TableTask], named: Mapping[str, TableTask], place: str
) -> list[dict[str, Any]]:
    """Return the keys of a periodic chain for each path from a source to a last task.

    Raises:
        InputError: If there are too many paths, or a path is too long.
    """

    def onwards(path: list[TableTask]) -> Iterator[list[TableTask]]:
        if len(path) > MOST_STAGES:
            raise InputError(
                f"{place}: a path from {path[0].name!r} has over {MOST_STAGES} tasks. Split it."
            )
        if not path[-1].successors:
            yield path
        for name in dict.fromkeys(path[-1].successors):
            yield from onwards([*path, named[name]])

    # The number of paths can grow exponentially, so the search stops just beyond the limit.
    all_paths = (path for task in sources for path in onwards([task]))
    paths = list(islice(all_paths, _MOST_PATHS + 1))
    if len(paths) > _MOST_PATHS:
        raise InputError(
            f"{place}: over {_MOST_PATHS} paths lead from {listed(task.name for task in sources)}. "
            "Remove the column of successors, and add the chains that matter to the scenario."
        )
    ends = [f"{path[0].name}-to-{path[-1].name}" for path in paths]
    return [
        {
            "name": name,
            "stages": [task.name for task in path],
            "communication": "implicit",
            "deadline": format_duration(sum(map(_period_and_deadline_ns, path))),
        }
        for name, path in zip(_numbered_if_equal(ends), paths, strict=True)
    ]


def _numbered_if_equal(names: list[str]) -> Iterator[str]:
    """Yield the names, with "-1", "-2" and so on after each that occurs more than once."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if names.count(name) == 1 else f"{name}-{seen[name]}"


def _period_and_deadline_ns(task: TableTask) -> int:
    """Return the most that a task which is on time adds to the age of a periodic chain's data."""
    period_ns = task.times_ns["period"] or 0
    return period_ns + (task.times_ns["deadline"] or period_ns)
