"""Everything in a record that needs the features or the model, which are not shipped."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.manifold import TSNE

from huq_utils.data import find_identities
from huq_utils.data.probes import load_probe
from huq_utils.experiments.profiles import Settings
from huq_utils.experiments.runner.provenance import Stopwatch
from huq_utils.uncertainty import SCORES
from huq_utils.uncertainty.ensemble import ensemble_uncertainty

_TSNE_ROWS, _STRONGEST_TERMS = 1000, 30


def feature_columns(
    features: dict[str, np.ndarray],
    labels: np.ndarray,
    predictions: dict[str, np.ndarray],
    *,
    settings: Settings,
    seeds: list[int],
    stopwatch: Stopwatch,
) -> tuple[dict[str, dict[str, np.ndarray]], dict[str, Any]]:
    """For each split of ``predictions``, every score that has a column; and the regularisation.

    The scores are fitted to ``features["train"]``. RDE is fitted once for each of the ``seeds``,
    and the further fits are kept as ``rde_seedN``, for the validation and test rows.
    """
    fits = [(name, score.column, seeds[0]) for name, score in SCORES.items() if score.column]
    fits += [("RDE", f"rde_seed{seed}", seed) for seed in seeds[1:]]
    rde = {"n_components": settings.rde_components, "kernel_width": settings.rde_width}
    columns: dict[str, dict[str, np.ndarray]] = {split: {} for split in predictions}
    estimators = {}
    for name, column, seed in fits:
        changes = rde | {"random_state": seed, "exhaustive": True} if name == "RDE" else {}
        estimators[column] = estimator = SCORES[name].estimator.clone(**changes)
        with stopwatch(f"fit/{column}"):
            estimator.fit(features["train"], labels)
        for split, predicted in predictions.items():
            if seed == seeds[0] or split in ("validation", "test"):
                given = {"features": features[split], "predictions": predicted}
                with stopwatch(f"{split}/{column}"):
                    columns[split][column] = SCORES[name].apply(estimator, given).astype(np.float32)
    ridges = {column: e.ridge_ for column, e in estimators.items() if hasattr(e, "ridge_")}
    return columns, {"ridge": ridges, "rde_robust": estimators["rde"].robust_}


def dropout_columns(logits: np.ndarray) -> dict[str, np.ndarray]:
    """MC dropout's three usual scores, from logits that are rows x passes x classes."""
    probs = softmax(logits.astype(np.float64), axis=2)
    return {
        f"dropout_{method}": ensemble_uncertainty(probs, method).astype(np.float32)
        for method in ("smp", "pv", "bald")
    }


def tsne_columns(features: dict[str, np.ndarray]) -> dict[str, dict[str, np.ndarray]]:
    """One joint t-SNE map of a sample of each split's rows; rows not drawn get NaN."""
    rng = np.random.default_rng(0)
    drawn = {split: rng.permutation(len(rows))[:_TSNE_ROWS] for split, rows in features.items()}
    sample = np.vstack([features[split][rows] for split, rows in drawn.items()])
    points = TSNE(perplexity=min(30, (len(sample) - 1) / 3), random_state=0).fit_transform(sample)
    columns = {}
    for split, rows in drawn.items():
        placed = np.full((len(features[split]), 2), np.nan, dtype=np.float32)
        placed[rows], points = points[: len(rows)], points[len(rows) :]
        columns[split] = {"tsne_x": placed[:, 0], "tsne_y": placed[:, 1]}
    return columns


def term_weights(weights: pd.Series) -> dict[str, list[dict[str, Any]]]:
    """A regression's strongest terms and its identity terms, each with its weight and rank.

    The strongest are mostly abuse, so a word is masked unless the project's own texts use it.
    """
    mild = set(re.findall("[a-z]+", " ".join(load_probe("sample")["text"]).lower()))
    terms = pd.DataFrame({"term": weights.index, "weight": weights.to_numpy().round(4)})
    terms["rank"] = terms.index + 1
    words = terms[~terms["term"].str.contains(" ")]
    identities = words[[bool(found) for found in find_identities(words["term"])]]
    mild |= set(identities["term"])

    def masked(term: str) -> str:
        return " ".join(w if w in mild else w[0] + "•" * (len(w) - 1) for w in term.split())

    strongest = terms.head(_STRONGEST_TERMS)
    return {
        "strongest": strongest.assign(term=strongest["term"].map(masked)).to_dict("records"),
        "identities": identities.to_dict("records"),
    }
