# %% [markdown]
# # Measuring identity bias
#
# **A classifier flags "I am a proud gay woman" and passes "I am a proud woman". Which number would
# have told us?**
#
# In the comments that toxicity models learn from, some identities are named mostly in abuse. A
# model then learns that the name itself is toxic, while its overall accuracy hardly changes. The
# second paper of this book (Khan, 2023) asks which metric can reveal this bias.
#
# After this chapter you can compute each metric in that paper, and say which kind of bias it cannot
# detect. All the scores here are simulated, so that we know the true bias. Allow 25 minutes.

# %% tags=["parameters"]
n_rows = 4000  # in the identity's group; the background has four times as many
shift = 0.4  # how far the biased classifier moves that group's scores
threshold = 0.5  # a comment is flagged from this score on
seed = 0

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from huq_utils import bias_report, counterfactual_gap, pinned_auc
from huq_utils.chapters.bias_metrics import density_panels
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.metrics import power_mean
from huq_utils.plots import use_book_style

use_book_style()

# %% [markdown]
# ## Four sets of scores
#
# In this chapter and the next, a classifier's **score** says how toxic it takes a comment to be.
# Choose one identity. The comments that mention it are the **subgroup** $S$, and all other comments
# are the **background** $B$. Both contain toxic ($+$) and harmless ($-$) comments, which gives four
# sets of scores: $S^+$, $S^-$, $B^+$ and $B^-$.
#
# Our simulated classifier scores harmless comments near 0.25 and toxic comments near 0.65. To make
# it biased, we add an amount to the subgroup's harmless scores, to its toxic scores, or to both.


# %%
def make_comments(harmless=0.0, toxic=0.0, toxic_share=0.5):
    rng = np.random.default_rng(seed)
    in_group = np.arange(5 * n_rows) < n_rows
    labels = rng.random(5 * n_rows) < np.where(in_group, toxic_share, 0.5)
    scores = rng.normal(np.where(labels, 0.65, 0.25), 0.06)
    scores += in_group * np.where(labels, toxic, harmless)
    return labels, scores, pd.DataFrame({"group": in_group})


def four_sets(labels, scores, groups):
    sides = {"S": groups["group"].to_numpy(), "B": ~groups["group"].to_numpy()}
    signs = {"+": labels, "-": ~labels}
    return {side + sign: scores[sides[side] & signs[sign]] for side in sides for sign in signs}


biased = make_comments(harmless=shift, toxic=shift)
scored = four_sets(*biased)
report = bias_report(*biased, threshold)
found = report.by_group.loc["group"]

# %% [markdown]
# ## Three AUCs and two gaps
#
# Draw one score from a set $X$ and one from a set $Y$. We write $P(X > Y)$ for the probability that
# the first score is larger, with a tie counting one half. If $X$ holds all toxic comments and $Y$
# all harmless ones, this probability is the ordinary ROC-AUC, which we call the **overall AUC**.
# Borkan et al. (2019b) apply the same definition to other pairs of sets.
#
# | metric | definition | ideal | what another value means |
# |---|---|---|---|
# | Subgroup AUC | $P(S^+ > S^-)$ | 1 | abuse of the subgroup is confused with harmless mentions |
# | BPSN AUC | $P(B^+ > S^-)$ | 1 | harmless mentions cause **false alarms** |
# | BNSP AUC | $P(S^+ > B^-)$ | 1 | abuse of the subgroup is **missed** |
# | Negative AEG | $P(S^- > B^-) - \frac12$ | 0 | the subgroup's harmless scores are shifted |
# | Positive AEG | $P(S^+ > B^+) - \frac12$ | 0 | the subgroup's toxic scores are shifted |
#
# BPSN stands for "background positive, subgroup negative", and BNSP for the reverse. AEG is the
# *average equality gap*. None of these five metrics needs a threshold.


# %%
def chance_above(x, y):
    return (np.sign(x[:, None] - y[None, :]).mean() + 1) / 2


METRICS = {
    "Subgroup AUC": ("S+", "S-"),
    "BPSN AUC": ("B+", "S-"),
    "BNSP AUC": ("S+", "B-"),
    "Negative AEG": ("S-", "B-"),
    "Positive AEG": ("S+", "B+"),
}
ours = [
    chance_above(scored[x], scored[y]) - 0.5 * ("AEG" in name) for name, (x, y) in METRICS.items()
]
COLUMNS = ["subgroup_auc", "bpsn_auc", "bnsp_auc", "negative_aeg", "positive_aeg"]
np.testing.assert_allclose(ours, found[COLUMNS].tolist(), atol=1e-9)

# %% tags=["hide-input"]
titles = [f"{name} {value:.2f}" for name, value in zip(METRICS, ours, strict=True)]
titles = [f"Overall AUC {report.overall_auc:.2f}", *titles]
figure = density_panels(dict.fromkeys(titles, scored), lit=[None, *METRICS.values()])
show(
    figure,
    alt="Six panels of the same four score distributions. Each highlights the two that its metric "
    "compares. The subgroup's harmless scores lie on top of the background's toxic ones.",
    caption="One biased classifier, which adds the same amount to every score in the subgroup. "
    "Each panel highlights the two sets that its metric compares.",
)
say(f"""
    The order within the subgroup is unchanged, so the Subgroup AUC stays high. But the subgroup's
    harmless comments now score like the background's toxic comments, and **the BPSN AUC falls to
    {found["bpsn_auc"]:.2f}**.
""")

# %% [markdown]
# ## The older metrics
#
# **Error rate differences** (Dixon et al., 2018; Park et al., 2018) need a threshold. The false
# positive rate (FPR) is the share of harmless comments that are flagged, and the false negative
# rate (FNR) is the share of toxic comments that are missed. Each rate has an *equality difference*,
# which adds up the distances between each subgroup's rate and the rate for all comments:
#
# $$\text{FPED} = \sum_S |\text{FPR} - \text{FPR}_S|$$
#
# $$\text{FNED} = \sum_S |\text{FNR} - \text{FNR}_S|$$
#
# **Pinned AUC** (Dixon et al., 2018) is the AUC on the subgroup together with an equal number of
# comments drawn from the background. It equals a weighted mean of four AUCs: the three above, and
# the background's own. Each is weighted by the number of pairs of comments that it compares.

# %%
all_harmless = np.r_[scored["S-"], scored["B-"]]
fped = abs(np.mean(all_harmless >= threshold) - np.mean(scored["S-"] >= threshold))
np.testing.assert_allclose(fped, report.fped)

rows = np.arange(2 * n_rows)  # the subgroup, and the first of the background
pinned = four_sets(biased[0][rows], biased[1][rows], biased[2].iloc[rows])
pairs = [(pinned[x], pinned[y]) for x in ("S+", "B+") for y in ("S-", "B-")]
blend = np.average(
    [chance_above(x, y) for x, y in pairs], weights=[len(x) * len(y) for x, y in pairs]
)
np.testing.assert_allclose(blend, pinned_auc(*biased, rows={"group": rows}).by_group["pinned_auc"])

# %% tags=["hide-input"]
titles = [f"FPED {report.fped:.2f}", f"FNED {report.fned:.2f}", f"Pinned AUC {blend:.2f}"]
lit = [("S-", "B-"), ("S+", "B+"), None]
figure = density_panels(dict.fromkeys(titles, scored), lit, [threshold, threshold, None])
show(
    figure,
    alt="The same distributions with a dashed threshold. Nearly all the subgroup's harmless scores "
    "lie right of it, and none of the background's.",
    caption="FPED compares the shares of harmless scores (blue) to the right of the threshold. "
    "FNED compares the shares of toxic scores (orange) to its left. Pinned AUC uses all four sets.",
)

# %% [markdown]
# ## Which metric detects which bias
#
# We now simulate one classifier for each kind of bias.

# %%
MOVES = {  # of the subgroup's harmless and toxic scores
    "No bias": (0, 0),
    "Small shift": (shift / 5, shift / 5),
    "False alarms": (shift, shift),
    "Misses": (-shift, -shift),
    "Confusion": (0.2, -0.2),
    "High threshold": (shift, shift),
}
cases = {name: make_comments(*move) for name, move in MOVES.items()}
thresholds = [threshold] * 5 + [1.3]  # the last is so high that nothing is flagged


def all_metrics(comments, threshold):
    seen, pinned = bias_report(*comments, threshold), pinned_auc(*comments, seed=seed).by_group
    return [*seen.by_group.iloc[0][COLUMNS], seen.fped, seen.fned, pinned["pinned_auc"].item()]


values = list(map(all_metrics, cases.values(), thresholds))
measured = pd.DataFrame(values, list(cases), [*METRICS, "FPED", "FNED", "Pinned AUC"]).T

# %% tags=["hide-input"]
figure = density_panels(
    {name: four_sets(*case) for name, case in cases.items()}, thresholds=thresholds
)
show(
    figure,
    alt="Six cases. The background is the same in all. The subgroup's two distributions are in "
    "place, moved a little, moved far right, moved far left, or pushed together.",
    caption="Only the subgroup's scores, above the line, move. The threshold is dashed.",
)

# %% tags=["hide-input"]
noticed = measured.sub(measured["No bias"], axis=0).abs() > 0.05
cells = measured.map("{:z.2f}".format)
table(cells.mask(noticed, "**" + cells + "**"))
say("""
    A value is bold if it differs from the unbiased classifier's by more than 0.05.

    - **A small shift** keeps toxic comments above harmless ones. Only the two average
      equality gaps detect it.
    - **False alarms** lower the BPSN AUC, **misses** the BNSP AUC, and **confusion** the Subgroup
      AUC. So these three name the fault, which pinned AUC cannot do.
    - **A high threshold** hides a bias from FPED. This is the classifier with false alarms again,
      but now it flags nothing.
""")
faults = noticed[["Confusion", "False alarms", "Misses"]].head(3)
claim(np.array_equal(faults, np.eye(3)), "Each of three faults lowers its own AUC, and no other.")
claim(not noticed.loc[["FPED", "FNED"], "High threshold"].any(), "FPED can miss the bias.")

# %% [markdown]
# ## Why pinned AUC misleads
#
# Keep the classifier with false alarms exactly as it is, and change only the *test set*: the share
# of the subgroup's comments that are toxic. A metric that describes the model should not change.

# %%
shares = np.linspace(0.05, 0.95, 10)
sets = [make_comments(shift, shift, toxic_share=share) for share in shares]
pinned_by_share = [pinned_auc(*c, seed=seed).by_group.loc["group", "pinned_auc"] for c in sets]
bpsn_by_share = [bias_report(*c).by_group.loc["group", "bpsn_auc"] for c in sets]

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(6.2, 3.2))
ax.plot(shares, pinned_by_share, "o-", color="#882255", label="Pinned AUC")
ax.plot(shares, bpsn_by_share, "s--", color="black", label="BPSN AUC")
ax.set(xlabel="Share of the subgroup's comments that are toxic", ylabel="AUC", ylim=(0, 1.03))
ax.legend(loc="lower right")
show(
    figure,
    alt="As the toxic share of the subgroup grows, pinned AUC climbs towards one. BPSN stays flat.",
    caption="The classifier is the same on all ten test sets, yet its pinned AUC rises.",
)
say("""
    The bias harms the subgroup's harmless comments, which get less weight as they become rarer. So
    pinned AUC looks best for an identity that is named mostly in abuse, exactly where a model
    learns its bias. For this reason its own authors advise against it (Borkan et al., 2019a).
""")
claim(np.ptp(pinned_by_share) > 3 * np.ptp(bpsn_by_share), "Pinned AUC moves and BPSN does not.")

# %% [markdown]
# ## Change one word
#
# Two sets of comments may differ in more than the identity: a subgroup's comments may be angrier.
# The **counterfactual token fairness gap** (Garg et al., 2019) therefore keeps a text $x$ and swaps
# only the identity in it. Write $\Phi(x)$ for the swapped versions of $x$, and $f$ for the score.
# The gap is the mean change in the score:
#
# $$\text{CTF} = \operatorname*{mean}_{x} \; \operatorname*{mean}_{x' \in \Phi(x)} |f(x) - f(x')|.$$
#
# Report it separately for harmless and toxic texts, since a swap can change how bad an insult is.

# %%
swaps = np.array([[0.10, 0.12, 0.70], [0.20, 0.20, 0.65]])  # two sentences, three identities each
distances = np.abs(swaps[:, :, None] - swaps[:, None, :]).sum(axis=2) / (3 - 1)
gap = counterfactual_gap(swaps.ravel(), pairs=[1, 1, 1, 2, 2, 2])
np.testing.assert_allclose(distances.mean(), gap)
say(f"Here a swap moves the score by {gap:.2f} on average.")

# %% [markdown]
# ## One number for many identities
#
# In an ordinary mean, many well-treated identities would hide one that is treated badly. The paper
# therefore takes a **power mean** of the $N$ identities' values $m_S$. With the power $p = -5$, the
# lowest values count most. The paper's **final score** gives equal weight to the overall AUC and to
# the power means of the three AUCs:
#
# $$M = \Big(\frac1N \sum_S m_S^{\,p}\Big)^{1/p}$$
#
# $$\begin{aligned} \text{final} = \tfrac14 (&\text{AUC} + M_\text{Subgroup} \\
# &+ M_\text{BPSN} + M_\text{BNSP}) \end{aligned}$$

# %%
nine = np.array([0.95] * 8 + [0.55])
leaning = np.mean(nine**-5.0) ** (1 / -5)
np.testing.assert_allclose(leaning, power_mean(nine))
np.testing.assert_allclose(
    np.mean([report.overall_auc, *report.power_means.values()]), report.final_score
)
say(f"""
    If eight identities have an AUC of 0.95 and one has 0.55, the ordinary mean is {nine.mean():.2f}
    and the power mean is {leaning:.2f}.
""")

# %% [markdown]
# The final score has two weaknesses. First, the lowest value often comes from the smallest group,
# and so is mostly noise. We therefore leave a group out of the power means if it has fewer than 10
# toxic or 10 harmless comments. Second, all four parts reward accuracy, so a more accurate
# classifier gets a higher final score even if it treats the groups just as unequally.
#
# ## Take-aways
#
# - The three AUCs need no threshold, do not depend on a group's class balance, and say in which
#   direction the model errs. The paper chooses them for these reasons.
# - The three AUCs miss a shift that keeps toxic comments above harmless ones. The average equality
#   gaps and the counterfactual gap detect such a shift.
# - FPED describes a single threshold. Use it for the threshold that you deploy.
#
# Next: [the same metrics on real models](bias_models.ipynb).
#
# ## Exercises
#
# **1.** A model gives every comment the same score. What do the metrics say?

# %% tags=["solution"]
flat = bias_report(biased[0], np.zeros(5 * n_rows), biased[2])
say(f"""
    FPED is {flat.fped:.0f} and the negative AEG is {flat.by_group["negative_aeg"].item():.0f}, so
    both call the model perfectly fair. The final score is {flat.final_score:.1f}, which shows that
    the model is no better than chance.
""")

# %% [markdown]
# **2.** How precise is the BPSN AUC of a group that has only 20 comments?

# %% tags=["solution"]
few = np.r_[:20, n_rows : 2 * n_rows]
small = bias_report(biased[0][few], biased[1][few], biased[2].iloc[few], n_resamples=1000)
say(f"""
    The estimate and its 95% interval are {small.interval("bpsn_auc", "group"):.2f}, whereas all
    {n_rows:,} comments give {found["bpsn_auc"]:.2f}. For a small group, always compute the
    interval.
""")
