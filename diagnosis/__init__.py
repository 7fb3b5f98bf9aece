"""Diagnosis: a labelled table of snapshots in, a cause with a confidence and a reason out."""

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
