import gc
import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from dask_processes import DaskProcesses

from qosdx.cli import main
from qosdx.core.compiling import switch_on

DATA = Path(os.environ.get("QOSDX_DATA", Path(__file__).parents[2] / "shared" / "data"))

# With so many libraries loaded, each full collection takes long. This makes them rare.
gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def data():
    """The folder of real traces, exports and faults, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the real data sets are absent; set QOSDX_DATA to their folder")
    return DATA


@pytest.fixture
def compiled():
    """Machine code from here on, as in any process that has had enough work."""
    switch_on()


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def qosdx(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def dask(tmp_path_factory):
    """A scheduler without workers."""
    pytest.importorskip("distributed")
    processes = DaskProcesses(tmp_path_factory.mktemp("dask"))
    yield processes
    processes.close()


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes exactly as given."""

    def save(content, name="input.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
