"""The run record: one Parquet file with a run's per-row outputs and its provenance."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from huq_utils.data import DATASETS
from huq_utils.experiments.profiles import Run, Settings
from huq_utils.files import atomic_path

FORMAT_VERSION = 1
SHIPPED_RECORDS = Path(__file__).with_name("records")
_METADATA_KEY = b"huq_record"


class RecordError(ValueError):
    """A file is not a run record that this version can read, or not the one expected."""


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """``tables`` maps ``train``, ``validation``, ``test`` and each probe's name to its rows.

    ``info`` holds the rest: ``data``, ``history``, ``shift``, ``regularisation``, ``seconds`` and
    ``provenance``.
    """

    run: Run
    info: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    def __repr__(self) -> str:
        return f"<Record {self.run.name}: {', '.join(self.tables)}>"

    @property
    def title(self) -> str:
        """The data set's name as the book writes it."""
        return DATASETS[self.run.dataset].title

    @property
    def label_names(self) -> list[str]:
        return self.info["data"]["label_names"]

    def table(self, split: str = "test") -> pd.DataFrame:
        """The rows of ``train``, ``validation``, ``test`` or a probe, with their scores."""
        if split not in self.tables:
            raise ValueError(f"{self.run.name} has no {split!r}, only: {', '.join(self.tables)}")
        return self.tables[split]

    def logits(self, split: str = "test") -> np.ndarray:
        """Rows x classes. The training rows have none."""
        columns = [f"logit_{index}" for index in range(len(self.label_names))]
        if columns[0] not in self.table(split):
            raise ValueError(f"the {split} rows of {self.run.name} have no logits")
        return self.table(split)[columns].to_numpy(np.float64)

    def predictions(self, split: str = "test") -> np.ndarray:
        """Each row's predicted class number."""
        return self.logits(split).argmax(axis=1)

    def errors(self, split: str = "test") -> np.ndarray:
        """True where the prediction is not the label."""
        return self.predictions(split) != self.table(split)["label"].to_numpy()

    def at_epoch(self, epoch: int) -> "Record":
        """The validation and test rows as scored after that epoch, counted from 1: logits and MD.

        Both come from the model that was fitted without the validation rows, even with ``refit``.
        Raises ``ValueError`` unless the run had ``score_epochs`` and that many epochs.
        """
        prefix, settings = f"epoch{epoch}/", self.run.settings
        if f"{prefix}md" not in self.table():
            scored = f"epochs 1 to {settings.epochs}" if settings.score_epochs else "no epoch"
            raise ValueError(f"{self.run.name} has scores after {scored}, not after epoch {epoch}")
        tables = {}
        for split in ("validation", "test"):
            table = self.table(split)
            names = {name: name.removeprefix(prefix) for name in table if name.startswith(prefix)}
            tables[split] = table[["row_id", "label", "words", *names]].rename(columns=names)
        single = replace(settings, refit=False, score_epochs=False)
        return Record(replace(self.run, settings=single), self.info, tables)


def record_path(run: Run, directory: Path | str) -> Path:
    return Path(directory) / f"{run.name}.parquet"


def write_record(record: Record, path: Path) -> None:
    """Write the file whole or not at all."""
    header = {
        "format_version": FORMAT_VERSION,
        "run": vars(record.run) | {"settings": vars(record.run.settings)},
        "columns": {split: list(table) for split, table in record.tables.items()},
        "info": record.info,
    }
    parts = [
        pa.Table.from_pandas(table.assign(split=split), preserve_index=False)
        for split, table in record.tables.items()
    ]
    rows = pa.concat_tables(parts, promote_options="permissive")
    floats = [field.name for field in rows.schema if pa.types.is_floating(field.type)]
    with atomic_path(path) as scratch:
        pq.write_table(
            rows.replace_schema_metadata({_METADATA_KEY: json.dumps(header, allow_nan=False)}),
            scratch,
            compression="zstd",
            compression_level=15,
            # Floats pack best byte by byte, and rising ids as differences.
            use_dictionary=[name for name in rows.schema.names if name not in [*floats, "row_id"]],
            column_encoding=dict.fromkeys(floats, "BYTE_STREAM_SPLIT")
            | {"row_id": "DELTA_BINARY_PACKED"},
            write_page_checksum=True,
        )


def read_record(path: Path | str) -> Record:
    """Open one record. Raises ``RecordError`` if it is damaged, foreign or from a newer version."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            rows = file.read()
        if _METADATA_KEY not in (rows.schema.metadata or {}):
            raise ValueError("it is some other Parquet file")
        header = json.loads(rows.schema.metadata[_METADATA_KEY])
        if header["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"it has format version {header['format_version']}, and this huq_utils reads "
                f"up to {FORMAT_VERSION}; upgrade the package"
            )
        run = Run(**header["run"] | {"settings": Settings.from_dict(header["run"]["settings"])})
        tables = {
            split: rows.filter(pc.field("split") == split).select(columns).to_pandas()
            for split, columns in header["columns"].items()
        }
        return Record(run, header["info"], tables)
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise RecordError(f"{path} cannot be read as a run record: {error}") from error


def load_records(
    directory: Path | str | None = None, *, dataset: str | None = None, profile: str | None = None
) -> list[Record]:
    """The records in a folder, by data set, profile and seed. One file may be named instead.

    None means the records that ship with the package. Raises ``RecordError`` if a file is no
    record, if two hold the same run, or if none matches; the message says what is there.
    """
    source = Path(directory).expanduser() if directory else SHIPPED_RECORDS
    if not source.exists():
        raise RecordError(f"there are no records at {source}: no such file or folder")
    # Names that start with a dot are the copies' metadata that macOS leaves beside files.
    paths = sorted(source.glob("[!.]*.parquet")) if source.is_dir() else [source]
    found: dict[str, tuple[Path, Record]] = {}
    for path in paths:
        record = read_record(path)
        if record.run.name in found:
            raise RecordError(
                f"{found[record.run.name][0]} and {path} both hold {record.run.name}; keep one"
            )
        found[record.run.name] = path, record
    records = [record for _, record in found.values()]
    chosen = [
        record
        for record in records
        if dataset in (None, record.run.dataset) and profile in (None, record.run.profile)
    ]
    if not chosen:
        there = sorted({f"{record.run.dataset} ({record.run.profile})" for record in records})
        raise RecordError(
            f"{source} has no record of {dataset or 'any data set'} "
            f"({profile or 'any profile'}). It has: {', '.join(there) or 'none'}"
        )
    return sorted(chosen, key=lambda r: (r.run.dataset, r.run.profile, r.run.seed))
