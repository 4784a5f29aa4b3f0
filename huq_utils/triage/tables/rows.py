"""The rows of a user's file, as ``fit``, ``check`` and ``audit`` read them, in one pass."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from huq_utils.data.user_files.cells import as_items, as_score, as_text, label_key, name_key
from huq_utils.data.user_files.reading import UserTable
from huq_utils.triage.labels import BLANK, NO_LABEL, Labels, Meanings, read_labels
from huq_utils.triage.tables.decisions import Decisions, added_columns
from huq_utils.triage.tables.groups import as_members, group_flags

_PLACES_SHOWN = 10


class Columns(NamedTuple):
    """The names that a command was given for a file's columns."""

    label: str
    text: str | None = None
    scores: Sequence[str] = ()
    groups: Sequence[str] = ()
    weight: str | None = None

    def names(self) -> list[str]:
        return list(filter(None, [self.text, *self.scores, self.label, self.weight, *self.groups]))

    def to_train(self) -> "Columns":
        return self._replace(groups=(), weight=None)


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
    """The rows that are in use, with their line or row ``numbers``, and their labels' cells.

    ``scores`` is rows x columns. ``decisions`` are there if ``huq triage`` wrote the file.
    """

    path: Path
    numbers: np.ndarray
    labels: np.ndarray
    texts: np.ndarray
    scores: np.ndarray
    groups: pd.DataFrame
    weights: np.ndarray | None
    decisions: Decisions | None
    skipped: Skipped

    def where(self, row: int) -> str:
        return f"{self.skipped.unit} {self.numbers[row]} of {self.path}"

    def take(self, chosen: np.ndarray) -> "FileRows":
        def taken(whole: Any) -> Any:
            columns = vars(whole).items()
            arrays = {n: c[chosen] for n, c in columns if isinstance(c, np.ndarray | pd.DataFrame)}
            return replace(whole, **arrays)

        return replace(taken(self), decisions=self.decisions and taken(self.decisions))

    def scored(self) -> "FileRows":
        """Only the rows that have their scores."""
        known = ~np.isnan(self.scores).any(axis=1)
        skipped = replace(self.skipped, no_score=self.numbers[~known].tolist())
        return replace(self.take(known), skipped=skipped)

    def skipped_with(self, labelled: np.ndarray) -> Skipped:
        return replace(self.skipped, no_label=self.numbers[~labelled].tolist())

    def read_labels(self, said: Meanings, n_classes: int | None = None) -> Labels:
        """The labels, read as the classifier that decided these rows read its own, if one did."""
        made, cells = self.decisions, self.labels.tolist()
        if made is None:
            return read_labels(cells, said, self.where, n_classes=n_classes)
        return read_labels(cells, said, self.where, stored=made.meanings, known=made.classes)

    def labelled(self, said: Meanings, n_classes: int | None) -> tuple["FileRows", Labels]:
        """Only the rows that have a label. A warning tells of all that are left out."""
        labels = self.read_labels(said, n_classes)
        known = labels.numbers != NO_LABEL
        if skipped := self.skipped_with(known):
            warnings.warn(str(skipped), stacklevel=2)
        rows = replace(self.take(known), skipped=skipped)
        return rows, replace(labels, numbers=labels.numbers[known])

    def outcomes(self, labels: Labels) -> pd.DataFrame:
        """The class numbers ``label`` and ``prediction`` of a decisions file's rows."""
        assert self.decisions is not None
        predictions = [labels.number_of.get(name, NO_LABEL) for name in self.decisions.predictions]
        return pd.DataFrame({"label": labels.numbers, "prediction": predictions})

    def require_fair_sample(self) -> None:
        """Refuse a decisions file whose labels favour the review queue, or leave it out."""
        if (made := self.decisions) is None or (made.in_doubt and not made.accepted.any()):
            return
        labelled = pd.notna(self.labels)
        queue, others = labelled[~made.accepted], labelled[made.accepted]
        if not len(queue):
            warnings.warn(
                "Every row was accepted by an earlier triage. If its review queue was removed, "
                "these rows are no random sample, and nothing measured on them holds for all.",
                stacklevel=2,
            )
        elif not others.any() or not 0.5 <= queue.mean() / others.mean() <= 2:
            raise ValueError(
                f"{queue.sum():,} rows of the review queue in {self.path} have a label, and "
                f"{others.sum():,} accepted rows. Either kind alone is no random sample. Triage "
                "with --spot-check, and label every row that has a weight. To train on the queue, "
                "give it to huq fit as --also."
            )


def read_rows(
    table: UserTable, named: Columns, convert_text: Callable[[Any], Any] = as_text
) -> FileRows:
    """Read the named columns.

    If the file has weights, the user's own or those of spot checks, only the rows that have one
    count. Any other label may be a form's default, or a reader's complaint.
    """
    added, (label, text, scores, groups, weight) = added_columns(table), named
    own = [weight] if weight and name_key(weight) != name_key(added.get("weight", "")) else []
    wanted = {("label", ""): (label, _remembered(_as_label))}
    wanted |= {("score", name): (name, as_score) for name in scores}
    wanted |= {("weight", name): (name, as_score) for name in own}
    wanted |= {("group", name): (name, _remembered(as_members)) for name in groups}
    wanted |= {("text", ""): (text, convert_text)} if text else {}
    for name, column in added.items():
        wanted["added", name] = column, as_score if name in ("weight", "delta") else as_text
    numbers, *columns = table.read(*wanted.values())

    def cells(kind: str) -> dict[str, list[Any]]:
        return {name: c for (role, name), c in zip(wanted, columns, strict=True) if role == kind}

    def where(row: int) -> str:
        return f"{table.unit} {numbers[row]} of {table.path}"

    places, labels = np.array(numbers), np.array(columns[0], dtype=object)
    made = Decisions.of(pd.DataFrame(cells("added")), table.columns) if added else None
    chances = list(cells("weight").values())
    if "weight" in added and (made or (weight and not own)):
        chances.append(cells("added")["weight"])
    weights = np.prod(chances, axis=0) if chances else None
    if weights is not None and (weights < 0).any():
        raise ValueError(f"{where(int(np.argmax(weights < 0)))} has a weight under 0")
    picked = np.ones(len(places), bool) if weights is None else weights > 0
    if ignored := np.sum(~picked & pd.notna(labels)):
        warnings.warn(f"{ignored:,} labelled rows have no weight, and are not used.", stacklevel=2)
    values = np.reshape([cells("score")[name] for name in scores], (-1, len(places))).T
    scored = ~np.isnan(values).any(axis=1)
    if not (picked & scored & pd.notna(labels)).any():
        lacking = " and a weight" * (weights is not None) + " and a score" * bool(scores)
        raise ValueError(f"{table.path}: no row is left to use, since none has a label{lacking}")
    texts = np.fromiter(cells("text").get("", [None] * len(places)), object)
    members = group_flags(cells("group"), len(places), where)
    skipped = Skipped(int(picked.sum()), table.unit, [], [])
    found = places, labels, texts, values, members, weights, made, skipped
    return FileRows(table.path, *found).take(picked)


def _as_label(cell: Any) -> str | None:
    """The cell's label, or None. A list, such as one of several raters, must agree on it."""
    items = as_items(cell)
    if any(isinstance(item, dict) for item in items):
        raise ValueError("expected one label")
    labels = {label_key(item): item for item in items if label_key(item) not in BLANK}
    if len(labels) > 1:
        raise ValueError(
            f"a list of {len(labels)} labels, but a row takes one. Make a column for the one that "
            "matters, or if raters disagree, settle on one"
        )
    if not labels:
        return None
    key, item = labels.popitem()
    # Numbers and booleans get one spelling, whatever the file's format.
    return key if key.removeprefix("-").isdigit() or key in ("true", "false") else as_text(item)


def _remembered(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A column of labels has few distinct cells, so each is converted once."""
    cached = lru_cache(maxsize=4096, typed=True)(convert)
    return lambda cell: convert(cell) if type(cell) in (list, dict) else cached(cell)
