"""Every command reads a file's labels alike, and asks where it would have to guess."""

import json

import numpy as np
import pandas as pd
import pytest

from huq_utils import SelectiveClassifier
from huq_utils.triage.labels import Meanings, read_labels

SKIPS = [
    ("skip_label.csv", "--score p --label label --positive toxic", "Skip"),
    ("prodigy_ignore.jsonl", "--score meta.score --label answer --positive accept", "ignore"),
]


def read(labels, *said, **options):
    found = read_labels(list(labels), Meanings.of(*said), str, **options)
    return found.classes, found.numbers.tolist(), found.positive


def test_spellings_of_a_label_are_one_class():
    assert read(["Spam", "Spam ", "SPAM", "ham", "ham"]) == (["ham", "Spam"], [1, 1, 1, 0, 0], None)
    assert read(["caf\xe9", "cafe\u0301", "tea"])[0] == ["café", "tea"]
    assert read(np.array([10, 2, 2]))[0] == [2, 10]
    assert read([1.0, np.nan, 0.0, pd.NA]) == ([0, 1], [1, -1, 0, -1], 1)
    assert read(["yes", "yes", "1", "No", "false"]) == (["No", "yes"], [1, 1, 1, 0, 0], 1)
    assert read(["f", "n"]) == (["f", "n"], [0, 1], None)


def test_several_harmless_labels_stay_apart_unless_one_score_must_part_them():
    labels, said = ["spam", "fine", "rude", "?"], ("rude", ["spam", "fine"], "?")
    assert read(labels, *said) == (["fine", "rude", "spam"], [2, 0, 1, -1], 1)
    assert read(labels, *said, n_classes=2) == (["harmless", "rude"], [0, 0, 1, -1], 1)
    with pytest.raises(ValueError, match=r"labels mean: '\?'.*`no_label=`"):
        read(labels, *said[:2])
    with pytest.raises(ValueError, match="also not to be"):
        read(labels, "rude", "rude")


@pytest.mark.filterwarnings("ignore:.* rows have no label")
@pytest.mark.parametrize(("name", "options", "skip"), SKIPS)
def test_a_skipped_row_is_never_taken_for_harmless(huq, cases, name, options, skip):
    for command in (["audit"], ["fit", "--out", "rule"]):
        words = [*command, cases / name, *options.split()]
        done = huq(*words)
        assert (done.exit_code, repr(skip) in done.stderr, "--no-label" in done.stderr) == (1, 1, 1)
        assert huq(*words, "--no-label", skip).exit_code == 0
    n_skipped = (cases / name).read_text().count(skip)
    assert (SelectiveClassifier.load("rule").calibration_["label"] < 0).sum() == n_skipped > 0
    huq("triage", "rule", cases / name, "--review", 0.3, "--out", "d.csv")
    words = ["check", "d.csv", *options.split()[2:4], "--miss", 0.1, "--json"]
    assert json.loads(huq(*words).stdout)["no_label"] == n_skipped


def test_a_label_that_contains_the_toxic_one_is_asked_about(huq, cases):
    words = [cases / "underscore_labels.csv", "--label", "label", "--score", "p"]
    for command in (["audit"], ["fit", "--out", "rule"]):
        done = huq(*command, *words, "--positive", "hateful")
        assert (done.exit_code, "'rude_hateful'" in done.stderr) == (1, True)


def test_a_guard_models_category_codes_are_no_part_of_the_label(huq, cases):
    words = ["--label", "label", "--score", "p", "--positive", "unsafe", "--out", "rule"]
    huq("fit", cases / "guard_labels.csv", *words)
    assert SelectiveClassifier.load("rule").calibration_["label"].sum() == 142
    assert read(["unsafe\nS1,S10", "Unsafe O3", "safe"], "unsafe")[1] == [1, 1, 0]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_class_learnt_from_texts_is_harmless_only_if_it_is_said_to_be(comments, encoder_folder):
    labels = comments["label"].mask(comments["comment"].str.contains("perhaps"), "Skip")
    model = SelectiveClassifier(encoder=encoder_folder, progress=False)
    model.fit(comments["comment"], labels)
    for options in ({"miss": 0.1}, {"miss": 0.1, "harmless": "clean"}, {"risk": 0.1}, {}):
        with pytest.raises(ValueError, match=r"'Skip'\] mean.*`no_label=`"):
            model.rule(positive="toxic", **options)
    assert model.rule(miss=0.1, positive="toxic", harmless=["clean", "skip"]).toxic == (2,)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_sample_decides_how_the_classes_are_spelled(comments, encoder_folder):
    model, extra = SelectiveClassifier(encoder=encoder_folder, progress=False), comments.index > 400
    toxic = (comments["label"] == "toxic").to_numpy(int)

    def fit(*words):
        labels = np.where(extra, np.take(words, toxic), toxic.astype(str))
        return model.fit(comments["comment"], labels, train_only=extra)

    assert fit("false", "true").classes_ == ["0", "1"]
    with pytest.raises(ValueError, match="only rows that train have the label 'fine'"):
        fit("fine", "rude")
