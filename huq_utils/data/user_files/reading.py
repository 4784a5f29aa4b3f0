"""A user's table, checked whole when it is opened and then read as often as needed."""

import csv
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from huq_utils.data.user_files import binary_formats, json_formats, nested, text_formats
from huq_utils.data.user_files.cells import (
    GROUPED,
    NUMBER,
    as_score,
    as_structure,
    as_text,
    name_key,
    thousands_or_decimals,
    without_guard,
)
from huq_utils.data.user_files.decoding import EncodingError, detect_encoding
from huq_utils.data.user_files.header import HEADER_WINDOW, Rows, find_header, may_be_a_title
from huq_utils.data.user_files.text_formats import MAX_COLUMNS, MAX_FIELD

# A chunk ends at either of these, so that memory depends neither on the file nor on its texts.
CHUNK_ROWS, CHUNK_CHARACTERS = 4096, 2_000_000
_NAMES_SHOWN = 100
_TOO_WIDE = f"it has more columns than the limit of {MAX_COLUMNS:,}"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file; save it as plain .xlsx",
    b"\x1f\x8b": "compressed; unpack it first",
    b"%PDF": "a PDF, not a table",
}


class Chunk(NamedTuple):
    """Some rows' numbers, as their user would count them, and their cells."""

    numbers: list[int]
    rows: list[list[Any]]


class UserTable:
    """CSV, TSV, JSON, Parquet or xlsx that has the columns ``needed``, in any case.

    A field within a column is named by a dotted path, as in ``scores.toxicity``.

    Opening reads the file through, so that a fault anywhere in it is found before work starts;
    any is a ``ValueError`` that names the file and the place. It sets ``columns``, ``n_rows``,
    ``title_rows``, ``longest_field``, and ``kinds``, the types of value in each column. Iterating
    gives each row's number and cells. Cells of text files stay text.

    ``guarded`` tells from the column names whether ``write_table`` wrote this CSV or TSV. If so,
    its guard against formulas is taken off.
    """

    def __init__(
        self,
        path: Path | str,
        needed: Sequence[str],
        *,
        encoding: str | None = None,
        sheet: str | None = None,
        guarded: Callable[[list[str]], bool] | None = None,
    ) -> None:
        self.path, self._needed, self._is_guarded = Path(path), needed, guarded
        self._clear_numbers: set[str] = set()
        self.schema: pa.Schema | None = None
        self.encoding, self.unit, self._delimited = encoding, "row", False
        with self._named():
            self._choose(self._sources(sheet))
        if self._doubtful_header:
            warnings.warn(
                f"{self.path}: {self.unit} {self._doubtful_header} was taken as the header. If it "
                "is a title, and the header lies below, remove the title.",
                stacklevel=2,
            )

    def __iter__(self) -> Rows:
        for chunk in self.chunks():
            yield from zip(*chunk, strict=True)

    def chunks(self) -> Iterator[Chunk]:
        """All rows, a few thousand at a time."""
        with self._named():
            yield from self._chunks()

    def position(self, name: str) -> int:
        """Where a column is. An exact name wins over one that differs in case or spaces."""
        alike = [i for i, column in enumerate(self.columns) if name_key(column) == name_key(name)]
        found = [i for i in alike if self.columns[i] == name] or alike
        if len(found) != 1:
            raise self._no_column(name, "more than one column" if found else "no column")
        return found[0]

    def has(self, name: str) -> bool:
        """Whether exactly one column, or a field within it, has this name."""
        try:
            self._locate(name)
        except ValueError:
            return False
        return True

    def values(self, chunk: Chunk, name: str, convert: Callable[[Any], Any]) -> list[Any]:
        """A column's or a field's cells in one chunk, as ``convert`` reads them."""
        index, path = self._locate(name)
        cells = [row[index] for row in chunk.rows]
        values: list[Any] = []
        try:
            fields = (nested.value_at(cell, path) for cell in cells) if path else cells
            values.extend(map(convert, fields))
        except ValueError as error:
            number, cell = chunk.numbers[len(values)], cells[len(values)]
            called = self.columns[index]
            with suppress(ValueError):  # the fault may lie on the way to the field
                cell, called = nested.value_at(cell, path), name if path else called
            inner = [each for each in nested.paths(called, as_structure(cell)) if each != called]
            raise ValueError(
                f"{self.path}: {self.unit} {number}: {called} is {as_text(cell)[:60]!r}, {error}"
                + f". Name one of its fields: {inner[:10]}" * bool(inner)
            ) from None
        if convert is as_score and name not in self._clear_numbers:
            self._require_clear_numbers(name, chunk)
        return values

    def read(self, *columns: tuple[str, Callable[[Any], Any]]) -> list[list[Any]]:
        """The rows' numbers, then each named column's cells as its converter reads them."""
        numbers: list[Any] = []
        found: list[list[Any]] = [[] for _ in columns]
        for chunk in self.chunks():
            numbers += chunk.numbers
            for values, (name, convert) in zip(found, columns, strict=True):
                values += self.values(chunk, name, convert)
        return [numbers, *found]

    def _require_clear_numbers(self, name: str, chunk: Chunk) -> None:
        """Only the whole column can tell whether 2,234 is about two or two thousand."""
        written = partial(self.values, name=name, convert=_written)
        if not any(map(GROUPED.fullmatch, written(chunk))):
            return
        if found := thousands_or_decimals(chain.from_iterable(map(written, self.chunks()))):
            raise ValueError(
                f"{self.path}: {name} has both {found[0]!r} and {found[1]!r}, so the first is "
                "ambiguous: its mark may set off thousands or decimals. Save the numbers "
                "without thousands separators, or with more decimals"
            )
        self._clear_numbers.add(name)

    def _locate(self, name: str) -> tuple[int, str]:
        """The column that a name means, and the path within its cells, if any."""
        if name not in self._located:
            known = set(map(name_key, self.columns))
            ways = (way for way in nested.splits(name) if name_key(way[0]) in known)
            column, path = next(ways, (name, ""))
            index = self.position(column)
            cells = (row[index] for chunk in self._chunks() for row in chunk.rows)
            if path and all(nested.field(cell, path) is nested.ABSENT for cell in cells):
                raise self._no_column(name, "no column")
            self._located[name] = index, path
        return self._located[name]

    def _no_column(self, name: str, problem: str) -> ValueError:
        inside: list[dict[str, None]] = [{} for _ in self.columns]
        with suppress(csv.Error, ValueError, RecursionError):  # a fault in the rows can wait
            for _, cells in islice(self._source(), self.title_rows + 1, CHUNK_ROWS):
                for column, paths, cell in zip(self.columns, inside, cells, strict=False):
                    if isinstance(cell := as_structure(cell), list | dict):
                        paths |= dict.fromkeys(islice(nested.paths(column, cell), _NAMES_SHOWN))
        names = chain.from_iterable(p or [c] for c, p in zip(self.columns, inside, strict=True))
        shown = [each[:100] for each in islice(names, _NAMES_SHOWN)]
        message = f"it has {problem} {name!r}. Its columns are {shown}"
        if any(map(NUMBER.fullmatch, self.columns)):
            message += ". If that first row is data, as it seems, add a row of names above it"
        return ValueError(message)

    def _sources(self, sheet: str | None) -> list[Callable[[], Rows]]:
        """The ways to get the raw rows, the header among them."""
        path = self.path
        if not path.is_file():
            raise ValueError("it is not a file" if path.exists() else "there is no such file")
        binary_formats.require_size(path.stat().st_size, binary_formats.MAX_FILE_BYTES, "it")
        with path.open("rb") as file:
            start, suffix = file.read(4), path.suffix.lower()
        if not start:
            raise ValueError("the file is empty")
        for mark, what in _OTHER_FORMATS.items():
            if start.startswith(mark):
                raise ValueError(f"it is {what}")
        if start == b"PAR1" or suffix == ".parquet":
            self.schema = binary_formats.parquet_schema(path)
            header = [(0, self.schema.names)]
            return [lambda: chain(header, binary_formats.parquet_rows(path))]
        if start == b"PK\x03\x04" or suffix == ".xlsx":
            title = binary_formats.choose_sheet(path, self._needed, sheet)
            return [partial(binary_formats.sheet_rows, path, title)]
        self.unit = "line"
        self.encoding = encoding = self.encoding or detect_encoding(path)
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(f"there is no encoding {encoding!r}") from None
        if suffix in (".jsonl", ".ndjson", ".json"):
            self.unit = "row" if json_formats.is_array(path, encoding) else "line"
            return [json_formats.json_rows(path, encoding, self._needed)]
        self._delimited = True
        dialects = text_formats.delimited_dialects(path, encoding, self._needed)
        return [partial(text_formats.delimited_rows, path, encoding, **d) for d in dialects]

    def _choose(self, sources: list[Callable[[], Rows]]) -> None:
        """Take the first way of reading that works, unless another works and finds more rows."""
        if len(sources) == 1:
            self._survey(sources[0])
            return
        counts, failures = {}, []
        for source in sources:
            try:
                self._survey(source)
                counts[source] = self.n_rows
            except (csv.Error, ValueError) as error:
                failures.append(error)
        if not counts:
            raise failures[0]
        self._survey(next(iter(counts)))
        if len(self.columns) > 1 and not self._guarded and self.n_rows < max(counts.values()):
            raise ValueError(
                f"it has {self.n_rows:,} rows if its quotes enclose texts, and "
                f"{max(counts.values()):,} if they belong to them. Save it as CSV or JSON Lines."
            )

    def _survey(self, source: Callable[[], Rows]) -> None:
        self._source = source
        window = islice(source(), HEADER_WINDOW)
        if not (first := list(islice(window, 1))):
            raise ValueError("the file is empty")
        with suppress(csv.Error):  # a missing column is told before a fault in the rows
            first.extend(window)
        # Parquet and JSON name their columns themselves, in a row that is numbered 0.
        self.title_rows = 0 if first[0][0] == 0 else find_header(first, self._needed)
        top = first[self.title_rows :]
        self._doubtful_header = top[0][0] if may_be_a_title(top, self._needed) else None
        self.columns = [as_text(cell).strip() for cell in top[0][1]]
        self._guarded = self._delimited and self._is_guarded and self._is_guarded(self.columns)
        if self._guarded:
            self.columns = list(map(without_guard, self.columns))
        if len(self.columns) > MAX_COLUMNS:
            raise ValueError(_TOO_WIDE)
        self._located: dict[str, tuple[int, str]] = {}
        for name in self._needed:
            self._locate(name)
        self.n_rows = self.longest_field = 0
        self.kinds: list[set[type]] = [set() for _ in self.columns]
        named = used = self._named_width()
        for chunk in self._chunks():
            self.n_rows += len(chunk.rows)
            for index, cells in enumerate(zip(*chunk.rows, strict=True)):
                self._measure(index, cells, chunk.numbers)
                if index >= named and any(as_text(cell).strip() for cell in cells):
                    used = len(self.columns)
        if not self.n_rows:
            raise ValueError("it has a header but no rows")
        if self.schema is None:  # trailing separators make columns with no name and no value
            del self.columns[used:], self.kinds[used:]

    def _measure(self, index: int, cells: Sequence[Any], numbers: list[int]) -> None:
        """Note the types and sizes of a column's cells, and hold them to the limits."""
        kinds = set(map(type, cells))
        self.kinds[index] |= set(map(_kind, cells)) if int in kinds else kinds
        if kinds & {list, dict}:
            for number, cell in zip(numbers, cells, strict=True):
                if isinstance(cell, list | dict) and nested.too_deep(cell):
                    raise ValueError(f"{self.unit} {number}: {nested.TOO_DEEP}")
        if kinds & {str, bytes, list, dict}:
            sizes = list(map(len, cells if kinds == {str} else map(as_text, cells)))
            self.longest_field = max(self.longest_field, *sizes)
            if self.longest_field > MAX_FIELD:
                place = f"{self.unit} {numbers[sizes.index(self.longest_field)]}"
                raise ValueError(f"{place}: a field is over the limit of {MAX_FIELD:,} characters")

    def _chunks(self) -> Iterator[Chunk]:
        source, width = islice(self._source(), self.title_rows + 1, None), len(self.columns)
        while True:
            numbers, rows, size = [], [], 0
            for number, cells in islice(source, CHUNK_ROWS):
                numbers.append(number)
                if self._guarded and "'" in "".join(cells):
                    cells = list(map(without_guard, cells))
                rows.append(cells if len(cells) == width else self._fitted(number, cells))
                size += len("".join(cells)) if self._delimited else sum(map(_size, cells))
                if size > CHUNK_CHARACTERS:
                    break
            if not rows:
                return
            yield Chunk(numbers, rows)

    def _fitted(self, number: int, cells: list[Any]) -> list[Any]:
        """A row of another width than the header's, if it differs only in empty cells."""
        if len(cells) > MAX_COLUMNS:
            raise ValueError(f"{self.unit} {number}: {_TOO_WIDE}")
        width = len(self.columns)
        cut_short = self._delimited and len(cells) < self._named_width()
        if cut_short or any(as_text(cell).strip() for cell in cells[width:]):
            raise ValueError(
                f"{self.unit} {number} has {len(cells)} fields under {width} column names, and "
                f"starts with {as_text(cells[0])[:40]!r}. Is a name missing, the file cut short, "
                "or a text not in quotes?"
            )
        return cells[:width] + [None] * (width - len(cells))

    def _named_width(self) -> int:
        return max((index for index, name in enumerate(self.columns, 1) if name), default=0)

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except EncodingError as error:
            advice = "Save the file as UTF-8, or name its encoding with --encoding"
            raise ValueError(f"{self.path}: {error}. {advice}") from error
        except (csv.Error, OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise ValueError(f"{self.path}: {cause}") from error


def _written(cell: Any) -> str:
    return cell.strip() if isinstance(cell, str) else ""


def _size(cell: Any) -> int:
    """About how many characters; a list or an object may hold texts."""
    return len(cell) if isinstance(cell, str) else 1000 if isinstance(cell, list | dict) else 8


def _kind(cell: Any) -> type:
    """Its type, unless it is a whole number that a float, or even 64 bits, cannot hold."""
    if type(cell) is int and abs(cell) > 2**53:
        return np.int64 if abs(cell) < 2**63 else object
    return type(cell)
