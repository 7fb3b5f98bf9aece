"""Guards the machine code that numba stores, so that stale or damaged code is never loaded."""

import hashlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np


def fingerprint(function: FunctionType, args: tuple[Any, ...]) -> str:
    """A short hash of all that the function's machine code is made from.

    numba itself notices only a change to the function's own file. But the machine code also
    holds the functions that it calls, the constants that they read, and the order of the fields
    in its arguments, wherever those are defined.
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
    return hashlib.sha256(sources + repr([constants, _fields(args)]).encode()).hexdigest()[:12]


def _used_by(function: FunctionType, seen: set[FunctionType]) -> Iterator[Any]:
    """The function, its defaults and the globals that it names, and so on for those it calls."""
    yield from (function, function.__defaults__)
    names = function.__code__.co_names
    values = [function.__globals__.get(name) for name in names]
    modules = [value for value in values if isinstance(value, ModuleType)]
    values += [vars(module).get(name) for module in modules for name in names]
    for value in values:
        if not isinstance(value, FunctionType):
            yield value
        elif value not in seen:
            seen.add(value)
            yield from _used_by(value, seen)


def _fields(values: tuple[Any, ...]) -> list[Any]:
    """The names of the fields of the named tuples among `values`, at any depth."""
    return [getattr(values, "_fields", ()), *(_fields(v) for v in values if isinstance(v, tuple))]


class StoredCode:
    """The files that numba keeps in `folder` for the function `name`, and their checksum.

    numba checks nothing that it loads: a file that is cut short raises an error in every later
    run, and one with wrong bytes can crash the process.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.lock_file = folder / "compiling.lock"
        self._folder = folder
        self._pattern = f"*.{name}-*.nb[ic]"
        self._checksum_file = folder / f"{name}.sha256"

    def is_intact(self) -> bool:
        """Whether there are files, and they are as they were when `seal` was called."""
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
