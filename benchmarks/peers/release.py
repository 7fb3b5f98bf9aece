"""This module runs a script with a release of qosdx, which serves as a peer.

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

LAST = "182653d"  # This commit is the release 0.2.0.


def run_script(script: Path, *arguments: object, commit: str | None) -> Any:
    """Run a script in a new process, and return what it prints, parsed as JSON.

    The script imports the release of this `commit`, or this checkout if that is None. It is
    started by its path, so it cannot import `benchmarks`.
    """
    environment = os.environ | ({"PYTHONPATH": str(installed(commit))} if commit else {})
    # Python must be allowed to cache bytecode. Otherwise only the release, which pip compiled,
    # would have any, and the comparison would be unfair.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, script, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, env=environment))


def installed(commit: str) -> Path:
    """Return the folder that holds a release, which is installed on first use."""
    target = KEPT / commit
    if not target.exists():
        with tempfile.TemporaryDirectory() as source:
            subprocess.run(["git", "clone", "-q", "--no-checkout", KEPT.parent, source], check=True)
            subprocess.run(["git", "-C", source, "checkout", "-q", commit], check=True)
            pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps"]
            subprocess.run([*pip, "--target", target, source], check=True)
    return target
