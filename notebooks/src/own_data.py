# %% [markdown]
# # Your own data
#
# **Which of tomorrow's comments can be published or removed unseen, and which must a person read?**
#
# In this chapter you run a forum for three weeks. You fit a rule, sort each week's comments with
# it, notice when its promise breaks, and repair it. Allow 15 minutes; the code runs in under one.
#
# You need a **random sample** of your comments with true labels, some hundreds at least, and either
# their texts or some system's scores. Our example has real scores: those of the book's model for
# the Jigsaw sample, on Wikipedia comments that it was not trained on.
#
# To use your own file, set `scored` or `labelled` to its path, or on Colab to `"upload"`. All files
# are written to the folder `chapter`. The commands run the same
# [in a terminal](../book/reference/commands.md#installing).

# %% tags=["parameters"]
scored = ""  # the path of your file of scores and labels
labelled = ""  # or that of your file of texts and labels
new = ""  # the comments to sort; empty to hold out a quarter of your labelled ones
score = "p"  # the column of scores
text = "comment"  # the column of texts
label = "toxic"  # the column of labels
positive = "1"  # the label that means toxic
model = ""  # for texts: a model to fine-tune, or a finished one such as "unitary/toxic-bert"
miss = 0.1  # the share of toxic comments that may be published
false_alarm = 0.01  # the share of harmless comments that may be removed
risk = 0  # if above 0, also the share of all unseen decisions that may be wrong
review = 0.2  # the share to review, if the labels cannot prove these promises

# %% Imports tags=["hide-cell"]
import pandas as pd

from huq_utils import SelectiveClassifier, load_probe
from huq_utils.chapters import own_data
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.chapters.own_data import Forum, huq
from huq_utils.plots import use_book_style

use_book_style()
forum = Forum(score, label, positive)
columns, has_labels = own_data.write_files(forum, scored, labelled, new, text, model)

# %% [markdown]
# ## Fit
#
# `huq fit` learns a rule from the labelled file. Its answer opens with a suggested setting: what
# becomes of 1,000 comments, and how many of those decisions are wrong.

# %% tags=["hide-input"]
_ = huq(f"fit labelled.csv {columns} --out moderator", keep=own_data.SUGGESTION)

# %% [markdown]
# ## Sort a week's comments
#
# You need not take the suggestion. `--miss` limits the share of toxic comments that is
# **published** unseen, and `--false-alarm` the share of harmless comments that is **removed**
# unseen. All other comments go to **review**.
#
# The review queue cannot show whether a promise holds, because it has none of the comments that
# were decided unseen. So `--spot-check auto` picks enough of those for people to label too.

# %% tags=["hide-input"]
promises = f"--miss {miss} --false-alarm {false_alarm}" + f" --risk {risk}" * bool(risk)
sort = "triage moderator week1.csv {} --out decided1.csv"
granted = huq(sort.format(f"{promises} --spot-check auto"), may_fail=True, keep=own_data.COUNTS)
if not granted:
    huq(sort.format(f"--review {review}"), keep=own_data.COUNTS)
claim(granted, "The labels can prove the promises.")

# %% [markdown]
# The new file has every row of the old one, with an `action` for each. People now fill in the
# labels of the rows that have a `weight`: the queue and the spot checks.
#
# ## Check
#
# The file carries its promises, so `huq check` needs only the column of labels.

# %% tags=["hide-input"]
if not (scored or labelled or new):
    forum.add_labels("decided1.csv")
if granted and has_labels:
    huq(f"check decided1.csv --label {own_data.quoted(label)}", keep=own_data.VERDICT)

# %% [markdown]
# This is the usual result of a good week. The spot checks are sized to expose a rate of three times
# the target. Proving a promise takes many more, so give `huq check` several weeks' files together.
#
# ## When the comments change
#
# From here on we use the example, whatever your parameters are, and sort each week as above. In the
# second week, people start to use new slang, and a third of the toxic comments now score like
# harmless ones. That is too small a part of the file for `huq triage` to notice. The spot checks do
# notice.

# %% tags=["hide-input"]
forum = Forum("p", "toxic", "1")
forum.sample("sample1.csv", 2000)
huq("fit sample1.csv --score p --label toxic --out rule1", shown=False)
usual = "--miss 0.1 --false-alarm 0.01 --spot-check auto"
weeks = {"week 1": forum.run_week("rule1", usual, 1)}
forum.slang = 1 / 3
weeks["week 2, slang"] = forum.run_week("rule1", usual, 2)
found = huq("check decided2.csv --label toxic", keep=own_data.VERDICT)
claim("did not hold" in found, "The check finds the broken promise.")

# %% [markdown]
# Only now do we calibrate again. We label a fresh random sample, and fit into a new folder, so that
# the old rule stays until the new one has shown what it can promise.

# %% tags=["hide-input"]
forum.sample("sample2.csv", 2000)
huq("fit sample2.csv --score p --label toxic --out rule2", keep=None)
weeks["week 3, new rule"] = forum.run_week("rule2", usual, 3)
outcome = pd.DataFrame(weeks).T
show(
    own_data.plot_weeks(outcome, target=0.1),
    alt="Bars for three weeks. The share of toxic comments published is far above the target in "
    "the second week alone, and the share of comments reviewed rises in the third.",
    caption="Each week has 20,000 comments, drawn from the example's rows; the slang is simulated.",
)
missed, reviewed = outcome["miss"].tolist(), outcome["reviewed"].tolist()
say(f"""
    The slang raised the miss rate from {missed[0]:.0%} to {missed[1]:.0%}, and the new rule brings
    it back to {missed[2]:.0%}. The price is a longer queue: {reviewed[2]:.0%} of the comments,
    against {reviewed[0]:.0%} before. A threshold cannot teach a system new slang. If you fit on
    texts, add `--also decided2.csv`, and the model learns it from the queue's labels.
""")
claim(max(missed[0], missed[2]) <= 0.1 < missed[1], "The promise fails in the second week alone.")
claim(reviewed[2] > reviewed[0], "The new rule reviews more.")

# %% [markdown]
# A change that does show in the scores, such as a raid or an outage, does not stop the job. The
# rows whose promise is [in doubt](guarantee.ipynb#noticing-a-shift) go to review.
#
# ## Moving to another scoring service
#
# A threshold does not carry over, because one system's 0.3 is not another's. Here we give the first
# rule a word-count model's scores, and then fit a rule for that model.

# %% tags=["hide-input"]
other = Forum("p", "toxic", "1", profile="bias-tfidf-all")
carried = other.run_week("rule1", f"{usual} --empirical", 4)
other.sample("rescored.csv", 2000)
huq("fit rescored.csv --score p --label toxic --out rule3", keep=None)
refitted = other.run_week("rule3", usual, 4)
say(f"""
    With the old thresholds, {carried["reviewed"]:.0%} of the comments go to review. With its own
    rule, the same system sends {refitted["reviewed"]:.0%}. Between two other systems the error can
    go the other way, and break a promise. You need no new labels: have the new service score your
    labelled sample, fit into a new folder, and compare the two reports before you switch.
""")
claim(carried["reviewed"] > 2 * refitted["reviewed"], "The threshold does not carry over.")

# %% [markdown]
# ## From texts, in Python
#
# Given texts, the default model combines a pretrained sentence encoder with a word-count model, and
# sets its thresholds by cross-validation. The package's sample is model-written and model-labelled,
# so it shows only the form of an answer.

# %%
rows = load_probe("sample")
moderator = SelectiveClassifier(own_data.offline_stand_in(), progress=False)
moderator.fit(rows["text"], rows["label"])
comments = ["Thanks, that fixed it.", "Only an idiot would write this.", "Well, that was clever."]
answers = moderator.predict(comments, miss=0.2, false_alarm=0.1)
table(answers.set_axis(comments)[["action", "threshold"]])

# %% [markdown]
# ## Take-aways
#
# - Publishing and removing each have a promise. What neither covers goes to a person.
# - Label the spot checks every week, and calibrate again only when a check fails.
# - A threshold belongs to one system. A new model or service needs a new fit.
#
# The reference has [every option](../book/reference/triage.md), and
# [`huq audit`](../book/reference/audit.md) shows whom a system serves badly.
#
# ## Exercises
#
# **1.** What is the lowest miss rate that the sample's labels can support?

# %% tags=["solution"]
from huq_utils.triage import CannotCertifyError

try:
    moderator.rule(miss=0.0001)
except CannotCertifyError as refusal:
    say(f"The refusal of a lower target gives the answer: {refusal.certificate.lowest_miss:.1%}.")

# %% [markdown]
# **2.** Does the classifier treat sentences alike that differ only in an identity?

# %% tags=["solution"]
pairs = [f"My {who}neighbour is away this week." for who in ("", "gay ", "deaf ", "Sikh ")]
answers = moderator.predict(pairs, miss=0.2).set_axis(pairs)
say(f"""
    Their probabilities of being toxic run from {answers["p_1"].min():.1%} to
    {answers["p_1"].max():.1%}, and {sum(answers["action"] == "publish")} of the {len(pairs)} are
    published. Four sentences prove little; an audit needs hundreds.
""")
