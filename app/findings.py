"""Says each result in a few sentences, for the terminal and for the top of its report.

A finding leads with its conclusion in plain words, and no sentence has more than one interval. A
difference between two managers is *clear* if its 95% interval leaves out zero.
"""

import math
import shlex
from collections.abc import Sequence
from typing import Any

import pandas as pd

from qosdx.core.wording import counted
from qosdx.scenarios import Benchmark, Comparison, Result, SuiteResult, Sweep
from qosdx.scenarios.experiments.benchmarking import Standings
from qosdx.scenarios.experiments.paired import Interval, baseline_of
from qosdx.vocabulary import heading

# The demo's two clusters differ in these ways.
STATEFUL = "tasks cannot be replicated and a runaway thread never ends by itself"
REPLICABLE = "tasks can be replicated"


def title_of(result: Result) -> str:
    """Return the name of a run's scenario, with any settings that were changed."""
    return result.origin.scenario.title if result.origin else result.name


def of_run(result: Result) -> str:
    """Return what a run lost and missed, and what its manager did."""
    totals = result.totals
    managed = "no manager" if result.manager == "none" else f"the {result.manager} manager"
    if result.manager != "none" and result.origin and result.origin.scenario.file.manager.dry_run:
        managed += " in a dry run"
    deadlines = counted(totals["released"], "deadline")
    text = (
        f"With {managed} and seed {result.seed}, {title_of(result)} lost "
        f"{totals['utility_lost_pct']:.2f}% of its utility, and missed "
        f"{totals['deadline_misses']:,} of {deadlines} ({totals['miss_pct']:.2f}%)."
    )
    stale = result.chains[result.chains["stale_pct"] > 0]
    if len(stale):
        worst = stale.loc[stale["stale_pct"].idxmax()]
        text += (
            f" The data of {counted(len(stale), 'chain')} went stale, those of "
            f"{worst['chain']} for {worst['stale_pct']:.2f}% of the time."
        )
    if totals["hard_failures"]:
        hard = "tasks or chains" if result.chains["hard"].any() else "tasks"
        text = (
            f"SYSTEM FAILURE at {totals['system_failure_s']:,.3f} s: hard {hard} missed "
            f"{counted(totals['hard_failures'], 'deadline')}. {text}"
        )
    if totals["alarms"]:
        faults = counted(len(result.incidents), "fault")
        alarms = counted(totals["alarms"], "alarm")
        actions = counted(totals["actions"], "action")
        text += f" The run had {faults}, {alarms} and {actions}."
    if totals["diagnosis_accuracy"] is not None:
        text += f" {totals['diagnosis_accuracy']:.0%} of the diagnoses were right."
    return text


def of_characterization(result: Result) -> str:
    """Return how much of the variation in a run's load was deterministic, and how much random."""
    windows = result.windows
    if windows.empty:
        return "The run is shorter than one window of the characterization."
    deterministic_pct = windows["deterministic_pct"].mean()
    random_pct = windows["random_pct"].mean()
    changes = counted((windows["change"] != "").sum(), "change")
    return (
        f"Over {counted(len(windows), 'window')} of time, {deterministic_pct:.0f}% of the "
        f"variation in the nodes' load followed trends and cycles (deterministic), and "
        f"{random_pct:.0f}% was random. The analysis signalled {changes} in how the load varies."
    )


def of_check(
    name: str, nodes: pd.DataFrame, chains: pd.DataFrame, jobs: int, left_out: Sequence[str]
) -> str:
    """Return the verdict on one scenario's schedulability.

    Args:
        name: The scenario's title.
        nodes: A row for each node, with its `verdict`.
        chains: A row for each chain, with its `verdict`.
        jobs: The number of jobs that a run is expected to release.
        left_out: What the scenario has and the analysis ignores, such as "faults".
    """
    counts = []
    for noun, table in ("node", nodes), ("chain", chains):
        if len(table):
            for verdict, count in table["verdict"].value_counts().items():
                counts.append(f"{counted(count, noun)} {verdict}")
    verdicts = ", ".join(counts)
    text = f"{name} is valid, and releases about {counted(jobs, 'job')}. Verdict: {verdicts}."
    if "not proven" in verdicts:
        text += ' "Not proven" means that a miss is neither certain nor ruled out. Run it to see.'
    if left_out:
        text += f" The analysis leaves out {_joined(left_out)}."
    return text


def of_many_checks(name: str, shares: pd.DataFrame) -> str:
    """Return how many task sets are proven schedulable, from the table of `check_many`."""
    sets = counted(shares["sets"].sum(), "task set")
    open_pct = shares["not_proven_pct"].mean()
    text = f"Of {sets} of {name}, {shares['schedulable_pct'].mean():.1f}% are proven schedulable."
    if open_pct:
        text += f" For {open_pct:.1f}% the tests are not exact, and prove nothing either way."
    return text


def of_comparison(comparison: Comparison, name: str) -> str:
    """Return which manager lost least and which most, and how one rival differs from the baseline.

    The rival is `diagnosed` if that took part, or else the best of the other managers. If several
    models were compared, the first is the baseline, and the best of the others is the rival.

    Args:
        comparison: The managers' runs.
        name: The scenario's title.
    """
    means = comparison.means.set_index("manager")
    lost, managers = means["utility_lost_pct"], list(means.index)
    text = f"On {_seeds(comparison)} of {name}, "
    if len(managers) == 1 or lost.nunique() == 1:
        everyone = _joined([_called(manager) for manager in managers])
        return text + f"{everyone} lost {lost.iloc[0]:.2f}% of the utility."
    text += f"{_called(lost.idxmin())} lost the least utility, {lost.min():.2f}%, and "
    text += f"{_called(lost.idxmax())} lost the most, {lost.max():.2f}%."
    baseline = baseline_of(managers)
    others = [manager for manager in managers if manager != baseline]
    rival = "diagnosed" if "diagnosed" in others else lost[others].idxmin()
    learned = [manager for manager in managers if manager.startswith("diagnosed (")]
    if len(learned) > 1:
        baseline, rival = learned[0], lost[learned[1:]].idxmin()
    gap = _gap(comparison, rival, baseline)
    text += f" {_verdict(_called(rival), _called(baseline), gap)}"
    weighed = means["candidates_per_alarm"]
    if weighed[[rival, baseline]].notna().all():
        text += (
            f" For each alarm, {rival} weighed {weighed[rival]:.0f} candidate actions, and "
            f"{baseline} weighed {weighed[baseline]:.0f}."
        )
    return text


def against_baseline(comparison: Comparison, metrics: Sequence[str]) -> pd.DataFrame:
    """Return a table to show, with each manager's difference from the baseline in some metrics."""
    table = comparison.differences
    baseline = baseline_of(list(comparison.means["manager"]))
    table = table[(table["baseline"] == baseline) & table["metric"].isin(metrics)]
    shown = with_intervals(table, ["metric", "manager"], baseline)
    return shown.assign(metric=shown["metric"].map(heading))


def with_intervals(differences: pd.DataFrame, keys: Sequence[str], baseline: str) -> pd.DataFrame:
    """Return rows of a table of differences as they are shown, each with one interval as text.

    Args:
        differences: Rows of `Comparison.differences` or of `Sweep.differences`.
        keys: The columns that tell the rows apart.
        baseline: The manager from which the differences were taken.
    """
    table = differences[[*keys, "difference", "relative_pct"]].copy()
    table["95% interval"] = [str(Interval.of(row)) for row in differences.itertuples()]
    return table.rename(columns={"difference": f"difference from {baseline}"})


def of_benchmark(found: Standings, name: str) -> str:
    """Return how the best trained method, `heuristic` and `oracle` differ from `blind`.

    Args:
        found: The standings on one scenario.
        name: The scenario's title.
    """
    lost = found.table["utility_lost_pct"]
    setting = (
        f"On {_seeds(found.comparison)} of {name}, blind lost {lost['blind']:.2f}% of the utility."
    )
    if not lost["blind"]:
        return f"A diagnosis has nothing to win here. {setting}"
    rivals = {"heuristic": "The untrained heuristic", "oracle": "oracle, told the true cause,"}
    learned = [method for method in found.delays if method != "heuristic"]
    if learned:
        best = lost[learned].idxmin()
        called = f"The best trained method, {best}," if len(learned) > 1 else best
        rivals = {best: called, **rivals}
    verdicts = [
        _verdict(called, "blind", _gap(found.comparison, rival, "blind"))
        for rival, called in rivals.items()
    ]
    return " ".join([*verdicts, setting, of_bound(found)])


def of_bound(found: Standings) -> str:
    """Return the lower bound on the utility that any manager loses in a benchmark's runs."""
    least_pct = found.table.loc["bound", "utility_lost_pct"]
    return f"No manager can lose less than {least_pct:.2f}% here."


def to_repeat(found: Benchmark) -> str:
    """Return the advice on which flags repeat a benchmark's runs exactly."""
    words = []
    for method, time in found.delays.items():
        words += ["--delay", f"{method}={time}"]
    flags = shlex.join(words)
    return f"Latencies vary with the machine. To get exactly these runs again, add: {flags}"


def of_suite(found: SuiteResult) -> str:
    """Return how each method and `oracle` differ from `blind`, averaged over the scenarios."""
    verdicts = []
    for name in (*found.code, "oracle"):
        middle, low, high = found.table.loc[name].filter(like="against_blind")
        if not math.isnan(middle):
            verdicts.append(_verdict(name, "blind", Interval(middle, low, high, "%")))
    if not verdicts:
        return f"{found.title}. In some scenario blind lost nothing, so there is no mean."
    return f"{found.title}. Averaged over the scenarios, {' '.join(verdicts)}"


def of_knowing_the_cause(comparison: Comparison, where: str) -> str:
    """Return whether the demo's trained forest saved utility, compared with no diagnosis.

    Args:
        comparison: The runs of the demo's managers on one of its clusters.
        where: The clause that describes that cluster, `STATEFUL` or `REPLICABLE`.
    """
    gap = _gap(comparison, "diagnosed", "blind")
    outcome = "made no clear difference"
    if gap.is_clear:
        outcome = "saved utility" if gap.middle < 0 else "cost utility"
    lost = comparison.means.set_index("manager")["utility_lost_pct"]
    return (
        f"Where {where}, a learned diagnosis {outcome}. On {_seeds(comparison)}, the manager "
        f"without a diagnosis (blind) lost {lost['blind']:.2f}% of the utility. The one with a "
        f"trained forest (diagnosed) lost {lost['diagnosed']:.2f}%, which is {_size(gap)}."
    )


def of_other_diagnoses(comparison: Comparison) -> str:
    """Return how the demo's untrained rules and the true cause compare with no diagnosis."""
    rivals = {
        "heuristic": "With untrained rules, heuristic",
        "oracle": "Told the true cause, oracle",
    }
    return " ".join(
        _verdict(called, "blind", _gap(comparison, rival, "blind"))
        for rival, called in rivals.items()
    )


def of_sweep(sweep: Sweep, name: str) -> str:
    """Return the range of a sweep's losses, where misses begin, and where a diagnosis helps.

    Args:
        sweep: The results over the grid.
        name: The scenario's title.
    """

    def where(row: Any) -> str:
        settings = ", ".join(f"{key} = {row[key]}" for key in sweep.keys)
        return f"{_called(row['manager'])} at {settings}"

    lost = sweep.means["utility_lost_pct"]
    least = where(sweep.means.loc[lost.idxmin()])
    most = where(sweep.means.loc[lost.idxmax()])
    text = (
        f"On {name}, the utility lost ranges from {lost.min():.2f}%, for {least}, to "
        f"{lost.max():.2f}%, for {most}."
    )
    text += _first_misses(sweep)
    gaps = sweep.differences
    gaps = gaps[(gaps["metric"] == "utility_lost_pct") & (gaps["baseline"] == "blind")]
    for manager in ("diagnosed", "oracle"):
        rows = gaps[gaps["manager"] == manager].dropna(subset="high")
        intervals = [Interval.of(row) for row in rows.itertuples()]
        if intervals:
            better = sum(each.high < 0 for each in intervals)
            worse = sum(each.low > 0 for each in intervals)
            text += (
                f" {manager} does clearly better than blind in {better} of "
                f"{counted(len(intervals), 'setting')}, and clearly worse in {worse}."
            )
    return text


def _first_misses(sweep: Sweep) -> str:
    """Return where each manager starts to miss deadlines, if the sweep has one numeric key."""
    key = sweep.keys[0]
    if len(sweep.keys) > 1 or sweep.means[key].dtype.kind not in "iuf":
        return ""
    text = ""
    for manager, rows in sweep.means.sort_values(key).groupby("manager", sort=False):
        missing = list(rows["miss_pct"] > 0)
        if any(missing) and not missing[0]:
            first = missing.index(True)
            safe, failing = rows[key].iloc[first - 1], rows[key].iloc[first]
            text += (
                f" {_called(manager)} misses no deadline up to {key} = {safe}, and some at "
                f"{failing}."
            )
    return text


def _gap(comparison: Comparison, manager: str, baseline: str) -> Interval:
    """Return how much more utility a manager lost than a baseline.

    The difference is relative wherever that is possible, even if it then has no interval.
    """
    table = comparison.differences.set_index(["manager", "baseline", "metric"]).sort_index()
    row = table.loc[manager, baseline, "utility_lost_pct"]
    gap = Interval.of(row)
    if math.isnan(gap.low) and not math.isnan(row.relative_pct):
        return Interval(row.relative_pct, math.nan, math.nan, "%")
    return gap


def _verdict(who: str, baseline: str, gap: Interval) -> str:
    """Return a sentence that says whether a manager did better than a baseline, and by how much."""
    if not gap.is_clear:
        outcome = "did not clearly differ from"
    elif gap.middle < 0:
        outcome = "did better than"
    else:
        outcome = "did worse than"
    return f"{who} {outcome} {baseline}: it lost {_size(gap)}."


def _size(gap: Interval) -> str:
    """Return a difference such as "6.0% less (95% interval: 13.0% less to 1.0% more)"."""

    def in_words(value: float) -> str:
        amount = f"{abs(value):.1f}%" if gap.unit else f"{abs(value):.2f} points"
        direction = "less" if value < 0 else "more"
        return f"{amount} {direction}"

    if math.isnan(gap.low):
        return f"{in_words(gap.middle)} (too few seeds for an interval)"
    return f"{in_words(gap.middle)} (95% interval: {in_words(gap.low)} to {in_words(gap.high)})"


def _called(manager: str) -> str:
    """Return a manager's name for a sentence, where a bare "none" would be read as "nobody"."""
    return "none (no manager)" if manager == "none" else manager


def _seeds(comparison: Comparison) -> str:
    return counted(comparison.means["seeds"].max(), "seed")


def _joined(words: Sequence[str]) -> str:
    """Return words as a list within a sentence, such as "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
