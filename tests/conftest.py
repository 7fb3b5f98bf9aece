"""The fixtures that all tests share, and the choice and the order of the tests.

A test has the mark `slow` if its cases together take a third of a second or more, unless they are
many and each is quick. A file that consists mostly of such tests is marked as a whole.
`pytest --quick` runs all the others. They need no browser, but they do need numba's machine code,
which the first run after an install compiles. As plain Python they would take minutes every time.
"""

import gc
import json
import os
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from dask_processes import DaskProcesses

from qosdx.cli import main
from qosdx.core.compiling import switch_on
from qosdx.plots.style import save

DATA = Path(os.environ.get("QOSDX_DATA", Path(__file__).parents[2] / "shared" / "data"))

# These files are slow as a whole, since their tests write reports and draw figures.
SLOW_FILES = (
    "tests/app/commands/test_benchmark.py",
    "tests/app/commands/test_characterize*.py",
    "tests/app/commands/test_*_commands.py",
    "tests/app/commands/test_nothing_lost.py",
    "tests/app/commands/test_reproduce_*.py",
    "tests/app/plots/test_diagnosis_plots.py",
    "tests/app/reports/test_chains.py",
    "tests/app/reports/test_diagnoses.py",
)

# Some machines set PYTHONDONTWRITEBYTECODE. Each of the many processes that the tests start would
# then parse qosdx anew, so the modules that are imported during the collection are cached anyway.
_DONT_WRITE_BYTECODE, sys.dont_write_bytecode = sys.dont_write_bytecode, False
# With so many libraries loaded, each full collection takes long. This makes them rare.
gc.set_threshold(50_000)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the slow tests")


def pytest_configure(config):
    # xdist would hand out the files with the most tests first, and so leave the longest for last.
    config.option.loadscopereorder = False
    if config.option.quick:
        chosen = config.option.markexpr
        config.option.markexpr = f"({chosen}) and not slow" if chosen else "not slow"


@pytest.hookimpl(tryfirst=True)  # The marks must be there before pytest selects by them.
def pytest_collection_modifyitems(items):
    for module in {item.parent for item in items}:
        if any(map(module.path.match, SLOW_FILES)):
            module.add_marker("slow")
    # The slow files come first, so that all workers end at about the same time.
    items.sort(key=lambda item: not item.parent.get_closest_marker("slow"))


def pytest_collection_finish():
    sys.dont_write_bytecode = _DONT_WRITE_BYTECODE
    gc.freeze()  # The garbage collector need not search the libraries and the tests again.


@pytest.fixture(scope="session")
def data():
    """The folder of real traces, exports and faults, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the real data sets are absent; set QOSDX_DATA to their folder")
    return DATA


@pytest.fixture(autouse=True, scope="session")
def brief_timing():
    """A benchmark times each method for a moment, since no test relies on a measured time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("qosdx.scenarios.experiments.judging._BUDGET_S", 0.02)
        yield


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
def undrawn(monkeypatch):
    """Figures are made, but their files stay empty. Drawing them takes most of a report's time."""
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda _, path, **__: Path(path).touch()
    )


@pytest.fixture
def svg_only(monkeypatch):
    """Reports draw each figure as SVG, and leave its PDF file empty."""

    def save_svg(figure, path):
        if path.suffix == ".svg":
            return save(figure, path)
        path.touch()
        return True

    monkeypatch.setattr("qosdx.reports.page.save", save_svg)


@pytest.fixture
def dask(tmp_path_factory):
    """A scheduler without workers, which the test may break."""
    pytest.importorskip("distributed")
    with closing(DaskProcesses(tmp_path_factory.mktemp("dask"))) as processes:
        yield processes


@pytest.fixture(scope="session")
def shared_dask(tmp_path_factory):
    """A scheduler with one worker, which each test must leave as it found them."""
    pytest.importorskip("distributed")
    with closing(DaskProcesses(tmp_path_factory.mktemp("dask"))) as processes:
        processes.add_workers()
        yield processes


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes exactly as given."""

    def save_as(content, name="input.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save_as
