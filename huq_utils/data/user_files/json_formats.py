"""Rows of JSON Lines, and of a JSON file that is one array of objects."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from huq_utils.data.user_files.binary_formats import require_size
from huq_utils.data.user_files.cells import name_key
from huq_utils.data.user_files.decoding import lines
from huq_utils.data.user_files.header import Rows, matches
from huq_utils.data.user_files.nested import TOO_DEEP

# An array is held in memory whole, where it takes several times its size.
MAX_ARRAY_BYTES = 10**9
_FORMS = "JSON must be one array of objects, or one object a line (in pandas, orient='records')"

Objects = Iterable[tuple[int, dict[str, Any]]]


def is_array(path: Path, encoding: str) -> bool:
    with path.open(encoding=encoding, errors="replace") as file:
        return file.read(4096).lstrip().startswith("[")


def json_rows(path: Path, encoding: str, needed: Sequence[str]) -> Callable[[], Rows]:
    """A reader of the header and the rows. Keys that differ in case are one, unless they meet."""
    objects: Callable[[], Objects] = partial(_line_objects, path, encoding, needed)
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
        fault = _FORMS if error.msg == "Extra data" else "the JSON is cut short or broken"
        raise ValueError(f"{place}: {fault} ({error.msg})") from None
    if isinstance(items, dict):
        raise _single_object(items)
    if not items:
        raise ValueError("its array has no rows")
    for number, item in enumerate(items, start=1):
        if not isinstance(item, dict):
            raise ValueError(f"item {number} of its array is not an object. {_FORMS}")
    return items


def _line_objects(path: Path, encoding: str, needed: Sequence[str]) -> Objects:
    count, value = 0, {}
    for number, line in enumerate(lines(path, encoding), start=1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except RecursionError:
            raise ValueError(f"line {number}: {TOO_DEEP}") from None
        except ValueError as error:
            if not count and line.rstrip().endswith(("{", "[", ",")):
                _array(path, encoding)  # one object over many lines, which this explains
            cause = getattr(error, "msg", "a number is too long")
            fault = f"line {number} is not one JSON object ({cause}): {line.strip()[:40]!r}"
            raise ValueError(f"{fault}. {_FORMS}") from None
        if not isinstance(value, dict):
            raise ValueError(f"line {number} is not one JSON object. {_FORMS}")
        count += 1
        yield number, value
    # All rows in one object, as pandas writes by default, would pass for a single row.
    if count == 1 and path.suffix.lower() == ".json":
        inner = (matches(list(rows[0]), needed) for rows in _arrays(value).values())
        wrapped = max(inner, default=0) > matches(list(value), needed)
        if wrapped or (value and all(isinstance(cell, dict | list) for cell in value.values())):
            raise _single_object(value)


def _arrays(value: dict[str, Any]) -> dict[str, list[Any]]:
    return {k: v for k, v in value.items() if v and isinstance(v, list) and isinstance(v[0], dict)}


def _single_object(value: dict[str, Any]) -> ValueError:
    if arrays := _arrays(value):
        key = max(arrays, key=lambda key: len(arrays[key]))
        return ValueError(f"its rows seem to lie under the key {key[:60]!r}. Save that array alone")
    return ValueError(
        f"it is a single object, with the keys {list(value)[:10]}. {_FORMS}. If these keys are "
        "the rows' ids, pandas reads it with orient='index'"
    )
