"""The options of a classifier, checked before any work starts."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from huq_utils.arrays import require_count
from huq_utils.estimator import Estimator
from huq_utils.models.saving import RUNTIMES
from huq_utils.uncertainty.registry import huq_bases

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_MAX_LENGTH = 128
# Any of these asks for a network that is fine-tuned, or taken as it is.
NETWORK_OPTIONS = ("model", "retrain", "epochs", "learning_rate", "batch_size", "runtime")


@dataclass(repr=False, eq=False)
class Options(Estimator):
    """``SelectiveClassifier`` describes them. None leaves the choice to the source."""

    model: str | Path | None = None
    _: KW_ONLY
    encoder: str | Path | None = None
    combine: bool = False
    holdout: bool = False
    method: str | None = None
    retrain: bool = False
    label_map: Mapping[Any, str] | None = None
    miss_cost: float | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    max_length: int | None = None
    runtime: str | None = None
    seed: int = 0
    device: str = "auto"
    progress: bool = True

    def check(self) -> None:
        huq_bases(self.method or "SR")  # refuses an unknown method
        for name in ("batch_size", "epochs", "max_length"):
            if getattr(self, name) is not None:
                require_count(getattr(self, name), name)
        if self.learning_rate is not None and not 0 < self.learning_rate < 1:
            raise ValueError(f"`learning_rate=` must lie between 0 and 1, got {self.learning_rate}")
        if self.miss_cost is not None and not 0 < self.miss_cost < math.inf:
            raise ValueError(f"`miss_cost=` must be a number above 0, got {self.miss_cost}")
        if self.runtime not in (None, *RUNTIMES):
            known = ", ".join(RUNTIMES)
            raise ValueError(f"`runtime=` must be one of {known}, got {self.runtime!r}")

    def refuse(self, *names: str, since: str) -> None:
        """Raise ``ValueError`` if one of these was given, so that none is ignored in silence."""
        if given := [name for name in names if getattr(self, name)]:
            raise ValueError(f"`{given[0]}=` does not apply, since {since}")
