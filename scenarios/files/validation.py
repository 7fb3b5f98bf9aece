"""Validates a scenario, and words each mistake with its place, its value and the remedy."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, get_args

from pydantic import ValidationError

from qosdx.core.errors import InputError, suggest
from qosdx.core.schema import Table
from qosdx.scenarios.files.chain_rules import broken_chains, broken_network, without_links
from qosdx.scenarios.files.key_lines import KeyPath, key_lines
from qosdx.scenarios.files.limits import check_limits
from qosdx.scenarios.files.parts import NAMED, FreshParts, Parts
from qosdx.scenarios.files.schema import FORMAT, ScenarioFile, names
from qosdx.sim.faults.fault import Fault
from qosdx.system.network import named_ends

_MOST_SHOWN = 8  # later mistakes often follow from the first ones
_REMEDIES = {
    "model_type": "it must be a table, written [{key}]",
    "dict_type": "it must be a table, written [{key}]",
    "tuple_type": "it must be a list: [a, b] for values, or [[{key}]] before each table",
    "list_of_values": "it must be a list, written [a, b]",
    "float_type": "it must be a number, without quotes or a unit",
    "int_type": "it must be a whole number, without quotes",
    "bool_type": "it must be true or false, without quotes",
    "string_type": "it must be text, in quotes",
    "too_short": "it must not be empty",
    "too_long": "it has {actual_length} entries, and the limit is {max_length}. Split it",
    "string_too_short": "it must not be empty",
}


def validate(data: Mapping[str, Any], source: str, parts: Parts, text: str = "") -> ScenarioFile:
    """Return the scenario that `data` describes. Raises InputError with every mistake in `source`.

    If `text` is the TOML that `data` was read from, each mistake is given with its line.
    """
    version = data.get("format")
    if version is None:
        raise InputError(f"{source}: the key format is missing. Start with: format = {FORMAT}")
    if version != FORMAT:
        newer = isinstance(version, int) and version > FORMAT
        remedy = "Upgrade qosdx to read it." if newer else f"Write format = {FORMAT}."
        mistake = f"format = {version!r}, but this qosdx reads {FORMAT}. {remedy}"
        raise refusal(source, {mistake: ("format",)}, text)
    try:
        file = ScenarioFile.model_validate(
            data, context={kind: parts.names(kind) for kind in NAMED}
        )
    except ValidationError as error:
        found = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise refusal(source, {_word(each, data): each["loc"] for each in found}, text) from None
    check_limits(file, source)
    if broken := list(_broken_references(file, parts)):
        paths = _paths_by_place(data, text)
        raise refusal(source, {each: _path_named_in(each, paths) for each in broken}, text)
    return file


def refusal(source: str, mistakes: Mapping[str, KeyPath], text: str) -> InputError:
    """Return the error that lists these mistakes, each with the line of its path in `text`.

    A key that is missing gets the line of its table.
    """
    lines, listed = key_lines(text), []
    for mistake, path in islice(mistakes.items(), _MOST_SHOWN):
        while path and path not in lines:
            path = path[:-1]
        listed.append(f"line {lines[path]}: {mistake}" if path else mistake)
    if len(mistakes) > _MOST_SHOWN:
        listed.append(f"and {len(mistakes) - _MOST_SHOWN} more")
    if len(listed) > 1:
        return InputError("\n  ".join([f"{source}:", *listed]))
    return InputError(f"{source}{', ' if path else ': '}{listed[0]}")


def _paths_by_place(data: Mapping[str, Any], text: str) -> dict[str, KeyPath]:
    """Return the path in `text` for each way in which a message can name a place."""
    paths: dict[str, KeyPath] = {}
    for path in key_lines(text):
        paths.setdefault(_place(path, data), path)
        if len(path) == 3 and path[2] == "name":  # Of two equal names, the later is the mistake.
            paths[f"{path[0]}.name = {data[str(path[0])][path[1]]['name']!r}"] = path
    return paths


def _path_named_in(mistake: str, paths: Mapping[str, KeyPath]) -> KeyPath:
    """Return the path of the longest place with which a message begins."""
    ends = [match.start() for match in re.finditer("[ .:]", mistake)]
    return next((paths[mistake[:end]] for end in reversed(ends) if mistake[:end] in paths), ())


def _word(error: Any, data: Any) -> str:
    """One of pydantic's errors, in the terms of a TOML file."""
    path = [step for step in error["loc"] if step != "[key]"]
    place, kind = _place(path, data), error["type"]
    if kind == "extra_forbidden":
        return f"{place} is not a known key. {suggest(path[-1], _keys(path[:-1]))}"
    if kind == "missing":
        return f"{place} is missing. Add it."
    key = ".".join(step for step in path if isinstance(step, str))
    if kind == "tuple_type" and not isinstance(error["input"], Mapping):
        kind = "list_of_values"
    message = _REMEDIES.get(kind, "").format(key=key, **error.get("ctx", {})) or error["msg"]
    message = message.removeprefix("Value error, ").replace("Input should", "it must")
    message = message.removesuffix(".") + "."
    if not isinstance(error["input"], Mapping):
        place += f" = {json.dumps(error['input'], ensure_ascii=False, default=str)[:60]}"
    return f"{place}: {message}" if path else message


def _place(path: Sequence[str | int], data: Any) -> str:
    """A key as --set would write it: tables in a list go by their name, or count from 1."""
    steps = []
    for step in path:
        if isinstance(step, str):
            data = data.get(step) if isinstance(data, Mapping) else None
            steps.append(step)
        elif isinstance(data, Sequence) and step < len(data) and isinstance(data[step], Mapping):
            data = data[step]
            steps.append(str(data.get("name") or step + 1))
    return ".".join(steps)


def _keys(path: Sequence[str | int]) -> list[str]:
    """The valid keys of the table at `path`."""
    table: Any = ScenarioFile
    for step in path:
        if isinstance(step, str):
            field = next(field for field in table.model_fields.values() if field.alias == step)
            table = table_in(field.annotation)
    return [field.alias for field in table.model_fields.values()]


def table_in(annotation: Any) -> type[Table] | None:
    """The table class inside an annotation such as `tuple[TaskTable, ...]`."""
    for kind in (annotation, *get_args(annotation)):
        if isinstance(kind, type) and issubclass(kind, Table):
            return kind
    return None


def _broken_references(file: ScenarioFile, parts: Parts) -> Iterator[str]:
    """The mistakes that no single table shows: names that are taken twice, or name nothing."""
    nodes = [name for table in file.node_tables for name in names(table.name, table.count)]
    tasks = [name for table in file.tasks for name in names(table.name, table.count)]
    tasks += names("t", file.taskset.tasks) if file.taskset else []
    chains = [chain.name for chain in file.chains]
    for what, listed in (("nodes", nodes), ("tasks", tasks), ("chains", chains)):
        for name, times in Counter(listed).items():
            if times > 1:
                yield f"{what}.name = {name!r} is a duplicate: {times} {what} have it. Rename one."
    places = dict.fromkeys([*nodes, *(table.name for table in file.node_tables)])
    for task in file.tasks:
        if task.node is not None and task.node not in places:
            remedy = suggest(task.node, nodes)
            yield f"tasks.{task.name}.node = {task.node!r}: there is no such node. {remedy}"
        most = min(len(nodes), task.max_replicas or file.actions.max_replicas)
        if task.replicas > most:
            limit = f"tasks.{task.name}" if task.max_replicas else "actions"
            yield (
                f"tasks.{task.name}.replicas = {task.replicas}: the nodes and "
                f"{limit}.max_replicas allow {most}. Lower it, or raise those."
            )
    yield from broken_chains(file)
    yield from broken_network(file, nodes)
    yield from _broken_faults(file, parts.fresh(), {"node": nodes, "task": tasks})
    yield from _broken_actions(file, {"task": tasks, "source": nodes, "target": nodes})


def _broken_actions(file: ScenarioFile, known: dict[str, list[str]]) -> Iterator[str]:
    """`known` holds the names that each key of an action by hand can take."""
    for number, each in enumerate(file.interventions, 1):
        for key, choices in known.items():
            name = getattr(each, key)
            if each.action and name is not None and name not in choices:
                remedy = suggest(name, choices)
                yield f"interventions.{number}.{key} = {name!r}: there is none. {remedy}"


def _broken_faults(
    file: ScenarioFile, parts: FreshParts, targets: dict[str, list[str]]
) -> Iterator[str]:
    """`targets` holds the names that a fault can strike, for "node" and for "task"."""
    sizes = [(f"faults.sizes.{cause}", cause, top) for cause, (_, top) in file.faults.sizes.items()]
    planned = [
        (f"faults.script.{number}", each.cause, each.target, each.size)
        for number, each in enumerate(file.faults.script, 1)
    ]
    for number, each in enumerate(file.interventions, 1):
        if each.fault:
            planned.append((f"interventions.{number}", each.fault, each.target, each.size))
            if each.target is None and (strikes := parts.fault(each.fault).strikes) != "cluster":
                yield f"interventions.{number}: {each.fault} strikes a {strikes}. Add its target."
    for place, cause, target, size in planned:
        strikes = parts.fault(cause).strikes
        sizes.append((f"{place}.size", cause, size or 0))
        if strikes == "link":
            if problem := without_links(file) or _wrong_link(target, targets["node"]):
                yield f"{place}: {cause} strikes a link, but {problem}"
        elif target is not None and target not in targets.get(strikes, ()):
            remedy = suggest(target, targets[strikes]) if strikes in targets else ""
            yield (
                f"{place}.target = {target!r}: {cause} strikes a {strikes}, "
                f"and there is no such {strikes}. {remedy or 'Remove the target.'}"
            )
    problem = without_links(file, is_struck=file.faults.every_ns is not None)
    of_links = [cause for cause in file.faults.causes if parts.fault(cause).strikes == "link"]
    if problem and of_links:
        yield f"faults: among the causes, {of_links[0]} strikes a link, but {problem}"
    for place, cause, size in sizes:
        if problem := wrong_size(parts.fault(cause), size):
            yield f"{place} = {size:g}: {problem}"


def _wrong_link(name: str | None, nodes: list[str]) -> str:
    try:
        if name is not None:
            named_ends(name, nodes)
    except InputError as error:
        return str(error).replace("There", "there", 1)
    return ""


def wrong_size(fault: Fault, size: float) -> str:
    """Why the fault cannot be so large, with the remedy; or nothing."""
    if size < getattr(fault, "size_limit", math.inf):
        return ""
    limit = (
        "is a share, below 1" if fault.size_limit == 1 else f"must be below {fault.size_limit:g}"
    )
    return f"the size of {fault.cause} {limit}. Write one such as {fault.size_limit / 2:g}."
