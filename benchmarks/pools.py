"""Labelled comments to draw from, and a way to embed each of them only once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from huq_utils import SelectiveClassifier, load_dataset, models
from huq_utils.data.same_text import text_key
from huq_utils.models.runtime import OnnxModel
from huq_utils.triage import CannotCertifyError

TITLES = {"jigsaw_sample": "Jigsaw", "toxigen": "ToxiGen", "hatexplain": "HateXplain"}
# The default's settings were chosen on a set's first rows, and all results are from the next ones.
N_DEVELOPMENT, N_REPORTED = 3000, 8000
EMBEDDINGS: dict[tuple[int, ...], Any] = {}


@cache
def pool(name: str, *, development: bool = False) -> pd.DataFrame:
    """Different ``text``s in a fixed random order, with the flag ``toxic``."""
    data = load_dataset(name)
    rows = pd.concat([data.train, data.test]).sample(frac=1, random_state=0)
    rows = rows.assign(toxic=rows["label"].isin(data.toxic_labels).astype(int))
    rows = rows[~rows["text"].map(text_key).duplicated()].reset_index(drop=True)
    return rows[:N_DEVELOPMENT] if development else rows[N_DEVELOPMENT:][:N_REPORTED]


def rated_comments() -> pd.DataFrame:
    """Civil Comments with language models' ratings. The page of benchmarks gives the source."""
    path = Path(os.environ["HUQ_DATA_DIR"], "llm_judges", "civil_comments_ratings.csv")
    return pd.read_csv(path).drop_duplicates("text").rename(columns={"label": "toxic"})


def draw(rows: pd.DataFrame, n_labels: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The labelled rows, and all the others."""
    shuffled = rows.sample(frac=1, random_state=seed)
    return shuffled[:n_labels], shuffled[n_labels:]


def published(classifier: SelectiveClassifier, texts: pd.Series, **options: Any) -> np.ndarray:
    """Flags the texts that are published. They may be of one class, so no shift counts."""
    try:
        return (
            classifier.predict(texts, empirical=True, **options)["action"].to_numpy() == "publish"
        )
    except CannotCertifyError:
        return np.zeros(len(texts), bool)


@contextmanager
def embedding_once() -> Iterator[None]:
    """The frozen encoder's outputs owe nothing to the labels, so every draw can share them."""
    run = OnnxModel.run

    def remembered(model: OnnxModel, tokens: list[list[int]], *_: Any) -> dict[str, np.ndarray]:
        if new := [ids for ids in tokens if tuple(ids) not in EMBEDDINGS]:
            EMBEDDINGS.update(zip(map(tuple, new), run(model, new)["features"], strict=True))
        features = np.array([EMBEDDINGS[tuple(ids)] for ids in tokens])
        return {"logits": features[:, :0], "features": features}

    loading = patch.object(models, "load_embedder", cache(models.load_embedder), create=True)
    with patch.object(OnnxModel, "run", remembered), loading:
        yield
