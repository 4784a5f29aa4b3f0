"""The options and the ways of reporting that several commands have."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

from typer import Exit, Option, echo

from huq_utils.data.user_files.cells import printable
from huq_utils.data.user_files.reading import UserTable
from huq_utils.files import plain_message
from huq_utils.triage.reports.messages import with_flags
from huq_utils.triage.tables.decisions import is_guarded

Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Positives = Annotated[list[str] | None, Option(help="The label that means toxic; repeatable.")]
Encoding = Annotated[str | None, Option(help="The file's encoding; by default it is detected.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]


def open_table(file: Path, needed: list[str], encoding: Encoding, sheet: Sheet = None) -> UserTable:
    table = UserTable(file, needed, encoding=encoding, sheet=sheet, guarded=is_guarded)
    if encoding is None and not (table.encoding or "utf").lower().startswith(("utf", "ascii")):
        warnings.warn(
            f"{file} is not UTF-8, and was read as {table.encoding}. If its texts come out "
            "garbled, name another encoding with --encoding.",
            stacklevel=2,
        )
    if table.title_rows:
        echo(f"Note: {table.title_rows} row(s) above the header are a title.", err=True)
    return table


def name_value_pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    pairs = {}
    for text in texts or []:
        name, equals, value = text.partition("=")
        if not equals:
            raise ValueError(f"{option} takes NAME=VALUE, got {text!r}")
        if name.strip() in pairs:
            warnings.warn(f"{option} names {name} twice, and {value} is used.", stacklevel=2)
        pairs[name.strip()] = value
    return pairs


@contextmanager
def explained(*, status: int) -> Iterator[None]:
    """Errors and warnings as sentences, and none of transformers' notes to developers."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}", err=True)
            yield
    except (FloatingPointError, ImportError, OSError, RuntimeError, ValueError) as error:
        fail(plain_message(error), status=status)


def fail(message: str, *, status: int) -> NoReturn:
    say(f"Error: {message}", err=True)
    raise Exit(status)


def say(message: str, *, err: bool = False) -> None:
    """A message may quote a user's file, which must not give the terminal orders."""
    echo(printable(with_flags(message), keep="\n"), err=err)
