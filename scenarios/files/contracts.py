"""What each kind of part must be. A user's part is checked before it can fail far from its file."""

import copy
from collections.abc import Callable
from inspect import signature
from numbers import Real
from typing import Any

from qosdx.core.errors import InputError, defined_at, suggest
from qosdx.sim.faults.fault import Fault
from qosdx.system.actions import COUNTERMEASURE_KINDS

# Each kind's methods, with the arguments that they are given.
_METHODS: dict[str, dict[str, tuple[str, ...]]] = {
    "manager": {
        "plan": ("repository", "alarm", "first"),
        "admit": ("repository", "task"),
        "every_period": ("repository",),
    },
    "detector": {"margins": ("repository", "settings")},
    "fault": {"effects": ("cluster", "target", "size", "age_ns")},
}
_ALWAYS_OPTIONAL = ("every_period",)  # A part may lack these, but not give them another meaning.


def made(kind: str, make: Callable[[], Any]) -> Any:
    """A new manager or detector from a class or function. Raises InputError if it is none."""
    part = make()
    check_methods(kind, part)
    return part


def check_methods(kind: str, part: Any, optional: tuple[str, ...] = ()) -> None:
    """Raises InputError if a part lacks a method of its kind, or one takes other arguments."""
    for method, arguments in _METHODS[kind].items():
        if callable(getattr(part, method, None)):
            check_takes(getattr(part, method), arguments)
        elif hasattr(part, method) or method not in optional + _ALWAYS_OPTIONAL:
            raise InputError(
                f"The {kind} {type(part).__name__} lacks the method {method}. "
                f"Add: def {method}(self, {', '.join(arguments)})"
            )


def check_takes(function: Any, arguments: tuple[str, ...]) -> None:
    """Raises InputError if the function cannot be called with so many arguments."""
    if not _takes(function, len(arguments)):
        raise InputError(f"{defined_at(function)} must take ({', '.join(arguments)}).")


def _takes(function: Any, count: int) -> bool:
    try:
        signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # a compiled function, which tells no signature
        pass
    return True


def named_fault(fault: Any, cause: str) -> Fault:
    """A fault, or its class, as an instance with this cause. The one given stays as it is."""
    named = fault() if isinstance(fault, type) else copy.copy(fault)
    object.__setattr__(named, "cause", cause)  # even on a frozen dataclass
    check_methods("fault", named)
    return named


def cause_of(fault: Any) -> str:
    """The name of a fault that stands in no table: its `cause`, or else its class's name."""
    return str(
        getattr(fault, "cause", (fault if isinstance(fault, type) else type(fault)).__name__)
    )


def wrong_entry(kind: str, part: Any) -> str:
    """What is wrong with an entry of a plug-in's table, with the remedy; or nothing."""
    is_factory = isinstance(part, type) or kind in ("manager", "detector")
    if kind != "fault" and not callable(part):
        if kind == "scheduler":
            return "must be a function of (task, level, release_ns)."
        return f"is an instance. Give its class, {type(part).__name__}, so that each run gets one."
    if is_factory and not _takes(part, 0):
        return "needs arguments. Give them defaults, or use functools.partial."
    return _wrong_fault(part) if kind == "fault" else ""


def _wrong_fault(fault: Any) -> str:
    if Fault not in (fault if isinstance(fault, type) else type(fault)).__mro__:
        return "must be an instance of a subclass of qosdx.sim.Fault."
    if getattr(fault, "strikes", None) not in ("task", "node", "link", "cluster"):
        return 'needs strikes = "task", "node", "link" or "cluster".'
    sizes = fault.sizes
    is_pair = isinstance(sizes, tuple | list) and [isinstance(s, Real) for s in sizes] == [True] * 2
    if not is_pair or not sizes[0] <= sizes[1] <= fault.size_limit:
        return f"has sizes = {sizes!r}. Write (lowest, highest), within its size_limit."
    refresh_ns = fault.refresh_ns
    if refresh_ns is not None and not (isinstance(refresh_ns, int | float) and refresh_ns >= 1):
        return f"has refresh_ns = {fault.refresh_ns!r}. A second is 10**9."
    if isinstance(fault.countermeasures, str):
        return f"needs its countermeasures in a tuple: ({fault.countermeasures!r},)."
    for kind in fault.countermeasures or ():
        if kind not in COUNTERMEASURE_KINDS:
            return f"has the unknown countermeasure {kind!r}. {suggest(kind, COUNTERMEASURE_KINDS)}"
    return ""
