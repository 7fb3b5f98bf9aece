"""`qosdx demo` injects faults, trains diagnosers, and compares managers with and without one.

It uses two clusters. In the *stateful* one, tasks cannot be replicated and a runaway thread lasts
until a restart, so a diagnosis pays. In the *replicable* one, it pays little or nothing.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, Seed, results_folder
from qosdx.core.files import holds_files
from qosdx.terminal import note, progress, say, show_frame, show_json, show_legend
from qosdx.vocabulary import UTILITY_LOST

if TYPE_CHECKING:
    from qosdx.scenarios import Comparison

# In these scenarios, different faults give similar readings. The first two differ in whether a task
# can be replicated, and diagnosis pays only in the first.
_STATEFUL = "confusable-stateful-lasting"
_REPLICABLE = "confusable-plain"
_RICH = "confusable"  # Its monitors show much more than CPU and memory. Only --json reports on it.
# The demo does not shorten the scenarios, because a lasting runaway takes time to matter. Where
# tasks can be replicated, the losses vary less from seed to seed, so half as many seeds will do.
_SEEDS, _SEEDS_IF_REPLICABLE, _EPISODES = 8, 4, 60
_CLOSE_UP = {"duration": "600s"}  # A longer run would crowd the timeline.
_METHODS = ("knn", "tree", "forest", "heuristic")
_MANAGERS = ("blind", "diagnosed", "oracle")
_COLUMNS = ["manager", "utility_lost_pct", "miss_pct", "actions"]

_OUT = (
    "Write the report to this folder. The default is qosdx-demo, or qosdx-demo-2 and so on if that "
    "is taken and you do not give --force."
)
_EPISODES_HELP = "Train on this many episodes, which are short runs with an injected fault."
_SEEDS_HELP = (
    f"Run each manager on this many seeds. The default is {_SEEDS} for the first cluster, and "
    f"{_SEEDS_IF_REPLICABLE} for the second."
)


def demo(
    out: Annotated[Path | None, Option(metavar="DIR", help=_OUT)] = None,
    seed: Seed = 0,
    episodes: Annotated[int, Option(min=2, metavar="N", help=_EPISODES_HELP)] = _EPISODES,
    seeds: Annotated[int | None, Option(min=1, metavar="N", help=_SEEDS_HELP)] = None,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    jobs: shared.Jobs = -1,
    force: Force = False,
    json: Json = False,
) -> None:
    """See all of qosdx at work, from injected faults to a report. Start here.

    The demo injects faults into a simulated cluster, and trains diagnosers to name their causes. It
    then compares managers with and without a diagnosis on two clusters: one where a diagnosis pays,
    and one where it hardly does. It takes a minute or two, and writes report.html.

    Example: qosdx demo
    """
    from qosdx import diagnosis, findings, scenarios
    from qosdx.reports.demo import write_report
    from qosdx.scenarios.files.limits import check_limit

    fewer_seeds = seeds or _SEEDS_IF_REPLICABLE
    seeds = seeds or _SEEDS
    changes = shared.parse_settings(settings)
    first_seed = 1000 + seed * seeds  # No two values of --seed share a seed for tests and runs.
    load = partial(scenarios.load_scenario, settings=changes, plugins=plugins or ())
    stateful, replicable = load(_STATEFUL), load(_REPLICABLE)
    check_limit(stateful.file, "--seeds", "runs", seeds * 4)  # Four managers run on each seed.
    compare = partial(scenarios.compare, seeds=fewer_seeds, first_seed=first_seed, jobs=jobs)
    with results_folder(out or _free_folder(force), force, reads=stateful.inputs) as folder:
        assert folder is not None
        note("1/4 Injecting faults, and recording what the monitors of CPU and memory show")
        with progress("Episodes") as advance:
            generate = partial(scenarios.generate, stateful, jobs=jobs, progress=advance)
            seen = generate(episodes, seed=seed)
            fresh = generate(max(1, episodes // 5), seed=first_seed)
        note(
            "2/4 Training three diagnosers (kNN, a tree, a forest), and testing them on new faults"
        )
        evaluation = diagnosis.evaluate(seen, fresh, _METHODS, seed=seed)
        models = {name: evaluation.models[name] for name in ("heuristic", "forest")}
        note("3/4 Managing two clusters with no diagnosis, fixed rules, the forest, the true cause")
        with progress("Runs") as advance:
            manage = partial(compare, managers=_MANAGERS, model=models, progress=advance)
            of_stateful = _named(manage(stateful, seeds=seeds))
            of_replicable = _named(manage(replicable))
        note("4/4 Following one run in detail, and analysing the load of its nodes")
        # Every run also classifies its nodes by their load, which the report shows.
        brief = load(_STATEFUL, settings=_CLOSE_UP | changes)
        result = scenarios.run(brief, seed=first_seed, manager="diagnosed", model=models["forest"])
        remark = ""
        if changes:
            remark = f"The first cluster is {stateful.title}, and the second {replicable.title}."
        write_report(folder, evaluation, of_stateful, of_replicable, result, remark)
        if json:
            # The report leaves these runs out, but the JSON's keys are promised to users' scripts.
            controls = compare(replicable, ["none", "wrong"])
            rich = compare(load(_RICH), ["blind", "oracle", "wrong"])
            show_json(
                {
                    "changed_settings": stateful.changed,
                    "methods": evaluation.summary.set_index("method").to_dict("index"),
                    "with_stateful_tasks": _means(of_stateful),
                    "managers": _means(of_replicable) | _means(controls),
                    "with_rich_monitors": _means(rich),
                    "windows": result.windows.to_dict("records"),
                }
            )
            return
        say()
        show_legend(of_stateful.means["manager"], UTILITY_LOST)
        _show_cluster(of_stateful, findings.STATEFUL)
        say()
        _show_cluster(of_replicable, findings.REPLICABLE)
        if remark:
            say(remark)


def _show_cluster(found: Comparison, where: str) -> None:
    """Print the finding on one cluster, and its managers' means. `where` describes the cluster."""
    from qosdx import findings

    say(findings.of_knowing_the_cause(found, where))
    say(findings.of_other_diagnoses(found))
    say()
    show_frame(found.means[_COLUMNS])


def _named(found: Comparison) -> Comparison:
    """Return a comparison in which the rules are called `heuristic`, and the forest `diagnosed`."""
    names = {"diagnosed (heuristic)": "heuristic", "diagnosed (forest)": "diagnosed"}
    return type(found)(found.runs.replace({"manager": names}))


def _means(found: Comparison) -> dict[Any, Any]:
    return found.means.set_index("manager").to_dict("index")


def _free_folder(force: bool) -> Path:
    """Return the folder qosdx-demo or, if that one holds files, qosdx-demo-2 and so on."""
    folder, number = Path("qosdx-demo"), 1
    while not force and holds_files(folder):
        number += 1
        folder = Path(f"qosdx-demo-{number}")
    return folder
