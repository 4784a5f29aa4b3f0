"""``huq fit`` and ``huq triage``: from files to files."""

import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from tqdm.auto import tqdm

from huq_utils.data.user_files.cells import as_score, as_text, label_key, name_key
from huq_utils.data.user_files.reading import Chunk, UserTable
from huq_utils.data.user_files.writing import check_writable, write_table
from huq_utils.files import require_new
from huq_utils.triage import storage
from huq_utils.triage.audit import noting_warnings
from huq_utils.triage.classifier import SelectiveClassifier
from huq_utils.triage.earlier_triage import added_columns, require_fair_sample
from huq_utils.triage.file_rows import read_labelled
from huq_utils.triage.fit_report import FitReport
from huq_utils.triage.label_column import HARMLESS
from huq_utils.triage.rule import Rule


def fit_file(
    classifier: SelectiveClassifier,
    table: UserTable,
    out: Path,
    *,
    text: str | None = None,
    label: str,
    scores: Sequence[str] = (),
    groups: Sequence[str] = (),
    weight: str | None = None,
    positive: Sequence[str] = (),
    force: bool = False,
    **options: Any,
) -> dict[str, str]:
    """Fit and save the classifier with its report, and return what the report says first.

    ``options`` go to the classifier's ``fit``.
    """
    storage.check_destination(out, force=force, with_network=not scores, with_report=True)
    columns: dict[str, Any] = {"text": text, "scores": scores, "groups": groups, "weight": weight}
    rows = read_labelled(table, label=label, positive=positive, keep_unlabelled=True, **columns)
    with noting_warnings() as cautions:
        require_fair_sample(table, rows, added_columns(table))
        labels = rows.labels
        if len(scores) == 1 and positive and len(set(map(label_key, filter(None, labels)))) > 2:
            toxic = rows.toxic()
            labels = [a if not a or b else HARMLESS for a, b in zip(labels, toxic, strict=True)]
        classifier.fit(
            None if text is None else pd.Series(rows.texts, name=text, dtype=object),
            pd.Series(labels, name=label, dtype=object),
            scores=pd.DataFrame(rows.scores, columns=list(scores)) if scores else None,
            positive=rows.positive,
            groups=rows.groups,
            weights=rows.weights,
            where=rows.where_in_file,
            **options,
        )
    if groups and classifier.positive_ is None:
        warnings.warn("Name the toxic class with --positive to get AUCs by identity.", stacklevel=2)
    no_label = [place for place, each in zip(rows.numbers, labels, strict=True) if each is None]
    skipped = replace(rows.skipped, no_label=no_label)
    report = FitReport(classifier, len(rows) - len(no_label), str(skipped or ""), out, cautions)
    page = report.html(f"Classifier fitted on {table.path.name}")
    classifier.save(out, force=force, report=page, notes={"rows_left_out": skipped.as_dict()})
    return report.facts() | {"Result": " ".join(report.summary()), "Next": report.command()}


def triage_columns(
    classifier: SelectiveClassifier, table: UserTable, text: str | None, scores: Sequence[str]
) -> tuple[str | None, list[str]]:
    """The columns of texts and of scores to read. By default they are those of the fit."""
    fitted = classifier.columns_.names if classifier.columns_ else []
    if text is None and (usual := classifier.text_column_):
        text = usual if not fitted or table.has(usual) else None
    option, given, usuals = (
        ("--score", scores, fitted) if fitted else ("--text", [text], [classifier.text_column_])
    )
    names = list(filter(None, usuals))
    other = set(map(name_key, filter(None, given))) - set(map(name_key, names))
    if other and names and all(table.has(name) for name in names):
        raise ValueError(
            f"the classifier was fitted on the column {', '.join(map(repr, names))}, which "
            f"{table.path} also has. Leave out {option}, or fit a classifier on the other column."
        )
    return text, list(scores or fitted)


def triage_file(
    classifier: SelectiveClassifier,
    table: UserTable,
    out: Path,
    rule: Rule,
    *,
    text: str | None = None,
    scores: Sequence[str] = (),
    force: bool = False,
    exact_text: bool = False,
    progress: bool = True,
    **options: Any,
) -> Counter[str]:
    """Write every row with its decision, and return how often each decision and flag was given.

    ``options`` go to ``predict_chunks``. Nothing is written if that refuses the rows; with no
    promise to refuse, a shift gives a warning.
    """
    no_scores = pd.DataFrame(columns=list(scores)) if scores else None
    example = classifier.predict(None if text is None else [], rule, scores=no_scores, **options)
    types = {
        name: pa.float64() if example[name].dtype == float else pa.string() for name in example
    }
    check_writable(out, table, n_added=len(types))
    require_new(out, force=force)
    counts, shift, waiting = Counter[str](), classifier.shift_check(), deque[Chunk]()

    def inputs(chunk: Chunk) -> tuple[list[str] | None, pd.DataFrame | None, Callable[[int], str]]:
        waiting.append(chunk)
        columns = {name: table.values(chunk, name, as_score) for name in scores}
        return (
            None if text is None else table.values(chunk, text, as_text),
            pd.DataFrame(columns) if scores else None,
            lambda row: f"{table.unit} {chunk.numbers[row]} of {table.path}",
        )

    def decided() -> Iterator[list[list[Any]]]:
        stream = classifier.predict_chunks(
            map(inputs, table.chunks()), rule, shift=shift, **options
        )
        with tqdm(total=table.n_rows, unit=" rows", desc="triage", disable=not progress) as bar:
            for found in stream:
                counts.update([*found["decision"].tolist(), *filter(None, found["flag"].tolist())])
                if "weight" in found:
                    counts["spot check"] += found["weight"][found["decision"] == "accept"].count()
                added = found.to_numpy(object, na_value=None).tolist()
                yield [row + more for row, more in zip(waiting.popleft().rows, added, strict=True)]
                bar.update(len(found))
        require_new(out, force=force)

    names = write_table(out, table, pa.schema(types), decided(), exact_text=exact_text)
    if names != list(types):
        warnings.warn(f"Some names were taken, so the new columns are {names}.", stacklevel=2)
    if (found := shift.result()).differs:
        warnings.warn(found.explain(), stacklevel=2)
    return counts
