"""Finds the parts that a scenario names, whether they are bundled or come from a plug-in.

A *part* is a manager, a detector, a fault or a scheduler, and those four words are its *kind*.
`Parts` knows which names exist, and travels with the scenario. `FreshParts` makes the objects
behind the names anew for one run, so that no run sees the state of another.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from qosdx.core.errors import InputError, suggest_part
from qosdx.rms.observe.detectors import DETECTORS, Detector
from qosdx.rms.plan.managers import MANAGERS, Manager
from qosdx.scenarios.files.contracts import made, named_fault, wrong_entry
from qosdx.scenarios.files.own import Own
from qosdx.scenarios.files.plugins import (
    MODULE_PREFIX,
    TABLES,
    Plugin,
    PluginSource,
    Tables,
    installed_plugins,
    leave_out,
    read_plugin,
)
from qosdx.sim.faults import FAULTS
from qosdx.sim.faults.fault import Fault
from qosdx.sim.schedulers import SCHEDULERS, Scheduler
from qosdx.system.causes import HEALTHY, UNKNOWN

# A scenario's keys take these kinds of name. A "cause" is the name of a fault, or "healthy".
NAMED = (*TABLES, "cause")
_BUNDLED: Tables = {
    "manager": MANAGERS,
    "detector": DETECTORS,
    "fault": FAULTS,
    "scheduler": SCHEDULERS,
}
_NO_FAULTS = (HEALTHY, UNKNOWN)  # Diagnosers answer with these, so no fault may have their names.


@dataclass(frozen=True, eq=False)
class Parts:
    """The names of the parts that a scenario can use, and the plug-ins that supply them.

    It holds the plug-ins and not the objects that they define, so it can be sent to any worker.

    Attributes:
        added: The plug-in that supplies each part that is not bundled, by the part's kind and name.
        detector: A detector passed from Python, which replaces the one that the scenario names.
        scheduler: A scheduler passed from Python, or a mapping of them by node, which replaces what
            the scenario names.
    """

    added: Mapping[tuple[str, str], Plugin] = field(default_factory=dict)
    detector: Own | None = None
    scheduler: Own | None = None

    @property
    def plugins(self) -> list[Plugin]:
        """The plug-ins that have added a part, each listed once."""
        return list(dict.fromkeys(self.added.values()))

    def names(self, kind: str) -> list[str]:
        """Return the valid names of one of the kinds in `NAMED`, with the bundled ones first."""
        if kind == "cause":
            return [*self.names("fault"), HEALTHY]
        from_plugins = [name for its_kind, name in self.added if its_kind == kind]
        return [*_BUNDLED[kind], *from_plugins]

    def check_name(self, kind: str, name: str) -> str:
        """Return `name` unchanged, after checking that a part of this kind has it.

        Raises:
            InputError: If there is no such part.
        """
        if name not in self.names(kind):
            raise InputError(f"{name!r} is not a {kind}. {suggest_part(name, self.names(kind))}")
        return name

    def with_plugin(self, plugin: Plugin) -> "Parts":
        """Return a copy that also has a plug-in's parts. The plug-in is run once to find them.

        A plug-in whose code is already among these parts is ignored.

        Raises:
            InputError: If the plug-in fails to run or has no parts, or one of its parts is not
                valid or has a name that is taken.
        """
        if any(plugin.sha256 == known.sha256 for known in self.plugins):
            return self
        added = dict(self.added)
        source = plugin.path or "The plug-in"
        for kind, table in plugin.tables().items():
            if not isinstance(table, Mapping):
                raise InputError(f'{source}: {TABLES[kind]} must be a dict, as in {{"mine": ...}}.')
            for name, part in table.items():
                problem = self._wrong_name(kind, name) or wrong_entry(kind, part)
                if problem:
                    raise InputError(f"{source}: {TABLES[kind]}[{name!r}] {problem}")
                added[kind, name] = plugin
        if len(added) == len(self.added):
            raise InputError(f"{source} has no parts. Give it one of {', '.join(TABLES.values())}.")
        return replace(self, added=added)

    def fresh(self) -> "FreshParts":
        """Return a new source of the part objects, for one run."""
        return FreshParts(self)

    def _wrong_name(self, kind: str, name: object) -> str:
        """Return why a new part cannot have this name, or an empty text if it can."""
        if not isinstance(name, str) or not name or name != name.strip():
            return "needs a name: text, without spaces around it."
        other = self.added.get((kind, name))
        if other:
            return f"has a name that the plug-in {other.name} has taken. Rename one."
        if name in _BUNDLED[kind] or (kind == "fault" and name in _NO_FAULTS):
            return "has a name that qosdx has taken. Rename it."
        return ""


def parts_with(plugins: Iterable[PluginSource]) -> Parts:
    """Return the bundled parts, those of installed packages, and those of `plugins`.

    Raises:
        InputError: If one of `plugins` cannot be read or is not valid.
    """
    parts = _installed_parts()
    for source in plugins:
        parts = parts.with_plugin(read_plugin(source))
    return parts


@cache
def _installed_parts() -> Parts:
    """Return the bundled parts and those of installed packages. A broken package gets a warning."""
    parts = Parts()
    for plugin in installed_plugins():
        try:
            parts = parts.with_plugin(plugin)
        except (InputError, AttributeError) as error:
            leave_out(plugin.name, error)
    return parts


class FreshParts:
    """The part objects for one run, which share no state with those of any other run.

    A plug-in is run anew when the first of its parts is needed. Each method that takes a name
    raises `InputError` if there is no such part, or if the part is not valid.

    Args:
        parts: The names and plug-ins from which the objects are made.
    """

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._tables: dict[Plugin, Tables] = {}
        self._copies: dict[tuple[str, str], Any] = {}

    def manager(self, name: str) -> Manager | None:
        """Return a new manager of this name, or None for the manager "none"."""
        if self._parts.check_name("manager", name) in MANAGERS:
            return MANAGERS[name].make()
        return made("manager", self._get("manager", name))

    def detector(self, name: str) -> Callable[[], Detector]:
        """Return the class or function that makes the detector of this name.

        The manager calls it at the start, and again whenever a change signal resets the detector.
        """
        return self._get("detector", name)

    def scheduler(self, name: str) -> Scheduler:
        """Return the scheduler of this name. All nodes that name it share the one object."""
        return self._get("scheduler", name)

    def fault(self, name: str) -> Fault:
        """Return the fault of this name, whose `cause` is that name."""
        return self._get("fault", name)

    def countermeasures(self) -> dict[str, tuple[str, ...]]:
        """Return the kinds of action that counter each fault, for the faults that declare any."""
        faults = map(self.fault, self._parts.names("fault"))
        return {each.cause: tuple(each.countermeasures) for each in faults if each.countermeasures}

    def _get(self, kind: str, name: str) -> Any:
        """Return a bundled part, or this run's own copy of a plug-in's part."""
        if name in _BUNDLED[kind]:
            return _BUNDLED[kind][name]
        if (kind, name) not in self._copies:
            plugin = self._parts.added[kind, self._parts.check_name(kind, name)]
            if plugin not in self._tables:
                self._tables[plugin] = plugin.tables()
            part = self._tables[plugin][kind][name]
            # Running the plug-in renews only what its own file defines. An object whose class is
            # defined elsewhere may be shared with other runs, so it is copied.
            if not type(part).__module__.startswith(MODULE_PREFIX):
                part = Own(part).copy()
            if kind == "fault":
                part = named_fault(part, name)
            elif kind == "scheduler" and isinstance(part, type):
                part = part()
            self._copies[kind, name] = part
        return self._copies[kind, name]
