"""Writes docs/when-diagnosis-pays.md: `diagnosed` against `blind`, each with its own tuning.

Finished runs are kept under build/, so it resumes when interrupted. Delete that folder after
changing the simulator or the manager.
"""

from collections.abc import Iterator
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
SEEDS, DURATION, EPISODES = 30, "900s", 200
FEWER_SEEDS = 15  # for each varied setting
SCENARIOS, RIVALS = ("reference", "confusable"), ("diagnosed", "oracle")
Settings = dict[str, Any]

# The best horizon and fault_horizon in tune_horizons.py, by scenario and load model. `heuristic`
# and `oracle` narrow the search as `diagnosed` does, and take its settings.
TUNED = {
    ("reference", "itemised"): {"blind": ("15s", "90s"), "diagnosed": ("30s", "20s")},
    ("reference", "totals"): {"blind": ("15s", "20s"), "diagnosed": ("15s", "20s")},
    ("confusable", "itemised"): {"blind": ("60s", "90s"), "diagnosed": ("60s", "45s")},
    ("confusable", "totals"): {"blind": ("30s", "20s"), "diagnosed": ("15s", "45s")},
}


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
    }


class Bench:
    """Runs the managers on one scenario, each with its own horizons."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.scenario = qosdx.load_scenario(name, {"duration": DURATION})
        snapshots = qosdx.generate(self.scenario, EPISODES, jobs=-1)
        self._models = {"diagnosed": train(snapshots), "heuristic": train(snapshots, "heuristic")}

    def runs(self, manager: str, load_model: str, settings: Settings, seeds: int) -> pd.DataFrame:
        tuned = TUNED[self.name, load_model]
        horizon, fault_horizon = tuned.get(manager, tuned["diagnosed"])
        own = {"load_model": load_model, "horizon": horizon, "fault_horizon": fault_horizon}
        cell = settings | {f"manager.{key}": value for key, value in own.items()}
        model = self._models.get(manager)
        found = qosdx.sweep(
            self.scenario,
            {key: [value] for key, value in cell.items()},
            ROOT / "build" / "when-diagnosis-pays" / self.name / manager,
            ["diagnosed" if model else manager],
            seeds=seeds,
            model=model,
            jobs=-1,
        )
        return found.runs.assign(manager=manager)

    def gains(
        self, rivals: list[str], load_model: str, theirs: Settings, blinds: Settings
    ) -> Iterator[dict[str, Any]]:
        """A row for each rival, against `blind`."""
        seeds = FEWER_SEEDS if theirs else SEEDS
        settings = {"blind": blinds, **dict.fromkeys(rivals, theirs)}
        runs = [self.runs(manager, load_model, own, seeds) for manager, own in settings.items()]
        found = qosdx.Comparison(pd.concat(runs))
        means = found.means.set_index("manager")
        gaps = found.differences.query("baseline == 'blind' and metric == 'utility_lost_pct'")
        for gap in gaps.itertuples():
            yield {
                "scenario": self.name,
                "manager": gap.manager,
                "gain": -gap.relative_pct,
                "low": -gap.relative_high_pct,
                "high": -gap.relative_low_pct,
                **means.loc[gap.manager],
                **means.loc["blind"].add_prefix("blind_"),
            }

    def as_it_stands(self) -> Iterator[dict[str, Any]]:
        for load_model in ("itemised", "totals"):
            for row in self.gains(["heuristic", *RIVALS], load_model, {}, {}):
                yield row | {"load_model": load_model}

    def varied(self) -> Iterator[dict[str, Any]]:
        for factor, values in factors(self.scenario).items():
            of_diagnoser = factor.startswith(("Accuracy", "Delay"))  # which `blind` does not have
            rivals = ["oracle"] if factor.startswith("Accuracy") else list(RIVALS)
            for value, settings in values.items():
                blinds = {} if of_diagnoser else settings
                for row in self.gains(rivals, "itemised", settings, blinds):
                    yield row | {"factor": factor, "value": value, "varied": bool(settings)}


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


GAIN = "{0.gain:+.1f}% ({0.low:+.1f} to {0.high:+.1f})".format


def verdicts(table: pd.DataFrame, places: pd.Series) -> str:
    learned = table["manager"] == "diagnosed"
    lines = []
    for verdict, clear in ("beats", table["low"] > 0), ("loses to", table["high"] < 0):
        where = "; ".join(places[learned & clear]) or "none of these"
        lines.append(f"- `diagnosed` clearly {verdict} `blind` on: {where}.")
    return "\n".join([*lines, "- Everywhere else its 95% interval includes zero."])


def headline_table(table: pd.DataFrame) -> str:
    def line(start: str, horizons: tuple[str, str], gain: str, row: pd.Series, of: str = "") -> str:
        return (
            f"| {start} | {', '.join(horizons)} | {row[of + 'utility_lost_pct']:.2f}% | {gain} "
            f"| {row[of + 'miss_pct']:.2f}% | {row[of + 'actions']:,.0f} "
            f"| {row[of + 'candidates_per_alarm']:.0f} |"
        )

    lines = [
        "| Scenario | Load model | Manager | Horizons | Utility lost | Gain | Misses | Actions "
        "| Candidates per alarm |",
        "|---|---|---|---|---|---|---|---|---|",
    ]
    for (name, load_model), rows in table.groupby(["scenario", "load_model"], sort=False):
        tuned, blind = TUNED[name, load_model], rows.iloc[0]
        lines.append(
            line(f"`{name}` | {load_model} | `blind`", tuned["blind"], "", blind, "blind_")
        )
        for _, row in rows.iterrows():
            lines.append(line(f"| | `{row.manager}`", tuned["diagnosed"], GAIN(row), row))
    return "\n".join(lines)


def factor_table(table: pd.DataFrame) -> str:
    lines = [
        "| Factor | Value | `blind` loses | Gain of `diagnosed` | Gain of `oracle` "
        "| Misses: `blind`, `diagnosed`, `oracle` |",
        "|---|---|---|---|---|---|",
    ]
    for (factor, value), rows in table.groupby(["factor", "value"], sort=False):
        found, first = {row.manager: row for row in rows.itertuples()}, rows.iloc[0]
        gains = " | ".join(GAIN(found[m]) if m in found else "-" for m in RIVALS)
        misses = ", ".join(f"{found[m].miss_pct:.2f}%" if m in found else "-" for m in RIVALS)
        lost, missed = f"{first.blind_utility_lost_pct:.2f}%", f"{first.blind_miss_pct:.2f}%"
        lines.append(f"| {factor} | {value} | {lost} | {gains} | {missed}, {misses} |")
    return "\n".join(lines)


PAGE = """\
# When does diagnosis pay?

`python benchmarks/when_diagnosis_pays.py` writes this page. A gain is the share of `blind`'s lost
utility that a manager saves, on {seeds} paired seeds from 1000, in runs of {duration}, with its
[95% interval](results.md#intervals).

## With both sides tuned

`blind` and `diagnosed` each have the `horizon` and `fault_horizon` that lost least in the same
grid of 16, on 8 seeds below 1000 (`python benchmarks/tune_horizons.py`). `diagnosed` uses one
`auto` model for each scenario, trained on {episodes} episodes. The untrained `heuristic`, and
`oracle`, which is told the true cause, have its settings.

{headline_verdicts}

{headline}

The [itemised load model](manager.md#planner), the default, already tells `blind` what a restart
would cure. With `totals` it has to guess. Tuning matters as much as diagnosis there: at the default
horizons, `blind` makes useless restarts, and a comparison with it flatters any diagnoser.
The intervals leave out the luck of the tuning, whose best few settings lie close together.

## One factor at a time

These have the itemised load model and the first {fewer} seeds; the figure's unvaried points are
from the table above. Horizons and models stay those of that table, so a cell
also shows how well they carry over. Accuracy is how often `oracle` is told the true cause. Action
cost multiplies the restart and migration times. Among this many intervals, one or two will exclude
zero by chance.

{factor_verdicts}

![The gain over blind against each factor](figures/when-diagnosis-pays.svg)

### `reference`

{reference}

### `confusable`

{confusable}
"""


def main() -> None:
    benches = [Bench(name) for name in SCENARIOS]
    headline = pd.DataFrame(row for bench in benches for row in bench.as_it_stands())
    print(headline_table(headline), flush=True)
    by_factor = pd.DataFrame(row for bench in benches for row in bench.varied())
    (ROOT / "docs" / "figures").mkdir(exist_ok=True)
    save(draw(by_factor), ROOT / "docs" / "figures" / "when-diagnosis-pays.svg")
    varied = by_factor[by_factor["varied"]]
    page = PAGE.format(
        seeds=SEEDS,
        fewer=FEWER_SEEDS,
        duration=DURATION,
        episodes=EPISODES,
        headline=headline_table(headline),
        headline_verdicts=verdicts(
            headline, "`" + headline["scenario"] + "` with `" + headline["load_model"] + "`"
        ),
        factor_verdicts=verdicts(
            varied, "`" + varied["scenario"] + "` at " + varied["factor"] + " = " + varied["value"]
        ),
        **{name: factor_table(rows) for name, rows in varied.groupby("scenario")},
    )
    write_text(ROOT / "docs" / "when-diagnosis-pays.md", page)


if __name__ == "__main__":
    main()
