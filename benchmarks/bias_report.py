"""``bias_report`` at the size of Civil Comments, against ``roc_auc_score`` for each group."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.timing import RACE, Row, peak_gigabytes, race, timed
from huq_utils import bias_report

HEADER = RACE


def comments(n_rows: int, n_groups: int) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Raters' shares with 8% toxic. As in that set, 22% of the rows have identities rated."""
    rng = np.random.default_rng(0)
    labels = rng.random(n_rows) ** 8.3
    rated = rng.random(n_rows) < 0.22
    groups = pd.DataFrame(index=range(n_rows))
    for index, share in enumerate(np.geomspace(0.13, 0.001, n_groups)):
        groups[f"group{index}"] = np.where(rated, rng.random(n_rows) < share, np.nan)
    return labels, labels + rng.normal(0, 0.3, n_rows), groups


def one_call_each(labels: np.ndarray, scores: np.ndarray, groups: pd.DataFrame) -> np.ndarray:
    """The three AUCs and the two equality gaps."""
    toxic, table = labels >= 0.5, []
    for name in groups:
        inside = groups[name].to_numpy() >= 0.5
        subsets = [inside, inside != toxic, inside == toxic]
        aucs = [roc_auc_score(toxic[rows], scores[rows]) for rows in subsets]
        gaps = [roc_auc_score(inside[rows], scores[rows]) - 0.5 for rows in (~toxic, toxic)]
        table.append(aucs + gaps)
    return np.array(table)


def measure() -> Iterator[Row]:
    labels, scores, groups = comments(1_800_000, 24)
    ours, report = timed(lambda: bias_report(labels, scores, groups))
    theirs, expected = timed(lambda: one_call_each(labels, scores, groups), repeats=1)
    found = report.by_group.loc[:, "subgroup_auc":"positive_aeg"]
    np.testing.assert_allclose(found, expected, atol=1e-9)
    yield race("`bias_report`", ours, "`roc_auc_score` per group and metric", theirs)
    inputs = (labels.nbytes + scores.nbytes + groups.memory_usage().sum()) / 1e9
    peak = inputs + peak_gigabytes(lambda: bias_report(labels, scores, groups))
    yield ["its memory, with its inputs", f"{peak:.2f} GB", "", "", ""]
