"""The columns of labels and groups in a user's file, as ``fit`` and ``audit`` read them."""

import re
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

from huq_utils.data.user_files import (
    as_flag,
    as_number,
    as_text,
    label_key,
)
from huq_utils.data.user_files.cells import MISSING

identity_flag = partial(as_flag, may_be_empty=True)


def as_label(cell: Any) -> str:
    if isinstance(cell, list | dict) or label_key(cell) in MISSING - {"-"}:
        raise ValueError("expected one label. Give the row one, or remove it")
    # Numbers and booleans get one spelling, whatever the file's format.
    key = label_key(cell)
    return key if re.fullmatch("-?[0-9]+|true|false", key) else as_text(cell)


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
    known = sorted(set(map(label_key, labels)))
    if label_key(name) not in known:
        raise ValueError(f"no row has the label {name!r}; there are {known[:20]}")
