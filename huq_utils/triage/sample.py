"""The rows given to ``fit``, and their split into parts to fit, to tune and to calibrate on."""

import hashlib
from collections.abc import Iterable, Sized
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from huq_utils.arrays import as_flags, as_groups, as_weights, require_same_rows
from huq_utils.data.same_text import text_key
from huq_utils.data.user_files.cells import as_text, well_formed
from huq_utils.metrics.bounds import thin
from huq_utils.triage.labels import NO_LABEL, Labels, Where

MIN_TEXTS = 10
PARTS = ("fit", "tune", "calibrate")
_FIT, _TUNE, _CALIBRATE = range(3)
# Scores with fewer different values are ratings, whose ties say nothing of copies.
_MANY_VALUES = 50


class Inputs(NamedTuple):
    """What a source reads. ``scale`` is that of the scores, and ``where`` names a row."""

    texts: list[str] | None
    scores: pd.DataFrame | None
    where: Where
    scale: str | None = None

    @classmethod
    def of(cls, texts: Any, scores: Any, where: Where, scale: str | None) -> "Inputs":
        if texts is None and scores is None:
            raise ValueError("give `texts=`, or a system's `scores=`")
        if scale is not None and scores is None:
            raise ValueError("`scale=` goes with `scores=`")
        comments = None if texts is None else as_texts(texts)
        values = None if scores is None else as_scores(scores)
        require_same_rows(texts=comments, scores=values)
        return cls(comments, values, where, scale)

    @property
    def rows(self) -> Sized:
        return self.texts or [] if self.scores is None else self.scores

    @property
    def n_classes(self) -> int | None:
        """How many classes the scores can part."""
        return None if self.scores is None else max(self.scores.shape[1], 2)


@dataclass(frozen=True)
class Sample:
    """Checked rows. ``rows`` has a line for each, indexed by its position among those given.

    Its columns are ``key``, which copies share, ``weight`` and ``train_only``; ``split`` adds a
    flag for each of ``PARTS``, ``uniform`` and ``distinct``. ``name`` is that of the column of
    labels, and ``higher_is`` what the caller says of a larger score.
    """

    inputs: Inputs
    labels: Labels
    groups: pd.DataFrame
    rows: pd.DataFrame
    name: str = ""
    higher_is: str | None = None

    @classmethod
    def of(cls, inputs: Inputs, labels: Labels, groups: Any, weights: Any, train_only: Any) -> Self:
        size = len(labels.numbers)
        names, members = as_groups(pd.DataFrame(index=range(size)) if groups is None else groups)
        chances = as_weights(weights, size)
        extra = np.zeros(size, bool) if train_only is None else as_flags(train_only, "train_only")
        require_same_rows(groups=groups, weights=weights, train_only=train_only, labels=range(size))
        if inputs.texts and not any(map(str.strip, inputs.texts)):
            raise ValueError("`texts=` is empty in every row")
        keys = _copy_keys(inputs.scores) if inputs.texts is None else fingerprints(inputs.texts)
        rows = pd.DataFrame({"key": keys, "weight": chances, "train_only": extra})
        _require_enough(labels, np.arange(size) if inputs.texts is None else keys, ~extra, inputs)
        return cls(inputs, labels, pd.DataFrame(members, columns=list(map(str, names))), rows)

    def part(self, name: str) -> np.ndarray:
        return self.rows[name].to_numpy()

    def take(self, chosen: np.ndarray) -> Self:
        texts, scores, where, scale = self.inputs
        places = np.flatnonzero(chosen)
        inputs = Inputs(
            None if texts is None else list(compress(texts, chosen)),
            None if scores is None else scores[chosen],
            lambda row: where(int(places[row])),
            scale,
        )
        labels = replace(self.labels, numbers=self.labels.numbers[chosen])
        groups, rows = self.groups[chosen], self.rows[chosen]
        return replace(self, inputs=inputs, labels=labels, groups=groups, rows=rows)

    def split(self, shares: tuple[float, ...] | None, seed: int, learnt: np.ndarray) -> Self:
        """The rows that are of use, in ``PARTS`` with about the same mix of classes.

        The ``uniform`` rows are a random sample, repeats included, and so are the calibration rows
        among them. One row of each text is ``distinct``, and its part is the only one to learn from
        that text. With no ``shares``, every row serves in all parts, as cross-validation allows.
        ``learnt`` has the keys of an earlier fit's texts.
        """
        rng, keys, extra = np.random.RandomState(seed), self.part("key"), self.part("train_only")
        # A text belongs to the part that draws one of its rows, picked at random.
        order = np.lexsort((rng.random(len(keys)), extra))
        _, firsts, kinds, copies = np.unique(keys[order], True, True, True)
        kinds, numbers = kinds[order.argsort()], self.labels.numbers
        first, fresh = order[firsts][kinds], ~np.isin(keys, learnt)
        learning = fresh & (numbers != NO_LABEL) & (extra == extra[first])
        # A text that recurs is part of the traffic, even if it was once a training text.
        uniform, drawn = ~extra & (fresh | (copies[kinds] > 1)), np.full(len(keys), _FIT)
        for number in np.unique(numbers):
            rows = rng.permutation(np.flatnonzero((numbers == number) & uniform))
            places = (np.arange(len(rows)) + 0.5) / len(rows)
            drawn[rows] = np.searchsorted(np.cumsum(shares or (0, 0, 1)), places)
        uniform[uniform] = thin(self.part("weight")[uniform], np.random.default_rng(seed))
        parts = {"fit": learning, "tune": learning & ~extra, "calibrate": uniform}
        if shares is not None:
            learning = learning & (drawn != _CALIBRATE)
            parts = {"fit": learning & (drawn[first] == _FIT)}
            parts |= {"tune": learning & (drawn[first] == _TUNE)}
            parts |= {"calibrate": uniform & (drawn == _CALIBRATE)}
        parts |= {"uniform": uniform, "distinct": fresh & (first == np.arange(len(keys)))}
        whole = not parts["fit"].any() or set(numbers[parts["fit"]]) == set(numbers) - {NO_LABEL}
        tunable = not (shares and shares[_TUNE]) or parts["tune"].any()
        if not (whole and tunable and any(numbers[parts["calibrate"] & parts["distinct"]] >= 0)):
            raise ValueError(
                "the rows cannot be split: too many texts stand under more than one label, or a "
                "few rows have nearly all the weight"
            )
        used = parts["fit"] | parts["tune"] | uniform
        return replace(self, rows=self.rows.assign(**parts)).take(used)


def as_texts(texts: Iterable[Any]) -> list[str]:
    if isinstance(texts, str | bytes | pd.DataFrame):
        raise ValueError(f"texts must be a list or a column, not one {type(texts).__name__}")
    return ["" if text is pd.NA else well_formed(as_text(text)) for text in texts]


def as_scores(scores: Any) -> pd.DataFrame:
    """Named columns of floats from a list, an array, a Series or a DataFrame. NaN is no score."""
    try:
        table = pd.DataFrame(scores).astype("Float64").astype(float).rename(columns=str)
    except (TypeError, ValueError) as error:
        raise ValueError(f"scores must be one or more columns of numbers ({error})") from error
    if np.isinf(values := table.to_numpy()).any():
        if np.nanmax(values) > 1e-3:
            raise ValueError("scores must be finite, except for -inf among log-probabilities")
        table = table.clip(lower=np.log(np.finfo(float).tiny))
    return table if table.shape[1] else pd.DataFrame({"0": np.empty(0)})


def fingerprints(texts: Iterable[str]) -> np.ndarray:
    """64 bits for each text, which the same text shares."""
    digests = (hashlib.sha256(text_key(text).encode()).digest()[:8] for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<i8")


def _copy_keys(scores: Any) -> np.ndarray:
    """Equal scores show copies, unless rounding, clipping or saturation explains the tie.

    Those leave a value at an end of the range, or with a neighbour one step of the grid away.
    """
    telling = np.zeros(len(scores), bool)
    for column in scores.to_numpy().T:
        values, places = np.unique(column, return_inverse=True)
        if len(values) >= _MANY_VALUES:
            gaps = np.diff(values)
            step = np.maximum(gaps.min(), 8 * np.finfo(np.float32).eps * np.abs(values))
            telling |= (np.minimum(np.r_[0, gaps], np.r_[gaps, 0]) > 1.5 * step)[places]
    equal = pd.factorize(pd.util.hash_pandas_object(scores, index=False))[0]
    return np.where(telling, equal, -1 - np.arange(len(scores)))


def _require_enough(labels: Labels, keys: np.ndarray, counted: np.ndarray, inputs: Inputs) -> None:
    rows = [labels.numbers == number for number in range(len(labels.classes))]
    found = {name: own for name, own in zip(labels.classes, rows, strict=True) if own.any()}
    if len(found) < 2:
        raise ValueError(f"the labels need two classes or more, but are only {list(found)}")
    sizes = {name: len(np.unique(keys[own & counted])) for name, own in found.items()}
    if small := sorted((name for name in sizes if sizes[name] < MIN_TEXTS), key=sizes.__getitem__):
        named = [
            f"{str(name)[:40]!r} has {sizes[name]} (first at {inputs.where(found[name].argmax())})"
            for name in small[:5]
        ]
        if not sizes[small[0]]:
            raise ValueError(
                f"only rows that train have the label {str(small[0])[:40]!r}, first at "
                f"{inputs.where(found[small[0]].argmax())}. Spell the labels as in the sample."
            )
        more = f", and {len(small) - 5} more classes have too few" if len(small) > 5 else ""
        unit = "rows" if inputs.texts is None else "different texts"
        raise ValueError(
            f"each class needs {MIN_TEXTS} {unit}, but {', '.join(named)}{more}. Correct the "
            "label, or add rows."
        )
