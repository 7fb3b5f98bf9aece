"""Scores that count each incident once. An *incident* is one occurrence of a fault.

A long fault fills many rows of a table, and is easy to name once it has lasted a while. Scores by
row therefore flatter a method. Here a long fault counts as much as a short one.

An incident's *target* is the task, node or link that the fault struck. In a table of *suspects*,
each alarm has one row for every part of the system that might be the target.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.diagnosis.evaluation.trials import Trial, meta, score
from qosdx.diagnosis.scores import bootstrap_mean

EARLY_S = 5.0  # A fault younger than this is hard to name, since it has shown in few readings.
_HEALTHY = "healthy"
_KINDS = ["is_task", "is_node", "is_link"]  # These features say what a suspect is.
_INCIDENT = ["episode", "incident"]  # Together these columns identify an incident.


class IncidentScores(NamedTuple):
    """One method's scores by incident. A score is NaN if the table lacks its `meta_*` columns.

    Attributes:
        early_macro_f1: The macro-F1 of the rows that lie in a fault's first 5 s.
        incidents: The number of faults that began within an episode, and show in a row or an alarm.
        found_pct: The percentage of those faults that were diagnosed rightly at some time.
        time_to_right_s: The median time from a fault's start to its first right diagnosis. It is
            NaN if half of the faults never had one.
        located_top1: The share of an incident's alarms at which its target ranks above all healthy
            suspects, averaged over the incidents.
        located_top1_low: The low end of the 95% interval of `located_top1`.
        located_top1_high: The high end of that interval.
    """

    early_macro_f1: float
    incidents: int
    found_pct: float
    time_to_right_s: float
    located_top1: float
    located_top1_low: float
    located_top1_high: float


def by_incident(trials: list[Trial], method: str, seed: int) -> IncidentScores:
    """Return one method's scores by incident, on the held-out rows of all the trials."""
    answers = [trial.answers[method] for trial in trials]
    probabilities = pd.concat([trial.probabilities(method) for trial in trials])
    healthy = probabilities.reindex(columns=[_HEALTHY]).fillna(0).to_numpy()[:, 0]
    rows = _rows(trials, 1 - healthy)
    rows["right"] = rows["cause"] == np.concatenate(answers)
    early = np.flatnonzero(rows["age_s"] < EARLY_S)
    times_s = _times_to_right_s(rows)
    median_s = times_s.median()
    return IncidentScores(
        score(trials, answers, seed, early).macro_f1 if len(early) else np.nan,
        len(times_s),
        100 * float(np.isfinite(times_s).mean()),
        float(median_s) if np.isfinite(median_s) else np.nan,
        *bootstrap_mean(_ranked_first(rows), seed),
    )


def located_without_measuring(trials: Sequence[Trial]) -> float:
    """Return the `located_top1` of a rule that knows only what kind of thing each suspect is.

    The rule suspects a task, a node or a link by how often that kind was faulty in training. It
    scores high, because a task becomes a suspect only once the detector has seen it stand out.
    """
    suspicions = []
    for trial in trials:
        seen, unseen = (
            each.values.reindex(columns=_KINDS).fillna(0) for each in (trial.seen, trial.unseen)
        )
        shares = seen.assign(faulty=trial.seen.causes != _HEALTHY).groupby(_KINDS)["faulty"].mean()
        suspicions.append(unseen.join(shares, on=_KINDS)["faulty"].fillna(0).to_numpy())
    return float(_ranked_first(_rows(trials, np.concatenate(suspicions))).mean())


def _rows(trials: Sequence[Trial], suspicion: np.ndarray) -> pd.DataFrame:
    """Return a table of all held-out rows, with what the scores by incident need.

    Its `incident` is the fault that labels the row, and its `alarm_incident` is the fault that
    accounts for the row's alarm. `suspicion` is each row's probability of not being healthy.
    """
    nodes = pd.concat([trial.unseen.meta.reindex(columns=["meta_node"]) for trial in trials])
    causes = np.concatenate([trial.unseen.causes for trial in trials])
    return pd.DataFrame(
        {
            "episode": np.concatenate([trial.unseen.episodes for trial in trials]),
            "time_s": meta(trials, "meta_time_s"),
            "node": nodes["meta_node"].to_numpy(),
            "age_s": meta(trials, "meta_fault_age_s"),
            "incident": meta(trials, "meta_incident"),
            "alarm_incident": meta(trials, "meta_alarm_incident"),
            "healthy": causes == _HEALTHY,
            "cause": causes,
            "suspicion": suspicion,
        }
    )


def _times_to_right_s(rows: pd.DataFrame) -> pd.Series:
    """Return the time from each incident's start to its first right diagnosis.

    The time is infinite if no diagnosis was right, or if the target never became a suspect.
    """
    seen = rows.assign(time_s=rows["age_s"].where(rows["right"], np.inf))
    alarmed = rows.assign(incident=rows["alarm_incident"], time_s=np.inf)
    return pd.concat([seen, alarmed]).groupby(_INCIDENT)["time_s"].min()


def _ranked_first(rows: pd.DataFrame) -> pd.Series:
    """Return for each incident the share of its alarms at which its target ranks first.

    The target competes only with healthy suspects, since ranking another faulty one higher is no
    mistake. A tie counts as a random draw.
    """
    rows = rows.dropna(subset="alarm_incident")
    is_target = rows["incident"] == rows["alarm_incident"]
    rows = rows.assign(rank_by=rows["suspicion"].where(is_target | rows["healthy"], -np.inf))
    alarm = ["episode", "alarm_incident", "time_s", "node"]
    on_top = rows["rank_by"] == rows.groupby(alarm)["rank_by"].transform("max")
    tallies = rows.assign(on_top=on_top, won=on_top & is_target).groupby(alarm)
    by_alarm = tallies["won"].sum() / tallies["on_top"].sum()
    return by_alarm.groupby(alarm[:2]).mean()
