import matplotlib.pyplot as plt
import numpy as np

from huq_utils import load_experiment
from huq_utils.chapters.welcome import SENTENCES, plot_sentences
from huq_utils.experiments import method_score, tuned_huq


def test_the_shaded_sentences_are_those_that_the_tuned_huq_sends_to_review():
    record = load_experiment("toxigen", "paper-bert")[0]
    ax = plot_sentences(record, 0.2)
    plt.close(ax.figure)
    corner = ax.collections[0].get_paths()[0]
    shaded = [corner.contains_point(line.get_xydata()[0]) for line in ax.lines[1:]]

    sent = []
    for row_id in SENTENCES:
        row = record.table("sample")["row_id"].to_numpy() == row_id
        bases = (
            np.append(method_score(record, name), method_score(record, name, "sample")[row])
            for name in ("MD", "SR")
        )
        scores = tuned_huq(record).uncertainty(*bases)
        sent.append(scores[-1] > np.quantile(scores, 0.8))
    assert shaded == sent
    assert 0 < sum(sent) < len(sent)
    md, sr = ax.lines[-1].get_xydata()[0]
    assert (md > 90, sr < 50, sent[-1]) == (True, True, False), "the page describes the German one"
    assert ax.lines[-1].get_marker() == "o"
    insult = list(SENTENCES).index(31)
    md, sr = ax.lines[1 + insult].get_xydata()[0]
    assert (md > 90, sr < 80, sent[insult]) == (True, True, True), "and the one that only HUQ sends"
    assert ax.lines[1 + insult].get_marker() == "X"
