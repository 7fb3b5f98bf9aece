"""The wheel holds every source file. From it, and from a git URL, the demo and the lab run.

Each is installed into a new environment, and run from an empty folder.
"""

import subprocess
import sys
import tempfile
import tomllib
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))

from benchmarks.lab.process import serving  # noqa: E402


def expected_files() -> set[str]:
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    return {
        f"{package.replace('.', '/')}/{path.relative_to(ROOT / folder).as_posix()}"
        for package, folder in folders["package-dir"].items()
        for path in (ROOT / folder).rglob("*.*")
        if "__pycache__" not in path.parts
    }


def run(*command: object, cwd: Path) -> None:
    subprocess.run([str(word) for word in command], cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def try_out(programs: Path, empty: Path, *flags: object) -> None:
    empty.mkdir()
    run(programs / "qosdx", "demo", *flags, cwd=empty)
    if "<img" not in (empty / "qosdx-demo" / "report.html").read_text(encoding="utf-8"):
        raise SystemExit("The demo's report has no figure.")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with serving(folder=empty, python=programs / "python") as address:
        if b"--pale-blue" not in direct.open(address).read():
            raise SystemExit("The lab's page lacks its style sheet.")


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    run(
        sys.executable, "-m", "build", "--outdir", scratch, ROOT, cwd=scratch
    )  # by way of the sdist
    [wheel] = scratch.glob("*.whl")
    packed = {each for each in zipfile.ZipFile(wheel).namelist() if each.startswith("qosdx/")}
    if difference := packed ^ expected_files():
        raise SystemExit(f"The wheel and the tree differ in: {sorted(difference)}")
    run(sys.executable, "-m", "venv", "venv", cwd=scratch)
    pip = scratch / "venv/bin/pip"
    run(pip, "install", "--quiet", f"{wheel}[lab]", cwd=scratch)
    try_out(scratch / "venv/bin", scratch / "from-wheel")
    run(pip, "uninstall", "--quiet", "--yes", "qosdx", cwd=scratch)  # its dependencies stay
    run(pip, "install", "--quiet", f"git+{ROOT.as_uri()}", cwd=scratch)
    quick = ["--episodes", 12, "--seeds", 2, "--set", "duration=600s"]
    try_out(scratch / "venv/bin", scratch / "from-git", *quick)
print(f"{wheel.name} is complete. It and a git install run the demo and the lab")
