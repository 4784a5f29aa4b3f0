import numpy as np
import pytest
from matplotlib.colors import to_hex

from huq_utils import HUQ, Experiment, Mahalanobis, auc_rc, load_experiment, paired_bootstrap
from huq_utils.experiments import (
    RecordError,
    compare_sets,
    execute,
    experiment,
    load_experiments,
    methods,
    plan_runs,
)
from huq_utils.plots import COLOURS, plot_auc_rc, plot_risk_coverage
from huq_utils.uncertainty import SCORES
from huq_utils.uncertainty.registry import BaseScore, method_inputs, method_names


@pytest.fixture(scope="module")
def toxigen():
    return Experiment(load_experiment("toxigen")[:2])


def length(record, split):
    return record.table(split)["words"]


def test_a_comparison_is_the_paired_bootstrap(toxigen):
    arrays = toxigen.scores("HUQ-MD"), toxigen.scores("SR"), toxigen.errors()
    for options in [{}, {"relative": True, "seed": 3}, {"coverage": 0.8, "n_resamples": 50}]:
        found = toxigen.compare("HUQ-MD", "SR", **options)
        np.testing.assert_allclose(found.draws, paired_bootstrap(*arrays, **options).draws)
    assert toxigen.interval("SR").estimate == pytest.approx(toxigen.summary(["SR"])["mean"]["SR"])


def test_another_experiment_is_paired_by_seed_and_has_its_own_errors(toxigen):
    bert = load_experiment("toxigen", "paper-bert")
    theirs = Experiment(bert[:2]).summary(["SR"])["mean"]["SR"]
    ours = toxigen.summary(["MD"])["mean"]["MD"]
    assert toxigen.compare("MD", "SR", against=bert).estimate == pytest.approx(ours - theirs)
    flawless = toxigen.compare("MD", "MD", errors=0 * toxigen.errors(), relative=True)
    assert flawless.estimate == -1


def test_an_own_score_joins_tables_hybrids_and_plots(toxigen):
    own, record = toxigen.with_score("Length", length), toxigen[0]
    sr = {split: toxigen.scores("SR", split)[0] for split in ("validation", "test")}
    huq = HUQ().fit(length(record, "validation"), sr["validation"], record.errors("validation"))
    expected = auc_rc(huq.uncertainty(length(record, "test"), sr["test"]), record.errors())
    assert own.results().set_index(["seed", "method"])["auc_rc"][0, "HUQ-Length"] == expected
    assert own.parameters("HUQ-Length").loc[0, "alpha"] == huq.alpha_
    assert own.compare("Length", "SR").verdict == "did not hold"
    assert r"HUQ-my\_length" in toxigen.with_score("my_length", length).summary().round().to_latex()
    assert plot_auc_rc(own.results()).get_yticklabels()[-1].get_text() == "HUQ-Length"
    line = plot_risk_coverage(own.curves(["Length"])).lines[0]
    assert line.get_label() == "Length"
    assert to_hex(line.get_color()) not in map(to_hex, COLOURS.values())
    with pytest.raises(ValueError, match="has no method 'Length'"):
        toxigen.scores("Length")


def test_a_bad_own_score_is_explained(toxigen):
    with pytest.raises(ValueError, match="the package's own"):
        toxigen.with_score("MD", length)
    with pytest.raises(ValueError, match="Short has 2, the test split has 940"):
        toxigen.with_score("Short", lambda *_: [1, 2]).results()


@pytest.mark.parametrize("refit", [False, True])
def test_a_score_from_a_runs_cached_features(tmp_path, refit):
    small = {"epochs": 1, "max_train_rows": 100, "max_test_rows": 40, "refit": refit}
    execute(plan_runs("smoke", ["sample"], [0], overrides=small)[0], tmp_path, progress=False)

    def distance(record, split):
        md = Mahalanobis().fit(record.features(split, fitted=True), record.fitted_labels(split))
        return md.uncertainty(record.features(split))

    own = load_experiment("sample", "smoke", records=tmp_path).with_score("Mine", distance)
    for split in ("validation", "test"):
        np.testing.assert_allclose(own.scores("Mine", split), own.scores("MD", split), rtol=1e-5)


def test_features_that_are_not_here_are_explained(toxigen):
    with pytest.raises(RecordError, match="machine that trained it"):
        toxigen[0].features()


def test_one_entry_adds_a_score_to_runs_results_and_combinations(tmp_path, monkeypatch):
    both = Mahalanobis(unit_length=True, relative=True)
    entry = BaseScore("new", Mahalanobis.uncertainty, ("features",), both, column="new")
    monkeypatch.setitem(SCORES, "New", entry)
    small = {"epochs": 1, "max_train_rows": 100, "max_test_rows": 40}
    execute(plan_runs("smoke", ["sample"], [0], overrides=small)[0], tmp_path, progress=False)
    runs = load_experiment("sample", "smoke", records=tmp_path)
    assert runs.summary(["New", "HUQ-New"]).index.tolist() == ["New", "HUQ-New"]
    assert "HUQ-New" in method_names()
    assert method_inputs("HUQ-New") == ("SR", "New")
    assert "New" not in method_inputs("Mix")


class UntunableHUQ(HUQ):
    def fit(self, epistemic, aleatoric):
        return super().fit(epistemic, aleatoric)


def test_results_are_shared_by_content_and_a_damaged_cache_is_redone(
    toxigen, tmp_path, monkeypatch
):
    monkeypatch.setenv("HUQ_RESULTS_DIR", str(tmp_path))
    first = toxigen.compare("HUQ-MD", "SR")
    with monkeypatch.context() as patch:
        patch.setattr(experiment, "resampled_losses", lambda *_: pytest.fail("resampled again"))
        patch.setattr(methods, "HUQ", UntunableHUQ)
        assert toxigen.compare("SR", "HUQ-MD").estimate == -first.estimate
    for path in tmp_path.glob("*.npy"):
        path.write_bytes(path.read_bytes()[:100])
    assert toxigen.compare("HUQ-MD", "SR") == first
    assert toxigen.compare("HUQ-MD", "SR", seed=1) != first


def test_sets_are_loaded_by_title_and_compared_as_shares():
    longer = load_experiments("laptop-no-sn")
    assert list(longer) == ["ParaDetox", "ImplicitHate"]
    mean = longer["ParaDetox"].summary(["MD", "SR"])["mean"]
    gaps = compare_sets(longer, "MD", "SR", n_resamples=10)
    assert gaps["ParaDetox"].estimate == pytest.approx(mean["MD"] / mean["SR"] - 1)
    assert load_experiments("smoke", required=False) == {}
    with pytest.raises(RecordError, match="different settings"):
        Experiment([seeds[0] for seeds in longer.values()])
