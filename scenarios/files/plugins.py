"""Plug-ins: Python modules with tables of managers, detectors, faults and schedulers.

A plug-in is kept as its source text. So it can be sent to a machine that lacks the file, and can
be run anew for each simulation, which leaves no state of one run to the next.
"""

import hashlib
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache, reduce
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from qosdx.core.errors import InputError
from qosdx.formats.text import read_text
from qosdx.scenarios.files.own import Own

ENTRY_POINTS = "qosdx.plugins"
TABLES = {
    "manager": "MANAGERS",
    "detector": "DETECTORS",
    "fault": "FAULTS",
    "scheduler": "SCHEDULERS",
}
_LARGEST_FILE = 10_000_000

Tables = dict[str, Mapping[str, Any]]  # for each kind of part, the parts by name


@dataclass(frozen=True, eq=False)
class SourcePlugin:
    """A file, or the module that an installed package's entry point names."""

    name: str
    sha256: str  # of the file, or of all Python files of its package
    path: str
    source: str
    root: str  # the file, or its package's folder: errors below it are the plug-in's
    entry_point: EntryPoint | None = None

    def tables(self) -> Tables:
        """Run the source in a new module. Raises InputError if that fails."""
        module = ModuleType(f"qosdx_plugin_{self.sha256[:12]}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module  # dataclasses look their module up there
        if self.root != self.path and self.entry_point:  # for its relative imports
            dotted = self.entry_point.module
            is_package = Path(self.path).stem == "__init__"
            module.__package__ = dotted if is_package else dotted.rpartition(".")[0]
        elif (folder := str(Path(self.path).parent)) not in sys.path:
            sys.path.append(folder)  # for the modules beside it; last, so that they hide no library
        with blamed([self]):
            exec(self._compiled(), vars(module))
        inner = self.entry_point.attr if self.entry_point else None
        holder = reduce(getattr, inner.split(".") if inner else (), module)
        return {kind: getattr(holder, table, {}) for kind, table in TABLES.items()}

    def _compiled(self) -> Any:
        try:
            return compile(self.source, self.path, "exec", dont_inherit=True)
        except SyntaxError as error:
            raise InputError(
                f"{self.path}, line {error.lineno}: this is not valid Python ({error.msg}).\n"
                f"  {(error.text or '').strip()[:100]}"
            ) from None


@dataclass(frozen=True, eq=False)
class ObjectPlugin:
    """Tables that a Python program passes, such as {"DETECTORS": {"wary": Wary}}."""

    given: Own
    name = "from Python"
    path = None
    entry_point = None

    @property
    def sha256(self) -> str:
        return self.given.sha256

    def tables(self) -> Tables:
        """A copy of the tables."""
        given = self.given.copy()
        return {kind: given.get(table, {}) for kind, table in TABLES.items()}


Plugin = SourcePlugin | ObjectPlugin
PluginSource = str | Path | ModuleType | Mapping[str, Mapping[str, Any]]


def read_plugin(source: PluginSource) -> Plugin:
    """The plug-in in a file, in an imported module's file, or in a mapping of tables."""
    if isinstance(source, Mapping):
        return ObjectPlugin(Own(dict(source)))
    path = Path(str(source.__file__) if isinstance(source, ModuleType) else source)
    text = read_text(path, max_bytes=_LARGEST_FILE)
    return SourcePlugin(
        path.name, sha256_of([path]), str(path.resolve()), text, str(path.resolve())
    )


@cache
def installed_plugins() -> tuple[SourcePlugin, ...]:
    """Those of installed packages. One that cannot be found is left out, with a warning."""
    found = []
    for entry_point in sorted(entry_points(group=ENTRY_POINTS), key=lambda each: each.name):
        try:
            found.append(_installed(entry_point))
        except Exception as error:  # finding a module runs the packages above it
            leave_out(entry_point.name, error)
    return tuple(found)


def leave_out(name: str, reason: Exception) -> None:
    """A broken package must not stop the runs that do not need it."""
    warnings.warn(f"Left out the installed plug-in {name!r}: {reason}", stacklevel=2)


def _installed(entry_point: EntryPoint) -> SourcePlugin:
    module, top = find_spec(entry_point.module), find_spec(entry_point.module.partition(".")[0])
    if module is None or top is None or module.origin is None:
        raise InputError(f"its module {entry_point.module} is missing. Install it again.")
    root = Path(next(iter(top.submodule_search_locations or ()), module.origin))
    files = sorted(root.rglob("*.py")) if root.is_dir() else [root]
    text = read_text(Path(module.origin))
    return SourcePlugin(
        entry_point.name, sha256_of(files), module.origin, text, str(root), entry_point
    )


def sha256_of(files: Iterable[Path]) -> str:
    """Of the files' bytes, one after the other."""
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


@contextmanager
def blamed(plugins: Iterable[Plugin]) -> Iterator[None]:
    """Turn an error within a plug-in's file into an InputError that shows its line.

    What plug-ins print goes to standard error, so that it cannot spoil a JSON result.
    """
    sources = [plugin for plugin in plugins if isinstance(plugin, SourcePlugin)]
    if not sources:
        yield
        return
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            for plugin in sources:
                if Path(frame.filename).is_relative_to(plugin.root):
                    raise InputError(_explained(error, frame, plugin)) from error
        raise


def _explained(error: BaseException, frame: traceback.FrameSummary, plugin: SourcePlugin) -> str:
    line = frame.line or ""
    if frame.filename == plugin.path and frame.lineno:  # the file may be on another machine
        line = plugin.source.split("\n")[frame.lineno - 1].strip()
    place = f"{frame.filename}, line {frame.lineno}, in {frame.name}"
    return f"{place}: {type(error).__name__}: {error}\n  {line[:100]}"
