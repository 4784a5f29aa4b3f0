# %% [markdown]
# # Which predictions should a person check?
#
# A classifier reads a million comments and says which are toxic. It is wrong about some of them,
# and your moderators have time to check one comment in five. Which comments should they get?
#
# There are two reasons to doubt a prediction, and each has its own score.
#
# - The text may be **ambiguous**, so that the model hesitates between classes. The *softmax
#   response* (SR) measures this: it is one minus the highest predicted probability. SR is the usual
#   baseline.
# - The text may be **unfamiliar**, unlike anything that the model was trained on. The *Mahalanobis
#   distance* (MD) measures this: it says how far the text's embedding lies from the embeddings of
#   the training texts.
#
# *Hybrid Uncertainty Quantification* (HUQ; Vazhentsev et al., ACL 2023) uses both scores to choose
# which texts a person sees. It ranks the texts twice, once by SR and once by MD. In its simplest
# form, it then takes a weighted average of each text's two ranks.

# %% tags=["hide-cell", "parameters"]
dataset = "paradetox"  # for the slider
review = 0.2  # the share of texts that people can check
profile = "laptop"  # the second model, after the paper's own
records = ""  # a folder of your own run records; empty for the shipped ones

# %% Draw the idea tags=["hide-input"]
import numpy as np

from huq_utils import load_experiment
from huq_utils.chapters import paper_sets
from huq_utils.chapters.like_for_like import plot_main_result
from huq_utils.chapters.notebook import claim, say, show, slider
from huq_utils.chapters.welcome import plot_sentences
from huq_utils.experiments import compare_sets, load_experiments
from huq_utils.plots import plot_errors_caught, use_book_style

use_book_style()
show(
    plot_sentences(load_experiment("toxigen", "paper-bert")[0], review),
    alt="Six sentences, placed by how unfamiliar and how ambiguous the model finds them. A shaded "
    "corner at the upper right holds those that HUQ sends to a person.",
    caption=f"""Each grey dot is a test text from ToxiGen, a data set of toxic language. Suppose
    that people have time to check {review:.0%} of these texts. HUQ picks those in the shaded
    corner. SR alone would pick those above the dashed line. The six large marks are
    example sentences, which we chose to show the idea. Each has its label in brackets. A cross
    marks a sentence that our BERT classifier gets wrong, and a circle marks one that it gets right.
    (A separate language model wrote and labelled these examples.)""",
)

# %% [markdown]
# Being unfamiliar is not always enough to get a text reviewed. The German sentence ("Does anyone
# know if the train also runs on Sunday?") is very unfamiliar to this English model. But the model
# does not hesitate over it, so HUQ gives other texts priority.
#
# This book builds HUQ from its equations, and tests it on models that we trained ourselves. It is
# an independent companion to the paper, and not the authors' work.
#
# ## What we found
#
# A text is *accepted* if its prediction stands without review. The risk-coverage curve plots the
# error rate among the accepted texts against the number accepted. We judge a score by the area
# under this curve, **AUC-RC**. It is low when the model's errors are among the first texts sent to
# review, so lower is better. **HUQ-MD** is the paper's name for HUQ with the two scores above.

# %% State the findings tags=["hide-input"]
models = paper_sets.sets_by_model("paper-bert", profile, records=records)
sets = next(iter(models.values()))
shipped = not records and profile == "laptop"
if shipped:
    bert, minilm = (compare_sets(models[name], "HUQ-MD", "SR") for name in ("BERT", "MiniLM"))
    pooled, others, missed = bert.mean, bert.without("ParaDetox").mean, bert["ImplicitHate"]
    published = paper_sets.published_changes(sets, "HUQ-MD", "SR")["ImplicitHate"]
    say(f"""
        1. **With BERT, trained as in the paper, HUQ improves on the softmax baseline on average.**
           Over six data sets it lowers AUC-RC by {-pooled.estimate:.0%}. The 95% confidence
           interval for that reduction runs from {-pooled.high:.1%} to {-pooled.low:.0%}.
        2. **The evidence is thin.** We trained only two or three models for each data set, and the
           improvement is statistically clear on only one data set, SST-5, which is about sentiment.
           More than half of the average comes from the ParaDetox data set. Without ParaDetox the
           reduction is {-others.estimate:.1%}, and it could be due to chance.
        3. **On one data set we did not find the published improvement.** On ImplicitHate, the paper
           reports that HUQ lowers AUC-RC by {-published:.1%}. We find no improvement. The published
           value lies at the edge of our interval, so we cannot quite rule it out. (On the Twitter
           data set, neither we nor the paper find an improvement.)
        4. **With a smaller, briefly trained model (MiniLM), we find no clear improvement.** We ran
           it on the same six data sets and on two more. Averaged over all eight, HUQ lowers AUC-RC
           by only {-minilm.mean.estimate:.1%}, which could be due to chance.
        5. **With a stronger model (RoBERTa), we find no clear improvement either.** We ran it on
           only two data sets, ToxiGen and SST-5.
    """)
    roberta = compare_sets(load_experiments("roberta"), "HUQ-MD", "SR")
    claim(list(roberta) == ["ToxiGen", "SST-5"] and not roberta.better, "RoBERTa is unclear.")
    claim(len(bert) == 6 and pooled.verdict == "held", "Over six sets, HUQ improves on SR.")
    claim({len(e) for e in sets.values()} == {2, 3}, "Each set has two or three seeds.")
    claim(bert.better == ["SST-5"], "Only SST-5 is clear by itself.")
    claim(others.high > 0 > others.estimate > pooled.estimate / 2, "ParaDetox gives over half.")
    claim(0 < missed.estimate < 0.01, "HUQ and SR are level on ImplicitHate.")
    claim(abs(missed.low - published) < 0.005, "The published change is at the interval's edge.")
    claim(len(minilm) == 8 and minilm.mean.estimate < 0 < minilm.mean.high, "MiniLM is unclear.")
else:
    say(paper_sets.OTHER_RECORDS)

# %% Draw the main result tags=["hide-input"]
show(
    plot_main_result(sets),
    alt="HUQ-MD's change in AUC-RC against SR, for each data set and pooled. Most estimates lie "
    "left of zero and near the published ones, but most intervals include zero.",
    caption=f"""The results for {next(iter(models))}. Left of zero, HUQ is better than the baseline.
    A dot is our estimate, and its line is the 95% interval. The dot is filled if that interval
    excludes zero. Each small black mark shows one training run, which we call a *seed*. An
    arrowhead marks a line that runs beyond the axis. The *pooled* row is the average over the data
    sets.""",
)

# %% [markdown]
# Later chapters give [these results in full](like_for_like.ipynb), and ask
# [why the improvement varies so much](when_it_helps.ipynb). We also test
# [other uncertainty scores](better_scores.ipynb). Some of them do better than HUQ, but need more
# than one model.
#
# ## What the improvement means for a moderator
#
# Move the slider to choose how many texts people can check, and see how many of the model's errors
# they would find.

# %% Draw the errors caught tags=["hide-input"]
runs = paper_sets.experiment_to_show(models, dataset)
curves, frames, captions, caught = runs.curves(["SR", "MD", "HUQ-MD"]), {}, {}, {}
for budget in sorted({0.02, 0.05, 0.1, 0.2, 0.3, 0.5, review}):
    share = {m: np.mean([curve.errors_caught(budget) for curve in curves[m]]) for m in curves}
    caught[budget] = share
    ax = plot_errors_caught(curves, budget=max(0.6, review))
    ax.set_yscale("function", functions=(lambda y: -(np.abs(1 - y) ** 0.5), lambda y: 1 - y**2))
    ax.set(ylim=(0, 1), yticks=[0, 0.5, 0.75, 0.9, 0.97, 1])
    ax.set_xlabel("Texts sent to review")
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.axvline(budget, color="black", linewidth=0.8)
    frames[key := f"{100 * budget:g}%"] = ax.figure
    captions[key] = f"""If people check {key} of the texts, chosen by HUQ-MD, they find
        **{share["HUQ-MD"]:.0%} of the model's errors**. With SR alone they find {share["SR"]:.0%},
        and with MD alone {share["MD"]:.0%}. The vertical axis is stretched near 100%.
        {runs.describe()}."""
slider(
    frames,
    label="Texts that people can check",
    start=f"{100 * review:g}%",
    alt="The share of errors caught against the share of texts reviewed. The curves of SR, MD and "
    "HUQ-MD all rise far above the line of a random choice.",
    caption=captions,
)
if shipped and dataset == "paradetox":
    say("""
        This figure shows ParaDetox, where HUQ's estimated improvement is largest. If people check
        only 10% of the texts, SR and HUQ-MD find about the same number of errors. The difference
        appears when people try to catch almost every error. The reason is that the model makes a
        few of its errors with high confidence. SR sends those errors to review last, and HUQ-MD
        finds them sooner. On this data set, MD alone does about as well as HUQ-MD.
    """)
    claim(min(bert, key=lambda title: bert[title].estimate) == "ParaDetox", "It gains most.")
    claim(np.ptp(list(caught[0.1].values())) < 0.05, "With a small budget the scores are level.")
    claim(caught[0.5]["SR"] < min(caught[0.5]["MD"], caught[0.5]["HUQ-MD"]), "SR misses the last.")
    claim(all(abs(s["MD"] - s["HUQ-MD"]) < 0.03 for s in caught.values()), "MD does as well.")

# %% [markdown]
# > **Content warning.** The data sets behind these results contain abusive and hateful language.
# > None of their text appears in the book. Its examples are mild sentences that a language model
# > wrote and labelled.
#
# ## Routes through the book
#
# - **To learn the method**, in about 90 minutes, read
#   [selective classification](selective_classification.ipynb),
#   [the two uncertainties](aleatoric_epistemic.ipynb), [HUQ step by step](huq_step_by_step.ipynb)
#   and [two moons](two_moons.ipynb).
# - **To see the evidence**, read [our BERT results beside the paper's](like_for_like.ipynb),
#   [the overall comparison](comparison.ipynb) and [the limitations](limitations.ipynb).
#   [The scorecard](scorecard.ipynb) lists each published claim with our verdict.
# - **To study identity bias**, the subject of a second paper (Khan, 2023), read
#   [the metrics](bias_metrics.ipynb), [models compared on real posts](bias_models.ipynb) and
#   [who gets sent to review](bias_review.ipynb).
# - **To choose which of your own texts to review**, read [your own data](own_data.ipynb) and
#   [the guarantee](guarantee.ipynb) behind it.
# - **To repeat the training**, see [running it](../book/running.md), then
#   [fine-tuning](fine_tuning.ipynb).
#
# You need to know what a softmax is, and to read a little NumPy. Every chapter is a notebook that
# computes the numbers in its text. If a conclusion no longer agrees with its numbers, the book
# fails to build.
