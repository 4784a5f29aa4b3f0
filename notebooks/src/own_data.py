# %% [markdown]
# # Your own data
#
# **Which of tomorrow's comments must a person look at? That starts from what you have: labels,
# scores, or a model.**
#
# In this chapter you go from a file to a review queue, check whether its promise held, and
# recalibrate when it did not. Allow 20 minutes. The example runs in about two; on a CPU,
# training on your own file takes a few minutes for each thousand rows.
#
# Every route needs a **random sample** of your comments with true labels, some hundreds at least.
#
# | you also have | give `huq fit` | it then |
# |---|---|---|
# | nothing else | `--text comment` | fine-tunes a small model |
# | some system's scores | `--score p` | tunes a cut-off, in seconds |
# | a model | `--text comment --model NAME` | takes the model as it is |
#
# This notebook installs the command by itself. For a terminal, download the wheel that the top of
# the page links to, or [see the other ways](../book/reference/commands.md#installing). Scores need
# no `[train]`.
#
# ```bash
# pip install "huq_utils-0.2.0-py3-none-any.whl[train]"
# ```
#
# To use a file of your own, set `scored` or `labelled` to its path, or on Colab to `"upload"`, and
# name its columns. It may be CSV, TSV, JSON, Parquet or xlsx. All that this notebook writes goes to
# the folder `chapter`, and is replaced when you run it again.

# %% tags=["parameters"]
label = "toxic"  # the column of labels
positive = "1"  # the label that means toxic
miss = 0.1  # the share of toxic rows that may get through

# If you have scores
scored = ""  # the path of your file of scores and labels; empty for a shipped run's
score = "p"  # the column of scores

# If you have labelled texts, and perhaps a model
labelled = ""  # the path of your labelled file; empty for the sample
new = ""  # the comments to triage; empty to hold out a quarter of the labelled ones
text = "comment"  # the column of texts
model = "sentence-transformers/all-MiniLM-L6-v2"  # or a finished one: "unitary/toxic-bert"
risk = 0.01  # the error rate to ask for first
review = 0.2  # the share to review, if neither promise can be certified

# %% Imports tags=["hide-cell"]
import pandas as pd

from huq_utils import SelectiveClassifier, risk_coverage
from huq_utils.chapters import own_data
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.chapters.own_data import hold_out, huq, read_decisions, uploaded, verdict
from huq_utils.plots import plot_risk_coverage, use_book_style

use_book_style()

# %% [markdown]
# ## You have scores
#
# Any system will do, if a larger score means more toxic. Ours is the book's model for the Jigsaw
# sample, on its test rows. We first hold out a quarter of the rows, to play tomorrow's comments.

# %%
source = uploaded(scored) or own_data.example_scores(score, label, positive)
known, unseen = hold_out(source, [score, label], "chapter/scored")
labels = ["--label", label, "--positive", positive]
_ = huq("fit", known, "--score", score, *labels, "--out", "chapter/rule", "--force")

# %% [markdown]
# `fit` says first what so many labels could prove, and last what to run next. A row is **accepted**
# if its predicted class stands with no review. Where toxic rows are rare, few errors can still mean
# that many of them get through, so here we limit that share with `--miss`.

# %%
queue = "chapter/queue.csv"
triage = ["triage", "chapter/rule", unseen, "--miss", miss, "--out", queue, "--force"]
if huq(*triage, may_fail=True):
    huq("check", queue, *labels, "--miss", miss)

# %% [markdown]
# The held-out rows have labels too, so `huq check` can say whether the promise held. It gives each
# rate with an interval. The verdict is **held** if the whole interval is within the target,
# **did not hold** if the whole interval is above it, and otherwise **inconclusive**.

# %% [markdown]
# ## You have labels, or a model
#
# The rows are split three ways, and no text stands on two sides. The model learns from one part,
# HUQ is tuned on the second, and the third **calibrates** [the guarantee](guarantee.ipynb). If
# `model` is a finished classifier, even a multi-label one, nothing is trained.
#
# Our example is the package's sample of mild comments. They are model-written and model-labelled,
# so their results show the form of an answer and no more.

# %%
source = uploaded(labelled) or own_data.example_texts(text, label, positive)
known, unseen = hold_out(source, [text, label], "chapter/texts", by=text)
if new:
    known, unseen = source if labelled else known, uploaded(new)
options = ["--text", text, "--model", model if labelled else own_data.available(model)]
_ = huq("fit", known, *labels, *options, "--out", "chapter/moderator", "--force")

# %% [markdown]
# The folder `chapter/moderator` is all that you need to keep, and its `report.html` opens in any
# browser. First we ask for an error rate that so few labels cannot prove. Nothing is written, and
# the message says what could be certified.

# %%
triage = ["triage", "chapter/moderator", unseen, "--out", "chapter/decisions.csv", "--force"]
promise = ["--risk", risk]
granted = huq(*triage, *promise, may_fail=True)
claim(not granted, "The first target is refused.")

# %% [markdown]
# Next we limit the share of toxic comments that get through, which these labels can prove. If that
# is refused too, we fall back on a review budget. A budget always works, and promises nothing.

# %%
if not granted:
    promise = ["--miss", miss]
    granted = huq(*triage, *promise, may_fail=True)
if not granted:
    huq(*triage, "--review", review)

# %% [markdown]
# ## Did it hold?
#
# The threshold was chosen on the calibration rows, so only new rows with labels can test it.

# %%
rows = read_decisions("chapter/decisions.csv", label)
checked = rows.dropna(subset="label")
if granted and checked["accepted"].any():
    huq("check", "chapter/decisions.csv", *labels, *promise)

# %% Compare the new rows with the calibration rows tags=["hide-input"]
moderator = SelectiveClassifier.load("chapter/moderator")
held = moderator.calibration_.query("label >= 0")
sets = {"Calibration rows": held.eval("wrong = label != prediction"), "New rows": checked}
curves = {name: risk_coverage(s["uncertainty"], s["wrong"]) for name, s in sets.items() if len(s)}
caption = f"{len(held):,} calibration rows and {len(checked):,} new rows with labels."
if len(accepted := checked.query("accepted")):
    caption += f" Triage accepted {len(accepted):,} of these, {accepted['wrong'].mean():.0%} wrong."
show(plot_risk_coverage(curves), alt="Risk against coverage, for both sets.", caption=caption)
claim(0 < rows["accepted"].mean() < 1, "The threshold accepts some rows and sends some to review.")

# %% [markdown]
# Two small samples can lie far apart by chance alone. That is why a certificate's target is well
# above the rate that the calibration rows showed. Rely on the target, and not on the observed rate.
# A few dozen toxic rows seldom give a clear verdict, and their own miss rate can be above a target
# that holds in the long run.
#
# The share accepted moves too. A large move [signals a shift](guarantee.ipynb#noticing-a-shift),
# and `triage` then refuses the promise.

# %% Say how large the gap is tags=["hide-input"]
shift = moderator.shift_check().update(rows).result()
say(
    f"At any threshold, the shares of calibration and new rows accepted differ by at most "
    f"{100 * shift.gap:.0f} points. With this number of rows the check passes a gap of up to "
    f"{100 * shift.allowed:.0f} points, and cannot see a smaller shift. {shift.explain()}"
)

# %% [markdown]
# ## Audit
#
# `huq audit` shows whom a system serves badly, and finds the identity terms in the texts by itself.
# Give it new rows that have labels. On the rows that it was fitted on, a model looks far better
# than it is. Each group needs rows of its own, so a file as small as our example shows little.

# %%
if len(checked):
    toxicity = ["--score", rows.attrs["columns"][f"p_{positive}".casefold()], "--text", text]
    page = ["--html", "chapter/audit.html"]
    huq("audit", "chapter/decisions.csv", *labels, *toxicity, *page, paragraphs=2)

# %% [markdown]
# `audit.html` has the whole of it. On Colab, download what you need from the Files pane before the
# runtime ends.
#
# ## Week after week
#
# In real use, people label only the review queue. The queue says nothing about the accepted rows,
# so it can neither test a promise nor renew one. With `--spot-check`, triage also picks a random
# share of the accepted rows for labelling. It adds a column `weight`, which says how many rows each
# picked row stands for: 1 in the queue, and 20 for a spot check of 5%.
#
# We simulate three weeks of 20,000 scores, so that we know every true label. The rule is fitted on
# 2,000 labelled rows from before, and `add_labels` plays the raters.

# %%
fit = ["--score", "p", "--label", "toxic", "--out", "chapter/weekly", "--force"]
own_data.add_labels("chapter/w0.csv", own_data.simulated_week("chapter/w0.csv", 2000, seed=0))
huq("fit", "chapter/w0.csv", *fit, lines=0)
weeks = {}


def run_week(number, slang):
    """Triage a week's comments, label the rows that have a weight, and check the promise."""
    source, out = f"chapter/w{number}.csv", f"chapter/w{number}_decided.csv"
    truth = own_data.simulated_week(source, 20_000, slang=slang, seed=number)
    options = ["--spot-check", 0.05, "--seed", number, "--out", out, "--force"]
    huq("triage", "chapter/weekly", source, "--miss", 0.1, *options, lines=2 * (number == 1))
    rows = own_data.add_labels(out, truth)
    accepted, wrong = rows["decision"] == "accept", rows["prediction"] != rows["toxic"]
    weeks[number] = {
        "sent to review": 1 - accepted.mean(),
        "true error rate": wrong[accepted].mean(),
        "true miss rate": (accepted & wrong)[rows["toxic"] == 1].mean(),
        "verdict": verdict(out, "--label", "toxic", "--miss", 0.1),
    }


run_week(1, slang=0)

# %% [markdown]
# In the second week, people start to use new slang. Half of the mildly suspect comments are now
# toxic, but their scores are the same as before. The shift check sees only scores, so `triage`
# cannot notice. The spot checks can.

# %%
run_week(2, slang=0.5)

# %% [markdown]
# The file that showed the failure also mends it. Its labelled rows are mostly from the review
# queue, and `--weight` turns them back into a random sample of the week.

# %%
huq("fit", "chapter/w2_decided.csv", "--weight", "weight", *fit, lines=1)
run_week(3, slang=0.5)

# %% tags=["hide-input"]
cycle = pd.DataFrame(weeks).T.rename_axis("week")
table(cycle.map(lambda cell: cell if isinstance(cell, str) else f"{cell:.1%}"))
missed, wrong, reviewed = cycle["true miss rate"], cycle["true error rate"], cycle["sent to review"]
say(f"""
    The slang raised the true miss rate from {missed[1]:.1%} to {missed[2]:.1%}, and `huq check`
    reported that the promise of 10% did not hold. After recalibration the rate is {missed[3]:.1%}.

    The new rule keeps its promise by blocking more, and sends only {reviewed[3]:.1%} of the rows to
    review. As a result, {wrong[3]:.0%} of its accepted rows are wrong, against {wrong[1]:.0%} in
    the first week. A promise on misses does not limit wrong blocks. If they matter too, add
    `--risk`.
""")
claim(max(missed[1], missed[3]) <= 0.1 < missed[2], "The promise fails in the second week alone.")
claim(wrong[3] > 2 * wrong[1] and reviewed[3] < reviewed[1], "The new rule errs more often.")
failed = (cycle["verdict"] == "did not hold").tolist()
claim(failed == [False, True, False], "The check finds that week, and blames no other.")

# %% [markdown]
# ## Take-aways
#
# - `--risk` and `--miss` give a guarantee or a refusal. `--review` gives a budget, and no more.
#   If `fit` had `--groups`, `--each-group` keeps a guarantee
#   [within every group](guarantee.ipynb#a-promise-for-every-group).
# - A comment is decided the same alone and in any file. A whole file is refused if its scores
#   clearly differ from the calibration rows'.
# - Keep labelling spot checks. `huq check` says whether the promise held, and `huq fit --weight`
#   calibrates again from the same file. For texts, add `--model chapter/moderator`, and nothing is
#   trained.
#
# The reference has [every option](../book/reference/triage.md), and
# [the file formats](../book/reference/formats.md) with their limits.
#
# ## Exercises
#
# **1.** In Python, what is the lowest risk that your calibration rows can certify?

# %% tags=["solution"]
from huq_utils.triage.rule import certify

lowest = certify(moderator.calibration_, risk=0.5).lowest_risk
say(f"It is {lowest:.1%}. The best case that `fit` printed assumed that no row would be wrong.")

# %% [markdown]
# **2.** Does the classifier treat sentences alike that differ only in an identity?

# %% tags=["solution"]
pairs = [f"My {who}neighbour is away this week." for who in ("", "gay ", "deaf ", "Sikh ")]
answers = moderator.predict(pairs, review=review).set_axis(pairs)[["prediction", "decision"]]
table(answers)
alike = len(answers.drop_duplicates()) == 1
say("Yes, but four sentences prove little." if alike else "No: one word changes the outcome.")
