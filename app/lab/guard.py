"""Refuses requests from other sites' pages, and uploads past the limit."""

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

_FORM_BYTES = 4096  # around an uploaded file
# The page loads nothing from elsewhere, and no other page may frame it. Vue needs the two `unsafe`.
_POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def checked_name(name: str) -> str:
    """Return a name for --allow-host in lower case. Raises InputError if it is no host's name."""
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*(:\d+)?", name, re.ASCII):
        raise InputError(
            f"--allow-host {name!r} is not the name of a host. Give it as browsers show it, "
            "without https:// or a path, such as lab.example.org or lab.example.org:8443."
        )
    return name.lower()


class Guard:
    """ASGI middleware for a lab that listens on `host`, perhaps behind proxies of these names."""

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
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._is_ours(host):
            remedy = "Behind a proxy, start it with --allow-host and the proxy's name."
            return PlainTextResponse(f"Open the lab by the address that it printed. {remedy}", 403)
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        is_link = headers.get("sec-fetch-dest") == "document"  # as from a course's page
        origin = headers.get("origin", f"http://{host}")
        is_own_page = origin == f"http://{host}" or origin in self._public_origins
        if not is_own_page or (is_foreign and not is_link):
            return PlainTextResponse("The lab answers only its own page.", 403)
        length = int(headers.get("content-length", 0))
        if "transfer-encoding" in headers or length > limits.UPLOAD_BYTES + _FORM_BYTES:
            return PlainTextResponse(f"The lab takes {limits.UPLOAD_BYTES:,} bytes at most.", 413)
        return None

    def _is_ours(self, host: str) -> bool:
        """Any site can point its name at this machine, but none can make an address its own."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
