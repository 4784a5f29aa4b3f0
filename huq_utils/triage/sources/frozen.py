"""The default source for texts: a frozen encoder and a word model, blended and cross-validated.

A text's fold follows from its fingerprint, so its copies share the fold, and a new text has one
too. Each fold has a pair of models that has seen none of its rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from huq_utils import models
from huq_utils.models.kernel_ridge import FoldedKernelRidge
from huq_utils.models.saving import load_model, save_model
from huq_utils.triage.labels import Labels
from huq_utils.triage.options import DEFAULT_ENCODER, DEFAULT_MAX_LENGTH, Options
from huq_utils.triage.sample import Inputs, Sample, fingerprints
from huq_utils.triage.sources.base import Reading, Source, Tables
from huq_utils.triage.sources.scores import ScoreSource
from huq_utils.triage.sources.windows import (
    deciding_windows,
    first_windows,
    text_flags,
    warn_if_unreadable,
)
from huq_utils.triage.storage import Contents

N_FOLDS = 5
HOLDOUT_SHARES = (0.6, 0.0, 0.4)
# A probability of exactly 0 or 1 would otherwise outweigh every other sign.
_LARGEST_LOGIT = 8


@dataclass
class FrozenSource(Source):
    """``blend`` maps the models' margins, any ``scores`` and a constant to logits."""

    kind = "frozen"
    file_names = ("network.json", "tokenizer.json", "network.onnx")

    positive: int | None
    seed: int
    description: str
    options: Options = field(repr=False)
    scores: ScoreSource | None = None
    encoder: Any = None
    kernel: Any = None
    words: Sequence[Any] = ()
    blend: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        self.score_names = self.scores.names if self.scores else ()

    @classmethod
    def start(cls, options: Options, sample: Sample) -> tuple[Self, Labels]:
        scores, labels = None, sample.labels
        description = f"{options.encoder or DEFAULT_ENCODER}, frozen, with a word model"
        if options.combine:
            scores, labels = ScoreSource.of(options, sample)
            description += f" and {scores.description}"
        else:
            options.refuse("label_map", since="it is for a finished classifier, or for scores")
        self = cls(labels.positive, options.seed, description, options, scores)
        self.shares = HOLDOUT_SHARES if options.holdout else None
        return self, labels

    def restart(self, options: Options, sample: Sample) -> None:
        super().restart(options, sample)
        self.positive = sample.labels.positive

    def fit(self, sample: Sample) -> Reading:
        from sklearn.linear_model import LogisticRegression

        options, texts = self.options, sample.inputs.texts or []
        if self.encoder is not None:
            return self.read(sample.inputs, progress=options.progress)
        name, length = options.encoder or DEFAULT_ENCODER, options.max_length or DEFAULT_MAX_LENGTH
        self.encoder = models.load_embedder(str(name), max_length=length)
        warn_if_unreadable(self.encoder, texts)
        found, owners, terms, folds = encoded = self._encode(texts, options.progress)
        numbers, n_classes = sample.labels.numbers, len(sample.labels.classes)
        learning, extra = sample.part("fit"), sample.part("train_only")
        hidden_from = np.where(extra, -1, folds)
        starts, targets = found.features[first_windows(owners)], np.eye(n_classes)[numbers]
        self.kernel = FoldedKernelRidge.fit(
            starts[learning], targets[learning], hidden_from[learning], N_FOLDS, self.seed
        )
        parts = (learning & (hidden_from != fold) for fold in range(N_FOLDS))
        whole = terms.joined(owners)
        self.words = [models.WordModel(n_classes).fit(whole.take(p), numbers[p]) for p in parts]

        signs, reading = self._signs(sample.inputs, *encoded)
        held_out, truth = signs[1, learning & ~extra, :-1], numbers[learning & ~extra]
        centre, spread = held_out.mean(axis=0), held_out.std(axis=0) + 1e-9
        blend = LogisticRegression().fit((held_out - centre) / spread, truth)
        weights = blend.coef_ / spread
        # A class that only a column of scores names is never predicted.
        self.blend = np.zeros((signs.shape[2], n_classes))
        self.blend[-1] = np.where(np.isin(range(n_classes), truth), 0, -1000)
        fitted = blend.classes_[-len(weights) :]
        self.blend[:, fitted] = np.c_[weights, blend.intercept_ - weights @ centre].T
        mean, unseen = signs @ self.blend
        held_aside = sample.part("calibrate") & options.holdout
        return reading._replace(logits=np.where(held_aside[:, None], mean, unseen))

    def read(self, inputs: Inputs, *, progress: bool = False) -> Reading:
        signs, reading = self._signs(inputs, *self._encode(inputs.texts or [], progress))
        mean, unseen = signs @ self.blend
        return reading._replace(logits=mean, unseen=unseen)

    def require_same_scale(self, low: float, high: float, n_rows: int) -> None:
        if self.scores:
            self.scores.require_same_scale(low, high, n_rows)

    def save(self, folder: Path) -> tuple[dict[str, Any], Tables]:
        save_model(self.encoder, folder)
        facts = {"positive": self.positive, "seed": self.seed, "description": self.description}
        tables = {f"words{fold}": model.to_arrays() for fold, model in enumerate(self.words)}
        tables |= {"kernel": vars(self.kernel), "blend": {"weights": self.blend}}
        return facts | {"scores": self.scores and self.scores.save(folder)[0]}, tables

    @classmethod
    def load(cls, saved: Contents, options: Options) -> Self:
        facts, tables, files = saved
        scores: Any = facts["scores"] and ScoreSource(**facts["scores"])
        return cls(
            **facts | {"scores": scores},
            options=options,
            encoder=load_model(files, max_length=options.max_length, check=not options.model),
            kernel=FoldedKernelRidge(**tables["kernel"]),
            words=[models.WordModel.from_arrays(tables[f"words{n}"]) for n in range(N_FOLDS)],
            blend=tables["blend"]["weights"],
        )

    def _encode(self, texts: list[str], progress: bool) -> tuple[Any, np.ndarray, Any, np.ndarray]:
        folds = pd.util.hash_array(fingerprints(texts) ^ self.seed) % N_FOLDS
        found, owners = self.encoder.predict_windows(texts, progress=progress)
        return found, owners, models.count_terms(found.passages), folds.astype(np.int64)

    def _signs(
        self, inputs: Inputs, found: Any, owners: np.ndarray, terms: Any, folds: np.ndarray
    ) -> tuple[np.ndarray, Reading]:
        """What the blend weighs: by the mean of all models, and by those of the row's own fold."""
        by_kernel = self.kernel.margins(found.features)
        parts = owners  # Harmless padding must not thin out the words of a toxic window.
        if self.positive is None:
            terms, parts = terms.joined(owners), np.arange(len(folds))
        by_words = np.stack([model.margins(terms) for model in self.words], axis=1)
        flags = text_flags(inputs.texts or [], found, by_kernel.mean(axis=1), owners, self.positive)
        others = np.ones((len(folds), 1))
        if self.scores:
            given = self.scores.read(inputs)
            leads = given.logits - given.logits.mean(axis=1, keepdims=True)
            others = np.c_[leads.clip(-_LARGEST_LOGIT / 2, _LARGEST_LOGIT / 2), others]
            flags = np.where(given.flags == "", flags, given.flags)
        own = [m[np.arange(len(m)), folds[n]] for m, n in [(by_kernel, owners), (by_words, parts)]]
        signs = []
        for kernel, words in (by_kernel.mean(axis=1), by_words.mean(axis=1)), own:
            chosen = deciding_windows(kernel, owners, self.positive)
            words = words[deciding_windows(words, parts, self.positive)]
            signs.append(np.c_[kernel[chosen], words, others])
        return np.array(signs), Reading(words, found.features[chosen], flags, words, folds)
