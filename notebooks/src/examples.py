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
import re

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import softmax
from scipy.stats import percentileofscore

from huq_utils import load_probe, load_records
from huq_utils.experiments import describe_records, fit_huq, method_score, pick_seed
from huq_utils.notebook import claim, say, show, table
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
record = pick_seed(load_records(records, dataset=dataset, profile=profile), seed)
methods = ["SR", "MD", "HUQ-MD"]
sentences = load_probe("sample").set_index("row_id").loc[record.table("sample")["row_id"]]

for method in methods:
    test, own = method_score(record, method, "test"), method_score(record, method, "sample")
    sentences[method] = 100 * (test[None, :] < own[:, None]).mean(axis=1)
    np.testing.assert_allclose(sentences[method], percentileofscore(test, own, kind="strict"))

even = fit_huq(record, alpha=0.5, beta=0, gamma=1)  # untuned, to show what mixing does
test, own = (
    even.uncertainty(method_score(record, "MD", split), method_score(record, "SR", split))
    for split in ("test", "sample")
)
sentences["even mix"] = percentileofscore(test, own, kind="strict")

sentences["sure"] = softmax(record.logits("sample"), axis=1).max(axis=1)
sentences["flagged"] = np.isin(record.predictions("sample"), record.info["data"]["toxic_labels"])
sentences["wrong"] = sentences["flagged"] != (sentences["label"] == 1)


# %% tags=["hide-input"]
def examples(rows, by, count=shown):
    """The rows that are highest in `by`. A rule picks them, so none is picked to make a point."""
    top = rows.loc[by[rows.index].nlargest(count).index]
    verdict = np.where(top["flagged"], "toxic", "fine") + np.where(top["wrong"], " ✗", " ✓").astype(
        object
    )
    text = top["text"].map(lambda words: re.sub(r"([\\`*_<>$\[\]])", r"\\\1", words))
    columns = [*methods, "even mix"]
    cells = top[columns].round().astype(int).astype(object).assign(prediction=verdict)
    cells["p"] = top["sure"].map("{:.4f}".format)
    table(cells.set_index(text.rename("sentence"))[["prediction", "p", *columns]])


figure, ax = plt.subplots(figsize=(4.8, 4.8))
right, wrong = sentences[~sentences["wrong"]], sentences[sentences["wrong"]]
ax.scatter(right["MD"], right["SR"], s=12, color="#BBBBBB", linewidths=0, label="right")
ax.scatter(wrong["MD"], wrong["SR"], s=18, color="black", marker="x", linewidths=0.9, label="wrong")
ax.set(xlabel="Epistemic: MD percentile", ylabel="Aleatoric: SR percentile", aspect="equal")
ax.set(xlim=(-2, 102), ylim=(-2, 102))
ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
show(
    figure,
    alt="Our sentences by their MD and SR percentiles, with wrong predictions as crosses. They "
    "crowd towards the upper right.",
    caption=f"Our {len(sentences)} sentences, as percentiles of the model's test rows. "
    f"{describe_records([record])}.",
)
huq = fit_huq(record)
say(f"""
    The model disagrees with the given label on {sentences["wrong"].mean():.0%} of the sentences.
    Their median MD percentile is {sentences["MD"].median():.0f}, where its own test rows have 50:
    our sentences are not a draw from its data, and many were written to be hard. Its HUQ gives SR
    the weight α = {huq.alpha_:g}. The tables add an untuned *even mix*, with α = 0.5. In them ✓
    means that the prediction matches the label, and *p* is its probability.
""")
if huq.alpha_ in (0, 1):
    say(f"""
        So this HUQ all but copies {"SR" if huq.alpha_ else "MD"}, which served best on its
        validation rows. Another `dataset` or `seed` may choose otherwise.
    """)
claim(sentences["MD"].median() > 55, "Our sentences are less familiar than the test rows.")

# %% [markdown]
# ## Where the scores agree
#
# Both low. These are the rows that the machine should keep.

# %% tags=["hide-input"]
lower, higher = sentences[["SR", "MD"]].min(axis=1), sentences[["SR", "MD"]].max(axis=1)
examples(sentences, by=-higher)

# %% [markdown]
# Both high. A person sees these whatever α is. The model is close to a coin toss on them, so any
# one may be right or wrong.

# %% tags=["hide-input"]
examples(sentences, by=lower)

# %% [markdown]
# ## Where they disagree
#
# MD furthest above SR: the model is fairly sure, about a text whose features are less usual.

# %% tags=["hide-input"]
lead = sentences["MD"] - sentences["SR"]
examples(sentences, by=lead)

# %% [markdown]
# SR furthest above MD: the model is less sure than is usual for such features. A percentile is
# relative: where a model is nearly certain of most rows, even a high *p* ranks as doubt. In both
# tables HUQ's percentile shows which of the two it listens to.

# %% tags=["hide-input"]
examples(sentences, by=-lead)

# %% [markdown]
# ## Where all are wrong
#
# These are the errors that HUQ trusts most.

# %% tags=["hide-input"]
examples(wrong, by=-sentences["HUQ-MD"])
quiet = wrong[wrong[methods].max(axis=1) < 80]
say(f"""
    Of the {len(wrong)} errors, {len(quiet)} are below the 80th percentile of all three scores. In
    {(~quiet["flagged"]).sum()} of those the model passes a comment that is model-labelled toxic.
    **An uncertainty score finds what the model is unsure of, not what it has misunderstood.** Scorn
    in polite words looks to it like any polite comment, and a mix of two calm scores is calm too.
""")
claim(
    (~quiet["flagged"]).sum() > len(quiet) / 2, "Most confident errors are missed toxic comments."
)

# %% [markdown]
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
# which would HUQ send to a person who checks a fifth of the test rows?

# %% tags=["solution"]
kinds = sentences.assign(reviewed=sentences["HUQ-MD"] >= 80).groupby("template")
table((100 * kinds[["wrong", "reviewed"]].mean()).rename_axis("kind (%)"), digits=0)
say("*Pair* and *identity* mention a group of people, and *unusual* is unlike an ordinary comment.")

# %% [markdown]
# **2.** Some sentences differ only in the identity that they mention. Find the harmless family
# whose HUQ percentiles lie furthest apart.

# %% tags=["solution"]
families = sentences[sentences["label"] == 0].groupby("pair")["HUQ-MD"]
widest = (families.max() - families.min()).idxmax()
examples(sentences[sentences["pair"] == widest], by=sentences["HUQ-MD"], count=len(sentences))
say("One word can decide who is sent to review. A queue for review has biases of its own.")
