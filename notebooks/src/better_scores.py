# %% [markdown]
# # Better scores
#
# **HUQ gets all that it knows from one pass through one network. What does a second look add, and
# what does it cost?**
#
# This chapter goes beyond the paper. Its finding is that a second look helps, even a cheap one. An
# ensemble improves on HUQ-MD at several times the cost, and a model that only counts words does
# about as well at almost no cost. After this chapter you can put a score of your own to the same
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
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.chapters.paper_sets import OTHER_RECORDS
from huq_utils.chapters.when_it_helps import made_later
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
# The baseline is the softmax response, SR, and every score is judged on the errors of one final
# network. A score's cost is its *forward passes*: how many times a network must read each text.
#
# - **Temperature** scaling divides the logits by one fitted number before SR (Guo et al., 2017).
# - **HUQ-MD** is the paper's hybrid, and **HUQ-Opinion** is our own, which also counts words.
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
pilots, later = chapter.pilots_and_later_runs(records)  # these kept every epoch's logits
changes = {name: evaluate(runs, baseline) for name, runs in (experiments | later | pilots).items()}

# %% Draw the means, and show the table tags=["hide-input"]
eight = {title: e for title, e in sets.items() if title != "HateXplain"} or sets
show(
    chapter.plot_pooled(changes, berts, eight),
    alt="Mean changes with intervals. HUQ-Opinion and the ensemble lie furthest to the left.",
    caption=f"""Left of zero, a score has a lower AUC-RC than {baseline}. Each dot is a geometric
    mean over the paper's data sets, and is hollow if its 95% interval includes zero.""",
)
table(chapter.rivals_table(changes, PASSES).rename_axis(f"change against {baseline}"))
if shipped:
    known = [row for name, row in changes.items() if name not in later]
    claim(all(row["Ensemble"].estimate < 0 for row in known), "The ensemble is ahead of SR.")
    claim(all(abs(row["Temperature"].estimate) < 0.03 for row in known), "Scaling does little.")
    dropout = [row["MC dropout"] for row in changes.values() if "MC dropout" in row]
    claim(all(change.verdict == "inconclusive" for change in dropout), "Dropout is unclear.")

# %% [markdown]
# A change is bold if its [95% interval](like_for_like.ipynb#what-the-intervals-mean) excludes zero,
# which takes more than one seed. A dash means that the runs did not record what the score needs.
# The next section explains the *pilots*.
#
# Temperature scaling takes no second look, and hardly changes the order of the rows. Where we ran
# MC dropout, its ten extra passes gave no clear improvement. The ensemble is ahead of SR on all of
# the paper's sets. However, each experiment has only one ensemble. On some sets, its two to six
# members have together seen more training texts than one network.
#
# ## Averaging over checkpoints
#
# A row that the network learned late, or on which it changed its mind, is more often wrong
# (Rabanser et al., 2025, build a related score on this). So we take the log-odds against the final
# prediction $\hat y$ after each of the $T$ epochs, and average them. There is nothing to tune.
#
# $$\text{Checkpoints} = \frac{1}{T} \sum_{t=1}^{T} \ln \frac{1 - p_{t,\hat y}}{p_{t,\hat y}}$$

# %%
for runs in (pilots | later).values():
    logits = np.array([runs[0].at_epoch(t).logits() for t in range(1, runs.epochs + 1)])
    final = np.eye(logits.shape[2], dtype=bool)[logits[-1].argmax(axis=1)]  # rows x classes
    log_odds = logsumexp(np.where(final, -np.inf, logits), axis=2) - logits[:, final]
    np.testing.assert_allclose(log_odds.mean(axis=0), runs.scores("Checkpoints")[0])

# %% Compare it with HUQ-MD tags=["hide-input"]
if over_huq := compare_sets(pilots | later, "Checkpoints", "HUQ-MD"):
    table(pd.Series(over_huq.formatted()).to_frame("Checkpoints against HUQ-MD"))
if shipped:
    confirmed = over_huq["HateXplain, MiniLM"]
    sst5, toxigen = over_huq["SST-5, RoBERTa"], over_huq["ToxiGen, RoBERTa"]
    say(f"""
        **New runs confirm the checkpoint average on HateXplain. With RoBERTa they are
        inconclusive.** We chose its formula among six variants by looking at the test rows of the
        four *pilot* experiments, so they flatter it. (There, MiniLM trains for 15 epochs, and BERT
        is trained without the validation rows.) We then froze the formula. In five new runs on
        HateXplain, the change is {confirmed:+.1%}. That is clear, but smaller than in any pilot.
        With RoBERTa on SST-5 all three seeds improve, but the change of {sst5:+.1%} is not clear.
        With RoBERTa on ToxiGen it is worse than HUQ-MD in two of the three seeds, and the change is
        {toxigen:+.1%}. All these new runs have only three epochs to average over.

        Three of BERT's six seeds on ParaDetox were also trained after we froze the formula. We
        count them with the pilots, because they have the test rows on which we chose the formula.
    """)
    claim(sum(made_later(r) for e in pilots.values() for r in e) == 3, "Three pilots are later.")
    claim(sorted(map(len, later.values())) == [3, 3, 5], "Eleven later runs are done.")
    claim(sst5.by_seed[0].max() < 0 < sst5.high, "On SST-5 every seed gains, but not clearly.")
    claim((toxigen.by_seed[0] > 0).sum() == 2 and toxigen.low < 0, "On ToxiGen two seeds lose.")
    claim(confirmed.verdict == "held", "It clearly improves on HUQ-MD on HateXplain.")
    claim(all(over_huq[name].estimate < confirmed.estimate for name in pilots), "Pilots gain more.")

# %% [markdown]
# ## A second opinion from a word model
#
# SR and the distance come from the same features, so they share blind spots. The *word model*
# shares only the training rows. It is a linear support vector machine on counts of words and of
# character sequences (TF-IDF), and adds [about 1%](../book/reference/benchmarks.md) to the
# time of a prediction. We blend its margins $m$, one for each class, with the network's logits $z$:
#
# $$\text{Opinion} = 1 - \operatorname{softmax}(a z + b m)_{\hat y}$$
#
# The prediction $\hat y$ stays the network's. The weights $a, b \ge 0$ minimise the log-loss on the
# validation rows. Where two models share an error, their agreement makes it look safe, so the score
# falls back to SR unless the word model clearly lowers that loss. HUQ-Opinion joins this score to
# MD on features that are scaled to length 1.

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
        **With MiniLM, the word model does about as much as an ensemble.** Against HUQ-MD, the mean
        change is {gains.mean:+.1%} for HUQ-Opinion, and {seeds:+.1%} for the ensemble. That meets
        the bar that we set beforehand: a mean 5% below HUQ-MD's, with an interval that excludes
        zero, and no set that is clearly worse. The result has three limits.

        - It is clear on only two sets, ParaDetox and 20 Newsgroups. On the second, the word model
          reads more of each post. If both read the same 128 tokens, the change there is
          {cut:+.1%} instead of {gains[news.title].estimate:+.1%}.
        - We had seen the test rows of four sets before we froze this score. The other four give
          {fresh.mean:+.1%}, and without 20 Newsgroups {fresh.without(news.title).mean:+.1%}.
        - With BERT the mean change is {with_bert.mean:+.1%}, but on Twitter it is
          {with_bert["Twitter"]:+.1%}. That is clearly worse, so with BERT it fails the bar.
    """)
    claim(gains.mean.estimate < -0.05 and gains.mean.high < 0 and not gains.worse, "It passes.")
    claim(gains.mean.low < seeds.estimate < seeds.high < 0, "The ensemble is as good.")
    claim(gains.better == ["ParaDetox", news.title], "The gain is clear on two sets.")
    claim(with_bert.worse == ["Twitter"], "With BERT it is clearly worse on Twitter.")

# %% [markdown]
# HUQ-Opinion is an option of `huq fit`, and not the default, because it can send more harmless
# comments about identities [to review](bias_review.ipynb#should-huq-opinion-be-the-default).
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
# - A better mean is not the whole test. Ask also whose comments must wait for review.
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
table(pd.Series(attempts.formatted()).to_frame(f"{first.family}, mean change against HUQ-MD"))
say("In the shipped runs none does: every mean falls short of an improvement of 5%.")
claim(all(mean.estimate > -0.05 for mean in attempts.values()), "None meets the bar.")

# %% [markdown]
# **2.** Is the word model simply the better classifier?

# %% tags=["solution"]
accuracy = pd.DataFrame({title: chapter.accuracies(runs) for title, runs in sets.items()}).T
table(100 * accuracy.rename_axis("test accuracy (%)"))
if shipped:
    say("""
        On 20 Newsgroups it is, so a small network was the wrong tool there. On ParaDetox it is less
        accurate and still clearly helps. A second model needs to be different, not better.
    """)
    ahead = accuracy["word model"] > accuracy[first.family]
    claim(ahead["20 Newsgroups"] and not ahead["ParaDetox"], "It helps even where it is behind.")
