"""The tables of what the manager saw, concluded and did."""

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
    return "" if index is None or index < 0 else among[index].spec.name


def in_words(cluster: Cluster, action: Action) -> str:
    """Return words for an action, such as "migrate video from n1 to n2"."""
    return describe(action, cluster.task_names, cluster.node_names)


def incident_numbers(run: Run) -> dict[Injection, int]:
    """What the tables call each fault."""
    return {injection: number for number, injection in enumerate(run.injector.injections)}


def alarm_record(
    cluster: Cluster, alarm: Labelled, incidents: Mapping[Injection, int]
) -> AlarmRecord:
    """An alarm, with its answer if it has one by now."""
    case, true = alarm.case, alarm.truth
    suspect, finding = _name(cluster.tasks, case.suspect), case.finding or _NO_FINDING
    sign = case.seen.sign(suspect)
    if sign and case.alarm.chain is not None:
        sign = f"on {_name(cluster.nodes, case.alarm.node)}, {sign}"
    located = [each.target for each, _ in case.ranked if not each.is_of_whole_alarm]
    if located:  # The diagnosis says where the fault is likeliest to be.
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
    """The alarms so far, from the one numbered `start`."""
    incidents = incident_numbers(run)
    rows = (alarm_record(run.cluster, alarm, incidents) for alarm in run.log.alarms[start:])
    return table(AlarmRecord, rows)


def action_record(
    run: Run, enactment: Enactment, incidents: Mapping[Injection, int]
) -> ActionRecord:
    """An action, with its outcome if it has ended by now. Levels count from 1."""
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
    """The actions by their start. At one instant, those that answer alarms stand first."""
    started = sorted(
        run.log.subjects("action"), key=lambda each: (each.start_ns, each.alarm is None)
    )
    incidents = incident_numbers(run)
    return table(ActionRecord, (action_record(run, each, incidents) for each in started))


def actions_drawn(run: Run) -> dict[Injection, list[str]]:
    """Return the actions that each fault has drawn, in words."""
    drawn: dict[Injection, list[str]] = {}
    for enactment in run.log.subjects("action"):
        if fault := run.log.ledger.fault_behind(enactment):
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
    """`windows` and `node_classes`."""
    found: list[Window] = run.log.subjects("window")
    windows = window_table(found)
    del windows["start"]
    starts_s = windows["window"].to_numpy() * run.service.characterizer.window_ns / SECOND
    windows.insert(1, "start_s", starts_s)
    rows = (
        NodeClass(window.index, *row)
        for window in found
        for servers in [window.characterization.servers]
        for row in zip(
            servers.index.tolist(),
            *(servers[key].tolist() for key in ("class", "mean", "std")),
            strict=True,
        )
    )
    classes = table(NodeClass, rows)
    classes.columns = [name.removesuffix("_") for name in NodeClass._fields]
    return {"windows": windows, "node_classes": classes}
