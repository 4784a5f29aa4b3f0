"""The book's headline findings, each written once and guarded by its own claim.

The README, the first page, the chapter on the main result and the scorecard all take their
sentences from here. They describe the shipped records; ``bert`` is those of ``paper-bert``.
"""

from huq_utils.chapters.bias_claims import judge_bias
from huq_utils.chapters.bias_study import load_bias_study
from huq_utils.chapters.notebook import claim
from huq_utils.chapters.paper_sets import Sets, published_changes, sets_by_model
from huq_utils.experiments import compare_sets, load_experiments
from huq_utils.metrics.intervals import HELD, INCONCLUSIVE

_NUMBERS = ("none", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def on_average(bert: Sets) -> str:
    pooled = compare_sets(bert, "HUQ-MD", "SR").mean
    few_seeds = sum(len(seeds) <= 3 for seeds in bert.values())
    claim(pooled.verdict == HELD, "headline.on_average: HUQ-MD is better than SR.")
    return _paragraph(f"""
        **With BERT, HUQ-MD is better than the softmax baseline on average.** We repeated the
        paper's experiments on {_NUMBERS[len(bert)]} data sets. On average, HUQ-MD lowers AUC-RC by
        {-pooled.estimate:.0%} (95% confidence interval: {-pooled.high:.1%} to {-pooled.low:.1%}).
        On {_NUMBERS[few_seeds]} of the data sets, we trained BERT only two or three times.
    """)


def by_data_set(bert: Sets) -> str:
    changes = compare_sets(bert, "HUQ-MD", "SR")
    others = changes.without("ParaDetox").mean
    claim(
        changes.better == ["ParaDetox", "ToxiGen", "SST-5"],
        "headline.by_data_set: the improvement is significant on ParaDetox, ToxiGen and SST-5.",
    )
    claim(
        changes.mean.estimate / 2 < others.estimate < 0 < others.high,
        "headline.by_data_set: without ParaDetox, the improvement is small and could be chance.",
    )
    return _paragraph(f"""
        **Most of the improvement comes from one data set.** On ParaDetox (toxic comments), HUQ-MD
        lowers AUC-RC by {-changes["ParaDetox"].estimate:.0%}, which is statistically significant.
        Two other data sets, ToxiGen and SST-5 (film reviews), show improvements that are
        significant but much smaller. Without ParaDetox, the average improvement is
        {-others.estimate:.1%}, which could be due to chance.
    """)


def implicit_hate(bert: Sets) -> str:
    ours = bert["ImplicitHate"].compare("HUQ-MD", "SR", relative=True)
    published = published_changes(bert, "HUQ-MD", "SR")["ImplicitHate"]
    claim(
        ours.verdict == INCONCLUSIVE and published < ours.low,
        "headline.implicit_hate: we find no improvement, and rule out one of the published size.",
    )
    return _paragraph(f"""
        **On the ImplicitHate data set we did not find the published improvement.** The paper
        reports that HUQ-MD lowers AUC-RC by {-published:.1%}, and we find no significant change.
        With {_NUMBERS[len(bert["ImplicitHate"])]} seeds, our interval rules out an improvement of
        more than {-ours.low:.1%} in our set-up.
    """)


def md_alone(bert: Sets) -> str:
    over_sr, over_md = (compare_sets(bert, "HUQ-MD", base).mean.estimate for base in ("SR", "MD"))
    claim(over_sr / 2 < over_md < 0, "headline.md_alone: MD gives most of the improvement.")
    return _paragraph(f"""
        **MD alone is almost as good as HUQ-MD.** HUQ-MD improves on it by only {-over_md:.1%} on
        average.
    """)


def other_models() -> str:
    minilm = compare_sets(sets_by_model("laptop")["MiniLM"], "HUQ-MD", "SR")
    roberta = compare_sets(load_experiments("roberta"), "HUQ-MD", "SR")
    claim(
        minilm.mean.verdict == INCONCLUSIVE and not roberta.better,
        "headline.other_models: neither model has a significant improvement.",
    )
    return _paragraph(f"""
        **For MiniLM and RoBERTa, HUQ-MD is not significantly better than the baseline.** MiniLM is
        a smaller model than BERT, and we tested it on {_NUMBERS[len(minilm)]} data sets. RoBERTa is
        a stronger model, and we tested it on {_NUMBERS[len(roberta)]}.
    """)


def on_huq(bert: Sets) -> list[str]:
    """Every finding about HUQ, as the items of a numbered list."""
    about_bert = [finding(bert) for finding in (on_average, by_data_set, implicit_hate, md_alone)]
    return [f"{number}. {text}" for number, text in enumerate([*about_bert, other_models()], 1)]


def on_bias() -> list[str]:
    """The finding on identity bias, in two paragraphs."""
    study = load_bias_study("hatexplain")
    network, linear = study.report("BERT"), study.report("Regression")
    claim(
        all(
            one.by_group["fpr"].idxmax() == "Jewish"
            and one.by_group["fpr"].max() > 2 * one.overall_fpr
            for one in (network, linear)
        ),
        "headline.on_bias: both models are biased, most of all on posts about Jewish people.",
    )
    claim(judge_bias(study)["bert_fairer"].verdict == HELD, "headline.on_bias: BERT does better.")
    jewish = network.by_group.loc["Jewish"]
    biased = f"""
        **We find that both models are biased.** We could not get the paper's data, so we used
        HateXplain, a data set of social media posts. We checked {_NUMBERS[len(network.by_group)]}
        groups, and posts about Jewish people fare worst. BERT wrongly flags
        {network.overall_fpr:.0%} of all harmless posts, but {jewish["fpr"]:.0%} of the harmless
        posts about Jewish people. The test set has only {jewish["harmless"]:.0f} harmless posts
        about Jewish people, so the rates for this group are imprecise. The logistic regression has
        similar rates.
    """
    fairer = """
        The paper uses a metric that rewards both fairness and accuracy. BERT does better on this
        metric than the logistic regression, but perhaps only because it is more accurate.
    """
    return [_paragraph(biased), _paragraph(fairer)]


def _paragraph(text: str) -> str:
    return " ".join(text.split())
