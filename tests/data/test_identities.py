import re

import pytest

from huq_utils.data import IDENTITY_FAMILIES, find_identities
from huq_utils.data.identities import _TERM_OF_FORM, identity_groups, swap_identities

TERMS = [term for terms in IDENTITY_FAMILIES.values() for term in terms]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("an African American poet", ["african american"]),
        ("African-Americans and Americans", ["african american", "american"]),
        ("middle\naged and middle\u2013eastern", ["middle aged", "middle eastern"]),
        ("a FEMALE pilot", ["female"]),
        ("women, a woman's coat and men", ["woman", "man"]),
        ("Jews, immigrants and disabled ladies", ["jew", "immigrant", "disabled", "lady"]),
        ("one millenial, two millennials", ["millennial"]),
        ("non-binary and LGBTQ+ readers", ["nonbinary", "lgbtq"]),
        ("transport, jewels, manners, gold, blackboards and humans", []),
        ("\u0130slam\u0131", []),
        (
            "\uff2d\uff55\uff53\uff4c\uff49\uff4d, wo\u200bman, les\xadbian",
            ["muslim", "woman", "lesbian"],
        ),
        ("\U0001d420\U0001d41a\U0001d432 men\u2122", ["gay", "man"]),
        ("", []),
    ],
)
def test_terms_in_text(text, terms):
    assert find_identities([text]) == [terms]


def test_every_term_finds_itself_and_nothing_else():
    assert find_identities(TERMS) == [[term] for term in TERMS]


def test_every_form_belongs_to_exactly_one_family():
    assert sorted(TERMS) == sorted(set(_TERM_OF_FORM.values()))


@pytest.mark.parametrize(("texts", "cause"), [("a woman", "one string"), (["a", None], r"\[1\]")])
def test_input_that_is_not_a_list_of_texts(texts, cause):
    with pytest.raises(TypeError, match=cause):
        find_identities(texts)


def test_swapping_changes_the_terms_alone_and_keeps_a_text_consistent():
    texts = ["No term here.", *["Two Muslims met a muslim in Germany."] * 300]
    plain, *swapped = swap_identities(texts, seed=3)
    assert plain == texts[0]
    terms = [re.fullmatch(r"Two (.+) met a \1 in Germany\.", text)[1] for text in swapped]
    assert set(identity_groups([term] for term in terms)) == set(IDENTITY_FAMILIES)
    assert swap_identities(texts, seed=3)[1:] == swapped != swap_identities(texts, seed=4)[1:]


def test_texts_without_terms_have_no_groups():
    assert identity_groups(find_identities(["one", "two"])).shape == (2, 0)
