"""The fine-tuning loop."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from huq_utils.models.checkpoint import Checkpoint
from huq_utils.models.classifier import TextClassifier
from huq_utils.models.devices import autocast, choose_device, half_precision

WARM_UP_SHARE = 0.1
# Rows are sorted by length within this many batches: little padding, yet new batches each epoch.
_SORTING_WINDOW = 50


def fine_tune(
    model: TextClassifier,
    texts: Sequence[str],
    labels: ArrayLike,
    *,
    epochs: int = 3,
    learning_rate: float = 1e-4,
    batch_size: int = 32,
    weight_decay: float = 0.0,
    class_weights: bool = False,
    freeze_word_embeddings: bool = False,
    group_by_length: bool = True,
    mixed_precision: bool = True,
    seed: int = 0,
    device: str = "auto",
    checkpoint: Path | None = None,
    progress: bool = True,
    after_epoch: Callable[[dict[str, Any]], None] = lambda epoch: None,
    observe: Callable[[int], dict[str, Any]] = lambda number: {},
) -> list[dict[str, Any]]:
    """Train ``model`` in place: AdamW, 10% warm-up, linear decay, gradients clipped at 1.

    ``labels`` are class numbers. ``class_weights`` gives each class the same total weight.
    ``mixed_precision`` multiplies in 16 bits where the device is built for it.
    With ``checkpoint`` the state is saved after every epoch, and the same call resumes from
    it; on a CPU the result is that of an unbroken run. ``after_epoch`` is called with each
    epoch's entry, restored ones too, and may raise to stop the training. ``observe`` is called
    with an epoch's number while the model is as that epoch left it, before it is saved; what it
    returns is added to the entry.

    Returns one entry per epoch: ``epoch``, ``loss``, ``validation_accuracy`` (None unless
    observed), and the training steps' ``precision``, ``tokens``, ``seconds`` and ``cpu_seconds``.
    """
    tokens, _ = model.tokenize(texts)
    classes = np.array(labels, np.int64)
    lengths = np.array([len(ids) for ids in tokens])

    target = choose_device(device)
    model.to(target)
    model.encoder.get_input_embeddings().requires_grad_(not freeze_word_embeddings)
    counts = np.bincount(classes, minlength=model.n_classes)
    balanced = len(classes) / (np.count_nonzero(counts) * np.maximum(counts, 1))
    weights = torch.tensor(balanced if class_weights else np.ones(len(counts))).float().to(target)
    optimizer = _adamw(model, weight_decay, target)
    # The first DeBERTa masks its attention with float32's lowest number, too low for 16 bits.
    halve = mixed_precision and model.encoder.config.model_type != "deberta"
    precision = half_precision(target) if halve else None
    scaler = torch.amp.GradScaler(target.type, enabled=precision == torch.float16)

    saved = None
    if checkpoint is not None:
        recipe = [epochs, learning_rate, batch_size, weight_decay, class_weights, seed]
        recipe += [freeze_word_embeddings, group_by_length, mixed_precision]
        run = [recipe, _architecture(model), tokens, classes.tolist()]
        fingerprint = hashlib.sha256(json.dumps(run).encode()).hexdigest()
        saved = Checkpoint(Path(checkpoint), fingerprint, model, optimizer, scaler)
    history = saved.restore() if saved else []
    for restored in history:
        after_epoch(restored)

    for epoch in range(len(history), epochs):
        # Seeding each epoch afresh lets a run resume with no saved random state.
        rng = np.random.default_rng([seed, epoch])
        batches = make_batches(lengths, batch_size, rng, group_by_length=group_by_length)
        torch.manual_seed(int(rng.integers(2**31)))
        started, cpu_started = time.perf_counter(), time.process_time()
        total_loss = torch.zeros((), device=target)
        model.train()
        steps = tqdm(batches, desc=f"epoch {epoch + 1}/{epochs}") if progress else batches
        for step, rows in enumerate(steps, start=epoch * len(batches)):
            for group in optimizer.param_groups:
                group["lr"] = learning_rate * rate_share(step, epochs * len(batches))
            with autocast(target, precision):
                batch_labels = torch.from_numpy(classes[rows]).to(target)
                loss = model.loss([tokens[row] for row in rows], batch_labels, weights)
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
            total_loss += loss.detach() * len(rows)

        summary = {
            "epoch": epoch + 1,
            "loss": total_loss.item() / len(classes),
            "validation_accuracy": None,
            "precision": str(precision or torch.float32).removeprefix("torch."),
            "tokens": int(lengths.sum()),
            "seconds": time.perf_counter() - started,
            "cpu_seconds": time.process_time() - cpu_started,
        }
        if not total_loss.isfinite():
            raise FloatingPointError(
                f"The loss of epoch {epoch + 1} is not finite; try a learning_rate "
                f"below {learning_rate}"
            )
        summary |= observe(epoch + 1)
        history.append(summary)
        if saved:
            saved.save(history, finished=epoch + 1 == epochs)
        after_epoch(summary)
    model.eval()
    return history


def make_batches(
    lengths: np.ndarray, batch_size: int, rng: np.random.Generator, *, group_by_length: bool = True
) -> list[np.ndarray]:
    """Row numbers for one epoch, in batches of nearly equal size, at most ``batch_size``."""
    batches = np.array_split(rng.permutation(len(lengths)), math.ceil(len(lengths) / batch_size))
    if not group_by_length:
        return batches
    grouped = []
    for start in range(0, len(batches), _SORTING_WINDOW):
        window = batches[start : start + _SORTING_WINDOW]
        rows = np.concatenate(window)
        grouped += np.array_split(rows[np.argsort(lengths[rows], kind="stable")], len(window))
    return [grouped[index] for index in rng.permutation(len(grouped))]


def rate_share(step: int, total_steps: int) -> float:
    """The share of the peak learning rate at a step: a line up, then a line down."""
    warm_up = math.ceil(WARM_UP_SHARE * total_steps)
    if step < warm_up:
        return (step + 1) / warm_up
    return (total_steps - step) / (total_steps - warm_up)


def _adamw(model: TextClassifier, decay: float, device: torch.device) -> torch.optim.Optimizer:
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in trained if p.ndim > 1], "weight_decay": decay},
        {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, fused=device.type != "mps")


def _architecture(model: TextClassifier) -> list[Any]:
    shapes = {name: list(value.shape) for name, value in model.state_dict().items()}
    return [model.encoder.config.name_or_path, model.revision, shapes]
