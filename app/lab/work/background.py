"""Hands long work to the worker processes in small pieces, and tells how far it has come."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Hashable, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import Any, TypeVar

from nicegui import background_tasks, run

from qosdx.core.errors import InputError

T = TypeVar("T")

_AT_ONCE = os.cpu_count() or 1  # A tab queues so many pieces, so that another tab waits for few.
_KEPT_PIECES = 3000  # A class asks for the same episodes and runs, so each is simulated once.
_pieces: dict[Hashable, asyncio.Future[Any]] = {}  # The one that was used last comes last.


class Work:
    """A tab's one long job of some kind. The page reads how it stands."""

    def __init__(self) -> None:
        self.doing = ""  # It is empty while there is no job.
        self.share = 0.0
        self.error = ""
        self._task: asyncio.Task[None] | None = None

    def start(self, job: Coroutine[Any, Any, None]) -> None:
        self.doing, self.share, self.error = "Starting", 0.0, ""
        self._task = background_tasks.create(self._follow(job))

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def _follow(self, job: Coroutine[Any, Any, None]) -> None:
        try:
            await job
        except InputError as error:
            self.error = str(error)
        finally:
            self.doing = ""


async def in_worker(function: Callable[..., T], *arguments: Any) -> T:
    """Its result from another process. Raises InputError with the message of any failure."""
    try:
        return await run.cpu_bound(function, *arguments)
    except run.SubprocessException as error:
        raise InputError(error.original_message) from error
    except BrokenExecutor:
        raise InputError("A worker was killed, perhaps for lack of memory. Try again.") from None


async def in_pieces(
    pieces: Sequence[tuple[Hashable, partial[T]]], what: str, work: Work
) -> list[T]:
    """Return the result of each call. Calls with the same key are made once, for all tabs."""
    results: list[T] = []
    for start in range(0, len(pieces), _AT_ONCE):
        work.doing, work.share = f"{what} {start + 1} of {len(pieces)}", start / len(pieces)
        batch = pieces[start : start + _AT_ONCE]
        results += await asyncio.gather(*(shared(key, call) for key, call in batch))
    return results


async def shared(key: Hashable, call: partial[T]) -> T:
    """Return the result of a call in a worker, which is made once for each key."""
    job = _pieces.pop(key, None)
    if job is None or (job.done() and job.exception()):
        job = asyncio.ensure_future(in_worker(call))
    _pieces[key] = job
    if len(_pieces) > _KEPT_PIECES:
        del _pieces[next(iter(_pieces))]
    return await asyncio.shield(job)  # Another tab may be waiting for it too.
