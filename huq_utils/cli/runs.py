"""``huq run`` and ``huq tune``."""

import shlex
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option, echo

from huq_utils.cli import shared
from huq_utils.cli.shared import explained, fail, name_value_pairs, open_table
from huq_utils.data import Dataset
from huq_utils.experiments import plan_runs
from huq_utils.experiments.runner import tuning
from huq_utils.experiments.runner.grid import run_grid
from huq_utils.triage.labels import ANY_CLASSES, Meanings
from huq_utils.triage.tables.rows import Columns, read_rows

Profile = Annotated[str, Option(help="The model and its settings.")]
Overrides = Annotated[list[str] | None, Option("--set", help="Change settings, as in epochs=5.")]
Profiles = Annotated[Path | None, Option(help="A TOML file of your own profiles.")]


def run(
    dataset: Annotated[list[str] | None, Option(help="One or more data sets.")] = None,
    data: Annotated[Path | None, Option(help="Or a file of your own labelled texts.")] = None,
    text: Annotated[str | None, Option(help="With --data: the column of texts.")] = None,
    label: Annotated[str | None, Option(help="With --data: the column of labels.")] = None,
    positive: shared.Positives = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    profile: Profile = "laptop",
    seeds: Annotated[list[int], Option(help="One or more seeds.")] = [0],  # noqa: B006
    out: Annotated[Path, Option(help="Folder for records.", file_okay=False)] = Path("runs"),
    jobs: Annotated[int | None, Option(help="Runs at a time: 1; on Slurm, all.", min=1)] = None,
    device: shared.Device = "auto",
    settings: Overrides = None,
    profiles: Profiles = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace records.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the runs.")] = False,
    slurm: Annotated[bool, Option("--slurm", help="Send each run to Slurm.")] = False,
    sbatch: Annotated[list[str] | None, Option(help="For --slurm, as in partition=gpu.")] = None,
) -> None:
    """Fine-tune and score one model for each data set and seed, and write its record."""
    with explained(status=2):
        sets: list[str | Dataset] = [*(dataset or [])]
        if data and text and label:
            rows = read_rows(open_table(data, [text, label], encoding, sheet), Columns(label, text))
            rows, labels = rows.labelled(Meanings.of(positive), n_classes=ANY_CLASSES)
            names = [labels.classes[number] for number in labels.numbers]
            toxic = labels.classes[labels.positive or 0] if positive else None
            sets.append(Dataset.of(data.stem, list(rows.texts), names, toxic))
        elif data or text or label or positive or not sets:
            raise ValueError("give --dataset, or --data with both --text and --label")
        if sbatch and not slurm:
            raise ValueError("--sbatch needs --slurm")
        cluster = name_value_pairs("--sbatch", sbatch) if slurm else None
        fixed = _settings(settings)
        runs = plan_runs(profile, sets, seeds, overrides=fixed, profiles_file=profiles)
    failures = 0
    with explained(status=1):
        for outcome in run_grid(
            runs, out, jobs=jobs, device=device, overwrite=overwrite, dry_run=dry_run, slurm=cluster
        ):
            failed = outcome.status == "failed"
            echo(f"{outcome.status:8} {outcome.run.name}: {outcome.detail}", err=failed)
            failures += failed
    if failures:
        fail(f"{failures} of {len(runs)} runs failed", status=1)


def tune(
    dataset: Annotated[str, Option(help="The data set.")],
    profile: Profile = "laptop",
    trials: Annotated[int, Option(help="Trials in all, with earlier ones.", min=1)] = 20,
    seed: Annotated[int, Option(help="For the search and each trial.")] = 0,
    out: Annotated[Path, Option(help="Its folder.", file_okay=False)] = Path("tuning"),
    device: shared.Device = "auto",
    settings: Overrides = None,
    profiles: Profiles = None,
) -> None:
    """Search rate, epochs, batch size and decay on validation rows; write the best as a profile."""
    with explained(status=2):
        fixed = _settings(settings)
        (base,) = plan_runs(profile, [dataset], [seed], overrides=fixed, profiles_file=profiles)
    with explained(status=1):
        for trial in tuning.tune(base, out, trials=trials, fixed=fixed, device=device):
            result = "pruned" if trial.accuracy is None else f"{trial.accuracy:.4f}"
            echo(f"{result} " + " ".join(f"{k}={v}" for k, v in trial.settings.items()))
    path = tuning.tuned_profile_path(base, out)
    if not path.exists():
        fail("every trial diverged, so there is no best one", status=1)
    command = ["huq", "run", "--dataset", dataset, "--profiles", path.as_posix(), "--profile"]
    echo(f"To train with the best settings:\n{shlex.join([*command, f'{profile}-tuned'])}")


def _settings(texts: list[str] | None) -> dict[str, Any]:
    settings: dict[str, Any] = name_value_pairs("--set", texts)
    for name, value in settings.items():
        # What is not TOML is a string without quotes, such as a model's name.
        with suppress(tomllib.TOMLDecodeError):
            settings[name] = tomllib.loads(f"value = {value}")["value"]
    return settings
