import re
import shutil
from dataclasses import replace

from huq_utils.experiments import read_record
from huq_utils.experiments.record import SHIPPED_RECORDS, record_path, write_record


def test_runs_of_the_papers_bert_appear_where_there_are_any(run_chapter, tmp_path):
    shutil.copy(SHIPPED_RECORDS / "implicit_hate.laptop.seed0.parquet", tmp_path)
    page = run_chapter("dataset_implicit_hate", records=str(tmp_path))
    assert "hold no such run on ImplicitHate" in page
    assert "With the paper's BERT:" not in page

    stand_in = read_record(SHIPPED_RECORDS / "implicit_hate.laptop-long.seed0.parquet")
    run = replace(stand_in.run, profile="paper-bert")
    write_record(replace(stand_in, run=run), record_path(run, tmp_path))
    page = run_chapter("dataset_implicit_hate", records=str(tmp_path))
    assert "for 15 epochs" in page
    assert "With the paper's BERT:" in page
    assert not re.search(r"\bnan\b", page)
