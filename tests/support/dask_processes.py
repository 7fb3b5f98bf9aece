"""A Dask cluster of real processes on this machine."""

import os
import socket
import subprocess
import sys

# By default, Dask's processes watch themselves many times a second, even while they are idle.
CALM = {
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__GIL__ENABLED": "False",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "10s",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
}


class DaskProcesses:
    def __init__(self, folder):
        from distributed import Client

        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.address, self._folder, self._processes = f"tcp://127.0.0.1:{port}", folder, []
        self.scheduler = self._start("scheduler", "--port", str(port))
        self._client = Client(self.address, timeout=120, set_as_default=False)

    def add_workers(self, count=1, path=None):
        """`path` is a folder whose packages hide the installed ones."""
        wanted = len(self._client.nthreads()) + count
        words = "worker", self.address, "--nthreads", "1", "--no-nanny"
        started = [self._start(*words, path=path) for _ in range(count)]
        self._client.wait_for_workers(wanted, timeout=120)
        return started

    def _start(self, *words, path=None):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *local],
            cwd=self._folder,
            env=os.environ | CALM | ({"PYTHONPATH": str(path)} if path else {}),
            stderr=subprocess.DEVNULL,
        )
        self._processes.append(process)
        return process

    def close(self):
        self._client.close()
        for process in self._processes:
            process.kill()
            process.wait()
