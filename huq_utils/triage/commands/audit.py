"""``huq audit``: any system's errors and identity bias, from a file of labelled scores."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from huq_utils.arrays import require_share
from huq_utils.data.user_files.cells import as_text
from huq_utils.data.user_files.reading import UserTable
from huq_utils.triage.labels import Meanings
from huq_utils.triage.reports.audit import Audit
from huq_utils.triage.rule import Observed
from huq_utils.triage.sample import as_scores
from huq_utils.triage.sources.scales import Scale, Side, find_scale, require_direction
from huq_utils.triage.tables.rows import read_rows

# The score that stands for a probability of one half.
_MIDPOINTS = {
    Scale.PROBABILITY: 0.5,
    Scale.LOG_PROBABILITY: float(np.log(0.5)),
    Scale.PERCENT: 50.0,
    Scale.LOGIT: 0.0,
}


def audit_file(
    table: UserTable,
    said: Meanings,
    *,
    label: str,
    score: str,
    groups: Sequence[str] = (),
    text: str | None = None,
    uncertainty: str | None = None,
    weight: str | None = None,
    threshold: float | None = None,
    scale: Scale | None = None,
    higher_is: Side | None = None,
    review: float = 0.1,
    **options: Any,
) -> Audit:
    """``options`` go to ``Audit.of``. It needs no torch."""
    from huq_utils.data.identities import find_identities, identity_groups

    def terms(cell: Any) -> tuple[str, ...] | None:
        """Only these are kept, so that a large file's texts are never all in memory."""
        return tuple(find_identities([words])[0]) if (words := as_text(cell)).strip() else None

    require_share(review, "review")
    columns = [score] if uncertainty is None else [score, uncertainty]
    named: dict[str, Any] = {"text": text, "groups": groups, "weight": weight}
    rows = read_rows(table, label=label, scores=columns, convert_text=terms, **named)
    rows.require_fair_sample()
    rows, labels = rows.labelled(said, n_classes=2)
    positive, deployed = labels.require_positive("means toxic"), None
    if (made := rows.decisions) and any(made.predictions):
        counted = 1 if rows.weights is None else rows.weights
        deployed = Observed.of(rows.outcomes(labels), made.accepted, [positive], counted)
    toxic = labels.numbers == positive

    given = as_scores(rows.scores[:, 0]).to_numpy()[:, 0]
    found = scale or find_scale(given, rows.where)
    found.require(given, rows.where)
    if threshold is None and scale is None and found in (Scale.PERCENT, Scale.LOGIT):
        raise ValueError(
            f"the scores run from {given.min():g} to {given.max():g}, and the usual threshold of "
            f"0.5 does not suit this scale. They look like {found.description}. Give the system's "
            f"own threshold, as in --threshold {_MIDPOINTS[found]:.3g}"
        )
    threshold = _MIDPOINTS[found] if threshold is None else threshold
    if higher_is is None:
        require_direction(toxic, given, rows.weights)
    sign = -1 if higher_is is Side.HARMLESS else 1
    flagged = sign * given >= sign * threshold
    if flagged.all() or not flagged.any():
        side = "every" if flagged.all() else "no"
        warnings.warn(f"At a threshold of {threshold:g}, {side} row is flagged.", stacklevel=2)

    members = rows.groups.reset_index(drop=True)
    if text:
        if empty := rows.texts.tolist().count(None):
            lacking = f"{empty:,} of {len(toxic):,} rows have no {text}"
            warnings.warn(f"{lacking}, so no terms are found in them.", stacklevel=2)
        guessed = identity_groups(each or () for each in rows.texts)
        members = members.join(guessed, rsuffix=" (by terms)")
    if uncertainty is None:
        queue = {"Nearness to the threshold": -np.abs(given - threshold)}
        first = "those whose score is nearest the threshold"
    else:
        queue = {"Uncertainty": rows.scores[:, 1]}
        first = f"those with the highest value in the column {uncertainty}"
    audit = Audit.of(
        flagged != toxic,
        queue,
        members,
        toxicity=(toxic, sign * given),
        weights=rows.weights,
        with_deferral=uncertainty is not None,
        review=review,
        threshold=sign * threshold,
        **options,
    )
    higher_is = higher_is or Side.TOXIC
    toxic_labels = " or ".join(said.toxic or [as_text(labels.classes[positive])])
    facts = {
        "Label": f"the truth, from the column {label}, where {toxic_labels} means toxic",
        "Score": f"how {higher_is} the system finds a row, from the column {score}, which holds "
        + found.description,
        "Uncertainty": f"which rows people should review first: {first}",
    }
    if rows.weights is not None:
        facts["Weight"] = "how many rows a labelled row stands for"
    return replace(
        audit,
        threshold=threshold,
        higher_is=higher_is,
        skipped=rows.skipped,
        guessed_groups=text is not None,
        deployed=deployed,
        facts=facts,
    )
