import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from huq_utils import load_records
from huq_utils.experiments import RecordError, read_record
from huq_utils.experiments import record as record_module
from huq_utils.experiments.record import write_record


@pytest.fixture
def path(smoke_records, tmp_path):
    return tmp_path / shutil.copy(smoke_records / "sample.smoke.seed0.parquet", tmp_path)


def test_a_record_comes_back_as_written(path):
    record = read_record(path)
    extra = pd.DataFrame({"row_id": [7, 3], "votes": [[0, 3], [2, 1]], "selector": [0.5, np.nan]})
    write_record(replace(record, tables=record.tables | {"extra": extra}), path)
    again = read_record(path)
    assert (again.run, again.info) == (record.run, record.info)
    for split, table in record.tables.items():
        pd.testing.assert_frame_equal(again.table(split), table)
    assert [list(votes) for votes in again.table("extra")["votes"]] == [[0, 3], [2, 1]]
    assert again.table("extra")["row_id"].tolist() == [7, 3]


def test_pandas_alone_opens_it(path):
    assert (pd.read_parquet(path)["split"] == "test").sum() == len(read_record(path).table())


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    before = path.read_bytes()

    def fill_the_disk(table, where, **options):
        where.write_bytes(b"PAR1")
        raise OSError("no space left")

    monkeypatch.setattr(record_module.pq, "write_table", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        write_record(read_record(path), path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "foreign"])
def test_a_damaged_file_is_named(path, damage):
    whole = path.read_bytes()
    if damage == "foreign":
        pd.DataFrame({"a": [1]}).to_parquet(path)
    else:
        flipped = whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]
        path.write_bytes({"empty": b"", "cut": whole[:-50], "flipped": flipped}[damage])
    with pytest.raises(RecordError, match=r"seed0\.parquet cannot be read as a run record"):
        load_records(path.parent)


def test_a_newer_format_asks_for_an_upgrade(path, monkeypatch):
    record = read_record(path)
    with monkeypatch.context() as patch:
        patch.setattr(record_module, "FORMAT_VERSION", 99)
        write_record(record, path)
    with pytest.raises(RecordError, match=r"format version 99.*upgrade"):
        read_record(path)


def test_a_renamed_record_is_found_but_not_counted_twice(path):
    renamed = path.rename(path.with_name("download (1).parquet"))
    path.with_name("._download (1).parquet").write_bytes(b"left by macOS")
    assert len(load_records(path.parent, dataset="sample")) == len(load_records(renamed)) == 1
    shutil.copy(renamed, path)
    with pytest.raises(RecordError, match=r"both hold sample\.smoke\.seed0"):
        load_records(path.parent)


def test_records_in_subfolders_are_found_among_other_files(path, smoke_records):
    for name in ("ann/week 1", ".old"):
        (path.parent / name).mkdir(parents=True)
        shutil.copy(smoke_records / "sample.smoke.seed1.parquet", path.parent / name / "a.parquet")
    pd.DataFrame({"text": ["a"]}).to_parquet(path.parent / "ann/data.parquet")
    assert [record.run.seed for record in load_records(path.parent)] == [0, 1]
    (path.parent / "ann/cut.parquet").write_bytes(path.read_bytes()[:100])
    with pytest.raises(RecordError, match=r"cut\.parquet cannot be read"):
        load_records(path.parent)


def test_a_missing_record_is_told_what_there_is(path):
    with pytest.raises(RecordError, match=r"no record of sst5 .* It has: sample \(smoke\)"):
        load_records(path.parent, dataset="sst5")
    with pytest.raises(RecordError, match="no such file or folder"):
        load_records(path.parent / "nowhere")
