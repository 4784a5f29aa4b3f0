"""The seeds of one data set and profile, as one object that answers a chapter's questions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, partialmethod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from huq_utils.arrays import as_errors, as_numbers, require_same_shape
from huq_utils.data import DATASETS
from huq_utils.experiments.methods import (
    METHODS,
    has_method,
    method_score,
    results_table,
    tuned_huq,
)
from huq_utils.experiments.record import Record, RecordError, list_runs, load_records
from huq_utils.experiments.result_cache import cached
from huq_utils.metrics import Differences, Interval, RiskCoverage
from huq_utils.metrics.bootstrap import resampled_losses
from huq_utils.metrics.intervals import Resampled
from huq_utils.metrics.selective import auc_rc, risk_coverage
from huq_utils.uncertainty.ensemble import ensemble_uncertainty
from huq_utils.uncertainty.registry import HYBRID, method_names

Method = str | ArrayLike
_AXES = ("seeds", "rows")


class Experiment(tuple[Record, ...]):
    """Records that differ only in their seed. It is a tuple of them, so it can be looped over.

    Some seeds may lack the bias probes. A method is a name that ``method_score`` knows, or one
    given to ``with_score``.

    >>> toxigen = load_experiment("toxigen")
    >>> margin = lambda record, split: -np.ptp(record.logits(split), axis=1)
    >>> toxigen.with_score("Margin", margin).compare("Margin", "SR")  # two classes: the same order
    Interval(estimate=0.0, low=0.0, high=0.0)
    """

    def __init__(self, records: Sequence[Record]) -> None:
        if not self:
            raise RecordError("an experiment needs at least one record")
        setups = [_setup(record) for record in self]
        usual = max(setups, key=setups.count)
        if odd := [
            f"{record.run.name} has {name}={value!r}, not {usual[name]!r}"
            for record, setup in zip(self, setups, strict=True)
            for name, value in setup.items()
            if value != usual[name]
        ]:
            raise RecordError(f"records with different settings cannot be pooled: {'; '.join(odd)}")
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
    def family(self) -> str:
        """The model's short name, such as BERT or MiniLM."""
        return self[0].run.settings.family

    @property
    def epochs(self) -> int:
        return self[0].run.settings.epochs

    @property
    def seeds(self) -> list[int]:
        return [record.run.seed for record in self]

    def describe(self, split: str = "test") -> str:
        """The data set, model, seeds and number of rows, for a caption."""
        if len(self) == 1:
            return self[0].describe(split)
        rows = f"{len(self[0].table(split)):,} {split} rows"
        return f"{self.title}, {self.family}, {len(self)} seeds, {rows}"

    def seed(self, seed: int) -> Record:
        """One seed's record. Raises ``RecordError``, naming the seeds there are."""
        if seed not in self.seeds:
            raise RecordError(f"there is no record with seed {seed}, only with {self.seeds}")
        return self[self.seeds.index(seed)]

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

    def ensemble(self, method: str = "smp") -> tuple[np.ndarray, np.ndarray]:
        """The seeds as one ensemble: its test scores, and the errors of its averaged prediction.

        ``method`` is one of ``ensemble_uncertainty``.
        """
        probs = np.stack([softmax(record.logits(), axis=1) for record in self], axis=1)
        errors = probs.mean(axis=1).argmax(axis=1) != self[0].table()["label"].to_numpy()
        return ensemble_uncertainty(probs, method), errors

    def results(self, methods: Sequence[str] | None = None) -> pd.DataFrame:
        """A row for each seed and method, with ``auc_rc``, ``n`` and ``accuracy`` on test rows.

        By default the methods are the paper's, and your own with their hybrids.
        """
        return results_table(self, self._usual_methods() if methods is None else methods)

    def summary(
        self, methods: Sequence[Method] | Mapping[str, Method] | None = None
    ) -> pd.DataFrame:
        """For each method, the ``mean`` and ``std`` of AUC-RC over seeds.

        Scores that are given as arrays, seeds x rows, are named by their keys or their positions.
        """
        if methods is None:
            methods = self._usual_methods()
        if not isinstance(methods, Mapping):
            methods = {m if isinstance(m, str) else f"scores {n}": m for n, m in enumerate(methods)}
        areas = {
            name: list(map(auc_rc, self._array(method, "test"), self.errors()))
            for name, method in methods.items()
            if not isinstance(method, str) or has_method(self[0], method)
        }
        by_seed = pd.DataFrame.from_dict(areas, orient="index").rename_axis("method")
        return _Summary({"mean": by_seed.mean(axis=1), "std": by_seed.std(axis=1)})

    def curves(self, methods: Sequence[str], split: str = "test") -> dict[str, list[RiskCoverage]]:
        """Each method's curve for each seed, as ``plot_risk_coverage`` takes them."""
        errors = self.errors(split)
        return {m: list(map(risk_coverage, self.scores(m, split), errors)) for m in methods}

    def parameters(self, hybrid: str = "HUQ-MD") -> pd.DataFrame:
        """The ``alpha``, ``beta`` and ``gamma`` that each seed's validation rows chose."""
        tuned = [tuned_huq(record, hybrid) for record in self]
        rows = [{"alpha": huq.alpha_, "beta": huq.beta_, "gamma": huq.gamma_} for huq in tuned]
        return pd.DataFrame(rows, index=pd.Index(self.seeds, name="seed"))

    def interval(self, method: Method) -> Interval:
        """One method's mean AUC-RC, with its 95% interval. To compare two, use ``compare``."""
        return _losses(self._array(method, "test"), self.errors()).interval().within(0)

    def compare(
        self,
        method: Method,
        baseline: Method,
        *,
        against: "Experiment | None" = None,
        errors: ArrayLike | None = None,
        split: str = "test",
        rows: np.ndarray | slice = slice(None),
        relative: bool = False,
        confidence: float = 0.95,
        **options: Any,
    ) -> Interval:
        """AUC-RC of ``method`` minus that of ``baseline``: below zero, the first is better.

        Each is a name, or scores as seeds x rows. With ``against`` the baseline is on that
        experiment's models, in the seeds that both have. ``errors``, seeds x rows, replaces the
        errors that ``method`` is judged on. ``rows`` chooses among the split's rows. The other
        options are those of ``paired_bootstrap``. With a single seed the interval is about that
        one model, and its verdict is inconclusive.
        """
        first, second = (self, self) if against is None else self._paired_with(against)
        wrong = first.errors(split) if errors is None else as_errors(errors, "errors", _AXES)
        scores, baselines = first._array(method, split), second._array(baseline, split)
        require_same_shape({"the scores": scores, "errors": wrong})
        losses = _losses(scores[:, rows], wrong[:, rows], **options)
        base_losses = _losses(baselines[:, rows], second.errors(split)[:, rows], **options)
        return losses.change_from(base_losses, relative=relative, confidence=confidence)

    def _usual_methods(self) -> list[str]:
        own = [prefix + name for name in self[0].own_scores for prefix in ("", HYBRID)]
        return [*METHODS, *own]

    def _array(self, method: Method, split: str) -> np.ndarray:
        if isinstance(method, str):
            return self.scores(method, split)
        scores = as_numbers(method, "scores", _AXES)
        require_same_shape({"the scores": scores, "seeds x rows": self.errors(split)})
        return scores

    def _paired_with(self, other: "Experiment") -> tuple["Experiment", "Experiment"]:
        seeds = [seed for seed in self.seeds if seed in other.seeds]
        same_rows = self[0].table()["row_id"].equals(other[0].table()["row_id"])
        if not (seeds and same_rows and _checksum(self[0]) == _checksum(other[0])):
            raise RecordError(
                f"{self[0].run.name} and {other[0].run.name} share no seed or test set"
            )
        return Experiment([*map(self.seed, seeds)]), Experiment([*map(other.seed, seeds)])


class _Summary(pd.DataFrame):
    """A score's name may hold an underscore, which pandas passes into LaTeX as it is."""

    to_latex = partialmethod(pd.DataFrame.to_latex, escape=True)

    @property
    def _constructor(self) -> type["_Summary"]:
        return _Summary


def _setup(record: Record) -> dict[str, Any]:
    """What the seeds of an experiment share. Probes are only scored, and change no other row."""
    return vars(record.run.settings) | {"bias_probes": False, "data checksum": _checksum(record)}


def _checksum(record: Record) -> str:
    return record.info["data"]["checksum"]


def _losses(scores: np.ndarray, errors: np.ndarray, **options: Any) -> Resampled:
    """Each seed's score is resampled once, however often it is compared."""
    options, losses = {"coverage": None, "n_resamples": 2000, "seed": 0} | options, []
    for score, wrong in zip(scores, errors > 0, strict=True):
        compute = partial(resampled_losses, score[None], wrong[None], **options)
        losses.append(cached(compute, "losses", score, wrong, options))
    return Resampled(np.vstack(losses))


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
    found = load_records(records, profile=profile, required=False)
    present = {record.run.dataset for record in found} - {"sample"}
    if required and not present:
        runs = list_runs(records)
        there = ", ".join(sorted({f"{run.dataset} ({run.profile})" for run in runs})) or "none"
        raise RecordError(f"no real data set has a record of profile {profile}. There are: {there}")
    names = [name for name in dict.fromkeys([*DATASETS, *sorted(present)]) if name in present]
    experiments = (Experiment([r for r in found if r.run.dataset == name]) for name in names)
    return {experiment.title: experiment for experiment in experiments}


def compare_sets(
    experiments: Mapping[str, Experiment], method: str, baseline: str, **options: Any
) -> Differences:
    """``Experiment.compare`` on each, as a share of the baseline, so that sets can be averaged."""
    found = (e.compare(method, baseline, relative=True, **options) for e in experiments.values())
    return Differences(zip(experiments, found, strict=True))
