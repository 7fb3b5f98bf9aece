"""`qosdx benchmark` trains, scores and times diagnosers, and then lets a manager use each.

It runs either one scenario of the user's choice, or a *suite*: a numbered, fixed set of scenarios
and settings, whose results papers can compare.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, OutFolder, results_folder
from qosdx.commands.options.snapshots import ON_SERIES, methods_flag
from qosdx.core.errors import InputError
from qosdx.core.files import locked
from qosdx.terminal import note, say, show_json, show_legend, show_losses, show_table, stages
from qosdx.vocabulary import DIFFERENCES, MACRO_F1, RANKING, UTILITY_LOST

if TYPE_CHECKING:
    import pandas as pd

    from qosdx.scenarios import Scenario

_SOURCE = "Name a bundled scenario, a TOML file or a SimSo XML file. Leave this out with --suite."
_SUITE = (
    "Run the suite of this number, whose fixed scenarios let papers compare their results. With "
    "--out, an interrupted suite resumes."
)
_QUICK = "Try the suite in a short form, whose results cannot be compared with others."
_METHODS = f"{ON_SERIES} The default is knn, tree and forest."
_EPISODES = "Train on this many episodes (short runs with one fault), and test on half as many."
_DELAY = (
    "Let each diagnosis by this method take this much simulated time, as in tree=2ms. Repeat the "
    "flag for more methods. The default is the measured latency, or a suite's fixed delay."
)
# The report has a file of this name, and the user's scenario may well have the same name.
_LIKELY_INPUTS = ("scenario.toml",)


def _number(text: str, least: int, default: int) -> Any:
    """Return an option that is None unless it is given, since a suite has defaults of its own."""
    return Option(min=least, metavar="N", help=f"{text} The default is {default}, or the suite's.")


def benchmark(
    scenario: Annotated[str | None, Argument(metavar="SCENARIO", help=_SOURCE)] = None,
    suite: Annotated[int | None, Option(metavar="N", help=_SUITE)] = None,
    quick: Annotated[bool, Option("--quick", help=_QUICK)] = False,
    methods: Annotated[list[str] | None, methods_flag("Judge", _METHODS)] = None,
    episodes: Annotated[int | None, _number(_EPISODES, 1, 200)] = None,
    seeds: Annotated[int | None, _number(shared.SEEDS, 1, 10)] = None,
    first_seed: Annotated[int | None, _number(shared.FIRST_SEED, 0, 1000)] = None,
    delays: Annotated[list[str] | None, Option("--delay", metavar="NAME=TIME", help=_DELAY)] = None,
    history: shared.History = 0,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    jobs: shared.Jobs = -1,
    cluster: shared.Cluster = None,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Judge diagnosis methods by their accuracy, their latency and the utility that they save.

    Each method is trained on simulated faults, scored on others, and timed. A manager then uses it
    in full runs. It is compared with a manager that has no diagnosis (blind), one with untrained
    rules (heuristic), and one that is told the true cause (oracle). With --out, the table of
    results is also written as CSV, Markdown and LaTeX.

    Example: qosdx benchmark confusable-stateful-lasting --method tree --out results
    """
    given = {
        "methods": methods or None,
        "episodes": episodes,
        "seeds": seeds,
        "first_seed": first_seed,
        "delays": _parse_delays(delays or []),
        "history": history,
        "jobs": jobs,
        "cluster": cluster,
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    _check_choice(scenario, suite, quick)
    if scenario is not None:
        _run_single(shared.load(scenario, settings, plugins), options, out, force, json)
    elif suite is not None:
        options |= {"settings": shared.parse_settings(settings), "plugins": plugins or ()}
        _run_suite(suite, options | {"quick": quick}, out, force, json)


def _check_choice(scenario: str | None, suite: int | None, quick: bool) -> None:
    """Check that the command names either one scenario or a suite.

    Raises:
        InputError: If it names both or neither, or has `--quick` without a suite.
    """
    if suite is not None and scenario is not None:
        raise InputError(f"A suite has its own scenarios. Drop {scenario}, or --suite.")
    if suite is None and scenario is None:
        raise InputError("Name a scenario, such as confusable-plain, or add --suite 1.")
    if suite is None and quick:
        raise InputError("--quick is for a suite. For one scenario, lower --episodes and --seeds.")


def _run_single(
    scenario: "Scenario", options: dict[str, Any], out: Path | None, force: bool, json: bool
) -> None:
    """Benchmark the methods on one scenario. `options` are keywords of `scenarios.benchmark`."""
    from qosdx import findings, scenarios
    from qosdx.reports.benchmark import single as report

    with results_folder(out, force, reads=scenario.inputs, writes=_LIKELY_INPUTS) as folder:
        with stages("Training episodes") as advance:
            found = scenarios.benchmark(scenario, progress=advance, **options)
        if folder:
            report.write_report(folder, found, scenario)
        if json:
            show_json(report.document(found, scenario.name, scenario.changed))
            return
        of_diagnosis, in_the_loop = report.halves(found)
        _show_table(f"{report.AS_DIAGNOSERS}. {report.BRACKETS}", of_diagnosis)
        _show_table(f"{report.IN_THE_LOOP}. {report.BRACKETS}", in_the_loop)
        show_losses(found.comparison.losses)
        show_legend(found.whole_table.index, MACRO_F1, RANKING, UTILITY_LOST, DIFFERENCES)
        say(findings.of_benchmark(found, scenario.title))
        say(findings.to_repeat(found))


def _run_suite(
    version: int, options: dict[str, Any], out: Path | None, force: bool, json: bool
) -> None:
    """Benchmark the methods on a suite. `options` are keywords of `scenarios.run_suite`."""
    from qosdx import findings, scenarios
    from qosdx.reports.benchmark import suite as report

    if out is None and not options["quick"]:
        note("Note: without --out DIR, no results file is written and nothing can be resumed.")
    with stages() as advance:
        found = scenarios.run_suite(
            version, out=out, force=force, progress=partial(_announce, advance), **options
        )
    if found.resumed:
        note(f"Resumed: {found.resumed:,} runs were finished already.")
    if out is not None:
        # `run_suite` has checked that the folder is this benchmark's, so its report is replaced.
        with locked(out, "benchmark"), results_folder(out, force=True, reads=()) as folder:
            assert folder is not None
            report.write_report(folder, found)
    if json:
        show_json(report.document(found))
        return
    results = report.results_file(found)
    in_the_loop, of_diagnosis = report.halves(results)
    say(f"{report.setting(found)}\n")
    _show_table(f"{report.LOOP_CAPTION} {report.bounds(results)}", in_the_loop)
    _show_table(report.diagnosis_caption(found), of_diagnosis)
    show_legend(found.table.index, MACRO_F1, RANKING, UTILITY_LOST)
    say(findings.of_suite(found))


def _show_table(caption: str, table: "pd.DataFrame") -> None:
    """Print a table of texts, with its caption above it and an empty line below it."""
    say(caption)
    show_table(list(table), table.to_numpy().tolist())
    say()


def _announce(advance: Any, stage: str, done: int, total: int) -> None:
    """Show a suite's progress. A scenario's start gets a line, so that a log file shows it too."""
    from qosdx.scenarios.suite.running import SCENARIO_STAGE

    if stage == SCENARIO_STAGE:
        note(f"Scenario {done + 1} of {total}")
    else:
        advance(stage, done, total)


def _parse_delays(texts: list[str]) -> dict[str, str]:
    """Return the time that `--delay` gives each method, as text.

    Raises:
        InputError: If a value names no method, or a method has two different times.
    """
    delays: dict[str, str] = {}
    for text in texts:
        method, equals, time = (part.strip() for part in text.rpartition("="))
        if not equals:
            raise InputError(f"--delay {text} names no method. Write NAME=TIME, such as knn=2ms.")
        if delays.setdefault(method, time) != time:
            raise InputError(f"--delay gives {method} both {delays[method]} and {time}. Drop one.")
    return delays
