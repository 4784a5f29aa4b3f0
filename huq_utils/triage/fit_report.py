"""What ``huq fit`` says of a classifier, for people who have not read the book."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from huq_utils.data.user_files.cells import as_text, printable
from huq_utils.metrics.certificate import Certificate, describe_observed
from huq_utils.triage.audit import BUDGETS, Audit
from huq_utils.triage.classes import NO_LABEL
from huq_utils.triage.classifier import SelectiveClassifier
from huq_utils.triage.report import render_report
from huq_utils.triage.rule import Observed, certify, observe
from huq_utils.triage.storage import is_saved
from huq_utils.uncertainty.registry import SCORES, hybrid_bases

TARGETS = (0.01, 0.02, 0.05, 0.1, 0.2)
# A promise is worth suggesting if it saves people this share of the rows, or else the most.
_USEFUL_COVERAGE = 0.5
_FALLBACK_REVIEW = 0.2
# Under this share of toxic rows, a low risk says little about how many of them get through.
_RARE = 0.2


@dataclass
class FitReport:
    """``n_rows`` is the number of labelled rows, and ``skipped`` tells of the others."""

    classifier: SelectiveClassifier
    n_rows: int
    skipped: str
    folder: Path
    cautions: list[str]

    def summary(self) -> list[str]:
        """The answer, in a few sentences."""
        alone = self._without_review
        first = f"With no review, the classifier is wrong on {_of(alone.wrong, alone.accepted)} "
        first += "calibration rows"
        if alone.toxic:
            first += f", and lets through {_of(alone.missed, alone.toxic)} toxic ones"
        if (best := self._suggested) is None:
            return [
                f"{first}.",
                f"These rows cannot prove that review does better than that, for any target up to "
                f"{TARGETS[-1]:.0%}. People can still review the least certain "
                f"{_FALLBACK_REVIEW:.0%}, with no guarantee.",
                describe_observed(*self._budgets[_FALLBACK_REVIEW][:5]),
            ]
        second = f"Sending the least certain {1 - best.coverage:.0%} to review allows a promise."
        return [f"{first}.", second, best.promised(), best.observed()]

    def command(self) -> str:
        """The ``huq triage`` that the summary describes."""
        fitted, best = self.classifier, self._suggested
        words = ["huq", "triage", self.folder.as_posix(), "new.csv"]
        if fitted.columns_ is not None:
            words += ["--score", ",".join(fitted.columns_.names)]
        elif fitted.text_column_:
            words += ["--text", fitted.text_column_]
        if best is None:
            words += ["--review", str(_FALLBACK_REVIEW)]
        else:
            words += ["--risk", str(best.risk)] if best.risk else ["--miss", str(best.miss)]
        return shlex.join([*words, "--out", "decisions.csv"])

    def facts(self) -> dict[str, str]:
        fitted = self.classifier
        held, parts, columns = self._labelled, fitted.rows_, fitted.columns_
        if columns is not None:
            model = f"the scores in {', '.join(columns.names)}, read as {columns.scale.description}"
        elif is_saved(fitted.model):
            model = f"{fitted.model}, calibrated again"
        else:
            model = f"{fitted.model}, {'as it is' if fitted.finished_ else 'fine-tuned'}"
        if fitted.network_ is not None and fitted.network_.runtime != "torch":
            model += f", on the runtime {fitted.network_.runtime}"
        classes = [
            printable(as_text(name))
            + " (counted as toxic)" * (number == fitted.positive_ and as_text(name) != "toxic")
            for number, name in enumerate(fitted.classes_)
        ]
        rows = ", ".join(
            f"{len(chosen):,} to {part}" for part, chosen in parts.items() if len(chosen)
        )
        if unused := self.n_rows - len(parts["fit"]) - len(parts["tune"]) - len(held):
            rows += f"; {unused:,} more were not used, being copies or thinned out by their weights"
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
            if fitted.miss_cost_:
                facts["Cut-off"] += f", for a miss that costs {fitted.miss_cost_:g} wrong blocks"
        facts |= {"Uncertainty": fitted.method_, "Rows": rows}
        opinion = (made := fitted.uncertainty_model_) and made.fitted.get("Opinion")
        if opinion and opinion.b_ == 0:
            facts["Uncertainty"] += "; its word model did not clearly help here, and is not used"
        if self.skipped:
            facts["Left out"] = self.skipped
        accuracy = (held["label"] == held["prediction"]).mean()
        return facts | {"Accuracy": f"{accuracy:.1%} on the calibration rows"}

    def html(self, title: str) -> str:
        fitted = self.classifier
        held, toxic = self._labelled, fitted.positive_
        groups = fitted.groups_.loc[held.index]
        audit = Audit.of(
            (held["label"] != held["prediction"]).to_numpy(),
            {"SR": held["SR"].to_numpy()}
            if fitted.method_ == "SR"
            else {fitted.method_: held["uncertainty"].to_numpy(), "SR": held["SR"].to_numpy()},
            groups if groups.shape[1] else None,
            toxicity=None if toxic is None else (held["label"] == toxic, held[f"p_{toxic}"]),
        )
        promises = self._promises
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
            n_flagged=int(held["flagged"].sum()),
        )

    @cached_property
    def _labelled(self) -> pd.DataFrame:
        held = self.classifier.calibration_
        return held[held["label"] != NO_LABEL]

    @property
    def _toxic(self) -> list[int]:
        return [] if self.classifier.positive_ is None else [self.classifier.positive_]

    @cached_property
    def _promises(self) -> dict[str, list[Certificate]]:
        return {name: self._certify(name) for name in ["risk", *["miss"] * len(self._toxic)]}

    @cached_property
    def _suggested(self) -> Certificate | None:
        """The strictest useful promise among those that the model does not meet with no review."""
        alone = self._without_review
        unaided = {
            "risk": alone.wrong / max(alone.accepted, 1),
            "miss": alone.missed / max(alone.toxic, 1),
        }
        names = list(self._promises)
        for name in reversed(names) if alone.toxic < _RARE * alone.rows else names:
            granted = [
                found
                for found in self._promises[name]
                if found.threshold is not None and getattr(found, name) < unaided[name]
            ]
            if granted:
                return max(granted, key=lambda found: min(found.coverage, _USEFUL_COVERAGE))
        return None

    def _certify(self, promise: str, *, each_group: bool = False) -> list[Certificate]:
        fitted = self.classifier
        return [
            certify(
                fitted.calibration_,
                target if promise == "risk" else None,
                miss=target if promise == "miss" else None,
                toxic=self._toxic,
                groups=fitted.groups_ if each_group else None,
            )
            for target in TARGETS
        ]

    @cached_property
    def _without_review(self) -> Observed:
        """Every row is accepted, whereas a budget of 0 still sends the flagged rows to review."""
        return observe(self._labelled.assign(flagged=False, uncertainty=0), 0, self._toxic)

    @cached_property
    def _budgets(self) -> dict[float, Observed]:
        fitted = self.classifier
        return {
            review: observe(fitted.calibration_, fitted.rule(review=review).threshold, self._toxic)
            for review in (0, *BUDGETS)
        }


def _of(part: int, whole: int) -> str:
    return f"{part:,} ({part / max(whole, 1):.1%}) of the {whole:,}"


def _meaning(method: str) -> str:
    if method == "SR":
        return "softmax response: how close the classifier came to choosing another class"
    if bases := hybrid_bases(method):
        parts = " and ".join(f"{name} ({SCORES[name].summary})" for name in bases)
        return f"Hybrid Uncertainty Quantification, which joins two signs of doubt: {parts}"
    return SCORES[method].summary if method in SCORES else "a learned mix of several signs of doubt"
