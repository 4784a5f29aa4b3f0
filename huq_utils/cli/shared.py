"""The options and the ways of reporting that several commands have."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from huq_utils.data.user_files.cells import printable
from huq_utils.data.user_files.reading import UserTable
from huq_utils.files import plain_message
from huq_utils.triage.reports.messages import with_flags
from huq_utils.triage.sources.scales import Scale, Side
from huq_utils.triage.tables.decisions import is_guarded

Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
File = Annotated[Path, typer.Argument(help="CSV, TSV, JSON, Parquet or xlsx.")]
Label = Annotated[str, typer.Option(help="The column of true labels.")]
Groups = Annotated[str, typer.Option(help="Columns that mark identities, as in muslim,female.")]
Positives = Annotated[
    list[str] | None, typer.Option(help="The label that means toxic; repeat it for several.")
]
Harmless = Annotated[
    list[str] | None, typer.Option(help="A label that means harmless, if there are several.")
]
NoLabel = Annotated[
    list[str] | None, typer.Option(help="A label that marks a skipped row, such as Skip.")
]
ScaleOption = Annotated[Scale | None, typer.Option(help="By default, found from the scores.")]
HigherIs = Annotated[Side | None, typer.Option(help="What a larger score means.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Weight = Annotated[
    str | None, typer.Option(help="A column with 1 over each row's chance of being labelled.")
]
Encoding = Annotated[
    str | None, typer.Option(help="The file's encoding; by default it is detected.")
]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook.")]


def open_table(file: Path, needed: list[str], encoding: str | None, sheet: str | None) -> UserTable:
    table = UserTable(file, needed, encoding=encoding, sheet=sheet, guarded=is_guarded)
    if encoding is None and not (table.encoding or "utf").lower().startswith(("utf", "ascii")):
        warnings.warn(
            f"{file} is not UTF-8, and was read as {table.encoding}. If its texts come out "
            "garbled, name another encoding with --encoding.",
            stacklevel=2,
        )
    if table.title_rows:
        typer.echo(f"Note: {table.title_rows} row(s) above the header are a title.", err=True)
    return table


def split_names(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Warnings as sentences, and none of transformers' notes to developers."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}", err=True)
        yield


def name_value_pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    pairs = {}
    for text in texts or []:
        name, equals, value = text.partition("=")
        if not equals:
            raise ValueError(f"{option} takes NAME=VALUE, got {text!r}")
        pairs[name.strip()] = value
    return pairs


@contextmanager
def explained(*, status: int) -> Iterator[None]:
    try:
        yield
    except (FloatingPointError, ImportError, OSError, RuntimeError, ValueError) as error:
        fail(plain_message(error), status=status)


def fail(message: str, *, status: int) -> NoReturn:
    say(f"Error: {message}", err=True)
    raise typer.Exit(status)


def say(message: str, *, err: bool = False) -> None:
    """A message may quote a user's file, which must not give the terminal orders."""
    typer.echo(printable(with_flags(message), keep="\n"), err=err)
