# %% [markdown]
# # Scorecard
#
# **Which of the two papers' claims held in our runs?**
#
# **The HUQ paper's main claim held.** With its BERT model, HUQ improves on the softmax baseline on
# average, although most of the improvement comes from one data set. Its stronger claim is that a
# hybrid beats *both* of its scores on most data sets. Our runs neither confirm nor refute that.
#
# **The bias paper's main claim held by that paper's own measure**, on a different data set. BERT
# scores higher than a logistic regression, but perhaps only because it is more accurate. We found
# no sign that class weights reduce the bias.
#
# Allow 15 minutes.

# %% tags=["parameters"]
profile = "laptop"  # the second model, after the paper's own
records = ""  # a folder of your own run records; empty for the shipped ones
margin = 0.03  # a change in AUC-RC smaller than this counts as "about the same"
bias_dataset = "hatexplain"  # what the bias paper's models were trained on

# %% tags=["hide-cell"]
import pandas as pd

from huq_utils.chapters import comparison, headline, paper_sets
from huq_utils.chapters import scorecard as chapter
from huq_utils.chapters.bias_models import bias_claims
from huq_utils.chapters.bias_study import PROFILES, load_bias_study
from huq_utils.chapters.notebook import claim, link, listed, say, show, table
from huq_utils.chapters.plan import describe_missing
from huq_utils.chapters.published import load_published
from huq_utils.data import DATASETS
from huq_utils.plots import use_book_style

use_book_style()
models = paper_sets.sets_by_model("paper-bert", profile, records=records)
shipped = not records and profile == "laptop" and margin == 0.03

# %% Judge every claim tags=["hide-input"]
huq = {model: chapter.huq_claims(sets, margin, records) for model, sets in models.items()}
bias = {}
for name in (bias_dataset, "jigsaw_sample"):
    study = load_bias_study(name, records=records)
    title = DATASETS[name].title if name in DATASETS else name
    bias[title] = chapter.with_bias_measures(bias_claims(study), study)

say("" if shipped else paper_sets.OTHER_RECORDS)
show(
    chapter.plot_verdicts({"The HUQ paper": huq, "The bias paper": bias}),
    alt="A grid with a row for each claim, and tiles that say held, inconclusive, did not hold or "
    "not run. The tables below give the same verdicts.",
    caption="""Every claim, with our verdict. We judge the HUQ paper by BERT wherever we ran it. The
    second column shows whether a finding carries over to a smaller model. SR is the softmax
    baseline, and MD, DDU and RDE are the *epistemic* scores, which measure unfamiliarity.""",
)
if shipped:
    verdicts = {name: one.verdict for name, one in huq["BERT"].items()}
    claim(verdicts["average"] == "held", "The HUQ paper's main claim held.")
    claim({verdicts[h] for h in paper_sets.HYBRIDS} == {"inconclusive"}, "Most sets are undecided.")

# %% [markdown]
# ## The rule
#
# Every verdict is computed from the run records. A claim has one or more *cases*, usually one for
# each data set. A case holds if its whole
# [95% interval](huq_step_by_step.ipynb#is-a-difference-real) agrees with the claim, and
# fails if its whole interval contradicts the claim. A single seed decides no case.
#
# A claim needs a certain number of its cases to hold. "Most sets" means five of the paper's eight.
#
# - The claim **held** if that many cases hold. Where one case is enough, it may hold by chance.
# - It **did not hold** if so many cases fail that the number is out of reach.
# - Otherwise it is **inconclusive**. Our runs are then too few, or the effect too small, to tell.
#
# ## Each published improvement
#
# The table gives HUQ-MD's change in AUC-RC against the softmax response (SR). Below zero, HUQ is
# better. A published improvement of at least 1% **replicated** if our BERT runs show a significant
# one, whose interval excludes zero. It **failed to replicate** if our estimate shows no improvement
# at all. Otherwise the table says whether our interval **rules out** the published size. For Jigsaw
# and Amazon, MiniLM ran on smaller substitutes.

# %% Set our changes beside the published ones tags=["hide-input"]
table(chapter.replication_table(models, "BERT").rename_axis("HUQ-MD against SR"))
if shipped:
    main_result = link("The chapter on this result", "like_for_like", "The main result")
    say(f"{headline.implicit_hate(models['BERT'])} {main_result} shows each seed.")
say(describe_missing(records, "paper-bert", profile))

# %% [markdown]
# ## The HUQ paper
#
# Each claim links to the table of its cases. A *cell* is one mean in the paper's tables, for one
# model and one data set. The paper counts a lower mean as a win, but we ask for a significant one.

# %% List the verdicts tags=["hide-input"]
table(chapter.verdicts_table(huq), prose=True)

# %% [markdown]
# - **Ensembles.** A case holds if any hybrid is significantly better than the ensemble, and fails
#   if all three are significantly worse.
# - **SelectiveNet.** Each net has a single seed, so none decides its case.
# - **Shift.** We call a shift *strong* if a classifier tells the test rows from the validation rows
#   with a ROC-AUC above 0.6. BERT trains on its validation rows, so only MiniLM can test this.
# - **The means.** This claim has a looser rule: a case holds if our mean AUC-RC lies within two
#   standard deviations of the published mean.
# - The paper's first illustration rests on no run record. [Two moons](two_moons.ipynb) checks it.
#
# ## The bias paper
#
# That paper trains on 1.4 million comments of Civil Comments, which we did not have. We trained on
# HateXplain, whose raters also marked identities, and on a small sample of Jigsaw's Wikipedia
# comments, where we infer identities from a word list. Like the paper, we judge each claim on the
# models' own test rows. We decided that after seeing the first two runs on HateXplain, and before
# training BERT on it.
#
# "Less biased" means a higher [final score](bias_metrics.ipynb#one-number-for-many-identities).
# Each number is the first model's metric minus the second's. For the last claim, each model is a
# case: of the groups that the three AUCs single out, we count those that the older metrics miss.

# %% List the bias paper's verdicts tags=["hide-input"]
table(chapter.verdicts_table(bias), prose=True)
if not records and bias_dataset == "hatexplain":
    leads = load_bias_study(bias_dataset).gains("final_score", "BERT", "Regression")
    ahead = sum((-lead).verdict == "held" for lead in leads.values())
    chapter_on_bias = link("the bias chapter", "bias_models", "A controlled experiment")
    say(f"""
        Read "less biased" with care. The final score also rises with accuracy, so a higher one does
        not show that the groups are treated more equally. And BERT's lead is significant on only
        {ahead} of the {len(leads)} test sets in {chapter_on_bias}.
    """)
    claim(bias["HateXplain"]["bert_fairer"].verdict == "held", "BERT scores higher.")
    claim(all(one["class_weights"].verdict != "held" for one in bias.values()), "Weights do not.")
say(describe_missing(records, *PROFILES.values()))

# %% [markdown]
# We do not try to reproduce that paper's "accuracies" of 89% and 57.1%. Calling every comment
# harmless is already 92% accurate on its data, so they can hardly be accuracies.
# [Its repository](https://github.com/zim10/Determine_Toxic_comment_and_identity_bias) stores a
# final score of 0.570 for the regression, which suggests that both are final scores. The
# repository's hyperparameter search chose such strong regularisation that the regression learned
# almost nothing. The repository's transformer is a frozen DistilBERT followed by two recurrent
# layers. It uses no class weights, and no results are stored for it. We follow the paper's text.
#
# ## Paper, code and this book
#
# HUQ's paper, its released code and this book differ in a few places, as is usual between a paper
# and its code. We read each difference in
# [the authors' repository](https://github.com/AIRI-Institute/hybrid_uncertainty_estimation), at
# commit `70cd624`.
#
# - **Ranks.** The paper ranks a row among known rows. The code ranks it within the test batch. We
#   follow the paper by default, and the code in the `paper-*` profiles.
# - **Thresholds.** One passage of the paper sets HUQ's two thresholds from the training rows, and
#   another sets them from the validation rows. The code tunes them on the validation rows of a
#   separate model. It then applies each one as a quantile of the test batch's scores. The epistemic
#   quantile β is at most 0.3, and the aleatoric quantile γ is at least 0.8. We use the validation
#   rows of the same model, and follow the code in `paper-*`.
# - **The grid.** The paper writes its values as percentages, where the code uses them as shares.
#   The paper starts γ at 0.9, and the code at 0.8. We follow the code.
# - **Two more rules** are in the code only. It uses the epistemic score alone where that is far
#   better than the aleatoric one on validation rows; we offer this as `HUQ(fallback=True)`, and use
#   it in no main result. And if one seed alone prefers a different score, the code overrules it. We
#   do not, so that our seeds stay independent.
# - **DDU** is a density with class priors in the paper, and a log density without them in the code.
#   We follow the code, in double precision.
# - **RDE's** 100 components, its subsample for kernel PCA and its use of the predicted class are in
#   the code only. We follow it.
# - **Seeds.** The paper says five, and the training scripts list six.
# - **SelectiveNet's λ** is tuned in Table 14, but the released training script does not pass it on.
#   We use the default, 32.
#
# Three more points can be checked from the published numbers alone.

# %% Check the published numbers tags=["hide-input"]
p_values, shift = chapter.published_p_values(), load_published("shift")
say(f"""
    - **"Significant".** A hybrid has a lower mean than both its scores in {len(p_values)} cells. Of
      those, {(p_values < 0.05).sum()} reach p < 0.05 in Welch's test with six seeds. A paired test
      could find more, but it needs each seed's value, which is not published.
    - **Percentages** in the paper are shares of HUQ's AUC-RC, and ours are shares of the
      baseline's, so the paper's improvements look larger.
    - **The correlation** of shift and gain in section 7 is printed as 0.8. Table 4 gives
      {shift["f1"].corr(shift["gain"], method="spearman"):.2f}, and the paper's argument requires a
      negative correlation.
""")

# %% [markdown]
# We take the published means from the outputs stored with that code. Three of them differ from the
# tables in our copy of the paper, whose prose agrees with the stored values; `load_published` lists
# them.
#
# ## The numbers behind the verdicts
#
# [The overall comparison](comparison.ipynb) draws the cases that follow, and explains them.
#
# ### Every change in AUC-RC
#
# Each row is one epistemic score, and its hybrid with SR. A significant change is bold.

# %% List the changes tags=["hide-input"]
table(chapter.changes_in_full(models))

# %% [markdown]
# ### SelectiveNet against SR
#
# The table gives the errors that the selector accepts, minus those that SR accepts.

# %% List the nets tags=["hide-input"]
nets = {
    f"{model}, {name}": f"{gap:+.0f}"
    for model, sets in models.items()
    for name, gap in comparison.selector_against_sr(
        comparison.selective_nets(sets, records)
    ).items()
}
table(pd.Series(nets, dtype=str).to_frame("more errors").rename_axis("model, set and coverage"))

# %% [markdown]
# ## Exercises
#
# **1.** A lower mean is a weaker test than an interval. Judged as the paper judges, on how many of
# our sets does each hybrid improve on both its scores?

# %% tags=["solution"]
wins = {}
for model, sets in models.items():
    means = pd.DataFrame([e.summary()["mean"] for e in sets.values()])
    wins[f"{model}, of {len(sets)} sets"] = chapter.lowest_means(means).sum()
table(pd.DataFrame(wins).rename_axis("lowest mean"))
say("A count of lowest means takes every small gap for a win, including those due to chance.")

# %% [markdown]
# **2.** The first table is about HUQ-MD. Do the published improvements of HUQ-RDE replicate?

# %% tags=["solution"]
outcomes = chapter.replication_table(models, "BERT", "HUQ-RDE").groupby("outcome").groups
say(f"""
    They replicated on {listed(outcomes.get("replicated", []), empty="no set")}, and failed to
    replicate on {listed(outcomes.get("failed to replicate", []), empty="no set")}. The published
    size is ruled out on
    {listed(outcomes.get("published size ruled out", []), empty="no other set")}. Choose your main
    comparison before you see the results: with three hybrids, a lucky one is easy to find.
""")
