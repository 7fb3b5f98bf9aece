"""Hands long jobs to the worker processes in small pieces, and reports their progress.

A piece is one call in a worker, such as simulating one episode. Its key says what it computes.
The students of a class ask for the same episodes and runs, so results are cached by their keys and
shared among all browser tabs.
"""

import asyncio
import os
from collections.abc import Callable, Coroutine, Hashable, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import Any, TypeVar

from nicegui import background_tasks, run

from qosdx.core.errors import InputError

T = TypeVar("T")

# A job queues only this many pieces at a time, so that another tab's job need not wait for it all.
_AT_ONCE = os.cpu_count() or 1
_KEPT_PIECES = 3000  # Beyond this many, the cache drops its least recently used piece.
_pieces: dict[Hashable, asyncio.Future[Any]] = {}  # The most recently used piece comes last.


class Work:
    """The state of one background job of a tab, which the page shows as a progress bar.

    Attributes:
        doing: What the job is doing, in words, or "" while there is no job.
        share: The progress of that part of the job, from 0 to 1.
        error: The message of the `InputError` that ended the last job, or "".
    """

    def __init__(self) -> None:
        self.doing = ""
        self.share = 0.0
        self.error = ""
        self._task: asyncio.Task[None] | None = None

    def start(self, job: Coroutine[Any, Any, None]) -> None:
        """Run a coroutine in the background. It may report its progress in `doing` and `share`."""
        self.doing, self.share, self.error = "Starting", 0.0, ""
        self._task = background_tasks.create(self._follow(job))

    def cancel(self) -> None:
        """Cancel the job, if there is one."""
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
    """Return the result of `function(*arguments)`, which is called in a worker process.

    Raises:
        InputError: If the call raises any exception, whose message is kept, or the worker dies.
    """
    try:
        return await run.cpu_bound(function, *arguments)
    except run.SubprocessException as error:
        raise InputError(error.original_message) from error
    except BrokenExecutor:
        raise InputError("A worker was killed, perhaps for lack of memory. Try again.") from None


async def in_pieces(
    pieces: Sequence[tuple[Hashable, partial[T]]], what: str, work: Work
) -> list[T]:
    """Return the result of each piece, in order. The workers get a few pieces at a time.

    Args:
        pieces: The key and the call of each piece, as `shared` takes them.
        what: The words before the count in the progress report, such as "Simulating episode".
        work: The job whose progress is updated.

    Raises:
        InputError: If a piece fails.
    """
    results: list[T] = []
    for start in range(0, len(pieces), _AT_ONCE):
        work.doing = f"{what} {start + 1} of {len(pieces)}"
        work.share = start / len(pieces)
        batch = pieces[start : start + _AT_ONCE]
        results += await asyncio.gather(*(shared(key, call) for key, call in batch))
    return results


async def shared(key: Hashable, call: partial[T]) -> T:
    """Return the result of a call in a worker, which is made only once for all tabs.

    Args:
        key: A value that identifies the result. If a call with an equal key is cached or under
            way, its result is used. A call that failed is made again.
        call: The function with its arguments.

    Raises:
        InputError: If the call fails.
    """
    job = _pieces.pop(key, None)
    if job is None or (job.done() and job.exception()):
        job = asyncio.ensure_future(in_worker(call))
    _pieces[key] = job
    if len(_pieces) > _KEPT_PIECES:
        del _pieces[next(iter(_pieces))]
    # The shield keeps this tab from cancelling a piece that another tab is waiting for too.
    return await asyncio.shield(job)
