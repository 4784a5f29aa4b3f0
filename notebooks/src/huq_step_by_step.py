# %% [markdown]
# # HUQ step by step
#
# **We have an epistemic score and an aleatoric score, on unrelated scales. How do they become one
# ordering of the rows?**
#
# Hybrid Uncertainty Quantification (HUQ) is the paper's answer, and steps 1 to 3 below are its
# **Algorithm 1**. After this chapter you can work HUQ out with a pencil, tune it on a real model,
# and say whether it beats another score by more than chance. Allow 35 minutes.

# %% tags=["parameters"]
# For the twelve rows
alpha = 0.5  # the weight of the aleatoric rank in a mix
beta = 0.35  # the share of rows that count as in-distribution
gamma = 0.75  # the share of rows that do not count as a close call

# For the real model
dataset = "toxigen"
profile = "laptop"
seed = 0
records = ""  # a folder of your own run records; empty for the shipped ones

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from scipy import stats

from huq_utils import HUQ, auc_rc, load_experiment
from huq_utils.chapters.huq_step_by_step import plot_interval_parts, plot_search
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.chapters.sliders import huq_sliders
from huq_utils.experiments import method_score
from huq_utils.plots import use_book_style

use_book_style()

# %% [markdown]
# ## Twelve rows
#
# These rows are **made up**, to be easy to follow and to show HUQ at its best. Each has an
# epistemic score $U_E$ (think of MD), an aleatoric score $U_A$ (think of SR), and a flag for a
# wrong prediction.

# %%
epistemic = [110, 130, 150, 170, 200, 240, 290, 350, 430, 560, 780, 1500]
aleatoric = [0.05, 0.48, 0.01, 0.22, 0.03, 0.12, 0.02, 0.41, 0.08, 0.35, 0.04, 0.15]
wrong = [0, 1, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1]
rows = pd.DataFrame({"U_E": epistemic, "U_A": aleatoric, "wrong": wrong}, list("ABCDEFGHIJKL"))
n = len(rows)

# %% [markdown]
# Only $U_A$ can find the error B, a close call on a familiar text. Only $U_E$ can find the error L,
# where the model is fairly sure about an unfamiliar text.
#
# ## Step 1: replace scores by ranks
#
# Adding a distance in the hundreds to a probability would leave only the distance. So HUQ replaces
# each score by its **rank**: $R_E$ and $R_A$ run from 1 for the most certain row to $n$ for the
# least. Tied rows share the mean of their ranks.

# %%
rows["R_E"], rows["R_A"] = stats.rankdata(epistemic), stats.rankdata(aleatoric)

# %% tags=["hide-input"]
table(rows.convert_dtypes().rename(columns=lambda c: f"${c}$" if "_" in c else c), digits=2)

# %% [markdown]
# ## Step 2: sort the rows into three regions
#
# A row is **in-distribution** (ID) if it is among the share $\beta$ with the lowest epistemic
# scores. An ID row is **ambiguous** (AID) if its aleatoric score is above that of the share
# $\gamma$ of all rows:
#
# $$\begin{aligned}
# \text{ID: } & R_E \le \lfloor n\beta \rfloor, \\
# \text{AID: } & \text{ID and } R_A > \lfloor n\gamma \rfloor.
# \end{aligned}$$
#
# These are the paper's Equations 2 and 3, and the scores at the two cuts are its thresholds
# $\delta_{\min}$ and $\delta_{\max}$. We call the three regions *familiar* (ID, not ambiguous),
# *ambiguous*, and *mixed* (all the rest). The paper calls the last one out-of-distribution, but
# with its values of $\beta$ that region holds most ordinary rows.

# %%
last_id, last_clear = int(n * beta + 1e-9), int(n * gamma + 1e-9)  # rounded down
is_id = rows["R_E"] <= last_id
is_ambiguous = is_id & (rows["R_A"] > last_clear)
rows["region"] = np.select([is_ambiguous, is_id], ["ambiguous", "familiar"], "mixed")

# %% [markdown]
# ## Step 3: score each region by its own rule
#
# $$U_\text{HUQ} = \begin{cases}
# R_A^\text{ID} & \text{familiar} \\
# R_A & \text{ambiguous} \\
# M & \text{mixed}
# \end{cases}$$
#
# $$M = (1 - \alpha) R_E + \alpha R_A$$
#
# - **Familiar.** The model has seen such texts, so its softmax can be believed. $R_A^\text{ID}$ is
#   the aleatoric rank *among the ID rows only*. There are few of them, so these ranks are small
#   and the rows go to the front.
# - **Ambiguous.** The text is familiar, but the prediction is a close call. Its aleatoric rank
#   among *all* rows is large, and its low epistemic rank is not allowed to reduce that.
# - **Mixed.** Either kind of trouble is possible, so both ranks count. The weight α runs from 0,
#   the epistemic rank alone, to 1, the aleatoric rank alone.

# %%
rank_among_id = rows["U_A"].where(is_id).rank()
mix = (1 - alpha) * rows["R_E"] + alpha * rows["R_A"]
rows["HUQ"] = np.select([is_ambiguous, is_id], [rows["R_A"], rank_among_id], mix)

bases = epistemic, aleatoric
huq = HUQ(alpha=alpha, beta=beta, gamma=gamma).fit(*bases)
np.testing.assert_allclose(rows["HUQ"], huq.uncertainty(*bases))
np.testing.assert_array_equal(rows["region"], huq.region(*bases))

# %% Show the working tags=["hide-input"]
sums = [f"{1 - alpha:g}×{e:g} + {alpha:g}×{a:g}" for e, a in rows[["R_E", "R_A"]].to_numpy()]
working = np.select([is_ambiguous, is_id], [f"among all {n}", f"among {is_id.sum()} ID"], sums)
table(rows[["HUQ", "region"]].assign(rank=working))

# %% [markdown]
# Did it help? List the rows from most to least certain, with the errors in bold. They should come
# last.

# %% Queue the rows by each score tags=["hide-input"]
letters = pd.Series(np.where(wrong, "**" + rows.index + "**", rows.index))
scores = {"epistemic": epistemic, "aleatoric": aleatoric, "HUQ": rows["HUQ"].tolist()}
areas = {name: auc_rc(score, wrong) for name, score in scores.items()}
for name, score in scores.items():
    order = " ".join(letters[np.argsort(score, kind="stable")])
    say(f"{order}: by the {name} score, with an AUC-RC of {areas[name]:.2f}.")
claim(np.isclose(areas["HUQ"], auc_rc(wrong, wrong)), "HUQ puts all four errors last.")

# %% [markdown]
# ### Move the three parameters
#
# Each of these trials starts from α = 0.5, β = 0.35 and γ = 0.75, so press *Reset* between them.
#
# - Take **α** to 0. Only mixed rows move, and the correct row K is reviewed in place of the
#   error H.
# - Raise **β**. The strip of in-distribution rows widens, and more rows are ranked by $U_A$ alone.
# - Raise **γ** to 1. The ambiguous region closes, and the error B is trusted as a familiar row.

# %% Sliders for α, β and γ tags=["hide-input"]
start = {"alpha": alpha, "beta": beta, "gamma": gamma}
caption = "The twelve rows by their two ranks, and the resulting curve. Up to four go to review."
huq_sliders(*bases, wrong, **start, review=4 / n, names=rows.index, caption=caption)

# %% [markdown]
# ## Ranked among which rows?
#
# By default, the package ranks a new row against the rows stored by `fit`, as the paper's text
# describes (`ranks="reference"`). The authors' code ranks the new rows among themselves
# (`ranks="batch"`). We score one new row beside eleven easy rows, then beside eleven hard ones.

# %%
batches = [np.transpose([(320, 0.10)] + [other] * 11) for other in [(200, 0.01), (900, 0.45)]]
for ranks in ("reference", "batch"):
    fitted = HUQ(alpha, beta, gamma, ranks=ranks).fit(*bases)
    easy, hard = (fitted.uncertainty(*batch)[0] for batch in batches)
    say(f"With {ranks} ranks, its two scores are {easy:.1f} and {hard:.1f}.")

# %% [markdown]
# Batch ranks are harmless when a whole test set is scored at once, and we use them wherever we copy
# the authors' settings. A service that decides on one comment at a time needs reference ranks.
#
# ## Step 4: choose α, β and γ
#
# We try the grid of the authors' code on **validation** rows, which the model was not fitted on:
# $\alpha$ from 0 to 1 in steps of 0.1, $\beta$ from 0 to 0.2 and $\gamma$ from 0.8 to 1 in steps of
# 0.05. (The paper's text starts $\gamma$ at 0.9.) The lowest AUC-RC wins. Now the rows are real,
# and the two *base scores* are MD and SR. A hybrid is named after its epistemic base, so this one
# is **HUQ-MD**.

# %%
experiment = load_experiment(dataset, profile, records=records)
record = experiment.seed(seed)
validation = [method_score(record, name, "validation") for name in ("MD", "SR")]
tuned = HUQ().fit(*validation, record.errors("validation"))

# %% Draw the search tags=["hide-input"]
source = record.describe("validation")
alt = "Validation AUC-RC against alpha, from MD at one end to SR at the other. A star is lowest."
caption = f"""The search tries {len(tuned.search_)} settings and keeps the lowest, the star. The
two ends of the coloured line are MD alone and SR alone. {source}."""
show(plot_search(tuned), alt=alt, caption=caption)

# %% [markdown]
# The sliders start at the setting that the search chose. Which of the three moves the curve most?

# %% Sliders on the real rows tags=["hide-input"]
chosen = {"alpha": tuned.alpha_, "beta": tuned.beta_, "gamma": tuned.gamma_}
real = *validation, record.errors("validation")
caption = f"HUQ's curve is best where it lies below those of both base scores. {source}."
huq_sliders(*real, **chosen, bases=("MD", "SR"), caption=caption)

# %% [markdown]
# ## Is a difference real?
#
# Both base scores are points of the grid, so **on the validation rows HUQ cannot lose**, and only
# test rows can judge it. There we measure the **gap**, HUQ-MD's AUC-RC minus that of the baseline
# SR. A gap below zero is an improvement. But would it appear again if someone repeated the
# experiment, with other test rows and other training seeds?
#
# **New test rows.** The *bootstrap* draws as many rows as we have, with replacement, and computes
# the gap on them, many times over. It is *paired*: both scores get the same rows, so the luck of an
# easy draw cancels. The middle 95% of the gaps reaches $h_\text{rows}$ to each side of our result.


# %%
def gaps(drawn):  # one for each seed
    return np.array([auc_rc(h[drawn], e[drawn]) - auc_rc(s[drawn], e[drawn]) for h, s, e in runs])


errors = experiment.errors()  # seeds x rows
runs = list(zip(experiment.scores("HUQ-MD"), experiment.scores("SR"), errors, strict=True))
m, size = errors.shape
by_seed = gaps(np.arange(size))

draws = np.random.default_rng(0).integers(size, size=(500, size))
resampled = [gaps(drawn).mean() for drawn in draws]
h_rows = np.abs(np.quantile(resampled, [0.025, 0.975]) - by_seed.mean())

# %% [markdown]
# **New seeds.** A handful of seeds is too few to resample, so we use Student's t interval. Let $s$
# be the standard deviation of the gaps of $m$ seeds. The factor $t_{m-1}$ is 12.7 for two seeds,
# 4.3 for three and 2.8 for five. The two sources of luck are independent, so they add in squares:
#
# $$h_\text{seeds} = t_{m-1} \, s / \sqrt{m},$$
#
# $$h = \sqrt{h_\text{rows}^2 + h_\text{seeds}^2}.$$

# %%
h_seeds = stats.t.ppf(0.975, m - 1) * by_seed.std(ddof=1) / np.sqrt(m) if m > 1 else 0
h = np.sqrt(h_rows**2 + h_seeds**2)

interval = experiment.compare("HUQ-MD", "SR")  # It has its own draws, so it agrees only roughly.
ends = by_seed.mean() + h * [-1, 1]
np.testing.assert_allclose(ends, [interval.low, interval.high], atol=0.15 * h.sum())

# %% Draw the parts of the interval tags=["hide-input"]
widths = {"new test rows": h_rows, "new seeds": [h_seeds, h_seeds], "both": h}
ax = plot_interval_parts(by_seed, widths, label="AUC-RC of HUQ-MD minus AUC-RC of SR")
alt = "The gap of each seed, above three intervals. The one for rows and seeds together is widest."
caption = f"The mean gap and its 95% interval are {interval:+.1f}. {experiment.describe()}."
show(ax, alt=alt, caption=caption)

# %% [markdown]
# Every comparison of methods in this book uses this interval. A difference is **significant** if
# its interval excludes zero. A claim *held* if the whole interval is on its side of zero, and *did
# not hold* if it is all on the other side. Otherwise the claim is *inconclusive*, which does not
# mean that the methods are equal. An interval from a single seed is marked "(one model)", and
# decides no claim about a method.
#
# Later chapters give the gap as a share of the baseline's AUC-RC, such as −10%. Those intervals are
# computed on the logarithm of the ratio, so they are not symmetric.
#
# ## Take-aways
#
# - HUQ is a weighted mean of two ranks, with an exception for the rows that the model knows best.
# - Validation rows decide how much of each base score it uses, and that decision is noisy.
# - Judge it on test rows, with an interval that allows for new rows and for new seeds.
#
# Next: [the same formula as a picture](two_moons.ipynb).
#
# ## Exercises
#
# **1.** Start from α = 0.5, β = 0.35 and γ = 0.75, and switch the regions off by setting β = 0.
# Which of the four errors moves furthest towards being trusted? Work it out by hand first.

# %% tags=["solution"]
before, after = (
    pd.Series(HUQ(0.5, share, 0.75).fit(*bases).uncertainty(*bases), rows.index)
    for share in (0.35, 0)
)
hurt = (before - after)[rows["wrong"] == 1].idxmax()
say(f"""
    Row {hurt}: its score falls from {before[hurt]:g} to {after[hurt]:g}, because its low epistemic
    rank now hides a close call. AUC-RC rises from {auc_rc(before, wrong):.2f} to
    {auc_rc(after, wrong):.2f}. The ambiguous region exists for such rows.
""")

# %% [markdown]
# **2.** Does a familiar row always come before a mixed one? Try α = 1, with β = 0.35 and γ = 0.75.

# %% tags=["solution"]
steep = HUQ(alpha=1, beta=0.35, gamma=0.75).fit(*bases)
score, region = pd.Series(steep.uncertainty(*bases), rows.index), steep.region(*bases)
familiar, mixed = score[region == "familiar"], score[region == "mixed"]
say(f"No. The mixed row {mixed.idxmin()} comes before the familiar row {familiar.idxmax()}.")
say(f"They score {mixed.min():g} and {familiar.max():g}. Only α = 0 guarantees the order.")

# %% [markdown]
# **3.** Cheat: tune HUQ on the test rows of the real model. How much better does it look?

# %% tags=["solution"]
test = [method_score(record, name, "test") for name in ("MD", "SR")]
test_area = auc_rc(tuned.uncertainty(*test), record.errors())
cheating = HUQ().fit(*test, record.errors()).search_["auc_rc"].min()
say(f"AUC-RC falls from {test_area:.2f} to {cheating:.2f} ({cheating / test_area - 1:+.1%}).")
say("No user could have that gain, since it needs the labels of the very rows being scored.")
