# %% [markdown]
# # A threshold with a guarantee
#
# **"At most 10% of the toxic comments get through." When may we promise that?**
#
# A risk-coverage curve describes rows that we have already seen. A promise is about the next ones.
# After this chapter you can certify a threshold for publishing, for removing or for the error rate,
# say what the certificate costs, and name the cases in which it is worthless. Allow 30 minutes; the
# code runs in seconds.

# %% tags=["parameters"]
dataset = "newsgroups"  # for the promise on the error rate
risk = 0.1  # the error rate to promise
delta = 0.05  # how often the promise may fail
n_calibration = 1000
profile = "laptop"
records = ""  # a folder of your own run records; empty for the shipped ones

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from scipy.stats import beta, binom

from huq_utils import certify_threshold, load_experiment, risk_coverage
from huq_utils.chapters.guarantee import (
    calibration_trials,
    plot_bounds,
    plot_price,
    plot_score_shares,
    plot_thresholds,
    plot_true_risks,
)
from huq_utils.chapters.identity_rows import identity_rows
from huq_utils.chapters.notebook import claim, listed, say, show, table
from huq_utils.experiments import load_experiments, method_score
from huq_utils.metrics import ShiftCheck
from huq_utils.metrics.bias import identity_name
from huq_utils.metrics.bounds import grid_size
from huq_utils.metrics.certify import best_case_miss
from huq_utils.plots import use_book_style

use_book_style()
rng = np.random.default_rng(0)

# %% [markdown]
# ## One bound for publishing
#
# A moderator wants to publish the comments with the lowest toxicity scores unseen. The share of all
# toxic comments that is then published is the **miss rate**. It depends only on the toxic comments'
# scores, so we look only at the $m$ toxic rows of a labelled sample, the **calibration rows**.
#
# The **plain** threshold for a miss rate of $M$ lets $Mm$ of them through. But the sample may have
# been lucky, and on new rows that promise fails about half the time. Let $\delta$ be how often the
# promise may fail. The **certified** threshold lets through only $k$ rows, the most for which
#
# $$P\big(\text{Binomial}(m, M) \le k\big) \le \delta.$$
#
# If the threshold's true miss rate were above $M$, we would see so few misses with a probability of
# at most $\delta$. A higher threshold can only miss more, so this one test is enough.
#
# To check a promise we need the true rates. So we let a record's test rows stand for all comments,
# the *world*, and draw the calibration rows from them.

# %%
models = {title: seeds[0] for title, seeds in load_experiments(profile, records=records).items()}
record = load_experiment(dataset, profile, records=records)[0]
moderator = models.get("Jigsaw sample", record)  # we take its class 1 to be the toxic one
toxicity = moderator.logits()[:, 1] - moderator.logits()[:, 0]
toxic = moderator.table()["label"].to_numpy() == 1
drawn = np.random.default_rng(1).integers(len(toxic), size=n_calibration)


def threshold_for(scores, counted, target, delta):
    """The highest score that lets few enough of the counted rows through."""
    m = counted.sum()
    n_allowed = np.sum(binom.cdf(np.arange(m), m, target) <= delta)  # this is k + 1
    limit = np.sort(scores[counted])[n_allowed - 1] if n_allowed else -np.inf
    return max(scores[scores < limit], default=None)


scores, labels = toxicity[drawn], toxic[drawn]
publish = threshold_for(scores, labels, 0.1, delta / 2)  # the other half is for removing
certificate = certify_threshold(scores, labels, None, delta / 2, miss=0.1, toxic=labels)
assert publish == certificate.threshold

# %% [markdown]
# ## And one for removing
#
# Removing is the mirror image. The **false alarm rate** is the share of harmless comments that is
# removed unseen, so we count the harmless rows, from the highest score down. Each promise gets half
# of $\delta$, and then both hold together. The comments between the thresholds go to review.

# %%
lowest = threshold_for(-scores, ~labels, 0.02, delta / 2)
publish, remove = -np.inf if publish is None else publish, np.inf if lowest is None else -lowest

# %% tags=["hide-input"]
missed, blocked = np.mean(toxicity[toxic] <= publish), np.mean(toxicity[~toxic] >= remove)
show(
    plot_thresholds(toxicity, toxic, publish, remove),
    alt="Histograms of the harmless and the toxic comments' scores. Two thresholds part them into "
    "the regions publish, review and remove.",
    caption=f"Thresholds for a miss rate of 10% and a false alarm rate of 2%, from {labels.sum()} "
    f"toxic and {np.sum(~labels):,} harmless calibration rows of {moderator.title}. The true rates "
    f"are {missed:.1%} and {blocked:.1%}.",
)
say(f"""
    The fewer the *toxic* labels, the more cautious the threshold must be. With 30 of them, the
    lowest miss rate that can be certified is {best_case_miss(30, delta):.1%}, and with 300 it is
    {best_case_miss(300, delta):.1%}.
""")

# %% [markdown]
# ## Is the promise kept?
#
# With $\delta = 0.05$, at least 95% of all calibration samples should give a threshold that keeps
# the promise. We draw 500 samples, choose both thresholds from each, and measure their true miss
# rates.

# %%
options = {"delta": delta, "miss": 0.1, "toxic": toxic, "seed": rng}
outcomes = calibration_trials(toxicity, toxic, n_calibration, **options)
broken = (outcomes["miss"] > 0.1).groupby("kind").mean()

# %% tags=["hide-input"]
show(
    plot_true_risks(outcomes.assign(risk=outcomes["miss"]), 0.1, name="miss rate"),
    alt="Two histograms of the true miss rate. The plain thresholds' is centred on the target, and "
    "the certified ones' lies left of it.",
    caption=f"The plain threshold breaks the promise for **{broken['plain']:.0%}** of the samples, "
    f"and the certified one for **{broken['certified']:.1%}**.",
)
noise = 2 * np.sqrt(delta * (1 - delta) / 500)  # of a share among 500 trials
claim(broken["certified"] <= delta + noise < broken["plain"], "Only the certificate is kept.")

# %% [markdown]
# ## A bound on the error rate
#
# With more than two classes, or no toxic one, we promise a **risk** instead: the share of accepted
# rows that is wrong. This is harder, because the risk need not grow with the threshold, so every
# threshold that we try could pass by luck.
#
# We therefore fix $K$ coverages beforehand, and give each $\delta / K$ (Learn then Test;
# Angelopoulos et al., 2021). Say that a threshold accepts $j$ rows, of which $k$ are wrong. Its
# *upper bound* $b$ is the error rate at which so few errors would be a surprise:
#
# $$P\big(\text{Binomial}(j, b) \le k\big) = \delta / K.$$
#
# We take the widest threshold whose bound is under the target. A test that passes has not used up
# its part of $\delta$, and hands it on to the next. This is called the fallback procedure.

# %%
world, wrong = method_score(record, "HUQ-MD"), record.errors()
drawn = rng.integers(len(world), size=n_calibration)
scores, errors = world[drawn], wrong[drawn]

K = grid_size(n_calibration)
candidates = np.sort(scores)[(np.arange(1, K + 1) * n_calibration - 1) // K]
accepted = scores <= candidates[:, None]
j, k = accepted.sum(axis=1), (accepted & errors).sum(axis=1)
bounds, level = np.empty(K), 0
for i in range(K):
    level += delta / K
    bounds[i] = beta.ppf(1 - level, k[i] + 1, j[i] - k[i])
    level *= bounds[i] <= risk

certificate = certify_threshold(scores, errors, risk=risk, delta=delta)
assert certificate.threshold == max(candidates[bounds <= risk], default=None)

# %% tags=["hide-input"]
truth = risk_coverage(world, wrong)
show(
    plot_bounds(truth, j / n_calibration, k / j, bounds, certificate),
    alt="The true risk rises with coverage, the risks seen scatter around it, and their upper "
    "bounds lie above. The accepted region ends at the last bound under the target.",
    caption=f"{K} candidates from {n_calibration:,} calibration rows. On the left the bound is "
    f"loose, because few rows are accepted. The score is HUQ-MD, for the first seed of the "
    f"`{profile}` model on {record.title}, with {len(world):,} test rows.",
)

# %% [markdown]
# We test this promise on each set's first seed, with a target of about two thirds of its error
# rate. The table gives the share of samples in which the promise is broken, the mean coverage, and
# how often no threshold can be certified (*refused*).

# %% tags=["hide-input"]
rows = {}
for title, model in models.items():
    target = float(f"{model.errors().mean() * 2 / 3:.1g}")
    known = method_score(model, "HUQ-MD"), model.errors()
    found = calibration_trials(*known, n_calibration, target, delta, trials=300, seed=rng)
    means = found.assign(broken=found["risk"] > target).groupby("kind").mean()
    rows[title] = {", ".join(k): v for k, v in means[["broken", "coverage"]].unstack().items()}
    rows[title] |= {"target": target, "refused": found.loc["certified", "coverage"].eq(0).mean()}
checked = pd.DataFrame(rows).T
table(checked[["target", *checked.columns.drop("target")]].map("{:.1%}".format))
unsure, mistaken = method_score(moderator, "HUQ-MD"), moderator.errors()
lax = calibration_trials(unsure, mistaken, n_calibration, 0.1, delta, toxic=toxic, trials=50)
let_through = lax.loc["certified", "miss"].mean()
say(f"""
    A promise that is nearly always refused is easy to keep, so it proves nothing. Note also that a
    low risk does not limit the misses. In {moderator.title}, {toxic.mean():.0%} of the rows are
    toxic, and a risk of 10% is kept while **{let_through:.0%}** of them get through.
""")
claim((checked["broken, certified"] <= delta).all(), "The promise is kept on every set.")
claim(let_through > 0.2, "A low risk lets many toxic comments through.")

# %% [markdown]
# ## The price
#
# A certified threshold accepts fewer rows, but more labels narrow the gap. Even with no error at
# all, $j$ accepted rows certify no risk below about $\ln(K / \delta) / j$.

# %%
sizes = [100, 200, 500, 1000, 2000, 5000, 10_000]
by_size = {n: calibration_trials(world, wrong, n, risk, delta, trials=100, seed=rng) for n in sizes}

# %% tags=["hide-input"]
middle = {n: found.loc["certified", "coverage"].median() for n, found in by_size.items()}
show(
    plot_price({"certified": by_size}, best=truth.coverage_at(risk)),
    alt="Certified coverage rises with the number of calibration rows, towards the coverage that "
    "knowing the truth would allow.",
    caption=f"Coverage at a risk of {100 * risk:g}% on {record.title}: the median, and the middle "
    f"80% of samples. With 1,000 rows the median is {middle[1000]:.0%}, where the best possible is "
    f"{truth.coverage_at(risk):.0%}.",
)
claim(middle[100] < middle[1000] < middle[10_000], "More calibration rows buy more coverage.")

# %% [markdown]
# ## A promise for every group
#
# A risk is a mean over all accepted rows, and
# [one group's may be far higher](bias_review.ipynb#does-review-narrow-the-gaps). So let a threshold
# pass only if the bound $b_S$ is under the target within each group $S$, and for all rows:
#
# $$\max_S \, b_S \le \text{target}.$$
#
# It is still one threshold, so we need not know a new comment's group. Groups may overlap, and
# $\delta$ is not divided among them: a threshold that is bad for some group must still pass that
# group's own test.
#
# Our world is now the Wikipedia comments that name an identity, and we take the largest groups.

# %%
if probed := "wiki_original" in moderator.tables:
    wiki = identity_rows([moderator], "wiki_original")
    groups = wiki.groups.loc[:, wiki.groups.sum() >= 120].rename(columns=identity_name)
    named = method_score(moderator, "HUQ-MD", wiki.split), moderator.errors(wiki.split)
    named = [column[wiki.kept] for column in named]
    options = {"risk": 0.1, "delta": delta, "groups": groups, "trials": 100}
    prices = {
        name: {n: calibration_trials(*named, n, each_group=each, **options) for n in sizes[2:]}
        for name, each in {"all rows": False, "every group": True}.items()
    }

# %% tags=["hide-input"]
if probed:
    whole, each = (prices[name][5000].loc["certified"] for name in prices)
    show(
        plot_price(prices),
        alt="Two curves of coverage against calibration rows. The one for every group starts at "
        "zero, and rises towards a lower level than the one for all rows.",
        caption=f"The price of a risk of 10% within {listed(groups)}: the median, and the middle "
        f"80% of samples. The {moderator.title} model, on a world of {len(groups):,} comments.",
    )
    risks = groups[named[1]].sum() / groups.sum()
    say(f"""
        With 5,000 calibration rows, the promise for all rows accepts
        {whole["coverage"].median():.0%}. It is kept, and yet **{whole["group_risk"].median():.0%}**
        of the accepted comments on *{risks.idxmax()}* are wrong. The promise for every group brings
        the worst group's risk to {each["group_risk"].median():.0%}, and accepts
        **{each["coverage"].median():.0%}**. Everybody pays for the group that the model serves
        worst. Each group also needs enough rows of its own. With only 500 rows, the package
        refuses:

        > {certify_threshold(*(a[:500] for a in named), 0.1, delta, groups=groups[:500]).explain()}
    """)
    claim(whole["risk"].max() < 0.1 < whole["group_risk"].median(), "One group bears the errors.")
    claim((each["group_risk"] > 0.1).mean() <= delta < each["coverage"].mean(), "All are served.")

# %% [markdown]
# ## Repeats and copies
#
# The binomial bound takes each row for an independent draw. A text can appear in a file many times
# for two reasons, and they call for opposite treatment.
#
# A **copy** is made by an export, for example one row for each rater. It is no new draw, and a
# model that is right about a text is right about its copies. To see the harm, we fill the
# calibration sample with copies of a few rows.

# %%
fooled = {}
for copies in (1, 20):
    different = max(n_calibration // copies, 1)
    found = calibration_trials(world, wrong, different, risk, delta, copies=copies)
    fooled[copies] = np.mean(found.loc["certified", "risk"] > risk)

# %% tags=["hide-input"]
say(f"With 20 copies of each row, the promise breaks in **{fooled[20]:.0%}** of the samples.")
claim(fooled[1] <= delta < fooled[20], "Copies break the promise.")

# %% [markdown]
# A **repeat** is a comment that really was posted again, such as spam. Each repeat is a valid draw,
# and it will recur among the new rows too. Counting such a text once hides most of its errors. Let
# one confidently misjudged text make up 15% of the world, and try two ways of counting. The second
# is what `repeats=` does: a threshold must pass with every row counted, and also with each text
# counted once.

# %%
spam = np.full(round(len(world) * 0.15 / 0.85), np.argmin(np.where(wrong, world, np.inf)))
traffic = np.r_[np.arange(len(world)), spam]
ways = {"each text once": [], "both": []}
for _ in range(100):
    texts = rng.choice(traffic, n_calibration)
    counted = {"each text once": np.unique(texts), "both": texts}
    for way, rows in counted.items():
        keys = rows if way == "both" else None
        found = certify_threshold(world[rows], wrong[rows], risk, delta, repeats=keys)
        kept = traffic[world[traffic] <= (found.threshold or -np.inf)]
        ways[way].append(wrong[kept].sum() > risk * len(kept))

# %% tags=["hide-input"]
spammed = pd.DataFrame(ways).mean()
say(f"""
    Counting each text once breaks the promise in **{spammed["each text once"]:.0%}** of the
    samples, and counting both ways in {spammed["both"]:.0%}.
    A file does not say whether its duplicates are copies or repeats, so `huq fit` requires both
    counts to pass. Whichever count is the right one, the promise then holds. Here that means
    refusing a threshold that accepts the spam.
""")
claim(spammed["both"] <= delta < 0.5 < spammed["each text once"], "Repeats must be counted.")

# %% [markdown]
# Rows can also depend on each other in ways that no file shows, as replies in one quarrel do.
#
# A row's score must not depend on other rows either. So the proof holds for HUQ with reference
# ranks, and not for [the authors' batch ranks](huq_step_by_step.ipynb#ranked-among-which-rows).
#
# ## When it is worthless
#
# The proof needs new rows to be drawn like the calibration rows. Twitter's are not: its validation
# rows are tweets on which the raters agreed, and its test rows those on which they did not. We use
# SR here, because the rows that tuned HUQ cannot also calibrate it.

# %% tags=["hide-input"]
if twitter := models.get("Twitter"):
    known, new = tweets = [method_score(twitter, "SR", split) for split in ("validation", "test")]
    given = certify_threshold(known, twitter.errors("validation"), 0.01, delta)
    passed = new <= (-np.inf if given.threshold is None else given.threshold)
    delivered = twitter.errors()[passed].sum() / max(passed.sum(), 1)
    say(f"""
        We certify a risk of 1% on the validation rows.
        On the disputed tweets that threshold accepts {passed.mean():.0%}, and **{delivered:.1%}**
        of them are wrong: {delivered / 0.01:.0f} times the promise.
    """)
    claim(delivered > 0.03, "Under Twitter's shift the promise fails badly.")
else:
    say("> These records have no run on Twitter.")

# %% [markdown]
# ## Noticing a shift
#
# New rows have no labels, but they have scores. Let $F(s)$ be the share of the $n$ calibration rows
# that score at most $s$, and $G(s)$ that of the $m$ new rows. Their widest gap is the
# *Kolmogorov-Smirnov distance*, $\max_s |F(s) - G(s)|$. For two samples from the same source, it
# has only a 1% chance of exceeding
#
# $$\sqrt{\frac{\ln 200}{2} \Big(\frac1n + \frac1m\Big)}.$$
#
# `ShiftCheck` warns only if the gap exceeds this by 0.05, since a large file shows some difference
# from any sample. `huq triage` runs this check, and judges each promise by the change that could
# break it. More comments that look toxic, as in a raid, cast doubt on removing, and fewer cast
# doubt on publishing. A risk is in doubt either way. The rows in question then go to review.

# %%
known, new = (method_score(moderator, "SR", split) for split in ("validation", "test"))
gap = max(abs(np.mean(known <= s) - np.mean(new <= s)) for s in np.r_[known, new])
np.testing.assert_allclose(gap, ShiftCheck(known).update(new).result().gap)

# %% tags=["hide-input"]
files = {f"{moderator.title}: its test rows": (known, new)}
if probed:
    files[f"{moderator.title}: HateCheck"] = known, method_score(moderator, "SR", "hatecheck")
if twitter:
    files["Twitter: disputed tweets"] = tweets
shifts = {name: ShiftCheck(old).update(fresh).result() for name, (old, fresh) in files.items()}
gaps = [f"{shift.gap:.2f} ({shift.allowed:.2f} is allowed)" for shift in shifts.values()]
warned = [name for name, shift in shifts.items() if shift.differs]
show(
    plot_score_shares(files),
    alt="Lines of the share of new rows under each calibration quantile. One follows the diagonal, "
    "and two sag far below it.",
    caption="Scores are SR. A file like the calibration rows follows the diagonal. In the "
    f"legend's order, the gaps are {listed(gaps)}.",
)
claim(warned == list(files)[1:], "The check finds both shifts, and passes the same source.")

# %% [markdown]
# **Passing the check proves nothing.** New slang that the model confidently passes, or a new
# policy, leaves the scores as they were. The check also misses a change in a small part of a file,
# or in a very short file. A warning does not show that the promise is broken, only that its proof
# no longer applies. Either way, the remedy is fresh labels, which
# [spot checks](own_data.ipynb#when-the-comments-change) provide.
#
# ## Take-aways
#
# - A threshold read off a curve misses its target about half the time.
# - A certificate costs coverage, or labels. When it cannot be had, the honest answer is a refusal.
# - Publishing and removing each need one exact bound. A low risk limits neither the misses nor any
#   one group's risk.
# - A certificate covers only independent rows that are like the calibration rows.
#
# Next: [your own data](own_data.ipynb).
#
# ## Exercises
#
# **1.** A moderator may also promise this: "of the comments passed as clean, at
# most 2% are toxic". Certify that for a toxicity model, with its test rows as calibration rows.

# %% tags=["solution"]
clean = moderator.predictions() == 0
say(f"""
    Let only the rows predicted clean be accepted, with `among=`.
    {certify_threshold(unsure, mistaken, 0.02, among=clean).explain()}
""")

# %% [markdown]
# **2.** How many calibration rows does a flawless model need to certify 0.1%?

# %% tags=["solution"]
flawless = certify_threshold(np.arange(1000), np.zeros(1000), risk=0.001, delta=delta)
say(f"Given 1,000 rows, the package refuses, and asks for about {flawless.rows_needed:,}.")

# %% [markdown]
# **3.** Hide HateCheck's rows among ordinary comments, as a tenth of the file. Does the check
# notice, and does a promise of 1% survive?

# %% tags=["solution"]
if probed:
    picked = rng.choice(len(moderator.table("hatecheck")), len(new) // 9, replace=False)
    mixed = np.r_[new, method_score(moderator, "SR", "hatecheck")[picked]]
    errors = np.r_[mistaken, moderator.errors("hatecheck")[picked]]
    given = certify_threshold(known, moderator.errors("validation"), 0.01, delta)
    delivered = errors[mixed <= (given.threshold or -np.inf)].mean()
    shift = ShiftCheck(known).update(mixed).result()
    say(f"""
        No to both. The gap is {shift.gap:.2f} where {shift.allowed:.2f} is allowed, and yet
        {delivered:.1%} of the accepted rows are wrong. A small, hard part of a file can break the
        promise without being noticed.
    """)
    claim(not shift.differs and delivered > 0.01, "The promise breaks, and the check is silent.")
