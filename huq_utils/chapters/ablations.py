"""Which parts of HUQ-MD matter. Every change is relative, and in test AUC-RC."""

from collections.abc import Callable, Mapping
from functools import partial

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from huq_utils.chapters.notebook import spread
from huq_utils.chapters.paper_sets import BASES, Sets
from huq_utils.chapters.variants import GRIDS, Hybrid, hybrid_of
from huq_utils.experiments.experiment import Experiment
from huq_utils.metrics import Differences
from huq_utils.plots.style import COLOURS
from huq_utils.uncertainty.huq import ALPHAS, HUQ

Variant = Callable[[Hybrid], HUQ]
_AXIS_TITLES = {"alpha": "α: weight of SR", "beta": "β: familiar share", "gamma": "γ: clear share"}


def compare_variants(sets: Sets, variant: Variant, baseline: Variant) -> Differences:
    """One form of HUQ-MD against another. Each is made for each seed."""
    found = Differences()
    for title, experiment in sets.items():
        hybrids = list(map(hybrid_of, experiment))
        first, second = ([one.scores(make(one)) for one in hybrids] for make in (variant, baseline))
        found[title] = experiment.compare(first, second, relative=True)
    return found


def worst_alpha_against_worst_thresholds(sets: Sets) -> Differences:
    """Both are the worst on the validation rows, with the other parameters as tuned."""
    return compare_variants(sets, lambda h: h.worst("alpha"), lambda h: h.worst("beta", "gamma"))


def tuned_against_alpha(sets: Sets, alpha: float) -> Differences:
    """The tuned α against a fixed one, with the regions as tuned."""
    return compare_variants(sets, Hybrid.varied, partial(Hybrid.varied, alpha=alpha))


def tuned_against_best_alpha(sets: Sets) -> Differences:
    """The tuned α against the one that turns out best on the test rows."""

    def in_hindsight(hybrid: Hybrid) -> HUQ:
        return hybrid.varied(alpha=ALPHAS[hybrid.sweep("alpha").argmin()])

    return compare_variants(sets, Hybrid.varied, in_hindsight)


def regions_against_none(sets: Sets) -> Differences:
    """HUQ against a plain mix of ranks, whose α is tuned without the regions."""
    return compare_variants(sets, Hybrid.varied, lambda h: h.retuned(beta=0, gamma=1))


def entropy_against_sr(sets: Sets, epistemic: str = "MD") -> Differences:
    """HUQ with entropy in SR's place. With two classes they give one order, so those sets go."""
    found = Differences()
    for title, experiment in sets.items():
        if len(experiment[0].label_names) > 2:
            hybrids = [Hybrid(record, epistemic, "Entropy") for record in experiment]
            scores = [hybrid.scores(hybrid.varied()) for hybrid in hybrids]
            found[title] = experiment.compare(scores, f"HUQ-{epistemic}", relative=True)
    return found


def retrained_table(variant: Experiment, standard: Experiment, label: str) -> pd.DataFrame:
    """Each score on the ``variant``'s models, headed ``label``, against the standard ones."""
    sides, rows = {"standard": standard, label: variant}, {}
    for method in ["SR", *BASES, "HUQ-MD"]:
        change = variant.compare(method, method, against=standard, relative=True)
        areas = {name: spread(side.results([method])["auc_rc"]) for name, side in sides.items()}
        rows[method] = {"change in AUC-RC": f"{change:+.0%}", **areas}
    rows["accuracy"] = {name: f"{1 - side.errors().mean():.1%}" for name, side in sides.items()}
    return pd.DataFrame(rows).T.fillna("").rename_axis(f"{variant.title}, {variant.family}")


def plot_sweeps(tuned: Mapping[str, list[Hybrid]]) -> Figure:
    """A row for each set and a panel for each parameter: a line a seed, with a dot as tuned."""
    size = 6.6, 1.3 * len(tuned) + 0.6
    figure, axes = plt.subplots(
        len(tuned), 3, figsize=size, sharex="col", sharey="row", squeeze=False
    )
    for row, (title, hybrids) in zip(axes, tuned.items(), strict=True):
        row[0].set_title(title, loc="left")
        for ax, (name, values) in zip(row, GRIDS.items(), strict=True):
            for hybrid in hybrids:
                areas, chosen = hybrid.sweep(name), hybrid.parameters[name]
                ax.plot(values, areas, color=COLOURS["HUQ-MD"], linewidth=1.2, alpha=0.7)
                if name != "gamma" or hybrid.parameters["beta"]:
                    ax.plot(chosen, areas[values.index(chosen)], "ko", markersize=4)
    for ax, name in zip(axes[-1], GRIDS, strict=True):
        ax.set_xlabel(_AXIS_TITLES[name])
    figure.supylabel("Test AUC-RC of HUQ-MD", fontsize=11)
    return figure
