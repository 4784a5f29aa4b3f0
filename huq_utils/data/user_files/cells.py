"""What one cell means. Nothing is converted until a column's use is known."""

import ast
import json
import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, time
from typing import Any

import numpy as np

_WORDS = {"true": 1, "yes": 1, "y": 1, "t": 1, "false": 0, "no": 0, "n": 0, "f": 0}
MISSING = {"", "na", "n/a", "nan", "null", "#n/a", "-"}
NUMBER = re.compile(r"[+-]?([0-9]++[.,]?[0-9]*+|[.,][0-9]++)([eE][+-]?[0-9]++)?")
GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
# Also behind apostrophes, so that a text's own can be told from the one that guards it.
FORMULA = re.compile(r"'*+(\s*+[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])")
# The minus sign, and the full-width digits and signs of East Asian keyboards.
_AS_ASCII = {0x2212: "-"} | {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_SHEET_ERRORS = {"#DIV/0!", "#ERROR!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
# A piece of what Python prints for numpy's values: a wrapper to drop, or a value and the gap that
# stands for a comma after it.
_PRINTED = re.compile(
    r"""(?:np\.\w++|array|tensor)(?=\() | ,\s*+dtype=[^)]*+
    | ('(?:[^'\\]|\\.)*+'? | "(?:[^"\\]|\\.)*+"? | [\w.]++ | [])}]) (\s++(?=[^,:)\]}]))?""",
    re.VERBOSE,
)
_WRAPPED = re.compile(r"^(?:np\.\w++|array|tensor)\(([^,()]*+)(?:, \w++=.*)?\)$")
_LITERALS = {"nan": "None", "inf": "1e999", "np.True_": "True", "np.False_": "False"}
_OBEYED = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def as_text(value: object) -> str:
    """The cell as a person would see it; "" if it is empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value.isoformat() if isinstance(value, date | time) else str(value)


def as_structure(value: Any) -> Any:
    """The list or object that a cell spells in JSON or Python; any other cell stays as it is.

    >>> as_structure("['north' 'south']"), as_structure("{'toxic': np.float32(0.1)}")
    (['north', 'south'], {'toxic': 0.1})
    """
    if isinstance(value, str) and value[:1] + value[-1:] in ("[]", "{}"):
        for parse in (json.loads, _printed_value):
            with suppress(SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
                found = parse(value)
                return found if isinstance(found, dict) else list(found)
    return value


def _printed_value(text: str) -> Any:
    literal = _PRINTED.sub(lambda m: _LITERALS.get(m[1], m[1] or "") + "," * bool(m[2]), text)
    return ast.literal_eval(literal)


def as_items(value: Any) -> list[Any]:
    """The items of a list, or of Label Studio's ``choices``; any other cell is one item.

    >>> as_items("['toxic']"), as_items([["a"], {"choices": ["b"]}]), as_items("[deleted]")
    (['toxic'], ['a', 'b'], ['[deleted]'])
    """
    value = as_structure(value)
    if isinstance(value, dict) and list(value) == ["choices"]:
        value = value["choices"]
    if not isinstance(value, list):
        return [value]
    return [item for inner in value for item in as_items(inner)]


def split_joined(text: str) -> list[str]:
    """The names that a cell may join.

    >>> split_joined("women; men"), split_joined("insult#toxic"), split_joined("C#")
    (['women', 'men'], ['insult', 'toxic'], ['C'])
    """
    return [part for part in map(str.strip, re.split("[,;|#]", text)) if part]


def well_formed(text: str) -> str:
    """Without half an emoji, which JSON can hold and UTF-8 cannot."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def with_guard(text: str) -> str:
    """Text that a spreadsheet does not take for a formula. ``without_guard`` undoes it.

    >>> with_guard("=1+1"), with_guard("'=1+1"), with_guard("-0,5")
    ("'=1+1", "''=1+1", '-0,5')
    """
    if not FORMULA.match(text):
        return text
    bare = text.lstrip("'").strip()
    return text if bare == "-" or NUMBER.fullmatch(bare) else f"'{text}"


def without_guard(text: str) -> str:
    return text[1:] if text[:1] == "'" and with_guard(text[1:]) == text else text


def printable(text: str, *, keep: str = "") -> str:
    r"""With what a terminal would obey spelled out, except for the characters in ``keep``.

    >>> print(printable("\x1b[2Jcafé\n"))
    \x1b[2Jcafé\n
    """
    return _OBEYED.sub(lambda c: c[0] if c[0] in keep else ascii(c[0])[1:-1], text)


def name_key(name: str) -> str:
    """What the spellings of a name share if they differ only in case and spaces."""
    name = unicodedata.normalize("NFKC", name)  # an accent may be one character or two
    return " ".join(name.replace("\ufeff", "").replace("\u200b", "").split()).casefold()


def label_key(value: object) -> str:
    """``name_key``, under which 1, 1.0 and 1,0 are one label too.

    >>> label_key(" Toxic"), label_key(1.0), label_key("1,0"), label_key(True)
    ('toxic', '1', '1', 'true')
    """
    return re.sub(r"^(-?[0-9]+)[.,]0{1,2}$", r"\1", name_key(as_text(value)))


def as_number(value: object) -> float:
    """A finite number, with a decimal point or comma, or a percentage.

    >>> as_number(" 0,25"), as_number("25 %"), as_number("1e-3")
    (0.25, 0.25, 0.001)
    """
    # The usual spellings first, for speed. Python alone would also take 1_0 for ten.
    if (isinstance(value, str) and "_" not in value) or isinstance(value, float):
        try:
            if math.isfinite(number := float(value)):
                return number
        except ValueError:
            pass
    if isinstance(value, list) and len(value) == 1:
        return as_number(value[0])
    text = _WRAPPED.sub(r"\1", as_text(value).strip().translate(_AS_ASCII))
    digits = text.removesuffix("%").rstrip()
    if not NUMBER.fullmatch(digits) or math.isinf(number := float(digits.replace(",", "."))):
        raise ValueError("expected a number")
    return number / 100 if text.endswith("%") else number


def as_score(value: object) -> float:
    """``as_number``, NaN where a scorer gave no answer, or -inf, the logarithm of 0."""
    try:
        return as_number(value)
    except ValueError:
        if is_blank(value) or as_text(value) in _SHEET_ERRORS:
            return math.nan
        if name_key(as_text(value)).translate(_AS_ASCII) in ("-inf", "-infinity"):
            return -math.inf
        if as_text(value)[:1].isalpha():
            raise ValueError(
                "expected a number. A model's verdicts, such as safe and unsafe, can be written as "
                "0 and 1, and then fitted with `scores=`, `texts=` and `combine=True`"
            ) from None
        raise


def thousands_or_decimals(cells: Iterable[str]) -> tuple[str, str] | None:
    """A number that may be in the thousands and one that suggests it, unless a third settles it.

    >>> thousands_or_decimals(["287", "2,234"]), thousands_or_decimals(["287", "2,234", "0,5"])
    (('2,234', '287'), None)
    """
    doubtful: dict[str, str] = {}
    others: dict[str, str] = {}
    for cell in filter(NUMBER.fullmatch, cells):
        mark = "," if "," in cell else "." if "." in cell else ""
        if GROUPED.fullmatch(cell):
            doubtful.setdefault(mark, cell)
        elif mark or len(cell.lstrip("+-")) in (2, 3):
            others.setdefault(mark, cell)
    unsettled = [cell for mark, cell in doubtful.items() if mark not in others]
    return (unsettled[0], next(iter(others.values()))) if unsettled and others else None


def is_blank(value: object) -> bool:
    """Whether the cell is empty, or holds what programs write for "no value"."""
    return name_key(as_text(value)) in MISSING | {"none", "<na>", "[]", "{}"}


def as_flag(value: object) -> bool:
    """From yes or no, true or false, or a raters' share, which is true from 0.5."""
    key = name_key(as_text(value))
    try:
        share = _WORDS[key] if key in _WORDS else as_number(key)
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        raise ValueError("expected 0 or 1, yes or no, true or false, or a share from 0 to 1")
    return share >= 0.5
