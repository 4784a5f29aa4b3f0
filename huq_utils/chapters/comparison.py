"""HUQ and SR against the methods that cost more, and what HUQ itself costs."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from huq_utils.chapters.paper_sets import Folder, Pairs, Sets, paired_with_profile
from huq_utils.chapters.published import load_published
from huq_utils.experiments.experiment import Experiment
from huq_utils.metrics import Differences, Interval
from huq_utils.metrics.intervals import Resampled
from huq_utils.metrics.selective import risk_coverage
from huq_utils.plots import plot_intervals
from huq_utils.plots.style import colour_of

SELECTIVE_PROFILES = [f"selective-{percent}" for percent in (70, 80, 85, 90, 95)]
_NOT_RUN = Interval(np.nan, np.nan, np.nan, relative=True)


def plot_changes(
    changes: Mapping[str, Mapping[str, Differences]],
    label: str,
    *,
    limits: tuple[float, float],
    published: Mapping[str, Mapping[str, Mapping[str, float]]] | None = None,
    pool: bool = True,
) -> Figure:
    """A forest plot for each model, in which each data set has a row for each method.

    ``changes`` and ``published`` are by model, method and data set.
    """
    methods = list(next(iter(changes.values())))
    by_size = sorted((found[methods[0]] for found in changes.values()), key=len, reverse=True)
    titles = list(dict.fromkeys(title for sets in by_size for title in sets))
    titles += ["Pooled"] * (pool and len(by_size[0]) > 1)
    step = len(methods) + 1  # a blank row parts the data sets
    size = 6.6, 0.14 * step * len(titles) + 1.2
    figure, axes = plt.subplots(1, len(changes), figsize=size, sharey=True, squeeze=False)
    for ax, (model, by_method) in zip(axes[0], changes.items(), strict=True):
        pooled = {m: {"Pooled": c.mean} if pool and c else {} for m, c in by_method.items()}
        rows, theirs = {}, {}
        for title in titles:
            for method, found in by_method.items():
                rows[f"{method} {title}"] = (found | pooled[method]).get(title, _NOT_RUN)
                paper = (published or {}).get(model, {}).get(method, {})
                theirs[f"{method} {title}"] = paper.get(title)
            rows[f"after {title}"] = _NOT_RUN
        plot_intervals(rows, published=theirs, limits=limits, ax=ax).set(title=model, xlabel="")
        for diamond in (line for line in ax.lines if line.get_marker() == "D"):
            diamond.set(markersize=3.5, zorder=1)  # these rows are too close for the usual size
        ax.set_yticks(np.arange(len(titles)) * step + (step - 2) / 2, titles)
        ax.set_ylim(len(rows) - 1, -1)
        ax.locator_params(axis="x", nbins=4)
        ax.tick_params(axis="x", labelsize=9)
        for boundary in range(step - 1, len(rows) - 1, step):
            ax.axhline(boundary, color="#DDDDDD", linewidth=0.8)
        _margin(ax, ["" if c is _NOT_RUN else f"{c.estimate:+z.1%}" for c in rows.values()])
    keys = [axes[0, 0].plot([], [], "o-", color=colour_of(m), label=m)[0] for m in methods]
    keys += [line for line in axes[0, 0].lines if line.get_label() == "published"]
    figure.legend(handles=keys, loc="outside upper right", ncols=len(keys))
    figure.supxlabel(label, fontsize=11)
    return figure


def plot_accepted_errors(pairs: Pairs) -> Axes:
    """A row for each net: ``accepted_errors`` as shares of those accepted at random."""
    counts = pd.DataFrame([accepted_errors(*pair) for pair in pairs.values()])
    shares = counts.div(counts.pop("at random"), axis=0)
    figure, ax = plt.subplots(figsize=(6.6, 0.26 * len(pairs) + 1.2))
    styles = [(colour_of("SR"), "o"), (colour_of("Selector"), "s"), ("black", "x")]
    for (name, share), (colour, marker) in zip(shares.items(), styles, strict=True):
        ax.plot(100 * share, shares.index, marker, color=colour, label=str(name))
    ax.axvline(100, color="black", linewidth=1)
    ax.set_yticks(shares.index, list(pairs))
    ax.set(xlabel="Accepted errors (% of a random choice's)", ylim=(len(pairs) - 0.5, -0.5))
    ax.grid(axis="y", alpha=0.25)
    gaps = selector_against_sr(pairs).values()
    _margin(ax, [f"{gap:+.0f}".removesuffix(" (one model)") for gap in gaps])
    figure.legend(loc="outside upper center", ncols=3)
    return ax


def _margin(ax: Axes, texts: list[str]) -> None:
    """Write a text to the right of each row."""
    for row, text in enumerate(texts):
        place = ax.get_yaxis_transform()
        ax.text(1.04, row, text.replace("-", "\u2212"), transform=place, va="center", size=8)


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
