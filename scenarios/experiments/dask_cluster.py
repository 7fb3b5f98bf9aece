"""Runs on a Dask cluster, whose workers must run exactly the code that runs here."""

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
_WAIT_VARIABLE, _WAIT_S = "QOSDX_WORKER_WAIT_S", 30  # time for a worker to start, or start again


class _WorkersGoneError(Exception):
    """The last worker has left, and no other came."""


def on_dask(
    address: str, work: Callable[..., tuple[int, Any]], calls: Sequence[tuple[Any, ...]]
) -> Iterator[tuple[int, Any]]:
    """What `work` returns for each call, as soon as it is done, or its index and an exception.

    Raises InputError for a cluster that cannot do the work, and OSError if it breaks down.
    """
    wait_s = _wait_s()
    client = _connect(address)
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL)  # it would print a traceback beside each error that we explain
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
    """Whether the scheduler has a worker now, or gets one within `wait_s`."""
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
    """What workers run. Nested functions are sent whole, so these two work without qosdx."""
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

        if text := complaint():  # it has joined since the start
            raise RuntimeError(f"A Dask worker {text}.")
        work, *arguments = map(pickle.loads, pickles)
        return work(*arguments)

    return complaint, call


def _check_workers(client: Any) -> None:
    """Refuse now, before the work, a worker that would give other numbers or none."""
    complaint, _ = _remote_functions()
    for worker, text in client.run(complaint).items():
        if text:
            raise InputError(
                f"The Dask worker at {worker} {text}. Install the same version on every worker, "
                "and restart them."
            )


def _submit(client: Any, work: Any, calls: Sequence[tuple[Any, ...]]) -> list[Any]:
    """Arguments travel as bytes, so the scheduler needs no qosdx, and no two runs share an object.

    A large one is sent once, as the result of a task: unlike scattered data, the scheduler can
    make that again when a worker dies.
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
    """Waits in short steps, to notice in between that the workers or the scheduler are gone."""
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
        except TimeoutError:  # its worker has died since, and it is run again
            future.add_done_callback(ended.put)
            continue
        except (OSError, CancelledError):
            raise
        except Exception as error:  # a worker of another version, or a run that kills its workers
            result = waiting[future.key], error
        del waiting[future.key]
        yield result
