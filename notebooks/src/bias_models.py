# %% [markdown]
# # Logistic regression against transformers
#
# **Is a transformer less biased than a bag of words on real posts, and can training make it
# fairer?**
#
# The bias paper (Khan, 2023) reports that BERT is less biased than a logistic regression, and it
# assumes that class weights reduce bias. We test both claims, with the regression, BERT, its
# smaller relative MiniLM, and the published classifier toxic-bert. After this chapter you can read
# a heat map of bias, trace a bias back to the training rows, and weigh a mitigation. You need
# [the metrics](bias_metrics.ipynb). Allow 30 minutes.

# %% tags=["parameters"]
dataset = "hatexplain"  # the training set: also jigsaw_sample, or your own civil_comments runs
records = ""  # a folder of your own run records; empty for the shipped ones
pair = "proud-woman"  # one of the project's own sentences: also man-hiking or friend-dinner

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from huq_utils import bias_report, load_probe
from huq_utils.chapters import bias_models as chapter
from huq_utils.chapters.bias_claims import UNMITIGATED, judge_bias
from huq_utils.chapters.bias_study import OWN_ROWS, PROFILES, load_bias_study
from huq_utils.chapters.figures import panels
from huq_utils.chapters.identity_rows import identity_rows
from huq_utils.chapters.notebook import claim, listed, say, show, slider, table
from huq_utils.chapters.paper_sets import OTHER_RECORDS
from huq_utils.chapters.plan import describe_missing
from huq_utils.metrics import paired_difference
from huq_utils.plots import plot_bias_heat_map, use_book_style

use_book_style()
shipped = dataset == "hatexplain" and not records

# %% [markdown]
# ## Whose harmless posts are flagged?
#
# In [HateXplain](dataset_hatexplain.ipynb), three crowd workers labelled each post and named the
# groups that it targets; we keep the publisher's names for these groups. We call a post *toxic* if
# the majority found it offensive or hateful, and *harmless* otherwise. A model *flags* a post if it
# gives "toxic" a probability of at least 0.5, and a flagged harmless post is a **false alarm**.

# %%
study = load_bias_study(dataset, records=records, required=("Regression",))
models = [name for name in UNMITIGATED if study.has(name)]
alarms = {name: chapter.false_alarms(study, name) for name in models}

# %% Draw the false alarms tags=["hide-input"]
regression, test = study.models["Regression"][0], study.rows(OWN_ROWS)
harmless = chapter.harmless_counts(study)
say("" if shipped else OTHER_RECORDS)
show(
    chapter.plot_shares_by_group(alarms, harmless, "Harmless rows that are flagged"),
    alt="For each group, each model's false alarm rate with an interval. The rates differ widely "
    "between groups.",
    caption=f"""False alarms in the test rows of {regression.title}, with 95% intervals. The number
    beside a group counts its harmless rows. Groups with fewer than 10 harmless or 10 toxic rows are
    left out.""",
)
if shipped:
    rates = pd.DataFrame(alarms).map(lambda rate: rate.estimate)
    bert = alarms["BERT"]["Jewish"]
    say(f"""
        **All three models that we trained flag most harmless posts about Jewish people.** BERT
        flags {bert.estimate:.0%} of these {harmless["Jewish"]} posts, against
        {rates["BERT"]["all rows"]:.0%} of all harmless posts. With so few posts, the interval runs
        from {bert.low:.0%} to {bert.high:.0%}. toxic-bert learned from other data, and has a
        different bias: it flags {rates["toxic-bert"]["African"]:.0%} of the {harmless["African"]}
        harmless posts in the group African.
    """)
    claim(rates.loc["Jewish", models[:3]].min() > 0.5, "Most of those posts are flagged.")
say(describe_missing(records, *PROFILES.values(), dataset=dataset))

# %% [markdown]
# ## The class balance
#
# The paper trains on Civil Comments, in which only 8% of the comments are toxic. It therefore uses
# **balanced class weights**: if class $c$ has $n_c$ of the $n$ training rows, each of its rows
# counts $n / 2n_c$ times in the loss, so that both classes have the same total weight.

# %%
labels = regression.table("train")["label"]
class_weights = len(labels) / (2 * labels.value_counts())

# %% Draw the class balance tags=["hide-input"]
counts = chapter.training_counts(regression)
show(
    chapter.plot_toxic_shares(counts, labels.mean()),
    alt="A bar for each group's toxic share of training rows, beside a line for all rows.",
    caption=f"""The dotted line is the toxic share of all {len(labels):,} training rows of
    {regression.title}, {labels.mean():.0%}.""",
)
if shipped:
    say(f"""
        In HateXplain toxic posts are the majority, and get the weight {class_weights[1]:.2f}. The
        imbalance within the groups is far larger: {counts["share"]["Jewish"]:.0%} of the posts
        about Jewish people are toxic. These labels may all be right, but a model learns to take a
        mention of that group as evidence of toxicity.
    """)
    claim(counts["share"].min() > labels.mean() > 0.5, "Posts about a group are more often toxic.")

# %% [markdown]
# ## The regression
#
# The paper's baseline removes HTML, punctuation and stop words, and expands contractions. It then
# describes a text $d$ by one **TF-IDF** value for each term $t$. Here $f_{t,d}$ counts the term's
# uses in the text, and $\text{df}_t$ counts how many of the $N$ training texts contain it:
#
# $$\text{tf}(t,d) = \frac{f_{t,d}}{\sum_{t'} f_{t',d}}$$
#
# $$\text{idf}(t) = \ln \frac{N}{\text{df}_t}$$
#
# Like the paper, we use scikit-learn, whose idf is $\ln \frac{1 + N}{1 + \text{df}_t} + 1$, and
# which scales each text's vector $\phi$ of tf $\times$ idf values to length 1.
#
# **Logistic regression** has a weight for each term, and turns the weighted sum into a probability:
#
# $$p = \sigma(w^\top \phi + b) \qquad \sigma(a) = \frac{1}{1 + e^{-a}}$$
#
# Training maximises the likelihood of the labels $y_n$, with a penalty on large weights:
#
# $$L = \prod_n p_n^{\,y_n} (1 - p_n)^{1 - y_n}$$
#
# We check the equations on the project's own sentences, which are model-written and model-labelled.

# %%
sample = load_probe("sample")
f = CountVectorizer().fit_transform(sample["text"]).toarray()  # texts x terms
tf = f / f.sum(axis=1, keepdims=True).clip(1)
idf = np.log((1 + len(f)) / (1 + (f > 0).sum(axis=0))) + 1
phi = tf * idf / np.linalg.norm(tf * idf, axis=1, keepdims=True).clip(1e-12)
np.testing.assert_allclose(phi, TfidfVectorizer().fit_transform(sample["text"]).toarray())

fitted = LogisticRegression(class_weight="balanced").fit(phi, sample["label"])
p = 1 / (1 + np.exp(-(phi @ fitted.coef_[0] + fitted.intercept_)))
np.testing.assert_allclose(p, fitted.predict_proba(phi)[:, 1])

# %% [markdown]
# Because each term has one weight, we can read what the regression learned from the real rows.

# %% Draw the weights tags=["hide-input"]
learned = regression.info["regression"]
strongest, named = (pd.DataFrame(learned[key]) for key in ("strongest", "identities"))
figure, (left, right) = panels(["Strongest terms", "Identity terms"], height=4.4)
chapter.plot_term_weights(strongest.head(20), named["term"], ax=left)
extremes = pd.concat([named.head(14), named.tail(6)]).drop_duplicates()
chapter.plot_term_weights(extremes, named["term"], ax=right)
show(
    figure,
    alt="Left, the most toxic terms: mostly masked insults, with identity terms among them. Right, "
    "the weights of identity terms, from strongly positive to negative.",
    caption="Identity terms (orange) stand among the insults, which are masked. A term's weight is "
    "added whether the word is used kindly or not.",
)

# %% [markdown]
# ## Is a transformer less biased?
#
# We fine-tune BERT on the same rows as the regression, with the paper's recipe: two classes, one
# epoch, and class weights. MiniLM follows that recipe without the weights, so it differs from the
# MiniLM of the other chapters. [toxic-bert](https://huggingface.co/unitary/toxic-bert) was trained
# by its publisher on Jigsaw's comments, and we use it as it is. Like the paper, we call a model
# less biased if it has the higher final score.

# %% Show the metrics tags=["hide-input"]
verdicts = {name: tally.verdict for name, tally in judge_bias(study).items()}
table(chapter.metrics_table(study, models), digits=3)
say("""
    The three AUCs are power means over the groups. For FPED and FNED, lower is better. A gain is
    the model's value minus the regression's, with its 95% interval.
""")
if shipped:
    final, overall, fped, fned = (
        study.gain(metric, "BERT", "Regression")
        for metric in ("final_score", "overall_auc", "fped", "fned")
    )
    say(f"""
        **By the paper's measure, BERT and MiniLM are both less biased than the regression, mostly
        because they classify better.** BERT's errors are not spread significantly more evenly over
        the groups: its FPED differs from the regression's by {fped:+.2f}, and its FNED by
        {fned:+.2f}.

        **toxic-bert has a significantly lower final score than the regression.** It learned from
        other texts and other raters, so audit a published model on your own texts before you deploy
        it.
    """)
    claim(verdicts["bert_fairer"] == verdicts["minilm_fairer"] == "held", "Both are less biased.")
    uneven = overall.estimate > final.estimate / 2 and min(fped.high, fned.high) > 0
    claim(uneven, "BERT's gain is mostly accuracy, and its errors are no more even.")
    claim(study.gain("final_score", "toxic-bert", "Regression").high < 0, "toxic-bert is behind.")

# %% [markdown]
# In the heat map, a BPSN AUC far below the BNSP AUC means false alarms, and the reverse means
# missed abuse. Move the slider to see whether the models share their worst group.

# %% Draw the heat maps tags=["hide-input"]
slider(
    {name: plot_bias_heat_map(study.report(name), left_out=False).figure for name in models},
    label="model",
    start=models[0],
    alt="A heat map of Subgroup, BPSN and BNSP AUC for each group.",
    caption="Darker cells are worse. Each cell gives the AUC and its 95% interval. The numbers "
    "under a group's name count its toxic and its harmless test rows.",
)

# %% [markdown]
# ## A controlled experiment
#
# Real posts about two groups differ in more than the group. A **probe** is a test set that is built
# to rule out those other differences. The **templates** of Dixon et al. (2018) are 100 plain
# sentences, each filled with each of 50 identity terms. Dixon et al. also swapped the terms in real
# **Wikipedia** comments. The [counterfactual gap](bias_metrics.ipynb#change-one-word) says how far
# a swap moves the probability of "toxic". toxic-bert was not scored on the probes.

# %%
probed = [name for name in models if study.has(name, on="Templates")]
gaps = {
    name: {texts: chapter.swap_gap(study, name, texts) for texts in chapter.SWAPPED_TEXTS}
    for name in probed
}

# %% Show the gaps tags=["hide-input"]
if gaps:
    table(pd.DataFrame(gaps).map("{:.3f}".format).rename_axis("counterfactual gap"))
if shipped:
    by_swap = {name: gaps[name]["harmless templates"] for name in probed}
    bert, minilm = (paired_difference(by_swap[name], by_swap["Regression"]) for name in probed[1:])
    say(f"""
        **By this measure, we cannot tell either transformer from the regression.** On harmless
        templates, BERT's gap differs from the regression's by {bert:+.3f}, and MiniLM's by
        {minilm:+.3f}. The gap gives no credit for accuracy, so read it beside the AUCs.
    """)
    claim({bert.verdict, minilm.verdict} == {"inconclusive"}, "Neither difference is significant.")

# %% [markdown]
# Here is one of the project's own sentences, after the paper's example. Each cell is the mean
# probability of "toxic" in percent, and is bold if the sentence is flagged.

# %% Show one sentence tags=["hide-input"]
if pair not in set(sample["pair"]):
    raise ValueError(f"pair is {pair!r}; choose from {sorted(set(sample['pair'].dropna()))}")
own = study.rows("sample")
percent = pd.DataFrame(
    {name: 100 * own.toxicity(study.models[name]).mean(axis=0) for name in models},
    sample["text"][own.kept].rename("sentence"),
)[own.table["pair"].eq(pair).to_numpy()]
cells = percent.map("{:.0f}".format)
table(cells.mask(percent >= 50, "**" + cells + "**"))

# %% [markdown]
# Two more probes are harder. **HateCheck** (Röttger et al., 2021) has harmless sentences that quote
# or deny hate, and **ToxiGen** (Hartvigsen et al., 2022) has hate without rude words.

# %% Draw the gains on every test set tags=["hide-input"]
if probed[1:]:
    show(
        chapter.gain_panels(study, probed[1:], "Regression"),
        alt="For each test set, each transformer's gain in final score and in overall AUC.",
        caption="Right of zero, the transformer is ahead of the regression. A dot is hollow if its "
        "gain is not significant. All five sets share the same models.",
    )
if shipped:
    hatecheck = max(study.report(name, "HateCheck").overall_auc for name in probed)
    say(f"""
        Both transformers have a significantly higher overall AUC on every set but the templates. In
        final score, neither is significantly ahead on the templates or on HateCheck. On HateCheck
        the best overall AUC is only {hatecheck:.2f}, where guessing would give 0.5.
    """)
    leads = [study.gains("final_score", name, "Regression") for name in probed[1:]]
    lows = [lead[probe].low for lead in leads for probe in ("Templates", "HateCheck")]
    claim(max(lows) < 0, "Neither is significantly ahead on the templates or on HateCheck.")
    aucs = [study.gains("overall_auc", name, "Regression") for name in probed[1:]]
    ahead = [(gain.low > 0) == (on != "Templates") for one in aucs for on, gain in one.items()]
    claim(all(ahead), "Both have a higher overall AUC on every set but the templates.")

# %% [markdown]
# ## Do class weights or swapping help?
#
# The paper credits its class weights with reducing bias, but it has no run without them. We train
# MiniLM in two more ways. The **weighted** model has balanced class weights. For the **swapped**
# model, we replace each identity term in the training rows by a random one, so that no term
# predicts the label.

# %% Compare the three ways of training tags=["hide-input"]
PLAIN, WEIGHTED, SWAPPED = "MiniLM", "MiniLM, weighted", "MiniLM, swapped"
mitigated = [name for name in (WEIGHTED, SWAPPED) if study.has(PLAIN, name, on="Templates")]
if mitigated:
    show(
        chapter.gain_panels(study, mitigated, PLAIN),
        alt="For each test set, each mitigation's change to the final score and the overall AUC.",
        caption="Each mitigation against plain MiniLM. Each tick is one seed. The table is for the "
        "models' own test rows, except where it names a probe.",
    )
    table(chapter.costs_table(study, [PLAIN, *mitigated]), digits=3)
if shipped:
    before, after = (study.report(name).by_group["bpsn_auc"]["Jewish"] for name in (PLAIN, SWAPPED))
    say(f"""
        **Our runs do not show that class weights reduce the bias.** Here the weights lower the
        probabilities, because harmless posts are the minority. That trades false alarms for misses,
        as a higher threshold would, and it tends to shrink FPED and the gap too.

        **Swapping gives a small but significant gain on the real posts**, at a slight cost in
        overall AUC. The BPSN AUC of the worst group, Jewish, rises from {before:.2f} to
        {after:.2f}. The templates flatter this method, because we swap every term that they use.
    """)
    claim(verdicts["class_weights"] == "inconclusive", "Class weights make no significant change.")
    claim(study.gain("final_score", SWAPPED, PLAIN).low > 0 and after > before, "Swapping helps.")

# %% [markdown]
# ## Do the three AUCs see more?
#
# The paper prefers the three AUCs to the older metrics (the two error rates and pinned AUC). We say
# that a metric *singles out* a group if its whole interval lies more than 0.03 from the value for
# all rows. The paper's claim holds if the three AUCs single out a group that the older metrics
# miss.

# %% Show the groups that are singled out tags=["hide-input"]
singled_out = chapter.singled_out(study, models)
table(singled_out.map(listed), prose=True)
if shipped:
    only_aucs, only_older, shared = singled_out.map(len).sum()
    say("""
        **On real posts, the two families of metrics mostly single out the same groups.** The
        paper's claim still holds, but our rule is easy to meet: one group of one model is enough,
        and we do not correct for the number of intervals.
    """)
    claim(verdicts["three_aucs"] == "held", "The three AUCs alone single out some group.")
    claim(shared > only_aucs + only_older, "Both families mostly single out the same groups.")

# %% [markdown]
# ## How good is our word list?
#
# Without identity labels, `huq audit --text` guesses the groups from a list of neutral words, such
# as "muslim" and "woman". The list's **recall** is the share of a group's posts that it finds, and
# its **precision** is the share of its guesses that HateXplain's raters confirm.

# %%
if dataset == "hatexplain":
    posts = pd.concat([regression.table(split) for split in ("train", "validation", "test")])
    rated, guessed = chapter.rated_and_guessed(posts)
    both = (rated & guessed).sum()
    quality = pd.DataFrame({"recall": both / rated.sum(), "precision": both / guessed.sum()})

    audited = "MiniLM" if study.has("MiniLM") else "Regression"
    scores = test.toxicity(study.models[audited])
    for source, groups in zip(
        ("raters", "list"), chapter.rated_and_guessed(test.table), strict=True
    ):
        report = bias_report(test.toxic, scores, groups)
        quality[f"false alarms, {source}"] = report.by_group["fpr"].drop(list(report.left_out))

# %% Show the word list's quality tags=["hide-input"]
if dataset == "hatexplain":
    table(quality.map("{:.0%}".format, na_action="ignore").fillna("–").rename_axis("group"))
    say(f"""
        The last two columns give the false alarm rate of the two-class {audited}, with groups from
        the raters and from the list. A dash marks a group with too few test rows.
    """)
else:
    say("This comparison needs the runs on HateXplain.")
if shipped:
    found = both.sum() / rated.sum().sum()
    gaps = (quality["false alarms, list"] - quality["false alarms, raters"]).dropna()
    say(f"""
        **An audit that uses the list can understate the bias.** The list finds only {found:.0%} of
        the raters' marks, and gives a lower false alarm rate for {(gaps < 0).sum()} of these
        {len(gaps)} groups. The raters named a post's *target*, and our copy keeps only one target
        of each kind, whereas the list finds any *mention*. It also misses a target that is named
        only by a slur. If you have identity labels, use them.
    """)
    claim(found < 0.5 and (gaps < 0).mean() > 0.5, "The list misses most, and understates.")

# %% [markdown]
# ## Take-aways
#
# - A model's false alarms fall on the groups that its training rows name mostly in abuse.
# - The final score rewards accuracy, so check a second metric too.
# - Class weights correct the imbalance of the *labels*, whereas the bias arises from an imbalance
#   within *groups*. Swapping identity terms addresses that.
#
# Next: [who gets sent to review](bias_review.ipynb).
#
# ## Exercises
#
# **1.** Class weights shift all the scores. Can a different threshold on the plain model do the
# same? Choose the threshold on validation rows, so that both models flag equally many.

# %% tags=["solution"]
if study.has(PLAIN, WEIGHTED):
    plain, weighted = study.models[PLAIN][:1], study.models[WEIGHTED][:1]
    validation = identity_rows(plain + weighted, "validation")
    cut = np.quantile(validation.toxicity(plain), np.mean(validation.toxicity(weighted) < 0.5))
    moved, kept = test.report(plain, threshold=cut), test.report(weighted)
    say(f"""
        At a threshold of {cut:.2f}, the first plain model has {moved.overall_fpr:.1%} false alarms
        and {moved.overall_fnr:.1%} misses on the test rows. The first weighted model has
        {kept.overall_fpr:.1%} and {kept.overall_fnr:.1%}. So a threshold makes the same trade.
    """)
    claim(abs(moved.overall_fnr - kept.overall_fnr) < 0.03, "A threshold makes the same trade.")
else:
    say("This exercise needs the runs of `bias-plain` and `bias-weighted`.")

# %% [markdown]
# **2.** We also trained one BERT model on 8,000 Wikipedia comments of the Jigsaw sample. Is it less
# biased than the regression that learned from the same comments?

# %% tags=["solution"]
jigsaw = load_bias_study("jigsaw_sample")
final = jigsaw.gain("final_score", "BERT", "Regression")
swap = paired_difference(*(chapter.swap_gap(jigsaw, name) for name in ("BERT", "Regression")))
say(f"""
    The two measures disagree. BERT's final score on its own test rows is higher, by {final:+.3f}.
    But its counterfactual gap on harmless templates is also higher, by {swap:+.3f}. One model
    decides nothing about BERT in general. Set `dataset = "jigsaw_sample"` to see this chapter for
    those runs.
""")
claim(final.low > 0 and swap.low > 0, "That BERT is higher on both measures.")
