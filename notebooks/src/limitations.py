# %% [markdown]
# # Limitations and ethics
#
# **When does HUQ fail to help, and how far can our own results be trusted?**
#
# The paper explains its weak results by a *shift* between the training and the test data, but its
# measure mostly reflects the sizes of the two sets. When we cause a real shift, by mixing in
# foreign texts, HUQ gains little. After this chapter you can test for shift without being misled.
# Allow 25 minutes.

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

from huq_utils.chapters import foreign, paper_sets
from huq_utils.chapters import limitations as chapter
from huq_utils.chapters.figures import panels
from huq_utils.chapters.notebook import claim, listed, say, show, table
from huq_utils.chapters.plan import describe_missing
from huq_utils.chapters.published import load_published
from huq_utils.experiments import load_experiments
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
# discriminator's F1 for the class "test", the harmonic mean of its precision and recall, and finds
# it high where HUQ gains little.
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
# The last line also checks **ROC-AUC**, the chance that a random test row looks more test-like than
# a random training row. That is 0.5 for no shift, whatever the sizes.
#
# As a control, we give each data set's discriminator **pure noise** in place of the features.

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
    caption="A point on the grey line, or near its own cross, shows no more shift than guessing or "
    "noise does.",
)

# %% Read the paper's table tags=["hide-input"]
links = paper[["f1", "gain", "share"]].corr("spearman")["f1"]
say(f"""
    **In the paper's own runs, guessing comes within 0.1 of the F1 on every set but Twitter.** The
    three sets with a high F1, Amazon, Jigsaw and ImplicitHate, are exactly those with more test
    rows than training rows. They are also random splits, which cannot be shifted. A high F1 does go
    with a small gain (rank correlation {links["gain"]:.2f}), but it goes as closely with the share
    of test rows ({links["share"]:.2f}). The discriminator's code was not released, so we can only
    infer that it did not balance the two sets.
""")
far = paper.index[(paper["f1"] - f1_of_guessing(paper["share"])).abs() > 0.1]
claim(list(far) == ["twitter"], "Guessing explains every published F1 but Twitter's.")

# %% [markdown]
# ### Shift and gain, set by set
#
# ROC-AUC can mislead too. The network was *fitted* to the training rows, so their features differ
# from those of any new row. We therefore compare validation rows with test rows, and call a shift
# *strong* above 0.6. Only MiniLM allows this, since BERT's final model has seen its validation
# rows. As in the paper's Table 4, the change is HUQ-DDU's against the better of its two scores.

# %% Set shift beside gain tags=["hide-input"]
areas = chapter.shift_areas(sets)
answer = {
    title: {
        "ROC-AUC, validation against test": f"{areas[title]:.2f}",
        "HUQ-DDU's change": f"{chapter.change_from_better_base(sets[title]):+.1%}",
        "the paper's measure (F1)": f"{ours['f1'][title]:.2f}",
        "F1 on noise": f"{ours['f1 on noise'][title]:.2f}",
    }
    for title in sorted(areas, key=lambda title: -areas[title].estimate)
}
if answer:
    table(pd.DataFrame(answer).T.rename_axis(model))
if shipped:
    fitted = chapter.discriminator(models["BERT"]["ImplicitHate"])["roc_auc"]
    correlation = chapter.shift_against_change(sets)
    say(f"""
        **Twitter's test rows are strongly shifted, as the paper says. ImplicitHate's are not**,
        although fitting alone gives BERT's training and test rows a ROC-AUC of {fitted:.2f} there.
        Whether HUQ gains less under shift is undecided: the rank correlation is {correlation:+.2f}.
    """)
    claim(areas["ImplicitHate"].high < 0.6 < areas["Twitter"].low, "Of the two, only Twitter is.")
    claim(correlation.verdict == "inconclusive", "The link is undecided.")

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
        caption="Blue with no grey beneath it marks test rows with no training row nearby, which "
        f"fitting alone can cause. Each map shows up to 1,000 rows of each kind for {model}'s "
        "first seed, as in the paper's Figure 4.",
    )

# %% [markdown]
# ## Does HUQ help when foreign texts arrive?
#
# The paper's test rows come from the same source as its training rows, but an epistemic score is
# meant for *foreign* texts, from elsewhere. So we mix some into the test rows: HateCheck's
# constructed sentences (one from each template), Wikipedia comments, or ToxiGen's generated
# statements. Every model is judged on toxic against harmless.
#
# HUQ-MD is *tuned at home*, on its usual validation rows, or *tuned with foreign rows* mixed into
# those at the same share. Half of each source is set aside for tuning, and never tested on. BERT is
# only tuned at home, because another model scored its validation rows.

# %%
found = load_experiments(profile, records=records).values()
berts = load_experiments("paper-bert", records=records, required=False).values()
mixtures = foreign.mixtures([*found, *berts])
changes = {name: {s: one.changes(s) for s in foreign.SHARES} for name, one in mixtures.items()}

# %% Draw the change at each share tags=["hide-input"]
if mixtures:
    show(
        foreign.plot_changes(changes),
        alt="A panel for each model and source. At every share of foreign rows, nearly all "
        "intervals include zero.",
        caption="""Below zero, HUQ-MD is better than SR. Titles name the training set, the model
        and the foreign source. Lines are 95% intervals over test rows and seeds, for one split of
        the source, and a filled mark is significant. Mind the different scales.""",
    )
    facts = {
        name: {
            "errors, own → foreign": "{:.0%} → {:.0%}".format(*one.error_rates()),
            "MD's ROC-AUC": f"{one.separation('MD'):.2f}",
            "SR's ROC-AUC": f"{one.separation('SR').estimate:.2f}",
            "seeds": one.test.shape[1],
            "foreign test rows": one.foreign_test.shape[2],
        }
        for name, one in mixtures.items()
    }
    table(pd.DataFrame(facts).T.rename_axis("model + foreign source"))
if shipped:
    mixed = [cell for by_share in changes.values() for s, cell in by_share.items() if s]
    home = [cell[foreign.AT_HOME] for cell in mixed]
    every = [change for cell in mixed for change in cell.values()]
    wins = sum(change.verdict == "held" for change in every)
    best = changes["Jigsaw sample, MiniLM + ToxiGen"][0.2][foreign.RETUNED]
    say(f"""
        **Foreign texts give HUQ no advantage that we can confirm.** It is significantly better than
        SR in {wins} of the {len(every)} comparisons with foreign rows. Tuned at home, it
        gains at most {-min(change.estimate for change in home):.0%}. Tuning with foreign rows may
        help: the best case, the Jigsaw model with a fifth of ToxiGen rows, gives {best:+.0%}.

        The table suggests why HUQ gains so little. Its ROC-AUCs say how well a score tells foreign
        rows from the model's own. MD does that well only for the Jigsaw model, and there SR does
        too. And foreign rows are not always harder, as the Wikipedia comments show. All these texts
        are English and about toxicity, and HateCheck labels hate rather than all abuse. Texts from
        further away might favour MD.
    """)
    claim(wins < 0.1 * len(every), "HUQ is seldom significantly better on foreign rows.")

# %% [markdown]
# ## Test rows that the model has seen
#
# Some test texts also occur among the training texts, if we ignore case and punctuation. Where they
# are more than 2% of a test set, we repeat the comparison without the rows that any seed has seen.

# %%
overlap = {}
for name, experiments in models.items():
    for title, e in experiments.items():
        seen = np.array([record.table()["in_training"] for record in e], dtype=bool)
        if seen.mean() > 0.02:
            unseen = e.compare("HUQ-MD", "SR", rows=~seen.any(axis=0), relative=True)
            overlap[f"{title}, {name}"] = e, seen.any(axis=0).mean(), unseen

# %% Show the change without the seen rows tags=["hide-input"]
if overlap:
    columns = ["rows left out", "HUQ-MD against SR"]
    cells = [(f"{share:.0%}", f"{change:+.1%}") for _, share, change in overlap.values()]
    table(pd.DataFrame(cells, index=list(overlap), columns=columns))
if shipped:
    say("Leaving out the seen rows changes no verdict.")
    same = [
        e.compare("HUQ-MD", "SR", relative=True).verdict == c.verdict
        for e, _, c in overlap.values()
    ]
    claim(all(same), "Leaving out the seen rows changes no verdict.")
say(describe_missing(records, "paper-bert", "roberta", profile))

# %% [markdown]
# ## Limits of our results
#
# - **We ran six of the paper's sixteen experiments**, all with BERT. We did not run ELECTRA, the
#   paper's main model, or the full Jigsaw and Amazon sets. A claim that fails here may hold there.
# - **Some sets have fewer than the paper's six seeds**, so their intervals are wide. An
#   inconclusive result means that we cannot tell, and not that there is no difference.
# - **We do not correct for the number of comparisons.** Where there is no true difference, up to
#   one comparison in twenty is significant by chance.
# - **MiniLM cannot show that a published number is wrong.** It has a fifth of BERT's parameters,
#   and we train it briefly, which [can favour the softmax](ablations.ipynb#training-length). It
#   shows only whether HUQ's benefit carries over to a cheap model.
# - **The bias chapters do not use the bias paper's data.** HateXplain is about a hundredth of
#   its size, and some groups have only a few dozen harmless test posts, or fewer.

# %% [markdown]
# ## Ethics
#
# **Reviewers make mistakes too.** A risk-coverage curve assumes that they never do, yet
# [the raters themselves disagree](datasets.ipynb#when-the-raters-disagree).
#
# **A confident model can be unfair.** A prejudice that it has learned from its labels
# [may never reach a person](bias_review.ipynb#which-false-alarms-does-nobody-see), as the paper's
# authors also warn. Check a random sample of the accepted rows as well.
#
# **Review delays a comment.** An epistemic score is high for whatever is rare in the training data,
# which may be a minority's way of speaking. [Measure who waits](bias_review.ipynb), and ask the
# people concerned.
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
# - Do not count on HUQ to protect a model from foreign texts. Measure it on some.
# - To test for shift, use ROC-AUC, between two sets that the model was not fitted on.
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
