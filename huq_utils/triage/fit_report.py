"""What ``huq fit`` says of a classifier, for people who have not read the book."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from huq_utils.data.user_files import as_text, printable
from huq_utils.metrics import Certificate
from huq_utils.triage.audit import BUDGETS, Audit
from huq_utils.triage.classifier import SelectiveClassifier
from huq_utils.triage.report import render_report
from huq_utils.triage.rule import Outcome, certify, empirical_rule, outcome
from huq_utils.uncertainty.registry import SCORES, hybrid_bases

TARGETS = (0.01, 0.02, 0.05, 0.1, 0.2)
# A promise is worth suggesting if it saves people this share of the rows, or else the most.
_USEFUL_COVERAGE = 0.5
_FALLBACK_REVIEW = 0.2


@dataclass
class FitReport:
    """``skipped`` tells of rows left out before the ``n_rows``; ``inputs`` are triage's options."""

    classifier: SelectiveClassifier
    n_rows: int
    skipped: str
    folder: Path
    inputs: list[str]
    cautions: list[str]

    def summary(self) -> list[str]:
        """The answer, in a few sentences."""
        held, toxic = self.classifier.calibration_, self.classifier.positive_
        alone = outcome(held, np.ones(len(held), dtype=bool), toxic)
        first = (
            f"With no review, the classifier is wrong on {alone.risk:.1%} of the {len(held):,} "
            "labelled rows kept aside to test it"
        )
        if not np.isnan(alone.miss):
            first += f", and lets {alone.miss:.0%} of the toxic ones through as clean"
        if (best := self._suggested) is None:
            seen = self._budgets[_FALLBACK_REVIEW]
            second = (
                f"These rows cannot prove an error rate of {TARGETS[-1]:.0%} or less. If people "
                f"review the {1 - seen.coverage:.0%} that it is least sure of, {seen.risk:.1%} of "
                "the rest are wrong, but that is no promise."
            )
            miss = seen.miss
        else:
            second = (
                f"If people review the {1 - best.coverage:.0%} that it is least sure of, it can "
                f"promise with 95% confidence that at most {best.risk:.0%} of the rest are wrong."
            )
            if best.coverage == 1:
                second = (
                    f"Even so, it can promise with 95% confidence that at most {best.risk:.0%} "
                    "are wrong."
                )
            miss = np.nan if best.observed_miss is None else best.observed_miss
        third = f"That lets {miss:.0%} of the toxic rows through; --miss sets a limit on this."
        return [f"{first}.", second, *([] if np.isnan(miss) else [third])]

    def command(self) -> str:
        """The ``huq triage`` that the summary describes."""
        best = self._suggested
        setting = ["--review", _FALLBACK_REVIEW] if best is None else ["--risk", best.risk]
        words = ["huq", "triage", self.folder.as_posix(), "new.csv", *self.inputs, *setting]
        return shlex.join(map(str, [*words, "--out", "decisions.csv"]))

    def facts(self) -> dict[str, str]:
        fitted = self.classifier
        held, parts, columns = fitted.calibration_, fitted.rows_, fitted.predictor_.columns
        if columns is not None:
            model = f"the scores in {', '.join(columns.names)}"
        elif not len(parts["fit"]):
            model = f"{fitted.model}, calibrated again"
        else:
            model = f"{fitted.model}, {'as it is' if fitted.finished_ else 'fine-tuned'}"
        classes = [
            printable(as_text(name))
            + " (counted as toxic)" * (number == fitted.positive_ and as_text(name) != "toxic")
            for number, name in enumerate(fitted.classes_)
        ]
        rows = ", ".join(
            f"{len(chosen):,} to {part}" for part, chosen in parts.items() if len(chosen)
        )
        if repeats := self.n_rows - sum(map(len, parts.values())):
            rows += f"; {repeats:,} more repeat a text, and were not used"
        if not fitted.repeats_once_:
            rows += "; with no --text, each counts as a different comment"
        facts = {"Model": model, "Classes": ", ".join(classes)}
        if fitted.cutoff_ is not None:
            above = printable(
                as_text(fitted.classes_[1 if fitted.positive_ is None else fitted.positive_])
            )
            measure = "score" if columns and len(columns.names) == 1 else "probability"
            digits = 12 if 0.999 < fitted.cutoff_ < 1 else 4  # four would round it to 1
            facts["Cut-off"] = (
                f"a {measure} above {fitted.cutoff_:.{digits}g} is predicted as {above}"
            )
        facts |= {"Uncertainty": fitted.method_, "Rows": rows}
        opinion = fitted.scorer_ and fitted.scorer_.bases.tuners_.get("Opinion")
        if opinion and opinion.b_ == 0:
            facts["Uncertainty"] += "; its word model did not clearly help here, and is not used"
        if self.skipped:
            facts["Left out"] = self.skipped
        accuracy = (held["label"] == held["prediction"]).mean()
        return facts | {"Accuracy": f"{accuracy:.1%} on the calibration rows"}

    def html(self, title: str) -> str:
        fitted = self.classifier
        held, toxic, groups = fitted.calibration_, fitted.positive_, fitted.groups_
        audit = Audit.of(
            (held["label"] != held["prediction"]).to_numpy(),
            {"SR": held["SR"].to_numpy()}
            if fitted.method_ == "SR"
            else {fitted.method_: held["uncertainty"].to_numpy(), "SR": held["SR"].to_numpy()},
            groups if groups.shape[1] else None,
            toxicity=None if toxic is None else (held["label"] == toxic, held[f"p_{toxic}"]),
        )
        promises = {"risk": self._risks} | (
            {} if toxic is None else {"miss": self._certify("miss")}
        )
        return render_report(
            audit,
            title=title,
            facts=self.facts(),
            template="fit_report.html",
            summary=self.summary(),
            cautions=self.cautions,
            command=self.command(),
            meanings={name: _meaning(name) for name in audit.scores},
            has_toxic=toxic is not None,
            promises=promises,
            each_group={
                name: self._certify(name, each_group=True) for name in promises if groups.shape[1]
            },
            reviews=self._budgets,
        )

    @cached_property
    def _risks(self) -> list[Certificate]:
        return self._certify("risk")

    @cached_property
    def _suggested(self) -> Certificate | None:
        granted = [found for found in self._risks if found.threshold is not None]
        return max(granted, key=lambda found: min(found.coverage, _USEFUL_COVERAGE), default=None)

    def _certify(self, promise: str, *, each_group: bool = False) -> list[Certificate]:
        fitted = self.classifier
        return [
            certify(
                fitted.calibration_,
                target if promise == "risk" else None,
                miss=target if promise == "miss" else None,
                positive=fitted.positive_,
                groups=fitted.groups_ if each_group else None,
            )
            for target in TARGETS
        ]

    @cached_property
    def _budgets(self) -> dict[float, Outcome]:
        held = self.classifier.calibration_
        thresholds = {review: empirical_rule(held, review).threshold for review in (0, *BUDGETS)}
        return {
            review: outcome(
                held, held["uncertainty"].to_numpy() <= threshold, self.classifier.positive_
            )
            for review, threshold in thresholds.items()
        }


def _meaning(method: str) -> str:
    if method == "SR":
        return "softmax response: how close the classifier came to choosing another class"
    if bases := hybrid_bases(method):
        parts = " and ".join(f"{name} ({SCORES[name].summary})" for name in bases)
        return f"Hybrid Uncertainty Quantification, which joins two signs of doubt: {parts}"
    return SCORES[method].summary if method in SCORES else "a learned mix of several signs of doubt"
