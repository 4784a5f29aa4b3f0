# %% [markdown]
# # When does HUQ help?
#
# **HUQ improves greatly on the softmax for some models, and not at all for others. Can you tell in
# advance which kind of model you have?**
#
# In our runs, the large improvements came where the distance alone was already a better score than
# the softmax. Over-confidence is the usual suspect, but it predicted these improvements less well.
# After this chapter you can compare the two scores for your own model, on its validation rows.
# Allow 15 minutes.
#
# As before, the softmax response (SR) is one minus the top probability, the Mahalanobis distance
# (MD) measures how far a row is from the training rows, and HUQ-MD is their hybrid. AUC-RC is lower
# when the errors are the rows trusted least, so a change below zero is an improvement.

# %% tags=["parameters"]
confidence = 0.99  # an error made with more than this is a "confident error"
records = ""  # a folder of your own run records; empty for the shipped ones

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from scipy.special import softmax

from huq_utils import auc_rc, load_records
from huq_utils.chapters import when_it_helps as chapter
from huq_utils.chapters.figures import panels
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.experiments import load_experiments, method_score, tuned_huq
from huq_utils.experiments.methods import has_method
from huq_utils.plots import use_book_style

use_book_style()
if records:
    say("> The tables and figures show your records. The text describes the shipped ones.")

# %% [markdown]
# ## A check on the validation rows
#
# HUQ can improve on SR only if MD knows something that SR does not. The plainest sign of that gives
# a rule with no threshold to tune:
#
# > **If MD alone has a lower AUC-RC than SR on your validation rows, use HUQ. Otherwise expect
# > little from it.**
#
# This loop takes the advice from each model's validation rows, and the outcome from its test rows.


# %%
def area(record, method, split):
    return auc_rc(method_score(record, method, split), record.errors(split))


models = [r for r in chapter.distinct_models(load_records(records)) if has_method(r, "MD")]
advised, change = [], []
for record in models:
    advised.append(area(record, "MD", "validation") < area(record, "SR", "validation"))
    change.append(np.divide(area(record, "HUQ-MD", "test"), area(record, "SR", "test")) - 1)

advice = chapter.advice_table(models)
np.testing.assert_allclose([advised, change], [advice["advised"], advice["change"]])

# %% Draw the advice against the outcome tags=["hide-input"]
show(
    chapter.plot_advice(advice),
    alt="A point for each model. Most of the large improvements lie left of the line at 1.",
    caption="Left of the vertical line, the rule says to use HUQ. Below the horizontal line, HUQ "
    f"was better than SR on the test rows. Each of the {len(advice)} points is one trained model.",
)
table(chapter.advice_outcomes(advice))

# %% [markdown]
# The *earlier* runs, of BERT and MiniLM, are those in which we noticed the rule, so they flatter
# it. Only the *later* runs, which were made after we had fixed the rule, can test it.

# %% Put the result in words tags=["hide-input"]
if not records:
    earlier, later = advice[~advice["later"]], advice[advice["later"]]
    yes, no = earlier[earlier["advised"]], earlier[~earlier["advised"]]
    later_yes, later_no = later[later["advised"]], later[~later["advised"]]
    tuned = [tuned_huq(record) for record in models if record.run.name in yes.index]
    pure = sum(huq.alpha_ == huq.beta_ == 0 for huq in tuned)
    toxigen = advice.filter(like="toxigen.paper-bert", axis=0)
    paradetox = (yes["data set"] == "ParaDetox").sum()
    say(f"""
        In the earlier runs, HUQ changed AUC-RC by {yes["change"].mean():+.0%} on average where the
        rule advised it, and by {no["change"].mean():+.0%} elsewhere. These models share test rows,
        so we give no interval. The rule has four limits.

        - **The advice to use HUQ has been tested on only one data set.** The rule gave it for three
          later runs, all of BERT on ParaDetox. HUQ lowered AUC-RC in each of them, by between
          {-later_yes["change"].max():.0%} and {-later_yes["change"].min():.0%}. These models have
          the same test rows as the earlier ones on ParaDetox, so they are a weak test. For
          the other {len(later_no)} later runs, on HateXplain, ToxiGen and SST-5, the rule said to
          expect little. There HUQ indeed never changed AUC-RC by more than
          {later_no["change"].abs().max():.1%}.
        - **It misses small improvements.** It said to expect little from every BERT on ToxiGen, and
          yet HUQ improves on SR there by {-toxigen["change"].mean():.0%} on average, and in every
          seed.
        - **It is partly true by construction.** HUQ is tuned on a grid that contains pure MD. If MD
          beats SR on the validation rows, HUQ does too, and the rule says little more than that
          such a lead carries over to the test rows. Tuning chose pure MD for {pure} of the
          {len(yes)} earlier models for which the rule advised HUQ.
        - **It leans on one data set.** ParaDetox has {paradetox} of those {len(yes)} models. Trust
          the rule less if new rows will differ from your validation rows, as Twitter's test rows
          do: it advised HUQ for one BERT there, and HUQ did worse than SR.
    """)
    claim(yes["change"].mean() < -0.05 < no["change"].mean(), "The rule finds the gains.")
    claim(len(later_no) == 14, "The rule advised against HUQ 14 times.")
    claim(later_yes["data set"].tolist() == ["ParaDetox"] * 3, "It advised HUQ on ParaDetox only.")
    claim(later_yes["change"].max() < -0.05, "HUQ helped in each of those runs.")
    claim(not toxigen["advised"].any() and toxigen["change"].max() < 0, "It misses ToxiGen's gain.")
    claim(later_no["change"].abs().max() < 0.05, "HUQ changed little in the other later runs.")
    claim(paradetox > len(yes) / 2, "ParaDetox has most of the advised models.")
    claim(yes.loc["twitter.paper-bert.seed1", "change"] > 0, "The rule fails on Twitter.")

# %% [markdown]
# ## Over-confidence is not the sign
#
# Long training makes a network too sure of itself, and it is tempting to think that HUQ repairs
# that. We measure it in two ways for the paper's BERT. A *confident error* has a top probability
# above `confidence`. *Excess confidence* is the mean top probability minus the accuracy.

# %%
berts, rows = load_experiments("paper-bert", records=records, required=False), {}
for title, runs in berts.items():
    top, wrong = 1 - runs.scores("SR"), runs.errors()
    rows[title] = {
        "HUQ-MD against SR": runs.compare("HUQ-MD", "SR", relative=True).estimate,
        "MD against SR": runs.compare("MD", "SR", relative=True).estimate,
        "excess confidence": top.mean() - (1 - wrong.mean()),
        "confident errors": np.mean(top[wrong] > confidence),
        "error rate": wrong.mean(),
    }

# %% Show the table tags=["hide-input"]
if rows:
    by_set = pd.DataFrame(rows).T.sort_values("HUQ-MD against SR")
    table(100 * by_set.rename_axis("BERT, in percent"))
if not records:
    huq, md, excess, _, error_rate = (by_set[column] for column in by_set)
    claim(huq[huq < -0.05].index.equals(md[md < 0].index), "The gains are where MD is ahead.")
    claim(huq[["Twitter", "ImplicitHate"]].min() > 0 < excess.min(), "Two sets gain nothing.")
    for measure in (excess, excess / error_rate):
        claim(min(measure[["Twitter", "ImplicitHate"]]) > measure["20 Newsgroups"], "Yet surer.")
    clear = [t for t in berts if berts[t].compare("MD", "SR").verdict == "held"]
    claim(clear == ["ParaDetox", "SST-5"], "MD's lead is clear on two sets.")

# %% [markdown]
# The first two columns move together: HUQ improves on SR by more than 5% on just those sets where
# MD is ahead of SR. MD's lead is clear on ParaDetox and SST-5, but not on 20 Newsgroups. The
# confidence columns do not follow the first two. BERT is more over-confident on Twitter and
# ImplicitHate than on 20 Newsgroups, and yet gains nothing there. AUC-RC depends only on the
# *order* of the rows, and a softmax can be far too sure of every row and still order them well. All
# of these models are over-confident, so we cannot say whether HUQ would help one that is not.
#
# ## Epoch by epoch
#
# If over-confidence were the cause, HUQ's advantage should grow with training. Some of our runs
# scored their rows after every *epoch*, or pass over the training rows. Each time, MD is fitted
# again and HUQ is tuned again. These runs also let us try a cheaper remedy: use SR, and stop at the
# epoch in which it does best on the validation rows.

# %%
watched, by_epoch, stopping, rows = chapter.load_scored_epochs(records), {}, {}, {}
for name, runs in watched.items():
    steps = {epoch: runs.at_epoch(epoch) for epoch in range(1, runs.epochs + 1)}
    results = {epoch: step.results(["SR", "MD", "HUQ-MD"]) for epoch, step in steps.items()}
    by_epoch[name] = pd.concat(results, names=["epoch"]).reset_index()
    last = steps[runs.epochs]
    stopping[name] = chapter.stop_early(runs).compare("SR", "HUQ-MD", against=last, relative=True)
    sure = np.mean([chapter.confident_errors(record, "test", confidence) for record in last])
    rows[name] = {
        "confident errors": f"{sure:.0%}",
        "HUQ-MD against SR": f"{last.compare('HUQ-MD', 'SR', relative=True):+.0%}",
        "SR stopped early, against HUQ-MD": f"{stopping[name]:+.0%}",
    }

# %% Draw AUC-RC against the epoch tags=["hide-input"]
if watched:
    figure, axes = panels(list(watched), height=2.5)
    for ax, results in zip(axes, by_epoch.values(), strict=True):
        chapter.plot_by_epoch(results, ax=ax)
    axes[0].legend()
    show(
        figure,
        alt="For each experiment, the AUC-RC of SR, MD and HUQ-MD against the epoch.",
        caption="HUQ-MD tends to follow whichever of SR and MD is better. Lower is better. "
        "Points are seeds and lines are their means, on the test rows.",
    )
    table(pd.DataFrame(rows).T.rename_axis("after the last epoch"))
if not records:
    for name in [f"{s}, {m}" for s in ("ImplicitHate", "ParaDetox") for m in ("MiniLM", "BERT")]:
        means = by_epoch[name].pivot_table("auc_rc", "epoch", "method")
        gain, gap = means["HUQ-MD"] / means["SR"] - 1, stopping[name]
        claim(max(means["HUQ-MD"] / means.min(axis=1)) < 1.1, f"HUQ keeps up: {name}.")
        claim(gap.verdict == "inconclusive", f"Stopping early is not clearly different: {name}.")
        if name == "ParaDetox, MiniLM":
            claim(gain.idxmin() < len(gain) / 2 and gain.iloc[-1] > -0.05, "It peaks, then fades.")
            claim(gap.estimate > 0, f"The mean favours HUQ: {name}.")
        elif name == "ParaDetox, BERT":
            early = [chapter.confident_errors(r, "test", 0.99) for r in watched[name].at_epoch(1)]
            claim(abs(gain.iloc[0] - gain.iloc[-1]) < 0.05, "It is as large at the start.")
            claim(np.mean(early) < 0.01, "Hardly any error is confident after one epoch.")
            claim(gain.idxmax() == means["SR"].idxmin() == 3, "It is smallest where SR is best.")
            claim(0 < gap.estimate < 0.1, "Stopping early closes most of the gap.")
        else:
            claim(gain.iloc[-1] > -0.02 and max(gap.by_seed[0]) < 0, f"Stopping helps: {name}.")

# %% [markdown]
# The advantage does not grow steadily. On ImplicitHate almost none is left at the end, however sure
# the model has become. With MiniLM on ParaDetox, it peaks in the first half and then fades. BERT on
# ParaDetox gives the idea some support, because its SR gets worse after the third epoch. But HUQ's
# advantage there is as large at the first epoch as at the last, and at the first epoch hardly any
# error is confident.
#
# On ImplicitHate, stopping early beats the last epoch with HUQ in every seed of both models. On
# ParaDetox the means favour HUQ, although stopping early closes most of BERT's gap. None of these
# four differences is clear. An early epoch is also not the same as a short run, whose learning rate
# has already fallen to zero.
#
# The intervals on ParaDetox are wide because its models make few errors. Among $n$ rows, an error
# at the $k$-th most trusted row adds about $\ln(n/k)$ to AUC-RC, so a handful of errors near the
# top decide the result. The two BERT tables also describe different models, because the paper
# trains BERT twice. This section follows the model that was trained on 80% of the rows, and the
# earlier table uses the final model, which was trained on all of them.

# %% Set the two BERTs side by side tags=["hide-input"]
if not records:
    runs = watched["ParaDetox, BERT"]
    tuning = runs.at_epoch(runs.epochs)
    first, second = (e.summary()["mean"] for e in (tuning, runs))
    worse = runs.compare("SR", "SR", against=tuning, relative=True)
    say(f"""
        On ParaDetox, SR's AUC-RC rises from {first["SR"]:.1f} in the first model to
        {second["SR"]:.1f} in the second, while HUQ-MD's moves only from {first["HUQ-MD"]:.1f} to
        {second["HUQ-MD"]:.1f}. So HUQ's gain is larger in the second model. However, the rise in SR
        may be chance: the change is {worse:+.0%}.
    """)
    before, after = (model["SR"] - model["HUQ-MD"] for model in (first, second))
    claim(after > before > 0, "HUQ gains in both models, and more in the second.")
    claim(worse.low < 0 < worse.estimate, "SR's rise is not clear.")

# %% [markdown]
# ## Take-aways
#
# - Compare MD with SR on your validation rows. If MD wins, HUQ is likely to help. This advice comes
#   mostly from ParaDetox, and new runs have tested it only there.
# - Over-confidence alone does not make HUQ useful. What counts is the order of the rows.
# - Before you add a second score, try choosing the epoch on validation rows.
#
# Next: [our BERT beside the paper's](like_for_like.ipynb).
#
# ## Exercises
#
# **1.** Would confident errors make a better rule? Advise HUQ where they are more than half of a
# model's errors on the validation rows.

# %% tags=["solution"]
sure = np.array([chapter.confident_errors(r, "validation", confidence) > 0.5 for r in models])
gained = advice["change"] < -0.05
say(f"""
    Call an improvement of more than 5% a success. This rule predicts the outcome for
    {(sure == gained).sum()} of {len(models)} models, and the chapter's rule for
    {(advice["advised"] == gained).sum()}. It advises HUQ for {(sure & ~gained).sum()} models that
    gain less, and misses {(gained & ~sure).sum()} that gain more.
""")

# %% [markdown]
# **2.** The paper's code computes SR from float32 probabilities, which round to 1 and tie when a
# model is very sure. We compute it from the logits. Could rounding explain why SR loses?

# %% tags=["solution"]
shifts = []
for record in models:
    rounded = 1 - softmax(record.logits().astype(np.float32), axis=1).max(axis=1)
    theirs = auc_rc(rounded, record.errors(), ties="order")  # they leave ties in the file's order
    shifts.append(np.divide(theirs, area(record, "SR", "test")) - 1)
largest = np.nanmax(np.abs(shifts))
say(f"Rounding moves no model's AUC-RC by more than {largest:.1%}, so it explains no large gain.")
claim(largest < 0.05, "Rounding moves SR by less than the 5% that we call a large gain.")
