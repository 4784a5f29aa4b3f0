"""What labels mean. ``fit``, ``check`` and ``audit`` all read them here, so they cannot differ."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from huq_utils.data.user_files.cells import (
    MISSING,
    NUMBER,
    as_number,
    as_text,
    label_key,
    split_joined,
)

# The class number of a row that was left without a label.
NO_LABEL = -1
# The class that several toxic labels become, and the one that several harmless labels may.
TOXIC, HARMLESS = "toxic", "harmless"
# As ``n_classes``, where each label is a class of its own, and nothing is promised of any.
ANY_CLASSES = -1
BLANK = MISSING - {"-"} | {"<na>"}  # a dash may be a class, as in + and -
_FLAGS = {"1": "1", "true": "1", "yes": "1", "0": "0", "false": "0", "no": "0"}
_LETTERS = {"y": "1", "n": "0"}, {"t": "1", "f": "0"}
# Guard models follow their verdict with the codes of the categories, as in "unsafe S1,S10".
_GUARD_CODES = re.compile(r"(?<=^unsafe)(?:(?:[\s,]|\\n)+[so][0-9]+)+\s*$", re.IGNORECASE)

Where = Callable[[int], str]


@dataclass(frozen=True)
class Meanings:
    """The labels that are said to be toxic, to be harmless, and to stand for no label."""

    toxic: Sequence[str] = ()
    harmless: Sequence[str] = ()
    no_label: Sequence[str] = ()

    @classmethod
    def of(cls, *given: Any) -> Self:
        """From one label, a list of them, or None, for each meaning."""
        lists = (one if isinstance(one, list | tuple) else [one] for one in given)
        return cls(*([as_text(name) for name in names if name is not None] for names in lists))

    def before(self, stored: "Meanings") -> "Meanings":
        """These, with those that an earlier command stored in the place of any left unsaid."""
        return Meanings(*(getattr(self, name) or labels for name, labels in vars(stored).items()))


@dataclass(frozen=True)
class Labels:
    """``numbers`` and ``positive``, the toxic class, are positions in ``classes``.

    ``number_of`` has the position for each spelling that was read.
    """

    classes: list[Any]
    numbers: np.ndarray
    positive: int | None
    number_of: Mapping[Any, int] = field(default_factory=dict, repr=False)

    def require_positive(self, purpose: str) -> int:
        if self.positive is None:
            raise ValueError(f"say with `positive=` which of {self.classes[:20]} {purpose}")
        return self.positive

    def renumbered(self, classes: list[Any], order: list[int], positive: int | None) -> "Labels":
        """Numbered by ``classes``, where ``order`` says that each present class is."""
        positive = positive if self.positive is None else order[self.positive]
        return Labels(classes, np.array([*order, NO_LABEL])[self.numbers], positive)


def read_labels(
    labels: Sequence[Any],
    said: Meanings,
    where: Where,
    *,
    stored: Meanings = Meanings(),
    known: Collection[Any] = (),
    n_classes: int | None = None,
    sampled: Iterable[bool] = (),
) -> Labels:
    """Each class in its commonest spelling, and each row's class number or ``NO_LABEL``.

    ``n_classes`` is how many classes a system's scores can part, and ``known`` has a fitted
    classifier's. Any rows flagged in ``sampled`` decide the spellings. Raises ``ValueError`` for a
    label whose meaning would have to be guessed.

    >>> read_labels(["Hate", "fine", "rude", None], Meanings(["hate", "rude"]), str)
    Labels(classes=['fine', 'toxic'], numbers=array([ 1,  0,  1, -1]), positive=1)
    """
    try:
        counts = Counter(labels)
    except TypeError:
        row = next(n for n, label in enumerate(labels) if not pd.api.types.is_hashable(label))
        raise ValueError(f"{where(row)} has the label {labels[row]!r}; a row takes one") from None
    meanings = said.before(stored)
    ranked = Counter(compress(labels, sampled)).most_common() + counts.most_common()
    names = {label: _plain(label) for label in [*dict(ranked), *known]}
    absent = {*BLANK, *map(label_key, meanings.no_label)}
    keys = {label: key for label, name in names.items() if (key := label_key(name)) not in absent}
    named = set(map(label_key, [*meanings.toxic, *meanings.harmless, *known]))
    codes = _placeholders(set(keys.values()), bool(meanings.toxic) or n_classes == 2) - named
    keys = {label: key for label, key in keys.items() if key not in codes}
    if shares := _shares(set(keys.values())):
        warnings.warn("The labels are shares, so those from 0.5 on are class 1.", stacklevel=2)
        names = keys = {label: str(int(shares[key] >= 0.5)) for label, key in keys.items()}
    spellings = (_FLAGS | pair for pair in _LETTERS)
    flags = next((words for words in spellings if words.keys() >= set(keys.values())), {})
    keys = {label: flags.get(key, key) for label, key in keys.items()}

    def keys_of(given: Collection[Any]) -> set[str]:
        return {flags.get(key, key) for key in map(label_key, given)}

    def listed(chosen: Collection[str]) -> str:
        odd = [label for label in counts if keys.get(label) in chosen]
        odd.sort(key=counts.__getitem__)
        places = ((names[label], counts[label], where(labels.index(label))) for label in odd[:10])
        return ", ".join(f"{str(name)[:60]!r} ({n:,}, first at {at})" for name, n, at in places)

    classes, seen = keys_of(known), {keys[label] for label in counts if label in keys}
    toxic, harmless = keys_of(meanings.toxic), keys_of(meanings.harmless)
    for key in seen - toxic - harmless:
        parts = [] if NUMBER.fullmatch(key) else split_joined(key)
        if len(parts) > 1 and not (seen | toxic).isdisjoint(parts):
            raise ValueError(
                f"the label {listed([key])} joins {len(parts)} labels, but a row takes one. Make a "
                "column for the one that matters"
            )
    if missing := sorted(keys_of(said.toxic) - seen - classes - keys_of(stored.toxic)):
        hint = ". For several, name each by itself" * (len(split_joined(missing[0])) > 1)
        raise ValueError(
            f"no row has the label {missing[0]!r}; there are {sorted(seen)[:20]}{hint}"
        )
    if both := toxic & (harmless | keys_of(meanings.no_label)):
        raise ValueError(f"the label {min(both)!r} is said to be toxic, and also not to be")
    if len(classes) > 1 and toxic and toxic.isdisjoint(classes):  # spelled unlike the predictions
        toxic |= classes & keys_of(stored.toxic) or classes & {TOXIC} or _usual(classes)
    merged = dict.fromkeys([*toxic, TOXIC], TOXIC) if len(toxic) > 1 else {}
    if merged and TOXIC in seen - toxic:
        raise ValueError(f"the label {TOXIC!r} is not among those of `positive=`; add it")
    toxic = toxic or _usual(classes) or _usual(seen | classes)
    others, clean = seen - toxic, classes - toxic - {TOXIC}
    untold = others - harmless - classes
    # Beside one harmless class, any label that is said to be harmless stands for it.
    one_clean = len(clean) == 1 < len(classes)
    strange = untold if one_clean else (seen if clean == classes else others) - classes
    if len(classes) > 1 and HARMLESS not in classes and strange:
        raise ValueError(
            f"the labels {listed(strange)} are none of the predictions {sorted(classes)[:20]}. "
            "Give `positive=` as for the fit, and name any others with `harmless=` or `no_label=`."
        )
    if toxic and untold and (harmless or len(others) > 1) and (n_classes or 2) == 2:
        raise ValueError(
            f"say what these labels mean: {listed(untold)}. Name each with `positive=` if it is "
            "toxic, with `harmless=` if it is not, or with `no_label=` if the row was skipped."
        )
    crowded = (one_clean or n_classes == 2) and len(others | clean) > 1
    if toxic and (HARMLESS in classes or crowded):
        merged = dict.fromkeys(others | clean, HARMLESS) | merged
    rarest_first = reversed(keys.items())  # so that the commonest spelling is the one that stays
    found = {merged.get(key, key): merged.get(key, names[label]) for label, key in rarest_first}
    if flags and not (meanings.toxic or classes):
        toxic, found = {"1"}, {"0": "0", "1": "1"} | found  # a file may lack either flag
    order = sorted(found, key=lambda key: (len(key) * key.isdigit(), key))
    number = {label: order.index(merged.get(key, key)) for label, key in keys.items()}
    positive = next((order.index(k) for key in toxic if (k := merged.get(key, key)) in found), None)
    numbers = np.array([number.get(label, NO_LABEL) for label in labels], dtype=np.int64)
    return Labels([found[key] for key in order], numbers, positive, number)


def usual_positive(classes: Sequence[Any]) -> int | None:
    """Of two classes, the one with a name that commonly means toxic."""
    keys = [_FLAGS.get(key, key) for key in map(label_key, classes)]
    usual = [number for number, key in enumerate(keys) if key in ("1", TOXIC)]
    return usual[0] if len(classes) == 2 and len(usual) == 1 else None


def class_number(classes: Sequence[Any], name: Any) -> int:
    keys = list(map(label_key, classes))
    if label_key(name) not in keys:
        raise ValueError(f"there is no class {name!r}, only {classes}")
    return keys.index(label_key(name))


def _usual(keys: set[str]) -> set[str]:
    usual = usual_positive(names := sorted(keys))
    return set() if usual is None else {names[usual]}


def _plain(label: Any) -> Any:
    """A value that JSON can store. pandas turns whole numbers into floats beside a missing one."""
    value = "" if pd.isna(label) is True else label.item() if hasattr(label, "item") else label
    if isinstance(value, int | float):
        return int(value) if isinstance(value, float) and value.is_integer() else value
    return _GUARD_CODES.sub("", " ".join(as_text(value).split()))


def _placeholders(keys: set[str], two_classes: bool) -> set[str]:
    """The labels that stand for "not labelled": -1, or None beside both flags or raters' shares.

    -1 may also be a class, as beside 0 and 1, so it counts only if ``two_classes`` are expected.
    """
    codes, others = keys & {"none", "-1"}, keys - {"none", "-1"}
    if not (others in ({"false", "true"}, {"0", "1"}) or _shares(others)):
        codes, others = keys & {"-1"}, keys - {"-1"}
    if len(others) < 2 or any(key.startswith("-") for key in others):
        return set()
    if "-1" in codes and not two_classes:
        said = "The label -1 is taken as a class. If it stands for no label, give `no_label=-1`."
        warnings.warn(said, stacklevel=3)
        return codes - {"-1"}
    return codes


def _shares(keys: set[str]) -> dict[str, float]:
    """Each label's number if all lie from 0 to 1 and some lie between, and otherwise nothing."""
    try:
        shares = {key: as_number(_FLAGS.get(key, key)) for key in keys}
    except ValueError:
        return {}
    numbers = set(shares.values())
    return shares if numbers - {0, 1} and 0 <= min(numbers) <= max(numbers) <= 1 else {}
