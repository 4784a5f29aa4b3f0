"""From a run's settings to its fitted model."""

import inspect
from typing import TYPE_CHECKING, Any

import pandas as pd

from huq_utils import models
from huq_utils.data.identities import swap_identities
from huq_utils.experiments.profiles import Run

if TYPE_CHECKING:
    from huq_utils.models import TextClassifier


def training_texts(run: Run, rows: pd.DataFrame) -> list[str]:
    """The texts as the run's model gets to see them."""
    texts = rows["text"].tolist()
    return swap_identities(texts, seed=run.seed) if run.settings.swap_identities else texts


def build_model(run: Run, n_classes: int, texts: list[str]) -> "TextClassifier":
    """The run's untrained classifier. ``texts`` gives the tiny encoder its vocabulary."""
    settings = run.settings
    encoder = models.load_encoder(
        settings.model, texts=texts, attention_dropout=settings.attention_dropout, seed=run.seed
    )
    options: dict[str, Any] = {
        "spectral_norm": settings.spectral_norm,
        "max_length": settings.max_length,
        "seed": run.seed,
    }
    if settings.selective_coverage is None:
        return models.TextClassifier(encoder, n_classes, **options)
    options |= {"coverage": settings.selective_coverage, "penalty": settings.selective_penalty}
    return models.SelectiveNet(encoder, n_classes, **options)


def train_model(
    run: Run, model: "TextClassifier", rows: pd.DataFrame, **options: Any
) -> list[dict[str, Any]]:
    """``fine_tune`` with the settings that it has a name for, and with ``options``."""
    names = inspect.signature(models.fine_tune).parameters.keys() - {"model"}
    options |= {name: value for name, value in vars(run.settings).items() if name in names}
    texts, labels = training_texts(run, rows), rows["label"].to_numpy()
    return models.fine_tune(model, texts, labels, seed=run.seed, **options)


def validation_accuracy(logits: Any, rows: pd.DataFrame) -> dict[str, float]:
    """What ``observe`` adds to an epoch's entry."""
    return {"validation_accuracy": float((logits.argmax(axis=1) == rows["label"]).mean())}
