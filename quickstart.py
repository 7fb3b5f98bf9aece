"""Install qosdx from a fresh checkout and run it, with nothing but Python 3.11 or later.

    python3 quickstart.py demo          # or any other qosdx command
    python3 quickstart.py lab           # the cluster in the browser
    python3 quickstart.py docs          # the manual; further arguments go to `mkdocs serve`
    python3 quickstart.py test          # all tests; further arguments go to pytest
    python3 quickstart.py test --quick  # most tests, in under a minute
    python3 quickstart.py dev           # only install, with the linters and notebook tools

The script installs qosdx into .venv beside this file. It installs again whenever pyproject.toml
changes, or a source file is added or removed, or an installed file has lost its link.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
SOURCES = (
    "app",
    "scenarios",
    "rms",
    "diagnosis",
    "characterization",
    "sim",
    "system",
    "formats",
    "core",
)


def call(*command: object) -> int:
    """Return the exit code of a command, after running it to its end."""
    return subprocess.call([str(word) for word in command])


def links_hold(build: Path) -> bool:
    """Return whether the installed files, in the folder `build`, are still links to the source.

    Without the right to make symbolic links, as on Windows, the installed files are hard links.
    Git and many editors replace a file instead of writing into it. The hard link then keeps the
    old text, and can be recognised because it is the only name that its file has left.
    """
    links = list(build.glob("__editable__.qosdx*/**/*.*"))
    files = [link for link in links if "__pycache__" not in link.parts]
    return bool(files) and all(link.is_symlink() or link.stat().st_nlink > 1 for link in files)


def install(extra: str) -> None:
    """Install qosdx into .venv, unless it is up to date there. Exit if that fails.

    The install is an editable one in setuptools' strict mode, which links each source file that
    exists at that moment. So it must be repeated when a file is added.

    Args:
        extra: The name of the optional dependencies to install too, such as "lab", or "" for none.
    """
    files = (path for name in SOURCES for path in sorted((ROOT / name).rglob("*.*")))
    names = [str(path) for path in files if "__pycache__" not in path.parts]
    state = "\n".join([(ROOT / "pyproject.toml").read_text(encoding="utf-8"), *names])
    stamp = VENV / f"installed-{extra}"
    if links_hold(ROOT / "build") and stamp.exists() and stamp.read_text(encoding="utf-8") == state:
        return
    print(f"Installing qosdx into {VENV}. The first time takes a minute or two.", file=sys.stderr)
    if not (PYTHON.parent / "pip").with_suffix(PYTHON.suffix).exists() and call(
        sys.executable, "-m", "venv", VENV
    ):
        sys.exit(
            "Python could not make an environment. On Debian or Ubuntu: apt install python3-venv"
        )
    project = f"{ROOT}[{extra}]" if extra else ROOT
    strict = ("--config-settings", "editable_mode=strict")
    if call(PYTHON, "-m", "pip", "install", "--quiet", "--editable", project, *strict):
        sys.exit("The installation failed; pip's reasons are above.")
    stamp.write_text(state, encoding="utf-8")


def main() -> int:
    """Install what the command on the command line needs, and run it.

    Returns:
        The command's exit code.
    """
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an old Python meets first
        sys.exit(f"qosdx needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    command, *rest = sys.argv[1:] or ["--help"]
    if command == "dev":
        install("dev")
        return 0
    if command == "docs":
        install("docs")
        os.chdir(ROOT)
        return call(PYTHON, "-m", "mkdocs", "serve", *rest)
    if command == "test":
        install("test")
        os.chdir(ROOT)
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests use every core already
        parallel = "-n", "auto", "--maxprocesses", "4", "--dist", "loadfile"
        return call(PYTHON, "-m", "pytest", "-q", *parallel, *rest)
    install("lab" if command == "lab" else "")
    return call(PYTHON, "-m", "qosdx", command, *rest)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
