"""Plug-ins: Python modules with tables of managers, detectors, faults and schedulers.

A plug-in is kept as its source text. So it can be sent to a machine that lacks the file, and can
be run anew for each simulation, which leaves no state of one run to the next.
"""

import ast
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
MODULE_PREFIX = "qosdx_plugin_"
_LARGEST_FILE = 10_000_000

Tables = dict[str, Mapping[str, Any]]  # for each kind of part, the parts by name


@dataclass(frozen=True, eq=False)
class SourcePlugin:
    """A file, or the module that an installed package's entry point names."""

    name: str
    sha256: str  # of all its Python files
    path: str
    source: str
    others: tuple[Path, ...]  # its package's folder, or the modules beside it that it imports
    entry_point: EntryPoint | None = None

    def tables(self) -> Tables:
        """Run the source in a new module. Raises InputError if that fails."""
        module = ModuleType(MODULE_PREFIX + self.sha256[:12])
        module.__file__ = self.path
        sys.modules[module.__name__] = module  # dataclasses look their module up there
        if self.entry_point is None:
            self._reach_helpers()
        elif Path(self.path).stem == "__init__":  # its relative imports need to know its package
            module.__package__ = self.entry_point.module
        else:
            module.__package__ = self.entry_point.module.rpartition(".")[0]
        with blamed([self]):
            exec(self._compiled(), vars(module))
        inner = self.entry_point.attr if self.entry_point else None
        holder = reduce(getattr, inner.split(".") if inner else (), module)
        return {kind: getattr(holder, table, {}) for kind, table in TABLES.items()}

    def holds(self, file: str) -> bool:
        """Whether a file is this plug-in's."""
        return file == self.path or any(Path(file).is_relative_to(each) for each in self.others)

    def _reach_helpers(self) -> None:
        """Let it import the modules beside it. Python holds only one module of each name."""
        if (folder := str(Path(self.path).parent)) not in sys.path:
            sys.path.append(folder)  # last, so that they hide no library
        for helper in self.others:
            found = find_spec(helper.stem) if helper.exists() else None
            if found and found.origin and not self.holds(str(Path(found.origin).resolve())):
                raise InputError(
                    f"{self.path} imports {helper.stem}, and would get {found.origin} instead of "
                    f"{helper}. Rename that one."
                )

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
    text, file = read_text(path, max_bytes=_LARGEST_FILE), path.resolve()
    helpers = _helpers_beside(file, text)
    return SourcePlugin(path.name, _sha256_of_code([file, *helpers]), str(file), text, helpers)


def _helpers_beside(file: Path, text: str) -> tuple[Path, ...]:
    """The modules and packages in the file's folder that it imports, or that those import."""
    helpers: list[Path] = []
    texts = [text]
    while texts:
        for name in _imported_names(texts.pop()):
            module, package = file.with_name(f"{name}.py"), file.with_name(name)
            helper = package if (package / "__init__.py").is_file() else module
            if helper.exists() and helper not in (file, *helpers):
                helpers.append(helper)
                texts += map(read_text, _python_files(helper))
    return tuple(helpers)


def _imported_names(text: str) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except SyntaxError:  # running it will say where
        return []
    modules = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return [module.partition(".")[0] for module in modules]


def _python_files(path: Path) -> list[Path]:
    return sorted(path.rglob("*.py")) if path.is_dir() else [path]


def _sha256_of_code(paths: Iterable[Path]) -> str:
    return sha256_of(file for path in paths for file in _python_files(path))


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
    sha256, text = _sha256_of_code([root]), read_text(Path(module.origin))
    return SourcePlugin(entry_point.name, sha256, module.origin, text, (root,), entry_point)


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
                if plugin.holds(frame.filename):
                    raise InputError(_explained(error, frame, plugin)) from error
        raise


def _explained(error: BaseException, frame: traceback.FrameSummary, plugin: SourcePlugin) -> str:
    line = frame.line or ""
    if frame.filename == plugin.path and frame.lineno:  # the file may be on another machine
        line = plugin.source.split("\n")[frame.lineno - 1].strip()
    place = f"{frame.filename}, line {frame.lineno}, in {frame.name}"
    return f"{place}: {type(error).__name__}: {error}\n  {line[:100]}"
