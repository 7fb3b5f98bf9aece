"""`qosdx demo`: the whole loop, computed on the spot."""

from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Option

from qosdx.commands.compare import MANAGER_COLUMNS
from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, Seed, results_folder
from qosdx.core.files import holds_files
from qosdx.terminal import note, progress, say, show_frame, show_json

_MANAGERS = ("none", "blind", "diagnosed")


def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", show_default="qosdx-demo", help="Where the report goes.")
    ] = None,
    seed: Seed = 0,
    episodes: Annotated[int, Option(min=2, metavar="N", help="Episodes to train on.")] = 150,
    seeds: shared.Seeds = 4,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    jobs: shared.Jobs = -1,
    force: Force = False,
    json: Json = False,
) -> None:
    """Inject faults, learn their causes, manage the cluster with that, and write a report."""
    from qosdx import diagnosis, findings, scenarios
    from qosdx.reports.demo import write_report
    from qosdx.scenarios.files.limits import check_limit

    scenario, first_seed = shared.load("reference", settings, plugins), 1000 + seed * seeds
    check_limit(scenario.file, "--seeds", "runs", seeds * len(_MANAGERS))
    with results_folder(out or _free_folder(force), force, reads=scenario.inputs) as folder:
        assert folder is not None
        note("1/4 Injecting faults, and recording what the monitors show at each alarm")
        with progress("Episodes") as advance:
            seen = scenarios.generate(scenario, episodes, seed=seed, jobs=jobs, progress=advance)
            fresh = scenarios.generate(
                scenario, episodes // 2, seed=first_seed, jobs=jobs, progress=advance
            )
        note("2/4 Training kNN and a tree, and scoring them on other episodes")
        evaluation = diagnosis.evaluate(seen, fresh, ["knn", "tree", "heuristic"], seed=seed)
        model = diagnosis.train(seen, "tree", seed=seed)
        note("3/4 Running the cluster with no manager, a blind one and a diagnosed one")
        with progress("Runs") as advance:
            comparison = scenarios.compare(
                scenario,
                _MANAGERS,
                seeds=seeds,
                first_seed=first_seed,
                model=model,
                jobs=jobs,
                progress=advance,
            )
        note("4/4 Following one run in detail, and characterizing its nodes")
        result = scenarios.run(scenario, seed=first_seed, manager="diagnosed", model=model)
        write_report(folder, evaluation, comparison, result)
        if json:
            show_json(
                {
                    "methods": evaluation.summary.set_index("method").to_dict("index"),
                    "managers": comparison.means.set_index("manager").to_dict("index"),
                    "windows": result.windows.to_dict("records"),
                }
            )
            return
        for table in (
            evaluation.summary[["method", "accuracy", "macro_f1"]],
            comparison.means[MANAGER_COLUMNS],
        ):
            say()
            show_frame(table)
        say()
        say(findings.of_comparison(comparison, scenario.name))
        say(findings.of_characterization(result))


def _free_folder(force: bool) -> Path:
    """qosdx-demo, or if an earlier demo is there, qosdx-demo-2 and so on."""
    names = (Path("qosdx-demo" + f"-{number}" * (number > 1)) for number in count(1))
    return next(name for name in names if force or not holds_files(name))
