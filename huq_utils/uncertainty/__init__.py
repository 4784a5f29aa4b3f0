"""Uncertainty scores. Arrays in, one score per row out; a larger score means more uncertain."""

from huq_utils.uncertainty.combination import Combination
from huq_utils.uncertainty.ddu import DDU
from huq_utils.uncertainty.ensemble import ensemble_uncertainty
from huq_utils.uncertainty.huq import HUQ
from huq_utils.uncertainty.mahalanobis import Mahalanobis
from huq_utils.uncertainty.mix import ErrorMix
from huq_utils.uncertainty.neighbours import Neighbours
from huq_utils.uncertainty.opinion import SecondOpinion
from huq_utils.uncertainty.pipeline import BaseScores
from huq_utils.uncertainty.rde import RDE
from huq_utils.uncertainty.registry import SCORES, BaseScore, method_names
from huq_utils.uncertainty.softmax import entropy, softmax_response

__all__ = [
    "DDU",
    "HUQ",
    "RDE",
    "SCORES",
    "BaseScore",
    "BaseScores",
    "Combination",
    "ErrorMix",
    "Mahalanobis",
    "Neighbours",
    "SecondOpinion",
    "ensemble_uncertainty",
    "entropy",
    "method_names",
    "softmax_response",
]
