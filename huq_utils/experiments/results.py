"""Every method's scores and AUC-RC, computed from run records."""

from collections.abc import Sequence
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from huq_utils.arrays import as_numbers, require_same_rows
from huq_utils.experiments.cache import cached
from huq_utils.experiments.opinions import find_margins, word_margins
from huq_utils.experiments.record import Record, RecordError, load_records
from huq_utils.metrics import auc_rc
from huq_utils.uncertainty import HUQ, SCORES, BaseScores, Combination
from huq_utils.uncertainty.combination import MIX_INPUTS
from huq_utils.uncertainty.registry import hybrid_bases

METHODS = ("SR", "Entropy", "MD", "DDU", "RDE", "HUQ-MD", "HUQ-DDU", "HUQ-RDE")
_PARAMETERS = ("alpha", "beta", "gamma")
_READERS: dict[str, Any] = {
    "logits": Record.logits,
    "predictions": Record.predictions,
    "margins": word_margins,
}


def method_score(record: Record, method: str, split: str = "test") -> np.ndarray:
    """One score per row of a split; larger is more uncertain.

    ``method`` is a score of the registry or of ``record.own_scores``, ``HUQ-`` before one, ``Mix``
    (see ``Combination``), ``Toxicity`` (the log-odds of the toxic classes), or for SelectiveNet
    ``Selector``.
    """
    if method in record.own_scores:
        scores = as_numbers(record.own_scores[method](record, split), method)
        require_same_rows(**{method: scores, f"the {split} split": record.table(split).index})
        return scores
    if method in SCORES:
        if (column := SCORES[method].column) is None:
            return _computed(record, method, split)
        if column not in record.table(split):
            why = "" if record.run.settings.feature_scores else ": it ran without feature_scores"
            raise RecordError(f"{record.run.name} has no {method} for its {split} rows{why}")
        return record.table(split)[column].to_numpy(np.float64)
    if bases := hybrid_bases(method):
        huq = HUQ(**tuned_parameters(record, *bases)).set_params(ranks=record.run.settings.ranks)
        huq.fit(*(method_score(record, name, "validation") for name in bases))
        return huq.uncertainty(*(method_score(record, name, split) for name in bases))
    if method == "Mix":
        mix = Combination(method).fit(
            *base_scores(record, "validation"), record.errors("validation")
        )
        return mix.uncertainty(*base_scores(record, split))
    if method == "Selector" and "selector" in record.table(split):
        # One minus it would round the firmly rejected rows into a tie.
        return -record.table(split)["selector"].to_numpy(np.float64)
    if method == "Toxicity" and (toxic := record.info["data"]["toxic_labels"]):
        logits = record.logits(split)
        return logsumexp(logits[:, toxic], axis=1) - logsumexp(np.delete(logits, toxic, 1), axis=1)
    known = ", ".join([*SCORES, *record.own_scores])
    raise ValueError(f"{record.run.name} has no method {method!r}; use {known}, or HUQ- before one")


def _computed(record: Record, name: str, split: str) -> np.ndarray:
    """A score of the registry that needs no features, and so has no column."""
    scores = BaseScores([name])

    def inputs(split: str) -> dict[str, Any]:
        return {need: _READERS[need](record, split) for need in SCORES[name].needs}

    given = inputs(split)
    if SCORES[name].tuner is None:
        return scores.score(**given)[name].to_numpy(copy=True)
    tuning, labels = inputs("validation"), record.table("validation")["label"].to_numpy()
    return cached(
        lambda: scores.tune(labels, **tuning).score(**given)[name].to_numpy(copy=True),
        *(name, labels, *tuning.values(), *given.values()),
    )


def has_method(record: Record, method: str) -> bool:
    """Whether the record has the columns, and any word margins, that a method is made from."""
    names = MIX_INPUTS if method == "Mix" else hybrid_bases(method) or [method]
    scores = [SCORES[name] for name in names if name in SCORES]
    if any("margins" in score.needs for score in scores) and not all(
        find_margins(record, split) for split in ("validation", "test")
    ):
        return False
    return all(score.column is None or score.column in record.table() for score in scores)


def tuned_parameters(
    record: Record, epistemic: str = "MD", aleatoric: str = "SR"
) -> dict[str, Any]:
    """The alpha, beta and gamma of ``fit_huq``. The search is done once for all pages."""
    validation, ranks = _validation(record, epistemic, aleatoric), record.run.settings.ranks

    def search() -> np.ndarray:
        huq = _tuned_once(validation.tobytes(), ranks)
        return np.array([huq.alpha_, huq.beta_, huq.gamma_])

    return dict(zip(_PARAMETERS, cached(search, "tuning", validation, ranks).tolist(), strict=True))


def base_scores(record: Record, split: str) -> tuple[pd.DataFrame, np.ndarray]:
    """What a ``Combination`` takes: a column for each base score, and the predictions."""
    scores = {name: method_score(record, name, split) for name in MIX_INPUTS}
    return pd.DataFrame(scores), record.predictions(split)


def fit_huq(record: Record, epistemic: str = "MD", aleatoric: str = "SR", **options: Any) -> HUQ:
    """HUQ tuned on the record's validation rows, with its profile's ranks unless told otherwise."""
    validation, ranks = _validation(record, epistemic, aleatoric), record.run.settings.ranks
    if options:
        options.setdefault("ranks", ranks)
        return HUQ(**options).fit(*validation)
    return deepcopy(_tuned_once(validation.tobytes(), ranks))


def _validation(record: Record, epistemic: str, aleatoric: str) -> np.ndarray:
    scores = [method_score(record, name, "validation") for name in (epistemic, aleatoric)]
    return np.array([*scores, record.errors("validation")], dtype=np.float64)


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
            if has_method(record, method)
        ]
    return pd.DataFrame(rows)


def load_results(directory: Path | str | None = None) -> pd.DataFrame:
    """``dataset, profile, model, seed, method, auc_rc, n, accuracy`` for a folder of records.

    None means the shipped ones. The methods are the paper's, and ``HUQ-Opinion`` where a record
    has word margins. HUQ is tuned on each record's validation rows. Raises ``RecordError`` if the
    folder has no records, or a damaged one.
    """
    return results_table(load_records(directory), [*METHODS, "HUQ-Opinion"])


def huq_variant(record: Record, huq: HUQ, epistemic: str = "MD", **changes: Any) -> np.ndarray:
    """The test scores of a tuned HUQ, with some of alpha, beta, gamma or ranks changed."""
    chosen = HUQ(huq.alpha_, huq.beta_, huq.gamma_, huq.ranks)
    varied = chosen.set_params(**changes).fit(huq.epistemic_, huq.aleatoric_)
    return varied.uncertainty(method_score(record, epistemic), method_score(record, "SR"))
