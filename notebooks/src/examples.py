# %% [markdown]
# # Single examples
#
# **What does a sentence look like when the scores agree about it, disagree, or are all fooled?**
#
# Averages hide how a method fails. After this chapter you can read a row's three percentiles, as in
# the paper's Table 16, and tell what kind of trouble it is. Allow 15 minutes; the code runs in
# seconds.
#
# The sentences are the project's own: a language model wrote and labelled them, so they are
# **model-labelled**, and some labels are open to argument. They illustrate, and measure nothing.

# %% tags=["parameters"]
dataset = "jigsaw_sample"  # what the model was trained on; any toxicity set
seed = 0
shown = 4  # sentences in each table
profile = "laptop"
records = ""  # a folder of your own run records; empty for the shipped ones

# %% tags=["hide-cell"]
import numpy as np
from scipy.stats import percentileofscore

from huq_utils import HUQ, load_experiment
from huq_utils.chapters.examples import quoted, sample_predictions
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.chapters.scatter import plot_percentiles
from huq_utils.experiments import method_score, tuned_huq
from huq_utils.plots import use_book_style

use_book_style()

# %% [markdown]
# ## From a score to a percentile
#
# An MD of 900 means nothing by itself. So, like the paper, we give each score $u$ as the share of
# the model's $n$ test rows that score lower:
#
# $$P(u) = \frac{100}{n} \sum_{i=1}^{n} [\,u_i < u\,].$$
#
# A sentence at 90 would be reviewed by anyone who can afford to check a tenth of the rows. Every
# toxicity record already holds the scores of our sentences.

# %%
record = load_experiment(dataset, profile, records=records).seed(seed)
sentences, family = sample_predictions(record), record.run.settings.family

for method in ("SR", "MD", "HUQ-MD"):
    test, own = method_score(record, method, "test"), method_score(record, method, "sample")
    sentences[method] = 100 * (test[None, :] < own[:, None]).mean(axis=1)
    np.testing.assert_allclose(sentences[method], percentileofscore(test, own, kind="strict"))

# %% [markdown]
# A tuned HUQ may give nearly all its weight to one base. To show what mixing does, we add an
# untuned *even* mix, with α = 0.5 and no regions.

# %%
validation, test, own = (
    [method_score(record, method, split) for method in ("MD", "SR")]
    for split in ("validation", "test", "sample")
)
even = HUQ(alpha=0.5, beta=0, gamma=1).fit(*validation)
sentences["even"] = percentileofscore(even.uncertainty(*test), even.uncertainty(*own), "strict")
sr, md, wrong = sentences["SR"], sentences["MD"], sentences["wrong"]

# %% Draw the sentences tags=["hide-input"]
alt = "Our sentences by their MD and SR percentiles. They crowd towards the upper right."
caption = f"""Each point is one of our {len(sentences)} sentences. Points towards the upper right
are more uncertain than most test rows by both scores. {record.describe()}."""
show(plot_percentiles(md, sr, wrong), alt=alt, caption=caption)
say(f"""
    The model disagrees with the given label on {wrong.mean():.0%} of the sentences. Their median MD
    percentile is {md.median():.0f}, where its own test rows have 50: they are not from its data,
    and many were written to be hard. Its HUQ gives SR the weight α = {tuned_huq(record).alpha_:g}.
""")
claim(md.median() > 55, "Our sentences are less familiar than the test rows.")

# %% [markdown]
# With α = 1, HUQ is almost the same as SR, and with α = 0 it is almost the same as MD. Another
# `dataset` or `seed` may choose another α. A fixed rule picks the rows of each table below, so
# none is picked to make a point. Under each sentence you see the prediction, a ✓ if it matches the
# label, and its probability *p*.


# %%
def show_highest(by, count=shown):
    rows = sentences.loc[by.nlargest(count).index]
    labels = quoted(rows).rename(f"sentence, with {family}'s prediction")
    table(rows[["SR", "MD", "HUQ-MD", "even"]].set_axis(labels), digits=0)


# %% [markdown]
# ## Where the scores agree
#
# Here both scores are low. These are the predictions that can be accepted without review.

# %%
show_highest(-np.maximum(sr, md))

# %% [markdown]
# Here both scores are high, so a person sees these sentences whatever α is. The model is close to
# a coin toss on them, and any one of them may be right or wrong.

# %%
show_highest(np.minimum(sr, md))

# %% [markdown]
# ## Where they disagree
#
# In these sentences MD is furthest above SR. The model is fairly sure of its prediction, although
# the text's features are unusual.

# %%
show_highest(md - sr)

# %% [markdown]
# In these sentences SR is furthest above MD. The model is less sure than it usually is for such
# features. A percentile is relative: if a model is nearly certain of most rows, even a high *p*
# counts as doubt. In both tables, HUQ's percentile shows which base score it follows.

# %%
show_highest(sr - md)

# %% [markdown]
# ## Where all are wrong
#
# These are the errors that HUQ trusts most.

# %%
show_highest(-sentences["HUQ-MD"][wrong])

# %% Count the quiet errors tags=["hide-input"]
missed = ~sentences["flagged"][wrong & (sentences[["SR", "MD", "HUQ-MD"]].max(axis=1) < 80)]
say(f"""
    Of the {wrong.sum()} errors, {len(missed)} are below the 80th percentile of all three scores. In
    {missed.sum()} of those the model passes a comment that is model-labelled toxic.
""")
claim(missed.mean() > 0.5, "Most confident errors are missed toxic comments.")

# %% [markdown]
# **An uncertainty score finds what the model is unsure of, not what it has misunderstood.** Scorn
# in polite words looks to it like any polite comment, and a mix of two low scores is low too.
#
# ## Take-aways
#
# - Where its bases disagree, HUQ sides with the one that validation favoured. It cannot know more
#   than both together.
# - A high score does not mean a wrong prediction, nor a low score a right one.
# - Whole kinds of text can be wrong with confidence. Only reading accepted rows will show it.
#
# Next: [measuring identity bias](bias_metrics.ipynb).
#
# ## Exercises
#
# **1.** Each sentence was written to be of one kind. Which kinds does the model get wrong, and
# which would HUQ send to a person who checks a fifth of the test rows? (*Pair* and *identity*
# mention a group of people, and *unusual* is unlike an ordinary comment.)

# %% tags=["solution"]
kinds = sentences.assign(reviewed=sentences["HUQ-MD"] >= 80).groupby("template")
shares = 100 * kinds[["wrong", "reviewed"]].mean().rename_axis(f"{family}, kind (%)")
table(shares, digits=0)
hardest, most_reviewed = shares.idxmax()
say(f"Errors are commonest among *{hardest}* sentences, and reviews among *{most_reviewed}*.")

# %% [markdown]
# **2.** Some sentences differ only in the identity that they mention. Find the group of harmless
# sentences whose HUQ percentiles lie furthest apart.

# %% tags=["solution"]
groups = sentences[sentences["label"] == 0].groupby("pair")["HUQ-MD"]
group = groups.get_group((groups.max() - groups.min()).idxmax())
show_highest(group, count=len(group))
say(f"The identity alone moves this sentence from {group.min():.0f} to {group.max():.0f}.")
say("So one word can decide who is sent to review. A queue for review has biases of its own.")
