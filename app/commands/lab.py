"""`qosdx lab` serves the interactive cluster to a browser."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qosdx.commands.options import scenario as shared
from qosdx.core.errors import InputError

_SOURCE = "Start each tab with this bundled scenario, TOML file or SimSo XML file."
_PORT = "Listen on this TCP port."
_HOST = "Listen on this address. With 0.0.0.0, anyone on your network can use the lab."
_NO_BROWSER = "Print the lab's address, and open no browser."
_ALLOW = (
    "Also answer to this host name, such as that of a reverse proxy. Repeat the flag for more "
    "names."
)


def lab(
    scenario: Annotated[str, Argument(metavar="SCENARIO", help=_SOURCE)] = "first-look",
    port: Annotated[int, Option(min=1, max=65535, metavar="N", help=_PORT)] = 8080,
    host: Annotated[str, Option(metavar="ADDRESS", help=_HOST)] = "127.0.0.1",
    no_browser: Annotated[bool, Option("--no-browser", help=_NO_BROWSER)] = False,
    allow_host: Annotated[list[str] | None, Option(metavar="NAME", help=_ALLOW)] = None,
    plugins: shared.Plugins = None,
) -> None:
    """Break and mend a simulated cluster in your browser.

    The lab shows the nodes and their tasks as they run. You can inject faults, watch the manager
    answer them, or manage the cluster yourself. It needs the package's extra "lab", and runs until
    you press Ctrl-C.

    Example: qosdx lab classroom
    """
    _require_nicegui()
    from qosdx.lab import opening
    from qosdx.lab.server import serve
    from qosdx.scenarios.files.parts import parts_with
    from qosdx.scenarios.files.scenario import bundled_names

    if scenario in bundled_names() and not Path(scenario).is_file():
        first = opening.bundled(scenario, parts_with(plugins or ()))
    else:
        first = shared.load(scenario, None, plugins)
    serve(first, host, port, public_names=allow_host or [], opens_browser=not no_browser)


def _require_nicegui() -> None:
    if find_spec("nicegui") is None:
        raise InputError("The lab needs NiceGUI: pip install 'qosdx[lab]'.")
