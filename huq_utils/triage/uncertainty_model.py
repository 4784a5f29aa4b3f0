"""From a network's logits and features to one uncertainty and a region for each row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from huq_utils.triage.rule import Reading
from huq_utils.uncertainty.huq import HUQ
from huq_utils.uncertainty.mix import ErrorMix
from huq_utils.uncertainty.registry import SCORES, huq_bases, method_inputs

if TYPE_CHECKING:
    from huq_utils.models.words import WordModel

# The densities gain little from more rows, and the saved folder holds each row's features.
_MAX_DENSITY_ROWS = 20_000


def needs_words(method: str) -> bool:
    return any("margins" in SCORES[name].needs for name in method_inputs(method))


def density_rows(rows: np.ndarray, numbers: np.ndarray, seed: int) -> np.ndarray:
    """As many of the rows as the densities can use, with every class among them."""
    shuffled = np.random.RandomState(seed).permutation(rows)
    one_of_each = shuffled[np.unique(numbers[shuffled], return_index=True)[1]]
    return np.union1d(shuffled[:_MAX_DENSITY_ROWS], one_of_each)


@dataclass
class UncertaintyModel:
    """The densities are fitted on ``features`` and ``labels``, and again from them on loading.

    ``inliers`` are the rows that RDE's random search chose in an earlier fit, since another machine
    might choose others. ``words`` gives the margins of a method that needs them. Every method has
    a HUQ, if only for its regions.
    """

    method: str
    features: np.ndarray
    labels: np.ndarray
    inliers: np.ndarray | None = None
    words: "WordModel | None" = None
    kernel_width: str = "data"

    def __post_init__(self) -> None:
        self.scores = {name: SCORES[name] for name in method_inputs(self.method)}
        self.fitted: dict[str, Any] = {}  # each score's estimator or tuner, if it has one
        for name, score in self.scores.items():
            if name == "RDE":
                rde = score.estimator.clone(kernel_width=self.kernel_width)
                self.fitted[name] = rde.fit(self.features, self.labels, inliers=self.inliers)
            elif score.estimator is not None:
                self.fitted[name] = score.estimator.clone().fit(self.features, self.labels)

    def tune(self, reading: Reading, labels: np.ndarray) -> None:
        given = self._given(reading)
        for name, score in self.scores.items():
            if score.tuner is not None:
                self.fitted[name] = score.tune(labels, given)
        predictions, self.tuning = reading.logits.argmax(axis=1), self._base_scores(given)
        errors = predictions != labels
        self.huq, self.mix = HUQ(margin=True).fit(*self._pair(self.tuning), errors), None
        if self.method == "Mix":
            self.mix = ErrorMix().fit(self._mix_columns(self.tuning), predictions, errors)

    def score(self, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
        """Each row's uncertainty and region."""
        scores = self._base_scores(self._given(reading))
        regions = self.huq.region(*self._pair(scores))
        if self.mix is not None:
            predictions = reading.logits.argmax(axis=1)
            return self.mix.uncertainty(self._mix_columns(scores), predictions), regions
        if self.method in SCORES:
            return scores[self.method], regions
        return self.huq.uncertainty(*self._pair(scores)), regions

    def parameters(self) -> dict[str, Any]:
        """The settings and what ``tune`` found, for JSON."""
        tuned = [name for name, score in self.scores.items() if score.tuner is not None]
        return {
            "method": self.method,
            "kernel_width": self.kernel_width,
            "huq": _found(self.huq),
            **({} if self.mix is None else {"mix": self.mix.to_dict()}),
            "tuners": {name: _found(self.fitted[name]) for name in tuned},
        }

    def tables(self) -> dict[str, Any]:
        """The arrays to save beside ``parameters``."""
        return {
            "density": {"features": self.features, "labels": self.labels},
            "inliers": {"RDE": self.fitted["RDE"].inliers_} if "RDE" in self.fitted else {},
            "tuning": self.tuning,
            "words": {} if self.words is None else self.words.to_arrays(),
        }

    @classmethod
    def from_saved(cls, parameters: dict[str, Any], tables: Mapping[str, Any]) -> Self:
        """The state after ``tune``, without searching again."""
        self = cls(
            parameters["method"],
            **tables["density"],
            inliers=tables.get("inliers", {}).get("RDE"),
            kernel_width=parameters["kernel_width"],
        )
        if "words" in tables:
            from huq_utils.models.words import WordModel

            self.words = WordModel.from_arrays(tables["words"])
        for name, found in parameters["tuners"].items():
            self.fitted[name] = SCORES[name].tuner.clone(**found).fit()
        self.tuning = tables["tuning"]
        self.huq = HUQ(margin=True, **parameters["huq"]).fit(*self._pair(self.tuning))
        self.mix = ErrorMix.from_dict(parameters["mix"]) if "mix" in parameters else None
        return self

    def _given(self, reading: Reading) -> dict[str, Any]:
        # A class that no labelled row has lacks a density, so the next likeliest stands in for it.
        known = np.unique(self.labels)
        given = {
            "logits": reading.logits,
            "features": reading.features,
            "predictions": known[reading.logits[:, known].argmax(axis=1)],
        }
        if self.words is not None and needs_words(self.method):
            given["margins"] = self.words.margins(reading.texts)
        return given

    def _base_scores(self, given: dict[str, Any]) -> dict[str, np.ndarray]:
        return {name: s.apply(self.fitted.get(name), given) for name, s in self.scores.items()}

    def _pair(self, scores: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        epistemic, aleatoric = huq_bases(self.method)
        return scores[epistemic], scores[aleatoric]

    def _mix_columns(self, scores: dict[str, np.ndarray]) -> np.ndarray:
        return np.column_stack([self.huq.uncertainty(*self._pair(scores)), *scores.values()])


def _found(estimator: Any) -> dict[str, Any]:
    """The parameters of which the estimator has a fitted value."""
    names = [name for name in estimator.get_params() if hasattr(estimator, f"{name}_")]
    return {name: getattr(estimator, f"{name}_") for name in names}
