# %% [markdown]
# # {{ title }}
#
# **{{ question }}**
#
# {{ about }}
#
# Allow 5 minutes.

# %% tags=["parameters"]
dataset = "paradetox"
profile = ""  # the model to study in detail; empty for the paper's model, if it was run
records = ""  # a file or folder of your own run records; empty for the shipped ones
review = 0.2  # the share of rows that a person can check

# %% Imports, and on Colab the upload of your own records tags=["hide-cell"]
import numpy as np

from huq_utils import HUQ
from huq_utils.chapters import dataset as page
from huq_utils.chapters.dataset_findings import FINDINGS
from huq_utils.chapters.escaping import escaped
from huq_utils.chapters.notebook import claim, say, show, table, upload_records
from huq_utils.chapters.plan import describe_missing
from huq_utils.chapters.published import published_for
from huq_utils.chapters.row_groups import mean_by_class, most_uncertain
from huq_utils.plots import use_book_style

use_book_style()
upload_records(records)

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
    changes = page.hybrid_changes(experiment)
    show(
        page.hybrid_intervals(changes),
        alt="Six intervals against a line at zero. The table below gives each one.",
        caption=f"""Each hybrid's change in AUC-RC, with its 95% interval. It is significantly
        better than both its bases only if the interval lies left of zero in both panels. Ticks are
        single seeds. {source}.""",
    )
    table(page.intervals_table(changes).rename_axis(model))
else:
    finding, supported = FINDINGS[dataset](models)
    say(finding)
    claim(supported, f"The finding on {title} agrees with its numbers.")
    say(describe_missing(records, "paper-bert", "roberta", "laptop", dataset=dataset))

# %% [markdown]
# ## The models
#
# Figures after ± are standard deviations over seeds. The last rows give the range of
# [HUQ-MD's parameters](huq_step_by_step.ipynb), which each seed tunes on its validation rows; "any"
# means that γ made no difference.

# %% Describe the models tags=["hide-input"]
table(page.model_facts(models))
if dataset == "sample":
    say("> The sample is our own, model-labelled comments: a demo, not a result.")

# %% [markdown]
# ## Every method
#
# SR is the softmax baseline. [MD, DDU and RDE](aleatoric_epistemic.ipynb) measure unfamiliarity,
# and each has a hybrid with SR. Lower [AUC-RC](selective_classification.ipynb) is better.
# [The main result](like_for_like.ipynb) and [the overall comparison](comparison.ipynb) say which of
# our differences are significant.

# %% Show every method's AUC-RC tags=["hide-input"]
ours, published = page.our_areas(models), page.published_areas(dataset)
if not published or len(published_for(experiment)):
    table(page.areas_table(ours | published))
else:
    table(page.areas_table(ours))
    say(f"""
        The paper's test set has {page.published_rows(dataset)["n"].max():,} rows. AUC-RC grows with
        the number of rows, so do not compare its figures, below, with ours.
    """)
    table(page.areas_table(published))

# %%
curves = experiment.curves(["SR", "MD", "DDU", "RDE", "HUQ-MD", "HUQ-DDU", "HUQ-RDE"])
risk = {name: np.mean([curve.risk_at(1 - review) for curve in curves[name]]) for name in curves}
sr, md, errors = experiment.scores("SR"), experiment.scores("MD"), experiment.errors()

# %% Draw the curves and their differences tags=["hide-input"]
show(
    page.risk_overview(curves),
    alt=f"Seven risk-coverage curves that meet at {errors.mean():.0%}, and each one minus SR's.",
    caption=f"""{source}. In the lower panels, a score beats SR where its line is below zero. A
    review of {review:.0%} of the rows lowers the risk from {errors.mean():.1%} to {risk["SR"]:.1%}
    with SR, and to {risk["HUQ-MD"]:.1%} with HUQ-MD.""",
)

# %% [markdown]
# ## Where the errors lie
#
# HUQ can gain only where MD finds errors that SR misses: the crosses at the lower right.

# %%
overlap = page.review_overlap({"SR": sr, "MD": md}, errors, review)

# %% Draw the errors between the two scores tags=["hide-input"]
found = overlap["errors"].fillna(0)
show(
    page.plot_error_plane(md[0], sr[0], errors[0], review=review),
    alt="Test rows scattered by their MD and SR percentiles, with the errors marked as crosses.",
    caption=f"""{model}, seed {experiment.seeds[0]}. Each score sends the {review:.0%} of rows
    beyond its dotted line to review. Over all seeds, only MD catches {found["MD only"]:.0%} of the
    errors, only SR catches {found["SR only"]:.0%}, and both miss {found["neither"]:.0%}.""",
)

# %% [markdown]
# ## Exercises
#
# **1.** What share of each true class does HUQ-MD send to review?

# %% tags=["solution"]
sent = mean_by_class(experiment, most_uncertain(experiment.scores("HUQ-MD"), review))
say(f"""
    With {model}, the share runs from {sent.min():.0%} for *{escaped(sent.idxmin())}* to
    {sent.max():.0%} for *{escaped(sent.idxmax())}*.
""")

# %% [markdown]
# **2.** Give SR and MD equal weight, with no regions. Is the tuned hybrid better?

# %% tags=["solution"]
validation = zip(*(experiment.scores(name, "validation") for name in ("MD", "SR")), strict=True)
ranks = experiment[0].run.settings.ranks  # as for the tuned hybrid
fits = [HUQ(alpha=0.5, beta=0, gamma=1, ranks=ranks).fit(*scores) for scores in validation]
even = [huq.uncertainty(*scores) for huq, *scores in zip(fits, md, sr, strict=True)]
say(f"""
    With {model}, equal weights change AUC-RC by
    {experiment.compare(even, "HUQ-MD", relative=True):+.1%}. Tuning is significantly better only if
    that whole 95% interval is above zero.
""")
