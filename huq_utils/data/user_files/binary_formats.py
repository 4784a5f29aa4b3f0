"""Rows of Parquet files and of Excel workbooks."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from huq_utils.data.user_files.cells import as_text
from huq_utils.data.user_files.header import HEADER_WINDOW, Rows, matches

MAX_FILE_BYTES = 10 * 10**9
# A workbook's distinct texts are all held in memory, as its format demands.
MAX_WORKBOOK_BYTES = 2 * 10**9
_BATCH_ROWS = 512
_BAD_ARCHIVE = zipfile.BadZipFile, zlib.error, EOFError
# Only what XML cannot hold, and the underscore. openpyxl has already undone the escape in front of
# a text's own _x0041_, and undoing that again would give A.
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)


def parquet_schema(path: Path) -> pa.Schema:
    """The size is counted by unpacking, since the file's own figure has a repeated value once."""
    with _parquet(path) as file:
        cells = file.metadata.num_rows * file.metadata.num_columns
        sizes = accumulate(b.nbytes for b in file.iter_batches(_BATCH_ROWS, use_threads=False))
        for size in chain([cells], sizes):
            require_size(size, MAX_FILE_BYTES, "unpacked, it")
        return file.schema_arrow.remove_metadata()


def parquet_rows(path: Path) -> Rows:
    with _parquet(path) as file:
        batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
        columns = ([column.to_pylist() for column in batch.columns] for batch in batches)
        rows = chain.from_iterable(zip(*batch, strict=True) for batch in columns)
        yield from enumerate(map(list, rows), start=1)


def choose_sheet(path: Path, needed: Sequence[str], sheet: str | None) -> str:
    """The named sheet, or the one that has the needed columns."""
    with _damage("workbook"), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if "[Content_Types].xml" not in archive.namelist():
            raise ValueError("it is a zip archive; unpack it, and name the table inside")
    require_size(size, MAX_WORKBOOK_BYTES, "unpacked, it")
    with _workbook(path) as book:
        found = {}
        for page in book.worksheets:
            rows = islice(_sheet_rows(page), HEADER_WINDOW)
            found[page.title] = max((matches(cells, needed) for _, cells in rows), default=-1)
    if sheet is not None:
        if sheet not in found:
            raise ValueError(f"it has no sheet {sheet!r}, only {list(found)}")
        return sheet
    best = [title for title in found if found[title] == max(found.values())]
    if len(best) > 1 and found[best[0]] > 0:
        raise ValueError(f"the sheets {best} all have these columns; choose one with --sheet")
    return best[0]


def sheet_rows(path: Path, sheet: str) -> Rows:
    with _workbook(path) as book, ExitStack() as stack:
        results = None
        for number, cells in _sheet_rows(book[sheet]):
            formulas = [index for index, cell in enumerate(cells) if _is_formula(cell)]
            if formulas and results is None:  # most sheets have none, and are read only once
                page = stack.enter_context(_workbook(path, results=True))[sheet]
                page.reset_dimensions()
                results = enumerate(page.iter_rows(), start=1)
            saved = next(row for n, row in results or () if n == number) if formulas else ()
            for index in formulas:
                # With no result saved it is a text such as "=)", which some writer took for one.
                if saved[index].value is not None or saved[index].data_type != "n":
                    cells[index] = _unescaped(saved[index].value)
            if any(as_text(cell).strip() for cell in cells):
                yield number, cells


def _is_formula(cell: Any) -> bool:
    return cell.startswith("=") if isinstance(cell, str) else hasattr(cell, "ref")


def require_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise ValueError(f"{what} is over the limit of {limit / 1e9:g} GB. Split it.")


def _sheet_rows(page: Any) -> Rows:
    page.reset_dimensions()  # some programs write a wrong size, which would drop rows
    for number, values in enumerate(page.iter_rows(values_only=True), start=1):
        if any(as_text(value).strip() for value in values):
            yield number, list(map(_unescaped, values))


def _unescaped(value: Any) -> Any:
    """A workbook spells control characters as in _x000D_."""
    return (
        _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value) if isinstance(value, str) else value
    )


@contextmanager
def _parquet(path: Path) -> Iterator[pq.ParquetFile]:
    with (
        _damage("Parquet file"),
        pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file,
    ):
        yield file


@contextmanager
def _workbook(path: Path, *, results: bool = False) -> Iterator[Any]:
    import openpyxl

    with _damage("workbook"), path.open("rb") as file:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(file, read_only=True, data_only=results)
        with closing(book):
            yield book


@contextmanager
def _damage(kind: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, *_BAD_ARCHIVE, LookupError, OverflowError, SyntaxError) as error:
        raise ValueError(f"it is damaged, or is no {kind} ({error})") from error
