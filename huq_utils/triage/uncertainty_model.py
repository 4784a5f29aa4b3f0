"""From a source's logits and features to one uncertainty and a region for each row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

import numpy as np

from huq_utils.triage.sources.base import Reading
from huq_utils.uncertainty.huq import HUQ
from huq_utils.uncertainty.method import Bases, Method
from huq_utils.uncertainty.mix import ErrorMix
from huq_utils.uncertainty.registry import SCORES, method_inputs

# The densities gain little from more rows, and the saved folder holds each row's features.
_MAX_DENSITY_ROWS = 20_000


def density_sample(reading: Reading, labels: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """As many of the rows as the densities can use, with every class among them."""
    shuffled = np.random.RandomState(seed).permutation(len(labels))
    one_of_each = shuffled[np.unique(labels[shuffled], return_index=True)[1]]
    rows = np.union1d(shuffled[:_MAX_DENSITY_ROWS], one_of_each)
    folds = {} if reading.folds is None else {"folds": reading.folds[rows]}
    return {"features": reading.features[rows], "labels": labels[rows]} | folds


@dataclass
class UncertaintyModel:
    """The densities are fitted on ``density``, and again from it on loading.

    If it has ``folds``, a row is scored by densities that have seen none of its fold. With no
    features the method is SR, and there are no regions. ``inliers`` are the rows that RDE's random
    search chose in an earlier fit, since another machine might choose others.
    """

    name: str
    density: dict[str, np.ndarray]
    inliers: dict[str, np.ndarray] = field(default_factory=dict)
    kernel_width: str = "data"

    def __post_init__(self) -> None:
        self.has_features = bool(self.density and self.density["features"].size)
        self.scores = {name: SCORES[name] for name in method_inputs(self.name)}
        self.tuners: dict[str, Any] = {}
        self.tuning: dict[str, np.ndarray] = {}
        folds = np.unique(self.density.get("folds", [-1] * self.has_features))
        self.densities = {fold: self._fit_densities(fold) for fold in folds}

    def tune(self, reading: Reading, labels: np.ndarray) -> None:
        if not self.has_features:
            return
        given = reading._asdict()
        self.tuners = {n: s.tune(labels, given) for n, s in self.scores.items() if s.tuner}
        bases, predictions = self._bases(reading), reading.logits.argmax(axis=1)
        errors = predictions != labels
        self.method = Method.tuned(self.name, HUQ(margin=True), bases, predictions, errors)
        self.tuning = {name: bases(name) for name in self.scores}

    def score(self, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
        """Each row's uncertainty and region."""
        bases, predictions = self._bases(reading), reading.logits.argmax(axis=1)
        if not self.has_features:
            return bases("SR"), np.full(len(predictions), "")
        regions = self.method.huq.region(*self.method.pair(bases))
        return self.method.uncertainty(bases, predictions), regions

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The settings and what ``tune`` found, for JSON, and the arrays that go with them."""
        facts: dict[str, Any] = {"method": self.name, "kernel_width": self.kernel_width}
        if not self.has_features:
            return facts, {}
        facts |= {"huq": _found(self.method.huq)}
        facts |= {"mix": self.method.mix.to_dict()} if self.method.mix else {}
        facts |= {"tuners": {name: _found(tuner) for name, tuner in self.tuners.items()}}
        return facts, {"density": self.density, "inliers": self.inliers, "tuning": self.tuning}

    @classmethod
    def from_saved(cls, facts: dict[str, Any], tables: Mapping[str, Any]) -> Self:
        """The state after ``tune``, without searching again."""
        arrays = tables.get("density", {}), tables.get("inliers", {})
        self = cls(facts["method"], *arrays, facts["kernel_width"])
        if self.has_features:
            self.tuners = {n: SCORES[n].tuner.clone(**f).fit() for n, f in facts["tuners"].items()}
            mix = ErrorMix.from_dict(facts["mix"]) if "mix" in facts else None
            self.method = Method(self.name, HUQ(margin=True, **facts["huq"]), mix)
            self.tuning = tables["tuning"]
            self.method.huq.fit(*self.method.pair(self.tuning.__getitem__))
        return self

    def _fit_densities(self, fold: int) -> dict[str, Any]:
        others = self.density["folds"] != fold if fold >= 0 else slice(None)
        rows, fitted = (self.density["features"][others], self.density["labels"][others]), {}
        for name, score in self.scores.items():
            if name == "RDE":
                key = name + str(fold) * int(fold >= 0)
                rde = score.estimator.clone(kernel_width=self.kernel_width)
                fitted[name] = rde.fit(*rows, inliers=self.inliers.get(key))
                self.inliers = self.inliers | {key: rde.inliers_}
            elif score.estimator is not None:
                fitted[name] = score.estimator.clone().fit(*rows)
        return fitted

    def _bases(self, reading: Reading) -> Bases:
        @cache
        def base(name: str) -> np.ndarray:
            score, found = SCORES[name], np.empty(len(reading.logits))
            if score.estimator is None:
                return score.apply(self.tuners.get(name), reading._asdict())
            # A class that no labelled row has lacks a density, so the next likeliest stands in.
            known = np.unique(self.density["labels"])
            predictions = known[reading.logits[:, known].argmax(axis=1)]
            folds = np.full(len(found), -1) if reading.folds is None else reading.folds
            for fold in np.unique(folds):
                rows = folds == fold
                given = {"features": reading.features[rows], "predictions": predictions[rows]}
                found[rows] = score.apply(self.densities[fold][name], given)
            return found

        return base


def _found(estimator: Any) -> dict[str, Any]:
    """The parameters of which the estimator has a fitted value."""
    names = [name for name in estimator.get_params() if hasattr(estimator, f"{name}_")]
    return {name: getattr(estimator, f"{name}_") for name in names}
