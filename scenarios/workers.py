"""Spreads independent runs over cores with joblib, or over machines with Dask."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from qosdx.formats.errors import InputError

T = TypeVar("T")
Progress = Callable[[int, int], None]

_CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class Workers:
    """`jobs` processes here (-1: one for each core), or the Dask scheduler at `cluster`."""

    jobs: int = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.jobs < 1 and self.jobs != -1:
            raise InputError(f"--jobs is {self.jobs}. Give 1 or more, or -1 for all cores.")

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
        if self.cluster:
            return _on_dask(self.cluster, work, calls)
        if self.jobs == 1 or len(calls) < 2:
            return (_attempt(index, work, *call) for index, call in enumerate(calls))
        return _on_cores(self.jobs, work, calls)


def _attempt(index: int, work: Callable[..., T], *arguments: Any) -> tuple[int, T | Exception]:
    try:
        return index, work(*arguments)
    except Exception as error:
        return index, error


def _on_cores(jobs: int, work: Any, calls: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
    from joblib import Parallel, delayed

    pool = Parallel(n_jobs=jobs, return_as="generator_unordered", max_nbytes=None)
    try:
        yield from pool(delayed(_attempt)(index, work, *call) for index, call in enumerate(calls))
    except BrokenExecutor:
        raise OSError(
            "A worker was killed, perhaps for lack of memory. Try fewer --jobs."
        ) from None


def _on_dask(
    address: str, work: Any, calls: Sequence[tuple[Any, ...]]
) -> Iterator[tuple[int, Any]]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError(
            "--cluster needs Dask. Install it: pip install 'dask[distributed]'"
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    with client:
        # A large argument is sent once, as the result of a task: unlike scattered data, the
        # scheduler can make that again when a worker dies.
        shared: dict[int, Any] = {}

        def sent(argument: Any) -> Any:
            if isinstance(argument, int | float | str | None):
                return argument
            if id(argument) not in shared:
                shared[id(argument)] = client.submit(_same, argument, pure=False)
            return shared[id(argument)]

        futures = {
            client.submit(_attempt, index, work, *map(sent, call), pure=False): index
            for index, call in enumerate(calls)
        }
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except Exception as error:  # the run killed worker after worker
                yield futures[future], error


def _same(value: T) -> T:
    return value
