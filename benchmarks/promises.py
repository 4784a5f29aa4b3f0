"""How often a cross-validated threshold breaks its promise on the rows that were not labelled."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.pools import TITLES, draw, embedding_once, pool, published, rated_comments
from benchmarks.timing import Row
from huq_utils import SelectiveClassifier
from huq_utils.triage import CannotCertifyError
from huq_utils.triage.fitted import assess
from huq_utils.triage.rule import Observed
from huq_utils.triage.sample import Inputs
from huq_utils.triage.sources.frozen import FrozenSource

HEADER = ["data (test rows)", "`--miss 0.1`", "`--false-alarm 0.05`", "`--risk`"]
N_LABELS, N_WEEK, N_TRIALS = 1000, 2000, 50
OTHER_ROUTES = [("Civil Comments", "--combine"), ("ToxiGen", "--also"), ("Jigsaw", "--also")]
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
            terms.take(windows),
            folds[rows],
        )

    return looked_up


def fit(known: pd.DataFrame, score: str | None = None, **options: Any) -> SelectiveClassifier:
    classifier = SelectiveClassifier(combine=bool(score), progress=False)
    scores = known[score] if score else None
    return classifier.fit(known["text"], known["toxic"], scores=scores, **options)


def trial(rows: pd.DataFrame, route: str, targets: dict[str, float], seed: int) -> dict[str, float]:
    """Each promise's true rate on the other rows, unless it is refused."""
    (known, new), score = draw(rows, N_LABELS, seed), None
    if route == "--combine":  # the eight models take turns
        raters = rows.columns.drop(["text", "toxic"])
        score = raters[seed % len(raters)]
    classifier = fit(known.sort_index(), score)
    if route == "--also":  # the queue was chosen by a model that has seen the calibration rows
        week, new = new[:N_WEEK].sort_index(), new[N_WEEK:]
        both = pd.concat([known, week[~published(classifier, week["text"], miss=0.1)]]).sort_index()
        classifier = fit(both, train_only=~both.index.isin(known.index))
    fitted, new, rates = classifier.fitted_, new.sort_index(), {}
    reading = fitted.source.read(Inputs.of(new["text"], new[score] if score else None, str, None))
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
    pools["Civil Comments"], totals = rated_comments(), np.zeros(3, int)
    cases = [(title, "") for title in pools] + OTHER_ROUTES
    for title, route in cases:
        rows, targets = pools[title], {"miss": 0.1, "false_alarm": 0.05, "risk": RISKS[title]}
        reading = patch.object(FrozenSource, "_encode", encoding_once(rows["text"].tolist()))
        with embedding_once(), reading, warnings.catch_warnings(action="ignore"):
            trials = [trial(rows, route, targets, seed) for seed in range(N_TRIALS)]
        rates = pd.DataFrame(trials, columns=list(targets))
        broken = (rates > pd.Series(targets)).sum()
        totals += broken.to_numpy()
        cells = [f"{broken[n]} of {rates[n].count()} ({rates[n].mean():.1%})" for n in targets]
        cells[-1] += f" at {RISKS[title]}"
        n_test = len(rows) - N_LABELS - N_WEEK * (route == "--also")
        yield [title + f", `{route}`" * bool(route) + f" ({n_test:,})", *cells]
    yield ["all trials", *(f"{n / len(cases) / N_TRIALS:.1%}" for n in totals)]
