"""Lets a numeric loop have one source, which runs as plain Python or as numba's machine code.

Loading numba takes about a second, so a process starts with plain Python, and switches to machine
code once it has enough work. Mark a function that Python calls with `@Compiled`, and the functions
that it calls with `@inlined` or `@subroutine`. Such code keeps its data in *tables*, which are
NumPy arrays whose rows are *records* with named fields (see `record` and `table`).

Both ways of running give bit-identical results, as long as the code follows these rules:

- It uses only indexing, `len`, `range`, arithmetic, `math`, and the fields of records.
- It allocates no array.
- It never divides by zero, which only Python refuses, and its integers fit into 64 bits.
- It does not use `**`, which Python and numba round differently. It uses `squared` for a square,
  and `math.pow` with a float exponent for any other power.
"""

import ctypes
import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, update_wrapper
from pathlib import Path
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, get_type_hints

import numpy as np

from qosdx.core.code_cache import StoredCode, fingerprint
from qosdx.core.locks import try_lock

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# Loading numba costs about this long, so a process switches after this much work as plain Python.
_WORTH_LOADING_S = 0.8
_LONGEST_COMPILE_S = 60  # A process that holds the lock for longer than this must be stuck.
# A field of this type is unsigned, so machine code need not test for a negative index at each use.
Index = Annotated[int, "never negative"]
_C_TYPES = {
    Index: ctypes.c_uint32,
    int: ctypes.c_int64,
    float: ctypes.c_double,
    bool: ctypes.c_bool,
}
# `_nrt` turns off numba's reference counting, which would take most of the time. Code that
# allocates nothing does not need it. NumPy's error model leaves out the test for division by zero.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}

_record_types: dict[np.dtype, Any] = {}  # This maps a table's dtype to its ctypes structure.
# numba has not been told of these helper functions yet. The flag says whether to inline each.
_unregistered: list[tuple[Callable[..., Any], bool]] = []
# numba's dispatchers are kept here, because machine code is freed together with its dispatcher.
_loaded: list[Any] = []
_plain_s = 0.0  # This adds up the seconds of work that the process has done as plain Python.
_projected_blocks = 0  # This counts the `with as_projected()` blocks that are open.
_is_on = False  # This is true once the process has switched to machine code.
_may_load = True  # `load_no_more` sets this to false.
_is_lock_stuck = False  # After one wait for the lock has timed out, the process waits no more.


def record(declared: type[R]) -> type[R]:
    """Return a record type with the fields of a class, for the rows of a `table`.

    Use it as a class decorator. The record type is a ctypes structure, which NumPy and numba can
    both read.

    Args:
        declared: A class whose fields are annotated as `Index`, `int`, `float` or `bool`.
    """
    kinds = get_type_hints(declared, include_extras=True)
    fields = [(name, _C_TYPES[kind]) for name, kind in kinds.items()]
    made: Any = type(declared.__name__, (ctypes.Structure,), {"_fields_": fields})
    _record_types[np.dtype(made)] = made
    return made


def table(kind: Any, rows: int) -> Any:
    """Return an array of `rows` records of the `record` type `kind`, with every field zero."""
    return np.zeros(rows, np.dtype(kind))


def copied(records: Any) -> Any:
    """Return a read-only copy of a table.

    The bytes are copied in one piece, because NumPy's own copy goes field by field and is slow.
    """
    return np.frombuffer(records.tobytes(), records.dtype)


def view(value: Any) -> Any:
    """Return a value with its arrays in the form that plain Python reads and writes fastest.

    A table becomes a ctypes array of records, and any other array a memoryview. Both share the
    array's memory, except that a read-only table is copied. Tuples and named tuples are converted
    item by item, and any other value is returned as it is.
    """
    if isinstance(value, np.ndarray):
        if value.dtype.names:
            rows = _record_types[value.dtype] * len(value)
            # ctypes accepts only a writable buffer.
            buffer = value.data if value.flags.writeable else bytearray(value.data)
            return rows.from_buffer(buffer)
        return value.data
    if hasattr(value, "_fields"):
        return type(value)(*map(view, value))
    return tuple(map(view, value)) if isinstance(value, tuple) else value


def inlined(function: F) -> F:
    """Mark a function that compiled code may call, and that numba copies into each caller.

    Returns:
        The function itself, so that Python calls it as usual.
    """
    _unregistered.append((function, True))
    return function


def subroutine(function: F) -> F:
    """Mark a function that compiled code may call, without forcing numba to inline it.

    Use this for a large function with many callers, which would take long to compile in each.

    Returns:
        The function itself, so that Python calls it as usual.
    """
    _unregistered.append((function, False))
    return function


@inlined
def squared(value: float) -> float:
    """Return the square of a value, rounded alike in plain Python and in machine code."""
    return value * value


class Compiled(Generic[P, R]):
    """A decorator that compiles a function as soon as there is enough work to make that pay.

    Every call must pass its arguments by position, with the same types and with contiguous arrays.
    To save time, none of this is checked. The machine code is made for the types of the first call
    after the switch.

    Args:
        function: A function that follows the rules in this module's docstring.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        update_wrapper(self, function)
        self._plain: Any = function
        self._machine_code: Any = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call the machine code if the process has switched, and else the plain function.

        Returns:
            The function's result, which is the same either way.
        """
        if _is_on:
            if self._machine_code is None and _may_load:
                self._machine_code = _load(self._plain, args)
            if self._machine_code is not None:
                return self._machine_code(*args)
        start = time.perf_counter()
        result = self._plain(*map(view, args))
        if not _projected_blocks:
            count_work(time.perf_counter() - start)
        return result


def expect(plain_s: float) -> None:
    """Switch to machine code at once, if the work so far and the work ahead make that pay.

    Args:
        plain_s: The seconds that the work ahead would take as plain Python.
    """
    if _plain_s + plain_s > _WORTH_LOADING_S:
        switch_on()


@contextmanager
def as_projected() -> Iterator[None]:
    """Leave the calls in this block out of the measured time of plain Python.

    Use it for work whose projected time was already given to `count_work`. The decision to switch
    then depends on the size of the work, and not on the machine's speed. A slow machine takes
    longer both for the work and for loading numba, so the best decision is the same on any machine.
    """
    global _projected_blocks
    _projected_blocks += 1
    try:
        yield
    finally:
        _projected_blocks -= 1


def count_work(plain_s: float) -> None:
    """Add seconds of work as plain Python to the total, and switch once the total is enough."""
    global _plain_s
    _plain_s += plain_s
    expect(0)  # No further work is known, so this only checks the new total.


def switch_on() -> bool:
    """Use machine code from this call on, if that is possible.

    Returns:
        Whether machine code can be used. That needs numba, without `NUMBA_DISABLE_JIT`.
    """
    global _is_on
    _is_on = _has_numba()
    return _is_on


def load_no_more() -> None:
    """Keep every function that has no machine code yet as plain Python for good.

    A server calls this, because all of its users would have to wait while it compiles.
    """
    global _may_load
    _may_load = False


@cache
def _has_numba() -> bool:
    """Return whether numba can compile in this process, and warn if it cannot be imported."""
    try:
        import numba
    except ImportError as error:
        text = f"numba cannot be loaded ({error}). The results are the same, but come slowly."
        warnings.warn(f"{text} Try: pip install numba", stacklevel=1)
        return False
    return not numba.config.DISABLE_JIT


def _load(function: Any, args: tuple[Any, ...]) -> Any:
    """Return a function's machine code for the types of `args`.

    The code is loaded if an earlier process stored it, and else it is compiled and stored. Storing
    only saves time, so a failure to store does not stop the run.
    """
    import numba
    from numba.extending import register_jitable

    while _unregistered:
        callee, is_inlined = _unregistered.pop()
        register_jitable(forceinline=is_inlined, **_OPTIONS)(callee)
    signature = tuple(map(numba.typeof, args))
    made = None
    try:
        # numba names its files after the function, so changed code gets files of its own.
        function.__qualname__ = f"{function.__name__}_{fingerprint(function, args)}"
        made = numba.njit(function, cache=True, **_OPTIONS)
        _load_or_store(made, signature)
    except Exception as error:
        # If the error is a mistake in the function itself, the last line meets and raises it again.
        reason = getattr(error, "strerror", None) or "no folder can hold it"
        _announce(
            f"Compiled code cannot be stored ({reason}), so each run compiles it again. "
            "To save that time, set NUMBA_CACHE_DIR to a writable folder with some room."
        )
    if made is None or not made.signatures:
        made = numba.njit(function, **_OPTIONS)
    _loaded.append(made)
    # This is the machine code's own entry point, which skips numba's check of the argument types.
    return made.compile(signature)


def _load_or_store(made: Any, signature: tuple[Any, ...]) -> None:
    """Give the numba dispatcher `made` its machine code, from the disk or by compiling it.

    A lock makes one of several workers compile, while the others wait and then load its code.
    """
    global _is_lock_stuck
    stored = StoredCode(Path(made.stats.cache_path), made.py_func.__qualname__)
    wait_s = 0 if _is_lock_stuck or stored.is_intact() else _LONGEST_COMPILE_S
    with try_lock(stored.lock_file, wait_s) as obstacle:
        if wait_s and isinstance(obstacle, TimeoutError):
            _is_lock_stuck = True
        if not stored.is_intact():
            _announce(
                "Compiling a part of qosdx. This happens only once after an install. "
                "All of its parts together take about two minutes."
            )
            stored.discard()
        made.compile(signature)
        if made.stats.cache_misses:
            stored.seal()


@cache
def _announce(text: str) -> None:
    """Log a warning, but each text only once in a process."""
    logging.getLogger("qosdx").warning(text)
