# %% [markdown]
# # {{ title }}
#
# **{{ question }}**
#
# {{ about }}
#
# After this page you can say which score finds a model's errors on this set, how sure that result
# is, and what HUQ chose to do. Allow 10 minutes; the code runs in seconds.

# %% tags=["parameters"]
dataset = "paradetox"
profile = ""  # the model to study in detail; empty for the paper's model, if it was run
records = ""  # a file or folder of your own run records; empty for the shipped ones
review = 0.2  # the share of rows that a person can check

# %% Imports, and on Colab the upload of your own records tags=["hide-cell"]
import numpy as np

from huq_utils import HUQ, auc_rc
from huq_utils.chapters import dataset as page
from huq_utils.chapters.dataset_findings import FINDINGS
from huq_utils.chapters.escaping import escaped
from huq_utils.chapters.notebook import claim, say, show, table, upload_records
from huq_utils.chapters.plan import describe_missing
from huq_utils.chapters.row_groups import mean_by_class, most_uncertain
from huq_utils.plots import use_book_style

use_book_style()
upload_records(records)

# %% [markdown]
# ## The finding
#
# The baseline is the softmax response (SR). The Mahalanobis distance (MD) measures how unfamiliar a
# text is, and [HUQ-MD](huq_step_by_step.ipynb) is the hybrid of the two. We compare scores by
# [AUC-RC](selective_classification.ipynb), for which lower is better, so a change below zero is an
# improvement. Square brackets hold a 95% interval.

# %%
models = page.load_models(dataset, profile, records)  # each model's runs, one for each seed
model, experiment = next(iter(models.items()))

# %% State the finding tags=["hide-input"]
title, source = escaped(experiment.title), escaped(experiment.describe())
if records or profile or dataset not in FINDINGS:
    say(f"""
        > The results on this page are for **{title}**, from the records that the
        > parameters name. The book has no written finding for that choice, so judge the figures
        > and tables yourself. An interval from a single seed describes only that one model.
    """)
else:
    finding, supported = FINDINGS[dataset](models)
    say(finding)
    claim(supported, f"The finding on {title} agrees with its numbers.")
    say(describe_missing(records, "paper-bert", "roberta", "laptop", dataset=dataset))
show(
    page.plot_gain_over_sr(models),
    alt="For each model, the change in AUC-RC with its interval, against a line at zero.",
    caption=f"""HUQ-MD against SR on {title}. An improvement is clear only if its whole interval
    lies to the left of zero. A hollow dot marks an inconclusive result, and an arrowhead an
    interval that runs beyond the axis.""",
)

# %% [markdown]
# ## The models
#
# A score can only be judged together with the model whose errors it should find. HUQ is tuned on
# validation rows, which the model was not trained on. In the paper's procedure, which our BERT runs
# follow, a second model is then trained on the training and validation rows together, and that
# model is tested. The figures after ± are standard deviations over seeds.

# %% Describe the models tags=["hide-input"]
table(page.model_facts(models))
if dataset == "sample":
    say("> The sample is our own, model-labelled comments: a demo, not a result.")

# %% [markdown]
# A model has learned little if its accuracy is close to the share of the largest class. Test texts
# that also occur in training can make a model look better than it is.
#
# ## Risk against coverage
#
# Each score sorts the test rows, and we accept the most certain rows first. The risk is the error
# rate among the accepted rows. MD, DDU and RDE are
# [three measures of unfamiliarity](aleatoric_epistemic.ipynb), and each has its own hybrid with SR.

# %%
curves = experiment.curves(["SR", "MD", "DDU", "RDE", "HUQ-MD", "HUQ-DDU", "HUQ-RDE"])
risk = {name: np.mean([curve.risk_at(1 - review) for curve in curves[name]]) for name in curves}
sr, md, errors = experiment.scores("SR"), experiment.scores("MD"), experiment.errors()

# %% Draw the curves and their differences tags=["hide-input"]
show(
    page.risk_overview(curves),
    alt=f"Seven risk-coverage curves that meet at {errors.mean():.0%}, and each one minus SR's.",
    caption=f"""Lower is better. The lower panels subtract SR's curve, so a score improves on SR
    wherever its line is below zero. Curves are means over seeds: {source}.""",
)
say(f"""
    {model} is wrong on {errors.mean():.1%} of the test rows. If a person reviews the most uncertain
    {review:.0%} of the rows, the risk on the rest is {risk["SR"]:.1%} with SR, {risk["MD"]:.1%}
    with MD and {risk["HUQ-MD"]:.1%} with HUQ-MD.
""")

# %% [markdown]
# ## Every method
#
# AUC-RC is the sum of the risk over all coverages, $\sum_k r_k$. Here we compute it for SR and the
# first seed.

# %%
losses = errors[0][np.argsort(sr[0], kind="stable")]
by_hand = np.sum(np.cumsum(losses) / np.arange(1, len(losses) + 1))
np.testing.assert_allclose(by_hand, auc_rc(sr[0], errors[0], ties="order"))
say(f"{model}, seed {experiment.seeds[0]}: SR has an AUC-RC of **{by_hand:,.1f}**.")

# %% Show every method's AUC-RC tags=["hide-input"]
ours, published = page.our_areas(models), page.published_areas(dataset)
say("The table gives each method's mean and standard deviation over seeds.")
if not published:
    table(page.areas_table(ours))
    say("The HUQ paper did not use this data set, so there is no published figure.")
elif len(experiment.published()):
    table(page.areas_table(ours | published))
    say("The published figures are from six seeds, on a test set of the same size and recipe.")
else:
    table(page.areas_table(ours))
    say(f"""
        The paper's figures follow. They are for a different test set, of
        {page.published_rows(dataset)["n"].max():,} rows where ours has {errors.shape[1]:,}. AUC-RC
        grows with the number of rows, so do not compare the two tables directly.
    """)
    table(page.areas_table(published))

# %% [markdown]
# AUC-RC also depends on how many errors a model makes. To compare different models, it is fairer
# to look at each method's change from that model's own SR.

# %% Show the changes from SR tags=["hide-input"]
table(page.changes_from_sr(ours | published).map("{:+z.1%}".format, na_action="ignore"))

# %% [markdown]
# ## Does a hybrid improve on both of its bases?
#
# The paper claims that a hybrid is better than each of the two scores that it is made from. A lower
# mean can be luck, so we compute intervals that allow for
# [new test rows and new seeds](selective_classification.ipynb#is-a-difference-real).

# %%
against_base, against_sr = {}, {}
for base in ("MD", "DDU", "RDE"):
    hybrid = f"HUQ-{base}"
    against_base[hybrid] = experiment.compare(hybrid, base, relative=True)
    against_sr[hybrid] = experiment.compare(hybrid, "SR", relative=True)

# %% Draw the intervals tags=["hide-input"]
changes = {"Against its epistemic base": against_base, "Against SR": against_sr}
show(
    page.hybrid_intervals(changes),
    alt="Six intervals against a line at zero. The table below gives each one.",
    caption=f"""A hybrid clearly improves on both bases only if its interval lies to the left of
    zero in both panels. The ticks are single seeds. {source}.""",
)
table(page.intervals_table(changes).rename_axis(model))

# %% [markdown]
# ## What HUQ chose
#
# HUQ gives the weight α to SR's rank and the weight 1 − α to MD's. The share β of rows with the
# lowest MD is ranked by SR alone and accepted first. The exceptions are *ambiguous* rows, whose SR
# is higher than that of the share γ of all rows. Each seed tunes the three parameters on its own
# validation errors. A dash means that every γ did equally well.

# %% Show the parameters of HUQ-MD tags=["hide-input"]
table(page.chosen_parameters(experiment).rename_axis(f"{model}, seed"), digits=2)

# %% [markdown]
# ## Where the errors lie
#
# HUQ can gain only where MD finds errors that SR misses. Those are the crosses in the lower right
# of the figure.

# %%
overlap = page.review_overlap({"SR": sr, "MD": md}, errors, review)

# %% Draw the errors between the two scores tags=["hide-input"]
show(
    page.plot_error_plane(md[0], sr[0], errors[0], review=review),
    alt="Test rows scattered by their MD and SR percentiles, with the errors marked as crosses.",
    caption=f"""SR sends the rows above the horizontal line to review, and MD sends those to the
    right of the vertical line. Each reviews {review:.0%} of the rows.
    {escaped(experiment[0].describe())}.""",
)
say("The table counts the rows of all seeds.")
columns = ["rows (%)", "of them wrong (%)", "of all errors (%)"]
table(100 * overlap.set_axis(columns, axis=1).rename_axis(f"{model}, reviewed by"))

# %% [markdown]
# ## Take-aways

# %% Sum up tags=["hide-input"]
caught = {name: np.mean([one.errors_caught(review) for one in curves[name]]) for name in curves}
say(f"""
    - With {model}, a review of {review:.0%} of the rows catches {caught["SR"]:.0%} of the errors if
      SR chooses the rows, and {caught["HUQ-MD"]:.0%} if HUQ-MD chooses them. A random choice
      catches {review:.0%}.
    - Over all review budgets together, HUQ-MD changes AUC-RC by {against_sr["HUQ-MD"]:+.1%} against
      SR, and by {against_base["HUQ-MD"]:+.1%} against MD.
    - {overlap["errors"].fillna(0)["neither"]:.0%} of the errors are outside the most uncertain
      {review:.0%} of both SR and MD. A mix of the two is unlikely to send those errors to a person.
""")

# %% [markdown]
# ## Exercises
#
# **1.** Does review fall evenly on the classes? Find the share of each true class that HUQ-MD
# sends to a person.

# %% tags=["solution"]
sent = mean_by_class(experiment, most_uncertain(experiment.scores("HUQ-MD"), review))
say(f"""
    With {model}, the share runs from {sent.min():.0%} for *{escaped(sent.idxmin())}* to
    {sent.max():.0%} for *{escaped(sent.idxmax())}*. One threshold for all rows does not guarantee
    the same share for each class.
""")

# %% [markdown]
# **2.** Skip the search, and give SR and MD equal weight with no regions. How does that compare
# with the tuned hybrid?

# %% tags=["solution"]
validation = zip(*(experiment.scores(name, "validation") for name in ("MD", "SR")), strict=True)
fits = [HUQ(alpha=0.5, beta=0, gamma=1).fit(*scores) for scores in validation]
even = [huq.uncertainty(*scores) for huq, *scores in zip(fits, md, sr, strict=True)]
say(f"""
    With {model}, equal weights change AUC-RC by
    {experiment.compare(even, "HUQ-MD", relative=True):+.1%} against the tuned HUQ-MD. The search
    is clearly worth its effort only if that whole interval is above zero. Equal weights do best
    when the two scores are about equally good.
""")
