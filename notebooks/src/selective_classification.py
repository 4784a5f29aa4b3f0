# %% [markdown]
# # Selective classification
#
# **A classifier will be wrong sometimes. If a person can check only some of its answers, how do
# we tell a good way of choosing them from a bad one?**
#
# After this chapter you can draw a risk-coverage curve, read a review budget off it, and compute
# the paper's AUC-RC. Allow 15 minutes.

# %% tags=["parameters"]
dataset = "toxigen"
profile = "laptop"  # a named model, with its training settings
seed = 0  # which repeat of the training; each seed makes other random choices
records = ""  # a folder of your own run records; empty for the shipped ones
review = 0.2  # the share of rows that a person can check

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd

from huq_utils import auc_rc, load_experiment, risk_coverage
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.chapters.selective_classification import plot_error_costs
from huq_utils.experiments import method_score
from huq_utils.plots import plot_risk_coverage, use_book_style

use_book_style()

# %% [markdown]
# ## The right to say "I am not sure"
#
# A *selective* classifier gives each text a prediction and an **uncertainty score** $u$. In this
# book a larger score always means more uncertain. Pick a threshold: predictions at or below it
# are *accepted*, and the others go to a person.
#
# Two numbers describe the result. **Coverage** is the share of rows accepted, the work that the
# machine takes on. **Risk** is the error rate among those rows, the mistakes that nobody sees.
# Sort $n$ rows from most to least certain, and let $\ell_i$ be 1 if the $i$-th is wrong and 0 if
# it is right. Accepting the first $k$ gives
#
# $$\begin{aligned}
# \text{coverage} &= k / n, \\
# \text{risk } r_k &= (\ell_1 + \dots + \ell_k) / k.
# \end{aligned}$$
#
# Here are both for eight made-up predictions.

# %%
uncertainty = np.array([0.30, 0.02, 0.45, 0.10, 0.05, 0.40, 0.20, 0.15])
wrong = np.array([0, 0, 1, 0, 0, 1, 0, 1])

order, k = np.argsort(uncertainty), np.arange(1, len(wrong) + 1)
coverage, risk = k / len(wrong), np.cumsum(wrong[order]) / k

np.testing.assert_allclose(risk, risk_coverage(uncertainty, wrong).risk)

# %% tags=["hide-input"]
columns = {"score": uncertainty[order], "wrong": wrong[order], "coverage": coverage, "risk": risk}
table(pd.DataFrame(columns, index=pd.Index(k, name="$k$")), digits=2)

# %% [markdown]
# Only the *order* of the scores matters, so a score need not be a probability. Risk can also fall:
# the fourth row is a confident mistake, and the right answers after it dilute it.
#
# ## A real curve
#
# Plotting every $r_k$ against its coverage gives the **risk-coverage curve**. We take the test
# predictions of MiniLM, a small transformer that we fine-tuned, by default on ToxiGen: toxic and
# harmless statements about minority groups. They come from its *run record*, a file of per-row
# outputs that ships with the package. The score is the simplest there is, the **softmax response**
# (SR): one minus the probability of the predicted class.
#
# Two imaginary scores frame it. *Random* knows nothing: all rows tie. The *oracle* knows which
# predictions are wrong, and puts them last.

# %%
record = load_experiment(dataset, profile, records=records).seed(seed)
sr, errors = method_score(record, "SR"), record.errors()
n = len(errors)

scores = {"Random": np.zeros(n), "SR": sr, "Oracle": errors + np.arange(n) / n}
curves = {name: risk_coverage(score, errors) for name, score in scores.items()}

# %% Draw the three curves tags=["hide-input"]
ax, curve = plot_risk_coverage(curves), curves["SR"]
ax.plot(1 - review, curve.risk_at(1 - review), "ko")
caption = f"""SR lies between a random order and the oracle. The dot marks a review of
{review:.0%} of the rows. {record.describe()}."""
alt = "Random is flat, the oracle is at zero until only errors are left, and SR lies between."
show(ax, alt=alt, caption=caption)
say(f"""
    Read the figure from the right. With nothing reviewed, every score has the model's own error
    rate, {errors.mean():.1%}. If a person reviews the {review:.0%} of rows that SR trusts least,
    the risk on the rest is **{curve.risk_at(1 - review):.1%}**. That review catches
    {curve.errors_caught(review):.0%} of all errors, where a random one would catch {review:.0%}.
""")
claim(curves["Oracle"].aurc < curve.aurc < curves["Random"].aurc, "SR lies between the two.")

# %% [markdown]
# ## One number for the whole curve
#
# We seldom know the budget in advance, so the paper adds up the risk at every coverage:
#
# $$\text{AUC-RC} = \sum_{k=1}^{n} r_k.$$
#
# Lower is better. Note that it is a **sum**, not a mean. Twice the test rows give about twice the
# AUC-RC, so figures from test sets of different sizes cannot be compared.
#
# An error in place $i$ is counted in $r_i$ and in every risk after it. Collecting those terms
# shows what each error costs:
#
# $$\text{AUC-RC} = \sum_{i=1}^{n} \ell_i \, w_i,$$
#
# $$w_i = \frac{1}{i} + \frac{1}{i + 1} + \dots + \frac{1}{n}.$$

# %%
losses = errors[np.argsort(sr, kind="stable")]
place = np.arange(1, n + 1)
cost = np.cumsum(1 / place[::-1])[::-1]

area = auc_rc(sr, errors, ties="order")
np.testing.assert_allclose([(np.cumsum(losses) / place).sum(), losses @ cost], area)

# %% Draw what each error costs tags=["hide-input"]
alt = "A cost that falls steeply to zero, over a few tall bars on the left and many short ones."
caption = "Each bar is one error, and the bars add up to SR's AUC-RC. Confident errors cost most."
show(plot_error_costs(losses), alt=alt, caption=caption)
tenth = max(losses.sum() // 10, 1)
say(f"""
    An error in first place costs {cost[0]:.1f}, one in the middle {cost[n // 2]:.2f}, and one in
    last place {cost[-1]:.3f}. Here the {tenth} most confident of the {losses.sum()} errors make
    {cost[losses][:tenth].sum() / area:.0%} of the total, {area:.1f}.
""")

# %% [markdown]
# So AUC-RC is above all a measure of **confident mistakes**. That is what a moderator fears most,
# and it also makes the measure noisy: a handful of rows can move it.
#
# Other work uses a scale from 0 to 1. **AURC** is very nearly AUC-RC divided by $n$, and **E-AURC**
# is its excess over the oracle's. **AUGRC** (Traub et al., 2024) divides the accepted errors by $n$
# in place of $k$, so that a confident error weighs less.

# %% tags=["hide-input"]
say(f"""
    For SR, these three are {curve.aurc:.3f}, {curve.e_aurc:.3f} and {curve.augrc:.3f}. The AUC-RC
    of a random score is simply the number of errors, {auc_rc(scores["Random"], errors):.0f}.
""")

# %% [markdown]
# ## Take-aways
#
# - A score is only an ordering of rows. It is good if the errors come last.
# - The risk-coverage curve shows every trade-off between work and risk, and AUC-RC is its sum.
# - AUC-RC grows with the test set, and a few confident errors weigh heavily in it.
#
# Next: [where the scores come from](aleatoric_epistemic.ipynb).
#
# ## Exercises
#
# **1.** What share of rows must a person review to catch 80% of the errors, with SR and with the
# oracle?

# %% tags=["solution"]
cut = np.quantile(sr[errors], 0.2, method="lower")  # 80% of the errors score at least this
say(f"SR needs {np.mean(sr >= cut):.0%} of the rows, and the oracle {0.8 * errors.mean():.0%}.")

# %% [markdown]
# **2.** A service reports SR to one decimal, so many rows tie. Shuffle the rows a few times. What
# happens to AUC-RC when ties keep their row order (`ties="order"`, as in the authors' code), and
# when they are averaged (the default here)?

# %% tags=["solution"]
coarse, shuffles = sr.round(1), [np.random.default_rng(i).permutation(n) for i in range(20)]
in_order = [auc_rc(coarse[rows], errors[rows], ties="order") for rows in shuffles]
averaged = [auc_rc(coarse[rows], errors[rows]) for rows in shuffles]
say(f"In row order it ranges from {min(in_order):.1f} to {max(in_order):.1f}, by luck alone.")
say(f"Averaged, it is {averaged[0]:.1f} every time.")

# %% [markdown]
# **3.** Suppose the label of the most confident right answer was itself a mistake, and gets
# flipped. How far do accuracy, AUC-RC and AUGRC move?

# %% tags=["solution"]
flipped = errors.copy()
flipped[np.argmin(np.where(errors, np.inf, sr))] = True
growth = auc_rc(sr, flipped) / auc_rc(sr, errors), risk_coverage(sr, flipped).augrc / curve.augrc
say(f"""
    Accuracy falls by {100 / n:.2f} points, but AUC-RC grows by {growth[0] - 1:.1%} and AUGRC by
    {growth[1] - 1:.1%}. Where people disagree about labels, treat small gaps in AUC-RC with care.
""")
