"""The bias paper's claims. As in that paper, each is judged on the models' own test rows."""

from huq_utils.chapters.bias_study import BiasStudy
from huq_utils.metrics import BiasReport, Tally
from huq_utils.metrics.flags import OLDER_METRICS, flagged_by
from huq_utils.metrics.intervals import DID_NOT_HOLD, HELD, INCONCLUSIVE

UNMITIGATED = ("Regression", "BERT", "MiniLM", "toxic-bert")
# Each says that a metric is higher for a model than for its baseline.
GAINS = {
    "bert_better": ("overall_auc", "BERT", "Regression"),
    "bert_fairer": ("final_score", "BERT", "Regression"),
    "minilm_better": ("overall_auc", "MiniLM", "Regression"),
    "minilm_fairer": ("final_score", "MiniLM", "Regression"),
    "class_weights": ("final_score", "MiniLM, weighted", "MiniLM"),
}


def judge_bias(study: BiasStudy) -> dict[str, Tally]:
    """The claims by short names, each with its ``verdict``: "not run" if a model is missing.

    ``three_aucs`` says that the three AUCs find a bias which the older metrics miss. It is a claim
    about the metrics, so each model is a case, and one case is enough.
    """
    cases = {
        name: {model: (-study.gain(metric, model, baseline)).verdict}
        if study.has(model, baseline)
        else {}
        for name, (metric, model, baseline) in GAINS.items()
    }
    cases["three_aucs"] = {m: _aucs_see_more(study.report(m)) for m in UNMITIGATED if study.has(m)}
    return {name: Tally(found, needed=1) for name, found in cases.items()}


def _aucs_see_more(report: BiasReport) -> str:
    by_aucs, by_older = flagged_by(report), flagged_by(report, OLDER_METRICS)
    if not by_aucs:
        return INCONCLUSIVE
    return HELD if by_aucs.keys() - by_older else DID_NOT_HOLD
