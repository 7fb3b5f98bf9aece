"""An agent that learns when to restart a task and when to move one, in about two minutes.

Its policy scores each action by a few readings, with weights that all tasks share. The
cross-entropy method finds the weights: it tries random ones, and draws the next from near the best.
Run it with: python examples/agent.py
"""

from typing import Any

import gymnasium
import numpy as np
import pandas as pd

import qosdx

WEIGHTS = 6
ROUNDS, TRIED, KEPT, EPISODES = 6, 20, 5, 5
TEST_SEEDS = range(1000, 1030)  # Training uses only seeds below 1000.


def choose(env: Any, weights: np.ndarray, observation: np.ndarray, mask: np.ndarray) -> int:
    """Return the possible action with the highest score. Waiting scores 0."""
    seen = env.tables(observation)
    cpu, cpu_ratio, memory_ratio, _, inputs, *_ = seen["tasks"].T
    _, _, demand, *_ = seen["nodes"].T
    _, misses, _, _, _, lost = (seen["placement"] @ seen["nodes"]).T  # These are of its node.
    unexplained_cpu = misses * (cpu_ratio - inputs)
    restart = weights[:2] @ [unexplained_cpu, np.maximum(0, memory_ratio - 1.2)] - 1
    room = 1 - demand - cpu[:, None]  # So much is left on each node if the task moves there.
    move = (weights[2:5] @ [lost, misses, misses * cpu])[:, None] - 1
    move = move + weights[5] * np.minimum(0, room) + room / 10

    tasks, scores = len(cpu), np.full(len(mask), -np.inf)
    scores[: 1 + tasks] = 0, *restart  # `env.choices` lists the actions in this order.
    scores[1 + 2 * tasks :][: move.size] = move.ravel()
    return int(np.where(mask, scores, -np.inf).argmax())


def play(env: Any, weights: np.ndarray, seed: int) -> float:
    """Run one episode, and return the sum of its rewards."""
    (observation, info), total, is_over = env.reset(seed=seed), 0.0, False
    while not is_over:
        action = choose(env, weights, observation, info["action_mask"])
        observation, reward, _, is_over, info = env.step(action)
        total += reward
    return total


def learn(env: Any, rounds: int = ROUNDS, tried: int = TRIED) -> np.ndarray:
    """Return the learned weights, whose logarithms are searched so that they stay positive.

    All that are tried in one round meet the same episodes.
    """
    rng, mean, spread = np.random.default_rng(0), np.zeros(WEIGHTS), np.full(WEIGHTS, 1.5)
    for _ in range(rounds):
        seeds = rng.integers(1000, size=EPISODES).tolist()
        candidates = rng.normal(mean, spread, (tried, len(mean)))
        earned = [sum(play(env, np.exp(each), seed) for seed in seeds) for each in candidates]
        best = candidates[np.argsort(earned)[-KEPT:]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.1  # The margin keeps it exploring.
    return np.exp(mean)


def main() -> None:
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
