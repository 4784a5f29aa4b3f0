"""``huq audit``: one system's errors, their review queue and its bias, from labelled scores."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from huq_utils.arrays import require_share
from huq_utils.data.identities import find_identities, identity_groups
from huq_utils.data.user_files.cells import as_text
from huq_utils.data.user_files.reading import UserTable
from huq_utils.metrics.bias import BiasReport, bias_report
from huq_utils.metrics.gaps import group_gaps
from huq_utils.metrics.review import review_by_group
from huq_utils.metrics.selective import RiskCoverage, tie_groups
from huq_utils.triage.earlier_triage import added_columns, require_fair_sample
from huq_utils.triage.file_rows import FileRows, Skipped, read_labelled
from huq_utils.triage.scales import Scale, find_scale

BUDGETS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
# The score that stands for a probability of one half.
_MIDPOINTS = {
    Scale.PROBABILITY: 0.5,
    Scale.LOG_PROBABILITY: float(np.log(0.5)),
    Scale.PERCENT: 50.0,
    Scale.LOGIT: 0.0,
}
# A useless system's AUC is near 0.5. One this far under it was given the other class's score.
_REVERSED_AUC = 0.35


class Side(StrEnum):
    """The values of ``--higher-is``."""

    TOXIC = "toxic"
    HARMLESS = "harmless"


@dataclass(frozen=True, eq=False)
class Audit:
    """``scores`` maps a name to each uncertainty score; the first is the one in use.

    ``deferral`` has a row for each identity when the share ``review`` of all rows is reviewed.
    ``toxic`` flags the truly toxic rows, and ``skipped`` has those that the file left unfinished.
    ``guessed_groups`` says that groups came from a word list; ``facts`` explain the inputs.
    """

    errors: np.ndarray
    scores: dict[str, np.ndarray]
    toxic: np.ndarray | None
    weights: np.ndarray | None
    bias: BiasReport | None
    deferral: pd.DataFrame | None
    review: float
    threshold: float
    higher_is: Side = Side.TOXIC
    skipped: Skipped | None = None
    guessed_groups: bool = False
    facts: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        errors: np.ndarray,
        scores: dict[str, np.ndarray],
        groups: pd.DataFrame | None,
        *,
        toxicity: tuple[np.ndarray, np.ndarray] | None,
        weights: np.ndarray | None = None,
        with_deferral: bool = True,
        review: float = 0.1,
        threshold: float = 0.5,
        min_rows: int | None = None,
        n_resamples: int | None = None,
    ) -> "Audit":
        """``toxicity`` is the labels and scores for ``bias_report``."""
        bias = deferral = None
        if n_resamples is None:  # on a large file intervals are narrow, and each resample is slow
            n_resamples = int(np.clip(20_000_000 // len(errors), 100, 1000))
        if groups is not None and toxicity is not None:
            options: dict[str, Any] = {"min_rows": min_rows, "n_resamples": n_resamples}
            bias = bias_report(*toxicity, groups, threshold, weights=weights, **options)
        if groups is not None and with_deferral and groups.shape[1]:
            uncertainty, shares = next(iter(scores.values())), [1, 1 - review]
            found = review_by_group(uncertainty, errors, groups, shares, weights=weights).by_group
            deferral = found.loc[1 - review].assign(risk_without_review=found.loc[1, "risk"])
        toxic = None if toxicity is None else np.asarray(toxicity[0], dtype=float) >= 0.5
        return cls(errors, scores, toxic, weights, bias, deferral, review, threshold)

    @cached_property
    def gaps(self) -> pd.DataFrame:
        assert self.bias is not None
        return group_gaps(self.bias)

    def error_rate(self, rows: np.ndarray | slice = slice(None)) -> float:
        weights = None if self.weights is None else self.weights[rows]
        return float(np.average(self.errors[rows], weights=weights))

    def curve(self, uncertainty: np.ndarray, errors: np.ndarray) -> RiskCoverage:
        """The risk-coverage curve, on which each row counts by its weight."""
        order, ends = tie_groups(uncertainty)
        weights = np.ones(len(order)) if self.weights is None else self.weights[order]
        accepted, wrong = weights.cumsum()[ends - 1], (weights * errors[order]).cumsum()[ends - 1]
        return RiskCoverage(uncertainty[order][ends - 1], accepted / accepted[-1], wrong / accepted)

    def budgets(self) -> pd.DataFrame:
        """For each share of rows reviewed, the errors caught and the error rate among the rest.

        ``let_through`` is the share of toxic rows that is neither flagged nor reviewed.
        """
        table = pd.DataFrame({"review": BUDGETS, "errors_caught": self._caught(self.errors)})
        left = (1 - table["errors_caught"].fillna(1)) * self.error_rate()
        table = table.assign(risk=left / (1 - table["review"]), let_through=np.nan)
        if self.toxic is not None and self.toxic.any():
            caught = np.nan_to_num(self._caught(self.toxic * self.errors))
            table["let_through"] = (1 - caught) * self.error_rate(self.toxic)
        return table

    def _caught(self, errors: np.ndarray) -> list[float]:
        curve = self.curve(next(iter(self.scores.values())), errors)
        return [curve.errors_caught(review) for review in BUDGETS]

    def as_json(self, **more: Any) -> str:
        """One object, with null for what is undefined."""
        found = {"rows": len(self.errors), "threshold": self.threshold} | more
        found |= {"error_rate": self.error_rate(), "guessed_groups": self.guessed_groups}
        if self.skipped is not None:
            found["rows_left_out"] = self.skipped.as_dict()
        if self.bias is not None:
            overall = ("final_score", "overall_auc", "overall_fpr", "overall_fnr", "fped", "fned")
            found |= {name: getattr(self.bias, name) for name in overall}
            found |= {"power_means": self.bias.power_means, "left_out": self.bias.left_out}
            found["by_group"] = self.bias.by_group.to_dict("index")
            found["clear_gaps"] = self.gaps.query("clear").drop(columns="clear").to_dict("records")
            if "fpr_low" in self.bias.by_group:
                for name in ("final_score", "overall_auc"):
                    interval = self.bias.interval(name)
                    found[f"{name}_interval"] = [interval.low, interval.high]
        found["budgets"] = self.budgets().to_dict("records")
        if self.deferral is not None:
            found["deferral"] = {"review": self.review, "by_group": self.deferral.to_dict("index")}
        plain = json.loads(json.dumps(found), parse_constant=lambda _: None)
        return json.dumps(plain, indent=1)


def audit_file(
    table: UserTable,
    *,
    label: str,
    score: str,
    groups: Sequence[str] = (),
    text: str | None = None,
    uncertainty: str | None = None,
    weight: str | None = None,
    positive: Sequence[str] = (),
    threshold: float | None = None,
    scale: Scale | None = None,
    higher_is: Side | None = None,
    review: float = 0.1,
    **options: Any,
) -> Audit:
    """Audit any system's scores; ``options`` go to ``Audit.of``. It needs no torch."""
    require_share(review, "review")
    rows = read_labelled(
        table,
        label=label,
        scores=[score] if uncertainty is None else [score, uncertainty],
        groups=groups,
        weight=weight,
        positive=positive,
        text=text,
        # Only the terms are kept, so that a large file's texts are never all in memory.
        convert_text=_terms,
    )
    require_fair_sample(table, rows, added := added_columns(table))
    if {"decision", "uncertainty"} <= set(added):
        warnings.warn(
            "The audit judges the scores, and ignores the file's decisions. To learn what the "
            "rule of huq triage let through, use huq check.",
            stacklevel=2,
        )
    toxic = rows.toxic()
    scale, threshold = _scale_and_threshold(rows, scale, threshold)
    if higher_is is None:
        _check_direction(toxic, rows, score)
    sign = -1 if higher_is is Side.HARMLESS else 1
    scores = sign * rows.scores[:, 0]
    flagged = scores >= sign * threshold
    if flagged.all() or not flagged.any():
        side = "every" if flagged.all() else "no"
        warnings.warn(f"At a threshold of {threshold:g}, {side} row is flagged.", stacklevel=2)

    members = rows.groups
    if rows.texts is not None:
        if empty := rows.texts.count(None):
            said = f"{empty:,} of {len(rows):,} rows have no {text}, so no terms are found in them."
            warnings.warn(said, stacklevel=2)
        terms = identity_groups(found or () for found in rows.texts)
        members = members.join(terms, rsuffix=" (by terms)")
    if uncertainty is None:
        queue = {"Nearness to the threshold": -np.abs(rows.scores[:, 0] - threshold)}
        first = "those whose score is nearest the threshold"
    else:
        queue = {"Uncertainty": rows.scores[:, 1]}
        first = f"those with the highest value in the column {uncertainty}"
    audit = Audit.of(
        flagged != toxic,
        queue,
        members,
        toxicity=(toxic, scores),
        weights=rows.weights,
        with_deferral=uncertainty is not None,
        review=review,
        threshold=sign * threshold,
        **options,
    )
    higher_is = higher_is or Side.TOXIC
    facts = {
        "Label": f"the truth, from the column {label}"
        + f", where {' or '.join(positive)} means toxic" * bool(positive),
        "Score": f"how {higher_is} the system finds a row, from the column {score}, which holds "
        + scale.description,
        "Uncertainty": f"which rows people should review first: {first}",
    }
    if weight is not None:
        facts["Weight"] = f"how many rows a labelled row stands for, from the column {weight}"
    return replace(
        audit,
        threshold=threshold,
        higher_is=higher_is,
        skipped=rows.skipped,
        guessed_groups=text is not None,
        facts=facts,
    )


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Warnings are shown as ever, and also kept: a report's reader has not seen the terminal."""
    noted: list[str] = []
    show = warnings.showwarning

    def note(message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any) -> None:
        if category is UserWarning:
            noted.append(str(message))
        show(message, category, *args, **kwargs)

    with warnings.catch_warnings():
        warnings.showwarning = note
        yield noted


def _terms(cell: Any) -> tuple[str, ...] | None:
    return tuple(find_identities([text])[0]) if (text := as_text(cell)).strip() else None


def _scale_and_threshold(
    rows: FileRows, scale: Scale | None, threshold: float | None
) -> tuple[Scale, float]:
    scores = rows.scores[:, 0]
    found = scale or find_scale(scores, rows.where_in_file)
    found.require(scores, rows.where_in_file)
    if threshold is None and scale is None and found is not Scale.PROBABILITY:
        raise ValueError(
            f"the scores run from {scores.min():g} to {scores.max():g}, and the usual threshold of "
            f"0.5 does not suit this scale. They look like {found.description}. Give the system's "
            f"own threshold, as in --threshold {_MIDPOINTS[found]:.3g}"
        )
    return found, _MIDPOINTS[found] if threshold is None else threshold


def _check_direction(toxic: np.ndarray, rows: FileRows, score: str) -> None:
    if toxic.all() or not toxic.any():
        return
    auc = roc_auc_score(toxic, rows.scores[:, 0], sample_weight=rows.weights)
    said = (
        f"Harmless rows score higher than toxic ones, with an AUC of {auc:.2f}. If {score} is the "
        "score of the harmless class, add --higher-is harmless. If the system really does worse "
        "than chance, add --higher-is toxic."
    )
    if auc < _REVERSED_AUC:
        raise ValueError(said)
    if auc < 0.5:
        warnings.warn(said, stacklevel=3)
