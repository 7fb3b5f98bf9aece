"""Writes docs/when-diagnosis-pays.md: the gain over `blind`, one factor at a time.

Finished runs are kept under build/, so it resumes when interrupted. Delete that folder after
changing the simulator or the manager.
"""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

import qosdx
from qosdx.core.files import write_text
from qosdx.core.units import format_duration
from qosdx.diagnosis import train
from qosdx.plots.managers import look
from qosdx.plots.style import save, styled

ROOT = Path(__file__).resolve().parents[1]
SEEDS, DURATION, EPISODES = 12, "900s", 200
SCENARIOS, RIVALS = ("reference", "confusable"), ("diagnosed", "oracle")
Settings = dict[str, Any]


def factors(scenario: qosdx.Scenario) -> dict[str, dict[str, Settings]]:
    """Each factor's values. The empty settings are the scenario as it stands."""
    costs = scenario.file.actions

    def dearer(times: float) -> Settings:
        given = {"restart": costs.restart_ns, "migration": costs.migration_ns}
        return {f"actions.{key}": format_duration(round(ns * times)) for key, ns in given.items()}

    def one_key(key: str, values: dict[str, Any]) -> dict[str, Settings]:
        return {name: {} if value is None else {key: value} for name, value in values.items()}

    return {
        "CPU load (%)": one_key("taskset.cpu_load", {"55": 0.55, "70": None, "85": 0.85}),
        "Monitor noise (%)": one_key("monitors.noise", {"2": 0.02, "10": None, "25": 0.25}),
        "Action cost (times)": {"0.3": dearer(0.3), "1": {}, "3": dearer(3)},
        "Accuracy (%)": one_key("manager.oracle_accuracy", {"0": 0.0, "60": 0.6, "100": None}),
        "Delay (s)": one_key("manager.diagnosis_delay", {"0.002": None, "1": "1s", "5": "5s"}),
        "Load model": one_key("manager.load_model", {"itemised": None, "totals": "totals"}),
    }


def measure(name: str) -> pd.DataFrame:
    scenario = qosdx.load_scenario(name, {"duration": DURATION})
    model = train(qosdx.generate(scenario, EPISODES, jobs=-1))

    def runs(settings: Settings, managers: list[str]) -> pd.DataFrame:
        grid = {key: [value] for key, value in (settings or {"workload.scale": 1.0}).items()}
        folder = ROOT / "build" / "when-diagnosis-pays" / name
        return qosdx.sweep(scenario, grid, folder, managers, seeds=SEEDS, model=model, jobs=-1).runs

    rows = []
    for factor, values in factors(scenario).items():
        for value, settings in values.items():
            of_diagnoser = factor.startswith(("Accuracy", "Delay"))  # which `blind` does not have
            rivals = ["oracle"] if factor.startswith("Accuracy") else list(RIVALS)
            both = runs({} if of_diagnoser else settings, ["blind"]), runs(settings, rivals)
            found = qosdx.Comparison(pd.concat(both))
            means = found.means.set_index("manager")
            gaps = found.differences.query("baseline == 'blind' and metric == 'utility_lost_pct'")
            rows += [
                {
                    "scenario": name,
                    "factor": factor,
                    "value": value,
                    "where": f"with {factor} = {value}" if settings else "as it stands",
                    "manager": gap.manager,
                    "gain": -gap.relative_pct,
                    "low": -gap.relative_high_pct,
                    "high": -gap.relative_low_pct,
                    "misses": means["miss_pct"][gap.manager],
                    "blind_lost": means["utility_lost_pct"]["blind"],
                    "blind_misses": means["miss_pct"]["blind"],
                }
                for gap in gaps.itertuples()
            ]
    return pd.DataFrame(rows)


@styled
def draw(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 5))
    grid = figure.subplots(len(SCENARIOS), table["factor"].nunique(), sharey="row", sharex="col")
    for panels, (name, own) in zip(grid, table.groupby("scenario", sort=False), strict=True):
        panels[0].set_ylabel(f"{name}:\ngain over blind (%)")
        for axes, (factor, cells) in zip(panels, own.groupby("factor", sort=False), strict=True):
            values = list(cells["value"].unique())
            for manager, rows in cells.groupby("manager"):
                x = rows["value"].map(values.index) + (0.08 if manager == "oracle" else -0.08)
                half = rows["high"] - rows["gain"]
                axes.errorbar(x, rows["gain"], half, label=manager, markersize=4, **look(manager))
            axes.axhline(0, color="black", linewidth=0.8)
            axes.set_xticks(range(len(values)), values)
            axes.set(xlim=(-0.5, len(values) - 0.5), xlabel=factor if name == SCENARIOS[-1] else "")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def summary(table: pd.DataFrame) -> list[str]:
    learned = table[table["manager"] == "diagnosed"]
    lines = []
    for verdict, rows in {
        "clearly beats `blind`": learned[learned["low"] > 0],
        "clearly loses to it": learned[learned["high"] < 0],
    }.items():
        rows = rows.drop_duplicates(["scenario", "gain"])  # the base case stands under each factor
        places = (f"`{r.scenario}` {r.where} ({r.gain:+.0f}%)" for r in rows.itertuples())
        lines.append(f"- `diagnosed` {verdict} on: {'; '.join(places) or 'nothing'}.")
    return [*lines, "- Everywhere else the 95% interval includes zero."]


def tabulate(own: pd.DataFrame) -> list[str]:
    lines = [
        "| Factor | Value | `blind` loses | Gain of `diagnosed` | Gain of `oracle` "
        "| Misses: `blind`, `diagnosed`, `oracle` |",
        "|---|---|---|---|---|---|",
    ]
    for (factor, value), rows in own.groupby(["factor", "value"], sort=False):
        found, first = {row.manager: row for row in rows.itertuples()}, rows.iloc[0]
        gain = "{0.gain:+.1f}% ({0.low:+.1f} to {0.high:+.1f})".format
        gains = " | ".join(gain(found[m]) if m in found else "-" for m in RIVALS)
        misses = ", ".join(f"{found[m].misses:.2f}%" if m in found else "-" for m in RIVALS)
        lost, missed = f"{first['blind_lost']:.2f}%", f"{first['blind_misses']:.2f}%"
        lines.append(f"| {factor} | {value} | {lost} | {gains} | {missed}, {misses} |")
    return lines


PAGE = """\
# When does diagnosis pay?

`python benchmarks/when_diagnosis_pays.py` writes this page. The gain is the share of `blind`'s lost
utility that a manager saves, on {seeds} paired seeds from 1000, in runs of {duration}, with 95%
intervals. One factor varies at a time; [the manager](manager.md) explains each.

{summary}

![The gain over blind against each factor](figures/when-diagnosis-pays.svg)

`diagnosed` uses one `auto` model for each scenario, trained on {episodes} episodes at the
scenario's own settings, so it also pays for any mismatch; `oracle` does not. Accuracy is how often
`oracle` is told the true cause. Action cost multiplies the restart and migration times. The
manager's settings are the same in every cell. Among this many intervals, one or two will exclude
zero by chance. For the two scenarios as they stand, [results](results.md#managers) has the better
estimate, from 30 runs of twice the length.
"""


def main() -> None:
    table = pd.concat(map(measure, SCENARIOS))
    (ROOT / "docs" / "figures").mkdir(exist_ok=True)
    save(draw(table), ROOT / "docs" / "figures" / "when-diagnosis-pays.svg")
    facts = {"seeds": SEEDS, "duration": DURATION, "episodes": EPISODES}
    lines = [PAGE.format(summary="\n".join(summary(table)), **facts)]
    for name, own in table.groupby("scenario", sort=False):
        lines += [f"## `{name}`", "", *tabulate(own), ""]
    write_text(ROOT / "docs" / "when-diagnosis-pays.md", "\n".join(lines))


if __name__ == "__main__":
    main()
