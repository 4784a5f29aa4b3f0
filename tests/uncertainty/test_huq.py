import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from huq_utils import HUQ, auc_rc
from huq_utils.uncertainty.ranks import reference_rank

modes = pytest.mark.parametrize("ranks", ["reference", "batch"])
shares, seeds = st.floats(0, 1), st.integers(0, 1000)


def scores_and_errors(seed, n=200):
    """Errors come from both sources, so that a mix is best."""
    rng = np.random.default_rng(seed)
    epistemic, aleatoric = rng.normal(size=n), rng.random(n)
    return epistemic, aleatoric, epistemic + 3.5 * aleatoric + rng.normal(size=n) / 2 > 3


@modes
def test_the_three_cases_worked_on_paper(ranks):
    epistemic = [10, 20, 30, 40, 50, 60, 70, 80]
    aleatoric = [0.4, 0.8, 0.2, 0.5, 0.1, 0.7, 0.3, 0.6]
    huq = HUQ(0.25, 0.5, 0.75, ranks).fit(epistemic, aleatoric)
    assert (huq.delta_min_, huq.delta_max_) == (40, 0.7)
    regions = ["familiar", "ambiguous", "familiar", "familiar", *["mixed"] * 4]
    assert huq.region(epistemic, aleatoric).tolist() == regions
    assert huq.uncertainty(epistemic, aleatoric).tolist() == [2, 8, 1, 3, 4, 6.25, 6, 7.5]


@given(seeds, shares, shares, shares)
def test_a_row_scores_the_same_alone_and_in_a_batch(seed, alpha, beta, gamma):
    huq = HUQ(alpha, beta, gamma).fit(*scores_and_errors(seed))
    e, a, _ = scores_and_errors(seed + 1, n=8)
    alone = [huq.uncertainty(e[[row]], a[[row]])[0] for row in range(8)]
    assert alone == huq.uncertainty(e, a).tolist()


@given(seeds, shares, shares, shares)
def test_both_rank_modes_agree_on_the_fitted_rows(seed, alpha, beta, gamma):
    e, a = np.round(scores_and_errors(seed)[:2], 1)
    reference, batch = (HUQ(alpha, beta, gamma, r).fit(e, a) for r in ("reference", "batch"))
    assert reference.uncertainty(e, a) == pytest.approx(batch.uncertainty(e, a))
    assert reference.region(e, a).tolist() == batch.region(e, a).tolist()


@modes
@given(seeds, shares, shares)
def test_the_corners_order_new_rows_like_one_base_score(ranks, seed, alpha, gamma):
    fitted = scores_and_errors(seed, n=20)
    e, a, _ = scores_and_errors(seed + 1)  # many lie beyond the twenty fitted rows
    for parameters, base in [((0, 0, gamma), e), ((1, 0, gamma), a), ((alpha, 1, gamma), a)]:
        scores = HUQ(*parameters, ranks).fit(*fitted).uncertainty(e, a)
        assert rankdata(scores).tolist() == rankdata(base).tolist()


@pytest.mark.parametrize("reference", [[0.01, 0.2, 0.2, 0.5], [-3, 0, 4], [2, 2], [0, 0], [-1]])
def test_reference_ranks_rise_strictly_and_stay_near_the_ends(reference):
    scores = np.array([-1e12, -1e11, -5, -1, 0, 0.001, 0.1, 0.2, 0.3, 2, 9, 1e11, 1e12])
    ranks = reference_rank(scores, np.array(reference))
    assert (np.diff(ranks) > 0).all()
    assert -1 < ranks[0] < ranks[-1] < len(reference) + 1


def test_very_confident_rows_keep_their_order():
    ranks = reference_rank(np.array([1e-30, 1e-29, 1e-20]), np.array([1e-3, 0.5]))
    assert (np.diff(ranks) > 0).all()


@modes
def test_the_search_finds_the_best_of_275_points(ranks):
    e, a, errors = scores_and_errors(0)
    huq = HUQ(ranks=ranks).fit(e, a, errors)
    area = auc_rc(
        huq.uncertainty(e, a).round(9), errors, "order" if ranks == "batch" else "average"
    )
    assert len(huq.search_) == 275
    assert area == pytest.approx(huq.search_["auc_rc"].min())
    assert area < min(auc_rc(e, errors), auc_rc(a, errors))
    assert 0 < huq.alpha_ < 1


def test_only_a_strict_gain_replaces_pure_epistemic():
    huq = HUQ().fit([1, 2, 3, 4], [1, 2, 3, 4], [0, 0, 0, 1])
    assert (huq.alpha_, huq.beta_, huq.gamma_, huq.tuned_) == (0, 0, 1, True)


def test_given_parameters_are_kept_and_grids_can_be_changed():
    huq = clone(HUQ(beta=0.45, gamma=0.5, alphas=[0.33, 1])).fit(*scores_and_errors(0))
    assert (huq.alpha_, huq.beta_, huq.gamma_) == (0.33, 0.45, 0.5)
    assert len(huq.search_) == 2


def test_the_search_does_not_depend_on_row_order():
    e, a, errors = scores_and_errors(0)
    e, a = e.round(), a.round(1)
    forward, backward = HUQ().fit(e, a, errors), HUQ().fit(e[::-1], a[::-1], errors[::-1])
    assert forward.search_.equals(backward.search_)


def test_batch_shares_are_clamped():
    e = a = np.arange(100.0)
    huq = HUQ(0.5, 0.1, 0.9, "batch").fit(e, a)
    # Every new row is below one threshold and above the other.
    regions = huq.region(e - 1000, a[::-1] + 1000).tolist()
    assert regions == ["ambiguous"] * 20 + ["familiar"] * 10 + ["mixed"] * 70


def test_a_share_too_small_for_one_row_turns_the_region_off():
    huq = HUQ(0.5, 0.05, 0.9).fit([1, 2, 3], [3, 2, 1])
    assert huq.region([-9], [0]).tolist() == ["mixed"]


def test_a_share_is_not_rounded_down_by_floating_point():
    e = np.arange(100)
    assert HUQ(0.5, 0.29, 1).fit(e, e).region(e, e).tolist().count("familiar") == 29


def test_the_fallback_is_off_unless_asked_for():
    e, a, _ = scores_and_errors(0)
    errors = e + a > 1.3
    assert HUQ().fit(e, a, errors).alpha_ > 0
    fallen = HUQ(fallback=True).fit(e, a, errors)
    assert (fallen.alpha_, fallen.beta_, fallen.fell_back_) == (0, 0, True)


@pytest.mark.parametrize(("wrong", "word"), [(0, "right"), (1, "wrong")])
def test_it_says_when_there_was_nothing_to_tune_on(wrong, word):
    with pytest.warns(UserWarning, match=f"nothing to tune on: all 3 predictions are {word}"):
        huq = HUQ(fallback=True).fit([1, 2, 3], [3, 2, 1], [wrong] * 3)
    assert not huq.tuned_
    assert huq.uncertainty([1, 3], [3, 1]).tolist() == [1, 3]


def test_changing_the_callers_array_does_not_move_the_reference():
    e, a, errors = scores_and_errors(0)
    huq = HUQ().fit(e, a, errors)
    before = huq.uncertainty([0.5], [0.5])
    e += 100
    assert huq.uncertainty([0.5], [0.5]) == before


@pytest.mark.parametrize(
    ("huq", "arrays", "message"),
    [
        (HUQ(), ([1, 2], [1, 2, 3], [0, 1]), "epistemic has 2, aleatoric has 3"),
        (HUQ(), ([1, 2], [1, 2], [0, 1, 1]), "aleatoric has 2, errors has 3"),
        (HUQ(), ([1, np.nan], [1, 2], [0, 1]), "epistemic must be finite"),
        (HUQ(), ([1, 2], [1, 2]), "errors is needed"),
        (HUQ(beta=5), ([1, 2], [1, 2], [0, 1]), "beta must be a number between 0 and 1, got 5"),
        (HUQ(alphas=[]), ([1, 2], [1, 2], [0, 1]), "alphas must hold"),
        (HUQ(ranks="global"), ([1, 2], [1, 2], [0, 1]), "ranks must be"),
    ],
)
def test_bad_input_is_named(huq, arrays, message):
    with pytest.raises(ValueError, match=message):
        huq.fit(*arrays)


def test_scoring_needs_a_fit():
    with pytest.raises(NotFittedError):
        HUQ(0.5, 0.1, 0.9).uncertainty([1], [1])
