"""``huq audit``."""

from pathlib import Path
from typing import Annotated

import typer

from huq_utils.cli.shared import (
    AsJson,
    Encoding,
    File,
    Groups,
    Harmless,
    HigherIs,
    Label,
    NoLabel,
    Positives,
    ScaleOption,
    Sheet,
    Weight,
    explained,
    open_table,
    plain_warnings,
    split_names,
)
from huq_utils.files import atomic_path, require_new, require_other_file, require_writable
from huq_utils.triage.commands.audit import audit_file
from huq_utils.triage.labels import Meanings
from huq_utils.triage.reports.audit_sentences import caution, for_terminal
from huq_utils.triage.reports.messages import noting_warnings
from huq_utils.triage.reports.page import render_report


def audit(
    file: File,
    label: Label,
    score: Annotated[str, typer.Option(help="The column of scores; larger is more toxic.")],
    groups: Groups = "",
    text: Annotated[str | None, typer.Option(help="A column to find identity terms in.")] = None,
    uncertainty: Annotated[str | None, typer.Option(help="A column to defer rows by.")] = None,
    positive: Positives = None,
    harmless: Harmless = None,
    no_label: NoLabel = None,
    weight: Weight = None,
    threshold: Annotated[
        float | None, typer.Option(help="Flag from this score on; 0.5 for probabilities.")
    ] = None,
    scale: ScaleOption = None,
    higher_is: HigherIs = None,
    review: Annotated[float, typer.Option(help="The share that --uncertainty defers.")] = 0.1,
    min_rows: Annotated[
        int | None, typer.Option(help="Of each class, for a group to count; usually 10.", min=1)
    ] = None,
    resamples: Annotated[
        int | None, typer.Option(help="For intervals: 1000, or fewer on a large file.", min=0)
    ] = None,
    as_json: AsJson = False,
    html: Annotated[Path | None, typer.Option(help="Write a report to this file.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file of --html.")] = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Measure the errors and the identity bias of any system's scores."""
    with explained(status=1), plain_warnings(), noting_warnings() as cautions:
        if html is not None:
            require_other_file(html, [file])
            require_writable(html)
            require_new(html, force=force)
        names = split_names(groups)
        needed = [label, score, *names, *filter(None, [text, uncertainty, weight])]
        found = audit_file(
            open_table(file, needed, encoding, sheet),
            Meanings.of(positive, harmless, no_label),
            label=label,
            score=score,
            groups=names,
            text=text,
            uncertainty=uncertainty,
            weight=weight,
            threshold=threshold,
            scale=scale,
            higher_is=higher_is,
            review=review,
            min_rows=min_rows,
            n_resamples=resamples,
        )
        if html is not None:
            title = f"Audit of {file.name}"
            page = render_report(found, title=title, facts=found.facts, cautions=cautions)
            with atomic_path(html, force=force) as scratch:
                scratch.write_text(page, encoding="utf-8")
    if as_json:
        warning = found.bias and caution(found.bias)
        typer.echo(found.as_json(warning=warning or None, warnings=cautions))
    else:
        typer.echo(for_terminal(found))
