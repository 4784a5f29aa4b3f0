"""The finding that opens each data set's page: written by hand, and guarded by a claim.

Each function takes the shipped experiments by model, and returns its text and whether the numbers
still support that text. How HUQ-MD compares with SR under BERT belongs in ``headline``.
"""

from collections.abc import Callable

from huq_utils.chapters.dataset import Models
from huq_utils.chapters.notebook import link
from huq_utils.chapters.row_groups import mean_by_class
from huq_utils.experiments.experiment import Experiment
from huq_utils.metrics.intervals import DID_NOT_HOLD, HELD, Interval

Finding = tuple[str, bool]


def _paradetox(models: Models) -> Finding:
    bert, minilm = models["BERT"], models["MiniLM"]
    text = f"""
        **BERT's softmax is a weak baseline here.** Its AUC-RC is {_area(bert, "SR"):.1f}, where the
        smaller and more briefly trained MiniLM has {_area(minilm, "SR"):.1f} with about the same
        accuracy. BERT's HUQ-MD, at {_area(bert, "HUQ-MD"):.1f}, closes most of that gap, but not
        all of it.
    """
    small = _area(minilm, "SR")
    return text, small < _area(bert, "HUQ-MD") < (small + _area(bert, "SR")) / 2


def _toxigen(models: Models) -> Finding:
    text = """
        **MD alone finds the errors no better than the softmax.** With each of our three models it
        has the higher mean AUC-RC, and in every seed HUQ's search gives most of the weight to the
        softmax.
    """
    return text, all(
        _area(one, "MD") > _area(one, "SR") and one.parameters("HUQ-MD")["alpha"].min() > 0.5
        for one in models.values()
    )


def _jigsaw_sample(models: Models) -> Finding:
    minilm = models["MiniLM"]
    text = """
        **With MiniLM, the softmax is hard to improve on.** MD alone is significantly worse, and in
        every seed HUQ's search gives MD no weight in the mix. We have not run BERT on this set.
    """
    return text, _md_is_worse(minilm) and _all_sr(minilm)


def _twitter(models: Models) -> Finding:
    bert = models["BERT"]
    tuned_on, tested_on = bert.errors("validation").mean(), bert.errors().mean()
    text = f"""
        **HUQ is tuned here on a far easier task than the one it is tested on.** BERT is wrong on
        {tested_on:.0%} of the disputed test rows, but on only {tuned_on:.0%} of the unanimous
        validation rows. So the weight that did best in tuning need not suit the test rows.
    """
    return text, tested_on > 2 * tuned_on


def _implicit_hate(models: Models) -> Finding:
    minilm = models["MiniLM"]
    recall = mean_by_class(minilm, ~minilm.errors())
    closer_look = link("a closer look", "like_for_like", "Why not on ImplicitHate?")
    text = f"""
        **With MiniLM, MD alone is significantly worse than the softmax.** MiniLM has hardly learned
        the rarest class: it is right on {recall.min():.0%} of the rows labelled
        *{recall.idxmin()}*. The chapter on the main result takes {closer_look} at BERT on this set.
    """
    return text, _md_is_worse(minilm) and recall.min() < 0.25


def _newsgroups(models: Models) -> Finding:
    (by_seed,) = _change(models["BERT"], "MD").by_seed
    text = f"""
        **With BERT, the answer depends on the seed.** The change in AUC-RC from the softmax to MD
        is {by_seed.min():+.0%} in one seed, and {by_seed.max():+.0%} in another. With MiniLM, DDU
        is the more useful measure of unfamiliarity: HUQ-DDU is significantly better than the
        softmax.
    """
    with_ddu = _change(models["MiniLM"], "HUQ-DDU")
    return text, by_seed.min() < 0 < by_seed.max() and with_ddu.verdict == HELD


def _sst5(models: Models) -> Finding:
    bert = models["BERT"]
    text = f"""
        **With BERT, MD alone finds the errors significantly better than the softmax.** As in the
        paper, the hybrid adds nothing to MD. BERT trains for {bert.epochs} epochs here. Our two
        other models train for far fewer, and their softmax is better than their MD.
    """
    return text, (
        _change(bert, "MD").verdict == HELD
        and _area(bert, "MD") < _area(bert, "HUQ-MD")
        and all(_area(models[m], "SR") < _area(models[m], "MD") for m in ("MiniLM", "RoBERTa"))
    )


def _amazon_instruments(models: Models) -> Finding:
    minilm = models["MiniLM"]
    text = """
        **With MiniLM, unfamiliarity adds nothing to the softmax.** MD alone is significantly worse,
        and in every seed HUQ's search gives all the weight to the softmax. The paper finds no gain
        for HUQ-MD on its own Amazon reviews either. We have not run BERT on this set.
    """
    return text, _md_is_worse(minilm) and _all_sr(minilm)


def _hatexplain(models: Models) -> Finding:
    minilm = models["MiniLM"]
    curves = minilm.curves(["SR"])["SR"]
    caught = sum(curve.errors_caught(0.2) for curve in curves) / len(curves)
    text = f"""
        **With MiniLM, HUQ-MD is not significantly better than the softmax, and most errors escape
        review.** The model is wrong on {minilm.errors().mean():.0%} of the test rows. If the
        softmax sends a fifth of the rows to review, it catches {caught:.0%} of those errors.
    """
    return text, _change(minilm, "HUQ-MD").verdict != HELD and caught < 0.5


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


def _change(experiment: Experiment, method: str) -> Interval:
    return experiment.compare(method, "SR", relative=True)


def _area(experiment: Experiment, method: str) -> float:
    return experiment.summary([method])["mean"].item()


def _md_is_worse(experiment: Experiment) -> bool:
    return _change(experiment, "MD").verdict == DID_NOT_HOLD


def _all_sr(experiment: Experiment) -> bool:
    return bool(experiment.parameters("HUQ-MD")["alpha"].eq(1).all())
