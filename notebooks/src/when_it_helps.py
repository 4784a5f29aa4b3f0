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
from huq_utils.chapters.notebook import claim, listed, say, show, table
from huq_utils.experiments import load_experiments, method_score, tuned_huq
from huq_utils.experiments.methods import has_method
from huq_utils.plots import use_book_style

use_book_style()
if records:
    say("> The tables and figures show your records. The text describes the shipped ones.")

# %% [markdown]
# ## A check on the validation rows
#
# HUQ can improve on the softmax response (SR) only if the Mahalanobis distance (MD) knows something
# that SR does not. The plainest sign of that gives a rule with no threshold to tune:
#
# > **If MD alone has a lower AUC-RC than SR on your validation rows, use HUQ. Otherwise expect
# > little from it.**
#
# We apply the rule to each model's validation rows, and check it on the test rows.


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
# it. Only the *later* runs, which were made after we had fixed the rule, can test it. The models
# share test rows, so we give no interval.

# %% Put the result in words tags=["hide-input"]
if not records:
    yes = advice[advice["advised"]]
    later = yes[yes["later"]]
    tuned = [tuned_huq(record) for record in models if record.run.name in yes.index]
    pure = sum(huq.alpha_ == huq.beta_ == 0 for huq in tuned)
    toxigen = advice.filter(like="toxigen.paper-bert", axis=0)
    say(f"""
        **In both groups of runs, HUQ gains far more where the rule advises it.** The rule has four
        limits.

        - **Its advice to use HUQ has had few tests.** The rule gave it for {len(later)} later runs,
          on {listed(later["data set"].unique())}. These models have the same test rows as earlier
          ones, so they are a weak test.
        - **It misses small improvements**, such as BERT's on ToxiGen.
        - **It is partly true by construction.** HUQ is tuned on a grid that contains pure MD, so if
          MD beats SR on the validation rows, HUQ does too. Tuning chose pure MD for {pure} of the
          {len(yes)} models for which the rule advised HUQ.
        - **It leans on one data set.** ParaDetox has {(yes["data set"] == "ParaDetox").sum()} of
          those {len(yes)} models. Trust the rule less if new rows will differ from your validation
          rows, as Twitter's test rows do: it advised HUQ for one BERT there, and HUQ did worse than
          SR.
    """)
    means = advice.pivot_table("change", "later", "advised")
    claim(means[True].max() < -0.05 < means[False].min(), "The rule finds the gains.")
    claim(not toxigen["advised"].any() and toxigen["change"].max() < 0, "It misses ToxiGen's gain.")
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
    }

# %% Draw the signs beside the gain tags=["hide-input"]
if rows:
    by_set = pd.DataFrame(rows).T.sort_values("HUQ-MD against SR")
    show(
        chapter.plot_signs(by_set),
        alt="Four bar charts, with a bar for each data set. The two changes in AUC-RC look alike, "
        "and the two measures of confidence do not follow them.",
        caption="BERT's data sets, sorted by HUQ-MD's change in AUC-RC. A measure that predicted "
        "this change would put them in the same order.",
    )
if not records:
    agreement = by_set.corr("spearman")["HUQ-MD against SR"].abs()
    claim(agreement.iloc[1] > agreement.iloc[2:].max(), "MD's lead is the better sign.")

# %% [markdown]
# HUQ's change follows MD's more closely than it follows either measure of confidence. AUC-RC
# depends only on the *order* of the rows, and a softmax can be far too sure of every row and still
# order them well. All of these models are over-confident, so we cannot say whether HUQ would help
# one that is not.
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
    gains = {}
    for name in ("ParaDetox, MiniLM", "ParaDetox, BERT"):
        means = by_epoch[name].pivot_table("auc_rc", "epoch", "method")
        gains[name] = 1 - means["HUQ-MD"] / means["SR"]
    small, large = gains.values()
    verdicts = [change.verdict for change in stopping.values()]
    say(f"""
        **The advantage does not grow steadily.** With MiniLM on ImplicitHate, there is almost none
        at the end, however sure the model has become. With MiniLM on ParaDetox, it peaks in the
        first half and then fades. BERT on ParaDetox gives the idea some support, because its SR
        gets worse in the later epochs. But HUQ-MD's improvement there is {large.iloc[0]:.0%} after
        the first epoch, and {large.iloc[-1]:.0%} after the last.

        **Stopping early never differs significantly from HUQ-MD after the last epoch.** The
        intervals on ParaDetox are wide, because a handful of errors decide its AUC-RC.
    """)
    claim(small.idxmax() < len(small) / 2 and small.iloc[-1] < 0.05, "It peaks, then fades.")
    claim(set(verdicts) == {"inconclusive"}, "Stopping early never differs significantly.")

# %% [markdown]
# An early epoch is not the same as a short run, whose learning rate has already fallen to zero.
# Note also that the paper trains BERT twice. This section follows the model that was trained on 80%
# of the rows, so its figures differ from [the main result](like_for_like.ipynb), which uses the
# final model.

# %% Set the two BERTs side by side tags=["hide-input"]
if not records:
    runs = watched["ParaDetox, BERT"]
    worse = runs.compare("SR", "SR", against=runs.at_epoch(runs.epochs), relative=True)
    say(f"On ParaDetox, SR's AUC-RC changes by {worse:+.0%} from the first model to the final one.")

# %% [markdown]
# ## Take-aways
#
# - Compare MD with SR on your validation rows. If MD wins, HUQ is likely to help. This advice comes
#   mostly from ParaDetox.
# - Over-confidence alone does not make HUQ useful. What counts is the order of the rows.
# - Before you add a second score, try choosing the epoch on validation rows.
#
# Next: [the overall comparison](comparison.ipynb).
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
    {(advice["advised"] == gained).sum()}.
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
