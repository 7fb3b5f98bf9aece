"""Nothing is compiled or imported in the middle of a class."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow
PROGRAM = """
import gc, sys
from qosdx.core import compiling
from qosdx.lab import opening, server
from qosdx.lab.recording import Recording
from qosdx.lab.setups import Setup

server.warm_up(opening.bundled("first-look"))
gc.unfreeze()
functions = [each for each in gc.get_objects() if type(each) is compiling.Compiled]
assert len(functions) > 30
assert [each.__name__ for each in functions if each._machine_code is None] == []

modules = set(sys.modules)
for name in "driving", "datacenter", "classroom":
    recording = Recording(Setup(opening.bundled(name), "heuristic", monitors="rate"), 1)
    for _ in range(50):
        recording.step()
assert set(sys.modules) == modules

compiling._load = None  # A function that the warm-up has missed runs as plain Python.
assert compiling.Compiled(lambda: 7)() == 7
"""


def test_the_warm_up_loads_all_code_and_after_it_nothing_is_compiled():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
