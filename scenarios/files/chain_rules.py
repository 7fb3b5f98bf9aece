"""What chains ask of their tasks and of the network, and what a task needs without one."""

from collections.abc import Iterator, Sequence

from qosdx.core.errors import suggest
from qosdx.scenarios.files.chain_tables import ChainTable
from qosdx.scenarios.files.schema import ScenarioFile, TaskTable, names
from qosdx.system.network import JOINT


def broken_chains(file: ScenarioFile) -> Iterator[str]:
    """Each mistake, with its place and the remedy."""
    tables = {name: table for table in file.tasks for name in names(table.name, table.count)}
    chain_of: dict[str, ChainTable] = {}
    for chain in file.chains:
        place = f"chains.{chain.name}.stages"
        for stage in chain.stages:
            if stage not in tables:
                yield f"{place}: no [[tasks]] has the name {stage!r}. {suggest(stage, tables)}"
            elif chain_of.get(stage) is chain:
                yield f"{place}: {stage!r} comes twice, which is a cycle. Give each pass a task."
            elif stage in chain_of:
                yield (
                    f"{place}: {stage!r} is a stage of the chain {chain_of[stage].name!r} too. "
                    "A task can be in one chain only, so give each a task of its own."
                )
            else:
                chain_of[stage] = chain
                yield from _broken_stage(tables[stage], chain, is_first=stage == chain.stages[0])
    for name, table in tables.items():
        if name not in chain_of:
            yield from _broken_independent(table, bool(file.chains))
    if file.chains and not file.manager.locates:
        yield (
            'manager.diagnose = "alarms": a late chain has several nodes and links to blame, so '
            'chains are diagnosed by suspects. Remove the key, or write "suspects".'
        )


def _broken_independent(task: TaskTable, has_chains: bool) -> Iterator[str]:
    place, levels = f"tasks.{task.name}", task.levels
    if task.releases_ns is not None:
        if task.period_ns is None and task.deadline_ns is None:
            yield f'{place}: a task with releases needs a deadline, such as deadline = "40ms".'
    elif task.period_ns is None and not (levels and all(each.period_ns for each in levels)):
        or_else = ", or make it a later stage of a chain" if has_chains else ""
        yield f'{place}: the key period is missing. Add one, such as period = "40ms"{or_else}.'


def _broken_stage(task: TaskTable, chain: ChainTable, is_first: bool) -> Iterator[str]:
    place = f"tasks.{task.name}"
    if any(level.period_ns for level in task.levels):
        yield (
            f"{place}.levels: a level of a stage cannot have a period, since all of the chain "
            f"{chain.name!r} runs at one rate. Give the period to its first task."
        )
    elif is_first and task.period_ns is None and task.releases_ns is None:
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
        if value is not None and not is_first:
            yield (
                f"{place}.{key}: a later stage of the chain {chain.name!r} is released by the one "
                f"before it. Remove {key}."
            )
    for key, is_set in ("weight", task.weight != 1), ("hard", task.hard):
        if is_set:
            yield f"{place}.{key}: a stage earns nothing alone. Move it to chains.{chain.name}."


def broken_network(file: ScenarioFile, nodes: Sequence[str]) -> Iterator[str]:
    """Each mistake in the links, and in the names that theirs are made of."""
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
    """Why no fault can strike a link here, with the remedy; or nothing.

    A network on one node is no mistake until one `is_struck`.
    """
    if file.network is None:
        return 'there is no network. Add [network], with a latency such as "1ms".'
    nodes = sum(table.count or 1 for table in file.node_tables)
    return (
        "there is only one node. Add one, or remove [network]." if is_struck and nodes < 2 else ""
    )
