# %% [markdown]
# # A threshold with a guarantee
#
# **"At most 10% of what we accept is wrong." When may we promise that?**
#
# A risk-coverage curve describes rows that we have already seen. A promise is about the next ones.
# After this chapter you can certify a threshold, for all rows or for every group, say what the
# certificate costs, and name the cases in which it is worthless. Allow 35 minutes; the code runs in
# seconds.

# %% tags=["parameters"]
dataset = "newsgroups"
risk = 0.1  # the error rate to promise
delta = 0.05  # how often the promise may fail
n_calibration = 1000
profile = "laptop"
records = ""  # a folder of your own run records; empty for the shipped ones

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from scipy.stats import beta

from huq_utils import certify_threshold, load_experiment, risk_coverage
from huq_utils.chapters.guarantee import (
    calibration_trials,
    plot_bounds,
    plot_price,
    plot_score_shares,
    plot_true_risks,
)
from huq_utils.chapters.notebook import claim, listed, say, show, table
from huq_utils.experiments import load_experiments, method_score
from huq_utils.experiments.identity_rows import identity_rows
from huq_utils.metrics import ShiftCheck
from huq_utils.metrics.bias import identity_name
from huq_utils.metrics.bounds import grid_size
from huq_utils.metrics.certify import best_case_miss
from huq_utils.plots import use_book_style

use_book_style()
rng = np.random.default_rng(0)

# %% [markdown]
# ## The idea
#
# The obvious way is to take some labelled rows, and accept up to the last point at which their risk
# is under the target. But that point is where those rows happened to be lucky. On new rows the
# promise fails about half the time.
#
# So we ask more of a threshold. Let $\delta$ be how often the promise may fail, and $K$ the number
# of thresholds that we try. Say that one accepts $j$ calibration rows, and $k$ of them are wrong.
# The *upper bound* $b$ is the error rate at which so few errors would be a surprise:
#
# $$P\big(\text{Binomial}(j, b) \le k\big) = \delta / K.$$
#
# We fix the $K$ coverages beforehand, and take the widest whose bound is under the target. Each
# bound fails with probability at most $\delta / K$, so the chance that *any* fails is at most
# $\delta$, whichever we pick. This is Learn then Test (Angelopoulos et al., 2021), a close relative
# of the method of Geifman and El-Yaniv (2017).
#
# To check a promise we must know the truth. So let a record's test rows stand for the whole world,
# and draw the calibration rows from them. HUQ was tuned on other rows.

# %%
record = load_experiment(dataset, profile, records=records)[0]
world, wrong = method_score(record, "HUQ-MD"), record.errors()
drawn = rng.integers(len(world), size=n_calibration)
scores, errors = world[drawn], wrong[drawn]

K = grid_size(n_calibration)
candidates = np.sort(scores)[(np.arange(1, K + 1) * n_calibration - 1) // K]
accepted = scores <= candidates[:, None]
j, k = accepted.sum(axis=1), (accepted & errors).sum(axis=1)
bounds = beta.ppf(1 - delta / K, k + 1, j - k)
threshold = max(candidates[bounds <= risk], default=None)

certificate = certify_threshold(scores, errors, risk=risk, delta=delta)
assert threshold == certificate.threshold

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
say(certificate.explain())

# %% [markdown]
# ## Is the promise kept?
#
# The 95% is about the calibration rows: of many people who each label their own, 95% get a
# threshold that keeps the promise. So let us be many people. Each draws rows, and chooses a *plain*
# threshold from their curve and a *certified* one. We judge both on the whole world.

# %%
outcomes = calibration_trials(world, wrong, n_calibration, risk, delta, seed=rng)
broken = (outcomes["risk"] > risk).groupby("kind").mean()

# %% tags=["hide-input"]
show(
    plot_true_risks(outcomes, risk),
    alt="Two histograms of true risk. The plain thresholds' is centred on the target, and the "
    "certified ones' lies left of it.",
    caption=f"The plain threshold breaks the promise for **{broken['plain']:.0%}** of the samples, "
    f"and the certified one for **{broken['certified']:.1%}**. A refusal counts as a risk of 0.",
)

# %% [markdown]
# The same for each set's first seed. The target is 2/3 of its error rate, to one digit. Each row
# draws its own samples, so it can differ by a few points from the figures above and below.

# %% tags=["hide-input"]
models = {title: seeds[0] for title, seeds in load_experiments(profile, records=records).items()}
rows = {}
for title, model in models.items():
    target = float(f"{model.errors().mean() * 2 / 3:.1g}")
    known = method_score(model, "HUQ-MD"), model.errors()
    found = calibration_trials(*known, n_calibration, target, delta, trials=300, seed=rng)
    means = found.assign(broken=found["risk"] > target).groupby("kind").mean()
    rows[title] = {", ".join(k): v for k, v in means[["broken", "coverage"]].unstack().items()}
    rows[title] |= {"target": target, "refused": found.loc["certified", "coverage"].eq(0).mean()}
checked = pd.DataFrame(rows).T
table(checked.map("{:.1%}".format))
if refused := list(checked.index[checked["refused"] > 0.9]):
    say(f"""
        On {listed(refused)} nearly every sample is refused. A promise that is never made is easy to
        keep, so such a row is no evidence.
    """)
claim((checked["broken, certified"] <= delta).all(), "The promise is kept on every set.")
claim((checked["broken, plain"] > 0.3).all(), "The plain threshold often breaks it.")

# %% [markdown]
# It fails far less often than it may, because the $K$ bounds mostly fail together, and we paid for
# them as if they failed apart. That slack also covers a liberty that we took: a threshold is the
# score of a calibration row, so that one row is no free draw.
#
# ## The price
#
# Caution costs coverage, and labelled rows buy it back. Even with no error at all, $j$ accepted
# rows certify no risk below about $\ln(K / \delta) / j$.

# %%
sizes = [100, 200, 500, 1000, 2000, 5000, 10_000]
by_size = {n: calibration_trials(world, wrong, n, risk, delta, trials=100, seed=rng) for n in sizes}

# %% tags=["hide-input"]
middle = {n: found.loc["certified", "coverage"].median() for n, found in by_size.items()}
show(
    plot_price({"certified": by_size}, best=truth.coverage_at(risk)),
    alt="Certified coverage rises with the number of calibration rows, towards the coverage that "
    "knowing the truth would allow.",
    caption=f"For a risk of {100 * risk:g}%: the median, and the middle 80% of samples. With 1,000 "
    f"rows it is {middle[1000]:.0%}; the truth allows {truth.coverage_at(risk):.0%}.",
)
claim(middle[100] < middle[1000] < middle[10_000], "More calibration rows buy more coverage.")

# %% [markdown]
# ## How much gets through
#
# A moderator first asks something else: how many of the toxic comments are accepted as clean? Call
# that share the **miss rate**. Where toxic comments are rare, a low risk says little about it.
#
# It is certified in the same way, with the $m$ toxic calibration rows in the place of the $j$
# accepted ones. And it is cheaper. A wider threshold can only miss more, so if any bad threshold
# passes, the narrowest bad one does. There is one chance to fail, and no division by $K$:
#
# $$P\big(\text{Binomial}(m, b) \le k\big) = \delta.$$
#
# We stop just short of the miss that would take $b$ over the target.

# %%
moderator = models.get("Jigsaw sample", record)  # we take its class 1 to be the toxic one
unsure, mistaken = method_score(moderator, "HUQ-MD"), moderator.errors()
toxic, miss = moderator.table()["label"].to_numpy() == 1, 0.1

drawn = np.random.default_rng(1).integers(len(unsure), size=n_calibration)
scores, m = unsure[drawn], toxic[drawn].sum()
missed = np.r_[np.sort(scores[(toxic & mistaken)[drawn]]), np.inf]
k = np.arange(len(missed))
allowed = k[beta.ppf(1 - delta, k + 1, m - k) <= miss]
threshold = max(scores[scores < missed[allowed[-1]]], default=None) if len(allowed) else None

certificate = certify_threshold(scores, mistaken[drawn], None, delta, miss=miss, toxic=toxic[drawn])
assert threshold == certificate.threshold

# %% [markdown]
# To promise both, each gets half of $\delta$. Here are the true figures, as means over many
# calibrations.

# %% tags=["hide-input"]
asked = {"risk 10%": (0.1, None), "miss 10%": (None, miss), "miss 10%, risk 2%": (0.02, miss)}
rows = {}
for name, (most_risk, most_miss) in asked.items():
    options = {"risk": most_risk, "delta": delta, "miss": most_miss, "toxic": toxic}
    found = calibration_trials(unsure, mistaken, n_calibration, **options).loc["certified"]
    failed = (found["risk"] > (most_risk or 1)) | (found["miss"] > (most_miss or 1))
    rows[name] = found[["miss", "risk", "coverage"]].assign(broken=failed).mean()
both = pd.DataFrame(rows).T.rename_axis("promise")
table(both.map("{:.1%}".format))
say(f"""
    In {moderator.title}, {toxic.mean():.0%} of the rows are toxic. The promise on risk is kept
    while **{both["miss"].iloc[0]:.0%}** of them get through. What limits the promise on misses is
    the number of *toxic* labels: 30 can certify {best_case_miss(30, delta):.1%} at best, and 300
    can certify {best_case_miss(300, delta):.1%}.
""")
claim(both["miss"].iloc[0] > 2 * miss, "A low risk lets many toxic comments through.")
claim((both["broken"] <= delta).all(), "The promise on misses is kept, alone and with a risk.")

# %% [markdown]
# ## A promise for every group
#
# Here the two papers meet. A risk is a mean over all accepted rows, and
# [one identity's may be far higher](bias_review.ipynb). So let a threshold pass only if the bound
# $b_S$ is under the target within each group $S$, and for all rows:
#
# $$\max_S \, b_S \le \text{target}.$$
#
# It is still one threshold, so nobody must know a new comment's group. Groups may overlap. And we
# need not divide $\delta$ among them: a threshold that is bad for some group has to pass that
# group's own test, which happens with probability $\delta / K$ at most.
#
# Our world is now the Wikipedia comments that name an identity, and the groups are its largest.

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
        worst. And each group needs enough rows of its own, as a refusal from 500 explains:

        > {certify_threshold(*(a[:500] for a in named), 0.1, delta, groups=groups[:500]).explain()}
    """)
    claim(whole["risk"].max() < 0.1 < whole["group_risk"].median(), "One group bears the errors.")
    claim((each["group_risk"] > 0.1).mean() <= delta < each["coverage"].mean(), "All are served.")

# %% [markdown]
# ## Repeats and copies
#
# The binomial bound takes each row for an independent draw. A text can stand in a file many times
# for two reasons, and they call for opposite treatment.
#
# A **copy** is made by an export, for example one row for each rater. It is no new draw, and a
# model that is right about a text is right about its copies. To see the harm, keep the number of
# calibration rows, but let them be copies of fewer and fewer.

# %%
fooled = {}
for copies in (1, 5, 10, 20):
    different = max(n_calibration // copies, 1)
    found = calibration_trials(world, wrong, different, risk, delta, copies=copies)
    fooled[copies] = np.mean(found.loc["certified", "risk"] > risk)

# %% tags=["hide-input"]
table(pd.Series(fooled).map("{:.1%}".format).rename_axis("copies").to_frame("promise broken"))
say(f"The bound's slack absorbs a few copies. Then it fails more than the {delta:.0%} allowed.")
claim(fooled[1] <= delta < fooled[20], "Copies break the promise.")

# %% [markdown]
# A **repeat** is a comment that really was posted again, such as spam. Each repeat is a valid draw,
# and it will recur among the new rows too. Counting such a text once hides most of its errors. Let
# one confidently misjudged text make up 15% of the world, and try three ways of counting. The last
# is what `repeats=` does: a threshold must pass with every row counted, and also with each text
# counted once.

# %%
spam = np.full(round(len(world) * 0.15 / 0.85), np.argmin(np.where(wrong, world, np.inf)))
traffic = np.r_[np.arange(len(world)), spam]
ways = {"every row": [], "each text once": [], "both": []}
for _ in range(100):
    texts = rng.choice(traffic, n_calibration)
    counted = {"every row": texts, "each text once": np.unique(texts), "both": texts}
    for way, rows in counted.items():
        keys = rows if way == "both" else None
        found = certify_threshold(world[rows], wrong[rows], risk, delta, repeats=keys)
        kept = traffic[world[traffic] <= (found.threshold or -np.inf)]
        ways[way].append(wrong[kept].sum() > risk * len(kept))

# %% tags=["hide-input"]
spammed = pd.DataFrame(ways).mean()
table(spammed.map("{:.0%}".format).rename_axis("counting").to_frame("promise broken"))
say(f"""
    Counting each text once breaks the promise in {spammed["each text once"]:.0%} of the samples.
    A file does not say whether its duplicates are copies or repeats, so `huq fit` requires both
    counts to pass. Whichever count is the right one, the promise then holds. Here that means
    refusing a threshold that accepts the spam.
""")
claim(spammed["both"] <= delta < 0.5 < spammed["each text once"], "Repeats must be counted.")

# %% [markdown]
# Rows can also depend on each other in ways that no key shows, such as replies in one quarrel.
#
# A row's score must not depend on other rows either. So the proof holds for HUQ with reference
# ranks, and not for [the authors' batch ranks](huq_step_by_step.ipynb).
#
# ## When it is worthless
#
# The proof needs new rows to be drawn like the calibration rows. Twitter's are not: its validation
# rows are tweets on which the raters agreed, and its test rows those on which they did not. We use
# SR here, which is tuned on nothing, so that the validation rows are fit to calibrate on.

# %% tags=["hide-input"]
if twitter := models.get("Twitter"):
    known, new = tweets = [method_score(twitter, "SR", split) for split in ("validation", "test")]
    given = certify_threshold(known, twitter.errors("validation"), 0.01, delta)
    passed = new <= (-np.inf if given.threshold is None else given.threshold)
    delivered = twitter.errors()[passed].sum() / max(passed.sum(), 1)
    say(f"""
        > {given.explain()}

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
# *Kolmogorov-Smirnov distance*, $\max_s |F(s) - G(s)|$. Between samples from one source it
# exceeds, about once in a hundred,
#
# $$\sqrt{\frac{\ln 200}{2} \Big(\frac1n + \frac1m\Big)}.$$
#
# `ShiftCheck` reports a gap that is 0.05 wider still, since a large file shows some difference from
# any sample. `huq triage` and `predict` run this check, and refuse a promise when it finds a shift.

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
# **Silence proves nothing.** The check cannot see a change in what is *right*: new slang that the
# model confidently passes, or a new policy, leaves the scores as they were. It cannot see a small
# part of a file, and says nothing of a few rows. A refusal, in turn, does not show that the promise
# is broken, only that its proof is gone. Either way, the remedy is fresh labels, which
# [spot checks](own_data.ipynb#week-after-week) provide.
#
# ## Take-aways
#
# - A threshold read off a curve is an estimate. It is wrong on the bad side about half the time.
# - A certificate costs coverage, or labels. When it cannot be had, the honest answer is a refusal.
# - Promise what you care about. A low risk limits neither the misses nor any one group's risk.
# - It is a promise about independent rows like the calibration rows, and about no others.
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
say(f"About {flawless.rows_needed:,}. The refusal from 1,000 says so: *{flawless.explain()}*")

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
