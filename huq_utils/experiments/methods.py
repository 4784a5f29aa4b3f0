"""Every method's scores and AUC-RC, computed from run records."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from huq_utils.arrays import as_numbers, require_same_rows
from huq_utils.experiments.opinions import find_margins, word_margins
from huq_utils.experiments.record import Record, RecordError, load_records
from huq_utils.experiments.result_cache import cached
from huq_utils.metrics.selective import auc_rc
from huq_utils.uncertainty import SCORES
from huq_utils.uncertainty.huq import HUQ
from huq_utils.uncertainty.method import Method
from huq_utils.uncertainty.registry import hybrid_bases, method_inputs

METHODS = ("SR", "Entropy", "MD", "DDU", "RDE", "HUQ-MD", "HUQ-DDU", "HUQ-RDE")
_READERS: dict[str, Any] = {
    "logits": Record.logits,
    "predictions": Record.predictions,
    "margins": word_margins,
}


def method_score(record: Record, method: str, split: str = "test") -> np.ndarray:
    """One score per row of a split; larger is more uncertain.

    ``method`` is a score of the registry or of ``record.own_scores``, ``HUQ-`` before one, ``Mix``
    (a learned blend of the base scores), or ``Toxicity`` (the log-odds of the toxic classes).
    Three more need a setting of the run: ``Checkpoints`` (``score_epochs``), ``MC dropout``
    (``dropout_passes``; test rows only) and ``Selector`` (``selective_coverage``).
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
    if hybrid_bases(method) or method == "Mix":
        bases = partial(method_score, record, split=split)
        return _tuned(record, method).uncertainty(bases, record.predictions(split))
    if method == "Checkpoints":
        return _checkpoint_average(record, split)
    if method == "MC dropout" and "dropout_smp" in record.table(split):
        return record.table(split)["dropout_smp"].to_numpy(np.float64)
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
    score = SCORES[name]

    def inputs(split: str) -> dict[str, Any]:
        return {need: _READERS[need](record, split) for need in score.needs}

    given = inputs(split)
    if score.tuner is None:
        return score.apply(None, given)
    tuning, labels = inputs("validation"), record.table("validation")["label"].to_numpy()
    return cached(
        lambda: score.apply(score.tune(labels, tuning), given),
        *(name, labels, *tuning.values(), *given.values()),
    )


def has_method(record: Record, method: str) -> bool:
    """Whether the record has the columns, and any word margins, that a method is made from."""
    if method == "Checkpoints":
        return record.run.settings.score_epochs and not record.run.settings.refit
    if method == "MC dropout":
        return "dropout_smp" in record.table()
    names = method_inputs(method) if method == "Mix" else hybrid_bases(method) or [method]
    scores = [SCORES[name] for name in names if name in SCORES]
    if any("margins" in score.needs for score in scores) and not all(
        find_margins(record, split) for split in ("validation", "test")
    ):
        return False
    return all(score.column is None or score.column in record.table() for score in scores)


def tuned_huq(record: Record, hybrid: str = "HUQ-MD") -> HUQ:
    """A hybrid as the record's validation rows tuned it, with its profile's ranks."""
    if not (bases := hybrid_bases(hybrid)):
        raise ValueError(f"{hybrid!r} has no parameters; name a hybrid, such as HUQ-MD")
    epistemic, aleatoric = (method_score(record, name, "validation") for name in bases)
    errors, ranks = record.errors("validation"), record.run.settings.ranks

    def search() -> np.ndarray:
        huq = HUQ().set_params(ranks=ranks).fit(epistemic, aleatoric, errors)
        return np.array([huq.alpha_, huq.beta_, huq.gamma_])

    chosen = cached(search, "tuning", epistemic, aleatoric, errors, ranks)
    return HUQ(*chosen.tolist()).set_params(ranks=ranks).fit(epistemic, aleatoric)


def _tuned(record: Record, method: str) -> Method:
    if hybrid_bases(method):
        return Method(method, tuned_huq(record, method))
    bases, errors = partial(method_score, record, split="validation"), record.errors("validation")
    return Method.tuned(method, HUQ(), bases, record.predictions("validation"), errors)


def _checkpoint_average(record: Record, split: str) -> np.ndarray:
    """The mean, over the epochs so far, of the log-odds against the final prediction."""
    if not has_method(record, "Checkpoints"):
        raise RecordError(
            f"{record.run.name} has no Checkpoints score. That needs the setting score_epochs; "
            "with refit, only the model of at_epoch was scored every epoch"
        )
    predicted = np.eye(len(record.label_names), dtype=bool)[record.predictions(split)]
    epochs = range(1, record.info.get("epoch", record.run.settings.epochs) + 1)
    logits = np.array([record.at_epoch(epoch).logits(split) for epoch in epochs])
    against = logsumexp(logits, axis=2, b=~predicted) - logits[:, predicted]
    return against.mean(axis=0)


def results_table(records: Sequence[Record], methods: Sequence[str] = METHODS) -> pd.DataFrame:
    """A row for each record and each of the methods that it has, on the test rows."""
    rows = []
    for record in records:
        run, errors = record.run, record.errors()
        about = {"dataset": run.dataset, "profile": run.profile, "model": run.settings.model}
        for method in filter(partial(has_method, record), methods):
            area = auc_rc(method_score(record, method), errors)
            found = {"auc_rc": area, "n": len(errors), "accuracy": 1 - errors.mean()}
            rows.append(about | {"seed": run.seed, "method": method} | found)
    return pd.DataFrame(rows)


def load_results(directory: Path | str | None = None) -> pd.DataFrame:
    """``dataset, profile, model, seed, method, auc_rc, n, accuracy`` for a folder of records.

    None means the shipped ones. The methods are the paper's, and ``HUQ-Opinion`` where a record
    has word margins. HUQ is tuned on each record's validation rows. Raises ``RecordError`` if the
    folder has no records, or a damaged one.
    """
    return results_table(load_records(directory), [*METHODS, "HUQ-Opinion"])
