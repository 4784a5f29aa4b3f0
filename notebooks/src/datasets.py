# %% [markdown]
# # The data sets
#
# **The paper calls its tasks ambiguous. What is in these data sets, and can we see the ambiguity?**
#
# After this chapter you know what each set asks, how it is split, and how far its labels can be
# trusted. It shows counts and maps, and no text. Allow 10 minutes.

# %% tags=["parameters"]
profile = "laptop"
records = ""  # a folder of your own run records; empty for the shipped ones
neighbours = 10  # for measuring how mixed a map is

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd

from huq_utils.chapters import datasets as contents
from huq_utils.chapters.datasets import label_mixing, rater_agreement
from huq_utils.chapters.escaping import escaped
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.chapters.plan import describe_missing
from huq_utils.chapters.row_groups import class_shares
from huq_utils.experiments import load_experiments
from huq_utils.plots import use_book_style

use_book_style()

# %% [markdown]
# ## The tasks
#
# The paper uses eight data sets. Five ask whether a text is toxic or hateful, and the other three
# ask for a topic, a sentiment or a number of stars. **Two of ours are stand-ins.** Our Jigsaw is a
# sample of the paper's, and our Amazon reviews are of musical instruments where the paper's are of
# sports goods. Their AUC-RC cannot be compared with the published figures.
#
# We add HateXplain (Mathew et al., 2021), whose raters also named the groups that each post
# targets, as the bias chapters need.
#
# The models are *fitted* on 80% of the paper's training rows, and HUQ is tuned on the other 20%,
# the *validation* rows. The *test* rows are the same for every seed. The paper's test sizes follow
# from its authors' code; its Table 7 gives the sizes before any splitting.

# %%
experiments = load_experiments(profile, records=records)
facts = contents.set_facts(experiments)

# %% Show the sizes tags=["hide-input"]
table(facts[["test", "paper's test", "fitted", "validation", "median words"]])
say(describe_missing(records, profile))

# %% [markdown]
# The classes are seldom balanced. [The page on data files](../book/reference/data.md) credits each
# set's publishers and annotators, and gives each split's recipe.

# %% Show the labels tags=["hide-input"]
table(facts[["test labels", "licence"]], prose=True)

# %% [markdown]
# ## When the raters disagree
#
# Most sets publish one label per text and hide the argument behind it. Twitter (Davidson et al.,
# 2017) keeps each rater's vote. With $v_c$ votes for class $c$, the raters' **agreement** is
#
# $$a = \frac{\max_c v_c}{\sum_c v_c}.$$
#
# So $1 - a$ is the raters' own softmax response, and the closest thing we have to true aleatoric
# uncertainty. The paper trains and tunes on the unanimous tweets, and tests on all the others.

# %%
if twitter := experiments.get("Twitter"):
    votes = np.stack(twitter[0].table()["votes"])  # test rows x classes
    agreement = votes.max(axis=1) / votes.sum(axis=1)

    np.testing.assert_allclose(agreement, rater_agreement(votes))
    np.testing.assert_array_equal(votes.argmax(axis=1), twitter[0].table()["label"])
else:
    say("These records hold no Twitter run, so this section has nothing to show.")

# %% Draw the errors by agreement tags=["hide-input"]
if twitter:
    ax = contents.plot_errors_by_agreement(contents.errors_by_agreement(twitter))
    caption = f"""The less the raters agree, the more errors the model makes, and the more it
    underestimates them. The unanimous rows are validation rows. {twitter.describe()}."""
    alt = "Errors rise steeply as agreement falls, and those that the model expects far less."
    show(ax, alt=alt, caption=caption)
    easy, hard = twitter.errors("validation"), twitter.errors("test")
    agreed, expected = twitter[0].info["data"]["full_train_size"], twitter.scores("SR").mean()
    say(f"""
        The raters disagreed on {len(votes) / (len(votes) + agreed):.0%} of all tweets. Where they
        agreed, {twitter.family} is wrong on {easy.mean():.1%} of the rows. Where they disagreed, it
        is wrong on {hard.mean():.1%}, although its softmax predicts an error rate of only
        {expected:.1%}.
    """)
    claim(hard.mean() > expected, "SR underrates the disputed tweets.")

# %% [markdown]
# Disagreement is not the only cause of those errors, since the split also changes the mix of
# classes. HateXplain keeps its three votes for each post too, and is split at random.

# %% Weigh the change in the classes, and compare with HateXplain tags=["hide-input"]
if twitter:
    hate = [class_shares(twitter, split)["hate"] for split in ("validation", "test")]
    say(f"""
        Hate is {hate[0]:.0%} of the unanimous tweets and {hate[1]:.0%} of the disputed ones. That
        change alone would raise the error rate to {contents.reweighted_error(twitter):.1%}.
    """)
if hatexplain := experiments.get("HateXplain"):
    unanimous, disputed = contents.errors_by_agreement(hatexplain)[["wrong", "SR"]].to_numpy()
    say(f"""
        On HateXplain, one dissenting rater raises the error rate from {unanimous[0]:.0%} to
        {disputed[0]:.0%}, but the rate that the softmax expects rises only from {unanimous[1]:.0%}
        to {disputed[1]:.0%}. So SR sees only part of the ambiguity that the raters saw.
    """)
    made, expected = disputed - unanimous
    claim(made > expected > 0, "SR sees part of the raters' disagreement on HateXplain.")

# %% [markdown]
# ## A map of each set
#
# t-SNE places rows on a plane so that neighbours in the model's features stay neighbours. Distances
# between clusters mean nothing, but *mixing* does. We measure it as the share of a point's nearest
# neighbours that carry another label. Chance would give $1 - \sum_c p_c^2$, for classes with the
# shares $p_c$.

# %%
tsne = contents.tsne_maps(experiments)  # each set's points and labels
mixing = {title: label_mixing(*rows, neighbours) for title, rows in tsne.items()}

# %% Draw the maps tags=["hide-input"]
if tsne:
    alt = "Each set's test rows by label. Some form clean clusters; in others the colours blend."
    caption = f"""Where colours blend, the model cannot separate the classes. This is the paper's
    Figure 5 for the first seed of {experiments[next(iter(tsne))].family}, with up to 1,000 test
    rows of each set. Ordered classes run from dark to light."""
    show(contents.mixing_maps(tsne, mixing), alt=alt, caption=caption)
    mixed = pd.DataFrame(mixing).iloc[0]
    say(f"The labels mix least on {escaped(mixed.idxmin())}, at {mixed.min():.0%}.")
if len(tsne) > 2:
    error_rate = pd.Series({title: experiments[title][0].errors().mean() for title in tsne})
    follows = mixed.corr(error_rate, "spearman")
    say(f"""
        Mixing follows the error rate (rank correlation {follows:.2f}), so the map shows what *this
        model* cannot separate. Ambiguous texts look like that, and so does a weak model.
    """)
    claim(follows > 0.5, "Mixing follows the error rate.")

# %% [markdown]
# ## Take-aways
#
# - AUC-RC grows with the error rate and the number of rows, so compare methods only within a set.
# - An "error" is a disagreement with a label, and a label is often a narrow vote.
#
# Next: [fine-tune a model on one of them](fine_tuning.ipynb).
#
# ## Exercises
#
# **1.** On Twitter's test rows, how many of the model's errors did at least one rater vote for?

# %% tags=["solution"]
if twitter:
    backed = votes[np.arange(len(votes)), twitter[0].predictions()][twitter[0].errors()] > 0
    say(f"A rater voted for **{backed.mean():.0%}** of the first seed's {len(backed):,} errors.")

# %% [markdown]
# **2.** In the sets with five ordered classes, how many errors are off by only one step?

# %% tags=["solution"]
for title, (record, *_) in experiments.items():
    if title == "SST-5" or title.startswith("Amazon"):
        steps = np.abs(record.predictions() - record.table()["label"])[record.errors()]
        say(f"On {title}, {np.mean(steps == 1):.0%} of the errors are off by one step.")
say("AUC-RC counts a near miss like any other error.")
