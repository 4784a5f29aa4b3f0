"""The ``huq`` command: argument parsing only."""

import gc
import io
import sys
from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand

from huq_utils.cli import runs, triage
from huq_utils.cli.shared import fail

_INSTEAD_OF_TWICE = {
    "--label": " Several policies need one classifier each, so run the command once for each.",
    "--groups": " Join the columns with commas, as in --groups muslim,female.",
}


class Command(TyperCommand):
    """Refuses a second value for an option that takes one, where Typer would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                name = option.opts[0]
                advice = _INSTEAD_OF_TWICE.get(name, "")
                fail(f"{name} was given {count} times, but takes one value.{advice}", status=2)
        return super().parse_args(ctx, args)


class ListsCommand(Command):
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


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
app.command(cls=ListsCommand)(runs.run)
app.command(cls=ListsCommand)(runs.tune)
for command in (triage.fit, triage.triage, triage.check, triage.audit):
    app.command(cls=Command)(command)


@app.callback()
def main() -> None:
    """Hybrid Uncertainty Quantification for text classifiers."""
    gc.freeze()  # A large file's rows set off collections, which need not search the libraries.
    # What a console's encoding lacks, as Windows-1252 lacks most letters, is spelled out.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
