"""Planning runs, making their records, and reading results from them."""

import sys

from huq_utils.experiments.comparisons import (
    compare_methods,
    compare_models,
    compare_scores,
    compare_with_ensemble,
    compare_with_entropy,
    ensemble_of,
    mean_auc_rc,
)
from huq_utils.experiments.confidence import (
    advice_table,
    checkpoints,
    confident_errors,
    float32_sr,
    load_scored_epochs,
    overconfidence,
    stop_early,
)
from huq_utils.experiments.experiment import (
    Experiment,
    compare_sets,
    load_experiment,
    load_experiments,
)
from huq_utils.experiments.features import load_example_features
from huq_utils.experiments.gains import Gain, gains_over_sr
from huq_utils.experiments.identity_rows import MIN_ROWS, SPLIT_TITLES, IdentityRows, identity_rows
from huq_utils.experiments.opinions import word_margins
from huq_utils.experiments.plan import describe_missing, missing_runs
from huq_utils.experiments.profiles import Run, Settings, plan_runs
from huq_utils.experiments.published import load_published, published_for
from huq_utils.experiments.record import Record, RecordError, list_runs, load_records, read_record
from huq_utils.experiments.results import (
    METHODS,
    base_scores,
    fit_huq,
    huq_variant,
    load_results,
    method_score,
    results_table,
)
from huq_utils.experiments.runner import (
    fitting,
    grid,
    provenance,
    rows,
    run,
    scoring,
    slurm,
    tuning,
)
from huq_utils.experiments.runner.grid import Outcome, run_grid
from huq_utils.experiments.runner.opinions import add_opinions
from huq_utils.experiments.runner.run import execute
from huq_utils.experiments.score_checks import cross_validated_change, harmless_reviewed
from huq_utils.experiments.seeds import by_dataset, describe_records, pick_seed, require_repeats

# These modules were released at this level.
for _moved in (fitting, grid, provenance, rows, run, scoring, slurm, tuning):
    sys.modules[_moved.__name__.replace(".runner", "")] = _moved

__all__ = [
    "METHODS",
    "MIN_ROWS",
    "SPLIT_TITLES",
    "Experiment",
    "Gain",
    "IdentityRows",
    "Outcome",
    "Record",
    "RecordError",
    "Run",
    "Settings",
    "add_opinions",
    "advice_table",
    "base_scores",
    "by_dataset",
    "checkpoints",
    "compare_methods",
    "compare_models",
    "compare_scores",
    "compare_sets",
    "compare_with_ensemble",
    "compare_with_entropy",
    "confident_errors",
    "cross_validated_change",
    "describe_missing",
    "describe_records",
    "ensemble_of",
    "execute",
    "fit_huq",
    "float32_sr",
    "gains_over_sr",
    "harmless_reviewed",
    "huq_variant",
    "identity_rows",
    "list_runs",
    "load_example_features",
    "load_experiment",
    "load_experiments",
    "load_published",
    "load_records",
    "load_results",
    "load_scored_epochs",
    "mean_auc_rc",
    "method_score",
    "missing_runs",
    "overconfidence",
    "pick_seed",
    "plan_runs",
    "published_for",
    "read_record",
    "require_repeats",
    "results_table",
    "run_grid",
    "stop_early",
    "word_margins",
]
