"""From a file's bytes to its lines of text."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import filterfalse
from pathlib import Path

import charset_normalizer

MAX_LINE = 20_000_000


def detect_encoding(path: Path) -> str:
    """UTF-8, UTF-16 or UTF-32 by its first bytes, or Windows-1252 by its first accented line."""
    with path.open("rb") as file:
        if (unicode := json.detect_encoding(file.peek(4))) != "utf-8":
            return unicode
        raw_lines = iter(partial(file.readline, 4 * MAX_LINE), b"")
        sample = next(filterfalse(bytes.isascii, raw_lines), b"")
    # Comments are full of symbols and garble, so only what decodes counts, not how it looks.
    found = charset_normalizer.from_bytes(
        sample, cp_isolation=["utf_8", "cp1252"], steps=1, chunk_size=1, threshold=100
    ).best()
    return "cp1252" if found and found.encoding == "cp1252" else "utf-8"


def lines(path: Path, encoding: str, *, limit: int = MAX_LINE) -> Iterator[str]:
    # Bad bytes are let through as lone surrogates, so that their line can be named.
    number = 0
    with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
        try:
            for number, line in enumerate(iter(partial(file.readline, limit + 1), ""), start=1):
                if len(line) > limit:
                    raise ValueError(f"line {number} is over the limit of {limit:,} characters")
                line.encode()
                if line != "\x1a":  # the end-of-file mark of old Windows programs
                    yield line
        except UnicodeError as error:
            place = f"line {number}" if isinstance(error, UnicodeEncodeError) else "some of it"
            raise ValueError(
                f"{place} is not {encoding} text. Save the file as UTF-8, "
                "or name its encoding with --encoding"
            ) from None
