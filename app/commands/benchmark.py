"""`qosdx benchmark`: diagnosers trained, scored, timed, and run in the loop."""

from typing import Annotated

from typer import Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, OutFolder, results_folder
from qosdx.commands.options.snapshots import METHOD_NAMES
from qosdx.core.errors import InputError
from qosdx.terminal import say, show_json, show_losses, show_table, stages

_METHOD = f"{METHOD_NAMES} or module:Class. Repeat for more."
_DELAY = "The simulated time of a diagnosis by M, instead of the measured one. Repeat for more."
_LIKELY_INPUTS = ("scenario.toml",)  # among the files of the report


def benchmark(
    scenario: shared.Source,
    methods: Annotated[
        list[str] | None,
        Option("--method", metavar="M", help=_METHOD, show_default="knn, tree, forest"),
    ] = None,
    episodes: Annotated[
        int, Option(min=1, metavar="N", help="Episodes to train on; half as many are tested.")
    ] = 200,
    seeds: shared.Seeds = 10,
    first_seed: shared.FirstSeed = 1000,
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
    from qosdx import findings, scenarios
    from qosdx.reports import benchmark as report
    from qosdx.scenarios.experiments.benchmarking import METHODS

    loaded = shared.load(scenario, settings, plugins)
    with results_folder(out, force, reads=loaded.inputs, writes=_LIKELY_INPUTS) as folder:
        with stages("Training episodes") as advance:
            found = scenarios.benchmark(
                loaded,
                methods or METHODS,
                episodes=episodes,
                seeds=seeds,
                first_seed=first_seed,
                delays=_parse_delays(delays or []),
                history=history,
                jobs=jobs,
                cluster=cluster,
                progress=advance,
            )
        if folder:
            report.write_report(folder, found, loaded)
        if json:
            show_json(report.document(found, loaded))
            return
        for table in report.halves(found):
            show_table(list(table), table.to_numpy().tolist())
            say()
        show_losses(found.comparison.losses)
        say(findings.of_benchmark(found, loaded.name))
        say(findings.to_repeat(found))


def _parse_delays(texts: list[str]) -> dict[str, str]:
    delays: dict[str, str] = {}
    for text in texts:
        method, equals, time = (part.strip() for part in text.rpartition("="))
        if not equals:
            raise InputError(f"--delay {text} names no method. Write M=TIME, such as knn=2ms.")
        if delays.setdefault(method, time) != time:
            raise InputError(f"--delay gives {method} both {delays[method]} and {time}. Drop one.")
    return delays
