"""Guards the machine code that numba stores, so that stale or damaged code is never loaded.

numba keeps compiled functions on disk, so that a later process need not compile them again. A
`fingerprint` in each file's name keeps stale code from being found, and the checksum of
`StoredCode` detects damaged files. `compiling.py` uses both.
"""

import hashlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np


def fingerprint(function: FunctionType, args: tuple[Any, ...]) -> str:
    """Return a short hash of the source and the constants that a function is compiled from.

    numba itself notices only a change to the function's own file. But the machine code also holds
    the functions that it calls, the constants that they read, and the order of the fields in its
    arguments, wherever those are defined.

    Args:
        function: The plain Python function that is to be compiled.
        args: The arguments of one call. Only the field names of their named tuples are hashed.
    """
    files, constants = set(), []
    for value in _used_by(function, seen={function}):
        if isinstance(value, FunctionType):
            files.add(Path(inspect.getfile(value)))
        elif isinstance(value, np.ndarray):
            constants.append(value.tolist())
        elif isinstance(value, int | float | str | tuple):
            constants.append(value)
    sources = b"".join(path.read_bytes() for path in sorted(files))
    constants_and_fields = repr([constants, _fields(args)]).encode()
    return hashlib.sha256(sources + constants_and_fields).hexdigest()[:12]


def _used_by(function: FunctionType, seen: set[FunctionType]) -> Iterator[Any]:
    """Yield a function, its defaults and the globals that it names, and recurse into its callees.

    `seen` holds the functions that were visited already, so that each is visited once.
    """
    yield from (function, function.__defaults__)
    names = function.__code__.co_names
    values = [function.__globals__.get(name) for name in names]
    # `co_names` mixes global names with attributes. To find what `module.name` refers to, every
    # name is also looked up in every module that the function uses.
    modules = [value for value in values if isinstance(value, ModuleType)]
    values += [vars(module).get(name) for module in modules for name in names]
    for value in values:
        if not isinstance(value, FunctionType):
            yield value
        elif value not in seen:
            seen.add(value)
            yield from _used_by(value, seen)


def _fields(values: tuple[Any, ...]) -> list[Any]:
    """Return the field names of `values` and of the named tuples inside it, at any depth."""
    inner = [_fields(value) for value in values if isinstance(value, tuple)]
    return [getattr(values, "_fields", ()), *inner]


class StoredCode:
    """The files in which numba stores one function's machine code, and their checksum.

    numba checks nothing that it loads: a file that is cut short raises an error in every later run,
    and one with wrong bytes can crash the process.

    Args:
        folder: numba's cache folder for the function.
        name: The function's name with its fingerprint, which numba puts into the files' names.

    Attributes:
        lock_file: The file that a process locks while it loads or compiles code in this folder.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.lock_file = folder / "compiling.lock"
        self._folder = folder
        self._pattern = f"*.{name}-*.nb[ic]"  # numba keeps an index (.nbi) and the code (.nbc).
        self._checksum_file = folder / f"{name}.sha256"

    def is_intact(self) -> bool:
        """Return whether `seal` was called, and the files have not changed since then."""
        try:
            return self._checksum_file.read_bytes() == self._checksum()
        except OSError:
            return False

    def seal(self) -> None:
        """Record the checksum of the files that numba has just written."""
        self._checksum_file.write_bytes(self._checksum())

    def discard(self) -> None:
        """Remove the files, so that numba compiles the function again."""
        for path in self._folder.glob(self._pattern):
            path.unlink(missing_ok=True)

    def _checksum(self) -> bytes:
        contents = (path.read_bytes() for path in sorted(self._folder.glob(self._pattern)))
        return hashlib.sha256(b"".join(contents)).hexdigest().encode()
