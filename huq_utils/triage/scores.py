"""Any system's scores in the place of a network's logits, and the cut-off between two classes."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from huq_utils.data.user_files import label_key
from huq_utils.triage.labelled import Labelled, match_classes

# A probability of exactly 0 or 1 has no logit.
_MARGIN = 1e-12


@dataclass(frozen=True)
class ScoreColumns:
    """A column that grows with the class ``order[0]`` of two, or each class's in ``order``.

    ``spread`` is None for probabilities. Other scores are divided by it, and taken as logits.
    """

    names: list[str]
    order: list[int]
    spread: float | None

    @classmethod
    def of(
        cls, scores: pd.DataFrame, rows: Labelled, label_map: Mapping[Any, str] | None
    ) -> tuple[Self, Labelled]:
        """The columns, and ``rows`` with any class that only a column names."""
        names, values = list(scores), scores.to_numpy()
        if np.isnan(values).any():
            raise ValueError(
                f"{rows.where(int(np.isnan(values).any(axis=1).argmax()))} has no score"
            )
        spread = None if _are_probabilities(values, rows.where) else 1.0
        if len(names) > 1:
            if spread is None and np.median(np.abs(values.sum(axis=1) - 1)) > 0.1:
                warnings.warn(
                    f"The scores in {', '.join(names)} do not add up to 1, yet each is taken as "
                    "one class's. If they are a multi-label system's, give only the one that "
                    "your labels are about.",
                    stacklevel=2,
                )
            outputs = _class_names(names)
            by_column = {
                label_key(name): output for name, output in zip(names, outputs, strict=True)
            }
            pairs = {k: by_column.get(label_key(v), v) for k, v in (label_map or {}).items()}
            order = match_classes(rows.classes, outputs, pairs, advice="--label-map LABEL=COLUMN")
            rows, order = rows.with_other_classes(outputs, order)
            return cls(names, order, spread), rows
        if len(rows.classes) > 2:
            raise ValueError(
                f"one score can part two classes, but the labels are {rows.classes[:20]}. Give a "
                "column for each, as in --score p_a,p_b,p_c."
            )
        positive = rows.require_positive("that a high score stands for")
        return cls(names, [positive], spread and (float(values.std()) or 1.0)), rows

    def logits(self, scores: pd.DataFrame, where: Callable[[int], str]) -> np.ndarray:
        """Rows x classes, with NaN in a row that lacks a score."""
        values = scores.to_numpy()[:, self._positions(list(scores))]
        if self.spread is not None:
            values = values / self.spread
        elif (outside := _outside(values)).any():
            raise ValueError(
                f"{where(int(outside.any(axis=1).argmax()))} has the score {values[outside][0]:g}, "
                "but the labelled rows' scores lay between 0 and 1. Are these from the same system?"
            )
        elif len(self.names) == 1:
            values = logit(values.clip(_MARGIN, 1 - _MARGIN))
        else:
            values = np.log(values.clip(_MARGIN))
        return values * np.eye(2)[self.order] if len(self.names) == 1 else values[:, self.order]

    def score_at(self, margin: float) -> float:
        """The lone score whose logit is ``margin``."""
        return float(expit(margin)) if self.spread is None else margin * self.spread

    def _positions(self, given: list[str]) -> list[int]:
        """Where each of ``names`` is among the columns ``given``."""
        if len(given) == len(self.names) == 1:
            return [0]
        ours, theirs = (list(map(label_key, _class_names(n))) for n in (self.names, given))
        if sorted(ours) != sorted(theirs):
            raise ValueError(f"the classifier was fitted on the scores {self.names}, not {given}")
        return [theirs.index(name) for name in ours]


def as_scores(scores: Any) -> pd.DataFrame:
    """Named columns of floats from a list, an array, a Series or a DataFrame. NaN is no score."""
    try:
        table = pd.DataFrame(scores).astype("Float64").astype(float).rename(columns=str)
    except (TypeError, ValueError) as error:
        raise ValueError(f"scores must be one or more columns of numbers ({error})") from error
    if np.isinf(table.to_numpy()).any():
        raise ValueError("scores must be finite")
    return table if table.shape[1] else pd.DataFrame({"0": np.empty(0)})


def tune_cutoff(margins: np.ndarray, above: np.ndarray) -> float:
    """The cut-off with the fewest errors, if the rows flagged in ``above`` belong over it.

    It lies halfway between two different margins. Of several as good it is the middle one.

    >>> tune_cutoff(np.array([-5.0, -4.0, -2.0, 1.0]), np.array([False, False, True, True]))
    -3.0
    """
    values, places = np.unique(margins, return_inverse=True)
    # Each row that the cut-off passes becomes wrong if it belongs above, and right if not.
    errors = np.r_[0, np.bincount(places, np.where(above, 1, -1)).cumsum()]
    cutoffs = np.r_[values[0] - 1, (values[:-1] + values[1:]) / 2, values[-1] + 1]
    best = cutoffs[errors == errors.min()]
    return float(best[len(best) // 2])


def _outside(values: np.ndarray) -> np.ndarray:
    return (values < 0) | (values > 1 + 1e-6)


def _are_probabilities(values: np.ndarray, where: Callable[[int], str]) -> bool:
    """Raises ``ValueError`` if they are but for a code, such as -1 for a row that failed."""
    outside = _outside(values)
    if 0 < len(np.unique(values[outside])) <= 2 and len(np.unique(values[~outside])) > 10:
        raise ValueError(
            f"{where(int(outside.any(axis=1).argmax()))} has the score {values[outside][0]:g}, "
            "among scores that look like probabilities. If it stands for no score, empty such "
            f"cells (there are {outside.sum():,})."
        )
    return not outside.any()


def _class_names(columns: Sequence[str]) -> list[str]:
    """Without what all the names start or end with.

    >>> _class_names(["p_spam", "p_sport"]), _class_names(["ok score", "rude score"])
    (['spam', 'sport'], ['ok', 'rude'])
    """
    parts = [re.split(r"(?<=[\W_])|(?=[\W_])", name) for name in columns]
    for end in (0, -1):
        while min(map(len, parts)) > 1 and len({part[end].casefold() for part in parts}) == 1:
            for part in parts:
                del part[end]
    return ["".join(part) for part in parts]
