"""An agent that learns when to restart a task and when to move one, in about two minutes.

Its policy scores each action by a few readings, with six weights that all tasks share. The
cross-entropy method finds the weights. In each round it tries random weights, and it draws those
of the next round from near the best ones. Run it with: python examples/agent.py
"""

from typing import Any

import gymnasium
import numpy as np
import pandas as pd

import qosdx

WEIGHTS = 6
ROUNDS = 6
TRIED = 20  # Each round tries this many candidates, which are sets of weights.
KEPT = 5  # The next round is drawn from near this many of the best candidates.
EPISODES = 5  # Each candidate plays this many episodes.
TEST_SEEDS = range(1000, 1030)  # Training uses only seeds below 1000.


def choose(env: Any, weights: np.ndarray, observation: np.ndarray, mask: np.ndarray) -> int:
    """Return the number of the possible action with the highest score.

    Waiting scores 0. A restart or a move starts at -1, so the readings must speak for it before
    it is chosen. The agent never adds or drops a replica.

    Args:
        env: The unwrapped environment.
        weights: Two weights for restarts, three for moves, and one for a move's overload.
        observation: The latest observation.
        mask: For each action, whether it is possible.
    """
    seen = env.tables(observation)
    cpu, cpu_ratio, memory_ratio, _, inputs, *_ = seen["tasks"].T
    _, _, demand, *_ = seen["nodes"].T
    # The product gives each task the row of the node that it runs on.
    _, misses, _, _, _, lost = (seen["placement"] @ seen["nodes"]).T

    # A restart suits a task that uses more CPU than its input explains, or too much memory.
    unexplained_cpu = misses * (cpu_ratio - inputs)
    excess_memory = np.maximum(0, memory_ratio - 1.2)
    restart = weights[:2] @ [unexplained_cpu, excess_memory] - 1

    # A move suits a task whose node is lost or misses deadlines, if the other node has room.
    # `room` is the share of each node's CPU that is left if the task moves there.
    urge_to_leave = weights[2:5] @ [lost, misses, misses * cpu]
    room = 1 - demand - cpu[:, None]
    overload_penalty = weights[5] * np.minimum(0, room)
    move = urge_to_leave[:, None] - 1 + overload_penalty + room / 10

    # `env.choices` has waiting, then a restart for each task, a drop for each, and the moves.
    tasks = len(cpu)
    first_move = 1 + 2 * tasks
    scores = np.full(len(mask), -np.inf)
    scores[0] = 0
    scores[1 : 1 + tasks] = restart
    scores[first_move : first_move + move.size] = move.ravel()
    return int(np.where(mask, scores, -np.inf).argmax())


def play(env: Any, weights: np.ndarray, seed: int) -> float:
    """Return the sum of the rewards that the policy with these weights earns in one episode."""
    observation, info = env.reset(seed=seed)
    total, is_over = 0.0, False
    while not is_over:
        action = choose(env, weights, observation, info["action_mask"])
        observation, reward, _, is_over, info = env.step(action)
        total += reward
    return total


def learn(env: Any, rounds: int = ROUNDS, tried: int = TRIED) -> np.ndarray:
    """Return the weights that the cross-entropy method finds.

    The search is over the logarithms of the weights, so that the weights stay positive. All
    candidates of one round play the same episodes, so that none wins by meeting easier faults.

    Args:
        env: The unwrapped environment.
        rounds: The number of rounds of the search.
        tried: The number of candidates in each round.
    """
    rng = np.random.default_rng(0)
    mean, spread = np.zeros(WEIGHTS), np.full(WEIGHTS, 1.5)
    for _ in range(rounds):
        seeds = rng.integers(1000, size=EPISODES).tolist()
        candidates = rng.normal(mean, spread, (tried, len(mean)))
        earned = []
        for candidate in candidates:
            weights = np.exp(candidate)
            earned.append(sum(play(env, weights, seed) for seed in seeds))
        best = candidates[np.argsort(earned)[-KEPT:]]
        mean = best.mean(axis=0)
        spread = best.std(axis=0) + 0.1  # The margin keeps the search from settling too early.
    return np.exp(mean)


def main() -> None:
    """Learn the weights, and compare them with waiting, with untrained weights and with `blind`."""
    env = gymnasium.make("qosdx.gym:qosdx/Cluster-v0", scenario="classroom").unwrapped
    runs = qosdx.compare(env.scenario, ["blind"], seeds=len(TEST_SEEDS)).runs.to_dict("records")
    policies = {"waiting": np.zeros(WEIGHTS), "untrained": np.ones(WEIGHTS), "learned": learn(env)}
    for name, weights in policies.items():
        for seed in TEST_SEEDS:
            play(env, weights, seed)
            runs.append({"manager": name, "seed": seed, **env.result().totals})
    found = qosdx.Comparison(pd.DataFrame(runs))
    print(found.means[["manager", "utility_lost_pct", "miss_pct", "actions"]].round(2))
    gaps = found.differences.query("baseline == 'blind' and metric == 'utility_lost_pct'")
    print(gaps.filter(regex="manager|relative").round(1))


if __name__ == "__main__":
    main()
