"""Maps SimSo's *stock* schedulers, which are those that come with it, to qosdx's.

Each is described by how it ranks jobs, how it breaks ties, and how it places tasks. A partitioned
scheduler has a *packer*, which assigns each task to one processor before the run.
"""

import re
from collections.abc import Callable
from typing import NamedTuple
from xml.etree import ElementTree

from qosdx.core.errors import InputError, suggest

# A packer takes each task's (wcet, period) and the number of processors. It returns the index of
# each task's processor, or None if the tasks do not fit.
Packer = Callable[[list[tuple[float, float]], int], list[int] | None]


def _first_fit(tasks: list[tuple[float, float]], processors: int) -> list[int] | None:
    """Return each task's processor by first-fit decreasing, or None if a task fits nowhere.

    The sums are floats, as in SimSo, so that both pack a nearly full processor alike.
    """
    loads, chosen = [0.0] * processors, [0] * len(tasks)
    utilisations = [wcet / period for wcet, period in tasks]
    largest_first = sorted(range(len(tasks)), key=lambda index: -utilisations[index])
    for index in largest_first:
        wcet, period = tasks[index]
        fitting = [p for p in range(processors) if loads[p] * period + wcet <= period]
        if not fitting:
            return None
        chosen[index] = fitting[0]
        loads[fitting[0]] += wcet / period
    return chosen


def _least_loaded(tasks: list[tuple[float, float]], processors: int) -> list[int]:
    """Return each task's processor, when each in turn goes to the least loaded one so far."""
    loads, chosen = [0.0] * processors, []
    for wcet, period in tasks:
        emptiest = loads.index(min(loads))
        chosen.append(emptiest)
        loads[emptiest] += wcet / period
    return chosen


class Stock(NamedTuple):
    """One of SimSo's stock schedulers, in qosdx's terms.

    Attributes:
        scheduler: The value of a node's `scheduler` key.
        ties: The value of a node's `ties` key.
        packer: The function that partitions the tasks. Without one, all processors become the cores
            of one node.
    """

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
    """Return SimSo's name for the scheduler of a file, and its description in qosdx's terms.

    A scheduler in a user's own file is refused even if it has a stock scheduler's name, because
    that file may hold any code.

    Args:
        sched: The `<sched>` element.
        processors: The number of processors in the file.

    Raises:
        InputError: If the scheduler is the user's own, is not modelled, or is for one processor
            while there are several.
    """
    given = (sched.get("class") or sched.get("className") or "").strip()
    # The scheduler is given as a dotted module or as a path. `home` is its package or its folders.
    *home, name = re.split(r"[./\\]", given.removesuffix(".py"))
    if (home or given.endswith(".py")) and home[-2:] != ["simso", "schedulers"]:
        stock = f' If it is a copy of SimSo\'s, write <sched class="simso.schedulers.{name}">.'
        raise InputError(
            f"the scheduler {given!r} is your own code, which is never run from a scenario. Write "
            "it as a plug-in (docs/guides/extending.md), and load that with --plugin."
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
