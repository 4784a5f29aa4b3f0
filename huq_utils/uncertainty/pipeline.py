"""From a network's logits and features to a table of base scores, for records and for triage."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from huq_utils.uncertainty.registry import SCORES

Timer = Callable[[str], AbstractContextManager[Any]]


class BaseScores:
    """The named scores of the registry. ``options`` changes their estimators' parameters, by name.

    ``timer`` is entered with a score's name around the work for it. After ``fit``: ``estimators_``.

    >>> scores = BaseScores(["SR", "MD"]).fit([[-1], [1], [9], [11]], [0, 0, 1, 1])
    >>> scores.score(logits=np.zeros((1, 2)), features=[[3]]).to_dict("list")
    {'SR': [0.5], 'MD': [9.0]}
    """

    def __init__(
        self, names: Iterable[str], options: Mapping[str, Mapping[str, Any]] | None = None
    ) -> None:
        self.names = list(names)
        self.options = options or {}

    def fit(
        self,
        features: Any,
        labels: Any,
        *,
        inliers: Mapping[str, np.ndarray] | None = None,
        timer: Timer = nullcontext,
    ) -> Self:
        """Fit to training features and class numbers. ``inliers`` repeats an earlier fit."""
        self.estimators_: dict[str, Any] = {}
        for name in self.names:
            if SCORES[name].estimator is not None:
                estimator = clone(SCORES[name].estimator).set_params(**self.options.get(name, {}))
                given = {"inliers": inliers[name]} if inliers and name in inliers else {}
                with timer(name):
                    self.estimators_[name] = estimator.fit(features, labels, **given)
        return self

    @property
    def inliers_(self) -> dict[str, np.ndarray]:
        """The rows that a random search chose, which another machine might choose otherwise."""
        return {name: e.inliers_ for name, e in self.estimators_.items() if hasattr(e, "inliers_")}

    def score(self, *, timer: Timer = nullcontext, **given: Any) -> pd.DataFrame:
        """A column for each score. ``given`` holds what they need; logits give the predictions."""
        if "logits" in given:
            given.setdefault("predictions", np.argmax(given["logits"], axis=1))
        columns = {}
        for name in self.names:
            fitted = [self.estimators_[name]] if SCORES[name].estimator is not None else []
            with timer(name):
                needed = {need: given[need] for need in SCORES[name].needs}
                columns[name] = SCORES[name].compute(*fitted, **needed)
        return pd.DataFrame(columns)
