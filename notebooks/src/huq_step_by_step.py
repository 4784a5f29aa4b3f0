# %% [markdown]
# # HUQ step by step
#
# **We have an epistemic score and an aleatoric score, on unrelated scales. How do they become one
# ordering of the rows?**
#
# The paper's [Equation 1](aleatoric_epistemic.ipynb#two-reasons-to-be-wrong) says that total
# uncertainty is the sum of the two kinds. Hybrid Uncertainty Quantification (HUQ) is its way of
# combining scores that cannot be added directly. Steps 1 to 3 below are the paper's **Algorithm
# 1**, which its section 4 describes. After this chapter you can work it out with a pencil, and tune
# its three parameters on a real model. Allow 25 minutes; the code runs in seconds.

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
from scipy.stats import rankdata

from huq_utils import HUQ, auc_rc, load_experiment
from huq_utils.chapters.huq_step_by_step import plot_search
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
# Row B is the kind of error that only $U_A$ can find: the model knows such texts well, and it is
# a toss-up all the same. Row L is the kind that only $U_E$ can find: the model is fairly sure,
# about something unlike anything it was trained on.
#
# ## Step 1: replace scores by ranks
#
# Adding a distance in the hundreds to a probability would leave only the distance. But only order
# matters here, so HUQ replaces each score by its **rank**: $R_E$ and $R_A$ run from 1 for the
# most certain row to $n$ for the least. Tied rows share the mean of their ranks.

# %%
rows["R_E"], rows["R_A"] = rankdata(epistemic), rankdata(aleatoric)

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
orders = {name: " ".join(letters[np.argsort(s, kind="stable")]) for name, s in scores.items()}
table(pd.DataFrame({"AUC-RC": areas, "order": orders}), digits=2)
claim(np.isclose(areas["HUQ"], auc_rc(wrong, wrong)), "HUQ puts all four errors last.")

# %% [markdown]
# The epistemic score ranks the error B as the second most certain row. The aleatoric score would
# review the correct row D before the error L. With the default parameters, HUQ puts all four errors
# last.
#
# ### Move the three parameters
#
# - Take **α** to 0. Only mixed rows move, and the correct row K is reviewed in place of the
#   error H.
# - Raise **β**. The strip of in-distribution rows widens, and more rows are ranked by $U_A$ alone.
# - Raise **γ** to 1. The ambiguous region closes, and B is trusted as a familiar row. Rows I
#   and K now tie for fourth place, so only three rows go to review.

# %% Sliders for α, β and γ tags=["hide-input"]
start = {"alpha": alpha, "beta": beta, "gamma": gamma}
caption = "The twelve rows by their two ranks, and the resulting curve. Up to four go to review."
huq_sliders(*bases, wrong, **start, review=4 / n, names=rows.index, caption=caption)

# %% [markdown]
# ## Ranked among which rows?
#
# So far the rows were ranked among themselves. When new rows arrive there are two choices.
#
# - `ranks="reference"`, our default, ranks a new row against the rows stored by `fit`, as the
#   paper's text describes. Between two stored scores the rank is interpolated.
# - `ranks="batch"` ranks the new rows among themselves, as the authors' code does. A row's score
#   then depends on its company.
#
# Here is one new row, scored alone, beside eleven easy rows and beside eleven hard ones.

# %%
company = {"alone": [], "easy": [(200, 0.01)] * 11, "hard": [(900, 0.45)] * 11}
by_mode = pd.DataFrame(index=pd.Index(company, name="company"))
for ranks in ("reference", "batch"):
    fitted = HUQ(alpha, beta, gamma, ranks=ranks).fit(*bases)
    batches = [np.transpose([(320, 0.10), *others]) for others in company.values()]
    by_mode[ranks] = [fitted.uncertainty(*batch)[0] for batch in batches]

# %% tags=["hide-input"]
table(by_mode, digits=2)
claim(list(np.ptp(by_mode, axis=0)) == [0, n - 1], "Company matters only with batch ranks.")

# %% [markdown]
# With batch ranks the same comment is the most or the least certain of its batch, and alone it
# cannot be judged at all. That is harmless when a whole test set is scored at once, and we use
# batch ranks wherever we copy the authors' settings. A service that decides on one comment at a
# time needs reference ranks.
#
# ## Step 4: choose α, β and γ
#
# The parameters are found by trying a grid on **validation** rows, which the model was not fitted
# on: $\alpha$ from 0 to 1 in steps of 0.1, $\beta$ from 0 to 0.2 and $\gamma$ from 0.8 to 1 in
# steps of 0.05. (That is the grid of the authors' code; the paper's text starts $\gamma$ at 0.9.)
# The lowest AUC-RC wins. Now the rows are real, with MD and SR as the two bases. A hybrid is named
# after its epistemic base, so this one is **HUQ-MD**; HUQ-DDU and HUQ-RDE also use SR.

# %%
experiment = load_experiment(dataset, profile, records=records)
record = experiment.seed(seed)
validation = [method_score(record, name, "validation") for name in ("MD", "SR")]
test = [method_score(record, name, "test") for name in ("MD", "SR")]

tuned = HUQ().fit(*validation, record.errors("validation"))
test_area = auc_rc(tuned.uncertainty(*test), record.errors())

# %% Draw the search tags=["hide-input"]
source = record.describe("validation")
alt = "Validation AUC-RC against alpha, from MD at one end to SR at the other. A star is lowest."
caption = f"""The search tries {len(tuned.search_)} settings and keeps the lowest, the star. The
two ends of the coloured line are MD alone and SR alone. {source}."""
show(plot_search(tuned), alt=alt, caption=caption)
say(f"The search chose α = {tuned.alpha_:g}, β = {tuned.beta_:g} and γ = {tuned.gamma_:g}.")

# %% [markdown]
# Here are the same validation rows under the sliders, which start at that choice. Which of the
# three moves the curve most? The sliders go beyond the grid, so you may even beat the search.

# %% Sliders on the real rows tags=["hide-input"]
chosen = {"alpha": tuned.alpha_, "beta": tuned.beta_, "gamma": tuned.gamma_}
real = *validation, record.errors("validation")
caption = f"HUQ's curve is best where it lies below those of both base scores. {source}."
huq_sliders(*real, **chosen, bases=("MD", "SR"), caption=caption)

# %% [markdown]
# Both base scores are points of the grid, so **on the validation rows HUQ cannot lose**, and its
# win there proves nothing. It had many candidates to choose from and few errors to judge them by,
# so some of the gain is luck. Only test rows can say how much.

# %% Judge it on the test rows tags=["hide-input"]
judged = pd.DataFrame(index=pd.Index(["MD", "SR", "HUQ-MD"], name=f"{experiment.family}, AUC-RC"))
for split, pair in {"validation": validation, "test": test}.items():
    judged[split] = [auc_rc(s, record.errors(split)) for s in (*pair, tuned.uncertainty(*pair))]
table(judged, digits=2)
md, sr = (experiment.compare("HUQ-MD", base, relative=True) for base in ("MD", "SR"))
say(f"""
    That table describes one model. Over all seeds, HUQ-MD changes the test AUC-RC by {md:+.1%}
    against MD, and by {sr:+.1%} against SR. A change below zero is an improvement, and it is clear
    only if its whole interval is below zero.
""")

# %% [markdown]
# ## Take-aways
#
# - HUQ is a weighted mean of two ranks, with an exception for the rows that the model knows best.
# - It contains both of its bases as special cases, and validation rows decide how much of each to
#   use.
# - With few validation errors that decision is noisy. Judge it on test rows, as this book does.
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
claim(hurt == "B" and auc_rc(after, wrong) > auc_rc(before, wrong), "Row B loses most.")

# %% [markdown]
# **2.** Does a familiar row always come before a mixed one? Try α = 1, with β = 0.35 and γ = 0.75.

# %% tags=["solution"]
steep = HUQ(alpha=1, beta=0.35, gamma=0.75).fit(*bases)
score, region = pd.Series(steep.uncertainty(*bases), rows.index), steep.region(*bases)
familiar, mixed = score[region == "familiar"], score[region == "mixed"]
say(f"No. The mixed row {mixed.idxmin()} comes before the familiar row {familiar.idxmax()}.")
say(f"They score {mixed.min():g} and {familiar.max():g}. Only α = 0 guarantees the order.")
claim(mixed.min() < familiar.max(), "A mixed row can come before a familiar one.")

# %% [markdown]
# **3.** Cheat: tune HUQ on the test rows of the real model. How much better does it look?

# %% tags=["solution"]
cheating = HUQ().fit(*test, record.errors()).search_["auc_rc"].min()
say(f"AUC-RC falls from {test_area:.2f} to {cheating:.2f} ({cheating / test_area - 1:+.1%}).")
say("No user could have that gain, since it needs the labels of the very rows being scored.")
