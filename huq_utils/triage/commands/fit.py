"""``huq fit``: from files of labelled rows to a saved classifier with its report."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.data.user_files.reading import UserTable
from huq_utils.triage import storage
from huq_utils.triage.classifier import SelectiveClassifier
from huq_utils.triage.fitted import saved_calibration
from huq_utils.triage.labels import Meanings
from huq_utils.triage.migration import read_migrated
from huq_utils.triage.reports.fit import FitReport, describe_reach
from huq_utils.triage.reports.messages import noting_warnings
from huq_utils.triage.sources import source_for
from huq_utils.triage.tables.rows import FileRows, read_rows


def fit_file(
    classifier: SelectiveClassifier,
    tables: Sequence[UserTable],
    out: Path,
    said: Meanings,
    *,
    text: str | None = None,
    label: str,
    scores: Sequence[str] = (),
    groups: Sequence[str] = (),
    weight: str | None = None,
    force: bool = False,
    announce: Callable[[str], object],
    **options: Any,
) -> list[str]:
    """Fit and save the classifier with its report, and return what the report says first.

    The first of ``tables`` is the random sample, and any others only train. ``options`` go to the
    classifier's ``fit``.
    """
    files = source_for(classifier, texts=bool(text), scores=bool(scores)).file_names
    storage.check_destination(out, [storage.ARRAYS, storage.REPORT, *files], force=force)
    columns: dict[str, Any] = {"label": label, "text": text, "scores": scores}
    with noting_warnings() as cautions:
        rows = read_rows(tables[0], groups=groups, weight=weight, **columns)
        rows.require_fair_sample()
        parts = [rows, *(_training_rows(read_rows(table, **columns)) for table in tables[1:])]
        owners = np.repeat(range(len(parts)), [len(part.numbers) for part in parts])

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(part, name) for part in parts])

        def where(row: int) -> str:
            return parts[owners[row]].where(row - int(np.searchsorted(owners, owners[row])))

        if text and scores and not (classifier.combine or classifier.model):
            announce("The texts only show repeats. To learn from them as well, add --combine.")
        stored = rows.decisions.meanings if rows.decisions else Meanings()
        meanings = said.before(stored)
        classifier.fit(
            pd.Series(joined("texts"), name=text, dtype=object) if text else None,
            pd.Series(joined("labels"), name=label, dtype=object),
            scores=pd.DataFrame(joined("scores"), columns=list(scores)) if scores else None,
            positive=list(meanings.toxic),
            harmless=list(meanings.harmless),
            no_label=list(meanings.no_label),
            groups=rows.groups.reset_index(drop=True).reindex(range(len(owners)), fill_value=False),
            weights=None if rows.weights is None else np.resize(rows.weights, len(owners)),
            train_only=owners > 0,
            where=where,
            announce=announce,
            **options,
        )
    if groups and classifier.positive_ is None:
        warnings.warn("Name the toxic class with --positive to get AUCs by identity.", stacklevel=2)
    skipped = rows.skipped_with(
        ~np.isin(range(len(rows.numbers)), classifier.fitted_.rows["no_label"])
    )
    report = FitReport(classifier.fitted_, str(skipped or ""), out, cautions)
    if storage.is_saved(out):
        old = read_migrated(out)
        announce(
            f"The old classifier: {describe_reach(saved_calibration(old), old.facts['positive'])}"
        )
        announce(
            f"The new classifier: {describe_reach(classifier.calibration_, classifier.positive_)}"
        )
    page = report.html(f"Classifier fitted on {tables[0].path.name}")
    classifier.save(out, force=force, report=page, notes={"rows_left_out": skipped.as_dict()})
    return report.for_terminal()


def _training_rows(rows: FileRows) -> FileRows:
    """Without weights, only the review queue of a decisions file is known to have been seen."""
    made, labelled = rows.decisions, pd.notna(rows.labels)
    return rows.take(labelled & ~made.accepted if made and rows.weights is None else labelled)
