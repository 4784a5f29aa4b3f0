import pytest

from huq_utils.data import text_key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Don't go!", "don ' t go"),
        ("STRASSE", "straße"),
        ("== Hi == ``you`` ~~~~", 'Hi "you"'),
        ("caf\u00e9", "cafe\u0301"),
        ("a\u200bb\r\n", "a\xa0b"),
        ("\uff28\uff49\uff01", "hi"),
        ("love \u2764", "love \u2764\ufe0f"),
        (": )", ":)"),
    ],
)
def test_the_same_text(one, other):
    assert text_key(one) == text_key(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("great 👍", "great 👎"),
        ("कल", "काल"),
        ("ไม่", "ไม้"),
        ("si", "sí"),
        ("a < b", "a > b"),
        (":)", ":("),
        ("?", ""),
        ("new \U0001faf9", "new \U0001fafa"),  # emoji that Python does not know yet
    ],
)
def test_different_texts(one, other):
    assert text_key(one) != text_key(other)
