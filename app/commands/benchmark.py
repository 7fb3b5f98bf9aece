"""`qosdx benchmark`: diagnosers trained, scored, timed, and run in the loop."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, OutFolder, results_folder
from qosdx.commands.options.snapshots import METHOD_NAMES, ON_SERIES
from qosdx.core.errors import InputError
from qosdx.core.files import locked
from qosdx.terminal import note, say, show_json, show_losses, show_table, stages

if TYPE_CHECKING:
    from qosdx.scenarios import Scenario

_SOURCE = "A bundled name, a TOML file or a SimSo XML file. Leave it out with --suite."
_SUITE = "Run this numbered suite, whose results papers can compare. With --out it can be resumed."
_QUICK = "With --suite: a short try-out, whose results are not comparable."
_METHOD = f"{METHOD_NAMES} or module:Class. {ON_SERIES} Repeat for more."
_EPISODES = "Episodes to train on; half as many are tested."
_DELAY = "The simulated time of a diagnosis by M, instead of the measured one. Repeat for more."
_LIKELY_INPUTS = ("scenario.toml",)  # among the files of the report


def _number(text: str, least: int, default: int) -> Any:
    """Return an option that is None unless it is given, since a suite has defaults of its own."""
    return Option(min=least, metavar="N", help=text, show_default=str(default))


def benchmark(
    scenario: Annotated[str | None, Argument(metavar="[SCENARIO]", help=_SOURCE)] = None,
    suite: Annotated[int | None, Option(metavar="N", help=_SUITE)] = None,
    quick: Annotated[bool, Option("--quick", help=_QUICK)] = False,
    methods: Annotated[
        list[str] | None,
        Option("--method", metavar="M", help=_METHOD, show_default="knn, tree, forest"),
    ] = None,
    episodes: Annotated[int | None, _number(_EPISODES, 1, 200)] = None,
    seeds: Annotated[int | None, _number("How many paired seeds.", 1, 10)] = None,
    first_seed: Annotated[int | None, _number("The first of them.", 0, 1000)] = None,
    delays: Annotated[list[str] | None, Option("--delay", metavar="M=TIME", help=_DELAY)] = None,
    history: shared.History = 0,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    jobs: shared.Jobs = -1,
    cluster: shared.Cluster = None,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Train, score and time diagnosers, and run each in the loop beside the baselines."""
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
    if suite is not None and scenario is not None:
        raise InputError(f"A suite has its own scenarios. Drop {scenario}, or --suite.")
    if suite is not None:
        options |= {"settings": shared.parse_settings(settings), "plugins": plugins or ()}
        _run_suite(suite, options | {"quick": quick}, out, force, json)
    elif scenario is None:
        raise InputError("Name a scenario, such as confusable-plain, or add --suite 1.")
    elif quick:
        raise InputError("--quick is for a suite. For one scenario, lower --episodes and --seeds.")
    else:
        _run_single(shared.load(scenario, settings, plugins), options, out, force, json)


def _run_single(
    scenario: "Scenario", options: dict[str, Any], out: Path | None, force: bool, json: bool
) -> None:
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
        for table in report.halves(found):
            show_table(list(table), table.to_numpy().tolist())
            say()
        show_losses(found.comparison.losses)
        say(findings.of_benchmark(found, scenario.title))
        say(findings.to_repeat(found))


def _run_suite(
    version: int, options: dict[str, Any], out: Path | None, force: bool, json: bool
) -> None:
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
        # The journal has shown that the folder is this benchmark's.
        with locked(out, "benchmark"), results_folder(out, force=True, reads=()) as folder:
            assert folder is not None
            report.write_report(folder, found)
    if json:
        show_json(report.document(found))
        return
    say(f"{report.setting(found)}\n{report.LOOP_CAPTION}\n")
    for table in report.halves(report.results_file(found)):
        show_table(list(table), table.to_numpy().tolist())
        say()
    say(findings.of_suite(found))


def _announce(advance: Any, stage: str, done: int, total: int) -> None:
    """Show each scenario's start as a line, which a log has too, and all else as bars."""
    from qosdx.scenarios.suite.running import SCENARIO_STAGE

    if stage == SCENARIO_STAGE:
        note(f"Scenario {done + 1} of {total}")
    else:
        advance(stage, done, total)


def _parse_delays(texts: list[str]) -> dict[str, str]:
    delays: dict[str, str] = {}
    for text in texts:
        method, equals, time = (part.strip() for part in text.rpartition("="))
        if not equals:
            raise InputError(f"--delay {text} names no method. Write M=TIME, such as knn=2ms.")
        if delays.setdefault(method, time) != time:
            raise InputError(f"--delay gives {method} both {delays[method]} and {time}. Drop one.")
    return delays
