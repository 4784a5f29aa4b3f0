"""The HUQ paper's claims, each with the cases that decide it, and how verdicts are shown."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import inf
from textwrap import fill

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from huq_utils.chapters import ablations, comparison, limitations
from huq_utils.chapters.bias_claims import GAINS
from huq_utils.chapters.bias_study import BiasStudy
from huq_utils.chapters.like_for_like import distance_from_published
from huq_utils.chapters.notebook import link
from huq_utils.chapters.paper_sets import (
    BASES,
    Folder,
    Sets,
    paired_with_profile,
    percent,
    published_means,
    published_name,
    published_p_value,
)
from huq_utils.chapters.published import load_published, published_for
from huq_utils.chapters.verdicts import all_of, verdict_within
from huq_utils.data import DATASETS
from huq_utils.experiments import compare_sets
from huq_utils.metrics import Interval, Tally
from huq_utils.metrics.flags import OLDER_METRICS, flagged_by
from huq_utils.metrics.intervals import DID_NOT_HOLD, HELD, INCONCLUSIVE
from huq_utils.metrics.verdicts import NOT_RUN

# The paper has eight data sets, and "most" of them is five.
_N_SETS, _MOST_SETS = 8, 5
_ENSEMBLE_SETS = ["paradetox", "newsgroups", "sst5"]
_SMALLEST_GAIN = 0.01
_IN_FULL = "scorecard", "Every change in AUC-RC"
_FILL_AND_INK = {
    HELD: ("#0072B2", "white"),
    DID_NOT_HOLD: ("#B34700", "white"),
    INCONCLUSIVE: ("#DDDDDD", "black"),
    NOT_RUN: ("white", "#666666"),
}
_METRICS = {"overall_auc": "overall AUC", "final_score": "final score"}


@dataclass(frozen=True, kw_only=True)
class Claim(Tally):
    """A ``Tally`` with its statement, and the evidence that the paper ``published`` for it.

    ``where`` is the page, and the heading on it, of the table that shows our evidence.
    ``measured`` gives that evidence in a few words, where it is short enough for the scorecard.
    """

    statement: str
    published: str
    where: tuple[str, str]
    needed: int = 1
    measured: str = ""


# For each model or data set, the same claims by their short names.
Columns = Mapping[str, Mapping[str, Claim]]
_on_most_sets = partial(Claim, needed=_MOST_SETS, planned=_N_SETS)


def replication(ours: Interval, published: float) -> str:
    """What became of a published change, given ours with the same model."""
    if published > -_SMALLEST_GAIN:
        return "no gain was published"
    if ours.one_model:
        return "one seed cannot tell"
    if ours.verdict == HELD:
        return "replicated"
    if ours.estimate >= 0:
        return "failed to replicate"
    if published < ours.low:
        return "published size ruled out"
    return "same direction, but not significant"


def replication_table(
    models: Mapping[str, Sets], model: str, method: str = "HUQ-MD"
) -> pd.DataFrame:
    """Each change against SR that was published for ``model``, beside ours with every model."""
    means = published_means().loc[model]
    theirs = means[method] / means["SR"] - 1
    rows = {
        name: {"outcome": "not run", f"published {model}": percent(theirs[name])}
        for name in DATASETS
        if name in theirs
    }
    for family, sets in models.items():
        for title, change in compare_sets(sets, method, "SR").items():
            if name := published_name(sets[title]):
                rows[name][f"our {family}"] = f"{change:+.1%}"
                if family == model and len(published_for(sets[title], model)):
                    rows[name]["outcome"] = replication(change, theirs[name])
    found = pd.DataFrame.from_dict(rows, orient="index").fillna("–")
    return found.rename(index=lambda name: DATASETS[name].title)


def verdicts_table(columns: Columns) -> pd.DataFrame:
    """The claims, linked to their evidence, with each column's verdicts and what decided them."""
    first = next(iter(columns.values())).values()
    names = [f"{link(c.statement, *c.where)}<br>*Published: {c.published}.*" for c in first]
    cells = {title: list(map(_in_words, claims.values())) for title, claims in columns.items()}
    return pd.DataFrame(cells, index=pd.Index(names, name="claim"))


def _in_words(claim: Claim) -> str:
    if not claim.cases:
        return claim.verdict
    held, _, failed, not_run = claim.counts.values()
    lines = [f"**{claim.verdict}**", claim.measured]
    if len(claim.cases) + not_run > 1:
        fails = f" and fails in {failed}" if failed else ""
        planned = f" of {claim.planned}" if not_run else ""
        cases = f"{len(claim.cases)} case{'s' * (len(claim.cases) > 1)}"
        lines.append(f"holds in {held} of {cases}{fails}; needs {claim.needed}{planned}")
    return "<br>".join(filter(None, lines))


def plot_verdicts(papers: Mapping[str, Columns]) -> Figure:
    """For each paper, a row for each claim and a tile for each of its verdicts."""
    sizes = [len(next(iter(columns.values()))) for columns in papers.values()]
    figure, _ = plt.subplots(
        len(papers), figsize=(6.2, 0.37 * (sum(sizes) + len(sizes))), height_ratios=sizes
    )
    for ax, (paper, columns) in zip(figure.axes, papers.items(), strict=True):
        for x, claims in enumerate(columns.values()):
            for y, one in enumerate(claims.values()):
                colour, ink = _FILL_AND_INK[one.verdict]
                ax.barh(y, 0.96, 0.88, left=x - 0.48, color=colour)
                ax.text(x, y, one.verdict, color=ink, ha="center", va="center", fontsize=10)
        statements = [fill(one.statement, 45) for one in claims.values()]
        ax.set_yticks(range(len(claims)), statements, fontsize=10, linespacing=1)
        ax.set_xticks(range(len(columns)), list(columns), fontsize=10)
        ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(claims) - 0.5, -0.5), frame_on=False)
        ax.tick_params(length=0, labeltop=True, labelbottom=False)
        ax.annotate(
            paper, (-0.5, -0.5), (-4, 5), textcoords="offset points", ha="right", weight=700
        )
    return figure


def with_bias_measures(claims: Mapping[str, Claim], study: BiasStudy) -> dict[str, Claim]:
    """The bias paper's claims, each with the numbers that decided it."""
    measured = {
        name: f"{_METRICS[metric]} {study.gain(metric, model, baseline):+.3f}"
        for name, (metric, model, baseline) in GAINS.items()
        if study.has(model, baseline)
    }
    counts = []
    for model in claims["three_aucs"].cases:
        by_aucs = flagged_by(study.report(model)).keys()
        missed = by_aucs - flagged_by(study.report(model), OLDER_METRICS)
        counts.append(f"{model} {len(missed)} of {len(by_aucs)}")
    measured["three_aucs"] = f"groups missed: {', '.join(counts)}"
    return {name: replace(one, measured=measured.get(name, "")) for name, one in claims.items()}


def huq_claims(sets: Sets, margin: float, records: Folder = None) -> dict[str, Claim]:
    """Every claim of the HUQ paper, judged on one model's experiments."""
    return {
        **base_claims(sets, margin),
        **rival_claims(sets, records),
        **part_claims(sets, margin, records),
        **shift_claims(sets),
        "means": means_agree(sets),
    }


def changes_in_full(models: Mapping[str, Sets]) -> pd.DataFrame:
    """For each model, data set and epistemic score, the changes that decide the main claims."""
    rows = {}
    for model, sets in models.items():
        for (title, e), base in product(sets.items(), BASES):
            hybrid = f"HUQ-{base}"
            changes = {
                "hybrid against SR": e.compare(hybrid, "SR", relative=True),
                "hybrid against the score": e.compare(hybrid, base, relative=True),
                "score against SR": e.compare(base, "SR", relative=True),
            }
            if e.dataset in _ENSEMBLE_SETS:
                changes |= comparison.against_ensemble({"hybrid against ensemble": e}, hybrid)
            rows[f"{model}, {title}, {base}"] = {
                name: f"{one:+.1%}" if one.verdict == INCONCLUSIVE else f"**{one:+.1%}**"
                for name, one in changes.items()
            }
    return pd.DataFrame(rows).T.fillna("–").rename_axis("model, set and score")


def lowest_means(means: pd.DataFrame) -> pd.DataFrame:
    """The paper's test of a win: in which rows each hybrid's mean is below both its bases'."""
    return pd.DataFrame(
        {f"HUQ-{b}": means[f"HUQ-{b}"] < means[[b, "SR"]].min(axis=1) for b in BASES}
    )


def published_p_values() -> pd.Series:
    """Welch's test of each published win, against the better of its two bases."""
    means, found = published_means(), {}
    wins = lowest_means(means).stack()
    for model, dataset, hybrid in wins.index[wins]:
        rival = means.loc[model, dataset][[hybrid.removeprefix("HUQ-"), "SR"]].idxmin()
        found[model, dataset, hybrid] = published_p_value(model, dataset, hybrid, rival)
    return pd.Series(found)


def base_claims(sets: Sets, margin: float) -> dict[str, Claim]:
    """Each hybrid against the two scores that it is made of."""
    means = published_means()
    weak = means[BASES].gt(means["SR"], axis=0)
    mended = sum((weak[b] & (means[f"HUQ-{b}"] < means[b])).sum() for b in BASES)
    close = means["HUQ-RDE"] / means["RDE"] - 1 > -margin
    alone = {base: compare_sets(sets, base, "SR") for base in BASES}
    over_base = {base: compare_sets(sets, f"HUQ-{base}", base) for base in BASES}
    over_sr = {base: compare_sets(sets, f"HUQ-{base}", "SR") for base in BASES}
    repairs = {f"{t}, {b}": over_base[b][t] for b in BASES for t in alone[b].worse}
    return {
        "average": Claim(
            statement="HUQ-MD improves on SR, pooled over the data sets",
            cases={"pooled": over_sr["MD"].mean.verdict},
            published=f"a lower mean in {_count(means['HUQ-MD'] < means['SR'])} cells",
            measured=f"{over_sr['MD'].mean:+.1%}",
            where=("scorecard", "Each published improvement"),
        ),
        **{
            f"HUQ-{base}": _on_most_sets(
                statement=f"HUQ-{base} improves on both {base} and SR on most sets",
                cases={t: all_of(over_base[base][t], over_sr[base][t]) for t in sets},
                published=f"the lowest mean in {_count(lowest_means(means)[f'HUQ-{base}'])} cells",
                where=_IN_FULL,
            )
            for base in BASES
        },
        "alone": Claim(
            statement="An epistemic score alone can be worse than SR",
            cases=_cases({f"{t}, {b}": alone[b][t] for b in BASES for t in sets}, 0, inf),
            planned=len(BASES) * _N_SETS,
            published=f"a higher mean in {_count(weak.stack())} cells",
            where=_IN_FULL,
        ),
        "repairs": Claim(
            statement="Where an epistemic score is worse than SR, HUQ mostly beats that score",
            cases=_cases(repairs),
            needed=len(repairs) // 2 + 1,
            published=f"a lower mean in {mended} of {weak.to_numpy().sum()} such cells",
            where=_IN_FULL,
        ),
        "rde": Claim(
            statement=f"On some sets HUQ-RDE improves on RDE by under {margin:.0%}, or not at all",
            cases=_cases(over_base["RDE"], -margin, inf),
            planned=_N_SETS,
            published=f"true in {_count(close)} cells",
            where=_IN_FULL,
        ),
    }


def rival_claims(sets: Sets, records: Folder = None) -> dict[str, Claim]:
    """A set is for the ensemble's claim if any hybrid wins there, and against it if all lose."""
    named = {title: e for title, e in sets.items() if e.dataset in _ENSEMBLE_SETS}
    contests = {base: comparison.against_ensemble(named, f"HUQ-{base}") for base in BASES}
    means = published_means().loc[pd.IndexSlice[:, _ENSEMBLE_SETS], :]
    ahead = means.filter(like="HUQ").min(axis=1) < means["DE-SMP"]
    errors = comparison.published_accepted_errors()
    nets = comparison.selective_nets(sets, records)
    return {
        "ensemble": Claim(
            statement="A hybrid improves on an ensemble on ParaDetox, 20 Newsgroups and SST-5",
            cases={
                title: Tally({b: contests[b][title].verdict for b in BASES}, needed=1).verdict
                for title in contests["MD"]
            },
            needed=len(_ENSEMBLE_SETS),
            planned=len(_ENSEMBLE_SETS),
            published=f"the best hybrid's mean is lower in {_count(ahead)} cells",
            where=_IN_FULL,
        ),
        "selector": Claim(
            statement="SelectiveNet is mostly worse than SR",
            cases=_cases(comparison.selector_against_sr(nets), 0, inf),
            needed=6,
            planned=11,
            published=f"more errors in {_count(errors['Selector'] > errors['SR'])} cells",
            where=("scorecard", "SelectiveNet against SR"),
        ),
        "cost": Claim(
            statement="HUQ-MD adds under 5% to the time of prediction, on each set that we ran",
            cases=_cases({t: comparison.added_time(e) for t, e in sets.items()}, -inf, 0.05),
            needed=len(sets),
            published=f"true on {_count(comparison.published_added_time() < 0.05)} sets, on a GPU",
            where=("comparison", "What it costs"),
        ),
    }


def part_claims(sets: Sets, margin: float, records: Folder = None) -> dict[str, Claim]:
    """The parts of HUQ-MD."""
    md_only, sr_only = (ablations.tuned_against_alpha(sets, end) for end in (0, 1))
    entropy = published_means("entropy")["HUQ-MD"] / published_means()["HUQ-MD"] - 1
    profile = next(iter(sets.values())).profile
    unnormalised = {
        f"{title}, {base}": without.compare(base, base, against=standard, relative=True)
        for title, (without, standard) in paired_with_profile(
            sets, f"{profile}-no-sn", records
        ).items()
        for base in BASES
    }
    return {
        "mix": _on_most_sets(
            statement="A mix improves on both α = 0 and α = 1 on most sets",
            cases={title: all_of(md_only[title], sr_only[title]) for title in sets},
            published="true on 7 of 8 sets, with α chosen in hindsight",
            where=("ablations", "Does a mix improve on its two ends?"),
        ),
        "validation": _on_most_sets(
            statement=f"The tuned α is within {margin:.0%} of the best on most sets",
            cases=_cases(ablations.tuned_against_best_alpha(sets), -inf, margin),
            published="Figures 3 and 6",
            where=("ablations", "Does validation find the best α?"),
        ),
        "alpha": _on_most_sets(
            statement="α matters more than the two thresholds on most sets",
            cases=_cases(ablations.worst_alpha_against_worst_thresholds(sets), 0, inf),
            published="Figures 6 to 8",
            where=("ablations", "The worst α against the worst thresholds"),
        ),
        "thresholds": _on_most_sets(
            statement="The two thresholds improve on a plain mix on most sets",
            cases=_cases(ablations.regions_against_none(sets)),
            published="Figures 7 and 8",
            where=("ablations", "Do the thresholds help?"),
        ),
        "entropy": Claim(
            statement=f"Entropy is within {margin:.0%} of SR on most multi-class sets",
            cases=_cases(ablations.entropy_against_sr(sets), -margin, margin),
            needed=3,
            planned=5,
            published=f"within {entropy.abs().max():.1%}",
            where=("ablations", "SR or entropy?"),
        ),
        "normalisation": Claim(
            statement="Spectral normalisation mostly helps the epistemic scores",
            cases=_cases(unnormalised, 0, inf),
            needed=4,
            planned=6,
            published="cited from earlier work",
            where=("ablations", "Spectral normalisation"),
        ),
    }


def shift_claims(sets: Sets) -> dict[str, Claim]:
    """The paper's explanation of its weak results."""
    theirs = load_published("shift").set_index("dataset")
    areas, correlation = limitations.shift_areas(sets), limitations.shift_against_change(sets)
    where = "limitations", "Shift and gain, set by set"
    return {
        dataset: Claim(
            statement=f"{DATASETS[dataset].title}'s test rows are strongly shifted",
            cases=_cases(
                {title: area for title, area in areas.items() if sets[title].dataset == dataset},
                limitations.STRONG_SHIFT,
                inf,
            ),
            published=f"an F1 of {theirs['f1'][dataset]:.2f}, and Figure 4",
            where=where,
        )
        for dataset in ("twitter", "implicit_hate")
    } | {
        "explains": Claim(
            statement="HUQ gains less where the shift is larger",
            cases=_cases({"all sets": correlation} if correlation else {}, 0, inf),
            published="Table 4",
            where=where,
        )
    }


def means_agree(sets: Sets) -> Claim:
    """It rests on no interval: a case holds within two published standard deviations."""
    cases = {
        f"{title}, {method}": HELD if abs(distance) < 2 else DID_NOT_HOLD
        for title, e in sets.items()
        if len(e) > 1
        for method, distance in distance_from_published(e)[["SR", "HUQ-MD"]].dropna().items()
    }
    return Claim(
        statement="The means of SR and HUQ-MD can be reproduced, on the sets that we ran",
        cases=cases,
        needed=len(cases),
        published="Table 1",
        where=("like_for_like", "Are these the same models?"),
    )


def _cases(intervals: Mapping[str, Interval], low: float = -inf, high: float = 0) -> dict[str, str]:
    return {name: verdict_within(one, low, high) for name, one in intervals.items()}


def _count(flags: pd.Series) -> str:
    return f"{flags.sum()} of {len(flags)}"
