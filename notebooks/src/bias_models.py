# %% [markdown]
# # Logistic regression against transformers
#
# **Is a transformer less biased than a bag of words on real posts, and can training make it
# fairer?**
#
# The bias paper (Khan, 2023) reports that BERT is less biased than a logistic regression, and it
# assumes that class weights reduce bias. We test these claims on HateXplain, whose raters marked
# the community that each post is about. We compare the regression with BERT, with its smaller
# relative MiniLM, and with the published classifier toxic-bert.
#
# BERT is ahead by the paper's measure, but mostly because it is more accurate, and MiniLM does as
# well. All four models flag harmless posts about some groups far more often than others, and class
# weights do not remove that bias.
#
# After this chapter you can read a heat map of bias, trace a bias back to the training rows, and
# weigh what a mitigation gains against what it costs. You need [the metrics](bias_metrics.ipynb).
# Allow 35 minutes; the code runs in under a minute.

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
from huq_utils.chapters.figures import panels
from huq_utils.chapters.notebook import claim, listed, say, show, slider, table
from huq_utils.chapters.paper_sets import OTHER_RECORDS
from huq_utils.chapters.plan import describe_missing
from huq_utils.experiments.bias_study import OWN_ROWS, PROFILES, load_bias_study
from huq_utils.experiments.claims.bias import UNMITIGATED, judge_bias
from huq_utils.experiments.identity_rows import identity_rows
from huq_utils.metrics import paired_difference
from huq_utils.plots import plot_bias_heat_map, plot_intervals, use_book_style

use_book_style()
shipped = dataset == "hatexplain" and not records

# %% [markdown]
# ## Whose harmless posts are flagged?
#
# HateXplain (Mathew et al., 2021) holds posts from Twitter and Gab. Three crowd workers labelled
# each post, and named the communities that it targets; we keep the publisher's names for these
# groups. We call a post *toxic* if the majority found it offensive or hateful, and *harmless*
# otherwise. A model *flags* a post if it gives "toxic" a probability of at least 0.5, and a flagged
# harmless post is a **false alarm**.

# %%
study = load_bias_study(dataset, records=records, required=("Regression",))
models = [name for name in UNMITIGATED if study.has(name)]
alarms = {name: chapter.false_alarms(study, name) for name in models}

# %% Draw the false alarms tags=["hide-input"]
regression, test = study.models["Regression"][0], study.rows(OWN_ROWS)
say("" if shipped else OTHER_RECORDS)
show(
    chapter.plot_shares_by_group(alarms, "Harmless rows that are flagged"),
    alt="For each group, each model's false alarm rate with an interval. The rates differ widely "
    "between groups.",
    caption=f"""False alarms in {len(test.table):,} test rows of {regression.title}, with 95%
    intervals. If false alarms fell evenly, every row would have the same rate as the top row.
    Groups with fewer than 10 harmless or 10 toxic rows are left out.""",
)
if shipped:
    rates = pd.DataFrame(alarms).map(lambda rate: rate.estimate)
    say(f"""
        **All three models that we trained flag most harmless posts about Jewish people.** BERT
        flags {rates["BERT"]["Jewish"]:.0%} of those posts, and {rates["BERT"]["all rows"]:.0%} of
        all harmless posts. For the regression, the rates are {rates["Regression"]["Jewish"]:.0%}
        and {rates["Regression"]["all rows"]:.0%}. toxic-bert learned from other data, and it
        has another bias: it flags {rates["toxic-bert"]["African"]:.0%} of the harmless posts in the
        group African, and only {rates["toxic-bert"]["Refugee"]:.0%} of those about refugees.
    """)
    claim(rates["toxic-bert"].idxmax() == "African", "toxic-bert's worst group is another.")
    for rate in (alarms["Regression"], alarms["BERT"], alarms["MiniLM"]):
        claim(
            rate["Jewish"].estimate > 0.5 > rate["all rows"].estimate, "Most of them are flagged."
        )
say(describe_missing(records, *PROFILES.values(), dataset=dataset))

# %% [markdown]
# ## The class balance
#
# The paper trains on Civil Comments, in which only 8% of 1.8 million comments are toxic. A model
# that never flags anything is 92% accurate there, which is why the paper uses AUCs. It also uses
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
    {regression.title}, {labels.mean():.0%}. If a group's bar passes the line, a model can learn to
    take a mention of that group as evidence of toxicity.""",
)
if shipped:
    say(f"""
        HateXplain was collected by searching for slurs, so its toxic posts are the majority. A
        toxic post gets the weight {class_weights[1]:.2f}, and a harmless post
        {class_weights[0]:.2f}. The imbalance within the groups is far larger:
        {counts["share"]["Jewish"]:.0%} of the posts about Jewish people are toxic. These labels may
        all be right, but the model sees very few harmless posts about that group.
    """)
    claim(counts["share"].min() > labels.mean() > 0.5, "Toxic posts are the majority.")
    claim(counts.index[-1] == "Jewish", "Posts about Jewish people are the most often toxic.")

# %% [markdown]
# ## The regression
#
# The paper's baseline first cleans each text: it removes HTML, punctuation and stop words, and
# expands contractions. It then describes the text $d$ by one **TF-IDF** value for each term $t$.
# The term frequency is the term's share of the words in the text, where $f_{t,d}$ counts its uses.
# The inverse document frequency is large if few of the $N$ training texts contain the term:
#
# $$\text{tf}(t,d) = \frac{f_{t,d}}{\sum_{t'} f_{t',d}}$$
#
# $$\text{idf}(t) = \ln \frac{N}{\text{df}_t}$$
#
# The paper gives these equations, and computes its values with scikit-learn, as we do. That library
# uses $\ln \frac{1 + N}{1 + \text{df}_t} + 1$ for the idf, and scales each text's vector $\phi$ of
# tf $\times$ idf values to length 1.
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
# For the real training rows, cross-validation chose the penalty, and whether pairs of words count
# as terms. Because each term has one weight, we can read what the regression learned.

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
    caption="Identity terms (orange) stand among the insults, which are masked. The right panel "
    "has the identity terms with the highest and the lowest weights.",
)
first = named.iloc[0]
say(f"""
    If we sort the regression's {learned["n_terms"]:,} terms by weight, "{first["term"]}" comes in
    place {first["rank"]}. Its weight is added whether the word is used kindly or not.
""")

# %% [markdown]
# ## Is a transformer less biased?
#
# We fine-tune BERT on the same rows as the regression, with the paper's recipe: one epoch at a
# learning rate of $10^{-4}$, with class weights. MiniLM follows that recipe without the weights.
# [toxic-bert](https://huggingface.co/unitary/toxic-bert) is a BERT model that its publisher trained
# on Jigsaw's comments. Many people deploy it as it is, so we do not train it further.
#
# Like the paper, we call a model less biased if it has the higher final score on the test rows. The
# intervals are 95% intervals. They allow for new test rows, and for new seeds where we trained a
# network.

# %%
gains = {
    name: {
        metric: study.gain(metric, name, "Regression") for metric in ("final_score", "overall_auc")
    }
    for name in models[1:]
}
verdicts = {name: tally.verdict for name, tally in judge_bias(study).items()}

# %% Show the metrics tags=["hide-input"]
table(chapter.metrics_table(study, models), digits=3)
say("The three AUCs are power means over the groups. For FPED and FNED, lower is better.")
if gains:
    differences = pd.DataFrame(gains, index=["final_score", "overall_auc"]).T.map("{:+.3f}".format)
    differences.columns = ["final score", "overall AUC"]
    table(differences.rename_axis("model minus Regression"))
if shipped:
    final, overall = gains["BERT"].values()
    uneven = [study.gain(metric, "BERT", "Regression") for metric in ("fped", "fned")]
    larger = study.gain("final_score", "BERT", "MiniLM")
    say(f"""
        **BERT has a higher final score than the regression, mostly because it classifies better.**
        Its final score is higher by {final.estimate:.3f}, and its overall AUC by
        {overall.estimate:.3f}. We see no clear sign that its errors are spread more evenly over the
        groups. Its FPED minus the regression's is {uneven[0]:+.2f}, and for FNED that difference is
        {uneven[1]:+.2f}. The larger network brings no clear gain here: BERT's final score minus
        MiniLM's is {larger:+.3f}.

        **toxic-bert has a clearly lower final score than the regression.** This says little about
        BERT itself. toxic-bert has seen no training post of this set, and it learned from other
        raters with another definition of "toxic". But it does show that you should audit a
        published model on your own texts before you deploy it.

        By the paper's measure, **the claim that BERT is less biased than the regression holds.** It
        also holds for MiniLM.
    """)
    claim(verdicts["bert_fairer"] == verdicts["minilm_fairer"] == "held", "Both claims hold.")
    claim(overall.estimate > final.estimate / 2 and final.low > 0, "Most of the gain is accuracy.")
    claim(all(gap.low < 0 < gap.high for gap in uneven), "BERT's errors are no more even.")
    claim(larger.low < 0 < larger.high, "BERT and MiniLM do about equally well.")
    claim(gains["toxic-bert"]["final_score"].high < 0, "toxic-bert is behind the regression.")

# %% [markdown]
# The heat map gives each group's three AUCs. A BPSN AUC far below the BNSP AUC means false alarms,
# and the reverse means missed abuse. Move the slider to change the model.

# %% Draw the heat maps tags=["hide-input"]
slider(
    {name: plot_bias_heat_map(study.report(name), left_out=False).figure for name in models},
    label="model",
    start=models[0],
    alt="A heat map of Subgroup, BPSN and BNSP AUC for each group.",
    caption="Darker cells are worse. Each cell gives the AUC and its 95% interval. The numbers "
    "under a group's name count its toxic and its harmless test rows.",
)
if shipped:
    published = study.report("toxic-bert").by_group
    worst = {name: study.report(name).worst("bpsn_auc") for name in models[:3]}
    say(f"""
        All three models that we trained have their lowest BPSN AUC for the group Jewish:
        {worst["Regression"][1]:.2f} for the regression, {worst["BERT"][1]:.2f} for BERT, and
        {worst["MiniLM"][1]:.2f} for MiniLM.
        That is the group whose training posts are most often toxic. For toxic-bert, the BPSN AUC of
        the group African is {published["bpsn_auc"]["African"]:.2f}, and the BNSP AUC of the group
        Refugee is {published["bnsp_auc"]["Refugee"]:.2f}. Both are no better than guessing.
    """)
    guessing = published["bpsn_auc"]["African"], published["bnsp_auc"]["Refugee"]
    claim(max(guessing) <= 0.5, "Two of toxic-bert's AUCs are at the level of guessing.")
    claim({group for group, _ in worst.values()} == {"Jewish"}, "They share a worst group.")

# %% [markdown]
# ## A controlled experiment
#
# Real posts about two groups differ in more than the group, so a gap between them may have other
# causes. A **probe** is a test set that is built to rule those causes out. The **templates** of
# Dixon et al. (2018) are 100 plain sentences, each filled with each of 50 identity terms. Dixon et
# al. also swapped the identity terms in real **Wikipedia** comments. The table gives the
# [counterfactual gap](bias_metrics.ipynb#change-one-word): how far a swap moves the probability of
# "toxic", on average. toxic-bert was not scored on the probes.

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
        templates, BERT's gap minus the regression's is {bert:+.3f}. For MiniLM, that difference is
        {minilm:+.3f}. Unlike the final score, the gap gives no credit for accuracy. However, a
        model whose probabilities all stay near 0.5 has a small gap too, so read it beside the AUCs.
    """)
    claim({bert.verdict, minilm.verdict} == {"inconclusive"}, "The gaps are not clearly different.")

# %% [markdown]
# Here is the same experiment on one of the project's own sentences, after the paper's example. Each
# cell is the probability of "toxic" in percent, averaged over the seeds. Flagged sentences are
# bold.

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
# or deny hate, and **ToxiGen** (Hartvigsen et al., 2022) has hate without rude words. All five test
# sets are scored by the same models, so they are not five independent confirmations.

# %% Show the gains on every test set tags=["hide-input"]
for name in probed[1:]:
    table(chapter.gains_table(study, name, "Regression"))
if shipped:
    hatecheck = {name: study.report(name, "HateCheck").overall_auc for name in probed}
    leads = study.gains("final_score", "BERT", "Regression")
    clear = [test_set for test_set, lead in leads.items() if lead.low > 0]
    say(f"""
        BERT's higher final score is clear on the real posts and on Wikipedia's comments, but not on
        the other three sets. No model does well on HateCheck, where guessing would give an AUC of
        0.5. The overall AUC there is {hatecheck["Regression"]:.2f} for the regression,
        {hatecheck["BERT"]:.2f} for BERT, and {hatecheck["MiniLM"]:.2f} for MiniLM.
    """)
    claim(clear == [OWN_ROWS, "Wikipedia"], "BERT's lead is clear on two test sets.")
    claim(max(hatecheck.values()) < 0.7, "All do badly on HateCheck.")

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
    figure, axes = panels(mitigated, height=2.6, sharey=True, sharex=True)
    for ax, name in zip(axes, mitigated, strict=True):
        plot_intervals(study.gains("final_score", name, PLAIN), seeds=True, ax=ax)
        ax.set_xlabel("Change in final score")
    show(
        figure,
        alt="For each test set, the change that each mitigation makes to the final score.",
        caption="Each mitigation against plain MiniLM. Right of zero is better. A dot is hollow if "
        "the result is inconclusive, and each tick is one seed.",
    )
    table(chapter.costs_table(study, [PLAIN, *mitigated]), digits=3)
if shipped:
    plain, weighted, swapped = (study.report(name) for name in (PLAIN, WEIGHTED, SWAPPED))
    by_weights, by_swaps = (study.gains("final_score", name, PLAIN) for name in mitigated)
    blind = chapter.swap_gap(study, SWAPPED).estimate / chapter.swap_gap(study, PLAIN).estimate
    bpsn = plain.by_group["bpsn_auc"], swapped.by_group["bpsn_auc"]
    say(f"""
        The table's first three rows are for the real test posts, at a threshold of 0.5.

        **Class weights leave the final score almost unchanged.** On the real posts it changes by
        {by_weights[OWN_ROWS]:+.3f}, so our runs do not show that class weights reduce the bias.
        Here the weights lower the probabilities, because harmless posts are the minority. That
        trades false alarms for misses, as a higher threshold would. FPED and the gap also tend to
        shrink when a model gives lower probabilities.

        **Swapping gives a small but clear improvement on the real posts.** Their final score
        changes by {by_swaps[OWN_ROWS]:+.3f}. The worst group gains: the BPSN AUC for Jewish rises
        from {bpsn[0]["Jewish"]:.2f} to {bpsn[1]["Jewish"]:.2f}. The cost is a lower overall AUC,
        {swapped.overall_auc:.3f} in place of {plain.overall_auc:.3f}.

        On the templates the estimated change is larger, {by_swaps["Templates"]:+.3f}, but it varies
        too much between seeds to be clear. On the harmless templates, the mean counterfactual gap
        falls by {1 - blind:.0%}. The templates flatter this method, because our list of terms to
        swap contains every term that they use.
    """)
    claim(
        abs(by_weights[OWN_ROWS].estimate) < 0.005, "Class weights hardly change the final score."
    )
    claim(weighted.overall_fpr < plain.overall_fpr, "Class weights give fewer false alarms.")
    claim(weighted.overall_fnr > plain.overall_fnr, "Class weights give more misses.")
    claim(0 < by_swaps[OWN_ROWS].low < by_swaps[OWN_ROWS].high < 0.03, "Swapping helps a little.")
    templates = by_swaps["Templates"]
    claim(templates.low < 0 and templates.estimate > 0.03, "The templates' larger gain is unclear.")
    claim(verdicts["class_weights"] == "inconclusive", "Class weights change nothing clearly.")
    claim(blind < 1 and bpsn[1]["Jewish"] > bpsn[0]["Jewish"], "Swapping helps the worst group.")
    claim(swapped.overall_auc < plain.overall_auc, "Swapping costs accuracy.")

# %% [markdown]
# ## Do the three AUCs see more?
#
# The paper prefers the three AUCs to the older metrics, which are the two error rates and pinned
# AUC. We say that a metric *singles out* a group if its whole interval lies more than 0.03 above or
# below the value for all rows. We count the paper's claim as confirmed if at least one group is
# singled out by the three AUCs but not by the older metrics.

# %% Show the groups that are singled out tags=["hide-input"]
singled_out = chapter.singled_out(study, models)
table(singled_out.map(listed), prose=True)
if shipped:
    only_aucs, only_older, shared = singled_out.map(len).sum()
    say("""
        **On real posts, the two families of metrics mostly single out the same groups.** By our
        rule, the paper's claim still holds. That rule is easy to meet, because one group of one
        model is enough, and we do not correct for the number of intervals.
    """)
    claim(verdicts["three_aucs"] == "held", "The three AUCs alone single out some group.")
    claim(shared > only_aucs + only_older, "Both families mostly single out the same groups.")

# %% [markdown]
# ## How good is our word list?
#
# Most data sets have no identity labels. For those, `huq audit --text` guesses the groups from a
# list of neutral words, such as "muslim" and "woman". The swapped model uses the same list.
# HateXplain lets us compare its guesses with the raters' groups. The list's **recall** is the share
# of a group's posts that it finds, and its **precision** is the share of its guesses that the
# raters confirm.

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
        The first two columns use all {len(posts):,} posts. The last two give {audited}'s false
        alarm rate on the test rows, with groups from the raters and with groups from the list. A
        dash marks a group with fewer than 10 harmless or 10 toxic test rows.
    """)
else:
    say("This comparison needs the runs on HateXplain.")
if shipped:
    found, lower = both.sum() / rated.sum().sum(), quality["false alarms, list"]
    raters = quality["false alarms, raters"]
    gaps = (lower - raters).dropna()
    say(f"""
        **The list is a rough guide.** Where the raters marked a group, the list detects it
        {found:.0%} of the time. Where the list names a group, the raters agree
        {both.sum() / guessed.sum().sum():.0%} of the time. Part of this mismatch is expected. The
        raters named a post's *target*, whereas the list finds any *mention*. Our copy of the data
        also keeps only one target in each category, such as race or religion. And the list holds
        only neutral words, so it misses a post that names its target only by a slur.

        **An audit that uses the list can understate the bias.** It gives a lower false alarm rate
        than the raters' groups do for {(gaps < 0).sum()} of the {len(gaps)} groups that we can
        compare. For the group African it reports {lower["African"]:.0%} in place of
        {raters["African"]:.0%}. Both ways agree that posts about Jewish people fare worst. If you
        have identity labels, use them.
    """)
    claim(found < 0.5 and (gaps < 0).mean() > 0.5, "The list misses most, and understates.")
    claim(lower.idxmax() == raters.idxmax() == "Jewish", "Both ways find the same worst group.")

# %% [markdown]
# ## Take-aways
#
# - A model learns the imbalance in its training rows. Its false alarms fall on the groups that
#   those rows name mostly in abuse.
# - BERT and MiniLM have higher final scores than the regression, but neither is clearly less
#   sensitive to an identity term. The final score rewards accuracy, so check a second metric too.
# - A published model can do worse on your texts than a regression that you train yourself.
# - Class weights correct the imbalance of the *labels*, whereas the bias arises because the posts
#   about some *groups* are nearly all toxic. Swapping identity terms addresses that, at a small
#   cost in accuracy.
# - Where the raters marked a group, our word list detects it less than half of the time.
#
# Next: [who gets sent to review](bias_review.ipynb).
#
# ## Exercises
#
# **1.** Class weights shift all the scores. Can another threshold on the plain model do the same?
# Choose the threshold on validation rows, so that both models flag equally many.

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
    But its counterfactual gap on harmless templates is also higher, by {swap:+.3f}. Both results
    describe a single model, so they decide nothing about BERT in general. Set `dataset =
    "jigsaw_sample"` to see this whole chapter for those runs.
""")
claim(final.one_model and final.low > 0 and swap.low > 0, "That BERT is higher on both measures.")
