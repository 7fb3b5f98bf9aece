"""Spreads independent runs over cores with joblib, or over machines with Dask."""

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

_MOST_JOBS = 1024  # more than any one machine has cores


@dataclass(frozen=True)
class Workers:
    """`jobs` processes here (-1: one for each core), or the Dask scheduler at `cluster`."""

    jobs: int = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.jobs <= _MOST_JOBS and self.jobs != -1:
            raise InputError(f"--jobs is {self.jobs}. Give 1 to {_MOST_JOBS}, or -1 for all cores.")

    def map(
        self, work: Callable[..., T], calls: Sequence[tuple[Any, ...]], progress: Progress | None
    ) -> list[T]:
        """The results in order. The first failure is raised."""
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
        """Each call's index, with its result or its exception, as soon as it is done."""
        if self.cluster and calls:
            return on_dask(self.cluster, _attempt, [(i, work, *c) for i, c in enumerate(calls)])
        if self.jobs == 1 or len(calls) < 2:
            return (_attempt(index, work, *call) for index, call in enumerate(calls))
        return _on_cores(min(self.jobs, len(calls)), work, calls)


def _attempt(index: int, work: Callable[..., T], *arguments: Any) -> tuple[int, T | Exception]:
    """An error is returned and not raised, so that one failed run ends no other."""
    try:
        return index, work(*arguments)
    except Exception as error:
        if not isinstance(error, InputError):  # its traceback will not survive the way back
            error.add_note(_raised_at(error))
        return index, error


def _attempt_in_worker(index: int, work: Callable[..., T], *arguments: Any) -> tuple[int, Any]:
    """After its first call, a worker stops searching the libraries that it has loaded for garbage.

    That search would take a twentieth of its time.
    """
    try:
        return _attempt(index, work, *arguments)
    finally:
        if not gc.get_freeze_count():
            gc.collect()
            gc.freeze()


def _raised_at(error: Exception) -> str:
    """The innermost line of the user's own code, if there is one, and else of any."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [each for each in frames if is_the_users(each[0].f_globals.get("__name__", ""))]
    frame, line = (own or frames)[-1]
    file = frame.f_globals.get("__file__", frame.f_code.co_filename)  # code that was sent has none
    return f"({file}, line {line}, in {frame.f_code.co_name})"


def describe(error: Exception) -> str:
    """A failed run's error, with the place where it was raised."""
    return " ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())])


def _on_cores(jobs: int, work: Any, calls: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
    from joblib import Parallel, delayed

    pool = Parallel(n_jobs=jobs, return_as="generator_unordered", max_nbytes=None)
    results = pool(
        delayed(_attempt_in_worker)(index, work, *call) for index, call in enumerate(calls)
    )
    try:
        for result in results:  # noqa: UP028 - `yield from` would close it, and it would warn
            yield result
    except BrokenExecutor:
        raise OSError(
            "A worker was killed, perhaps for lack of memory. Try fewer --jobs."
        ) from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # that a failure left other runs unused
            results.close()
