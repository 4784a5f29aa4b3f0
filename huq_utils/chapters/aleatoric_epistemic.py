"""For the chapter on the base scores: one run's features, and figures of what the scores see."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from huq_utils import DDU, RDE, Mahalanobis
from huq_utils.chapters.figures import panels
from huq_utils.chapters.scatter import name_axes, plot_classes, plot_dots
from huq_utils.experiments.record import (
    SHIPPED_RECORDS,
    Record,
    read_record,
)
from huq_utils.files import atomic_path
from huq_utils.plots.style import COLOURS, axes_or_new, line_style

_FILE = SHIPPED_RECORDS / "implicit_hate.laptop.seed0.npz"


def load_example_features() -> tuple[Record, dict[str, np.ndarray]]:
    """A shipped record, and the features of its ``train``, ``validation`` and ``test`` rows.

    They were rounded to half precision, so scores agree with the record's to about three digits.

    >>> record, features = load_example_features()
    >>> features["test"].shape == (len(record.table("test")), 384)
    True
    """
    record = read_record(_FILE.with_suffix(".parquet"))
    return record, {split: record.features(split) for split in ("train", "validation", "test")}


def export_example_features(path: Path = _FILE) -> None:
    """Write the shipped file from this machine's cache; needed when its record is replaced."""
    record = read_record(path.with_suffix(".parquet"))
    with np.load(record.cache / "final.npz") as cached:
        train, validation, test = (
            cached[split].astype(np.float16) for split in ("train", "validation", "test")
        )
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, train=train, validation=validation, test=test)


def assumed_shapes() -> Figure:
    """What MD, DDU and RDE find familiar in two made-up clouds, with a few wrong labels."""
    cloud = np.repeat([0, 1], 150)
    centres, spreads = np.array([[-3, -1], [3, 1]]), np.array([[0.8, 0.3], [0.35, 0.9]])
    points = np.random.default_rng(0).normal(centres[cloud], spreads[cloud])
    labels = np.r_[cloud[:-20], np.zeros(20, dtype=int)]
    xs, ys = np.meshgrid(np.linspace(-6, 6, 120), np.linspace(-3.5, 4, 75))
    rows = np.r_[points, np.c_[xs.ravel(), ys.ravel()]]
    rde = RDE(n_components=2).fit(points, labels)
    scores = {
        "MD": Mahalanobis().fit(points, labels).uncertainty(rows),
        "DDU": DDU().fit(points, labels).uncertainty(rows),
        "RDE": rde.uncertainty(rows, 1 * (rows[:, 0] > 0)),
    }
    titles = ["Two classes, with some wrong labels", *scores]
    figure, axes = panels(titles, height=2.1, sharex=True, sharey=True)
    for ax in axes:
        plot_dots(
            ax, points, s=np.where(labels == cloud, 5, 16), c=np.where(labels, "#D55E00", "#0072B2")
        )
        ax.set(xticks=[], yticks=[])
    for ax, score in zip(axes[1:], scores.values(), strict=True):
        level = np.quantile(score[: len(points)], 0.8)
        ax.contour(xs, ys, score[len(points) :].reshape(xs.shape), [level], colors="black")
    axes[0].annotate("mislabelled", points[-1], (-2, 2.5), arrowprops={"arrowstyle": "->"})
    return name_axes(figure, "feature")


def feature_maps(
    train: np.ndarray,
    test: np.ndarray,
    labels: ArrayLike,
    names: Sequence[str],
    *,
    errors: np.ndarray,
    fifths: Mapping[str, np.ndarray],
) -> Figure:
    """Training points by class; then test points, marking the errors and each score's top fifth."""
    titles = ["Training rows", "Errors", *(f"Highest fifth by {name}" for name in fifths)]
    figure, axes = panels(titles, height=2.8, sharex=True, sharey=True)
    plot_classes(train, labels, names, ax=axes[0])
    for ax, (name, marked) in zip(axes[1:], ({"": errors} | dict(fifths)).items(), strict=True):
        plot_dots(ax, test[~marked], s=5, color="#DDDDDD")
        plot_dots(ax, test[marked], s=7, color=COLOURS.get(name, "black"))
    return name_axes(figure, "principal component")


def plot_errors_by_tenth(
    scores: Mapping[str, ArrayLike], errors: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """The error rate in ten equal groups of rows, from each score's lowest to its highest."""
    ax, wrong = axes_or_new(ax), np.asarray(errors)
    for name, score in scores.items():
        rates = [100 * wrong[rows].mean() for rows in np.array_split(np.argsort(score), 10)]
        ax.plot(range(1, 11), rates, marker="o", markersize=4, **line_style(name))
    ax.axhline(100 * wrong.mean(), **line_style("Random"))
    ax.set(xlabel="Tenth of the rows, from most to least certain", ylabel="Errors (%)")
    ax.set(xticks=range(1, 11), ylim=(0, None))
    ax.legend(ncols=2)
    return ax
