"""HUQ and SR against the methods that cost more, and what HUQ itself costs."""

import numpy as np
import pandas as pd

from huq_utils.chapters.paper_sets import Folder, Pairs, Sets, paired_with_profile
from huq_utils.experiments.experiment import Experiment
from huq_utils.experiments.published import load_published
from huq_utils.metrics import Differences, Interval
from huq_utils.metrics.intervals import Resampled
from huq_utils.metrics.selective import risk_coverage

SELECTIVE_PROFILES = [f"selective-{percent}" for percent in (70, 80, 85, 90, 95)]


def against_ensemble(sets: Sets, method: str) -> Differences:
    """A method against the score of all the seeds together, on each single member's errors.

    There is one ensemble for each set, so the intervals leave out how ensembles vary.
    """
    return Differences(
        {
            title: e.compare(method, [e.ensemble()[0]] * len(e), relative=True)
            for title, e in sets.items()
            if len(e) > 1
        }
    )


def ensemble_rows_ratio(experiment: Experiment) -> float:
    """How many times as many rows the seeds were fitted on together as each alone."""
    splits = experiment[0].run.settings.fitted_splits("test")
    rows = [np.concatenate([r.table(split)["row_id"] for split in splits]) for r in experiment]
    return len(np.unique(np.concatenate(rows))) / len(rows[0])


def selective_nets(sets: Sets, records: Folder = None) -> Pairs:
    """Each SelectiveNet with the plain models of its seeds, under a name like "ToxiGen at 80%"."""
    pairs = {
        f"{title} at {_coverage(pair[0]):.0%}": pair
        for profile in SELECTIVE_PROFILES
        for title, pair in paired_with_profile(sets, profile, records).items()
    }
    return dict(sorted(pairs.items()))


def selector_against_sr(pairs: Pairs) -> Differences:
    """The errors that each net's selector accepts, less those that the plain model's SR does."""
    return Differences(
        {
            name: nets.compare("Selector", "SR", against=plain, coverage=_coverage(nets))
            for name, (nets, plain) in pairs.items()
        }
    )


def accepted_errors(nets: Experiment, plain: Experiment) -> dict[str, float]:
    """The errors that each way of choosing accepts at the net's coverage, as means over seeds."""
    counted = {
        "plain SR": (plain, "SR"),
        "selector": (nets, "Selector"),
        "the net's SR": (nets, "SR"),
    }
    found = {}
    for name, (models, method) in counted.items():
        errors = models.errors()
        curves = map(risk_coverage, models.scores(method), errors)
        caught = np.array([curve.errors_caught(1 - _coverage(nets)) for curve in curves])
        found[name] = float(np.mean(errors.sum(axis=1) * (1 - caught)))
    return found | {"at random": _coverage(nets) * float(nets.errors().sum(axis=1).mean())}


def published_accepted_errors() -> pd.DataFrame:
    """The paper's Tables 11 to 13: by data set and coverage, a column for each method."""
    return load_published("selectivenet").pivot_table("errors", ["dataset", "coverage"], "method")


def cpu_seconds(experiment: Experiment, stage: str) -> np.ndarray:
    """Each seed's recorded time for a stage, such as ``test/forward`` or ``fit/md``."""
    return np.array([record.info["seconds"]["final"][stage]["cpu"] for record in experiment])


def added_time(experiment: Experiment, score: str = "MD") -> Interval:
    """A score's time on the test rows as a share of the forward pass, with the seeds' interval."""
    added, forward = (cpu_seconds(experiment, f"test/{s}") for s in (score.lower(), "forward"))
    # Rows are not resampled here, so the one resample that an interval needs repeats the value.
    return Resampled(np.column_stack([added / forward] * 2)).interval()


def published_added_time() -> pd.Series:
    """By data set, what HUQ-MD adds to SR's time in the paper's Table 15, as a share."""
    seconds = load_published("seconds").pivot_table("seconds", "dataset", "method")
    return seconds["HUQ-MD"] / seconds["SR"] - 1


def _coverage(nets: Experiment) -> float:
    return float(nets[0].run.settings.selective_coverage or 1)
