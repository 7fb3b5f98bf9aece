"""The paper's experiments on 22 days of a data centre, and its claims beside what they give.

Each experiment is run under two *readings* of the paper: its formulas as "printed", and "ours", the
default settings. Each claim has a check, which returns the measured figure as text, and whether the
claim holds.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd

from qosdx.characterization.settings import Settings
from qosdx.characterization.survey import Survey, survey
from qosdx.formats.series import Series

CHANGE_DAY = 19  # A new application starts on this day. The paper counts days from 1.
READINGS = {"printed": Settings(reading="printed", change_rule="paper"), "ours": Settings()}
_HOUR_S, _WEEK_S = 3_600, 7 * 86_400


@dataclass(frozen=True)
class Experiment:
    """The results of one reading of the paper."""

    week: Survey  # As in the paper, the classes come from the first week.
    days: Survey  # The changes come from all the days, each of which is a window.

    @property
    def signalled_days(self) -> list[int]:
        """The days on which a change was signalled, counted from 1."""
        return [change.window + 1 for change in self.days.changes]

    @property
    def figures(self) -> dict[str, object]:
        """The experiment's main figures, as plain values for JSON."""
        week = self.week.whole
        return {
            "relevant_dimensions": week.relevant_dimensions,
            "energy": week.energy._asdict(),
            "classes": week.counts,
            "agreement_pct": self.week.agreement_pct,
            "signalled_days": self.signalled_days,
        }


def cpu_series(nodes: pd.DataFrame) -> Series:
    """Return the CPU load in a tidy table with the columns `time_s`, `node` and `cpu_pct`."""
    values = nodes.pivot(index="time_s", columns="node", values="cpu_pct")
    return Series(values, float(values.index[1] - values.index[0]), None, "CPU (%)", ())


def run_experiments(series: Series) -> dict[str, Experiment]:
    """Return the experiment on these loads for each of `READINGS`, by its name."""
    week = replace(series, values=series.values.iloc[: round(_WEEK_S / series.step_s)])
    return {
        name: Experiment(survey(week, settings), survey(series, settings))
        for name, settings in READINGS.items()
    }


_Outcome = tuple[str, bool]  # A check returns its figure as text, and whether the claim holds.


def _few_dimensions(experiment: Experiment) -> _Outcome:
    week = experiment.week.whole
    relevant, servers = week.relevant_dimensions, len(week.servers)
    correlated = (week.dimensions["class"] == "correlated").sum()
    return f"{relevant} of {servers}, {correlated} correlated", relevant <= servers / 3


def _reconstruction(experiment: Experiment) -> _Outcome:
    week = experiment.week
    active = week.whole.fidelity[week.baseline != "negligible"]
    correlation = active[week.whole.relevant_dimensions].median()
    return f"median correlation {correlation:.2f}", correlation >= 0.9


def _agreement(experiment: Experiment) -> _Outcome:
    week = experiment.week
    counts = "/".join(map(str, week.whole.counts.values()))
    return f"{week.agreement_pct:.0f}%, classes {counts}", week.agreement_pct == 100


def _verdict(experiment: Experiment) -> _Outcome:
    week = experiment.week.whole
    shares = "/".join(f"{share:.0f}" for share in week.energy)
    return f"{shares}%", week.verdict == "deterministic"


def _global_index(experiment: Experiment) -> _Outcome:
    week = experiment.week
    value = week.whole.global_autocorrelation[round(_HOUR_S / week.series.step_s)]
    return f"{value:.2f} after an hour", value >= 0.8


def _signal(experiment: Experiment) -> _Outcome:
    days = experiment.signalled_days
    text = f"day {', '.join(map(str, days))}" if days else "no signal"
    return text, days == [CHANGE_DAY]


def _events(experiment: Experiment) -> _Outcome:
    change = experiment.days.windows[CHANGE_DAY - 1].change
    numbers = [event.number for event in change.events if not event.dual] if change else []
    text = f"events {', '.join(map(str, numbers))}" if numbers else "none"
    return text, {1, 2} <= set(numbers)


# Each entry has the claim, the paper's own figure, and the check.
_CLAIMS: list[tuple[str, str, Callable[[Experiment], _Outcome]]] = [
    ("Few dimensions hold 90% of the energy", "9 of 50, 5 correlated", _few_dimensions),
    ("They rebuild the active servers", "very high correlation", _reconstruction),
    ("Classes equal the per-server analysis", "100%, classes 17/13/20", _agreement),
    ("The system is deterministic", "78/13/9%", _verdict),
    ("The global index stays autocorrelated", "slow decay", _global_index),
    ("Only the new application is signalled", f"day {CHANGE_DAY}", _signal),
    ("More random servers, which vary more", "events 1, 2", _events),
]
CRITERIA = (
    "Classes are deterministic/random/negligible, and energy is deterministic/random/not relevant. "
    "Few means at most a third; a rebuild needs a correlation of 0.9, and the global index 0.8."
)


def claims_table(experiments: dict[str, Experiment]) -> pd.DataFrame:
    """Return a table with a row for each of the paper's claims.

    Returns:
        The columns `claim`, and `paper` with the paper's figure. Each reading then has a column of
        its name with its figure, and a column `NAME_holds`.
    """
    rows = []
    for claim, paper, check in _CLAIMS:
        row: dict[str, object] = {"claim": claim, "paper": paper}
        for name, experiment in experiments.items():
            row[name], holds = check(experiment)
            row[f"{name}_holds"] = bool(holds)
        rows.append(row)
    return pd.DataFrame(rows)


def readable(claims: pd.DataFrame) -> pd.DataFrame:
    """Return the table of claims with "yes" or "no" before each reading's figure."""
    shown = claims[["claim", "paper"]].copy()
    for name in READINGS:
        verdicts = claims[f"{name}_holds"].map({True: "yes: ", False: "no: "})
        shown[name] = verdicts + claims[name]
    return shown


def claims_sentence(claims: pd.DataFrame) -> str:
    """Return a sentence that counts the claims that hold under each reading."""
    printed, ours = (claims[f"{name}_holds"].sum() for name in READINGS)
    return (
        f"On a simulated data centre, {ours} of the paper's {len(claims)} claims about results "
        f"hold in our reading, and {printed} with its formulas as printed."
    )
