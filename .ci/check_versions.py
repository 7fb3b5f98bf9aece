"""The main commands work at both ends of the versions that qosdx declares.

One environment has the lowest declared version of each dependency. The other has the newest
Python that conda-forge offers or, without micromamba, the newest one on this machine.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
TELEMETRY = ROOT / "tests" / "fixtures" / "telemetry"
COMMANDS = (
    "--help",
    "run --help",
    "characterize --help",
    "check air-defence",
    "run fault-congested-link --out ran",
    "run ran",
    "run driving --set duration=2s --out driven",
    "generate first-look --episodes 20 --jobs 1 --out table.csv",
    "train table.csv --out model.qosdx",
    "evaluate table.csv --method knn --method sklearn.naive_bayes:GaussianNB",
    "generate first-look --incidents --episodes 6 --jobs 1 --out incidents",
    "evaluate incidents --method tree --method heuristic --out located",
    "compare first-look --model model.qosdx --seeds 2 --jobs 2 --out compared",
    "sweep first-look --vary workload.scale=1,1.2 --manager blind --seeds 2 --jobs 1 --out swept",
    "benchmark first-look --method tree --episodes 10 --seeds 2 --jobs 1 --out judged",
    "characterize data/fleet.csv.gz --out characterized",
    "characterize data/parquet-hive",
    "characterize data/percent-cells.xlsx",
)


def call(*command: object, cwd: Path) -> None:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stdout}\n{done.stderr}")


def lowest_versions() -> list[str]:
    """A pin such as "simpy==4.1" for each dependency that has a lower limit on this machine."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = [*project["dependencies"], *project["optional-dependencies"]["parquet"]]
    return [
        f"{requirement.name}=={limit.version}"
        for requirement in map(Requirement, declared)
        if requirement.marker is None or requirement.marker.evaluate()
        for limit in requirement.specifier
        if limit.operator == ">="
    ]


def newest_python(scratch: Path) -> Path:
    if shutil.which("micromamba"):
        prefix = scratch / "conda"
        call("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "python", cwd=scratch)
        return prefix / "bin" / "python"
    installed = [
        path for folder in os.get_exec_path() for path in Path(folder).glob("python3.[1-9][0-9]")
    ]
    return max(installed, key=lambda path: path.name, default=Path(sys.executable))


def check(python: Path, pins: list[str], folder: Path) -> None:
    shutil.copytree(TELEMETRY, folder / "data")
    call(python, "-m", "venv", "venv", cwd=folder)
    call(folder / "venv/bin/pip", "install", "--quiet", f"{ROOT}[parquet]", *pins, cwd=folder)
    for command in COMMANDS:
        call(folder / "venv/bin/qosdx", *command.split(), cwd=folder)
    version = subprocess.check_output([python, "--version"], text=True).strip()
    print(
        f"The main commands work on {version}, with the {'lowest' if pins else 'newest'} versions"
    )


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    check(Path(sys.executable), lowest_versions(), scratch / "lowest")
    check(newest_python(scratch), [], scratch / "newest")
