"""From the columns that ``--groups`` names to a flag for each group and row."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.data.user_files.cells import (
    NUMBER,
    as_flag,
    as_items,
    as_text,
    is_blank,
    label_key,
    split_joined,
)

MAX_CATEGORIES = 500
# Empty among flags. Among categories it may be North America, so it is shown as a group.
_NA = "NA"
# A list as Python prints a tuple, an array or an empty set, or as databases export one.
_LISTED = re.compile(r"(?:array\(|set)?[\[({]([^][(){}]*+)[\])}](?:, dtype=.*)?\)?")
# True and false as spreadsheets and forms write them in other languages.
_TRUE_AND_FALSE = """WAHR/FALSCH VRAI/FAUX VERDADERO/FALSO VERDADEIRO/FALSO VERO/FALSO WAAR/ONWAAR
SANT/FALSKT SAND/FALSK SANN/USANN TOSI/EPÄTOSI PRAWDA/FAŁSZ PRAVDA/NEPRAVDA IGAZ/HAMIS DOĞRU/YANLIŞ
ИСТИНА/ЛОЖЬ ja/nein ja/nee ja/nej ja/nei oui/non sí/no si/no sì/no sim/não tak/nie да/нет 是/否
はい/いいえ evet/hay\u0131r j/n on/off checked/unchecked"""
_FLAG_PAIRS = [label_key(pair).split("/") for pair in _TRUE_AND_FALSE.split()]

Members = tuple[str, ...]


def as_members(cell: Any) -> Members:
    """The values in a cell: none, one, or those of a list."""
    items = as_items(cell)
    if isinstance(cell, str) and items == [cell] and (listed := _LISTED.fullmatch(cell)):
        items = [item.strip(" '\"") for item in listed[1].split(",")]
    items = [item for item in items if item == _NA or not is_blank(item)]
    if any(isinstance(item, dict) for item in items):
        raise ValueError("expected a flag or a category")
    return tuple(" ".join(as_text(item).split()) for item in items)


def group_flags(
    columns: Mapping[str, Sequence[Members]], n_rows: int, where: Callable[[int], str]
) -> pd.DataFrame:
    """A column of flags is one group, and a column of categories one for each value.

    A category is called ``column=value`` where its value alone would not tell what it is.
    """
    found: dict[str, dict[str | None, np.ndarray]] = {}
    for name, joined in columns.items():
        cells = _taken_apart(joined)
        distinct = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        codes = np.array([distinct[cell] for cell in cells])
        found[name] = {
            value: np.array([not spellings.isdisjoint(cell) for cell in distinct])[codes]
            for value, spellings in _groups(name, cells, where).items()
        }
    for values, count in Counter(frozenset(groups) for groups in found.values()).items():
        if len(values) == 2 and count > 2:  # two columns may well share two categories
            raise ValueError(
                f"{count} columns of --groups hold only {sorted(map(str, values))}. If they are "
                "flags, write them as 0 and 1. If they are categories, name fewer at a time"
            )
    several = sum(None not in groups for groups in found.values()) > 1
    flags: dict[str, np.ndarray] = {}
    for name, groups in found.items():
        unclear = len(groups) == 1 or any(
            value in columns or len(value) == 1 or NUMBER.fullmatch(value)
            for value in filter(None, groups)
        )
        prefix = f"{name}=" if several or unclear else ""
        flags |= {prefix + value if value else name: rows for value, rows in groups.items()}
    return pd.DataFrame(flags, index=range(n_rows))


def _taken_apart(cells: Sequence[Members]) -> list[Members]:
    """A cell such as ``women;men`` becomes its names.

    A comma or a hash may be part of one name, as in "Portland, OR". They separate names only in a
    column where one such name also stands alone.
    """
    lone = {cell[0] for cell in set(cells) if len(cell) == 1 and not NUMBER.fullmatch(cell[0])}
    parts = {value: split_joined(value) for value in lone}
    inner = {label_key(name) for names in parts.values() if len(names) > 1 for name in names}
    all_join = not inner.isdisjoint(label_key(c[0]) for c in set(cells) if len(c) == 1)
    apart: dict[tuple[str, ...], tuple[str, ...]] = {
        (value,): as_members(names)
        for value, names in parts.items()
        if len(names) > 1 and (all_join or ";" in value or "|" in value)
    }
    return [apart.get(cell, cell) for cell in cells]


def _groups(
    name: str, cells: Sequence[Members], where: Callable[[int], str]
) -> dict[str | None, set[str]]:
    """The spellings that put a row in each group. A column of flags has the one group ``None``."""
    counts = Counter(value for cell in cells for value in cell)
    truth = {value: flag for value in counts if (flag := _flag(value)) is not None}
    keys = {value: label_key(value) for value in counts}
    known = set(keys.values())
    for pair in _FLAG_PAIRS:
        if known >= set(pair) or known <= set(pair):  # "ja" among other words may be Japanese
            truth |= {value: key == pair[0] for value, key in keys.items() if key in pair}
    others = [value for value in counts if value not in truth and value != _NA]
    if not others:
        return {None: {value for value, flag in truth.items() if flag}}
    # A lone "f" or "n" is more likely female or north than false.
    are_flags = len(set(truth.values())) == 2 or any(v.isdigit() or len(v) > 1 for v in truth)
    mostly_flags = are_flags and sum(counts[v] for v in truth) > sum(counts[v] for v in others)
    if odd := [value for value in others if mostly_flags or _is_fraction(value)]:
        row = next(row for row, cell in enumerate(cells) if odd[0] in cell)
        raise ValueError(
            f"{where(row)}: {name} is {odd[0][:60]!r}, expected 0 or 1, yes or no, true or false, "
            "or a share from 0 to 1. If the column holds categories, give them names."
        )
    spellings: dict[str, list[str]] = {}
    for value, _ in counts.most_common():
        spellings.setdefault(keys[value].rstrip(".,;"), []).append(value)
    if len(spellings) > min(max(counts.total() / 2, 3), MAX_CATEGORIES):
        raise ValueError(
            f"the column {name!r} has {len(spellings):,} different values in {counts.total():,}, "
            "so they are nearly unique or too many to be groups. Name a column of flags, or of up "
            f"to {MAX_CATEGORIES} categories that rows share."
        )
    return {alike[0]: set(alike) for _, alike in sorted(spellings.items())}


def _flag(value: str) -> bool | None:
    try:
        return as_flag(value)
    except ValueError:
        return None


def _is_fraction(value: str) -> bool:
    return bool(NUMBER.fullmatch(value)) and not label_key(value).lstrip("-").isdigit()
