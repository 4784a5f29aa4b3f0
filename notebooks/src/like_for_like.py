# %% [markdown]
# # Like for like
#
# **With the paper's own model and recipe, does HUQ improve on the softmax baseline as published?**
#
# **On average it does.** Pooled over six data sets, HUQ-MD has a lower AUC-RC than the softmax
# response (SR). Three data sets show this clearly by themselves: ParaDetox, ToxiGen and SST-5. The
# published improvement on ImplicitHate failed to replicate, although we cannot rule it out. After
# this chapter you can pool results over data sets, and tell a real difference from the luck of
# training. Allow 20 minutes.

# %% tags=["parameters"]
profile = "paper-bert"  # or "paper-electra", with records of your own
records = ""  # a folder of your own run records; empty for the shipped ones

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd

from huq_utils import auc_rc
from huq_utils.chapters import like_for_like as chapter
from huq_utils.chapters import paper_sets
from huq_utils.chapters.figures import panels
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.chapters.plan import describe_missing
from huq_utils.chapters.variants import Hybrid
from huq_utils.experiments import compare_sets
from huq_utils.plots import plot_auc_rc, use_book_style

use_book_style()
shipped = not records and profile == "paper-bert"

# %% [markdown]
# ## The main result
#
# A *seed* is one run of the training, with its own random start and order of rows. We average
# AUC-RC over the seeds, and give the change as a share of the baseline. Below zero, HUQ is better.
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
    caption="Look at the ticks, which are single seeds, and then at the lines, which are 95% "
    "intervals. A line can be long although every tick lies left of zero. A dot is filled if its "
    "line excludes zero, and an arrowhead marks a line that runs beyond the axis.",
)
found = paper_sets.changes_table({"ours": changes})
theirs = published | {"**Pooled**": chapter.pooled_published_change(sets)}
found["published"] = pd.Series({t: f"{c:+z.1%}" for t, c in theirs.items() if c is not None})
wins = {title: int((change.by_seed[0] < 0).sum()) for title, change in changes.items()}
found["seeds in which HUQ wins"] = pd.Series({t: f"{wins[t]} of {len(sets[t])}" for t in sets})
table(found.fillna("–").rename_axis(f"HUQ-MD against SR, {model}"))
if shipped:
    pooled, four = changes.mean, ["ParaDetox", "ToxiGen", "20 Newsgroups", "SST-5"]
    say(f"""
        **Pooled over all six data sets, HUQ-MD changes AUC-RC by {pooled:+.1%}.** The published
        changes for the same six sets pool to {theirs["**Pooled**"]:+.1%}.

        - On **ParaDetox, ToxiGen, 20 Newsgroups and SST-5**, HUQ wins in all
          {sum(wins[title] for title in four)} seeds. On ParaDetox, ToxiGen and SST-5 the interval
          lies wholly below zero. On 20 Newsgroups we have only two seeds, which are too few to
          count as a replication.
        - On **Twitter** the paper found no improvement, and neither do we.
        - On **ImplicitHate** the published improvement **failed to replicate**: none of our seeds
          comes close to it. Our interval ends at about the published value, so our three seeds
          cannot rule that value out either.
    """)
    missed, gain = changes["ImplicitHate"], published["ImplicitHate"]
    claim(len(sets) == 6 and pooled.verdict == "held", "Over six sets, HUQ improves on SR.")
    claim(changes.better == ["ParaDetox", "ToxiGen", "SST-5"], "Three sets are clear.")
    claim(not changes.worse, "On no set is HUQ clearly worse.")
    claim(all(wins[t] == len(sets[t]) for t in four), "HUQ wins in every seed of four sets.")
    claim(missed.estimate > 0 and missed.by_seed[0].min() > gain / 2, "ImplicitHate has no gain.")
    claim(abs(missed.low - gain) < 0.005, "Its interval ends at about the published change.")
say(describe_missing(records, profile))

# %% [markdown]
# ## What the intervals mean
#
# Each interval allows for new test rows and for new seeds, as
# [the first chapter explains](selective_classification.ipynb#is-a-difference-real). We call a
# change **clear** if its interval excludes zero. Two or three seeds say little about how much seeds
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
# The pooled interval also allows for both the test rows and the seeds. For the seeds, we use one
# $t$ interval over all the runs (Ibragimov and Müller, 2010). The data sets have unequal numbers of
# seeds, so some runs carry more weight than others, and we lower the degrees of freedom to match.
#
# Why is the pooled interval so much shorter than some of the single ones? With two seeds, a $t$
# interval reaches 12.7 standard errors to each side, because two values say so little about the
# spread. With all the runs together, it reaches only about 2.2 standard errors. The package's tests
# check by simulation that the pooled interval holds the true mean in about 95% of repeats or more.
# It applies only to these data sets, and does not predict the change on a new one.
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
        **More than half of the pooled improvement comes from ParaDetox.** Without that set, the
        change shrinks from {pooled.estimate:+.1%} to {without["ParaDetox"].estimate:+.1%}. The
        estimate stays below zero whichever set we leave out. The pooled result is still clear
        without any one of the other sets, but without ParaDetox its interval includes zero.
        ParaDetox has very few errors, and a handful of confident ones decide SR's AUC-RC.
    """)
    unclear = {title for title, change in without.items() if change.high > 0}
    claim(unclear == {"ParaDetox"}, "Only ParaDetox is needed for a clear result.")
    claim(without["ParaDetox"].estimate > pooled.estimate / 2, "ParaDetox gives over half.")
    claim(all(change.estimate < 0 for change in without.values()), "The sign needs no one set.")

# %% [markdown]
# ## Does the hybrid add to the distance?
#
# HUQ-MD could improve on SR merely by choosing the Mahalanobis distance (MD) wherever that is the
# better score. So we also compare it with MD.

# %% Compare with MD tags=["hide-input"]
over_md, md_alone = compare_sets(sets, "HUQ-MD", "MD"), compare_sets(sets, "MD", "SR")
columns = {"HUQ-MD against MD": over_md, "MD against SR": md_alone}
table(paper_sets.changes_table(columns).rename_axis(model))
if shipped:
    say(f"""
        Pooled, HUQ-MD also improves on MD, by {-over_md.mean.estimate:.1%}. On ParaDetox and SST-5
        it is level with MD, so its improvement over SR there comes from choosing MD. There is no
        single data set on which it is clearly better than both scores. A method that only chose the
        better score on each set would also improve on MD, so this result does not show that mixing
        the scores helps.
    """)
    claim(over_md.mean.verdict == "held", "Pooled, HUQ-MD improves on MD.")
    claim(all(abs(over_md[t].estimate) < 0.02 for t in ("ParaDetox", "SST-5")), "It is level.")
    claim(not {*over_md.better} & {*changes.better}, "On no set does it clearly beat both.")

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
    mean, std = e.published(model).reindex(methods)[["auc_rc", "std"]].to_numpy().T
    ax.use_sticky_edges = False
    ax.barh(range(3), 2 * std, left=mean - std, color="#E4E4E4", zorder=0)
    plot_auc_rc(e.results(methods), published=e.published(model)["auc_rc"], ax=ax).set_xlabel("")
figure.supxlabel(f"AUC-RC with {model} (lower is better)", fontsize=11)
show(
    figure,
    alt="A panel for each set, with our seeds of SR, MD and HUQ-MD as dots. Most lie in or near "
    "the grey band around the published mean.",
    caption="See whether our seeds (dots) and their mean (a bar) lie near the published mean of "
    "six seeds (a diamond). The grey band reaches one published standard deviation to each side.",
)

# %% Compare the models tags=["hide-input"]
distances = pd.DataFrame({title: chapter.distance_from_published(e) for title, e in sets.items()}).T
accuracy = {
    "accuracy (%)": [100 * (1 - e.errors().mean()) for e in sets.values()],
    "published": [100 * e.published(model)["accuracy"].max() for e in sets.values()],
}
table(pd.DataFrame(accuracy, index=list(sets)).join(distances[methods]).rename_axis(model))
say("The last columns give our mean AUC-RC minus the paper's, in published standard deviations.")
if shipped:
    say("""
        All our means of SR and HUQ-MD lie within two standard deviations of the published ones, so
        our models behave like the authors'. This is a loose test: a HUQ that only copied SR would
        pass it on most sets. We did not run ELECTRA, or the full Jigsaw and Amazon sets.
    """)
    claim(distances[["SR", "HUQ-MD"]].abs().max(axis=None) < 2, "Our means are near the paper's.")
    copied = [(e.summary(["SR"])["mean"].item(), e.published(model)) for e in sets.values()]
    passes = [abs(sr - t["auc_rc"]["HUQ-MD"]) < 2 * t["std"]["HUQ-MD"] for sr, t in copied]
    claim(np.mean(passes) > 0.5, "A copy of SR would pass on most sets.")

# %% [markdown]
# ## Why not on ImplicitHate?
#
# We changed no setting to make the improvement appear. We worked out what follows *after* we had
# seen the test rows, so it can suggest a cause but cannot confirm one.
#
# **HUQ is tuned on one model and used on another.** The table divides MD's AUC-RC by SR's, in each
# of the two models. Above 1, MD is the worse score, and the search should give SR a high weight α.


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

# %% Show the two models tags=["hide-input"]
if seeds:
    table(pd.DataFrame(seeds).T.rename_axis(f"{model} seed"), digits=2)
if shipped:
    first, second, alpha = pd.DataFrame(seeds).to_numpy()
    say(f"""
        In every seed, the first model's validation rows favour SR, and the search follows them. In
        the second model MD is the better score in {(second < 1).sum()} of {len(seeds)} seeds, but
        by then the weight is fixed.
    """)
    claim(first.min() > 1 and alpha.min() > 0.5, "The validation rows favour SR in every seed.")
    claim(second.min() < 1, "The second model can favour MD.")

# %% [markdown]
# **Would another way of tuning have found the improvement?** We try three.
#
# - *Fallback* adds the authors' rule of using MD alone where it is by far the better score.
# - *Reference ranks*, this book's default, rank a test row among the validation rows. Here the
#   first model scores the validation rows, and the second scores the test rows. If their scores are
#   on different scales, the ranks shift, which changes the balance between SR and MD.
# - *Hindsight* tunes on the test rows themselves. It is not a usable method, but it shows about the
#   most that the search could find when the test rows are ranked among themselves.

# %%
others = {title: chapter.other_procedures(e) for title, e in sets.items()}

# %% Show the other procedures tags=["hide-input"]
estimates = pd.DataFrame(others).T.map(lambda change: change.estimate)
shown = estimates.assign(published=pd.Series(published, dtype=float))
table(shown.map("{:+z.1%}".format, na_action="ignore").rename_axis(f"against SR, {model}"))
if shipped:
    tried = others["ImplicitHate"]
    p_value = paper_sets.published_p_value(model, "implicit_hate", "HUQ-MD", "SR")
    p_toxigen = paper_sets.published_p_value(model, "toxigen", "HUQ-MD", "SR")
    say(f"""
        - **The authors' two extra rules are not the cause.** On ImplicitHate, the fallback changes
          nothing. Their other rule overrides a seed that prefers a different score from the rest.
          On this set all our seeds prefer SR on the validation rows, so that rule would change
          nothing either.
        - **Tuning may explain part of the gap.** With ranks among the test rows, hindsight gives
          {tried["hindsight"].estimate:+.1%}, which is still short of the published change.
        - **Reference ranks give {tried["reference ranks"]:+.1%}.** We do not count that as a
          replication. Its interval includes zero, we chose it after seeing the results, and the
          same procedure does worse on Twitter and 20 Newsgroups.
        - **The published improvement is itself uncertain.** Welch's test on the paper's means and
          standard deviations gives p = {p_value:.2f}. The published improvement on ToxiGen is also
          uncertain (p = {p_toxigen:.2f}), although our seeds show a similar one. A paired test
          might show more, but it needs each seed's value, which is not published.
    """)
    cost = estimates["reference ranks"] - estimates["as run"]
    claim(tried["fallback"] == tried["as run"], "The fallback changes nothing on ImplicitHate.")
    claim(gain < tried["hindsight"].estimate < 0, "Hindsight falls short of the published gain.")
    claim(tried["reference ranks"].high > 0, "Reference ranks give no clear gain.")
    claim(cost[["Twitter", "20 Newsgroups"]].min() > 0, "Reference ranks do worse on two sets.")
    claim(min(p_value, p_toxigen) > 0.05, "Neither published gain is significant.")

# %% [markdown]
# One possible cause is therefore the luck of training, in the authors' runs and in ours. Another is
# that the tuning carries over badly between two models that were fitted on under 2,000 rows. We did
# not test whether the three differences in our recipe play a part.
#
# ## Take-aways
#
# - With the paper's model and recipe, HUQ-MD improves on SR on average, by about as much as
#   published. Most of that average comes from ParaDetox.
# - ParaDetox, ToxiGen and SST-5 are clear by themselves. We found no improvement on ImplicitHate,
#   but we cannot rule out the published one.
# - Two or three seeds can settle very little about one data set. Show every seed, and use an
#   interval that allows for new ones.
#
# Next: [one data set at a time](dataset_paradetox.ipynb).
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
# **2.** Many papers resample only the test rows. How many of our data sets would then look clear?

# %% tags=["solution"]
rows_only = sum(np.quantile(change.draws, 0.975) < 0 for change in changes.values())
say(f"""
    HUQ would look clearly better on {rows_only} of the {len(changes)} sets, where the full interval
    gives {len(changes.better)}. Such an interval describes the models that we happen to have
    trained, and says nothing about the next seed.
""")
