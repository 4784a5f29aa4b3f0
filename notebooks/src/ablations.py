# %% [markdown]
# # Ablations
#
# **HUQ has three parameters, and the recipe around it has many more. Which of them matter?**
#
# We change one thing at a time. After this chapter you know which choices deserve care when you use
# HUQ, and which you can leave alone. Allow 30 minutes; the code runs in one or two.

# %% tags=["parameters"]
dataset = "toxigen"  # for the slider
review = 0.2  # the share of rows that the slider's figure sends to a person
profile = "laptop"
records = ""  # a folder of your own run records; empty for the shipped ones

# %% tags=["hide-cell"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import rankdata, spearmanr

from huq_utils import HUQ, auc_rc, load_records
from huq_utils.experiments import (
    by_dataset,
    compare_methods,
    compare_models,
    compare_scores,
    compare_with_entropy,
    describe_missing,
    describe_records,
    fit_huq,
    huq_variant,
    load_published,
    method_score,
    results_table,
)
from huq_utils.metrics import mean_interval
from huq_utils.notebook import claim, in_words, listed, say, show, slider, spread, table
from huq_utils.plots import COLOURS, plot_error_plane, use_book_style
from huq_utils.uncertainty.huq import ALPHAS, BETAS, GAMMAS

use_book_style()
everything = load_records(records)
experiments = {s[0].title: s for s in by_dataset(everything, profile, required=True).values()}
tuned = {record: fit_huq(record) for seeds in experiments.values() for record in seeds}

# %% tags=["hide-input"]
say(describe_missing(everything, profile))

# %% [markdown]
# ## What α does
#
# With the regions off, HUQ is a weighted mean of two ranks, $(1 - \alpha) R_E + \alpha R_A$. In the
# plane of those ranks, the rows sent to review lie beyond a straight line, and α turns that line.

# %%
record = load_records(records, dataset=dataset, profile=profile)[0]
md, sr, errors = method_score(record, "MD"), method_score(record, "SR"), record.errors()
mixes = {alpha: (1 - alpha) * rankdata(md) + alpha * rankdata(sr) for alpha in ALPHAS}

plain_mix = HUQ(alpha=0.3, beta=0, gamma=1, ranks="batch").fit(md, sr)
np.testing.assert_allclose(mixes[0.3], plain_mix.uncertainty(md, sr))

# %% tags=["hide-input"]
areas = [auc_rc(mix, errors) for mix in mixes.values()]
x, y = np.meshgrid(*[np.linspace(-2, 102, 3)] * 2)
frames = {}
for (alpha, mix), area in zip(mixes.items(), areas, strict=True):
    figure, (left, right) = plt.subplots(1, 2, figsize=(6.6, 3.7), width_ratios=[3, 2])
    plot_error_plane(md, sr, errors, ax=left)
    cut = np.quantile(mix, 1 - review)
    beyond = (1 - alpha) * x + alpha * y - 100 * cut / len(mix)
    left.contourf(x, y, beyond, [0, 200], colors=[COLOURS["HUQ-MD"]], alpha=0.2)
    right.plot(ALPHAS, areas, color=COLOURS["HUQ-MD"])
    right.plot(alpha, area, "ko")
    right.set(xlabel="α", ylabel="Test AUC-RC", xticks=[0, 0.5, 1])
    right.set_title(f"{errors[mix > cut].sum()} of {errors.sum()} errors caught")
    frames[f"{alpha:.1f}"] = figure
slider(
    frames,
    label="α",
    start="0.5",
    alt="Left: test rows by their MD and SR percentiles, with the part that goes to review shaded. "
    "It turns from the right edge at α = 0 to the top edge at α = 1. Right: AUC-RC against α.",
    caption=f"Move the slider from MD alone (0) to SR alone (1). The shaded {review:.0%} of rows "
    f"go to review. {describe_records([record])}.",
)

# %% [markdown]
# ## α, β and γ on every set
#
# Now with the regions. For each seed we take the three values that its validation rows chose, vary
# one, and measure on the test rows. These curves are for looking at: nothing is chosen from them.

# %%
grids = {"alpha": ALPHAS, "beta": BETAS, "gamma": GAMMAS}
sweeps = {
    (record, name): np.array(
        [auc_rc(huq_variant(record, huq, **{name: value}), record.errors()) for value in values]
    )
    for record, huq in tuned.items()
    for name, values in grids.items()
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(
    len(experiments), 3, figsize=(6.6, 1.3 * len(experiments) + 0.6), sharex="col", sharey="row",
    squeeze=False,
)  # fmt: skip
for row, (title, seeds) in zip(axes, experiments.items(), strict=True):
    row[0].set_title(title, loc="left")
    for ax, (name, values) in zip(row, grids.items(), strict=True):
        for record in seeds:
            chosen = getattr(tuned[record], f"{name}_")
            ax.plot(values, sweeps[record, name], color=COLOURS["HUQ-MD"], linewidth=1, alpha=0.7)
            if name != "gamma" or tuned[record].beta_:
                ax.plot(chosen, sweeps[record, name][values.index(chosen)], "ko", markersize=4)
for ax, label in zip(
    axes[-1], ["α: weight of SR", "β: familiar share", "γ: clear share"], strict=True
):
    ax.set_xlabel(label)
figure.supylabel("Test AUC-RC of HUQ-MD", fontsize=11)
show(
    figure,
    alt="A row of three panels for each data set. The lines for alpha rise or fall steeply; those "
    "for beta move less, and nearly all for gamma are flat.",
    caption="Our runs, drawn like the paper's Figures 3 and 6 to 8. One line for each seed, with a "
    "dot at the value that validation chose; with β = 0, γ has no effect and no dot. The "
    "panels of a row share their scale.",
)
rows, regions, mixing_gain = {}, {}, {}
for title, seeds in experiments.items():
    at_choice = [sweeps[r, "alpha"][ALPHAS.index(tuned[r].alpha_)] for r in seeds]
    swing = {name: np.mean([np.ptp(sweeps[r, name]) for r in seeds]) for name in grids}
    lowest = np.mean([sweeps[r, "alpha"].min() for r in seeds])
    curve = np.mean([sweeps[r, "alpha"] for r in seeds], axis=0)
    mixing_gain[title] = 1 - curve.min() / curve[[0, -1]].min()
    whole = [huq_variant(r, tuned[r]) for r in seeds]
    mix_only = [huq_variant(r, fit_huq(r, beta=0, gamma=1)) for r in seeds]
    regions[title] = compare_scores(seeds, whole, mix_only, relative=True)
    rows[title] = {
        **{
            f"range over {s} (%)": 100 * swing[n] / np.mean(at_choice)
            for s, n in zip("αβγ", grids, strict=True)
        },
        "cost of the chosen α (%)": 100 * (np.mean(at_choice) / lowest - 1),
        "HUQ against the mix alone": f"{regions[title]:+.1%}",
    }
effects = pd.DataFrame(rows).T
say("""
    The table gives changes in test AUC-RC: its range as one parameter varies, the cost of the
    chosen α against the best one, and the effect of the regions.
""")
table(effects)
median = effects.iloc[:, :4].astype(float).median().to_numpy()
regions_gain, dips = mean_interval(regions.values()), pd.Series(mixing_gain)
say(f"""
    **α is the parameter that matters**, as the paper says. On the median set it moves AUC-RC by
    {median[0]:.0f}%, where β moves it by {median[1]:.1f}% and γ by {median[2]:.1f}%. Validation
    finds a good α: on the median set its choice is {median[3]:.1f}% above the best in hindsight.

    But most of that range is the gap between MD and SR, not a gain from mixing. The paper finds
    the best α strictly between 0 and 1 on 7 of its 8 sets. Our mean curve has such a dip on
    {(dips > 0).sum()} of {len(dips)}, and it lies over 1% below both ends on
    {listed(dips.index[dips > 0.01], empty="no set")}.

    The last column switches the regions off and tunes α again; it is exactly 0 where every seed
    chose β = 0. On average the whole of HUQ is {in_words(regions_gain)} that plain mix
    ({regions_gain:+.1%}).
""")
claim(100 * dips.median() < median[0] / 2, "Mixing gains less than half of α's range.")
claim(median[0] > 2 * max(median[1:3]), "α matters much more than β or γ.")
claim(median[3] < 3, "On the median set, the chosen α is within 3% of the best.")
claim(regions_gain.high > 0, "The regions do not improve on a plain mix.")
claim(abs(regions_gain.estimate) < 0.02, "The regions change AUC-RC by under 2% on average.")

# %% [markdown]
# ## SR or entropy?
#
# With two classes the two order the rows alike, so any rank-based method gives the same result.
# They can differ only with three classes or more. The table shows the change in AUC-RC when entropy
# takes SR's place (the paper's Tables 8 to 10).

# %% tags=["hide-input"]
index = ["dataset", "model", "method"]
with_sr = load_published().replace({"method": {"SR": "Entropy", "Entropy": None}})
theirs = (
    load_published("entropy").set_index(index)["auc_rc"] / with_sr.set_index(index)["auc_rc"] - 1
)
rows, changes = {}, []
for title, seeds in experiments.items():
    if len(seeds[0].label_names) == 2:
        ranks = [rankdata(method_score(seeds[0], name)) for name in ("SR", "Entropy")]
        claim(np.array_equal(*ranks), f"SR and entropy order the rows of {title} alike.")
        continue
    gaps = {"Entropy": compare_methods(seeds, "Entropy", "SR", relative=True)}
    gaps |= {f"HUQ-{base}": compare_with_entropy(seeds, base) for base in ("MD", "DDU", "RDE")}
    for method, gap in gaps.items():
        changes.append(gap.estimate)
        rows[title, method.replace("Entropy", "alone")] = {"ours": f"{gap:+.1%}"} | {
            f"published {model}": f"{theirs[key]:+z.1%}"
            for model in ("BERT", "ELECTRA")
            if (key := (seeds[0].run.dataset, model, method)) in theirs
        }
if rows:
    table(pd.DataFrame(rows).T.rename_axis(["entropy against SR", "used"]))
    say(f"The changes run from {min(changes):+.1%} to {max(changes):+.1%}. Either score will do.")
    claim(np.abs(changes).max() < 0.05, "Entropy changes AUC-RC by less than 5%.")

# %% [markdown]
# ## Batch or reference ranks?
#
# The authors rank each test row among the other test rows. We rank it
# [against the validation rows](huq_step_by_step.ipynb), so that one comment can be scored alone.
# Does that convenience cost anything? Each mode is tuned for itself.

# %% tags=["hide-input"]
modes = {
    title: compare_scores(
        seeds,
        *(
            [huq_variant(r, fit_huq(r, ranks=mode)) for r in seeds]
            for mode in ("reference", "batch")
        ),
        relative=True,
    )
    for title, seeds in experiments.items()
}
apart = max(modes, key=lambda title: abs(modes[title].estimate))
modes["mean"] = mean_interval(modes.values())
table(pd.Series({t: f"{gap:+.1%}" for t, gap in modes.items()}).to_frame("reference against batch"))
say(f"""
    On average, reference ranks change AUC-RC by {modes["mean"]:+.1%}. The two modes can part by
    much only where test scores are distributed unlike validation scores. They are furthest apart on
    {apart}, at {modes[apart].estimate:+.1%}.
""")
claim(abs(modes["mean"].estimate) < 0.02, "The rank mode changes AUC-RC by under 2% on average.")

# %% [markdown]
# ## How many validation rows?
#
# Labelled rows are dear. Here HUQ is tuned on random subsets of the validation rows. What it learns
# from is the *errors* among them, so that is the horizontal axis.


# %%
def tuned_on(record, rows):
    """Test AUC-RC of HUQ-MD when only these validation rows are known."""
    known = [method_score(record, name, "validation")[rows] for name in ("MD", "SR")]
    with warnings.catch_warnings(action="ignore"):  # a small subset may hold no error at all
        huq = HUQ().fit(*known, record.errors("validation")[rows])
    return auc_rc(huq_variant(record, huq), record.errors())


rng, subsets = np.random.default_rng(0), []
for record, huq in tuned.items():
    wrong, full = record.errors("validation"), auc_rc(huq_variant(record, huq), record.errors())
    for size in [size for size in (30, 100, 300, 1000) if size < len(wrong)]:
        for _ in range(max(round(10 / len(experiments[record.title])), 1)):  # ten or so a set
            rows = rng.choice(len(wrong), size, replace=False)
            subsets.append(
                (record.title, size, wrong[rows].sum(), tuned_on(record, rows) / full - 1)
            )
subsets = pd.DataFrame(subsets, columns=["set", "size", "errors", "loss"])

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(6.2, 4.2))
ax.set_prop_cycle(color=plt.get_cmap("Dark2").colors)
for (title, rows), marker in zip(subsets.groupby("set", sort=False), "osD^*PXhv<", strict=False):
    means = rows.groupby("size")[["errors", "loss"]].mean()
    ax.plot(means["errors"], means["loss"], marker=marker, linewidth=1.2, label=title)
ax.axhline(0, color="black", linewidth=0.8)
ax.set(xscale="log", xlabel="Errors among the validation rows", ylabel="Change in test AUC-RC")
ax.yaxis.set_major_formatter(lambda change, _: f"{100 * change:.3g}%")
ax.xaxis.set_major_formatter("{x:g}")
ax.legend()
show(
    figure,
    alt="One line for each data set. They start above zero with few validation errors and fall to "
    "about zero as the errors grow to a hundred.",
    caption="HUQ-MD tuned on 30, 100, 300 and 1,000 validation rows, against all of them. Each "
    "point is the mean of about ten draws.",
)
bands = pd.cut(
    subsets["errors"], [-1, 0, 9, 49, np.inf], labels=["0", "1–9", "10–49", "50 or more"]
)
losses = (100 * subsets["loss"]).groupby(bands, observed=True)
by_band = {
    "draws": losses.size(),
    "sets": subsets.groupby(bands, observed=True)["set"].nunique(),
    "mean change (%)": losses.mean(),
    "median (%)": losses.median(),
    "90th percentile (%)": losses.quantile(0.9),
}
table(pd.DataFrame(by_band).rename_axis("validation errors"))
say("""
    With no error there is nothing to tune on: HUQ warns, and uses MD alone. With a handful, most
    draws do little harm and some do much. With fifty the risk is small, though only the harder sets
    reach that many in these subsets. An accurate model needs *more* rows than a poor one.
""")
few, many = (subsets["loss"][bands == band] for band in ("1–9", "50 or more"))
claim(many.mean() < 0.02 < few.mean(), "Fifty validation errors are enough, and nine are too few.")
claim(few.median() < 0.03 < few.quantile(0.9), "With a handful of errors, some draws do harm.")

# %% [markdown]
# ## Spectral normalisation and training length
#
# These need other models. Each is compared with the standard model of the same seed, so "standard"
# can have fewer seeds here than elsewhere. Each score is judged on its own model's errors. First,
# without [spectral normalisation](fine_tuning.ipynb), which the paper uses to help the density
# scores.


# %% tags=["hide-input"]
def against_standard(variant, label):
    """Show a table for the variant, and return each data set's changes."""
    say(describe_missing(everything, variant))
    rows, changes = {}, {}
    for others in by_dataset(everything, variant).values():
        title = others[0].title
        numbers = {record.run.seed for record in others}
        standard = [record for record in experiments.get(title, []) if record.run.seed in numbers]
        if not standard:
            continue
        before, after = (results_table(seeds).set_index("method") for seeds in (standard, others))
        rows[title, "accuracy (%)"] = [
            spread(100 * r.loc[["SR"], "accuracy"]) for r in (before, after)
        ]
        rows[title, "accuracy (%)"].append("")
        for method in ("SR", "MD", "DDU", "RDE", "HUQ-MD"):
            changes[title, method] = compare_models(others, method, standard, method, relative=True)
            rows[title, method] = [spread(r.loc[[method], "auc_rc"]) for r in (before, after)]
            rows[title, method].append(f"{changes[title, method]:+.0%}")
    if rows:
        frame = pd.DataFrame(rows, index=["standard", label, "change"]).T
        table(frame.rename_axis(["data set", "AUC-RC of"]))
        better = [f"{m} on {t}" for (t, m), gap in changes.items() if gap.high < 0]
        worse = [f"{m} on {t}" for (t, m), gap in changes.items() if gap.low > 0]
        say(f"Clearly better when {label}: {listed(better)}. Clearly worse: {listed(worse)}.")
    return changes


without_norm = against_standard(f"{profile}-no-sn", "not normalised")
densities = [gap for (_, method), gap in without_norm.items() if method in ("MD", "DDU", "RDE")]
if densities:
    helped = sum(gap.low > 0 for gap in densities)
    sizes = [gap.estimate for gap in densities]
    say(f"""
        Without it the density scores change by {min(sizes):+.0%} to {max(sizes):+.0%}, and
        {helped} of those {len(densities)} changes are clear. That leans the paper's way, but these
        seeds cannot confirm it. We did not look into the cause of any change in SR.
    """)
    claim(np.median(sizes) > 0, "The density scores are mostly worse without the normalisation.")

# %% [markdown]
# Second, for as many epochs as the paper trains ELECTRA. A model that is trained for long grows
# confident about everything, its mistakes included. That should hurt SR, and leave more for an
# epistemic score to find.

# %% tags=["hide-input"]
longer = against_standard(f"{profile}-long", "trained longer")
trained_long = {s[0].title: s for s in by_dataset(everything, f"{profile}-long").values()}
rows = {}
for title in [title for title in trained_long if title in experiments]:
    numbers = {record.run.seed for record in trained_long[title]}
    matched = [record for record in experiments[title] if record.run.seed in numbers]
    for seeds in filter(None, [matched, trained_long[title]]):
        rows[title, seeds[0].run.settings.epochs] = {
            method: f"{compare_methods(seeds, method, 'SR', relative=True):+.0%}"
            for method in ("MD", "HUQ-MD")
        }
if rows:
    table(pd.DataFrame(rows).T.rename_axis(["against SR", "epochs"]))
if ("ImplicitHate", "MD") in longer:
    theirs = load_published().query("model == 'ELECTRA' and dataset == 'implicit_hate'")
    theirs = theirs.set_index("method")["auc_rc"]
    ours = results_table(trained_long["ImplicitHate"], ["SR", "MD"])
    ours = ours.groupby("method")["auc_rc"].mean()
    say(f"""
        **On ImplicitHate, MD is weak only while training is short.** With more epochs it catches up
        with SR, at {ours["MD"]:.0f} against {ours["SR"]:.0f}. The paper's ELECTRA, trained as long,
        has {theirs["MD"]:.0f} and {theirs["SR"]:.0f}. So the weak MD of our short runs need not be
        the fault of a small model. We expected SR to suffer; after long training it is
        {in_words(longer["ImplicitHate", "SR"])} SR after short training.
    """)
    claim(longer["ImplicitHate", "MD"].high < 0, "Long training helps MD on ImplicitHate.")
    claim(abs(ours["MD"] / ours["SR"] - 1) < 0.05, "After long training, MD is level with SR.")
if ("ParaDetox", "MD") in longer:
    say("On ParaDetox, where MD starts out strong, long training gives it no clear gain.")
    claim(longer["ParaDetox", "MD"].high >= 0, "Long training does not help MD on ParaDetox.")

# %% [markdown]
# ## RDE's own randomness
#
# RDE searches at random for the tightest half of each class. We fitted it three times to the very
# same features, so any difference below comes from that search alone.

# %% tags=["hide-input"]
rows = {}
for title, seeds in experiments.items():
    fits = seeds[0].table().filter(regex="^rde")
    if fits.shape[1] > 1:
        areas = [auc_rc(fits[column], seeds[0].errors()) for column in fits]
        rows[title] = {
            "AUC-RC of each fit": "\u00a0/\u00a0".join(f"{area:,.1f}" for area in areas),
            "range (%)": 100 * np.ptp(areas) / np.mean(areas),
            "lowest rank correlation": f"{np.min(spearmanr(fits).statistic):.3f}",
        }
if rows:
    fits = pd.DataFrame(rows).T
    table(fits.rename_axis("first seed's model"))
    widest = fits["range (%)"].astype(float)
    say(f"""
        The range is {widest.median():.1f}% on the median set, and {widest.max():.1f}% on
        {widest.idxmax()}. On these features, RDE's own seed is a minor source of noise.
    """)
    claim(widest.median() < 2, "RDE's own seed moves AUC-RC by under 2% on the median set.")

# %% [markdown]
# ## Take-aways
#
# - Tune α. In our runs the familiar and ambiguous regions did not improve on a plain mix of ranks.
# - SR and entropy do about equally well. So do the two rank modes, unless the test rows are
#   shifted, but only reference ranks allow [a guarantee](guarantee.ipynb).
# - Compare scores at the training length that you will use. It can matter as much as the score.
# - Count validation *errors*, not rows, and aim for fifty or more.
#
# Next: [single examples](examples.ipynb).
#
# ## Exercises
#
# **1.** The paper's text starts γ at 0.9, and its code at 0.8. Does the smaller grid change
# anything?

# %% tags=["solution"]
ratios = [
    auc_rc(huq_variant(record, fit_huq(record, gammas=(0.9, 0.95, 1.0))), record.errors())
    / auc_rc(huq_variant(record, huq), record.errors())
    for record, huq in tuned.items()
]
moves = np.abs(np.subtract(ratios, 1))
say(f"Of {len(moves)} runs, {np.sum(moves > 0.001)} move by over 0.1%, at most {moves.max():.1%}.")

# %% [markdown]
# **2.** Why is γ's line nearly always flat? Count the test rows that fall in each region.

# %% tags=["solution"]
active = {record: huq for record, huq in tuned.items() if huq.beta_}
regions_of = [huq.region(*(method_score(r, m) for m in ("MD", "SR"))) for r, huq in active.items()]
places = pd.Series(np.concatenate(regions_of or [["mixed"]]))
say(f"""
    First, {len(tuned) - len(active)} of the {len(tuned)} runs chose β = 0, which leaves γ nothing
    to divide. In the others {(places == "familiar").mean():.1%} of the rows are familiar, and
    {(places == "ambiguous").mean():.1%} ambiguous. Close calls lie between the classes, far from
    every class mean, so MD hardly ever counts them among its most familiar rows.
""")
claim((places == "ambiguous").mean() < 0.005, "The ambiguous region is almost empty.")
