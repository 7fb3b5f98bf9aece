"""Hands long work to the worker processes in small pieces, and tells how far it has come."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd
from nicegui import background_tasks, run

from qosdx.core.errors import InputError
from qosdx.lab import jobs
from qosdx.lab.setups import Setup
from qosdx.scenarios import Scenario
from qosdx.scenarios.experiments.episodes import run_episode
from qosdx.scenarios.experiments.training import require_alarms

T = TypeVar("T")

USUAL_METHOD, USUAL_EPISODES, USUAL_K = "tree", 60, 9
_TRAINING_SEED, _TEST_SEED = 0, 1000  # as in all our experiments
_AT_ONCE = os.cpu_count() or 1  # episodes in the queue, so that another tab's job waits for few
_KEPT_EPISODES = 1000  # a class trains on the same ones, so they are simulated once
_episodes: dict[tuple[str, int, int], asyncio.Future[pd.DataFrame]] = {}  # the last used last


class Work:
    """A tab's one long job of some kind. The page reads how it stands."""

    def __init__(self) -> None:
        self.doing = ""  # empty while there is none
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


async def train(setup: Setup, method: str, episodes: int, k: int, work: Work) -> jobs.Trained:
    """Learn from so many episodes, and test on half as many others."""
    scenario, tested = setup.for_training(), episodes // 2
    wanted = [(_TRAINING_SEED, number) for number in range(episodes)]
    wanted += [(_TEST_SEED, number) for number in range(tested)]
    text = scenario.to_toml()
    tables: list[pd.DataFrame] = []
    for start in range(0, len(wanted), _AT_ONCE):
        work.doing, work.share = (
            f"Simulating episode {start + 1} of {len(wanted)}",
            start / len(wanted),
        )
        batch = wanted[start : start + _AT_ONCE]
        tables += await asyncio.gather(*(_episode(scenario, text, *each) for each in batch))
    work.doing, work.share = "Learning and testing", 1.0
    seen, unseen = (
        require_alarms(pd.concat(part, ignore_index=True), scenario)
        for part in (tables[:episodes], tables[episodes:])
    )
    return await in_worker(jobs.learn, seen, unseen, method, k)


async def _episode(scenario: Scenario, text: str, seed: int, number: int) -> pd.DataFrame:
    key = text, seed, number
    job = _episodes.pop(key, None)
    if job is None or (job.done() and job.exception()):
        job = asyncio.ensure_future(in_worker(run_episode, scenario, seed, number, 0))
    _episodes[key] = job
    if len(_episodes) > _KEPT_EPISODES:
        del _episodes[next(iter(_episodes))]
    return await asyncio.shield(job)  # another tab may be waiting for it too


async def run_rivals(setup: Setup, totals: dict[str, dict[str, Any]], work: Work) -> None:
    """Add to `totals` those of other managers that meet the same faults, each as it is known."""
    for manager in ("none", "blind", "heuristic", "diagnosed"):
        if manager == "diagnosed":
            tree = await train(setup, USUAL_METHOD, USUAL_EPISODES, USUAL_K, work)
            setup = replace(setup, model=tree.model)
        work.doing = f"Running the manager {manager}"
        totals[manager] = await in_worker(jobs.totals, replace(setup, manager=manager).inputs())
