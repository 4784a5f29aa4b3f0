"""``huq fit``: from files of labelled rows to a saved classifier with its report."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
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
from huq_utils.triage.tables.rows import Columns, FileRows, read_rows


def fit_file(
    classifier: SelectiveClassifier,
    tables: Sequence[UserTable],
    columns: Columns,
    said: Meanings,
    out: Path,
    announce: Callable[[str], object],
    *,
    force: bool,
    **options: Any,
) -> list[str]:
    """Fit and save the classifier with its report, and return what the report says first.

    The first of ``tables`` is the random sample, and any others only train. ``options`` go to the
    classifier's ``fit``.
    """
    label, text, scores, groups, _ = columns
    files = source_for(classifier, texts=bool(text), scores=bool(scores)).file_names
    storage.check_destination(out, [storage.ARRAYS, storage.REPORT, *files], force=force)
    with noting_warnings() as cautions:
        rows = read_rows(tables[0], columns).scored()
        rows.require_fair_sample()
        parts = [rows, *(_training_rows(read_rows(t, columns.to_train())) for t in tables[1:])]
        owners = np.repeat(range(len(parts)), [len(part.numbers) for part in parts])

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(part, name) for part in parts])

        def where(row: int) -> str:
            return parts[owners[row]].where(row - int(np.searchsorted(owners, owners[row])))

        if text and scores and not (classifier.combine or classifier.model):
            announce("The texts only show repeats. To learn from them as well, add --combine.")
        meanings = said.before(rows.decisions.meanings) if rows.decisions else said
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
    unlabelled = np.isin(range(len(rows.numbers)), classifier.rows_["no_label"])
    skipped = rows.skipped_with(~unlabelled)
    left_out = skipped if options["missing_at_random"] else rows.skipped
    report = FitReport(classifier.fitted_, str(left_out or ""), out, cautions)
    with suppress(storage.SavedClassifierError):  # there is none, or it is being mended
        old, new = read_migrated(out), (classifier.calibration_, classifier.positive_)
        reach = describe_reach(saved_calibration(old), old.facts["positive"])
        announce(f"The old classifier: {reach}\nThe new classifier: {describe_reach(*new)}")
    page = report.html(f"Classifier fitted on {tables[0].path.name}")
    classifier.save(out, force=force, report=page, notes={"rows_left_out": skipped.as_dict()})
    return report.for_terminal()


def _training_rows(rows: FileRows) -> FileRows:
    """Without weights, only the review queue of a decisions file is known to have been seen."""
    made, labelled = rows.decisions, pd.notna(rows.labels)
    seen = labelled & ~made.accepted if made and rows.weights is None else labelled
    return rows.take(seen).scored()
