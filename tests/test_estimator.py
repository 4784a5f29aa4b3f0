import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from huq_utils import DDU, HUQ, RDE, ErrorMix, Mahalanobis, SecondOpinion, SelectiveClassifier


@pytest.mark.parametrize(
    "estimator",
    [
        DDU(priors=True),
        RDE(7),
        HUQ(0.5, alphas=[0, 1]),
        ErrorMix(shrinkage=2),
        SecondOpinion(b=0),
        SelectiveClassifier("tiny", seed=3),
    ],
    ids=repr,
)
def test_scikit_learn_clones_an_estimator_and_knows_that_it_is_not_fitted(estimator):
    assert clone(estimator).get_params() == estimator.get_params()
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)


def test_a_clone_has_the_changes_and_is_not_fitted():
    fitted = Mahalanobis(relative=True).fit([[0], [1], [3]], [0, 0, 0])
    check_is_fitted(fitted)
    fresh = fitted.clone(unit_length=True)
    assert repr(fresh) == "Mahalanobis(unit_length=True, relative=True)"
    assert repr(fitted) == "Mahalanobis(relative=True)"
    with pytest.raises(NotFittedError, match="Mahalanobis is not fitted"):
        fresh.uncertainty([[0]])


def test_a_misspelt_parameter_is_refused():
    huq = HUQ()
    with pytest.raises(ValueError, match="HUQ has no parameter 'aplha'"):
        huq.set_params(beta=0.1, aplha=0.5)
    assert huq.beta is None
