# %% [markdown]
# # {{ title }}
#
# **{{ question }}**
#
# {{ about }}
#
# After this page you can say which score finds the model's errors on this set, how sure that is,
# and what HUQ chose to do. Allow 10 minutes; the code runs in under one.

# %% tags=["parameters"]
dataset = "paradetox"
profile = "laptop"
records = ""  # a file or folder of your own run records; empty for the shipped ones
review = 0.2  # the share of rows that a person can check

# %% tags=["hide-cell"]
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata, spearmanr

from huq_utils import auc_rc, load_records, risk_coverage
from huq_utils.experiments import (
    METHODS,
    compare_methods,
    describe_missing,
    describe_records,
    fit_huq,
    method_score,
    published_for,
    require_repeats,
    results_table,
)
from huq_utils.notebook import claim, in_words, listed, say, show, spread, table
from huq_utils.plots import (
    panels,
    plot_error_plane,
    plot_intervals,
    plot_risk_coverage,
    use_book_style,
)

use_book_style()

if records and not Path(records).exists() and "google.colab" in sys.modules:
    from google.colab import files

    print("Choose the record or records that the fine-tuning notebook downloaded.")
    Path(records).mkdir(parents=True)
    for name, content in files.upload().items():
        Path(records, name).write_bytes(content)

# %% [markdown]
# ## The model

# %%
seeds = load_records(records, dataset=dataset, profile=profile)
require_repeats(seeds)
first = seeds[0]
errors = np.array([record.errors() for record in seeds])  # seeds x rows
accuracy = 1 - errors.mean(axis=1)

# %% tags=["hide-input"]
data, settings, source = first.info["data"], first.run.settings, describe_records(seeds)
n, sizes = errors.shape[1], data["sizes"]
published, several = published_for(first), len(seeds) > 1
tested = "A second model, trained on both parts," if settings.refit else "It"
say(f"""
    We fine-tuned {Path(settings.model).name} for {settings.epochs} epochs on {sizes["train"]:,}
    rows of {first.title}, with {len(seeds)} seed{"s" * several}, and kept
    {sizes["validation"]:,} rows to tune HUQ. {tested} is right on **{spread(100 * accuracy)}%** of
    the {n:,} test rows. Always naming the commonest of the {len(first.label_names)} classes would
    get {max(data["label_counts"]["test"]) / n:.1%}.
""")
say(describe_missing(seeds, profile, dataset=dataset))
if len(published):
    theirs = published.groupby("model")["accuracy"].first()
    say(f"The authors' runs reached {listed(f'{a:.1%} with {m}' for m, a in theirs.items())}.")
if dataset == "sample":
    say("> The sample is our own, model-labelled comments. What follows is a demo, not a result.")

classes = np.array(first.label_names)[first.table()["label"]]
recall = pd.Series(1 - errors.mean(axis=0)).groupby(classes).mean()
if len(missed := recall[recall < 0.25]):
    say(f"""
        **The model has hardly learned some classes.** It is right on
        {listed(f"{share:.0%} of *{name}*" for name, share in missed.items())}.
    """)
validation = pd.concat(r.table("validation").assign(wrong=r.errors("validation")) for r in seeds)
if errors.mean() > 1.5 * validation["wrong"].mean():
    rates = validation.groupby("label")["wrong"].mean()
    say(f"""
        **The test rows are harder than the validation rows**, with {errors.mean():.1%} errors
        against {validation["wrong"].mean():.1%}. With the test set's shares of the classes, the
        validation rows would have {first.table()["label"].map(rates).mean():.1%}. HUQ is tuned on
        an easier task than the one it is judged on.
    """)
seen = np.mean([record.table()["in_training"].mean() for record in seeds])
if seen > 0.02:
    say(f"**{seen:.0%} of the test texts are also training texts**, which may flatter the model.")
cut = first.table()["truncated"].mean()
if cut > 0.02:
    say(f"The model reads {settings.max_length} tokens, which cuts {cut:.0%} of the test texts.")

# %% [markdown]
# ## Risk against coverage
#
# Each score sorts the test rows, and we accept the most certain first.
# [The risk](selective_classification.ipynb) is the error rate among the accepted rows. SR, the
# softmax response, scores ambiguity. MD, DDU and RDE are
# [three measures of unfamiliarity](aleatoric_epistemic.ipynb), and HUQ joins one of them to SR.

# %%
bases = ["MD", "DDU", "RDE"]
scores = {method: [method_score(record, method) for record in seeds] for method in METHODS}
curves = {method: list(map(risk_coverage, scores[method], errors)) for method in METHODS}
areas = results_table(seeds).groupby("method", sort=False)["auc_rc"]
means = areas.mean()

# %% tags=["hide-input"]
best = means.filter(like="HUQ").idxmin()
shown = list(dict.fromkeys(["SR", "MD", "DDU", "RDE", "HUQ-MD", best]))
ax = plot_risk_coverage({method: curves[method] for method in shown}, start=0.05)
ax.set_ylim(bottom=0.9 * min(line.get_ydata().min() for line in ax.lines))
show(
    ax,
    alt=f"Risk-coverage curves of {listed(shown)} on {first.title}, which meet at an error rate "
    f"of {errors.mean():.0%} at full coverage.",
    caption=f"Lower is better{'; each curve is the mean over seeds' * several}. Of the three "
    f"hybrids, {best} has the smallest area. Where a hybrid follows SR, it is drawn on top of it. "
    f"{source}.",
)
risk = {name: np.mean([curve.risk_at(1 - review) for curve in curves[name]]) for name in shown}
caught = {name: np.mean([curve.errors_caught(review) for curve in curves[name]]) for name in shown}
say(f"""
    If a person checks {review:.0%} of the rows, the error rate on the rest goes from
    {errors.mean():.1%} to {risk["SR"]:.1%} with SR, {risk["MD"]:.1%} with MD and
    {risk["HUQ-MD"]:.1%} with HUQ-MD.
""")

# %% [markdown]
# ## Every method
#
# AUC-RC sums the risk over all coverages: $\sum_k r_k$. Lower is better.

# %% tags=["hide-cell"]
k = np.arange(1, n + 1)
by_hand = (np.cumsum(errors[0][np.argsort(scores["SR"][0], kind="stable")]) / k).sum()
np.testing.assert_allclose(by_hand, auc_rc(scores["SR"][0], errors[0], ties="order"))

# %% tags=["hide-input"]
columns = {"ours": areas.apply(spread)}
for name, rows in published.set_index("method").groupby("model"):
    cells = rows.apply(lambda row: f"{row['auc_rc']:,.1f} ± {row['std']:,.1f}", axis=1)
    columns[f"published {name}"] = cells.reindex(METHODS)
table(pd.DataFrame(columns).rename_axis("AUC-RC"))
say(f"""
    Ours: {source}{"; ± is the deviation over seeds" * several}. A random order would score
    {errors.sum(axis=1).mean():,.0f}. The lowest mean is {means.idxmin()}'s, and the highest
    {means.idxmax()}'s.
""")
if len(published):
    also = {
        "train again on all training rows after tuning": not settings.refit,
        "rank within the test batch": settings.ranks != "batch",
    }
    unlike = [step for step, differs in also.items() if differs]
    procedure = f"The authors also {listed(unlike)}." if unlike else ""
    say(f"""
        The published models have 110 million parameters and were tested on
        {published["n"].max():,} rows, with six seeds. {procedure} AUC-RC depends on how many errors
        a model makes, so compare the patterns within each column:
    """)
    sides = published.pivot_table("auc_rc", "method", "model").add_prefix("published ")
    sides.insert(0, "ours", means)
    changes = {
        "MD against SR": sides.loc["MD"] / sides.loc["SR"],
        **{
            f"HUQ-{b} against its better base": sides.loc[f"HUQ-{b}"] / sides.loc[[b, "SR"]].min()
            for b in bases
        },
    }
    table((pd.DataFrame(changes).T - 1).map("{:+z.1%}".format).rename_axis("change in AUC-RC"))
    md_ratio = changes["MD against SR"]
    if md_ratio["ours"] > 0.1 + max(1, md_ratio.drop("ours").max()):
        say("""
            **Our MD is much weaker, beside SR, than the published one.** So a hybrid has less to
            add to SR here than it had in the paper.
        """)
    their_sr = published.query("method == 'SR'")["auc_rc"].min()
    if means["SR"] < 0.75 * their_sr:
        say(f"""
            **Our SR is a much stronger baseline than the published one**, {means["SR"]:,.1f}
            against at best {their_sr:,.1f}. That leaves a hybrid less to gain.
        """)
else:
    say("The paper has no test set of this size and recipe, so no published figure stands here.")
claim(means["SR"] < errors.sum(axis=1).mean(), "SR is better than a random order.")

# %% [markdown]
# ## Does HUQ beat its two bases?
#
# A lower mean may be luck. Each interval below comes from resampling test rows and seeds, the same
# for both scores. That method has [its limits](limitations.ipynb).

# %%
gaps = {
    (base, other): compare_methods(seeds, f"HUQ-{base}", other)
    for base in bases
    for other in (base, "SR")
}

# %% tags=["hide-input"]
figure, axes = panels(["Against its epistemic base", "Against SR"], height=1.9, sharey=True)
plot_intervals({f"HUQ-{base}": gaps[base, base] for base in bases}, ax=axes[0])
plot_intervals({f"HUQ-{base}": gaps[base, "SR"] for base in bases}, ax=axes[1])
show(
    figure,
    alt="Six intervals against a line at zero: each hybrid minus its epistemic base, and minus SR. "
    "The text below gives the outcomes.",
    caption="95% paired intervals, on two scales. Left of zero HUQ is better; a dot is hollow "
    "where its interval includes zero.",
)
outcomes = {
    (base, other): f"**{in_words(gap)} {other}**" + f" ({gap:+.1f})" * (gap.low < gap.high)
    for (base, other), gap in gaps.items()
}
say("\n".join(f"- HUQ-{b} is {outcomes[b, b]}, and {outcomes[b, 'SR']}." for b in bases))
if any(gaps[b, "SR"].high < 0 and means[f"HUQ-{b}"] > 0.99 * means["SR"] for b in bases):
    say("""
        A gain of under 1% can be clear and yet of no use. If no familiar row happens to be wrong,
        moving those rows forward wins a little in every resample.
    """)
say(
    f"With {len(seeds)} seeds, such intervals are somewhat too narrow. Do not lean on one that "
    "ends near zero."
    if several
    else "With one seed, these intervals leave out the luck of training."
)

# %% [markdown]
# ## What HUQ chose
#
# [HUQ](huq_step_by_step.ipynb) gives the weight α to SR's rank and the rest to the epistemic
# score's. The share β of most *familiar* rows is ranked by SR alone and accepted first, except for
# the *ambiguous* ones, whose SR lies above the share γ of all rows. Each seed tunes the three on
# its own validation rows. A dash for γ means that every value did equally well.


# %% tags=["hide-input"]
def choice_of(huq):
    tried = huq.search_.query("alpha == @huq.alpha_ and beta == @huq.beta_") if huq.tuned_ else None
    gamma = "–" if tried is None or np.ptp(tried["auc_rc"]) < 1e-9 else f"{huq.gamma_:.2f}"
    return f"{huq.alpha_:.1f}, {huq.beta_:.2f}, {gamma}"


tuned = {base: [fit_huq(record, base) for record in seeds] for base in bases}
choices = pd.DataFrame(
    {f"HUQ-{base}: α, β, γ": list(map(choice_of, tuned[base])) for base in bases},
    index=pd.Index([record.run.seed for record in seeds], name="seed"),
)
choices["validation errors"] = [int(record.errors("validation").sum()) for record in seeds]
table(choices, prose=True)
alpha = pd.Series([huq.alpha_ for huq in tuned["MD"]])
if alpha.eq(0).all() or alpha.eq(1).all():
    say(f"HUQ-MD's mix gives all its weight to {'SR' if alpha.any() else 'MD'} here.")
elif 0.3 < alpha.mean() < 0.7:
    say("HUQ-MD's mix uses both scores here.")
else:
    say(f"HUQ-MD's mix leans on {'SR' if alpha.mean() > 0.5 else 'MD'} here.")
if np.ptp(alpha) > 0.45:
    say(f"""
        The seeds disagree, from {alpha.min():g} to {alpha.max():g}: about
        {choices["validation errors"].mean():.0f} errors do not pin α down.
    """)

# %% [markdown]
# ## Where the errors lie
#
# HUQ has something to gain where MD sees errors that SR does not: in the lower right of this plane.

# %% tags=["hide-input"]
md, sr = scores["MD"][0], scores["SR"][0]
ax = plot_error_plane(md, sr, errors[0])
ax.figure.set_size_inches(4.8, 4.8)
for line in (ax.axhline, ax.axvline):
    line(100 * (1 - review), color="#555555", linewidth=0.8, linestyle=":")
show(
    ax,
    alt="Test rows scattered by their MD and SR percentiles, with the errors marked as crosses.",
    caption=f"Each test row by its two scores; the lines mark the top {review:.0%} of each. "
    f"{describe_records([first])}.",
)
high_md, high_sr = (rankdata(scores[name], axis=1) > (1 - review) * n for name in ("MD", "SR"))
corners = {
    "both": high_md & high_sr,
    "SR only": ~high_md & high_sr,
    "MD only": high_md & ~high_sr,
    "neither": ~high_md & ~high_sr,
}
found = pd.DataFrame(
    {
        "rows (%)": {name: 100 * rows.mean() for name, rows in corners.items()},
        "of them wrong (%)": {
            name: 100 * errors[rows].mean() if rows.any() else np.nan
            for name, rows in corners.items()
        },
    }
)
table(found.rename_axis(f"in the top {review:.0%} of{' (all seeds)' * several}"))
only = {name: errors[corners[f"{name} only"]].sum() / len(seeds) for name in ("SR", "MD")}
say(f"""
    The rank correlation of the two scores is {spearmanr(md, sr).statistic:.2f} in the figure. Where
    they disagree, SR alone flags {only["SR"]:.0f} errors and MD alone
    {only["MD"]:.0f}{", as a mean over seeds" * several}.
""")

# %% [markdown]
# ## Take-aways

# %% tags=["hide-input"]
beat_both = [
    f"HUQ-{b} (by {1 - means[f'HUQ-{b}'] / means[[b, 'SR']].min():.1%})"
    for b in bases
    if max(gaps[b, b].high, gaps[b, "SR"].high) < 0
]
md_alone = compare_methods(seeds, "MD", "SR", relative=True)
beat_base = [base for base in bases if gaps[base, base].high < 0]
perfect = np.mean(review / np.maximum(errors.mean(axis=1), review))
gained, possible = caught["HUQ-MD"] - review, perfect - review
answer = (
    "A score finds most of the errors that can be found."
    if gained > 0.75 * possible
    else "A score helps, but is far from perfect."
    if gained > 0.25 * possible
    else "The scores find the errors little better than chance."
)
verdict = (
    f"**A hybrid clearly beats both of its bases:** {listed(beat_both)}."
    if beat_both
    else "**No hybrid clearly beats both of its bases.**"
)
if all(huq.alpha_ == 1 for fits in tuned.values() for huq in fits):
    verdict += " Every search chose α = 1, so only the familiar region sets HUQ apart from SR."
elif beat_base and not beat_both:
    verdict += f" HUQ improves on {listed(beat_base)}, by coming close to SR."
unseen = errors[corners["neither"]].sum() / max(errors.sum(), 1)
say(f"""
    - **{answer}** Reviewing {review:.0%} of the rows catches {caught["HUQ-MD"]:.0%} of the errors
      with HUQ-MD, {caught["SR"]:.0%} with SR and {caught["MD"]:.0%} with MD. A random choice
      catches {review:.0%}, and a perfect score {perfect:.0%}.
    - **MD alone is {in_words(md_alone)} SR**, by AUC-RC ({md_alone:+.0%}).
    - {verdict}
    - {unseen:.0%} of the errors lie outside both SR's top {review:.0%} and MD's. At that budget, no
      mix of the two is likely to send them to a person.
""")

# %% [markdown]
# ## Exercises
#
# **1.** Does review fall evenly on the classes? Find the share of each true class that HUQ-MD
# sends to a person.

# %% tags=["solution"]
sent = (rankdata(scores["HUQ-MD"], axis=1) > (1 - review) * n).mean(axis=0)
by_class = pd.Series(sent).groupby(classes).mean()
say(f"""
    The share runs from {by_class.min():.0%} for *{by_class.idxmin()}* to {by_class.max():.0%} for
    *{by_class.idxmax()}*. One threshold for all rows does not promise one burden for all classes.
""")

# %% [markdown]
# **2.** Skip the search, and give SR and MD equal weight with no regions. What does that change?

# %% tags=["solution"]
halves = [
    fit_huq(record, alpha=0.5, beta=0, gamma=1).uncertainty(md, sr)
    for record, md, sr in zip(seeds, scores["MD"], scores["SR"], strict=True)
]
untuned = np.mean(list(map(auc_rc, halves, errors)))
say(f"""
    Mean AUC-RC is {untuned:,.1f}, against {means["HUQ-MD"]:,.1f} with the search. Equal weights are
    safe only when the two scores are about equally good; here MD has {means["MD"]:,.1f} and SR
    {means["SR"]:,.1f}.
""")
