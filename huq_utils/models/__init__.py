"""Classifiers and their training. Outside the book, only this folder needs torch.

A name's module is imported when the name is first used, so that the word-count models and a
network that was exported to ONNX need none.
"""

import os
from importlib import import_module
from typing import Any

from huq_utils.models.extras import needing

# ONNX Runtime's own builds report to Microsoft, unless this is set before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_MODULES = {
    "FinishedClassifier": "finished",
    "ModelUnavailableError": "extras",
    "SelectiveNet": "selective_net",
    "TINY": "encoders",
    "TextClassifier": "classifier",
    "TfidfBaseline": "baseline",
    "WordModel": "words",
    "check_model": "checks",
    "choose_device": "devices",
    "count_terms": "words",
    "describe_device": "devices",
    "fine_tune": "training",
    "load_embedder": "embedding",
    "load_encoder": "encoders",
    "load_model": "saving",
    "model_digest": "encoders",
    "read_head": "finished",
    "save_model": "saving",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needing("train", "Training a model, or taking a finished one,"):
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
