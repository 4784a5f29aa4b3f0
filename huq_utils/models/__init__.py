"""Classifiers and their training. Outside the book, only this folder needs torch.

A name's module is imported when the name is first used, so that the word-count models and a
network that was exported to ONNX need none.
"""

import os
from typing import Any

import lazy_loader

from huq_utils.models.extras import needing

# ONNX Runtime's own builds report to Microsoft, unless this is set before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    with needing("train", "Training a model, or taking a finished one,"):
        return _import(name)
