"""SimSo's schedulers that we model: how each ranks jobs, breaks ties, and places tasks."""

import re
from collections.abc import Callable
from typing import NamedTuple
from xml.etree import ElementTree

from qosdx.core.errors import InputError, suggest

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


class Stock(NamedTuple):
    """One of them, in our terms. Without a packer, all processors are the cores of one node."""

    scheduler: str
    ties: str
    packer: Packer | None = None


_STOCK = {
    "EDF": Stock("edf", "simso-edf"),
    "RM": Stock("rm", "simso-rm"),
    "FP": Stock("fp", "simso-rm"),
    "EDF_mono": Stock("edf", "simso-mono"),
    "RM_mono": Stock("rm", "simso-mono"),
    "FP_mono": Stock("fp", "simso-mono"),
    "P_EDF": Stock("edf", "simso-mono", _first_fit),
    "LB_P_EDF": Stock("edf", "simso-mono", _least_loaded),
    "P_RM": Stock("rm", "simso-mono", _least_loaded),
}


def stock_scheduler(sched: ElementTree.Element, processors: int) -> tuple[str, Stock]:
    """The name and the rules of the scheduler. Raises InputError unless it is one of SimSo's own.

    A file of the user's may share a name with one of those, and hold anything.
    """
    given = (sched.get("class") or sched.get("className") or "").strip()
    *home, name = re.split(r"[./\\]", given.removesuffix(".py"))
    if (home or given.endswith(".py")) and home[-2:] != ["simso", "schedulers"]:
        stock = f' If it is a copy of SimSo\'s, write <sched class="simso.schedulers.{name}">.'
        raise InputError(
            f"the scheduler {given!r} is your own code, which is never run from a scenario. Write "
            "it as a plug-in (docs/extending.md), and load that with --plugin."
            + (stock if name in _STOCK else "")
        )
    if name not in _STOCK:
        raise InputError(f"the scheduler {given!r} is not modelled. {suggest(name, _STOCK)}")
    if processors > 1 and name.endswith("_mono"):
        raise InputError(
            f"{name} is for one processor, and there are {processors}. Use "
            f"{name.removesuffix('_mono')} for global scheduling, or P_EDF or P_RM for partitioned."
        )
    return name, _STOCK[name]
