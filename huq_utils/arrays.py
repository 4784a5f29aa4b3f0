"""Checks that turn a caller's input into clean arrays, or say what is wrong with it."""

import sys
from collections.abc import Iterable, Mapping
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def without_tensors(values: Any) -> Any:
    """Torch tensors as arrays, on any device, in any number format, with or without a gradient."""
    torch = sys.modules.get("torch")  # Whoever has a tensor has imported it.
    first = values
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if torch is None or not isinstance(first, torch.Tensor):
        return values
    if first is not values:
        return [without_tensors(row) for row in values]
    tensor = values.detach().cpu()
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()


def as_numbers(values: ArrayLike, name: str, axes: tuple[str, ...] = ("rows",)) -> np.ndarray:
    """A finite, non-empty float64 array with one dimension for each name in ``axes``."""
    try:
        raw = np.asarray(without_tensors(values))
    except ValueError as error:
        raise ValueError(f"{name} must be {' x '.join(axes)}, but is ragged: {error}") from error
    if raw.ndim != len(axes) or raw.size == 0:
        raise ValueError(
            f"{name} must be a non-empty array of {' x '.join(axes)}, got shape {raw.shape}"
        )
    if raw.dtype.kind not in "biuf":
        # Checked one by one, because NumPy would read "0.5" as a number and None as NaN.
        for position, value in np.ndenumerate(raw.astype(object)):
            if not isinstance(value, Real | np.bool_):
                raise ValueError(
                    f"{name} (shape {raw.shape}) must hold numbers, "
                    f"but row {position[0]} has {value!r}"
                )
    array = raw.astype(np.float64, copy=False)
    _require(np.isfinite(array), array, name, "be finite")
    return array


def as_errors(values: ArrayLike, name: str, axes: tuple[str, ...] = ("rows",)) -> np.ndarray:
    """Floats that are 1 where a prediction is wrong and 0 where it is right."""
    array = as_numbers(values, name, axes)
    _require((array == 0) | (array == 1), array, name, "be 0 or 1 (1 for a wrong prediction)")
    return array


def as_probabilities(values: ArrayLike, name: str, axes: tuple[str, ...]) -> np.ndarray:
    """Class probabilities along the last axis, whose sum misses 1 by no more than rounding can."""
    array = as_numbers(values, name, axes)
    require_classes(array, name)
    _require((array >= 0) & (array <= 1), array, name, "lie between 0 and 1 (are these logits?)")
    totals = array.sum(axis=-1)
    valid = np.abs(totals - 1) <= 0.011  # admits half precision
    if not valid.all():
        # Any figure may have been rounded down, but a zero was not rounded up.
        error = _rounding_error(array)
        lowest, highest = 1 - error * array.shape[-1], 1 + error * np.count_nonzero(array, axis=-1)
        valid |= (totals > max(lowest - 1e-6, 0)) & (totals < highest + 1e-6)
    rule = "sum to 1 over the classes (the scores of a multi-label head do not, and are refused)"
    _require(valid, totals, name, rule)
    return array


def as_flags(values: ArrayLike, name: str) -> np.ndarray:
    """Booleans from booleans or raters' shares, which are true from 0.5."""
    array = as_numbers(values, name)
    _require((array >= 0) & (array <= 1), array, name, "be booleans, or shares from 0 to 1")
    return array >= 0.5


def as_weights(values: ArrayLike | None, n_rows: int = 1) -> np.ndarray:
    """For each row, the inverse of its chance of being labelled, or any multiple; 1 for None."""
    array = np.ones(n_rows) if values is None else as_numbers(values, "weights")
    _require(array > 0, array, "weights", "be above 0")
    return array


def as_groups(groups: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    """The identities' names, and rows x identities of flags, false where a cell is empty."""
    if not isinstance(groups, pd.DataFrame):
        raise ValueError(
            f"groups must be a DataFrame with a column for each identity, got {type(groups)}"
        )
    if groups.columns.has_duplicates:
        repeated = groups.columns[groups.columns.duplicated()][0]
        raise ValueError(f"groups has more than one column named {repeated!r}")
    members = np.empty(groups.shape, dtype=bool, order="F")
    for index, (name, column) in enumerate(groups.items()):
        if column.dtype.kind in "biuf":
            values = column.to_numpy(np.float64, na_value=0)
        else:
            cells = column.astype(object)
            values = cells.mask(cells.isna() | cells.eq(""), 0).to_numpy()
        members[:, index] = as_flags(values, f"groups[{name!r}]")
    return list(groups.columns), members


def as_labels(values: ArrayLike, name: str) -> np.ndarray:
    """Class labels of any one type, none missing."""
    values = without_tensors(values)
    labels = np.asarray(values)
    if labels.ndim != 1:
        raise ValueError(f"{name} must have one label per row, got shape {labels.shape}")
    # NumPy turns a list of strings and NaN into strings, so look at the originals.
    originals = np.asarray(values, dtype=object)
    _require(~pd.isna(originals), originals, name, "have no missing label")
    if len({isinstance(label, str) for label in originals}) > 1:
        raise ValueError(f"{name} ({len(labels)} rows) mixes strings and numbers")
    return labels


def as_strings(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str) or not (texts := list(texts)):
        raise ValueError("texts must be a list of at least one text")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"texts must be strings, but row {row} is {text!r}")
    return texts


def require_classes(array: np.ndarray, name: str) -> None:
    if array.shape[-1] < 2:
        raise ValueError(f"{name} needs a column for each of 2 or more classes, got {array.shape}")


def require_same_rows(**arrays: Any) -> None:
    """Equally many rows. Give it the caller's own objects, so that it checks their order too."""
    arrays = {name: array for name, array in arrays.items() if array is not None}
    if len({len(array) for array in arrays.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise ValueError(f"the numbers of rows differ: {sizes}")
    require_same_order(**arrays)


def require_same_shape(arrays: Mapping[str, np.ndarray]) -> None:
    if len({array.shape for array in arrays.values()}) > 1:
        shapes = ", ".join(f"{name} is {array.shape}" for name, array in arrays.items())
        raise ValueError(f"the shapes differ: {shapes}")


def require_same_order(**inputs: Any) -> None:
    """Rows are paired by position, so pandas objects must not hold them in different orders."""
    indexes = {n: v.index for n, v in inputs.items() if isinstance(v, pd.Series | pd.DataFrame)}
    for (name, index), (other_name, other) in combinations(indexes.items(), 2):
        if len(index) == len(other) and not index.equals(other) and set(index) == set(other):
            raise ValueError(
                f"{name} and {other_name} have the same index labels in different orders, but rows "
                "are paired by position. Align them with .reindex(), or if the positions are "
                "right, use .reset_index(drop=True)"
            )


def require_share(value: float, name: str) -> None:
    if not (isinstance(value, Real) and 0 <= value <= 1):
        raise ValueError(f"{name} must be a number between 0 and 1, got {value!r}")


def require_count(value: int, name: str) -> None:
    if not (isinstance(value, int | np.integer) and value >= 1):
        raise ValueError(f"{name} must be a whole number of at least 1, got {value!r}")


def _rounding_error(array: np.ndarray) -> float:
    """Half a step of the last decimal, if all values have been rounded to two decimals or more."""
    for decimals in (2, 3, 4):
        if np.allclose(array, array.round(decimals), rtol=1e-6, atol=0):
            return 0.5 / 10**decimals
    return 0.0


def _require(valid: np.ndarray, values: np.ndarray, name: str, rule: str) -> None:
    if not valid.all():
        first = tuple(np.argwhere(~valid)[0])
        raise ValueError(
            f"{name} must {rule}, but {np.count_nonzero(~valid)} of {valid.size} values do not: "
            f"row {first[0]} has {values[first]}"
        )
