"""A network as the source: an encoder that is fine-tuned, or a finished classifier as it is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from huq_utils import models
from huq_utils.data.user_files.cells import label_key
from huq_utils.models.saving import convert_model, load_model, save_model
from huq_utils.triage.labels import Labels
from huq_utils.triage.options import DEFAULT_MAX_LENGTH, DEFAULT_MODEL, Options
from huq_utils.triage.sample import Inputs, Sample
from huq_utils.triage.sources.base import Reading, Source, Tables, with_outputs
from huq_utils.triage.sources.windows import deciding_windows, text_flags, warn_if_unreadable
from huq_utils.triage.storage import Contents
from huq_utils.uncertainty.registry import needs_words

# A finished classifier needs rows only for its densities.
TRAINING_SHARES, FINISHED_SHARES = (0.5, 0.1, 0.4), (0.4, 0.2, 0.4)
_MIN_STEPS = 100
_OTHER_WAYS = (
    ", or fit a new head with `retrain=True`. For a zero-shot model, save its scores in a column, "
    "and fit with `scores=`, `texts=` and `combine=True`"
)


@dataclass
class NetworkSource(Source):
    """``order`` has each class's output. ``words`` is the word model of a method that needs one."""

    kind = "network"
    file_names = ("network.json", "tokenizer.json", "weights.safetensors", "network.onnx")

    order: list[int]
    positive: int | None
    description: str
    options: Options = field(repr=False)
    network: Any = None
    words: Any = None
    # Until it is fitted: whether it has a head, and which output of a multi-label one counts.
    finished: bool = False
    output: int | None = None

    @classmethod
    def start(cls, options: Options, sample: Sample) -> tuple[Self, Labels]:
        options.refuse("encoder", "combine", since="`model=` or a training option is given")
        name, labels, output = str(options.model or DEFAULT_MODEL), sample.labels, None
        head = None if options.retrain else models.read_head(name)
        order = list(range(len(labels.classes)))
        if head is None:
            options.refuse("label_map", since="it is for a finished classifier, taken as it is")
        elif head.multi_label:
            output = _match_output(sample, head.names, options.label_map)
            order = [int(number == labels.positive) for number in order]
        else:
            labels, order = with_outputs(labels, head.names, options.label_map, _OTHER_WAYS)
        description = f"{name}, {'as it is' if head else 'fine-tuned'}"
        self = cls(order, labels.positive, description, options, finished=bool(head), output=output)
        self.shares = FINISHED_SHARES if head else TRAINING_SHARES
        self.needs_cutoff = output is not None
        return self, labels

    def restart(self, options: Options, sample: Sample) -> None:
        if needs_words(options.method or "SR") and self.words is None:
            raise ValueError(f"{options.method} needs a word model, which {options.model} lacks")
        # Int8 moves the features, so densities that were fitted on torch's no longer suit them.
        if options.runtime == "int8" != self.network.runtime:
            self.shares = FINISHED_SHARES
        self.positive = sample.labels.positive

    def fit(self, sample: Sample) -> Reading:
        if self.network is None:
            self._build(sample)
        else:
            warn_if_unreadable(self.network, sample.inputs.texts or [])
        if self.options.runtime not in (None, self.network.runtime):
            self.network = convert_model(self.network, self.options.runtime)
            self.description += f", on the runtime {self.options.runtime}"
        return self.read(sample.inputs, progress=self.options.progress)

    def read(self, inputs: Inputs, *, progress: bool = False) -> Reading:
        texts = inputs.texts or []
        found, owners = self.network.predict_windows(texts, progress=progress)
        logits = found.logits[:, self.order].astype(np.float64)
        chosen = deciding_windows(logits, owners, self.positive)
        flags = text_flags(texts, found, logits, owners, self.positive)
        margins = self.words and self.words.margins(texts)
        return Reading(logits[chosen], found.features[chosen], flags, margins)

    def save(self, folder: Path) -> tuple[dict[str, Any], Tables]:
        save_model(self.network, folder)
        facts = {"order": self.order, "positive": self.positive, "description": self.description}
        return facts, {"words": self.words.to_arrays() if self.words else {}}

    @classmethod
    def load(cls, saved: Contents, options: Options) -> Self:
        facts, tables, files = saved
        network: Any = load_model(files, max_length=options.max_length, check=not options.model)
        if network.runtime == "torch":
            network.to(models.choose_device(options.device))
        words = models.WordModel.from_arrays(tables["words"]) if "words" in tables else None
        return cls(**facts, options=options, network=network, words=words)

    def _build(self, sample: Sample) -> None:
        options, n_classes = self.options, len(self.order)
        learning = sample.take(sample.part("fit"))
        name, length = str(options.model or DEFAULT_MODEL), options.max_length or DEFAULT_MAX_LENGTH
        texts, numbers, seed = learning.inputs.texts or [], learning.labels.numbers, options.seed
        device = models.choose_device(options.device)
        models.check_model(name, max_length=length, with_head=self.finished)
        if needs_words(options.method or self.method):
            self.words = models.WordModel(n_classes).fit(texts, numbers)
        if self.finished:
            encoder = models.load_encoder(name, with_head=True)
            network: Any = models.FinishedClassifier(encoder, output=self.output, max_length=length)
        else:
            encoder = models.load_encoder(name, texts=texts, attention_dropout=False, seed=seed)
            network = models.TextClassifier(encoder, n_classes, seed=seed, max_length=length)
        warn_if_unreadable(network, sample.inputs.texts or [])
        if not self.finished:
            convert_model(network, options.runtime or "torch")  # may refuse, so before training
            untrained, batch_size = name == models.TINY, options.batch_size or 32
            rate = 3e-3 if untrained else 1e-4 if network.encoder.config.hidden_size < 768 else 3e-5
            enough = math.ceil(_MIN_STEPS / math.ceil(len(texts) / batch_size))
            models.fine_tune(
                network,
                texts,
                numbers,
                epochs=options.epochs or min(max(enough, 3), 10),
                learning_rate=options.learning_rate or rate,
                batch_size=batch_size,
                freeze_word_embeddings=not untrained,
                seed=seed,
                device=options.device,
                progress=options.progress,
            )
        self.network = network.to(device)


def _match_output(sample: Sample, names: Sequence[str], label_map: Mapping[Any, str] | None) -> int:
    """Which output of a multi-label model scores the positive class."""
    labels = sample.labels
    if len(labels.classes) > 2:
        raise ValueError(
            f"one output of a multi-label model can part two classes, but the labels are "
            f"{labels.classes[:20]}. Fit a new head with `retrain=True`."
        )
    positive = labels.classes[labels.require_positive("the multi-label model looks for")]
    mapped = [v for k, v in (label_map or {}).items() if label_key(k) == label_key(positive)]
    # Labels such as 1 or yes say nothing, so their column's name is tried too.
    wanted = mapped if label_map else [positive, sample.name, *(names if len(names) == 1 else [])]
    keys = list(map(label_key, names))
    for name in map(label_key, wanted):
        if name in keys:
            return keys.index(name)
    raise ValueError(
        f"the model is multi-label, with the outputs {list(names)}. Pair the label {positive!r} "
        "with one of them, by `label_map=`."
    )
