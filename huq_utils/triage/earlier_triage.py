"""Recognising a file that ``huq triage`` wrote, whose labelled rows are no random sample."""

import warnings

import numpy as np
import pandas as pd

from huq_utils.data.user_files.cells import as_score, label_key, name_key
from huq_utils.data.user_files.reading import UserTable
from huq_utils.triage.file_rows import FileRows

_ADDED = ("prediction", "uncertainty", "decision", "weight")


def require_fair_sample(table: UserTable, rows: FileRows, added: dict[str, str]) -> None:
    """Refuse a file that ``triage`` wrote, if its labels favour the review queue."""
    if "decision" not in added:
        return
    numbers, decisions = map(np.array, table.read((added["decision"], label_key)))
    drawn = np.isin(numbers, [*rows.numbers, *rows.skipped.no_label])
    if not set(decisions[drawn]) <= {"accept", "review"}:
        return
    accepted = decisions[drawn] == "accept"
    labelled = np.isin(numbers[drawn], np.compress(pd.notna(rows.labels), rows.numbers))
    unweighted = rows.weights is None and (accepted & labelled).any()
    if unweighted and spot_check_weights(table, rows, added) is not None:
        raise ValueError(
            f"the labels of {table.path} are those of a review queue and its spot checks, so they "
            f"are no uniform sample. Add --weight {added['weight']}."
        )
    if accepted.all():
        warnings.warn(
            "Every row was accepted by an earlier triage. If its review queue was removed, these "
            "rows are no random sample, and nothing measured on them holds for all comments.",
            stacklevel=3,
        )
    elif not labelled[accepted].any() or labelled[accepted].mean() < labelled[~accepted].mean() / 2:
        raise ValueError(
            f"{labelled[~accepted].sum():,} rows of the review queue in {table.path} have a label, "
            f"and {labelled[accepted].sum():,} accepted rows. The queue holds only the doubtful "
            "comments, and is no random sample. Triage with --spot-check, label the rows that have "
            "a weight, and give --weight."
        )


def spot_check_weights(
    table: UserTable, rows: FileRows, added: dict[str, str]
) -> np.ndarray | None:
    """The weights that ``triage`` wrote, unless the rows that it did not pick have labels too."""
    if "weight" not in added:
        return None
    weights = rows.cells(table, added["weight"], as_score).astype(float)
    # The weights say about how many rows were not picked, even if those have been removed.
    present = np.isnan(weights).sum() >= np.nansum(weights - 1) / 2
    return None if present and None not in rows.labels and not rows.skipped.no_label else weights


def added_columns(table: UserTable) -> dict[str, str]:
    """The names in the file of the columns that the latest ``triage`` added, if any did."""
    names = {name_key(name): name for name in table.columns}
    prefixes = [name.removesuffix("decision") for name in names if name.endswith("decision")]
    prefix = max((each for each in prefixes if not each.replace("huq_", "")), key=len, default="")
    added = {name: names[prefix + name] for name in _ADDED if prefix + name in names}
    if "weight" in added and "decision" in added:
        # The user may have a column of that name too. Ours comes later, or is 1 for the queue.
        _, decisions, weights = table.read(
            (added["decision"], label_key), (added["weight"], label_key)
        )
        queue = {w for w, decision in zip(weights, decisions, strict=True) if decision == "review"}
        if queue != {"1"} and table.position(added["weight"]) < table.position(added["decision"]):
            del added["weight"]
    return added
