"""Checks that a user's part has the methods and attributes that its kind needs.

A *part* is a manager, a detector, a fault or a scheduler. It is checked when it is loaded or made,
so that a mistake gets a message that names the user's code. Otherwise the part would fail later,
deep inside a run.
"""

import copy
from collections.abc import Callable
from inspect import signature
from numbers import Real
from typing import Any

from qosdx.core.errors import InputError, defined_at, suggest
from qosdx.sim.faults.fault import Fault
from qosdx.system.actions import COUNTERMEASURE_KINDS

# These are the methods that each kind of part has, with the arguments that they are called with.
_METHODS: dict[str, dict[str, tuple[str, ...]]] = {
    "manager": {
        "plan": ("repository", "alarm", "first"),
        "admit": ("repository", "task"),
        "every_period": ("repository",),
    },
    "detector": {"margins": ("repository", "settings")},
    "fault": {"effects": ("cluster", "target", "size", "age_ns")},
}
# A part may lack these methods. But if it has an attribute of such a name, that must be the method.
_ALWAYS_OPTIONAL = ("every_period",)


def made(kind: str, make: Callable[[], Any]) -> Any:
    """Return a new manager or detector, after checking its methods.

    Args:
        kind: "manager" or "detector".
        make: A class or function that makes the part when it is called without arguments.

    Raises:
        InputError: If the part lacks a method of its kind, or a method takes other arguments.
    """
    part = make()
    check_methods(kind, part)
    return part


def check_methods(kind: str, part: Any, optional: tuple[str, ...] = ()) -> None:
    """Check that a part has the methods of its kind.

    Args:
        kind: "manager", "detector" or "fault".
        part: The instance to check.
        optional: The names of further methods that this part may lack.

    Raises:
        InputError: If a method is missing, or takes other arguments.
    """
    for method, arguments in _METHODS[kind].items():
        if callable(getattr(part, method, None)):
            check_takes(getattr(part, method), arguments)
        elif hasattr(part, method) or method not in optional + _ALWAYS_OPTIONAL:
            raise InputError(
                f"The {kind} {type(part).__name__} lacks the method {method}. "
                f"Add: def {method}(self, {', '.join(arguments)})"
            )


def check_takes(function: Any, arguments: tuple[str, ...]) -> None:
    """Check that a function can be called with as many positional arguments as `arguments` names.

    Raises:
        InputError: If it cannot. The message says where the function is defined.
    """
    if not _takes(function, len(arguments)):
        raise InputError(f"{defined_at(function)} must take ({', '.join(arguments)}).")


def _takes(function: Any, count: int) -> bool:
    """Return whether a function accepts `count` positional arguments, or has no known signature."""
    try:
        signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # A compiled function may have no signature, and is then trusted.
        pass
    return True


def named_fault(fault: Any, cause: str) -> Fault:
    """Return a new fault whose `cause` is the given name.

    Args:
        fault: A fault's class, which is instantiated, or an instance, which is copied.
        cause: The name that labels the fault's alarms.

    Raises:
        InputError: If the fault has no proper `effects` method.
    """
    named = fault() if isinstance(fault, type) else copy.copy(fault)
    object.__setattr__(named, "cause", cause)  # This works even on a frozen dataclass.
    check_methods("fault", named)
    return named


def cause_of(fault: Any) -> str:
    """Return the name of a fault that was passed without one: its `cause`, or its class's name."""
    fault_class = fault if isinstance(fault, type) else type(fault)
    return str(getattr(fault, "cause", fault_class.__name__))


def wrong_entry(kind: str, part: Any) -> str:
    """Return what is wrong with a part in a plug-in, or an empty text if nothing is.

    Args:
        kind: "manager", "detector", "fault" or "scheduler".
        part: The value in the plug-in's dictionary of that kind, such as `MANAGERS`.

    Returns:
        The rest of a sentence that begins with the entry's name, followed by the remedy.
    """
    is_factory = isinstance(part, type) or kind in ("manager", "detector")
    if kind != "fault" and not callable(part):
        if kind == "scheduler":
            return "must be a function of (task, level, release_ns)."
        return f"is an instance. Give its class, {type(part).__name__}, so that each run gets one."
    if is_factory and not _takes(part, 0):
        return "needs arguments. Give them defaults, or use functools.partial."
    return _wrong_fault(part) if kind == "fault" else ""


def _wrong_fault(fault: Any) -> str:
    """Return what is wrong with a fault's class or attributes, or an empty text if nothing is."""
    fault_class = fault if isinstance(fault, type) else type(fault)
    if Fault not in fault_class.__mro__:
        return "must be an instance of a subclass of qosdx.sim.Fault."
    if getattr(fault, "strikes", None) not in ("task", "node", "link", "cluster"):
        return 'needs strikes = "task", "node", "link" or "cluster".'
    sizes = fault.sizes
    is_pair = isinstance(sizes, tuple | list) and len(sizes) == 2
    is_pair_of_numbers = is_pair and all(isinstance(size, Real) for size in sizes)
    if not is_pair_of_numbers or not sizes[0] <= sizes[1] <= fault.size_limit:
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
