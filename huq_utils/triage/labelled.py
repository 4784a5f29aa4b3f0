"""From a user's labels to classes, and from their rows to three parts that share no text."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from huq_utils.arrays import as_groups
from huq_utils.data import text_key
from huq_utils.data.user_files import as_text, label_key
from huq_utils.data.user_files.cells import well_formed

PARTS = ("fit", "tune", "calibrate")
# A finished classifier needs rows only for its densities, which leaves more for the guarantee.
TRAINING_SHARES, FINISHED_SHARES = (0.6, 0.15, 0.25), (0.4, 0.2, 0.4)
# With scores, or with a saved classifier, nothing is left to fit.
CALIBRATING_SHARES = (0.0, 0.3, 0.7)
MIN_TEXTS = 10


@dataclass(frozen=True)
class Labelled:
    """Checked rows. ``numbers`` and ``positive``, the toxic class, are positions in ``classes``.

    ``name`` is that of the column of labels, and ``where`` names a row by its position.
    """

    texts: list[str] | None
    classes: list[Any]
    numbers: np.ndarray
    positive: int | None
    groups: pd.DataFrame
    name: str
    where: Callable[[int], str]

    @classmethod
    def of(
        cls,
        texts: Iterable[str] | None,
        labels: Iterable[Any],
        *,
        positive: Any,
        groups: pd.DataFrame | None,
        where: Callable[[int], str],
    ) -> Self:
        comments, given = None if texts is None else as_texts(texts), list(labels)
        if comments is not None and len(comments) != len(given):
            raise ValueError(f"there are {len(comments)} texts and {len(given)} labels")
        names, members = as_groups(
            pd.DataFrame(index=range(len(given))) if groups is None else groups
        )
        if len(members) != len(given):
            raise ValueError(f"there are {len(members)} rows of groups and {len(given)} labels")
        classes, numbers = find_classes(given, comments, where)
        toxic = usual_positive(classes) if positive is None else class_number(classes, positive)
        flags = pd.DataFrame(members, columns=list(map(str, names)))
        return cls(
            comments, classes, numbers, toxic, flags, as_text(getattr(labels, "name", "")), where
        )

    def require_positive(self, purpose: str) -> int:
        if self.positive is None:
            raise ValueError(f"say with --positive which of {self.classes} is the label {purpose}")
        return self.positive

    def with_other_classes(self, names: Sequence[str], order: list[int]) -> tuple[Self, list[int]]:
        """With a class for each of a model's outputs, and each class's output.

        No row has such a label, so to predict it is always an error.
        """
        taken = set(map(label_key, self.classes))
        others = [output for output in range(len(names)) if output not in order]
        added = [names[n] + " (other)" * (label_key(names[n]) in taken) for n in others]
        return replace(self, classes=self.classes + added), order + others

    def with_classes(self, classes: list[Any], order: list[int], positive: int | None) -> Self:
        """Numbered by ``classes``, where ``order`` says that each present class is."""
        positive = positive if self.positive is None else order[self.positive]
        return replace(
            self, classes=classes, numbers=np.array(order)[self.numbers], positive=positive
        )

    def split(
        self, shares: Sequence[float], seed: int, among: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """The positions of the rows in each part, of all or of those at the positions ``among``."""
        among = np.arange(len(self.numbers)) if among is None else among
        texts = None if self.texts is None else self.texts_at(among)
        parts = split_rows(texts, self.numbers[among], shares, seed)
        rows = {name: among[chosen] for name, chosen in parts.items()}
        all_in_fit = not shares[0] or set(self.numbers[rows["fit"]]) == set(self.numbers)
        if not (all_in_fit and len(rows["tune"]) and len(rows["calibrate"])):
            raise ValueError("too many texts stand under more than one label to split the rows")
        return rows

    def texts_at(self, rows: np.ndarray) -> list[str]:
        assert self.texts is not None
        return [self.texts[row] for row in rows]


def as_texts(texts: Iterable[Any]) -> list[str]:
    if isinstance(texts, str | bytes | pd.DataFrame):
        raise ValueError(
            f"texts must be a list or a column of texts, not one {type(texts).__name__}"
        )
    return ["" if text is pd.NA else well_formed(as_text(text)) for text in texts]


def fingerprints(texts: Iterable[str]) -> np.ndarray:
    """64 bits for each text, which the same text shares."""
    digests = (hashlib.sha256(text_key(text).encode()).digest()[:8] for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<i8")


def class_number(classes: Sequence[Any], name: Any) -> int:
    keys = list(map(label_key, classes))
    if label_key(name) not in keys:
        raise ValueError(f"there is no class {name!r}, only {classes}")
    return keys.index(label_key(name))


def usual_positive(classes: Sequence[Any]) -> int | None:
    """Of two classes, the one with a name that commonly means toxic."""
    usual = [
        n for n, name in enumerate(classes) if label_key(name) in ("1", "true", "yes", "toxic")
    ]
    return usual[0] if len(classes) == 2 and len(usual) == 1 else None


def find_classes(
    labels: Sequence[Any], texts: Sequence[str] | None, where: Callable[[int], str]
) -> tuple[list[Any], np.ndarray]:
    """Each class in its commonest spelling, and each row's class number.

    ``where`` names a row by its position, for errors.
    """
    rows, key_of = defaultdict(list), lru_cache(typed=True)(_key)
    for row, label in enumerate(labels):
        if isinstance(label, (list, dict, set, np.ndarray)):
            raise ValueError(f"{where(row)} has the label {label!r}; a text takes one class")
        if not (key := key_of(label)):
            raise ValueError(f"{where(row)} has no label. Give it one, or remove it.")
        rows[key].append(row)
    if len(rows) < 2:
        raise ValueError(f"the labels need two classes or more, but are only {list(rows)}")
    sizes = {key: _count_different(texts, rows[key]) for key in rows}
    if small := sorted((key for key in rows if sizes[key] < MIN_TEXTS), key=sizes.__getitem__):
        named = [
            f"{key[:40]!r} has {sizes[key]} (first at {where(rows[key][0])})" for key in small[:5]
        ]
        more = f", and {len(small) - 5} more classes have too few" if len(small) > 5 else ""
        raise ValueError(
            f"each class needs {MIN_TEXTS} {'rows' if texts is None else 'different texts'}, but "
            f"{', '.join(named)}{more}. Correct the label, or add rows."
        )
    classes, numbers = [], np.empty(len(labels), dtype=np.int64)
    for number, key in enumerate(sorted(rows, key=lambda k: (len(k) * k.isdigit(), k))):
        spellings = Counter(labels[row] for row in rows[key])
        classes.append(_plain(spellings.most_common(1)[0][0]))
        numbers[rows[key]] = number
    return classes, numbers


def match_classes(
    classes: Sequence[Any],
    model_names: Sequence[str],
    label_map: Mapping[Any, str] | None,
    *,
    advice: str = "--label-map LABEL=CLASS, or fit a new head with --retrain",
) -> list[int]:
    """The model's output for each class: by name, or else by number if all labels are numbers.

    The model may have more classes. Numbers then count only if they were asked for, or are all the
    names that it has: 0 and 1 are seldom the first two of negative, neutral and positive.
    """
    renamed = {label_key(ours): label_key(theirs) for ours, theirs in (label_map or {}).items()}
    keys = [renamed.get(label_key(name), label_key(name)) for name in classes]
    choices = [list(map(label_key, model_names))]
    unnamed = all(re.fullmatch(r"label_\d+", name) for name in choices[0])
    if len(keys) == len(model_names) or unnamed or len(renamed) >= len(keys):
        choices.append([str(number) for number in range(len(model_names))])
    for names in choices:
        if len(set(keys)) == len(keys) and set(keys) <= set(names):
            return [names.index(key) for key in keys]
    raise ValueError(
        f"the labels {list(classes)} do not match the model's classes {list(model_names)}. Pair "
        f"them with {advice}."
    )


def split_rows(
    texts: Sequence[str] | None, numbers: np.ndarray, shares: Sequence[float], seed: int
) -> dict[str, np.ndarray]:
    """The rows of each of ``PARTS``, with about the same mix of classes.

    Texts that differ only in case, spacing or punctuation go to one part. Outside ``fit`` only one
    of them is used, since copies are not fresh evidence.
    """
    text_numbers = np.arange(len(numbers))
    if texts is not None:
        text_numbers, _ = pd.factorize(np.array(list(map(text_key, texts)), dtype=object))
    shuffled = np.random.RandomState(seed).permutation(len(numbers))
    _, first = np.unique(text_numbers[shuffled], return_index=True)
    chosen = shuffled[np.sort(first)]
    part_of_text = np.empty(len(chosen), dtype=np.int64)
    for number in np.unique(numbers):
        rows = chosen[numbers[chosen] == number]
        places = (np.arange(len(rows)) + 0.5) / max(len(rows), 1)
        part_of_text[text_numbers[rows]] = np.searchsorted(np.cumsum(shares), places)
    parts = part_of_text[text_numbers]
    counted = np.isin(np.arange(len(numbers)), chosen) | (parts == 0)
    return {name: np.flatnonzero(counted & (parts == part)) for part, name in enumerate(PARTS)}


def _key(label: Any) -> str:
    return "" if pd.isna(label) is True else label_key(label)


def _count_different(texts: Sequence[str] | None, rows: list[int]) -> int:
    """How many different texts the rows have, counted no further than is needed."""
    seen: set[str | int] = set()
    for row in rows:
        seen.add(row if texts is None else text_key(texts[row]))
        if len(seen) == MIN_TEXTS:
            break
    return len(seen)


def _plain(label: Any) -> Any:
    """A value that JSON can store."""
    value = label.item() if isinstance(label, np.generic) else label
    return value if isinstance(value, int | float) else " ".join(as_text(value).split())
