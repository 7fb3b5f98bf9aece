"""Any classifier as a method on series."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.diagnosis.locating.incident import Incident
from qosdx.diagnosis.locating.rows import target_rows
from qosdx.diagnosis.methods import fit
from qosdx.diagnosis.snapshots import Snapshots
from qosdx.system.causes import HEALTHY


class SeriesLearner:
    """Learns from a row for each target of each incident, and ranks targets by their rows.

    `method` is whatever `train` takes. The rows depend on neither the system's size nor its units,
    so a learner that was fitted on one system can be tried on another.
    """

    def __init__(self, method: Any = "forest", *, seed: int = 0) -> None:
        self.method = method
        self.seed = seed

    def fit(self, incidents: Sequence[Incident]) -> Self:
        """Learn that each incident's target has its cause, and that all others are healthy."""
        if not incidents:
            raise InputError("There are no incidents to learn from. Give at least one.")
        tables, causes, groups = [], [], []
        for incident in incidents:
            rows = target_rows(incident.series, incident.start)
            tables.append(rows)
            causes += [
                incident.cause if each == incident.target else HEALTHY for each in rows.index
            ]
            groups += [incident.group] * len(rows)
        # A kind of metric that a system lacks has not changed there.
        values = pd.concat(tables, ignore_index=True).fillna(0.0)
        known = Snapshots(values, np.array(causes), np.array(groups), values[[]], grouped=True)
        self.features_ = values.columns
        self.classifier_ = fit(self.method, known, self.seed).diagnoser
        return self

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, dict[str, float]]:
        """Return for each target the probability of each cause, and of being healthy."""
        if not hasattr(self, "classifier_"):
            raise InputError("This SeriesLearner has learned nothing yet. Call its fit first.")
        rows = target_rows(series, start).reindex(columns=self.features_, fill_value=0.0)
        causes, shares = self.classifier_.classes_.tolist(), self.classifier_.predict_proba(rows)
        return {
            target: dict(zip(causes, own, strict=True))
            for target, own in zip(rows.index.tolist(), shares.tolist(), strict=True)
        }
