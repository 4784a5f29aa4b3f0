"""The search for training settings of the paper's Appendix A, on validation accuracy."""

import json
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from huq_utils.data import Dataset
from huq_utils.experiments.profiles import TFIDF, Run
from huq_utils.experiments.runner.fitting import build_model, train_model, validation_accuracy
from huq_utils.experiments.runner.rows import describe_inputs, load_run_data, select_rows
from huq_utils.files import atomic_path, locked
from huq_utils.models.extras import needing

SEARCH_SPACE: dict[str, Any] = {
    "learning_rate": (5e-6, 6e-6, 7e-6, 9e-6, 1e-5, 2e-5, 3e-5, 5e-5, 7e-5, 1e-4),
    "epochs": range(2, 16),
    "batch_size": (4, 8, 16, 32, 64),
    "weight_decay": (0.0, 0.01, 0.1),
    "selective_penalty": (1.0, 10.0, 20.0, 30.0, 32.0, 40.0),  # Table 14, for SelectiveNet only
}
_CHECKPOINT = "trial.safetensors"
STARTUP_TRIALS = 5  # none of these is pruned


@dataclass(frozen=True)
class Trial:
    """``accuracy`` is on the validation rows, and None for a trial that was stopped early."""

    settings: dict[str, Any]
    accuracy: float | None


def tuned_profile_path(run: Run, directory: Path | str) -> Path:
    return Path(directory) / f"{run.name}.toml"


def tune(
    run: Run,
    directory: Path | str = "tuning",
    *,
    trials: int = 20,
    fixed: Collection[str] = (),
    device: str = "auto",
    progress: bool = True,
) -> Iterator[Trial]:
    """Yield new trials until the search in ``directory`` has ``trials`` of them.

    Settings named in ``fixed`` keep the run's values. The best so far is kept as a profile at
    ``tuned_profile_path``. A stopped search resumes, within the trial that it was in. Raises
    ``ValueError`` if the search there was begun with other settings or data.
    """
    if run.settings.model == TFIDF:
        raise ValueError(f"the model {TFIDF} searches its own grid whenever it is run")
    if run.settings.finished_output is not None:
        raise ValueError("a model with finished_output is not trained, so there is nothing to tune")
    with needing("train", "Tuning"):
        import optuna
    space = {name: values for name, values in SEARCH_SPACE.items() if name not in fixed}
    if run.settings.selective_coverage is None:
        space.pop("selective_penalty", None)
    if not space:
        raise ValueError("every setting of the search is fixed, so there is nothing to tune")
    data = load_run_data(run)
    rows = select_rows(data, replace(run.settings, bias_probes=False))
    inputs = describe_inputs(run, {split: rows[split] for split in ("train", "validation")})
    path = Path(directory) / f"{run.name}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    states = optuna.trial.TrialState
    with locked(path.with_suffix(".lock"), if_busy=f"another process is tuning in {path}"):
        study = _open_study(path, run, space, {"checksum": data.checksum, "inputs": inputs})
        while True:
            if study.get_trials(states=[states.COMPLETE]):
                _write_profile(run, study.best_params, study.best_value, directory)
            finished = len(study.get_trials(states=[states.COMPLETE, states.PRUNED]))
            if finished >= trials:
                return
            # One seed for all would make a resumed search draw its first trials again.
            study.sampler = optuna.samplers.TPESampler(seed=run.seed + 1000 * finished)
            trial = study.ask()
            chosen = {name: _suggest(trial, name, values) for name, values in space.items()}
            candidate = replace(run, settings=replace(run.settings, **chosen))
            cache = replace(candidate, profile="tuning").cache(data.checksum, inputs)
            options = {"device": device, "progress": progress, "checkpoint": cache / _CHECKPOINT}
            accuracy = _train(candidate, data, rows, trial, **options)
            study.tell(trial, accuracy, states.PRUNED if accuracy is None else states.COMPLETE)
            shutil.rmtree(cache, ignore_errors=True)
            yield Trial(chosen, accuracy)


def _open_study(path: Path, run: Run, space: Collection[str], sources: dict[str, Any]) -> Any:
    import optuna
    from sqlalchemy.exc import DatabaseError

    try:
        study = optuna.create_study(
            study_name=run.name,
            storage=f"sqlite:///{path}",
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(STARTUP_TRIALS, n_warmup_steps=2),
            load_if_exists=True,
        )
    except DatabaseError as error:
        raise ValueError(f"{path} is not a search that can be resumed: {error.orig}") from error
    wanted = vars(run.settings) | dict.fromkeys(space, "searched") | sources
    stored = study.user_attrs.get("settings", wanted)
    if changes := [key for key in stored if stored[key] != wanted.get(key)]:
        raise ValueError(
            f"{path} is a search in which {changes[0]} is {stored[changes[0]]}, "
            f"not {wanted.get(changes[0])}. Write to another folder."
        )
    study.set_user_attr("settings", wanted)
    # We hold the lock, so a trial that seems to be running belongs to a process that was stopped.
    for stopped in study.get_trials(states=[optuna.trial.TrialState.RUNNING]):
        study.enqueue_trial(stopped.params)
        study.tell(stopped.number, state=optuna.trial.TrialState.FAIL)
    return study


def _suggest(trial: Any, name: str, values: Any) -> Any:
    if isinstance(values, range):
        return trial.suggest_int(name, values[0], values[-1])
    return trial.suggest_categorical(name, values)


class _PrunedError(Exception):
    pass


def _train(run: Run, data: Dataset, rows: Any, trial: Any, **options: Any) -> float | None:
    """The last epoch's validation accuracy, or None if the trial was pruned or diverged."""

    def after_epoch(epoch: dict[str, Any]) -> None:
        trial.report(epoch["validation_accuracy"], epoch["epoch"])
        if epoch["epoch"] < run.settings.epochs and trial.should_prune():
            raise _PrunedError

    def observe(_: int) -> dict[str, Any]:
        found = model.predict(rows["validation"]["text"].tolist(), progress=options["progress"])
        return validation_accuracy(found.logits, rows["validation"])

    model = build_model(run, len(data.label_names), rows["train"]["text"].tolist())
    options |= {"observe": observe, "after_epoch": after_epoch}
    try:
        history = train_model(run, model, rows["train"], **options)
    except (_PrunedError, FloatingPointError):
        return None
    return history[-1]["validation_accuracy"]


def _write_profile(run: Run, best: dict[str, Any], accuracy: float, directory: Path | str) -> None:
    """Every setting is written out, so that the file stands without the one it came from."""
    settings = vars(run.settings) | best
    lines = [f"# Validation accuracy {accuracy:.4f} on {run.dataset}.", f"[{run.profile}-tuned]"]
    lines += [
        f"{name} = {json.dumps(value, ensure_ascii=False)}"
        for name, value in settings.items()
        if value is not None
    ]
    with atomic_path(tuned_profile_path(run, directory)) as scratch:
        scratch.write_text("\n".join(lines) + "\n", encoding="utf-8")
