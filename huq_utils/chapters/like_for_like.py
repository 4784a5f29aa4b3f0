"""Whether the paper's own model and recipe give its results again."""

from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from huq_utils.chapters.paper_sets import Sets, published_changes
from huq_utils.chapters.published import published_for
from huq_utils.chapters.variants import Hybrid, hybrid_of
from huq_utils.experiments import compare_sets
from huq_utils.experiments.experiment import Experiment
from huq_utils.metrics import Interval
from huq_utils.plots import plot_intervals
from huq_utils.uncertainty.huq import HUQ


def pooled_published_change(sets: Sets) -> float | None:
    """The paper's change of HUQ-MD against SR, pooled as ours is; None unless it has every set."""
    changes = list(published_changes(sets, "HUQ-MD", "SR").values())
    return float(np.expm1(np.log1p(changes).mean())) if len(changes) == len(sets) else None


def plot_main_result(sets: Sets) -> Axes:
    """HUQ-MD against SR on each set and pooled, with each seed and the published changes."""
    pooled = f"All {len(sets)} pooled"
    ax = plot_intervals(
        compare_sets(sets, "HUQ-MD", "SR"),
        method="HUQ-MD",
        seeds=True,
        published={
            **published_changes(sets, "HUQ-MD", "SR"),
            pooled: pooled_published_change(sets),
        },
        pooled=pooled if len(sets) > 1 else None,
        limits=(-0.8, 0.5),
        ax=plt.subplots(figsize=(5.8, 1.2 + 0.36 * (len(sets) + 1)))[1],
    )
    ax.get_yticklabels()[-1].set_fontweight("bold")
    family = next(iter(sets.values())).family
    ax.set_xlabel(f"Change in AUC-RC with {family}, HUQ-MD against SR\n← HUQ is better")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    return ax


def distance_from_published(experiment: Experiment) -> pd.Series:
    """By method, our mean AUC-RC less the published one, in published standard deviations."""
    ours = experiment.summary()["mean"]
    theirs = published_for(experiment, experiment.family).reindex(ours.index)
    return (ours - theirs["auc_rc"]) / theirs["std"]


def other_procedures(experiment: Experiment) -> dict[str, Interval]:
    """HUQ-MD against SR as it was run, and as three other ways of tuning would have it."""
    procedures: dict[str, Callable[[Hybrid], HUQ]] = {
        "as run": Hybrid.varied,
        "fallback": lambda one: one.retuned(fallback=True),
        "reference ranks": lambda one: one.with_ranks("reference"),
        "hindsight": Hybrid.in_hindsight,
    }
    hybrids = list(map(hybrid_of, experiment))
    return {
        name: experiment.compare([one.scores(make(one)) for one in hybrids], "SR", relative=True)
        for name, make in procedures.items()
    }
