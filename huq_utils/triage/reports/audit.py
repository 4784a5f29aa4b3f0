"""One system's errors, their review queue and its bias, from labelled scores."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.metrics.bias import bias_report
from huq_utils.metrics.gaps import group_gaps
from huq_utils.metrics.review import review_by_group
from huq_utils.metrics.selective import RiskCoverage, tie_groups
from huq_utils.triage.rule import Observed
from huq_utils.triage.sources.scales import Side
from huq_utils.triage.tables.rows import Skipped

BUDGETS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


@dataclass(eq=False)
class Audit:
    """``scores`` maps a name to each uncertainty score; the first is the one in use.

    ``toxicity`` has the labels and the scores of ``bias``, the report on the ``groups``. For each
    group, ``deferral`` has what happens when the share ``review`` of all rows is reviewed.
    ``guessed_groups`` says that groups came from a word list; ``facts`` explain the inputs.
    ``deployed`` is what the rule did that decided these rows, if the file has its decisions.
    """

    errors: np.ndarray
    scores: dict[str, np.ndarray]
    groups: pd.DataFrame
    toxicity: tuple[np.ndarray, np.ndarray] | None
    weights: np.ndarray | None = None
    review: float | None = 0.1
    threshold: float = 0.5
    higher_is: Side = Side.TOXIC
    min_rows: int | None = None
    n_resamples: int | None = None
    skipped: Skipped | None = None
    guessed_groups: bool = False
    deployed: Observed | None = None
    facts: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.uncertainty = next(iter(self.scores.values()))
        self.bias = self.toxic = self.deferral = None
        if self.n_resamples is None:  # on a large file intervals are narrow, and resamples slow
            self.n_resamples = int(np.clip(20_000_000 // len(self.errors), 100, 1000))
        options: dict[str, Any] = {"groups": self.groups, "weights": self.weights}
        if self.review is not None and self.groups.shape[1]:
            shares = [1, 1 - self.review]
            found = review_by_group(self.uncertainty, self.errors, coverages=shares, **options)
            before, after = (found.by_group.loc[share] for share in shares)
            self.deferral = after.assign(risk_without_review=before["risk"])
        if self.toxicity is not None:
            options |= {"min_rows": self.min_rows, "n_resamples": self.n_resamples}
            self.toxic, threshold = self.toxicity[0], self.higher_is.sign * self.threshold
            self.bias = bias_report(*self.toxicity, threshold=threshold, **options)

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
        curve = self.curve(self.uncertainty, errors)
        return [curve.errors_caught(review) for review in BUDGETS]

    def as_json(self, **more: Any) -> str:
        """One object, with null for what is undefined."""
        found = {"rows": len(self.errors), "threshold": self.threshold} | more
        found |= {"error_rate": self.error_rate(), "guessed_groups": self.guessed_groups}
        found["deployed"] = self.deployed and self.deployed.shares()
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
