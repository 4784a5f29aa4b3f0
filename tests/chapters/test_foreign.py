from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from huq_utils import HUQ, auc_rc, load_experiment
from huq_utils.chapters import foreign
from huq_utils.chapters.foreign import AT_HOME, RETUNED, Mixture
from huq_utils.experiments import Experiment


@pytest.fixture(scope="module")
def mixtures():
    runs = [("toxigen", "laptop"), ("toxigen", "paper-bert"), ("jigsaw_sample", "laptop")]
    return foreign.mixtures(Experiment(load_experiment(*run)[:2]) for run in runs)


@pytest.mark.parametrize(("own", "other"), [(1000, 50), (100, 5000)])
@pytest.mark.parametrize("share", foreign.SHARES)
def test_a_mix_has_its_share_and_uses_up_one_side(own, other, share):
    rows = foreign.mixed(np.zeros(own), np.ones(other), share)
    assert rows.mean() == pytest.approx(share, abs=0.005)
    assert rows.sum() == other or (1 - rows).sum() == own


def test_the_halves_share_no_template_and_keep_rows_that_have_none():
    clusters = np.array([*"aaabbcccd", None, None], dtype=object)
    first, second = foreign.independent_halves(clusters, np.random.default_rng(0))
    assert len(first) == len(second) == 3
    assert sorted(map(str, clusters[np.r_[first, second]])) == ["None", "None", *"abcd"]


def test_a_model_meets_only_other_sources_in_the_seeds_that_scored_them(mixtures):
    assert {name: one.test.shape[1] for name, one in mixtures.items()} == {
        "ToxiGen, MiniLM + HateCheck": 2,
        "ToxiGen, MiniLM + Wikipedia": 2,
        "ToxiGen, BERT + HateCheck": 2,
        "ToxiGen, BERT + Wikipedia": 2,
        "Jigsaw sample, MiniLM + HateCheck": 2,
        "Jigsaw sample, MiniLM + ToxiGen": 1,
    }


def test_no_foreign_row_is_both_tuned_and_tested_on(mixtures):
    one = mixtures["ToxiGen, MiniLM + HateCheck"]
    tuning, test = ({*map(tuple, r[0].T)} for r in (one.foreign_validation, one.foreign_test))
    assert len(test) > 400
    assert not tuning & test


@pytest.mark.parametrize(("profile", "family"), [("laptop", "MiniLM"), ("paper-bert", "BERT")])
def test_without_foreign_rows_the_change_is_the_usual_one(mixtures, profile, family):
    usual = Experiment(load_experiment("toxigen", profile)[:2])
    found = mixtures[f"ToxiGen, {family} + HateCheck"].changes(0)[AT_HOME]
    expected = usual.compare("HUQ-MD", "SR", relative=True).estimate
    assert found.estimate == pytest.approx(expected, abs=1e-3)


def test_rows_that_two_models_scored_are_not_mixed_for_tuning(mixtures):
    assert list(mixtures["ToxiGen, BERT + HateCheck"].changes(0.2)) == [AT_HOME]


def test_taking_one_toxic_class_for_another_is_no_error():
    model = Experiment(load_experiment("hatexplain")[:1])
    own, _ = foreign.mixtures([model])["HateXplain, MiniLM + HateCheck"].error_rates()
    toxic = model[0].table()["label"].to_numpy() > 0
    assert own == pytest.approx(np.mean((model.scores("Toxicity") > 0) != toxic))
    assert own < model.errors().mean() - 0.05


def test_separation_is_the_roc_auc_for_the_foreign_rows(mixtures):
    one = mixtures["Jigsaw sample, MiniLM + ToxiGen"]
    is_foreign = np.repeat([0, 1], [one.test.shape[2], one.foreign_test.shape[2]])
    for index, score in enumerate(["MD", "SR"]):
        expected = roc_auc_score(is_foreign, np.r_[one.test[index, 0], one.foreign_test[index, 0]])
        assert one.separation(score).estimate == pytest.approx(expected)


def simulated_rows(rng, n, *, far):
    """Three seeds that share most of each row's scores. Only MD notices the foreign rows."""
    md, sr = rng.normal(size=(2, 1, n)) + 0.5 * rng.normal(size=(2, 3, n))
    errors = rng.random(n) < (0.5 if far else 1 / (1 + np.exp(2 - 1.5 * sr)))
    return np.array([md + 3 * far, sr, np.broadcast_to(errors, md.shape)])


def test_tuning_with_foreign_rows_finds_a_gain_that_is_there():
    rng = np.random.default_rng(0)
    one = Mixture(*(simulated_rows(rng, 1500, far=far) for far in (0, 0, 1, 1)))
    changes = one.changes(0.2)
    assert changes[RETUNED].high < changes[AT_HOME].low
    figure = foreign.plot_changes({"simulated": {0.2: changes}})
    plt.close(figure)
    drawn = [line.get_ydata()[0] for line in figure.axes[0].lines[1:3]]
    assert drawn == [changes[AT_HOME].estimate, changes[RETUNED].estimate]


def test_the_interval_covers_the_change_on_new_rows_although_templates_repeat(monkeypatch):
    monkeypatch.setattr(foreign, "_N_RESAMPLES", 200)
    rng, share = np.random.default_rng(0), 0.2
    model = Mixture(*(simulated_rows(rng, 40_000 if i % 2 else 400, far=i > 1) for i in range(4)))
    tuning = foreign.mixed(model.validation, model.foreign_validation, share).swapaxes(0, 1)
    population = foreign.mixed(model.test, model.foreign_test, share).swapaxes(0, 1)
    areas = [
        [auc_rc(HUQ().fit(*rows).uncertainty(md, sr), errors), auc_rc(sr, errors)]
        for rows, (md, sr, errors) in zip(tuning, population, strict=True)
    ]
    truth = np.divide(*np.mean(areas, axis=0)) - 1
    covered = []
    for _ in range(100):
        templates = np.repeat(np.arange(300), 7)
        sentences = simulated_rows(rng, 300, far=True)[..., templates]
        _, tested = foreign.independent_halves(templates, rng)
        own = simulated_rows(rng, 600, far=False)
        found = replace(model, test=own, foreign_test=sentences[..., tested]).changes(share)
        covered.append(found[RETUNED].low < truth < found[RETUNED].high)
    assert np.mean(covered) >= 0.92
