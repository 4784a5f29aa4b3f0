"""For the chapter on the data sets: their sizes, labels, raters' votes and maps."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from sklearn.neighbors import NearestNeighbors

from huq_utils.arrays import as_numbers, require_count, require_same_rows
from huq_utils.chapters.escaping import escaped
from huq_utils.chapters.figures import panels
from huq_utils.chapters.published import load_published
from huq_utils.chapters.row_groups import class_shares, mean_by_class
from huq_utils.chapters.scatter import name_axes, plot_classes
from huq_utils.data import DATASETS
from huq_utils.experiments.experiment import Experiment
from huq_utils.plots.style import COLOURS, axes_or_new

AGREEMENT_BANDS = ("all agree", "more than 2 in 3", "2 in 3", "fewer")
_MOST_CLASSES_NAMED = 5


def set_facts(experiments: Mapping[str, Experiment]) -> pd.DataFrame:
    """A row for each title: the sizes of its splits, its test rows' labels, and its licence."""
    published = load_published("shift").set_index("dataset")["n_test"].to_dict()
    rows = {}
    for title, experiment in experiments.items():
        record, name = experiment[0], experiment.dataset
        sizes, shares = record.info["data"]["sizes"], class_shares(experiment)
        named = ", ".join(f"{escaped(label)} {share:.0%}" for label, share in shares.items())
        counted = f"{len(shares)} classes, {shares.min():.0%} to {shares.max():.0%} each"
        rows[escaped(title)] = {
            "test": sizes["test"],
            "paper's test": published.get(name, "not the paper's"),
            "fitted": sizes["train"],
            "validation": sizes["validation"],
            "median words": int(record.table()["words"].median()),
            "test labels": named if len(shares) <= _MOST_CLASSES_NAMED else counted,
            "licence": DATASETS[name].licence if name in DATASETS else "your own",
        }
    return pd.DataFrame(rows, dtype=object).T.rename_axis("data set")


def reweighted_error(experiment: Experiment) -> float:
    """The error rate that the validation rows would have with the test rows' shares of classes.

    A class without validation rows is left out.
    """
    rates = mean_by_class(experiment, experiment.errors("validation"), "validation")
    shares = class_shares(experiment)[rates.index]
    return float(rates @ shares / shares.sum())


def rater_agreement(votes: ArrayLike) -> np.ndarray:
    """The share of each row's votes (rows x classes) that went to its commonest class.

    >>> rater_agreement([[3, 0], [1, 3]]).tolist()
    [1.0, 0.75]
    """
    counts = as_numbers(votes, "votes", ("rows", "classes"))
    if (counts < 0).any() or not counts.any(axis=1).all():
        raise ValueError("votes must be counts, with at least one vote in every row")
    return counts.max(axis=1) / counts.sum(axis=1)


def errors_by_agreement(experiment: Experiment) -> pd.DataFrame:
    """Validation and test rows by how far their raters agreed; the records must hold ``votes``.

    For each band: the number of ``rows`` in one seed, the share that is ``wrong``, and mean ``SR``.
    """
    splits = "validation", "test"
    votes = np.vstack([np.stack(r.table(split)["votes"]) for split in splits for r in experiment])
    level = rater_agreement(votes)
    band = np.select([level == 1, level > 2 / 3, level == 2 / 3], [0, 1, 2], 3)
    rows = {
        "wrong": np.concatenate([experiment.errors(split).ravel() for split in splits]),
        "SR": np.concatenate([experiment.scores("SR", split).ravel() for split in splits]),
    }
    groups = pd.DataFrame(rows).groupby(band)
    bands = groups.mean().assign(rows=groups.size() / len(experiment))
    return bands.rename(dict(enumerate(AGREEMENT_BANDS)))


def plot_errors_by_agreement(bands: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Errors made and errors expected, from the table of ``errors_by_agreement``."""
    ax, place = axes_or_new(ax), np.arange(len(bands))
    ax.bar(place - 0.2, 100 * bands["wrong"], 0.4, color="#555555", label="errors made")
    ax.bar(place + 0.2, 100 * bands["SR"], 0.4, color=COLOURS["SR"], label="expected: mean SR")
    ax.set_xticks(place, [f"{band}\n{count:,.0f} rows" for band, count in bands["rows"].items()])
    ax.set(xlabel="Raters who chose the label", ylabel="Share of rows (%)")
    ax.legend()
    return ax


class Mixing(NamedTuple):
    """The share of neighbours with another label, and what shuffled labels would give."""

    mixed: float
    chance: float


def label_mixing(points: ArrayLike, labels: ArrayLike, neighbours: int = 10) -> Mixing:
    """How far the labels mix among each point's nearest ``neighbours``.

    ``points`` is rows x dimensions. Raises ``ValueError`` unless there are more rows than that.

    >>> label_mixing([[0], [1], [10], [11]], list("aabb"), neighbours=1)
    Mixing(mixed=0.0, chance=0.5)
    """
    require_count(neighbours, "neighbours")
    rows, classes = as_numbers(points, "points", ("rows", "dimensions")), np.asarray(labels)
    require_same_rows(points=rows, labels=classes)
    if neighbours >= len(rows):
        raise ValueError(f"neighbours is {neighbours}, but there are only {len(rows)} points")
    nearest = NearestNeighbors(n_neighbors=neighbours).fit(rows).kneighbors(return_distance=False)
    shares = np.unique(classes, return_counts=True)[1] / len(classes)
    return Mixing(float(np.mean(classes[nearest] != classes[:, None])), float(1 - shares @ shares))


def tsne_maps(
    experiments: Mapping[str, Experiment],
) -> dict[str, tuple[np.ndarray, pd.Categorical]]:
    """For each title whose first seed has a map: its test points (rows x 2), and their labels.

    Among the categories, the harmless classes come before the toxic ones.
    """
    maps = {}
    for title, (record, *_) in experiments.items():
        if "tsne_x" in record.table():
            rows, names = record.table().dropna(subset="tsne_x"), np.array(record.label_names)
            toxic = np.isin(range(len(names)), record.info["data"]["toxic_labels"])
            labels = pd.Categorical(names[rows["label"]], [*names[~toxic], *names[toxic]])
            maps[title] = rows[["tsne_x", "tsne_y"]].to_numpy(), labels
    return maps


def mixing_maps(
    maps: Mapping[str, tuple[np.ndarray, pd.Categorical]], mixing: Mapping[str, Mixing]
) -> Figure:
    """A panel for each title's t-SNE points and labels, headed by how far the labels mix."""
    titles = [f"{t}\n{mixing[t].mixed:.0%} mixed, {mixing[t].chance:.0%} by chance" for t in maps]
    figure, axes = panels(titles, height=3.1)
    for ax, (points, labels) in zip(axes, maps.values(), strict=True):
        plot_classes(points, labels.codes, list(labels.categories), ax=ax)
    return name_axes(figure, "t-SNE coordinate")
