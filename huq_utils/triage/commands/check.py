"""``huq check``: whether a promise held, from files of decisions that people have labelled."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from huq_utils.data.user_files.cells import as_text, name_key
from huq_utils.data.user_files.reading import UserTable
from huq_utils.metrics.promise_check import PromiseCheck, check_promise
from huq_utils.triage.labels import NO_LABEL, Meanings
from huq_utils.triage.tables.decisions import added_columns
from huq_utils.triage.tables.rows import read_rows


def check_files(
    tables: Sequence[UserTable],
    said: Meanings,
    *,
    label: str,
    weight: str | None = None,
    missing_at_random: bool = False,
    **given: float | None,
) -> PromiseCheck:
    """Judge the promises that the files carry, or any targets and ``delta`` that are ``given``.

    ``weight`` names the weights of a sample that was triaged.
    """
    files, carried = zip(*(_read(table, said, label, weight) for table in tables), strict=True)
    asked = {name: value for name, value in given.items() if value is not None}
    stored = list({str(one): one for promises in carried for one in promises}.values())
    if asked.keys() <= {"delta"}:
        if len(stored) != 1 or not all(carried):
            cause = "the rows carry different promises" if stored else "the file carries no promise"
            raise ValueError(f"{cause}; name the one to check: --risk, --miss or --false-alarm")
        asked = stored[0] | asked
    elif len(stored) == 1:
        asked = {"delta": stored[0]["delta"]} | asked
    rows = pd.concat(files, ignore_index=True)
    on_a_class = not asked.keys().isdisjoint(["miss", "false_alarm"])
    if on_a_class and not rows["has_toxic"].all():
        raise ValueError("say with --positive which label is toxic")
    if on_a_class and any(file["accepted"].all() and file["spot_check"].all() for file in files):
        raise ValueError(
            "the file holds only spot checks. A rate within a class also needs the review queue, "
            "so give the whole file that huq triage wrote."
        )
    if missing_at_random:
        reached = (
            (~rows["unlabelled"]).groupby([rows["accepted"], rows["weight"]]).transform("mean")
        )
        rows = rows.assign(weight=rows["weight"] / reached.where(reached > 0, 1))
        rows = rows[~rows["unlabelled"] | (reached == 0)]
    classes = {name: rows[name] for name in ("toxic", "missed") if rows["has_toxic"].all()}
    columns = classes | {"weights": rows["weight"], "unlabelled": rows["unlabelled"]}
    return check_promise(rows["accepted"], rows["wrong"], **columns, **asked)  # type: ignore[arg-type]


def _read(
    table: UserTable, said: Meanings, label: str, weight: str | None
) -> tuple[pd.DataFrame, list[dict[str, float]]]:
    rows, added = read_rows(table, label=label, weight=weight), added_columns(table)
    if (made := rows.decisions) is None or "prediction" not in added:
        raise ValueError(
            f"{table.path} has no columns 'prediction' and 'decision', with accept or review in "
            "every row; give a file that huq triage wrote, with the labels added"
        )
    unnamed = not weight and name_key(added.get("weight", "")) != "weight" and table.has("weight")
    if unnamed and len(set(table.read(("weight", as_text))[1])) > 1:
        raise ValueError(
            f"{table.path} has a column 'weight' that huq triage did not write. If it holds 1 over "
            "each row's chance of being in the file, add --weight weight. Otherwise rename it."
        )
    labels = rows.read_labels(said)
    truth, predicted = rows.outcomes(labels).to_numpy().T
    found = {
        "accepted": made.accepted,
        "wrong": truth != predicted,
        "unlabelled": truth == NO_LABEL,
    }
    found |= {"toxic": truth == labels.positive, "missed": predicted != labels.positive}
    found |= {"weight": np.ones(len(truth)) if rows.weights is None else rows.weights}
    # A week may have no queue, but then its file also has the rows that were not picked.
    spot_check = made.weights is not None and (made.weights > 1) & (len(truth) == table.n_rows)
    if made.accepted.all():
        rows.require_fair_sample()
    table_of = pd.DataFrame(found).assign(
        has_toxic=labels.positive is not None, spot_check=spot_check
    )
    return table_of, made.promises
