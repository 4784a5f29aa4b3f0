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
from huq_utils.chapters import paper_sets
from huq_utils.chapters.like_for_like import plot_main_result
from huq_utils.chapters.notebook import claim, say, show, slider
from huq_utils.chapters.welcome import plot_sentences
from huq_utils.experiments import compare_sets, load_experiments, tuned_huq
from huq_utils.experiments.bias_study import load_bias_study
from huq_utils.experiments.claims.bias import judge_bias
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
if shipped:
    bert, minilm = (compare_sets(models[name], "HUQ-MD", "SR") for name in ("BERT", "MiniLM"))
    pooled, others, missed = bert.mean, bert.without("ParaDetox").mean, bert["ImplicitHate"]
    over_md = compare_sets(models["BERT"], "HUQ-MD", "MD").mean
    published = paper_sets.published_changes(sets, "HUQ-MD", "SR")["ImplicitHate"]
    say(f"""
        1. **With BERT, HUQ-MD is better than the softmax baseline on average.** We repeated the
           paper's experiments on six data sets. On average, HUQ-MD lowers AUC-RC by
           {-pooled.estimate:.0%} (95% confidence interval: {-pooled.high:.1%} to
           {-pooled.low:.1%}). On four of the data sets, we trained BERT only two or three times.
        2. **Most of the improvement comes from one data set.** On ParaDetox (toxic comments),
           HUQ-MD lowers AUC-RC by {-bert["ParaDetox"].estimate:.0%}, which is statistically
           significant. Two other data sets, ToxiGen and SST-5 (film reviews), show improvements
           that are significant but much smaller. Without ParaDetox, the average improvement is
           {-others.estimate:.1%}, which could be due to chance.
        3. **On the ImplicitHate data set we did not find the published improvement.** The paper
           reports that HUQ-MD lowers AUC-RC by {-published:.1%}, and we find no improvement.
           However, our result is not precise enough to show that the paper is wrong.
        4. **MD alone is almost as good as HUQ-MD.** HUQ-MD improves on it by only
           {-over_md.estimate:.1%} on average.
        5. **For MiniLM and RoBERTa, HUQ-MD is not significantly better than the baseline.** MiniLM
           is a smaller model than BERT, and we tested it on eight data sets. RoBERTa is a stronger
           model, and we tested it on two.
    """)
    roberta = compare_sets(load_experiments("roberta"), "HUQ-MD", "SR")
    claim(list(roberta) == ["ToxiGen", "SST-5"] and not roberta.better, "RoBERTa is unclear.")
    claim(len(bert) == 6 and pooled.verdict == "held", "Over six sets, HUQ improves on SR.")
    claim(sorted(map(len, sets.values())) == [2, 2, 3, 3, 6, 6], "Four have two or three seeds.")
    claim(bert.better == ["ParaDetox", "ToxiGen", "SST-5"], "Three sets are clear by themselves.")
    claim(others.high > 0 > others.estimate > pooled.estimate / 2, "ParaDetox gives over half.")
    claim(0 < missed.estimate < 0.01, "HUQ and SR are level on ImplicitHate.")
    claim(abs(missed.low - published) < 0.005, "The published change is at the interval's edge.")
    claim(pooled.estimate / 2 < over_md.estimate < 0, "MD alone gives most of the improvement.")
    claim(len(minilm) == 8 and minilm.mean.verdict == "inconclusive", "MiniLM is unclear.")
else:
    say(paper_sets.OTHER_RECORDS)

# %% Draw the main result tags=["hide-input"]
show(
    plot_main_result(sets),
    alt="HUQ-MD's change in AUC-RC against SR, for each data set and pooled. Most estimates lie "
    "left of zero and near the published ones. Three of the six intervals include zero.",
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
    claim(min(bert, key=lambda title: bert[title].estimate) == "ParaDetox", "It gains most.")
    claim(np.ptp(list(caught[0.1].values())) < 0.05, "With a small budget the scores are level.")
    claim(caught[0.5]["SR"] < min(caught[0.5]["MD"], caught[0.5]["HUQ-MD"]), "SR misses the last.")
    claim(all(abs(s["MD"] - s["HUQ-MD"]) < 0.03 for s in caught.values()), "MD does as well.")
    claim(np.mean([tuned_huq(record).alpha_ for record in runs]) < 0.5, "MD gets more weight.")

# %% [markdown]
# ## Is the classifier fair?
#
# The book also tests a second paper (Khan, 2023), which is about *identity bias*. A toxicity
# classifier has this bias if it tends to flag harmless comments that mention a certain group of
# people. The paper reports that BERT is less biased than a logistic regression.

# %% State the finding on bias tags=["hide-input"]
if shipped:
    study = load_bias_study("hatexplain")
    network, linear = study.report("BERT"), study.report("Regression")
    jewish = [report.by_group["fpr"]["Jewish"] for report in (network, linear)]
    say(f"""
        **We find that both models are biased.** We could not get the paper's data, so we used
        HateXplain, a data set of social media posts. We checked ten groups, and posts about Jewish
        people fare worst. BERT wrongly flags {network.overall_fpr:.0%} of all harmless posts, but
        {jewish[0]:.0%} of the harmless posts about Jewish people. The logistic regression has
        similar rates. The test set has only {network.by_group["harmless"]["Jewish"]:.0f} harmless
        posts about Jewish people, so the rates for this group are imprecise.

        The paper uses a metric that rewards both fairness and accuracy. BERT does better on this
        metric than the logistic regression, but perhaps only because it is more accurate.
    """)
    worst = {report.by_group["fpr"].idxmax() for report in (network, linear)}
    claim(len(network.by_group) == 10 and worst == {"Jewish"}, "It is the worst of ten groups.")
    claim(min(jewish) > 2 * max(network.overall_fpr, linear.overall_fpr), "Both are biased.")
    claim(np.ptp(jewish) < 0.05, "The two models flag about as many of these posts.")
    claim(judge_bias(study)["bert_fairer"].verdict == "held", "BERT has the better final score.")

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
