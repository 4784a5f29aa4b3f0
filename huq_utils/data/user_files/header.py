"""Which of a table's first rows is its header."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from huq_utils.data.user_files.cells import as_text, name_key

HEADER_WINDOW = 50

# Each row's number, as its user would count it, and its cells.
Rows = Iterator[tuple[int, list[Any]]]


def matches(cells: Sequence[Any], needed: Sequence[str]) -> int:
    """How many of the needed names stand in the row."""
    return len({name_key(as_text(cell)) for cell in cells} & set(map(name_key, needed)))


def find_header(rows: Sequence[tuple[int, list[Any]]], needed: Sequence[str]) -> int:
    """The position of the first row with the most needed names; with none, of the first full row.

    A later row that has the names too is data, unless the first is plainly the table's title.
    """
    found = [matches(cells, needed) for _, cells in rows]
    widths = [_width(cells) for _, cells in rows]
    if not any(found):
        usual = sorted(widths)[len(widths) // 2]
        return next(index for index, width in enumerate(widths) if width >= usual)
    best, *others = (index for index, count in enumerate(found) if count == max(found))
    if widths[best] == 1:
        if len(rows[best][1]) == 1:  # with no separator after it, the lines below may be its texts
            others = [index for index in others if index == best + 1]
        return next((index for index in others if _heads_a_table(rows[index:])), best)
    if found[best] > 1:
        return best
    # One name in a row that has another as wide above it is a cell of data.
    return next(index for index, width in enumerate(widths) if width >= widths[best])


def may_be_a_title(rows: Sequence[tuple[int, list[Any]]], needed: Sequence[str]) -> bool:
    """Whether a header of one name has that name again below, in a row that could be a header."""
    if len(rows) < 2 or _width(rows[0][1]) > 1:
        return False
    next_row, *later = (
        [piece for cell in cells for piece in re.split("[,;\t|]", as_text(cell))]
        for _, cells in rows[1:]
    )
    likely = [next_row, *(pieces for pieces in later if len(rows[0][1]) == 1 and _names(pieces))]
    return any(_width(pieces) > 1 and matches(pieces, needed) for pieces in likely)


def _heads_a_table(rows: Sequence[tuple[int, list[Any]]]) -> bool:
    """Whether the first row names columns, and the rows below it fit them."""
    header, *below = (cells for _, cells in rows)
    return (
        _names(header)
        and sum(_width(cells) > 1 for cells in below) > len(below) / 2
        and all(len(cells) == len(header) for cells in below)
    )


def _names(cells: Sequence[Any]) -> bool:
    """Whether these are three or more names. A text split at its commas keeps the spaces."""
    names = [as_text(cell) for cell in cells[: _width(cells)]]
    return sum(map(bool, names)) >= 3 and not any(name.startswith(" ") for name in names)


def _width(cells: Sequence[Any]) -> int:
    return max((index for index, cell in enumerate(cells, 1) if as_text(cell).strip()), default=0)
