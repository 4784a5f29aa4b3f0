import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone

from huq_utils import auc_rc, softmax_response
from huq_utils.uncertainty.opinion import SecondOpinion


def rows(a, b, n=4000, n_classes=3, seed=0):
    """Labels drawn from the blend with these weights."""
    rng = np.random.default_rng(seed)
    logits, margins = 2 * rng.normal(size=(2, n, n_classes))
    return (
        logits,
        margins,
        (a * logits + b * margins + rng.gumbel(size=logits.shape)).argmax(axis=1),
    )


@pytest.mark.parametrize("n_classes", [2, 5])
def test_it_recovers_the_weights_that_made_the_labels(n_classes):
    opinion = clone(SecondOpinion()).fit(*rows(0.6, 1.5, n_classes=n_classes))
    assert [opinion.a_, opinion.b_] == pytest.approx([0.6, 1.5], rel=0.1)
    assert not opinion.fell_back_


def test_the_score_is_the_doubt_of_the_networks_class_and_finds_its_errors():
    opinion = SecondOpinion().fit(*rows(1, 1))
    logits, margins, labels = rows(1, 1, seed=1)
    blend, predictions = softmax(opinion.a_ * logits + opinion.b_ * margins, 1), logits.argmax(1)
    score, errors = opinion.uncertainty(logits, margins), predictions != labels
    assert (blend.argmax(axis=1) != predictions).any()
    np.testing.assert_allclose(score, 1 - blend[np.arange(len(blend)), predictions], atol=1e-12)
    assert auc_rc(score, errors) < 0.7 * auc_rc(softmax_response(logits=logits), errors)


@pytest.mark.parametrize(("b", "n"), [(0, 4000), (-1, 4000), (0.05, 300), (3, 12)])
def test_a_useless_misleading_or_unproven_opinion_falls_back_to_sr(b, n):
    logits, margins, labels = rows(0.5, b, n)
    opinion = SecondOpinion().fit(logits, margins, labels)
    assert (opinion.a_, opinion.b_, opinion.fell_back_) == (1, 0, True)
    np.testing.assert_allclose(
        opinion.uncertainty(logits, margins), softmax_response(logits=logits)
    )


def test_without_the_fallback_weak_evidence_is_kept():
    opinion = SecondOpinion(fallback=False).fit(*rows(0.5, 0.05, 1000))
    assert opinion.b_ > 0
    assert 0 < opinion.evidence_ < 1.96


def test_b_of_zero_is_temperature_scaling():
    opinion = SecondOpinion(b=0).fit(*rows(0.4, 0))
    assert (opinion.a_, opinion.b_, opinion.fell_back_) == (pytest.approx(0.4, rel=0.1), 0, False)


def test_a_perfect_second_model_leaves_the_right_rows_apart():
    logits, _, labels = rows(1, 1, 500)
    margins = 2 * np.eye(3)[labels] - 1 + 0.1 * logits
    score = SecondOpinion().fit(logits, margins, labels).uncertainty(logits, margins)
    right = score[logits.argmax(axis=1) == labels]
    assert len(np.unique(right)) == len(right)


def test_two_numbers_restore_it_and_a_row_scores_the_same_alone():
    logits, margins, labels = rows(1, 1, 300)
    fitted = SecondOpinion().fit(logits, margins, labels)
    restored = SecondOpinion(fitted.a_, fitted.b_).fit()
    alone = [restored.uncertainty(logits[[row]], margins[[row]])[0] for row in range(300)]
    assert alone == fitted.uncertainty(logits, margins).tolist()


@pytest.mark.parametrize(
    ("options", "arrays", "message"),
    [
        ({"a": -1}, (), "a must be None or a number of at least 0"),
        ({"a": 1}, (), "labels are needed"),
        ({}, ([[1, 0]], [[1, 0, 0]], [0]), r"logits is \(1, 2\), margins is \(1, 3\)"),
        ({}, ([[1, 0]], [[np.nan, 0]], [0]), "margins must be finite"),
        ({}, ([[1, 0]], [[1, 0]], [0, 1]), "logits has 1, labels has 2"),
        ({}, ([[1, 0]], [[1, 0]], [-1]), "0 to 1, got -1"),
    ],
)
def test_bad_input_is_named(options, arrays, message):
    with pytest.raises(ValueError, match=message):
        SecondOpinion(**options).fit(*arrays)
