"""What ``huq fit`` says of a classifier, for people who have not read the book."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.data.user_files.cells import as_text, printable
from huq_utils.metrics.bounds import Promises
from huq_utils.metrics.certificate import Certificate
from huq_utils.triage.fitted import Fitted
from huq_utils.triage.labels import NO_LABEL
from huq_utils.triage.reports.audit import BUDGETS, Audit
from huq_utils.triage.reports.audit_sentences import clear_gaps
from huq_utils.triage.reports.messages import with_flags
from huq_utils.triage.reports.page import render_report
from huq_utils.triage.rule import (
    CannotCertifyError,
    Observed,
    Rule,
    budget_rule,
    describe_ties,
    promised_rule,
)
from huq_utils.triage.sample import PARTS
from huq_utils.uncertainty.registry import SCORES, hybrid_bases

LEVELS = (0.01, 0.02, 0.05, 0.1, 0.2)
# A promise is worth suggesting if it decides this share of the rows, or else the most.
_USEFUL_COVERAGE = 0.5
_FALLBACK_REVIEW = 0.2
# No looser limit is suggested for removing unseen, nor for misses where nobody reviews.
_LOOSEST = 0.05


def attempt(
    calibration: pd.DataFrame, positive: int | None, kind: str, groups: Any = None, **targets: Any
) -> Rule | Certificate:
    """The rule for these targets, or the certificate that refuses them."""
    promises, toxic = Promises(**targets), () if positive is None else (positive,)
    try:
        return promised_rule(calibration, kind, promises, toxic, groups=groups)
    except CannotCertifyError as refusal:
        return refusal.certificate


def describe_reach(calibration: pd.DataFrame, positive: int | None) -> str:
    """The share of rows decided under each usual target, in one line."""
    name = "risk" if positive is None else "miss"
    rules = {n: attempt(calibration, positive, "certified", **{name: n}) for n in LEVELS}
    found = {level: _decided(rule, calibration) for level, rule in rules.items()}
    if shares := ", ".join(f"{n:.0%} at {level}" for level, n in found.items() if n >= 0):
        refused = [level for level, n in found.items() if n < 0]
        cannot = f", and cannot promise {max(refused)}" if refused else ""
        return f"with --{name}, it decides {shares}{cannot}."
    return f"it can promise no --{name} up to {LEVELS[-1]}."


@dataclass
class FitReport:
    """``skipped`` tells of the rows that were left out, and ``cautions`` are the fit's warnings."""

    fitted: Fitted
    skipped: str
    folder: Path
    cautions: list[str]

    def table(self) -> list[tuple[str, float, str]]:
        """Under the suggested setting, of 1,000 rows: each action, its count, and its mistakes."""
        seen = self._suggested.observe(self.fitted.calibration)
        seen = Observed(*(round(1000 * count / seen.rows) for count in seen))
        decided = [("accepted", seen.accepted, f"{seen.wrong} wrong")]
        if self._suggested.toxic:
            decided = [("published", seen.accepted - seen.removed, f"{seen.missed} toxic")]
            decided += [("removed", seen.removed, f"{seen.blocked} harmless")]
        return [*decided, ("reviewed", 1000 - seen.accepted, "")]

    def summary(self) -> list[str]:
        """The promise in one sentence, and any clear gap between groups."""
        rule = self._suggested
        said = [rule.promise]
        if not rule.promises:
            said = [f"These rows prove no target up to {LEVELS[-1]:.0%}, so this is no promise."]
            if ties := describe_ties(rule, self.fitted.calibration, _FALLBACK_REVIEW):
                said.append(with_flags(ties))
        elif self._without_review is not None:
            said = [f"No review is needed. {rule.promise}"]
        if rule.kind == "cross-validated":
            said.append("It rests on cross-validation; --holdout gives an exact certificate.")
        return said + (clear_gaps(self._audit) if self._audit.bias else [])

    def options(self) -> list[str]:
        promises = self._suggested.promises
        targets = promises.targets if promises else {"review": _FALLBACK_REVIEW}
        return [w for n, t in targets.items() for w in ("--" + n.replace("_", "-"), str(t))]

    def command(self) -> str:
        """The ``huq triage`` that the summary describes."""
        checks = ["--spot-check", "auto"] if self._suggested.promises else []
        words = ["huq", "triage", self.folder.as_posix(), "new.csv", *self.options(), *checks]
        return shlex.join([*words, "--out", "decisions.csv"])

    def facts(self) -> dict[str, str]:
        fitted, held = self.fitted, self._labelled
        names = [printable(as_text(name)) for name in fitted.classes]
        classes = [
            name + " (counted as toxic)" * (number == fitted.positive and name != "toxic")
            for number, name in enumerate(names)
        ]
        facts = {"Model": fitted.source.description, "Classes": ", ".join(classes)}
        if cutoff := fitted.cutoff():
            digits = 12 if 0.999 < cutoff[1] < 1 else 4  # four would round it to 1
            toxic = names[1 if fitted.positive is None else fitted.positive]
            facts["Cut-off"] = f"{cutoff[0]} {cutoff[1]:.{digits}g} is predicted as {toxic}"
            if fitted.miss_cost:
                facts["Cut-off"] += f", for a miss that costs {fitted.miss_cost:g} false alarms"
        facts["Uncertainty"] = fitted.uncertainty.name
        if (opinion := fitted.uncertainty.tuners.get("Opinion")) and opinion.b_ == 0:
            facts["Uncertainty"] += "; its word model did not clearly help here, and is not used"
        parts = {part: len(fitted.rows[part]) for part in PARTS if len(fitted.rows[part])}
        facts["Rows"] = ", ".join(f"{size:,} to {part}" for part, size in parts.items())
        if sum(parts.values()) > (used := len(set().union(*map(fitted.rows.__getitem__, PARTS)))):
            facts["Rows"] += f", out of the same {used:,}"
        if self.skipped:
            facts["Left out"] = self.skipped
        accuracy, usual = (held["label"] == held["prediction"]).mean(), held["label"].mode()[0]
        baseline = f"{(held['label'] == usual).mean():.1%} for always answering {names[usual]}"
        return facts | {"Accuracy": f"{accuracy:.1%} with no review, against {baseline}"}

    def for_terminal(self) -> list[str]:
        lines = [f"Of 1,000 comments, with {' '.join(self.options())}:"]
        for action, count, wrong in self.table():
            lines.append(f"  {action:<10}{count:>5,}" + f"   {wrong}" * bool(wrong and count))
        facts = [f"{name}: {value}" for name, value in self.facts().items()]
        return ["", *lines, *self.summary(), "", *facts, f"Next: {self.command()}"]

    def html(self, title: str) -> str:
        fitted, held = self.fitted, self.fitted.calibration
        names = ["miss", "false_alarm", "risk"] if fitted.positive is not None else ["risk"]
        scopes = {False: None} | ({True: fitted.groups} if fitted.groups.shape[1] else {})
        tried = {
            (name, each_group): {level: self._attempt(groups, **{name: level}) for level in LEVELS}
            for name in names
            for each_group, groups in scopes.items()
        }
        tried["review", False] = {n: budget_rule(held, n, self._toxic) for n in (0, *BUDGETS)}
        return render_report(
            self._audit,
            title,
            self.facts(),
            self.cautions,
            template="fit_report.html",
            report=self,
            meanings={name: _meaning(name) for name in self._audit.scores},
            tried={
                key: {n: r.observe(held) if isinstance(r, Rule) else r for n, r in rules.items()}
                for key, rules in tried.items()
            },
            n_flagged=int(self._labelled["flagged"].sum()),
        )

    @cached_property
    def _labelled(self) -> pd.DataFrame:
        return self.fitted.calibration[self.fitted.calibration["label"] != NO_LABEL]

    @property
    def _toxic(self) -> tuple[int, ...]:
        return () if self.fitted.positive is None else (self.fitted.positive,)

    @cached_property
    def _audit(self) -> Audit:
        held, toxic, groups = self._labelled, self.fitted.positive, self.fitted.groups
        scores = {self.fitted.uncertainty.name: "uncertainty", "SR": "SR"}
        found = {name: column.to_numpy() for name, column in held.items()}
        grouped = toxic is not None and groups.shape[1]
        return Audit(
            found["label"] != found["prediction"],
            {name: found[column] for name, column in scores.items()},
            groups.loc[held.index],
            toxicity=(found["label"] == toxic, found[f"p_{toxic}"]) if grouped else None,
        )

    def _attempt(self, groups: pd.DataFrame | None = None, **targets: float) -> Rule | Certificate:
        fitted = self.fitted
        return attempt(fitted.calibration, fitted.positive, fitted.basis, groups, **targets)

    @cached_property
    def _without_review(self) -> Rule | None:
        """The strictest promise, if it holds for all rows and few toxic ones get through."""
        rule, held = self._attempt(risk=LEVELS[0]), self._labelled
        unaided = Observed.of(held, np.ones(len(held), bool), self._toxic).shares()
        whole = _decided(rule, self.fitted.calibration) > 0.995 * (1 - held["flagged"].mean())
        return rule if whole and isinstance(rule, Rule) and unaided["miss"] <= _LOOSEST else None

    @cached_property
    def _suggested(self) -> Rule:
        """The strictest promise that decides a useful share, with removing if that can be had."""
        if self._without_review is not None:
            return self._without_review
        name = "miss" if self._toxic else "risk"
        enough = _USEFUL_COVERAGE * (1 - self._labelled["label"].isin(self._toxic).mean())
        rules = {level: self._attempt(None, **{name: level}) for level in LEVELS}
        level = max(rules, key=lambda n: min(_decided(rules[n], self.fitted.calibration), enough))
        limits = [limit for limit in LEVELS if self._toxic and limit <= _LOOSEST]
        for rule in [*(self._attempt(miss=level, false_alarm=f) for f in limits), rules[level]]:
            if isinstance(rule, Rule):
                return rule
        return budget_rule(self.fitted.calibration, _FALLBACK_REVIEW, self._toxic)


def _decided(rule: Rule | Certificate, calibration: pd.DataFrame) -> float:
    return 1 - rule.observe(calibration).shares()["reviewed"] if isinstance(rule, Rule) else -1


def _meaning(method: str) -> str:
    if method == "SR":
        return "softmax response: how close the classifier came to choosing another class"
    if bases := hybrid_bases(method):
        parts = " and ".join(f"{name} ({SCORES[name].summary})" for name in bases)
        return f"Hybrid Uncertainty Quantification, which joins two signs of doubt: {parts}"
    return SCORES[method].summary if method in SCORES else "a learned mix of several signs of doubt"
