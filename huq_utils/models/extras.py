"""What a machine may lack: one of the package's optional extras, or a pretrained model."""

from collections.abc import Iterator
from contextlib import contextmanager

_PACKAGES = {
    "train": "torch transformers sentencepiece protobuf onnx onnxruntime onnxscript optuna",
    "slurm": "submitit",
    "onnx": 'huggingface-hub onnxruntime "tokenizers<1"',
}


class ModelUnavailableError(OSError):
    """A model is in no local folder or cache, and could not be downloaded."""


@contextmanager
def needing(extra: str, purpose: str, advice: str = "") -> Iterator[None]:
    """Turn a failed import into a message that ``purpose`` needs the packages of ``extra``."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs the package's [{extra}] extra, and {error.name} is missing. "
            f"To add it: pip install {_PACKAGES[extra]} (in a notebook, %pip install, and then "
            f"restart the kernel). {advice}".strip()
        ) from error
