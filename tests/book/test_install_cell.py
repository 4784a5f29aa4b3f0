import sys
from types import SimpleNamespace

import pytest

from book.install_cell import install_huq_utils

WHEEL = "huq_utils-0.1.0-py3-none-any.whl"
GIT = "git+https://github.com/o/r@main"


@pytest.fixture
def pip(tmp_path, monkeypatch):
    """An empty folder where the package is missing, and a pip that only takes notes."""
    pip = SimpleNamespace(asked=[], returncode=0, stderr="no space left")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    monkeypatch.setattr("subprocess.run", lambda command, **_: pip.asked.extend(command[5:]) or pip)
    return pip


def test_nothing_happens_when_the_package_is_there(pip, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: object())
    install_huq_utils("[train]", GIT)
    assert pip.asked == []


@pytest.mark.parametrize(("extras", "asked"), [("", []), ("[train]", ["optuna>=3", "torch>=2"])])
def test_a_later_chapter_adds_what_training_needs(pip, monkeypatch, extras, asked):
    needs = [
        "numpy",
        'optuna>=3; extra == "train"',
        'torch>=2; extra == "train"',
        'a; extra == "b"',
    ]
    monkeypatch.setattr("importlib.util.find_spec", lambda name: name != "torch")
    monkeypatch.setattr("importlib.metadata.requires", lambda name: needs)
    install_huq_utils(extras, "")
    assert pip.asked == asked


def test_a_wheel_comes_before_the_repository(pip, tmp_path):
    install_huq_utils("", GIT)
    (tmp_path / WHEEL).touch()
    install_huq_utils("[train]", GIT)
    assert pip.asked == [f"huq-utils @ {GIT}", f"huq-utils[train] @ {(tmp_path / WHEEL).as_uri()}"]


def test_colab_asks_for_the_wheel(pip, tmp_path, monkeypatch):
    files = SimpleNamespace(upload=(tmp_path / WHEEL).touch)
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "google.colab.files", files)
    install_huq_utils("", "")
    assert pip.asked[0].endswith(WHEEL)


def test_with_no_source_it_says_what_to_do(pip):
    with pytest.raises(RuntimeError, match="Download the wheel"):
        install_huq_utils("", "")


def test_a_failure_of_pip_is_shown(pip):
    pip.returncode = 1
    with pytest.raises(RuntimeError, match="no space left"):
        install_huq_utils("", GIT)
