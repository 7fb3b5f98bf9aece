"""Learn to name the cause of an alarm, and measure how well a method does so.

A *snapshot* is one row of measurements, and its *cause* is the kind of fault behind it. `train`
learns a `Model` from a table of labelled snapshots. `evaluate` and `measure_latency` score methods
by accuracy and by speed. An *episode* is the run that a snapshot comes from. The snapshots of one
episode are near copies of each other, so scores come from holding out whole episodes.

A *method on series*, or `Locator`, reads no snapshots. It reads the raw time series around one
fault, an `Incident`, and ranks the parts of the system that the fault may have struck.
`evaluate_incidents` scores such methods.
"""

from qosdx.diagnosis.evaluation.accuracy import Evaluation, evaluate
from qosdx.diagnosis.evaluation.timing import measure_latency
from qosdx.diagnosis.learners.forest import ForestDiagnoser
from qosdx.diagnosis.learners.knn import KnnDiagnoser
from qosdx.diagnosis.learners.rules import RuleDiagnoser
from qosdx.diagnosis.learners.tree import TreeDiagnoser
from qosdx.diagnosis.locating.evaluation import IncidentEvaluation, evaluate_incidents
from qosdx.diagnosis.locating.folder import read_incidents
from qosdx.diagnosis.locating.incident import Incident
from qosdx.diagnosis.locating.learner import SeriesLearner
from qosdx.diagnosis.locating.locator import Locator
from qosdx.diagnosis.methods import METHODS
from qosdx.diagnosis.model import Model, load_model, train
from qosdx.diagnosis.reasons import Diagnosis

__all__ = [
    "METHODS",
    "Diagnosis",
    "Evaluation",
    "ForestDiagnoser",
    "Incident",
    "IncidentEvaluation",
    "KnnDiagnoser",
    "Locator",
    "Model",
    "RuleDiagnoser",
    "SeriesLearner",
    "TreeDiagnoser",
    "evaluate",
    "evaluate_incidents",
    "load_model",
    "measure_latency",
    "read_incidents",
    "train",
]
