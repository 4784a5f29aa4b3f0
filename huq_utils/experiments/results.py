"""Every method's scores and AUC-RC, computed from run records."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from huq_utils.experiments.record import Record, RecordError, load_records
from huq_utils.metrics import auc_rc
from huq_utils.uncertainty import HUQ, Combination, entropy, softmax_response

METHODS = ("SR", "Entropy", "MD", "DDU", "RDE", "HUQ-MD", "HUQ-DDU", "HUQ-RDE")
_FROM_LOGITS: dict[str, Callable[..., np.ndarray]] = {"SR": softmax_response, "Entropy": entropy}
_STORED = {
    "MD": "md",
    "DDU": "ddu",
    "RDE": "rde",
    "MD-unit": "md_unit",
    "MD-relative": "md_relative",
    "KNN": "knn_distance",
    "KNN-disagreement": "knn_disagreement",
}


def method_score(record: Record, method: str, split: str = "test") -> np.ndarray:
    """One score per row of a split; larger is more uncertain.

    ``method`` is one of ``METHODS``, ``MD-unit``, ``MD-relative``, ``KNN``,
    ``KNN-disagreement``, ``HUQ-`` before any base score, ``Mix`` (see ``Combination``),
    ``Toxicity`` (the log-odds of the toxic classes), or for SelectiveNet ``Selector``.
    """
    if method in _FROM_LOGITS:
        return _FROM_LOGITS[method](logits=record.logits(split))
    if method in _STORED:
        if not record.run.settings.feature_scores:
            raise RecordError(f"{record.run.name} has no {method}: it ran without feature_scores")
        return record.table(split)[_STORED[method]].to_numpy(np.float64)
    if method == "Selector" and "selector" in record.table(split):
        # One minus it would round the firmly rejected rows into a tie.
        return -record.table(split)["selector"].to_numpy(np.float64)
    if method == "Toxicity" and (toxic := record.info["data"]["toxic_labels"]):
        logits = record.logits(split)
        return logsumexp(logits[:, toxic], axis=1) - logsumexp(np.delete(logits, toxic, 1), axis=1)
    if method == "Mix":
        mix = Combination(method).fit(
            *base_scores(record, "validation"), record.errors("validation")
        )
        return mix.uncertainty(*base_scores(record, split))
    if method.startswith("HUQ-"):
        epistemic = method.removeprefix("HUQ-")
        return fit_huq(record, epistemic).uncertainty(
            method_score(record, epistemic, split), method_score(record, "SR", split)
        )
    known = ", ".join([*_FROM_LOGITS, *_STORED])
    raise ValueError(f"{record.run.name} has no method {method!r}; use {known}, or HUQ- before one")


def base_scores(record: Record, split: str) -> tuple[pd.DataFrame, np.ndarray]:
    """What a ``Combination`` takes: a column for each base score, and the predictions."""
    scores = {name: method_score(record, name, split) for name in Combination("Mix").inputs}
    return pd.DataFrame(scores), record.predictions(split)


def fit_huq(record: Record, epistemic: str = "MD", aleatoric: str = "SR", **options: Any) -> HUQ:
    """HUQ tuned on the record's validation rows, with its profile's ranks unless told otherwise."""
    scores = [method_score(record, name, "validation") for name in (epistemic, aleatoric)]
    validation = np.array([*scores, record.errors("validation")], dtype=np.float64)
    ranks = record.run.settings.ranks
    if options:
        options.setdefault("ranks", ranks)
        return HUQ(**options).fit(*validation)
    return deepcopy(_tuned_once(validation.tobytes(), ranks))


@lru_cache(maxsize=256)
def _tuned_once(validation: bytes, ranks: Any) -> HUQ:
    """A chapter asks for one hybrid many times. The key is the values, since tables can change."""
    return HUQ(ranks=ranks).fit(*np.frombuffer(validation).reshape(3, -1))


def results_table(records: Sequence[Record], methods: Sequence[str] = METHODS) -> pd.DataFrame:
    """A row for each record and each of the methods that it has, on the test rows."""
    rows = []
    for record in records:
        run, errors = record.run, record.errors()
        rows += [
            {
                "dataset": run.dataset,
                "profile": run.profile,
                "model": run.settings.model,
                "seed": run.seed,
                "method": method,
                "auc_rc": auc_rc(method_score(record, method), errors),
                "n": len(errors),
                "accuracy": 1 - errors.mean(),
            }
            for method in methods
            if run.settings.feature_scores or method in _FROM_LOGITS
        ]
    return pd.DataFrame(rows)


def load_results(directory: Path | str | None = None) -> pd.DataFrame:
    """``dataset, profile, model, seed, method, auc_rc, n, accuracy`` for a folder of records.

    None means the shipped ones. Nothing here is stored: HUQ is tuned again on each record's
    validation rows. Raises ``RecordError`` if the folder has no records, or a damaged one.
    """
    return results_table(load_records(directory))


def huq_variant(record: Record, huq: HUQ, epistemic: str = "MD", **changes: Any) -> np.ndarray:
    """The test scores of a tuned HUQ, with some of alpha, beta, gamma or ranks changed."""
    chosen = HUQ(huq.alpha_, huq.beta_, huq.gamma_, huq.ranks)
    varied = chosen.set_params(**changes).fit(huq.epistemic_, huq.aleatoric_)
    return varied.uncertainty(method_score(record, epistemic), method_score(record, "SR"))
