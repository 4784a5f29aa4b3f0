"""One run, made once: a finished one is skipped, and an old result never passes for a new one."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from huq_utils.experiments.profiles import Run
from huq_utils.experiments.record import RecordError, read_record, record_path, write_record
from huq_utils.experiments.runner import rows
from huq_utils.experiments.runner.opinions import write_opinions
from huq_utils.experiments.runner.recording import Recording
from huq_utils.files import locked


@dataclass(frozen=True)
class RunReport:
    run: Run
    status: Literal["done", "skipped", "planned", "queued", "failed"]
    detail: str


def execute(
    run: Run,
    directory: Path | str = "runs",
    *,
    device: str = "auto",
    overwrite: bool = False,
    progress: bool = True,
) -> Path:
    """Make the run's record in ``directory``, unless it is there, and return its path.

    The word model's margins go beside it, as ``add_opinions`` puts them. Weights and features stay
    in the cache. A stopped run therefore resumes from its last finished epoch, and ``overwrite``
    scores a finished one again without training it, unless its model or its rows have changed.
    """
    path = record_path(run, directory)
    if not overwrite and is_finished(run, directory):
        return path
    data = rows.load_run_data(run)
    splits = rows.select_rows(data, run.settings)
    inputs = rows.describe_inputs(run, splits)
    cache = run.cache(data.checksum, inputs)
    for folder in (path.parent, cache):
        folder.mkdir(parents=True, exist_ok=True)
    with locked(cache / "lock", if_busy=f"another process is working on {run.name}"):
        record = Recording(run, data, splits, inputs, cache, device, progress).record()
        # The record comes last, because it marks the run as finished.
        write_opinions(replace(record, folder=path.parent), splits)
        write_record(record, path)
    return path


def attempt(run: Run, directory: Path | str, options: dict[str, Any]) -> RunReport:
    """``execute``, with any failure reported, so that the other runs go on."""
    try:
        return RunReport(run, "done", str(execute(run, directory, **options)))
    except Exception as error:
        return RunReport(run, "failed", f"{type(error).__name__}: {error}")


def is_finished(run: Run, directory: Path | str, *, complete: bool = True) -> bool:
    """Whether the run's record exists. Raises ``RecordError`` if another one has its name.

    With ``complete``, a record that lacks its word margins is given them.
    """
    path = record_path(run, directory)
    if not path.exists():
        return False
    record, data = read_record(path), rows.load_run_data(run)
    stored, wanted = (
        {"run": r.name, "data checksum": facts["checksum"], "toxic": list(facts["toxic_labels"])}
        | vars(r.settings)
        for r, facts in [(record.run, record.info["data"]), (run, vars(data))]
    )
    changes = [
        f"{key} is {stored[key]}, not {wanted[key]}" for key in stored if stored[key] != wanted[key]
    ]
    splits: dict[str, pd.DataFrame] = {}
    if not changes:
        splits = rows.select_rows(data, run.settings)
        changes = [f"the {name} rows have changed" for name in rows.changed_splits(record, splits)]
        if "inputs" in record.info:
            same = record.info["inputs"]["model"] == rows.describe_inputs(run, {})["model"]
            changes += [] if same else [f"the files of {run.settings.model} have changed"]
    if changes:
        raise RecordError(
            f"{path} is a record with other settings or inputs ({'; '.join(changes)}). "
            "Write to another folder, or ask to overwrite it."
        )
    if complete:
        write_opinions(record, splits)
    return True
