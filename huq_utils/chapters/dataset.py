"""Tables and figures of a data set's page. ``models`` maps a model's name to its experiment."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from huq_utils.arrays import as_errors, as_numbers, require_same_rows
from huq_utils.chapters.figures import panels, plot_risk_difference
from huq_utils.chapters.notebook import spread
from huq_utils.chapters.paper_sets import BASES, HYBRIDS, STAND_INS
from huq_utils.chapters.published import load_published
from huq_utils.chapters.row_groups import class_shares, mean_by_class, most_uncertain
from huq_utils.chapters.scatter import plot_percentiles
from huq_utils.experiments.experiment import Experiment, load_experiment
from huq_utils.experiments.record import list_runs
from huq_utils.metrics.intervals import Interval
from huq_utils.metrics.resampling import rows_or_seeds
from huq_utils.plots import plot_intervals
from huq_utils.plots.curves import Curves, plot_risk_coverage
from huq_utils.uncertainty.huq import HUQ
from huq_utils.uncertainty.registry import HYBRID

Models = Mapping[str, Experiment]
PAPERS_METHODS = ("SR", *BASES, *HYBRIDS)
# The paper's own models lead. The other shipped profiles are variants for other chapters.
_PROFILES = ("paper-bert", "paper-electra", "roberta", "laptop")


def load_models(dataset: str, profile: str = "", records: str = "") -> dict[str, Experiment]:
    """A data set's experiments by model, with that of ``profile`` first, or else the paper's.

    A folder of ``records`` that has none of the usual profiles gives all that it has. Raises
    ``RecordError`` if the data set or the named profile has no record.

    >>> list(load_models("twitter")), list(load_models("twitter", "laptop"))
    (['BERT', 'MiniLM'], ['MiniLM', 'BERT'])
    """
    present = {run.profile for run in list_runs(records) if run.dataset == dataset}
    usual = [name for name in _PROFILES if name in present]
    names = [profile, *usual] if profile else usual or sorted(present) or ["laptop"]
    found = [load_experiment(dataset, name, records=records) for name in dict.fromkeys(names)]
    families = [one.family for one in found]
    return {
        one.family if families.count(one.family) == 1 else f"{one.family}, {one.profile}": one
        for one in found
    }


def model_facts(models: Models) -> pd.DataFrame:
    """A column for each model: its training, its accuracy, and the parameters of its HUQ-MD."""
    columns = {}
    for name, experiment in models.items():
        first, correct = experiment[0], ~experiment.errors()
        recall = mean_by_class(experiment, correct)
        seen = np.mean([record.table()["in_training"] for record in experiment])
        columns[name] = {
            "seeds": len(experiment),
            "epochs": experiment.epochs,
            "training rows": len(first.fitted_labels()),
            "validation rows": len(first.table("validation")),
            "test rows": len(first.table()),
            "test accuracy (%)": spread(100 * correct.mean(axis=1)),
            "validation accuracy (%)": spread(100 - 100 * experiment.errors("validation").mean(1)),
            "accuracy on the hardest class (%)": 100 * recall.min(),
            "share of the largest class (%)": 100 * class_shares(experiment).max(),
            "test texts also in training (%)": 100 * seen,
            "test texts cut short (%)": 100 * first.table()["truncated"].mean(),
            **{symbol: _range(chosen) for symbol, chosen in chosen_parameters(experiment).items()},
        }
    return pd.DataFrame(columns, dtype=object)


def our_areas(models: Models) -> dict[str, pd.DataFrame]:
    """For each model, the ``mean`` and ``std`` of AUC-RC by method."""
    return {f"{name}, ours": one.summary(PAPERS_METHODS) for name, one in models.items()}


def published_rows(dataset: str) -> pd.DataFrame:
    """The paper's results on a data set, or on the set that it stands in for; empty if none."""
    rows = load_published()
    return rows[rows["dataset"] == STAND_INS.get(dataset, dataset)]


def published_areas(dataset: str) -> dict[str, pd.DataFrame]:
    """``published_rows`` in the form of ``our_areas``."""
    rows = published_rows(dataset).rename(columns={"auc_rc": "mean"}).set_index("method")
    return {
        f"{model}, published": of_model.loc[list(PAPERS_METHODS), ["mean", "std"]]
        for model, of_model in rows.groupby("model")
    }


def areas_table(areas: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each column as "mean ± standard deviation". Columns of one model stand side by side."""
    models = [name.split(",")[0] for name in areas]
    columns = {}
    for name in sorted(areas, key=lambda name: models.index(name.split(",")[0])):
        deviations = areas[name]["std"].map(lambda std: "" if pd.isna(std) else f" ± {std:,.1f}")
        columns[name] = areas[name]["mean"].map("{:,.1f}".format) + deviations
    return pd.DataFrame(columns).rename_axis("AUC-RC")


def hybrid_changes(experiment: Experiment) -> dict[str, dict[str, Interval]]:
    """Each hybrid's relative change against either of the two scores that it is made from."""
    return {
        title: {
            hybrid: experiment.compare(hybrid, baseline, relative=True)
            for hybrid, baseline in zip(HYBRIDS, baselines, strict=True)
        }
        for title, baselines in {
            "Against SR": ["SR"] * len(HYBRIDS),
            "Against its epistemic base": BASES,
        }.items()
    }


def hybrid_intervals(changes: Mapping[str, Mapping[str, Interval]]) -> Figure:
    """A panel for each title's relative changes, with the seeds marked."""
    figure, axes = panels(list(changes), height=2.1, sharey=True)
    for ax, intervals in zip(axes, changes.values(), strict=True):
        plot_intervals(intervals, seeds=True, limits=_limits(list(intervals.values())), ax=ax)
        ax.locator_params(axis="x", nbins=4)  # More labels overlap in a panel of half the width.
    return figure


def intervals_table(changes: Mapping[str, Mapping[str, Interval]]) -> pd.DataFrame:
    """The numbers of ``hybrid_intervals``."""
    return pd.DataFrame(changes).map("{:+.1%}".format)


def chosen_parameters(experiment: Experiment) -> pd.DataFrame:
    """Each seed's α, β and γ for HUQ-MD. γ is NaN where every value did equally well."""
    chosen, errors = experiment.parameters("HUQ-MD"), experiment.errors("validation")
    md, sr = (experiment.scores(name, "validation") for name in ("MD", "SR"))
    for (seed, row), *validation in zip(chosen.iterrows(), md, sr, errors, strict=True):
        huq = HUQ(row["alpha"], row["beta"]).set_params(ranks=experiment[0].run.settings.ranks)
        areas = huq.fit(*validation).search_["auc_rc"]
        if areas.empty or np.ptp(areas) < 1e-9:
            chosen.loc[seed, "gamma"] = np.nan
    return chosen.rename(columns={"alpha": "α", "beta": "β", "gamma": "γ"})


def risk_overview(curves: Curves, baseline: str = "SR", *, start: float = 0.05) -> Figure:
    """The curves, and below them their differences from ``baseline``: other bases, then hybrids."""
    figure, axes = plt.subplot_mosaic("AA;BC", figsize=(6.6, 6.4), height_ratios=[3, 2])
    plot_risk_coverage(curves, start=start, ax=axes["A"]).legend(ncols=2)
    for key, title, hybrid in [("B", "Epistemic scores", False), ("C", "Hybrids", True)]:
        group = [baseline, *(name for name in curves if name.startswith(HYBRID) == hybrid)]
        ax = plot_risk_difference(
            {m: curves[m] for m in group}, baseline, start=start, ax=axes[key]
        )
        ax.set(title=f"{title} minus {baseline}", xlabel="Coverage", ylabel="")
        ax.legend().remove()
        plt.setp(ax.lines[1:], linewidth=1.3)
    axes["B"].set_ylabel("Difference in risk (points)")
    return figure


def review_overlap(
    scores: Mapping[str, ArrayLike], errors: ArrayLike, review: float
) -> pd.DataFrame:
    """The rows that both of two named scores review, that only one does, and that neither does.

    Arrays are rows, or seeds x rows. The columns are shares: of all ``rows``, of these rows that
    are ``wrong``, and of all ``errors``. What is undefined is NaN.
    """
    wrong = np.atleast_2d(rows_or_seeds(errors, "errors", as_errors)) > 0
    sent = [
        most_uncertain(np.atleast_2d(rows_or_seeds(score, name)), review)
        for name, score in scores.items()
    ]
    if [rows.shape for rows in sent] != [wrong.shape] * 2:
        shapes = ", ".join(str(rows.shape) for rows in sent)
        raise ValueError(f"scores must be two arrays of the errors' shape {wrong.shape}: {shapes}")
    first, second = sent
    names = ["both", *(f"{name} only" for name in scores), "neither"]
    groups = [first & second, first & ~second, ~first & second, ~first & ~second]
    rows = pd.Series([group.sum() for group in groups], names)
    found = pd.Series([wrong[group].sum() for group in groups], names)
    shares = {"rows": rows / wrong.size, "wrong": found / rows, "errors": found / wrong.sum()}
    return pd.DataFrame(shares)


def plot_error_plane(
    epistemic: ArrayLike,
    aleatoric: ArrayLike,
    errors: ArrayLike,
    *,
    names: tuple[str, str] = ("MD", "SR"),
    review: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Every row at its two percentiles, with the errors as crosses.

    With ``review``, a line on each axis marks that share of highest scores.
    """
    e, a = as_numbers(epistemic, "epistemic"), as_numbers(aleatoric, "aleatoric")
    wrong = as_errors(errors, "errors") == 1
    require_same_rows(epistemic=e, aleatoric=a, errors=wrong)
    x, y = (100 * rankdata(score) / len(score) for score in (e, a))
    ax = plot_percentiles(x, y, wrong, names=names, ax=ax)
    if review is not None:
        for line in (ax.axhline, ax.axvline):
            line(100 * (1 - review), color="#555555", linewidth=0.8, linestyle=":")
    return ax


def _range(values: pd.Series) -> str:
    ends = dict.fromkeys([values.min(), values.max()])
    return " to ".join(f"{end:g}" for end in ends) if values.notna().any() else "any"


def _limits(changes: Sequence[Interval]) -> tuple[float, float] | None:
    """Two seeds can give an interval so wide that every point would shrink into one spot."""
    return (-1, 1) if any(change.high > 1 for change in changes) else None
