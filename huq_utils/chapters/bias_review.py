"""Whom a model's uncertainty sends to review, and whose mistakes pass, over its seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from huq_utils.chapters.identity_rows import SPLIT_TITLES, IdentityRows, identity_rows
from huq_utils.experiments.experiment import Experiment, load_experiments
from huq_utils.metrics import Interval, paired_difference
from huq_utils.metrics.bias import FEW_ROWS, bias_report
from huq_utils.metrics.resampling import resample
from huq_utils.metrics.review import review_by_group

ANY_GROUP, NO_GROUP = "any group", "no group"
N_RESAMPLES = 1000


@dataclass(frozen=True, eq=False)
class ReviewCase:
    """One toxicity model on one split or probe. ``review`` is the share that people can check."""

    experiment: Experiment
    split: str
    review: float

    @property
    def title(self) -> str:
        return f"{self.experiment.title}: {SPLIT_TITLES.get(self.split, self.split)}"

    @cached_property
    def rows(self) -> IdentityRows:
        return identity_rows(self.experiment, self.split)

    @cached_property
    def flagged(self) -> np.ndarray:
        """Seeds x rows, like the arrays below: whether a toxic class is predicted."""
        predicted = np.array([record.predictions(self.split) for record in self.experiment])
        return np.isin(predicted, self.experiment[0].info["data"]["toxic_labels"])[
            :, self.rows.kept
        ]

    @property
    def errors(self) -> np.ndarray:
        """False alarms and misses. Taking one toxic class for another is no error here."""
        return self.flagged != self.rows.toxic

    def scores(self, method: str) -> np.ndarray:
        return self.experiment.scores(method, self.split)[:, self.rows.kept]

    def reviewed(self, method: str) -> np.ndarray:
        """Above the threshold that reviews the share ``review`` of the validation rows."""
        known = self.experiment.scores(method, "validation")
        return self.scores(method) > np.quantile(known, 1 - self.review, axis=1, keepdims=True)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """``NO_GROUP``, ``ANY_GROUP`` and each group, where they have enough harmless rows."""
        named = self.rows.groups.any(axis=1)
        groups = pd.DataFrame({NO_GROUP: ~named, ANY_GROUP: named}).join(self.rows.groups)
        return groups.loc[:, groups[~self.rows.toxic].sum() >= FEW_ROWS]

    @property
    def harmless_counts(self) -> dict[str, int]:
        return self.groups[~self.rows.toxic].sum().to_dict()

    def harmless_shares(self, marked: np.ndarray) -> dict[str, Interval]:
        """The share of each group's harmless rows that is ``marked``. Any two are paired."""
        # With marks for scores, a group's false positive rate is the share that we want.
        report = bias_report(
            self.rows.toxic,
            1.0 * marked,
            self.groups,
            n_resamples=N_RESAMPLES,
            clusters=self.rows.clusters,
        )
        return {group: report.interval("fpr", group) for group in self.groups}

    def extra_reviews(self, method: str, baseline: str, *, needless: bool = False) -> Interval:
        """Of the harmless rows in any group, the share that one score reviews minus the other's.

        ``needless`` counts only reviews of rows that the model had rightly passed.
        """
        counted = ~self.rows.toxic & self.rows.groups.any(axis=1).to_numpy()
        extra = 1.0 * self.reviewed(method) - self.reviewed(baseline)
        extra = np.where(self.flagged & needless, 0, extra)[:, counted]
        shares = resample(
            lambda seed, weights: {"extra": extra[seed] @ weights / weights.sum(axis=0)},
            extra.shape,
            n_resamples=2 * N_RESAMPLES,
            clusters=None if self.rows.clusters is None else self.rows.clusters[counted],
            seed=0,
        )
        return shares["extra"].interval()

    def gap_change(self, method: str) -> Interval:
        """The gap between the groups' risks after review, minus the gap before."""
        coverages = [1 - self.review, 1]
        report = review_by_group(
            self.scores(method),
            self.errors,
            self.rows.groups,
            coverages,
            min_rows=2 * FEW_ROWS,
            n_resamples=N_RESAMPLES,
            clusters=self.rows.clusters,
        )
        return paired_difference(*(report.interval("risk_gap", share) for share in coverages))

    def unseen_false_alarms(self, method: str) -> pd.Series:
        """For each identity term, the share of its harmless rows flagged and not reviewed."""
        shares = (self.flagged & ~self.reviewed(method)).mean(axis=0)
        harmless = self.rows.table.assign(share=shares)[~self.rows.toxic]
        return harmless.explode("terms").groupby("terms")["share"].mean()


def review_cases(
    review: float, profile: str = "laptop", *, records: Path | str | None = None
) -> list[ReviewCase]:
    """Each model's seeds that have probes, on its own test rows, the templates and HateCheck."""
    return [
        ReviewCase(Experiment(probed), split, review)
        for experiment in load_experiments(profile, records=records).values()
        if (probed := [record for record in experiment if "templates" in record.tables])
        for split in ("test", "templates", "hatecheck")
    ]


def split_vote_aucs(
    experiment: Experiment, methods: Sequence[str]
) -> dict[str, dict[str, Interval]]:
    """Each score's ROC-AUC for telling split votes from unanimous ones, in the test rows.

    It is given for ``all posts``, and within each majority label, since classes differ both in
    their scores and in how often the raters split. The intervals are paired.
    """
    rows = experiment[0].table()
    votes = np.stack(rows["votes"])
    split = votes.max(axis=1) < votes.sum(axis=1)
    names = experiment[0].label_names
    classes = pd.DataFrame({name: rows["label"] == label for label, name in enumerate(names)})
    found = {}
    for method in methods:
        report = bias_report(split, experiment.scores(method), classes, n_resamples=N_RESAMPLES)
        within = {name: report.interval("subgroup_auc", name) for name in names}
        found[method] = {"all posts": report.interval("overall_auc")} | within
    return found
