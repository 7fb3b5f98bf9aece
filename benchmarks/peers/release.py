"""This module runs a script with the first release of qosdx, which serves as a peer.

The release is installed under build/, and uses the same installed dependencies as this checkout.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.support import KEPT

COMMIT = "942c83d"  # This commit is release 0.1.0.


def run_script(script: Path, *arguments: object, released: bool) -> Any:
    """Run a script in a new process, and return what it prints, parsed as JSON.

    The script imports the first release if `released` is true, and this checkout otherwise. It is
    started by its path, so it cannot import `benchmarks`.
    """
    environment = os.environ | ({"PYTHONPATH": str(_installed())} if released else {})
    # Python must be allowed to cache bytecode. Otherwise only the release, which pip compiled,
    # would have any, and the comparison would be unfair.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, script, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, env=environment))


def _installed() -> Path:
    """Return the folder that holds the first release, which is installed on first use."""
    target = KEPT / COMMIT
    if not target.exists():
        with tempfile.TemporaryDirectory() as source:
            subprocess.run(["git", "clone", "-q", "--no-checkout", KEPT.parent, source], check=True)
            subprocess.run(["git", "-C", source, "checkout", "-q", COMMIT], check=True)
            pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps"]
            subprocess.run([*pip, "--target", target, source], check=True)
    return target
