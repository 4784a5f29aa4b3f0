# %% [markdown]
# # Who gets sent to review
#
# **If a biased model hands its doubtful cases to a person, does that remove the bias?**
#
# Neither paper asks this question. One may hope that a model is unsure exactly where it is unfair,
# but Jones et al. (2021) found that abstaining can widen the gaps between groups. After this
# chapter you can measure what happens for your own model. We also use HateXplain's votes to test
# the premise of HUQ. Allow 20 minutes.

# %% tags=["parameters"]
dataset = "hatexplain"  # the training set: also toxigen, jigsaw_sample, or your civil_comments
probe = "test"  # the rows of the first section: also templates, hatecheck or wiki_original
review = 0.2  # the share of rows that people can check
profile = "laptop"
records = ""  # a folder of your own run records; empty for the shipped ones

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from huq_utils import load_experiment, review_by_group
from huq_utils.chapters import bias_review as chapter
from huq_utils.chapters.bias_models import plot_shares_by_group
from huq_utils.chapters.bias_review import ANY_GROUP, NO_GROUP, ReviewCase
from huq_utils.chapters.notebook import claim, listed, say, show, table
from huq_utils.chapters.paper_sets import OTHER_RECORDS
from huq_utils.chapters.plan import describe_missing
from huq_utils.experiments.methods import has_method
from huq_utils.metrics import paired_difference
from huq_utils.metrics.bias import identity_name
from huq_utils.plots import plot_intervals, use_book_style

use_book_style()
shipped = (dataset, probe, review, profile, records) == ("hatexplain", "test", 0.2, "laptop", "")

# %% [markdown]
# ## Whose harmless posts wait for a person?
#
# We use the MiniLM of the HUQ chapters, trained for three epochs on HateXplain's three classes. It
# *flags* a post if it predicts "offensive" or "hate speech". **It is not the
# [previous chapter's MiniLM](bias_models.ipynb#is-a-transformer-less-biased)**, which learned two
# classes in one epoch, so their false alarm rates differ.
#
# Three scores can choose the posts to review: SR, HUQ-MD, and [HUQ-Opinion](better_scores.ipynb),
# which also consults a model of word counts. Each score's threshold is fixed on the validation
# rows.

# %%
model = load_experiment(dataset, profile, records=records)
case = ReviewCase(model, probe, review)
methods = [name for name in ("SR", "HUQ-MD", "HUQ-Opinion") if has_method(model[0], name)]

waiting, unseen = {}, {}
for method in methods:
    threshold = np.quantile(model.scores(method, "validation"), 1 - review, axis=1, keepdims=True)
    reviewed = case.scores(method) > threshold  # seeds x rows
    waiting[method] = case.harmless_shares(reviewed)
    unseen[method] = case.harmless_shares(case.flagged & ~reviewed)
flagged = case.harmless_shares(case.flagged)

# %% Draw who waits tags=["hide-input"]
say("" if shipped else OTHER_RECORDS)
show(
    plot_shares_by_group(waiting, case.harmless_counts, "Harmless rows that are sent to review"),
    alt="For each group, the share of its harmless rows that each score sends to review, with "
    "intervals.",
    caption=f"""Each score reviews {review:.0%} of the validation rows. The lines are 95% intervals,
    and the number beside a group counts its harmless rows. Groups with fewer than 10 are left out.
    {model.describe(probe)}.""",
)
if shipped:
    waits = pd.Series({group: share.estimate for group, share in waiting["HUQ-MD"].items()})
    longest = waits.drop([ANY_GROUP, NO_GROUP]).nlargest(3)
    named = (f"{g} ({x:.0%} of {case.harmless_counts[g]} posts)" for g, x in longest.items())
    say(f"""
        **Under all three scores, a harmless post waits significantly more often if it is about a
        group.** HUQ-MD reviews {waits[ANY_GROUP]:.0%} of those posts, and {waits[NO_GROUP]:.0%} of
        the others. The groups that wait most are {listed(named)}. Their intervals are wide, so that
        order is uncertain.
    """)
    lows = [paired_difference(one[ANY_GROUP], one[NO_GROUP]).low for one in waiting.values()]
    claim(min(lows) > 0, "A harmless post about a group waits more often.")
say(describe_missing(records, profile, dataset=dataset))

# %% [markdown]
# ## Which false alarms does nobody see?
#
# A false alarm that goes to review can be corrected. The table gives the share of harmless rows
# that the model flags, and then the share that is flagged *and not reviewed* under each score.

# %% Show the false alarms tags=["hide-input"]
shares = pd.DataFrame({"no review": flagged} | unseen).map(lambda share: share.estimate)
cells = shares.map("{:.0%}".format)
cells.index = [f"{identity_name(g)} ({case.harmless_counts[g]:,})" for g in shares.index]
table(cells.rename_axis("group (harmless rows)"))
if shipped:
    about = shares.loc[ANY_GROUP]
    say(f"""
        **With SR or HUQ-MD, most false alarms never reach a person.** The model flags
        {about["no review"]:.0%} of the harmless posts about a group, and {about["HUQ-MD"]:.0%} are
        still flagged after review by HUQ-MD. The model is too sure of those mistakes.
    """)
    claim(about[["SR", "HUQ-MD"]].min() > about["no review"] / 2, "Most false alarms stay unseen.")

# %% [markdown]
# On the [templates](bias_models.ipynb#a-controlled-experiment), whose sentences differ only in the
# identity term, these terms have the highest rates of unseen false alarms under HUQ-MD.

# %% Name the terms tags=["hide-input"]
cases = chapter.review_cases(review, profile, records=records)
lines = []
for one in (one for one in cases if one.split == "templates"):
    terms = one.unseen_false_alarms("HUQ-MD")
    worst = listed(f"{term} ({x:.0%})" for term, x in terms.nlargest(3).items() if x > 0)
    lines += [f"- Trained on {one.experiment.title}: {worst}; median term {terms.median():.0%}."]
say("\n".join(lines))

# %% [markdown]
# ## Does review narrow the gaps?
#
# We now count both kinds of error, false alarms and misses. Let $A$ be the rows that are accepted
# without review. The **risk** of a group $S$ is the error rate among its accepted rows:
#
# $$\text{risk}_S = \frac{\text{errors in } S \cap A}{|S \cap A|}$$

# %%
uncertainty, wrong, groups = case.scores("MD")[0], case.errors[0], case.rows.groups
accepted = uncertainty <= np.quantile(uncertainty, 1 - review)
risk = groups[accepted & wrong].sum() / groups[accepted].sum()

found = review_by_group(uncertainty, wrong, groups, [accepted.mean()]).by_group
np.testing.assert_allclose(found["risk"], risk, atol=1e-9)

# %% [markdown]
# For each group with at least 20 rows, we measure how far its risk is from the overall risk. The
# **gap** is the mean of these distances. Here HUQ-MD reviews a fixed share of each test set.

# %% Draw the change in the gap tags=["hide-input"]
changes = {one.title: one.gap_change("HUQ-MD") for one in cases}
if changes:
    _, ax = plt.subplots(figsize=(6.2, 0.9 + 0.36 * len(changes)))
    plot_intervals(changes, method="HUQ-MD", seeds=True, ax=ax)
    ax.xaxis.set_major_formatter(lambda value, _: f"{100 * value:+g}" if value else "0")
    ax.set_xlabel("Change in the gap (percentage points)")
    show(
        ax,
        alt="For each training set and test set, an interval for the change in the gap.",
        caption=f"""Below zero, reviewing {review:.0%} of the rows narrows the gap. Each row names
        {model.family}'s training set, and then its test set. Each tick is one seed. A dot is hollow
        if its 95% interval includes zero, or if it rests on one model.""",
    )
if shipped:
    narrower = [title for title, change in changes.items() if change.verdict == "held"]
    say(f"""
        **Review cannot be relied on to treat the groups more equally.** The gap narrows
        significantly in only {len(narrower)} of these {len(changes)} cases, and even there the
        cause may be that all risks have moved closer to zero. It can also widen.
    """)
    widens = any(change.low > 0 for change in changes.values())
    claim(len(narrower) < len(changes) / 2 and widens, "The gap seldom narrows, and can widen.")

# %% [markdown]
# ## Does the aleatoric score find split votes?
#
# If an [aleatoric score](aleatoric_epistemic.ipynb#two-reasons-to-be-wrong) finds ambiguous texts,
# SR should be high where HateXplain's three raters disagreed, and MD should not be. We measure each
# score's ROC-AUC for telling split votes from unanimous ones. Guessing would give 0.5.

# %%
if has_votes := dataset == "hatexplain":
    votes = np.stack(model[0].table()["votes"])  # test rows x classes
    split = votes.max(axis=1) < votes.sum(axis=1)
    by_hand = np.mean([roc_auc_score(split, scores) for scores in model.scores("SR")])

    aucs = chapter.split_vote_aucs(model, ["SR", "Entropy", "MD", "DDU", "RDE"])
    np.testing.assert_allclose(by_hand, aucs["SR"]["all posts"].estimate)

# %% Show the AUCs tags=["hide-input"]
if has_votes:
    cells = pd.DataFrame(aucs).T.map(
        lambda auc: f"{auc.estimate:.2f} [{auc.low:.2f}, {auc.high:.2f}]"
    )
    table(cells.rename_axis("score"))
    say(f"""
        The raters split on {split.mean():.0%} of the posts ({model.describe()}). Each of the last
        three columns uses only the posts whose majority label is that class, so that a score gets
        no credit for recognising the class.
    """)
else:
    say("This section needs a run on HateXplain.")
if shipped:
    sr, md = aucs["SR"]["all posts"], aucs["MD"]["all posts"]
    lead = paired_difference(sr, md)
    say(f"""
        **With MiniLM, the premise is only partly true.** SR finds the split votes better than MD
        does, by {lead:+.3f}. But its AUC is weak, and MD's is also above chance, so the two scores
        partly measure the same thing. Three votes are a noisy measure of ambiguity, so no score
        could reach an AUC of 1.
    """)
    claim(lead.low > 0 and md.low > 0.5, "SR finds split votes best, but MD finds them too.")

# %% [markdown]
# ## Take-aways
#
# - Review does not remove a bias. Count who waits, as well as who is wrongly flagged.
# - Audit the *accepted* rows by group. `review_by_group` needs only scores, errors and groups. You
#   can also choose a threshold that
#   [limits every group's risk](guarantee.ipynb#a-promise-for-every-group).
#
# Next: [better scores](better_scores.ipynb).
#
# ## Exercises
#
# **1.** Suppose that every post about any group went to review. What share of the test rows would
# that be, and what share of the model's errors would it catch?

# %% tags=["solution"]
own = ReviewCase(model, "test", review)
named = own.rows.groups.any(axis=1).to_numpy()
say(f"""
    This rule reviews {named.mean():.0%} of the rows, and catches
    {own.errors[:, named].sum() / own.errors.sum():.0%} of the errors. No post about a group is then
    flagged without review, but every such post must wait.
""")

# %% [markdown]
# **2.** An epistemic score is high for whatever is rare in the training rows. Does MD alone send
# more harmless posts to review if they are about a group?

# %% tags=["solution"]
by_md = own.harmless_shares(own.reviewed("MD"))
if NO_GROUP in by_md:
    say(f"""
        MD reviews {by_md[ANY_GROUP].estimate:.0%} of the harmless test rows that are about a group,
        and {by_md[NO_GROUP].estimate:.0%} of the other harmless rows. The difference, with
        its 95% interval, is
        {paired_difference(by_md[ANY_GROUP], by_md[NO_GROUP]):+.1%}.
    """)
else:
    say("Every row of this data set is about some group, so there is nothing to compare.")
