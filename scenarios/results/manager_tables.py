"""The tables of what the manager saw, concluded and did."""

from collections.abc import Sequence
from math import nan

import pandas as pd

from qosdx.characterization import window_table
from qosdx.core.units import SECOND
from qosdx.rms.actions import Action
from qosdx.rms.enactor import Enactment
from qosdx.rms.observe.characterizer import Characterizer
from qosdx.rms.observe.snapshot import Snapshot
from qosdx.rms.service import Case, Finding
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.results.records import ActionRecord, AlarmRecord, Label, NodeClass, table
from qosdx.scenarios.wiring.labels import Truth
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import Task
from qosdx.sim.faults.fault import Injection

Cases = Sequence[tuple[Case, Truth]]

_NO_FINDING = Finding("", nan, "")


def _name(among: Sequence[Node] | Sequence[Task], index: int | None) -> str:
    return "" if index is None or index < 0 else among[index].spec.name


def _describe(cluster: Cluster, action: Action) -> str:
    """Such as "migrate video from n1 to n2"."""
    source, target = _name(cluster.nodes, action.source), _name(cluster.nodes, action.target)
    if action.kind == "sleep":
        return f"sleep {source}"
    if action.level >= 0:
        target = f"level {action.level + 1}"
    text = f"{action.kind} {_name(cluster.tasks, action.task)}"
    return text + (source and f" from {source}") + (target and f" to {target}")


def alarm_table(
    cluster: Cluster, cases: Cases, injections: Sequence[Injection], start: int
) -> pd.DataFrame:
    incidents = {injection: number for number, injection in enumerate(injections)}

    def record(number: int, case: Case, true: Truth) -> AlarmRecord:
        suspect, finding = _name(cluster.tasks, case.suspect), case.finding or _NO_FINDING
        return AlarmRecord(
            alarm=number,
            time_s=case.alarm.time_ns / SECOND,
            node=_name(cluster.nodes, case.alarm.node),
            kind=case.alarm.kind,
            seen_cpu_pct=case.snapshot.node_cpu_pct,
            seen_memory_pct=case.snapshot.node_memory_pct,
            suspect=suspect,
            sign=case.snapshot.sign(suspect),
            cause=true.cause,
            incident=incidents[true.injection] if true.injection else nan,
            true_load_pct=100 * max(true.cpu, true.memory),
            diagnosis=finding.cause,
            confidence=finding.confidence,
            reason=finding.reason,
            candidates=case.candidates,
            widened=case.widened,
            actions="; ".join(_describe(cluster, each.action) for each in case.enactments),
        )

    return table(AlarmRecord, (record(n, *cases[n]) for n in range(start, len(cases))))


def action_table(cluster: Cluster, cases: Cases, admissions: Sequence[Enactment]) -> pd.DataFrame:
    def record(enactment: Enactment, alarm: float) -> ActionRecord:
        action = enactment.action
        return ActionRecord(
            time_s=enactment.start_ns / SECOND,
            end_s=nan if enactment.end_ns is None else enactment.end_ns / SECOND,
            action=action.kind,
            task=_name(cluster.tasks, action.task),
            source=_name(cluster.nodes, action.source),
            target=_name(cluster.nodes, action.target),
            level=action.level + 1 or nan,
            outcome=enactment.outcome,
            alarm=alarm,
        )

    rows = [record(each, n) for n, (case, _) in enumerate(cases) for each in case.enactments]
    rows += [record(each, nan) for each in admissions]
    return table(ActionRecord, sorted(rows, key=lambda row: row.time_s))


def snapshot_table(cluster: Cluster, cases: Cases, file: ScenarioFile, run: str) -> pd.DataFrame:
    def label(case: Case, true: Truth) -> Label:
        time_ns, fault = case.alarm.time_ns, true.injection
        return Label(
            cause=true.cause,
            episode=run,
            meta_time_s=time_ns / SECOND,
            meta_node=_name(cluster.nodes, case.alarm.node),
            meta_alarm=case.alarm.kind,
            meta_fault_age_s=(time_ns - fault.start_ns) / SECOND if fault else nan,
            meta_other_faults=" ".join(true.others),
            meta_noise_pct=100 * file.monitors.noise,
        )

    features = pd.DataFrame(
        [case.snapshot for case, _ in cases], columns=Snapshot._fields, dtype=float
    )
    return pd.concat([features, table(Label, (label(*each) for each in cases))], axis=1)


def characterization_tables(characterizer: Characterizer) -> dict[str, pd.DataFrame]:
    windows = window_table(characterizer.windows).drop(columns="start")
    windows.insert(1, "start_s", windows["window"] * characterizer.window_ns / SECOND)
    rows = (
        NodeClass(window.index, *row)
        for window in characterizer.windows
        for row in window.characterization.servers[["class", "mean", "std"]].itertuples()
    )
    classes = table(NodeClass, rows).rename(columns={"class_": "class"})
    return {"windows": windows, "node_classes": classes}
