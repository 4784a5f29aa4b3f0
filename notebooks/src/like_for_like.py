# %% [markdown]
# # Does HUQ improve on the softmax?
#
# **With the paper's own model and recipe, do we get the published improvement?**
#
# **On average we do**, although most of it comes from one data set. This is the book's main result.
# After this chapter you can pool results over data sets, and tell a real difference from the luck
# of training. Allow 15 minutes.

# %% tags=["parameters"]
profile = "paper-bert"  # or "paper-electra", with records of your own
records = ""  # a folder of your own run records; empty for the shipped ones

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd

from huq_utils import auc_rc
from huq_utils.chapters import headline, paper_sets
from huq_utils.chapters import like_for_like as chapter
from huq_utils.chapters.figures import panels
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.chapters.plan import describe_missing
from huq_utils.chapters.published import published_for
from huq_utils.chapters.variants import Hybrid
from huq_utils.experiments import compare_sets
from huq_utils.plots import plot_auc_rc, use_book_style

use_book_style()
shipped = not records and profile == "paper-bert"

# %% [markdown]
# ## The main result
#
# A *seed* is one run of the training, with its own random start and order of rows. We average
# AUC-RC over the seeds, and give HUQ-MD's change as a share of the baseline, the softmax response
# (SR). Below zero, HUQ is better.
#
# $$\text{change} = \frac{\text{AUC-RC}_\text{HUQ} - \text{AUC-RC}_\text{SR}}
# {\text{AUC-RC}_\text{SR}}$$

# %%
[(model, sets)] = paper_sets.sets_by_model(profile, records=records).items()
changes = compare_sets(sets, "HUQ-MD", "SR")
published = paper_sets.published_changes(sets, "HUQ-MD", "SR")

# %% Draw the main result tags=["hide-input"]
say("" if shipped else paper_sets.OTHER_RECORDS)
show(
    chapter.plot_main_result(sets),
    alt="HUQ-MD's change in AUC-RC against SR, for each data set and pooled. The table below holds "
    "the figures.",
    caption="Ticks are single seeds, and lines are 95% intervals. A line can be long although "
    "every tick lies left of zero. An arrowhead marks a line that runs beyond the axis.",
)
found = paper_sets.changes_table({"ours": changes})
theirs = pd.Series(published | {"**Pooled**": chapter.pooled_published_change(sets)}, dtype=float)
found["published"] = theirs.dropna().map(paper_sets.percent).astype(object)
wins = {title: int((change.by_seed[0] < 0).sum()) for title, change in changes.items()}
found["seeds in which HUQ wins"] = pd.Series({t: f"{wins[t]} of {len(sets[t])}" for t in sets})
table(found.fillna("–").rename_axis(f"HUQ-MD against SR, {model}"))
if shipped:
    say(f"""
        {headline.on_average(sets)}

        {headline.implicit_hate(sets)}

        On Twitter the paper found no improvement, and neither do we. On 20 Newsgroups our estimate
        is near the published one, but we have too few seeds to confirm it.
    """)
    claim(
        changes["20 Newsgroups"].estimate < 0 < changes["Twitter"].estimate, "Twitter gains none."
    )
say(describe_missing(records, profile))

# %% [markdown]
# ## What the intervals mean
#
# Each interval allows for
# [new test rows and new seeds](huq_step_by_step.ipynb#is-a-difference-real). A change is
# **significant** if its interval excludes zero. Two or three seeds say little about how much seeds
# vary, so the interval for a single data set can be very long.
#
# Six data sets together say more. The **pooled** change is the geometric mean of the ratios of the
# two AUC-RCs, with the same weight for each data set.

# %%
ratios = []
for experiment in sets.values():
    mean = experiment.summary(["SR", "HUQ-MD"])["mean"]  # AUC-RC, averaged over the seeds
    ratios.append(mean["HUQ-MD"] / mean["SR"])

np.testing.assert_allclose(np.exp(np.log(ratios).mean()) - 1, changes.mean.estimate, atol=1e-12)

# %% [markdown]
# For the seeds' part of the pooled interval, we use one $t$ interval over all the runs (Ibragimov
# and Müller, 2010), with fewer degrees of freedom where the data sets have unequal numbers of
# seeds. With two seeds, a $t$ interval reaches 12.7 standard errors to each side. With all the runs
# together it reaches little more than 2, so the pooled interval is much shorter. The package's
# tests check its coverage by simulation. It applies only to these data sets, and does not predict
# the change on a new one.
#
# ## How much depends on one data set?
#
# We pool every set that we ran, whatever its result. Here we leave out each set in turn.

# %%
without = {title: changes.without(title).mean for title in changes if len(changes) > 1}

# %% Show the pooled change without each set tags=["hide-input"]
rest = pd.Series({title: f"{change:+.1%}" for title, change in without.items()}, dtype=str)
table(rest.to_frame(f"pooled change of the others, {model}").rename_axis("left out"))
if shipped:
    say(f"""
        {headline.by_data_set(sets)} ParaDetox has very few errors, and a handful of confident ones
        decide SR's AUC-RC.
    """)

# %% [markdown]
# ## Does the hybrid add to the distance?
#
# HUQ-MD could improve on SR merely by choosing the Mahalanobis distance (MD) wherever that is the
# better score. So we also compare it with MD.
# [The overall comparison](comparison.ipynb#each-hybrid-against-its-epistemic-base) does so for each
# data set.

# %% Compare with MD tags=["hide-input"]
over_md = compare_sets(sets, "HUQ-MD", "MD").mean
if shipped:
    say(f"""
        {headline.md_alone(sets)} The 95% interval is {-over_md.high:.1%} to {-over_md.low:.1%}. A
        method that only chose the better score on each set would also improve on MD, so this result
        does not show that mixing the scores helps.
    """)
else:
    say(f"Pooled, the change from MD to HUQ-MD is {over_md:+.1%}.")

# %% [markdown]
# ## Are these the same models?
#
# The model is BERT-base, with the published settings. Like the authors, we train on samples of
# ParaDetox and ImplicitHate. As the paper describes, we tune HUQ with a model fitted on 80% of the
# training rows, and then train a second model on all of them. As the authors' code does, we rank
# each test row among the other test rows. Our runs differ from theirs in three ways:
#
# - For speed, a batch holds texts of similar length, and training uses 16-bit numbers where the
#   hardware has them.
# - We split the rows as the paper says. The authors' code fits the first model on 75% of them, and
#   for 20 Newsgroups it fits the second on 90%.
# - We leave out [two rules that only their code has](scorecard.ipynb#paper-code-and-this-book).

# %% Draw every seed tags=["hide-input"]
methods = ["SR", "MD", "HUQ-MD"]
figure, axes = panels(list(sets), height=1.7, sharey=True)
for ax, e in zip(axes, sets.values(), strict=True):
    mean, std = published_for(e, model).reindex(methods)[["auc_rc", "std"]].to_numpy().T
    ax.use_sticky_edges = False
    ax.barh(range(3), 2 * std, left=mean - std, color="#E4E4E4", zorder=0)
    plot_auc_rc(e.results(methods), published=published_for(e, model)["auc_rc"], ax=ax)
    ax.set_xlabel("")
figure.supxlabel(f"AUC-RC with {model} (lower is better)", fontsize=11)
show(
    figure,
    alt="A panel for each set, with our seeds of SR, MD and HUQ-MD as dots. Most lie in or near "
    "the grey band around the published mean.",
    caption="Our seeds (dots) and their mean (a bar), beside the published mean of six seeds (a "
    "diamond). The grey band reaches one published standard deviation to each side.",
)

# %% Compare the models tags=["hide-input"]
distances = pd.DataFrame({title: chapter.distance_from_published(e) for title, e in sets.items()}).T
accuracy = {
    "accuracy (%)": [100 * (1 - e.errors().mean()) for e in sets.values()],
    "published": [100 * published_for(e, model)["accuracy"].max() for e in sets.values()],
}
table(pd.DataFrame(accuracy, index=list(sets)).join(distances[methods]).rename_axis(model))
say("The last columns give our mean AUC-RC minus the paper's, in published standard deviations.")
if shipped:
    say("""
        All our means of SR and HUQ-MD lie within two standard deviations of the published ones, so
        our models behave like the authors'. This is a loose test: a HUQ that only copied SR would
        pass it on most sets.
    """)
    claim(distances[["SR", "HUQ-MD"]].abs().max(axis=None) < 2, "Our means are near the paper's.")

# %% [markdown]
# ## Why not on ImplicitHate?
#
# We worked out what follows *after* we had seen the test rows, so it can suggest a cause but cannot
# confirm one.
#
# **HUQ is tuned on one model and used on another.** We divide MD's AUC-RC by SR's, in each of the
# two models. Above 1, MD is the worse score, and the search should give SR a high weight α.


# %%
def md_over_sr(scores, errors):
    md, sr = (auc_rc(one, errors) for one in scores)
    return md / sr


seeds = {}
for record in sets.get("ImplicitHate", []):
    hybrid = Hybrid(record)
    seeds[record.run.seed] = {
        "first model, validation rows": md_over_sr(hybrid.validation, hybrid.validation_errors),
        "second model, test rows": md_over_sr(hybrid.test, hybrid.errors),
        "α": hybrid.parameters["alpha"],
    }

# %% Compare the two models tags=["hide-input"]
if seeds:
    first, second, alpha = pd.DataFrame(seeds).to_numpy()
    say(f"""
        The first model's validation rows favour SR in {(first > 1).sum()} of {len(seeds)} seeds,
        and α averages {alpha.mean():.2f}. The second model's test rows favour MD in
        {(second < 1).sum()} of {len(seeds)}, but by then the weight is fixed.
    """)

# %% [markdown]
# **Would another way of tuning have found the improvement?** We try three.
#
# - *Fallback* adds the authors' rule of using MD alone where it is by far the better score.
# - *Reference ranks*, this book's default, rank a test row among the validation rows. Those are
#   scored by the first model, so a difference in scale shifts the balance between SR and MD.
# - *Hindsight* tunes on the test rows themselves. It is not a usable method, but it shows about the
#   most that the search could find with the paper's ranks.

# %%
others = {title: chapter.other_procedures(e) for title, e in sets.items()}

# %% Show the other procedures tags=["hide-input"]
estimates = pd.DataFrame(others).T.map(lambda change: change.estimate)
table(estimates.map(paper_sets.percent).rename_axis(f"against SR, {model}"))
if shipped:
    tried = others["ImplicitHate"]
    p_value = paper_sets.published_p_value(model, "implicit_hate", "HUQ-MD", "SR")
    say(f"""
        On ImplicitHate, the fallback makes little difference. Hindsight gives
        {tried["hindsight"].estimate:+.1%}, close to the published change, so the tuning may be the
        cause. Reference ranks give {tried["reference ranks"]:+.1%}, which is not significant, and
        they do worse on Twitter and 20 Newsgroups.

        The published improvement is itself uncertain: Welch's test on the paper's means and
        standard deviations gives p = {p_value:.2f}. So another possible cause is the luck of
        training, in the authors' runs and in ours. We did not test whether the three differences in
        our recipe play a part.
    """)
    shift = estimates.sub(estimates["as run"], axis=0)
    claim(shift["fallback"]["ImplicitHate"] > -0.01, "The fallback makes little difference.")
    near = abs(tried["hindsight"].estimate - published["ImplicitHate"]) < 0.02
    claim(near, "Hindsight comes close to the published change.")
    worse = min(shift["reference ranks"][["Twitter", "20 Newsgroups"]]) > 0
    claim(worse and tried["reference ranks"].high > 0, "Reference ranks are no remedy.")

# %% [markdown]
# ## Take-aways
#
# - With the paper's model and recipe, HUQ-MD improves on SR on average, by about as much as
#   published. Most of that average comes from ParaDetox.
# - Two or three seeds can settle very little about one data set. Show every seed, and use an
#   interval that allows for new ones.
#
# Next: [when does HUQ help?](when_it_helps.ipynb)
#
# ## Exercises
#
# **1.** Suppose that we had trained only one seed for each set. How different could the average
# change have been?

# %% tags=["solution"]
log_ratios = [np.log1p(change.by_seed[0]) for change in changes.values()]
best, worst = (np.expm1(np.mean([pick(one) for one in log_ratios])) for pick in (min, max))
say(f"""
    The luckiest seed of each set gives {best:+.1%}, and the unluckiest gives {worst:+.1%}. Report
    every seed that you train.
""")

# %% [markdown]
# **2.** Many papers resample only the test rows. How many improvements would then look
# significant?

# %% tags=["solution"]
rows_only = sum(np.quantile(change.draws, 0.975) < 0 for change in changes.values())
say(f"""
    HUQ would look significantly better on {rows_only} of the {len(changes)} sets, where the full
    interval gives {len(changes.better)}. Such an interval says nothing about the next seed.
""")
