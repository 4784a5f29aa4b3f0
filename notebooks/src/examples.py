# %% [markdown]
# # Single examples
#
# **What does a sentence look like when the scores agree about it, disagree, or are all fooled?**
#
# After this chapter you can read a row's percentiles, as in the paper's Table 16. Allow 10 minutes.
#
# The sentences are the project's own: a language model wrote and labelled them, so they are
# **model-labelled**, and some labels are open to argument. They illustrate, and measure nothing.

# %% tags=["parameters"]
dataset = "hatexplain"  # what the model was trained on; any toxicity set
seed = 1
shown = 2  # sentences of each kind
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
# A sentence at 90 would be reviewed by anyone who can afford to check a tenth of the rows.

# %%
record = load_experiment(dataset, profile, records=records).seed(seed)
sentences, family = sample_predictions(record), record.run.settings.family

for method in ("SR", "MD", "HUQ-MD"):
    test, own = method_score(record, method, "test"), method_score(record, method, "sample")
    sentences[method] = 100 * (test[None, :] < own[:, None]).mean(axis=1)
    np.testing.assert_allclose(sentences[method], percentileofscore(test, own, kind="strict"))

# %% [markdown]
# A tuned HUQ often gives all its weight to SR, and then copies it. We chose a model whose HUQ uses
# both scores, and we add an untuned *even* mix, with α = 0.5 and no regions.

# %%
validation, test, own = (
    [method_score(record, method, split) for method in ("MD", "SR")]
    for split in ("validation", "test", "sample")
)
even = HUQ(alpha=0.5, beta=0, gamma=1).fit(*validation)
sentences["even"] = percentileofscore(even.uncertainty(*test), even.uncertainty(*own), "strict")
sr, md, wrong = sentences["SR"], sentences["MD"], sentences["wrong"]

# %% Draw the sentences tags=["hide-input"]
alt = "Our sentences by their MD and SR percentiles. Many have a high MD and a lower SR."
caption = f"Each point is one of our {len(sentences)} sentences. {record.describe()}."
show(plot_percentiles(md, sr, wrong), alt=alt, caption=caption)
say(f"""
    The model disagrees with the given label on {wrong.mean():.0%} of the sentences, many of which
    were written to be hard. Their median MD percentile is {md.median():.0f}, where its own test
    rows have 50. The tuned HUQ gives SR the weight α = {tuned_huq(record).alpha_:g}.
""")

# %% [markdown]
# A fixed rule picks the rows of each table. Under each sentence you see the prediction, a ✓ if it
# matches the label, and its probability *p*, which can be under 0.5 if the model has three classes.


# %%
def show_highest(*keys, count=shown):
    rows = sentences.loc[np.concatenate([key.nlargest(count).index for key in keys])]
    labels = quoted(rows).rename(f"sentence, with {family}'s prediction")
    table(rows[["SR", "MD", "HUQ-MD", "even"]].set_axis(labels), digits=0)


# %% [markdown]
# ## Where the scores agree
#
# In the first rows both scores are low, so the prediction is accepted without review. In the last
# rows both are high, so a person sees them whatever α is.

# %%
show_highest(-np.maximum(sr, md), np.minimum(sr, md))

# %% [markdown]
# ## Where they disagree
#
# In the first rows MD is furthest above SR: the model is fairly sure, although the text's features
# are unusual. In the last rows SR is furthest above MD: the features are familiar, but the call is
# close.

# %%
show_highest(md - sr, sr - md)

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
# - Where its bases disagree, HUQ sides with the one that validation favoured.
# - Whole kinds of text can be wrong with confidence. Only reading accepted rows will show it.
#
# Next: [one data set at a time](../book/by_dataset.md), or [identity bias](bias_metrics.ipynb).
#
# ## Exercises
#
# **1.** Each sentence was written to be of one kind. Which kind does the model get wrong most
# often? How many of those would a person see who checks a fifth of the test rows?

# %% tags=["solution"]
kinds = sentences.assign(reviewed=sentences["HUQ-MD"] >= 80).groupby("template")
hardest = kinds["wrong"].mean().idxmax()
errors, reviews = kinds[["wrong", "reviewed"]].mean().loc[hardest]
say(f"Of the *{hardest}* sentences, {errors:.0%} are wrong and {reviews:.0%} are reviewed.")

# %% [markdown]
# **2.** Some sentences differ only in the identity that they mention. Find the group of harmless
# sentences whose HUQ percentiles lie furthest apart.

# %% tags=["solution"]
groups = sentences[sentences["label"] == 0].groupby("pair")["HUQ-MD"]
group = groups.get_group((groups.max() - groups.min()).idxmax())
show_highest(group, -group, count=1)
say(f"""
    The identity alone moves this sentence from {group.min():.0f} to {group.max():.0f}, so one word
    can decide who is sent to review.
""")
