"""Spreads independent runs over cores with joblib, or over machines with Dask.

The work is one function, and a *call* is one tuple of arguments for it.
"""

import gc
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from qosdx.core.errors import InputError
from qosdx.core.progress import Progress
from qosdx.scenarios.experiments.dask_cluster import on_dask
from qosdx.scenarios.files.own import is_the_users

T = TypeVar("T")

_MOST_JOBS = 1024  # No single machine has more cores than this.


@dataclass(frozen=True)
class Workers:
    """The processes or machines on which an experiment's runs are made.

    Attributes:
        jobs: The number of processes on this machine, or -1 for one on each core.
        cluster: The address of a Dask scheduler, whose workers replace those processes.

    Raises:
        InputError: If `jobs` is out of range.
    """

    jobs: int = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.jobs <= _MOST_JOBS and self.jobs != -1:
            raise InputError(f"--jobs is {self.jobs}. Give 1 to {_MOST_JOBS}, or -1 for all cores.")

    def map(
        self, work: Callable[..., T], calls: Sequence[tuple[Any, ...]], progress: Progress | None
    ) -> list[T]:
        """Return the result of `work` for each call, in the order of the calls.

        If a call fails, its exception is raised as soon as it is known.

        Args:
            work: The function to call.
            calls: The arguments of each call.
            progress: Is told of the calls done, and their total.
        """
        results: dict[int, T] = {}
        for index, result in self.as_completed(work, calls):
            if isinstance(result, Exception):
                raise result
            results[index] = result
            if progress:
                progress(len(results), len(calls))
        return [results[index] for index in range(len(calls))]

    def as_completed(
        self, work: Callable[..., T], calls: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, T | Exception]]:
        """Return an iterator over each call's index and its result or exception, as each ends."""
        if self.cluster and calls:
            return on_dask(self.cluster, _attempt, [(i, work, *c) for i, c in enumerate(calls)])
        if self.jobs == 1 or len(calls) < 2:
            return (_attempt(index, work, *call) for index, call in enumerate(calls))
        return _on_cores(min(self.jobs, len(calls)), work, calls)


def _attempt(index: int, work: Callable[..., T], *arguments: Any) -> tuple[int, T | Exception]:
    """Return a call's index with its result, or with the exception that it raised.

    The exception is returned and not raised, so that one failed run ends no other.
    """
    try:
        return index, work(*arguments)
    except Exception as error:
        if not isinstance(error, InputError):
            # A traceback is lost on the way back from another process, but a note is not.
            error.add_note(_raised_at(error))
        return index, error


def _attempt_in_worker(index: int, work: Callable[..., T], *arguments: Any) -> tuple[int, Any]:
    """Return what `_attempt` does, and freeze the worker's objects after its first call.

    The garbage collector then skips the libraries that the worker has loaded. Searching them again
    and again would take a twentieth of its time.
    """
    try:
        return _attempt(index, work, *arguments)
    finally:
        if not gc.get_freeze_count():
            gc.collect()
            gc.freeze()


def _raised_at(error: Exception) -> str:
    """Return words for where an error arose: the innermost line of the user's code, else of any."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [each for each in frames if is_the_users(each[0].f_globals.get("__name__", ""))]
    frame, line = (own or frames)[-1]
    # Code that was sent to a worker has no `__file__`.
    file = frame.f_globals.get("__file__", frame.f_code.co_filename)
    return f"({file}, line {line}, in {frame.f_code.co_name})"


def describe(error: Exception) -> str:
    """Return a failed run's error as one text, with the place where it was raised."""
    notes = getattr(error, "__notes__", ())
    return " ".join([f"{type(error).__name__}: {error}", *notes])


def _on_cores(jobs: int, work: Any, calls: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
    """Yield each call's index with its result or exception, from `jobs` processes.

    Raises:
        OSError: If a process is killed.
    """
    from joblib import Parallel, delayed

    pool = Parallel(n_jobs=jobs, return_as="generator_unordered", max_nbytes=None)
    results = pool(
        delayed(_attempt_in_worker)(index, work, *call) for index, call in enumerate(calls)
    )
    try:
        # `yield from` would close joblib's generator outside the filter below, where it warns.
        for result in results:  # noqa: UP028
            yield result
    except BrokenExecutor:
        raise OSError(
            "A worker was killed, perhaps for lack of memory. Try fewer --jobs."
        ) from None
    finally:
        # After a failure, joblib would warn that the results of the other runs were not used.
        with warnings.catch_warnings(action="ignore"):
            results.close()
