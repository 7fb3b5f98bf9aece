"""`qosdx reproduce diagnosis` repeats the experiments of the paper on diagnosis."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qosdx.commands.options.common import Force, Json, OutFolder, Seed, results_folder
from qosdx.commands.options.snapshots import Episode, Ignore, LabelColumn, read_snapshots
from qosdx.terminal import note, progress, say, show_json

if TYPE_CHECKING:
    import pandas as pd

_TABLE = "Read labelled snapshots from this file. Without it, the reference scenario is simulated."
_EPISODES = (
    "Without TABLE, simulate this many episodes, which are short runs with an injected fault."
)
_DRAWS = "Score this many random training sets of each size."
_MOST_RECORDS = "Time the methods on training sets of up to this many snapshots."


def reproduce_diagnosis(
    table: Annotated[Path | None, Argument(metavar="TABLE", help=_TABLE)] = None,
    episodes: Annotated[
        int, Option("--episodes", min=1, max=1_000_000, metavar="N", help=_EPISODES)
    ] = 100,
    most_records: Annotated[
        int, Option("--most-records", min=1000, max=100_000, metavar="N", help=_MOST_RECORDS)
    ] = 100_000,
    draws: Annotated[int, Option("--draws", min=1, max=1000, metavar="N", help=_DRAWS)] = 5,
    label: LabelColumn = "cause",
    episode: Episode = None,
    ignore: Ignore = None,
    seed: Seed = 1000,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Test the claims of Beck and Marx Gomez about diagnosis by data mining.

    The command measures the accuracy and the speed of nearest neighbours and of learned rules, on
    training sets of growing size. For each of the paper's claims, it prints the test, the
    measurement, and whether the claim holds.

    Example: qosdx reproduce diagnosis --out reproduced
    """
    from qosdx.diagnosis.paper.claims import finding, judge
    from qosdx.diagnosis.paper.experiments import run_experiments
    from qosdx.diagnosis.snapshots import Snapshots

    origin = table.name if table else f"the reference scenario, seed {seed}"
    with results_folder(out, force, reads=[table]) as folder:
        rows = read_snapshots(table, label, episode, ignore) if table else _simulate(episodes, seed)
        known = Snapshots.of(rows, label, episode, ignore or ())
        for caveat in known.caveats(split=True):
            note(f"Warning: {caveat}")
        with progress("Experimenting") as advance:
            experiments = run_experiments(
                known, most_records=most_records, draws=draws, seed=seed, progress=advance
            )
        claims = judge(experiments)
        if folder is not None:
            from qosdx.reports.diagnosis_paper import write_report

            write_report(folder, experiments, claims, origin)
    if json:
        tables = {
            name: getattr(experiments, name).to_dict("records")
            for name in ("accuracy", "prediction", "discovery")
        }
        verdicts = [claim._asdict() for claim in claims]
        show_json({"origin": origin, "setting": experiments.setting, "claims": verdicts, **tables})
        return
    say(f"From {origin}: {experiments.setting}\n")
    for claim in claims:
        say(f"{'holds' if claim.holds else 'FAILS'}  {claim.claim}")
        say(f"       Test: {claim.test}. Measured: {claim.measured}.")
    say(f"\n{finding(claims)}")


def _simulate(episodes: int, seed: int) -> pd.DataFrame:
    """Return snapshots of the reference scenario. An error about them will name `--episodes`."""
    from qosdx.scenarios import generate, load_scenario

    with progress("Simulating") as advance:
        table = generate(load_scenario("reference"), episodes=episodes, seed=seed, progress=advance)
    table.attrs["source"] = f"--episodes {episodes}"
    return table
