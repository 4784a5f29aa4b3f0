"""``huq fit``, ``huq triage``, ``huq check`` and ``huq audit``."""

import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, echo

from huq_utils.cli import shared
from huq_utils.cli.shared import explained, fail, name_value_pairs, open_table, say
from huq_utils.data.user_files.cells import as_number
from huq_utils.files import atomic_path, require_other_file, require_writable
from huq_utils.triage.classifier import SelectiveClassifier
from huq_utils.triage.commands.audit import audit_file
from huq_utils.triage.commands.check import check_files
from huq_utils.triage.commands.fit import fit_file
from huq_utils.triage.commands.triage import needed_columns, triage_file
from huq_utils.triage.deciding import Triage
from huq_utils.triage.labels import Meanings
from huq_utils.triage.reports.audit_sentences import caution, for_terminal
from huq_utils.triage.reports.messages import noting_warnings
from huq_utils.triage.reports.page import render_report
from huq_utils.triage.sources.scales import Scale, Side
from huq_utils.triage.storage import OWN_FILES, REPORT
from huq_utils.triage.tables.rows import Columns
from huq_utils.uncertainty.registry import method_names

File = Annotated[Path, Argument(help="CSV, TSV, JSON, Parquet or xlsx.")]
Label = Annotated[str, Option(help="The column of true labels.")]
Text = Annotated[str | None, Option(help="The column of texts.")]
Scores = Annotated[list[str] | None, Option(help="A column of scores, or one for each class: a,b.")]
Groups = Annotated[str, Option(help="Columns that mark identities, as in muslim,female.")]
Weight = Annotated[str | None, Option(help="A column with 1 over each row's chance of a label.")]
Harmless = Annotated[list[str] | None, Option(help="A label that means harmless; repeatable.")]
NoLabel = Annotated[list[str] | None, Option(help="A label that marks a skipped row; repeatable.")]
AtRandom = Annotated[bool, Option("--missing-at-random", help="Labels were left out by chance.")]
ScaleOption = Annotated[Scale | None, Option(help="What kind of number the scores are.")]
HigherIs = Annotated[Side | None, Option(help="What a larger score means.")]
Risk = Annotated[float | None, Option(help="The share of accepted rows that may be wrong.")]
Miss = Annotated[float | None, Option(help="The share of toxic rows that may be published.")]
FalseAlarm = Annotated[float | None, Option(help="The share of harmless rows that may be removed.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress bars.")]
# Typer's mark for an option that must be given, after one that need not.
_REQUIRED: Any = ...
_IN_DOUBT = 3
_METHOD_HELP = f"By default HUQ-MD, or SR for scores alone. One of {', '.join(method_names())}."


def fit(
    file: File,
    text: Text = None,
    label: Label = _REQUIRED,
    out: Annotated[Path, Option(help="The folder to save the classifier in.")] = _REQUIRED,
    score: Scores = None,
    combine: Annotated[bool, Option("--combine", help="Learn from --score and --text.")] = False,
    also: Annotated[list[Path] | None, Option(help="A file that only trains; repeatable.")] = None,
    encoder: Annotated[str | None, Option(help="A frozen encoder other than MiniLM.")] = None,
    holdout: Annotated[bool, Option("--holdout", help="Keep rows aside to certify.")] = False,
    model: Annotated[str | None, Option(help="A Hugging Face name, or a folder.")] = None,
    method: Annotated[str | None, Option(help=_METHOD_HELP)] = None,
    groups: Groups = "",
    positive: shared.Positives = None,
    harmless: Harmless = None,
    no_label: NoLabel = None,
    weight: Weight = None,
    missing_at_random: AtRandom = False,
    scale: ScaleOption = None,
    higher_is: HigherIs = None,
    miss_cost: Annotated[float | None, Option(help="How many false alarms a miss costs.")] = None,
    retrain: Annotated[bool, Option("--retrain", help="Give a model a new head.")] = False,
    label_map: Annotated[list[str] | None, Option(help="LABEL=CLASS of a model or score.")] = None,
    epochs: Annotated[int | None, Option(help="By default 3, or up to 10.", min=1)] = None,
    learning_rate: Annotated[float | None, Option(help="By default 1e-4 or 3e-5.")] = None,
    batch_size: Annotated[int | None, Option(help="By default 32 rows.", min=1)] = None,
    max_length: Annotated[int | None, Option(help="Tokens in a window; by default 128.")] = None,
    runtime: Annotated[str | None, Option(help="By default torch; or onnx or int8.")] = None,
    seed: Annotated[int, Option(help="For the split and the training.", min=0)] = 0,
    device: shared.Device = "auto",
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    force: Annotated[bool, Option("--force", help="Replace a saved classifier.")] = False,
    quiet: Quiet = False,
) -> None:
    """From labelled texts or scores, fit a classifier that knows when to ask, and its report.

    By default, texts go through a frozen encoder. An encoder given as --model is fine-tuned, a
    finished classifier is kept as it is, and a saved one is calibrated again. Without --model,
    --retrain, --epochs, --learning-rate, --batch-size or --runtime fine-tunes MiniLM.
    """
    columns = Columns(label, text, _names(*score or []), _names(groups), weight)
    if not (text or columns.scores):
        fail("give --text, the column of texts, or --score, that of a system's scores", status=2)
    method = method and {name.lower(): name for name in method_names()}.get(method.lower(), method)
    with explained(status=1):
        given = locals() | {"label_map": name_value_pairs("--label-map", label_map) or None}
        classifier = _call(SelectiveClassifier, given, progress=not quiet)
        tables = [open_table(file, columns.names(), encoding, sheet)]
        tables += [open_table(path, columns.to_train().names(), encoding) for path in also or []]
        said = Meanings.of(positive, harmless, no_label)
        options = {"scale": scale, "higher_is": higher_is, "missing_at_random": missing_at_random}
        lines = fit_file(classifier, tables, columns, said, out, say, force=force, **options)
    say("\n".join([*lines, f"Saved in {out}. {out / REPORT} shows other settings."]))


def triage(
    folder: Annotated[Path, Argument(help="A classifier that huq fit saved.")],
    file: File,
    text: Text = None,
    out: Annotated[Path, Option(help="The file to write; its ending sets the format.")] = _REQUIRED,
    miss: Miss = None,
    false_alarm: FalseAlarm = None,
    risk: Risk = None,
    review: Annotated[float | None, Option(help="Or review this share, as in 0.10.")] = None,
    delta: Annotated[float, Option(help="The chance that a promise fails.")] = 0.05,
    each_group: Annotated[bool, Option("--each-group", help="Promise it in every group.")] = False,
    predicted_class: Annotated[str | None, Option("--class", help="The class to accept.")] = None,
    empirical: Annotated[bool, Option("--empirical", help="Decide with no promise.")] = False,
    spot_check: Annotated[str | None, Option(help="Accepted rows to label: auto or 0.05.")] = None,
    seed: Annotated[int | None, Option(help="To repeat the spot checks.", min=0)] = None,
    score: Scores = None,
    scale: ScaleOption = None,
    positive: shared.Positives = None,
    harmless: Harmless = None,
    exact_text: Annotated[bool, Option("--exact-text", help="Leave formulas live.")] = False,
    device: shared.Device = "auto",
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    force: Annotated[bool, Option("--force", help="Replace the file to write.")] = False,
    quiet: Quiet = False,
) -> None:
    """Say of every row of a file whether to publish, remove or review it.

    By default, the columns, the scale and the toxic class are those of the fit. In CSV, a text that
    a spreadsheet would run as a formula gets an apostrophe before it, unless you add --exact-text.
    """
    if ((risk, miss, false_alarm) == (None, None, None)) == (review is None):
        fail("give either a promise (--miss, --false-alarm, --risk) or --review", status=2)
    try:
        share = spot_check and ("auto" if spot_check.lower() == "auto" else as_number(spot_check))
    except ValueError:
        fail(f"--spot-check takes auto or a share such as 0.05, got {spot_check!r}", status=2)
    given, scores = locals(), _names(*score or [])
    with explained(status=1):
        require_other_file(out, [folder / name for name in OWN_FILES])
        classifier = SelectiveClassifier.load(folder, device=device)
        table = open_table(file, needed_columns(classifier.fitted_, text, scores), encoding, sheet)
        rule = _call(classifier.rule, given)
        work = Triage(classifier.fitted_, rule, classifier.shift_check(rule), share, seed)
        say("\n".join(_call(triage_file, given, work=work, table=table, scores=scores)))
    if work.doubted.any():
        raise Exit(_IN_DOUBT)


def check(
    files: Annotated[list[Path], Argument(help="Files of huq triage, with labels added.")],
    label: Label = _REQUIRED,
    miss: Miss = None,
    false_alarm: FalseAlarm = None,
    risk: Risk = None,
    delta: Annotated[float | None, Option(help="The chance of a wrong interval.")] = None,
    positive: shared.Positives = None,
    harmless: Harmless = None,
    no_label: NoLabel = None,
    weight: Weight = None,
    missing_at_random: AtRandom = False,
    as_json: AsJson = False,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
) -> None:
    """Say whether the files' promises held, from the labelled review queue and spot checks."""
    columns, said = Columns(label, weight=weight), Meanings.of(positive, harmless, no_label)
    targets = {"risk": risk, "miss": miss, "false_alarm": false_alarm, "delta": delta}
    with explained(status=1):
        tables = [open_table(file, columns.names(), encoding, sheet) for file in files]
        found = check_files(tables, columns, said, targets, missing_at_random=missing_at_random)
    say(json.dumps(found.as_dict(), indent=1) if as_json else found.explain())


def audit(
    file: File,
    label: Label,
    score: Annotated[str, Option(help="The column of scores; larger is more toxic.")],
    groups: Groups = "",
    text: Annotated[str | None, Option(help="A column to find identity terms in.")] = None,
    uncertainty: Annotated[str | None, Option(help="A column to defer rows by.")] = None,
    positive: shared.Positives = None,
    harmless: Harmless = None,
    no_label: NoLabel = None,
    weight: Weight = None,
    threshold: Annotated[float | None, Option(help="Flag from this score on; often 0.5.")] = None,
    scale: ScaleOption = None,
    higher_is: HigherIs = None,
    review: Annotated[float, Option(help="The share that --uncertainty defers.")] = 0.1,
    min_rows: Annotated[int | None, Option(help="By default 10 of each class.", min=1)] = None,
    resamples: Annotated[int | None, Option(help="By default up to 1,000.", min=0)] = None,
    as_json: AsJson = False,
    html: Annotated[Path | None, Option(help="Write a report to this file.")] = None,
    force: Annotated[bool, Option("--force", help="Replace the file of --html.")] = False,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
) -> None:
    """Measure the errors and the identity bias of any system's scores.

    A group counts in the final score if it has --min-rows toxic rows, and as many harmless ones.
    """
    columns = Columns(label, text, [score, *filter(None, [uncertainty])], _names(groups), weight)
    with explained(status=1), noting_warnings() as cautions:
        if html is not None:
            require_other_file(html, [file])
            require_writable(html, force=force)
        table = open_table(file, columns.names(), encoding, sheet)
        said = Meanings.of(positive, harmless, no_label)
        found = _call(audit_file, locals(), table=table, columns=columns, said=said)
        if html is not None:
            page = render_report(found, f"Audit of {file.name}", found.facts, cautions)
            with atomic_path(html, force=force) as scratch:
                scratch.write_text(page, encoding="utf-8")
    warning = (found.bias and caution(found.bias)) or None
    echo(found.as_json(warning=warning, warnings=cautions) if as_json else for_terminal(found))


def _call(function: Callable[..., Any], options: dict[str, Any], **more: Any) -> Any:
    """Arguments are named like the options, so ``function`` gets those that it has a name for."""
    taken = options.keys() & inspect.signature(function).parameters
    return function(**{name: options[name] for name in taken} | more)


def _names(*texts: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, ",".join(texts).split(",")))))
