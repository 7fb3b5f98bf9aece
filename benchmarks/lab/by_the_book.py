"""This script plays the lab's game as its feedback advises, and counts the rounds that it wins.

The player names each cause correctly, acts only when the run pauses, and always takes the node that
the form offers first. It has the help with the levels.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from benchmarks.support import print_table
from qosdx import InputError, generate
from qosdx.core.compiling import switch_on
from qosdx.diagnosis import train
from qosdx.lab import opening, orders
from qosdx.lab.game.play import Game, Puzzle
from qosdx.lab.game.rounds import new_round
from qosdx.lab.orders import Order
from qosdx.lab.recording import FaultSpan, Recording
from qosdx.lab.setups import LEVELS, Setup
from qosdx.lab.work import jobs
from qosdx.lab.work.lessons import TRIAL_SEEDS, USUAL_EPISODES, USUAL_METHOD
from qosdx.system.causes import HEALTHY


def play(setup: Setup) -> tuple[Recording, Game]:
    """Play a whole round."""
    recording = Recording(setup, number=1)
    game = Game(recording)
    while not recording.result:
        recording.step()
        game.update()
        while game.waiting:
            stop = game.waiting[0]
            if isinstance(stop, Puzzle):
                faults = [recording.faults[incident] for incident in stop.incidents]
                for incident, fault in zip(stop.incidents, faults, strict=True):
                    if incident not in game.revealed:
                        _counter(recording, fault, stop.alarm["node"])
                game.answer(faults[0].cause if faults else HEALTHY)
            elif isinstance(stop, FaultSpan):
                _tidy_up(recording, stop)
            _spread(recording, [recording.faults[incident] for incident in game.revealed])
            game.go_on()
    return recording, game


def _counter(recording: Recording, fault: FaultSpan, node: str) -> None:
    """Take the action that suits a fault."""
    place = recording.frames[-1].places.get(fault.target)
    if recording.kinds[fault.cause].ends_on_restart:
        with suppress(InputError):
            recording.act(Order("restart", fault.target, place.nodes[0]))
    elif fault.cause == "crash":
        for task in reversed(_residents(recording, node)):
            _send(recording, "evacuate", task, node)
    elif place and _full_demand_pct(recording, node) > 100:
        _send(recording, "replicate", fault.target, None)


def _spread(recording: Recording, known: list[FaultSpan]) -> None:
    """Move tasks off each node that lacks room for their top levels, if they fit elsewhere."""
    for node in recording.nodes:
        for task in _residents(recording, node):
            targets = orders.targets(recording.frames[-1], recording.nodes, task)
            if targets and _full_demand_pct(recording, node) > 100:
                needed_pct = 100 * recording.onlooker.tasks[task].levels[-1].cpu
                is_struck = any(f.target == task and f.end_s == math.inf for f in known)
                if (
                    not is_struck
                    and _full_demand_pct(recording, next(iter(targets))) + needed_pct <= 100
                ):
                    _send(recording, "migrate", task, node)


def _residents(recording: Recording, node: str) -> list[str]:
    """Return a node's tasks, the least valuable first."""
    tasks = [task for task, place in recording.frames[-1].places.items() if node in place.nodes]
    return sorted(tasks, key=recording.worth.__getitem__)


def _full_demand_pct(recording: Recording, node: str) -> float:
    return recording.frames[-1].full_demand_pct[recording.nodes.index(node)]


def _send(recording: Recording, kind: str, task: str, source: str | None) -> None:
    """Send a replica to the first node on offer, unless the task is busy."""
    targets = orders.targets(recording.frames[-1], recording.nodes, task)
    with suppress(InputError, StopIteration):
        recording.act(Order(kind, task, source, next(iter(targets))))


def _tidy_up(recording: Recording, ended: FaultSpan) -> None:
    place = recording.frames[-1].places.get(ended.target)
    if place and len(place.nodes) > 1:
        with suppress(InputError):
            recording.act(Order("drop_replica", ended.target, place.nodes[-1]))


def rivals(setup: Setup) -> dict[str, Setup]:
    """Return the set-ups of the managers that a round's student meets."""
    episodes = generate(setup.for_training().inputs().scenario, USUAL_EPISODES)
    found = {name: replace(setup, manager=name) for name in ("none", LEVELS, "blind", "heuristic")}
    return found | {
        "tree": replace(setup, manager="diagnosed", model=train(episodes, USUAL_METHOD))
    }


def main() -> None:
    switch_on()
    classroom = Setup.of(opening.bundled("classroom"))
    others, lost, ranks, questions = rivals(classroom), [], [], []
    for seed in TRIAL_SEEDS:
        setup = new_round(classroom, seed, is_helped=True)
        recording, game = play(setup)
        for name, other in others.items():
            same_round = replace(other, seed=seed, of_round=setup.of_round)
            game.rivals[name] = jobs.totals(same_round.inputs())
        lost.append(
            [each["utility_lost_pct"] for each in (recording.result.totals, *game.rivals.values())]
        )
        ranks.append(game.rank())
        questions.append(len(game.answers))
    means = np.mean(lost, axis=0).round(2)
    print_table("Utility lost (%)", ["by the book", *others], [means.tolist()])
    print_table(
        "Rounds by the player's rank", [*"123456"], [np.bincount(ranks, minlength=7)[1:].tolist()]
    )
    print(f"A round has {min(questions)} to {max(questions)} questions.")


if __name__ == "__main__":
    main()
