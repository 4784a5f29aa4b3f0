import sys
from importlib.metadata import PackageNotFoundError
from types import SimpleNamespace

import pytest

from book.install_cell import install_huq_utils

WHEEL = "huq_utils-0.2.0-py3-none-any.whl"
GIT = "git+https://github.com/o/r@main"
NEEDS = [
    "chardet>=7",
    'onnx>=1.18; extra == "train"',
    'protobuf>=4; extra == "train"',
    'torch>=2; extra == "train"',
    'submitit; extra == "slurm"',
]


@pytest.fixture
def pip(tmp_path, monkeypatch):
    """An empty folder where the package is missing, and a pip that only takes notes."""

    def version(name):
        found = pip.installed if name == "huq-utils" else pip.others.get(name)
        if not found:
            raise PackageNotFoundError(name)
        return found

    def run(command, **_):
        pip.asked += [word for word in command[5:] if word != "--no-deps"]
        pip.installed = pip.offered
        assert ("--no-deps" in command) == ("huq-utils @" in command[-1])
        return pip

    pip = SimpleNamespace(asked=[], returncode=0, stderr="no space left")
    pip.installed, pip.offered = None, "0.2.0"
    pip.others = {"chardet": "7.8", "onnx": "1.18", "protobuf": "6.3", "torch": "2.11.0+cpu"}
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "huq_utils", raising=False)
    monkeypatch.setattr("importlib.metadata.version", version)
    monkeypatch.setattr("importlib.metadata.requires", lambda name: NEEDS)
    monkeypatch.setattr("subprocess.run", run)
    return pip


def test_nothing_happens_when_the_package_is_there(pip):
    pip.installed = "0.2.0"
    install_huq_utils("0.2.0", "train", [], GIT)
    assert pip.asked == []


@pytest.mark.parametrize("installed", [None, "0.2.0"])
@pytest.mark.parametrize(
    ("chardet", "extra", "unused", "asked"),
    [
        ("5.2", "", ["chardet"], []),
        ("5.2", "", [], ["chardet>=7"]),
        (None, "", ["chardet"], ["chardet>=7"]),
        ("5.2", "train", ["chardet"], ["onnx>=1.18", "protobuf==6.3", "torch==2.11.0+cpu"]),
    ],
)
def test_only_what_a_chapter_needs_is_added_or_replaced(
    pip, installed, chardet, extra, unused, asked
):
    pip.installed = installed
    pip.others |= {"chardet": chardet, "onnx": None}
    install_huq_utils("0.2.0", extra, unused, GIT)
    assert pip.asked == [f"huq-utils @ {GIT}"] * (not installed) + asked


def test_a_wheel_comes_before_the_repository(pip, tmp_path):
    install_huq_utils("0.2.0", "", [], GIT)
    pip.installed = None
    (tmp_path / WHEEL).touch()
    install_huq_utils("0.2.0", "train", [], GIT)
    assert pip.asked == [
        f"huq-utils @ {GIT}",
        f"huq-utils @ {(tmp_path / WHEEL).as_uri()}",
    ]


@pytest.mark.parametrize("other", ["0.1.0", "0.3.0"])
def test_another_version_is_not_accepted(pip, tmp_path, monkeypatch, other):
    pip.installed = other
    (tmp_path / WHEEL.replace("0.2.0", other)).touch()
    with pytest.raises(RuntimeError, match=f"needs huq_utils 0.2.0, and {other} is installed"):
        install_huq_utils("0.2.0", "", [], "")
    install_huq_utils("0.2.0", "", [], GIT)
    assert pip.asked == [f"huq-utils @ {GIT}"]
    pip.installed = pip.offered = other
    with pytest.raises(RuntimeError, match=f"now has {other}"):
        install_huq_utils("0.2.0", "", [], GIT)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "huq_utils", SimpleNamespace())
        with pytest.raises(RuntimeError, match="Restart the session"):
            install_huq_utils("0.2.0", "", [], GIT)


def test_colab_asks_for_the_wheel(pip, tmp_path, monkeypatch):
    files = SimpleNamespace(upload=(tmp_path / WHEEL).touch)
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "google.colab.files", files)
    install_huq_utils("0.2.0", "", [], "")
    assert pip.asked[0].endswith(WHEEL)


def test_with_no_source_it_says_what_to_do(pip):
    with pytest.raises(RuntimeError, match="Download the wheel"):
        install_huq_utils("0.2.0", "", [], "")


def test_a_failure_of_pip_is_shown(pip):
    pip.returncode = 1
    with pytest.raises(RuntimeError, match="no space left"):
        install_huq_utils("0.2.0", "", [], GIT)
