"""Write a user's rows back with further columns. Their text stays text in every format."""

import csv
import json
import math
import re
import tempfile
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from huq_utils.data.user_files.cells import FORMULA, as_text, name_key, well_formed, with_guard
from huq_utils.data.user_files.reading import UserTable
from huq_utils.data.user_files.text_formats import MAX_COLUMNS
from huq_utils.files import atomic_path, require_other_file, require_writable

SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_SHEET_FIELD = 32_767
_SHEET_LIMITS = {"columns": MAX_COLUMNS, "rows": 1_048_575, "characters in a cell": _SHEET_FIELD}
_FORMULA_AFTER_NUL = re.compile(rf"\x00(?:{FORMULA.pattern})")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ARROW_TYPES = {
    frozenset([bool]): pa.bool_(),
    frozenset([int]): pa.int64(),
    frozenset([np.int64]): pa.int64(),
    frozenset([int, np.int64]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
    frozenset([datetime]): pa.timestamp("us"),
}

Chunks = Iterable[list[list[Any]]]


def check_writable(path: Path, source: UserTable, *, n_added: int = 0, force: bool = True) -> None:
    """Raise now for what would stop ``write_table`` later."""
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{path}: the name must end in one of {', '.join(SUFFIXES)}")
    require_other_file(path, [source.path])
    require_writable(path, force=force)
    sizes = len(source.columns) + n_added, source.n_rows, source.longest_field
    for (what, most), size in zip(_SHEET_LIMITS.items(), sizes, strict=True):
        if path.suffix.lower() == ".xlsx" and size > most:
            raise ValueError(f"a sheet holds {most:,} {what}, not {size:,}. Use another format.")


def write_table(
    path: Path,
    source: UserTable,
    added: pa.Schema,
    chunks: Chunks,
    *,
    exact_text: bool = False,
    force: bool = True,
) -> list[str]:
    """Write whole or not at all. Each row holds the cells of ``source``, then those of ``added``.

    If an added name is taken, all get the prefix ``huq_``; the names used are returned. In CSV and
    TSV, text that a spreadsheet would run as a formula gets a leading ' unless ``exact_text``.
    """
    check_writable(path, source, n_added=len(added))
    taken, names = set(map(name_key, source.columns)), added.names
    while taken & set(map(name_key, names)):
        names = [f"huq_{name}" for name in names]
    columns, suffix = [*source.columns, *names], path.suffix.lower()
    with atomic_path(path, force=force) as scratch:
        if suffix == ".parquet":
            types = [*_arrow_types(source), *added.types]
            _write_parquet(scratch, pa.schema(zip(_unique(columns), types, strict=True)), chunks)
        elif suffix == ".xlsx":
            _write_sheet(scratch, columns, chunks)
        elif suffix in (".json", ".jsonl", ".ndjson"):
            _write_json(scratch, _unique(columns), chunks, array=suffix == ".json")
        else:
            with scratch.open("w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
                for rows in chain([[columns]], chunks):
                    texts = (_csv_column(cells, exact_text) for cells in zip(*rows, strict=True))
                    writer.writerows(zip(*texts, strict=True))
    return names


def _csv_column(cells: Sequence[Any], exact_text: bool) -> Iterable[Any]:
    """A column is checked at one go, since few have a cell that must change."""
    kinds = set(map(type, cells))
    if kinds == {float} and math.isfinite(sum(cells)):
        return cells
    if kinds == {str} and not _FORMULA_AFTER_NUL.search(joined := "\0" + "\0".join(cells)):
        return cells if joined.isascii() else map(well_formed, cells)
    texts = (well_formed(as_text(cell)) for cell in cells)
    return texts if exact_text else map(with_guard, texts)


def _write_json(path: Path, columns: Sequence[str], chunks: Chunks, *, array: bool) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=as_text).encode
    # Half an emoji is written back as the escape that it came from.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.write("[\n" if array else "")
        for number, row in enumerate(chain.from_iterable(chunks)):
            line = encode(dict(zip(columns, map(_json_value, row), strict=True)))
            if not line.isascii():  # some readers take these three for the end of a line
                line = re.sub("[\x85\u2028\u2029]", lambda c: f"\\u{ord(c[0]):04x}", line)
            file.write((",\n" if number else "") + line if array else line + "\n")
        file.write("\n]\n" if array else "")


def _json_value(cell: Any) -> Any:
    return as_text(cell) or None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _arrow_types(source: UserTable) -> list[pa.DataType]:
    if source.schema is not None:
        return source.schema.types
    return [
        _ARROW_TYPES.get(frozenset(kinds - {type(None)}), pa.string()) for kinds in source.kinds
    ]


def _write_parquet(path: Path, schema: pa.Schema, chunks: Chunks) -> None:
    with pq.ParquetWriter(path, schema) as writer:
        for rows in chunks:
            columns = []
            for kind, cells in zip(schema.types, zip(*rows, strict=True), strict=True):
                if kind == pa.string():
                    cells = tuple(c if c is None else well_formed(as_text(c)) for c in cells)
                columns.append(pa.array(cells, kind))
            writer.write_batch(pa.record_batch(columns, schema=schema))


def _write_sheet(path: Path, columns: Sequence[str], chunks: Chunks) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("decisions")

    def cell(value: Any) -> Any:
        exact_number = isinstance(value, int | float) and abs(value) < 1e15
        naive_time = isinstance(value, date | time) and not getattr(value, "tzinfo", None)
        if value is None or exact_number or naive_time:
            return value
        text = _NOT_IN_XML.sub(lambda c: f"_x{ord(c[0]):04X}_", well_formed(as_text(value)))
        if len(text) > _SHEET_FIELD:
            raise ValueError("a text is too long for a sheet's cell. Use another format.")
        string = openpyxl.cell.WriteOnlyCell(sheet, text)
        string.data_type = "s"  # never a formula or an error value, whatever it starts with
        return string

    # The first row opens openpyxl's own scratch file. It must lie with ours, to be cleared away.
    usual, tempfile.tempdir = tempfile.tempdir, str(path.parent)
    try:
        sheet.append(list(map(cell, columns)))
    finally:
        tempfile.tempdir = usual
    try:
        for row in chain.from_iterable(chunks):
            sheet.append(list(map(cell, row)))
    finally:
        book.save(path)  # also on failure, since that closes openpyxl's own scratch file


def _unique(names: Sequence[str]) -> list[str]:
    """Formats with named fields cannot repeat a name, so a repeat gets .1, .2 and so on."""
    found: dict[str, None] = {}
    for name in map(well_formed, names):
        new, count = name, 0
        while new in found or (count and new in names):
            count += 1
            new = f"{name}.{count}"
        found[new] = None
    return list(found)
