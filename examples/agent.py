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

ROUNDS, TRIED, KEPT, EPISODES = 8, 24, 6, 3
TEST_SEEDS = range(1000, 1030)  # Training uses only seeds below 1000.


def choose(env: Any, weights: np.ndarray, observation: np.ndarray, mask: np.ndarray) -> int:
    """Return the possible action with the highest score. Waiting scores 0."""
    seen = env.tables(observation)
    cpu, cpu_ratio, memory_ratio, *_ = seen["tasks"].T
    _, _, demand, *_ = seen["nodes"].T
    _, host_misses, host_demand, _, _, host_lost = (seen["placement"] @ seen["nodes"]).T
    restart = weights[:3] @ [host_misses, cpu_ratio - 1, memory_ratio - 1] + weights[3] - 1
    leave = weights[4:8] @ [host_lost, host_misses, host_demand - 1, cpu] + weights[8] - 1
    move = leave[:, None] + weights[9] * (1 - demand - cpu[:, None])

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
    """Return the learned weights. All that are tried in one round meet the same episodes."""
    rng, mean, spread = np.random.default_rng(0), np.zeros(10), np.full(10, 2.0)
    for _ in range(rounds):
        seeds = rng.integers(1000, size=EPISODES).tolist()
        candidates = rng.normal(mean, spread, (tried, len(mean)))
        earned = [sum(play(env, each, seed) for seed in seeds) for each in candidates]
        best = candidates[np.argsort(earned)[-KEPT:]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.1  # The margin keeps it exploring.
    return mean


def main() -> None:
    env = gymnasium.make("qosdx.gym:qosdx/Cluster-v0", scenario="classroom").unwrapped
    runs = qosdx.compare(env.scenario, ["blind"], seeds=len(TEST_SEEDS)).runs.to_dict("records")
    for name, weights in {"untrained": np.zeros(10), "learned": learn(env)}.items():
        for seed in TEST_SEEDS:
            play(env, weights, seed)
            runs.append({"manager": name, "seed": seed, **env.result().totals})
    found = qosdx.Comparison(pd.DataFrame(runs))
    print(found.means[["manager", "utility_lost_pct", "miss_pct", "actions"]].round(2))
    gaps = found.differences.query("baseline == 'blind' and metric == 'utility_lost_pct'")
    print(gaps.filter(regex="manager|relative").round(1))


if __name__ == "__main__":
    main()
