"""Paired intervals on the test rows of records. Below zero, the first of two is better."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from huq_utils.experiments.cache import cached
from huq_utils.experiments.record import Record, RecordError
from huq_utils.experiments.results import method_score
from huq_utils.experiments.seeds import require_repeats
from huq_utils.experiments.variants import Hybrid
from huq_utils.metrics import Interval, auc_rc
from huq_utils.metrics.bootstrap import change_interval, checked_pair, resampled_losses
from huq_utils.uncertainty import ensemble_uncertainty


def compare_scores(
    records: Sequence[Record],
    scores: Sequence[np.ndarray],
    baselines: Sequence[np.ndarray],
    *,
    rows: np.ndarray | slice = slice(None),
    **options: Any,
) -> Interval:
    """AUC-RC of ``scores`` minus that of ``baselines``, which hold one array for each record.

    ``rows`` chooses among the test rows. ``options``, such as ``relative``, go to
    ``paired_bootstrap``.
    """
    require_repeats(records)
    errors = np.array([record.errors() for record in records])[:, rows]
    first, second = np.array(scores)[:, rows], np.array(baselines)[:, rows]
    return paired_change(first, second, errors, **options)


def compare_methods(
    records: Sequence[Record], method: str, baseline: str, **options: Any
) -> Interval:
    """``compare_scores`` for two methods, by name."""
    scores, baselines = ([method_score(r, name) for r in records] for name in (method, baseline))
    return compare_scores(records, scores, baselines, **options)


def compare_with_entropy(records: Sequence[Record], epistemic: str = "MD") -> Interval:
    """The relative change in HUQ's AUC-RC when entropy takes the place of SR."""
    hybrids = [Hybrid(record, epistemic, "Entropy") for record in records]
    scores = [hybrid.scores(hybrid.varied()) for hybrid in hybrids]
    baselines = [method_score(record, f"HUQ-{epistemic}") for record in records]
    return compare_scores(records, scores, baselines, relative=True)


def compare_models(
    records: Sequence[Record],
    method: str,
    baselines: Sequence[Record],
    baseline_method: str,
    **options: Any,
) -> Interval:
    """A method on one experiment's models minus a method on another's, seed by seed.

    Each is judged on its own model's errors. Only the seeds that both have are used. Raises
    ``RecordError`` if there is none, or if the test rows differ.
    """
    first, second = paired_seeds(records, baselines)
    return paired_change(
        [method_score(record, method) for record in first],
        [method_score(record, baseline_method) for record in second],
        [record.errors() for record in first],
        baseline_errors=[record.errors() for record in second],
        **options,
    )


def ensemble_of(records: Sequence[Record], method: str = "smp") -> tuple[np.ndarray, np.ndarray]:
    """The seeds as one ensemble: its test scores, and its averaged prediction's errors."""
    require_repeats(records)
    probs = np.stack([softmax(record.logits(), axis=1) for record in records], axis=1)
    errors = probs.mean(axis=1).argmax(axis=1) != records[0].table()["label"].to_numpy()
    return ensemble_uncertainty(probs, method), errors


def compare_with_ensemble(records: Sequence[Record], method: str) -> Interval:
    """A method's AUC-RC relative to the ensemble's score, both on single members' errors.

    That is the paper's way. The ensemble itself is not resampled.
    """
    score, _ = ensemble_of(records)
    scores = [method_score(record, method) for record in records]
    return compare_scores(records, scores, [score] * len(records), relative=True)


def mean_auc_rc(scores: Any, errors: Any) -> float:
    """The mean over seeds; both arguments are seeds x rows."""
    return float(np.mean([auc_rc(*seed) for seed in zip(scores, errors, strict=True)]))


def paired_seeds(
    records: Sequence[Record], others: Sequence[Record]
) -> tuple[list[Record], list[Record]]:
    """The seeds that two experiments share. Raises ``RecordError`` for none, or other test rows."""
    partners = {record.run.seed: record for record in others}
    first = [record for record in records if record.run.seed in partners]
    second = [partners[record.run.seed] for record in first]
    if not first or _test_rows(first[0]) != _test_rows(second[0]):
        raise RecordError(
            f"{records[0].run.name} and {others[0].run.name} share no seed or test set"
        )
    require_repeats(first)
    require_repeats(second)
    return first, second


def paired_change(
    scores: Any,
    baselines: Any,
    errors: Any,
    *,
    baseline_errors: Any = None,
    relative: bool = False,
    confidence: float = 0.95,
    seed: int = 0,
    **options: Any,
) -> Interval:
    """``paired_bootstrap``, with each score resampled once however often it is compared."""
    first, second = checked_pair(scores, baselines, errors, baseline_errors)
    losses, base_losses = (seed_losses(*side, seed=seed, **options) for side in (first, second))
    return change_interval(losses, base_losses, relative=relative, confidence=confidence, seed=seed)


def seed_losses(
    scores: np.ndarray,
    errors: np.ndarray,
    *,
    coverage: float | None = None,
    n_resamples: int = 2000,
    seed: int = 0,
) -> np.ndarray:
    """``resampled_losses`` of arrays that are seeds x rows, from the cache where it has them."""
    options, losses = (coverage, n_resamples, seed), []
    for score, wrong in zip(scores, errors > 0, strict=True):
        compute = partial(resampled_losses, [score], [wrong], *options)
        losses.append(cached(compute, "losses", score, wrong, options))
    return np.vstack(losses)


def _test_rows(record: Record) -> tuple[str, list[int]]:
    return record.info["data"]["checksum"], record.table()["row_id"].tolist()
