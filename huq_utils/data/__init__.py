"""Data sets, bias probes and identity terms."""

from huq_utils.data.catalogue import DATASETS, DatasetInfo
from huq_utils.data.datasets import Dataset, load_dataset
from huq_utils.data.identities import (
    IDENTITY_FAMILIES,
    find_identities,
    identity_groups,
    indicator_columns,
    swap_identities,
)
from huq_utils.data.probes import PROBES, load_probe
from huq_utils.data.same_text import text_key
from huq_utils.data.sources import DataUnavailableError

__all__ = [
    "DATASETS",
    "IDENTITY_FAMILIES",
    "PROBES",
    "DataUnavailableError",
    "Dataset",
    "DatasetInfo",
    "find_identities",
    "identity_groups",
    "indicator_columns",
    "load_dataset",
    "load_probe",
    "swap_identities",
    "text_key",
]
