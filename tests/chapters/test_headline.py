import pytest

from huq_utils import Experiment, load_experiment
from huq_utils.chapters import headline
from huq_utils.chapters.notebook import ClaimError


@pytest.fixture(autouse=True)
def _strict(monkeypatch):
    monkeypatch.setenv("HUQ_STRICT_CLAIMS", "1")


def test_the_counts_of_sets_and_seeds_follow_the_records():
    six = {"ToxiGen": load_experiment("toxigen", "paper-bert")}
    three = {"SST-5": Experiment(load_experiment("sst5", "paper-bert")[:3])}
    text = headline.on_average(six | three)
    assert "on two data sets" in text
    assert "On one of the data sets" in text


def test_a_changed_verdict_names_the_sentence_to_rewrite():
    a_large_gain = load_experiment("paradetox", "paper-bert")
    with pytest.raises(ClaimError, match=r"headline\.implicit_hate"):
        headline.implicit_hate({"ImplicitHate": a_large_gain})
