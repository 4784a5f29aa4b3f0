# %% [markdown]
# # Who gets sent to review
#
# **If a biased model hands its doubtful cases to a person, does that remove the bias?**
#
# For our models it does not. With SR or HUQ-MD, most false alarms never reach a person, and
# harmless posts about a group wait for review more often than other harmless posts.
#
# Neither paper asks this question, but a moderator who uses both must. One may hope that a model is
# unsure exactly where it is unfair. Jones et al. (2021) found that abstaining can instead widen the
# gaps between groups. After this chapter you can measure which of the two happens for your own
# model. We also use HateXplain's votes to test the premise of HUQ. Allow 25 minutes; the code runs
# in under a minute.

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

from huq_utils import SelectiveClassifier, load_experiment, review_by_group
from huq_utils.chapters import bias_review as chapter
from huq_utils.chapters.bias_models import plot_shares_by_group
from huq_utils.chapters.bias_review import ANY_GROUP, NO_GROUP, ReviewCase
from huq_utils.chapters.notebook import claim, listed, say, show, table
from huq_utils.chapters.paper_sets import OTHER_RECORDS
from huq_utils.chapters.plan import describe_missing
from huq_utils.experiments.methods import has_method
from huq_utils.metrics import Differences, paired_difference
from huq_utils.metrics.bias import identity_name
from huq_utils.plots import plot_intervals, use_book_style

use_book_style()
shipped = (dataset, probe, review, profile, records) == ("hatexplain", "test", 0.2, "laptop", "")

# %% [markdown]
# ## Whose harmless posts wait for a person?
#
# We use MiniLM, trained with five seeds on the three classes of
# [HateXplain](bias_models.ipynb#whose-harmless-posts-are-flagged). It *flags* a post if it predicts
# "offensive" or "hate speech". Three uncertainty scores can choose the posts to review: the softmax
# response (SR), HUQ-MD, and [HUQ-Opinion](better_scores.ipynb), which also consults a model of word
# counts. As in real use, each score's threshold is fixed beforehand on the validation rows.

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
    plot_shares_by_group(waiting, "Harmless rows that are sent to review"),
    alt="For each group, the share of its harmless rows that each score sends to review, with "
    "intervals.",
    caption=f"""Each score reviews {review:.0%} of the validation rows. If review fell evenly, every
    group would have the same share. The lines are 95% intervals for new test rows, and for new
    seeds if there are several. Groups with under 10 harmless rows are left out.
    {model.describe(probe)}.""",
)
if shipped:
    waits = pd.DataFrame(waiting).map(lambda share: share.estimate)
    about, other = waits.loc[ANY_GROUP], waits.loc[NO_GROUP]
    say(f"""
        **Under all three scores, a harmless post waits more often if it is about a group.** SR
        reviews {about["SR"]:.0%} of those posts, and {other["SR"]:.0%} of the harmless posts that
        are about none of the ten groups. HUQ-MD's shares are {about["HUQ-MD"]:.0%} and
        {other["HUQ-MD"]:.0%}, and HUQ-Opinion's are {about["HUQ-Opinion"]:.0%} and
        {other["HUQ-Opinion"]:.0%}. All three differences are clear: their 95% intervals, which
        allow for new posts and new seeds, exclude zero.
    """)
    for shares in waiting.values():
        claim(paired_difference(shares[ANY_GROUP], shares[NO_GROUP]).low > 0, "They wait more.")
    claim(len(model) == 5, "There are five seeds on HateXplain.")
say(describe_missing(records, profile, dataset=dataset))

# %% [markdown]
# ## Which false alarms does nobody see?
#
# A false alarm that goes to review can be corrected. The first column of the table gives the share
# of harmless rows that the model flags. The other columns give the share that is flagged *and not
# reviewed* under each score.

# %% Show the false alarms tags=["hide-input"]
shares = pd.DataFrame({"no review": flagged} | unseen).map(lambda share: share.estimate)
table(
    shares.map("{:.0%}".format).rename(identity_name).rename_axis(f"{model.family}: false alarms")
)
if shipped:
    about, african = shares.loc[ANY_GROUP], shares.loc["African"]
    say(f"""
        **With SR or HUQ-MD, most false alarms never reach a person.** The model flags
        {about["no review"]:.0%} of the harmless posts about a group. After review,
        {about["HUQ-MD"]:.0%} of all harmless posts about a group are still flagged if HUQ-MD
        chooses what to review, and {about["HUQ-Opinion"]:.0%} if HUQ-Opinion does. In the group
        African, every score leaves at least {african.min():.0%} of the harmless posts flagged.
        Those mistakes are not among the posts that the model is least sure of, so nobody reviews
        them.
    """)
    claim(about[["SR", "HUQ-MD"]].min() > about["no review"] / 2, "Most false alarms stay unseen.")
    claim(african.min() > african["no review"] / 2, "No score sees most of that group's.")

# %% [markdown]
# The [templates](bias_models.ipynb#a-controlled-experiment) let us look for such false alarms in
# sentences that differ only in the identity term. For each model that was scored on them, the table
# names the terms whose harmless sentences are most often flagged and not reviewed under HUQ-MD.

# %% Show the terms tags=["hide-input"]
cases = chapter.review_cases(review, profile, records=records)
by_term = {
    c.experiment.title: c.unseen_false_alarms("HUQ-MD") for c in cases if c.split == "templates"
}
worst = {
    title: {
        "worst terms": listed(
            f"{term} ({x:.0%})" for term, x in terms.nlargest(3).items() if x > 0
        ),
        "median term": f"{terms.median():.0%}",
    }
    for title, terms in by_term.items()
}
table(pd.DataFrame(worst).T.rename_axis(f"{model.family}, trained on"), prose=True)
if shipped:
    say("""
        For every training set, the unseen false alarms gather on a few terms, and words for sexual
        orientation are among the worst.
    """)
    for terms in by_term.values():
        claim(terms.max() > 5 * terms.median(), "Unseen false alarms gather on a few terms.")
        claim(terms.idxmax() in ("gay", "homosexual", "heterosexual"), "Orientation comes first.")

# %% [markdown]
# ## Should HUQ-Opinion be the default?
#
# HUQ-Opinion [finds more errors than HUQ-MD](better_scores.ipynb), but its word model may treat
# identity terms as signs of toxicity. So we set a rule before the experiment. It concerns harmless
# comments that name an identity. To become the package's default, a score must not review a clearly
# larger share of them than HUQ-MD does. The table gives the share of such comments that HUQ-Opinion
# reviews, minus HUQ-MD's share. A review is *needless* if the model had rightly passed the comment.
# Templates and HateCheck are [*probes*](bias_models.ipynb#a-controlled-experiment): test sets of
# constructed sentences.

# %%
extra, needless = Differences(), Differences()
for one in cases if "HUQ-Opinion" in methods else []:
    if one.split != "test" or one.experiment.dataset == dataset:
        extra[one.title] = one.extra_reviews("HUQ-Opinion", "HUQ-MD")
        needless[one.title] = one.extra_reviews("HUQ-Opinion", "HUQ-MD", needless=True)

# %% Show the extra reviews tags=["hide-input"]
if extra:
    columns = {"extra reviews": extra.formatted(), "extra needless reviews": needless.formatted()}
    table(pd.DataFrame(columns).rename_axis(f"{model.family}, training set: test set"))
else:
    say("This comparison needs records with probes and word margins.")
if shipped:
    fresh = [title for title in extra if title.startswith(model.title)]
    on_posts, on_templates, _ = (extra[title] for title in fresh)
    say(f"""
        **HUQ-Opinion fails the rule, so it is not the default.** For the models trained on ToxiGen,
        it reviews clearly more of these comments on both probes. By our estimates, most of those
        extra reviews catch a false alarm. However, we looked at that only after seeing the result,
        so we keep to our rule.

        **On HateXplain, which played no part in that decision, HUQ-Opinion passes the rule.** On
        the real posts it reviews about as many of these comments as HUQ-MD does: the difference is
        {on_posts:+.1%}. On the templates it reviews clearly fewer, and on all three test sets it
        makes clearly fewer needless reviews. So the harm depends on the training set. A default
        must be safe on data that we have not seen, and HUQ-Opinion therefore stays an option.
    """)
    for title in ("ToxiGen: Templates", "ToxiGen: HateCheck"):
        claim(title in extra.worse, f"More harmless comments go to review: {title}.")
        claim(needless[title].estimate < extra[title].estimate / 2, "Most catch a false alarm.")
    claim(not set(fresh) & set(extra.worse), "HUQ-Opinion passes the rule on HateXplain.")
    claim(on_templates.high < 0 < on_posts.high, "It reviews fewer templates, and as many posts.")
    claim(all(needless[title].high < 0 for title in fresh), "There are fewer needless reviews.")
claim(SelectiveClassifier().method != "HUQ-Opinion", "HUQ-Opinion is not the default.")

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
# **gap** is the mean of these distances. It counts misses too, so it need not follow the false
# alarms above. The figure shows how review by HUQ-MD changes the gap, for each model that was
# scored on the probes. Here HUQ-MD reviews a fixed share of each test set.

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
        **Review cannot be relied on to treat the groups more equally.** The gap clearly narrows in
        only {len(narrower)} of these {len(changes)} cases, and even there the cause may be that all
        risks have moved closer to zero. For the models trained on HateXplain, the gap hardly
        changes on the real posts, and it clearly widens on HateCheck.
    """)
    on_posts, _, on_hatecheck = (changes[title] for title in fresh)
    claim(0 < len(narrower) < len(changes) / 2, "The gap clearly narrows in a minority of cases.")
    claim(abs(on_posts.estimate) < 0.005, "The gap hardly changes on the real posts.")
    claim(on_hatecheck.low > 0, "The gap widens on HateCheck.")

# %% [markdown]
# ## Does the aleatoric score find split votes?
#
# HUQ rests on a premise: an [aleatoric score](aleatoric_epistemic.ipynb) such as SR finds the texts
# that are ambiguous, and an epistemic score such as MD finds the texts that are unfamiliar. If that
# is true, SR should be high where HateXplain's three raters disagreed, and MD should not be. We
# measure this by the ROC-AUC of each score for telling split votes from unanimous ones. An AUC of
# 0.5 means that the score knows nothing about the votes.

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
    sr, md = aucs["SR"], aucs["MD"]
    lead = {posts: paired_difference(sr[posts], md[posts]) for posts in sr}
    sr_rows, md_rows = (pd.DataFrame(model.scores(name).T) for name in ("SR", "MD"))
    alike = sr_rows.corrwith(md_rows, method="spearman").mean()
    say(f"""
        **With MiniLM, the premise is only partly true.** SR finds the split votes better than MD
        does: its AUC is higher by {lead["all posts"]:+.3f}. But an AUC of
        {sr["all posts"].estimate:.2f} is weak, and MD's {md["all posts"].estimate:.2f} is also
        above chance. Among the offensive and the hateful posts, the two scores do about equally
        well. So the two scores partly measure the same thing. Their mean rank correlation is
        {alike:.2f}. Keep in mind that three votes are a noisy measure of ambiguity, so no score
        could reach an AUC of 1.
    """)
    claim(lead["all posts"].low > 0 and sr["all posts"].high < 0.7, "SR leads, but it is weak.")
    claim(md["all posts"].low > 0.5 and alike > 0.5, "MD also finds split votes.")
    claim(
        max(abs(lead[c].estimate) for c in model[0].label_names[1:]) < 0.02, "Elsewhere they tie."
    )

# %% [markdown]
# ## Take-aways
#
# - Review does not remove a bias. With SR or HUQ-MD, most of our model's false alarms never reach a
#   person.
# - Count who waits, as well as who is wrongly flagged. Waiting more often is unequal treatment too.
# - On HateXplain, SR finds the raters' disagreement only a little better than MD.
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
