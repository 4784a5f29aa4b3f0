"""``huq fit``, ``huq triage`` and ``huq check``."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from huq_utils.cli.shared import (
    AsJson,
    Device,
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
    fail,
    name_value_pairs,
    open_table,
    plain_warnings,
    say,
    split_names,
)
from huq_utils.data.user_files.cells import as_number
from huq_utils.files import require_other_file
from huq_utils.triage.classifier import SelectiveClassifier
from huq_utils.triage.commands.check import check_files
from huq_utils.triage.commands.fit import fit_file
from huq_utils.triage.commands.triage import needed_columns, triage_file
from huq_utils.triage.deciding import Triage
from huq_utils.triage.labels import Meanings
from huq_utils.triage.storage import OWN_FILES, REPORT
from huq_utils.uncertainty.registry import method_names

Text = Annotated[str | None, typer.Option(help="The column of texts. Or give --score.")]
Scores = Annotated[
    list[str] | None,
    typer.Option(help="Any system's scores: one column for two classes, or one each, as in a,b,c."),
]
MissingAtRandom = Annotated[
    bool, typer.Option("--missing-at-random", help="Rows with no label were skipped by chance.")
]
Risk = Annotated[float | None, typer.Option(help="The share of accepted rows that may be wrong.")]
Miss = Annotated[float | None, typer.Option(help="The share of toxic rows that may be published.")]
FalseAlarm = Annotated[
    float | None, typer.Option(help="The share of harmless rows that may be removed.")
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress bars.")]
# Typer's mark for an option that must be given, after one that need not.
_REQUIRED: Any = ...
_IN_DOUBT = 3


def fit(
    file: File,
    text: Text = None,
    label: Label = _REQUIRED,
    out: Annotated[Path, typer.Option(help="The folder to save the classifier in.")] = _REQUIRED,
    score: Scores = None,
    combine: Annotated[bool, typer.Option("--combine", help="Use --score and --text.")] = False,
    also: Annotated[
        list[Path] | None, typer.Option(help="More labelled rows, which only train; repeatable.")
    ] = None,
    encoder: Annotated[str | None, typer.Option(help="Another frozen encoder.")] = None,
    holdout: Annotated[
        bool, typer.Option("--holdout", help="Keep rows aside, for an exact certificate.")
    ] = False,
    model: Annotated[
        str | None, typer.Option(help="A model to fine-tune, or a finished or saved classifier.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(help=f"The uncertainty: {', '.join(method_names())}.")
    ] = None,
    groups: Groups = "",
    positive: Positives = None,
    harmless: Harmless = None,
    no_label: NoLabel = None,
    weight: Weight = None,
    missing_at_random: MissingAtRandom = False,
    scale: ScaleOption = None,
    higher_is: HigherIs = None,
    miss_cost: Annotated[
        float | None, typer.Option(help="How many false alarms a missed toxic row costs.")
    ] = None,
    retrain: Annotated[bool, typer.Option("--retrain", help="Give a model a new head.")] = False,
    label_map: Annotated[
        list[str] | None, typer.Option(help="LABEL=CLASS of a model, or of --score.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="3, or up to 10 for few rows.", min=1)] = None,
    learning_rate: Annotated[float | None, typer.Option(help="By the model's size.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Rows in a step: 32.", min=1)] = None,
    max_length: Annotated[int | None, typer.Option(help="Tokens read at a time: 128.")] = None,
    runtime: Annotated[
        str | None, typer.Option(help="For --model: torch; or onnx or int8, which need no torch.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For the split and the training.", min=0)] = 0,
    device: Device = "auto",
    encoding: Encoding = None,
    sheet: Sheet = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a saved classifier.")] = False,
    quiet: Quiet = False,
) -> None:
    """From labelled texts or scores, fit a classifier that knows when to ask, and its report."""
    scores, names = split_names(",".join(score or [])), split_names(groups)
    if not (text or scores):
        fail("give --text, the column of texts, or --score, that of a system's scores", status=2)
    with explained(status=1), plain_warnings():
        classifier = SelectiveClassifier(
            model,
            encoder=encoder,
            combine=combine,
            holdout=holdout,
            method=method and {n.lower(): n for n in method_names()}.get(method.lower(), method),
            retrain=retrain,
            label_map=name_value_pairs("--label-map", label_map) or None,
            miss_cost=miss_cost,
            epochs=epochs,
            learning_rate=learning_rate,
            batch_size=batch_size,
            max_length=max_length,
            runtime=runtime,
            seed=seed,
            device=device,
            progress=not quiet,
        )
        needed = [*filter(None, [text]), *scores, label]
        tables = [open_table(file, [*needed, *filter(None, [weight]), *names], encoding, sheet)]
        lines = fit_file(
            classifier,
            tables + [open_table(path, needed, encoding, None) for path in also or []],
            out,
            Meanings.of(positive, harmless, no_label),
            text=text,
            label=label,
            scores=scores,
            groups=names,
            weight=weight,
            scale=scale,
            higher_is=higher_is,
            missing_at_random=missing_at_random,
            force=force,
            announce=say,
        )
    say("\n".join([*lines, f"Saved in {out}. {out / REPORT} shows other settings."]))


def triage(
    folder: Annotated[Path, typer.Argument(help="A classifier that huq fit saved.")],
    file: File,
    text: Text = None,
    out: Annotated[
        Path, typer.Option(help="The file to write; its ending sets the format.")
    ] = _REQUIRED,
    miss: Miss = None,
    false_alarm: FalseAlarm = None,
    risk: Risk = None,
    review: Annotated[float | None, typer.Option(help="Or review this share, as in 0.10.")] = None,
    delta: Annotated[float, typer.Option(help="The chance that a promise fails.")] = 0.05,
    each_group: Annotated[
        bool, typer.Option("--each-group", help="Keep the promises within every group of fit.")
    ] = False,
    predicted_class: Annotated[
        str | None, typer.Option("--class", help="With a promise: accept only this prediction.")
    ] = None,
    empirical: Annotated[
        bool, typer.Option("--empirical", help="Use the promise's threshold with no promise.")
    ] = False,
    spot_check: Annotated[
        str | None, typer.Option(help="Accepted rows to label: auto, or a share such as 0.05.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="To repeat the spot checks.", min=0)] = None,
    score: Scores = None,
    scale: ScaleOption = None,
    positive: Positives = None,
    exact_text: Annotated[bool, typer.Option("--exact-text", help="No formula guard.")] = False,
    device: Device = "auto",
    encoding: Encoding = None,
    sheet: Sheet = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file to write.")] = False,
    quiet: Quiet = False,
) -> None:
    """Say of every row of a file whether to publish, remove or review it."""
    if ((risk, miss, false_alarm) == (None, None, None)) == (review is None):
        fail("give either a promise (--miss, --false-alarm, --risk) or --review", status=2)
    try:
        share = spot_check and ("auto" if spot_check.lower() == "auto" else as_number(spot_check))
    except ValueError:
        fail(f"--spot-check takes auto or a share such as 0.05, got {spot_check!r}", status=2)
    scores = split_names(",".join(score or []))
    with explained(status=1), plain_warnings():
        require_other_file(out, [folder / name for name in OWN_FILES])
        classifier = SelectiveClassifier.load(folder, device=device)
        table = open_table(file, needed_columns(classifier.fitted_, text, scores), encoding, sheet)
        rule = classifier.rule(
            risk=risk,
            miss=miss,
            false_alarm=false_alarm,
            review=review,
            delta=delta,
            predicted_class=predicted_class,
            each_group=each_group,
            positive=positive,
            empirical=empirical,
        )
        work = Triage(classifier.fitted_, rule, classifier.shift_check(rule), share, seed)
        columns: dict[str, Any] = {"text": text, "scores": scores, "scale": scale}
        writing: dict[str, Any] = {"force": force, "exact_text": exact_text, "progress": not quiet}
        say("\n".join(triage_file(work, table, out, **columns, **writing)))
    if work.doubted.any():
        raise typer.Exit(_IN_DOUBT)


def check(
    files: Annotated[list[Path], typer.Argument(help="Files of huq triage, with labels added.")],
    label: Label = _REQUIRED,
    miss: Miss = None,
    false_alarm: FalseAlarm = None,
    risk: Risk = None,
    delta: Annotated[float | None, typer.Option(help="The chance of a wrong interval.")] = None,
    positive: Positives = None,
    harmless: Harmless = None,
    no_label: NoLabel = None,
    weight: Weight = None,
    missing_at_random: MissingAtRandom = False,
    as_json: AsJson = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Say whether the files' promises held, from the labelled review queue and spot checks."""
    with explained(status=1), plain_warnings():
        if len({file.resolve() for file in files}) < len(files):
            raise ValueError("a file is given twice, and its rows would count twice")
        found = check_files(
            [open_table(file, [label, *filter(None, [weight])], encoding, sheet) for file in files],
            Meanings.of(positive, harmless, no_label),
            label=label,
            weight=weight,
            missing_at_random=missing_at_random,
            risk=risk,
            miss=miss,
            false_alarm=false_alarm,
            delta=delta,
        )
    say(json.dumps(found.as_dict(), indent=1) if as_json else found.explain())
