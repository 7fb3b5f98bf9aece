"""One source gives the same bits as plain Python and as machine code, wherever it is installed."""

import errno
import os
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
import random_scenarios
from builders import failing
from labelled import snapshots

from qosdx import Simulation, load_scenario
from qosdx.core import compiling
from qosdx.core.locks import try_lock
from qosdx.diagnosis import train

pytestmark = pytest.mark.slow
TABLES = ("tasks", "nodes_over_time", "alarms", "actions", "snapshots", "jobs", "slices")
SUM = """
import numpy as np
from qosdx.core.compiling import Compiled, switch_on

@Compiled
def total(values):
    found = {start}
    for value in values:
        found += value
    return found

print(switch_on(), total(np.arange(4.0)))
"""


def results():
    found = []
    for seed in range(8):
        built = random_scenarios.anything(seed)
        result = Simulation(built, seed=seed, manager="blind", trace=("0s", "5s")).finish()
        found += [getattr(result, name) for name in TABLES]
    table = snapshots()
    for method in "knn", "forest":
        model = train(table, method, unknown_pct=5)
        found += [model.diagnose(table[:10]), model.probabilities(table[:10])]
    return found


def outline(value):
    """All that numba's type of a value depends on."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, *(value.flags[flag] for flag in "CFWA")
    if isinstance(value, tuple):
        return type(value), *map(outline, value)
    return type(value), isinstance(value, int) and value.bit_length() > 63


@pytest.fixture
def plain(monkeypatch):
    monkeypatch.setattr(compiling, "_is_on", False)
    monkeypatch.setattr(compiling, "_has_numba", lambda: False)
    return monkeypatch


def test_plain_python_gives_the_bits_of_machine_code_whose_types_never_vary(plain):
    """Machine code checks no types, so each function must always get the same."""
    numba, types, call = pytest.importorskip("numba"), defaultdict(set), compiling.Compiled.__call__
    met = set()

    def recording(function, *args):
        if (function, outline(args)) not in met:  # `typeof` takes a millisecond for each call.
            met.add((function, outline(args)))
            types[function.__module__, function.__name__].add(tuple(map(numba.typeof, args)))
        return call(function, *args)

    plain.setattr(compiling.Compiled, "__call__", recording)
    slow = results()
    assert len(types) >= 15
    assert {name: seen for name, seen in types.items() if len(seen) > 1} == {}
    assert not [name for name, seen in types.items() if ", A)" in str(seen) or ", F)" in str(seen)]
    plain.undo()
    assert compiling.switch_on()
    for ours, expected in zip(results(), slow, strict=True):
        pd.testing.assert_frame_equal(ours, expected, check_exact=True)


def python(*words, **variables):
    environment = {key: value for key, value in os.environ.items() if "NUMBA" not in key}
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment | variables)
    assert done.returncode == 0, done.stderr
    return done


def test_a_small_run_does_not_load_numba_however_slow_the_machine():
    slow = "import time; now = time.perf_counter; time.perf_counter = lambda: 1000 * now(); "
    code = "import qosdx, sys; qosdx.run(qosdx.load_scenario('first-look')); print(*sys.modules)"
    assert "numba" not in python("-c", slow + code).stdout.split()


def test_a_large_run_switches_before_it_starts(monkeypatch):
    pytest.importorskip("numba")
    monkeypatch.setattr(compiling, "_is_on", False)
    monkeypatch.setattr(compiling, "_plain_s", 0.0)
    Simulation(load_scenario("reference"))
    assert compiling._is_on


def test_without_numba_the_answer_is_the_same_and_the_user_is_told(write):
    write("raise ImportError('no wheel')", "numba.py")
    done = python(write(SUM.format(start=0.0), "mine.py"))
    assert done.stdout.split() == ["False", "6.0"]
    assert "numba cannot be loaded (no wheel)" in done.stderr


def compiles(done):
    return done.stderr.startswith("Compiling")


def test_machine_code_is_stored_once_and_is_stale_when_what_it_uses_changes_elsewhere(write):
    pytest.importorskip("numba")
    helper = "from qosdx.core.compiling import inlined\nfrom units.size import SIZE\n"
    helper += "@inlined\ndef start():\n    return {}\n"
    write(helper.format("SIZE"), "parts/helper.py")
    write("SIZE = 1.0", "units/size.py")
    script = write("from parts import helper" + SUM.format(start="helper.start()"), "mine.py")
    runs = [python("-B", script), python("-B", script)]
    write("SIZE = 2.0", "units/size.py")
    runs.append(python("-B", script))
    write(helper.format("5 * SIZE"), "parts/helper.py")
    runs.append(python("-B", script))
    assert [each.stdout.split()[1] for each in runs] == ["7.0", "7.0", "8.0", "16.0"]
    assert list(map(compiles, runs)) == [True, False, True, True]


@pytest.fixture
def load(write, monkeypatch, caplog):
    """Loads a small function as a new process would. Returns what that has told the user."""
    pytest.importorskip("numba")
    script = write("def twice(x):\n    return 2 * x\n", "twice.py")
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setattr(compiling, "_is_lock_stuck", False)

    def load():
        compiling._announce.cache_clear()
        caplog.clear()
        names = {"__name__": __name__}
        exec(compile(script.read_text(), script, "exec"), names)
        assert compiling._load(names["twice"], (21,))(21) == 42
        return caplog.text

    return load


@pytest.mark.parametrize("suffix", [".nbi", ".nbc", ".sha256"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:-20] + bytes(9) + data[-11:]],
    ids=["emptied", "cut", "overwritten"],
)
def test_damaged_code_is_compiled_and_stored_again(load, tmp_path, suffix, damage):
    load()
    [stored] = tmp_path.glob(f"__pycache__/*{suffix}")
    stored.write_bytes(damage(stored.read_bytes()))
    assert "Compiling" in load()
    assert load() == ""


def test_a_full_disk_only_keeps_the_code_from_being_stored(load, monkeypatch):
    with monkeypatch.context() as full:
        full.setattr(os, "replace", failing(errno.ENOSPC))
        assert "cannot be stored (No space left on device)" in load()
    assert "Compiling" in load()
    assert load() == ""


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_code_is_stored_and_loaded_where_no_file_can_be_locked(load, monkeypatch, code):
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", failing(code))
    assert "Compiling" in load()
    assert load() == ""


def test_a_process_that_never_gives_up_the_lock_stops_no_other(load, tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "_LONGEST_COMPILE_S", 0.1)
    with try_lock(tmp_path / "__pycache__" / "compiling.lock") as obstacle:
        assert obstacle is None
        assert "Compiling" in load()
        assert compiling._is_lock_stuck
        assert load() == ""


def test_it_compiles_where_no_folder_is_writable(write):
    """A file stands in the place of each folder, which stops even an administrator."""
    pytest.importorskip("numba")
    blocked = str(write("", "__pycache__"))
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    done = python(write(SUM.format(start=1.0), "mine.py"), **homes)
    assert done.stdout.split() == ["True", "7.0"]
    assert "NUMBA_CACHE_DIR" in done.stderr or sys.platform == "win32"  # which has another home
