import json
from types import SimpleNamespace

import pytest

from huq_utils.data.user_files.reading import UserTable
from huq_utils.triage.labels import Meanings
from huq_utils.triage.tables.rows import Columns, read_rows


@pytest.fixture
def read(tmp_path):
    """The labelled rows, with their classes' names as ``labels``, and the flags ``toxic``."""

    def read_columns(positive=(), harmless=(), **columns):
        size = len(next(iter(columns.values())))
        columns = {"y": [1] * size} | columns
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        (tmp_path / "a.json").write_text(json.dumps(rows))
        named = {"scores": ["p"] * ("p" in columns), "groups": sorted(set(columns) - set("ypw"))}
        named |= {"weight": "w" if "w" in columns else None}
        found = read_rows(UserTable(tmp_path / "a.json", list(columns)), Columns("y", **named))
        n_classes = 2 if "p" in columns else None
        found, labels = found.scored().labelled(Meanings(positive, harmless), n_classes)
        names = [labels.classes[number] for number in labels.numbers]
        toxic = (labels.numbers == labels.positive).tolist()
        return SimpleNamespace(**vars(found) | {"labels": names, "toxic": toxic})

    return read_columns


def test_a_list_of_one_is_its_label(read):
    labels = [["toxic"], "['toxic']", '["fine"]', [[1.0]], "[removed]", "none", "-"]
    assert read(y=labels).labels == ["toxic", "toxic", "fine", "1", "[removed]", "none", "-"]


@pytest.mark.parametrize("label", [["a", "b"], "['a', 'b']", '{"choices": ["a", "b"]}'])
def test_several_labels_are_refused(read, label):
    with pytest.raises(ValueError, match=r"row 2: y is .* a list of 2 labels, but a row takes one"):
        read(y=["a", label])


def test_unfinished_rows_leave_every_column_in_step(read):
    with pytest.warns(UserWarning, match=r"2 with no label \(rows 1, 4\) and 2 with no score"):
        rows = read(y=[None, "a", [], "NA", "b", "c"], p=[1, 2, None, 4, "", 6], g=[1] * 5 + [0])
    assert (rows.labels, rows.scores.tolist(), rows.numbers[1]) == (["a", "c"], [[2], [6]], 6)
    assert rows.groups["g"].tolist() == [True, False]
    with pytest.raises(ValueError, match="no row is left"):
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
        (["deaf;old", "old | deaf", "old;none"], {"deaf": [0, 1], "old": [0, 1, 2]}),
        (["deaf, old", "old", "deaf#old"], {"deaf": [0, 2], "old": [0, 1, 2]}),
        (["Bend, OR", "Salem, OR", "Bend, OR"], {"Bend, OR": [0, 2], "Salem, OR": [1]}),
        (["0,75", "0", "1"], {"g": [0, 2]}),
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
        assert len(read(y=[*flags, "None"]).labels) == 2
    assert len(read(y=[flags[1], "None"]).labels) == 2


def test_raters_who_agree_give_their_label(read):
    assert read(y=[[["a"], ["A"]], '{"choices": ["b"]}', ["c", None]]).labels == ["A", "b", "c"]


@pytest.mark.parametrize("joined", ["insult#toxic", "toxic, insult", "insult|Toxic"])
def test_labels_joined_in_one_cell_are_refused_unless_named(read, joined):
    labels = ["fine", "toxic", joined]
    with pytest.raises(ValueError, match=r"row 3 of .* joins 2 labels"):
        read(y=labels, positive=["toxic"])
    assert read(y=labels, positive=["toxic", joined]).toxic == [False, True, True]


def test_a_comma_may_belong_to_a_label(read):
    assert read(y=["fine", "rude, but fair"]).labels == ["fine", "rude, but fair"]


def test_several_toxic_labels_are_one_class(read):
    rows = read(y=["Hate", "normal", "offensive"], positive=["offensive", "hate"])
    assert (rows.labels, rows.toxic) == (["toxic", "normal", "toxic"], [True, False, True])
    assert read(["2", "3"], ["0", "1"], y=[0, 1, 2, 3]).toxic == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="name each by itself"):
        read(y=["hate", "offensive"], positive=["hate,offensive"])


@pytest.mark.parametrize("options", [{"p": [1, 2, 3]}, {"positive": ["1"]}])
def test_minus_one_is_no_label_where_two_classes_are_expected(read, options):
    with pytest.warns(UserWarning, match=r"1 with no label \(row 2\)"):
        assert read(y=[0, -1, 1], **options).labels == ["0", "1"]


def test_minus_one_may_be_a_class(read):
    assert read(y=[-1, 1], p=[1, 2], positive=["1"]).toxic == [False, True]
    with pytest.warns(UserWarning, match="-1 is taken as a class"):
        assert read(y=[0, -1, 1]).labels == ["0", "-1", "1"]


def test_only_rows_that_were_picked_for_labelling_count_as_left_out(read):
    with pytest.warns(UserWarning, match=r"1 of 3 rows .* no label \(row 4\)"):
        rows = read(y=[1, None, 0, None], p=[1, 2, 3, 4], w=[1, None, 50, 50])
    assert (rows.weights.tolist(), rows.scores.tolist()) == ([1, 50], [[1], [3]])


@pytest.mark.parametrize("weight", [None, 0])
def test_only_the_rows_with_a_weight_count(read, weight):
    with pytest.warns(UserWarning, match="1 labelled rows have no weight"):
        assert read(y=[1, 0], w=[1, weight]).labels == ["1"]
    with pytest.raises(ValueError, match=r"row 2 of .* has a weight under 0"):
        read(y=[1, 0], w=[1, -2])


def test_label_studio_tasks_with_two_annotations(tmp_path):
    def task(*choices):
        return {"annotations": [{"result": [{"value": {"choices": [c]}}]} for c in choices]}

    def labels(*tasks):
        (tmp_path / "a.json").write_text(json.dumps(tasks))
        path = "annotations.result.value.choices"
        return read_rows(UserTable(tmp_path / "a.json", [path]), Columns(path)).labels.tolist()

    assert labels(task("fine"), task("toxic", "toxic")) == ["fine", "toxic"]
    with pytest.raises(ValueError, match=r'row 2: .*"toxic".*"fine".* if raters disagree'):
        labels(task("fine"), task("toxic", "fine"))
