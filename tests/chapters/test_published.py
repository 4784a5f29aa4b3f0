from dataclasses import replace

import pytest

from huq_utils import Experiment, load_experiment
from huq_utils.chapters.paper_sets import published_changes
from huq_utils.chapters.published import load_published, published_for


def test_the_published_tables_are_whole():
    sizes = {"auc_rc": 176, "entropy": 64, "selectivenet": 45, "seconds": 32, "shift": 8}
    for name, size in sizes.items():
        assert len(load_published(name).drop(columns="accuracy", errors="ignore").dropna()) == size
    with pytest.raises(ValueError, match="there are: auc_rc, entropy"):
        load_published("table 99")


def test_published_figures_stand_only_beside_a_test_set_of_their_size():
    toxigen = load_experiment("toxigen")
    assert published_for(toxigen, "BERT")["auc_rc"]["MD"] == pytest.approx(74.49, abs=0.01)
    assert not published_for(toxigen, "ELECTRA").equals(published_for(toxigen, "BERT"))
    shorter = replace(toxigen[0], tables={"test": toxigen[0].table().head(500)})
    assert published_for(Experiment([shorter])).empty


def test_the_published_change_is_given_only_for_the_papers_model_and_test_rows():
    sets = {
        "the same": load_experiment("toxigen", "paper-bert"),
        "another model": load_experiment("toxigen"),
        "other rows": load_experiment("jigsaw_sample", "bias-bert"),
    }
    expected = {"the same": pytest.approx(74.33 / 74.49 - 1, abs=2e-4)}
    assert published_changes(sets, "HUQ-MD", "MD") == expected
