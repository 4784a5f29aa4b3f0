# %% [markdown]
# # Which predictions should a person check?
#
# A classifier reads a million comments and says which are toxic. It is wrong about some, and your
# moderators have time for one in five. Which ones should they get?
#
# *Hybrid Uncertainty Quantification* (HUQ; Vazhentsev et al., ACL 2023) gives an answer. A model
# goes wrong on texts that are **ambiguous**, and on texts that are **unfamiliar**. Cheap scores
# exist for each, and HUQ combines the two into one queue for review. This book builds the method
# from its equations, runs it on transformers that we fine-tuned, and reports what we found. It is
# an independent companion, not the authors' work.
#
# > **Content warning.** The data sets behind these results hold abusive and hateful language. None
# > of their text appears in the book. Its examples are mild, model-written sentences.

# %% tags=["hide-cell", "parameters"]
dataset = "toxigen"  # for the figure
review = 0.2  # the share of rows that people can check
profile = "laptop"
records = ""  # a folder of your own run records; empty for the shipped ones

# %% tags=["hide-input"]
from pathlib import Path

import numpy as np

from huq_utils import load_records, risk_coverage
from huq_utils.experiments import (
    by_dataset,
    compare_methods,
    describe_records,
    fit_huq,
    method_score,
    published_for,
    results_table,
)
from huq_utils.metrics import mean_interval
from huq_utils.notebook import claim, listed, say, slider
from huq_utils.plots import plot_errors_caught, use_book_style

use_book_style()
seeds = load_records(records, dataset=dataset, profile=profile)
curves = {
    method: [risk_coverage(method_score(record, method), record.errors()) for record in seeds]
    for method in ("SR", "MD", "HUQ-MD")
}


def caught(method, budget):
    return np.mean([curve.errors_caught(budget) for curve in curves[method]])


frames = {}
for budget in sorted({0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, review}):
    ax = plot_errors_caught(curves)
    ax.axvline(budget, color="black", linewidth=0.8)
    shares = [f"{method}: {caught(method, budget):.0%}" for method in curves]
    ax.legend(
        ax.lines[:-1], [*shares, f"Random: {budget:.0%}"], title="Errors caught", loc="lower right"
    )
    frames[f"{100 * budget:g}%"] = ax.figure
slider(
    frames,
    label="Rows that people can check",
    start=f"{100 * review:g}%",
    alt="The share of errors caught against the share of rows reviewed. The curves of SR, MD and "
    "HUQ-MD all bow above the diagonal of a random choice.",
    caption=f"Move the slider to set the budget. Reviewing the {review:.0%} of rows that HUQ-MD "
    f"trusts least catches **{caught('HUQ-MD', review):.0%} of the model's errors**. Its two "
    "ingredients are SR, one minus the top softmax probability, and MD, a distance from the "
    f"training texts. SR alone catches {caught('SR', review):.0%}. "
    f"{describe_records(seeds)}.",
)

# %% [markdown]
# ## What we found


# %% tags=["hide-input"]
def against(runs, base, other):
    return compare_methods(runs, f"HUQ-{base}", other, relative=True)


def on_each_set(base, other):
    return {runs[0].title: against(runs, base, other) for runs in experiments.values()}


everything = load_records(records)
experiments = by_dataset(everything, profile, required=True)
over_sr = {base: on_each_set(base, "SR") for base in ("MD", "DDU", "RDE")}
gaps = {"MD": on_each_set("MD", "MD"), "SR": over_sr["MD"]}
mean = {base: mean_interval(gaps[base].values()) for base in gaps}
wins = {base: [name for name, gap in gaps[base].items() if gap.high < 0] for base in gaps}
median = np.median([gap.estimate for gap in gaps["SR"].values()])
one_seed = [runs[0].title for runs in experiments.values() if len(runs) == 1]
both = {}  # for each set, the hybrids that clearly beat SR and their own base, with the gain on SR
for runs in experiments.values():
    for base in over_sr:
        gap = over_sr[base][runs[0].title]
        if gap.high < 0 and against(runs, base, base).high < 0:
            both.setdefault(runs[0].title, []).append(-gap.estimate)
gains = [
    f"{name} (by up to {max(shares):.1%} on SR{', with one seed' * (name in one_seed)})"
    for name, shares in both.items()
]
mean_over_sr = {base: mean_interval(by_set.values()) for base, by_set in over_sr.items()}
best = min(mean_over_sr, key=lambda base: mean_over_sr[base].estimate)
losses = [name for name, gap in gaps["SR"].items() if gap.low > 0]
verdict_on_sr = (
    f"HUQ-MD is clearly better on {listed(wins['SR'], empty='no set')}, and clearly worse on "
    f"{listed(losses)}."
    if wins["SR"] or losses
    else "On no set is the difference clear."
)
luckiest = min(over_sr[best], key=lambda name: over_sr[best][name].estimate)
without = np.mean([gap.estimate for name, gap in over_sr[best].items() if name != luckiest] or [0])
say(f"""
    We fine-tuned {sum(map(len, experiments.values()))} copies of a small transformer
    ({Path(seeds[0].run.settings.model).name}) on {len(experiments)} data sets. The measure is the
    paper's AUC-RC, which is lower when the errors are the rows trusted least. Brackets are 95%
    intervals.

    - **HUQ repairs a weak unfamiliarity score.** Against MD alone it changes AUC-RC by
      {mean["MD"]:+.1%} on average, and is clearly better on {len(wins["MD"])} of
      {len(experiments)} sets. It does so mostly by giving the weight to SR.
    - **The plain softmax is hard to beat.** Against SR alone the change is {mean["SR"]:+.1%} on
      average, and {median:+z.1%} on the median set. {verdict_on_sr}
    - **A mix can beat both of its parts, but seldom clearly.** The paper has three hybrids, each on
      another unfamiliarity score. At least one does so on {listed(gains, empty="no set")}.
      On average, the one that does best against SR is HUQ-{best}, at {mean_over_sr[best]:+.1%};
      without {luckiest}, where it gains most, that is {without:+.1%}.
""")
alphas = [fit_huq(runs[0]).alpha_ for runs in experiments.values()]
claim(np.median(alphas) > 0.5, "HUQ-MD mostly gives the weight to SR.")
claim(mean["MD"].high < 0, "HUQ-MD is better than MD on average.")
claim(0 < len(both) <= len(experiments) / 2, "A hybrid beats both bases on some sets, not most.")
claim(len(wins["SR"]) <= len(experiments) / 2, "HUQ-MD clearly beats SR on at most half the sets.")

# %% [markdown]
# That model is a fifth the size of the paper's, and on most sets is trained for fewer epochs, which
# [can favour the softmax](ablations.ipynb). So these findings say how HUQ carries over to a model
# that a laptop can train. They do not overturn the published ones, which
# [the overall comparison](comparison.ipynb) sets beside them.

# %% tags=["hide-input"]
if bert := by_dataset(everything, "paper-bert").get("toxigen"):
    ours = results_table(bert, ["SR", "HUQ-MD"]).groupby("method")["auc_rc"].mean()
    theirs = published_for(bert[0]).query("model == 'BERT'").set_index("method")
    gain = against(bert, "MD", "SR")
    say(f"""
        **With the paper's own recipe, its gain on SR comes out again.** We ran one of its
        experiments at full size, BERT on ToxiGen. SR has an AUC-RC of {ours["SR"]:.1f} and HUQ-MD
        of {ours["HUQ-MD"]:.1f}, a change of {gain:+.1%}. The paper has
        {theirs["auc_rc"]["SR"]:.1f} and {theirs["auc_rc"]["HUQ-MD"]:.1f}.
    """)
    distance = ((ours - theirs["auc_rc"]) / theirs["std"]).abs().max()
    claim(distance < 2 and gain.high < 0, "BERT on ToxiGen gives the paper's result.")

# %% [markdown]
# ## Routes through the book
#
# - **To learn the method**, in about 90 minutes, read
#   [selective classification](selective_classification.ipynb),
#   [the two uncertainties](aleatoric_epistemic.ipynb), [HUQ step by step](huq_step_by_step.ipynb)
#   and [two moons](two_moons.ipynb).
# - **To see the evidence**, start with [the scorecard](scorecard.ipynb) of the papers' claims, then
#   [the overall comparison](comparison.ipynb) and [the limitations](limitations.ipynb).
# - **To study identity bias**, the subject of a second paper (Khan, 2023), read
#   [the metrics](bias_metrics.ipynb), [two models compared](bias_models.ipynb) and
#   [who gets sent to review](bias_review.ipynb).
# - **To triage your own texts**, go to [your own data](own_data.ipynb), and to
#   [the guarantee](guarantee.ipynb) behind it.
# - **To repeat the training**, see [running it](../book/running.md), then
#   [fine-tuning](fine_tuning.ipynb).
#
# You need to know what a softmax is, and to read a little NumPy. Every chapter is a notebook. The
# numbers in its text are computed by the page, and if the data stops supporting one of its
# conclusions, the book fails to build.
