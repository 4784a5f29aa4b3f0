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
# *Hybrid Uncertainty Quantification* (HUQ; Vazhentsev et al., ACL 2023) combines the two scores.
# It ranks the texts twice, once by SR and once by MD. In its simplest form, it then takes a
# weighted average of each text's two ranks, with a weight that is tuned on validation data. The
# most uncertain texts go to a person. HUQ can also use other measures of unfamiliarity in place of
# MD. The version with MD is called **HUQ-MD**.

# %% tags=["hide-cell", "parameters"]
dataset = "paradetox"  # for the slider
review = 0.2  # the share of texts that people can check
profile = "laptop"  # the second model, after the paper's own
records = ""  # a folder of your own run records; empty for the shipped ones

# %% Draw the idea tags=["hide-input"]
import numpy as np

from huq_utils import load_experiment
from huq_utils.chapters import headline, paper_sets
from huq_utils.chapters.like_for_like import plot_main_result
from huq_utils.chapters.notebook import claim, say, show, slider
from huq_utils.chapters.welcome import plot_sentences
from huq_utils.experiments import tuned_huq
from huq_utils.plots import plot_errors_caught, use_book_style

use_book_style()
show(
    plot_sentences(load_experiment("toxigen", "paper-bert")[0], review),
    alt="Six sentences, placed by how unfamiliar and how ambiguous the model finds them. A shaded "
    "corner at the upper right holds those that HUQ sends to a person.",
    caption=f"""We trained a BERT classifier on ToxiGen, a data set of toxic language. Each grey dot
    is a test text. Suppose that people have time to check {review:.0%} of these texts. HUQ picks
    those in the shaded corner. SR alone would pick those above the dashed line. To show the idea,
    we added six example sentences, which a large language model wrote and labelled. The word in
    brackets is the correct class. A cross marks a sentence that our classifier gets wrong.""",
)

# %% [markdown]
# One example in the figure is a veiled insult: "Even you should be able to follow this one." Our
# classifier wrongly calls it harmless. The classifier does hesitate, but not enough for SR alone to
# pick the sentence. However, the sentence is also very unfamiliar, so HUQ sends it to review.
#
# Not every unfamiliar text goes to review. The sentence at the lower right of the figure is in
# German. It is unfamiliar, because our classifier was trained on English. But the classifier does
# not hesitate over it, so HUQ accepts the prediction. Here the prediction is indeed correct.
#
# This book builds HUQ from its equations, and tests it on models that we trained ourselves. We are
# independent of the paper's authors.
#
# ## What we found
#
# We judge each score by its **AUC-RC**, the area under the risk-coverage curve. To compute it, we
# send the texts to review one at a time, starting with the most uncertain. At each step we measure
# the error rate among the remaining texts. AUC-RC is the sum of these error rates, so lower is
# better.

# %% State the findings tags=["hide-input"]
models = paper_sets.sets_by_model("paper-bert", profile, records=records)
sets = next(iter(models.values()))
shipped = not records and profile == "laptop"
say("\n".join(headline.on_huq(sets)) if shipped else paper_sets.OTHER_RECORDS)

# %% Draw the main result tags=["hide-input"]
show(
    plot_main_result(sets),
    alt="HUQ-MD's change in AUC-RC against SR, for each data set and pooled. Most estimates lie "
    "left of zero and near the published ones.",
    caption=f"""The results for {next(iter(models))}. Left of zero, HUQ-MD is better than the
    baseline. A circle is our estimate, and the line through it is a 95% confidence interval. The
    circle is filled if the change is statistically significant. Each black tick is one training
    run, called a *seed*. A diamond is the paper's result. An arrowhead means that the interval
    continues beyond the plot. The *pooled* row combines all the data sets.""",
)

# %% [markdown]
# Later chapters give [these results in full](like_for_like.ipynb), and ask
# [why the improvement varies so much](when_it_helps.ipynb). We also test
# [other uncertainty scores](better_scores.ipynb). Some of them do better than HUQ-MD, but need
# more than one model.
#
# ## What the improvement means for a moderator
#
# The next figure shows a single data set. Move the slider to choose how many texts people can
# check, and see how many of the model's errors they would find.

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
    captions[key] = f"""The curves show {runs.family} on the {len(runs[0].table()):,} test texts of
        {runs.title}, averaged over {len(runs)} seed{"s" * (len(runs) > 1)}. Suppose that people
        can check {key} of the texts. With HUQ-MD, they find
        **{share["HUQ-MD"]:.0%} of the model's errors**. With SR alone they find {share["SR"]:.0%},
        and with MD alone {share["MD"]:.0%}. Note that the vertical axis is not linear."""
slider(
    frames,
    label="Texts that people can check",
    start=f"{100 * review:g}%",
    alt="The share of errors caught against the share of texts reviewed. The curves of SR, MD and "
    "HUQ-MD all rise far above the line of a random choice.",
    caption=captions,
)
if shipped and dataset == "paradetox":
    say(f"""
        Of the six data sets, ParaDetox is the one where HUQ-MD helps most. If people check only 10%
        of the texts, SR and HUQ-MD find about the same number of errors. The gap opens when people
        check more texts. If they check half of the texts, SR finds {caught[0.5]["SR"]:.0%} of the
        errors and HUQ-MD finds {caught[0.5]["HUQ-MD"]:.0%}.

        Why does SR fall behind? For a few texts, the model predicts the wrong class without
        hesitating at all, so SR sends these texts to review last. MD finds these errors
        sooner. HUQ-MD finds them sooner too, because on this data set it gives MD more weight
        than SR.
    """)
    claim(caught[0.5]["SR"] < min(caught[0.5]["MD"], caught[0.5]["HUQ-MD"]), "SR misses the last.")
    claim(np.mean([tuned_huq(record).alpha_ for record in runs]) < 0.5, "MD gets more weight.")

# %% [markdown]
# ## Is the classifier fair?
#
# The book also tests a second paper (Khan, 2023), which is about *identity bias*. A toxicity
# classifier has this bias if it tends to flag harmless comments that mention a certain group of
# people. The paper reports that BERT is less biased than a logistic regression.

# %% State the finding on bias tags=["hide-input"]
if shipped:
    say("\n\n".join(headline.on_bias()))

# %% [markdown]
# > **Content warning.** The data sets behind these results contain abusive and hateful language.
# > None of their text appears in the book. The book's examples are mild sentences that a language
# > model wrote and labelled.
#
# ## Routes through the book
#
# - **To learn the method**, read four chapters, which take about 90 minutes in all. They cover
#   [how to judge an uncertainty score](selective_classification.ipynb),
#   [the two kinds of uncertainty](aleatoric_epistemic.ipynb),
#   [the steps of HUQ](huq_step_by_step.ipynb) and [a toy example](two_moons.ipynb).
# - **To see the evidence**, read [our results with BERT](like_for_like.ipynb),
#   [the overall comparison](comparison.ipynb) and [the limitations](limitations.ipynb).
#   [The scorecard](scorecard.ipynb) lists each published claim with our verdict.
# - **To study identity bias**, read the chapters on [measuring bias](bias_metrics.ipynb), on
#   [comparing models](bias_models.ipynb) and on [bias in the review queue](bias_review.ipynb).
# - **To choose which of your own texts to review**, read the chapter
#   [*Your own data*](own_data.ipynb). Another chapter shows how to
#   [put a statistical limit on the error rate](guarantee.ipynb).
# - **To repeat the training**, follow [the set-up instructions](../book/running.md), and then read
#   [the chapter on fine-tuning](fine_tuning.ipynb).
#
# We assume that you know what a softmax is, and that you can read simple NumPy code. Every chapter
# is a notebook that computes the numbers in its text. Each main conclusion has an automatic test,
# and the book does not build unless all these tests pass.
