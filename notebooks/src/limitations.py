# %% [markdown]
# # Limitations and ethics
#
# **When does HUQ fail to help, and how far can our own results be trusted?**
#
# The paper blames its weak results on a shift between training and test data. We repeat that
# analysis with a control, then turn the same doubt on ourselves. After this chapter you can test
# for shift without being misled by the sizes of your sets. Allow 25 minutes; the code runs in under
# one.

# %% tags=["parameters"]
profile = "laptop"
records = ""  # a folder of your own run records; empty for the shipped ones
noise_seed = 0

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from huq_utils import load_records, risk_coverage
from huq_utils.data import DATASETS
from huq_utils.experiments import (
    by_dataset,
    compare_methods,
    describe_missing,
    load_published,
    method_score,
    results_table,
)
from huq_utils.metrics import measure_shift
from huq_utils.notebook import claim, in_words, listed, say, show, table
from huq_utils.plots import panels, use_book_style

use_book_style()
everything = load_records(records)
experiments = {s[0].title: s for s in by_dataset(everything, profile, required=True).values()}

# %% tags=["hide-input"]
say(describe_missing(everything, profile))

# %% [markdown]
# ## Is it shift?
#
# The idea is a good one. Train a logistic regression to tell test rows from training rows by their
# features. If it can, the two differ. The paper's Table 4 gives this *discriminator's* F1, and
# finds it high where HUQ gains little. F1 is the harmonic mean of two shares: of the test rows,
# those that it calls "test", and of the rows that it calls "test", those that are.
#
# But F1 also depends on how large the two sets are. A discriminator that has learned nothing does
# best to name the larger side every time. If test rows are the share $s$ of all rows, its F1 for
# the class "test" is
#
# $$F_1 = \begin{cases} 2s / (1 + s) & s > 1/2 \\ 0 & \text{otherwise.} \end{cases}$$


# %%
def f1_of_guessing(share):
    return np.where(share > 0.5, 2 * share / (1 + share), 0)


rng = np.random.default_rng(noise_seed)
nothing_to_learn = measure_shift(rng.normal(size=(2000, 2)), rng.normal(size=(3000, 2)))
np.testing.assert_allclose(nothing_to_learn.f1, f1_of_guessing(0.6), atol=0.01)

# %% [markdown]
# So we run a control. For each set we give the discriminator **pure noise** in place of features,
# with the same numbers of rows and columns. With so many columns it fits some of the noise, and
# does not always name the larger side, so the control only roughly follows the formula. We also
# report **ROC-AUC**, the chance that it rates a random test row as more test-like than a random
# training row. That is 0.5 for no shift whatever the sizes, and 1 for sets that do not overlap.

# %%
rows = {}
for title, seeds in experiments.items():
    sizes, width = seeds[0].info["data"]["sizes"], seeds[0].info["provenance"]["n_features"]
    n_train = sizes["train"] + sizes["validation"] * seeds[0].run.settings.refit
    noise = measure_shift(
        rng.normal(size=(n_train, width)), rng.normal(size=(sizes["test"], width))
    )
    real = pd.json_normalize([record.info["shift"] for record in seeds]).mean()
    rows[title] = {
        "test share": sizes["test"] / (n_train + sizes["test"]),
        "F1": real["train.f1"],
        "F1 on noise": noise.f1,
        "ROC-AUC": real["train.roc_auc"],
        "ROC-AUC on noise": noise.roc_auc,
        "ROC-AUC, validation against test": real.get("validation.roc_auc", np.nan),
    }
shift = pd.DataFrame(rows).T

# %% tags=["hide-input"]
paper = load_published("shift").set_index("dataset")
paper["share"] = paper["n_test"] / (paper["n_train"] + paper["n_test"])
figure, ax = plt.subplots(figsize=(6.2, 3.9))
shares = np.linspace(0, 0.7, 500)
ax.plot(shares, f1_of_guessing(shares), color="#999999", linewidth=1.5, label="guessing")
ax.plot(paper["share"], paper["f1"], "kD", markerfacecolor="none", label="published, ELECTRA")
ax.plot(shift["test share"], shift["F1"], "o", color="#0072B2", label="ours")
ax.plot(shift["test share"], shift["F1 on noise"], "x", color="#D55E00", label="pure noise")
ax.vlines(shift["test share"], shift["F1 on noise"], shift["F1"], color="#BBBBBB", lw=0.8, zorder=0)
apart = shift[shift["F1"] - shift["F1 on noise"] > 0.1]
named = [("Twitter", paper.loc["twitter", ["share", "f1"]]), *apart.iloc[:, :2].iterrows()]
for title, point in named:
    ax.annotate(title, tuple(point), (-7, -3), textcoords="offset points", ha="right", fontsize=9)
ax.set(xlabel="Test rows as a share of all rows", ylabel="The discriminator's F1")
ax.legend(loc="upper left")
show(
    figure,
    alt="F1 against the share of test rows. The line for guessing is zero up to one half and then "
    "jumps to two thirds. All published points but Twitter lie close to it.",
    caption="The paper's Table 4 and our own F1, against the sizes of the sets. A thin line joins "
    "each of our sets to its control on noise.",
)
published_f1 = {t: paper["f1"].get(s[0].run.dataset, np.nan) for t, s in experiments.items()}
table(shift.assign(**{"published F1": published_f1}).rename_axis("train against test"), digits=2)
unexplained = (paper["f1"] - f1_of_guessing(paper["share"])).abs() > 0.1
say(f"""
    In the paper's own runs, the diamonds, guessing comes within 0.1 of the F1 on
    {(~unexplained).sum()} of the 8 sets, all but
    {listed(DATASETS[name].title for name in paper.index[unexplained])}. Its three sets with a high
    F1, {listed(DATASETS[name].title for name in paper["f1"].nlargest(3).index)}, are the three
    whose test side is the larger. They are also random splits, which cannot be shifted. The
    published F1 does go with a small gain (rank correlation
    {spearmanr(paper["f1"], paper["gain"]).statistic:.2f}), but it goes as closely with the share of
    test rows ({spearmanr(paper["f1"], paper["share"]).statistic:.2f}). The discriminator's code was
    not released, so that it was fitted without balancing the sides is our inference.
""")
high = set(paper.index[paper["f1"] > 0.5])
claim(high == set(paper.index[paper["share"] > 0.5]) and len(high) == 3, "High F1 follows size.")
claim((shift["ROC-AUC on noise"] - 0.5).abs().max() < 0.05, "On noise, ROC-AUC is about 0.5.")

# %% [markdown]
# ROC-AUC has a trap too. The network was *fitted* to the training rows, so their features differ
# from those of any new row. The column for validation against test rows avoids that: the network
# has seen neither. With it we can ask the paper's question again.

# %% tags=["hide-input"]
clean = shift["ROC-AUC, validation against test"].fillna(shift["ROC-AUC"])
gain = {}
for title, seeds in experiments.items():
    mean = results_table(seeds, ["SR", "DDU", "HUQ-DDU"]).groupby("method")["auc_rc"].mean()
    gain[title] = 100 * (1 - mean["HUQ-DDU"] / mean[["SR", "DDU"]].min())
answer = pd.DataFrame({"shift: ROC-AUC": clean, "HUQ-DDU's gain on its better base (%)": gain})
table(answer.sort_values("shift: ROC-AUC", ascending=False), digits=2)
shifted = clean[clean > 0.55].sort_values(ascending=False)
named = listed((f"{title} ({area:.2f})" for title, area in shifted.items()), empty="no set")
say(f"ROC-AUC is above 0.55, a cut of our own choosing, on {named}.")
if len(answer) > 4:
    link = spearmanr(answer)
    say(f"""
        The rank correlation of shift and gain is {link.statistic:+.2f} (p = {link.pvalue:.2f}),
        where the paper's explanation needs a clearly negative one. {len(answer)} sets are too few
        to settle it, but we find no support for it.
    """)
    claim(link.statistic > 0 or link.pvalue > 0.05, "More shift does not go with a smaller gain.")

# %% tags=["hide-input"]
mapped = {title: seeds[0] for title, seeds in experiments.items() if "tsne_x" in seeds[0].table()}
if mapped:
    figure, axes = panels(list(mapped), height=2.5)
    for ax, record in zip(axes, mapped.values(), strict=True):
        for split, style in {
            "train": {"color": "#BBBBBB", "s": 14},
            "test": {"color": "#0072B2", "s": 3},
        }.items():
            points = record.table(split)
            ax.scatter(points["tsne_x"], points["tsne_y"], linewidths=0, label=split, **style)
        ax.set(xticks=[], yticks=[])
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, markerscale=2
    )
    figure.supxlabel("First t-SNE coordinate", fontsize=11)
    figure.supylabel("Second t-SNE coordinate", fontsize=11)
    show(
        figure,
        alt="A map for each set, with test rows in blue over training rows in grey. They mostly "
        "overlap; some blue lies alone between the grey clusters.",
        caption="Our models, drawn like the paper's Figure 4: up to 1,000 rows of each side, by "
        "the first seed's features. Blue with no grey beneath it is a test row with no training "
        "row nearby. Fitting alone causes some, by pulling the training rows from the boundary.",
    )

# %% [markdown]
# ## Test rows that the model has seen
#
# Some test texts also stand among the training texts, if we ignore case and punctuation. We kept
# the paper's splits, so here is what changes without them. We leave out every row that any seed was
# fitted on. The test sets then differ in size, so the areas are AURC, in percent, which does not
# grow with it.

# %% tags=["hide-input"]
rows, moved = {}, []
for title, seeds in experiments.items():
    seen = np.any([record.table()["in_training"] for record in seeds], axis=0)
    if seen.mean() < 0.02:
        continue
    verdicts = set()
    for name, kept in {"all": np.ones_like(seen), "unseen": ~seen}.items():
        gap = compare_methods(seeds, "HUQ-MD", "SR", rows=kept, relative=True)
        verdicts.add(gap.verdict)
        rows[title, name] = {
            "n": f"{kept.sum():,}",
            "accuracy": 100 * np.mean([~record.errors()[kept] for record in seeds]),
            **{
                method: 100
                * np.mean(
                    [
                        risk_coverage(method_score(r, method)[kept], r.errors()[kept]).aurc
                        for r in seeds
                    ]
                )
                for method in ("SR", "MD", "HUQ-MD")
            },
            "HUQ-MD against SR": f"{gap:+.1%}",
        }
    if len(verdicts) > 1:
        moved.append(f"on {title} it is then {in_words(gap)} SR ({gap:+.1%})")
if rows:
    table(pd.DataFrame(rows).T.rename_axis(["set", "rows"]), digits=2)
say(f"""
    Leaving out the seen rows changes
    {"HUQ-MD's standing: " + listed(moved) if moved else "no verdict"}. In the sets not listed,
    under 2% of the test rows were seen.
""")

# %% [markdown]
# ## What a small model can show
#
# Apart from BERT on ToxiGen, we test HUQ with MiniLM, a six-layer model that was pretrained to
# embed sentences. It has one learning rate and, outside one ablation, two to four epochs. The
# paper's models are five times its size, and were tuned for each set.
#
# - **It can show** whether HUQ's benefit carries over to a cheap model, and how the method behaves:
#   which parameter matters, how much validation data it needs, what it costs.
# - **It cannot show** that a published number is wrong. A claim that fails here may hold for
#   ELECTRA, which we did not run. Only a run with the paper's own model and settings is like for
#   like, and we have [one such experiment](comparison.ipynb) of its sixteen.
# - **Short training can favour the softmax.**
#   [Trained for as long as the paper's](ablations.ipynb), the same model has a much stronger MD on
#   one of the two sets that we tried.
# - **Its intervals are too narrow.** A bootstrap over a few seeds understates their spread. And
#   we make many comparisons with no correction. So where there is no difference, more than one in
#   twenty will look clear by chance.
# - **Nothing here is truly foreign.** Every AUC-RC here, as in the paper, is on English rows from
#   the source of the training set. Epistemic scores are made for texts from elsewhere, which we try
#   only in [the examples](examples.ipynb) and [the bias probes](bias_review.ipynb).
#
# ## Ethics
#
# **The reviewer is not an oracle.** A risk-coverage curve assumes that a deferred row is then
# decided rightly. We defer the rows on which [raters disagree](datasets.ipynb).
#
# **Confidence is not fairness.** A model that has learned a prejudice from its labels will be sure
# of it. Such rows score low and reach nobody, as the paper's authors warn too. Check a random
# sample of the accepted rows as well.
#
# **Deferral is a burden.** A comment that waits for review is a comment delayed. An epistemic score
# is high for whatever is rare in the training data, which may be a dialect or a minority's way of
# speaking. [Measure who is sent to review](bias_review.ipynb), and ask the people concerned.
#
# **Reviewing is work that hurts.** A better queue gives moderators a denser stream of hard and
# hateful text. The time that it saves is not the whole account.
#
# **These models are for study.** They learned small, dated sets with their raters' views in them.
# Do not use them to judge anyone.
#
# ## Take-aways
#
# - Before you read a statistic, compute it on noise.
# - To test for shift, use ROC-AUC, between two sets that the model was not fitted on.
# - Abstaining removes the errors that a model doubts. The rest need other safeguards.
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
    Few test rows, moved by a whole deviation: F1 {shifted.f1:.2f}, ROC-AUC {shifted.roc_auc:.2f}.
    Many test rows, not moved: F1 {same.f1:.2f}, ROC-AUC {same.roc_auc:.2f}.
""")
claim(shifted.f1 < same.f1 and shifted.roc_auc > same.roc_auc, "F1 orders the two wrongly.")

# %% [markdown]
# **2.** If a reviewer is right on only 80% of the rows that HUQ-MD defers, is deferring a fifth of
# the rows still worth it?

# %% tags=["solution"]
worth = []
for title, seeds in experiments.items():
    curves = [risk_coverage(method_score(record, "HUQ-MD"), record.errors()) for record in seeds]
    wrong_among_deferred = np.mean([c.error_rate * c.errors_caught(0.2) / 0.2 for c in curves])
    worth += [title] * bool(wrong_among_deferred > 0.2)
say(f"""
    Only where the model gets more than 20% of those rows wrong: on {listed(worth, empty="no set")}.
    Elsewhere such a reviewer would add errors.
""")
