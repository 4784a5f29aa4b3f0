# %% [markdown]
# # The data sets
#
# **The paper calls its tasks ambiguous. What is in these data sets, and can we see the ambiguity?**
#
# After this chapter you know what each set asks, how it is split, and how far its labels can be
# trusted. It shows counts and maps, and no text. Allow 15 minutes; the code runs in seconds.

# %% tags=["parameters"]
profile = "laptop"
records = ""  # a folder of your own run records; empty for the shipped ones
neighbours = 10  # for measuring how mixed a map is

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from huq_utils import load_records
from huq_utils.data import DATASETS
from huq_utils.experiments import (
    by_dataset,
    describe_missing,
    describe_records,
    load_published,
    method_score,
)
from huq_utils.notebook import claim, listed, say, show, table
from huq_utils.plots import COLOURS, panels, use_book_style

use_book_style()
everything = load_records(records)
experiments = by_dataset(everything, profile, required=True)

# %% [markdown]
# ## Eight tasks
#
# Five sets ask whether a text is toxic or hateful. The other three ask for a topic, a sentiment or
# a number of stars. **Two of ours are stand-ins.** Our Jigsaw is a sample of the paper's, and our
# Amazon reviews are of musical instruments where the paper's are of sports goods. We never set
# their AUC-RC against the published one.
#
# The models are *fitted* on 80% of the paper's training rows. The other 20% are *validation* rows,
# on which HUQ is tuned. The *test* rows are the same for every seed. The paper's Table 7 gives the
# sizes before any splitting or subsampling; its test sizes below follow from the authors' code.

# %% tags=["hide-input"]
paper_sizes = load_published("shift").set_index("dataset")
rows = {}
for name, (record, *_) in experiments.items():
    data = record.info["data"]
    rows[record.title] = {
        "classes": len(record.label_names),
        "fitted": data["sizes"]["train"],
        "validation": data["sizes"]["validation"],
        "test": data["sizes"]["test"],
        "paper's test": int(paper_sizes["n_test"][name]) if name in paper_sizes.index else "other",
        "median words": int(record.table()["words"].median()),
        "commonest class": f"{max(data['label_counts']['test']) / data['sizes']['test']:.0%}",
    }
table(pd.DataFrame(rows, dtype=object).T.rename_axis("data set"))
say(describe_missing(everything, profile))


# %% tags=["hide-input"]
def labels_of(record):
    names = record.label_names
    shares = np.bincount(record.table()["label"], minlength=len(names)) / len(record.table())
    if len(names) > 5:
        return f"{len(names)} topics, {shares.min():.0%} to {shares.max():.0%} each"
    return ", ".join(f"{name} {share:.0%}" for name, share in zip(names, shares, strict=True))


terms = {
    seeds[0].title: {"test labels": labels_of(seeds[0]), "licence": DATASETS[name].licence}
    for name, seeds in experiments.items()
}
table(pd.DataFrame(terms).T, prose=True)

# %% [markdown]
# The texts and labels are the work of their publishers and of the people who annotated for them.
# [The page on data files](../book/reference/data.md) gives the credits, sources and each split's
# recipe.
#
# ## When the raters disagree
#
# Most sets publish one label per text and hide the argument behind it. Twitter (Davidson et al.,
# 2017) keeps each rater's vote. With $v_c$ votes for class $c$, the raters' **agreement** is
#
# $$a = \frac{\max_c v_c}{\sum_c v_c}.$$
#
# So $1 - a$ is the raters' own softmax response, and the closest thing we have to true aleatoric
# uncertainty. The paper trains on the unanimous tweets, and tests on all the others.


# %%
def agreement(rows):
    votes = np.stack(rows["votes"])
    np.testing.assert_array_equal(votes.argmax(axis=1), rows["label"])
    return votes.max(axis=1) / votes.sum(axis=1)


twitter = experiments.get("twitter", [])
tweets = [
    pd.DataFrame(
        {
            "split": split,
            "agreement": agreement(record.table(split)),
            "label": record.table(split)["label"],
            "wrong": record.errors(split),
            "SR": method_score(record, "SR", split),
        }
    )
    for record in twitter
    for split in ("validation", "test")
]

# %% tags=["hide-input"]
if twitter:
    tweets = pd.concat(tweets)
    bands = ["all agree", "more than 2 in 3", "2 in 3", "fewer"]
    level = tweets["agreement"].round(3)
    tweets["band"] = np.select([level == 1, level > 0.667, level == 0.667], bands[:3], bands[3])
    groups = tweets.groupby("band")
    means = (100 * groups[["wrong", "SR"]].mean()).reindex(bands)
    counts = groups.size().reindex(bands) // len(twitter)
    figure, ax = plt.subplots(figsize=(6.2, 3.3))
    place = np.arange(len(bands))
    ax.bar(place - 0.2, means["wrong"], 0.4, color="#555555", label="errors made")
    ax.bar(place + 0.2, means["SR"], 0.4, color=COLOURS["SR"], label="errors expected: mean SR")
    ax.set_xticks(place, [f"{band}\n{count:,} rows" for band, count in counts.items()])
    ax.set(xlabel="Raters who chose the label", ylabel="Share of rows (%)")
    ax.legend()
    show(
        figure,
        alt="Bars for four levels of agreement. Errors rise steeply as agreement falls, while the "
        "errors that the model expects rise far less.",
        caption="Errors made and errors expected, by how far the raters agreed. The unanimous rows "
        f"are validation rows. {describe_records(twitter)}.",
    )
    easy, hard = (tweets.query("split == @split") for split in ("validation", "test"))
    hate, rates = twitter[0].label_names.index("hate"), easy.groupby("label")["wrong"].mean()
    disputed = twitter[0].info["data"]["sizes"]["test"]
    say(f"""
        The raters disagreed on
        {disputed / (disputed + twitter[0].info["data"]["full_train_size"]):.0%} of all tweets.
        Where they agreed, the model is wrong {easy["wrong"].mean():.1%} of the time; where they did
        not, {hard["wrong"].mean():.1%}. Its softmax expects only {hard["SR"].mean():.1%}. And many
        of those "errors" side with one of the raters.

        Disagreement is not the only cause. Raters seldom agree on hate speech, so it is
        {easy["label"].eq(hate).mean():.0%} of the unanimous tweets and
        {hard["label"].eq(hate).mean():.0%} of the disputed ones. The model misses {rates[hate]:.0%}
        of it even where they agree. That change in the classes alone would raise the error rate to
        {hard["label"].map(rates).mean():.1%}.
    """)
    claim(easy["agreement"].min() == 1 > hard["agreement"].max(), "Only test tweets are disputed.")
    claim(hard["wrong"].mean() > 2 * hard["SR"].mean(), "SR expects far too few errors there.")
else:
    say("These records hold no Twitter run, so there is nothing to draw.")

# %% [markdown]
# ## A map of each set
#
# t-SNE places rows on a plane so that neighbours in the model's features stay neighbours. Distances
# between clusters mean nothing, but *mixing* does: where two colours share a patch, the model sees
# no difference between texts that were labelled differently. We put a number on it, the share of a
# point's nearest neighbours that carry another label. Chance would give $1 - \sum_c p_c^2$, for
# classes with the shares $p_c$.

# %%
maps = {
    seeds[0]: seeds[0].table().dropna(subset="tsne_x")
    for seeds in experiments.values()
    if "tsne_x" in seeds[0].table()
}


def mixing(rows, columns=("tsne_x", "tsne_y")):
    points, labels = rows[list(columns)].to_numpy(), rows["label"].to_numpy()
    _, nearest = KDTree(points).query(points, neighbours + 1)  # the first is the point itself
    return np.mean(labels[nearest[:, 1:]] != labels[:, None])


mixed = pd.Series({record.title: mixing(rows) for record, rows in maps.items()})
class_shares = {r.title: rows["label"].value_counts(normalize=True) for r, rows in maps.items()}
chance = pd.Series({title: 1 - (p**2).sum() for title, p in class_shares.items()})

# %% tags=["hide-input"]
if maps:
    titles = [f"{t}\n{share:.0%} mixed, {chance[t]:.0%} by chance" for t, share in mixed.items()]
    figure, axes = panels(titles, height=3.1)
    for ax, (record, rows) in zip(axes, maps.items(), strict=True):
        n_classes = len(record.label_names)
        toxic, warm = record.info["data"]["toxic_labels"], iter(["#D55E00", "#000000"])
        colours = [next(warm) if label in toxic else "#0072B2" for label in range(n_classes)]
        if n_classes > 3:
            colours = plt.get_cmap("viridis")(np.linspace(0, 0.85, n_classes))
        if n_classes > 5:
            colours = plt.get_cmap("tab20")(range(n_classes))
        ax.scatter(
            rows["tsne_x"], rows["tsne_y"], s=5, c=[colours[c] for c in rows["label"]], linewidths=0
        )
        ax.set(xticks=[], yticks=[])
        if n_classes <= 5:
            for label in [0, n_classes - 1] if n_classes > 3 else range(n_classes):
                ax.scatter([], [], s=18, color=colours[label], label=record.label_names[label])
            ax.legend(
                loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, fontsize=8.5,
                handletextpad=-0.3, columnspacing=0.3, borderpad=0,
            )  # fmt: skip
    figure.supxlabel("First t-SNE coordinate", fontsize=11)
    figure.supylabel("Second t-SNE coordinate", fontsize=11)
    show(
        figure,
        alt="A map of each set's test rows, coloured by label. Some split into clean clusters; in "
        "others the colours shade into each other. Each title gives the share of mixing.",
        caption="Our models, drawn like the paper's Figure 5: up to 1,000 test rows of each set, "
        "by the first seed's features. Five ordered classes run from dark to light; twenty topics "
        "have no key.",
    )
    error_rate = pd.Series({record.title: record.errors().mean() for record in maps})
    say(f"""
        {mixed.idxmin()} falls into clean clusters: {mixed.min():.0%} of a point's neighbours have
        another label. Nearest to chance are
        {listed((mixed / chance).nlargest(3).index)}. Mixing follows the model's
        error rate closely (rank correlation
        {mixed.corr(error_rate, method="spearman"):.2f}), and that is a warning: the map shows what
        *this model* cannot separate. Ambiguous texts look like that, and so does a weak model.
    """)
    claim(mixed.min() < 0.1, "The least mixed set falls into clean clusters.")
    claim(mixed.corr(error_rate, method="spearman") > 0.8, "Mixing follows the error rate.")

# %% [markdown]
# ## Take-aways
#
# - The sets run from nearly solved to about half right, and AUC-RC grows with both the error rate
#   and the number of rows. Compare methods within a set.
# - Twitter's split tunes HUQ on easy rows and tests it on disputed ones.
# - An "error" is a disagreement with a label, and a label is often a narrow vote.
#
# Next: [fine-tune a model on one of them](fine_tuning.ipynb).
#
# ## Exercises
#
# **1.** On Twitter's test rows, how many of the model's errors did at least one rater vote for?

# %% tags=["solution"]
for record in twitter[:1]:
    votes = np.stack(record.table()["votes"])
    backed = votes[np.arange(len(votes)), record.predictions()] > 0
    say(f"**{backed[record.errors()].mean():.0%}** of its {record.errors().sum():,} errors.")
    claim(backed[record.errors()].mean() > 0.5, "Many errors side with one of the raters.")

# %% [markdown]
# **2.** In the sets with five ordered classes, how many errors are off by only one step?

# %% tags=["solution"]
for record, *_ in experiments.values():
    if len(record.label_names) == 5:
        steps = np.abs(record.predictions() - record.table()["label"])[record.errors()]
        say(f"{record.title}: {np.mean(steps == 1):.0%}. AUC-RC counts those like any other error.")
