"""`qosdx lab`: the cluster in the browser."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qosdx.commands.options import scenario as shared
from qosdx.core.errors import InputError

_SOURCE = "What each tab starts with: a bundled name, or a TOML or SimSo XML file."
_HOST = "The address to listen on. With 0.0.0.0, anyone on your network can use the lab."


def lab(
    scenario: Annotated[str, Argument(metavar="[SCENARIO]", help=_SOURCE)] = "first-look",
    port: Annotated[int, Option(min=1, max=65535, metavar="N", help="The port.")] = 8080,
    host: Annotated[str, Option(metavar="H", help=_HOST)] = "127.0.0.1",
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Break and mend a cluster in the browser."""
    if find_spec("nicegui") is None:
        raise InputError("The lab needs NiceGUI: pip install 'qosdx[lab]'.")
    from qosdx.lab import opening
    from qosdx.lab.server import serve
    from qosdx.scenarios.files.scenario import bundled_names

    is_bundled = scenario in bundled_names() and not Path(scenario).is_file()
    first = opening.bundled(scenario) if is_bundled else shared.load(scenario, None, None)
    serve(first, host, port, opens_browser=not no_browser)
