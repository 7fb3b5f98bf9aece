"""Two well-known classifiers with their libraries' default settings, as the suite has run them.

In this folder, run: qosdx benchmark --suite 1 --method classifiers:logistic_regression
"""

from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def logistic_regression() -> Any:
    """Return a logistic regression on standardised features, with enough steps to converge."""
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def xgboost() -> Any:
    """Return gradient-boosted trees on one thread. They need: pip install xgboost"""
    from xgboost import XGBClassifier

    return XGBClassifier(n_jobs=1)
