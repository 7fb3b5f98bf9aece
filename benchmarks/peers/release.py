"""The first release as a peer. It is installed under build/, and shares our dependencies."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.support import KEPT

COMMIT = "942c83d"


def run_script(script: Path, *arguments: object, released: bool) -> Any:
    """What a script prints as JSON in a new process, with the release or with this checkout."""
    environment = os.environ | ({"PYTHONPATH": str(_installed())} if released else {})
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or the release alone would have bytecode
    command = [sys.executable, script, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, env=environment))


def _installed() -> Path:
    target = KEPT / COMMIT
    if not target.exists():
        with tempfile.TemporaryDirectory() as source:
            subprocess.run(["git", "clone", "-q", "--no-checkout", KEPT.parent, source], check=True)
            subprocess.run(["git", "-C", source, "checkout", "-q", COMMIT], check=True)
            pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps"]
            subprocess.run([*pip, "--target", target, source], check=True)
    return target
