"""The labelled rows of a user's file, as ``fit`` and ``audit`` read them."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.data.user_files import UserTable, as_number, as_score, as_text, label_key
from huq_utils.data.user_files.cells import MISSING, as_items
from huq_utils.triage.groups import as_members, group_flags

_NO_LABEL = MISSING - {"-"} | {"<na>"}  # a dash may be a class, as in + and -
_PLACES_SHOWN = 10


@dataclass(frozen=True)
class Skipped:
    """The places of the rows that were left out, of ``n_rows`` in all. False if there are none."""

    n_rows: int
    unit: str
    no_label: list[int]
    no_score: list[int]

    def __len__(self) -> int:
        return len(self.no_label) + len(self.no_score)

    def __str__(self) -> str:
        reasons = [
            f"{len(places):,} with no {what} ({self._listed(places)})"
            for what, places in (("label", self.no_label), ("score", self.no_score))
            if places
        ]
        were = "was" if len(self) == 1 else "were"
        return f"{len(self):,} of {self.n_rows:,} rows {were} left out: {' and '.join(reasons)}."

    def as_dict(self) -> dict[str, Any]:
        places = {"no_label": self.no_label, "no_score": self.no_score}
        return {"rows": len(self), "unit": self.unit} | places

    def _listed(self, places: list[int]) -> str:
        shown, more = ", ".join(map(str, places[:_PLACES_SHOWN])), len(places) - _PLACES_SHOWN
        return f"{self.unit}{'s' * (len(places) > 1)} {shown}" + f" and {more:,} more" * (more > 0)


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """The rows that have a label and every score. ``scores`` is rows x columns."""

    numbers: list[int]
    labels: list[str]
    texts: list[Any] | None
    scores: np.ndarray
    groups: pd.DataFrame
    skipped: Skipped

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, row: int) -> str:
        return f"{self.skipped.unit} {self.numbers[row]}"


def read_labelled(
    table: UserTable,
    *,
    label: str,
    text: str | None = None,
    scores: Sequence[str] = (),
    groups: Sequence[str] = (),
    convert_text: Callable[[Any], Any] = as_text,
) -> LabelledRows:
    """Read the named columns. Rows with no label or no score are left out, with a warning."""
    numbers, labels, *columns = table.read(
        (label, _remembered(_label_or_none)),
        *((name, as_score) for name in scores),
        *((name, _remembered(as_members)) for name in groups),
        *([] if text is None else [(text, convert_text)]),
    )
    values = np.array(columns[: len(scores)], dtype=float).reshape(len(scores), len(numbers)).T
    absent = _absent_labels(set(labels))
    unlabelled = np.array([each in absent for each in labels])
    kept = ~unlabelled & ~np.isnan(values).any(axis=1)
    places = np.array(numbers)
    skipped = Skipped(
        len(numbers), table.unit, places[unlabelled].tolist(), places[~unlabelled & ~kept].tolist()
    )
    if not kept.any():
        raise ValueError(f"{table.path}: no row is left to use. {skipped}")
    if skipped:
        warnings.warn(str(skipped), stacklevel=2)
        numbers, labels, *columns = (list(compress(c, kept)) for c in (numbers, labels, *columns))
    flags = group_flags(
        dict(zip(groups, columns[len(scores) :], strict=False)),
        len(numbers),
        lambda row: f"{table.unit} {numbers[row]} of {table.path}",
    )
    texts = None if text is None else columns[-1]
    return LabelledRows(numbers, labels, texts, values[kept], flags, skipped)


def _label_or_none(cell: Any) -> str | None:
    items = as_items(cell)
    if any(isinstance(item, dict) for item in items):
        raise ValueError("expected one label")
    if len(items) > 1:
        raise ValueError(
            f"a list of {len(items)} labels, but a row takes one. Make a column for the one that "
            "matters"
        )
    if not items or (key := label_key(items[0])) in _NO_LABEL:
        return None
    # Numbers and booleans get one spelling, whatever the file's format.
    return key if re.fullmatch("-?[0-9]+|true|false", key) else as_text(items[0])


def _absent_labels(labels: set[str | None]) -> set[str | None]:
    """The word None is Python's empty cell beside both of two flags, and otherwise a class."""
    nones = {label for label in labels if label is None or label_key(label) == "none"}
    return nones if labels - nones in ({"0", "1"}, {"false", "true"}) else {None}


def _remembered(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A column of labels has few distinct cells, so each is converted once."""
    cached = lru_cache(maxsize=4096, typed=True)(convert)
    return lambda cell: convert(cell) if type(cell) in (list, dict) else cached(cell)


def shares_as_classes(labels: list[str]) -> list[str]:
    """Raters' shares become 0 and 1, as everywhere else. Any other labels stay."""
    try:
        shares = {label: as_number(label) for label in set(labels)}
    except ValueError:
        return labels
    if set(shares.values()) <= {0, 1} or not all(0 <= share <= 1 for share in shares.values()):
        return labels
    warnings.warn("The labels are shares, so those from 0.5 on are class 1.", stacklevel=2)
    return [str(int(shares[label] >= 0.5)) for label in labels]


def require_label(name: str, labels: Sequence[str]) -> None:
    known = sorted(set(map(label_key, set(labels))))
    if label_key(name) not in known:
        raise ValueError(f"no row has the label {name!r}; there are {known[:20]}")
