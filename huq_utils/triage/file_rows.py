"""The labelled rows of a user's file, as ``fit``, ``check`` and ``audit`` read them."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.data.user_files.cells import as_flag, as_score, as_text, label_key
from huq_utils.data.user_files.reading import UserTable
from huq_utils.triage.group_columns import as_members, group_flags
from huq_utils.triage.label_column import as_classes, as_label, placeholders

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
class FileRows:
    """The rows that are in use, with their line or row ``numbers``.

    ``scores`` is rows x columns, and ``positive`` is the toxic class, if it was named.
    """

    path: Path
    numbers: list[int]
    labels: list[Any]
    positive: str | None
    texts: list[Any] | None
    scores: np.ndarray
    groups: pd.DataFrame
    weights: np.ndarray | None
    skipped: Skipped

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, row: int) -> str:
        return f"{self.skipped.unit} {self.numbers[row]}"

    def where_in_file(self, row: int) -> str:
        return f"{self.where(row)} of {self.path}"

    def cells(self, table: UserTable, name: str, convert: Callable[[Any], Any]) -> np.ndarray:
        """These rows' cells in another column of their table."""
        numbers, cells = table.read((name, convert))
        return np.array(cells, dtype=object)[np.isin(numbers, self.numbers)]

    def toxic(self) -> np.ndarray:
        """Which rows have the toxic class. If none was named, the labels must be flags."""
        keys = {label: label_key(label) for label in dict.fromkeys(self.labels) if label}
        if self.positive is None:
            flags = {label: self._flag(label) for label in keys}
            return np.array([flags.get(label, False) for label in self.labels])
        classes = list(map(keys.get, self.labels))
        harmless = Counter(filter(None, classes))
        del harmless[label_key(self.positive)]
        if len(harmless) > 1:
            named = (
                f"{key[:60]!r} ({count:,}, first at {self.where(classes.index(key))})"
                for key, count in harmless.most_common()[::-1][:_PLACES_SHOWN]
            )
            warnings.warn(
                f"All these labels count as harmless: {', '.join(named)}. If one is toxic, add "
                "another --positive for it.",
                stacklevel=2,
            )
        return np.array([key is not None and key not in harmless for key in classes])

    def _flag(self, label: str) -> bool:
        try:
            return as_flag(label)
        except ValueError as error:
            raise ValueError(
                f"{self.path}: {self.where(self.labels.index(label))}: the label is "
                f"{label[:60]!r}, {error}. If labels are names, give each toxic one as --positive. "
                "If this one means that a row has no label, empty such cells"
            ) from None


def read_labelled(
    table: UserTable,
    *,
    label: str,
    text: str | None = None,
    scores: Sequence[str] = (),
    groups: Sequence[str] = (),
    weight: str | None = None,
    positive: Sequence[str] = (),
    keep_unlabelled: bool = False,
    convert_text: Callable[[Any], Any] = as_text,
) -> FileRows:
    """Read the named columns. Rows with no label or no score are left out, with a warning.

    With a ``weight``, every labelled row needs a positive one. A row with neither a label nor a
    weight was not picked for labelling, and is passed over without a warning.
    ``keep_unlabelled`` keeps the other rows that lack only a label, with None in its place.
    """
    numeric = [*scores, *filter(None, [weight])]
    numbers, labels, *columns = table.read(
        (label, _remembered(as_label)),
        *((name, as_score) for name in numeric),
        *((name, _remembered(as_members)) for name in groups),
        *([] if text is None else [(text, convert_text)]),
    )
    values = np.array(columns[: len(numeric)], dtype=float).reshape(len(numeric), len(numbers)).T
    two_classes = (bool(positive) or len(scores) in (1, 2)) and "-1" not in positive
    absent = {None, *placeholders(set(labels) - {None}, two_classes=two_classes)}
    places, labelled = np.array(numbers), np.array([each not in absent for each in labels])
    picked = np.ones(len(places), dtype=bool)
    if weight:
        values, weights = values[:, :-1], values[:, -1]
        picked = labelled | (weights > 0)
        if (unweighted := places[labelled & ~(weights > 0)]).size:
            raise ValueError(
                f"{table.path}: {table.unit} {unweighted[0]} has a label, but its {weight} is not "
                f"a number above 0 ({unweighted.size:,} such rows in all). A weight is 1 over the "
                "row's chance of being labelled; remove the label of a row that was not drawn"
            )
    wanted = picked if keep_unlabelled else labelled
    kept = wanted & ~np.isnan(values).any(axis=1)
    no_label, no_score = places[picked & ~wanted].tolist(), places[wanted & ~kept].tolist()
    skipped = Skipped(int(picked.sum()), table.unit, no_label, no_score)
    if not (kept & labelled).any():
        raise ValueError(f"{table.path}: no row is left to use. {skipped or 'None has a label.'}")
    if skipped:
        warnings.warn(str(skipped), stacklevel=2)
    if not kept.all():
        numbers, labels, *columns = (list(compress(c, kept)) for c in (numbers, labels, *columns))

    def where(row: int) -> str:
        return f"{table.unit} {numbers[row]} of {table.path}"

    members = dict(zip(groups, columns[len(numeric) :], strict=False))
    return FileRows(
        table.path,
        numbers,
        *as_classes([None if each in absent else each for each in labels], positive, where),
        texts=None if text is None else columns[-1],
        scores=values[kept],
        groups=group_flags(members, len(numbers), where),
        weights=weights[kept] if weight else None,
        skipped=skipped,
    )


def _remembered(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A column of labels has few distinct cells, so each is converted once."""
    cached = lru_cache(maxsize=4096, typed=True)(convert)
    return lambda cell: convert(cell) if type(cell) in (list, dict) else cached(cell)
