"""What was written against each release, and stored with it, still works.

A release is installed from its commit into a folder of its own, and shares our dependencies.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RELEASES = ("942c83d", "182653d")

SWEEP = "sweep first-look --vary workload.scale=1,1.2 --model tree.qosdx --seeds 1 --out swept"
STORING = (
    "convert first-look --out mine.toml",
    "generate mine.toml --episodes 10 --out table.csv",
    "train table.csv --method tree --out tree.qosdx",
    "run mine.toml --manager diagnosed --model tree.qosdx --out ran",
    SWEEP,
)
# Both versions must give these the same answer, from the files that the release has stored.
SAME = (
    "check mine.toml",
    "diagnose tree.qosdx table.csv",
    "run ran --manager none",
    "run fault-crash --manager none",
)
# And these at least the same keys. Managed runs are among them, since the planner has improved.
KEYS = (
    "run ran",
    "run fault-crash",
    "evaluate table.csv --method knn",
    "compare mine.toml --manager blind --seeds 2",
    SWEEP,
)


def python(*words: object, cwd: Path, installed: Path | None = None) -> str:
    environment = os.environ | ({"PYTHONPATH": str(installed)} if installed else {})
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{shlex.join(command)[:200]} failed:\n{done.stderr}")
    return done.stdout


def answer(command: str, cwd: Path, installed: Path | None = None) -> object:
    words = ["-m", "qosdx", *command.split(), "--json"]
    return json.loads(python(*words, cwd=cwd, installed=installed))


def keys(value: object, path: str = "") -> set[str]:
    if isinstance(value, dict):
        return {path}.union(*(keys(item, f"{path}.{key}") for key, item in value.items()))
    return (
        {path}.union(*(keys(item, path) for item in value)) if isinstance(value, list) else {path}
    )


def includes(ours: object, theirs: object) -> bool:
    """Whether the two are equal, but for keys that only ours has."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return all(key in ours and includes(ours[key], item) for key, item in theirs.items())
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(includes, ours, theirs))
    return ours == theirs


def check(commit: str, scratch: Path) -> None:
    source, installed, work = scratch / "source", scratch / "installed", scratch / "work"
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, source], check=True)
    subprocess.run(["git", "-C", source, "checkout", "--quiet", commit], check=True)
    python("-m", "pip", "install", "--no-deps", "--target", installed, source, cwd=scratch)
    work.mkdir()
    where = python("-c", "import qosdx; print(qosdx.__file__)", cwd=work, installed=installed)
    if not where.startswith(str(installed)):
        raise SystemExit(f"The release is hidden by {where}")
    for command in STORING:
        answer(command, work, installed)
    for command in SAME:
        if not includes(answer(command, work), answer(command, work, installed)):
            raise SystemExit(f"`qosdx {command}` answers differently from {commit}.")
    for command in KEYS:
        if lost := keys(answer(command, work, installed)) - keys(answer(command, work)):
            raise SystemExit(f"`qosdx {command}` has lost the keys {sorted(lost)} of {commit}.")
    for page in sorted((source / "docs").rglob("*.md")):
        text = page.read_text(encoding="utf-8")
        if examples := re.findall(r"^```python\n(.*?)^```", text, re.M | re.S):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            if (plugin := source / "examples" / "plugin.py").exists():
                for name in "mine.py", "my_parts.py":  # The manuals have their readers do so.
                    shutil.copy(plugin, folder / name)
            python("-c", "\n".join(examples), cwd=folder)


for release in RELEASES:
    with tempfile.TemporaryDirectory() as name:
        check(release, Path(name).resolve())
    print(f"The programs and files of {release} still work")
