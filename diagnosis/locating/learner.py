"""An adapter that makes any classifier a method on series.

A method on series ranks the *targets* (tasks, nodes, links or services) that a fault may have
struck. A classifier can do that if each target's series are first summed up as one row of features,
which rows.py does.
"""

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
    """A classifier as a `Locator`, which ranks the targets of a fault and names their causes.

    It makes one row for each target of an incident. The row says how each kind of metric rose and
    fell at the fault's start, and how that compares with the other targets. The rows depend on
    neither the system's size nor its units, so a learner that was fitted on one system can be tried
    on another.

    Args:
        method: The classifier: one of `METHODS`, "module:Class", or a scikit-learn classifier.
        seed: The seed of the classifier.

    Examples:
        >>> import pandas as pd
        >>> from qosdx.diagnosis import Incident, SeriesLearner
        >>> calm, busy = [20, 21, 20, 21], [20, 21, 90, 95]
        >>> known = pd.DataFrame({"cart:cpu_pct": busy, "db:cpu_pct": calm})
        >>> learner = SeriesLearner("rules").fit([Incident(known, 2, "cart", "cpu_hog", "monday")])
        >>> fresh = pd.DataFrame({"web:cpu_pct": calm, "queue:cpu_pct": busy})
        >>> learner.rank(fresh, start=2)["queue"]
        {'cpu_hog': 0.75, 'healthy': 0.25}
    """

    def __init__(self, method: Any = "forest", *, seed: int = 0) -> None:
        self.method = method
        self.seed = seed

    def fit(self, incidents: Sequence[Incident]) -> Self:
        """Learn that each incident's target has the incident's cause, and all others are healthy.

        Args:
            incidents: The labelled incidents. They may come from different systems.

        Returns:
            This learner, fitted.

        Raises:
            InputError: If there are no incidents, or the method is unknown or fails to learn.
        """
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
        # If a system lacks a kind of metric, that kind counts as unchanged in its incidents.
        values = pd.concat(tables, ignore_index=True).fillna(0.0)
        known = Snapshots(values, np.array(causes), np.array(groups), values[[]], grouped=True)
        self.features_ = values.columns
        self.classifier_ = fit(self.method, known, self.seed).diagnoser
        return self

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, dict[str, float]]:
        """Return the probabilities of each target's causes.

        Args:
            series: A table whose index is the time in seconds, with a column "target:metric" for
                each series.
            start: The time at which the trouble began, in the seconds of that index.

        Returns:
            For each target, the uncalibrated probability of each learned cause, "healthy" included.

        Raises:
            InputError: If `fit` has not been called, or a classifier of your own fails.
        """
        if not hasattr(self, "classifier_"):
            raise InputError("This SeriesLearner has learned nothing yet. Call its fit first.")
        rows = target_rows(series, start).reindex(columns=self.features_, fill_value=0.0)
        causes, shares = self.classifier_.classes_.tolist(), self.classifier_.predict_proba(rows)
        return {
            target: dict(zip(causes, own, strict=True))
            for target, own in zip(rows.index.tolist(), shares.tolist(), strict=True)
        }
