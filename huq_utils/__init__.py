"""Hybrid Uncertainty Quantification for text classifiers. A larger score means more uncertain.

Importing this loads neither torch nor transformers; training lives in ``huq_utils.models``.
"""

from huq_utils.data import find_identities, load_dataset, load_probe
from huq_utils.experiments import Experiment, load_experiment, load_records, load_results
from huq_utils.metrics import (
    auc_rc,
    bias_report,
    certify_threshold,
    counterfactual_gap,
    paired_bootstrap,
    pinned_auc,
    review_by_group,
    risk_coverage,
)
from huq_utils.triage import SelectiveClassifier
from huq_utils.uncertainty import (
    DDU,
    HUQ,
    RDE,
    ErrorMix,
    Mahalanobis,
    Neighbours,
    SecondOpinion,
    ensemble_uncertainty,
    entropy,
    softmax_response,
)

__all__ = [
    "DDU",
    "HUQ",
    "RDE",
    "ErrorMix",
    "Experiment",
    "Mahalanobis",
    "Neighbours",
    "SecondOpinion",
    "SelectiveClassifier",
    "auc_rc",
    "bias_report",
    "certify_threshold",
    "counterfactual_gap",
    "ensemble_uncertainty",
    "entropy",
    "find_identities",
    "load_dataset",
    "load_experiment",
    "load_probe",
    "load_records",
    "load_results",
    "paired_bootstrap",
    "pinned_auc",
    "review_by_group",
    "risk_coverage",
    "softmax_response",
]
