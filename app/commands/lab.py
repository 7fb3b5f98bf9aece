"""`qosdx lab`: the cluster in the browser."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qosdx.commands.options import scenario as shared
from qosdx.core.errors import InputError

_SOURCE = "What each tab starts with: a bundled name, or a TOML or SimSo XML file."
_HOST = "The address to listen on. With 0.0.0.0, anyone on your network can use the lab."
_ALLOW = "Also answer to this name, such as that of a reverse proxy. Repeat for more."


def lab(
    scenario: Annotated[str, Argument(metavar="[SCENARIO]", help=_SOURCE)] = "first-look",
    port: Annotated[int, Option(min=1, max=65535, metavar="N", help="The port.")] = 8080,
    host: Annotated[str, Option(metavar="H", help=_HOST)] = "127.0.0.1",
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    allow_host: Annotated[list[str] | None, Option(metavar="NAME", help=_ALLOW)] = None,
    plugins: shared.Plugins = None,
) -> None:
    """Break and mend a cluster in the browser."""
    if find_spec("nicegui") is None:
        raise InputError("The lab needs NiceGUI: pip install 'qosdx[lab]'.")
    from qosdx.lab import opening
    from qosdx.lab.server import serve
    from qosdx.scenarios.files.parts import parts_with
    from qosdx.scenarios.files.scenario import bundled_names

    if scenario in bundled_names() and not Path(scenario).is_file():
        first = opening.bundled(scenario, parts_with(plugins or ()))
    else:
        first = shared.load(scenario, None, plugins)
    serve(first, host, port, public_names=allow_host or [], opens_browser=not no_browser)
