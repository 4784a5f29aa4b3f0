from dataclasses import replace
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

from huq_utils import load_experiment
from huq_utils.chapters.better_scores import (
    opinion_on_cut_texts,
    plot_agreement,
    plot_pooled,
    rivals_table,
)
from huq_utils.experiments import method_score, word_margins
from huq_utils.experiments.record import record_path, write_record
from huq_utils.metrics import Interval


def test_a_row_lies_below_zero_where_the_second_model_prefers_another_class():
    logits, margins = np.array([[5, 0, 0], [0, 1, 0]]), np.array([[1, -1, 0], [2, -1, 0]])
    ax = plot_agreement(logits, margins, np.array([False, True]), ax=Figure().subplots())
    assert [dots.get_offsets().tolist() for dots in ax.collections] == [[[25, 1]], [[75, -3]]]


def change(estimate, reach=0.01, seeds=3):
    draws, by_seed = np.full(10, estimate), (np.full(seeds, estimate),)
    return Interval(estimate, estimate - reach, estimate + reach, draws, by_seed, relative=True)


def test_the_table_starts_with_the_cost_and_marks_only_significant_changes():
    changes = {"A": {"x": change(-0.2), "y": change(0.1, 0.3)}, "B": {"y": change(-0.2, seeds=1)}}
    cells = rivals_table(changes, {"x": "1", "y": "5"}).to_numpy().tolist()
    assert cells == [["*1*", "*5*"], ["**-20.0%**", "+10.0%"], ["–", "-20.0%"]]


def test_a_score_is_pooled_only_if_every_set_has_it():
    changes = {"A, BERT": {"x": change(-0.75), "y": change(-0.5)}, "B, BERT": {"x": change(0.0)}}
    figure = plot_pooled(changes, {t: SimpleNamespace(title=t, family="BERT") for t in "AB"})
    plt.close(figure)
    ax = figure.axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x"]
    assert ax.lines[-1].get_xdata() == pytest.approx([-0.5])


def test_cut_texts_change_nothing_but_the_margins(monkeypatch):
    record = load_experiment("newsgroups")[0]
    whole = method_score(record, "HUQ-Opinion")
    assert not np.allclose(opinion_on_cut_texts(record), whole)
    monkeypatch.setattr(
        "huq_utils.chapters.better_scores.word_margins",
        lambda record, split, cut: word_margins(record, split),
    )
    np.testing.assert_allclose(opinion_on_cut_texts(record), whole)


def test_a_new_run_is_not_marked_as_seen_and_brings_its_dropout_score(run_chapter, tmp_path):
    record = load_experiment("paradetox", "laptop-epochs")[0]
    # With two classes, a score that is SR itself must show no change.
    test = record.table().assign(dropout_smp=method_score(record, "SR"))
    info = record.info | {"provenance": {"date": "2027-01-01"}}
    later = replace(record, info=info, tables=record.tables | {"test": test})
    write_record(later, record_path(later.run, tmp_path))
    page = run_chapter("better_scores", records=str(tmp_path), profile="laptop-epochs")
    cells = page.split("| ParaDetox, MiniLM | ")[1].split(" | ")
    assert cells[2] == "+0.0%"
    assert cells[3].endswith("%")
    assert "(seen)" not in page
