"""The bias paper's models and their mitigations, on the same test rows."""

from dataclasses import dataclass, field
from pathlib import Path

from huq_utils.chapters.identity_rows import SPLIT_TITLES, IdentityRows, identity_rows
from huq_utils.experiments.experiment import Experiment
from huq_utils.experiments.record import load_records
from huq_utils.experiments.result_cache import cached
from huq_utils.metrics import BiasReport, Interval, paired_difference
from huq_utils.metrics.resampling import cluster_numbers

PROFILES = {
    "Regression": "bias-tfidf",
    "Regression, all rows": "bias-tfidf-all",
    "BERT": "bias-bert",
    "MiniLM": "bias-plain",
    "MiniLM, weighted": "bias-weighted",
    "MiniLM, swapped": "bias-swapped",
    "toxic-bert": "bias-toxic-bert",
}
OWN_ROWS = SPLIT_TITLES["test"]
# The swapped Wikipedia comments are the same comments again, and so no test set of their own.
TEST_SETS = (OWN_ROWS, "Templates", "HateCheck", "ToxiGen", "Wikipedia")
N_RESAMPLES = 1000
_SPLITS = {title: split for split, title in SPLIT_TITLES.items()}


@dataclass(frozen=True, eq=False)
class BiasStudy:
    """``models`` maps names of ``PROFILES`` to experiments. A test set is named by its title.

    A row that any of the models was fitted on is left out for all, so that results are paired.
    """

    models: dict[str, Experiment]
    _rows: dict[str, IdentityRows] = field(default_factory=dict, init=False, repr=False)
    _reports: dict[tuple[str, str], BiasReport] = field(
        default_factory=dict, init=False, repr=False
    )

    def has(self, *models: str, on: str = OWN_ROWS) -> bool:
        """Whether all these models were run, and scored on that test set."""
        split = _SPLITS.get(on, on)
        return all(name in self.models and split in self.models[name][0].tables for name in models)

    def rows(self, test_set: str) -> IdentityRows:
        """The rows of a test set, or of any other split. Raises ``ValueError`` if there is none."""
        if test_set not in self._rows:
            scored = [seeds for name, seeds in self.models.items() if self.has(name, on=test_set)]
            if not scored:
                raise ValueError(f"none of the study's models was scored on {test_set!r}")
            records = [record for seeds in scored for record in seeds]
            self._rows[test_set] = identity_rows(records, _SPLITS.get(test_set, test_set))
        return self._rows[test_set]

    def report(self, model: str, test_set: str = OWN_ROWS) -> BiasReport:
        """``bias_report`` with intervals, which pages share through the cache."""
        if (model, test_set) not in self._reports:
            rows, seeds = self.rows(test_set), self.models[model]
            clusters = None if rows.clusters is None else cluster_numbers(rows.clusters, "clusters")
            draws = cached(
                lambda: rows.report(seeds, n_resamples=N_RESAMPLES).draws,
                *("bias report", rows.toxic, rows.toxicity(seeds), rows.groups.to_numpy(bool)),
                *(clusters, N_RESAMPLES),
            )
            self._reports[model, test_set] = rows.report(seeds).with_draws(draws)
        return self._reports[model, test_set]

    def gain(self, metric: str, model: str, baseline: str, test_set: str = OWN_ROWS) -> Interval:
        """One model's metric minus another's, on the same resampled rows."""
        reports = self.report(model, test_set), self.report(baseline, test_set)
        return paired_difference(*(report.interval(metric) for report in reports))

    def gains(self, metric: str, model: str, baseline: str) -> dict[str, Interval]:
        """``gain`` on each test set that both were scored on. They share models: do not pool."""
        scored = [name for name in TEST_SETS if self.has(model, baseline, on=name)]
        return {name: self.gain(metric, model, baseline, name) for name in scored}


def load_bias_study(
    dataset: str = "jigsaw_sample",
    *,
    records: Path | str | None = None,
    required: tuple[str, ...] = (),
) -> BiasStudy:
    """The models that have records. Raises ``RecordError`` if a ``required`` one has none."""
    found = {
        name: load_records(records, dataset=dataset, profile=profile, required=name in required)
        for name, profile in PROFILES.items()
    }
    return BiasStudy({name: Experiment(seeds) for name, seeds in found.items() if seeds})
