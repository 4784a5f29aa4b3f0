"""One system's errors, their review queue and its bias, from labelled scores."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.metrics.bias import BiasReport, bias_report
from huq_utils.metrics.gaps import group_gaps
from huq_utils.metrics.review import review_by_group
from huq_utils.metrics.selective import RiskCoverage, tie_groups
from huq_utils.triage.rule import Observed
from huq_utils.triage.sources.scales import Side
from huq_utils.triage.tables.rows import Skipped

BUDGETS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


@dataclass(frozen=True, eq=False)
class Audit:
    """``scores`` maps a name to each uncertainty score; the first is the one in use.

    ``deferral`` has a row for each identity when the share ``review`` of all rows is reviewed.
    ``toxic`` flags the truly toxic rows, and ``skipped`` has those that the file left unfinished.
    ``guessed_groups`` says that groups came from a word list; ``facts`` explain the inputs.
    ``deployed`` is what the rule did that decided these rows, if the file has its decisions.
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
    deployed: Observed | None = None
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
