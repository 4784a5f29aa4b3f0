# %% [markdown]
# # Better scores
#
# **HUQ gets all that it knows from one pass through one network. What does a second look add, and
# what does it cost?**
#
# A second look helps, even a cheap one. With MiniLM, a model that only counts words adds about as
# much as an ensemble, at almost no cost. Averaging over a network's checkpoints is promising, but
# confirmed on only one data set. After this chapter you can put a score of your own to the same
# test. Allow 15 minutes.

# %% tags=["parameters"]
profile = "laptop"  # the runs on which HUQ-Opinion is checked
records = ""  # a folder of your own run records; empty for the shipped ones
baseline = "SR"  # what the first figure and table compare with: also HUQ-MD

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from huq_utils import SecondOpinion
from huq_utils.chapters import better_scores as chapter
from huq_utils.chapters.bias_review import review_cases
from huq_utils.chapters.notebook import claim, listed, say, show, table
from huq_utils.chapters.paper_sets import OTHER_RECORDS
from huq_utils.experiments import compare_sets, load_experiments, method_score, word_margins
from huq_utils.experiments.methods import has_method
from huq_utils.metrics import Differences
from huq_utils.plots import use_book_style

use_book_style()
shipped = (profile, records, baseline) == ("laptop", "", "SR")
say("" if shipped else OTHER_RECORDS)

# %% [markdown]
# ## Six scores against the softmax
#
# Every score is judged on the errors of one final network, against its softmax response (SR). A
# score's cost is how many *forward passes* it needs for each text.
#
# - **Temperature** scaling divides the logits by one fitted number before SR (Guo et al., 2017).
# - **HUQ-Opinion** adds a model of word counts to **HUQ-MD**. It is our own variant.
# - **MC dropout** (Monte Carlo dropout) leaves dropout on for ten more passes, and takes SR of
#   their mean probabilities (Gal and Ghahramani, 2016).
# - **Checkpoints** averages over the network as it stood after each epoch of training.
# - The **Ensemble** takes SR of the mean probabilities of all our seeds.

# %%
PASSES = {"Temperature": "1", "HUQ-MD": "1", "HUQ-Opinion": "1", "MC dropout": "1 + 10"}
PASSES |= {"Checkpoints": "1 per epoch", "Ensemble": "1 per seed"}


def evaluate(runs, baseline):
    """The change in AUC-RC, with its interval, for each score that these runs have."""
    scores = {name: name for name in PASSES if name != "Ensemble" and has_method(runs[0], name)}
    if len(runs) > 1:
        scores["Ensemble"] = [runs.ensemble()[0]] * len(runs)
    return {name: runs.compare(score, baseline, relative=True) for name, score in scores.items()}


sets = load_experiments(profile, records=records)
berts = load_experiments("paper-bert", records=records, required=False)
experiments = {f"{e.title}, {e.family}": e for e in [*berts.values(), *sets.values()]}
seen, new = chapter.seen_and_new_runs(records)  # these kept every epoch's logits
changes = {name: evaluate(runs, baseline) for name, runs in (experiments | new | seen).items()}

# %% Draw the means, and show the table tags=["hide-input"]
eight = {title: e for title, e in sets.items() if title != "HateXplain"} or sets
show(
    chapter.plot_pooled(changes, berts, eight),
    alt="Mean changes with intervals. HUQ-Opinion and the ensemble lie furthest to the left.",
    caption=f"""Left of zero, a score has a lower AUC-RC than {baseline}. Each dot is a geometric
    mean over the paper's data sets, and is hollow if its 95% interval includes zero.""",
)
rivals = {name: cost for name, cost in PASSES.items() if name != "HUQ-MD"}
table(chapter.rivals_table(changes, rivals).rename_axis(f"change against {baseline}"))
if shipped:
    known = [row for name, row in changes.items() if name not in new]
    claim(all(row["Ensemble"].estimate < 0 for row in known), "The ensemble is ahead of SR.")

# %% [markdown]
# A bold change is significant: its 95% interval excludes zero. A dash means that the runs did not
# record the score, and *seen* is explained below. HUQ-MD's changes are in
# [the overall comparison](comparison.ipynb#each-hybrid-against-sr).
#
# Temperature scaling hardly changes the order of the rows, and MC dropout adds little for its
# cost. The ensemble is ahead of SR on all of the paper's sets, although
# [it has sometimes seen more rows](comparison.ipynb#the-hybrids-against-the-ensemble).
#
# ## Averaging over checkpoints
#
# A row that the network learned late, or on which it changed its mind, is more often wrong
# (Rabanser et al., 2025, build a related score on this). So we take the log-odds against the final
# prediction $\hat y$ after each of the $T$ epochs, and average them. There is nothing to tune.
#
# $$\text{Checkpoints} = \frac{1}{T} \sum_{t=1}^{T} \ln \frac{1 - p_{t,\hat y}}{p_{t,\hat y}}$$

# %%
for runs in (new | seen).values():
    logits = np.array([runs[0].at_epoch(t).logits() for t in range(1, runs.epochs + 1)])
    final = np.eye(logits.shape[2], dtype=bool)[logits[-1].argmax(axis=1)]  # rows x classes
    log_odds = logsumexp(np.where(final, -np.inf, logits), axis=2) - logits[:, final]
    np.testing.assert_allclose(log_odds.mean(axis=0), runs.scores("Checkpoints")[0])

# %% Compare it with HUQ-MD tags=["hide-input"]
if over_huq := compare_sets(new | seen, "Checkpoints", "HUQ-MD"):
    table(pd.Series(over_huq.formatted()).to_frame("Checkpoints against HUQ-MD"))
if shipped:
    say("""
        - **Confirmed:** it improves on HUQ-MD on HateXplain, whose rows played no part in its
          design.
        - **Not confirmed:** with RoBERTa the changes are not significant. Those runs, like
          HateXplain's, have only three epochs to average over.
        - **Seen:** we chose the formula among six variants on the test rows of ParaDetox and
          ImplicitHate, so those results flatter it. There MiniLM trains for 15 epochs, and BERT is
          trained without the validation rows.
    """)
    claim([name for name in new if name in over_huq.better] == ["HateXplain, MiniLM"], "One holds.")

# %% [markdown]
# ## A second opinion from a word model
#
# SR and the distance come from the same features, so they share blind spots. The *word model*
# shares only the training rows. It is a linear support vector machine on counts of words and of
# character sequences (TF-IDF), and adds [about 1%](../book/reference/benchmarks.md#the-word-model)
# to the time of a prediction. We blend its margins $m$, one for each class, with the network's
# logits $z$:
#
# $$\text{Opinion} = 1 - \operatorname{softmax}(a z + b m)_{\hat y}$$
#
# The prediction $\hat y$ stays the network's. The weights $a, b \ge 0$ minimise the log-loss on the
# validation rows. Where two models share an error, their agreement makes it look safe, so the score
# falls back to SR unless the word model significantly lowers that loss. HUQ-Opinion joins this
# score to MD on features that are scaled to length 1.

# %%
first = next(iter(sets.values()))
record = first[0]
held_out = record.logits("validation"), word_margins(record, "validation")
opinion = SecondOpinion().fit(*held_out, record.table("validation")["label"])
z, m = record.logits(), word_margins(record)
p = softmax(opinion.a_ * z + opinion.b_ * m, axis=1)
doubt = 1 - p[np.arange(len(p)), z.argmax(axis=1)]
np.testing.assert_allclose(doubt, method_score(record, "Opinion"), atol=1e-12)

# %% Draw where the errors lie tags=["hide-input"]
show(
    chapter.plot_agreement(z, m, record.errors()),
    alt="A scatter of test rows. Errors gather where the word model gives little support.",
    caption="SR sees only the horizontal position, but the errors lie low, where the word model "
    f"gives the network's class little support over the next best class. {record.describe()}.",
)
if shipped:
    gains, with_bert = (compare_sets(e, "HUQ-Opinion", "HUQ-MD") for e in (eight, berts))
    seeds = Differences({t: evaluate(e, "HUQ-MD")["Ensemble"] for t, e in eight.items()}).mean
    news = sets["20 Newsgroups"]
    cut = news.compare(list(map(chapter.opinion_on_cut_texts, news)), "HUQ-MD", relative=True)
    fresh = gains.without("ParaDetox", "ToxiGen", "ImplicitHate", "SST-5")
    say(f"""
        Our bar, set beforehand, is a mean AUC-RC significantly below HUQ-MD's, by 5% or more, with
        no set significantly worse.

        - **Confirmed:** with MiniLM, HUQ-Opinion meets the bar at {gains.mean:+.1%}, where the
          ensemble gives {seeds:+.1%}. It is significant on {listed(gains.better)}. On 20 Newsgroups
          the word model reads more of each post; with the same 128 tokens, the change there is
          {cut.estimate:+.1%} instead of {gains[news.title].estimate:+.1%}.
        - **Not confirmed:** with BERT the mean is {with_bert.mean:+.1%}, but Twitter is
          significantly worse, at {with_bert["Twitter"]:+.1%}.
        - **Seen:** we designed the score on the test rows of ParaDetox, ToxiGen, ImplicitHate and
          SST-5. MiniLM's other four sets give {fresh.mean:+.1%}, and without 20 Newsgroups
          {fresh.without(news.title).mean:+.1%}.
    """)
    claim(gains.mean.estimate < -0.05 and gains.mean.high < 0 and not gains.worse, "It passes.")
    claim(gains.mean.low < seeds.estimate < 0, "The ensemble is about as good.")
    claim("Twitter" in with_bert.worse, "With BERT it is significantly worse on Twitter.")

# %% [markdown]
# ## Which score should be the default?
#
# A word model may take identity terms for signs of toxicity. So we required beforehand that a
# default must not [send to review](bias_review.ipynb) significantly more harmless comments about
# identities than HUQ-MD does, when a fifth of the validation rows are reviewed.

# %% Count the extra reviews tags=["hide-input"]
if shipped:
    cases, scores = {case.title: case for case in review_cases(0.2)}, ("HUQ-Opinion", "HUQ-MD")
    extra = Differences({title: case.extra_reviews(*scores) for title, case in cases.items()})
    needless = cases["ToxiGen: HateCheck"].extra_reviews(*scores, needless=True)
    say(f"""
        **HUQ-Opinion fails that rule.** With MiniLM trained on ToxiGen, it changes the share
        reviewed by {extra["ToxiGen: Templates"]:+.1%} on the identity templates, and by
        {extra["ToxiGen: HateCheck"]:+.1%} on HateCheck ({needless.estimate:+.1%} if we leave out
        false alarms, which deserve review). Trained on HateXplain, which played no part in the
        decision, it passes, with {extra["HateXplain: Own test rows"]:+.1%} on the real posts.
    """)
    claim({"ToxiGen: Templates", "ToxiGen: HateCheck"} <= {*extra.worse}, "It fails on ToxiGen.")
    claim(not any(title.startswith("HateXplain") for title in extra.worse), "HateXplain passes.")

# %% [markdown]
# A default must be safe on data that we have not seen, so `huq fit` uses HUQ-MD, and offers
# HUQ-Opinion as [an option](../book/reference/triage.md#methods).
#
# ## A score of your own
#
# A score is a function of a record and a split. `with_score` adds it, and its hybrid, to every
# table and interval. This one is the *energy* of the logits. The last line exports a LaTeX table.


# %%
def energy(record, split):
    return -np.logaddexp.reduce(record.logits(split), axis=1)


mine = first.with_score("Energy", energy)
change = mine.compare("HUQ-Energy", "SR", relative=True)
say(f"HUQ-Energy changes SR's AUC-RC by {change:+.0%} ({mine.describe()}).")
summary = mine.summary(["SR", "HUQ-MD", "Energy", "HUQ-Energy"])
print(summary.to_latex(float_format="%.1f", na_rep="--"))

# %% [markdown]
# ## Take-aways
#
# - Scores from one pass share the network's blind spots. A second model adds more, even a weak one.
# - Freeze a score before you test it. A score that was chosen on test rows needs new runs.
#
# Next: [a threshold with a guarantee](guarantee.ipynb).
#
# ## Exercises
#
# **1.** We also tried other ways to read one pass. `HUQ-MD-unit` scales the features to length 1,
# `HUQ-MD-relative` subtracts the distance from all classes together (Ren et al., 2021), `HUQ-KNN`
# uses the 25 nearest training rows, and `Mix` learns to combine such scores. Does any meet the bar?

# %% tags=["solution"]
names = ["HUQ-MD-unit", "HUQ-MD-relative", "HUQ-KNN", "Mix"]
attempts = Differences({n: compare_sets(eight, n, "HUQ-MD").mean for n in names})
means = listed(f"{change:+.1%} for `{name}`" for name, change in attempts.items())
say(f"Against HUQ-MD, the mean changes are {means}. In the shipped runs none gains 5%.")
claim(all(mean.estimate > -0.05 for mean in attempts.values()), "None meets the bar.")

# %% [markdown]
# **2.** Is the word model simply the better classifier?

# %% tags=["solution"]
accuracy = pd.DataFrame({title: chapter.accuracies(runs) for title, runs in sets.items()})
lead = 100 * (accuracy.loc["word model"] - accuracy.loc[first.family])
gaps = listed(f"{gap:+.1f} on {title}" for title, gap in lead.items())
say(f"Its accuracy minus {first.family}'s, in points, is {gaps}.")
if shipped:
    say("So it helps on ParaDetox although it is less accurate. It needs only to be different.")
    claim(lead["ParaDetox"] < 0, "It helps even where it is behind.")
