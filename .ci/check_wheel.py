"""The wheel holds every source file, and runs the demo in a new environment and an empty folder."""

import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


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
    run(scratch / "venv/bin/pip", "install", "--quiet", wheel, cwd=scratch)
    (empty := scratch / "empty").mkdir()
    run(scratch / "venv/bin/qosdx", "demo", cwd=empty)
    if "<img" not in (empty / "qosdx-demo" / "report.html").read_text(encoding="utf-8"):
        raise SystemExit("The demo's report has no figure.")
print(f"{wheel.name} is complete, and runs the demo")
