"""This script measures the Gymnasium environment's steps per CPU second on `classroom`.

The baseline is a loop over a `Simulation` under `blind` that reads its state after each period.
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

import gymnasium
import numpy as np

import qosdx
from benchmarks.support import print_table

ROUNDS, SEEDS = 7, range(4)
ACTING = (0.0, 0.05, 1.0)  # In this share of its steps, the agent takes a random possible action.


def in_environment(env: gymnasium.Env, acting: float, seed: int) -> int:
    """Play one episode, and return the number of its steps."""
    (_, info), rng, steps, is_over = env.reset(seed=seed), np.random.default_rng(seed), 0, False
    while not is_over:
        action = rng.choice(info["action_mask"].nonzero()[0]) if rng.random() < acting else 0
        *_, is_over, info = env.step(action)
        steps += 1
    return steps


def by_hand(scenario: qosdx.Scenario, seed: int) -> int:
    """Step through one run with the quickest public view of it, and return the number of steps."""
    simulation = qosdx.Simulation(scenario, seed=seed)
    for second in range(int(simulation.duration_s)):
        simulation.run_until(second + 1)
        simulation.state()
    return int(simulation.duration_s)


def steps_a_second(play: Callable[[int], int]) -> float:
    started = time.process_time()
    return sum(map(play, SEEDS)) / (time.process_time() - started)


def main() -> None:
    peer, rows = partial(by_hand, qosdx.load_scenario("classroom")), []
    for levels in "planner", "agent":
        env = gymnasium.make("qosdx.gym:qosdx/Cluster-v0", scenario="classroom", levels=levels)
        for acting in ACTING:
            ours = partial(in_environment, env, acting)
            rounds = [(steps_a_second(ours), steps_a_second(peer)) for _ in range(ROUNDS)]
            speed, ratio = median(own for own, _ in rounds), median(a / b for a, b in rounds)
            rows.append([levels, f"{acting:.0%}", f"{speed:,.0f}", f"{ratio:.2f}"])
    print_table("Steps a second", ["Levels by", "Acting in", "Steps", "Times the baseline"], rows)


if __name__ == "__main__":
    main()
