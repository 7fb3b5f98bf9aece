"""`qosdx demo`: the whole loop, computed on the spot."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Option

from qosdx.commands.compare import MANAGER_COLUMNS
from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, Seed, results_folder
from qosdx.core.files import holds_files
from qosdx.terminal import note, progress, say, show_frame, show_json

_MANAGERS = ("none", "blind", "diagnosed", "oracle", "wrong")
_WITH_RICH_MONITORS = ("blind", "oracle", "wrong")  # the best and the worst that a cause can do
_SHORTER = {"duration": "600s"}  # so that it all takes about a minute on two cores
_SEEDS = 12  # fewer often fail to show a gain of a tenth, which is what the true cause brings


def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", show_default="qosdx-demo", help="Where the report goes.")
    ] = None,
    seed: Seed = 0,
    episodes: Annotated[int, Option(min=2, metavar="N", help="Episodes to train on.")] = 60,
    seeds: shared.Seeds = _SEEDS,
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

    changes, first_seed = _SHORTER | shared.parse_settings(settings), 1000 + seed * seeds
    scenario, rich = (
        scenarios.load_scenario(name, changes, plugins=plugins or ())
        for name in ("confusable-plain", "confusable")
    )
    check_limit(scenario.file, "--seeds", "runs", seeds * len(_MANAGERS))
    compare = partial(scenarios.compare, seeds=seeds, first_seed=first_seed, jobs=jobs)
    with results_folder(out or _free_folder(force), force, reads=scenario.inputs) as folder:
        assert folder is not None
        note("1/5 Injecting faults, and recording what plain monitors show of each suspect")
        with progress("Episodes") as advance:
            seen = scenarios.generate(scenario, episodes, seed=seed, jobs=jobs, progress=advance)
            fresh = scenarios.generate(
                scenario, episodes // 2, seed=first_seed, jobs=jobs, progress=advance
            )
        note("2/5 Training kNN and a tree, and scoring them on other episodes")
        evaluation = diagnosis.evaluate(seen, fresh, ["knn", "tree", "heuristic"], seed=seed)
        model = evaluation.models["tree"]
        note("3/5 Managing the cluster with no diagnosis, the tree's, a true one and a false one")
        with progress("Runs") as advance:
            with_plain = compare(scenario, _MANAGERS, model=model, progress=advance)
        note("4/5 The same with rich monitors")
        with progress("Runs") as advance:
            with_rich = compare(rich, _WITH_RICH_MONITORS, progress=advance)
        note("5/5 Following one run in detail, and characterizing its nodes")
        result = scenarios.run(scenario, seed=first_seed, manager="diagnosed", model=model)
        write_report(folder, evaluation, with_plain, with_rich, result)
        if json:
            show_json(
                {
                    "methods": evaluation.summary.set_index("method").to_dict("index"),
                    "managers": with_plain.means.set_index("manager").to_dict("index"),
                    "with_rich_monitors": with_rich.means.set_index("manager").to_dict("index"),
                    "windows": result.windows.to_dict("records"),
                }
            )
            return
        say()
        show_frame(evaluation.summary[["method", "accuracy", "macro_f1"]])
        for found, monitors in (with_plain, "plain"), (with_rich, "rich"):
            say()
            show_frame(found.means[MANAGER_COLUMNS])
            say(findings.of_knowing_the_cause(found, monitors))
        say()
        say(findings.of_characterization(result))


def _free_folder(force: bool) -> Path:
    """qosdx-demo, or if an earlier demo is there, qosdx-demo-2 and so on."""
    names = (Path("qosdx-demo" + f"-{number}" * (number > 1)) for number in count(1))
    return next(name for name in names if force or not holds_files(name))
