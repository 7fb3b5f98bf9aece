"""Records which code a method of diagnosis consists of, so that a result can be traced to it.

The record goes into a suite's `results.json`. Its hash also keeps an interrupted suite from being
resumed with changed code.
"""

import ast
import hashlib
import sys
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from qosdx.scenarios.files.own import Own, is_the_users


def code_record(method: Any) -> dict[str, Any]:
    """Return a record of the code that a method consists of.

    Args:
        method: The name of a bundled method, a text such as "module:Class", or an object.

    Returns:
        A dictionary with these keys:

        - `sha256` is one hash over all the rest.
        - `files` maps each of the user's own files that the method needs to its hash.
        - `package` names the installed package and its version, if the method is a library's.
        - `parameters` and `state` are present only for an object. They hold the `repr` of a
          scikit-learn estimator, and a hash of the object's code and data.

        A bundled method has no hash, files or package, since the version of qosdx identifies it.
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
    """Return the Python file of a module, or None if the module is not loaded or has none."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file) if file and file.endswith(".py") else None


def _package(module: str) -> str:
    """Return the installed package of a module with its version, such as "scikit-learn 1.6.1"."""
    top = module.partition(".")[0]
    names = sorted(set(packages_distributions().get(top, ())))
    return ", ".join(f"{name} {version(name)}" for name in names) or top


def _with_imports(first: Path) -> dict[str, Path]:
    """Return a user's file and the user's files that it imports at any depth, by their names."""
    found, waiting = {first}, [first]
    while waiting:
        imported = _imported_by(waiting.pop()) - found
        found |= imported
        waiting += imported
    # The names are relative, so that the record is the same in any folder and reveals no path.
    by_name = {}
    for path in found:
        if first.parent in path.parents:
            by_name[path.relative_to(first.parent).as_posix()] = path
        else:
            by_name[path.name] = path
    return by_name


def _imported_by(path: Path) -> set[Path]:
    """Return the user's files that a file imports: those beside it, and those that are loaded."""
    names: set[str] = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names.update(each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            # In `from a import b`, both `a.b` and `a` may be modules.
            module = node.module or ""
            names.update(f"{module}.{each.name}".strip(".") for each in node.names)
            if module:
                names.add(module)
    beside = {path.parent.joinpath(*name.split(".")).with_suffix(".py") for name in names}
    loaded = {_path(name) for name in names if is_the_users(name)}
    return {each for each in beside | loaded if each and each.is_file()}
