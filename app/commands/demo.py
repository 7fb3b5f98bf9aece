"""`qosdx demo`: the whole loop, computed on the spot."""

from __future__ import annotations

from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, Seed, results_folder
from qosdx.core.files import holds_files
from qosdx.terminal import note, progress, say, show_frame, show_json

if TYPE_CHECKING:
    from qosdx.scenarios import Comparison

_PAYS, _DOES_NOT_PAY, _RICH = "confusable-stateful-lasting", "confusable-plain", "confusable"
# The runs keep their full length, because a lasting runaway takes time to matter. Where tasks can
# be replicated, the managers differ less from seed to seed, so half as many seeds are as precise.
_SEEDS, _SEEDS_IF_REPLICABLE, _EPISODES = 8, 4, 60
_CLOSE_UP = {"duration": "600s"}  # A longer run would crowd the timeline.
_METHODS = ("knn", "tree", "forest", "heuristic")
_MANAGERS = ("blind", "diagnosed", "oracle")
_COLUMNS = ["manager", "utility_lost_pct", "miss_pct", "actions"]


def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", show_default="qosdx-demo", help="Where the report goes.")
    ] = None,
    seed: Seed = 0,
    episodes: Annotated[int, Option(min=2, metavar="N", help="Episodes to train on.")] = _EPISODES,
    seeds: Annotated[
        int | None,
        Option(min=1, metavar="N", show_default="8 and 4", help="Paired seeds for each cluster."),
    ] = None,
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

    seeds, fewer_seeds = seeds or _SEEDS, seeds or _SEEDS_IF_REPLICABLE
    changes, first_seed = shared.parse_settings(settings), 1000 + seed * seeds
    load = partial(scenarios.load_scenario, settings=changes, plugins=plugins or ())
    stateful, plain = load(_PAYS), load(_DOES_NOT_PAY)
    check_limit(stateful.file, "--seeds", "runs", seeds * 4)
    compare = partial(scenarios.compare, seeds=fewer_seeds, first_seed=first_seed, jobs=jobs)
    with results_folder(out or _free_folder(force), force, reads=stateful.inputs) as folder:
        assert folder is not None
        note("1/4 Injecting faults, and recording what plain monitors show of each suspect")
        with progress("Episodes") as advance:
            generate = partial(scenarios.generate, stateful, jobs=jobs, progress=advance)
            seen = generate(episodes, seed=seed)
            fresh = generate(max(1, episodes // 5), seed=first_seed)
        note("2/4 Training kNN, a tree and a forest, and scoring them on other episodes")
        evaluation = diagnosis.evaluate(seen, fresh, _METHODS, seed=seed)
        models = {name: evaluation.models[name] for name in ("heuristic", "forest")}
        note("3/4 Managing two clusters with no diagnosis, plain rules, the forest and the truth")
        with progress("Runs") as advance:
            manage = partial(compare, managers=_MANAGERS, model=models, progress=advance)
            pays, does_not = _named(manage(stateful, seeds=seeds)), _named(manage(plain))
        note("4/4 Following one run in detail, and characterizing its nodes")
        brief = load(_PAYS, settings=_CLOSE_UP | changes)
        result = scenarios.run(brief, seed=first_seed, manager="diagnosed", model=models["forest"])
        remark = f"The first cluster is {stateful.title}, and the second {plain.title}."
        remark = remark if changes else ""
        write_report(folder, evaluation, pays, does_not, result, remark)
        if json:
            # Programs have always found these managers and monitors in the document.
            controls = compare(plain, ["none", "wrong"])
            rich = compare(load(_RICH), ["blind", "oracle", "wrong"])
            show_json(
                {
                    "changed_settings": stateful.changed,
                    "methods": evaluation.summary.set_index("method").to_dict("index"),
                    "with_stateful_tasks": _means(pays),
                    "managers": _means(does_not) | _means(controls),
                    "with_rich_monitors": _means(rich),
                    "windows": result.windows.to_dict("records"),
                }
            )
            return
        for found, where in (pays, findings.STATEFUL), (does_not, findings.REPLICABLE):
            say()
            show_frame(found.means[_COLUMNS])
            say(findings.of_knowing_the_cause(found, where))
        if remark:
            say(remark)


def _named(found: Comparison) -> Comparison:
    """Call the manager with untrained rules `heuristic`, and that with the forest `diagnosed`."""
    names = {"diagnosed (heuristic)": "heuristic", "diagnosed (forest)": "diagnosed"}
    return type(found)(found.runs.replace({"manager": names}))


def _means(found: Comparison) -> dict[Any, Any]:
    return found.means.set_index("manager").to_dict("index")


def _free_folder(force: bool) -> Path:
    """qosdx-demo, or if an earlier demo is there, qosdx-demo-2 and so on."""
    names = (Path("qosdx-demo" + f"-{number}" * (number > 1)) for number in count(1))
    return next(name for name in names if force or not holds_files(name))
