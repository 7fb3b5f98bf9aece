"""Each fault's story: its first alarm, the diagnosis, what was done, and the recovery."""

import math
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.units import SECOND
from qosdx.rms.observe.alarms import URGENT
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.results.lead_time import spells
from qosdx.scenarios.results.manager_tables import actions_drawn
from qosdx.scenarios.results.over_time import by_node
from qosdx.scenarios.results.records import IncidentRecord, table
from qosdx.scenarios.wiring.run import Run

# An incident reports its task's diagnosis at this follow-up, by when the first probe is over.
_SETTLED = 10
_NO_ALARM = SimpleNamespace(time_s=math.nan, node="", kind="", diagnosis="", reason="")


class Missing(NamedTuple):
    """Whether deadlines were missed, with a row for each interval and a column for each name."""

    nodes: pd.DataFrame
    chains: pd.DataFrame


def missing_deadlines(nodes: pd.DataFrame, chains: pd.DataFrame, file: ScenarioFile) -> Missing:
    """From `nodes_over_time` and `chains_over_time`."""
    limit_pct = 100 * file.manager.misses
    of_nodes = by_node(nodes, "miss_pct") > limit_pct
    of_chains = chains["miss_pct"].to_numpy().reshape(len(of_nodes), -1) > limit_pct
    return Missing(of_nodes, pd.DataFrame(of_chains, columns=[c.name for c in file.chains]))


def incident_table(
    run: Run,
    alarms: pd.DataFrame,
    diagnoses: pd.DataFrame,
    follow_ups: pd.DataFrame,
    actions: pd.DataFrame,
    losses: pd.DataFrame,
    missing: Missing,
) -> pd.DataFrame:
    """A row for each fault that has begun, from the run's other tables."""
    injector, file = run.injector, run.scenario.file
    if not injector.struck:
        return table(IncidentRecord, ())
    times_s = missing.nodes.index.to_numpy()
    on_nodes, in_chains = missing.nodes.to_numpy(), missing.chains.to_numpy(bool)
    column = {name: index for index, name in enumerate(missing.nodes.columns)}
    alarms_of: dict[float, list[Any]] = {}
    for alarm in alarms.dropna(subset="incident").itertuples():
        alarms_of.setdefault(alarm.incident, []).append(alarm)
    early = follow_ups.dropna(subset="incident").groupby("incident").head(_SETTLED)
    at_first, settled = diagnoses.drop_duplicates("incident"), early.groupby("incident").tail(1)
    of_its_target = {row.incident: row for each in (at_first, settled) for row in each.itertuples()}
    moves = actions[actions["target"] != ""]
    targets_of = moves.groupby("alarm")["target"].agg(list).to_dict()
    drawn, lost_pct = actions_drawn(run), losses.groupby("incident")["lost_pct"].sum().to_dict()
    rows = []
    for number, injection in enumerate(injector.injections):
        if injection not in injector.struck:
            continue  # it was to begin after the end
        raised = alarms_of.get(number, [])
        start_s = injection.start_ns / SECOND
        end_ns, ended_by = injector.ended.get(injection, (file.duration_ns, "end of run"))
        # A moved task is down on its new node, so that belongs to the incident too.
        involved = {alarm.node for alarm in raised}
        involved.update(node for alarm in raised for node in targets_of.get(alarm.alarm, ()))
        nodes = sorted(injector.struck[injection] | {column[name] for name in involved})
        alarmed = {missing.chains.columns.get_loc(alarm.chain) for alarm in raised if alarm.chain}
        chains = sorted(injector.struck_chains[injection] | alarmed)
        late = on_nodes[:, nodes].any(axis=1) | in_chains[:, chains].any(axis=1)
        if len(alarms):  # the labels tell this fault's misses from those of others
            urgent_s = next((alarm.time_s for alarm in raised if alarm.kind in URGENT), math.inf)
            late &= times_s >= urgent_s
        first = raised[0] if raised else _NO_ALARM
        diagnosed = of_its_target.get(number, first)
        rows.append(
            IncidentRecord(
                incident=number,
                cause=injection.fault.cause,
                target=injection.target,
                size=injection.size,
                start_s=start_s,
                end_s=end_ns / SECOND,
                ended_by=ended_by,
                time_to_detect_s=first.time_s - start_s,
                node=first.node,
                alarm=first.kind,
                diagnosis=diagnosed.diagnosis,
                reason=diagnosed.reason,
                alarms=len(raised),
                candidates=sum(alarm.candidates for alarm in raised),
                actions="; ".join(drawn.get(injection, ())),
                time_to_recover_s=_recovery_s(times_s, late, start_s, end_ns / SECOND),
                utility_lost_pct=lost_pct.get(number, 0.0),
            )
        )
    return table(IncidentRecord, rows)


def _recovery_s(times_s: np.ndarray, missing: np.ndarray, start_s: float, end_s: float) -> float:
    """From the fault's start to the end of its first spell of misses.

    0 if its nodes missed nothing while it lasted; NaN if they still miss when the run ends.
    """
    first = np.searchsorted(times_s, start_s, "right")  # the samples that the fault overlaps
    last = np.searchsorted(times_s, end_s)
    found = spells(missing[first:])
    if not found:
        return 0.0
    spell = first + found[0]
    if spell[0] > last:
        return 0.0
    return math.nan if spell[-1] == len(times_s) - 1 else float(times_s[spell[-1]] - start_s)
