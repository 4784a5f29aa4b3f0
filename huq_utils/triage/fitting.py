"""From labelled rows to a whole new ``Fitted``: train, tune, and calibrate."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from huq_utils.data.user_files.cells import as_text
from huq_utils.triage.calibration import describe_best_case, tune_cutoff, warn_if_weak
from huq_utils.triage.fitted import Fitted, assess
from huq_utils.triage.labels import NO_LABEL, Meanings
from huq_utils.triage.options import Options
from huq_utils.triage.sample import MIN_TEXTS, Sample
from huq_utils.triage.sources import source_for
from huq_utils.triage.sources.base import COMPARED, Source, match_classes
from huq_utils.triage.uncertainty_model import UncertaintyModel, density_sample
from huq_utils.uncertainty.softmax import softmax_response

Announce = Callable[[str], object]


def fit_sample(
    options: Options,
    sample: Sample,
    earlier: Fitted | None,
    meanings: Meanings,
    text_column: str | None,
    announce: Announce,
) -> Fitted:
    """An ``earlier`` fit keeps what it has learnt from texts, and is only calibrated again."""
    if earlier is None:
        texts, scores = (column is not None for column in sample.inputs[:2])
        source, labels = source_for(options, texts=texts, scores=scores).start(options, sample)
        sample = replace(sample, labels=labels)
    else:
        source, sample = earlier.source, _resume(earlier, options, sample, announce)
    classes, positive = sample.labels.classes, sample.labels.positive
    method = options.method or (earlier.uncertainty.name if earlier else source.method)
    miss_cost = options.miss_cost or (earlier and earlier.miss_cost)
    if miss_cost:
        sample.labels.require_positive("is costly to miss")
        if len(classes) > 2:
            raise ValueError(f"`miss_cost=` needs two classes, but there are {classes[:20]}")
    learnt = earlier.learnt if earlier else np.empty(0, np.int64)
    sample, calibrating = _split(sample, source, method, options.seed, learnt, announce)

    reading, numbers, weights = source.fit(sample), sample.labels.numbers, sample.part("weight")
    learning, tuning = sample.part("fit"), sample.part("tune")
    if not tuning.any():  # a source that asks for none reads its own training rows fairly
        tuning = learning & ~sample.part("train_only")
    tuned, truth, offset = reading.take(tuning), numbers[tuning], None
    asked = miss_cost or np.ptp(weights[tuning | calibrating]) or (earlier and earlier.offset)
    if len(classes) == 2 and (source.needs_cutoff or asked):
        costs = weights[tuning] * np.where(truth == positive, miss_cost or 1, 1)
        offset = tune_cutoff(tuned.logits[:, 1] - tuned.logits[:, 0], truth == 1, costs)
    if earlier and not learning.any():
        uncertainty = replace(earlier.uncertainty, name=method)
    else:
        density = density_sample(reading.take(learning), numbers[learning], options.seed)
        uncertainty = UncertaintyModel(method, density)
    uncertainty.tune(tuned.moved(offset), truth)

    held = reading.take(calibrating)
    found = assess(held, offset, uncertainty)
    calibration = pd.DataFrame(
        {"label": numbers[calibrating], "prediction": found["prediction"]}
        | {f"p_{number}": column for number, column in enumerate(found["p"].T)}
        | {"SR": softmax_response(logits=held.moved(offset).logits)}
        | {"uncertainty": found["uncertainty"], "flagged": held.flags != ""}
        | {"compared": np.isin(held.flags, COMPARED)}
        | {"distinct": sample.part("distinct")[calibrating]}
        | {"tuned": ~sample.part("calibrate")[calibrating]}
    )
    warn_if_weak(calibration, classes)
    parts = {"fit": learning, "tune": tuning, "calibrate": calibrating}
    return Fitted(
        source,
        uncertainty,
        classes,
        positive,
        offset,
        miss_cost or None,
        text_column,
        "cross-validated" if (learning & calibrating).any() else "certified",
        meanings,
        {name: sample.rows.index[flags].to_numpy() for name, flags in parts.items()},
        np.union1d(learnt, sample.part("key")[learning]),
        sample.groups[calibrating].reset_index(drop=True),
        calibration,
    )


def _resume(earlier: Fitted, options: Options, sample: Sample, announce: Announce) -> Sample:
    """The sample in the earlier classifier's classes."""
    training = ["retrain", "epochs", "learning_rate", "encoder"]
    training += [] if earlier.source.score_names else ["combine"]
    options.refuse(*training, since=f"{options.model} is kept as it is, and only calibrated again")
    names = list(map(as_text, earlier.classes))
    order = match_classes(sample.labels.classes, names, options.label_map, "")
    labels = sample.labels.renumbered(earlier.classes, order, earlier.positive)
    known = np.isin(sample.part("key"), earlier.learnt)
    if np.sum(~known) < MIN_TEXTS:
        raise ValueError(f"{options.model} was fitted on these very texts; it needs new ones")
    if known.any():
        announce(
            f"{known.sum():,} rows have a text that {options.model} was fitted on. They are left "
            "out, unless the text recurs in this file."
        )
    sample = replace(sample, labels=labels)
    earlier.source.restart(options, sample)
    return sample


def _split(
    sample: Sample, source: Source, method: str, seed: int, learnt: np.ndarray, announce: Announce
) -> tuple[Sample, np.ndarray]:
    """The rows in their parts, and those that calibrate. It says what they can prove."""
    n_given, extra = np.sum(~sample.part("train_only")), sample.part("train_only")
    if extra.any() and source.shares and not source.shares[0]:
        raise ValueError("`train_only=` is of no use, since nothing is trained in this fit")
    sample = sample.split(source.shares, seed, learnt)
    # Under SR a cut-off can only narrow a bound on one class, so its tuning rows calibrate those.
    all_count = method == "SR" and not sample.part("fit").any()
    calibrating = sample.part("uniform" if all_count else "calibrate")
    announce(describe_best_case(sample, calibrating, n_given))
    if np.ptp(sample.part("weight")[~sample.part("train_only")]) == 0:
        announce(
            "The rows are taken to be a random sample of the comments to come. If some were more "
            "likely to be labelled, such as flagged or reviewed ones, give `weights=`."
        )
    else:
        announce("By their weights, the rows that calibrate were thinned to a uniform sample.")
    if skipped := np.sum(sample.labels.numbers == NO_LABEL):
        warnings.warn(
            f"{skipped:,} rows have no label, and count against every promise, since raters tend "
            "to skip hard rows. Label them, or if they were skipped by chance or merely not "
            "reached, add `missing_at_random=True`.",
            stacklevel=2,
        )
    return sample, calibrating
