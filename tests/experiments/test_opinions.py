import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from huq_utils import HUQ, SecondOpinion, load_dataset, load_records, load_results
from huq_utils.experiments import RecordError, add_opinions, method_score, word_margins
from huq_utils.experiments.methods import METHODS
from huq_utils.experiments.opinions import find_margins
from huq_utils.experiments.record import SHIPPED_RECORDS, record_path, write_record
from huq_utils.models.words import WordModel

ROWS = pd.concat(load_dataset("sample").values()).set_index("row_id")


@pytest.fixture
def record(smoke_records):
    return load_records(smoke_records)[0]


def alone(record, folder, **settings):
    """The record in a folder without margins, as the first release wrote it."""
    run = replace(record.run, settings=replace(record.run.settings, **settings))
    write_record(replace(record, run=run), record_path(run, folder))
    return load_records(folder)[0]


def by_hand(record, fitted, split):
    train = ROWS.loc[pd.concat([record.table(name)["row_id"] for name in fitted])]
    words = WordModel().fit(train["text"], train["label"])
    return words.margins(ROWS.loc[record.table(split)["row_id"], "text"])


def test_a_run_leaves_margins_that_its_seeds_share(smoke_records, record):
    np.testing.assert_array_equal(word_margins(record), by_hand(record, ["train"], "test"))
    assert len({find_margins(seed) for seed in load_records(smoke_records)}) == 1


def test_the_shipped_records_have_their_margins_in_little_space():
    for record in load_records():
        if record.run.settings.feature_scores:
            for split in record.tables.keys() - {"train"}:
                assert word_margins(record, split).shape == record.logits(split).shape
    assert sum(path.stat().st_size for path in (SHIPPED_RECORDS / "opinions").iterdir()) < 5e6


@pytest.mark.usefixtures("real_data")
def test_the_shipped_margins_are_those_of_todays_word_model():
    record = load_records(dataset="implicit_hate", profile="laptop")[1]
    data = load_dataset("implicit_hate", seed=1)
    train = data.train.set_index("row_id").loc[record.table("train")["row_id"]]
    margins = WordModel().fit(train["text"], train["label"]).margins(data.test["text"])
    np.testing.assert_allclose(word_margins(record), margins, atol=0.01)


def test_huq_opinion_joins_unit_md_to_the_blend():
    record = load_records(dataset="paradetox", profile="laptop")[0]
    held_out = {s: (record.logits(s), word_margins(record, s)) for s in ("validation", "test")}
    opinion = SecondOpinion().fit(*held_out["validation"], record.table("validation")["label"])
    bases = {s: (record.table(s)["md_unit"], opinion.uncertainty(*held_out[s])) for s in held_out}
    huq = HUQ().fit(*bases["validation"], record.errors("validation"))
    assert opinion.b_ > 0
    np.testing.assert_allclose(method_score(record, "HUQ-Opinion"), huq.uncertainty(*bases["test"]))


def test_a_record_without_margins_works_and_one_call_adds_them(record, tmp_path):
    old = alone(record, tmp_path)
    assert load_results(tmp_path)["method"].tolist() == list(METHODS)
    with pytest.raises(RecordError, match=r"no word margins .*add_opinions"):
        method_score(old, "HUQ-Opinion")
    assert len(add_opinions(tmp_path)) == 2
    assert add_opinions(tmp_path) == []
    assert load_results(tmp_path)["method"].tolist() == [*METHODS, "HUQ-Opinion"]


def test_with_refit_only_the_test_rows_model_has_seen_the_validation_rows(record, tmp_path):
    refitted = alone(record, tmp_path, refit=True)
    add_opinions(tmp_path)
    for split, fitted in {"validation": ["train"], "test": ["train", "validation"]}.items():
        np.testing.assert_array_equal(word_margins(refitted, split), by_hand(record, fitted, split))


def test_other_training_rows_find_no_margins(record):
    fewer = replace(record, tables=record.tables | {"train": record.table("train")[1:]})
    assert find_margins(fewer) is None


def test_cut_margins_see_no_more_than_the_network(record, tmp_path):
    short = alone(record, tmp_path, max_length=3)  # one word
    add_opinions(tmp_path, cut=True)
    first_words = ROWS.loc[record.table()["row_id"], "text"].str.split().str[0].to_numpy()
    spread = pd.Series(word_margins(short, cut=True)[:, 1]).groupby(first_words).nunique()
    assert len(spread) < len(first_words)
    assert (spread == 1).all()
    assert find_margins(short) is None


def test_other_data_and_damaged_files_are_refused(record, smoke_records, tmp_path):
    other = replace(record, tables=record.tables | {"test": record.table()[1:]})
    alone(other, tmp_path / "other")
    with pytest.raises(RecordError, match=r"test rows .* are not those of the data"):
        add_opinions(tmp_path / "other")
    copy = load_records(shutil.copytree(smoke_records, tmp_path / "copy"))[0]
    find_margins(copy).write_bytes(b"PAR1")
    with pytest.raises(RecordError, match="cannot be read as word margins"):
        word_margins(copy)
