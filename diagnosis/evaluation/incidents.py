"""Scores by incident. A long fault fills many rows, but it counts here as much as a short one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.diagnosis.evaluation.trials import Trial, meta, score
from qosdx.diagnosis.scores import bootstrap_mean

EARLY_S = 5.0  # the hard part: a fault this young has shown in few readings
_HEALTHY = "healthy"
_KINDS = ["is_task", "is_node", "is_link"]  # These features say what a suspect is.
_INCIDENT = ["episode", "incident"]


class IncidentScores(NamedTuple):
    """NaN where the table lacks the `meta_*` columns that a figure needs."""

    early_macro_f1: float  # of the rows that lie in a fault's first 5 s
    incidents: int  # the faults that began within an episode, and show in a row or an alarm
    found_pct: float  # the share of them that were diagnosed rightly at some time
    time_to_right_s: float  # the median from a fault's start to then; NaN if half never were
    located_top1: float  # how often, at its alarms, an incident's target ranks first
    located_top1_low: float
    located_top1_high: float


def by_incident(trials: list[Trial], method: str, seed: int) -> IncidentScores:
    """One method's scores on the held-out rows of all the trials."""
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
    """Return the located_top1 of a rule that knows only whether a suspect is a task, node or link.

    It is high, because a task is a suspect only once the detector has seen it stand out.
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
    """For each incident; infinite if it never was, or its target never became a suspect."""
    seen = rows.assign(time_s=rows["age_s"].where(rows["right"], np.inf))
    alarmed = rows.assign(incident=rows["alarm_incident"], time_s=np.inf)
    return pd.concat([seen, alarmed]).groupby(_INCIDENT)["time_s"].min()


def _ranked_first(rows: pd.DataFrame) -> pd.Series:
    """For each incident, the share of its alarms at which its target outranks all healthy suspects.

    Another faulty suspect may rank higher, since that is no mistake. A tie counts as a draw by lot.
    """
    rows = rows.dropna(subset="alarm_incident")
    is_target = rows["incident"] == rows["alarm_incident"]
    rows = rows.assign(rank_by=rows["suspicion"].where(is_target | rows["healthy"], -np.inf))
    alarm = ["episode", "alarm_incident", "time_s", "node"]
    on_top = rows["rank_by"] == rows.groupby(alarm)["rank_by"].transform("max")
    tallies = rows.assign(on_top=on_top, won=on_top & is_target).groupby(alarm)
    by_alarm = tallies["won"].sum() / tallies["on_top"].sum()
    return by_alarm.groupby(alarm[:2]).mean()
