"""The word model's margins: small files in ``opinions/``, beside the records that they pair with.

A file's name is a digest of the rows that the model was fitted on and of those that it scored. So
all runs on the same rows share one file, and no run can find another's by mistake.
"""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from huq_utils.data import PROBES
from huq_utils.experiments.record import SHIPPED_RECORDS, Record, RecordError, write_rows

# It is part of each digest: raise it with any change to the word model's margins.
_RECIPE = 1


def find_margins(record: Record, split: str = "test", *, cut: bool = False) -> Path | None:
    """The file beside the record, or else the package's own for the same rows, or None."""
    name = _file_name(record, split, cut)
    folders = [folder for folder in (record.folder, SHIPPED_RECORDS) if folder]
    return next((folder / name for folder in folders if (folder / name).exists()), None)


def word_margins(record: Record, split: str = "test", *, cut: bool = False) -> np.ndarray:
    """Rows x classes, from a ``WordModel`` that was fitted on the network's own training rows.

    With ``cut`` it was given only as much of each text as the network reads. Raises
    ``RecordError`` if the file is missing or damaged.
    """
    if not (path := find_margins(record, split, cut=cut)):
        raise RecordError(
            f"{record.run.name} has no word margins for its {split} rows. To add them, call "
            f"huq_utils.experiments.add_opinions(FOLDER{', cut=True' if cut else ''})"
        )
    try:
        rows = pq.read_table(path, page_checksum_verification=True)
        if not np.array_equal(rows["row_id"], record.table(split)["row_id"]):
            raise ValueError("it holds other rows")
        columns = [rows[f"margin_{index}"] for index in range(len(record.label_names))]
        return np.column_stack(columns).astype(np.float64)
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        raise RecordError(
            f"{path} cannot be read as word margins: {error}. Delete it, and call add_opinions"
        ) from error


def write_margins(record: Record, split: str, margins: np.ndarray, *, cut: bool = False) -> Path:
    """Put them beside the record, whole or not at all."""
    if record.folder is None:
        raise RecordError(f"{record.run.name} was not read from a folder")
    columns = {f"margin_{index}": column for index, column in enumerate(margins.T)}
    rows = pa.table({"row_id": record.table(split)["row_id"].to_numpy()} | columns)
    path = record.folder / _file_name(record, split, cut)
    write_rows(rows, path)
    return path


def _file_name(record: Record, split: str, cut: bool) -> str:
    run, settings = record.run, record.run.settings
    swaps = run.seed if settings.swap_identities else None
    reach = (settings.model, settings.max_length) if cut else None
    digest = hashlib.sha256(repr((_RECIPE, record.info["data"]["checksum"], swaps, reach)).encode())
    for name in (*settings.fitted_splits(split), split):
        digest.update(name.encode() + _identity(record.table(name)))
    if split in PROBES:  # the data's checksum does not cover their texts
        digest.update(record.info.get("inputs", {}).get(split, "").encode())
    return (
        f"opinions/{run.dataset}.{split}{'.cut' if cut else ''}.{digest.hexdigest()[:12]}.parquet"
    )


def _identity(rows: pd.DataFrame) -> bytes:
    return b"".join(rows[name].to_numpy("<i8").tobytes() for name in ("row_id", "label", "words"))
