"""How training changes a model's confidence, and whether HUQ is then worth using."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from huq_utils.chapters.figures import panels
from huq_utils.experiments.experiment import Experiment
from huq_utils.experiments.methods import has_method, method_score
from huq_utils.experiments.record import Record, list_runs, read_record
from huq_utils.metrics.selective import auc_rc
from huq_utils.plots.style import COLOURS, axes_or_new, line_style

# The advice and the checkpoint average were chosen on the records made before this day.
FROZEN_ON = "2026-12-29"


def made_later(record: Record) -> bool:
    """Whether the run came after the advice and the checkpoint average were frozen."""
    return record.info["provenance"]["date"] >= FROZEN_ON


def distinct_models(records: Iterable[Record]) -> list[Record]:
    """One record for each model: runs that differ only in ``score_epochs`` train the same one."""
    models = {
        (r.run.dataset, r.run.seed, replace(r.run.settings, score_epochs=False)): r for r in records
    }
    return list(models.values())


def advice_table(records: Iterable[Record]) -> pd.DataFrame:
    """For each model with MD: what its validation rows advise, and what its test rows then show.

    ``advised`` is true where MD alone has a lower AUC-RC than SR on validation rows. ``change`` is
    the test AUC-RC of HUQ-MD relative to SR's, and ``later`` is ``made_later``.
    """
    rows = {}
    for record in distinct_models(records):
        if has_method(record, "MD"):
            md, sr = (_area(record, method, "validation") for method in ("MD", "SR"))
            huq, baseline = (_area(record, method, "test") for method in ("HUQ-MD", "SR"))
            rows[record.run.name] = {
                "data set": record.title,
                "later": made_later(record),
                "MD / SR": md / sr if sr else np.nan,
                "advised": md < sr,
                "change": huq / baseline - 1 if baseline else np.nan,
            }
    return pd.DataFrame(rows.values(), index=list(rows))


def advice_outcomes(advice: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``advice_table`` counted by their advice, the earlier and later runs apart."""
    runs = advice["later"].map({False: "earlier", True: "later"}).rename("runs")
    given = advice["advised"].map({True: "use HUQ", False: "expect little"}).rename("advice")
    return (
        (100 * advice["change"])
        .groupby([runs, given])
        .agg(
            **{
                "models": "size",
                "gain over 5%": lambda change: int((change < -5).sum()),
                "mean change (%)": "mean",
                "best": "min",
                "worst": "max",
            }
        )
        .astype({"gain over 5%": int})
    )


def plot_advice(advice: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each row of ``advice_table`` as a point. ParaDetox, which has most gains, is set apart."""
    ax = axes_or_new(ax)
    later, paradetox = advice["later"], advice["data set"] == "ParaDetox"
    groups = [
        ("earlier runs, ParaDetox", ~later & paradetox, "^", "#56B4E9"),
        ("earlier runs, other sets", ~later & ~paradetox, "o", "#332288"),
        ("later runs", later, "D", "#D55E00"),
    ]
    for label, rows, marker, colour in groups:
        if rows.any():
            points = advice.loc[rows, "MD / SR"], advice.loc[rows, "change"]
            ax.plot(*points, marker, color=colour, label=label, alpha=0.8)
    ax.axvline(1, color="black", linewidth=1)
    ax.axhline(0, color="black", linewidth=1)
    ax.set_xlabel("Validation rows: MD's AUC-RC divided by SR's")
    ax.set_ylabel("Test rows: change in AUC-RC,\nHUQ-MD against SR")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(loc="lower right")
    return ax


def confident_errors(record: Record, split: str = "test", confidence: float = 0.99) -> float:
    """The share of the errors that were made with more than this confidence; NaN for no error."""
    doubts = method_score(record, "SR", split)[record.errors(split)]
    return float(np.mean(doubts < 1 - confidence)) if len(doubts) else np.nan


def plot_signs(by_set: pd.DataFrame) -> Figure:
    """A panel for each column of shares, with a bar for each row, from the top."""
    figure, axes = panels(list(by_set), height=0.7 + 0.25 * len(by_set), sharey=True)
    for ax, (name, shares) in zip(axes, by_set.items(), strict=True):
        bars = ax.barh(by_set.index, shares, color=COLOURS.get(str(name).split()[0], "#999999"))
        ax.bar_label(bars, fmt="{:z.0%}", padding=2, fontsize=10)
        ax.use_sticky_edges = False
        ax.margins(x=0.25)
        ax.axvline(0, color="black", linewidth=1)
        ax.set_xticks([])
        ax.spines["bottom"].set_visible(False)
    axes[0].invert_yaxis()
    return figure


def load_scored_epochs(records: Path | str | None = None) -> dict[str, Experiment]:
    """Every experiment that ran with ``score_epochs``, named by its data set and model."""
    seeds: dict[tuple[str, str], list[Record]] = {}
    for run, path in list_runs(records).items():
        if run.settings.score_epochs:
            seeds.setdefault((run.dataset, run.profile), []).append(read_record(path))
    experiments = sorted(map(Experiment, seeds.values()), key=lambda e: made_later(e[0]))
    names = [f"{e.title}, {e.family}" for e in experiments]
    return {
        f"{name} ({e.profile})" if names.count(name) > 1 else name: e
        for name, e in zip(names, experiments, strict=True)
    }


def stop_early(experiment: Experiment) -> Experiment:
    """Each seed at the epoch where SR has its lowest AUC-RC on validation rows.

    A record's ``info["epoch"]`` says which that is.
    """
    epochs = range(1, experiment.epochs + 1)
    return Experiment(
        [
            min(map(record.at_epoch, epochs), key=lambda r: _area(r, "SR", "validation"))
            for record in experiment
        ]
    )


def plot_by_epoch(results: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Rows of ``epoch``, ``method`` and ``auc_rc`` as points, and a line through their means."""
    ax = axes_or_new(ax)
    for method, rows in results.groupby("method", sort=False):
        (line,) = ax.plot(rows.groupby("epoch")["auc_rc"].mean(), **line_style(str(method)))
        ax.plot(rows["epoch"], rows["auc_rc"], ".", color=line.get_color(), markersize=3)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set(xlabel="Epoch", ylabel="AUC-RC")
    ax.grid(alpha=0.25)
    return ax


def _area(record: Record, method: str, split: str) -> float:
    return auc_rc(method_score(record, method, split), record.errors(split))
