import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from qosdx.lab import limits
from qosdx.lab.guard import Guard

HERE = "127.0.0.1:8080"


async def greet(socket):
    await socket.accept()
    await socket.send_text("hello")


@pytest.fixture
def client():
    """In this process: no request leaves it, whatever its headers say."""
    page = Route("/", lambda request: PlainTextResponse("page"), methods=["GET", "POST"])
    app = Starlette(routes=[page, WebSocketRoute("/socket", greet)])
    return TestClient(
        Guard(app, "lab.example", ["proxy.example", "class.example:8443"]),
        base_url=f"http://{HERE}",
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"origin": f"http://{HERE}", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "localhost:8080"}, 200),
        ({"host": "[::1]:8080"}, 200),
        ({"host": "lab.example:8080"}, 200),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 200),  # a link
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "iframe"}, 403),
        ({"sec-fetch-site": "same-site", "sec-fetch-dest": "image"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:9999"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "other.example:8080", "origin": "http://other.example:8080"}, 403),  # rebinding
        ({"host": "[:8080"}, 403),
        ({"host": "proxy.example", "origin": "https://proxy.example"}, 200),
        ({"origin": "https://proxy.example"}, 200),  # This proxy has replaced the host's name.
        ({"host": "class.example", "origin": "https://class.example:8443"}, 200),
        ({"host": "proxy.example", "origin": "https://proxy.example:9999"}, 403),
        ({"host": "proxy.example", "origin": "https://other.example"}, 403),
        ({"host": "proxy.example.other.example"}, 403),
    ],
)
def test_only_its_own_page_and_links_to_it_are_answered(client, headers, status):
    assert client.get("/", headers=headers).status_code == status


def test_another_sites_page_gets_no_socket(client):
    address = f"ws://{HERE}/socket"
    with client.websocket_connect(address, headers={"origin": f"http://{HERE}"}) as socket:
        assert socket.receive_text() == "hello"
    foreign = {"origin": "http://other.example"}
    with pytest.raises(WebSocketDisconnect), client.websocket_connect(address, headers=foreign):
        pass


def test_an_upload_is_refused_unread_if_it_is_large_or_of_unknown_length(client):
    assert client.post("/", content=b"x" * limits.UPLOAD_BYTES).status_code == 200
    assert client.post("/", content=b"x" * 2 * limits.UPLOAD_BYTES).status_code == 413
    assert client.post("/", content=iter([b"x"])).status_code == 413


def test_the_page_may_not_be_framed(client):
    assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]
