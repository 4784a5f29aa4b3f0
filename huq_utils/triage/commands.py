"""``huq fit`` and ``huq triage``: from files to files."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from tqdm.auto import tqdm

from huq_utils.data.user_files import (
    UserTable,
    as_text,
    check_writable,
    label_key,
    write_table,
)
from huq_utils.files import require_writable
from huq_utils.triage import storage
from huq_utils.triage.audit import Audit
from huq_utils.triage.audit_command import audit_file
from huq_utils.triage.classifier import SelectiveClassifier
from huq_utils.triage.columns import as_label, identity_flag, require_label, shares_as_classes
from huq_utils.triage.report import render_report
from huq_utils.triage.rule import Rule

__all__ = ["audit_file", "fit_file", "triage_file"]

# A chunk ends at either of these, so that memory depends neither on the file nor on its texts.
_CHUNK_ROWS, _CHUNK_CHARACTERS = 4096, 2_000_000


def fit_file(
    classifier: SelectiveClassifier,
    table: UserTable,
    out: Path,
    *,
    text: str,
    label: str,
    groups: Sequence[str] = (),
    positive: str | None = None,
    force: bool = False,
) -> dict[str, str]:
    """Fit and save the classifier with its report, and return the facts that open the report."""
    storage.check_destination(out, force=force)
    require_writable(out)
    identities = [(name, identity_flag) for name in groups]
    numbers, texts, labels, *flags = table.read((text, as_text), (label, as_label), *identities)
    labels = shares_as_classes(labels)
    if positive is not None:
        require_label(positive, labels)
    classifier.fit(texts, labels, where=lambda row: f"{table.unit} {numbers[row]} of {table.path}")

    held, rows = classifier.calibration_, classifier.rows_
    toxic = _toxic_class(classifier, positive)
    audit = Audit.of(
        (held["label"] != held["prediction"]).to_numpy(),
        {classifier.method: held["uncertainty"].to_numpy(), "SR": held["SR"].to_numpy()},
        pd.DataFrame(dict(zip(groups, flags, strict=True))).iloc[rows["calibrate"]]
        if groups
        else None,
        toxicity=None if toxic is None else (held["label"] == toxic, held[f"p_{toxic}"]),
    )
    if groups and toxic is None:
        warnings.warn("Name the toxic class with --positive to get AUCs by identity.", stacklevel=2)
    repeats = table.n_rows - sum(map(len, rows.values()))
    facts = {
        "Model": f"{classifier.model}, {'as it is' if classifier.finished_ else 'fine-tuned'}",
        "Classes": ", ".join(map(as_text, classifier.classes_)),
        "Score": classifier.method,
        "Rows": ", ".join(f"{len(chosen):,} to {part}" for part, chosen in rows.items())
        + f"; {repeats:,} more repeat a text of the last two parts" * bool(repeats),
        "Accuracy": f"{1 - audit.errors.mean():.1%} on the calibration rows",
    }
    title = f"Classifier fitted on {table.path.name}"
    classifier.save(
        out, force=force, report=render_report(audit, title=title, facts=facts, certify=True)
    )
    return facts


def triage_file(
    classifier: SelectiveClassifier,
    table: UserTable,
    out: Path,
    rule: Rule,
    *,
    text: str,
    exact_text: bool = False,
    progress: bool = True,
) -> Counter[str]:
    """Write every row with its decision, and return how often each decision and flag was given."""
    check_writable(out, table)
    position, counts = table.position(text), Counter[str]()
    example = classifier.predict([""], rule)
    types = {
        name: pa.float64() if example[name].dtype == float else pa.string() for name in example
    }

    def decided() -> Iterator[list[list[Any]]]:
        with tqdm(total=table.n_rows, unit=" rows", desc="triage", disable=not progress) as bar:
            for rows in _chunks(table):
                found = classifier.predict([row[position] for row in rows], rule)
                counts.update([*found["decision"], *filter(None, found["flag"])])
                added = found.astype(object).to_numpy().tolist()
                yield [row + more for row, more in zip(rows, added, strict=True)]
                bar.update(len(rows))

    names = write_table(out, table, pa.schema(types), decided(), exact_text=exact_text)
    if names != list(types):
        warnings.warn(f"Some names were taken, so the new columns are {names}.", stacklevel=2)
    return counts


def _chunks(table: UserTable) -> Iterator[list[list[Any]]]:
    rows, size = [], 0
    for _, cells in table:
        rows.append(cells)
        size += sum(len(cell) if isinstance(cell, str) else 8 for cell in cells)
        if len(rows) == _CHUNK_ROWS or size > _CHUNK_CHARACTERS:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows


def _toxic_class(classifier: SelectiveClassifier, positive: str | None) -> int | None:
    if positive is not None:
        return classifier.class_number(positive)
    keys = list(map(label_key, classifier.classes_))
    usual = [key for key in keys if key in ("1", "true", "yes", "toxic")]
    return keys.index(usual[0]) if len(keys) == 2 and len(usual) == 1 else None
