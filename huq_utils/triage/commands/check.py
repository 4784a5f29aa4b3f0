"""``huq check``: whether a promise held, from files of decisions that people have labelled."""

import filecmp
import warnings
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.data.user_files.cells import as_text, name_key
from huq_utils.data.user_files.reading import UserTable
from huq_utils.metrics.promise_check import PromiseCheck, check_promise
from huq_utils.triage.labels import NO_LABEL, Meanings
from huq_utils.triage.tables.decisions import added_columns
from huq_utils.triage.tables.rows import Columns, FileRows, read_rows

_TOO_MANY_RIGHT = 300


def check_files(
    tables: Sequence[UserTable],
    columns: Columns,
    said: Meanings,
    targets: Mapping[str, float | None],
    *,
    missing_at_random: bool,
) -> PromiseCheck:
    """Judge the promises that the files carry, or any ``targets`` and delta that are not None."""
    for one, other in combinations(tables, 2):
        if filecmp.cmp(one.path, other.path, shallow=False):
            raise ValueError(f"{other.path} is given twice, or copied, and would count twice")
    files = [_read(table, columns) for table in tables]
    carried = [file.decisions.promises for file in files if file.decisions]
    stored = list({str(one): one for promises in carried for one in promises}.values())
    asked: dict[str, Any] = {name: value for name, value in targets.items() if value is not None}
    if asked.keys() <= {"delta"}:
        if len(stored) != 1 or not all(carried):
            cause = "the rows carry different promises" if stored else "the file carries no promise"
            raise ValueError(f"{cause}; name the one to check: --risk, --miss or --false-alarm")
        asked = stored[0] | asked
    elif len(stored) == 1:
        asked = {"delta": stored[0]["delta"]} | asked
    on_a_class = not asked.keys().isdisjoint(["miss", "false_alarm"])
    outcomes = (_outcomes(*pair, said, on_a_class) for pair in zip(tables, files, strict=True))
    rows = pd.concat(outcomes, join="inner", ignore_index=True)
    if missing_at_random:
        strata = [rows["accepted"], rows["weights"]]
        reached = (~rows["unlabelled"]).groupby(strata).transform("mean")
        rows = rows.assign(weights=rows["weights"] / reached.where(reached > 0, 1))
        rows = rows[~rows["unlabelled"] | (reached == 0)]
    return check_promise(**rows, **asked)


def _read(table: UserTable, columns: Columns) -> FileRows:
    rows, added = read_rows(table, columns), added_columns(table)
    if rows.decisions is None or "prediction" not in added:
        raise ValueError(
            f"{table.path} has no columns 'prediction' and 'decision', with accept or review in "
            "every row; give a file that huq triage wrote, with the labels added"
        )
    known = columns.weight or name_key(added.get("weight", "")) == "weight"
    if not known and table.has("weight") and len(set(table.read(("weight", as_text))[1])) > 1:
        raise ValueError(
            f"{table.path} has a column 'weight' that huq triage did not write. If it holds 1 over "
            "each row's chance of being in the file, add --weight weight. Otherwise rename it."
        )
    return rows


def _outcomes(table: UserTable, rows: FileRows, said: Meanings, on_a_class: bool) -> pd.DataFrame:
    """The file's rows, as the arguments of ``check_promise``."""
    labels, made = rows.read_labels(said), rows.decisions
    assert made is not None
    if made.accepted.all():
        # A week may have no queue, but then its file also has the rows that were not picked.
        picked = made.weights is not None and (made.weights > 1).all()
        if on_a_class and picked and len(made.accepted) == table.n_rows:
            raise ValueError(
                "the file holds only spot checks. A rate within a class also needs the review "
                "queue, so give the whole file that huq triage wrote."
            )
        rows.require_fair_sample()
    truth, predicted = rows.outcomes(labels).to_numpy().T
    found = {"accepted": made.accepted, "errors": truth != predicted}
    found |= {"weights": np.ones(len(truth)) if rows.weights is None else rows.weights}
    wrong = found["errors"][made.accepted]
    if made.weights is None and len(wrong) >= _TOO_MANY_RIGHT and not wrong.any():
        warnings.warn(
            f"No accepted row of {table.path} is wrong. If their labels are only a form's default, "
            "the verdict is void: triage with --spot-check, and label the rows with a weight.",
            stacklevel=2,
        )
    if on_a_class or labels.positive is not None:
        toxic = labels.require_positive("is toxic")
        if on_a_class and not (said.toxic or made.meanings.toxic):
            taken = f"{table.path} names no toxic class, so {labels.classes[toxic]!r} is taken."
            warnings.warn(f"{taken} If that is wrong, give --positive.", stacklevel=2)
        found |= {"toxic": truth == toxic, "missed": predicted != toxic}
    return pd.DataFrame(found | {"unlabelled": truth == NO_LABEL})
