"""Which code a method consists of, so that a published result can be traced to it."""

import ast
import hashlib
import sys
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from qosdx.scenarios.files.own import Own, is_the_users


def code_record(method: Any) -> dict[str, Any]:
    """Return a method's `sha256`, and the `files` of the user's or the `package` that it is in.

    A method of ours has neither, since the version of qosdx says what it is. An object from Python
    has its `parameters` too, and they count towards the hash.
    """
    from qosdx.diagnosis.methods import SERIES  # scikit-learn takes over a second to import.

    if isinstance(method, str) and ":" not in method:
        return {"sha256": None, "files": {}, "package": None}
    if isinstance(method, str):
        module = method.removeprefix(SERIES).partition(":")[0].removesuffix(".py")
        extra = {}
    else:
        module = type(method).__module__
        is_estimator = hasattr(method, "get_params")
        extra = {"parameters": repr(method) if is_estimator else None, "state": Own(method).sha256}
    is_own, path = is_the_users(module), _path(module)
    sources = _with_imports(path) if is_own and path else {}
    hashes = {name: _sha256(each.read_bytes()) for name, each in sorted(sources.items())}
    package = None if is_own else _package(module)
    whole = _sha256(repr((extra or method, hashes, package)).encode())
    return {"sha256": whole, "files": hashes, "package": package, **extra}


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _path(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file) if file and file.endswith(".py") else None


def _package(module: str) -> str:
    """Return the installed package of a module with its version, such as "scikit-learn 1.6.1"."""
    top = module.partition(".")[0]
    names = sorted(set(packages_distributions().get(top, ())))
    return ", ".join(f"{name} {version(name)}" for name in names) or top


def _with_imports(first: Path) -> dict[str, Path]:
    """Return a file of the user's, and those of the user's that it imports at any depth."""
    found, waiting = {first}, [first]
    while waiting:
        imported = _imported_by(waiting.pop()) - found
        found |= imported
        waiting += imported
    # The names are relative, so that the record is the same in any folder and tells of none.
    return {
        path.relative_to(first.parent).as_posix()
        if first.parent in path.parents
        else path.name: path
        for path in found
    }


def _imported_by(path: Path) -> set[Path]:
    """Return the user's files that a file imports: those beside it, and those that are loaded."""
    names: set[str] = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names.update(each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module or ''}.{each.name}".strip(".") for each in node.names)
            names.update([*inner, *filter(None, [node.module])])
    beside = {path.parent.joinpath(*name.split(".")).with_suffix(".py") for name in names}
    loaded = {_path(name) for name in names if is_the_users(name)}
    return {each for each in beside | loaded if each and each.is_file()}
