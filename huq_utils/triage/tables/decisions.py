"""The decisions file: how ``huq triage`` writes it, and how the other commands read it back."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from huq_utils.data.user_files.cells import as_items, label_key, name_key
from huq_utils.data.user_files.reading import UserTable
from huq_utils.data.user_files.writing import write_table
from huq_utils.metrics.bounds import Promises
from huq_utils.triage.labels import Meanings
from huq_utils.triage.sources.base import Flag

# The columns that are read back. Files of version 0.2 have only the first four.
_READ_BACK = ("prediction", "decision", "flag", "weight")
_CARRIED = ("promise", "delta", "toxic_class", "label_meanings")
_UNGUARDED = "exact_text"


def write_decisions(
    path: Path,
    table: UserTable,
    decided: Iterable[pd.DataFrame],
    example: pd.DataFrame,
    exact_text: bool,
    force: bool,
) -> list[str]:
    """Write each chunk of ``table`` with its decisions, like ``example``'s; return their names."""
    # A reader must know whether a leading apostrophe is the guard against formulas.
    marks = {_UNGUARDED: "yes"} if exact_text else {}
    numeric = example.assign(**marks).dtypes == np.float64
    schema = pa.schema({name: pa.float64() if n else pa.string() for name, n in numeric.items()})
    added = (rows.assign(**marks).to_numpy(object, na_value=None).tolist() for rows in decided)
    chunks = (
        [row + more for row, more in zip(chunk.rows, cells, strict=True)]
        for chunk, cells in zip(table.chunks(), added, strict=True)
    )
    return write_table(path, table, schema, chunks, exact_text=exact_text, force=force)


def is_guarded(columns: list[str]) -> bool:
    """Whether ``huq triage`` wrote a table with these columns, and guarded it against formulas."""
    added = _latest(columns, [*_READ_BACK, _UNGUARDED])
    return {"prediction", "decision"} <= set(added) and _UNGUARDED not in added


def added_columns(table: UserTable) -> dict[str, str]:
    """The file's names for the columns that are read back, or nothing if it has no decisions."""
    added = _latest(table.columns, [*_READ_BACK, *_CARRIED])
    if "decision" not in added:
        return {}
    # In a file of version 0.2, a column before the decisions that has such a name is the user's.
    early = {n for n in added if table.position(added[n]) < table.position(added["decision"])}
    if "toxic_class" not in added or ("toxic_class" in early and "promise" not in added):
        added = {name: added[name] for name in _READ_BACK if name in added}
    if "weight" in early:
        # The user may have a column of that name too. Ours comes later, or is 1 for the queue.
        _, decisions, weights = table.read(*((added[n], label_key) for n in ("decision", "weight")))
        if {w for w, said in zip(weights, decisions, strict=True) if said == "review"} != {"1"}:
            del added["weight"]
    return added


@dataclass(frozen=True, eq=False)
class Decisions:
    """What a triage decided, and what it promised. ``weights`` are those of any spot checks.

    ``classes`` are the classifier's, as far as the file shows them. ``promises`` has each different
    set of targets, with its ``delta``.
    """

    accepted: np.ndarray
    predictions: np.ndarray
    weights: np.ndarray | None
    in_doubt: bool
    classes: list[str]
    meanings: Meanings
    promises: list[dict[str, float]]

    @classmethod
    def of(cls, cells: pd.DataFrame, columns: Sequence[str]) -> Self | None:
        """From the cells of ``added_columns``; None if they are not those of a triage."""
        codes, words = pd.factorize(cells["decision"])
        ours = (keys := pd.Index(map(label_key, words))).isin(["accept", "review"])
        if not ours.all():
            if ours.any() and {"prediction", "flag"} <= set(cells):  # or its weights would be lost
                odd = words[~ours][0]
                raise ValueError(f"a decision is {odd!r}; restore huq triage's accept or review")
            return None
        predictions = cells.get("prediction", pd.Series("", cells.index))
        # The classes' probabilities stand together, just after the prediction.
        names, prefix = list(map(name_key, columns)), _prefix(columns)
        after = islice(dropwhile((prefix + "prediction").__ne__, names), 1, None)
        named = takewhile(lambda name: name.startswith(prefix + "p_"), after)
        carried = cells.reindex(columns=_CARRIED, fill_value="").drop_duplicates()
        schemes = carried[["toxic_class", "label_meanings"]].drop_duplicates()
        if len(schemes := schemes[schemes["toxic_class"] != ""]) > 1:
            raise ValueError("the rows have different toxic classes; check each classifier's apart")
        toxic, others = schemes.iloc[0] if len(schemes) else (None, "")
        try:
            meanings = Meanings(**json.loads(others or "{}")).before(Meanings.of(as_items(toxic)))
            promises = [
                {name: float(target) for name, target in (p.split("=") for p in promise.split())}
                | {"delta": delta}
                for promise, delta in carried[["promise", "delta"]].to_numpy()
                if promise
            ]
            for each in promises:
                Promises(**each)
        except (TypeError, ValueError):
            raise ValueError(
                "a cell of promise, delta or label_meanings is not as huq triage wrote it. Restore "
                "it, or remove those columns and give the promise and the labels as options."
            ) from None
        return cls(
            (keys == "accept")[codes],
            predictions.to_numpy(object),
            cells["weight"].to_numpy(float) if "weight" in cells else None,
            Flag.SHIFT in set(cells.get("flag", ())),
            list(filter(None, [*predictions.unique(), *(n[len(prefix) + 2 :] for n in named)])),
            meanings,
            promises,
        )


def _prefix(columns: Sequence[str]) -> str:
    """Each triage of a file that has these names already puts another ``huq_`` before them."""
    starts = (key[: -len("decision")] for key in map(name_key, columns) if key.endswith("decision"))
    return max((start for start in starts if not start.replace("huq_", "")), key=len, default="")


def _latest(columns: Sequence[str], wanted: Sequence[str]) -> dict[str, str]:
    names, prefix = {name_key(name): name for name in columns}, _prefix(columns)
    return {name: names[prefix + name] for name in wanted if prefix + name in names}
