"""Our experiments on the HUQ paper's data sets, as the chapters of results share them."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from scipy.stats import ttest_ind_from_stats

from huq_utils.chapters.notebook import say
from huq_utils.chapters.published import load_published, published_for
from huq_utils.experiments.experiment import Experiment, load_experiments
from huq_utils.metrics import Differences
from huq_utils.metrics.intervals import keeping_sign

Folder = Path | str | None
Sets = Mapping[str, Experiment]
Pairs = dict[str, tuple[Experiment, Experiment]]

BASES = ["MD", "DDU", "RDE"]
HYBRIDS = [f"HUQ-{base}" for base in BASES]
PUBLISHED_SEEDS = 6
OTHER_RECORDS = (
    "> **The tables and figures show the runs that you chose.** Our findings are left out, because "
    "they were written for the shipped runs. The opening and the take-aways still describe those."
)
STAND_INS = {"jigsaw_sample": "jigsaw", "amazon_instruments": "amazon"}


def published_name(experiment: Experiment) -> str | None:
    """The paper's data set that this one is or stands in for; None if the paper has none."""
    name = STAND_INS.get(experiment.dataset, experiment.dataset)
    return name if name in set(load_published()["dataset"]) else None


def sets_by_model(*profiles: str, records: Folder = None) -> dict[str, Sets]:
    """By model and then by title, the experiments on the paper's data sets.

    The last profile must have records. One that has only other data sets keeps those.
    """
    models: dict[str, Sets] = {}
    for profile in dict.fromkeys(profiles):
        if found := load_experiments(profile, records=records, required=profile == profiles[-1]):
            family = next(iter(found.values())).family
            papers = {title: e for title, e in found.items() if published_name(e)}
            models[profile if family in models else family] = papers or found
    return models


def experiment_to_show(models: Mapping[str, Sets], dataset: str) -> Experiment:
    """The first model's experiment on ``dataset``. If no model has one, it says what it shows."""
    experiments = [experiment for sets in models.values() for experiment in sets.values()]
    shown = next((e for e in experiments if e.dataset == dataset), experiments[0])
    if shown.dataset != dataset:
        say(f"> These records have no run on `{dataset}`, so the figure shows {shown.title}.")
    return shown


def paired_with_profile(sets: Sets, profile: str, records: Folder = None) -> Pairs:
    """By title, the same model as another profile trains it and as ``sets`` do, in shared seeds."""
    pairs = {}
    for title, other in load_experiments(profile, records=records, required=False).items():
        standard = sets.get(title)
        if standard is None or standard.model != other.model:
            continue
        if shared := sorted({*other.seeds} & {*standard.seeds}):
            first, second = (Experiment([e.seed(n) for n in shared]) for e in (other, standard))
            pairs[title] = first, second
    return pairs


def published_changes(sets: Sets, method: str, baseline: str) -> dict[str, float]:
    """The paper's relative change, on the sets where it has the same model and test rows."""
    found = {title: published_for(e, e.family)["auc_rc"] for title, e in sets.items()}
    return {
        title: float(theirs[method] / theirs[baseline] - 1)
        for title, theirs in found.items()
        if len(theirs)
    }


def published_p_value(model: str, dataset: str, method: str, baseline: str) -> float:
    """Welch's test of one published mean against another."""
    mean, std = (published_means(value=value).loc[model, dataset] for value in ("auc_rc", "std"))
    sides = [value for m in (method, baseline) for value in (mean[m], std[m], PUBLISHED_SEEDS)]
    return float(ttest_ind_from_stats(*sides, equal_var=False).pvalue)


def percent(change: float) -> str:
    """A change that has no interval, such as a published one, as intervals show their numbers.

    >>> percent(-0.0571), percent(-0.00048), percent(0)
    ('-5.7%', '-0.05%', '0%')
    """
    return keeping_sign(change, "+.1%")


def changes_table(columns: Mapping[str, Differences]) -> pd.DataFrame:
    """Relative changes with their intervals: a row for each data set, and one that pools them."""
    by_set = pd.DataFrame({name: changes.formatted() for name, changes in columns.items()})
    pooled = {name: f"{found.mean:+.1%}" for name, found in columns.items() if len(found) > 1}
    if pooled:
        by_set.loc["**Pooled**"] = pd.Series(pooled)
    return by_set.fillna("–")


def published_means(table: str = "auc_rc", value: str = "auc_rc") -> pd.DataFrame:
    """One ``value`` of a table of ``load_published``, by model and data set, a method a column."""
    return load_published(table).pivot_table(value, ["model", "dataset"], "method")
