"""``huq check``: whether a promise held, from a file of decisions that people have labelled."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from huq_utils.data.user_files.cells import as_score, as_text, label_key, name_key
from huq_utils.data.user_files.reading import UserTable
from huq_utils.metrics.promise_check import PromiseCheck, check_promise
from huq_utils.triage.classes import usual_positive
from huq_utils.triage.earlier_triage import added_columns, spot_check_weights
from huq_utils.triage.file_rows import FileRows, read_labelled
from huq_utils.triage.label_column import HARMLESS, TOXIC

_FLAG_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def check_file(
    table: UserTable,
    *,
    label: str,
    positive: Sequence[str] = (),
    weight: str | None = None,
    missing_at_random: bool = False,
    miss: float | None = None,
    **options: Any,
) -> PromiseCheck:
    """Judge a file that ``triage`` wrote, and that people have labelled since.

    ``weight`` names the weights of a sample that was triaged. ``options`` go to ``check_promise``.
    """
    added = added_columns(table)
    if not {"prediction", "decision"} <= set(added):
        raise ValueError(
            f"{table.path} has no columns 'prediction' and 'decision'; give a file that huq triage "
            "wrote, with the labels added"
        )
    rows = read_labelled(table, label=label, positive=positive, keep_unlabelled=True)
    accepted = rows.cells(table, added["decision"], _is_accepted).astype(bool)
    weights = _sample_weights(table, rows, added, weight)
    if (spot_checks := spot_check_weights(table, rows, added)) is not None:
        if miss is not None and accepted.all() and (spot_checks > 1).all():
            raise ValueError(
                f"{table.path} holds only spot checks. A miss rate also needs the toxic rows of "
                "the review queue, so give the whole file that huq triage wrote."
            )
        weights *= spot_checks
    merged = dict.fromkeys(map(label_key, positive), TOXIC) if len(positive) > 1 else {}

    def class_key(cell: Any) -> str:
        key = label_key(cell)
        return merged.get(key) or _FLAG_WORDS.get(key, key)

    labels = np.array(list(map(class_key, rows.labels)), dtype=object)
    predictions, unknown = rows.cells(table, added["prediction"], class_key), labels == ""
    found, predicted = sorted(set(labels) - {""}), sorted(set(predictions) - {""})
    classes = sorted({*found, *predicted})
    usual = usual_positive(classes)
    toxic = class_key(rows.positive) if positive else None if usual is None else classes[usual]
    if HARMLESS in predicted and HARMLESS not in found:
        if toxic is None and TOXIC not in found:
            raise ValueError(f"say with --positive which of the labels {found[:20]} are toxic")
        toxic = toxic or TOXIC
        labels[~unknown & (labels != toxic)] = HARMLESS
    else:
        _require_known_labels(table, found, predicted, class_key)
    if toxic is None and miss is not None:
        raise ValueError(f"say with --positive which of {classes[:20]} must not be missed")
    # A label on a row that was not drawn, such as a reader's complaint, would bias the rates.
    kept = weights > 0
    if ignored := np.sum(~kept & ~unknown):
        warnings.warn(f"{ignored:,} labelled rows have no weight, and are not used.", stacklevel=2)
    for part in (kept & accepted, kept & ~accepted) if missing_at_random else ():
        if (part & ~unknown).any():
            weights[part] /= np.mean(~unknown[part])
            kept[part & unknown] = False
    return check_promise(
        accepted[kept],
        (labels != predictions)[kept],
        miss=miss,
        toxic=None if toxic is None else (labels == toxic)[kept],
        missed=None if toxic is None else (predictions != toxic)[kept],
        weights=weights[kept],
        unlabelled=unknown[kept],
        **options,
    )


def _sample_weights(
    table: UserTable, rows: FileRows, added: dict[str, str], name: str | None
) -> np.ndarray:
    """The user's own weights, which the rows had before ``triage`` picked any spot checks."""
    ours = name_key(added.get("weight", ""))
    unnamed = name is None and ours != "weight" and table.has("weight")
    if unnamed and len(set(rows.cells(table, "weight", as_text))) > 1:
        raise ValueError(
            f"{table.path} has a column 'weight' that huq triage did not write. If it holds 1 over "
            "each row's chance of being in the file, add --weight weight. Otherwise rename it."
        )
    if name is None or name_key(name) == ours:
        return np.ones(len(rows))
    return rows.cells(table, name, as_score).astype(float)


def _require_known_labels(
    table: UserTable, labels: list[str], predicted: list[str], class_key: Callable[[Any], str]
) -> None:
    """A label that is no class of the classifier's would count as an error in every row."""
    columns = (name.removeprefix("huq_") for name in table.columns)
    classes = {*predicted, *(class_key(name[2:]) for name in columns if name.startswith("p_"))}
    # Without its columns of probabilities, a file does not show a class that is never predicted.
    unseen = max(2 - len(classes), 0)
    if len(strangers := sorted(set(labels) - classes)) > unseen:
        raise ValueError(
            f"the labels {strangers[:20]} are none of the predictions {predicted[:20]}. Give "
            "--positive as you did to huq fit, and empty the cells that stand for no label."
        )


def _is_accepted(cell: Any) -> bool:
    if label_key(cell) not in ("accept", "review"):
        raise ValueError("expected accept or review")
    return label_key(cell) == "accept"
