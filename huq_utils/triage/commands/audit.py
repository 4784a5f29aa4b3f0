"""``huq audit``: any system's errors and identity bias, from a file of labelled scores."""

import warnings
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
from huq_utils.triage.tables.rows import Columns, FileRows, read_rows


def audit_file(
    table: UserTable,
    columns: Columns,
    said: Meanings,
    *,
    threshold: float | None,
    scale: Scale | None,
    higher_is: Side | None,
    review: float,
    min_rows: int | None,
    resamples: int | None,
) -> Audit:
    """A second column of scores is an uncertainty, by which rows go to review."""
    from huq_utils.data.identities import find_identities, identity_groups

    def terms(cell: Any) -> tuple[str, ...] | None:
        """Only these are kept, so that a large file's texts are never all in memory."""
        return tuple(find_identities([words])[0]) if (words := as_text(cell)).strip() else None

    require_share(review, "review")
    label, text, (score, *uncertainty), *_ = columns
    rows = read_rows(table, columns, convert_text=terms)
    rows.require_fair_sample()
    deployed = _deployed(rows, said)
    rows, labels = rows.scored().labelled(said, n_classes=2)
    positive = labels.require_positive("means toxic")
    toxic = labels.numbers == positive

    given = as_scores(rows.scores[:, 0]).to_numpy()[:, 0]
    found = scale or find_scale(given, rows.where)
    found.require(given, rows.where)
    if threshold is None and scale is None and found in (Scale.PERCENT, Scale.LOGIT):
        low, high = given.min(), given.max()
        example = found.midpoint if low < found.midpoint < high else (low + high) / 2
        raise ValueError(
            f"the scores run from {low:g} to {high:g}, and the usual threshold of "
            f"0.5 does not suit this scale. They look like {found.described}. Give the system's "
            f"own threshold, as in --threshold {example:.3g}"
        )
    threshold = found.midpoint if threshold is None else threshold
    if higher_is is None:
        require_direction(toxic, given, rows.weights)
    higher_is = higher_is or Side.TOXIC
    flagged = higher_is.sign * given >= higher_is.sign * threshold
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
    queue = {"Nearness to the threshold": -np.abs(given - threshold)}
    first = "those whose score is nearest the threshold"
    if uncertainty:
        queue = {"Uncertainty": rows.scores[:, 1]}
        first = f"those with the highest value in the column {uncertainty[0]}"
    toxic_labels = " or ".join(said.toxic or [as_text(labels.classes[positive])])
    facts = {
        "Label": f"the truth, from the column {label}, where {toxic_labels} means toxic",
        "Score": f"how {higher_is} the system finds a row, from the column {score}, which holds "
        + found.described,
        "Uncertainty": f"which rows people should review first: {first}",
    }
    if rows.weights is not None:
        facts["Weight"] = "how many rows a labelled row stands for"
    return Audit(
        flagged != toxic,
        queue,
        members,
        toxicity=(toxic, higher_is.sign * given),
        weights=rows.weights,
        review=review if uncertainty else None,
        threshold=threshold,
        higher_is=higher_is,
        min_rows=min_rows,
        n_resamples=resamples,
        skipped=rows.skipped,
        guessed_groups=text is not None,
        deployed=deployed,
        facts=facts,
    )


def _deployed(rows: FileRows, said: Meanings) -> Observed | None:
    """What the rule did that decided the rows, those with no score included."""
    if (made := rows.decisions) is None or not any(made.predictions):
        return None
    labels, counted = rows.read_labels(said), 1 if rows.weights is None else rows.weights
    toxic = [labels.require_positive("means toxic")]
    return Observed.of(rows.outcomes(labels), made.accepted, toxic, counted)
