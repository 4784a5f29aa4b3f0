import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import spearmanr

from huq_utils import ErrorMix, auc_rc


def rows(n, seed, second=0.0):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(n, 6))
    errors = rng.random(n) < expit(1.5 * scores[:, 0] + second * scores[:, 1] - 3)
    return scores, rng.integers(2, size=n), errors


def test_with_many_errors_it_finds_a_second_signal():
    mix = ErrorMix().fit(*rows(4000, 0, second=1.5))
    scores, predictions, errors = rows(4000, 1, second=1.5)
    assert auc_rc(mix.uncertainty(scores, predictions), errors) < 0.6 * auc_rc(scores[:, 0], errors)


def test_with_few_errors_shrinkage_keeps_it_near_the_first_score():
    scores, predictions, _ = rows(1000, 99)

    def agreement(shrinkage):
        mixes = [ErrorMix(shrinkage=shrinkage).fit(*rows(200, seed)) for seed in range(5)]
        return min(spearmanr(m.uncertainty(scores, predictions), scores[:, 0])[0] for m in mixes)

    assert agreement(10) > 0.9 > agreement(0.001)


def test_with_next_to_no_errors_it_says_so_and_is_the_first_score():
    scores, predictions, _ = rows(100, 0)
    with pytest.warns(UserWarning, match="3 of 100 predictions are wrong"):
        mix = ErrorMix().fit(scores, predictions, np.arange(100) < 3)
    assert (mix.uncertainty(scores, predictions).argsort() == scores[:, 0].argsort()).all()


def test_a_row_scores_the_same_alone_and_far_rows_stay_finite():
    mix = ErrorMix().fit(*rows(500, 0))
    scores, predictions = np.array([[0.1] * 6, [1e9] * 6, [-1e9] * 6]), [0, 1, 7]
    together = mix.uncertainty(scores, predictions)
    assert np.isfinite(together).all()
    assert_allclose(
        together, [mix.uncertainty([s], [p])[0] for s, p in zip(scores, predictions, strict=True)]
    )
    with pytest.raises(ValueError, match="2 columns, but fit was given 6"):
        mix.uncertainty([[1, 2]], [0])
