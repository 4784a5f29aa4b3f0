import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from safetensors import SafetensorError

from huq_utils import SelectiveClassifier
from huq_utils.models import load_model
from huq_utils.triage import SavedClassifierError, storage

FILES = [
    "arrays.safetensors",
    "classifier.json",
    "network.json",
    "tokenizer.json",
    "weights.safetensors",
]


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".lock")


@pytest.fixture
def rule(scored):
    rows = scored(200)
    return SelectiveClassifier().fit(scores=rows["p"], labels=rows["toxic"])


@pytest.fixture
def copy(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "moved")


def test_a_moved_folder_decides_the_same_and_can_be_saved_again(fitted, copy, comments, tmp_path):
    assert sorted(path.name for path in copy.iterdir()) == FILES
    SelectiveClassifier.load(copy).save(tmp_path / "again")
    for folder in (copy, tmp_path / "again"):
        found = SelectiveClassifier.load(folder, device="cpu").predict(
            comments["comment"], risk=0.05
        )
        assert_frame_equal(found, fitted.predict(comments["comment"], risk=0.05))


def stored(name):
    folder = Path(__file__).parent / name
    return SelectiveClassifier.load(folder), json.loads((folder / "expected.json").read_bytes())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("version_1", {"review": 0.3}),
        ("version_2/texts", {"risk": 0.3, "miss": 0.5, "each_group": True}),
    ],
)
def test_versions_1_and_2_decide_as_before_the_texts_that_they_read_whole(name, options):
    """The second has a multi-label network of made-up words, with a word model."""
    with pytest.warns(UserWarning, match="marked empirical.*as `model=`"):
        old, expected = stored(name)
    found, before = old.predict(expected["texts"], **options), pd.DataFrame(expected)
    whole = ~old.fitted_.source.network.tokenize(expected["texts"])[1] & (before["texts"] != "")
    assert (whole.sum() > 5, set(found["threshold"])) == (True, {"empirical"})
    assert found["decision"][whole].tolist() == before["decision"][whole].tolist()
    assert_allclose(found["uncertainty"][whole], before["uncertainty"][whole], atol=0.01)


def test_scores_of_version_2_keep_their_certificate_and_accept_no_less():
    old, expected = stored("version_2/scores")
    found = old.predict(scores=expected["scores"], risk=0.3, miss=0.5, each_group=True)
    assert set(found["threshold"]) == {"certified"}
    assert found["prediction"].tolist() == expected["prediction"]
    assert set(found["decision"][pd.Series(expected["decision"]) == "accept"]) == {"accept"}
    assert found["uncertainty"].tolist() == pytest.approx(expected["uncertainty"], abs=0.01)


@pytest.mark.parametrize("kind", ["scores", "texts"])
def test_a_folder_of_format_version_3_publishes_what_it_did(kind):
    """The scores are weighted percentages, some with no label. The network is version 2's."""
    old, expected = stored(f"version_3/{kind}")
    found = old.predict(**{kind: expected[kind]}, miss=expected["miss"])
    for name in ("prediction", "threshold", "flag"):
        assert found[name].tolist() == expected[name]
    published = (pd.Series(expected["decision"]) == "accept") & (
        found["prediction"] == old.classes_[0]
    )
    assert (found["action"] == "publish").tolist() == published.tolist()
    assert found["uncertainty"].tolist() == pytest.approx(expected["uncertainty"], abs=0.01)


@pytest.mark.parametrize("kind", ["combined", "network"])
def test_a_folder_of_format_version_4_still_gives_its_decisions(kind):
    """The first has a made-up encoder, with scores beside it. The network is version 2's."""
    old, expected = stored(f"version_4/{kind}")
    found = old.predict(**expected["arguments"])
    assert found["action"].tolist() == expected["action"]
    assert found["uncertainty"].tolist() == pytest.approx(expected["uncertainty"], abs=0.05)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["cut", "flipped", "missing"])
def test_damage_to_any_file_is_found(copy, name, damage):
    content = (copy / name).read_bytes()
    (copy / name).unlink()
    if damage != "missing":
        flipped = content[::-1].replace(b"1", b"2", 1)[::-1]
        (copy / name).write_bytes(content[:-9] if damage == "cut" else flipped)
    with pytest.raises(SavedClassifierError, match=r"damaged|no saved classifier"):
        SelectiveClassifier.load(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / "classifier.json").write_text('{"format_version": 5}')
    with pytest.raises(SavedClassifierError, match=r"version 5.*upgrade"):
        SelectiveClassifier.load(copy)


def test_code_that_a_folder_names_is_not_run(copy):
    (copy / "own.py").write_text("raise SystemExit('it ran')")
    network = json.loads((copy / "network.json").read_text())
    network["config"] |= {"auto_map": {"AutoModel": "own.Model"}, "_name_or_path": str(copy)}
    (copy / "network.json").write_text(json.dumps(network))
    assert (
        type(load_model({p.name: p.read_bytes() for p in copy.iterdir()}).encoder).__name__
        == "BertModel"
    )


def test_only_force_replaces_a_classifier_and_other_files_stay(fitted, copy, tmp_path):
    (copy / "notes.txt").write_text("mine")
    (copy / "tokenizer.json").write_text("old")
    with pytest.raises(FileExistsError, match="`force=True`"):
        fitted.save(copy)
    assert (copy / "tokenizer.json").read_text() == "old"
    fitted.save(copy, force=True)
    assert (copy / "notes.txt").read_text() == "mine"
    assert SelectiveClassifier.load(copy).classes_ == ["clean", "toxic"]
    with pytest.raises(FileExistsError, match="no saved classifier"):
        fitted.save(tmp_path, force=True)


@pytest.mark.parametrize(
    "writer", ["huq_utils.triage.storage.save_file", "huq_utils.models.saving.save_file"]
)
def test_a_failed_save_leaves_the_old_folder_and_nothing_else(fitted, copy, monkeypatch, writer):
    def full_disk(*_):
        raise SafetensorError("I/O error: No space left on device (os error 28)")

    monkeypatch.setattr(writer, full_disk)
    with pytest.raises(OSError, match=r"No space left on device: .*moved"):
        fitted.save(copy, force=True)
    assert [path.name for path in copy.parent.iterdir()] == ["moved"]
    assert SelectiveClassifier.load(copy).classes_ == ["clean", "toxic"]


@pytest.mark.parametrize("step", range(1, 3))
def test_a_save_that_is_killed_among_its_moves_loses_nothing(rule, fitted, copy, monkeypatch, step):
    replace, calls = Path.replace, []

    def killed(source, target):
        calls.append(source)
        if len(calls) == step:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", killed)
    with pytest.raises(KeyboardInterrupt):
        rule.save(copy, force=True)
    assert SelectiveClassifier.load(copy).classes_ == [0, 1]
    fitted.save(copy, force=True)
    assert (names(copy), SelectiveClassifier.load(copy).classes_) == (FILES, ["clean", "toxic"])


def test_a_folder_named_replaced_is_the_users_or_says_where_old_files_are(rule, copy):
    (copy / ".replaced").mkdir()
    (copy / ".replaced" / "mine.txt").write_text("mine")
    rule.save(copy, force=True)
    assert (copy / ".replaced" / "mine.txt").read_text() == "mine"
    (copy / "classifier.json").rename(copy / ".replaced" / "classifier.json")
    for use in (SelectiveClassifier.load, lambda folder: rule.save(folder, force=True)):
        with pytest.raises((SavedClassifierError, OSError), match=r"old files in .*\.replaced"):
            use(copy)


@pytest.mark.parametrize("step", range(2, 6))
def test_a_load_during_a_save_gives_one_whole_classifier(rule, copy, monkeypatch, step):
    read, calls = storage._read, []

    def overtaken(folder, name):
        calls.append(name)
        if len(calls) == step:
            rule.save(copy, force=True)
        return read(folder, name)

    monkeypatch.setattr(storage, "_read", overtaken)
    loaded = SelectiveClassifier.load(copy)
    given = {"scores": [0.5]} if loaded.classes_ == [0, 1] else {"texts": ["lovely"]}
    assert (len(calls) >= step, len(loaded.predict(**given))) == (True, 1)


def test_a_fault_of_the_environment_is_not_called_damage(copy, monkeypatch):
    def incompatible(*_, **__):
        raise AttributeError("a library has changed")

    monkeypatch.setattr("huq_utils.triage.sources.network.load_model", incompatible)
    with pytest.raises(AttributeError, match="a library has changed"):
        SelectiveClassifier.load(copy)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_replacing_keeps_permissions_and_clears_what_a_killed_save_left(fitted, copy):
    copy.chmod(0o700)
    (copy / "arrays.safetensors").chmod(0o600)
    copy.with_name(".moved.4242.partial").mkdir()
    os.utime(copy.with_name(".moved.4242.partial"), (0, 0))
    fitted.save(copy, force=True)
    assert [p.stat().st_mode & 0o777 for p in (copy, copy / FILES[0])] == [0o700, 0o600]
    assert [path.name for path in copy.parent.iterdir()] == ["moved"]


def test_the_working_folder_is_filled_and_not_replaced(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inode = tmp_path.stat().st_ino
    for force in (False, True):
        fitted.save(".", force=force)
        assert (names(Path()), tmp_path.stat().st_ino) == (
            FILES,
            inode,
        )


def test_scores_replace_a_network_whole(rule, copy):
    rule.save(copy, force=True)
    assert names(copy) == FILES[:2]


@pytest.mark.parametrize("manifest", ['{"mine": 1}', '{"format_version": 2, "files": {}}', "["])
def test_force_removes_nothing_from_a_folder_that_only_looks_like_ours(rule, tmp_path, manifest):
    (tmp_path / "classifier.json").write_text(manifest)
    (tmp_path / "tokenizer.json").write_text("mine")
    with pytest.raises(FileExistsError, match="no saved classifier"):
        rule.save(tmp_path, force=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["classifier.json", "tokenizer.json"]


def test_force_keeps_a_users_file_that_has_one_of_our_names(rule, fitted, tmp_path):
    rule.save(tmp_path)
    for name in ("tokenizer.json", "report.html"):
        (tmp_path / name).write_text("mine")
    rule.save(tmp_path, force=True)
    for classifier, report in [(fitted, None), (rule, "<p>")]:
        with pytest.raises(FileExistsError, match="would be lost"):
            classifier.save(tmp_path, force=True, report=report)
    assert {(tmp_path / name).read_text() for name in ("tokenizer.json", "report.html")} == {"mine"}


def test_saves_into_one_folder_at_once_leave_one_whole_classifier(rule, tmp_path):
    def save(number):
        rule.save(tmp_path / str(number // 4), force=True, report="<p>", notes={"n": number})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, range(60)))
    for folder in tmp_path.iterdir():
        assert SelectiveClassifier.load(folder).classes_ == [0, 1]


def test_an_old_classifier_stays_empirical_until_it_is_calibrated_again(comments, tmp_path):
    with pytest.warns(UserWarning, match="counted each text once"):
        SelectiveClassifier.load(Path(__file__).with_name("version_2") / "texts").save(tmp_path)
    old = SelectiveClassifier.load(tmp_path)
    assert (old.rule(risk=0.3).kind, old.fitted_.uncertainty.kernel_width) == ("empirical", "paper")
    again = SelectiveClassifier(tmp_path, progress=False).fit(
        comments["comment"], comments["label"]
    )
    assert again.rule(risk=0.6).kind == "certified"


def test_a_rule_of_version_2_decides_its_own_file(cases):
    """It was fitted on scores that are clipped at 1, and crowd just under it."""
    old = SelectiveClassifier.load(Path(__file__).with_name("version_2") / "clipped")
    found = old.predict(scores=pd.read_csv(cases / "over_one_clipped.csv")["score"], miss=0.1)
    assert (set(found["threshold"]), set(found["flag"])) == ({"certified"}, {""})
    assert (found["action"] == "publish").mean() > 0.6


def test_an_old_rule_for_percentages_refuses_probabilities_and_reviews_a_code():
    old = SelectiveClassifier.load(Path(__file__).with_name("version_2") / "percent")
    with pytest.raises(ValueError, match="look like probabilities"):
        old.predict(scores=[0.9, 0.95, 0.99])
    assert old.predict(scores=[-1, 3, 50], review=0)["flag"].tolist() == ["odd score", "", ""]
