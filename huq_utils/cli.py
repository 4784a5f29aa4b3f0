"""The ``huq`` command: argument parsing only."""

import io
import os
import shlex
import sys
import tomllib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from huq_utils.data.user_files import UserTable, printable
from huq_utils.experiments import plan_runs, run_grid, tuning
from huq_utils.files import plain_message, require_other_file
from huq_utils.triage import SelectiveClassifier, commands
from huq_utils.triage.classifier import DEFAULT_METHOD, DEFAULT_MODEL
from huq_utils.triage.predictor import EMPTY, NO_SCORE, TRUNCATED, UNREADABLE
from huq_utils.triage.storage import OWN_FILES, REPORT
from huq_utils.uncertainty.combination import COMBINATIONS

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


class _ListsCommand(TyperCommand):
    """Reads ``--seeds 0 1 2`` as ``--seeds 0 --seeds 1 --seeds 2``, which is all Typer knows."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {name for p in self.params if getattr(p, "multiple", False) for name in p.opts}
        spread: list[str] = []
        option = None
        for word in args:
            if word.startswith("-") and not word[1:].isdigit():
                option = word.partition("=")[0]
            elif option in lists and spread[-1] != option:
                spread.append(str(option))
            spread.append(word)
        return super().parse_args(ctx, spread)


@app.callback()
def main() -> None:
    """Hybrid Uncertainty Quantification for text classifiers."""
    # What a console's encoding lacks, as Windows-1252 lacks most letters, is spelled out.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


Profile = Annotated[str, typer.Option(help="The model and its settings.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", help="Change settings, as in epochs=5.")
]
Profiles = Annotated[Path | None, typer.Option(help="A TOML file of your own profiles.")]


@app.command(cls=_ListsCommand)
def run(
    dataset: Annotated[list[str], typer.Option(help="One or more data sets.")],
    profile: Profile = "laptop",
    seeds: Annotated[list[int], typer.Option(help="One or more seeds.")] = [0],  # noqa: B006
    out: Annotated[Path, typer.Option(help="Folder for records.", file_okay=False)] = Path("runs"),
    jobs: Annotated[
        int | None, typer.Option(help="Runs at a time: by default 1, and on Slurm all.", min=1)
    ] = None,
    device: Device = "auto",
    settings: Overrides = None,
    profiles: Profiles = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace records.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the runs.")] = False,
    slurm: Annotated[bool, typer.Option("--slurm", help="Send each run to Slurm.")] = False,
    sbatch: Annotated[
        list[str] | None, typer.Option(help="Options for --slurm, as in partition=gpu.")
    ] = None,
) -> None:
    """Fine-tune and score one model for each data set and seed, and write its record."""
    with _explained(status=2):
        if sbatch and not slurm:
            raise ValueError("--sbatch needs --slurm")
        cluster = _pairs("--sbatch", sbatch) if slurm else None
        runs = plan_runs(
            profile, dataset, seeds, overrides=_settings(settings), profiles_file=profiles
        )
    failures = 0
    with _explained(status=1):
        for outcome in run_grid(
            runs, out, jobs=jobs, device=device, overwrite=overwrite, dry_run=dry_run, slurm=cluster
        ):
            failed = outcome.status == "failed"
            typer.echo(f"{outcome.status:8} {outcome.run.name}: {outcome.detail}", err=failed)
            failures += failed
    if failures:
        _fail(f"{failures} of {len(runs)} runs failed", status=1)


@app.command(cls=_ListsCommand)
def tune(
    dataset: Annotated[str, typer.Option(help="The data set.")],
    profile: Profile = "laptop",
    trials: Annotated[int, typer.Option(help="Trials in all, with earlier ones.", min=1)] = 20,
    seed: Annotated[int, typer.Option(help="For the search and each trial.")] = 0,
    out: Annotated[Path, typer.Option(help="Its folder.", file_okay=False)] = Path("tuning"),
    device: Device = "auto",
    settings: Overrides = None,
    profiles: Profiles = None,
) -> None:
    """Search rate, epochs, batch size and decay on validation rows; write the best as a profile."""
    with _explained(status=2):
        fixed = _settings(settings)
        (base,) = plan_runs(profile, [dataset], [seed], overrides=fixed, profiles_file=profiles)
    with _explained(status=1):
        for trial in tuning.tune(base, out, trials=trials, fixed=fixed, device=device):
            result = "pruned" if trial.accuracy is None else f"{trial.accuracy:.4f}"
            typer.echo(f"{result} " + " ".join(f"{k}={v}" for k, v in trial.settings.items()))
    path = tuning.tuned_profile_path(base, out)
    if not path.exists():
        _fail("every trial diverged, so there is no best one", status=1)
    command = ["huq", "run", "--dataset", dataset, "--profiles", path.as_posix(), "--profile"]
    typer.echo(f"To train with the best settings:\n{shlex.join([*command, f'{profile}-tuned'])}")


File = Annotated[Path, typer.Argument(help="CSV, TSV, JSON, Parquet or xlsx.")]
Text = Annotated[str | None, typer.Option(help="The column of texts. Or give --score.")]
Scores = Annotated[
    list[str] | None,
    typer.Option(help="Any system's scores: one column for two classes, or one each, as in a,b,c."),
]
Label = Annotated[str, typer.Option(help="The column of true labels.")]
Groups = Annotated[str, typer.Option(help="Columns that mark identities, as in muslim,female.")]
Positive = Annotated[str | None, typer.Option(help="The label that means toxic.")]
Encoding = Annotated[str | None, typer.Option(help="If not UTF-8, UTF-16 or Windows-1252.")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress bars.")]
# Typer's mark for an option that must be given, after one that need not.
_REQUIRED: Any = ...


@app.command()
def fit(
    file: File,
    text: Text = None,
    label: Label = _REQUIRED,
    out: Annotated[Path, typer.Option(help="The folder to save the classifier in.")] = _REQUIRED,
    model: Annotated[
        str, typer.Option(help="A Hugging Face name or folder, or a saved classifier.")
    ] = DEFAULT_MODEL,
    method: Annotated[
        str, typer.Option(help=f"The uncertainty: {', '.join(COMBINATIONS)}.")
    ] = DEFAULT_METHOD,
    groups: Groups = "",
    positive: Positive = None,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Give a classifier a new head.")
    ] = False,
    label_map: Annotated[
        list[str] | None, typer.Option(help="LABEL=CLASS of a model, or of --score.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="3, or up to 10 for few rows.", min=1)] = None,
    learning_rate: Annotated[float | None, typer.Option(help="By the model's size.")] = None,
    batch_size: Annotated[int, typer.Option(help="Rows in a training step.", min=1)] = 32,
    max_length: Annotated[int, typer.Option(help="Texts are cut at this many tokens.")] = 128,
    seed: Annotated[int, typer.Option(help="For the split and the training.", min=0)] = 0,
    device: Device = "auto",
    encoding: Encoding = None,
    sheet: Sheet = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a saved classifier.")] = False,
    quiet: Quiet = False,
    score: Scores = None,
) -> None:
    """From labelled texts or scores, fit a classifier that knows when to ask, and its report."""
    scores = _score_columns(text, score)
    with _explained(status=1), _plain_warnings():
        classifier = SelectiveClassifier(
            model,
            method={name.lower(): name for name in COMBINATIONS}.get(method.lower(), method),
            retrain=retrain,
            label_map=_pairs("--label-map", label_map) or None,
            epochs=epochs,
            learning_rate=learning_rate,
            batch_size=batch_size,
            max_length=max_length,
            seed=seed,
            device=device,
            progress=not quiet,
        )
        names = _names(groups)
        table = _open(file, [*filter(None, [text]), *scores, label, *names], encoding, sheet)
        facts = commands.fit_file(
            classifier,
            table,
            out,
            text=text,
            label=label,
            scores=scores,
            groups=names,
            positive=positive,
            force=force,
            announce=_say,
        )
    for name, value in facts.items():
        _say(f"{name}: {value}")
    _say(f"Saved in {out}. {out / REPORT} shows what other settings would give.")


@app.command()
def triage(
    folder: Annotated[Path, typer.Argument(help="A classifier that huq fit saved.")],
    file: File,
    text: Text = None,
    out: Annotated[
        Path, typer.Option(help="The file to write; its ending sets the format.")
    ] = _REQUIRED,
    risk: Annotated[float | None, typer.Option(help="Certify this error rate, as in 0.02.")] = None,
    review: Annotated[float | None, typer.Option(help="Or review this share, as in 0.10.")] = None,
    delta: Annotated[float, typer.Option(help="The chance that the guarantee fails.")] = 0.05,
    predicted_class: Annotated[
        str | None, typer.Option("--class", help="With a promise: accept only this prediction.")
    ] = None,
    exact_text: Annotated[
        bool, typer.Option("--exact-text", help="No formula guard in CSV.")
    ] = False,
    device: Device = "auto",
    encoding: Encoding = None,
    sheet: Sheet = None,
    quiet: Quiet = False,
    score: Scores = None,
    miss: Annotated[
        float | None, typer.Option(help="Certify the share of toxic rows let through, as in 0.05.")
    ] = None,
    each_group: Annotated[
        bool, typer.Option("--each-group", help="Keep the promise within every group of fit.")
    ] = False,
    positive: Positive = None,
) -> None:
    """Add a prediction, and accept or review, to every row of a file."""
    if (risk is None and miss is None) == (review is None):
        _fail("give either --risk or --miss, for a guarantee, or --review, for a budget", status=2)
    scores = _score_columns(text, score)
    with _explained(status=1), _plain_warnings():
        require_other_file(out, [folder / name for name in OWN_FILES])
        table = _open(file, [*filter(None, [text]), *scores], encoding, sheet)
        classifier = SelectiveClassifier.load(folder, device=device)
        rule = classifier.rule(
            risk=risk,
            miss=miss,
            review=review,
            delta=delta,
            predicted_class=predicted_class,
            each_group=each_group,
            positive=positive,
        )
        counts = commands.triage_file(
            classifier,
            table,
            out,
            rule,
            text=text,
            scores=scores,
            exact_text=exact_text,
            progress=not quiet,
        )
    flags = [NO_SCORE] if scores else [EMPTY, TRUNCATED, UNREADABLE]
    _say(rule.description)
    _say(
        f"Wrote {table.n_rows:,} rows to {out}: {counts['accept']:,} accepted and "
        f"{counts['review']:,} for review ({counts['review'] / table.n_rows:.1%}); "
        + ", ".join(f"{counts[flag]:,} {'with ' * (flag == NO_SCORE)}{flag}" for flag in flags)
        + "."
    )


@app.command()
def audit(
    file: File,
    label: Label,
    score: Annotated[str, typer.Option(help="The column of scores; larger is more toxic.")],
    groups: Groups = "",
    text: Annotated[str | None, typer.Option(help="A column to find identity terms in.")] = None,
    uncertainty: Annotated[str | None, typer.Option(help="A column to defer rows by.")] = None,
    positive: Positive = None,
    threshold: Annotated[float, typer.Option(help="A row is flagged from this score on.")] = 0.5,
    review: Annotated[float, typer.Option(help="The share that --uncertainty defers.")] = 0.1,
    min_rows: Annotated[int, typer.Option(help="Of each class, for a group to count.", min=1)] = 1,
    resamples: Annotated[
        int | None, typer.Option(help="For intervals: 1000, or fewer on a large file.", min=0)
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    html: Annotated[Path | None, typer.Option(help="Write a report to this file.")] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Measure the errors and the identity bias of any system's scores."""
    with _explained(status=1), _plain_warnings():
        names = _names(groups)
        needed = [name for name in (label, score, *names, text, uncertainty) if name is not None]
        found = commands.audit_file(
            _open(file, needed, encoding, sheet),
            label=label,
            score=score,
            groups=names,
            text=text,
            uncertainty=uncertainty,
            positive=positive,
            threshold=threshold,
            review=review,
            html=html,
            min_rows=min_rows,
            n_resamples=resamples,
        )
    typer.echo(found.as_json() if as_json else found.as_text())


def _open(file: Path, needed: list[str], encoding: str | None, sheet: str | None) -> UserTable:
    table = UserTable(file, needed, encoding=encoding, sheet=sheet)
    if encoding is None and table.encoding == "cp1252":
        typer.echo(f"Note: {file} is not UTF-8, and was read as Windows-1252.", err=True)
    if table.title_rows:
        typer.echo(f"Note: {table.title_rows} row(s) above the header are a title.", err=True)
    return table


def _names(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def _score_columns(text: str | None, score: list[str] | None) -> list[str]:
    names = _names(",".join(score or []))
    if not (text or names):
        _fail("give --text, the column of texts, or --score, that of a system's scores", status=2)
    return names


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Warnings as sentences, and none of transformers' notes to developers."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say(f"Warning: {message}", err=True)
        yield


def _pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    pairs = {}
    for text in texts or []:
        name, equals, value = text.partition("=")
        if not equals:
            raise ValueError(f"{option} takes NAME=VALUE, got {text!r}")
        pairs[name.strip()] = value
    return pairs


def _settings(texts: list[str] | None) -> dict[str, Any]:
    settings: dict[str, Any] = _pairs("--set", texts)
    for name, value in settings.items():
        # What is not TOML is a string without quotes, such as a model's name.
        with suppress(tomllib.TOMLDecodeError):
            settings[name] = tomllib.loads(f"value = {value}")["value"]
    return settings


@contextmanager
def _explained(*, status: int) -> Iterator[None]:
    try:
        yield
    except (FloatingPointError, ImportError, OSError, RuntimeError, ValueError) as error:
        _fail(plain_message(error), status=status)


def _fail(message: str, *, status: int) -> NoReturn:
    _say(f"Error: {message}", err=True)
    raise typer.Exit(status)


def _say(message: str, *, err: bool = False) -> None:
    """A message may quote a user's file, which must not give the terminal orders."""
    typer.echo(printable(message, keep="\n"), err=err)
