"""How often a cross-validated threshold breaks its promise on the rows that were not labelled."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.pools import TITLES, draw, embedding_once, pool, rated_comments
from benchmarks.timing import Row
from huq_utils import SelectiveClassifier
from huq_utils.triage import CannotCertifyError
from huq_utils.triage.fitted import assess
from huq_utils.triage.rule import Observed
from huq_utils.triage.sample import Inputs
from huq_utils.triage.sources.frozen import FrozenSource

HEADER = ["data (test rows)", "`--miss 0.1`", "`--false-alarm 0.05`", "`--risk`"]
N_LABELS, N_TRIALS = 1000, 50
# Each risk is under the model's error rate with no review, and within reach of so few labels.
RISKS = {"Jigsaw": 0.03, "ToxiGen": 0.15, "HateXplain": 0.2, "Civil Comments": 0.25}


def encoding_once(texts: list[str]) -> Callable[..., Any]:
    """A stand-in for the step that reads texts, which no label affects, that reads each once."""
    encode, places = FrozenSource._encode, {text: n for n, text in enumerate(texts)}
    kept: list[Any] = []

    def looked_up(source: FrozenSource, some: list[str], progress: bool) -> Any:
        if not kept:
            kept.extend(encode(source, texts, progress))
        found, owners, terms, folds = kept
        rows = np.array([places[text] for text in some])
        assert (np.diff(rows) > 0).all()
        windows = np.isin(owners, rows)
        parts = {name: part[windows] for name, part in vars(found).items() if part is not None}
        return (
            replace(found, **parts),
            rows.searchsorted(owners[windows]),
            terms.take(rows),
            folds[rows],
        )

    return looked_up


def trial(rows: pd.DataFrame, targets: dict[str, float], seed: int) -> dict[str, float]:
    """Each promise's true rate on the other rows, unless it is refused."""
    known, new = (part.sort_index() for part in draw(rows, N_LABELS, seed))
    classifier = SelectiveClassifier(progress=False).fit(known["text"], known["toxic"])
    fitted, rates = classifier.fitted_, {}
    reading = fitted.source.read(Inputs(new["text"].tolist(), None, str))
    found = assess(reading, fitted.offset, fitted.uncertainty)
    outcomes = pd.DataFrame({"label": new["toxic"].to_numpy(), "prediction": found["prediction"]})
    for name, target in targets.items():
        try:
            accepted = classifier.rule(**{name: target}).accepts(found, found["flag"] != "")  # type: ignore[arg-type]
        except CannotCertifyError:
            continue
        rates[name] = Observed.of(outcomes, accepted, [1]).shares()[name]
    return rates


def measure() -> Iterator[Row]:
    pools = {title: pool(name) for name, title in TITLES.items()}
    totals = np.zeros(3, int)
    for title, rows in (pools | {"Civil Comments": rated_comments()}).items():
        targets = {"miss": 0.1, "false_alarm": 0.05, "risk": RISKS[title]}
        reading = patch.object(FrozenSource, "_encode", encoding_once(rows["text"].tolist()))
        with embedding_once(), reading, warnings.catch_warnings(action="ignore"):
            trials = [trial(rows, targets, seed) for seed in range(N_TRIALS)]
        rates = pd.DataFrame(trials, columns=list(targets))
        broken = (rates > pd.Series(targets)).sum()
        totals += broken.to_numpy()
        cells = [f"{broken[n]} of {rates[n].count()} ({rates[n].mean():.1%})" for n in targets]
        cells[-1] += f" at {RISKS[title]}"
        yield [f"{title} ({len(rows) - N_LABELS:,})", *cells]
    yield ["all trials", *(f"{n / len(RISKS) / N_TRIALS:.1%}" for n in totals)]
