"""The table of rival scores, and what the word model adds."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from huq_utils.chapters.figures import panels
from huq_utils.chapters.when_it_helps import load_scored_epochs, made_later
from huq_utils.experiments.experiment import Experiment
from huq_utils.experiments.methods import method_score
from huq_utils.experiments.opinions import word_margins
from huq_utils.experiments.record import Record
from huq_utils.metrics import Interval
from huq_utils.metrics.intervals import INCONCLUSIVE, mean_interval
from huq_utils.plots import plot_intervals
from huq_utils.plots.style import COLOURS, axes_or_new
from huq_utils.uncertainty.huq import HUQ
from huq_utils.uncertainty.opinion import SecondOpinion
from huq_utils.uncertainty.softmax import softmax_response


def seen_and_new_runs(records: str) -> tuple[dict[str, Experiment], dict[str, Experiment]]:
    """The runs scored every epoch: those whose test rows chose the checkpoint average, and others.

    With ``refit`` only the first of a run's two models was scored, so that one is taken.
    """
    seen, new = {}, {}
    for name, runs in load_scored_epochs(records).items():
        last = runs.at_epoch(runs.epochs)
        if made_later(runs[0]):
            new[name] = last if runs[0].run.settings.refit else runs
        else:
            seen[f"{name} (seen)"] = last
    return seen, new


def rivals_table(
    changes: Mapping[str, Mapping[str, Interval]], passes: Mapping[str, str]
) -> pd.DataFrame:
    """A column for each score in ``passes``: its cost, then its change in each experiment.

    ``changes`` is by experiment and then by score. A significant change is bold, and a dash marks a
    score that the experiment does not have.
    """
    rows = {"*forward passes*": {score: f"*{cost}*" for score, cost in passes.items()}}
    for name, by_score in changes.items():
        rows[name] = dict.fromkeys(passes, "–")
        for score in by_score.keys() & passes.keys():
            change = by_score[score]
            text = f"{change.estimate:+z.1%}"
            rows[name][score] = text if change.verdict == INCONCLUSIVE else f"**{text}**"
    return pd.DataFrame(rows).T


def plot_pooled(
    changes: Mapping[str, Mapping[str, Interval]], *models: Mapping[str, Experiment]
) -> Figure:
    """A panel for each model's experiments, which pools the ``changes`` that all of them have."""
    by_model: dict[str, list[Mapping[str, Interval]]] = {}
    for runs in (runs for sets in models for runs in sets.values()):
        by_model.setdefault(runs.family, []).append(changes[f"{runs.title}, {runs.family}"])
    figure, axes = panels(list(by_model), height=2.1, sharex=True)
    for ax, (model, by_set) in zip(axes, by_model.items(), strict=True):
        shared = [score for score in by_set[0] if all(score in found for found in by_set)]
        means = {score: mean_interval(found[score] for found in by_set) for score in shared}
        plot_intervals(means, ax=ax).set_title(f"{model}, {len(by_set)} data sets")
        ax.locator_params(axis="x", nbins=3)
    return figure


def plot_agreement(
    logits: np.ndarray, margins: np.ndarray, errors: np.ndarray, *, ax: Axes | None = None
) -> Axes:
    """Each row by its rank in SR, and by how far the margins favour the network's class."""
    ax = axes_or_new(ax)
    predicted = np.arange(logits.shape[1]) == logits.argmax(axis=1)[:, None]
    support = margins[predicted] - np.where(predicted, -np.inf, margins).max(axis=1)
    rank = 100 * (softmax_response(logits=logits).argsort().argsort() + 0.5) / len(logits)
    ax.scatter(rank[~errors], support[~errors], s=5, color="#BBBBBB", linewidths=0, label="right")
    ax.scatter(rank[errors], support[errors], s=16, color=COLOURS["HUQ-Opinion"], label="wrong")
    ax.axhline(0, color="black", linewidth=1)
    for text, height in [("the word model agrees", 0.96), ("the word model disagrees", 0.04)]:
        ax.text(0.02, height, text, transform=ax.transAxes, verticalalignment="center")
    ax.set(xlabel="The network's doubt: percentile of SR", ylabel="The word model's support")
    ax.legend(title="The network is", loc="upper right", alignment="left")
    return ax


def opinion_on_cut_texts(record: Record) -> np.ndarray:
    """HUQ-Opinion on the test rows, with a word model that reads only what the network reads."""
    held_out, test = (
        (record.logits(split), word_margins(record, split, cut=True))
        for split in ("validation", "test")
    )
    opinion = SecondOpinion().fit(*held_out, record.table("validation")["label"])
    huq = HUQ().set_params(ranks=record.run.settings.ranks)
    distances = method_score(record, "MD-unit", "validation")
    huq.fit(distances, opinion.uncertainty(*held_out), record.errors("validation"))
    return huq.uncertainty(method_score(record, "MD-unit"), opinion.uncertainty(*test))


def accuracies(runs: Experiment) -> dict[str, float]:
    """The network's and the word model's accuracy on the test rows, as means over the seeds."""
    right = [word_margins(record).argmax(axis=1) == record.table()["label"] for record in runs]
    return {runs.family: 1 - runs.errors().mean(), "word model": float(np.mean(right))}
