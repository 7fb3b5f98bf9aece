"""This script measures how the time of rule discovery grows with the number of noisy records.

The time is compared with n log n, and with that of scikit-learn's decision tree (CART).
"""

import time

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.support import print_table
from qosdx.diagnosis import RuleDiagnoser

SIZES = (1_000, 3_000, 10_000, 30_000, 100_000)
FEATURES, CAUSES, WRONG_LABELS, ROUNDS = 35, 8, 0.1, 3


def noisy_records(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and the causes of `count` synthetic records.

    The causes form overlapping clusters in five features, and the other features are noise. A share
    WRONG_LABELS of the labels is drawn at random.
    """
    rng = np.random.default_rng(0)
    centres, causes = rng.normal(0, 3, (CAUSES, 5)), rng.integers(0, CAUSES, count)
    values = rng.normal(size=(count, FEATURES))
    values[:, :5] += centres[causes]
    wrong = rng.random(count) < WRONG_LABELS
    return values, np.where(wrong, rng.integers(0, CAUSES, count), causes)


def cpu_s(learner: RuleDiagnoser | DecisionTreeClassifier, count: int) -> float:
    """Return the CPU seconds that `learner` takes to fit `count` noisy records."""
    records, started = noisy_records(count), time.process_time()
    learner.fit(*records)
    return time.process_time() - started


def main() -> None:
    learners = {count: RuleDiagnoser() for count in SIZES}
    seconds = np.min([[cpu_s(learners[n], n) for n in SIZES] for _ in range(ROUNDS)], axis=0)
    per_unit = seconds / (SIZES * np.log(SIZES))
    rows = [
        (
            f"{n:,}",
            f"{learners[n].n_rules_:,}",
            f"{ours:.3f}",
            f"{relative:.2f}",
            f"{cpu_s(DecisionTreeClassifier(), n):.3f}",
        )
        for n, ours, relative in zip(SIZES, seconds, per_unit / per_unit[0], strict=True)
    ]
    header = ["records", "rules", "CPU (s)", "CPU / (n log n), first row = 1", "CART's CPU (s)"]
    print_table(
        f"Rule discovery, {FEATURES} features, {WRONG_LABELS:.0%} random labels", header, rows
    )


if __name__ == "__main__":
    main()
