"""This module starts the lab in its own process on a free local port, and finds a browser."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(*arguments: str, folder: Path, python: object = sys.executable) -> Iterator[str]:
    """Start the lab's server, yield its address, and stop the server afterwards.

    An AssertionError is raised at the end if the server has printed a traceback.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [str(python), "-m", "qosdx", "lab", *arguments, "--no-browser", "--port", str(port)]
    # NiceGUI serves differently when it sees pytest's environment variables, so they are removed.
    environment = {key: value for key, value in os.environ.items() if "PYTEST" not in key}
    server = subprocess.Popen(
        command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True
    )
    assert server.stderr is not None
    try:
        said = ""
        while "The lab is at" not in said:
            line = server.stderr.readline()
            assert line, said
            said += line
        # The server prints its address a moment before it starts to listen.
        while not _listens(port):
            assert server.poll() is None, said
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        _, said = server.communicate()
    assert "Traceback" not in said, said
