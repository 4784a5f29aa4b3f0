"""Rows of JSON Lines, and of a JSON file that is one array of objects."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from huq_utils.data.user_files.binary_formats import require_size
from huq_utils.data.user_files.cells import name_key
from huq_utils.data.user_files.decoding import lines
from huq_utils.data.user_files.header import Rows
from huq_utils.data.user_files.nested import TOO_DEEP

# An array is held in memory whole, where it takes several times its size.
MAX_ARRAY_BYTES = 10**9
_FORMS = "JSON must be one array of objects, or one object a line (in pandas, orient='records')"

Objects = Iterable[tuple[int, dict[str, Any]]]


def is_array(path: Path, encoding: str) -> bool:
    with path.open(encoding=encoding, errors="replace") as file:
        return file.read(4096).lstrip().startswith("[")


def json_rows(path: Path, encoding: str) -> Callable[[], Rows]:
    """A reader of the header and the rows. Keys that differ in case are one, unless they meet."""
    objects: Callable[[], Objects] = partial(_line_objects, path, encoding)
    if is_array(path, encoding):
        objects = partial(enumerate, _array(path, encoding), 1)
    layouts = dict.fromkeys(tuple(row) for _, row in objects())
    apart = {name for keys in layouts for name, n in Counter(map(name_key, keys)).items() if n > 1}
    columns: dict[str, list[str]] = {}
    for key in dict.fromkeys(key for keys in layouts for key in keys):
        columns.setdefault(key if name_key(key) in apart else name_key(key), []).append(key)
    names = [spellings[0] for spellings in columns.values()]
    renamed = {key: first for first, *others in columns.values() for key in others}

    def rows() -> Rows:
        yield 0, names
        for number, row in objects():
            cells = {renamed.get(key, key): cell for key, cell in row.items()} if renamed else row
            yield number, list(map(cells.get, names))

    return rows


def _array(path: Path, encoding: str) -> list[dict[str, Any]]:
    require_size(path.stat().st_size, MAX_ARRAY_BYTES, "as one JSON array, it")
    try:
        items = json.loads("".join(lines(path, encoding, limit=MAX_ARRAY_BYTES)))
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, character {error.colno}"
        raise ValueError(f"{place}: the JSON is cut short or broken ({error.msg})") from None
    if not items:
        raise ValueError("its array has no rows")
    for number, item in enumerate(items, start=1):
        if not isinstance(item, dict):
            raise ValueError(f"item {number} of its array is not an object. {_FORMS}")
    return items


def _line_objects(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    count, value = 0, {}
    for number, line in enumerate(lines(path, encoding), start=1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except RecursionError:
            raise ValueError(f"line {number}: {TOO_DEEP}") from None
        except ValueError as error:
            cause = getattr(error, "msg", "a number is too long")
            raise ValueError(f"line {number} is not one JSON object ({cause}). {_FORMS}") from None
        if not isinstance(value, dict):
            raise ValueError(f"line {number} is not one JSON object. {_FORMS}")
        count += 1
        yield number, value
    # pandas' default layout, an object for each column, would pass for a single row.
    by_column = value and all(isinstance(cell, dict | list) for cell in value.values())
    if count == 1 and by_column and path.suffix.lower() == ".json":
        raise ValueError(f"it is a single object, with the keys {list(value)[:20]}. {_FORMS}")
