"""``huq triage``: from a file of new rows to the same file with decisions."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from huq_utils.data.user_files.cells import as_score, as_text, name_key
from huq_utils.data.user_files.reading import Chunk, UserTable
from huq_utils.data.user_files.writing import check_writable
from huq_utils.files import require_new, scratch_beside
from huq_utils.metrics.certificate import WORDS
from huq_utils.metrics.spot_checks import detectable_rates
from huq_utils.triage.deciding import Triage
from huq_utils.triage.fitted import Fitted
from huq_utils.triage.sample import Inputs
from huq_utils.triage.sources.base import FLAGS
from huq_utils.triage.tables.decisions import write_decisions


def needed_columns(fitted: Fitted, text: str | None, scores: Sequence[str]) -> list[str]:
    """The columns that a file must have. By default they are those of the fit."""
    text = text or (fitted.text_column if fitted.source.reads_texts else None)
    return list(filter(None, [text, *(scores or fitted.source.score_names)]))


def triage_file(
    triage: Triage,
    table: UserTable,
    out: Path,
    *,
    text: str | None = None,
    scores: Sequence[str] = (),
    scale: str | None = None,
    progress: bool = True,
    **options: bool,
) -> list[str]:
    """Write every row with its decision, and return what there is to say of them.

    A shift is known only after the last row, so what was found waits on disk until then.
    ``options`` go to ``write_decisions``.
    """
    text, scores = _columns(triage.fitted, table, text, scores)

    def inputs(chunk: Chunk) -> Inputs:
        columns = {name: table.values(chunk, name, as_score) for name in scores}
        return Inputs.of(
            table.values(chunk, text, as_text) if text else None,
            pd.DataFrame(columns) if scores else None,
            lambda row: f"{table.unit} {chunk.numbers[row]} of {table.path}",
            scale,
        )

    nothing = triage.read(inputs(Chunk([], [])))
    example = triage.decide(nothing)
    check_writable(out, table, n_added=example.shape[1] + options["exact_text"])
    require_new(out, force=options["force"])
    counts = Counter[Any]()

    def decided(spool: Any, n_chunks: int) -> Iterator[pd.DataFrame]:
        spool.seek(0)
        for _ in range(n_chunks):
            rows = triage.decide({name: np.load(spool) for name in nothing})
            for name in {"decision", "flag"} | ({"action"} & set(rows)):
                counts.update({(name, k): n for k, n in rows[name].value_counts().items()})
            if "weight" in rows:
                counts["spot checks"] += rows["weight"][rows["decision"] == "accept"].count()
            yield rows

    bar = tqdm(total=table.n_rows, unit=" rows", desc="triage", disable=not progress)
    with scratch_beside(out) as scratch, scratch.open("w+b") as spool, bar:
        n_chunks = 0
        for n_chunks, chunk in enumerate(table.chunks(), 1):  # noqa: B007
            for column in triage.read(inputs(chunk)).values():
                np.save(spool, column)
            bar.update(len(chunk.rows))
        triage.settle()
        names = write_decisions(out, table, decided(spool, n_chunks), example, **options)
    if names[0] != example.columns[0]:
        warnings.warn(f"Some names were taken, so the new columns are {names}.", stacklevel=2)
    return [triage.rule.description, *_summary(triage, counts, out)]


def _columns(
    fitted: Fitted, table: UserTable, text: str | None, scores: Sequence[str]
) -> tuple[str | None, list[str]]:
    """Another column is refused if the file also has the fitted one."""
    source, usual = fitted.source, fitted.text_column
    texts = [usual] if usual and source.reads_texts else []
    for option, given, names in [
        ("--score", scores, source.score_names),
        ("--text", [text], texts),
    ]:
        other = set(map(name_key, filter(None, given))) - set(map(name_key, names))
        if other and names and all(table.has(name) for name in names):
            raise ValueError(
                f"the classifier was fitted on the column {', '.join(map(repr, names))}, which "
                f"{table.path} also has. Leave out {option}, or fit a classifier on the other one."
            )
    return text or (usual if usual and table.has(usual) else None), [
        *(scores or source.score_names)
    ]


def _summary(triage: Triage, counts: Counter[Any], out: Path) -> Iterator[str]:
    done = f"{counts['decision', 'accept']:,} accepted"
    if triage.rule.toxic:
        done = (
            f"{counts['action', 'publish']:,} to publish, {counts['action', 'remove']:,} to remove"
        )
    queue = counts["decision", "review"]
    flags = ", ".join(f"{counts['flag', flag]:,} {flag}" for flag in FLAGS if counts["flag", flag])
    yield (
        f"Wrote {triage.n_rows:,} rows to {out}: {done} and {queue:,} for review "
        f"({queue / triage.n_rows:.1%})." + f" Flagged: {flags}." * bool(flags)
    )
    if not triage.spot_check:
        return
    said = f"{counts['spot checks']:,} accepted rows are spot checks"
    if (promises := triage.rule.promises) and counts["decision", "accept"]:
        rates = detectable_rates(promises, triage.share, **triage.sizes())
        shown = [
            f"no {WORDS[name][0]}" if math.isnan(rate) else f"a {WORDS[name][0]} of {rate:.1%}"
            for name, rate in rates.items()
        ]
        said += f". Four times in five, so many would expose {' or '.join(shown)}"
    yield f"{said}. Label every row that has a weight, and then run huq check on the file."
