"""Validates a scenario's keys, and words each mistake with its place, its value and the remedy.

Validation has four steps: the version of the format, each table against the schema, the limits on
size, and the references between tables. It stops after the first step that finds mistakes.

A *path* leads to a value through keys and list indexes, such as ("tasks", 1, "period"). A *place*
is how a message names that value, such as "tasks.video.period".
"""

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

_MOST_SHOWN = 8  # Only this many mistakes are listed, since later ones often follow from the first.
# These texts replace pydantic's messages, by the type of its error. "list_of_values" is our own.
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
    """Return the validated keys of a scenario.

    Args:
        data: The raw keys, as a TOML parser gives them.
        source: What error messages call the scenario.
        parts: The managers, detectors, faults and schedulers that the keys may name.
        text: The TOML that `data` was read from, if any. Mistakes are then given with their lines.

    Raises:
        InputError: If the scenario is not valid. The message lists the mistakes.
    """  # noqa: DOC501 - `refusal` returns an InputError.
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
        # Unknown keys come first, because a misspelt key also shows up as a missing one.
        found = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        mistakes = {_word(each, data): each["loc"] for each in found}
        raise refusal(source, mistakes, text) from None
    check_limits(file, source)
    broken = list(_broken_references(file, parts))
    if broken:
        paths = _paths_by_place(data, text)
        raise refusal(source, {each: _path_named_in(each, paths) for each in broken}, text)
    return file


def refusal(source: str, mistakes: Mapping[str, KeyPath], text: str) -> InputError:
    """Return the error that lists the mistakes in a scenario, each with its line if that is known.

    Args:
        source: What the message calls the scenario.
        mistakes: The path of the key that each message is about, by the message. A key that is
            missing from the text gets the line of its table.
        text: The scenario's TOML, or an empty text if no lines can be given.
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
    separator = ", " if path else ": "  # The only mistake starts with its line if it has a path.
    return InputError(f"{source}{separator}{listed[0]}")


def _paths_by_place(data: Mapping[str, Any], text: str) -> dict[str, KeyPath]:
    """Return the path of each key in `text`, by the words with which a message names its place."""
    paths: dict[str, KeyPath] = {}
    for path in key_lines(text):
        paths.setdefault(_place(path, data), path)
        if len(path) == 3 and path[2] == "name":
            # A message about a duplicate begins like "tasks.name = 'video'". The later of two equal
            # names is the mistake, so its path replaces the earlier one.
            list_key, index, _ = path
            name = data[str(list_key)][index]["name"]
            paths[f"{list_key}.name = {name!r}"] = path
    return paths


def _path_named_in(mistake: str, paths: Mapping[str, KeyPath]) -> KeyPath:
    """Return the path of the longest place with which a message begins, or an empty path."""
    ends = [match.start() for match in re.finditer("[ .:]", mistake)]
    for end in reversed(ends):
        place = mistake[:end]
        if place in paths:
            return paths[place]
    return ()


def _word(error: Any, data: Any) -> str:
    """Return the message for one of pydantic's errors, in the terms of a TOML file."""
    path = [step for step in error["loc"] if step != "[key]"]
    place, kind = _place(path, data), error["type"]
    if kind == "extra_forbidden":
        return f"{place} is not a known key. {suggest(path[-1], _keys(path[:-1]))}"
    if kind == "missing":
        return f"{place} is missing. Add it."
    key = ".".join(step for step in path if isinstance(step, str))
    if kind == "tuple_type" and not isinstance(error["input"], Mapping):
        kind = "list_of_values"
    remedy = _REMEDIES.get(kind, "").format(key=key, **error.get("ctx", {}))
    message = remedy or error["msg"]
    message = message.removeprefix("Value error, ").replace("Input should", "it must")
    message = message.removesuffix(".") + "."
    if not isinstance(error["input"], Mapping):
        place += f" = {json.dumps(error['input'], ensure_ascii=False, default=str)[:60]}"
    return f"{place}: {message}" if path else message


def _place(path: Sequence[str | int], data: Any) -> str:
    """Return a path as the dotted key that `--set` takes, such as "tasks.video.period".

    A table in a list is given by its name, or else by its number from 1.
    """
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
    """Return the valid keys of the table at `path`."""
    table: Any = ScenarioFile
    for step in path:
        if isinstance(step, str):
            field = next(field for field in table.model_fields.values() if field.alias == step)
            table = table_in(field.annotation)
    return [field.alias for field in table.model_fields.values()]


def table_in(annotation: Any) -> type[Table] | None:
    """Return the table class in an annotation such as `tuple[TaskTable, ...]`, or else None."""
    for kind in (annotation, *get_args(annotation)):
        if isinstance(kind, type) and issubclass(kind, Table):
            return kind
    return None


def _broken_references(file: ScenarioFile, parts: Parts) -> Iterator[str]:
    """Yield the mistakes that no single table shows, such as duplicate or unknown names."""
    nodes = [name for table in file.node_tables for name in names(table.name, table.count)]
    tasks = [name for table in file.tasks for name in names(table.name, table.count)]
    tasks += names("t", file.taskset.tasks) if file.taskset else []
    chains = [chain.name for chain in file.chains]
    for what, listed in (("nodes", nodes), ("tasks", tasks), ("chains", chains)):
        for name, times in Counter(listed).items():
            if times > 1:
                yield f"{what}.name = {name!r} is a duplicate: {times} {what} have it. Rename one."
    # A task's `node` may name a single node, or a whole group of nodes that has a `count`.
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
    """Yield a mistake for each unknown task or node that an intervention's action names.

    `known` holds the valid names for each of the keys "task", "source" and "target".
    """
    for number, each in enumerate(file.interventions, 1):
        for key, choices in known.items():
            name = getattr(each, key)
            if each.action and name is not None and name not in choices:
                remedy = suggest(name, choices)
                yield f"interventions.{number}.{key} = {name!r}: there is none. {remedy}"


def _broken_faults(
    file: ScenarioFile, parts: FreshParts, targets: dict[str, list[str]]
) -> Iterator[str]:
    """Yield the mistakes in the faults' targets and sizes, in `[faults]` and in interventions.

    `targets` holds the names that a fault can strike, under "node" and under "task".
    """
    sizes = []  # Each size to check is collected here, with its place and its cause.
    for cause, (_, highest) in file.faults.sizes.items():
        sizes.append((f"faults.sizes.{cause}", cause, highest))
    planned = [
        (f"faults.script.{number}", each.cause, each.target, each.size)
        for number, each in enumerate(file.faults.script, 1)
    ]
    for number, each in enumerate(file.interventions, 1):
        if each.fault:
            planned.append((f"interventions.{number}", each.fault, each.target, each.size))
        if each.fault and each.target is None:
            strikes = parts.fault(each.fault).strikes
            if strikes != "cluster":
                yield f"interventions.{number}: {each.fault} strikes a {strikes}. Add its target."
    for place, cause, target, size in planned:
        strikes = parts.fault(cause).strikes
        sizes.append((f"{place}.size", cause, size or 0))
        if strikes == "link":
            problem = without_links(file) or _wrong_link(target, targets["node"])
            if problem:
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
        problem = wrong_size(parts.fault(cause), size)
        if problem:
            yield f"{place} = {size:g}: {problem}"


def _wrong_link(name: str | None, nodes: list[str]) -> str:
    """Return why `name` is no link between these nodes, or an empty text if it is one or None."""
    try:
        if name is not None:
            named_ends(name, nodes)
    except InputError as error:
        return str(error).replace("There", "there", 1)
    return ""


def wrong_size(fault: Fault, size: float) -> str:
    """Return why a fault cannot have this size, with the remedy, or an empty text if it can."""
    if size < getattr(fault, "size_limit", math.inf):
        return ""
    limit = fault.size_limit
    rule = "is a share, below 1" if limit == 1 else f"must be below {limit:g}"
    return f"the size of {fault.cause} {rule}. Write one such as {limit / 2:g}."
