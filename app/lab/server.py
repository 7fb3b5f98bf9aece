"""Serves the lab: one page, and a session for each tab that opens it."""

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

_TICK_S = 0.2
_PLAYING_SHARE = 0.4  # of the time, for all tabs' runs together; the rest is for drawing and clicks
_RECONNECT_S = 30  # for how long a page outlasts a break in the classroom's network


def serve(
    scenario: Scenario, host: str, port: int, *, public_names: Sequence[str], opens_browser: bool
) -> None:
    """Serve the lab until Ctrl-C. Browsers may also know it by the `public_names` of a proxy.

    Raises InputError if the scenario is too large, a name is malformed or the address is taken.
    """
    public_names = [checked_name(name) for name in public_names]
    limits.check_size(scenario.file, scenario.name)
    _check_address(host, port)
    note("Starting the lab.")
    warm_up(scenario)
    sessions = Sessions(scenario)

    @ui.page("/")
    async def page(client: Client) -> None:
        await client.connected()  # only then is its tab known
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
                session.tick(_PLAYING_SHARE * _TICK_S / max(1, sessions.playing(_open_tabs())))
                view.update()

        ui.timer(_TICK_S, tick)

    ui.add_css((files("qosdx.lab") / "lab.css").read_text(encoding="utf-8"), shared=True)
    script = (files("qosdx.lab") / "focus.js").read_text(encoding="utf-8")
    ui.add_body_html(f"<script>{script}</script>", shared=True)
    app.colors(primary=BLUE, negative="#B34700")  # the palette's red, dark enough for small text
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
    return {client.tab_id for client in Client.instances.values()}


def _addresses(host: str, port: int) -> str:
    """Where to find it: here and, if it listens everywhere, from the students' machines."""
    if host not in ("0.0.0.0", "::"):
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    return " and ".join(sorted(app.urls))


def _check_address(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None
