# %% [markdown]
# # Ablations
#
# **HUQ has three parameters, and the recipe around it has many more. Which of them matter?**
#
# The weight α matters most. The two thresholds, β and γ, did not help in our runs. We change one
# thing at a time, first with the paper's BERT model and then with the smaller MiniLM. After this
# chapter you know which choices deserve care when you use HUQ. Allow 30 minutes.

# %% tags=["parameters"]
dataset = "toxigen"  # for the slider
review = 0.2  # the share of rows that the slider's figure sends to a person
profile = "laptop"  # the second model, after the paper's own
records = ""  # a folder of your own run records; empty for the shipped ones

# %% tags=["hide-cell"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import rankdata

from huq_utils import HUQ, auc_rc
from huq_utils.chapters import ablations as chapter
from huq_utils.chapters import paper_sets
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.chapters.paper_sets import BASES, changes_table, published_means, sets_by_model
from huq_utils.chapters.plan import describe_missing
from huq_utils.chapters.sliders import huq_sliders
from huq_utils.chapters.variants import GRIDS, hybrid_of
from huq_utils.plots import use_book_style

use_book_style()
shipped = not records and profile == "laptop"

# %% [markdown]
# ## What α does
#
# With the regions switched off, HUQ is a weighted mean of two ranks, $(1 - \alpha) R_E + \alpha
# R_A$. Here $R_E$ is a row's rank by the Mahalanobis distance (MD), and $R_A$ its rank by the
# softmax response (SR). The rows sent to review lie beyond a straight line, and α turns that line.

# %%
models = sets_by_model("paper-bert", profile, records=records)
lead, lead_sets = next(iter(models.items()))
shown = paper_sets.experiment_to_show(models, dataset)

md, sr, errors = shown.scores("MD")[0], shown.scores("SR")[0], shown.errors()[0]
mix = (1 - 0.3) * rankdata(md) + 0.3 * rankdata(sr)

plain_mix = HUQ(alpha=0.3, beta=0, gamma=1, ranks="batch").fit(md, sr)
np.testing.assert_allclose(mix, plain_mix.uncertainty(md, sr))

# %% Draw the sliders tags=["hide-input"]
say("" if shipped else paper_sets.OTHER_RECORDS)
caption = f"""Move α from MD alone (0) to SR alone (1), then raise β to switch the regions on.
    Up to {review:.0%} of the rows go to review. {shown[0].describe()}."""
start = {"alpha": 0.5, "beta": 0, "gamma": 1}
huq_sliders(md, sr, errors, **start, review=review, bases=("MD", "SR"), caption=caption)

# %% [markdown]
# ## α, β and γ on every set
#
# Now we add the regions. β is the share of rows that count as familiar, and γ the share that count
# as unambiguous. For each seed we take the three values that its validation rows chose, vary one of
# them, and measure AUC-RC on the test rows. We choose nothing from these curves.

# %%
tuned = {title: [hybrid_of(record) for record in e] for title, e in lead_sets.items()}
everyone = [hybrid for hybrids in tuned.values() for hybrid in hybrids]

first = everyone[0]
over_alpha = [first.area(first.varied(alpha=alpha)) for alpha in GRIDS["alpha"]]
np.testing.assert_allclose(over_alpha, first.sweep("alpha"))

# %% Draw the sweeps tags=["hide-input"]
show(
    chapter.plot_sweeps(tuned),
    alt="Three panels for each set. The lines for alpha slope, and those for gamma are flat.",
    caption=f"The steeper a line, the more its parameter matters. Each line is one seed of {lead}, "
    "with a dot at the value that its validation rows chose. With β = 0, γ has no effect and gets "
    "no dot. The paper draws the same in its Figures 3 and 6 to 8.",
)
say(describe_missing(records, "paper-bert", profile))

# %% [markdown]
# The tables below give changes in test AUC-RC as a share of the baseline's, so below zero is
# better. Brackets hold [95% intervals](selective_classification.ipynb#is-a-difference-real). A dash
# marks a set on which we did not run that model.
#
# ### The worst α against the worst thresholds
#
# Which mistake costs more? We compare the α that does worst on the validation rows with the worst
# pair of β and γ. Above zero, the bad α does more harm.

# %% Measure each parameter's harm tags=["hide-input"]
harm = {m: chapter.worst_alpha_against_worst_thresholds(sets) for m, sets in models.items()}
table(changes_table(harm).rename_axis("worst α against worst β, γ"))
if shipped:
    say(f"""
        **On average α matters more than the thresholds, as the paper says.** With BERT the worst α
        gives an AUC-RC that is {harm["BERT"].mean.estimate:.0%} higher, and with MiniLM
        {harm["MiniLM"].mean.estimate:.0%} higher. The estimate is above zero on every set, although
        many single sets are not clear.
    """)
    claim(all(c.mean.low > 0 for c in harm.values()), "Pooled, the worst α does more harm.")
    claim(all(one.estimate > 0 for c in harm.values() for one in c.values()), "On every set.")

# %% [markdown]
# ### Does a mix improve on its two ends?
#
# α could matter merely because one score is better than the other. To show that *mixing* helps, the
# tuned α must improve on both α = 0 (all weight on MD) and α = 1 (all weight on SR).

# %% Set the tuned α against both ends tags=["hide-input"]
ends = {}
for model, sets in models.items():
    ends[model] = {f"against α = {end}": chapter.tuned_against_alpha(sets, end) for end in (0, 1)}
    table(changes_table(ends[model]).rename_axis(f"the tuned α, {model}"))
if shipped:
    say("""
        **With BERT, the tuned α improves on both ends when the sets are pooled.** That shows that
        tuning α for each set is better than always using one score. It does not show that a mix is
        better than the better score of each set, because no single set is clear against both ends.
        With MiniLM the tuned α improves on α = 0 only.
    """)
    clear = {m: [c.mean.verdict == "held" for c in ends[m].values()] for m in models}
    claim(clear == {"BERT": [True, True], "MiniLM": [True, False]}, "BERT beats both ends.")
    over_md, over_sr = ends["BERT"].values()
    claim(not {*over_md.better} & {*over_sr.better}, "With BERT no set is clear against both ends.")

# %% [markdown]
# ### Does validation find the best α?
#
# The best α is the lowest point of each line in the figure, which nobody could know in advance.

# %% Set the tuned α against the best tags=["hide-input"]
regret = {model: chapter.tuned_against_best_alpha(sets) for model, sets in models.items()}
table(changes_table(regret).rename_axis("the tuned α against the best"))
if shipped:
    say(f"""
        Tuning on the validation rows loses little: {regret["BERT"].mean.estimate:.1%} on average
        with BERT, and {regret["MiniLM"].mean.estimate:.1%} with MiniLM.
    """)
    claim(all(c.mean.high < 0.03 for c in regret.values()), "The tuned α loses under 3%.")

# %% [markdown]
# ### Do the thresholds help?
#
# We switch the regions off, tune α again, and use that plain mix as the baseline. The change is
# exactly 0 where every seed had chosen β = 0 anyway.

# %% Switch the regions off tags=["hide-input"]
regions = {model: chapter.regions_against_none(sets) for model, sets in models.items()}
table(changes_table(regions).rename_axis("HUQ against a plain mix"))
if shipped:
    say(f"""
        **The thresholds do not help, and on average they do slight harm.** They raise AUC-RC by
        {regions["BERT"].mean.estimate:.1%} with BERT and by {regions["MiniLM"].mean.estimate:.1%}
        with MiniLM, and both pooled intervals lie above zero. No single set is clear either way. A
        likely reason is that two more parameters fit more of the noise in the validation rows.
    """)
    claim(all(0 < c.mean.low < c.mean.high < 0.03 for c in regions.values()), "They do harm.")
    claim(not any(c.better or c.worse for c in regions.values()), "No single set is clear.")

# %% [markdown]
# ## SR or entropy?
#
# With two classes, SR and entropy put the rows in the same order, so HUQ gives the same result. The
# table shows the sets with more classes, as the paper's Tables 8 to 10 do.

# %% Put entropy in SR's place tags=["hide-input"]
entropy = {model: chapter.entropy_against_sr(sets) for model, sets in models.items()}
if any(entropy.values()):
    table(changes_table(entropy).rename_axis("HUQ-MD with entropy against with SR"))
if shipped:
    theirs = published_means("entropy")["HUQ-MD"] / published_means()["HUQ-MD"] - 1
    ours = max(abs(one.estimate) for changes in entropy.values() for one in changes.values())
    say(f"""
        The choice hardly matters. Our largest change is {ours:.1%}, and the paper's largest for
        HUQ-MD is {theirs.abs().max():.1%}.
    """)
    claim(ours < 0.02, "Entropy changes AUC-RC by under 2%.")

# %% [markdown]
# ## Batch or reference ranks?
#
# The authors rank each test row among the other test rows, the *batch*. By default we rank it
# [among the validation rows](huq_step_by_step.ipynb), the *reference*, so that a single comment can
# be scored. Does that convenience cost anything? We tune HUQ separately for each way of ranking.

# %%
modes = {
    model: chapter.compare_variants(
        sets, lambda h: h.with_ranks("reference"), lambda h: h.with_ranks("batch")
    )
    for model, sets in models.items()
}

# %% Show the two ways of ranking tags=["hide-input"]
table(changes_table(modes).rename_axis("reference against batch"))
if shipped:
    widest = {m: max(abs(one.estimate) for one in modes[m].values()) for m in models}
    say(f"""
        On average it costs nothing that we can measure. With MiniLM the two differ by at most
        {widest["MiniLM"]:.1%} on any set. With BERT they differ by up to {widest["BERT"]:.1%}, in
        either direction, because the paper's recipe scores the validation rows and the test rows
        with two different models.
    """)
    claim(all(c.mean.low < 0 < c.mean.high for c in modes.values()), "Neither mode is better.")
    claim(widest["MiniLM"] < widest["BERT"] / 2, "The modes differ more with two models.")

# %% [markdown]
# ## How many validation rows?
#
# Labelled rows are expensive, so here we tune HUQ on random subsets of the validation rows. HUQ
# learns from the *errors* among those rows, so we count the errors.

# %%
rng, draws = np.random.default_rng(0), []
for model, sets in models.items():
    for title, experiment in sets.items():
        for hybrid in map(hybrid_of, experiment):
            wrong, full = hybrid.validation_errors, hybrid.area(hybrid.varied())
            sizes = [size for size in (30, 100, 300, 1000) if size < len(wrong)]
            for size in np.repeat(sizes, max(round(10 / len(experiment)), 1)):  # about ten a set
                rows = rng.choice(len(wrong), size, replace=False)
                with warnings.catch_warnings(action="ignore"):  # a subset may hold no error
                    huq = hybrid.retuned(rows)
                change = 100 * (hybrid.area(huq) / full - 1)
                draws.append((model, title, size, wrong[rows].sum(), huq.alpha_, change))
subsets = pd.DataFrame(draws, columns=["model", "set", "size", "errors", "alpha", "change"])

# %% Draw the change against the errors tags=["hide-input"]
figure, ax = plt.subplots(figsize=(6.2, 3.8))
ax.set_prop_cycle(color=plt.get_cmap("Dark2").colors, marker=list("osD^*PXh"))
for title, rows in subsets[subsets["model"] == lead].groupby("set", sort=False):
    means = rows.groupby("size")[["errors", "change"]].mean()
    ax.plot(means["errors"], means["change"], linewidth=1.2, label=title)
ax.axhline(0, color="black", linewidth=0.8)
ax.set(xscale="log", xlabel="Errors among the validation rows", ylabel="Change in test AUC-RC (%)")
ax.xaxis.set_major_formatter("{x:g}")
ax.legend()
show(
    figure,
    alt="A line for each set. All end near zero, but ParaDetox has a tall peak on the way.",
    caption=f"Above zero, tuning on fewer rows does harm. HUQ-MD with {lead} is tuned on 30, "
    "100, 300 and 1,000 validation rows, and compared with tuning on all of them. Each point is "
    "the mean of about ten subsets.",
)

# %% Sum up the subsets tags=["hide-input"]
bands = pd.cut(subsets["errors"], [-1, 0, 9, 49, np.inf], labels=["0", "1–9", "10–49", "50+"])
summary = {}
for model, rows in subsets.groupby("model", sort=False):
    by_band = rows["change"].groupby(bands, observed=True)
    columns = {"mean change (%)": by_band.mean(), "90th percentile (%)": by_band.quantile(0.9)}
    summary[model] = pd.DataFrame(columns | {"subsets": by_band.size()})
    table(summary[model].rename_axis(f"validation errors, {model}"))
if shipped:
    failed = subsets.query("model == 'BERT' and change > 100")
    say(f"""
        The fewer errors a subset holds, the more often HUQ is badly tuned. With fewer than ten
        errors, at least one subset in ten raises AUC-RC by more than 5%. With fifty or more, nine
        subsets in ten raise it by less than 4%. An accurate model therefore needs *more* validation
        rows than a poor one: on ParaDetox, even a thousand rows hold too few errors. If the rows
        hold no error at all, HUQ gives a warning and uses MD alone.

        The peak in the figure shows what a failure can cost. On ParaDetox, {len(failed)} of the
        subsets lead the tuning to put all the weight on SR and more than double AUC-RC. They also
        pull up BERT's mean for 10 to 49 errors.
    """)
    for found in summary.values():
        few, some, many = found["90th percentile (%)"][["1–9", "10–49", "50+"]]
        claim(many < 4 < some < few and few > 5, "The risk falls as validation errors are added.")
    claim({*failed["set"]} == {"ParaDetox"} and all(failed["alpha"] == 1), "The failures chose SR.")
    claim(failed["errors"].between(10, 49).all(), "They have 10 to 49 errors.")
    claim(subsets.query("set == 'ParaDetox'")["errors"].max() < 50, "ParaDetox has too few errors.")

# %% [markdown]
# ## Spectral normalisation
#
# The paper uses [spectral normalisation](fine_tuning.ipynb), a limit on one layer's weights, to
# help the epistemic scores. Testing it needs new models, so we did this only with MiniLM. Each
# model is compared with the standard model of the same seed, and is judged on its own errors.

# %% Leave out the normalisation tags=["hide-input"]
last_sets = list(models.values())[-1]
without = paper_sets.paired_with_profile(last_sets, f"{profile}-no-sn", records)
for other, standard in without.values():
    table(chapter.retrained_table(other, standard, "without"))
say(describe_missing(records, f"{profile}-no-sn"))
if shipped:
    say("""
        Every score is somewhat worse without the normalisation, but with three seeds none of these
        changes is clear. The largest is in SR on ParaDetox, and we did not look into its cause.
    """)
    harms = {
        (title, m): other.compare(m, m, against=standard, relative=True)
        for title, (other, standard) in without.items()
        for m in ["SR", *BASES, "HUQ-MD"]
    }
    claim(all(h.low < 0 < h.estimate for h in harms.values()), "All are worse, and none is clear.")
    claim(max(harms, key=lambda key: harms[key].estimate) == ("ParaDetox", "SR"), "SR moves most.")

# %% [markdown]
# ## Training length
#
# Here MiniLM is trained for as many epochs as the paper uses for ELECTRA.
# [When does HUQ help?](when_it_helps.ipynb) follows the scores from epoch to epoch.

# %% Train for longer tags=["hide-input"]
longer = paper_sets.paired_with_profile(last_sets, f"{profile}-long", records)
for long, short in longer.values():
    table(chapter.retrained_table(long, short, f"{long.epochs} epochs"))
say(describe_missing(records, f"{profile}-long"))
if shipped:
    long, short = longer["ImplicitHate"]
    before, after = (e.compare("MD", "SR", relative=True) for e in (short, long))
    say(f"""
        **On ImplicitHate, longer training clearly improves MD.** After {short.epochs} epochs, MD's
        AUC-RC is {before.estimate:.0%} higher than SR's. After {long.epochs} epochs the two are
        level ({after:+.1%}). On ParaDetox, longer training makes no clear difference.
    """)
    claim(long.compare("MD", "MD", against=short).high < 0, "Longer training improves MD.")
    claim(abs(after.estimate) < 0.02, "After long training, MD is level with SR on ImplicitHate.")
    long, short = longer["ParaDetox"]
    verdicts = {long.compare(m, m, against=short, relative=True).verdict for m in ["SR", *BASES]}
    claim(verdicts == {"inconclusive"}, "On ParaDetox no change is clear.")

# %% [markdown]
# ## RDE's own randomness
#
# RDE searches at random for the tightest half of each class. We fitted it three times to the same
# features of each set's first seed, so any difference below comes from that search alone.

# %% Compare the three fits tags=["hide-input"]
ranges = {}
for model, sets in models.items():
    for title, e in sets.items():
        if (fits := e[0].table().filter(regex="^rde")).shape[1] > 1:
            areas = fits.apply(auc_rc, errors=e[0].errors())
            ranges.setdefault(model, {})[title] = 100 * np.ptp(areas) / areas.mean()
if ranges:
    table(pd.DataFrame(ranges).rename_axis("range of AUC-RC (%)"))
if shipped:
    say("The search moves AUC-RC by under 2% on every set, so it is a minor source of noise.")
    claim(pd.DataFrame(ranges).max(axis=None) < 2, "RDE's own randomness matters little.")

# %% [markdown]
# ## Take-aways
#
# - Tune α. The familiar and ambiguous regions did not improve on a plain mix of ranks.
# - SR and entropy do about equally well. So do the two ways of ranking, unless the test rows
#   [are scored by a second model](like_for_like.ipynb#why-not-on-implicithate). Only reference
#   ranks allow [a guarantee](guarantee.ipynb).
# - Compare scores at the training length that you will use, since it can change which is better.
# - Count the validation *errors*, not the rows, and aim for fifty or more.
#
# Next: [single examples](examples.ipynb).
#
# ## Exercises
#
# **1.** The paper searches γ from 0.9, and the authors' code from 0.8. Does it matter?

# %% tags=["solution"]
ratios = [h.area(h.retuned(gammas=(0.9, 0.95, 1.0))) / h.area(h.varied()) for h in everyone]
moves = np.abs(np.subtract(ratios, 1))
say(f"""
    Of the {len(moves)} runs with {lead}, {np.sum(moves > 0.001)} change their AUC-RC by more than
    0.1%. The largest change is {moves.max():.2%}.
""")

# %% [markdown]
# **2.** Why is the line for γ nearly always flat? Count the test rows that fall in each region.

# %% tags=["solution"]
active = [hybrid.varied().region(*hybrid.test) for hybrid in everyone if hybrid.parameters["beta"]]
places = pd.Series(np.concatenate(active or [["mixed"]]))
say(f"""
    First, {len(everyone) - len(active)} of the {len(everyone)} runs chose β = 0, which leaves no
    familiar rows for γ to divide. In the other runs, {(places == "familiar").mean():.1%} of the
    rows are familiar and {(places == "ambiguous").mean():.1%} are ambiguous. A close call lies
    between the classes, far from every class mean, so MD hardly ever counts it as familiar.
""")
claim((places == "ambiguous").mean() < 0.005, "The ambiguous region is almost empty.")
