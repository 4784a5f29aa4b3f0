"""An epoch of ToxiGen against transformers' Trainer, then RDE's short cuts on that model."""

from collections.abc import Iterator
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import transformers

from benchmarks.estimators import stock_rde
from benchmarks.timing import RACE, Row, race, timed
from huq_utils import RDE, auc_rc, load_dataset
from huq_utils.chapters.notebook import spread
from huq_utils.experiments.profiles import Run, plan_runs
from huq_utils.experiments.runner.fitting import build_model, train_model
from huq_utils.models.base import Outputs
from huq_utils.models.classifier import TextClassifier

HEADER = RACE


def stock_epoch(
    run: Run, train: pd.DataFrame, held_out: pd.DataFrame, padding: str
) -> tuple[float, float]:
    """Seconds, and accuracy. All that the run's settings do not name is Trainer's default."""
    settings = run.settings
    transformers.set_seed(run.seed)
    tokenizer = transformers.AutoTokenizer.from_pretrained(settings.model)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(settings.model)

    def encoded(rows: pd.DataFrame, padding: str) -> list[dict]:
        options = {"padding": padding, "truncation": True, "max_length": settings.max_length}
        pairs = zip(rows["text"], rows["label"], strict=True)
        return [dict(tokenizer(text, **options), label=label) for text, label in pairs]

    with TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            num_train_epochs=1,
            learning_rate=settings.learning_rate,
            per_device_train_batch_size=settings.batch_size,
            warmup_steps=len(train) // settings.batch_size // 10,
            seed=run.seed,
            use_cpu=True,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(
            model, arguments, train_dataset=encoded(train, padding), processing_class=tokenizer
        )
        trainer.remove_callback(transformers.PrinterCallback)
        seconds, _ = timed(trainer.train, repeats=1)
        logits = trainer.predict(encoded(held_out, "do_not_pad")).predictions
    return seconds, float(np.mean(logits.argmax(axis=1) == held_out["label"]))


def our_epoch(run: Run, train: pd.DataFrame) -> tuple[float, TextClassifier]:
    model = build_model(run, 2, [])
    seconds, _ = timed(lambda: train_model(run, model, train, device="cpu", progress=False), 1)
    return seconds, model


def agreement(work: str, ours: list[float], against: str, theirs: float) -> Row:
    """Whether their figure lies within two deviations of our seeds' mean."""
    distance = (theirs - np.mean(ours)) / np.std(ours, ddof=1)
    outcome = [f"{distance:+.1f} deviations"]
    return [work, spread(ours), against, f"{theirs:.1f}", *outcome]


def rde_agreement(fitted: Outputs, labels: np.ndarray, new: Outputs, truth: np.ndarray) -> Row:
    predictions = new.logits.argmax(axis=1)
    errors = predictions != truth
    fits = [
        RDE(random_state=seed, kernel_width="paper").fit(fitted.features, labels)
        for seed in range(5)
    ]
    ours = [auc_rc(rde.uncertainty(new.features, predictions), errors) for rde in fits]
    kernel_pca, classes = stock_rde(fitted.features.astype(float), labels, gamma=None)
    embedded = kernel_pca.transform(new.features.astype(float))
    scores = np.choose(predictions, [mcd.mahalanobis(embedded) for mcd in classes])
    against = "`KernelPCA` and `MinCovDet`"
    return agreement("RDE's AUC-RC", ours, against, auc_rc(scores, errors))


def measure() -> Iterator[Row]:
    rows = load_dataset("toxigen").train
    train = rows.sample(frac=0.8, random_state=0)
    held_out = rows.drop(train.index)
    truth = held_out["label"].to_numpy()
    # Both sides stay in float32, whatever the processor could do.
    runs = plan_runs(
        "laptop", ["toxigen"], [0, 1, 2], overrides={"epochs": 1, "mixed_precision": False}
    )
    times, accuracies = [], []
    for run in runs:
        seconds, model = our_epoch(run, train)
        outputs = model.predict(held_out["text"].tolist())
        times.append(seconds)
        accuracies.append(100 * np.mean(outputs.logits.argmax(axis=1) == truth))
    fitted = model.predict(train["text"].tolist())
    yield rde_agreement(fitted, train["label"].to_numpy(), outputs, truth)

    for run, against, padding in [
        (runs[0], "Trainer, padded to 128", "max_length"),
        (runs[1], "Trainer, dynamic padding", "do_not_pad"),
    ]:
        theirs, accuracy = stock_epoch(run, train, held_out, padding)
        yield race("fine-tuning", float(np.mean(times)), against, theirs)
        yield agreement("its accuracy, %", accuracies, "the same", 100 * accuracy)
    whole = replace(runs[0].settings, freeze_word_embeddings=False, attention_dropout=True)
    seconds, _ = our_epoch(replace(runs[0], settings=whole), train)
    yield race("nothing frozen, all dropout", seconds, against, theirs)
