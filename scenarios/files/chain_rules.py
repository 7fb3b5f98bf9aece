"""Checks that a scenario's tasks fit its chains, and that its links fit its nodes.

A *chain* is a graph of tasks, its *stages*. In a *triggered* chain, only the *sources* (the stages
without a predecessor) have a period, and every other stage is released by its inputs. In a
*periodic* chain, every stage has a period. A task in no chain needs a period or a list of releases.

Each `broken_*` function yields one message for each mistake. The message begins with the mistake's
place, such as "tasks.video.period", from which `validation.py` finds its line.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from qosdx.core.errors import suggest
from qosdx.core.units import format_duration
from qosdx.core.wording import listed
from qosdx.scenarios.files.chain_tables import ChainTable
from qosdx.scenarios.files.schema import ScenarioFile, TaskTable, names
from qosdx.system.network import JOINT


def broken_chains(file: ScenarioFile) -> Iterator[str]:
    """Yield each mistake in the chains and in the timing of tasks, with its place and remedy."""
    tables = {name: table for table in file.tasks for name in names(table.name, table.count)}
    chain_of: dict[str, ChainTable] = {}  # This holds the first chain of each stage.
    for chain in file.chains:
        key = "edges" if chain.edges else "stages"
        place = f"chains.{chain.name}.{key}"
        sources = chain.sources
        for stage, times in Counter(chain.tasks).items():
            if stage not in tables:
                yield f"{place}: no [[tasks]] has the name {stage!r}. {suggest(stage, tables)}"
            elif times > 1:
                yield f"{place}: {stage!r} comes twice, which is a cycle. Give each pass a task."
            elif stage in chain_of:
                yield from _broken_sharing(place, stage, chain, chain_of[stage])
            elif chain.is_periodic:
                yield from _broken_periodic_stage(tables[stage], chain)
            else:
                is_source = stage in sources or stage == chain.tasks[0]
                yield from _broken_triggered_stage(tables[stage], chain, is_source)
            chain_of.setdefault(stage, chain)
        if not chain.is_periodic:
            source_tables = {name: tables[name] for name in sources if name in tables}
            yield from _broken_sources(source_tables, chain)
    for name, table in tables.items():
        if name not in chain_of:
            yield from _broken_independent(table, bool(file.chains))
    if file.chains and not file.manager.locates:
        yield (
            'manager.diagnose = "alarms": a late chain has several nodes and links to blame, so '
            'chains are diagnosed by suspects. Remove the key, or write "suspects".'
        )


def _broken_independent(task: TaskTable, has_chains: bool) -> Iterator[str]:
    """Yield a mistake if a task that is in no chain lacks a period or a deadline that it needs."""
    place = f"tasks.{task.name}"
    if task.releases_ns is not None:
        if task.period_ns is None and task.deadline_ns is None:
            yield f'{place}: a task with releases needs a deadline, such as deadline = "40ms".'
    elif not _has_period(task):
        or_else = ", or make it a later stage of a chain" if has_chains else ""
        yield f'{place}: the key period is missing. Add one, such as period = "40ms"{or_else}.'


def _broken_sharing(place: str, stage: str, chain: ChainTable, other: ChainTable) -> Iterator[str]:
    """Yield a mistake if two chains share a stage, unless both are periodic in the same way."""
    shared = f"{place}: {stage!r} is a stage of the chain {other.name!r} too."
    if not (chain.is_periodic and other.is_periodic):
        yield (
            f"{shared} A task can be in one chain only, unless all of its chains have periodic "
            "stages. Give each a task of its own, or join the chains into one with edges."
        )
    elif chain.communication != other.communication:
        yield (
            f'{shared} That one has communication = "{other.communication}", and a task reads and '
            "writes in one way only. Give both chains the same communication."
        )


def _broken_periodic_stage(task: TaskTable, chain: ChainTable) -> Iterator[str]:
    """Yield the mistakes of a stage of a periodic chain, which needs a period of its own."""
    place, kind = f"tasks.{task.name}", f'communication = "{chain.communication}"'
    if task.releases_ns is not None:
        yield (
            f"{place}.releases: the chain {chain.name!r} has {kind}, so its stages are periodic. "
            "Replace the releases by a period."
        )
    elif not _has_period(task):
        yield (
            f"{place}: the key period is missing. The chain {chain.name!r} has {kind}, so each "
            'of its stages needs one, such as period = "40ms".'
        )
    yield from _misplaced_utility(task, chain)


def _broken_triggered_stage(task: TaskTable, chain: ChainTable, is_source: bool) -> Iterator[str]:
    """Yield the mistakes of a stage of a triggered chain, in which only sources have a timing."""
    place = f"tasks.{task.name}"
    if any(level.period_ns for level in task.levels):
        yield (
            f"{place}.levels: a level of a stage cannot have a period, since all of the chain "
            f"{chain.name!r} runs at one rate. Give the period to its first task."
        )
    elif is_source and task.period_ns is None and task.releases_ns is None:
        yield (
            f"{place}: the first stage of the chain {chain.name!r} starts each instance. "
            'Give it a period, such as period = "40ms", or releases.'
        )
    timing = {
        "period": task.period_ns,
        "releases": task.releases_ns,
        "offset": task.offset_ns or None,
    }
    for key, value in timing.items():
        if value is not None and not is_source:
            or_else = ""
            if key == "period":
                or_else = ', or give the chain communication = "implicit" or "let"'
            yield (
                f"{place}.{key}: a later stage of the chain {chain.name!r} is released by the one "
                f"before it. Remove {key}{or_else}."
            )
    yield from _misplaced_utility(task, chain)


def _misplaced_utility(task: TaskTable, chain: ChainTable) -> Iterator[str]:
    """Yield a mistake if a stage sets `weight` or `hard`, which belong to its chain."""
    for key, is_set in ("weight", task.weight != 1), ("hard", task.hard):
        if is_set:
            yield (
                f"tasks.{task.name}.{key}: a stage earns nothing alone. "
                f"Move it to chains.{chain.name}."
            )


def _broken_sources(sources: dict[str, TaskTable], chain: ChainTable) -> Iterator[str]:
    """Yield a mistake if the sources of a triggered chain differ in their period or arrival.

    Job k of each source belongs to the k-th pass through the chain, so the sources must keep in
    step.
    """
    if len(sources) < 2:
        return
    place = f"chains.{chain.name}.edges: its sources {listed(sources)}"
    tables = sources.values()
    periods = [format_duration(task.period_ns) for task in tables if task.period_ns]
    if any(task.releases_ns is not None for task in tables):
        yield f"{place} must share a period. Replace their releases by one."
    elif len(set(periods)) > 1:
        yield (
            f"{place} have the periods {listed(periods)}, but must share one. For different rates, "
            'write a chain for each path, with communication = "implicit" or "let".'
        )
    if len({task.arrive_ns for task in tables}) > 1:
        yield f"{place} must arrive together. Give them the same arrive, and different offsets."


def _has_period(task: TaskTable) -> bool:
    """Return whether the task has a period at every level."""
    by_level = bool(task.levels) and all(level.period_ns for level in task.levels)
    return task.period_ns is not None or by_level


def broken_network(file: ScenarioFile, nodes: Sequence[str]) -> Iterator[str]:
    """Yield each mistake in `network.links`, and each node name that a link's name cannot hold.

    Args:
        file: The scenario's keys.
        nodes: The names of all nodes, with each `count` written out.
    """
    if file.network is None:
        return
    for node in nodes:
        if JOINT in node:
            yield f"nodes.name = {node!r}: a {JOINT} joins the names of a link's nodes. Rename it."
    known, seen = set(nodes), set()
    for number, link in enumerate(file.network.links, 1):
        place = f"network.links.{number}.between"
        for end in link.between:
            if end not in known:
                yield f"{place}: there is no node {end!r}. {suggest(end, nodes)}"
        if frozenset(link.between) in seen:
            yield f"{place}: {JOINT.join(link.between)} is listed twice. One holds both directions."
        seen.add(frozenset(link.between))


def without_links(file: ScenarioFile, is_struck: bool = True) -> str:
    """Return why no fault can strike a link, with the remedy, or an empty text if a fault can.

    Args:
        file: The scenario's keys.
        is_struck: Whether such a fault will really occur. If it will not, a network with only one
            node is accepted, although it has no link.
    """
    if file.network is None:
        return 'there is no network. Add [network], with a latency such as "1ms".'
    nodes = sum(table.count or 1 for table in file.node_tables)
    if is_struck and nodes < 2:
        return "there is only one node. Add one, or remove [network]."
    return ""
