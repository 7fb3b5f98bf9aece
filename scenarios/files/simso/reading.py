"""Converts SimSo's XML into the raw keys of a scenario, which are then validated as usual.

A feature that qosdx does not model is refused with an error that names it. SimSo states its times
in milliseconds, except for the run's duration, which is in cycles. Its *execution-time model*
(`etm`) says how long jobs take: "wcet" is always the worst case, and "acet" a normal distribution.
"""

import re
import warnings
from fractions import Fraction
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from qosdx.core.errors import InputError
from qosdx.core.units import MS, format_duration
from qosdx.scenarios.files.simso import caveats
from qosdx.scenarios.files.simso.attributes import LINE, fraction, number, positive, where
from qosdx.scenarios.files.simso.schedulers import Stock, stock_scheduler
from qosdx.system.spec import NodeSpec

# SimSo charges these overheads under any execution-time model, so a file that sets one is refused.
# It uses caches, `preemption_cost` and `migration_overhead` only under the models that are refused
# anyway, so those keys are not read.
_OVERHEADS = {
    "sched": ("overhead", "overhead_activate", "overhead_terminate"),
    "processor": ("cs_overhead", "cl_overhead"),
}


def from_simso(text: str, source: str) -> dict[str, Any]:
    """Return the keys of the scenario that a SimSo file describes.

    A warning is given if SimSo's own results for the file may differ.

    Args:
        text: The file's XML.
        source: What error messages call the file.

    Raises:
        InputError: If the text is not a valid SimSo file, or uses a feature that is not modelled.
    """
    try:
        return _convert(_parse(text))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _parse(text: str) -> ElementTree.Element:
    """Return the root element of the XML, with each element's line in its attribute `LINE`.

    Raises:
        InputError: If the text is not valid XML, declares entities, or is not a `<simulation>`.
    """
    if "<!ENTITY" in text:
        raise InputError("it declares XML entities, which SimSo never writes. Remove them.")
    builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        builder.start(tag, attributes | {LINE: str(parser.CurrentLineNumber)})

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    try:
        # The text is decoded already, so the XML declaration with its encoding is dropped.
        parser.Parse(re.sub(r"^(\s*)<\?xml[^>]*>", r"\1", text), True)
    except expat.ExpatError as error:
        raise InputError(f"this is not valid XML ({error}). Save it from SimSo again.") from None
    root = builder.close()
    if root.tag != "simulation":
        raise InputError(f"its root is <{root.tag}>. A SimSo file has <simulation>.")
    return root


def _convert(root: ElementTree.Element) -> dict[str, Any]:
    """Return the scenario's keys, with each task on the node where SimSo's scheduler puts it.

    Raises:
        InputError: If something is missing or not modelled, or the tasks cannot be partitioned.
    """
    model = _refuse_the_unmodelled(root)
    sched, processors = root.find("sched"), list(root.iter("processor"))
    if sched is None or not processors:
        raise InputError("it needs a <sched> and a <processor>. Save it from SimSo again.")
    name, stock = stock_scheduler(sched, len(processors))
    nodes, tasks = _nodes(processors, stock), list(root.iter("task"))
    placed: list[int] | None = [0] * len(tasks)  # This holds the index of each task's node.
    if stock.packer:
        sizes = [(float(positive(t, "WCET")), float(positive(t, "period"))) for t in tasks]
        placed = stock.packer(sizes, len(nodes))
    if placed is None:
        raise InputError(f"{name} cannot pack these tasks, in SimSo either. Add a processor.")
    cycles_per_ms = positive(root, "cycles_per_ms", "1000000")
    keys = {
        "format": 1,
        "duration": _duration(number(root, "duration", "50000") / cycles_per_ms),
        "manager": {"policy": "none"},
        "nodes": nodes,
        "tasks": [
            {"name": label, "node": nodes[node]["name"], **_task(task, stock.scheduler, model)}
            for task, label, node in zip(tasks, _unique_names(tasks), placed, strict=True)
        ],
    }
    texts = list(caveats.of_clock(cycles_per_ms, tasks))
    for index, node in enumerate(nodes):
        here = [task for task, host in zip(tasks, placed, strict=True) if host == index]
        texts += caveats.of_node(name, NodeSpec(**node), here)
    for text in dict.fromkeys(texts):
        warnings.warn(text, stacklevel=1)
    return keys


def _nodes(processors: list[ElementTree.Element], stock: Stock) -> list[dict[str, Any]]:
    """Return a node for each processor or, under global scheduling, one with a core for each.

    Raises:
        InputError: If globally scheduled processors differ in speed.
    """
    rules = {"scheduler": stock.scheduler, "ties": stock.ties}
    speeds = [float(positive(element, "speed", "1")) for element in processors]
    if stock.packer or len(processors) == 1:
        named = zip(_unique_names(processors), speeds, strict=True)
        return [{"name": label, **rules, "speed": speed} for label, speed in named]
    if len(set(speeds)) > 1:
        raise InputError(
            "its processors differ in speed, and global scheduling is modelled on equal ones. "
            "Give them one speed, or use the partitioned P_EDF or P_RM."
        )
    return [{"name": "processors", **rules, "cores": len(processors), "speed": speeds[0]}]


def _refuse_the_unmodelled(root: ElementTree.Element) -> str:
    """Return the file's execution-time model, after checking that qosdx can simulate the file.

    Raises:
        InputError: If the model is neither "wcet" nor "acet", or an overhead is not zero.
    """
    uses_wcet = root.get("use_wcet", "yes") in ("yes", "true")  # This counts only without `etm`.
    model = root.get("etm", "wcet" if uses_wcet else "cache")
    if model not in ("wcet", "acet"):
        problem = "caches and penalties are not modelled. Use wcet or acet."
        raise InputError(f'line {root.get(LINE)}: etm="{model}": {problem}')
    for tag, keys in _OVERHEADS.items():
        for element in root.iter(tag):
            for key in keys:
                if number(element, key, "0"):
                    raise InputError(
                        f"{where(element, key)}: overheads are not modelled. Set it to 0."
                    )
    return model


def _task(task: ElementTree.Element, scheduler: str, model: str) -> dict[str, Any]:
    """Return the keys of one task, given qosdx's scheduler and SimSo's execution-time model.

    Raises:
        InputError: If another task releases this one or follows it, or an attribute is not valid.
    """
    kind = task.get("task_type", "APeriodic" if task.get("periodic") == "no" else "Periodic")
    if kind not in ("Periodic", "Sporadic") or task.get("followed_by"):
        place = where(task, "followed_by" if task.get("followed_by") else "task_type")
        raise InputError(
            f"{place}: chained tasks are not read. Make them Periodic or Sporadic, or write them "
            "as [[chains]] in a scenario."
        )
    abort = task.get("abort_on_miss", "yes").strip()
    if abort not in ("yes", "no"):
        raise InputError(f'{where(task, "abort_on_miss")}: write "yes" or "no".')
    wcet = positive(task, "WCET")
    keys: dict[str, Any] = {
        "wcet": _duration(wcet),
        "deadline": _duration(positive(task, "deadline")),
        "on_miss": "abort" if abort == "yes" else "continue",
    }
    if kind == "Periodic" or number(task, "period", "0"):
        keys["period"] = _duration(positive(task, "period"))
    if kind == "Periodic":
        keys["offset"] = _duration(number(task, "activationDate", "0"))
    else:
        dates = task.get("list_activation_dates", "").replace(",", " ").split()
        times = sorted(fraction(task, "list_activation_dates", date) for date in dates)
        keys["releases"] = [_duration(time) for time in times]
    if scheduler == "fp":
        keys["priority"] = int(number(task, "priority"))
    if model == "acet":
        mean = positive(task, "ACET") / wcet
        spread = number(task, "et_stddev", "0") / wcet
        keys["cost"] = {"mean": float(mean), "spread": float(spread), "cap": 1.0}
    return keys


def _unique_names(elements: list[ElementTree.Element]) -> list[str]:
    """Return a name for each element, with its id added if another element has the same name.

    SimSo tells tasks and processors apart by their ids, but a scenario does so by their names.
    """
    names = [element.get("name") or element.tag for element in elements]
    unique = []
    for place, (name, element) in enumerate(zip(names, elements, strict=True), 1):
        if names.count(name) == 1:
            unique.append(name)
        else:
            unique.append(f"{name} ({element.get('id', place)})")
    return unique


def _duration(ms: Fraction) -> str:
    return format_duration(round(ms * MS))
