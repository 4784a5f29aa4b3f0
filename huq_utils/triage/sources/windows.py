"""From the overlapping windows of a long text to one result, for the sources that read texts."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from huq_utils.triage.sources.base import Flag

if TYPE_CHECKING:
    from huq_utils.models.base import Outputs, TextModel

# More than this share of unreadable texts is worth a warning.
_MANY_UNREADABLE = 0.05


def first_windows(owners: np.ndarray) -> np.ndarray:
    """``owners`` has each window's text number."""
    return np.flatnonzero(np.diff(owners, prepend=-1))


def deciding_windows(logits: np.ndarray, owners: np.ndarray, positive: int | None) -> np.ndarray:
    """Each text's most toxic window, or its first if there is no toxic class."""
    if positive is None:
        return first_windows(owners)
    lead = logits[:, positive] - np.delete(logits, positive, axis=1).max(axis=1)
    return np.lexsort((-lead, owners))[first_windows(owners)]


def text_flags(
    texts: list[str], found: "Outputs", logits: np.ndarray, owners: np.ndarray, positive: int | None
) -> np.ndarray:
    """With no toxic class, a text whose windows disagree counts as truncated."""
    firsts, classes = first_windows(owners), logits.argmax(axis=1)
    cut = found.truncated | ((positive is None) & (classes != classes[firsts][owners]))
    causes = [np.array([not text.strip() for text in texts])]
    causes += [np.logical_or.reduceat(flags, firsts) for flags in (found.unreadable, cut)]
    return np.select(causes, np.array([Flag.EMPTY, Flag.UNREADABLE, Flag.TRUNCATED]), "")


def warn_if_unreadable(network: "TextModel", texts: list[str]) -> None:
    unreadable = network.unreadable(texts)
    if unreadable.mean() > _MANY_UNREADABLE:
        warnings.warn(
            f"The model cannot read {unreadable.sum():,} of the {len(texts):,} texts, which turn "
            "mostly into its unknown token. Such a text always goes to review. A multilingual "
            "`encoder=` or `model=` may read them.",
            stacklevel=2,
        )
