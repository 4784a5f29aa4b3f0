"""Find the identity terms of ``identities.toml`` in text."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import MultiLabelBinarizer

_LEXICON = tomllib.loads(Path(__file__).with_name("identities.toml").read_text(encoding="utf-8"))

IDENTITY_FAMILIES: dict[str, tuple[str, ...]] = {
    family: tuple(terms) for family, terms in _LEXICON["families"].items()
}

_TERM_OF_FORM: dict[str, str] = {
    term: term for terms in IDENTITY_FAMILIES.values() for term in terms
} | _LEXICON["variants"]

_FAMILY_OF_TERM = {term: family for family, terms in IDENTITY_FAMILIES.items() for term in terms}

_SPACE_OR_HYPHEN = r"[\s\-\u2010-\u2013]+"
_LONGEST_FIRST = "|".join(
    _SPACE_OR_HYPHEN.join(map(re.escape, form.split()))
    for form in sorted(_TERM_OF_FORM, key=len, reverse=True)
)
IDENTITY_PATTERN = re.compile(rf"\b({_LONGEST_FIRST})s?\b", re.IGNORECASE)


def find_identities(texts: Iterable[str]) -> list[list[str]]:
    """The terms of ``IDENTITY_FAMILIES`` in each text, once each, in order of first mention.

    This matches words, not meanings: "a black coffee" mentions "black".

    >>> find_identities(["Two African-American women", "A female voice", "Germany"])
    [['african american', 'woman'], ['female'], []]
    """
    return [_terms_in(_plain_letters(text)) for text in _checked(texts)]


def identity_groups(terms: Iterable[Iterable[str]]) -> pd.DataFrame:
    """From ``find_identities``' terms, a column of flags for each family that is mentioned.

    >>> identity_groups(find_identities(["A deaf lady", "Two girls"])).to_dict("list")
    {'disability': [True, False], 'women': [True, True]}
    """
    return indicator_columns([_FAMILY_OF_TERM[term] for term in row] for row in terms)


def indicator_columns(names: Iterable[Iterable[str]]) -> pd.DataFrame:
    """From each row's names, a column of flags for each name, in alphabetical order."""
    binarizer = MultiLabelBinarizer(sparse_output=True)
    flags = binarizer.fit_transform(list(names)).astype(bool).toarray()
    return pd.DataFrame(flags, columns=binarizer.classes_.tolist())


def swap_identities(texts: Iterable[str], *, seed: int = 0) -> list[str]:
    """The texts with each identity term replaced by a random one, so that none predicts a label.

    A family is drawn, then a term of it. Within a text, a term always gets the same replacement.
    Grammar and meaning are not kept.

    >>> swap_identities(["Gay or not gay?", "No one"], seed=1)
    ['black or not black?', 'No one']
    """
    random = np.random.RandomState(seed)  # the same stream in every version of numpy
    families = list(IDENTITY_FAMILIES.values())

    def swapped(text: str) -> str:
        terms = _terms_in(text)
        new = {term: str(random.choice(families[random.randint(len(families))])) for term in terms}
        return IDENTITY_PATTERN.sub(lambda found: new.get(_term_of(found[1]), found[0]), text)

    return [swapped(text) for text in _checked(texts)]


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("texts must be a list of strings, not one string")
    texts = list(texts)
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"texts[{position}] is {text!r}, not a string")
    return texts


def _plain_letters(text: str) -> str:
    """Full-width and styled letters as plain ones, without the invisible characters among them."""
    if text.isascii():
        return text
    # Only letters are normalised, since a sign such as ™ would become letters and join its word.
    visible = (c for c in text if unicodedata.category(c) != "Cf")
    return "".join(unicodedata.normalize("NFKC", c) if c.isalpha() else c for c in visible)


def _terms_in(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_term_of, IDENTITY_PATTERN.findall(text)))))


def _term_of(form: str) -> str:
    # IGNORECASE also takes the Turkish dotted and dotless i for "i"; those spell other words.
    return _TERM_OF_FORM.get(re.sub(_SPACE_OR_HYPHEN, " ", form).casefold(), "")
