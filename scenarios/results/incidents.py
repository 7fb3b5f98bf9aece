"""The table of incidents: each fault's first alarm, its diagnosis, the actions, and the recovery.

An *incident* is one occurrence of a fault. A *follow-up* is the diagnosis, repeated in every
period, of a task that stands out. A *spell* is a stretch of time in which deadlines are missed.
"""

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

# An incident reports its task's diagnosis at this follow-up. Earlier ones are little more than
# guesses, because the first probe (a test by lowering the task's level) is not over yet.
_SETTLED = 10
# This stands in for the first alarm of a fault that raised none.
_NO_ALARM = SimpleNamespace(time_s=math.nan, node="", kind="", diagnosis="", reason="")


class Missing(NamedTuple):
    """Whether deadlines were missed in each interval of a run.

    Attributes:
        nodes: A row for each interval, indexed by its end in seconds, and a column for each node.
        chains: A row for each interval, and a column for each chain.
    """

    nodes: pd.DataFrame
    chains: pd.DataFrame


def missing_deadlines(nodes: pd.DataFrame, chains: pd.DataFrame, file: ScenarioFile) -> Missing:
    """Return where and when the share of missed deadlines exceeded `manager.misses`.

    Args:
        nodes: The table `nodes_over_time`.
        chains: The table `chains_over_time`.
        file: The scenario, which gives the threshold and the chains' names.
    """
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
    """Return an `IncidentRecord` for each fault that has begun.

    Args:
        run: The finished run.
        alarms: Its table `Result.alarms`.
        diagnoses: Its table `Result.diagnoses`.
        follow_ups: Its table `Result.follow_ups`.
        actions: Its table `Result.actions`.
        losses: Its table `Result.losses`.
        missing: Where and when it missed deadlines.
    """
    injector, file = run.injector, run.scenario.file
    if not injector.struck:
        return table(IncidentRecord, ())
    times_s = missing.nodes.index.to_numpy()
    on_nodes, in_chains = missing.nodes.to_numpy(), missing.chains.to_numpy(bool)
    column = {name: index for index, name in enumerate(missing.nodes.columns)}
    alarms_of: dict[float, list[Any]] = {}
    for alarm in alarms.dropna(subset="incident").itertuples():
        alarms_of.setdefault(alarm.incident, []).append(alarm)
    of_its_target = _diagnosis_of_each(diagnoses, follow_ups)
    moves = actions[actions["target"] != ""]
    targets_of = moves.groupby("alarm")["target"].agg(list).to_dict()
    drawn = actions_drawn(run)
    lost_pct = losses.groupby("incident")["lost_pct"].sum().to_dict()
    rows = []
    for number, injection in enumerate(injector.injections):
        if injection not in injector.struck:
            continue  # The fault was to begin after the end of the run.
        raised = alarms_of.get(number, [])
        start_s = injection.start_ns / SECOND
        end_ns, ended_by = injector.ended.get(injection, (file.duration_ns, "end of run"))
        # A moved task is down on its new node, so the misses there belong to the incident too.
        involved = {alarm.node for alarm in raised}
        involved.update(node for alarm in raised for node in targets_of.get(alarm.alarm, ()))
        nodes = sorted(injector.struck[injection] | {column[name] for name in involved})
        alarmed = {missing.chains.columns.get_loc(alarm.chain) for alarm in raised if alarm.chain}
        chains = sorted(injector.struck_chains[injection] | alarmed)
        late = on_nodes[:, nodes].any(axis=1) | in_chains[:, chains].any(axis=1)
        if len(alarms):
            # Misses before this fault's first urgent alarm are put down to other faults.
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


def _diagnosis_of_each(diagnoses: pd.DataFrame, follow_ups: pd.DataFrame) -> dict[float, Any]:
    """Return the row with the diagnosis to report for each fault's target, by incident.

    That is the target's first diagnosis, unless it was followed up. Then it is the follow-up
    numbered `_SETTLED`, or the last one if there are fewer.
    """
    at_first = diagnoses.drop_duplicates("incident")
    early = follow_ups.dropna(subset="incident").groupby("incident").head(_SETTLED)
    settled = early.groupby("incident").tail(1)
    rows = {row.incident: row for row in at_first.itertuples()}
    return rows | {row.incident: row for row in settled.itertuples()}


def _recovery_s(times_s: np.ndarray, missing: np.ndarray, start_s: float, end_s: float) -> float:
    """Return the time from a fault's start to the end of its first spell of misses.

    It is 0 if nothing was missed while the fault lasted, and NaN if that spell lasts to the end of
    the run.

    Args:
        times_s: The time at which each interval ends.
        missing: Whether the fault's nodes or chains missed deadlines in each interval.
        start_s: When the fault began.
        end_s: When the fault ended.
    """
    # The fault overlaps the intervals from `first` to `last`.
    first = np.searchsorted(times_s, start_s, "right")
    last = np.searchsorted(times_s, end_s)
    found = spells(missing[first:])
    if not found:
        return 0.0
    spell = first + found[0]
    if spell[0] > last:
        return 0.0
    if spell[-1] == len(times_s) - 1:
        return math.nan
    return float(times_s[spell[-1]] - start_s)
