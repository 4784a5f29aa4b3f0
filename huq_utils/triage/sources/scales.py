"""Which scale a system's scores are on, so that none is read as if it were on another."""

import warnings
from collections.abc import Callable
from enum import StrEnum

import numpy as np

# fastText prints probabilities up to 1.00001.
_ROUNDING = 1e-3
# Scores from 0 to this are more likely ratings than percentages.
_HIGHEST_RATING = 10
# A useless system's AUC is near 0.5. One this far under it was given the other class's score.
_REVERSED_AUC = 0.35
# So many rows with no probability under one half are no ordinary sample.
_MANY_ROWS = 20


class Side(StrEnum):
    """What a larger score means."""

    TOXIC = "toxic"
    HARMLESS = "harmless"

    @property
    def sign(self) -> int:
        return 1 if self is Side.TOXIC else -1


class Scale(StrEnum):
    """``LOGIT`` stands for any other number that grows with a class."""

    PROBABILITY = "probability"
    LOG_PROBABILITY = "log-probability"
    PERCENT = "percent"
    LOGIT = "logit"

    @property
    def midpoint(self) -> float:
        return _SCALES[self][1]

    @property
    def described(self) -> str:
        return _SCALES[self][3]

    def excludes(self, scores: np.ndarray) -> np.ndarray:
        """Flags the scores that cannot be on this scale. NaN is not flagged."""
        low, _, high, _ = _SCALES[self]
        return (scores < low) | (scores > high + _ROUNDING)

    def require(self, scores: np.ndarray, where: Callable[[int], str]) -> None:
        """Raise ``ValueError`` for a score off this scale; ``where`` names a row by position."""
        if (outside := self.excludes(scores)).any():
            raise ValueError(
                f"{where(int(np.argwhere(outside)[0, 0]))} has the score {scores[outside][0]:g}, "
                f"but the scale is that of {self.described}. Are the scores from the same "
                "system? If so, name their scale with `scale=`."
            )

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The scores from 0 to 1, on any scale but that of logits."""
        if self is Scale.LOG_PROBABILITY:
            return np.exp(scores).clip(0, 1)
        return (scores / _SCALES[self][2]).clip(0, 1)


# Each scale's lowest score, the one that stands for one half, its highest, and its description.
_SCALES = {
    Scale.PROBABILITY: (0, 0.5, 1, "probabilities, from 0 to 1"),
    Scale.LOG_PROBABILITY: (-np.inf, float(np.log(0.5)), 0, "log-probabilities, up to 0"),
    Scale.PERCENT: (0, 50.0, 100, "percentages, from 0 to 100"),
    Scale.LOGIT: (-np.inf, 0.0, np.inf, "logits, or numbers with no fixed range"),
}


def find_scale(scores: np.ndarray, where: Callable[[int], str] = "row {}".format) -> Scale:
    """The narrowest scale that holds the scores, which are rows or rows x columns.

    Raises ``ValueError`` for a code among them, such as -1 for a failure, and for what looks like
    the confidence in whichever class was predicted.

    >>> [str(find_scale(np.array(s))) for s in ([0, 1.00001], [-6, -0.1], [3, 58], [-2, 3])]
    ['probability', 'log-probability', 'percent', 'logit']
    """
    if (codes := np.isin(scores, _codes(scores))).any():
        raise ValueError(
            f"{where(int(np.argwhere(codes)[0, 0]))} has the score {scores[codes][0]:g}, which is "
            "unlike all the others. If it stands for no score, empty such cells (there are "
            f"{codes.sum():,}). Otherwise name the scale with `scale=`."
        )
    scale = next(scale for scale in Scale if not scale.excludes(scores).any())
    if scale is Scale.LOGIT or (scale is Scale.PERCENT and scores.max() <= _HIGHEST_RATING):
        return Scale.LOGIT
    # Of three classes, the predicted one has at least a third.
    least, low = np.quantile(scale.probabilities(scores), [0, 0.1])
    if len(scores) == scores.size >= _MANY_ROWS and least >= 1 / 3 and low >= 0.5:
        raise ValueError(
            "nearly every score stands for a probability of 0.5 or more, as does the confidence in "
            "the predicted label, which a transformers pipeline returns. Give the toxic class's "
            "probability: the score where that label was predicted, and one minus it elsewhere. "
            "If that is what these are, name their scale with `scale=`."
        )
    return scale


def require_direction(toxic: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> None:
    """Raise ``ValueError`` if the scores plainly fall as toxicity grows."""
    from sklearn.metrics import roc_auc_score

    if toxic.all() or not toxic.any():
        return
    auc = roc_auc_score(toxic, scores, sample_weight=weights)
    said = (
        f"Harmless rows score higher than toxic ones, with an AUC of {auc:.2f}. If this is the "
        "score of the harmless class, add `higher_is='harmless'`. If the system really does worse "
        "than chance, add `higher_is='toxic'`."
    )
    if auc < _REVERSED_AUC:
        raise ValueError(said)
    if auc < 0.5:
        warnings.warn(said, stacklevel=2)


def looks_like_code(scores: np.ndarray, low: float, high: float) -> np.ndarray:
    """Flags the whole numbers that scores from ``low`` to ``high`` would not come near."""
    reach = 2 * (high - low)
    apart = ((scores < 0) & (low >= 0)) | (scores < low - reach) | (scores > high + reach)
    return apart & (scores == np.round(scores))


def _codes(scores: np.ndarray) -> np.ndarray:
    """Up to two values that do not belong with the others, and that most rows do not have."""
    values = np.unique(scores)
    outside = Scale.PROBABILITY.excludes(values)
    if outside.sum() <= 2 and np.sum(~outside) > 10:
        return values[outside]
    # Log-probabilities have floors such as -9999, and ratings may run from -2 to 2.
    if values[-1] > 0 and not (len(values) > 3 and np.array_equal(values, -values[::-1])):
        for start, stop in [(2, None), (1, -1), (1, None), (0, -1)]:
            rest = values[start:stop]
            ends, enough = np.setdiff1d(values, rest), len(rest) > 2 or rest.tolist() == [0, 1]
            if enough and looks_like_code(ends, rest[0], rest[-1]).all():
                return ends if np.isin(scores, ends).mean() < 0.5 else values[:0]
    return values[:0]
