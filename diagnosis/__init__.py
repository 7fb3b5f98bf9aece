"""Diagnosis: a labelled table of snapshots in, a cause with a confidence and a reason out."""

from qosdx.diagnosis.evaluation import Evaluation, evaluate
from qosdx.diagnosis.forest import ForestDiagnoser
from qosdx.diagnosis.knn import KnnDiagnoser
from qosdx.diagnosis.methods import METHODS
from qosdx.diagnosis.model import Model, load_model, train
from qosdx.diagnosis.reasons import Diagnosis
from qosdx.diagnosis.rules import RuleDiagnoser
from qosdx.diagnosis.timing import measure_latency
from qosdx.diagnosis.tree import TreeDiagnoser

__all__ = [
    "METHODS",
    "Diagnosis",
    "Evaluation",
    "ForestDiagnoser",
    "KnnDiagnoser",
    "Model",
    "RuleDiagnoser",
    "TreeDiagnoser",
    "evaluate",
    "load_model",
    "measure_latency",
    "train",
]
