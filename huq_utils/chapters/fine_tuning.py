"""The paper's training settings, for the chapter on fine-tuning."""

import pandas as pd

from huq_utils.chapters.published import load_published
from huq_utils.data import DATASETS
from huq_utils.experiments.profiles import plan_runs


def papers_settings(profile: str) -> pd.DataFrame:
    """What ``paper-bert`` or ``paper-electra`` sets for each of the paper's sets: its Table 5.

    >>> papers_settings("paper-bert").loc["ParaDetox"].tolist()
    ['3e-05', 7, 16, '0.1']
    """
    rows = {}
    for run in plan_runs(profile, load_published("shift")["dataset"], [0]):
        rows[DATASETS[run.dataset].title] = {
            "learning rate": f"{run.settings.learning_rate:g}",
            "epochs": run.settings.epochs,
            "batch size": run.settings.batch_size,
            "weight decay": f"{run.settings.weight_decay:g}",
        }
    return pd.DataFrame(rows).T.rename_axis(run.settings.family)
