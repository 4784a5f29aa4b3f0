"""The one table of scores. Runs, records, results, ``huq fit``, colours and the docs all read it.

To add a score, write its function or estimator in a file of its own, and give it an entry here.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from huq_utils.uncertainty.ddu import DDU
from huq_utils.uncertainty.mahalanobis import Mahalanobis
from huq_utils.uncertainty.neighbours import Neighbours
from huq_utils.uncertainty.opinion import SecondOpinion
from huq_utils.uncertainty.rde import RDE
from huq_utils.uncertainty.softmax import entropy, softmax_response
from huq_utils.uncertainty.temperature import TemperatureScaling

HYBRID = "HUQ-"
# Mix is an ErrorMix of HUQ-MD-unit and then these. A saved classifier holds its weights in this
# order, so they are part of its format, and do not grow with the table.
_MIX_INPUTS = ("SR", "MD", "MD-unit", "MD-relative", "KNN", "KNN-disagreement")


@dataclass(frozen=True)
class BaseScore:
    """``compute`` takes ``needs`` by name: ``logits``, ``features``, ``predictions``, ``margins``.

    With an ``estimator``, it is a method of that estimator, a copy of which is fitted to the
    training rows' features and labels. Features are not shipped, so a record keeps such a score
    in ``column``. ``colours`` are the score's and its hybrid's.

    With a ``tuner`` instead, the copy is fitted to held-out rows: their ``needs`` and ``labels``.
    An aleatoric score names the ``epistemic`` one that its hybrid joins it to; any other gets SR.
    """

    summary: str
    compute: Callable[..., np.ndarray]
    needs: tuple[str, ...]
    estimator: Any = None
    column: str | None = None
    colours: tuple[str, ...] = ()
    tuner: Any = None
    epistemic: str | None = None

    def tune(self, labels: np.ndarray, given: Mapping[str, Any]) -> Any:
        """A copy of the tuner, fitted to held-out rows. ``given`` holds their ``needs``."""
        return self.tuner.clone().fit(**{need: given[need] for need in self.needs}, labels=labels)

    def apply(self, fitted: Any, given: Mapping[str, Any]) -> np.ndarray:
        """Each row's score, from the fitted estimator or tuner, or None if there is neither."""
        owner = [] if fitted is None else [fitted]
        return self.compute(*owner, **{need: given[need] for need in self.needs})


# The colours are from the colour-blind-safe palettes of Okabe and Ito and of Paul Tol.
SCORES = {
    "SR": BaseScore(
        "one minus the largest probability", softmax_response, ("logits",), colours=("#E69F00",)
    ),
    "Entropy": BaseScore(
        "the entropy of the probabilities", entropy, ("logits",), colours=("#999933",)
    ),
    "Temperature": BaseScore(
        "SR after temperature scaling",
        TemperatureScaling.uncertainty,
        ("logits",),
        tuner=TemperatureScaling(),
        colours=("#DDCC77",),
    ),
    "MD": BaseScore(
        "the squared Mahalanobis distance to the nearest class",
        Mahalanobis.uncertainty,
        ("features",),
        Mahalanobis(),
        column="md",
        colours=("#56B4E9", "#332288"),
    ),
    "DDU": BaseScore(
        "minus the log density under one Gaussian for each class",
        DDU.uncertainty,
        ("features",),
        DDU(),
        column="ddu",
        colours=("#44AA99", "#117733"),
    ),
    "RDE": BaseScore(
        "a robust distance to the predicted class, after kernel PCA",
        RDE.uncertainty,
        ("features", "predictions"),
        RDE(),
        column="rde",
        colours=("#CC6677", "#882255"),
    ),
    "MD-unit": BaseScore(
        "MD on features of unit length",
        Mahalanobis.uncertainty,
        ("features",),
        Mahalanobis(unit_length=True),
        column="md_unit",
    ),
    "MD-relative": BaseScore(
        "MD less the distance under one Gaussian for all classes",
        Mahalanobis.uncertainty,
        ("features",),
        Mahalanobis(relative=True),
        column="md_relative",
    ),
    "KNN": BaseScore(
        "the mean cosine distance to the 25 nearest training rows",
        Neighbours.uncertainty,
        ("features",),
        Neighbours(),
        column="knn_distance",
    ),
    "KNN-disagreement": BaseScore(
        "the share of the 25 nearest training rows whose label is not the prediction",
        Neighbours.disagreement,
        ("features", "predictions"),
        Neighbours(),
        column="knn_disagreement",
    ),
    "Opinion": BaseScore(
        "one minus the prediction's probability, once a word model has had its say",
        SecondOpinion.uncertainty,
        ("logits", "margins"),
        tuner=SecondOpinion(),
        epistemic="MD-unit",
        colours=("#EE8866", "#A63603"),
    ),
}


def method_names() -> tuple[str, ...]:
    """Every base score, ``HUQ-`` before each, and ``Mix``."""
    return (*SCORES, *(HYBRID + name for name in SCORES), "Mix")


def hybrid_bases(method: str) -> tuple[str, str] | None:
    """The epistemic and the aleatoric score that a hybrid joins, or None for any other method.

    >>> hybrid_bases("HUQ-DDU"), hybrid_bases("HUQ-Opinion"), hybrid_bases("DDU")
    (('DDU', 'SR'), ('MD-unit', 'Opinion'), None)
    """
    if not method.startswith(HYBRID):
        return None
    name = method.removeprefix(HYBRID)
    epistemic = SCORES[name].epistemic if name in SCORES else None
    return (epistemic, name) if epistemic else (name, "SR")


def huq_bases(method: str) -> tuple[str, str]:
    """``hybrid_bases`` for any method: the HUQ that Mix starts from, or that gives the regions.

    Raises ``ValueError`` for an unknown method.
    """
    if method not in method_names():
        raise ValueError(
            f"there is no score {method!r}, only: {', '.join(SCORES)}, "
            "HUQ- before any of these, and Mix"
        )
    if bases := hybrid_bases("HUQ-MD-unit" if method == "Mix" else method):
        return bases
    return (method, "SR") if SCORES[method].estimator else ("MD", method)


def method_inputs(method: str) -> tuple[str, ...]:
    """The base scores that a method and its HUQ are made from."""
    return _MIX_INPUTS if method == "Mix" else tuple(dict.fromkeys(huq_bases(method)[::-1]))


def needs_words(method: str) -> bool:
    return any("margins" in SCORES[name].needs for name in method_inputs(method))
