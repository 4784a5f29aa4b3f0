"""The calibration rows: what their number can prove, and what their results say of the fit."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from huq_utils.metrics.certify import best_case_miss, best_case_risk
from huq_utils.triage.classes import NO_LABEL
from huq_utils.triage.rule import Reading
from huq_utils.triage.sample import Sample
from huq_utils.uncertainty.softmax import softmax_response


def describe_best_case(rows: Sample, parts: dict[str, np.ndarray]) -> str:
    """The most that the calibration rows could certify, which is known before any training."""
    chosen, n_rows = parts["distinct"], len(parts["calibrate"])
    different = f", with {len(chosen):,} distinct texts" if len(chosen) < n_rows else ""
    said = (
        f"{n_rows:,} of the {len(rows.numbers):,} rows will calibrate{different}. At best, if none "
        f"of them is wrong, they can certify --risk {best_case_risk(len(chosen)):g}"
    )
    if rows.positive is not None:
        toxic = int((rows.numbers[chosen] == rows.positive).sum())
        said += f", and their {toxic:,} toxic rows --miss {best_case_miss(toxic):g}"
    said += ". A classifier that makes errors can promise less."
    if rows.groups.shape[1]:
        sizes = rows.groups.iloc[chosen].sum()
        said += (
            f" --each-group is held back by the smallest group, {sizes.idxmin()!r}, which has "
            f"{sizes.min():,} of those rows."
        )
    return said


def calibration_table(
    rows: Sample, parts: dict[str, np.ndarray], reading: Reading, uncertainty: np.ndarray
) -> pd.DataFrame:
    logits, chosen = reading.logits, parts["calibrate"]
    return pd.DataFrame(
        {"label": rows.numbers[chosen], "prediction": logits.argmax(axis=1)}
        | {f"p_{number}": column for number, column in enumerate(softmax(logits, axis=1).T)}
        | {"SR": softmax_response(logits=logits), "uncertainty": uncertainty}
        | {"flagged": reading.flags != "", "distinct": np.isin(chosen, parts["distinct"])}
    )


def warn_if_weak(calibration: pd.DataFrame, classes: Sequence[Any], *, paired: bool) -> None:
    """``paired`` says that the labels were matched with another system's classes."""
    from sklearn.metrics import roc_auc_score

    calibration = calibration[calibration["label"] != NO_LABEL]
    labels, predictions = calibration["label"], calibration["prediction"]
    right = labels == predictions
    # A tuned cut-off hides crossed classes from the accuracy, but not from the scores' order.
    crossed = set(labels) == {0, 1} and roc_auc_score(labels, calibration["p_1"]) < 0.4
    if crossed or right.groupby(labels).mean().mean() < 1 / len(classes):
        advice = " Are the labels paired with the model's classes or scores rightly?" * paired
        warnings.warn(
            f"The classifier does worse than chance on the calibration rows.{advice}", stacklevel=3
        )
    elif predictions.nunique() == 1:
        advice = "" if paired else " It may need more rows of the other classes, or more epochs."
        warnings.warn(
            f"The classifier predicts {classes[predictions.iloc[0]]!r} for every calibration row."
            + advice,
            stacklevel=3,
        )
