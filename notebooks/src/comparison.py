# %% [markdown]
# # Overall comparison
#
# **Across all the data sets, does HUQ improve on the two scores that it combines? And how does it
# compare with methods that cost more?**
#
# With the paper's BERT model, all three hybrids improve on the softmax baseline on average. With
# the smaller MiniLM the improvement is not significant. An ensemble of models is better still, but
# costs far more. After this chapter you can say where a hybrid is worth having. Allow 20 minutes.

# %% tags=["parameters"]
profile = "laptop"  # the second model, after the paper's own
records = ""  # a folder of your own run records; empty for the shipped ones
reference = "BERT"  # the model whose published table is shown: "BERT" or "ELECTRA"

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from scipy.special import logit, softmax

from huq_utils import auc_rc
from huq_utils.chapters import comparison as chapter
from huq_utils.chapters import paper_sets
from huq_utils.chapters.figures import panels
from huq_utils.chapters.notebook import claim, listed, say, show, spread, table
from huq_utils.chapters.paper_sets import BASES, HYBRIDS, published_means, sets_by_model
from huq_utils.chapters.plan import describe_missing
from huq_utils.chapters.published import published_for
from huq_utils.data import DATASETS
from huq_utils.experiments import compare_sets, load_experiments, method_score
from huq_utils.plots import plot_auc_rc, use_book_style

use_book_style()
shipped = not records and profile == "laptop"

# %% [markdown]
# ## Every score on every data set
#
# HUQ combines the softmax response (SR) with one of three *epistemic* scores,
# [MD, DDU and RDE](aleatoric_epistemic.ipynb), which gives three *hybrids*. The whole evaluation is
# this loop.

# %%
models = sets_by_model("paper-bert", profile, records=records)
methods = ["SR", *BASES, *HYBRIDS]

rows = []
for model, sets in models.items():
    for title, experiment in sets.items():
        for record in experiment:  # one for each seed
            areas = {m: auc_rc(method_score(record, m), record.errors()) for m in methods}
            rows.append({"model": model, "set": title, **areas})
results = pd.DataFrame(rows)

# %% Draw every seed tags=["hide-input"]
say("" if shipped else paper_sets.OTHER_RECORDS)
lead, lead_sets = next(iter(models.items()))
figure, axes = panels(list(lead_sets), height=2.3, sharey=True)
for ax, e in zip(axes, lead_sets.values(), strict=True):
    plot_auc_rc(e.results(methods), published=published_for(e, lead)["auc_rc"], ax=ax)
    ax.set_xlabel("")
figure.supxlabel(f"AUC-RC with {lead} (lower is better)", fontsize=11)
show(
    figure,
    alt="A panel for each set, with a row of dots for each method. The tables hold the figures.",
    caption="The seeds of one method (dots) often differ more than the methods' means (bars) do. "
    "Diamonds are the published means, as in the paper's Figures 2 and 9.",
)

# %% [markdown]
# These are the paper's Tables 1 to 3: our mean AUC-RC with its standard deviation over the seeds,
# and then the published means. Our Jigsaw and Amazon sets are [smaller](datasets.ipynb#the-tasks).

# %% Make Tables 1 to 3 tags=["hide-input"]
by_set = results.groupby(results["set"] + ", " + results["model"], sort=False)[methods]
table(by_set.agg(spread).assign(seeds=by_set.size()).rename_axis("ours"))
paper = published_means()
theirs = paper.loc[reference].reindex(DATASETS).dropna(how="all")[methods]
table(theirs.rename(lambda name: DATASETS[name].title).rename_axis(f"published {reference}"))
say(describe_missing(records, "paper-bert", profile, "roberta"))

# %% [markdown]
# ## HUQ against the scores that it combines
#
# We compare two scores on the same seeds and test rows, as for
# [the main result](like_for_like.ipynb#what-the-intervals-mean).
# In each figure a line is a 95% interval, with an arrowhead if it leaves the axis. A filled dot is
# *significant*: its interval excludes zero.

# %%
over_sr, over_base, alone = {}, {}, {}
for model, sets in models.items():
    over_sr[model] = {hybrid: compare_sets(sets, hybrid, "SR") for hybrid in HYBRIDS}
    over_base[model] = {f"HUQ-{base}": compare_sets(sets, f"HUQ-{base}", base) for base in BASES}
    alone[model] = {base: compare_sets(sets, base, "SR") for base in BASES}

# %% [markdown]
# ### Each hybrid against SR

# %% Set each hybrid against SR tags=["hide-input"]
published = {lead: {h: paper_sets.published_changes(lead_sets, h, "SR") for h in HYBRIDS}}
label = "Change in AUC-RC against SR"
show(
    chapter.plot_changes(over_sr, label, limits=(-0.7, 0.3), published=published),
    alt="A forest plot for each model. With BERT most dots lie left of zero, and with MiniLM most "
    "lie near it.",
    caption="Left of zero, the hybrid is better than SR.",
)
if shipped:
    bert, minilm = (over_sr[model].values() for model in ("BERT", "MiniLM"))
    say("""
        **With BERT, each hybrid significantly improves on SR when the sets are pooled. With MiniLM,
        none does.**
    """)
    claim(all(changes.mean.verdict == "held" for changes in bert), "With BERT, each improves.")
    claim(all(c.mean.verdict == "inconclusive" for c in minilm), "With MiniLM, none does.")

# %% [markdown]
# ### An epistemic score alone

# %% Set each epistemic score against SR tags=["hide-input"]
show(
    chapter.plot_changes(alone, label, limits=(-0.7, 1.1)),
    alt="A forest plot for each model. With MiniLM most dots lie right of zero.",
    caption="Left of zero, the epistemic score is better than SR.",
)
if shipped:
    say("""
        **With MiniLM the epistemic scores are significantly worse than SR on average.** With BERT
        their pooled estimates are better than SR's, so HUQ has something to gain from them.
    """)
    claim(all(c.mean.low > 0 for c in alone["MiniLM"].values()), "With MiniLM they are worse.")
    claim(all(c.mean.estimate < 0 for c in alone["BERT"].values()), "With BERT they are ahead.")

# %% [markdown]
# ### Each hybrid against its epistemic base

# %% Set each hybrid against its base tags=["hide-input"]
published = {
    lead: {f"HUQ-{b}": paper_sets.published_changes(lead_sets, f"HUQ-{b}", b) for b in BASES}
}
label = "Change in AUC-RC against the epistemic score"
show(
    chapter.plot_changes(over_base, label, limits=(-0.6, 0.3), published=published),
    alt="A forest plot for each model. Most dots lie left of zero, and further so with MiniLM.",
    caption="Left of zero, the hybrid is better than its own epistemic score.",
)
if shipped:
    both = [
        f"{hybrid} with {model} on {title}"
        for model in models
        for hybrid in HYBRIDS
        for title in over_base[model][hybrid].better
        if title in over_sr[model][hybrid].better
    ]
    say(f"""
        **On average the hybrids improve on their epistemic scores.** With MiniLM the improvement is
        large, because the tuning notices a weak score and relies on SR.

        The paper claims more: that a hybrid improves on *both* its scores on most single data sets.
        Our runs neither confirm nor refute that. We find it significant only for {listed(both)},
        but no hybrid is significantly worse than either score on any set.
    """)
    claim(all(c.mean.estimate < 0 for m in models for c in over_base[m].values()), "They improve.")
    every = [c for side in (over_sr, over_base) for one in side.values() for c in one.values()]
    claim(not any(changes.worse for changes in every), "No hybrid is worse than one of its scores.")

# %% [markdown]
# ## Deep ensembles
#
# A *deep ensemble* is $M$ separately trained models whose probabilities are averaged
# (Lakshminarayanan et al., 2017). Where the members disagree, the average is uncertain:
#
# $$U = 1 - \max_c \frac{1}{M} \sum_{m=1}^{M} p_c^{(m)}.$$
#
# Our seeds share their test rows, so the seeds of one data set already form an ensemble.

# %%
ensembles = {title: e for title, e in lead_sets.items() if len(e) > 1}
for e in ensembles.values():
    mean_probs = np.mean([softmax(record.logits(), axis=1) for record in e], axis=0)
    np.testing.assert_allclose(1 - mean_probs.max(axis=1), e.ensemble()[0], atol=1e-12)

# %% [markdown]
# ### The hybrids against the ensemble
#
# The paper finds that HUQ improves on an ensemble on ParaDetox, 20 Newsgroups and SST-5. Like the
# authors, we judge both scores on the errors of *one member*. Each set has only one ensemble, so
# these intervals omit the variation between ensembles, and are somewhat too narrow.

# %% Set each hybrid against the ensemble tags=["hide-input"]
contests = {m: {h: chapter.against_ensemble(models[m], h) for h in HYBRIDS} for m in models}
if contests := {model: found for model, found in contests.items() if found["HUQ-MD"]}:
    show(
        chapter.plot_changes(contests, "Change in AUC-RC against the ensemble", limits=(-0.4, 1)),
        alt="A forest plot for each model. Most dots lie right of zero.",
        caption="Right of zero, the ensemble is better than the hybrid.",
    )
if shipped:
    even = contests["BERT"]["HUQ-MD"].without("ParaDetox", "ImplicitHate").mean
    times = {title: chapter.ensemble_rows_ratio(e) for title, e in ensembles.items()}
    say(f"""
        **No hybrid significantly improves on an ensemble**, and when the sets are pooled the
        ensemble is better than HUQ-MD with both models. But two contests are uneven. On ParaDetox
        and ImplicitHate each seed trains on its own sample, so BERT's ensemble has seen
        {times["ParaDetox"]:.1f} and {times["ImplicitHate"]:.1f} times as many rows as one model.
        Without these two sets, HUQ-MD's change with BERT is {even:+.1%}.
    """)
    claim(not any(c.better for one in contests.values() for c in one.values()), "No hybrid wins.")
    claim(all(c["HUQ-MD"].mean.low > 0 for c in contests.values()), "Pooled, the ensemble wins.")

# %% [markdown]
# ## SelectiveNet
#
# Why not *learn* when to abstain? SelectiveNet (Geifman and El-Yaniv, 2019) adds a *selector* head
# whose output $g$ lies between 0 and 1. Training lowers the loss on the rows that the selector
# keeps, with a penalty if it keeps less than a target share $c$, the *coverage*:
#
# $$L = \frac{\overline{g\,\ell}}{\overline{g}} + \lambda \max(0,\, c - \overline{g})^2.$$
#
# Bars are means over a batch, $\ell$ is the cross-entropy, and $\lambda = 32$. A third head is
# trained on all rows, and its loss is averaged with this one.
#
# ### Errors that SelectiveNet accepts
#
# Each coverage needs its own model, so we trained SelectiveNet only with MiniLM and one seed. In
# place of AUC-RC we count the errors among the rows accepted at that coverage.

# %% Count the accepted errors tags=["hide-input"]
last, last_sets = list(models.items())[-1]
if nets := chapter.selective_nets(last_sets, records):
    show(
        chapter.plot_accepted_errors(nets),
        alt="A row for each net. The selector mostly lies to the right of plain SR.",
        caption=f"""Further left is better, and a selector at 100% has learned nothing. *Plain SR*
        belongs to the ordinary {last}, and *the net's SR* is SelectiveNet's own softmax. The
        numbers are the selector's errors minus plain SR's, with an interval for these models.""",
    )
if shipped:
    more = sum(gap.estimate > 0 for gap in chapter.selector_against_sr(nets).values())
    theirs = chapter.published_accepted_errors()
    gates = [logit(net[0].table()["selector"].to_numpy(float)) for net, _ in nets.values()]
    say(f"""
        **In {more} of our {len(nets)} nets, the selector accepts more errors than plain SR does.**
        The paper's Tables 11 to 13 show the same in {(theirs["Selector"] > theirs["SR"]).sum()} of
        {len(theirs)} cases, with ELECTRA. Single seeds are no verdict on the method, and unlike the
        authors we did not search for training settings.

        One possible cause is the batch normalisation in the selector's head. The mean of its logits
        stays within {max(abs(gate.mean()) for gate in gates):.1f} of zero, so it can keep most rows
        only by firmly rejecting a few, which need not be errors. We did not try a head without it.
    """)
    claim(more > len(nets) / 2, "The selector is mostly behind SR.")

# %% [markdown]
# ## What it costs
#
# The table gives each epistemic score's CPU time as a share of the model's forward pass, which SR
# needs too. It leaves out HUQ's own step, which only sorts. An ensemble of five adds 400%.

# %% Read the times from the records tags=["hide-input"]
costs = {
    f"{title}, {model}": {base: f"{chapter.added_time(e, base).estimate:.2%}" for base in BASES}
    | {"seeds run on a GPU": sum("cpu" not in r.info["provenance"]["device"] for r in e)}
    for model, sets in models.items()
    for title, e in sets.items()
}
table(pd.DataFrame(costs).T.rename_axis("added time"))
if shipped:
    theirs = chapter.published_added_time()
    fit = max(chapter.cpu_seconds(e, "fit/md").max() for s in models.values() for e in s.values())
    say(f"""
        **With MiniLM on a CPU, MD adds less than 1% on every set.** A GPU speeds up the forward
        pass, so the same work becomes a larger share. The paper's Table 15, from a GPU, has HUQ-MD
        adding {theirs.min():.0%} to {theirs.max():.0%}. MD is fitted once, which takes a pass over
        the training rows and then at most {fit:.1f} seconds.
    """)
    claim(all(chapter.added_time(e).high < 0.01 for e in last_sets.values()), "MD adds under 1%.")

# %% [markdown]
# ## Beyond the paper's models and data sets
#
# We add a second large encoder, RoBERTa, and the HateXplain data set. They have no published
# values, and are not pooled above.

# %% Show our own experiments tags=["hide-input"]
own = {
    f"{title}, {e.family}": e
    for name in dict.fromkeys(["roberta", "paper-bert", profile])
    for title, e in load_experiments(name, records=records, required=False).items()
    if title not in models.get(e.family, {})
}
if own:
    changes = {hybrid: compare_sets(own, hybrid, "SR") for hybrid in HYBRIDS}
    label = "Change in AUC-RC against SR"
    seeds = listed(f"{len(e)} for {e.family} on {e.title}" for e in own.values())
    show(
        chapter.plot_changes({"": changes}, label, limits=(-0.1, 0.1), pool=False),
        alt="A forest plot of the three hybrids. Every interval includes zero.",
        caption=f"Left of zero, the hybrid is better. Seeds: {seeds}.",
    )
if shipped:
    robertas = {title: own[f"{title}, RoBERTa"] for title in ("ToxiGen", "SST-5")}
    ours = pd.DataFrame({title: e.summary()["mean"] for title, e in robertas.items()})
    best = pd.Series({title: lead_sets[title].summary()["mean"].min() for title in robertas})
    say(f"""
        **No hybrid significantly improves on SR here.** RoBERTa's softmax is already strong: its
        AUC-RC is {ours["ToxiGen"]["SR"]:.0f} on ToxiGen and {ours["SST-5"]["SR"]:.0f} on SST-5,
        where BERT's best score reaches {best["ToxiGen"]:.0f} and {best["SST-5"]:.0f}. On ToxiGen
        our interval cannot rule out an improvement as small as BERT's. On SST-5 the cause may be
        the shorter training: RoBERTa trains for {robertas["SST-5"].epochs} epochs and BERT for
        {lead_sets["SST-5"].epochs}.
    """)
    claim(not any(one.better for one in changes.values()), "No hybrid is better than SR here.")

# %% [markdown]
# ## Take-aways
#
# - HUQ-MD adds little time, and was never significantly worse than either of its scores. The reason
#   to use it is that its tuning chooses between them for you.
# - If you can afford several models, try an ensemble.
#
# Next: [which parts of HUQ matter](ablations.ipynb).
#
# ## Exercises
#
# **1.** The paper reports an improvement as baseline / HUQ − 1, where we report the change
# HUQ / baseline − 1. How much does that matter for its largest improvement over both scores, which
# is HUQ-RDE with ELECTRA on 20 Newsgroups?

# %% tags=["solution"]
cell = paper.loc["ELECTRA", "newsgroups"]
baseline, hybrid = cell[["SR", "RDE"]].min(), cell["HUQ-RDE"]
say(f"""
    AUC-RC falls from {baseline:.0f} to {hybrid:.0f}. The paper calls that an improvement of
    {baseline / hybrid - 1:.1%}, and we call it a change of {hybrid / baseline - 1:+.1%}. For
    improvements of a few percent the two sizes nearly agree.
""")

# %% [markdown]
# **2.** An ensemble also offers scores of pure disagreement: its members' variance (`"pv"`) and
# mutual information (`"bald"`). Do they find the errors of its *averaged prediction* better than
# the averaged probability (`"smp"`) or its entropy? Use `e.ensemble(kind)`.

# %% tags=["solution"]
kinds = ["smp", "entropy", "pv", "bald"]
found = [[auc_rc(*e.ensemble(kind)) for kind in kinds] for e in ensembles.values()]
areas = pd.DataFrame(found, index=pd.Index(list(ensembles), name=f"AUC-RC, {lead}"), columns=kinds)
say(f"""
    A disagreement score is lowest on {areas.idxmin(axis=1).isin(["pv", "bald"]).sum()} of
    {len(areas)} sets. Those scores are epistemic: if all members agree that a text is a toss-up,
    they call it certain.
""")
