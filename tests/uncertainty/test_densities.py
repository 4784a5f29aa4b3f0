import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from huq_utils import DDU, RDE, Mahalanobis, Neighbours
from huq_utils.uncertainty import rde as rde_module

ESTIMATORS = [
    Mahalanobis(),
    Mahalanobis(unit_length=True),
    Mahalanobis(relative=True),
    DDU(),
    RDE(n_components=4),
    Neighbours(),
]


# Most of these tests are about odd features, which the paper's kernel does not suit.
pytestmark = pytest.mark.filterwarnings("ignore:RDE's")


@pytest.fixture(params=ESTIMATORS, ids=repr)
def estimator(request):
    return clone(request.param)


def blobs(seed=0, n=90, width=4):
    rng = np.random.default_rng(seed)
    labels = np.minimum(np.arange(n) % 4, 2)
    return rng.normal(size=(n, width)) + labels[:, None], labels


def score(estimator, features, predictions):
    if isinstance(estimator, RDE):
        return estimator.uncertainty(features, predictions)
    return estimator.uncertainty(features)


def test_md_worked_on_paper():
    # Two crosses, at (0, 0) and (10, 0). The pooled variances are 2 along x and 1/2 along y.
    cross = np.array([[2, 0], [-2, 0], [0, 1], [0, -1]])
    features, labels = np.vstack([cross, np.add(cross, [10, 0])]), [0] * 4 + [1] * 4
    points = [[2, 0], [0, 2], [9, 1]]
    md = Mahalanobis().fit(features, labels)
    assert md.uncertainty(points) == pytest.approx([2, 8, 2.5])
    assert md.ridge_ == 0
    # All rows together have mean (5, 0) and variances 27 and 1/2.
    relative = Mahalanobis(relative=True).fit(features, labels).uncertainty(points)
    assert relative == pytest.approx([2 - 9 / 27, 8 - (25 / 27 + 8), 2.5 - (16 / 27 + 2)])


@given(st.integers(0, 1000))
def test_md_ignores_any_invertible_linear_map(seed):
    features, labels = blobs(seed)
    moved = features @ (np.random.default_rng(seed).normal(size=(4, 4)) + 5 * np.eye(4)) + 100
    expected = Mahalanobis().fit(features, labels).uncertainty(features)
    assert Mahalanobis().fit(moved, labels).uncertainty(moved) == pytest.approx(expected)


def test_unit_length_md_ignores_the_length_of_a_row():
    features, labels = blobs()
    md = Mahalanobis(unit_length=True).fit(features, labels)
    assert md.uncertainty(7 * features) == pytest.approx(md.uncertainty(features))


@pytest.mark.parametrize("priors", [False, True])
@pytest.mark.parametrize("ridge", [None, 0.3])
def test_ddu_is_a_mixture_of_gaussians(priors, ridge):
    features, labels = blobs()
    density = 0
    for label in range(3):
        rows = features[labels == label]
        gaussian = multivariate_normal(rows.mean(axis=0), np.cov(rows.T) + (ridge or 0) * np.eye(4))
        density += gaussian.pdf(features) * (len(rows) / len(features) if priors else 1)
    ddu = DDU(priors=priors, ridge=ridge).fit(features, labels)
    assert ddu.uncertainty(features) == pytest.approx(-np.log(density))


def test_neighbour_scores_agree_with_a_full_table_of_distances():
    (features, labels), (new, predictions) = blobs(), blobs(1)
    distances = cdist(new, features, "cosine")
    nearest = distances.argsort(axis=1)[:, :25]
    near = Neighbours().fit(features, labels)
    assert near.uncertainty(new) == pytest.approx(np.sort(distances)[:, :25].mean(axis=1))
    expected = (labels[nearest] != predictions[:, None]).mean(axis=1)
    assert near.disagreement(new, predictions) == pytest.approx(expected)


def test_rde_measures_to_the_predicted_class_and_ignores_mislabelled_rows():
    rng = np.random.default_rng(0)
    features = rng.normal(scale=0.1, size=(300, 2)) + np.repeat([[0, 0], [2, 2]], 150, axis=0)
    labels = np.repeat(["a", "b"], [180, 120])  # 30 rows of the second blob are labelled "a"
    rde = RDE(n_components=2).fit(features, labels)
    at_home, as_other, among_outliers = rde.uncertainty([[0, 0], [0, 0], [2, 2]], ["a", "b", "a"])
    assert rde.robust_ == [True, True]
    assert at_home < 10
    assert min(as_other, among_outliers) > 1000


def test_rde_fits_its_kernel_on_one_fold_of_a_large_set(monkeypatch):
    monkeypatch.setattr(rde_module, "MAX_KERNEL_ROWS", 30)
    assert len(RDE(n_components=3).fit(*blobs()).kernel_pca_.X_fit_) == 30


def test_rde_short_cuts_give_the_exhaustive_scores_where_the_best_core_is_plain():
    rng = np.random.default_rng(0)
    features = rng.normal(scale=0.1, size=(1600, 3)) + (np.arange(1600) < 300)[:, None]
    labels, new = np.zeros(1600), rng.normal(scale=0.3, size=(50, 3))
    quick, exhaustive = (RDE(3, exhaustive=way).fit(features, labels) for way in (False, True))
    assert quick.kernel_pca_.eigen_solver == "randomized"
    assert quick.uncertainty(features[:300], labels[:300]).min() > 100
    expected = exhaustive.uncertainty(new, labels[:50])
    assert quick.uncertainty(new, labels[:50]) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("repeated", [1000, 1600])
def test_rde_short_cuts_survive_repeated_rows(repeated):
    features = np.random.default_rng(0).normal(size=(1600, 3))
    features[:repeated] = features[0]
    rde = RDE(3).fit(features, np.zeros(1600))
    home, far = rde.uncertainty([features[0], features[0] + 1], [0, 0])
    assert 0 <= home <= far < np.inf


@pytest.mark.parametrize("factor", [1e-9, 30, 1e9])
def test_rde_by_default_ignores_the_scale_of_the_features(factor):
    warnings.filterwarnings("error", "RDE")
    (features, labels), (new, predictions) = blobs(), blobs(1)
    rde = RDE(4)
    expected = rde.fit(features, labels).uncertainty(new, predictions)
    scaled = rde.fit(features * factor, labels).uncertainty(new * factor, predictions)
    assert scaled == pytest.approx(expected, rel=1e-6)


@pytest.mark.filterwarnings("ignore:The covariance matrix")
@pytest.mark.parametrize("factor", [0, 1e-9, 1, 5, 1e9])
def test_rde_says_when_the_papers_kernel_does_not_suit_the_features(factor):
    """With many features of unit variance it scores far rows below near ones."""
    features, labels = np.random.default_rng(0).normal(size=(90, 64)), np.zeros(90)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "RDE")
        RDE(4, kernel_width="paper").fit(features * 0.3, labels)
        with pytest.raises((UserWarning, ValueError), match='kernel_width="data"'):
            RDE(4, kernel_width="paper").fit(features * factor, labels)


def test_rde_says_when_new_rows_are_all_out_of_its_kernels_reach():
    features, labels = blobs()
    rde = RDE(4).fit(features, labels)
    with pytest.warns(UserWarning, match="scores are flat"):
        rde.uncertainty(features + 1000, labels)


def test_rde_is_rebuilt_from_its_inliers_without_a_search(monkeypatch):
    features, labels = blobs()[0], [0] * 86 + [1] * 4
    first = RDE(5).fit(features, labels)
    assert not first.inliers_[:86].all()
    assert first.inliers_[86:].all()
    monkeypatch.setattr("huq_utils.uncertainty.robust.find_inliers", None)
    again = clone(first).fit(features, labels, inliers=first.inliers_)
    assert (again.uncertainty(features, labels) == first.uncertainty(features, labels)).all()
    with pytest.raises(ValueError, match="a row of every class"):
        again.fit(features, labels, inliers=np.arange(90) < 86)


def test_rde_refuses_a_prediction_that_is_no_class():
    features, labels = blobs()
    with pytest.raises(ValueError, match=r"predictions has 7.*\[0, 1, 2\]"):
        RDE(n_components=3).fit(features, labels).uncertainty(features[:1], [7])


def test_a_row_scores_the_same_alone_and_in_a_batch(estimator):
    (features, labels), (new, predictions) = blobs(), blobs(1, n=5)
    estimator.fit(features, labels)
    alone = [score(estimator, new[[row]], predictions[[row]])[0] for row in range(5)]
    assert alone == pytest.approx(score(estimator, new, predictions))


@pytest.mark.parametrize("names", [["clean", "rude", "spam"], [-5, 3, 40]])
def test_labels_may_be_anything(estimator, names):
    features, labels = blobs()
    expected = score(clone(estimator).fit(features, labels), features, labels)
    named, frame = pd.Series(names)[labels], pd.DataFrame(features)
    assert score(estimator.fit(frame, named), frame, named) == pytest.approx(expected)
    assert estimator.classes_.tolist() == names


SINGULAR = {
    "fewer rows than columns": blobs(n=8, width=20)[0],
    "a constant column": np.c_[blobs()[0], np.full(90, 0.1)],
    "a repeated column": blobs()[0][:, [0, 1, 2, 2]],
    "repeated rows": np.tile(blobs(n=4)[0], (20, 1)),
    "mostly one row": np.vstack([np.ones((86, 4)), blobs(n=4)[0]]),
    "one constant": np.full((40, 3), 0.1),
    "zeros": np.zeros((40, 3)),
    "one row per class": blobs(n=3)[0],
}


@pytest.mark.parametrize("case", SINGULAR)
def test_singular_covariances_give_finite_scores(estimator, case):
    features = SINGULAR[case]
    new, labels = blobs(1, *features.shape)
    estimator.fit(features, labels)
    scores = score(estimator, np.vstack([features, new]), np.tile(labels, 2))
    assert np.isfinite(scores).all()
    if not isinstance(estimator, DDU) and not getattr(estimator, "relative", False):
        assert (scores >= 0).all()


@pytest.mark.parametrize("case", sorted(SINGULAR.keys() - {"mostly one row"}))
@pytest.mark.parametrize("kind", [Mahalanobis, DDU])
def test_a_ridge_is_recorded(kind, case):
    features = SINGULAR[case]
    assert kind().fit(features, blobs(n=len(features))[1]).ridge_ > 0


def test_rde_says_which_class_was_too_small_for_mcd():
    features, _ = blobs()
    rde = RDE(n_components=5).fit(features, [0] * 86 + [1] * 4)
    assert rde.robust_ == [True, False]
    assert rde.ridge_[0] == 0 < rde.ridge_[1]


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_the_ridge_follows_the_scale_of_the_data(factor):
    (features, labels), (new, _) = blobs(n=8, width=20), blobs(1, width=20)
    expected = Mahalanobis().fit(features, labels).uncertainty(new)
    scaled = Mahalanobis().fit(features * factor, labels).uncertainty(new * factor)
    assert scaled == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        (np.ones(4), [0] * 4, r"features .* shape \(4,\)"),
        (np.ones((4, 2)), [0] * 3, "features has 4, labels has 3"),
        (np.ones((4, 2)), np.eye(4), r"labels .* shape \(4, 4\)"),
        ([[1, 2], [np.nan, 1]], [0, 1], "features must be finite.* row 1"),
        (np.ones((2, 2)), ["a", np.nan], "labels must have no missing label.* row 1"),
        (np.ones((2, 2)), ["a", 1], "mixes strings and numbers"),
    ],
)
def test_bad_training_rows_are_named(estimator, features, labels, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(features, labels)


def test_scoring_needs_a_fit_of_the_same_width(estimator):
    with pytest.raises(NotFittedError):
        score(estimator, np.ones((1, 4)), [0])
    with pytest.raises(ValueError, match="features has 5 columns, but fit was given 4"):
        score(estimator.fit(*blobs()), np.ones((1, 5)), [0])


def test_rows_that_span_several_blocks_give_the_textbook_scores():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=4500)
    rows = rng.normal(size=(4500, 3)) + labels[:, None]
    classes = [rows[labels == label] for label in (0, 1)]
    pooled = np.cov(np.concatenate([part - part.mean(axis=0) for part in classes]).T, bias=True)

    def squared_distances(centre, covariance):
        return ((rows - centre) @ np.linalg.inv(covariance) * (rows - centre)).sum(axis=1)

    nearest = np.min([squared_distances(part.mean(axis=0), pooled) for part in classes], axis=0)
    overall = squared_distances(rows.mean(axis=0), np.cov(rows.T, bias=True))
    relative = Mahalanobis(relative=True).fit(rows, labels).uncertainty(rows)
    np.testing.assert_allclose(relative, nearest - overall, atol=1e-9)
    densities = [
        multivariate_normal(part.mean(axis=0), np.cov(part.T)).pdf(rows) for part in classes
    ]
    np.testing.assert_allclose(DDU().fit(rows, labels).uncertainty(rows), -np.log(sum(densities)))
