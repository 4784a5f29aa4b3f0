"""The finding that opens each data set's page: written by hand, and guarded by a claim.

Each function takes the shipped experiments by model, and returns its text and whether the numbers
still support that text.
"""

from collections.abc import Callable
from typing import cast

from huq_utils.chapters.dataset import Models
from huq_utils.chapters.row_groups import mean_by_class
from huq_utils.experiments.experiment import Experiment
from huq_utils.metrics.intervals import DID_NOT_HOLD, HELD, INCONCLUSIVE, Interval

Finding = tuple[str, bool]


def _paradetox(models: Models) -> Finding:
    bert, minilm = models["BERT"], models["MiniLM"]
    gain, over_md = _change(bert, "HUQ-MD"), _change(bert, "HUQ-MD", "MD")
    text = f"""
        **With BERT, the paper's large improvement replicates.** HUQ-MD changes SR's AUC-RC by
        {gain:+.1%}, and the paper reports {_published(bert):+.1%}. HUQ-MD wins in all {len(bert)}
        seeds, although they disagree on how much. Nearly all of the improvement comes from MD: the
        hybrid differs from MD alone by only {over_md:+.0%}.

        BERT's softmax is a weak baseline here. Its AUC-RC is {_area(bert, "SR"):.1f}, where the
        smaller and more briefly trained MiniLM has {_area(minilm, "SR"):.1f} with the same
        accuracy. BERT's HUQ-MD, at {_area(bert, "HUQ-MD"):.1f}, closes most of that gap,
        but not all of it.
    """
    return text, (
        _in_every_seed(gain)
        and gain.low < _published(bert) < gain.high < 0
        and abs(over_md.estimate) < 0.1 * abs(gain.estimate)
        and abs(bert.errors().mean() - minilm.errors().mean()) < 0.003
        and 1 < _area(bert, "HUQ-MD") / _area(minilm, "SR") < 1.3
    )


def _toxigen(models: Models) -> Finding:
    bert = models["BERT"]
    gain, md = _change(bert, "HUQ-MD"), _change(bert, "MD")
    small, roberta = _change(models["MiniLM"], "HUQ-MD"), _change(models["RoBERTa"], "HUQ-MD")
    text = f"""
        **With BERT, HUQ-MD improves slightly on SR in every seed, by about as much as in the
        paper.** Its AUC-RC changes by {gain:+.1%}, and the paper reports {_published(bert):+.1%}.
        The interval narrowly excludes zero, so the published improvement replicates. MD alone shows
        no gain over SR here ({md:+.1%}).

        With MiniLM, HUQ-MD hardly differs from SR ({small:+.1%}). With RoBERTa, which the paper did
        not use, we find no improvement ({roberta:+.1%}).
    """
    return text, (
        _in_every_seed(gain)
        and roberta.low < 0 < roberta.estimate
        and abs(gain.estimate - _published(bert)) < 0.02
        and -0.01 < gain.high < 0 < md.estimate
        and abs(small.estimate) < 0.01
    )


def _jigsaw_sample(models: Models) -> Finding:
    minilm = models["MiniLM"]
    gain, md = _change(minilm, "HUQ-MD"), _change(minilm, "MD")
    text = f"""
        **With MiniLM, the softmax is hard to improve on, and HUQ-MD shows no clear gain.** Its
        AUC-RC differs from SR's by {gain:+.1%}. MD alone is clearly worse than SR ({md:+.0%}), and
        in every seed HUQ's search gives MD no weight in the mix. We have not run the paper's BERT
        on this set.
    """
    return text, gain.verdict == INCONCLUSIVE and md.verdict == DID_NOT_HOLD and _all_sr(minilm)


def _twitter(models: Models) -> Finding:
    bert = models["BERT"]
    gain, over_md = _change(bert, "HUQ-MD"), _change(bert, "HUQ-MD", "MD")
    small = _change(models["MiniLM"], "HUQ-MD")
    tuned_on, tested_on = bert.errors("validation").mean(), bert.errors().mean()
    text = f"""
        **With BERT, HUQ-MD does not improve on SR, which agrees with the paper.** Its AUC-RC
        changes by {gain:+.1%}, and the paper reports {_published(bert):+.2%}. The hybrid does
        improve on MD alone ({over_md:+.1%}). MiniLM shows no gain over SR either ({small:+.1%}).

        HUQ is tuned here on a far easier task than the one it is tested on. BERT is wrong on
        {tested_on:.0%} of the disputed test rows, but on only {tuned_on:.0%} of the unanimous
        validation rows.
    """
    return text, (
        min(gain.estimate, small.estimate) > 0
        and abs(_published(bert)) < 0.005
        and over_md.verdict == HELD
        and tested_on > 5 * tuned_on
    )


def _implicit_hate(models: Models) -> Finding:
    bert, minilm = models["BERT"], models["MiniLM"]
    gain, small, md = _change(bert, "HUQ-MD"), _change(minilm, "HUQ-MD"), _change(minilm, "MD")
    recall = mean_by_class(minilm, ~minilm.errors())
    text = f"""
        **With BERT, the paper's improvement does not replicate in our runs.** HUQ-MD changes SR's
        AUC-RC by {gain:+.1%}, where the paper reports {_published(bert):+.1%}. That figure lies
        near the end of our interval, so {len(bert)} seeds cannot rule out a real gain.

        With MiniLM, HUQ-MD does not improve on SR either ({small:+.1%}), and MD alone is clearly
        worse than SR ({md:+.0%}). MiniLM has hardly learned the rarest class: it is right on
        {recall.min():.0%} of the rows labelled *{recall.idxmin()}*.
    """
    return text, (
        min(gain.estimate, small.estimate) > 0
        and gain.low < 0
        and abs(gain.low - _published(bert)) < 0.01
        and md.verdict == DID_NOT_HOLD
        and recall.min() < 0.25
    )


def _newsgroups(models: Models) -> Finding:
    bert, minilm = models["BERT"], models["MiniLM"]
    gain, small, with_ddu = (
        _change(bert, "HUQ-MD"),
        _change(minilm, "HUQ-MD"),
        _change(minilm, "HUQ-DDU"),
    )
    ours, theirs = bert.summary()["mean"], bert.published()["auc_rc"]
    text = f"""
        **With BERT, HUQ-MD improves on SR in every seed, by about as much as in the paper.** AUC-RC
        falls from {ours["SR"]:.0f} to {ours["HUQ-MD"]:.0f} in our runs, and from {theirs["SR"]:.0f}
        to {theirs["HUQ-MD"]:.0f} in the paper's. But we have only {len(bert)} seeds, and they
        differ widely, so the interval is too wide to confirm the improvement: {gain:+.0%}.

        With MiniLM, HUQ-MD hardly differs from SR ({small:+.1%}), but HUQ-DDU is clearly better
        than SR ({with_ddu:+.1%}).
    """
    return text, (
        _in_every_seed(gain)
        and gain.verdict == INCONCLUSIVE
        and abs(gain.estimate - _published(bert)) < 0.05
        and abs(small.estimate) < 0.01
        and with_ddu.verdict == HELD
    )


def _sst5(models: Models) -> Finding:
    bert = models["BERT"]
    gain, over_md = _change(bert, "HUQ-MD"), _change(bert, "HUQ-MD", "MD")
    small, roberta = _change(models["MiniLM"], "HUQ-MD"), _change(models["RoBERTa"], "HUQ-MD")
    text = f"""
        **With BERT, the paper's improvement over SR replicates.** HUQ-MD changes AUC-RC by
        {gain:+.1%}, and the paper reports {_published(bert):+.1%}. As in the paper, the gain comes
        from MD, and the hybrid does not improve on MD alone ({over_md:+.1%}).

        BERT trains for {bert.epochs} epochs. Our two other models train for far fewer, and neither
        shows a clear gain. The change is {small:+.1%} with MiniLM, and {roberta:+.1%} with RoBERTa.
        RoBERTa's plain softmax has an AUC-RC of {_area(models["RoBERTa"], "SR"):.0f}, which is
        already lower than the {_area(bert, "HUQ-MD"):.0f} of BERT with HUQ-MD.
    """
    return text, (
        gain.verdict == HELD
        and over_md.estimate > 0
        and small.verdict == roberta.verdict == INCONCLUSIVE
        and _area(models["RoBERTa"], "SR") < _area(bert, "HUQ-MD")
    )


def _amazon_instruments(models: Models) -> Finding:
    minilm = models["MiniLM"]
    gain, md = _change(minilm, "HUQ-MD"), _change(minilm, "MD")
    text = f"""
        **With MiniLM, unfamiliarity adds nothing to the softmax.** MD alone is clearly worse than
        SR ({md:+.0%}). In every seed HUQ's search gives all the weight to SR, so HUQ-MD has exactly
        SR's AUC-RC, {_area(minilm, "SR"):.1f}. The paper finds no gain for HUQ-MD on its own Amazon
        reviews either. We have not run the paper's BERT on this set.
    """
    return text, md.verdict == DID_NOT_HOLD and _all_sr(minilm) and gain.low == gain.high == 0


def _hatexplain(models: Models) -> Finding:
    minilm = models["MiniLM"]
    curves = minilm.curves(["SR"])["SR"]
    caught = sum(curve.errors_caught(0.2) for curve in curves) / len(curves)
    text = f"""
        **With MiniLM, most errors on this set escape a review of a fifth of the rows.** The model
        is wrong on {minilm.errors().mean():.0%} of the test rows, and such a review catches
        {caught:.0%} of those errors if SR chooses the rows. HUQ-MD changes SR's AUC-RC by
        {_change(minilm, "HUQ-MD"):+.1%}, and MD alone changes it by {_change(minilm, "MD"):+.1%}.
        The paper did not use this set, so there is no published result to replicate.
    """
    return text, 0.2 < caught < 0.5


FINDINGS: dict[str, Callable[[Models], Finding]] = {
    "paradetox": _paradetox,
    "toxigen": _toxigen,
    "jigsaw_sample": _jigsaw_sample,
    "twitter": _twitter,
    "implicit_hate": _implicit_hate,
    "newsgroups": _newsgroups,
    "sst5": _sst5,
    "amazon_instruments": _amazon_instruments,
    "hatexplain": _hatexplain,
}


def _change(experiment: Experiment, method: str, baseline: str = "SR") -> Interval:
    return experiment.compare(method, baseline, relative=True)


def _published(bert: Experiment) -> float:
    return cast(float, bert.published_change("HUQ-MD", "SR"))


def _area(experiment: Experiment, method: str) -> float:
    return experiment.summary([method])["mean"].item()


def _in_every_seed(change: Interval) -> bool:
    return bool((change.by_seed[0] < 0).all())


def _all_sr(experiment: Experiment) -> bool:
    return bool(experiment.parameters("HUQ-MD")["alpha"].eq(1).all())
