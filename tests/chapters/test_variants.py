import numpy as np
import pytest

from huq_utils import auc_rc, load_experiment
from huq_utils.chapters.variants import GRIDS, Hybrid
from huq_utils.experiments import Experiment, method_score, tuned_huq


@pytest.fixture(scope="module")
def toxigen():
    return Experiment(load_experiment("toxigen")[:2])


@pytest.fixture(scope="module", params=["laptop", "paper-bert"])
def record(request):
    return load_experiment("toxigen", request.param)[0]


def test_unchanged_or_tuned_again_it_is_the_records_hybrid(record):
    hybrid = Hybrid(record)
    for huq in (hybrid.varied(), hybrid.retuned(), hybrid.with_ranks(record.run.settings.ranks)):
        np.testing.assert_array_equal(hybrid.scores(huq), method_score(record, "HUQ-MD"))


@pytest.mark.parametrize("name", GRIDS)
def test_a_sweep_varies_one_parameter(record, name):
    huq, bases = tuned_huq(record), [method_score(record, base) for base in ("MD", "SR")]
    changed = (huq.set_params(**{name: v}).fit(huq.epistemic_, huq.aleatoric_) for v in GRIDS[name])
    varied = (one.uncertainty(*bases) for one in changed)
    expected = [auc_rc(scores, record.errors()) for scores in varied]
    np.testing.assert_allclose(Hybrid(record).sweep(name), expected)


def test_the_worst_alpha_is_chosen_on_validation_rows_with_the_rest_as_tuned(toxigen):
    hybrid = Hybrid(toxigen[0])
    worst = hybrid.worst("alpha")
    scores = (
        hybrid.varied(alpha=alpha).uncertainty(*hybrid.validation) for alpha in GRIDS["alpha"]
    )
    areas = [auc_rc(one, hybrid.validation_errors) for one in scores]
    assert worst.alpha_ == GRIDS["alpha"][np.argmax(areas)]
    assert (worst.beta_, worst.gamma_) == (hybrid.parameters["beta"], hybrid.parameters["gamma"])


def test_hindsight_tunes_on_the_test_rows(toxigen):
    hybrid = Hybrid(toxigen[0])
    huq = hybrid.in_hindsight()
    assert hybrid.area(huq) == pytest.approx(huq.search_["auc_rc"].min())
    assert hybrid.area(huq) < hybrid.area(hybrid.varied())
