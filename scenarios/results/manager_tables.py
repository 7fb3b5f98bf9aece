"""The tables of what the manager saw, concluded and did: alarms, diagnoses and actions.

They are made from the run's log, and set the true cause beside each diagnosis. An *incident* is one
occurrence of a fault, and all tables refer to it by the same number.
"""

from collections.abc import Mapping, Sequence
from math import nan

import pandas as pd

from qosdx.characterization import Window, window_table
from qosdx.core.units import SECOND
from qosdx.rms.diagnose.cases import Finding
from qosdx.rms.plans import Enactment
from qosdx.scenarios.results.records import (
    ActionRecord,
    AlarmRecord,
    DiagnosisRecord,
    NodeClass,
    table,
)
from qosdx.scenarios.wiring.labels import cause_of, target_name
from qosdx.scenarios.wiring.log import Labelled
from qosdx.scenarios.wiring.run import Run
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.chain import Chain
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import Task
from qosdx.sim.faults.fault import Injection
from qosdx.system.actions import Action, describe

_NO_FINDING = Finding("", nan, "", {})


def _name(among: Sequence[Node | Task | Chain], index: int | None) -> str:
    """Return the name of the node, task or chain at this index, or "" for None and for -1."""
    return "" if index is None or index < 0 else among[index].spec.name


def in_words(cluster: Cluster, action: Action) -> str:
    """Return words for an action, such as "migrate video from n1 to n2"."""
    return describe(action, cluster.task_names, cluster.node_names)


def incident_numbers(run: Run) -> dict[Injection, int]:
    """Return the number, from 0, under which each of the run's faults appears in the tables."""
    return {injection: number for number, injection in enumerate(run.injector.injections)}


def alarm_record(
    cluster: Cluster, alarm: Labelled, incidents: Mapping[Injection, int]
) -> AlarmRecord:
    """Return an alarm's row, with the manager's answer if that has come by now."""
    case, true = alarm.case, alarm.truth
    suspect, finding = _name(cluster.tasks, case.suspect), case.finding or _NO_FINDING
    sign = case.seen.sign(suspect)
    if sign and case.alarm.chain is not None:
        sign = f"on {_name(cluster.nodes, case.alarm.node)}, {sign}"
    located = [each.target for each, _ in case.ranked if not each.is_of_whole_alarm]
    # The best-ranked suspect of a diagnosis replaces the task that adds most to the load.
    if located:
        suspect = target_name(located[0], cluster)
    return AlarmRecord(
        alarm=case.number,
        time_s=case.alarm.time_ns / SECOND,
        node=_name(cluster.nodes, case.alarm.node),
        kind=case.alarm.kind,
        seen_cpu_pct=case.seen.node_cpu_pct,
        seen_memory_pct=case.seen.node_memory_pct,
        suspect=suspect,
        sign=case.link_sign or sign,
        cause=true.cause,
        incident=incidents[true.injection] if true.injection else nan,
        true_load_pct=100 * max(true.cpu, true.memory),
        diagnosis=finding.cause,
        confidence=finding.confidence,
        reason=finding.reason,
        candidates=case.candidates,
        widened=case.widened,
        actions="; ".join(in_words(cluster, each.action) for each in case.enactments),
        chain=_name(cluster.chains, case.alarm.chain),
    )


def alarm_table(run: Run, start: int = 0) -> pd.DataFrame:
    """Return an `AlarmRecord` for each alarm so far, from the one numbered `start`."""
    incidents = incident_numbers(run)
    rows = (alarm_record(run.cluster, alarm, incidents) for alarm in run.log.alarms[start:])
    return table(AlarmRecord, rows)


def action_record(
    run: Run, enactment: Enactment, incidents: Mapping[Injection, int]
) -> ActionRecord:
    """Return an action's row, with its outcome if it has ended by now."""
    action, cluster, fault = enactment.action, run.cluster, run.log.ledger.fault_behind(enactment)
    return ActionRecord(
        time_s=enactment.start_ns / SECOND,
        end_s=nan if enactment.end_ns is None else enactment.end_ns / SECOND,
        action=action.kind,
        task=_name(cluster.tasks, action.task),
        source=_name(cluster.nodes, action.source),
        target=_name(cluster.nodes, action.target),
        level=action.level + 1 if action.traits.sets_level else nan,
        outcome=enactment.outcome,
        alarm=nan if enactment.alarm is None else enactment.alarm,
        incident=incidents[fault] if fault else nan,
        is_probe=enactment.is_probe,
    )


def action_table(run: Run) -> pd.DataFrame:
    """Return an `ActionRecord` for each action, in the order of their starts.

    Of the actions of one instant, those that answer an alarm come first.
    """
    started = sorted(
        run.log.subjects("action"), key=lambda each: (each.start_ns, each.alarm is None)
    )
    incidents = incident_numbers(run)
    return table(ActionRecord, (action_record(run, each, incidents) for each in started))


def actions_drawn(run: Run) -> dict[Injection, list[str]]:
    """Return the actions that the ledger of losses puts down to each fault, in words."""
    drawn: dict[Injection, list[str]] = {}
    for enactment in run.log.subjects("action"):
        fault = run.log.ledger.fault_behind(enactment)
        if fault:
            words = in_words(run.cluster, enactment.action)
            drawn.setdefault(fault, []).append(f"{words} (probe)" if enactment.is_probe else words)
    return drawn


def diagnosis_table(run: Run) -> pd.DataFrame:
    """Return a row for each snapshot that was diagnosed."""
    incidents, rows = incident_numbers(run), []
    for case, _, faults in run.log.alarms:
        for rank, (snapshot, finding) in enumerate(case.ranked, 1):
            fault = faults[snapshot.target]
            record = DiagnosisRecord(
                alarm=case.number,
                time_s=case.alarm.time_ns / SECOND,
                rank=rank,
                target=target_name(snapshot.target, run.cluster),
                kind=snapshot.target.kind,
                cause=cause_of(fault),
                incident=incidents[fault] if fault else nan,
                diagnosis=finding.cause,
                confidence=finding.confidence,
                suspicion=finding.suspicion,
                harm=nan if case.alarm.chain is None else snapshot.harm,
                reason=finding.reason,
            )
            rows.append(record)
    return table(DiagnosisRecord, rows)


def characterization_tables(run: Run) -> dict[str, pd.DataFrame]:
    """Return the tables `windows` and `node_classes`, by those names.

    A run characterizes its nodes' measured CPU once for each window of time. `windows` has a row
    for each window, and `node_classes` one for each window and node.
    """
    found: list[Window] = run.log.subjects("window")
    windows = window_table(found)
    del windows["start"]
    starts_s = windows["window"].to_numpy() * run.service.characterizer.window_ns / SECOND
    windows.insert(1, "start_s", starts_s)
    rows = []
    for window in found:
        servers = window.characterization.servers
        columns = [servers[key].tolist() for key in ("class", "mean", "std")]
        for row in zip(servers.index.tolist(), *columns, strict=True):
            rows.append(NodeClass(window.index, *row))
    classes = table(NodeClass, rows)
    classes.columns = [name.removesuffix("_") for name in NodeClass._fields]
    return {"windows": windows, "node_classes": classes}
