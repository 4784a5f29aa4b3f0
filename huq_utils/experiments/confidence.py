"""How training changes a model's confidence, and whether HUQ is then worth using."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from huq_utils.experiments.experiment import Experiment
from huq_utils.experiments.record import Record
from huq_utils.experiments.results import has_method, method_score
from huq_utils.metrics import auc_rc


def confident_errors(record: Record, split: str = "test", confidence: float = 0.99) -> float:
    """The share of the errors that were made with more than this confidence; NaN for no error."""
    doubts = method_score(record, "SR", split)[record.errors(split)]
    return float(np.mean(doubts < 1 - confidence)) if len(doubts) else np.nan


def float32_sr(record: Record, split: str = "test") -> np.ndarray:
    """SR as the paper's code has it: from float32 probabilities, which round near 1 into ties."""
    return 1 - softmax(record.logits(split).astype(np.float32), axis=1).max(axis=1)


def checkpoints(experiment: Experiment) -> dict[int, Experiment]:
    """The experiment after each epoch. Its runs need the setting ``score_epochs``."""
    return {epoch: experiment.at_epoch(epoch) for epoch in range(1, experiment.epochs + 1)}


def stop_early(experiment: Experiment, method: str = "SR") -> Experiment:
    """Each seed at the epoch where the method has its lowest AUC-RC on validation rows.

    A record's ``info["epoch"]`` says which that is.
    """
    by_seed = zip(*checkpoints(experiment).values(), strict=True)
    return Experiment([min(one, key=lambda r: _area(r, method, "validation")) for one in by_seed])


def advice_table(records: Sequence[Record]) -> pd.DataFrame:
    """For each record with MD: what its validation rows advise, and what its test rows then show.

    ``advised`` is true where MD alone has a lower AUC-RC than SR on validation rows. ``confident``
    is their ``confident_errors``, and ``change`` the test AUC-RC of HUQ-MD relative to SR's.
    """
    rows = {}
    for record in records:
        if has_method(record, "MD"):
            md, sr = (_area(record, method, "validation") for method in ("MD", "SR"))
            rows[record.run.name] = {
                "data set": record.title,
                "MD / SR": md / sr if sr else np.nan,
                "advised": md < sr,
                "confident": confident_errors(record, "validation"),
                "change": _area(record, "HUQ-MD", "test") / (_area(record, "SR", "test") or np.nan)
                - 1,
            }
    return pd.DataFrame(rows.values(), index=list(rows))


def _area(record: Record, method: str, split: str) -> float:
    return auc_rc(method_score(record, method, split), record.errors(split))
