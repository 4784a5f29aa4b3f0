"""From a file's bytes to its lines of text."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

MAX_LINE = 20_000_000
_SAMPLE_LINES = 20


class EncodingError(ValueError):
    """A file's bytes are not text in the encoding that it is read with."""


def detect_encoding(path: Path) -> str:
    """UTF-8 or else chardet's choice, from the first line and the next that are not plain ASCII."""
    with path.open("rb") as file:
        raw = iter(partial(file.readline, 4 * MAX_LINE), b"")
        telling = (line for line in raw if not line.isascii() or b"\0" in line)
        first = next(raw, b"")
        sample = first + b"".join(islice(telling, _SAMPLE_LINES))
    with suppress(UnicodeDecodeError):
        if b"\0" not in first:  # ASCII in UTF-16 would pass for UTF-8
            return "utf-8-sig" if sample.decode().startswith("\ufeff") else "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, max_bytes=len(sample))["encoding"] or "utf-8"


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
            raise EncodingError(f"{place} is not {encoding} text") from None
