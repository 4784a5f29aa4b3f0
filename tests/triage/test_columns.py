import json

import pytest

from huq_utils.data.user_files import UserTable
from huq_utils.triage.columns import read_labelled


@pytest.fixture
def read(tmp_path):
    def read_columns(**columns):
        size = len(next(iter(columns.values())))
        columns = {"y": [1] * size} | columns
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        (tmp_path / "a.json").write_text(json.dumps(rows))
        named = {"scores": ["p"] * ("p" in columns), "groups": sorted(set(columns) - {"y", "p"})}
        return read_labelled(UserTable(tmp_path / "a.json", list(columns)), label="y", **named)

    return read_columns


def test_a_list_of_one_is_its_label(read):
    labels = [["toxic"], "['toxic']", '["fine"]', [[1.0]], "[removed]", "none", "-"]
    assert read(y=labels).labels == ["toxic", "toxic", "fine", "1", "[removed]", "none", "-"]


@pytest.mark.parametrize("label", [["a", "b"], "['a', 'b']"])
def test_several_labels_are_refused(read, label):
    with pytest.raises(ValueError, match=r"row 2: y is .* a list of 2 labels, but a row takes one"):
        read(y=["a", label])


def test_unfinished_rows_leave_every_column_in_step(read):
    with pytest.warns(UserWarning, match=r"3 with no label \(rows 1, 3, 4\) and 1 with no score"):
        rows = read(y=[None, "a", [], "NA", "b", "c"], p=[1, 2, None, 4, "", 6], g=[1] * 5 + [0])
    assert (rows.labels, rows.scores.tolist(), rows.where(1)) == (["a", "c"], [[2], [6]], "row 6")
    assert rows.groups["g"].tolist() == [True, False]
    with pytest.raises(ValueError, match=r"no row is left.* 10 and 2 more"):
        read(y=[""] * 12)


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["yes", 0.2, None, True], {"g": [0, 3]}),
        (["EU", "NA", "NA"], {"EU": [0], "NA": [1, 2]}),
        ([1, "NA", 0], {"g": [0]}),
        ([None, ""], {"g": []}),
        (["North", "south ", "north.", "North", None], {"North": [0, 2, 3], "south": [1]}),
        (["f", "f", "f", "m"], {"g=f": [0, 1, 2], "g=m": [3]}),
        ([1, 2, 3, 2.0], {"g=1": [0], "g=2": [1, 3], "g=3": [2]}),
        (["x", None, "x"], {"g=x": [0, 2]}),
        ([["deaf", "old"], [], ["old"]], {"deaf": [0], "old": [0, 2]}),
    ],
)
def test_a_column_gives_groups(read, cells, groups):
    found = read(g=cells).groups
    assert {name: found.index[found[name]].tolist() for name in found} == groups


def test_two_columns_keep_their_categories_apart(read):
    found = read(a=["other", "cat"], b=["dog", "other"]).groups
    assert list(found) == ["a=cat", "a=other", "b=dog", "b=other"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"user{number % 11}" for number in range(12)], "11 different values in 12"),
        ([0, 1, 1, "maybe"], "row 4 of .*: g is 'maybe', expected 0 or 1"),
        ([12.5, 50, 50, 12.5], "row 1 of .*: g is '12.5'"),
        ([{"deaf": 1}], r"Name one of its fields: \['g.deaf'\]"),
    ],
)
def test_a_column_that_is_no_group_is_refused(read, cells, message):
    with pytest.raises(ValueError, match=message):
        read(g=cells)


@pytest.mark.parametrize("flags", [[0, 1], [False, True]])
def test_the_word_none_is_no_label_beside_two_flags(read, flags):
    with pytest.warns(UserWarning, match="1 with no label"):
        assert len(read(y=[*flags, "None"])) == 2
    assert len(read(y=[flags[1], "None"])) == 2
