"""The one rule for when two texts are the same text."""

import unicodedata

# Symbols to Unicode, but in comments they are quotes, headings and signatures.
_MARKUP = "`=~|^"


class _Kept(dict[int, int | None]):
    """A table for ``str.translate``, filled in as characters are met."""

    def __missing__(self, code: int) -> int | None:
        category = unicodedata.category(chr(code))
        # Variation selectors only choose how an emoji is drawn.
        invisible = category in ("Cc", "Cf") or 0xFE00 <= code <= 0xFE0F
        self[code] = None if invisible or category[0] in "PZ" or chr(code) in _MARKUP else code
        return self[code]


_KEPT = _Kept()


def text_key(text: str) -> str:
    """What two texts share if they differ only in case, spacing and punctuation.

    Letters, their marks, digits, symbols and emoji count. So does punctuation, in a text that has
    nothing else.

    >>> text_key("Don't go!") == text_key("don ' t  go")
    True
    >>> text_key("great 👍") == text_key("great 👎"), text_key(":)") == text_key(":(")
    (False, False)
    """
    # Normalised, because an accent may be one character or two.
    folded = unicodedata.normalize("NFKC", text).casefold()
    return folded.translate(_KEPT) or "".join(folded.split())
