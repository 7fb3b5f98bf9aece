"""This module writes input files for the peer simulator SimSo 0.8.5, and runs SimSo on them.

SimSo needs SimPy 2 and Python 3.11 or older, so it gets a virtual environment of its own under
build/. If this interpreter is newer, set SIMSO_BASE_PYTHON to an older one.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from benchmarks.support import KEPT

# SimSo requires these attributes of every task, although only its cache models use them.
_REQUIRED = {
    "base_cpi": 1.0,
    "instructions": 0,
    "mix": 0.5,
}


def write(
    path: Path, scheduler: str, processors: int, tasks: Iterable[Mapping[str, Any]], ms: float
) -> Path:
    """Write a SimSo file that simulates `ms` milliseconds, and return its path.

    Each task is given as a mapping of its XML attributes.
    """
    cpus = (_element("processor", f"P{i}", i, {}) for i in range(1, processors + 1))
    rows = (_element("task", f"T{i}", i, {**task, **_REQUIRED}) for i, task in enumerate(tasks, 1))
    path.write_text(
        f'<simulation duration="{round(ms * 10**6)}" cycles_per_ms="1000000" etm="wcet">\n'
        f'<sched class="simso.schedulers.{scheduler}"/><caches/>\n'
        f"<processors>\n{''.join(cpus)}</processors>\n"
        f'<tasks><field name="priority" type="int"/>\n{"".join(rows)}</tasks></simulation>\n'
    )
    return path


def run(*paths: Path) -> list[dict[str, Any]]:
    """Run SimSo on each file, and return one result for each.

    A result holds the CPU `seconds`, and under `tasks` each task's job counts and worst response
    time. If SimSo crashed on the file, it holds an `error` instead, and `tasks` is None.
    """
    command = [_python(), Path(__file__).with_name("simso_side.py"), *paths]
    lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
    return [json.loads(line) for line in lines]


def _element(tag: str, name: str, number: int, attributes: Mapping[str, Any]) -> str:
    more = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f'<{tag} name="{name}" id="{number}"{more}/>\n'


def _python() -> Path:
    """Return the interpreter of SimSo's environment, which is created on first use."""
    home = KEPT / "simso"
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (home / "ready").exists():
        base = os.environ.get("SIMSO_BASE_PYTHON", sys.executable)
        subprocess.run([base, "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "simso==0.8.5"], check=True)
        (home / "ready").touch()
    return python
