"""Fields inside a cell of JSON or Parquet, named by a dotted path such as ``scores.toxicity``."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from huq_utils.data.user_files.cells import as_score, as_structure, name_key

MAX_DEPTH = 100
TOO_DEEP = f"lists and objects are nested deeper than the limit of {MAX_DEPTH} levels"
ABSENT = object()
# What classifiers, moderation services and language models call the two parts of a listed score.
_NAME_KEYS = {"label", "name", "token", "category", "class"}
_SCORE_KEYS = {"score", "confidence", "logprob", "probability", "prob", "severity"}


def field(value: Any, path: str) -> Any:
    """The field, or ``ABSENT``. A number picks from a list; without one, each item is looked in.

    >>> field({"Notes": [{"by.whom": ["a", "b"]}]}, "notes.by.whom.1")
    'b'
    >>> field([{"vote": "a"}, {}, {"vote": "b"}], "vote")
    ['a', 'b']
    """
    if not path:
        return value
    value = as_structure(value)
    fields = _fields(value) | _scores_by_name(value)
    if path in fields:
        return fields[path]
    # A name may itself hold a dot, so each dot is tried as the end of the first one.
    for name, rest in splits(path):
        alike = [name] if name in fields else [k for k in fields if name_key(k) == name_key(name)]
        if len(alike) == 1 and (found := field(fields[alike[0]], rest)) is not ABSENT:
            return found
    items = value if isinstance(value, list) else []
    inner = [found for item in items if (found := field(item, path)) is not ABSENT]
    return ABSENT if not inner else inner[0] if len(inner) == 1 else inner


def value_at(cell: Any, path: str) -> Any:
    """The field, or None. A list of scores that lacks the label is refused: it kept the top few."""
    if (found := field(cell, path)) is not ABSENT:
        return found
    outer = (as_structure(field(cell, name)) for name in ["", *dict(splits(path))])
    if any(map(_scores_by_name, outer)):
        raise ValueError(
            f"with no score for {path!r}. Save the scores of all labels (in transformers, "
            "top_k=None; from a language model, more top_logprobs)"
        )
    return None


def splits(path: str) -> list[tuple[str, str]]:
    """Each way to read a path as a name and the path within it, the longest name first."""
    dots = [index for index, character in enumerate(path) if character == "."]
    return [(path[:end], path[end + 1 :]) for end in (len(path), *reversed(dots))]


def paths(name: str, value: Any) -> Iterator[str]:
    """The paths of a cell's innermost fields. None has a position, since rows differ in order."""
    fields = _scores_by_name(value)
    if not fields and isinstance(value, list) and any(isinstance(v, dict | list) for v in value):
        yield from dict.fromkeys(path for item in value for path in paths(name, item))
    elif fields := fields or _fields(value, positions=False):
        for key, inner in fields.items():
            yield from paths(f"{name}.{key}", inner)
    else:
        yield name


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        inner = (v.values() if isinstance(v, dict) else v for v in level)
        if not (level := [v for values in inner for v in values if isinstance(v, dict | list)]):
            return False
    return True


def _fields(value: Any, *, positions: bool = True) -> dict[str, Any]:
    if not isinstance(value, list):
        return value if isinstance(value, dict) else {}
    if all(isinstance(item, tuple) and len(item) == 2 for item in value):  # a map of Parquet's
        return {str(key): inner for key, inner in value}
    return {str(index): inner for index, inner in enumerate(value) if positions}


def _scores_by_name(value: Any) -> dict[str, Any]:
    """Of a list of named scores, or of a zero-shot pipeline's two lists, in whatever order."""
    match value:
        case {"labels": [*names], "scores": [*scores]} if len(names) == len(scores):
            return dict(zip(map(str, names), scores, strict=True))
    found: dict[str, list[Any]] = {}
    for item in value if isinstance(value, list) else []:
        # The token that a model chose is no list of scores; the candidates beside it are.
        keys = item if isinstance(item, dict) and "top_logprobs" not in item else {}
        names, scores = (
            [item[key] for key in keys if str(key).lower() in known]
            for known in (_NAME_KEYS, _SCORE_KEYS)
        )
        if not len(names) == len(scores) == 1:
            return {}
        found.setdefault(name_key(str(names[0])), []).append((str(names[0]), scores[0]))
    # Tokens such as Yes and yes are one name, or else rows would differ in which of them is read.
    return dict(reduce(_likelier, alike) for alike in found.values())


def _likelier(*pairs: tuple[str, Any]) -> tuple[str, Any]:
    return max(pairs, key=lambda pair: as_score(pair[1]))
