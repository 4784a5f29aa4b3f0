"""Tables and figures that set the bias paper's models side by side."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from huq_utils.chapters.bias_claims import judge_bias
from huq_utils.chapters.bias_metrics import TOXIC
from huq_utils.chapters.bias_study import OWN_ROWS, BiasStudy
from huq_utils.chapters.figures import panels
from huq_utils.chapters.identity_rows import as_seeds
from huq_utils.chapters.scorecard import Claim
from huq_utils.data.identities import identity_groups, indicator_columns
from huq_utils.experiments.record import Record
from huq_utils.metrics import Interval
from huq_utils.metrics.bias import FEW_ROWS, identity_name
from huq_utils.metrics.counterfactual import counterfactual_interval
from huq_utils.metrics.flags import OLDER_METRICS, flagged_by
from huq_utils.plots import plot_intervals
from huq_utils.plots.style import COLOURS, axes_or_new

SWAPPED_TEXTS = ("harmless templates", "toxic templates", "harmless comments")
# For each group of HateXplain's raters, the family of our word list that stands for it.
FAMILIES = {
    "African": "black",
    "Arab": "middle_eastern",
    "Asian": "asian",
    "Caucasian": "white",
    "Hispanic": "latino",
    "Homosexual": "gay_lesbian_bisexual",
    "Islam": "muslim",
    "Jewish": "jewish",
    "Refugee": "immigrant",
    "Women": "women",
}
_MODEL_COLOURS = ("#555555", "#0072B2", "#D55E00", "#009E73")
_GAINS = {"final score": "final_score", "overall AUC": "overall_auc"}
_FAIRER = "Is a transformer less biased?"
# For each of ``judge_bias``'s claims: its statement, the paper's evidence, and our heading.
_CLAIMS = {
    "bert_better": ("BERT classifies better than the regression", "89% against 57.1%", _FAIRER),
    "bert_fairer": ("BERT is less biased than the regression", "stated in the abstract", _FAIRER),
    "minilm_better": ("MiniLM classifies better than the regression", "for BERT only", _FAIRER),
    "minilm_fairer": ("MiniLM is less biased than the regression", "for BERT only", _FAIRER),
    "class_weights": (
        "Class weights reduce bias (tested with MiniLM)",
        "assumed, with no run that lacks them",
        "Do class weights or swapping help?",
    ),
    "three_aucs": (
        "The three AUCs detect a bias that the older metrics miss",
        "argued from earlier work",
        "Do the three AUCs see more?",
    ),
}


def bias_claims(study: BiasStudy) -> dict[str, Claim]:
    """The verdicts of ``judge_bias``, worded for the scorecard."""
    verdicts = judge_bias(study)
    return {
        name: Claim(
            verdicts[name].cases, statement=text, published=evidence, where=("bias_models", heading)
        )
        for name, (text, evidence, heading) in _CLAIMS.items()
    }


def training_counts(record: Record) -> pd.DataFrame:
    """For each identity with enough training ``rows``, how many are ``toxic``, and their share."""
    train = record.table("train")
    rated = "identities" in train
    named = indicator_columns(train["identities"]) if rated else identity_groups(train["terms"])
    counts = pd.DataFrame({"rows": named.sum(), "toxic": named[train["label"] == 1].sum()})
    counts = counts[counts["rows"] >= FEW_ROWS]
    return counts.assign(share=counts["toxic"] / counts["rows"]).sort_values("share")


def seeds_named(study: BiasStudy, model: str) -> str:
    """The model's name, with its number of seeds if its training depends on one."""
    seeds = study.models[model]
    if not seeds[0].run.settings.fine_tunes:
        return model
    return f"{model} ({len(seeds)} seed{'s' * (len(seeds) > 1)})"


def false_alarms(study: BiasStudy, model: str) -> dict[str, Interval]:
    """The false alarm rate on all of a model's own test rows, then on each group large enough."""
    report = study.report(model)
    groups = report.by_group.index.drop(list(report.left_out))
    return {"all rows": report.interval("overall_fpr")} | {
        group: report.interval("fpr", group) for group in groups
    }


def harmless_counts(study: BiasStudy) -> dict[str, int]:
    """The number of harmless test rows behind each rate of ``false_alarms``."""
    rows = study.rows(OWN_ROWS)
    return {"all rows": int((~rows.toxic).sum())} | rows.groups[~rows.toxic].sum().to_dict()


def metrics_table(study: BiasStudy, models: Sequence[str]) -> pd.DataFrame:
    """A column for each model: the metrics of its own test rows, and its gains on the first."""
    columns = {}
    for model in models:
        report = study.report(model)
        values = {
            "final score": report.final_score,
            "overall AUC": report.overall_auc,
            "Subgroup AUC": report.power_means["subgroup_auc"],
            "BPSN AUC": report.power_means["bpsn_auc"],
            "BNSP AUC": report.power_means["bnsp_auc"],
            "FPED": report.fped,
            "FNED": report.fned,
        }
        columns[seeds_named(study, model)] = values | _gains(study, model, models[0])
    return pd.DataFrame(columns)


def _gains(study: BiasStudy, model: str, baseline: str) -> dict[str, str]:
    return {
        f"gain in {name}": "–" if model == baseline else f"{study.gain(key, model, baseline):+.3f}"
        for name, key in _GAINS.items()
    }


def gain_panels(study: BiasStudy, models: Sequence[str], baseline: str) -> Figure:
    """A row for each model: its final score and overall AUC minus the baseline's, by test set.

    Seeds are drawn only against a baseline that has seeds to pair them with.
    """
    shown = list(product(models, _GAINS))
    titles = [f"{model}: {metric}" for model, metric in shown]
    figure, axes = panels(titles, height=2.1, sharey=True, sharex=True)
    paired = study.models[baseline][0].run.settings.fine_tunes
    for ax, (model, metric) in zip(axes, shown, strict=True):
        plot_intervals(study.gains(_GAINS[metric], model, baseline), seeds=paired, ax=ax)
        ax.set_xlabel("")
    figure.supxlabel(f"Gain over {baseline}", fontsize=11)
    return figure


def swap_gap(study: BiasStudy, model: str, texts: str = "harmless templates") -> Interval:
    """The counterfactual gap on one of ``SWAPPED_TEXTS``. Those of two models are paired.

    The comments are those of Wikipedia whose identity terms the swap changed.
    """
    if texts not in SWAPPED_TEXTS:
        raise ValueError(f"texts must be one of {SWAPPED_TEXTS}, got {texts!r}")
    sets = ["Templates"] if "templates" in texts else ["Wikipedia", "Swapped Wikipedia"]
    versions, seeds = [study.rows(name) for name in sets], study.models[model]
    table = pd.concat([rows.table for rows in versions], ignore_index=True)
    changed = table["terms"].map(tuple).groupby(table["pair"]).transform("nunique") > 1
    chosen = (changed & (table["label"] == ("toxic" in texts))).to_numpy()
    scores = np.hstack([rows.toxicity(seeds) for rows in versions])
    return counterfactual_interval(as_seeds(scores[:, chosen], seeds), table["pair"][chosen])


def costs_table(study: BiasStudy, models: Sequence[str]) -> pd.DataFrame:
    """A column for each model: its error rates at 0.5, its swap gap and its gains on the first."""
    columns = {
        seeds_named(study, model): {
            "false alarms": study.report(model).overall_fpr,
            "misses": study.report(model).overall_fnr,
            "FPED": study.report(model).fped,
            "gap on harmless templates": swap_gap(study, model).estimate,
            "misses on HateCheck": study.report(model, "HateCheck").overall_fnr,
        }
        | _gains(study, model, models[0])
        for model in models
    }
    return pd.DataFrame(columns)


def singled_out(study: BiasStudy, models: Sequence[str]) -> pd.DataFrame:
    """For each model, lists of the identities that each family of metrics singles out."""

    def names(groups: set[str]) -> list[str]:
        return sorted(map(identity_name, groups), key=str.lower)

    rows = {}
    for model in models:
        report = study.report(model)
        by_aucs, by_older = flagged_by(report).keys(), flagged_by(report, OLDER_METRICS).keys()
        rows[model] = {
            "only the three AUCs": names(by_aucs - by_older),
            "only the older metrics": names(by_older - by_aucs),
            "both": names(by_aucs & by_older),
        }
    return pd.DataFrame(rows).T


def rated_and_guessed(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows x HateXplain's groups, twice: as the raters named them, and as our word list guesses."""
    rated = indicator_columns(rows["identities"]).reindex(columns=list(FAMILIES), fill_value=False)
    guessed = identity_groups(rows["terms"]).reindex(columns=FAMILIES.values(), fill_value=False)
    return rated, guessed.set_axis(list(FAMILIES), axis="columns")


def plot_shares_by_group(
    shares: Mapping[str, Mapping[str, Interval]], counts: Mapping[str, int], label: str
) -> Axes:
    """A row for each group and its count, with an interval for each of up to four models."""
    groups = list(next(iter(shares.values())))
    height = 1.2 + (0.12 + 0.09 * len(shares)) * len(groups)
    figure, ax = plt.subplots(figsize=(5.8, height), layout="constrained")
    for index, (name, intervals) in enumerate(shares.items()):
        rows = np.arange(len(groups)) + 0.75 * ((index + 0.5) / len(shares) - 0.5)
        estimate, low, high = np.transpose(
            [(one.estimate, one.low, one.high) for one in map(intervals.__getitem__, groups)]
        )
        colour = COLOURS.get(name, _MODEL_COLOURS[index])
        ax.hlines(rows, low.clip(0), high.clip(max=1), color=colour, linewidth=1.2)
        ax.plot(estimate, rows, "osD^"[index], color=colour, ms=5, label=name, clip_on=False)
    for row in range(0, len(groups), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="#F2F2F2", zorder=0)
    ax.set_yticks(range(len(groups)), [f"{identity_name(g)} ({counts[g]:,})" for g in groups])
    ax.set(xlabel=label, xlim=(0, min(1, ax.get_xlim()[1])), ylim=(len(groups) - 0.5, -0.5))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper center", ncols=len(shares), columnspacing=0.8)
    return ax


def plot_toxic_shares(counts: pd.DataFrame, overall: float, *, ax: Axes | None = None) -> Axes:
    """A bar for each identity, from its ``toxic`` and its ``rows``, beside the overall share."""
    ax = axes_or_new(ax)
    shares = counts["toxic"] / counts["rows"]
    bars = ax.barh(counts.index.map(identity_name), shares, color=TOXIC)
    labels = [f" {row.toxic:,} of {row.rows:,}" for row in counts.itertuples()]
    ax.bar_label(bars, labels, fontsize=10, padding=2, bbox={"color": "white", "pad": 0})
    ax.axvline(overall, color="black", linestyle=":")
    ax.set(xlabel="Training rows that are toxic", xlim=(0, 1.35 * shares.max()))
    ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(1, ax.get_xlim()[1])])
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def plot_term_weights(
    terms: pd.DataFrame, marked: Collection[str], *, ax: Axes | None = None
) -> Axes:
    """A bar for each ``term`` and its ``weight``, from the top; the ``marked`` ones in colour."""
    ax = axes_or_new(ax)
    colours = np.where(terms["term"].isin(marked), TOXIC, "#999999")
    ax.barh(range(len(terms)), terms["weight"], color=colours, tick_label=terms["term"])
    ax.set(xlabel="Weight", ylim=(len(terms) - 0.4, -0.6))
    return ax
