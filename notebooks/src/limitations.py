# %% [markdown]
# # Limitations and ethics
#
# **When does HUQ fail to help, and how far can our own results be trusted?**
#
# The paper explains its weak results by a *shift*: a difference between the training and the test
# data. We repeat that analysis with a control, and find that its measure mostly reflects the sizes
# of the two sets. We then list the limits of our own results. After this chapter you can test for
# shift without being misled by those sizes. Allow 25 minutes.

# %% tags=["parameters"]
profile = "laptop"
records = ""  # a folder of your own run records; empty for the shipped ones
noise_seed = 0

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

from huq_utils.chapters import limitations as chapter
from huq_utils.chapters import paper_sets
from huq_utils.chapters.figures import panels
from huq_utils.chapters.notebook import claim, listed, say, show, table
from huq_utils.chapters.plan import describe_missing
from huq_utils.data import DATASETS
from huq_utils.experiments import load_published
from huq_utils.metrics import measure_shift
from huq_utils.plots import use_book_style

use_book_style()
shipped = not records and profile == "laptop"
models = paper_sets.sets_by_model("paper-bert", profile, records=records)
model, sets = list(models.items())[-1]

# %% [markdown]
# ## Is it shift?
#
# To detect a shift, train a logistic regression to tell test rows from training rows by their
# features. If this *discriminator* succeeds, the two sets differ. The paper's Table 4 gives the
# discriminator's F1 for the class "test", which is the harmonic mean of its precision and recall.
# The paper finds a high F1 where HUQ gains little.
#
# But F1 also depends on how large the two sets are. A discriminator that has learned nothing does
# best to name the larger set every time. If test rows are the share $s$ of all rows, its F1 is then
#
# $$F_1 = \begin{cases} 2s / (1 + s) & s > 1/2 \\ 0 & \text{otherwise.} \end{cases}$$


# %%
def f1_of_guessing(share):
    return np.where(share > 0.5, 2 * share / (1 + share), 0)


# %% [markdown]
# Here is the discriminator. On two sets that differ only in size, its F1 is that of guessing.


# %%
def discriminator_f1(train, test):
    is_test = np.arange(len(train) + len(test)) >= len(train)
    fit_x, held_x, fit_y, held_y = train_test_split(
        np.vstack([train, test]), is_test, test_size=0.1, stratify=is_test, random_state=0
    )
    return f1_score(held_y, LogisticRegression(max_iter=2000).fit(fit_x, fit_y).predict(held_x))


rng = np.random.default_rng(noise_seed)
alike = rng.normal(size=(2000, 2)), rng.normal(size=(3000, 2))  # nothing to learn
measured = measure_shift(*alike)
np.testing.assert_allclose(discriminator_f1(*alike), measured.f1)
np.testing.assert_allclose([measured.f1, measured.roc_auc], [f1_of_guessing(0.6), 0.5], atol=0.04)

# %% [markdown]
# The last line also checks **ROC-AUC**, the chance that the discriminator rates a random test row
# as more test-like than a random training row. That is 0.5 for no shift whatever the sizes, and 1
# for sets that do not overlap.
#
# Now we add a control. For each data set we give the discriminator **pure noise** in place of the
# features, with the same numbers of rows and columns. With so many columns it fits some of the
# noise, so the control follows the formula only roughly.

# %%
ours = pd.DataFrame([chapter.discriminator(e) for e in sets.values()], index=list(sets))
ours["f1 on noise"] = [
    discriminator_f1(rng.normal(size=(n_train, width)), rng.normal(size=(n_test, width)))
    for n_train, n_test, width in ours[["n_train", "n_test", "width"]].to_numpy()
]
paper = load_published("shift").set_index("dataset")
for side in (ours, paper):
    side["share"] = side["n_test"] / (side["n_train"] + side["n_test"])

# %% Draw F1 against the sizes tags=["hide-input"]
say("" if shipped else paper_sets.OTHER_RECORDS)
figure, ax = plt.subplots(figsize=(6.2, 3.9))
shares = np.linspace(0, 0.7, 500)
ax.plot(shares, f1_of_guessing(shares), color="#999999", linewidth=1.5, label="guessing")
ax.plot(paper["share"], paper["f1"], "kD", markerfacecolor="none", label="published, ELECTRA")
ax.plot(ours["share"], ours["f1"], "o", color="#0072B2", label=f"our {model}")
ax.plot(ours["share"], ours["f1 on noise"], "x", color="#D55E00", label="pure noise")
ax.vlines(ours["share"], ours["f1 on noise"], ours["f1"], color="#BBBBBB", lw=0.8, zorder=0)
apart = ours[ours["f1"] - ours["f1 on noise"] > 0.1]
for title, row in [("Twitter", paper.loc["twitter"]), *apart.iterrows()]:
    ax.text(row["share"] - 0.012, row["f1"], title, ha="right", va="center", fontsize=9)
ax.set(xlabel="Test rows as a share of all rows", ylabel="The discriminator's F1")
ax.legend(loc="upper left")
show(
    figure,
    alt="Guessing gives 0 up to one half, then 2/3. All published points but Twitter lie near it.",
    caption="A point that lies on the grey line, or near its own cross, shows no more shift than "
    "guessing or noise does. A thin line joins each of our data sets to its control on noise.",
)

# %% Read the paper's table tags=["hide-input"]
columns = {"f1": "F1", "f1 on noise": "F1 on noise", "share": "test share", "roc_auc": "ROC-AUC"}
table(ours[list(columns)].rename(columns=columns).rename_axis(f"our {model}"), digits=2)
theirs = paper.rename(lambda name: DATASETS[name].title)[["f1", "share"]].rename(columns=columns)
table(theirs.rename_axis("published ELECTRA"), digits=2)
links = paper[["f1", "gain", "share"]].corr("spearman")["f1"]
say(f"""
    **In the paper's own runs, guessing comes within 0.1 of the F1 on every set but Twitter.** The
    three sets with a high F1 are Amazon, Jigsaw and ImplicitHate, and these are exactly the three
    with more test rows than training rows. They are also random splits, which cannot be shifted.
    A high published F1 does go with a small gain (rank correlation {links["gain"]:.2f}), but it
    goes as closely with the share of test rows ({links["share"]:.2f}). The discriminator's code was
    not released, so we can only infer that it was fitted without balancing the two sets.
""")
far = paper.index[(paper["f1"] - f1_of_guessing(paper["share"])).abs() > 0.1]
claim(list(far) == ["twitter"], "Guessing explains every published F1 but Twitter's.")
claim((paper["f1"] > 0.5).equals(paper["share"] > 0.5), "High F1 follows size.")

# %% [markdown]
# ### Shift and gain, set by set
#
# ROC-AUC can mislead too. The network was *fitted* to the training rows, so their features differ
# from those of any new row. We avoid this by comparing validation rows with test rows, since the
# network has seen neither. The paper's recipe trains its final model on the validation rows as
# well, so this test is possible only with our MiniLM runs.
#
# Now we can ask the paper's question again. As in its Table 4, we compare HUQ-DDU with the better
# of its two scores; below zero, HUQ is better. We call a shift *strong* above a ROC-AUC of 0.6.

# %% Set shift beside gain tags=["hide-input"]
areas = chapter.shift_areas(sets)
answer = {
    title: {
        "ROC-AUC, validation against test": f"{areas[title]:.2f}",
        "HUQ-DDU's change": f"{chapter.change_from_better_base(sets[title]):+.1%}",
    }
    for title in sorted(areas, key=lambda title: -areas[title].estimate)
}
if answer:
    table(pd.DataFrame(answer).T.rename_axis(model))
if shipped:
    fitted = chapter.discriminator(models["BERT"]["ImplicitHate"])["roc_auc"]
    correlation = chapter.shift_against_change(sets)
    say(f"""
        **Twitter's test rows are strongly shifted, as the paper says. ImplicitHate's are not.**
        With BERT, ImplicitHate's training and test rows give a ROC-AUC of {fitted:.2f}. The split
        is random, so that value shows only how much fitting changes the features.

        If shift explained the weak results, HUQ's change would rise with the shift. The rank
        correlation is {correlation:+.2f}, so eight data sets are far too few to decide.
    """)
    claim(areas["ImplicitHate"].high < 0.6 < areas["Twitter"].low, "Of the two, only Twitter is.")
    claim(fitted > 0.6, "Fitting alone can look like a strong shift.")
    claim(len(areas) == 8 and correlation.verdict == "inconclusive", "The link is undecided.")

# %% Draw the maps tags=["hide-input"]
if mapped := {title: e[0] for title, e in sets.items() if "tsne_x" in e[0].table()}:
    figure, axes = panels(list(mapped), height=2.5)
    for ax, record in zip(axes, mapped.values(), strict=True):
        for split, colour, size in [("train", "#BBBBBB", 14), ("test", "#0072B2", 3)]:
            ax.scatter("tsne_x", "tsne_y", s=size, color=colour, lw=0, data=record.table(split))
        ax.set(xticks=[], yticks=[])
    figure.legend(["train", "test"], loc="outside upper center", ncols=2, markerscale=2)
    figure.supxlabel("First t-SNE coordinate", fontsize=11)
    figure.supylabel("Second t-SNE coordinate", fontsize=11)
    show(
        figure,
        alt="A map of each set. Test rows in blue mostly lie over the training rows in grey.",
        caption="Look for blue with no grey beneath it: those test rows have no training row "
        f"nearby. Each map shows up to 1,000 rows of each kind, by the features of {model}'s first "
        "seed, as in the paper's Figure 4. Fitting alone causes some of the gaps, because it pulls "
        "the training rows away from the class boundary.",
    )

# %% [markdown]
# ## Test rows that the model has seen
#
# Some test texts also occur among the training texts, if we ignore case and punctuation. We kept
# the paper's splits, so we check what happens without those rows, wherever they are more than 2% of
# the test set. The seeds must share their test rows, so we leave out every row that any seed was
# trained on.

# %%
overlap = {}
for name, experiments in models.items():
    for title, e in experiments.items():
        seen = np.array([record.table()["in_training"] for record in e], dtype=bool)
        if seen.mean() > 0.02:
            overlap[f"{title}, {name}"] = {
                "all rows": e.compare("HUQ-MD", "SR", relative=True),
                "unseen rows": e.compare("HUQ-MD", "SR", rows=~seen.any(axis=0), relative=True),
                "seen by one seed": seen.mean(),
                "seen by any seed": seen.any(axis=0).mean(),
            }

# %% Show the change without the seen rows tags=["hide-input"]
if overlap:
    found = pd.DataFrame(overlap).T
    shown = found.iloc[:, :2].map("{:+.1%}".format).join(found.iloc[:, 2:].map("{:.0%}".format))
    table(shown.rename_axis("HUQ-MD against SR"))
if shipped:
    say("Leaving out the seen rows changes no verdict.")
    same = [one["all rows"].verdict == one["unseen rows"].verdict for one in overlap.values()]
    claim(same and all(same), "Leaving out the seen rows changes no verdict.")

# %% [markdown]
# ## Limits of our results
#
# - **We ran six of the paper's sixteen experiments**, all with BERT. We did not run ELECTRA, the
#   paper's main model, or the full Jigsaw and Amazon sets. A claim that fails here may hold there.
# - **Only ParaDetox and ToxiGen have the paper's six BERT seeds.** The other sets have two
#   or three. Most [intervals](selective_classification.ipynb#is-a-difference-real) for single sets
#   are therefore wide. An inconclusive result means that we cannot tell, and not that there is no
#   difference.
# - **We make many comparisons, with no correction for their number.** Where there is no true
#   difference, up to one comparison in twenty will look clear by chance.
# - **MiniLM cannot show that a published number is wrong.** It has six layers and a fifth of BERT's
#   parameters, and it was pretrained to embed sentences. We train it with one learning rate, for
#   two to four epochs. It shows only whether HUQ's benefit carries over to a cheap model.
# - **Short training can favour the softmax.** When MiniLM is
#   [trained for as long as the paper's models](ablations.ipynb#training-length), its MD is much
#   stronger on ImplicitHate.
# - **The bias chapters do not use the bias paper's data.** HateXplain is about a hundredth of
#   its size, and some groups have only a few dozen harmless test posts, or fewer.
# - **No test set is truly foreign.** As in the paper, every AUC-RC is measured on English texts
#   from the same source as the training set. Epistemic scores are designed for texts from
#   elsewhere, which we try only in [the examples](examples.ipynb) and
#   [the bias probes](bias_review.ipynb).

# %% tags=["hide-input"]
say(describe_missing(records, "paper-bert", "roberta", profile))
if shipped:
    claim(sorted(map(len, models["BERT"].values())) == [2, 2, 3, 3, 6, 6], "BERT has few seeds.")

# %% [markdown]
# ## Ethics
#
# **Reviewers make mistakes too.** A risk-coverage curve assumes that a person decides every
# reviewed row correctly. Yet on hard rows
# [the raters themselves disagree](datasets.ipynb#when-the-raters-disagree).
#
# **A confident model can be unfair.** A model that has learned a prejudice from its labels will be
# confident about it. Those rows get a low uncertainty and never reach a person, as the paper's
# authors also warn. We
# [see this on HateXplain](bias_review.ipynb#which-false-alarms-does-nobody-see). Check a random
# sample of the accepted rows as well.
#
# **Review delays a comment.** An epistemic score is high for whatever is rare in the training data,
# which may be a dialect or a minority's way of speaking. So the delay may fall on some groups more
# than others. [Measure who is sent to review](bias_review.ipynb), and ask the people concerned.
#
# **Reviewing can harm the reviewer.** A better queue gives moderators a denser stream of difficult
# and hateful text. Weigh that against the time that it saves.
#
# **These models are for study.** They were trained on small, dated data sets that reflect their
# raters' views. Do not use them to judge anyone.
#
# ## Take-aways
#
# - Before you read a statistic, compute it on noise.
# - To test for shift, use ROC-AUC, between two sets that the model was not fitted on.
# - Review catches only the errors that a model is unsure about. Confident errors need other
#   safeguards.
#
# Next: [the scorecard](scorecard.ipynb).
#
# ## Exercises
#
# **1.** Make a large, real shift whose F1 is low, and no shift at all whose F1 is high.

# %% tags=["solution"]
shifted = measure_shift(rng.normal(size=(9500, 1)), rng.normal(size=(500, 1)) + 1)
same = measure_shift(rng.normal(size=(500, 1)), rng.normal(size=(9500, 1)))
say(f"""
    Unequal sizes are enough. Few test rows, moved by a whole standard deviation, give F1
    {shifted.f1:.2f} and ROC-AUC {shifted.roc_auc:.2f}. Many test rows, not moved, give
    {same.f1:.2f} and {same.roc_auc:.2f}.
""")
claim(shifted.f1 < same.f1 and shifted.roc_auc > same.roc_auc, "F1 orders the two wrongly.")

# %% [markdown]
# **2.** If a reviewer is right on only 80% of the rows that HUQ-MD defers, is deferring a fifth of
# the rows still worth it?

# %% tags=["solution"]
curves = {title: e.curves(["HUQ-MD"])["HUQ-MD"] for title, e in sets.items()}
wrong = {t: np.mean([c.error_rate * c.errors_caught(0.2) / 0.2 for c in curves[t]]) for t in sets}
worth = [title for title in sets if wrong[title] > 0.2]
say(f"""
    It is worth it only where the model gets more than 20% of those rows wrong. With {model}, these
    are the sets where it does: {listed(worth)}. Elsewhere such a reviewer would add errors.
""")
