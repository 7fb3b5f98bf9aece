"""One alarm in full: what the monitors showed, what was concluded, and what the planner weighed."""

from typing import NamedTuple

import pandas as pd

from qosdx.core.units import MS
from qosdx.rms.actions import Action
from qosdx.rms.observe.cases import Case, Evidence, Snapshot
from qosdx.scenarios.results.manager_tables import describe
from qosdx.scenarios.results.records import table
from qosdx.scenarios.wiring.diagnosers import features_of
from qosdx.scenarios.wiring.labels import target_name
from qosdx.scenarios.wiring.run import Run
from qosdx.sim.cluster import Cluster
from qosdx.system.network import link_name


class TaskSeen(NamedTuple):
    """A replica's last reading. What the monitors do not show is NaN."""

    task: str
    node: str
    cpu_pct: float  # of its node
    declared_cpu_pct: float
    job_cpu_pct: float
    input: float  # relative to the declared, as is the next
    item_cost: float
    memory_mb: float
    declared_mb: float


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

    tasks: pd.DataFrame  # a `TaskSeen` for each replica on the alarm's node, or of its chain
    links: pd.DataFrame  # at a chain's alarm, a `LinkSeen` for each link in use
    verdicts: list[Verdict]  # the likeliest to be at fault first
    candidates: pd.DataFrame  # the chosen first, and then by gain


def explanation(run: Run, number: int) -> Explanation:
    """Of an alarm of a run that keeps evidence."""
    case = run.log.alarms[number].case
    assert case.evidence is not None
    return Explanation(
        table(TaskSeen, _tasks_seen(run.cluster, case, case.evidence)),
        table(LinkSeen, _links_seen(run.cluster, case, case.evidence)),
        [_verdict(run, question) for question in case.ranked],
        _candidates(run.cluster, case, case.evidence),
    )


def _tasks_seen(cluster: Cluster, case: Case, evidence: Evidence) -> list[TaskSeen]:
    seen, alarm, rows = evidence.readings.tasks, case.alarm, []
    assert seen is not None
    for at, (task, node) in enumerate(zip(seen.task.tolist(), seen.node.tolist(), strict=True)):
        spec, host = cluster.tasks[task].spec, cluster.nodes[node].spec
        is_involved = node == alarm.node if alarm.chain is None else spec.chain == alarm.chain
        if is_involved:
            row = TaskSeen(
                task=spec.name,
                node=host.name,
                cpu_pct=100 * seen.cpu[at],
                declared_cpu_pct=100 * evidence.declared_cpu[task] / host.capacity,
                job_cpu_pct=100 * seen.job_cpu[at],
                input=seen.input[task],
                item_cost=seen.item_cost[at],
                memory_mb=seen.memory_mb[at],
                declared_mb=seen.declared_mb[at],
            )
            rows.append(row)
    return rows


def _links_seen(cluster: Cluster, case: Case, evidence: Evidence) -> list[LinkSeen]:
    if case.alarm.chain is None or evidence.readings.chains is None:
        return []
    nodes = list(cluster.node_named)
    return [
        LinkSeen(link_name(link.ends, nodes), link.delay_ns / MS, link.arrived, link.lost)
        for link in evidence.readings.chains.links
    ]


def _verdict(run: Run, question: Snapshot) -> Verdict:
    """The manager needs no probabilities for a whole alarm, so they are computed only here."""
    finding, model = question.finding, run.options.model
    assert finding is not None
    features = dict(zip(features_of(run.scenario.file, run.history), question.values, strict=True))
    return Verdict(
        target=target_name(question.target, run.cluster) if question.target else "",
        cause=finding.cause,
        probabilities=model.probabilities_one(features) if model else {finding.cause: 1.0},
        reason=finding.reason,
        features=features,
    )


def _candidates(cluster: Cluster, case: Case, evidence: Evidence) -> pd.DataFrame:
    actions, levels = evidence.weighed or ({}, ())
    chosen = [_as_candidate(each.action) for each in case.enactments]
    of_levels = [Action("set", task, level=level) for task, level in sorted(levels)]
    rows = [
        Candidate(describe(cluster, action), actions.get(action, float("nan")), action in chosen)
        for action in dict.fromkeys([*chosen, *actions, *of_levels])
    ]
    ranked = table(Candidate, rows).sort_values(["chosen", "gain"], ascending=False, kind="stable")
    return ranked.reset_index(drop=True)


def _as_candidate(action: Action) -> Action:
    """The planner weighs a level, and only the plan says whether that is up or down."""
    return action._replace(kind="set") if action.level >= 0 else action
