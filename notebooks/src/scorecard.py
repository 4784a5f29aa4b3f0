# %% [markdown]
# # Scorecard
#
# **Which of the two papers' claims held in our runs?**
#
# With the HUQ paper's own BERT model, HUQ improves on the softmax baseline on average. The
# published improvements on ParaDetox, ToxiGen and SST-5 replicated. The one on ImplicitHate failed
# to replicate, although we cannot rule it out. Most other claims about single data sets stay
# undecided, partly because most sets have only two or three seeds.
#
# We judge the paper by BERT wherever we ran it. A second column shows whether each finding carries
# over to the smaller MiniLM. Allow 15 minutes.

# %% tags=["parameters"]
profile = "laptop"  # the second model, after the paper's own
records = ""  # a folder of your own run records; empty for the shipped ones
margin = 0.03  # a change in AUC-RC smaller than this counts as "about the same"
bias_dataset = "hatexplain"  # what the bias paper's models were trained on

# %% tags=["hide-cell"]
import pandas as pd

from huq_utils.chapters import ablations, paper_sets
from huq_utils.chapters import scorecard as chapter
from huq_utils.chapters.bias_models import bias_claims
from huq_utils.chapters.notebook import claim, link, say, table
from huq_utils.chapters.paper_sets import published_means
from huq_utils.chapters.plan import describe_missing
from huq_utils.data import DATASETS
from huq_utils.experiments import compare_sets, load_published
from huq_utils.experiments.bias_study import PROFILES, load_bias_study
from huq_utils.metrics import Tally

models = paper_sets.sets_by_model("paper-bert", profile, records=records)
shipped = not records and profile == "laptop" and margin == 0.03

# %% [markdown]
# ## Each published improvement
#
# The table gives HUQ-MD's change in AUC-RC against the softmax response (SR), as a share of SR's.
# Below zero, HUQ is better. Brackets hold
# [95% intervals](selective_classification.ipynb#is-a-difference-real), and a change is *clear* if
# its interval excludes zero.
#
# A published improvement **replicated** if our BERT runs show a clear one too. It **failed to
# replicate** if our estimate shows no improvement at all. That label uses the estimate alone,
# unlike the verdicts further down. We do not count a published change of under 1% as an
# improvement. For Jigsaw and Amazon, MiniLM was run on smaller substitutes.

# %% Set our changes beside the published ones tags=["hide-input"]
say("" if shipped else paper_sets.OTHER_RECORDS)
gains = chapter.replication_table(models, "BERT")
table(gains.rename_axis("HUQ-MD against SR"))
if shipped:
    changes = compare_sets(models["BERT"], "HUQ-MD", "SR")
    say(f"""
        **Pooled over the six sets that we ran with BERT, the change is {changes.mean:+.1%}.**
        Without ParaDetox it is {changes.without("ParaDetox").mean:+.1%}. ParaDetox, ToxiGen and
        SST-5 replicate by themselves. On ImplicitHate we find no improvement, although our interval
        is too wide to rule the published one out. {link("Like for like", "like_for_like")} shows
        each seed.
    """)
    claim(changes.better == ["ParaDetox", "ToxiGen", "SST-5"], "Three sets replicate.")
    claim(changes.mean.high < 0, "The pooled improvement is clear.")
    claim(gains["outcome"]["ImplicitHate"] == "failed to replicate", "ImplicitHate has no gain.")
say(describe_missing(records, "paper-bert", profile))

# %% [markdown]
# ## The rule
#
# Every verdict below is computed from the run records. A claim has several *cases*, usually one for
# each data set. A case holds if its whole interval agrees with the claim, and fails if its whole
# interval contradicts the claim. Otherwise the case is inconclusive.
#
# A claim needs a certain number of its cases to hold. "Most sets" means five of the paper's eight.
#
# - The claim **held** if that many cases hold.
# - It **did not hold** if so many cases fail that the number is out of reach.
# - Otherwise it is **inconclusive**. Our runs are then too few, or the effect too small, to tell.

# %%
cases = {"A": "held", "B": "inconclusive", "C": "did not hold"}
for needed in (1, 2, 3):
    print(f"needs {needed}:", Tally(cases, needed).verdict)

# %% [markdown]
# Each verdict is followed by four counts: the cases that **held / were inconclusive / failed / were
# not run**. Each claim links to the table of its cases. In the published evidence, a *cell* is one
# mean in the paper's tables, for one model and one data set.
#
# ## HUQ against the scores that it combines


# %% Judge the main claims tags=["hide-input"]
def judge(claims_of):
    """Show the verdicts for each model, and return them by the claim's short name."""
    found = {model: claims_of(sets) for model, sets in models.items()}
    columns = {model: list(claims.values()) for model, claims in found.items()}
    table(chapter.verdicts_table(columns), prose=True)
    return pd.DataFrame(found).map(lambda one: one.verdict).T.to_dict("list")


HELD, OPEN, FAILED, NOT_RUN = "held", "inconclusive", "did not hold", "not run"
verdicts = judge(lambda sets: chapter.base_claims(sets, margin))
if shipped:
    say("""
        The paper counts a lower mean as a win. We ask for a clear win over *both* scores on each
        set. Two or three seeds seldom give that, and with BERT even the two sets with six seeds do
        not. So "on most sets" stays undecided, although the pooled improvement over SR holds. Be
        careful with a claim that needs only one case: among so many cases, a single one can hold by
        chance.
    """)
    claim(verdicts["average"] == [HELD, OPEN], "The pooled claim holds with BERT only.")
    claim(all(verdicts[h] == [OPEN, OPEN] for h in paper_sets.HYBRIDS), "Most sets are undecided.")

# %% [markdown]
# ## HUQ against costlier methods

# %% Judge the claims about rivals tags=["hide-input"]
verdicts = judge(lambda sets: chapter.rival_claims(sets, records))
if shipped:
    say("""
        - **Ensembles.** With BERT, HUQ-MD is ahead on SST-5, as the paper claims, but not clearly.
          A case fails only if all three hybrids are clearly worse than the ensemble. On ParaDetox,
          two of them are clearly worse with BERT, and all three with MiniLM. There the ensemble has
          seen more training rows than the single model. We have only one ensemble for each set, so
          the intervals omit the variation between ensembles.
        - **SelectiveNet** is behind SR in most of our nets. Each net is a single seed, and a single
          seed decides no case.
        - **Time.** Most BERT runs used a GPU, which makes MD a larger share of the total.
    """)
    claim(verdicts["ensemble"] == [OPEN, FAILED], "The ensemble claim is open with BERT.")
    devices = [r.info["provenance"]["device"] for e in models["BERT"].values() for r in e]
    claim(sum("cpu" in device for device in devices) < len(devices) / 2, "Most runs used a GPU.")
    claim(verdicts["selector"] == [NOT_RUN, OPEN], "One seed decides nothing about SelectiveNet.")

# %% [markdown]
# ## The parts of the method
#
# These claims are about HUQ-MD. The paper's first illustration rests on no run record, so it is not
# listed here: [two moons](two_moons.ipynb) checks it.

# %% Judge the claims about the parts tags=["hide-input"]
verdicts = judge(lambda sets: chapter.part_claims(sets, margin, records))
if shipped:
    say(f"""
        The pooled results in {link("the ablations", "ablations")} say more than these counts. With
        both models, α matters more than the thresholds on average, as the paper says. But on
        average the thresholds make HUQ slightly *worse* than a plain mix of ranks.
    """)
    for sets in models.values():
        claim(ablations.worst_alpha_against_worst_thresholds(sets).mean.low > 0, "α matters more.")
        claim(ablations.regions_against_none(sets).mean.low > 0, "The thresholds do slight harm.")

# %% [markdown]
# ## The explanation, and the numbers themselves
#
# The paper explains its weak results by a shift between training and test rows. Our test for shift
# needs validation rows that the model has not seen, and the paper's final model trains on the
# validation rows too. So only MiniLM can test that explanation.
#
# The last claim uses a looser rule than the others. A case holds if our mean AUC-RC lies within two
# standard deviations of the published mean. We did not run ELECTRA, so none of its numbers is
# tested. We call a shift *strong* if a classifier tells the test rows from the validation rows with
# a ROC-AUC above 0.6.

# %% Judge the explanation tags=["hide-input"]
verdicts = judge(lambda sets: chapter.shift_claims(sets) | {"means": chapter.means_agree(sets)})

# %% [markdown]
# ## The bias paper
#
# That paper trains on 1.4 million comments of Civil Comments, which we did not have. We trained on
# HateXplain, whose raters also marked identities, and on a small sample of Jigsaw's Wikipedia
# comments, where we infer identities from a word list. Like the paper, we judge each claim on the
# models' own test rows, and we judge "less biased" by the [final score](bias_metrics.ipynb). For
# the last claim, each model is one case. We decided to use only the models' own test rows after
# seeing the first two runs on HateXplain, and before training BERT on it.

# %% Judge the bias paper's claims tags=["hide-input"]
datasets = [bias_dataset, "jigsaw_sample"]
studies = {
    DATASETS[name].title if name in DATASETS else name: load_bias_study(name, records=records)
    for name in datasets
}
found = {title: bias_claims(study) for title, study in studies.items()}
table(chapter.verdicts_table({title: [*one.values()] for title, one in found.items()}), prose=True)
if not records and bias_dataset == "hatexplain":
    posts, jigsaw = studies.values()
    leads = posts.gains("final_score", "BERT", "Regression")
    say(f"""
        **Both of the paper's claims about BERT hold on HateXplain, by the paper's own measure.**
        BERT's final score minus the regression's is {leads["Own test rows"]:+.3f}. That difference
        is {posts.gain("final_score", "MiniLM", "Regression"):+.3f} for MiniLM, and
        {posts.gain("final_score", "toxic-bert", "Regression"):+.3f} for the published toxic-bert,
        which was trained on other data. Class weights change MiniLM's final score by
        {posts.gain("final_score", "MiniLM, weighted", "MiniLM"):+.3f}. On the Jigsaw sample, BERT
        has one seed, which decides nothing about a method.

        Read "less biased" with care. The final score also rises with accuracy, so a higher one does
        not show that the groups are treated more equally. And BERT's lead is clear on only two of
        the five test sets in {link("the bias chapter", "bias_models")}. Had we asked for a majority
        of those five, the claim would be inconclusive.
    """)
    about_bert = [found["HateXplain"][name].verdict for name in ("bert_better", "bert_fairer")]
    claim(about_bert == [HELD, HELD], "Both claims about BERT hold.")
    claim(sorted((-lead).verdict for lead in leads.values()) == [HELD] * 2 + [OPEN] * 3, "Two do.")
    claim(len(jigsaw.models["BERT"]) == 1, "BERT has one seed on the Jigsaw sample.")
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
# HUQ's paper, its released code and this book differ in a few places. We can list them only because
# the authors published that code, with its settings and outputs. Differences of this kind are usual
# between a paper and its code, and they matter to anyone who builds on either. We read each one in
# [their repository](https://github.com/AIRI-Institute/hybrid_uncertainty_estimation), at commit
# `70cd624`.
#
# - **Ranks.** The paper ranks a row among known rows. The code ranks it within the test batch. We
#   do the first by default, and the second in the `paper-*` profiles.
# - **Thresholds.** One passage of the paper sets HUQ's two thresholds from the training rows, and
#   another sets them from the validation rows. The code tunes them on the validation rows of a
#   separate model. It then applies each one as a quantile of the test batch's scores. The epistemic
#   quantile β is at most 0.3, and the aleatoric quantile γ is at least 0.8. We use the validation
#   rows of the same model, and follow the code in `paper-*`.
# - **The grid.** The paper writes its values as percentages, where the code uses them as shares. It
#   starts γ at 0.9, and the code at 0.8. We follow the code.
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
p_values, largest = chapter.published_p_values(), published_means().loc["ELECTRA", "newsgroups"]
shift = load_published("shift")
say(f"""
    - **"Significant".** A hybrid has a lower mean than both its scores in {len(p_values)} cells. Of
      those, {(p_values < 0.05).sum()} reach p < 0.05 in Welch's test with six seeds. A paired test
      could find more, but it needs each seed's value, which is not published.
    - **Percentages** in the paper are shares of HUQ's AUC-RC, and ours are shares of the
      baseline's. For example, it gives HUQ-RDE on 20 Newsgroups with ELECTRA an improvement of
      {largest["RDE"] / largest["HUQ-RDE"] - 1:.0%}, which is a change of
      {largest["HUQ-RDE"] / largest["RDE"] - 1:+.0%} in our terms.
    - **The correlation** of shift and gain in section 7 is printed as 0.8. Table 4 gives
      {shift["f1"].corr(shift["gain"], method="spearman"):.2f}, and the paper's argument requires a
      negative correlation.
""")
claim((p_values >= 0.05).any(), "Not every published win is significant.")

# %% [markdown]
# Our published means are the outputs stored with that code. Three of them differ from the tables in
# our copy of the paper, whose prose agrees with the stored values; `load_published` lists them.
#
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
rde = chapter.replication_table(models, "BERT", "HUQ-RDE")
table(rde.rename_axis("HUQ-RDE against SR"))
if shipped:
    say("""
        The improvements on ParaDetox and ToxiGen replicated. Those on Twitter and ImplicitHate did
        not, although the small published change on Twitter lies well inside our interval. Choose
        your main comparison before you see the results: with three hybrids to pick from, a lucky
        one is easy to find.
    """)
    named = rde.groupby("outcome").groups
    claim(list(named["replicated"]) == ["ParaDetox", "ToxiGen"], "Two sets replicate.")
    claim(list(named["failed to replicate"]) == ["Twitter", "ImplicitHate"], "Two sets do not.")
