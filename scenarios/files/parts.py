"""The managers, detectors, faults and schedulers that a scenario can name: bundled, or a user's."""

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

NAMED = (*TABLES, "cause")  # the kinds of name that a scenario's keys take
_BUNDLED: Tables = {
    "manager": MANAGERS,
    "detector": DETECTORS,
    "fault": FAULTS,
    "scheduler": SCHEDULERS,
}
_NO_FAULTS = (HEALTHY, UNKNOWN)  # Diagnosers answer with these, so no fault may have their names.


@dataclass(frozen=True, eq=False)
class Parts:
    """The tables of names. They hold no part itself, so they can be sent to any worker."""

    added: Mapping[tuple[str, str], Plugin] = field(default_factory=dict)  # by kind and name
    # Passed from Python, in place of those that the scenario names:
    detector: Own | None = None
    scheduler: Own | None = None

    @property
    def plugins(self) -> list[Plugin]:
        """Those that have added a name."""
        return list(dict.fromkeys(self.added.values()))

    def names(self, kind: str) -> list[str]:
        """The names of one of the kinds in `NAMED`, the bundled ones first."""
        if kind == "cause":
            return [*self.names("fault"), HEALTHY]
        return [*_BUNDLED[kind], *(name for its_kind, name in self.added if its_kind == kind)]

    def check_name(self, kind: str, name: str) -> str:
        """The name, if there is such a part. Raises InputError otherwise."""
        if name not in self.names(kind):
            raise InputError(f"{name!r} is not a {kind}. {suggest_part(name, self.names(kind))}")
        return name

    def with_plugin(self, plugin: Plugin) -> "Parts":
        """These and the plug-in's. It is run once, and InputError tells what is wrong with it."""
        if any(plugin.sha256 == known.sha256 for known in self.plugins):
            return self
        added = dict(self.added)
        source = plugin.path or "The plug-in"
        for kind, table in plugin.tables().items():
            if not isinstance(table, Mapping):
                raise InputError(f'{source}: {TABLES[kind]} must be a dict, as in {{"mine": ...}}.')
            for name, part in table.items():
                if problem := self._wrong_name(kind, name) or wrong_entry(kind, part):
                    raise InputError(f"{source}: {TABLES[kind]}[{name!r}] {problem}")
                added[kind, name] = plugin
        if len(added) == len(self.added):
            raise InputError(f"{source} has no parts. Give it one of {', '.join(TABLES.values())}.")
        return replace(self, added=added)

    def fresh(self) -> "FreshParts":
        """The parts themselves, for one run."""
        return FreshParts(self)

    def _wrong_name(self, kind: str, name: object) -> str:
        if not isinstance(name, str) or not name or name != name.strip():
            return "needs a name: text, without spaces around it."
        if other := self.added.get((kind, name)):
            return f"has a name that the plug-in {other.name} has taken. Rename one."
        if name in _BUNDLED[kind] or (kind == "fault" and name in _NO_FAULTS):
            return "has a name that qosdx has taken. Rename it."
        return ""


def parts_with(plugins: Iterable[PluginSource]) -> Parts:
    """The bundled parts, those of installed packages, and those of `plugins`."""
    parts = _installed_parts()
    for source in plugins:
        parts = parts.with_plugin(read_plugin(source))
    return parts


@cache
def _installed_parts() -> Parts:
    parts = Parts()
    for plugin in installed_plugins():
        try:
            parts = parts.with_plugin(plugin)
        except (InputError, AttributeError) as error:
            leave_out(plugin.name, error)
    return parts


class FreshParts:
    """Parts that no other run has touched. A plug-in is run when one of its parts is first used."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._tables: dict[Plugin, Tables] = {}
        self._copies: dict[tuple[str, str], Any] = {}

    def manager(self, name: str) -> Manager | None:
        """A new manager; None for the one named "none"."""
        if self._parts.check_name("manager", name) in MANAGERS:
            return MANAGERS[name].make()
        return made("manager", self._get("manager", name))

    def detector(self, name: str) -> Callable[[], Detector]:
        """What makes the detector, at the start and after each change signal."""
        return self._get("detector", name)

    def scheduler(self, name: str) -> Scheduler:
        """The scheduler, which all nodes that name it share."""
        return self._get("scheduler", name)

    def fault(self, name: str) -> Fault:
        """The fault, whose `cause` is this name."""
        return self._get("fault", name)

    def countermeasures(self) -> dict[str, tuple[str, ...]]:
        """Return the kinds of action that suit each fault, of those faults that name any."""
        faults = map(self.fault, self._parts.names("fault"))
        return {each.cause: tuple(each.countermeasures) for each in faults if each.countermeasures}

    def _get(self, kind: str, name: str) -> Any:
        if name in _BUNDLED[kind]:
            return _BUNDLED[kind][name]
        if (kind, name) not in self._copies:
            plugin = self._parts.added[kind, self._parts.check_name(kind, name)]
            if plugin not in self._tables:
                self._tables[plugin] = plugin.tables()
            part = self._tables[plugin][kind][name]
            if not type(part).__module__.startswith(MODULE_PREFIX):  # it is not made anew
                part = Own(part).copy()
            if kind == "fault":
                part = named_fault(part, name)
            elif kind == "scheduler" and isinstance(part, type):
                part = part()
            self._copies[kind, name] = part
        return self._copies[kind, name]
