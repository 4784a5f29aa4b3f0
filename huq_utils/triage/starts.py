"""What a fit starts from: a system's scores, a saved classifier, or a model.

Each way checks all that it can and says what the labels can prove, before any slow work.
"""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from huq_utils.data.user_files import as_text, label_key
from huq_utils.models.words import WordModel
from huq_utils.triage import labelled
from huq_utils.triage.calibration import outlook
from huq_utils.triage.labelled import Labelled, fingerprints, match_classes
from huq_utils.triage.predictor import Predictor
from huq_utils.triage.scorer import MAX_DENSITY_ROWS, Scorer, needs_words
from huq_utils.triage.scores import ScoreColumns

if TYPE_CHECKING:
    from huq_utils.models import TextClassifier, TextModel
    from huq_utils.triage.classifier import SelectiveClassifier

Announce = Callable[[str], object]
_MIN_STEPS = 100
# More than this share of unreadable texts is worth a warning.
_MANY_UNREADABLE = 0.05


class Start(NamedTuple):
    """All but the tuning and the calibration. ``rows`` has every class that can be predicted.

    ``finished`` says that someone else trained the predictor. ``fitted_on`` holds fingerprints of
    the texts that network or densities have learnt from.
    """

    rows: Labelled
    parts: dict[str, np.ndarray]
    predictor: Predictor
    scorer: Scorer | None
    finished: bool
    fitted_on: np.ndarray


def from_scores(
    options: "SelectiveClassifier", rows: Labelled, scores: pd.DataFrame, announce: Announce
) -> Start:
    if len(scores) != len(rows.numbers):
        raise ValueError(f"there are {len(scores)} rows of scores and {len(rows.numbers)} labels")
    columns, rows = ScoreColumns.of(scores, rows, options.label_map)
    parts = rows.split(labelled.CALIBRATING_SHARES, options.seed)
    announce(outlook(rows, parts["calibrate"]))
    predictor = Predictor(None, columns.order, columns, 0.0 if len(rows.classes) == 2 else None)
    return Start(rows, parts, predictor, None, True, fingerprints([]))


def from_saved(
    options: "SelectiveClassifier",
    rows: Labelled,
    saved: "SelectiveClassifier",
    method: str,
    announce: Announce,
) -> Start:
    if saved.scorer_ is None or saved.network_ is None:
        raise ValueError(f"{options.model} was fitted on scores, and has no network; give --score")
    if options.retrain:
        raise ValueError(
            f"{options.model} keeps its network; to retrain, name the model that it came from"
        )
    if needs_words(method) and saved.scorer_.words is None:
        raise ValueError(f"{method} needs a word model, and {options.model} was fitted without one")
    names = list(map(as_text, saved.classes_))
    order = match_classes(rows.classes, names, options.label_map, advice="--label-map LABEL=CLASS")
    rows = rows.with_classes(saved.classes_, order, saved.positive_)
    fresh = np.flatnonzero(~np.isin(fingerprints(rows.texts or []), saved.fitted_on_))
    if len(fresh) < labelled.MIN_TEXTS:
        raise ValueError(f"{options.model} was fitted on these very texts; it needs new ones")
    parts = rows.split(labelled.CALIBRATING_SHARES, options.seed, fresh)
    announce(outlook(rows, parts["calibrate"]))
    if known := len(rows.numbers) - len(fresh):
        announce(f"{known:,} texts that {options.model} was fitted on are left out.")
    announce(
        "These labels must be a random sample of the comments to come, and new to the classifier. "
        "The review queue is not one: it holds only the doubtful comments."
    )
    _warn_if_unreadable(saved.network_, rows.texts or [])
    scorer = replace(saved.scorer_, method=method)
    return Start(rows, parts, saved.predictor_, scorer, saved.finished_, saved.fitted_on_)


def from_model(options: "SelectiveClassifier", rows: Labelled, announce: Announce) -> Start:
    from huq_utils import models

    name, device = str(options.model), models.choose_device(options.device)
    head = None if options.retrain else models.read_head(name)
    output, order = None, list(range(len(rows.classes)))
    if head is None:
        if options.label_map:
            raise ValueError("a label map is for a fine-tuned classifier that is taken as it is")
    elif head.multi_label:
        output = _match_output(rows, head.names, options.label_map)
        order = [int(number == rows.positive) for number in order]
    else:
        order = match_classes(rows.classes, head.names, options.label_map)
        rows, order = rows.with_other_classes(head.names, order)
    parts = rows.split(labelled.FINISHED_SHARES if head else labelled.TRAINING_SHARES, options.seed)
    announce(outlook(rows, parts["calibrate"]))
    models.check_model(name, max_length=options.max_length, with_head=head is not None)

    texts, numbers = rows.texts_at(parts["fit"]), rows.numbers[parts["fit"]]
    words = WordModel(len(order)).fit(texts, numbers) if needs_words(options.method) else None
    network: TextModel
    if head is None:
        encoder = models.load_encoder(name, texts=texts, attention_dropout=False, seed=options.seed)
        network = models.TextClassifier(
            encoder, len(order), seed=options.seed, max_length=options.max_length
        )
    else:
        encoder = models.load_encoder(name, with_head=True)
        network = models.FinishedClassifier(encoder, output=output, max_length=options.max_length)
    _warn_if_unreadable(network, rows.texts or [])
    if isinstance(network, models.TextClassifier):
        _train(options, network, texts, numbers)
    predictor = Predictor(network.to(device), order, offset=None if output is None else 0.0)
    densest = _capped(parts["fit"], rows.numbers, options.seed)
    features = predictor.read_texts(rows.texts_at(densest), progress=options.progress).features
    scorer = Scorer(options.method, features, rows.numbers[densest], words=words)
    return Start(rows, parts, predictor, scorer, head is not None, np.unique(fingerprints(texts)))


def _train(
    options: "SelectiveClassifier", network: "TextClassifier", texts: list[str], numbers: np.ndarray
) -> None:
    from huq_utils import models

    untrained = options.model == models.TINY
    rate = 3e-3 if untrained else 1e-4 if network.encoder.config.hidden_size < 768 else 3e-5
    enough = math.ceil(_MIN_STEPS / math.ceil(len(texts) / options.batch_size))
    models.fine_tune(
        network,
        texts,
        numbers,
        epochs=options.epochs or min(max(enough, 3), 10),
        learning_rate=options.learning_rate or rate,
        batch_size=options.batch_size,
        freeze_word_embeddings=not untrained,
        seed=options.seed,
        device=options.device,
        progress=options.progress,
    )


def _match_output(rows: Labelled, names: Sequence[str], label_map: Mapping[Any, str] | None) -> int:
    """Which output of a multi-label model scores the positive class."""
    if len(rows.classes) > 2:
        raise ValueError(
            f"one output of a multi-label model can part two classes, but the labels are "
            f"{rows.classes[:20]}. Fit a new head with --retrain."
        )
    positive = rows.classes[rows.require_positive("that the multi-label model looks for")]
    mapped = [v for k, v in (label_map or {}).items() if label_key(k) == label_key(positive)]
    # Labels such as 1 or yes say nothing, so their column's name is tried too.
    wanted = mapped if label_map else [positive, rows.name, *(names if len(names) == 1 else [])]
    keys = list(map(label_key, names))
    for name in map(label_key, wanted):
        if name in keys:
            return keys.index(name)
    raise ValueError(
        f"the model is multi-label, with the outputs {list(names)}. Name the one that stands for "
        f"the label {positive!r} with --label-map {positive}=OUTPUT."
    )


def _warn_if_unreadable(network: "TextModel", texts: list[str]) -> None:
    unreadable = network.unreadable(texts)
    if unreadable.mean() > _MANY_UNREADABLE:
        warnings.warn(
            f"The model cannot read {unreadable.sum():,} of the {len(texts):,} texts, which turn "
            "mostly into its unknown token. No certificate accepts such a text. A multilingual "
            "--model may read them.",
            stacklevel=4,
        )


def _capped(rows: np.ndarray, numbers: np.ndarray, seed: int) -> np.ndarray:
    """About ``MAX_DENSITY_ROWS`` of the rows at most, with every class among them."""
    shuffled = np.random.RandomState(seed).permutation(rows)
    one_of_each = shuffled[np.unique(numbers[shuffled], return_index=True)[1]]
    return np.union1d(shuffled[:MAX_DENSITY_ROWS], one_of_each)
