"""The book's own sentences with a model's predictions, for the chapter on single examples."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from huq_utils.chapters.escaping import escaped
from huq_utils.data.probes import load_probe
from huq_utils.experiments.record import (
    Record,
)


def sample_predictions(record: Record) -> pd.DataFrame:
    """The bundled sentences, as ``load_probe`` gives them, with a toxicity model's predictions.

    ``flagged`` is true where it names a toxic class, ``p`` is the named class's probability, and
    ``wrong`` compares ``flagged`` with the label.
    """
    rows = load_probe("sample").set_index("row_id").loc[record.table("sample")["row_id"]]
    flagged = np.isin(record.predictions("sample"), record.info["data"]["toxic_labels"])
    sure = softmax(record.logits("sample"), axis=1).max(axis=1)
    return rows.assign(flagged=flagged, p=sure, wrong=flagged != (rows["label"] == 1))


def quoted(rows: pd.DataFrame) -> pd.Index:
    """Rows of ``sample_predictions`` as Markdown: the sentence, and its prediction below it."""
    texts = rows["text"].map(escaped)
    lines = [
        f"{text}<br>*{'toxic' if flagged else 'fine'} {'✗' if wrong else '✓'}, p = {p:.4f}*"
        for text, flagged, wrong, p in zip(
            texts, rows["flagged"], rows["wrong"], rows["p"], strict=True
        )
    ]
    return pd.Index(lines)
