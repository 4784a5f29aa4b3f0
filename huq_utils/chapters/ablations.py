"""Which parts of HUQ-MD matter. Every change is relative, and in test AUC-RC."""

from collections.abc import Callable, Mapping
from functools import partial

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from huq_utils.chapters.paper_sets import BASES, Pairs, Sets
from huq_utils.chapters.variants import GRIDS, Hybrid, hybrid_of
from huq_utils.metrics import Differences
from huq_utils.plots.style import COLOURS
from huq_utils.uncertainty.huq import ALPHAS, HUQ

Variant = Callable[[Hybrid], HUQ]
_RETRAINED = ["SR", *BASES, "HUQ-MD"]
_AXIS_TITLES = {
    "alpha": "α: weight of SR",
    "beta": "β: familiar share",
    "gamma": "γ: unambiguous share",
}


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


def retrained_changes(pairs: Pairs) -> dict[str, Differences]:
    """By title and score, the retrained models against the standard ones, each on its errors."""
    return {
        title: Differences(
            {m: variant.compare(m, m, against=standard, relative=True) for m in _RETRAINED}
        )
        for title, (variant, standard) in pairs.items()
    }


def retrained_table(pairs: Pairs) -> pd.DataFrame:
    """``retrained_changes`` with a column for each title, and the two accuracies below."""
    columns = {title: found.formatted("+.0%") for title, found in retrained_changes(pairs).items()}
    for title, pair in pairs.items():
        after, before = (1 - side.errors().mean() for side in pair)
        columns[title]["accuracy"] = f"{before:.1%} → {after:.1%}"
    return pd.DataFrame(columns)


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
