"""This script times `predict_one` against scikit-learn, faiss and onnxruntime, on one thread.

Our diagnosers start from an unscaled row and return a cause. The kNN peers have less to do: they
are given a scaled row, and faiss only has to return the neighbours. The script needs the `bench`
extra.
"""

import math
from collections.abc import Callable, Iterator

import faiss
import numpy as np
import onnxruntime
import pandas as pd
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.support import DATA, has_data, print_table
from qosdx.diagnosis import KnnDiagnoser, TreeDiagnoser
from qosdx.diagnosis.evaluation.timing import hold_out, query_rows, resized, times_ms
from qosdx.diagnosis.learners.forest import ForestDiagnoser
from qosdx.diagnosis.snapshots import Snapshots
from qosdx.scenarios import generate, load_scenario

SIZES = (500, 10_000, 100_000)
TREE_SIZE, TREES = 10_000, 100
K, QUERIES, ROUNDS = 9, 100, 5


def tables() -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each data set with its name. In the last one, most of the features are noise."""
    yield "reference", generate(load_scenario("reference"), episodes=100, seed=1000)
    if has_data():
        for name in ("nezha", "petshop"):
            yield name, pd.read_csv(DATA / "faults" / f"{name}_train.csv")
    rng = np.random.default_rng(0)
    cause = rng.integers(0, 8, 130_000)
    values = rng.normal(size=(len(cause), 35))
    values[:, :5] += rng.normal(0, 3, (8, 5))[cause]
    yield "30 of 35 features noise", pd.DataFrame(values).assign(cause=cause)


def medians_us(*contenders: tuple[Callable, np.ndarray]) -> np.ndarray:
    """Return each contender's median time for one query, in microseconds.

    A contender is a function and its queries. The contenders take turns for several rounds, and
    each one's fastest round counts.
    """
    rounds = [[np.median(times_ms(*contender)) for contender in contenders] for _ in range(ROUNDS)]
    return 1000 * np.min(rounds, axis=0)


def knn_row(values: np.ndarray, causes: np.ndarray, queries: np.ndarray) -> list[str]:
    ours, scaler = KnnDiagnoser(K).fit(values, causes), MinMaxScaler().fit(values)
    points, scaled = scaler.transform(values), scaler.transform(queries)
    peer, flat = KNeighborsClassifier(K).fit(points, causes), faiss.IndexFlatL2(values.shape[1])
    flat.add(points.astype(np.float32))
    ours_us, peer_us, flat_us = medians_us(
        (ours.predict_one, queries),
        (peer.predict, scaled[:, None]),
        (lambda row: flat.search(row, K), scaled[:, None].astype(np.float32)),
    )
    # Our answer counts as the same if no other cause has more of scikit-learn's votes. The two
    # sides break ties differently, so comparing their predictions directly would be too strict.
    votes = peer.predict_proba(scaled)
    chosen = np.searchsorted(peer.classes_, [ours.predict_one(row) for row in queries])
    same = np.mean(votes[np.arange(len(votes)), chosen] == votes.max(axis=1))
    ratios = (f"{other / ours_us:.1f}" for other in (peer_us, flat_us))
    return [f"{ours_us:.1f}", f"{peer_us:.0f}", f"{flat_us:.0f}", *ratios, f"{same:.0%}"]


def tree_row(values: np.ndarray, causes: np.ndarray, queries: np.ndarray) -> list[str]:
    ours, peer = TreeDiagnoser().fit(values, causes), DecisionTreeClassifier().fit(values, causes)
    ours_us, peer_us = medians_us((ours.predict_one, queries), (peer.predict, queries[:, None]))
    return [f"{ours_us:.2f}", f"{peer_us:.0f}", f"{peer_us / ours_us:.0f}"]


def forest_row(values: np.ndarray, causes: np.ndarray, queries: np.ndarray) -> list[str]:
    """Time our forest against one in onnxruntime, and return the table cells.

    The peer's forest is grown by scikit-learn with our settings, so that its trees are as deep as
    ours.
    """
    ours = ForestDiagnoser(TREES).fit(values, causes)
    grown = RandomForestClassifier(
        TREES, max_features=math.ceil(0.3 * values.shape[1]), max_samples=4000, random_state=0
    ).fit(values, np.unique(causes, return_inverse=True)[1])
    rows = queries[:, None].astype(np.float32)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = to_onnx(grown, rows[0], options={"zipmap": False}).SerializeToString()
    peer = onnxruntime.InferenceSession(model, options)
    ours_us, peer_us = medians_us(
        (ours.predict_one, queries), (lambda row: peer.run(["label"], {"X": row}), rows)
    )
    return [f"{ours_us:.1f}", f"{peer_us:.1f}", f"{peer_us / ours_us:.1f}"]


def main() -> None:
    faiss.omp_set_num_threads(1)
    knn, tree, forest = [], [], []
    for name, table in tables():
        seen, unseen = hold_out(Snapshots.of(table), seed=0)
        queries = query_rows(unseen, QUERIES, seed=0)
        for size in SIZES:
            records = resized(seen, size, seed=0)
            task = (records.values.to_numpy(), records.causes, queries)
            described = [name, queries.shape[1], f"{size:,}{' (jittered)' * (size > len(seen))}"]
            knn.append(described + knn_row(*task))
            if size == TREE_SIZE:
                tree.append(described + tree_row(*task))
                forest.append(described + forest_row(*task))
    data = ["snapshots", "features", "records"]
    times = ["ours (µs)", "scikit-learn (µs)"]
    rest = ["faiss flat (µs)", "times scikit-learn", "times faiss", "same answer"]
    print_table(f"kNN, k = {K}: median time for one snapshot", [*data, *times, *rest], knn)
    print_table("Tree: median time for one snapshot", [*data, *times, "times scikit-learn"], tree)
    header = [*data, "ours (µs)", "onnxruntime (µs)", "times onnxruntime"]
    print_table(f"Forest of {TREES} trees: median time for one snapshot", header, forest)


if __name__ == "__main__":
    main()
