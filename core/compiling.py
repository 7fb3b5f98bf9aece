"""One source for numeric loops, which runs as plain Python or compiled by numba.

Loading numba takes about a second, so a process starts plain, and switches once it has enough
work. Both ways give the same bits, as long as the code sticks to indexing, `len`, `range`,
arithmetic, `math`, and the fields of records. It may allocate no array. The two ways round `**`
differently, so such code uses `squared`, or `math.pow` with another float exponent.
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

_WORTH_LOADING_S = 0.8  # of work as plain Python: about what loading numba costs
_LONGEST_COMPILE_S = 60  # A process that holds the lock for longer than this must be stuck.
Index = Annotated[int, "never negative"]  # which spares machine code a test at each use
_C_TYPES = {
    Index: ctypes.c_uint32,
    int: ctypes.c_int64,
    float: ctypes.c_double,
    bool: ctypes.c_bool,
}
# Without allocations there is nothing to count references to, which would take most of the time.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}

_record_types: dict[np.dtype, Any] = {}
_unregistered: list[tuple[Callable[..., Any], bool]] = []  # The flag says whether to inline it.
_loaded: list[Any] = []  # machine code lives only as long as numba's object for it
_plain_s = 0.0
_projected_blocks = 0  # So many blocks of `as_projected` are open.
_is_on = False
_may_load = True
_is_lock_stuck = False


def record(declared: type[R]) -> type[R]:
    """Turns a class of Index, int, float and bool fields into the rows of a `table`."""
    kinds = get_type_hints(declared, include_extras=True)
    fields = [(name, _C_TYPES[kind]) for name, kind in kinds.items()]
    made: Any = type(declared.__name__, (ctypes.Structure,), {"_fields_": fields})
    _record_types[np.dtype(made)] = made
    return made


def table(kind: Any, rows: int) -> Any:
    """An array of records, all zero."""
    return np.zeros(rows, np.dtype(kind))


def copied(records: Any) -> Any:
    """Return a read-only copy of a table. NumPy's own copies each field in turn, which is slow."""
    return np.frombuffer(records.tobytes(), records.dtype)


def view(value: Any) -> Any:
    """Arrays, also inside a named tuple, as plain Python reads and writes them fastest."""
    if isinstance(value, np.ndarray):
        if value.dtype.names:
            rows = _record_types[value.dtype] * len(value)
            return rows.from_buffer(value.data if value.flags.writeable else bytearray(value.data))
        return value.data
    if hasattr(value, "_fields"):
        return type(value)(*map(view, value))
    return tuple(map(view, value)) if isinstance(value, tuple) else value


def inlined(function: F) -> F:
    """Marks a function that compiled ones may call. Python calls it as it is."""
    _unregistered.append((function, True))
    return function


def subroutine(function: F) -> F:
    """The same for a large function with many callers, which would take long to compile in each."""
    _unregistered.append((function, False))
    return function


@inlined
def squared(value: float) -> float:
    return value * value


class Compiled(Generic[P, R]):
    """Marks a function that Python calls, with arrays, and that is compiled when that pays.

    Every call must pass the same types, and contiguous arrays: to save time, none is checked.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        update_wrapper(self, function)
        self._plain: Any = function
        self._machine_code: Any = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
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
    """Switch now, if work is ahead that would take long enough as plain Python."""
    if _plain_s + plain_s > _WORTH_LOADING_S:
        switch_on()


@contextmanager
def as_projected() -> Iterator[None]:
    """Do work that `count_work` has counted already, whatever time it takes on this machine.

    On a slow machine loading numba is slow too, so it would pay no more than on a quick one.
    """
    global _projected_blocks
    _projected_blocks += 1
    try:
        yield
    finally:
        _projected_blocks -= 1


def count_work(plain_s: float) -> None:
    """Count seconds of work as plain Python, and switch once there has been enough of it."""
    global _plain_s
    _plain_s += plain_s
    expect(0)


def switch_on() -> bool:
    """Use machine code from now on. Returns whether that is possible."""
    global _is_on
    _is_on = _has_numba()
    return _is_on


def load_no_more() -> None:
    """Let each function that has no machine code yet run as plain Python from now on.

    This is for a server, all of whose users would have to wait while it compiles.
    """
    global _may_load
    _may_load = False


@cache
def _has_numba() -> bool:
    try:
        import numba
    except ImportError as error:
        text = f"numba cannot be loaded ({error}). The results are the same, but come slowly."
        warnings.warn(f"{text} Try: pip install numba", stacklevel=1)
        return False
    return not numba.config.DISABLE_JIT


def _load(function: Any, args: tuple[Any, ...]) -> Any:
    """The function's machine code: stored by an earlier process, or compiled now and stored.

    Storing only saves time, so none of its failures stops the run.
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
    except Exception as error:  # A mistake in the code itself is raised again below.
        reason = getattr(error, "strerror", None) or "no folder can hold it"
        _announce(
            f"Compiled code cannot be stored ({reason}), so each run compiles it again. "
            "To save that time, set NUMBA_CACHE_DIR to a writable folder with some room."
        )
    if made is None or not made.signatures:
        made = numba.njit(function, **_OPTIONS)
    _loaded.append(made)
    return made.compile(signature)


def _load_or_store(made: Any, signature: tuple[Any, ...]) -> None:
    """Fill numba's object `made`. Of several workers, one compiles and the others wait for it."""
    global _is_lock_stuck
    stored = StoredCode(Path(made.stats.cache_path), made.py_func.__qualname__)
    wait_s = 0 if _is_lock_stuck or stored.is_intact() else _LONGEST_COMPILE_S
    with try_lock(stored.lock_file, wait_s) as obstacle:
        if wait_s and isinstance(obstacle, TimeoutError):
            _is_lock_stuck = True
        if not stored.is_intact():
            _announce("Compiling a part of qosdx, once after each install. All take about 2 min.")
            stored.discard()
        made.compile(signature)
        if made.stats.cache_misses:
            stored.seal()


@cache
def _announce(text: str) -> None:
    """Once a process."""
    logging.getLogger("qosdx").warning(text)
