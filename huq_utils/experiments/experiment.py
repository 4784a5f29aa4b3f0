"""The seeds of one data set and profile, as one object that answers a chapter's questions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from huq_utils.arrays import as_errors, as_numbers
from huq_utils.experiments.comparisons import paired_change, paired_seeds, seed_losses
from huq_utils.experiments.published import published_for
from huq_utils.experiments.record import Record, RecordError, load_records
from huq_utils.experiments.results import (
    METHODS,
    method_score,
    results_table,
    tuned_parameters,
)
from huq_utils.experiments.seeds import by_dataset, describe_records, pick_seed, require_repeats
from huq_utils.metrics import Differences, Interval, RiskCoverage, risk_coverage
from huq_utils.metrics.bootstrap import interval_of
from huq_utils.metrics.resampling import over_seeds
from huq_utils.uncertainty.registry import HYBRID, hybrid_bases, method_names

Method = str | ArrayLike
_AXES = ("seeds", "rows")


class Experiment(tuple[Record, ...]):
    """Records that differ only in their seed. It is a tuple of them, so it can be looped over.

    A method is a name that ``method_score`` knows, or one given to ``with_score``.

    >>> toxigen = load_experiment("toxigen")
    >>> margin = lambda record, split: -np.ptp(record.logits(split), axis=1)
    >>> toxigen.with_score("Margin", margin).compare("Margin", "SR")  # two classes: the same order
    Interval(estimate=0.0, low=0.0, high=0.0)
    """

    def __init__(self, records: Sequence[Record]) -> None:
        if not self:
            raise RecordError("an experiment needs at least one record")
        require_repeats(self)
        self._scores: dict[tuple[str, str], np.ndarray] = {}

    def __repr__(self) -> str:
        return f"<Experiment {self.profile}: {self.describe()}>"

    @property
    def dataset(self) -> str:
        return self[0].run.dataset

    @property
    def profile(self) -> str:
        return self[0].run.profile

    @property
    def title(self) -> str:
        """The data set's name as the book writes it."""
        return self[0].title

    @property
    def model(self) -> str:
        """The model's name without its publisher."""
        return Path(self[0].run.settings.model).name

    @property
    def epochs(self) -> int:
        return self[0].run.settings.epochs

    @property
    def seeds(self) -> list[int]:
        return [record.run.seed for record in self]

    def describe(self, split: str = "test") -> str:
        """The data set, model, seeds and number of rows, for a caption."""
        return describe_records(self, split)

    def seed(self, seed: int) -> Record:
        """One seed's record. Raises ``RecordError``, naming the seeds there are."""
        return pick_seed(self, seed)

    def at_epoch(self, epoch: int) -> "Experiment":
        """``Record.at_epoch`` of every seed."""
        return Experiment([record.at_epoch(epoch) for record in self])

    def with_score(self, name: str, score: Callable[[Record, str], ArrayLike]) -> "Experiment":
        """A copy that also knows ``name``, and ``HUQ-`` before it.

        ``score(record, split)`` gives one number for each row, larger where more uncertain. It can
        use ``record.logits(split)`` and ``record.features(split)``. Raises ``ValueError`` for a
        name that is taken.
        """
        if name in method_names() or name.startswith(HYBRID):
            raise ValueError(f"the name {name!r} is the package's own; choose another")
        return Experiment([replace(r, own_scores={**r.own_scores, name: score}) for r in self])

    def scores(self, method: str, split: str = "test") -> np.ndarray:
        """Seeds x rows. Each is computed once."""
        if (method, split) not in self._scores:
            self._scores[method, split] = np.array([method_score(r, method, split) for r in self])
        return self._scores[method, split].copy()

    def errors(self, split: str = "test") -> np.ndarray:
        """Seeds x rows: true where the prediction is wrong."""
        return np.array([record.errors(split) for record in self])

    def results(self, methods: Sequence[str] | None = None) -> pd.DataFrame:
        """A row for each seed and method, with ``auc_rc``, ``n`` and ``accuracy`` on test rows.

        By default the methods are the paper's, and your own with their hybrids.
        """
        own = [prefix + name for name in self[0].own_scores for prefix in ("", HYBRID)]
        return results_table(self, [*METHODS, *own] if methods is None else methods)

    def summary(self, methods: Sequence[str] | None = None) -> pd.DataFrame:
        """For each method, the ``mean`` and ``std`` of AUC-RC over seeds."""
        return self.results(methods).groupby("method", sort=False)["auc_rc"].agg(["mean", "std"])

    def curves(self, methods: Sequence[str], split: str = "test") -> dict[str, list[RiskCoverage]]:
        """Each method's curve for each seed, as ``plot_risk_coverage`` takes them."""
        errors = self.errors(split)
        return {m: list(map(risk_coverage, self.scores(m, split), errors)) for m in methods}

    def parameters(self, hybrid: str = "HUQ-MD") -> pd.DataFrame:
        """The ``alpha``, ``beta`` and ``gamma`` that each seed's validation rows chose."""
        if not (bases := hybrid_bases(hybrid)):
            raise ValueError(f"{hybrid!r} has no parameters; name a hybrid, such as HUQ-MD")
        tuned = [tuned_parameters(record, *bases) for record in self]
        return pd.DataFrame(tuned, index=pd.Index(self.seeds, name="seed"))

    def published(self, model: str = "BERT") -> pd.DataFrame:
        """The paper's ``auc_rc``, ``std`` and ``accuracy`` by method; empty for other test rows."""
        rows = published_for(self[0])
        return rows[rows["model"] == model].set_index("method")[["auc_rc", "std", "accuracy"]]

    def published_change(self, method: str, baseline: str, model: str = "BERT") -> float | None:
        """The paper's counterpart of ``compare(..., relative=True)``; None for other test rows."""
        theirs = self.published(model)["auc_rc"]
        return float(theirs[method] / theirs[baseline] - 1) if len(theirs) else None

    def interval(self, method: Method) -> Interval:
        """One method's mean AUC-RC, with its 95% interval. To compare two, use ``compare``."""
        losses = seed_losses(self._array(method, "test"), self.errors())
        return interval_of(over_seeds(losses, seed=0), confidence=0.95)

    def compare(
        self,
        method: Method,
        baseline: Method,
        *,
        against: "Experiment | None" = None,
        errors: ArrayLike | None = None,
        split: str = "test",
        rows: np.ndarray | slice = slice(None),
        **options: Any,
    ) -> Interval:
        """AUC-RC of ``method`` minus that of ``baseline``: below zero, the first is better.

        Each is a name, or scores as seeds x rows. With ``against`` the baseline is on that
        experiment's models, in the seeds that both have. ``errors``, seeds x rows, replaces the
        errors that ``method`` is judged on. ``rows`` chooses among the split's rows. ``options``,
        such as ``relative`` and ``coverage``, are those of ``paired_bootstrap``.
        """
        first, second = (
            (self, self) if against is None else map(Experiment, paired_seeds(self, against))
        )
        wrong = first.errors(split) if errors is None else as_errors(errors, "errors", _AXES)
        arrays = [first._array(method, split), second._array(baseline, split)]
        scores, baselines, wrong, base_wrong = (
            array[:, rows] for array in (*arrays, wrong, second.errors(split))
        )
        return paired_change(scores, baselines, wrong, baseline_errors=base_wrong, **options)

    def _array(self, method: Method, split: str) -> np.ndarray:
        if isinstance(method, str):
            return self.scores(method, split)
        return as_numbers(method, "scores", _AXES)


def load_experiment(
    dataset: str, profile: str = "laptop", *, records: Path | str | None = None
) -> Experiment:
    """Every seed of one data set and profile, from a folder of ``records`` or the shipped ones.

    Raises ``RecordError`` if there is none, or if they are no repeats of one run.
    """
    return Experiment(load_records(records, dataset=dataset, profile=profile))


def load_experiments(
    profile: str = "laptop", *, records: Path | str | None = None, required: bool = True
) -> dict[str, Experiment]:
    """Each real data set's experiment of one profile, by title, in the paper's order.

    If there is none, it raises ``RecordError``, or unless ``required`` returns an empty dict.
    """
    found = load_records(records, profile=profile, required=required)
    experiments = by_dataset(found, profile, required=required).values()
    return {seeds[0].title: Experiment(seeds) for seeds in experiments}


def compare_sets(
    experiments: Mapping[str, Experiment], method: str, baseline: str, **options: Any
) -> Differences:
    """``Experiment.compare`` on each, as a share of the baseline, so that sets can be averaged."""
    return Differences(
        {
            title: experiment.compare(method, baseline, relative=True, **options)
            for title, experiment in experiments.items()
        }
    )
