# %% [markdown]
# # Overall comparison
#
# **Across all the data sets, does HUQ improve on the two scores that it combines? And how does it
# compare with methods that cost more?**
#
# With the paper's BERT model, all three hybrids improve on the softmax baseline on average. With
# the smaller MiniLM they do not clearly improve on it. HUQ-MD adds little time. An ensemble of
# models is better on average, although with BERT most of its lead comes from two sets on which it
# saw more training rows.
#
# This chapter repeats the paper's Tables 1 to 3, its Figures 2 and 9, and its comparisons with
# ensembles and SelectiveNet. After it you can say where a hybrid is worth having. Allow 30 minutes.

# %% tags=["parameters"]
profile = "laptop"  # the second model, after the paper's own
records = ""  # a folder of your own run records; empty for the shipped ones
reference = "BERT"  # the model whose published table is shown: "BERT" or "ELECTRA"

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import logit, softmax

from huq_utils import auc_rc
from huq_utils.chapters import comparison as chapter
from huq_utils.chapters import paper_sets
from huq_utils.chapters.figures import panels
from huq_utils.chapters.notebook import claim, say, show, spread, table
from huq_utils.chapters.paper_sets import (
    BASES,
    HYBRIDS,
    changes_table,
    published_means,
    sets_by_model,
)
from huq_utils.chapters.plan import describe_missing
from huq_utils.data import DATASETS
from huq_utils.experiments import compare_sets, load_experiments, method_score
from huq_utils.plots import plot_auc_rc, plot_intervals, use_book_style

use_book_style()
shipped = not records and profile == "laptop"

# %% [markdown]
# ## Every score on every data set
#
# The baseline is the softmax response (SR). The paper has three *epistemic* scores, which measure
# how unfamiliar a text is: [MD, DDU and RDE](aleatoric_epistemic.ipynb). HUQ combines each of them
# with SR, which gives three *hybrids*. The whole evaluation is this loop.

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
    plot_auc_rc(e.results(methods), published=e.published(lead)["auc_rc"], ax=ax).set_xlabel("")
figure.supxlabel(f"AUC-RC with {lead} (lower is better)", fontsize=11)
show(
    figure,
    alt="A panel for each set, with a row of dots for each method. The tables hold the figures.",
    caption="Compare the spread within a row with the distance between rows: the seeds of one "
    "method (dots) often differ more than the methods' means (bars) do. Diamonds are the published "
    "means for the same model, as in the paper's Figures 2 and 9.",
)

# %% [markdown]
# The tables give the mean AUC-RC and its standard deviation over the seeds. AUC-RC grows with the
# number of test rows, so our Jigsaw sample and Amazon Instruments cannot be compared with the
# paper's larger Jigsaw and Amazon sets.

# %% Make Tables 1 to 3 tags=["hide-input"]
for model, ours in results.groupby("model", sort=False):
    by_set = ours.groupby("set", sort=False)[methods]
    table(by_set.agg(spread).assign(seeds=by_set.size()).rename_axis(f"our {model}"))
paper = published_means()
theirs = paper.loc[reference].reindex(DATASETS).dropna(how="all")[methods]
table(theirs.rename(lambda name: DATASETS[name].title).rename_axis(f"published {reference}"))
say(describe_missing(records, "paper-bert", profile))

# %% [markdown]
# ## HUQ against the scores that it combines
#
# A seed that is unlucky for SR is unlucky for HUQ too. So we compare two scores on the same seeds
# and the same test rows, and give the change as a share of the baseline's AUC-RC. Below zero is
# better. Brackets hold [95% intervals](selective_classification.ipynb#is-a-difference-real), and a
# change is *clear* if its interval excludes zero. The last row of each table
# [pools the data sets](like_for_like.ipynb#what-the-intervals-mean).

# %%
over_sr, over_base, alone = {}, {}, {}
for model, sets in models.items():
    over_sr[model] = {hybrid: compare_sets(sets, hybrid, "SR") for hybrid in HYBRIDS}
    over_base[model] = {f"HUQ-{base}": compare_sets(sets, f"HUQ-{base}", base) for base in BASES}
    alone[model] = {base: compare_sets(sets, base, "SR") for base in BASES}

# %% Draw the changes tags=["hide-input"]
pairs = [(f"HUQ-{base}", other) for base in BASES for other in ("SR", base)]
titles = [f"{hybrid} against {other}" for hybrid, other in pairs]
figure, axes = panels(titles, height=0.3 * len(lead_sets) + 0.9, sharey=True, sharex=True)
for ax, (hybrid, other) in zip(axes, pairs, strict=True):
    plot_intervals(
        (over_sr if other == "SR" else over_base)[lead][hybrid],
        method=hybrid,
        seeds=True,
        published=paper_sets.published_changes(lead_sets, hybrid, other),
        pooled="Pooled" if len(lead_sets) > 1 else None,
        limits=(-0.7, 0.4),
        ax=ax,
    ).set_xlabel("")
axes[0].set_xticks([-0.6, -0.3, 0, 0.3])  # the panels share this axis
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
figure.supxlabel(f"Change in AUC-RC with {lead} (left of zero, HUQ is better)", fontsize=11)
show(
    figure,
    alt="Six forest plots. Most estimates lie left of zero, and most intervals include zero.",
    caption="Read the pooled row of each panel first. A dot is filled if its 95% interval excludes "
    "zero. An arrowhead marks whatever lies beyond the axis; the tables give each interval whole.",
)

# %% [markdown]
# ### Each hybrid against SR

# %% Set each hybrid against SR tags=["hide-input"]
for model in models:
    table(changes_table(over_sr[model]).rename_axis(f"against SR, {model}"))
if shipped:
    bert, minilm = (over_sr[model].values() for model in ("BERT", "MiniLM"))
    gains = [-changes.mean.estimate for changes in bert]
    say(f"""
        **With BERT, each hybrid clearly improves on SR when the sets are pooled**, by
        {min(gains):.0%} to {max(gains):.0%}. All three are clear on ParaDetox and on ToxiGen, the
        two sets on which we have six seeds. HUQ-MD is also clear on SST-5. Each pooled
        improvement owes most to ParaDetox. **With MiniLM, no pooled change is clear.** The only
        clear improvement there is HUQ-DDU's on 20 Newsgroups.
    """)
    claim(all(changes.mean.verdict == "held" for changes in bert), "With BERT, each improves.")
    wins = [["ParaDetox", "ToxiGen", "SST-5"], ["ParaDetox", "ToxiGen"], ["ParaDetox", "ToxiGen"]]
    claim([c.better for c in bert] == wins, "Each is clear on two sets, and HUQ-MD on a third.")
    claim({min(c, key=lambda t: c[t].estimate) for c in bert} == {"ParaDetox"}, "ParaDetox leads.")
    claim(all(changes.mean.high > 0 for changes in minilm), "With MiniLM, none is clear.")
    claim([c.better for c in minilm] == [[], ["20 Newsgroups"], []], "MiniLM has one clear win.")

# %% [markdown]
# ### An epistemic score alone

# %% Set each epistemic score against SR tags=["hide-input"]
for model in models:
    table(changes_table(alone[model]).rename_axis(f"against SR, {model}"))
if shipped:
    losses = [changes.mean.estimate for changes in alone["MiniLM"].values()]
    say(f"""
        These tables show how the two models differ. With BERT the epistemic scores are better than
        SR on average, although not clearly, so HUQ has something to gain from them. With
        MiniLM they are clearly worse than SR, by {min(losses):.0%} to {max(losses):.0%} on average.
    """)
    pooled = [changes.mean for changes in alone["BERT"].values()]
    claim(all(p.estimate < 0 < p.high for p in pooled), "With BERT they are better, unclearly.")
    claim(all(c.mean.low > 0 for c in alone["MiniLM"].values()), "With MiniLM they are worse.")

# %% [markdown]
# ### Each hybrid against its epistemic base

# %% Set each hybrid against its base tags=["hide-input"]
for model in models:
    table(changes_table(over_base[model]).rename_axis(f"against its base, {model}"))
if shipped:
    both = [
        (model, hybrid, title)
        for model in models
        for hybrid in HYBRIDS
        for title in over_base[model][hybrid].better
        if title in over_sr[model][hybrid].better
    ]
    say("""
        With BERT, HUQ-MD and HUQ-DDU also improve on their epistemic scores when the sets are
        pooled, by a few percent. For HUQ-RDE the change is not clear. With MiniLM the improvements
        are large, because the tuning notices that the epistemic score is weak and relies on SR.

        The paper claims more: that a hybrid improves on *both* its scores on most single data sets.
        Our runs neither confirm nor refute that. Only HUQ-DDU, with MiniLM on 20 Newsgroups,
        clearly improves on both its scores. But no hybrid is clearly worse than either of its
        scores on any set.
    """)
    clear = {m: [c.mean.verdict == "held" for c in over_base[m].values()] for m in models}
    claim(clear == {"BERT": [True, True, False], "MiniLM": [True] * 3}, "Five of six are clear.")
    claim(both == [("MiniLM", "HUQ-DDU", "20 Newsgroups")], "One hybrid beats both its scores.")
    every = [c for side in (over_sr, over_base) for one in side.values() for c in one.values()]
    claim(not any(changes.worse for changes in every), "No hybrid is clearly worse than a base.")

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
# authors, we use the ensemble's score to find the errors of *one member*, so that both scores are
# judged on the same errors. We have only one ensemble for each set. **These intervals therefore
# omit the variation between ensembles**, and are somewhat too narrow.

# %% Set each hybrid against the ensemble tags=["hide-input"]
contests = {m: {h: chapter.against_ensemble(models[m], h) for h in HYBRIDS} for m in models}
for model, contest in contests.items():
    if contest["HUQ-MD"]:
        table(changes_table(contest).rename_axis(f"against the ensemble, {model}"))
if shipped:
    md = contests["BERT"]["HUQ-MD"]
    even = md.without("ParaDetox", "ImplicitHate").mean
    times = {title: chapter.ensemble_rows_ratio(e) for title, e in ensembles.items()}
    say(f"""
        **No hybrid clearly improves on an ensemble, with either model.** BERT on SST-5 comes
        closest. There HUQ-MD is ahead of the ensemble in every seed, as the paper claims, but the
        change of {md["SST-5"]:+.1%} is not clear. On 20 Newsgroups our two seeds can show nothing.

        With BERT, HUQ-MD is clearly worse than the ensemble on ParaDetox and ImplicitHate. Those
        two contests are uneven. Each seed trains on its own sample of the set, so the ensemble has
        seen {times["ParaDetox"]:.1f} and {times["ImplicitHate"]:.1f} times as many rows as the
        single model. Pooled over all the sets, these two included, the ensemble is better than
        HUQ-MD with both models. Without these two, HUQ-MD's change with BERT is {even:+.1%}, which
        is not clear.
    """)
    claim(not any(c.better for one in contests.values() for c in one.values()), "No hybrid wins.")
    claim(md["SST-5"].by_seed[0].max() < 0, "On SST-5, HUQ-MD is ahead in every seed.")
    claim(all(c["HUQ-MD"].mean.low > 0 for c in contests.values()), "Pooled, the ensemble wins.")
    lost = [sum("ParaDetox" in c.worse for c in contests[m].values()) for m in ("BERT", "MiniLM")]
    claim(lost == [2, 3], "The scorecard counts the hybrids that lose on ParaDetox.")
    claim(even.low < 0 < even.estimate < md.mean.estimate / 2, "Two sets give most of its lead.")
    uneven = [title for title in times if times[title] > 1]
    claim(md.worse == uneven == ["ParaDetox", "ImplicitHate"], "HUQ loses the uneven contests.")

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
# Each coverage needs its own model, so we trained SelectiveNet only with MiniLM, and with one seed.
# In place of AUC-RC we count the **errors among the accepted rows** at that coverage. The column
# *at random* gives the number of errors if the accepted rows were chosen at random. A selector near
# that number has learned nothing useful. The column *the net's SR* uses SelectiveNet's own softmax
# in place of its selector.

# %% Count the accepted errors tags=["hide-input"]
last, last_sets = list(models.items())[-1]
nets = chapter.selective_nets(last_sets, records)
behind = chapter.selector_against_sr(nets)
if nets:
    counts = pd.DataFrame({name: chapter.accepted_errors(*pair) for name, pair in nets.items()}).T
    counts["selector minus plain SR"] = behind.formatted("+.0f")
    table(counts.rename_axis(f"errors, {last}"), digits=0)
theirs = chapter.published_accepted_errors()[["SR", "Selector", "SelectiveNet SR"]]
names = [f"{DATASETS[name].title} at {coverage:.0%}" for name, coverage in theirs.index]
shown = theirs.set_axis(names).set_axis(["plain SR", "selector", "the net's SR"], axis=1)
table(shown.rename_axis("errors, published ELECTRA"), digits=0)
if shipped:
    more = sum(gap.estimate > 0 for gap in behind.values())
    gates = [logit(net[0].table()["selector"].to_numpy(float)) for net, _ in nets.values()]
    centre = max(abs(gate.mean()) for gate in gates)
    say(f"""
        **In {more} of our {len(nets)} nets, the selector accepts more errors than plain SR does.**
        The paper's Tables 11 to 13 show the same in {(theirs["Selector"] > theirs["SR"]).sum()} of
        {len(theirs)} cases, with ELECTRA. Each of our nets is a single seed, so our result
        describes these nets and is no verdict on the method. We also reused the plain model's
        learning rate and epochs, where the authors searched for the best ones.

        The selector's logits suggest why it is weak. In every run their mean is within {centre:.1f}
        of zero, whatever the coverage. The head has a batch normalisation before its last layer, as
        the authors' has, and a short fine-tuning hardly moves the bias. With the mean held near
        zero, most logits can be positive only if a few are very negative. The head can give those
        values to any rows that it recognises easily, even if they are not errors. We did not try a
        head without the normalisation.
    """)
    claim(centre < 2 and more > len(nets) / 2, "The selector stays near zero, and behind SR.")

# %% [markdown]
# ## What it costs
#
# Every record holds the CPU time of each stage. The table gives the time to compute each epistemic
# score as a share of the model's forward pass, which SR needs too. For comparison, an ensemble of
# five adds 400%. The times leave out HUQ's own step, which only sorts the two scores.

# %% Read the times from the records tags=["hide-input"]
published_time = 100 * chapter.published_added_time()
for model, sets in models.items():
    costs = {
        title: {f"{base} (%)": 100 * chapter.added_time(e, base).estimate for base in BASES}
        | {"seeds run on a GPU": str(sum("cpu" not in r.info["provenance"]["device"] for r in e))}
        for title, e in sets.items()
    }
    table(pd.DataFrame(costs).T.rename_axis(f"added time, {model}"), digits=2)
if shipped:
    added = {m: {t: chapter.added_time(e) for t, e in models[m].items()} for m in models}
    rde = chapter.added_time(models["BERT"]["Twitter"], "RDE").estimate
    fit = max(chapter.cpu_seconds(e, "fit/md").max() for s in models.values() for e in s.values())
    say(f"""
        With MiniLM on a CPU, MD adds less than 1% on every set. A GPU speeds up the forward pass,
        so the same work becomes a larger share: with BERT it reaches
        {added["BERT"]["Twitter"].estimate:.0%} on Twitter. The paper's Table 15, also from a GPU,
        has HUQ-MD adding {published_time.min():.0f}% to {published_time.max():.0f}%. Fitting MD is
        done once. It takes one pass over the training rows, and then at most {fit:.1f} seconds. DDU
        and RDE cost more than MD: with BERT on Twitter, RDE adds {rde:.0%}.
    """)
    claim(max(share.high for share in added["MiniLM"].values()) < 0.01, "MD adds under 1%.")
    claim(max(added["BERT"], key=lambda t: added["BERT"][t].estimate) == "Twitter", "It is most.")

# %% [markdown]
# ## Beyond the paper's models and data sets
#
# We add a second large encoder, RoBERTa, and a further data set, HateXplain. These experiments are
# our own, so they have no published value, and we leave them out of every pooled result above.

# %% Show our own experiments tags=["hide-input"]
own = {
    f"{title}, {e.family}": e
    for name in dict.fromkeys(["roberta", "paper-bert", profile])
    for title, e in load_experiments(name, records=records, required=False).items()
    if title not in models.get(e.family, {})
}
if own:
    changes = {hybrid: compare_sets(own, hybrid, "SR") for hybrid in HYBRIDS}
    found = pd.DataFrame({hybrid: changes[hybrid].formatted() for hybrid in HYBRIDS})
    table(found.assign(seeds=list(map(len, own.values()))).rename_axis("against SR"))
    ax = plt.subplots(figsize=(5.8, 1 + 0.4 * len(own)))[1]
    show(
        plot_intervals(changes["HUQ-MD"], method="HUQ-MD", seeds=True, ax=ax),
        alt="HUQ-MD's change in AUC-RC against SR in our own experiments, as in the table above.",
        caption="HUQ-MD against SR. Left of zero HUQ is better, and each tick is one seed.",
    )
if shipped:
    robertas = {title: own[f"{title}, RoBERTa"] for title in ("ToxiGen", "SST-5")}
    ours = pd.DataFrame({title: e.summary()["mean"] for title, e in robertas.items()})
    best = pd.Series({title: models["BERT"][title].summary()["mean"].min() for title in robertas})
    say(f"""
        **No hybrid clearly improves on SR in any of these experiments.** RoBERTa's plain softmax is
        already strong. Its mean AUC-RC is {ours["ToxiGen"]["SR"]:.0f} on ToxiGen and
        {ours["SST-5"]["SR"]:.0f} on SST-5. With our BERT, the best of the paper's scores reaches
        only {best["ToxiGen"]:.0f} and {best["SST-5"]:.0f}. RoBERTa's distance does worse than its
        softmax, at {ours["ToxiGen"]["MD"]:.0f} and {ours["SST-5"]["MD"]:.0f}, so HUQ-MD has little
        to gain from it.

        HUQ-MD clearly helps BERT on both of these data sets. On SST-5 that improvement does not
        carry over to RoBERTa. On ToxiGen, RoBERTa shows no improvement either, but our interval is
        too wide to rule out one as small as BERT's.

        We cannot say that the encoder is the cause. On SST-5, RoBERTa trains for
        {robertas["SST-5"].epochs} epochs and BERT for {models["BERT"]["SST-5"].epochs}, so the
        length of training could also explain the difference.
    """)
    claim(not any(one.better for one in changes.values()), "No hybrid is clearly better here.")
    claim(all(ours.loc["SR"] < best), "RoBERTa's softmax is ahead of every score of BERT.")
    claim(all(ours.loc["MD"] > ours.loc["SR"]), "RoBERTa's MD is weak.")
    with_bert = over_sr["BERT"]["HUQ-MD"]
    claim({*robertas} <= {*with_bert.better}, "It helps BERT on both sets.")
    unsure = [t for t in robertas if changes["HUQ-MD"][f"{t}, RoBERTa"].low < with_bert[t].estimate]
    claim(unsure == ["ToxiGen"], "Only on ToxiGen could RoBERTa gain as much as BERT.")
say(describe_missing(records, "roberta"))

# %% [markdown]
# ## Take-aways
#
# - With BERT, the hybrids improve on SR on average. With MiniLM they do not clearly improve on SR,
#   but are far better than an epistemic score alone.
# - HUQ-MD adds little time, and it was never clearly worse than either of its scores. The reason to
#   use it is that its tuning chooses between the two scores for you.
# - No hybrid clearly improved on an ensemble. An ensemble costs a model for each member, and on
#   some sets it had seen more rows.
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
# **2.** Someone who has paid for an ensemble would also use its *averaged prediction*, which
# `e.ensemble()` judges. An ensemble also offers scores of pure disagreement: the variance of its
# members (`"pv"`) and their mutual information (`"bald"`). Do those find its errors better than the
# averaged probability (`"smp"`) or its entropy?

# %% tags=["solution"]
kinds = ["smp", "entropy", "pv", "bald"]
found = [[auc_rc(*e.ensemble(kind)) for kind in kinds] for e in ensembles.values()]
areas = pd.DataFrame(found, index=pd.Index(list(ensembles), name=f"AUC-RC, {lead}"), columns=kinds)
table(areas)
say(f"""
    A disagreement score is lowest on {areas.idxmin(axis=1).isin(["pv", "bald"]).sum()} of
    {len(areas)} sets. Those scores are epistemic: if all members agree that a text is a toss-up,
    they call it certain.
""")
