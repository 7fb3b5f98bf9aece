"""`qosdx generate` injects faults, and records the data from which a diagnoser learns.

An *episode* is a short run with one injected fault. It gives either *snapshots*, which are rows of
features labelled with their true cause, or one *incident*, which holds the raw time series.
"""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json, Seed
from qosdx.core.errors import InputError
from qosdx.core.files import check_output_file, output_folder, write_csv
from qosdx.core.wording import listed
from qosdx.terminal import note, progress, say, show_json, show_table

if TYPE_CHECKING:
    from qosdx.scenarios import Scenario

_OUT = "Write the table to this .csv or .csv.gz file. With --incidents, this names a folder."
_INCIDENTS = "Write each episode's raw time series instead, for methods that find the faulty part."
_EPISODES = "Simulate this many episodes."
_VARY = (
    "Let the episodes take these values of a scenario key in turn. Repeat the flag for more keys."
)


def generate(
    scenario: shared.Source,
    out: Annotated[Path, Option(metavar="PATH", help=_OUT)],
    incidents: Annotated[bool, Option("--incidents", help=_INCIDENTS)] = False,
    episodes: Annotated[int, Option(min=1, metavar="N", help=_EPISODES)] = 200,
    history: shared.History = 0,
    seed: Seed = 0,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    vary: Annotated[list[str] | None, Option(metavar="KEY=A,B,...", help=_VARY)] = None,
    jobs: shared.Jobs = -1,
    cluster: shared.Cluster = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Inject faults, and record labelled data from which a diagnoser can learn.

    The command simulates episodes, which are short runs of the scenario with injected faults. At
    each alarm it records a snapshot: a row of features from the monitors, labelled with the true
    cause. qosdx train, evaluate and latency read the table of these snapshots.

    Example: qosdx generate first-look --episodes 50 --out snapshots.csv
    """
    loaded = shared.load(scenario, settings, plugins)
    grid = shared.parse_grid(vary or [])
    reads = shared.inputs_of(loaded, grid)
    unused = [name for name in loaded.parts.names("fault") if _is_left_out(loaded, name)]
    if unused and "faults.causes" not in grid:
        note(f"Note: no episode injects {listed(unused)}. To learn it, add it to faults.causes.")
    options: dict[str, Any] = {"seed": seed, "vary": grid, "jobs": jobs, "cluster": cluster}
    _check_flags(out, incidents, history)
    if incidents:
        with output_folder(out, force=force, reads=reads) as folder:
            causes = _write_incidents(folder, loaded, episodes, options)
    else:
        check_output_file(out, force=force, reads=reads)
        causes = _write_snapshots(out, loaded, episodes, options | {"history": history})

    place, rows = ("folder", "incidents") if incidents else ("table", "snapshots")
    count = sum(causes.values())
    if json:
        facts = {place: str(out), "episodes": episodes, rows: count, "causes": causes}
        show_json(facts | shared.naming(loaded))
        return
    show_table(["cause", rows], causes.items())
    origin = f"{episodes:,} episodes of {loaded.title}"
    say(f"Wrote {out}: {count:,} {rows} from {origin}.")


def _check_flags(out: Path, incidents: bool, history: int) -> None:
    if incidents and history:
        raise InputError("--history is for snapshots. An incident has all readings, so drop it.")
    if not incidents and out.suffix.lower() in (".parquet", ".xlsx", ".json"):
        raise InputError(f"{out}: snapshots are written as CSV. End the name in .csv or .csv.gz.")


def _write_snapshots(
    path: Path, scenario: Scenario, episodes: int, options: dict[str, Any]
) -> dict[str, int]:
    """Simulate the snapshots and write them.

    Returns:
        The number of snapshots of each cause.
    """
    from qosdx import scenarios

    with progress("Episodes") as advance:
        table = scenarios.generate(scenario, episodes, progress=advance, **options)
    write_csv(path, table)
    return table["cause"].value_counts().to_dict()


def _write_incidents(
    folder: Path, scenario: Scenario, episodes: int, options: dict[str, Any]
) -> dict[str, int]:
    """Simulate the incidents and write them.

    Returns:
        The number of incidents of each cause.
    """
    from qosdx.diagnosis.locating.folder import write_incidents
    from qosdx.scenarios import generate_incidents

    with progress("Episodes") as advance:
        incidents = generate_incidents(scenario, episodes, progress=advance, **options)
    write_incidents(incidents, folder)
    return dict(Counter(each.cause for each in incidents))


def _is_left_out(scenario: Scenario, fault: str) -> bool:
    """Return whether a fault comes from a `--plugin` file, and is not among `faults.causes`."""
    plugin = scenario.parts.added.get(("fault", fault))
    return bool(plugin and not plugin.entry_point) and fault not in scenario.file.faults.causes
