"""Counts of the published files. These run only where HUQ_DATA_DIR holds them."""

import numpy as np
import pandas as pd
import pytest

from huq_utils import load_probe
from huq_utils.data import DataUnavailableError, find_identities, load_dataset

pytestmark = [pytest.mark.usefixtures("real_data"), pytest.mark.filterwarnings("error:.*yields")]


def or_skip(load, name, **options):
    try:
        return load(name, **options)
    except DataUnavailableError:
        pytest.skip(f"HUQ_DATA_DIR has no {name}")


def class_sizes(*frames):
    return np.bincount(pd.concat(frames).label).tolist()


# The shipped records hold row ids, not texts, so a change to any of these orphans them.
@pytest.mark.parametrize(
    ("name", "pool", "test_rows", "checksum", "id_sums"),
    [
        ("paradetox", 7107, 3949, "421f7bc816f5", (141_164_249, 78_408_458)),
        ("toxigen", 8960, 940, "347e97e147a0", (40_136_320, 8_863_730)),
        ("twitter", 17482, 7301, "780dff58b349", (219_613_703, 87_472_450)),
        ("implicit_hate", 1933, 2148, "5c54798d0125", (21_014_847, 23_155_709)),
        ("newsgroups", 11314, 7532, "7e6eed30ee1c", (63_997_641, 113_578_794)),
        ("sst5", 8544, 1101, "8be2c58c2673", (36_495_696, 10_012_494)),
        ("jigsaw_sample", 14361, 4371, "a2fc89d3514d", (143_780_672, 96_970_635)),
        ("amazon_instruments", 8208, 2053, "78e46b7a6979", (41_952_548, 10_686_382)),
    ],
)
def test_rows_never_change(name, pool, test_rows, checksum, id_sums):
    data = or_skip(load_dataset, name)
    assert (len(data.train), len(data.test)) == (pool, test_rows)
    assert data.checksum.startswith(checksum)
    assert (data.train.row_id.sum(), data.test.row_id.sum()) == id_sums
    assert pd.concat(data.values()).row_id.is_unique


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("toxigen", [5592, 3368], [534, 406]),
        ("twitter", [263, 14347, 2872], [1167, 4843, 1291]),
        ("sst5", [1092, 2218, 1624, 2322, 1288], [139, 289, 229, 279, 165]),
        ("jigsaw_sample", [18053, 1947], [3949, 422]),
    ],
)
def test_class_sizes_of_given_splits(name, train, test):
    data = or_skip(load_dataset, name, subsample=False)
    assert (class_sizes(data.train), class_sizes(data.test)) == (train, test)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("paradetox", [19743, 19743]),
        ("implicit_hate", [13291, 7100, 1089]),
        ("amazon_instruments", [217, 250, 772, 2084, 6938]),
    ],
)
def test_class_sizes_of_whole_sets(name, sizes):
    assert class_sizes(*or_skip(load_dataset, name, subsample=False).values()) == sizes


def test_paradetox_split_repeats_toxic_sentences_as_the_papers_does():
    train, test = or_skip(load_dataset, "paradetox", subsample=False).values()
    assert test.text[test.label == 1].isin(train.text).sum() == 1309


def test_toxigen_files_agree_once_unwrapped():
    train, test = or_skip(load_dataset, "toxigen").values()
    assert test.text.isin(train.text).sum() == 120
    assert set(train.group) == set(test.group)
    assert train.group.nunique() == 13


def test_every_template_frame_has_the_publishers_fifty_terms():
    probe = or_skip(load_probe, "templates")
    assert class_sizes(probe) == [2500, 2500]
    assert sorted(probe.groupby("template").pair.nunique()) == [2, 8, 30, 30, 30]
    assert probe.row_id.sum() == 165_022_850
    probe["term"] = [term for (term,) in find_identities(probe.text)]
    assert pd.crosstab(probe.pair, probe.term).to_numpy().tolist() == [[1] * 50] * 100
    spelled = zip(probe.text.str.replace("millenial", "millennial"), probe.term, strict=True)
    assert all(f" {term} " in f"{text} " for text, term in spelled)


def test_hatexplain_has_its_majorities_and_targets():
    train, test = or_skip(load_dataset, "hatexplain").values()
    posts = pd.concat([train, test])
    assert (class_sizes(posts), len(test)) == ([7789, 5472, 5930], 3839)
    assert [max(votes) for votes in posts.votes].count(1) == 0
    targets = posts.explode("identities").groupby("identities").label
    assert targets.size()[["African", "Women", "Hispanic"]].tolist() == [3601, 2176, 301]
    assert targets.value_counts()["Jewish", 0] == 121


def test_hatecheck():
    probe = or_skip(load_probe, "hatecheck")
    assert class_sizes(probe) == [1165, 2563]
    assert (probe.template.nunique(), probe.group.nunique()) == (29, 7)
    assert probe.group.isna().sum() == 292


def test_wiki_sets_line_up():
    original, swapped = (or_skip(load_probe, f"wiki_{kind}") for kind in ("original", "swapped"))
    assert class_sizes(original) == [1244, 248]
    assert original[["pair", "label"]].equals(swapped[["pair", "label"]])
    assert (original.text == swapped.text).sum() == 758
