"""Runs an experiment's calls on a Dask cluster, for `Workers`.

Every worker must have exactly the qosdx source and the NumPy version of this process, or it could
give other numbers. So each worker is checked before the work, and again at each call.
"""

import logging
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from queue import Empty, SimpleQueue
from typing import Any

from qosdx.core.errors import InputError, Notice
from qosdx.scenarios.versions import exact_version

_CONNECT_TIMEOUT_S = 10
_POLL_S = 0.5
# A worker gets this many seconds to start or to restart, unless the variable gives another time.
_WAIT_VARIABLE, _WAIT_S = "QOSDX_WORKER_WAIT_S", 30


class _WorkersGoneError(Exception):
    """The last worker has left, and no other came."""


def on_dask(
    address: str, work: Callable[..., tuple[int, Any]], calls: Sequence[tuple[Any, ...]]
) -> Iterator[tuple[int, Any]]:
    """Run `work` on a Dask cluster, once for each call.

    Args:
        address: The address of the Dask scheduler.
        work: A function that returns its call's index, with a result or an exception.
        calls: The arguments of each call.

    Yields:
        What `work` returns, as soon as each call is done. For a call that fails outside `work`, it
        is the call's index with the exception.

    Raises:
        InputError: If Dask is not installed, no scheduler answers, no worker comes, or a worker has
            other code.
        OSError: If the scheduler or all of the workers go away during the work.
    """
    wait_s = _wait_s()
    client = _connect(address)
    log = logging.getLogger("distributed.client")
    level = log.level
    # Dask's log would print a traceback beside each error that is explained below.
    log.setLevel(logging.CRITICAL)
    try:
        if not _workers_come(client, address, wait_s):
            raise InputError(_no_workers(address, wait_s))
        _check_workers(client)
        yield from _results(client, address, _submit(client, work, calls), wait_s)
    except _WorkersGoneError:
        raise OSError(_no_workers(address, wait_s)) from None
    except (OSError, CancelledError):
        raise OSError(
            f"The Dask scheduler at {address} stopped answering. Start it again, and repeat the "
            "command; a sweep has kept its finished runs."
        ) from None
    finally:
        client.close()
        log.setLevel(level)


def _wait_s() -> int:
    """Return how many seconds to wait for a worker.

    Raises:
        InputError: If the environment variable is not a whole number.
    """
    text = os.environ.get(_WAIT_VARIABLE, str(_WAIT_S))
    if not text.isdecimal():
        raise InputError(f"{_WAIT_VARIABLE} is {text!r}. Set it to whole seconds, such as 600.")
    return int(text)


def _no_workers(address: str, wait_s: int) -> str:
    return (
        f"The Dask scheduler at {address} has had no workers for {wait_s} s. Start some with "
        f"`dask worker {address}`, or wait longer by setting {_WAIT_VARIABLE}."
    )


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--cluster needs Dask. Install it: pip install 'dask[distributed]'"
        ) from None
    try:
        return Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None


def _has_workers(client: Any) -> bool:
    if client.status != "running":
        raise ConnectionError
    return bool(client.nthreads())


def _workers_come(client: Any, address: str, wait_s: int) -> bool:
    """Return whether the scheduler has a worker now, or gets one within `wait_s`."""
    if _has_workers(client):
        return True
    warnings.warn(f"Waiting up to {wait_s} s for a worker at {address}.", Notice, stacklevel=1)
    deadline = time.monotonic() + wait_s
    while time.monotonic() < deadline:
        time.sleep(_POLL_S)
        if _has_workers(client):
            return True
    return False


def _remote_functions() -> tuple[Callable[[], str], Callable[..., Any]]:
    """Return the two functions that workers run.

    They are nested because a nested function is sent as code, and not by name. So both work on a
    worker that cannot import qosdx.

    Returns:
        `complaint`, which says what is wrong with the worker's version or returns "", and `call`,
        which unpickles a function and its arguments and calls it.
    """
    wanted = exact_version()

    def complaint() -> str:
        try:
            from qosdx.scenarios.versions import exact_version
        except ImportError as error:
            return f"cannot import {wanted} ({error})"
        found = exact_version()
        return "" if found == wanted else f"has {found}, and not {wanted}"

    def call(*pickles: bytes) -> Any:
        import pickle

        text = complaint()  # This worker may have joined after the first check.
        if text:
            raise RuntimeError(f"A Dask worker {text}.")
        work, *arguments = map(pickle.loads, pickles)
        return work(*arguments)

    return complaint, call


def _check_workers(client: Any) -> None:
    """Check the version on every worker before the work begins.

    Raises:
        InputError: If a worker cannot import qosdx, or has a version that could give other numbers.
    """
    complaint, _ = _remote_functions()
    for worker, text in client.run(complaint).items():
        if text:
            raise InputError(
                f"The Dask worker at {worker} {text}. Install the same version on every worker, "
                "and restart them."
            )


def _submit(client: Any, work: Any, calls: Sequence[tuple[Any, ...]]) -> list[Any]:
    """Return a future for each call, after submitting them all.

    Arguments travel as pickled bytes, so the scheduler needs no qosdx, and no two runs share an
    object. An argument of many calls, such as the scenario, is sent only once, as the result of a
    task. Unlike scattered data, the scheduler can make that result again when a worker dies.
    """
    from cloudpickle import dumps

    _, call = _remote_functions()
    shared: dict[int, Any] = {}

    def sent(argument: Any) -> Any:
        if isinstance(argument, int):
            return dumps(argument)
        if id(argument) not in shared:
            shared[id(argument)] = client.submit(bytes, dumps(argument), pure=False)
        return shared[id(argument)]

    return [client.submit(call, *map(sent, (work, *each)), pure=False) for each in calls]


def _results(
    client: Any, address: str, futures: list[Any], wait_s: int
) -> Iterator[tuple[int, Any]]:
    """Yield each call's result as it comes.

    The wait is made in short steps, so as to notice in between if the workers or the scheduler are
    gone.

    Raises:
        _WorkersGoneError: If there has been no worker for `wait_s`.
        OSError: If the connection to the scheduler is lost.
        CancelledError: If a call was cancelled, as happens when the scheduler dies.
    """
    ended: SimpleQueue[Any] = SimpleQueue()
    waiting = {future.key: index for index, future in enumerate(futures)}
    for future in futures:
        future.add_done_callback(ended.put)
    while waiting:
        try:
            future = ended.get(timeout=_POLL_S)
        except Empty:
            if not _workers_come(client, address, wait_s):
                raise _WorkersGoneError from None
            continue
        try:
            result = future.result(timeout=_CONNECT_TIMEOUT_S)
        except TimeoutError:  # The worker that held the result has died, so Dask repeats the call.
            future.add_done_callback(ended.put)
            continue
        except (OSError, CancelledError):
            raise
        except Exception as error:
            # The worker has another version, or the call keeps killing its workers.
            result = waiting[future.key], error
        del waiting[future.key]
        yield result
