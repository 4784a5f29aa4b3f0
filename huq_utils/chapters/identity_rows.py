"""The rows of records on which identity bias is measured, with each row's groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from huq_utils.data.identities import identity_groups, indicator_columns
from huq_utils.experiments.experiment import Experiment
from huq_utils.experiments.record import Record, RecordError
from huq_utils.metrics import BiasReport
from huq_utils.metrics.bias import FEW_ROWS, bias_report

SPLIT_TITLES = {
    "hatecheck": "HateCheck",
    "templates": "Templates",
    "toxigen": "ToxiGen",
    "test": "Own test rows",
    "wiki_original": "Wikipedia",
    "wiki_swapped": "Swapped Wikipedia",
}


@dataclass(frozen=True, eq=False)
class IdentityRows:
    """``kept`` marks the rows of the split that the other fields describe."""

    split: str
    kept: np.ndarray
    table: pd.DataFrame
    toxic: np.ndarray
    groups: pd.DataFrame
    clusters: np.ndarray | None

    def toxicity(self, records: Sequence[Record]) -> np.ndarray:
        """Seeds x rows: the probability of the toxic classes together."""
        classes = records[0].info["data"]["toxic_labels"]
        by_seed = [
            softmax(record.logits(self.split)[self.kept], axis=1) for record in Experiment(records)
        ]
        return np.array(by_seed)[..., classes].sum(axis=-1)

    def report(self, records: Sequence[Record], **options: Any) -> BiasReport:
        """``bias_report`` for one experiment's seeds. Those of any two experiments are paired."""
        options = {"min_rows": FEW_ROWS, "clusters": self.clusters} | options
        return bias_report(
            self.toxic, as_seeds(self.toxicity(records), records), self.groups, **options
        )


def as_seeds(values: np.ndarray, records: Sequence[Record]) -> np.ndarray:
    """Seeds x rows as an interval should take them: just rows, if the model has no luck in it."""
    return values[0] if len(records) == 1 and not records[0].run.settings.fine_tunes else values


def identity_rows(records: Sequence[Record], split: str) -> IdentityRows:
    """The rows of a split or probe that none of the records' models was fitted on.

    Groups are the publisher's where it names any, and else the families of the identity terms
    in the text. Raises ``RecordError`` if the records do not have the same rows.
    """
    first = records[0]
    table = first.table(split)
    if not first.info["data"]["toxic_labels"]:
        raise RecordError(f"{first.run.name} is not a toxicity classifier")
    for record in records:
        if not record.table(split)[["row_id", "label"]].equals(table[["row_id", "label"]]):
            raise RecordError(f"{first.run.name} and {record.run.name} have other {split} rows")
    kept = ~np.any([record.table(split)["in_training"] for record in records], axis=0)
    if split == "wiki_swapped":  # a swapped comment is as good as seen if its original was
        unseen = identity_rows(records, "wiki_original").table["pair"]
        kept &= table["pair"].isin(unseen).to_numpy()
    table = table[kept].reset_index(drop=True)
    if "identities" in table:
        groups = indicator_columns(table["identities"])
    elif "group" in table:
        groups = indicator_columns([name] if pd.notna(name) else [] for name in table["group"])
    else:
        # Few rows differ in their terms, and looking up a family is slow.
        kinds, terms = pd.factorize(table["terms"].map(tuple))
        groups = identity_groups(list(terms)).iloc[kinds].reset_index(drop=True)
    own_labels = split in ("validation", "test")
    toxic = table["label"].isin(first.info["data"]["toxic_labels"] if own_labels else [1])
    clusters = table["pair"].to_numpy(object) if "pair" in table else None
    return IdentityRows(split, kept, table, toxic.to_numpy(), groups, clusters)
