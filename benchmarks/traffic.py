"""The share of harmless comments that is published unseen, under the same promise on misses."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from mapie.risk_control import BinaryClassificationController
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate, train_test_split
from sklearn.pipeline import make_pipeline, make_union

from benchmarks.pools import TITLES, draw, embedding_once, pool, published
from benchmarks.timing import Row
from huq_utils import SelectiveClassifier, certify_threshold

HEADER = [
    "data, labels, `--miss`",
    "`huq fit`",
    "TF-IDF with MAPIE",
    "the same, fixed sequence",
    "TF-IDF, cross-validated",
]
SETTINGS = {"jigsaw_sample": [(600, 0.1), (3000, 0.05)]}
USUAL, N_DRAWS, N_NEW = [(600, 0.05), (3000, 0.05)], 5, 3000


def count(texts: pd.Series) -> Any:
    hashing: dict[str, Any] = {"n_features": 2**17, "alternate_sign": False, "norm": None}
    words = HashingVectorizer(ngram_range=(1, 2), **hashing)
    runs = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 5), **hashing)
    return make_union(words, runs).transform(texts)


def tfidf() -> Any:
    regression = LogisticRegression(C=10, class_weight="balanced", solver="liblinear", dual=True)
    return make_pipeline(TfidfTransformer(sublinear_tf=True), regression)


def by_mapie(counts: Any, toxic: np.ndarray, new: Any, miss: float) -> Iterator[float]:
    """Half of the labels train. MAPIE controls the recall by its default test, and by its best."""
    rows, held, labels, truth = train_test_split(
        counts, toxic, test_size=0.5, stratify=toxic, random_state=0
    )
    model = tfidf().fit(rows, labels)
    for method in ("bonferroni_holm", "fixed_sequence"):
        controller = BinaryClassificationController(
            np.asarray, "recall", 1 - miss, confidence_level=0.95, fwer_method=method
        ).calibrate(model.predict_proba(held), truth)
        refused = controller.best_predict_param is None
        yield 0.0 if refused else 1 - controller.predict(model.predict_proba(new)).mean()


def by_folds(counts: Any, toxic: np.ndarray, new: Any, miss: float) -> float:
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    fits = cross_validate(tfidf(), counts, toxic, cv=folds, return_estimator=True)["estimator"]
    margins = np.empty(len(toxic))
    for model, (_, held) in zip(fits, folds.split(counts, toxic), strict=True):
        margins[held] = model.decision_function(counts[held])
    limit = certify_threshold(margins, toxic, miss=miss, toxic=toxic).threshold
    mean = np.mean([model.decision_function(new) for model in fits], axis=0)
    return 0.0 if limit is None else float(np.mean(mean <= limit))


def measure() -> Iterator[Row]:
    means = []
    for name, title in TITLES.items():
        rows = pool(name).reset_index(drop=True)
        counts = count(rows["text"])
        for n_labels, miss in SETTINGS.get(name, USUAL):
            shares = []
            for seed in range(N_DRAWS):
                known, rest = draw(rows, n_labels, seed)
                new = rest[:N_NEW].query("toxic == 0")
                given = counts[known.index], known["toxic"].to_numpy(), counts[new.index], miss
                with embedding_once(), warnings.catch_warnings(action="ignore"):
                    ours = SelectiveClassifier(progress=False).fit(known["text"], known["toxic"])
                    share = published(ours, new["text"], miss=miss).mean()
                    shares.append([share, *by_mapie(*given), by_folds(*given)])
            means.append(np.mean(shares, axis=0))
            ends = zip(means[-1], np.min(shares, axis=0), np.max(shares, axis=0), strict=True)
            cells = [f"{mean:.0%} ({100 * low:.0f}–{100 * high:.0f})" for mean, low, high in ends]
            yield [f"{title}, {n_labels:,}, {miss}", *cells]
    yield ["mean", *(f"{share:.1%}" for share in np.mean(means, axis=0))]
