"""One alarm in full: what the monitors showed, what was concluded, and what the planner weighed."""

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
    """A link's last reading."""

    link: str
    delay_ms: float
    arrived: int
    lost: int


class Candidate(NamedTuple):
    """An action that the planner looked at."""

    action: str
    gain: float  # weighted utility times seconds, less its cost; of a loser, at most. NaN: a level
    chosen: bool


class Verdict(NamedTuple):
    """The diagnosis of one suspect or, without a `target`, of the whole alarm."""

    target: str
    cause: str
    probabilities: dict[str, float]
    reason: str
    features: dict[str, float]


class Explanation(NamedTuple):
    """What `Simulation.explain` returns. None of it tells the true cause, unless to `oracle`."""

    tasks: pd.DataFrame  # It has the last reading of each replica on the alarm's node or chain.
    links: pd.DataFrame  # at a chain's alarm, a `LinkSeen` for each link in use
    verdicts: list[Verdict]  # the likeliest to be at fault first
    candidates: pd.DataFrame  # the chosen first, and then by gain


def explanation(run: Run, number: int, later: Evidence | None = None) -> Explanation:
    """Explain an alarm of a run that keeps evidence. `later` readings replace its own."""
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
    actions, levels = evidence.weighed or Weighed({}, set())
    chosen = [_wording(cluster, each.action) for each in case.enactments]
    gains = {_wording(cluster, action): gain for action, gain in actions.items()}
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
    """Return a candidate in words. A level is just "set", since the plan may go either way."""
    words = in_words(cluster, action)
    return words.replace(action.kind, "set", 1) if action.traits.sets_level else words
