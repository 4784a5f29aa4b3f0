"""The work of one run: fine-tune, and score every held-out row."""

import math
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed, parallel_config

from huq_utils import models
from huq_utils.data import Dataset
from huq_utils.experiments.profiles import TFIDF, Run
from huq_utils.experiments.record import Record
from huq_utils.experiments.runner import fitting, scoring
from huq_utils.experiments.runner.epochs import LatestOutputs, epoch_columns, score_epoch
from huq_utils.experiments.runner.provenance import Stopwatch, describe_environment
from huq_utils.experiments.runner.rows import also_in, describe_rows
from huq_utils.files import atomic_path
from huq_utils.metrics import measure_shift

DIAGNOSTICS_SEED = 0


@dataclass
class Recording:
    run: Run
    data: Dataset
    splits: dict[str, pd.DataFrame]
    inputs: dict[str, str]
    cache: Path
    device: str
    progress: bool

    def __post_init__(self) -> None:
        self.diagnostics = self.run.settings.diagnostics and self.run.seed == DIAGNOSTICS_SEED
        identities = bool(self.data.toxic_labels)
        self.tables = {n: describe_rows(r, identities=identities) for n, r in self.splits.items()}
        self.info: dict[str, Any] = {
            "data": self._data_facts(),
            "inputs": self.inputs,
            "history": {},
            "regularisation": {},
            "seconds": {},
            "provenance": describe_environment(),
        }

    def record(self) -> Record:
        held_out = [split for split in self.splits if split != "train"]
        if self.run.settings.model == TFIDF:
            self._fit_baseline(self.splits["train"], held_out)
        elif self.run.settings.finished_output is not None:
            self._score_as_it_is(self.run.settings.finished_output, held_out)
        else:
            if self.run.settings.refit:
                self._train_side_by_side()
                self._fit_and_score("tuning", ["validation"])
                held_out.remove("validation")
            if features := self._fit_and_score("final", held_out):
                self._describe_features(features)
        return Record(self.run, self.info, self.tables)

    def _train_side_by_side(self) -> None:
        """Where cores are free, train both models of a refit into their checkpoints at once."""
        threads = min(cpu_count(), int(os.environ.get("OMP_NUM_THREADS") or cpu_count()))
        if threads > 1 and models.choose_device(self.device).type == "cpu":
            # Two progress bars would overwrite each other, so only the longer training has one.
            trainings = [(replace(self, progress=False), "tuning"), (self, "final")]
            with parallel_config("loky", inner_max_num_threads=threads // 2):
                Parallel(n_jobs=2)(delayed(_train_only)(*training) for training in trainings)

    def _describe_features(self, features: dict[str, np.ndarray]) -> None:
        stopwatch = Stopwatch()
        with stopwatch("shift"):
            # Training rows differ from test rows by having been fitted; validation rows do not.
            self.info["shift"] = {
                split: _nan_as_null(asdict(measure_shift(features[split], features["test"])))
                for split in ("train", "validation")
                if split in features
            }
        if self.diagnostics:
            with stopwatch("tsne"):
                shown = features["train"][: len(self.tables["train"])]
                points = scoring.tsne_columns({"train": shown, "test": features["test"]})
            for split, columns in points.items():
                self.tables[split] = self.tables[split].assign(**columns)
        self.info["seconds"]["final"] |= stopwatch.seconds

    def _fit_baseline(self, train: pd.DataFrame, held_out: list[str]) -> None:
        settings, stopwatch = self.run.settings, Stopwatch()
        model = models.TfidfBaseline(class_weights=settings.class_weights, seed=self.run.seed)
        with stopwatch("training"):
            model.fit(fitting.training_texts(self.run, train), train["label"])
        for split in held_out:
            with stopwatch(f"{split}/forward"):
                logits = model.logits(self.splits[split]["text"].tolist())
            self._add_outputs(split, train, logits, truncated=False)
        self.info["seconds"]["final"] = stopwatch.seconds
        self.info["regression"] = model.describe() | scoring.term_weights(model.weights())

    def _score_as_it_is(self, output: str, held_out: list[str]) -> None:
        settings, stopwatch = self.run.settings, Stopwatch()
        head = models.read_head(settings.model)
        if not (head and head.multi_label and output in head.names):
            raise ValueError(f"{settings.model} has no multi-label head with an output {output!r}")
        if len(self.data.label_names) != 2:
            raise ValueError("finished_output needs two classes; set toxic_or_not=true")
        model = models.FinishedClassifier(
            models.load_encoder(settings.model, with_head=True),
            max_length=settings.max_length,
            output=head.names.index(output),
        ).to(models.choose_device(self.device))
        for split in held_out:
            with stopwatch(f"{split}/forward"):
                outputs = model.predict(self.splits[split]["text"].tolist(), progress=self.progress)
            self._add_outputs(split, self.splits["train"][:0], outputs.logits, outputs.truncated)
        self.info["seconds"]["final"] = stopwatch.seconds
        self.info["provenance"]["model_revision"] = model.revision

    def _add_outputs(
        self, split: str, train: pd.DataFrame, logits: np.ndarray, truncated: Any, **scores: Any
    ) -> None:
        self.tables[split] = self.tables[split].assign(
            in_training=also_in(self.splits[split]["text"], train["text"]),
            truncated=truncated,
            **{f"logit_{index}": column for index, column in enumerate(logits.T)},
            **scores,
        )

    def _training_rows(self, role: str) -> pd.DataFrame:
        fitted = self.run.settings.fitted_splits("validation" if role == "tuning" else "test")
        return pd.concat([self.splits[split] for split in fitted])

    def train(self, role: str) -> tuple[LatestOutputs, list[dict[str, Any]]]:
        """The ``tuning`` or the ``final`` model with its history, resumed from its checkpoint."""
        settings, rows = self.run.settings, self._training_rows(role)
        model = fitting.build_model(self.run, len(self.data.label_names), rows["text"].tolist())
        texts = {split: found["text"].tolist() for split, found in self.splits.items()}
        texts["train"] = fitting.training_texts(self.run, rows)
        outputs = LatestOutputs(model, texts, self.progress)
        # A model that is fitted on the validation rows has none to be watched on.
        watched = role == "tuning" or not settings.refit

        def observe(epoch: int) -> dict[str, Any]:
            outputs.forget()
            if not watched:
                return {}
            if settings.score_epochs:
                score_epoch(outputs, rows["label"].to_numpy(), epoch, self.cache)
            logits = outputs["validation"].logits
            return fitting.validation_accuracy(logits, self.splits["validation"])

        options = {"device": self.device, "progress": self.progress, "observe": observe}
        checkpoint = self.cache / f"{role}.safetensors"
        history = fitting.train_model(self.run, model, rows, checkpoint=checkpoint, **options)
        if watched and settings.score_epochs:
            for split, columns in epoch_columns(len(history), self.cache).items():
                self.tables[split] = pd.concat([self.tables[split], columns], axis="columns")
        return outputs, history

    def _fit_and_score(self, role: str, held_out: list[str]) -> dict[str, np.ndarray]:
        """Train one model, add its outputs to the held-out tables, and return its features."""
        settings, train = self.run.settings, self._training_rows(role)
        outputs, history = self.train(role)
        model, stopwatch = outputs.model, outputs.stopwatch
        wall, cpu = (sum(epoch[key] for epoch in history) for key in ("seconds", "cpu_seconds"))
        stopwatch.add("training", wall, cpu)

        features: dict[str, np.ndarray] = {}
        columns: dict[str, dict[str, np.ndarray]] = {split: {} for split in held_out}
        if settings.feature_scores:
            features = {split: outputs[split].features for split in [*held_out, "train"]}
            columns, self.info["regularisation"][role] = scoring.feature_columns(
                features,
                train["label"].to_numpy(),
                {split: outputs[split].logits.argmax(axis=1) for split in held_out},
                settings=settings,
                seeds=[self.run.seed + step for step in range(3 if self.diagnostics else 1)],
                stopwatch=stopwatch,
            )
            with atomic_path(self.cache / f"{role}.npz") as scratch, scratch.open("wb") as file:
                np.savez(file, **features)  # type: ignore[arg-type]
        if "test" in held_out and (n_passes := settings.dropout_passes):
            with stopwatch("test/dropout"):
                passes = model.sample(outputs.texts["test"], n_passes, seed=self.run.seed)
            columns["test"] |= scoring.dropout_columns(passes)
        for split in held_out:
            found = outputs[split]
            own = {} if found.selector is None else {"selector": found.selector}
            self._add_outputs(split, train, found.logits, found.truncated, **own | columns[split])

        self.info["history"][role] = history
        self.info["seconds"][role] = stopwatch.seconds
        self.info["provenance"] |= {
            "model_revision": model.revision,
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "n_features": found.features.shape[1],
            "device": models.describe_device(models.choose_device(self.device)),
        }
        return features

    def _data_facts(self) -> dict[str, Any]:
        n_classes = len(self.data.label_names)
        return {
            "checksum": self.data.checksum,
            "label_names": list(self.data.label_names),
            "toxic_labels": list(self.data.toxic_labels),
            "full_train_size": self.data.full_train_size,
            "full_test_size": len(self.data.test),
            "sizes": {split: len(rows) for split, rows in self.splits.items()},
            "label_counts": {
                split: np.bincount(self.splits[split]["label"], minlength=n_classes).tolist()
                for split in ("train", "validation", "test")
            },
        }


def _train_only(recording: Recording, role: str) -> None:
    recording.train(role)  # the model stays in its checkpoint, and is not sent back


def _nan_as_null(values: dict[str, float]) -> dict[str, float | None]:
    return {key: None if math.isnan(value) else value for key, value in values.items()}
