"""Results in a few sentences, for the terminal and the top of each report."""

import math
import shlex
from collections.abc import Sequence
from typing import Any

import pandas as pd

from qosdx.core.wording import counted
from qosdx.scenarios import Benchmark, Comparison, Result, SuiteResult, Sweep
from qosdx.scenarios.experiments.benchmarking import Standings
from qosdx.scenarios.experiments.paired import Interval, baseline_of


def title_of(result: Result) -> str:
    """Return the name of a run's scenario, with any settings that were changed."""
    return result.origin.scenario.title if result.origin else result.name


def of_run(result: Result) -> str:
    totals = result.totals
    managed = "no manager" if result.manager == "none" else f"the {result.manager} manager"
    if result.manager != "none" and result.origin and result.origin.scenario.file.manager.dry_run:
        managed += " in a dry run"
    text = (
        f"With {managed} and seed {result.seed}, {title_of(result)} lost "
        f"{totals['utility_lost_pct']:.2f}% of its utility, and missed "
        f"{totals['deadline_misses']:,} of {counted(totals['released'], 'deadline')} "
        f"({totals['miss_pct']:.2f}%)."
    )
    if (stale := result.chains[result.chains["stale_pct"] > 0]).size:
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
        text += (
            f" {counted(len(result.incidents), 'fault')} and {counted(totals['alarms'], 'alarm')} "
            f"led to {counted(totals['actions'], 'action')}."
        )
    if totals["diagnosis_accuracy"] is not None:
        text += f" {totals['diagnosis_accuracy']:.0%} of the diagnoses were right."
    return text


def of_characterization(result: Result) -> str:
    windows = result.windows
    if windows.empty:
        return "The run is shorter than one window of the characterization."
    mean = windows[["deterministic_pct", "random_pct"]].mean()
    return (
        f"Over {counted(len(windows), 'window')}, {mean.iloc[0]:.0f}% of the variation in the "
        f"nodes' load was deterministic and {mean.iloc[1]:.0f}% random, with "
        f"{counted((windows['change'] != '').sum(), 'change')} of dynamics signalled."
    )


def of_check(
    name: str, nodes: pd.DataFrame, chains: pd.DataFrame, jobs: int, left_out: Sequence[str]
) -> str:
    verdicts = ", ".join(
        f"{counted(count, what)} {verdict}"
        for what, table in (("node", nodes), ("chain", chains))
        if len(table)
        for verdict, count in table["verdict"].value_counts().items()
    )
    text = f"{name} is valid, and releases about {counted(jobs, 'job')}. Verdict: {verdicts}."
    if "not proven" in verdicts:
        text += " Not proven: a miss is neither certain nor ruled out; run it."
    return text + (f" This leaves out {', '.join(left_out)}." if left_out else "")


def of_many_checks(name: str, shares: pd.DataFrame) -> str:
    sets, open_pct = counted(shares["sets"].sum(), "task set"), shares["not_proven_pct"].mean()
    text = f"Of {sets} of {name}, {shares['schedulable_pct'].mean():.1f}% are proven schedulable."
    if open_pct:
        text += f" For {open_pct:.1f}% the tests are not exact, and prove nothing either way."
    return text


def _against(differences: pd.DataFrame, manager: str, baseline: str) -> Any:
    table = differences.set_index(["manager", "baseline", "metric"]).sort_index()
    return table.loc[manager, baseline, "utility_lost_pct"]


def _relative(row: Any) -> str:
    """A difference in lost utility, in words. The verdict follows from the interval shown."""
    shown, direction = Interval.of(row), "less" if row.difference < 0 else "more"
    if math.isnan(shown.low) and not math.isnan(row.relative_pct):
        return f"{abs(row.relative_pct):.1f}% {direction} (too few seeds for an interval)"
    size = f"{abs(shown.middle):.1f}%" if shown.unit else f"{abs(shown.middle):.2f} points"
    if math.isnan(shown.low):
        return f"{size} {direction}"
    verdict = "" if shown.is_clear else ", so no clear difference"
    return f"{size} {direction} (95% interval {shown}{verdict})"


def of_comparison(comparison: Comparison, name: str) -> str:
    means = comparison.means.set_index("manager")
    lost, managers = means["utility_lost_pct"], list(means.index)
    text = f"On {counted(means['seeds'].max(), 'seed')} of {name}, "
    if len(managers) == 1 or lost.nunique() == 1:
        return text + f"{' and '.join(managers)} lost {lost.iloc[0]:.2f}% of the utility."
    text += f"{lost.idxmin()} lost the least utility, {lost.min():.2f}%, and {lost.idxmax()} "
    text += f"the most, {lost.max():.2f}%."
    baseline = baseline_of(managers)
    others = [manager for manager in managers if manager != baseline]
    rival = "diagnosed" if "diagnosed" in others else lost[others].idxmin()
    learned = [manager for manager in managers if manager.startswith("diagnosed (")]
    if len(learned) > 1:
        baseline, rival = learned[0], lost[learned[1:]].idxmin()
    row = _against(comparison.differences, rival, baseline)
    text += f" Against {baseline}, {rival} lost {_relative(row)}"
    scored = means["candidates_per_alarm"][[rival, baseline]]
    if scored.notna().all():
        text += f", and scored {scored.iloc[0]:.0f} candidates an alarm to its {scored.iloc[1]:.0f}"
    return text + "."


def of_benchmark(found: Standings, name: str) -> str:
    lost, gaps = found.table["utility_lost_pct"], found.comparison.differences
    text = (
        f"On {counted(found.comparison.means['seeds'].max(), 'seed')} of {name}, blind lost "
        f"{lost['blind']:.2f}% of the utility, and no manager can lose less than "
        f"{lost['bound']:.2f}%."
    )
    if not lost["blind"]:
        return f"{text} So a diagnosis has nothing to win here."
    learned = [method for method in found.delays if method != "heuristic"]
    rivals = {"heuristic": "the untrained heuristic", "oracle": "oracle, told the true cause,"}
    if learned:
        best = lost[learned].idxmin()
        rivals = {best: f"the best method, {best}," if learned[1:] else best, **rivals}
    results = [f"{who} lost {_relative(_against(gaps, n, 'blind'))}" for n, who in rivals.items()]
    return f"{text} Against blind, {'; '.join(results)}."


def of_suite(found: SuiteResult) -> str:
    table, results = found.table, []
    for name in (*found.code, "oracle"):
        middle, low, high = table.loc[name].filter(like="against_blind")
        gap = Interval(middle, low, high, "%")
        verdict = "" if gap.is_clear else ", so no clear difference"
        interval = "" if math.isnan(gap.low) else f" (95% interval {gap}{verdict})"
        if not math.isnan(gap.middle):
            direction = "less" if gap.middle < 0 else "more"
            results.append(f"{name} lost {abs(gap.middle):.1f}% {direction}{interval}")
    if not results:
        return f"{found.title}. In some scenario blind lost nothing, so there is no mean."
    return f"{found.title}. Against blind, in the mean of the scenarios, {'; '.join(results)}."


# The demo's two clusters differ in these ways.
STATEFUL = "tasks cannot be replicated and a runaway never ends by itself"
REPLICABLE = "tasks can be replicated"


def of_knowing_the_cause(comparison: Comparison, where: str) -> str:
    """Say what a learned, an untrained and a true diagnosis do, against none at all."""
    means = comparison.means.set_index("manager")
    text = (
        f"Where {where}, the manager without a diagnosis lost "
        f"{means['utility_lost_pct']['blind']:.2f}% of the utility on "
        f"{counted(means['seeds'].max(), 'seed')}."
    )
    sources = {
        "diagnosed": "the forest",
        "heuristic": "untrained rules",
        "oracle": "the true cause",
    }
    for manager, source in sources.items():
        gap = _against(comparison.differences, manager, "blind")
        text += f" With {source} it lost {_relative(gap)}."
    return text


def to_repeat(found: Benchmark) -> str:
    flags = shlex.join(part for n, t in found.delays.items() for part in ("--delay", f"{n}={t}"))
    return f"Latencies vary with the machine. To get exactly these runs again, add: {flags}"


def against_baseline(comparison: Comparison, metrics: Sequence[str]) -> pd.DataFrame:
    """The differences from the baseline, with their intervals."""
    table = comparison.differences
    baseline = baseline_of(list(comparison.means["manager"]))
    table = table[(table["baseline"] == baseline) & table["metric"].isin(metrics)]
    intervals = [str(Interval.of(row)) for row in table.itertuples()]
    table = table[["metric", "manager", "difference", "relative_pct"]].copy()
    table["95% interval"] = intervals
    return table.rename(columns={"difference": f"difference from {baseline}"})


def of_sweep(sweep: Sweep, name: str) -> str:
    means = sweep.means

    def cell(row: Any) -> str:
        return ", ".join(f"{key} = {row[key]}" for key in sweep.keys)

    lost = means["utility_lost_pct"]
    least, most = means.loc[lost.idxmin()], means.loc[lost.idxmax()]
    text = (
        f"On {name}, lost utility ranges from {lost.min():.2f}% ({least['manager']}, "
        f"{cell(least)}) to {lost.max():.2f}% ({most['manager']}, {cell(most)})."
    )
    text += _first_misses(sweep)
    gaps = sweep.differences
    gaps = gaps[(gaps["metric"] == "utility_lost_pct") & (gaps["baseline"] == "blind")]
    for manager in ("diagnosed", "oracle"):
        rows = gaps[gaps["manager"] == manager].dropna(subset="high")
        if own := [Interval.of(row) for row in rows.itertuples()]:
            wins, losses = sum(each.high < 0 for each in own), sum(each.low > 0 for each in own)
            text += (
                f" {manager} clearly beats blind in {wins} of {counted(len(own), 'setting')}, "
                f"and clearly loses in {losses}."
            )
    return text


def _first_misses(sweep: Sweep) -> str:
    """Where each manager starts to miss deadlines, along one numeric key."""
    key, text = sweep.keys[0], ""
    if len(sweep.keys) == 1 and sweep.means[key].dtype.kind in "iuf":
        for manager, rows in sweep.means.sort_values(key).groupby("manager", sort=False):
            missing = list(rows["miss_pct"] > 0)
            if any(missing) and not missing[0]:
                safe, failing = rows[key].iloc[missing.index(True) - 1 :][:2]
                text += (
                    f" {manager} misses no deadline up to {key} = {safe}, and some at {failing}."
                )
    return text
