"""Protects the lab's server from the pages of other web sites, and from uploads past the limit.

The lab has no login, so any page that is open in a student's browser could send requests to it.
`Guard` checks each request before the lab sees it.
"""

import ipaddress
import re
import socket
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qosdx.core.errors import InputError
from qosdx.lab import limits

_FORM_BYTES = 4096  # A request may have this much form data around its uploaded file.
# Under this content security policy, the page loads nothing from elsewhere, and no other page may
# frame it. Vue, on which NiceGUI builds, needs the two `unsafe` sources.
_POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def checked_name(name: str) -> str:
    """Return a name that was given to --allow-host, in lower case.

    Raises:
        InputError: If the name is not a host's name with an optional port.
    """
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*(:\d+)?", name, re.ASCII):
        raise InputError(
            f"--allow-host {name!r} is not the name of a host. Give it as browsers show it, "
            "without https:// or a path, such as lab.example.org or lab.example.org:8443."
        )
    return name.lower()


class Guard:
    """ASGI middleware that refuses foreign and oversized requests.

    It also adds a content security policy to the responses that it lets through.

    Args:
        app: The application that gets the requests which pass.
        host: The address or the name on which the lab listens.
        public_names: The names of reverse proxies in front of the lab, in lower case, each with
            its port if browsers show one.
    """

    def __init__(self, app: ASGIApp, host: str, public_names: Sequence[str] = ()) -> None:
        self._app = app
        machine = socket.gethostname().lower()
        self._names = {"localhost", host.lower(), machine, f"{machine}.local"}
        self._names |= {name.partition(":")[0] for name in public_names}
        # A proxy may add encryption, and may or may not pass on the name that the browser used.
        self._public_origins = {
            f"{scheme}://{name}" for name in public_names for scheme in ("http", "https")
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on to the lab, or refuse it. A refused WebSocket is closed."""

        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"content-security-policy", _POLICY)]
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        if refusal is None:
            await self._app(scope, receive, with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await refusal(scope, receive, send)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        """Return the response that refuses a request, or None if the request may pass."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._is_ours(host):
            remedy = "Behind a proxy, start it with --allow-host and the proxy's name."
            return PlainTextResponse(f"Open the lab by the address that it printed. {remedy}", 403)
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        # Another site, such as a course's page, may link to the lab.
        is_link = headers.get("sec-fetch-dest") == "document"
        origin = headers.get("origin", f"http://{host}")
        is_own_page = origin == f"http://{host}" or origin in self._public_origins
        if not is_own_page or (is_foreign and not is_link):
            return PlainTextResponse("The lab answers only its own page.", 403)
        length = int(headers.get("content-length", 0))
        # A body that is sent in chunks declares no length, so it could be of any size.
        if "transfer-encoding" in headers or length > limits.UPLOAD_BYTES + _FORM_BYTES:
            return PlainTextResponse(f"The lab takes {limits.UPLOAD_BYTES:,} bytes at most.", 413)
        return None

    def _is_ours(self, host: str) -> bool:
        """Return whether a request's Host header is one of the lab's names, or an IP address.

        Other names are refused to prevent DNS rebinding, in which a site points its own name at
        this machine. An IP address is safe, because no site can make it its own.
        """
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
