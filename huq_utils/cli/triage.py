"""``huq fit``, ``huq triage`` and ``huq check``."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from huq_utils.cli.shared import (
    Device,
    Encoding,
    File,
    Groups,
    Label,
    Positives,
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
from huq_utils.files import require_other_file
from huq_utils.triage import commands
from huq_utils.triage.checking import check_file
from huq_utils.triage.classifier import DEFAULT_METHOD, DEFAULT_MODEL, SelectiveClassifier
from huq_utils.triage.label_column import TOXIC
from huq_utils.triage.rule import FLAGS
from huq_utils.triage.scales import Scale
from huq_utils.triage.storage import OWN_FILES, REPORT
from huq_utils.uncertainty.registry import method_names

Text = Annotated[str | None, typer.Option(help="The column of texts. Or give --score.")]
Scores = Annotated[
    list[str] | None,
    typer.Option(help="Any system's scores: one column for two classes, or one each, as in a,b,c."),
]
ScaleOption = Annotated[
    Scale | None, typer.Option(help="The scale of the scores; by default it is found from them.")
]
MissingAtRandom = Annotated[
    bool, typer.Option("--missing-at-random", help="Rows with no label were skipped by chance.")
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress bars.")]
# Typer's mark for an option that must be given, after one that need not.
_REQUIRED: Any = ...


def fit(
    file: File,
    text: Text = None,
    label: Label = _REQUIRED,
    out: Annotated[Path, typer.Option(help="The folder to save the classifier in.")] = _REQUIRED,
    model: Annotated[
        str, typer.Option(help="A Hugging Face name or folder, or a saved classifier.")
    ] = DEFAULT_MODEL,
    method: Annotated[
        str, typer.Option(help=f"The uncertainty: {', '.join(method_names())}.")
    ] = DEFAULT_METHOD,
    groups: Groups = "",
    positive: Positives = None,
    weight: Weight = None,
    missing_at_random: MissingAtRandom = False,
    miss_cost: Annotated[
        float | None, typer.Option(help="How many wrong blocks a missed toxic row costs.")
    ] = None,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Give a classifier a new head.")
    ] = False,
    label_map: Annotated[
        list[str] | None, typer.Option(help="LABEL=CLASS of a model, or of --score.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="3, or up to 10 for few rows.", min=1)] = None,
    learning_rate: Annotated[float | None, typer.Option(help="By the model's size.")] = None,
    batch_size: Annotated[int, typer.Option(help="Rows in a training step.", min=1)] = 32,
    max_length: Annotated[
        int | None, typer.Option(help="Tokens read at a time: 128, or a saved classifier's.")
    ] = None,
    runtime: Annotated[
        str | None, typer.Option(help="torch; or onnx or the quicker int8, which need no torch.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For the split and the training.", min=0)] = 0,
    device: Device = "auto",
    encoding: Encoding = None,
    sheet: Sheet = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a saved classifier.")] = False,
    quiet: Quiet = False,
    score: Scores = None,
    scale: ScaleOption = None,
) -> None:
    """From labelled texts or scores, fit a classifier that knows when to ask, and its report."""
    scores = split_names(",".join(score or []))
    if not (text or scores):
        fail("give --text, the column of texts, or --score, that of a system's scores", status=2)
    with explained(status=1), plain_warnings():
        classifier = SelectiveClassifier(
            model,
            method={name.lower(): name for name in method_names()}.get(method.lower(), method),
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
        names = split_names(groups)
        table = open_table(
            file, [*filter(None, [text, weight]), *scores, label, *names], encoding, sheet
        )
        facts = commands.fit_file(
            classifier,
            table,
            out,
            text=text,
            label=label,
            scores=scores,
            groups=names,
            weight=weight,
            positive=positive or [],
            scale=scale,
            missing_at_random=missing_at_random,
            force=force,
            announce=say,
        )
    for name, value in facts.items():
        say(f"{name}: {value}")
    say(f"Saved in {out}. {out / REPORT} shows what other settings would give.")
    if classifier.network_ is not None and classifier.network_.runtime == "torch":
        say(
            "For quicker decisions on a CPU, with no torch and at little cost in accuracy, fit "
            f"with --runtime int8. Giving {out} as --model then saves the training."
        )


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
    scale: ScaleOption = None,
    miss: Annotated[
        float | None, typer.Option(help="Certify the share of toxic rows let through, as in 0.05.")
    ] = None,
    each_group: Annotated[
        bool, typer.Option("--each-group", help="Keep the promise within every group of fit.")
    ] = False,
    positive: Positives = None,
    empirical: Annotated[
        bool, typer.Option("--empirical", help="Use the promise's threshold with no promise.")
    ] = False,
    spot_check: Annotated[
        float | None, typer.Option(help="Pick this share of accepted rows to label, as in 0.02.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For the spot checks.", min=0)] = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace the file to write.")] = False,
) -> None:
    """Add a prediction, and accept or review, to every row of a file."""
    if (risk is None and miss is None) == (review is None):
        fail("give either --risk or --miss, for a guarantee, or --review, for a budget", status=2)
    scores = split_names(",".join(score or []))
    with explained(status=1), plain_warnings():
        require_other_file(out, [folder / name for name in OWN_FILES])
        classifier = SelectiveClassifier.load(folder, device=device)
        usual = classifier.columns_.names if classifier.columns_ else [classifier.text_column_]
        needed = [text, *(scores or (usual if classifier.columns_ or not text else []))]
        table = open_table(file, list(filter(None, needed)), encoding, sheet)
        text, scores = commands.triage_columns(classifier, table, text, scores)
        # Several toxic labels that were given to fit have become one class.
        merged = len(positive or []) > 1 and len(classifier.classes_) == 2
        rule = classifier.rule(
            risk=risk,
            miss=miss,
            review=review,
            delta=delta,
            predicted_class=predicted_class,
            each_group=each_group,
            positive=TOXIC if merged else positive or None,
            empirical=empirical,
        )
        counts = commands.triage_file(
            classifier,
            table,
            out,
            rule,
            text=text,
            scores=scores,
            scale=scale,
            spot_check=spot_check,
            seed=seed,
            force=force,
            exact_text=exact_text,
            progress=not quiet,
        )
    say(rule.description)
    flags = ", ".join(f"{counts[flag]:,} {flag}" for flag in FLAGS if counts[flag])
    say(
        f"Wrote {table.n_rows:,} rows to {out}: {counts['accept']:,} accepted and "
        f"{counts['review']:,} for review ({counts['review'] / table.n_rows:.1%})."
        + (f" Flagged: {flags}." if flags else "")
    )
    if spot_check:
        say(
            f"{counts['spot check']:,} accepted rows are spot checks. Label every row that has a "
            "weight, and then run huq check on the file."
        )


def check(
    file: Annotated[Path, typer.Argument(help="A file that huq triage wrote, with labels added.")],
    label: Label = _REQUIRED,
    risk: Annotated[float | None, typer.Option(help="The error rate that was promised.")] = None,
    miss: Annotated[float | None, typer.Option(help="The miss rate that was promised.")] = None,
    delta: Annotated[float, typer.Option(help="The chance that an interval is wrong.")] = 0.05,
    positive: Positives = None,
    weight: Weight = None,
    missing_at_random: MissingAtRandom = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Say whether a promise held, from the labels of the review queue and the spot checks."""
    if risk is None and miss is None:
        fail("give the promise to check: --risk, --miss or both", status=2)
    with explained(status=1), plain_warnings():
        found = check_file(
            open_table(file, [label, *filter(None, [weight])], encoding, sheet),
            label=label,
            weight=weight,
            positive=positive or [],
            missing_at_random=missing_at_random,
            risk=risk,
            miss=miss,
            delta=delta,
        )
    say(json.dumps(found.as_dict(), indent=1) if as_json else found.explain())
