"""From the column that ``--label`` names to one class for each row."""

import re
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

from huq_utils.data.user_files.cells import (
    MISSING,
    NUMBER,
    as_items,
    as_number,
    as_text,
    label_key,
    split_joined,
)

# The class that several ``--positive`` labels become.
TOXIC = "toxic"
# The class that all other labels become, where one score must part them from the toxic ones.
HARMLESS = "harmless"
_NO_LABEL = MISSING - {"-"} | {"<na>"}  # a dash may be a class, as in + and -


def as_label(cell: Any) -> str | None:
    """The cell's label, or None. A list, such as one of several raters, must agree on it."""
    items = as_items(cell)
    if any(isinstance(item, dict) for item in items):
        raise ValueError("expected one label")
    labels = {label_key(item): item for item in items if label_key(item) not in _NO_LABEL}
    if len(labels) > 1:
        raise ValueError(
            f"a list of {len(labels)} labels, but a row takes one. Make a column for the one that "
            "matters, or if raters disagree, settle on one"
        )
    if not labels:
        return None
    key, item = labels.popitem()
    # Numbers and booleans get one spelling, whatever the file's format.
    return key if re.fullmatch("-?[0-9]+|true|false", key) else as_text(item)


def placeholders(labels: Collection[str], *, two_classes: bool) -> set[str]:
    """The labels that stand for "not labelled": -1, or None beside both flags or raters' shares.

    -1 may also be a class, as beside 0 and 1, so it counts only if ``two_classes`` are expected.
    """
    codes = {label for label in labels if label_key(label) in ("none", "-1")}
    others = set(labels) - codes
    if not (others == {"false", "true"} or _shares(others)):
        codes, others = codes & {"-1"}, set(labels) - {"-1"}
    if len(others) < 2 or any(label.startswith("-") for label in others):
        return set()
    if "-1" in codes and not two_classes:
        warnings.warn(
            "The label -1 is taken as a class. If it means that a row has no label, name the "
            "toxic label, as in --positive 1, and such rows are left out.",
            stacklevel=2,
        )
        return codes - {"-1"}
    return codes


def as_classes(
    labels: list[Any], positive: Sequence[str], where: Callable[[int], str]
) -> tuple[list[Any], str | None]:
    """Each row's class and the toxic one. Several ``positive`` labels become the class ``TOXIC``.

    >>> as_classes(["Hate", "fine", "rude"], ["hate", "rude"], str)
    (['toxic', 'fine', 'toxic'], 'toxic')
    """
    labels = _shares_as_classes(labels)
    keys = {label: label_key(label) for label in dict.fromkeys(labels) if label}
    known, toxic = set(keys.values()), set(map(label_key, positive))
    for label, key in keys.items():
        parts = [] if key in toxic or NUMBER.fullmatch(key) else split_joined(key)
        if len(parts) > 1 and not (known | toxic).isdisjoint(parts):
            raise ValueError(
                f"{where(labels.index(label))}: the label {label[:60]!r} joins {len(parts)} "
                "labels, but a row takes one. Make a column for the one that matters"
            )
    for name in positive:
        _require_label(name, known)
    if len(toxic) < 2:
        return labels, next(iter(positive), None)
    if TOXIC in known - toxic:
        raise ValueError(f"the label {TOXIC!r} is not among those of --positive; add it")
    return [TOXIC if keys.get(label) in toxic else label for label in labels], TOXIC


def _shares_as_classes(labels: list[Any]) -> list[Any]:
    """Raters' shares become 0 and 1, as everywhere else. Any other labels stay."""
    shares = _shares(set(labels) - {None})
    if set(shares.values()) <= {0, 1}:
        return labels
    warnings.warn("The labels are shares, so those from 0.5 on are class 1.", stacklevel=2)
    return [label and str(int(shares[label] >= 0.5)) for label in labels]


def _require_label(name: str, labels: Collection[str]) -> None:
    known = sorted(set(map(label_key, set(labels))))
    if label_key(name) not in known:
        hint = ". For several, repeat --positive" * (len(split_joined(name)) > 1)
        raise ValueError(f"no row has the label {name!r}; there are {known[:20]}{hint}")


def _shares(labels: Collection[str]) -> dict[str, float]:
    """Each label's number if all lie from 0 to 1, and otherwise nothing."""
    try:
        shares = {label: as_number(label) for label in labels}
    except ValueError:
        return {}
    return shares if all(0 <= share <= 1 for share in shares.values()) else {}
