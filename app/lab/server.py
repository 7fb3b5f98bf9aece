"""Serves the lab with NiceGUI, for the command `qosdx lab`.

There is one page. Each browser tab that opens it gets a session, which holds the tab's run. A timer
on each page plays that run onwards and then updates the page. All tabs share this one process.
"""

import socket
from collections.abc import Sequence
from importlib.resources import files

from nicegui import Client, app, ui

from qosdx.core.errors import InputError
from qosdx.lab import limits
from qosdx.lab.guard import Guard, checked_name
from qosdx.lab.tabs import Sessions
from qosdx.lab.views.page import Page
from qosdx.lab.warm_up import warm_up
from qosdx.plots.style import BLUE
from qosdx.scenarios import Scenario
from qosdx.terminal import note

_TICK_S = 0.2  # Each page plays on, and is updated, at this interval of real time.
# The runs of all tabs together get this share of the time. The rest is for drawing and for clicks.
_PLAYING_SHARE = 0.4
_RECONNECT_S = 30  # A page survives a break in the classroom's network that lasts this long.


def serve(
    scenario: Scenario, host: str, port: int, *, public_names: Sequence[str], opens_browser: bool
) -> None:
    """Serve the lab until Ctrl-C.

    Args:
        scenario: The scenario with which each new tab begins.
        host: The address or the name to listen on.
        port: The port to listen on.
        public_names: The names of reverse proxies through which browsers may reach the lab.
        opens_browser: Whether to open the page in this machine's browser.

    Raises:
        InputError: If the scenario is too large, a public name is malformed, or the lab cannot
            listen on the address.
    """
    public_names = [checked_name(name) for name in public_names]
    limits.check_size(scenario.file, scenario.name)
    _check_address(host, port)
    note("Starting the lab.")
    warm_up(scenario)
    sessions = Sessions(scenario)

    @ui.page("/")
    async def page(client: Client) -> None:
        await client.connected()  # The tab's ID is known only once the browser has connected.
        if client.tab_id is None:
            return
        try:
            session = sessions.of_tab(client.tab_id, _open_tabs(), app.storage.tab.get("name"))
        except InputError as error:
            ui.label(str(error)).classes("full")
            return
        app.storage.tab["name"] = client.tab_id
        view = Page(session)

        def tick() -> None:
            if client.has_socket_connection:
                playing = max(1, sessions.playing(_open_tabs()))
                session.tick(_PLAYING_SHARE * _TICK_S / playing)
                view.update()

        ui.timer(_TICK_S, tick)

    ui.add_css((files("qosdx.lab") / "lab.css").read_text(encoding="utf-8"), shared=True)
    script = (files("qosdx.lab") / "focus.js").read_text(encoding="utf-8")
    ui.add_body_html(f"<script>{script}</script>", shared=True)
    # Errors are in a darker shade of the palette's red, so that small text can be read.
    app.colors(primary=BLUE, negative="#B34700")
    app.add_middleware(Guard, host=host, public_names=public_names)
    app.on_startup(lambda: note(f"The lab is at {_addresses(host, port)} (Ctrl-C ends it)"))
    ui.run(
        host=host,
        port=port,
        title="qosdx lab",
        language="en-US",
        show=opens_browser,
        reload=False,
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=_RECONNECT_S,
        show_welcome_message=False,
    )


def _open_tabs() -> set[str | None]:
    """Return the IDs of the tabs that have a page. A page that is still connecting has None."""
    return {client.tab_id for client in Client.instances.values()}


def _addresses(host: str, port: int) -> str:
    """Return the lab's URL, or all of this machine's URLs if the lab listens on every address."""
    if host not in ("0.0.0.0", "::"):
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    return " and ".join(sorted(app.urls))


def _check_address(host: str, port: int) -> None:
    """Try the address before the slow warm-up, so that a mistake is reported at once.

    Raises:
        InputError: If the lab cannot listen there.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None
