"""The helpers of `Simulation.what_if`, which replays a run with another answer to one alarm.

An *answer* is the list of actions with which the manager responds to an alarm. A *replay* simulates
the run again from its start, and must match the original up to that alarm.
"""

import copy
import re
from collections.abc import Iterable
from typing import Any

from qosdx.core.errors import InputError
from qosdx.scenarios.wiring.run import Run
from qosdx.sim.cluster import Cluster
from qosdx.system.actions import Action

_EXAMPLES = "'restart TASK', 'migrate TASK to NODE' or 'lower_qos TASK to level 1'"


def copied(parts: dict[str, Any]) -> dict[str, Any] | None:
    """Return a deep copy of a user's parts, or None if they cannot be copied."""
    try:
        return copy.deepcopy(parts)
    except Exception:  # Libraries raise many kinds of error for an object that cannot be copied.
        return None


def story(run: Run, until: int) -> list[Any]:
    """Return the alarms up to the one numbered `until`, and the actions that began before it.

    A replay whose story differs from the original's has gone another way.
    """
    alarms = [each.case.alarm for each in run.log.alarms[: until + 1]]
    end_ns = alarms[-1].time_ns if alarms else 0
    return [
        *alarms,
        *(each.action for each in run.log.subjects("action") if each.start_ns < end_ns),
    ]


def answer_from(given: str | Action | Iterable[str | Action], cluster: Cluster) -> list[Action]:
    """Return a user's answer to an alarm as a list of actions.

    Args:
        given: One action or several. Each is an `Action`, or words as the tables write them. A
            single text may hold several, with "; " between them, as in the table of alarms.
        cluster: The cluster, whose tasks and nodes the words name.

    Raises:
        InputError: If a text is no action on these tasks and nodes.
    """
    if isinstance(given, str):
        given = filter(None, given.split("; "))
    elif isinstance(given, Action) or not isinstance(given, Iterable):
        given = [given]
    return [_from_words(each, cluster) if isinstance(each, str) else each for each in given]


def _from_words(text: str, cluster: Cluster) -> Action:
    """Return the action that a text describes, which is the inverse of `actions.describe`.

    Raises:
        InputError: If the text has another form, or names an unknown task or node.
    """
    task = "|".join(map(re.escape, cluster.task_names))
    node = "|".join(map(re.escape, cluster.node_names))
    found = re.fullmatch(
        rf"sleep (?P<sleeper>{node})|(?P<kind>\w+) (?P<task>{task})(?: from (?P<source>{node}))?"
        rf"(?: to (?P<target>{node})| to level (?P<level>[1-9]\d*))?",
        text.strip(),
    )
    if found is None:
        raise InputError(
            f"{text!r} is no action on this scenario's tasks and nodes. Write {_EXAMPLES}."
        )

    def index_of(name: str | None) -> int:
        return -1 if name is None else cluster.node_named[name].index

    if found["sleeper"]:
        return Action("sleep", source=index_of(found["sleeper"]))
    return Action(
        found["kind"],
        cluster.task_named[found["task"]].index,
        index_of(found["source"]),
        index_of(found["target"]),
        int(found["level"] or 0) - 1,  # Levels count from 1 in words, and -1 means no level.
    )
