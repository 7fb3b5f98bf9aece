"""One alarm in full: what the monitors showed, what was diagnosed, and what the planner weighed.

`Simulation.explain` and the lab show this. It is built from the alarm's *evidence*: the readings
and the candidate actions, which a run keeps only if it is asked to.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.units import MS
from qosdx.rms.diagnose.cases import Case, Evidence, Finding, Snapshot
from qosdx.rms.plans import Weighed
from qosdx.scenarios.results.manager_tables import in_words
from qosdx.scenarios.results.records import table
from qosdx.scenarios.wiring.diagnosers import features_of
from qosdx.scenarios.wiring.labels import target_name
from qosdx.scenarios.wiring.run import Run
from qosdx.sim.cluster import Cluster
from qosdx.system.actions import Action
from qosdx.system.network import link_name


class LinkSeen(NamedTuple):
    """A link's last reading, which is a row of `Explanation.links`.

    Attributes:
        link: The link's name, such as "n1~n2".
        delay_ms: The measured time that its messages took.
        arrived: The messages that arrived in the period.
        lost: The messages that it lost in the period.
    """

    link: str
    delay_ms: float
    arrived: int
    lost: int


class Candidate(NamedTuple):
    """An action that the planner considered, which is a row of `Explanation.candidates`.

    Attributes:
        action: The action in words.
        gain: Its expected benefit less its cost, in weighted utility times seconds. For an action
            that could not beat the best, it is an upper bound. It is NaN where none was computed,
            as for a change of level.
        chosen: Whether the action was started.
    """

    action: str
    gain: float
    chosen: bool


class Verdict(NamedTuple):
    """The diagnosis of one suspect, or of the whole alarm.

    Attributes:
        target: The name of the suspect, or "" for the whole alarm.
        cause: The likeliest cause.
        probabilities: The probability of each cause.
        reason: Why the diagnoser names that cause, in words.
        features: The snapshot that the diagnoser was shown, by the name of each feature.
    """

    target: str
    cause: str
    probabilities: dict[str, float]
    reason: str
    features: dict[str, float]


class Explanation(NamedTuple):
    """What `Simulation.explain` returns: all that the manager knew and weighed at one alarm.

    None of it reveals the true cause, unless the manager is `oracle`, which is told it.

    Attributes:
        tasks: The last reading of each replica on the alarm's node, or in its chain.
        links: At a chain's alarm, the `delay_ms` of each `link` in use, and the messages that
            `arrived` or were `lost`. It is empty at other alarms.
        verdicts: The diagnoses, with the likeliest culprit first. Each has a `target`, a `cause`,
            `probabilities`, a `reason` and `features`.
        candidates: Each `action` that the planner considered, with its `gain` and whether it was
            `chosen`. The chosen ones come first, and then the others by gain.
    """

    tasks: pd.DataFrame
    links: pd.DataFrame
    verdicts: list[Verdict]
    candidates: pd.DataFrame


def explanation(run: Run, number: int, later: Evidence | None = None) -> Explanation:
    """Return the explanation of an alarm.

    Args:
        run: A run that keeps evidence.
        number: The alarm's number.
        later: Newer readings, to be shown in place of those at the alarm.
    """
    case = run.log.alarms[number].case
    assert case.evidence is not None
    return Explanation(
        _tasks_involved(run.cluster, case, later or case.evidence),
        table(LinkSeen, _links_seen(run.cluster, case, later or case.evidence)),
        [_verdict(run, snapshot, finding) for snapshot, finding in case.ranked],
        _candidates(run.cluster, case, case.evidence),
    )


def _tasks_seen(cluster: Cluster, evidence: Evidence) -> pd.DataFrame:
    """Return the reading of each replica that was heard from."""
    seen = evidence.readings.tasks
    assert seen is not None
    tasks = [cluster.tasks[task].spec for task in seen.task]
    hosts = [cluster.nodes[node].spec for node in seen.node]
    capacities = np.array([host.capacity for host in hosts])
    found = pd.DataFrame(seen.columns())
    found.insert(0, "task", pd.Series([task.name for task in tasks], dtype=str))
    found.insert(1, "node", pd.Series([host.name for host in hosts], dtype=str))
    found.insert(3, "declared_cpu_pct", 100 * evidence.declared_cpu[seen.task] / capacities)
    return found


def _tasks_involved(cluster: Cluster, case: Case, evidence: Evidence) -> pd.DataFrame:
    """Return the last reading of each replica on the alarm's node, or in its chain."""
    seen, alarm = _tasks_seen(cluster, evidence), case.alarm
    if alarm.chain is None:
        is_involved = seen["node"] == cluster.node_names[alarm.node]
    else:
        is_involved = seen["task"].isin(
            task.spec.name for task in cluster.chains[alarm.chain].stages
        )
    return seen[is_involved].reset_index(drop=True)


def _links_seen(cluster: Cluster, case: Case, evidence: Evidence) -> list[LinkSeen]:
    """Return the last reading of each link in use, or nothing if the alarm is not a chain's."""
    if case.alarm.chain is None or evidence.readings.chains is None:
        return []
    nodes = cluster.node_names
    return [
        LinkSeen(link_name(link.ends, nodes), link.delay_ns / MS, link.arrived, link.lost)
        for link in evidence.readings.chains.links
    ]


def _verdict(run: Run, snapshot: Snapshot, finding: Finding) -> Verdict:
    names = features_of(run.scenario.file, run.history)
    return Verdict(
        target="" if snapshot.is_of_whole_alarm else target_name(snapshot.target, run.cluster),
        cause=finding.cause,
        probabilities=dict(finding.probabilities),
        reason=finding.reason,
        features=dict(zip(names, snapshot.values, strict=True)),
    )


def _candidates(cluster: Cluster, case: Case, evidence: Evidence) -> pd.DataFrame:
    """Return the table of the actions that were weighed or started, the chosen ones first."""
    actions, levels = evidence.weighed or Weighed({}, set())
    chosen = [_wording(cluster, each.action) for each in case.enactments]
    gains = {_wording(cluster, action): gain for action, gain in actions.items()}
    # `_wording` replaces the kind by "set", so "lower_qos" stands for both directions here.
    of_levels = [
        _wording(cluster, Action("lower_qos", task, level=level)) for task, level in sorted(levels)
    ]
    rows = [
        Candidate(words, gains.get(words, np.nan), words in chosen)
        for words in dict.fromkeys([*chosen, *gains, *of_levels])
    ]
    ranked = table(Candidate, rows).sort_values(["chosen", "gain"], ascending=False, kind="stable")
    return ranked.reset_index(drop=True)


def _wording(cluster: Cluster, action: Action) -> str:
    """Return a candidate in words. A change of level is called "set", as it may go either way."""
    words = in_words(cluster, action)
    return words.replace(action.kind, "set", 1) if action.traits.sets_level else words
