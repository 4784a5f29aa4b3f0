import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import softmax
from scipy.stats import entropy as scipy_entropy

from huq_utils import ensemble_uncertainty, entropy, softmax_response

both = pytest.mark.parametrize("score", [softmax_response, entropy])


def test_worked_on_paper():
    probs = [[0.5, 0.25, 0.25], [1, 0, 0]]
    assert softmax_response(probs).tolist() == [0.5, 0]
    assert entropy(probs) == pytest.approx([1.5 * np.log(2), 0])


@both
@given(arrays(float, (5, 4), elements=st.floats(-30, 30)))
def test_logits_and_probabilities_agree(score, logits):
    assert score(logits=logits) == pytest.approx(score(softmax(logits, axis=1)), abs=1e-12)


@pytest.mark.parametrize("n_classes", [3, 5, 20])
def test_entropy_of_many_classes_is_scipys(n_classes):
    logits = np.random.default_rng(0).normal(scale=2, size=(50, n_classes))
    probs = softmax(logits, axis=1)
    for found in (entropy(probs), entropy(logits=logits)):
        assert found == pytest.approx(scipy_entropy(probs, axis=1), abs=1e-7)
    assert entropy(logits=np.zeros((1, n_classes))) == pytest.approx(np.log(n_classes))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_classes", "decimals"), [(8, 2), (20, 2), (77, 2), (300, 3)])
def test_rounded_probabilities_are_taken(n_classes, decimals, dtype):
    probs = np.random.default_rng(0).dirichlet(np.ones(n_classes), 200)
    rounded = np.vstack([probs, np.full(n_classes, 1 / n_classes)]).round(decimals).astype(dtype)
    assert np.abs(rounded.sum(axis=1) - 1).max() > 0.011
    assert softmax_response(rounded) == pytest.approx(1 - rounded.max(axis=1), abs=1e-7)


@both
def test_confident_rows_stay_distinct(score):
    gaps = np.array([10, 17, 18, 40, 41, 200, 600], dtype=np.float32)
    scores = score(logits=np.c_[gaps, np.zeros_like(gaps)])
    assert (np.diff(scores) < 0).all()
    assert scores[-1] > 0


@both
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either probs or logits"),
        ({"probs": [[1, 0]], "logits": [[1, 0]]}, "not both"),
        ({"probs": [0.2, 0.8]}, r"probs .* rows x classes, got shape \(2,\)"),
        ({"probs": [[2.0, -1.0]]}, "are these logits"),
        ({"probs": [[0.9, 0.8, 0.1]]}, "multi-label"),
        ({"probs": [[0.11] * 8]}, "sum to 1"),
        ({"probs": [[0.1201] * 8]}, "sum to 1"),
        ({"probs": [[0.9, 0.2] + [0] * 48]}, "multi-label"),
        ({"probs": [[0] * 300]}, "sum to 1"),
        ({"probs": [[1.0], [1.0]]}, "2 or more classes"),
        ({"logits": [[3.0], [1.0]]}, "2 or more classes"),
        ({"logits": [[np.nan, 1]]}, "logits must be finite"),
    ],
)
def test_bad_input_is_named(score, arguments, message):
    with pytest.raises(ValueError, match=message):
        score(**arguments)


@pytest.mark.parametrize(
    ("method", "disagreeing", "unsure"),
    [("smp", 0.5, 0.5), ("entropy", np.log(2), np.log(2)), ("pv", 0.5, 0), ("bald", np.log(2), 0)],
)
def test_ensemble_scores_worked_on_paper(method, disagreeing, unsure):
    probs = [[[1, 0], [0, 1]], [[0.5, 0.5], [0.5, 0.5]]]
    assert ensemble_uncertainty(probs, method) == pytest.approx([disagreeing, unsure])


def test_ensemble_input_is_checked():
    with pytest.raises(ValueError, match=r"rows x members x classes, got shape \(1, 2\)"):
        ensemble_uncertainty([[0.5, 0.5]])
    with pytest.raises(ValueError, match="'vote'"):
        ensemble_uncertainty([[[0.5, 0.5]]], "vote")
