"""The run record: one Parquet file with a run's per-row outputs and its provenance."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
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
SHIPPED_RECORDS = Path(__file__).absolute().with_name("records")
_METADATA_KEY = b"huq_record"


class RecordError(ValueError):
    """A file is not a run record that this version can read, or not the one expected."""


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """``tables`` maps ``train``, ``validation``, ``test`` and each probe's name to its rows.

    ``info`` holds the rest: ``data``, ``inputs``, ``history``, ``shift``, ``regularisation``,
    ``seconds`` and ``provenance``. ``folder`` is where it was read from, and ``own_scores`` holds
    what ``Experiment.with_score`` added; neither is stored.
    """

    run: Run
    info: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    folder: Path | None = None
    own_scores: Mapping[str, Callable[["Record", str], Any]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Record {self.run.name}: {', '.join(self.tables)}>"

    @property
    def title(self) -> str:
        """The data set's name as the book writes it."""
        return DATASETS[name].title if (name := self.run.dataset) in DATASETS else name

    @property
    def label_names(self) -> list[str]:
        return self.info["data"]["label_names"]

    @property
    def cache(self) -> Path:
        """The folder of its weights and features, on the machine that made the run."""
        return self.run.cache(self.info["data"]["checksum"], self.info.get("inputs"))

    def describe(self, split: str = "test") -> str:
        """The data set, model, seed and number of rows, for a caption."""
        rows = f"{len(self.table(split)):,} {split} rows"
        return f"{self.title}, {self.run.settings.family}, seed {self.run.seed}, {rows}"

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
        return np.column_stack([self.table(split)[name].to_numpy(np.float64) for name in columns])

    def features(self, split: str = "test", *, fitted: bool = False) -> np.ndarray:
        """Rows x features of a split, from the cache of the machine that made the run.

        ``fitted`` gives those of the rows that the split's model was trained on; their labels are
        ``fitted_labels(split)``. Raises ``RecordError`` if they are not there.
        """
        self.table(split)
        role = "tuning" if self.run.settings.refit and split == "validation" else "final"
        path = self.cache / f"{role}.npz"
        if self.folder == SHIPPED_RECORDS:  # a local run of the same name is another model
            path = SHIPPED_RECORDS / f"{self.run.name}.npz"
        if "epoch" not in self.info and path.exists():
            with np.load(path) as stored:
                if (key := "train" if fitted else split) in stored:
                    rows = stored[key].astype(np.float64)
                    return rows if fitted else rows[: len(self.table(split))]
        raise RecordError(
            f"the {split} features of {self.run.name} are not here. A record does not hold them: "
            "`huq run` leaves its last epoch's in the cache of the machine that trained it."
        )

    def fitted_labels(self, split: str = "test") -> np.ndarray:
        """The labels of the rows that the model which scored this split was trained on."""
        fitted = self.run.settings.fitted_splits(split)
        return np.concatenate([self.table(name)["label"] for name in fitted])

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
            kept = self.table(split).filter(regex=r"^(row_id|label|words|epoch\d+/.*)$")
            scores = kept.filter(like=prefix).rename(columns=lambda n: n.removeprefix(prefix))
            tables[split] = pd.concat([scores, kept], axis="columns")
        run = replace(self.run, settings=replace(settings, refit=False))
        info = self.info | {"epoch": epoch}
        return replace(self, run=run, info=info, tables={"train": self.table("train")} | tables)


def record_path(run: Run, directory: Path | str) -> Path:
    return Path(directory) / f"{run.name}.parquet"


def write_record(record: Record, path: Path) -> None:
    """Write the file whole or not at all."""
    header = {
        "format_version": FORMAT_VERSION,
        "run": {name: getattr(record.run, name) for name in ("dataset", "profile", "seed")}
        | {"settings": vars(record.run.settings)},
        "columns": {split: list(table) for split, table in record.tables.items()},
        "info": record.info,
    }
    parts = [
        pa.Table.from_pandas(table.assign(split=split), preserve_index=False)
        for split, table in record.tables.items()
    ]
    rows = pa.concat_tables(parts, promote_options="permissive")
    metadata = {_METADATA_KEY: json.dumps(header, allow_nan=False)}
    write_rows(rows.replace_schema_metadata(metadata), path)


def write_rows(rows: pa.Table, path: Path) -> None:
    """A small Parquet file with checksums, written whole or not at all."""
    floats = [field.name for field in rows.schema if pa.types.is_floating(field.type)]
    with atomic_path(path) as scratch:
        pq.write_table(
            rows,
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
    with _opened(path) as (file, run, header):
        rows = file.read()
        tables = {
            split: rows.select(columns).filter(pc.equal(rows["split"], split)).to_pandas()
            for split, columns in header["columns"].items()
        }
        return Record(run, header["info"], tables, Path(path).absolute().parent)


@contextmanager
def _opened(path: Path | str) -> Iterator[tuple[pq.ParquetFile, Run, dict[str, Any]]]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            metadata = file.schema_arrow.metadata or {}
            if _METADATA_KEY not in metadata:
                raise ValueError("it is some other Parquet file")
            header = json.loads(metadata[_METADATA_KEY])
            if header["format_version"] > FORMAT_VERSION:
                raise ValueError(
                    f"it has format version {header['format_version']}, and this huq_utils reads "
                    f"up to {FORMAT_VERSION}; upgrade the package"
                )
            stored = header["run"]["settings"]
            if stored.get("feature_scores", True):
                stored.setdefault("rde_width", "paper")  # the only width before it was a setting
            settings = Settings.from_dict(stored)
            yield file, Run(**header["run"] | {"settings": settings}), header
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise RecordError(f"{path} cannot be read as a run record: {error}") from error


def list_runs(directory: Path | str | None = None) -> dict[Run, Path]:
    """The runs that a folder has records of, without reading their rows. See ``load_records``."""
    source = _source(directory)
    if not source.exists():
        raise RecordError(f"there are no records at {source}: no such file or folder")
    found: dict[str, tuple[Run, Path]] = {}
    for path in sorted(_record_files(source)) if source.is_dir() else [source]:
        with _opened(path) as (_, run, _):
            pass
        if run.name in found:
            raise RecordError(f"{found[run.name][1]} and {path} both hold {run.name}; keep one")
        found[run.name] = run, path
    return dict(sorted(found.values(), key=lambda f: (f[0].dataset, f[0].profile, f[0].seed)))


def _record_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*.parquet"):
        parts = path.relative_to(folder).parts
        # Hidden names include the metadata that macOS leaves beside copies.
        if parts[0] != "opinions" and not any(part.startswith(".") for part in parts):
            with suppress(OSError, pa.ArrowException):  # `_opened` names a damaged file.
                if parts[1:] and _METADATA_KEY not in (pq.read_schema(path).metadata or {}):
                    continue  # A subfolder may hold data too.
            yield path


def load_records(
    directory: Path | str | None = None,
    *,
    dataset: str | None = None,
    profile: str | None = None,
    required: bool = True,
) -> list[Record]:
    """The records in a folder and its subfolders, or in one file, by data set, profile and seed.

    None means the records that ship with the package. Raises ``RecordError`` if a file is no
    record, if two hold the same run, or if ``required`` and none matches; the message says what is
    there.
    """
    runs = list_runs(directory)
    chosen = [
        read_record(path)
        for run, path in runs.items()
        if dataset in (None, run.dataset) and profile in (None, run.profile)
    ]
    if required and not chosen:
        there = sorted({f"{run.dataset} ({run.profile})" for run in runs})
        raise RecordError(
            f"{_source(directory)} has no record of {dataset or 'any data set'} "
            f"({profile or 'any profile'}). It has: {', '.join(there) or 'none'}"
        )
    return chosen


def _source(directory: Path | str | None) -> Path:
    return Path(directory).expanduser() if directory else SHIPPED_RECORDS
