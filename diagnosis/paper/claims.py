"""The claims of Beck and Marx Gomez, each judged by a stated test on our measurements.

The paper prints no figure for accuracy, so the thresholds of the tests are ours.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.diagnosis.paper.experiments import KS, WRONG_LABELS_PCT, Experiments

_ACCURATE = 0.8  # A method counts as accurate from this accuracy on.
_CLEAR_GAP = 0.02  # Two accuracies count as different from this gap on.
# Growth with an exponent in this range counts as linear, since caches bend any real curve.
_LINEAR = (0.7, 1.3)
_SAME_TIME = 1.5  # Two times count as the same up to this ratio.
_KNN = "knn, k=10"


class PaperClaim(NamedTuple):
    """One claim of the paper, with its verdict.

    Attributes:
        claim: What the paper says.
        test: What must be measured for the claim to hold.
        measured: What was measured, in words.
        holds: Whether the measurement passes the test.
        topic: "accuracy" or "time".
    """

    claim: str
    test: str
    measured: str
    holds: bool
    topic: str = "accuracy"


def judge(experiments: Experiments) -> list[PaperClaim]:
    """Return the verdict on each claim, first those on accuracy and then those on time."""
    means = experiments.accuracy.groupby(["records", "method"]).mean()
    fewest, most = means.index.get_level_values("records")[[0, -1]]
    on_time = [
        *_on_knn_time(experiments.prediction),
        *_on_rule_time(experiments.prediction, experiments.discovery),
    ]
    return [
        *_on_accuracy(means.loc[most], most),
        *_on_small_sets(means.loc[fewest, "accuracy"], fewest),
        *(claim._replace(topic="time") for claim in on_time),
    ]


def finding(claims: list[PaperClaim]) -> str:
    """Return the sentences that say how many claims hold, and which do not."""
    failed = [claim.claim for claim in claims if not claim.holds]
    text = f"{len(claims) - len(failed)} of the paper's {len(claims)} claims hold here."
    return f"{text} These do not: {'; '.join(failed)}." if failed else text


def _on_accuracy(means: pd.DataFrame, records: int) -> list[PaperClaim]:
    """Return the verdicts on accuracy, from each method's means at the largest training size."""
    accuracy, at = means["accuracy"], f"at {records} records"
    loss, gap = accuracy - means["with_wrong_labels"], means["on_training"] - accuracy
    many = accuracy[[_KNN, "knn, k=15"]].max()
    return [
        PaperClaim(
            "kNN diagnoses accurately",
            f"accuracy of {_ACCURATE} {at}, with k=10",
            f"{accuracy[_KNN]:.3f}",
            accuracy[_KNN] >= _ACCURATE,
        ),
        PaperClaim(
            "Rules diagnose accurately",
            f"accuracy of {_ACCURATE} {at}",
            f"{accuracy['rules']:.3f} (a pruned tree: {accuracy['tree']:.3f})",
            accuracy["rules"] >= _ACCURATE,
        ),
        PaperClaim(
            "A k of 9 to 15 is much better than 1",
            f"k=10 or k=15 gains {_CLEAR_GAP} {at}",
            f"{many:.3f} against {accuracy['knn, k=1']:.3f}",
            many >= accuracy["knn, k=1"] + _CLEAR_GAP,
        ),
        PaperClaim(
            "Rules over-fit",
            f"from training to new records they lose {_CLEAR_GAP} more than kNN, {at}",
            f"rules lose {gap['rules']:.3f}, kNN {gap[_KNN]:.3f}",
            gap["rules"] >= gap[_KNN] + _CLEAR_GAP,
        ),
        PaperClaim(
            "kNN needs less carefully prepared records than rules",
            f"{WRONG_LABELS_PCT}% wrong labels cost rules {_CLEAR_GAP} more than kNN, {at}",
            f"rules lose {loss['rules']:.3f}, kNN {loss[_KNN]:.3f}",
            loss["rules"] >= loss[_KNN] + _CLEAR_GAP,
        ),
    ]


def _on_small_sets(accuracy: pd.Series, records: int) -> list[PaperClaim]:
    """Return the verdict on a high k, from each method's accuracy at the smallest training size."""
    best = accuracy[[f"knn, k={k}" for k in KS]].idxmax()
    return [
        PaperClaim(
            "A k too high for the training set costs accuracy",
            f"k=15 is {_CLEAR_GAP} below the best k at {records} records",
            f"{accuracy['knn, k=15']:.3f} against {accuracy[best]:.3f} ({best})",
            accuracy["knn, k=15"] <= accuracy[best] - _CLEAR_GAP,
        )
    ]


def _on_knn_time(prediction: pd.DataFrame) -> list[PaperClaim]:
    copied = prediction[prediction["kind"] == "copied"]
    scan = copied[copied["search"] == "scan"].pivot(index="records", columns="k", values="time_ms")
    fresh = prediction.query("kind == 'fresh' and search == 'index'").groupby("records")["time_ms"]
    typical, index, most = scan.median(axis=1), fresh.median(), scan.index[-1]
    spread = scan.loc[most].max() / scan.loc[most].min()
    return [
        PaperClaim(
            "kNN's time is linear in the records",
            f"a full scan grows as n^{_LINEAR[0]} to n^{_LINEAR[1]}, up to {most:,} records",
            f"n^{_exponent(typical):.2f} (our index, on fresh records: n^{_exponent(index):.2f})",
            _LINEAR[0] <= _exponent(typical) <= _LINEAR[1],
        ),
        PaperClaim(
            "kNN's time does not depend on k",
            f"the slowest k takes at most {_SAME_TIME} times the fastest, at {most:,} records",
            f"{spread:.2f} times",
            spread <= _SAME_TIME,
        ),
        PaperClaim(
            "kNN takes seconds on a large set, too long for real time",
            f"a full scan of {most:,} records takes a second",
            f"{typical[most]:.2g} ms (our index, on fresh records: {index[most]:.2g} ms)",
            typical[most] >= 1000,
        ),
    ]


def _on_rule_time(prediction: pd.DataFrame, discovery: pd.DataFrame) -> list[PaperClaim]:
    times = prediction[prediction["search"] == "rules"].merge(discovery)
    claims = []
    for kind, points in times.set_index("records").groupby("kind"):
        first, last = points.loc[500], points.iloc[-1]
        rules = f"{first['rules']:,} rules became {last['rules']:,}"
        growth, exponent = last["time_ms"] / first["time_ms"], _exponent(points["seconds"])
        claims += [
            PaperClaim(
                f"Rules predict in constant time ({kind} records)",
                f"at most {_SAME_TIME} times as long at {last.name:,} records as at 500",
                f"{growth:.2f} times, as {rules}",
                growth <= _SAME_TIME,
            ),
            PaperClaim(
                f"Rule discovery is about linear on large sets ({kind} records)",
                f"it grows as n^{_LINEAR[1]} at most, up to {last.name:,} records",
                f"n^{exponent:.2f}, up to {last['seconds']:.2g} s",
                exponent <= _LINEAR[1],
            ),
        ]
    small = _exponent(
        times.query("kind == 'copied' and records <= 1000").set_index("records")["seconds"]
    )
    quadratic = PaperClaim(
        "Rule discovery is quadratic on small sets",
        "it grows as n^1.7 at least, up to 1,000 records",
        f"n^{small:.2f}, with each feature sorted once",
        small >= 1.7,
    )
    return [*claims, quadratic]


def _exponent(time_by_size: pd.Series) -> float:
    """Return the p for which time grows as size^p, fitted over the last factor of 100 in size."""
    points = time_by_size[time_by_size.index >= time_by_size.index.max() / 100]
    return float(np.polyfit(np.log(points.index), np.log(points), 1)[0])
