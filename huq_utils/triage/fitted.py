"""All that a fit found. It is built whole, never changed, and saved and loaded as one."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from huq_utils.triage.labels import Meanings
from huq_utils.triage.options import Options
from huq_utils.triage.sources import SOURCES
from huq_utils.triage.sources.base import Reading, Source, Tables
from huq_utils.triage.storage import Contents
from huq_utils.triage.uncertainty_model import UncertaintyModel

_FACTS = ("classes", "positive", "offset", "miss_cost", "text_column", "basis")


@dataclass(frozen=True, eq=False)
class Fitted:
    """``positive`` is the toxic class's position, and ``offset`` the margin of a tuned cut-off.

    ``basis`` says what the calibration rows can support: a ``certified`` promise, a
    ``cross-validated`` one, or only ``empirical`` thresholds. ``learnt`` has the fingerprints of
    the texts that were trained on, and ``memo`` keeps what has been worked out from the rest.
    """

    source: Source
    uncertainty: UncertaintyModel
    classes: list[Any]
    positive: int | None
    offset: float | None
    miss_cost: float | None
    text_column: str | None
    basis: str
    meanings: Meanings
    rows: dict[str, np.ndarray]
    learnt: np.ndarray
    groups: pd.DataFrame
    calibration: pd.DataFrame
    memo: dict[Any, Any] = field(default_factory=dict, init=False)

    def cutoff(self) -> tuple[str, float] | None:
        """For a tuned cut-off, which rows are predicted toxic, as in ``("a score above", 0.3)``."""
        if self.offset is None:
            return None
        positive = 1 if self.positive is None else self.positive
        return self.source.describe_cutoff(self.offset if positive else -self.offset, positive)

    def save(self, folder: Path) -> tuple[dict[str, Any], Tables]:
        """Write the source's own files, and return the facts and the tables of all the rest."""
        (source, own), (score, arrays) = self.source.save(folder), self.uncertainty.saved()
        facts = {name: getattr(self, name) for name in _FACTS} | {"meanings": asdict(self.meanings)}
        facts |= {"kind": self.source.kind, "source": source, "score": score}
        facts |= {"groups": list(self.groups), "calibration_columns": list(self.calibration)}
        tables = {"rows": self.rows, "texts": {"fitted_on": self.learnt}}
        tables |= {"calibration": self.calibration, "groups": {"members": self.groups.to_numpy()}}
        return facts, own | arrays | tables

    @classmethod
    def load(cls, contents: Contents, options: Options) -> Self:
        facts, tables, _ = contents
        calibration = saved_calibration(contents)
        members = tables.get("groups", {}).get("members")
        return cls(
            SOURCES[facts["kind"]].load(contents._replace(facts=facts["source"]), options),
            UncertaintyModel.from_saved(facts["score"], tables),
            **{name: facts[name] for name in _FACTS},
            meanings=Meanings(**facts["meanings"]),
            rows=tables["rows"],
            learnt=tables["texts"]["fitted_on"],
            groups=pd.DataFrame(members, calibration.index, facts["groups"]),
            calibration=calibration,
        )


def saved_calibration(contents: Contents) -> pd.DataFrame:
    return pd.DataFrame(contents.tables["calibration"])[contents.facts["calibration_columns"]]


def assess(
    reading: Reading, offset: float | None, uncertainty: UncertaintyModel
) -> dict[str, np.ndarray]:
    """Each row's class number, its probabilities ``p``, uncertainty, region and flag."""
    reading = reading.moved(offset)
    scores, regions = uncertainty.score(reading)
    found = {"prediction": reading.logits.argmax(axis=1), "p": softmax(reading.logits, axis=1)}
    return found | {"uncertainty": scores, "region": regions, "flag": reading.flags}
