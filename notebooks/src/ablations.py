# %% [markdown]
# # Ablations
#
# **HUQ has three parameters, and the recipe around it has many more. Which of them matter?**
#
# The weight α matters most. The two thresholds, β and γ, did not help in our runs. After this
# chapter you know which choices deserve care when you use HUQ. Allow 20 minutes.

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

from huq_utils import HUQ, auc_rc
from huq_utils.chapters import ablations as chapter
from huq_utils.chapters import paper_sets
from huq_utils.chapters.notebook import claim, listed, say, show, table
from huq_utils.chapters.paper_sets import changes_table, published_means, sets_by_model
from huq_utils.chapters.plan import describe_missing
from huq_utils.chapters.sliders import huq_sliders
from huq_utils.chapters.variants import GRIDS, hybrid_of
from huq_utils.plots import use_book_style

use_book_style()
shipped = not records and profile == "laptop"

# %% [markdown]
# ## What α does
#
# With the regions switched off, HUQ is [a weighted mean of two ranks](huq_step_by_step.ipynb): one
# by the Mahalanobis distance (MD), and one by the softmax response (SR). So α = 0 is MD, and α = 1
# is SR.

# %%
models = sets_by_model("paper-bert", profile, records=records)
lead, lead_sets = next(iter(models.items()))
shown = paper_sets.experiment_to_show(models, dataset)
md, sr, errors = shown.scores("MD")[0], shown.scores("SR")[0], shown.errors()[0]

for alpha, score in [(0, md), (1, sr)]:
    plain_mix = HUQ(alpha=alpha, beta=0, gamma=1, ranks="batch").fit(md, sr)
    np.testing.assert_allclose(auc_rc(plain_mix.uncertainty(md, sr), errors), auc_rc(score, errors))

# %% Draw the sliders tags=["hide-input"]
say("" if shipped else paper_sets.OTHER_RECORDS)
caption = f"""Move α from MD alone (0) to SR alone (1), then raise β to switch the regions on.
    Up to {review:.0%} of the rows go to review. {shown[0].describe()}."""
start = {"alpha": 0.5, "beta": 0, "gamma": 1}
huq_sliders(md, sr, errors, **start, review=review, bases=("MD", "SR"), caption=caption)

# %% [markdown]
# ## α, β and γ on every set
#
# β is the share of rows that count as familiar, and γ the share that count as unambiguous. For each
# seed we take the three values that its validation rows chose, vary one, and measure AUC-RC on the
# test rows. We choose nothing from these curves.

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
    "with a dot at the tuned value. With β = 0, γ has no effect and gets no dot. Compare the "
    "paper's Figures 3 and 6 to 8.",
)
say(describe_missing(records, "paper-bert", profile, f"{profile}-no-sn", f"{profile}-long"))

# %% [markdown]
# The tables give changes in test AUC-RC with their 95% intervals, as for
# [the main result](like_for_like.ipynb#what-the-intervals-mean). Below zero is better.
#
# ### The worst α against the worst thresholds
#
# We compare the α that does worst on the validation rows with the worst pair of β and γ.

# %% Measure each parameter's harm tags=["hide-input"]
harm = {m: chapter.worst_alpha_against_worst_thresholds(sets) for m, sets in models.items()}
table(changes_table(harm).rename_axis("worst α against worst β, γ"))
if shipped:
    say("**On average a bad α does more harm than bad thresholds, as the paper says.**")
    claim(all(c.mean.low > 0 for c in harm.values()), "Pooled, the worst α does more harm.")

# %% [markdown]
# ### Does a mix improve on its two ends?
#
# To show that *mixing* helps, the tuned α must improve on both α = 0 and α = 1. Here β and γ stay
# as tuned, so **the two ends are not plain MD and SR**: wherever β is above zero, the familiar rows
# are still chosen by MD and ordered by SR. That is why these numbers differ from
# [HUQ's changes against the two scores](comparison.ipynb#huq-against-the-scores-that-it-combines).

# %% Set the tuned α against both ends tags=["hide-input"]
ends = {
    f"{model}, α = {end}": chapter.tuned_against_alpha(sets, end)
    for model, sets in models.items()
    for end in (0, 1)
}
table(changes_table(ends).rename_axis("the tuned α against"))
if shipped:
    say("""
        **With BERT, the tuned α improves on both ends when the sets are pooled.** So it pays to
        tune α for each set. That does not show that mixing helps, because no single set is
        significant against both ends. With MiniLM the tuned α significantly improves on α = 0 only.
    """)
    claim([c.mean.high < 0 for c in ends.values()] == [True] * 3 + [False], "BERT beats both ends.")
    over_md, over_sr, *_ = ends.values()
    claim(not {*over_md.better} & {*over_sr.better}, "With BERT no single set beats both ends.")

# %% [markdown]
# ### Does validation find the best α?
#
# The best α is the lowest point of each line in the figure, which nobody could know in advance.

# %% Set the tuned α against the best tags=["hide-input"]
regret = {model: chapter.tuned_against_best_alpha(sets) for model, sets in models.items()}
table(changes_table(regret).rename_axis("the tuned α against the best"))
if shipped:
    say("**Tuning on the validation rows loses little.**")
    claim(all(c.mean.high < 0.05 for c in regret.values()), "The tuned α loses little.")

# %% [markdown]
# ### Do the thresholds help?
#
# The baseline is a plain mix, whose α is tuned with the regions off. The change is exactly 0 where
# every seed had chosen β = 0 anyway.

# %% Switch the regions off tags=["hide-input"]
regions = {model: chapter.regions_against_none(sets) for model, sets in models.items()}
table(changes_table(regions).rename_axis("HUQ against a plain mix"))
if shipped:
    say("""
        **The thresholds do not help, and the pooled estimates show slight harm.** Two more
        parameters probably fit more of the noise in the validation rows.
    """)
    claim(all(c.mean.estimate > 0 for c in regions.values()), "The thresholds do not help.")

# %% [markdown]
# ## SR or entropy?
#
# With two classes, SR and entropy put the rows in the same order. The table shows the sets with
# more classes, as the paper's Tables 8 to 10 do.

# %% Put entropy in SR's place tags=["hide-input"]
entropy = {model: chapter.entropy_against_sr(sets) for model, sets in models.items()}
if any(entropy.values()):
    table(changes_table(entropy).rename_axis("entropy against SR, within HUQ-MD"))
if shipped:
    theirs = published_means("entropy")["HUQ-MD"] / published_means()["HUQ-MD"] - 1
    say(f"**The choice hardly matters.** The paper's largest change is {theirs.abs().max():.1%}.")
    claim(all(abs(c.mean.estimate) < 0.02 for c in entropy.values()), "Entropy changes little.")

# %% [markdown]
# ## Batch or reference ranks?
#
# The authors rank each test row among the other test rows, the *batch*. By default we rank it among
# the validation rows, the *reference*, so that a single comment can be scored. Does that cost
# anything? We tune HUQ separately for each way of ranking.

# %%
modes = {
    model: chapter.compare_variants(
        sets, lambda h: h.with_ranks("reference"), lambda h: h.with_ranks("batch")
    )
    for model, sets in models.items()
}

# %% Compare the two ways of ranking tags=["hide-input"]
pooled = listed(f"{found.mean:+.1%} with {model}" for model, found in modes.items())
widest = max(abs(c.estimate) for found in modes.values() for c in found.values())
say(f"Pooled, reference ranks change AUC-RC by {pooled}. No set moves by more than {widest:.1%}.")
if shipped:
    say("""
        **On average the two do not differ significantly.** Single sets move most with BERT, because
        the paper's recipe scores the validation rows and the test rows with two different models.
    """)
    claim(all(c.mean.low < 0 < c.mean.high for c in modes.values()), "Neither mode is better.")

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

# %% [markdown]
# Nine subsets in ten raise AUC-RC by less than these percentages.

# %% Sum up the subsets tags=["hide-input"]
bands = pd.cut(subsets["errors"], [-1, 0, 9, 49, np.inf], labels=["0", "1–9", "10–49", "50+"])
risks = subsets["change"].groupby([bands, subsets["model"]], observed=True).quantile(0.9).unstack()
table(risks.rename_axis("validation errors"))
if shipped:
    failed = subsets.query("model == 'BERT' and set == 'ParaDetox' and change > 100")
    say(f"""
        **With fewer than 50 errors, HUQ is more often badly tuned.** An accurate model therefore
        needs *more* validation rows than a poor one. The peak in the figure shows what a failure
        can cost: on ParaDetox, {(failed["alpha"] == 1).sum()} subsets lead the tuning to put all
        the weight on SR, and more than double AUC-RC.
    """)
    claim(all(risks.idxmin() == "50+"), "The risk is lowest with 50 errors or more.")

# %% [markdown]
# ## Spectral normalisation
#
# The paper uses [spectral normalisation](fine_tuning.ipynb#spectral-normalisation) to help the
# epistemic scores. We trained MiniLM without it, and compare each model with the standard one of
# the same seed.

# %% Leave out the normalisation tags=["hide-input"]
last, last_sets = list(models.items())[-1]
if without := paper_sets.paired_with_profile(last_sets, f"{profile}-no-sn", records):
    table(chapter.retrained_table(without).rename_axis(f"{last} without it"))
if shipped:
    say("**Every score is somewhat worse without it, but no change is significant.**")
    harms = [h for found in chapter.retrained_changes(without).values() for h in found.values()]
    claim(all(h.low < 0 < h.estimate for h in harms), "All are worse, and none significantly.")

# %% [markdown]
# ## Training length
#
# Here MiniLM is trained for as many epochs as the paper uses for ELECTRA.
# [When does HUQ help?](when_it_helps.ipynb) follows the scores from epoch to epoch.

# %% Train for longer tags=["hide-input"]
if longer := paper_sets.paired_with_profile(last_sets, f"{profile}-long", records):
    table(chapter.retrained_table(longer).rename_axis(f"{last} trained for longer"))
if shipped:
    long, short = longer["ImplicitHate"]
    before, after = (e.compare("MD", "SR", relative=True) for e in (short, long))
    say(f"""
        **On ImplicitHate, longer training significantly improves MD.** In these {len(short)} seeds,
        its change against SR goes from {before.estimate:+.0%} after {short.epochs} epochs to
        {after:+.1%} after {long.epochs}.
    """)
    claim("MD" in chapter.retrained_changes(longer)["ImplicitHate"].better, "It improves MD.")

# %% [markdown]
# ## RDE's own randomness
#
# RDE searches at random for the tightest half of each class. We fitted it three times to the same
# features of each set's first seed.

# %% Compare the three fits tags=["hide-input"]
ranges = []
for record in (e[0] for sets in models.values() for e in sets.values()):
    if (fits := record.table().filter(regex="^rde")).shape[1] > 1:
        areas = fits.apply(auc_rc, errors=record.errors())
        ranges.append(np.ptp(areas) / areas.mean())
if ranges:
    say(f"Over {len(ranges)} models, that search moves AUC-RC by at most {max(ranges):.1%}.")

# %% [markdown]
# ## Take-aways
#
# - Tune α. The regions, the choice of SR or entropy, and the way of ranking matter little.
# - Compare scores at the training length that you will use.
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
    Over the {len(moves)} runs with {lead}, the largest change in AUC-RC is {moves.max():.2%}.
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
