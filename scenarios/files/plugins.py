"""Reads and runs plug-ins, which supply a user's managers, detectors, faults and schedulers.

A plug-in lists these *parts* in *tables*, which are dictionaries from names to parts, such as
`MANAGERS = {"mine": Mine}`. It is a file, a module of an installed package, or a mapping of tables
that a program passes.

A plug-in's file is kept as source text. So it can be sent to a machine that lacks the file, and can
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
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from qosdx.core.errors import InputError
from qosdx.formats.text import read_text
from qosdx.scenarios.files.own import Own

ENTRY_POINTS = "qosdx.plugins"  # An installed package declares its plug-in in this group.
# For each kind of part, this is the name of the dictionary in which a plug-in lists them.
TABLES = {
    "manager": "MANAGERS",
    "detector": "DETECTORS",
    "fault": "FAULTS",
    "scheduler": "SCHEDULERS",
}
MODULE_PREFIX = "qosdx_plugin_"  # The module in which a plug-in runs has a name that starts so.
_LARGEST_FILE = 10_000_000  # This limit is in bytes.

Tables = dict[str, Mapping[str, Any]]  # For each kind of part, this holds the parts by name.


@dataclass(frozen=True, eq=False)
class SourcePlugin:
    """A plug-in with source text: a file, or the module that a package's entry point names.

    Attributes:
        name: The file's name, or the entry point's.
        sha256: The hash of all of the plug-in's Python files.
        path: The path of its main file.
        source: The text of that file.
        others: The rest of its code: its package's folder, or the modules beside it that it
            imports.
        entry_point: The entry point of an installed plug-in, and None for a file.
    """

    name: str
    sha256: str
    path: str
    source: str
    others: tuple[Path, ...]
    entry_point: EntryPoint | None = None

    def tables(self) -> Tables:
        """Run the source in a new module, and return its parts.

        Returns:
            The parts by kind and then by name. A kind that the plug-in lacks has an empty table.

        Raises:
            InputError: If the source is not valid Python, raises an error, or would import another
                module in place of one that lies beside it.
        """
        module = ModuleType(MODULE_PREFIX + self.sha256[:12])
        module.__file__ = self.path
        sys.modules[module.__name__] = module  # A dataclass looks its module up there.
        if self.entry_point is None:
            self._reach_helpers()
        # An installed module must know its package, or its relative imports would fail.
        elif Path(self.path).stem == "__init__":
            module.__package__ = self.entry_point.module
        else:
            module.__package__ = self.entry_point.module.rpartition(".")[0]
        with blamed([self]):
            exec(self._compiled(), vars(module))
        # An entry point such as "package.module:object" names an object that holds the tables.
        holder: Any = module
        if self.entry_point and self.entry_point.attr:
            for attribute in self.entry_point.attr.split("."):
                holder = getattr(holder, attribute)
        return {kind: getattr(holder, table, {}) for kind, table in TABLES.items()}

    def holds(self, file: str) -> bool:
        """Return whether the file at this path is part of the plug-in's code."""
        return file == self.path or any(Path(file).is_relative_to(each) for each in self.others)

    def _reach_helpers(self) -> None:
        """Let the plug-in import its helpers, which are the modules in its own folder.

        Raises:
            InputError: If another module has a helper's name. Python holds only one module of each
                name, so the plug-in would silently get the wrong one.
        """
        folder = str(Path(self.path).parent)
        if folder not in sys.path:
            sys.path.append(folder)  # The folder comes last, so that its modules hide no library.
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
    """A plug-in that a Python program passes as a mapping, such as {"DETECTORS": {"wary": Wary}}.

    Attributes:
        given: The mapping of tables.
        name: What messages call the plug-in.
        path: Always None, since there is no file.
        entry_point: Always None, since the plug-in is not installed.
    """

    given: Own
    name = "from Python"
    path = None
    entry_point = None

    @property
    def sha256(self) -> str:
        """The hash of the code and the state of the parts."""
        return self.given.sha256

    def tables(self) -> Tables:
        """Return a deep copy of the parts, by kind and then by name."""
        given = self.given.copy()
        return {kind: given.get(table, {}) for kind, table in TABLES.items()}


Plugin = SourcePlugin | ObjectPlugin
PluginSource = str | Path | ModuleType | Mapping[str, Mapping[str, Any]]


def read_plugin(source: PluginSource) -> Plugin:
    """Return the plug-in in a file, in an imported module's file, or in a mapping of tables.

    The plug-in is not run yet.

    Raises:
        InputError: If a file cannot be read as text, or is too large.
    """
    if isinstance(source, Mapping):
        return ObjectPlugin(Own(dict(source)))
    path = Path(str(source.__file__) if isinstance(source, ModuleType) else source)
    text, file = read_text(path, max_bytes=_LARGEST_FILE), path.resolve()
    helpers = _helpers_beside(file, text)
    return SourcePlugin(path.name, _sha256_of_code([file, *helpers]), str(file), text, helpers)


def _helpers_beside(file: Path, text: str) -> tuple[Path, ...]:
    """Return the modules and packages in a file's folder that it imports, directly or not."""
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
    """Return the top-level names of the modules that a Python source imports."""
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except SyntaxError:  # The mistake is reported with its line when the source is run.
        return []
    imports = [node for node in nodes if isinstance(node, ast.Import)]
    modules = [alias.name for node in imports for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return [module.partition(".")[0] for module in modules]


def _python_files(path: Path) -> list[Path]:
    return sorted(path.rglob("*.py")) if path.is_dir() else [path]


def _sha256_of_code(paths: Iterable[Path]) -> str:
    return sha256_of(file for path in paths for file in _python_files(path))


@cache
def installed_plugins() -> tuple[SourcePlugin, ...]:
    """Return the plug-ins of installed packages, in the order of their names.

    A plug-in that cannot be found or read is left out, with a warning.
    """
    found = []
    for entry_point in sorted(entry_points(group=ENTRY_POINTS), key=lambda each: each.name):
        try:
            found.append(_installed(entry_point))
        except Exception as error:  # Finding a module runs its parent packages, which may fail.
            leave_out(entry_point.name, error)
    return tuple(found)


def leave_out(name: str, reason: Exception) -> None:
    """Warn that an installed plug-in is left out.

    This is no error, because a broken package must not stop the runs that do not need it.
    """
    warnings.warn(f"Left out the installed plug-in {name!r}: {reason}", stacklevel=2)


def _installed(entry_point: EntryPoint) -> SourcePlugin:
    """Return the plug-in that an entry point names. Its hash covers its whole top-level package.

    Raises:
        InputError: If its module is missing or cannot be read.
    """
    module = find_spec(entry_point.module)
    top = find_spec(entry_point.module.partition(".")[0])
    if module is None or top is None or module.origin is None:
        raise InputError(f"its module {entry_point.module} is missing. Install it again.")
    folders = list(top.submodule_search_locations or ())  # A single module has no folder.
    root = Path(folders[0] if folders else module.origin)
    sha256, text = _sha256_of_code([root]), read_text(Path(module.origin))
    return SourcePlugin(entry_point.name, sha256, module.origin, text, (root,), entry_point)


def sha256_of(files: Iterable[Path]) -> str:
    """Return the SHA-256 of the files' bytes, taken one file after the other."""
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


@contextmanager
def blamed(plugins: Iterable[Plugin]) -> Iterator[None]:
    """Turn an error that a plug-in's file raises in the block into an InputError with its line.

    Other errors pass unchanged. If any of the plug-ins has a file, what the block prints goes to
    standard error, so that a plug-in's prints cannot spoil a JSON result.

    Raises:
        InputError: If the block fails or exits, and a plug-in's file is in the traceback. The
            original exception is its `__cause__`.
        SystemExit: If the block exits from code that is not a plug-in's.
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
    """Return the message for a plug-in's error: its place, the exception, and the line of code."""
    line = frame.line or ""
    if frame.filename == plugin.path and frame.lineno:
        # The line is taken from the kept source, because the file may be on another machine.
        line = plugin.source.split("\n")[frame.lineno - 1].strip()
    place = f"{frame.filename}, line {frame.lineno}, in {frame.name}"
    return f"{place}: {type(error).__name__}: {error}\n  {line[:100]}"
