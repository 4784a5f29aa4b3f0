"""From texts or scores to logits in the order of the classes: what a classifier starts from."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from huq_utils.triage.scores import ScoreColumns, tune_cutoff
from huq_utils.triage.storage import as_damage

if TYPE_CHECKING:
    from huq_utils.models import TextModel

EMPTY, TRUNCATED, UNREADABLE, NO_SCORE = "empty", "truncated", "unreadable", "no score"


class Outputs(NamedTuple):
    """Scores have no ``features``. A row that lacks its score has a flag, and logits of zero."""

    logits: np.ndarray
    features: np.ndarray
    flags: np.ndarray
    texts: Sequence[str] = ()


@dataclass(frozen=True)
class Predictor:
    """A ``network`` with each class's output in ``order``, or else the ``columns`` of scores.

    ``offset`` is taken off the second of two logits, to move the cut-off between the classes. It is
    None where the largest logit simply wins.
    """

    network: "TextModel | None"
    order: list[int]
    columns: ScoreColumns | None = None
    offset: float | None = None

    def read(
        self, texts: list[str] | None, scores: pd.DataFrame | None, where: Callable[[int], str]
    ) -> Outputs:
        """Whichever of the two this takes. No rows give one made-up row, which has the shapes."""
        if self.columns is None:
            if texts is None or scores is not None:
                raise ValueError("this classifier reads texts (--text), and takes no scores")
            return self.read_texts(texts or [""])
        if scores is None:
            raise ValueError(
                "this classifier was fitted on scores, and needs them: "
                f"--score {','.join(self.columns.names)}"
            )
        if texts is not None and len(texts) != len(scores):
            raise ValueError(f"there are {len(texts)} texts and {len(scores)} rows of scores")
        return self.read_scores(
            scores if len(scores) else pd.DataFrame(0.0, [0], self.columns.names), where
        )

    def read_texts(self, texts: list[str], *, progress: bool = False) -> Outputs:
        assert self.network is not None
        found = self.network.predict(texts, batch_size=None, progress=progress)
        empty = [not text.strip() for text in texts]
        causes = np.array([empty, found.unreadable, found.truncated], dtype=bool)
        flags = np.select(list(causes), np.array([EMPTY, UNREADABLE, TRUNCATED]), "")
        return Outputs(self._shifted(found.logits[:, self.order]), found.features, flags, texts)

    def read_scores(self, scores: pd.DataFrame, where: Callable[[int], str]) -> Outputs:
        assert self.columns is not None
        logits = self._shifted(self.columns.logits(scores, where))
        missing = np.isnan(logits).any(axis=1)
        logits[missing] = 0
        return Outputs(logits, np.empty((len(logits), 0)), np.where(missing, NO_SCORE, ""))

    def tuned(self, outputs: Outputs, labels: np.ndarray) -> tuple[Self, Outputs]:
        """With the cut-off that is best for these rows, if it has one, and their outputs then."""
        if self.offset is None:
            return self, outputs
        change = tune_cutoff(outputs.logits[:, 1] - outputs.logits[:, 0], labels == 1)
        moved = outputs._replace(logits=outputs.logits - [0, change])
        return replace(self, offset=self.offset + change), moved

    def cutoff(self, positive: int) -> float | None:
        """The score above which the class ``positive`` is predicted, on the source's scale."""
        if self.offset is None:
            return None
        margin = self.offset if positive == 1 else -self.offset
        lone = self.columns is not None and len(self.columns.names) == 1
        return self.columns.score_at(margin) if self.columns and lone else float(expit(margin))

    def facts(self) -> dict[str, Any]:
        columns = self.columns and asdict(self.columns)
        return {"output_order": self.order, "score_columns": columns, "offset": self.offset}

    def save(self, folder: Path) -> None:
        if self.network is not None:
            from huq_utils.models import save_model

            save_model(self.network, folder)

    @classmethod
    def load(cls, folder: Path, facts: dict[str, Any], device: str) -> Self:
        if facts.get("score_columns"):
            with as_damage(folder):
                return cls(
                    None,
                    facts["output_order"],
                    ScoreColumns(**facts["score_columns"]),
                    facts["offset"],
                )
        from huq_utils.models import choose_device, load_model

        target = choose_device(device)
        with as_damage(folder):
            network, order = load_model(folder), facts["output_order"]
        return cls(network.to(target), order, None, facts.get("offset"))

    def _shifted(self, logits: np.ndarray) -> np.ndarray:
        return logits.astype(np.float64) - (
            0 if self.offset is None else np.array([0, self.offset])
        )
