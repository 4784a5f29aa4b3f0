"""Which rows a run uses, and what its record says about them in place of their text."""

import hashlib
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from huq_utils import models
from huq_utils.data import PROBES, Dataset, find_identities, load_dataset, text_key
from huq_utils.data.datasets import SPLIT_SEED
from huq_utils.data.probes import load_probe
from huq_utils.data.sources import IncompleteDataWarning
from huq_utils.experiments.profiles import TFIDF, Run, Settings
from huq_utils.experiments.record import Record

VALIDATION_SHARE = 0.2
_BIAS_DATASETS = ("toxigen", "jigsaw", "jigsaw_sample", "hatexplain", "civil_comments")


def load_run_data(run: Run) -> Dataset:
    """The run's data set, with the classes that its settings ask for."""
    with _only_complete_files():
        data = run.own_data or load_dataset(run.dataset, seed=run.seed)
    return data.toxic_or_not() if run.settings.toxic_or_not else data


def select_rows(data: Dataset, settings: Settings) -> dict[str, pd.DataFrame]:
    """``train``, ``validation``, ``test`` and any probes. No seed changes the last two kinds."""
    pool = _at_most(data.train, settings.max_train_rows)
    train, validation = train_test_split(pool, test_size=VALIDATION_SHARE, random_state=SPLIT_SEED)
    splits = {
        "train": train.sort_index(),
        "validation": validation.sort_index(),
        "test": _at_most(data.test, settings.max_test_rows),
    }
    if data.toxic_labels and data.name != "sample":
        every_probe = settings.bias_probes and data.name in _BIAS_DATASETS
        # ToxiGen's own models have that probe as their test rows.
        probes = [name for name in PROBES if name != data.name] if every_probe else ["sample"]
        with _only_complete_files():
            splits |= {name: load_probe(name) for name in probes}
    return {name: rows.reset_index(drop=True) for name, rows in splits.items()}


def describe_rows(rows: pd.DataFrame, *, identities: bool) -> pd.DataFrame:
    """The rows without their text, but with its length in words and its identity terms."""
    table = rows.drop(columns="text").dropna(axis="columns", how="all")
    table["words"] = np.array([len(text.split()) for text in rows["text"]], dtype=np.int32)
    if identities:
        table["terms"] = find_identities(rows["text"])
    return table


def describe_inputs(run: Run, splits: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    """A digest of the model's files, and one of everything in each split's rows."""
    digests = {split: _digest(rows) for split, rows in splits.items()}
    if run.settings.model == TFIDF:
        return digests | {"model": TFIDF}
    return digests | {"model": models.model_digest(run.settings.model)}


def changed_splits(record: Record, splits: Mapping[str, pd.DataFrame]) -> list[str]:
    """The record's splits whose rows are not these."""

    def same(split: str) -> bool:
        # A record without digests can still show everything but the texts themselves.
        if "inputs" in record.info and record.info["inputs"][split] != _digest(splits[split]):
            return False
        today = describe_rows(splits[split], identities=False)
        stored = record.table(split).reindex(columns=today.columns)
        return today.to_json(orient="values") == stored.to_json(orient="values")

    return [split for split in record.tables if split not in splits or not same(split)]


def also_in(texts: Iterable[str], fitted_texts: Iterable[str]) -> np.ndarray:
    """Whether each text is among ``fitted_texts``, ignoring case, spacing and punctuation.

    >>> also_in(["Don't go!", "stay", ":)"], ["don ' t go", ":("]).tolist()
    [True, False, False]
    """
    fitted = {text_key(text) for text in fitted_texts}
    return np.array([text_key(text) in fitted for text in texts])


def _at_most(rows: pd.DataFrame, limit: int | None) -> pd.DataFrame:
    if limit is None or len(rows) <= limit:
        return rows
    return rows.sample(limit, random_state=SPLIT_SEED).sort_index()


def _digest(rows: pd.DataFrame) -> str:
    return hashlib.sha256(json.dumps(rows.to_dict("list")).encode()).hexdigest()[:16]


@contextmanager
def _only_complete_files() -> Iterator[None]:
    """A record bears its data set's name, so an extract that is fine to look at is refused here."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", IncompleteDataWarning)
        try:
            yield
        except IncompleteDataWarning as warning:
            raise ValueError(
                f"{warning} To train on an extract, give it a name of its own with huq run --data."
            ) from None
