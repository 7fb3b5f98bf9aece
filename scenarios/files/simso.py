"""SimSo's saved XML files as scenarios. What we do not model is refused by name."""

import re
import warnings
from collections.abc import Callable
from fractions import Fraction
from typing import Any
from xml.etree import ElementTree

from qosdx.core.errors import InputError, suggest
from qosdx.core.units import MS, format_duration

Packer = Callable[[list[tuple[float, float]], int], list[int] | None]


def _first_fit(tasks: list[tuple[float, float]], processors: int) -> list[int] | None:
    """First fit by decreasing utilisation, in floats as SimSo does, so that both pack alike."""
    loads, chosen = [0.0] * processors, [0] * len(tasks)
    for index in sorted(range(len(tasks)), key=lambda i: -tasks[i][0] / tasks[i][1]):
        wcet, period = tasks[index]
        fitting = [p for p in range(processors) if loads[p] * period + wcet <= period]
        if not fitting:
            return None
        chosen[index] = fitting[0]
        loads[fitting[0]] += wcet / period
    return chosen


def _least_loaded(tasks: list[tuple[float, float]], processors: int) -> list[int]:
    """Each task in turn goes to the processor with the least load so far."""
    loads, chosen = [0.0] * processors, []
    for wcet, period in tasks:
        chosen.append(loads.index(min(loads)))
        loads[chosen[-1]] += wcet / period
    return chosen


_SCHEDULERS: dict[str, tuple[str, Packer | None]] = {
    "EDF": ("edf", None),
    "EDF_mono": ("edf", None),
    "RM": ("rm", None),
    "RM_mono": ("rm", None),
    "FP": ("fp", None),
    "FP_mono": ("fp", None),
    "P_EDF": ("edf", _first_fit),
    "LB_P_EDF": ("edf", _least_loaded),
    "P_RM": ("rm", _least_loaded),
}
_OVERHEADS = {
    "sched": ("overhead", "overhead_activate", "overhead_terminate"),
    "processors": ("migration_overhead",),
    "processor": ("cs_overhead", "cl_overhead"),
    "task": ("preemption_cost",),
}


def from_simso(text: str, source: str) -> dict[str, Any]:
    """The keys of the scenario that a SimSo file describes."""
    try:
        return _convert(_parse(text))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _parse(text: str) -> ElementTree.Element:
    if "<!ENTITY" in text:
        raise InputError("it declares XML entities, which SimSo never writes. Remove them.")
    try:
        root = ElementTree.fromstring(re.sub(r"^(\s*)<\?xml[^>]*>", r"\1", text))
    except ElementTree.ParseError as error:
        raise InputError(f"this is not valid XML ({error}). Save it from SimSo again.") from None
    if root.tag != "simulation":
        raise InputError(f"its root is <{root.tag}>. A SimSo file has <simulation>.")
    return root


def _convert(root: ElementTree.Element) -> dict[str, Any]:
    """Each processor becomes a node, and each task is placed as SimSo's scheduler would."""
    model = _refuse_the_unmodelled(root)
    processors, tasks = list(root.iter("processor")), list(root.iter("task"))
    name, scheduler, packer = _scheduler(root, len(processors))
    nodes = [
        {"name": label, "scheduler": scheduler, "speed": float(_number(element, "speed", "1"))}
        for element, label in zip(processors, _unique_names(processors), strict=True)
    ]
    if any(_number(element, "speed", "1") > 1 for element in processors):
        text = "A speed above 1 shortens jobs here, but hardly in SimSo, so results will differ."
        warnings.warn(text, stacklevel=1)
    placed: list[int] | None = [0] * len(tasks)
    if packer:
        sizes = [(float(_positive(t, "WCET")), float(_positive(t, "period"))) for t in tasks]
        placed = packer(sizes, len(nodes))
    if placed is None:
        raise InputError(f"{name} cannot pack these tasks, in SimSo either. Add a processor.")
    cycles = _number(root, "duration", "50000") / _positive(root, "cycles_per_ms", "1000000")
    return {
        "format": 1,
        "duration": _duration(cycles),
        "manager": {"policy": "none"},
        "nodes": nodes,
        "tasks": [
            {"name": label, "node": nodes[node]["name"], **_task(task, scheduler, model)}
            for task, label, node in zip(tasks, _unique_names(tasks), placed, strict=True)
        ],
    }


def _refuse_the_unmodelled(root: ElementTree.Element) -> str:
    """Returns the execution-time model."""
    model = root.get("etm", "wcet" if root.get("use_wcet", "yes") in ("yes", "true") else "cache")
    if model not in ("wcet", "acet"):
        raise InputError(f'etm="{model}": caches and penalties are not modelled. Use wcet or acet.')
    if next(root.iter("cache"), None) is not None:
        raise InputError("it has <cache> elements, and caches are not modelled. Remove them.")
    for tag, keys in _OVERHEADS.items():
        for element in root.iter(tag):
            for key in keys:
                if _number(element, key, "0"):
                    where = _where(element, key)
                    raise InputError(f"{where}: overheads are not modelled. Set it to 0.")
    return model


def _scheduler(root: ElementTree.Element, processors: int) -> tuple[str, str, Packer | None]:
    """SimSo's name for the scheduler, ours, and how it partitions the tasks if it does."""
    element = root.find("sched")
    if element is None or not processors:
        raise InputError("it needs a <sched> and a <processor>. Save it from SimSo again.")
    given = (element.get("class") or element.get("className") or "").strip()
    name = re.split(r"[./\\]", given.removesuffix(".py"))[-1]
    if name not in _SCHEDULERS:
        raise InputError(f"the scheduler {given!r} is not modelled. {suggest(name, _SCHEDULERS)}")
    scheduler, packer = _SCHEDULERS[name]
    if processors > 1 and packer is None:
        raise InputError(
            f"{name} on {processors} processors is global scheduling, which is not modelled. "
            "Use one processor, or the partitioned P_EDF or P_RM."
        )
    return name, scheduler, packer


def _task(task: ElementTree.Element, scheduler: str, model: str) -> dict[str, Any]:
    """One task's keys. SimSo's times are milliseconds."""
    kind = task.get("task_type", "APeriodic" if task.get("periodic") == "no" else "Periodic")
    if kind not in ("Periodic", "Sporadic") or task.get("followed_by"):
        where = _where(task, "followed_by" if task.get("followed_by") else "task_type")
        raise InputError(f"{where}: chained tasks are not modelled. Use Periodic or Sporadic.")
    abort = task.get("abort_on_miss", "yes").strip()
    if abort not in ("yes", "no"):
        raise InputError(f'{_where(task, "abort_on_miss")}: write "yes" or "no".')
    wcet = _positive(task, "WCET")
    keys: dict[str, Any] = {
        "wcet": _duration(wcet),
        "deadline": _duration(_positive(task, "deadline")),
        "on_miss": "abort" if abort == "yes" else "continue",
    }
    if kind == "Periodic" or _number(task, "period", "0"):
        keys["period"] = _duration(_positive(task, "period"))
    if kind == "Periodic":
        keys["offset"] = _duration(_number(task, "activationDate", "0"))
    else:
        dates = task.get("list_activation_dates", "").replace(",", " ").split()
        times = sorted(_fraction(task, "list_activation_dates", date) for date in dates)
        keys["releases"] = [_duration(time) for time in times]
    if scheduler == "fp":
        keys["priority"] = int(_number(task, "priority"))
    if model == "acet":
        mean, spread = _positive(task, "ACET") / wcet, _number(task, "et_stddev", "0") / wcet
        keys["cost"] = {"mean": float(mean), "spread": float(spread), "cap": 1.0}
    return keys


def _unique_names(elements: list[ElementTree.Element]) -> list[str]:
    """SimSo tells things apart by id, so equal names get theirs."""
    names = [element.get("name") or element.tag for element in elements]
    return [
        name if names.count(name) == 1 else f"{name} ({element.get('id', number)})"
        for number, (name, element) in enumerate(zip(names, elements, strict=True), 1)
    ]


def _where(element: ElementTree.Element, key: str) -> str:
    name = f' name="{element.get("name")}"' if element.get("name") else ""
    return f'<{element.tag}{name}> has {key}="{element.get(key, "")}"'


def _fraction(element: ElementTree.Element, key: str, text: str) -> Fraction:
    """The number exactly as it is written, without a float's rounding."""
    if not re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?\s*", text):
        raise InputError(f"{_where(element, key)}. Write a number, with a decimal point if any.")
    return Fraction(text.strip())


def _number(element: ElementTree.Element, key: str, default: str = "") -> Fraction:
    return _fraction(element, key, element.get(key, default))


def _positive(element: ElementTree.Element, key: str, default: str = "") -> Fraction:
    number = _number(element, key, default)
    if number <= 0:
        raise InputError(f"{_where(element, key)}. It must be above zero.")
    return number


def _duration(ms: Fraction) -> str:
    return format_duration(round(ms * MS))
