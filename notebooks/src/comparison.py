# %% [markdown]
# # Overall comparison
#
# **Across all the data sets, does HUQ beat the scores that it is made of? And how does it stand
# against methods that cost more?**
#
# This chapter makes the paper's main results again: Tables 1 to 3, Figures 2 and 9, the deep
# ensembles, SelectiveNet and the cost. After it you can say where a hybrid is worth having. Allow
# 30 minutes; the code runs in about one.

# %% tags=["parameters"]
profile = "laptop"
records = ""  # a folder of your own run records; empty for the shipped ones
reference = "BERT"  # the published model to draw beside ours: "BERT" or "ELECTRA"

# %% tags=["hide-cell"]
import time
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.special import logit, softmax

from huq_utils import auc_rc, load_records, risk_coverage
from huq_utils.experiments import (
    by_dataset,
    compare_methods,
    compare_models,
    compare_with_ensemble,
    describe_missing,
    describe_records,
    ensemble_of,
    fit_huq,
    load_published,
    mean_auc_rc,
    method_score,
    published_for,
    results_table,
)
from huq_utils.metrics import mean_interval
from huq_utils.notebook import claim, in_words, listed, say, show, spread, table
from huq_utils.plots import panels, plot_auc_rc, plot_intervals, use_book_style

use_book_style()

# %% [markdown]
# ## The runs

# %%
everything = load_records(records)
experiments = {
    seeds[0].title: seeds for seeds in by_dataset(everything, profile, required=True).values()
}
bases = ["MD", "DDU", "RDE"]
methods = ["SR", *bases, *(f"HUQ-{base}" for base in bases)]
results = {title: results_table(seeds, methods) for title, seeds in experiments.items()}

# %% tags=["hide-input"]
model = Path(next(iter(experiments.values()))[0].run.settings.model).name
published = {title: published_for(seeds[0]) for title, seeds in experiments.items()}
overview = {
    title: {
        "seeds": str(len(seeds)),
        "test rows": f"{len(seeds[0].table()):,}",
        "accuracy (%)": spread(100 * (1 - record.errors().mean()) for record in seeds),
        **(100 * published[title].groupby("model")["accuracy"].first()).add_prefix("published "),
    }
    for title, seeds in experiments.items()
}
table(pd.DataFrame(overview).T.rename_axis(model))
say(describe_missing(everything, profile))
if stand_ins := [title for title in published if published[title].empty]:
    say(f"""
        No published figure stands beside {listed(stand_ins)}: the paper tests on different rows,
        and AUC-RC cannot be compared between test sets.
    """)

# %% [markdown]
# ## HUQ against its bases
#
# The paper has one table for each epistemic score. Ours show mean AUC-RC and its deviation over
# seeds; lower is better. The published means are in the same order: SR, the base, the hybrid.

# %% tags=["hide-input"]
for number, base in enumerate(bases, start=1):
    trio = ["SR", base, f"HUQ-{base}"]
    rows = {}
    for title in experiments:
        rows[title] = dict(results[title].groupby("method")["auc_rc"].apply(spread)[trio])
        for name, theirs in published[title].set_index("method").groupby("model"):
            cells = (f"{area:.{int(area < 100)}f}" for area in theirs.loc[trio, "auc_rc"])
            rows[title][f"published {name}"] = "/".join(cells)
    table(pd.DataFrame(rows).T.rename_axis(f"Table {number}"))

# %% tags=["hide-input"]
figure, axes = panels(list(experiments), height=2.3, sharey=True)
for ax, (title, seeds) in zip(axes, experiments.items(), strict=True):
    areas = results[title]
    # A single seed is no ensemble; its row stays empty.
    pooled = ensemble_of(seeds)[0] if len(seeds) > 1 else None
    members = [np.nan if pooled is None else auc_rc(pooled, r.errors()) for r in seeds]
    plot_auc_rc(pd.concat([areas, pd.DataFrame({"method": "Ensemble", "auc_rc": members})]), ax=ax)
    theirs = published[title].query("model == @reference").set_index("method")["auc_rc"]
    marks = theirs.reindex([*methods, "DE-SMP"])
    ax.plot(marks, range(len(marks)), "D", color="black", markerfacecolor="none", markersize=5)
    ax.set_xlabel("")
    ax.xaxis.set_major_locator(MaxNLocator(4))
figure.supxlabel("AUC-RC (lower is better)", fontsize=11)
show(
    figure,
    alt="One panel for each data set, with a row of dots for each method. The tables above hold "
    "the same figures.",
    caption=f"After the paper's Figures 2 and 9. Dots are our seeds of {model}, and bars their "
    f"mean. Hollow diamonds are the published means for {reference}. The ensemble is explained "
    "below.",
)

# %% [markdown]
# The seeds of one method often spread more than the methods differ. But a seed that is unlucky for
# SR is unlucky for HUQ too, so the telling quantity is the *paired* difference. We give it as a
# share of the baseline's AUC-RC, which lets data sets be averaged:
#
# $$\Delta = \frac{\text{AUC-RC}_\text{HUQ} - \text{AUC-RC}_\text{baseline}}
# {\text{AUC-RC}_\text{baseline}}.$$

# %%
gaps = {
    (base, other): {
        title: compare_methods(seeds, f"HUQ-{base}", other, relative=True)
        for title, seeds in experiments.items()
    }
    for base in bases
    for other in (base, "SR")
}
averages = {pair: mean_interval(by_set.values()) for pair, by_set in gaps.items()}

for title, areas in results.items():
    mean = areas.groupby("method")["auc_rc"].mean()
    delta = (mean["HUQ-MD"] - mean["SR"]) / mean["SR"]
    np.testing.assert_allclose(gaps["MD", "SR"][title].estimate, delta, atol=1e-12)

# %% tags=["hide-input"]
titles = [f"HUQ-{base} against {other}" for base, other in gaps]
figure, axes = panels(titles, height=0.25 * len(experiments) + 0.9, sharey=True, sharex="col")
for ax, pair in zip(axes, gaps, strict=True):
    plot_intervals(gaps[pair] | {"mean": averages[pair]}, method=f"HUQ-{pair[0]}", ax=ax)
    ax.axhline(len(experiments) - 0.5, color="grey", linewidth=0.5)
    ax.set_xlabel("")
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
axes[1].set_xlim(-0.1, 0.1)
cut = [
    f"HUQ-{base} on {title}, {gap:+.0%}"
    for base in bases
    for title, gap in gaps[base, "SR"].items()
    if max(-gap.low, gap.high) > 0.1
]
figure.supxlabel("Change in AUC-RC (left of zero, HUQ is better)", fontsize=11)
show(
    figure,
    alt="Six panels of intervals, one line for each data set. Against its epistemic base HUQ is "
    "mostly left of zero. Against SR most intervals are close to zero.",
    caption="95% paired intervals over test rows and seeds; a dot is hollow where its interval "
    f"includes zero. The right column ends at ±10%, which cuts off {'; '.join(cut) or 'nothing'}.",
)
if one_seed := [title for title, seeds in experiments.items() if len(seeds) == 1]:
    say(f"With one seed, the intervals for {listed(one_seed)} leave out the luck of training.")
paper = load_published().pivot_table("auc_rc", ["model", "dataset"], "method")
ours = pd.DataFrame({t: r.groupby("method")["auc_rc"].mean() for t, r in results.items()}).T
summary, clear = {}, {}
for base in bases:
    hybrid = f"HUQ-{base}"
    clear[base] = [t for t in experiments if max(gaps[base, o][t].high for o in (base, "SR")) < 0]
    lowest, theirs = (means[hybrid] < means[[base, "SR"]].min(axis=1) for means in (ours, paper))
    median = np.median([gap.estimate for gap in gaps[base, "SR"].values()])
    over_base, over_sr = (
        (paper[hybrid] / paper[o] - 1).groupby("model").mean() for o in (base, "SR")
    )
    summary[hybrid] = {
        "mean Δ against its base": f"{averages[base, base]:+.1%}",
        "… published, against its base": " / ".join(map("{:+.1%}".format, over_base)),
        "mean Δ against SR": f"{averages[base, 'SR']:+.1%}",
        "… published, against SR": " / ".join(map("{:+.1%}".format, over_sr)),
        "median Δ against SR": f"{median:+z.1%}",
        "lower mean than both": f"{lowest.sum()} of {len(lowest)}",
        "… published, of 8": f"{theirs['BERT'].sum()} / {theirs['ELECTRA'].sum()}",
        "clearly better than both": f"{len(clear[base])} of {len(experiments)}",
    }
table(pd.DataFrame(summary))
beat_both = [f"HUQ-{base} on {title}" for base in bases for title in clear[base]]
say(f"""
    The published pairs are for BERT / ELECTRA, over the paper's eight sets.

    Read the two columns of the figure apart. **On the left, HUQ is insurance.** An epistemic score
    alone can be much worse than SR, and the search notices and moves away from it. **On the right,
    most gains are small.** On average,
    {listed(f"HUQ-{b} is {in_words(averages[b, 'SR'])} SR" for b in bases)}. A hybrid clearly beats
    both of its bases in these cases: {listed(beat_both)}. The paper counts a win wherever the mean
    is lowest. That is a weaker test than an interval, so the table gives both.
""")
if "ParaDetox" in experiments and len(experiments) > 1:
    rest = {
        base: mean_interval(gap for t, gap in gaps[base, "SR"].items() if t != "ParaDetox")
        for base in bases
    }
    their_gains = (paper["HUQ-MD"] / paper["SR"] - 1).unstack("model").mean(axis=1)
    sr = results["ParaDetox"].query("method == 'SR'")["auc_rc"]
    say(f"""
        **The means against SR owe much to ParaDetox, ours and the paper's.** Without it ours are
        {listed(f"{gap:+.1%} for HUQ-{base}" for base, gap in rest.items())}. The paper's HUQ-MD
        changes AUC-RC by {their_gains["paradetox"]:+.0%} there, and by
        {their_gains.drop("paradetox").mean():+.1%} on its other sets. Its SR is weak on that set,
        at {listed(f"{area:.1f}" for area in paper["SR"].loc[:, "paradetox"])}. Our seeds have
        {listed(f"{area:.1f}" for area in sr)}: with so few errors, a handful of confident ones can
        decide the area. So a hybrid has less to repair in our models.
    """)
    claim(sr.mean() < paper["SR"].loc[:, "paradetox"].min(), "Our SR is stronger on ParaDetox.")
    claim(all(rest[b].estimate > averages[b, "SR"].estimate for b in bases), "ParaDetox leads.")
for base in bases:
    claim(averages[base, base].high < 0, f"HUQ-{base} is better than {base} on average.")
    claim(averages[base, "SR"].estimate > -0.1, f"HUQ-{base} gains under 10% on SR on average.")

# %% [markdown]
# ## Like for like: BERT on ToxiGen
#
# Are our small gains the fault of a small model, or of our code? One experiment of the paper is
# within a CPU's reach with nothing scaled down: BERT-base on ToxiGen, with the published settings
# and procedure. That is: tune HUQ with a model fitted on 80% of the rows, train again on all of
# them, and rank within the test batch. Two things differ, for speed: batches hold texts of like
# length, and training multiplies in 16 bits where the processor can. We also leave out
# [two rules that only the authors' code has](scorecard.ipynb).

# %% tags=["hide-input"]
say(describe_missing(everything, "paper-bert"))
if bert := by_dataset(everything, "paper-bert").get("toxigen"):
    theirs = published_for(bert[0]).query("model == 'BERT'").set_index("method").reindex(methods)
    areas = results_table(bert, methods).groupby("method", sort=False)["auc_rc"]
    distance = (areas.mean() - theirs["auc_rc"]) / theirs["std"]
    columns = {
        "ours": areas.apply(spread),
        "published": theirs.apply(lambda row: f"{row['auc_rc']:.1f} ± {row['std']:.1f}", axis=1),
        "ours minus theirs, in their deviations": distance.map("{:+z.1f}".format),
    }
    table(pd.DataFrame(columns).rename_axis("AUC-RC"))
    over = {other: compare_methods(bert, "HUQ-MD", other, relative=True) for other in ("SR", "MD")}
    ahead = areas.get_group("HUQ-MD").to_numpy() < areas.get_group("SR").to_numpy()
    say(f"""
        {describe_records(bert)}. Accuracy is
        {spread(100 * (1 - r.errors().mean()) for r in bert)}%, where the authors' runs have
        {theirs["accuracy"].max():.1%}. **SR and HUQ-MD lie within two published deviations of the
        paper's means.**

        That test is a loose one: a HUQ that only copied SR would pass it too. The paired difference
        is stricter. Here **HUQ-MD is better than SR**, with Δ = {over["SR"]:+.1%}, where the paper
        has {theirs["auc_rc"]["HUQ-MD"] / theirs["auc_rc"]["SR"] - 1:+.1%}. It is
        {in_words(over["MD"])} MD ({over["MD"]:+.1%}), where the paper has
        {theirs["auc_rc"]["HUQ-MD"] / theirs["auc_rc"]["MD"] - 1:+.1%}. So few seeds make these
        intervals somewhat too narrow. Seed by seed, HUQ-MD is ahead of SR in
        {ahead.sum()} of {len(ahead)}.
    """)
    claim(distance[["SR", "HUQ-MD"]].abs().max() < 2, "SR and HUQ-MD are within two deviations.")
    claim(over["SR"].high < 0, "With BERT on ToxiGen, HUQ-MD is better than SR.")
    if "ToxiGen" in experiments:
        say(f"""
            So this code finds the paper's gain when it runs the paper's recipe. On the same test
            rows {model} has Δ = {gaps["MD", "SR"]["ToxiGen"]:+.1%}. That suggests that our small
            gains come from the scaled-down recipe. It is one set, and it does not say which part
            matters: the model, its settings and the second training all changed together.
        """)
        claim(over["SR"].estimate < gaps["MD", "SR"]["ToxiGen"].low, "BERT's gain is the larger.")
else:
    say("Without those records, the question stays open.")

# %% [markdown]
# ## Deep ensembles
#
# The usual gold standard is to train $M$ models and average their probabilities (Lakshminarayanan
# et al., 2017). Where they disagree, the average is unsure:
#
# $$U_\text{ensemble} = 1 - \max_c \frac{1}{M} \sum_{m=1}^{M} p_c^{(m)}.$$
#
# Our seeds share their test rows, so they are an ensemble already.

# %%
ensembles = {title: seeds for title, seeds in experiments.items() if len(seeds) > 1}
for seeds in ensembles.values():
    mean_probs = np.mean([softmax(record.logits(), axis=1) for record in seeds], axis=0)
    np.testing.assert_allclose(1 - mean_probs.max(axis=1), ensemble_of(seeds)[0], atol=1e-12)

# %% [markdown]
# An ensemble can be judged in two ways. The authors use its score to find the errors of *one
# member*, which compares scores on equal terms. Someone who has paid for an ensemble would also
# use its *averaged prediction*, which is usually more accurate.

# %% tags=["hide-input"]
against_ensemble, rows = {}, {}
for title, seeds in ensembles.items():
    score, own_errors = ensemble_of(seeds)
    against_ensemble[title] = [compare_with_ensemble(seeds, f"HUQ-{base}") for base in bases]
    theirs = published[title].query("model == @reference").set_index("method")["auc_rc"]
    rows[title] = {
        "M": str(len(seeds)),
        "HUQ-MD": ours.loc[title, "HUQ-MD"],
        "ensemble, a member's errors": mean_auc_rc(
            [score] * len(seeds), [r.errors() for r in seeds]
        ),
        "ensemble, its own errors": auc_rc(score, own_errors),
        "HUQ-MD's Δ, on a member's errors": f"{against_ensemble[title][0]:+.1%}",
        f"published Δ, {reference}": f"{theirs['HUQ-MD'] / theirs['DE-SMP'] - 1:+.1%}"
        if len(theirs)
        else np.nan,
    }
if rows:
    table(pd.DataFrame(rows).T.rename_axis("AUC-RC"))
    better = [title for title, trio in against_ensemble.items() if min(g.high for g in trio) < 0]
    worse = [title for title, trio in against_ensemble.items() if min(g.low for g in trio) > 0]
    say(f"""
        The paper finds its best hybrid ahead of the ensemble on ParaDetox, 20 Newsgroups and SST-5.
        Here no hybrid clearly beats it on any set, and all three clearly lose to it on
        {listed(worse, empty="none")}. Where each seed draws its own training subsample (ParaDetox,
        ImplicitHate and Jigsaw), the ensemble has also seen more rows than any one member.
    """)
    claim(not better, "No hybrid clearly beats the ensemble.")
if alone := [title for title in experiments if title not in ensembles]:
    say(f"One seed makes no ensemble, which leaves out {listed(alone)}.")

# %% [markdown]
# ## SelectiveNet
#
# Why not *learn* when to abstain? SelectiveNet (Geifman and El-Yaniv, 2019) adds a *selector* head
# $g$, between 0 and 1, and lowers the loss on the rows that it keeps, with a penalty for keeping
# less than a target coverage $c$:
#
# $$L = \frac{\overline{g\,\ell}}{\overline{g}} + \lambda \max(0,\, c - \overline{g})^2.$$
#
# Bars are means over a batch, $\ell$ is the cross-entropy, and $\lambda = 32$. A third head is
# trained on all rows, and its loss is averaged with this one. Each coverage needs its own model, so
# we count **errors among the accepted rows** at that coverage, in place of AUC-RC.


# %% tags=["hide-input"]
def accepted_errors(record, method, coverage):
    curve = risk_coverage(method_score(record, method), record.errors())
    return record.errors().sum() * (1 - curve.errors_caught(1 - coverage))


profiles = [f"selective-{percent}" for percent in (70, 80, 85, 90, 95)]
theirs = load_published("selectivenet").set_index(["dataset", "coverage", "method"])["errors"]
plain_models = by_dataset(everything, profile)
rows, against_sr, gates, error_rates = {}, [], [], {}
for name, plain in plain_models.items():
    for nets in filter(None, (by_dataset(everything, p).get(name) for p in profiles)):
        coverage = nets[0].run.settings.selective_coverage
        twins = [r for r in plain if r.run.seed in {net.run.seed for net in nets}]
        against_sr.append(compare_models(nets, "Selector", plain, "SR", coverage=coverage))
        gates.append(logit(nets[0].table()["selector"].to_numpy(float)))
        error_rates[plain[0].title, coverage] = [
            np.mean([record.errors() for record in seeds]) for seeds in (twins, nets)
        ]
        counted = {
            "plain SR": (twins, "SR"),
            "the net's SR": (nets, "SR"),
            "selector": (nets, "Selector"),
        }
        cells = [theirs.get((name, coverage, m)) for m in ("SR", "SelectiveNet SR", "Selector")]
        rows[plain[0].title, f"{coverage:.0%}"] = {
            **{
                column: np.mean([accepted_errors(record, method, coverage) for record in seeds])
                for column, (seeds, method) in counted.items()
            },
            "at random": coverage * np.mean([net.errors().sum() for net in nets]),
            "selector minus plain SR": f"{against_sr[-1]:+.0f}",
            "published ELECTRA": "/".join(f"{c:.0f}" for c in cells if c) or np.nan,
        }
say(describe_missing(everything, *profiles))
if rows:
    table(pd.DataFrame(rows).T.rename_axis(["errors", "coverage"]), digits=0)
    verdicts = [gap.verdict for gap in against_sr]
    (title, coverage), rates = max(error_rates.items(), key=lambda item: np.diff(item[1])[0])
    centre = max(abs(gate.mean()) for gate in gates)
    say(f"""
        Against a plain model's SR, the selector is clearly better in {verdicts.count("held")} of
        these {len(verdicts)} rows, and clearly worse in {verdicts.count("did not hold")}. The paper
        finds it behind too; its counts are in the order of our first three columns. *At random* is
        what SelectiveNet would accept with no score at all. A selector near that count has learned
        nothing of use at its coverage. The classifier can suffer as well. At worst, on {title} at
        {coverage:.0%}, it gets {rates[1]:.0%} of all rows wrong, and the plain
        model {rates[0]:.0%}.

        The selector's logits suggest why it is weak. In every run their mean is within
        {centre:.1f} of zero, whatever the coverage. The head, like the authors', has a batch
        normalisation before its last layer, and a short fine-tuning hardly moves the bias. So to
        lift most rows it must sink a few, as far as {min(map(min, gates)):.0f}, and any rows that
        are easy to tell apart will do. We did not try a head without it.

        This is no last word on the method. Each row is one seed, with the plain model's rate and
        epochs, where the authors searched those for each coverage. And as in their runs, it has no
        spectral normalisation, which the ablations find to help the plain model's SR on ParaDetox.
    """)
    claim(verdicts.count("held") < verdicts.count("did not hold"), "The selector is behind SR.")
    claim(centre < 2, "The selector's mean logit stays near zero.")

# %% [markdown]
# ## What it costs
#
# Every record holds the CPU time of each stage. We set the time to score the test rows against the
# forward pass, which SR needs too. HUQ's own step is timed as this page runs.


# %% tags=["hide-input"]
def cpu(seeds, stage):
    return np.mean([record.info["seconds"]["final"][stage]["cpu"] for record in seeds])


def ranking_seconds(record):
    huq, scores = fit_huq(record), [method_score(record, name) for name in ("MD", "SR")]
    started = time.perf_counter()
    huq.uncertainty(*scores)
    return time.perf_counter() - started


seconds = load_published("seconds").pivot_table("seconds", "dataset", "method")
theirs = 100 * (seconds["HUQ-MD"] / seconds["SR"] - 1)
costs = {}
for title, seeds in experiments.items():
    forward = cpu(seeds, "test/forward")
    costs[title] = {"forward pass (s)": forward}
    costs[title] |= {f"{b} (%)": 100 * cpu(seeds, f"test/{b.lower()}") / forward for b in bases}
    costs[title]["HUQ-MD (%)"] = 100 * (cpu(seeds, "test/md") + ranking_seconds(seeds[0])) / forward
    costs[title]["published HUQ-MD (%)"] = theirs.get(seeds[0].run.dataset, np.nan)
costs = pd.DataFrame(costs).T
table(costs.rename_axis("added time"), digits=2)
fits = {b: max(cpu(seeds, f"fit/{b.lower()}") for seeds in experiments.values()) for b in bases}
sources = [record.info["provenance"] for seeds in experiments.values() for record in seeds]
machines = sorted({f"{source['processor']} ({source['device']})" for source in sources})
say(f"""
    HUQ-MD adds at most {costs["HUQ-MD (%)"].max():.1f}% to the forward pass, where an ensemble of
    five adds four more passes, 400%. Fitting is done once: one pass over the training rows, then at
    most {fits["MD"]:.1f} s for MD, {fits["DDU"]:.1f} s for DDU and {fits["RDE"]:.0f} s for RDE.
    Ours ran on {listed(machines)}. Machines differ in speed, so trust the shares more than the
    seconds. The published times (Table 15) are from a GPU, whose faster forward pass makes any
    addition a larger share.
""")
claim(costs["HUQ-MD (%)"].max() < 5, "HUQ-MD adds less than 5% to the forward pass.")

# %% [markdown]
# ## Take-aways
#
# - With the paper's model and recipe, on ToxiGen, its gain on SR comes out again.
# - With our small, briefly trained model, HUQ's large gains are over an epistemic score used alone.
#   Over plain SR most are small, and smaller than the paper's.
# - It costs almost nothing, so the reason to use it is that you need not know in advance which
#   kind of score suits your data.
# - No hybrid clearly beat an ensemble, which costs a model for each member. SelectiveNet did not
#   repay its extra training.
# - Judge a difference by a paired interval. A count of lowest means flatters small gaps.
#
# Next: [which parts of HUQ matter](ablations.ipynb).
#
# ## Exercises
#
# **1.** The paper reports a gain as baseline / HUQ − 1, where ours is −Δ, or 1 − HUQ / baseline.
# How much does that matter for its largest gain over both bases, HUQ-RDE with ELECTRA on 20
# Newsgroups?

# %% tags=["solution"]
cell = paper.loc["ELECTRA", "newsgroups"]
baseline, hybrid = cell[["SR", "RDE"]].min(), cell["HUQ-RDE"]
say(f"""
    From {baseline:.0f} to {hybrid:.0f} is {baseline / hybrid - 1:.1%} the paper's way, and a
    reduction of {1 - hybrid / baseline:.1%}. For gains of a few percent the two nearly agree.
""")

# %% [markdown]
# **2.** An ensemble also offers scores of pure *disagreement*: the variance of its members (`"pv"`)
# and their mutual information (`"bald"`). Do those find its errors better than the averaged
# probability (`"smp"`) or its entropy?

# %% tags=["solution"]
kinds = ["smp", "entropy", "pv", "bald"]
areas = pd.DataFrame(
    [[auc_rc(*ensemble_of(seeds, kind)) for kind in kinds] for seeds in ensembles.values()],
    index=pd.Index(list(ensembles), name="AUC-RC"),
    columns=kinds,
)
table(areas)
say(f"""
    A disagreement score is lowest on {(areas.idxmin(axis=1).isin(["pv", "bald"])).sum()} of
    {len(areas)} sets. Those scores are epistemic: members that agree on a toss-up look certain.
""")
