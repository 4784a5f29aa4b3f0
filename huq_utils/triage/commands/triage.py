"""``huq triage``: from a file of new rows to the same file with decisions."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from huq_utils.data.user_files.cells import as_score, as_text, name_key
from huq_utils.data.user_files.reading import Chunk, UserTable
from huq_utils.data.user_files.writing import check_writable
from huq_utils.files import scratch_beside
from huq_utils.metrics.certificate import WORDS
from huq_utils.metrics.spot_checks import detectable_rates
from huq_utils.triage.deciding import Triage
from huq_utils.triage.fitted import Fitted
from huq_utils.triage.sample import Inputs
from huq_utils.triage.tables.decisions import write_decisions


def needed_columns(fitted: Fitted, text: str | None, scores: Sequence[str]) -> list[str]:
    """The columns that a file must have. By default they are those of the fit."""
    text = text or (fitted.text_column if fitted.source.reads_texts else None)
    return list(filter(None, [text, *(scores or fitted.source.score_names)]))


def triage_file(
    work: Triage,
    table: UserTable,
    out: Path,
    *,
    text: str | None,
    scores: Sequence[str],
    scale: str | None,
    exact_text: bool,
    force: bool,
    quiet: bool,
) -> list[str]:
    """Write every row with its decision, and return what there is to say of them.

    A shift is known only after the last row, so what was found waits on disk until then.
    """
    text, scores = _columns(work.fitted, table, text, scores)

    def inputs(chunk: Chunk) -> Inputs:
        columns = {name: table.values(chunk, name, as_score) for name in scores}
        return Inputs.of(
            table.values(chunk, text, as_text) if text else None,
            pd.DataFrame(columns) if scores else None,
            lambda row: f"{table.unit} {chunk.numbers[row]} of {table.path}",
            scale,
        )

    nothing = work.read(inputs(Chunk([], [])))
    example = work.decide(nothing)
    check_writable(out, table, n_added=example.shape[1] + exact_text, force=force)
    counts = Counter[Any]()

    def decided(spool: IO[bytes]) -> Iterator[pd.DataFrame]:
        end = spool.tell()
        spool.seek(0)
        while spool.tell() < end:
            rows = work.decide({name: np.load(spool) for name in nothing})
            for name in {"decision", "flag"} | ({"action"} & set(rows)):
                counts.update({(name, k): n for k, n in rows[name].value_counts().items()})
            if "weight" in rows:
                counts["weight", "accept"] += rows["weight"][rows["decision"] == "accept"].count()
            yield rows

    bar = tqdm(total=table.n_rows, unit=" rows", desc="triage", disable=quiet)
    with scratch_beside(out) as scratch, scratch.open("w+b") as spool, bar:
        for chunk in table.chunks():
            for column in work.read(inputs(chunk)).values():
                np.save(spool, column)
            bar.update(len(chunk.rows))
        work.settle()
        names = write_decisions(out, table, decided(spool), example, exact_text, force)
    if names[0] != example.columns[0]:
        warnings.warn(f"Some names were taken, so the new columns are {names}.", stacklevel=2)
    return [work.rule.description, *_summary(work, counts, out)]


def _columns(
    fitted: Fitted, table: UserTable, text: str | None, scores: Sequence[str]
) -> tuple[str | None, Sequence[str]]:
    """Another column is refused if the file also has the fitted one."""
    source, usual = fitted.source, fitted.text_column
    texts = [usual] if usual and source.reads_texts else []
    asked = {"--score": (scores, source.score_names), "--text": ([text], texts)}
    for option, (given, names) in asked.items():
        other = set(map(name_key, filter(None, given))) - set(map(name_key, names))
        if other and names and all(table.has(name) for name in names):
            raise ValueError(
                f"the classifier was fitted on the column {', '.join(map(repr, names))}, which "
                f"{table.path} also has. Leave out {option}, or fit a classifier on the other one."
            )
    return text or (usual if usual and table.has(usual) else None), scores or source.score_names


def _summary(work: Triage, counts: Counter[Any], out: Path) -> Iterator[str]:
    done = f"{counts['decision', 'accept']:,} accepted"
    if work.rule.toxic:
        done = ", ".join(f"{counts['action', name]:,} to {name}" for name in ("publish", "remove"))
    queue = counts["decision", "review"]
    flags = ", ".join(f"{n:,} {name}" for (of, name), n in counts.items() if of == "flag" and name)
    yield (
        f"Wrote {work.n_rows:,} row{'s' * (work.n_rows != 1)} to {out}: {done} and {queue:,} for "
        f"review ({queue / work.n_rows:.1%})." + f" Flagged: {flags}." * bool(flags)
    )
    if not work.spot_check:
        return
    said = f"{counts['weight', 'accept']:,} accepted rows are spot checks"
    if (promises := work.rule.promises) and counts["decision", "accept"]:
        rates = detectable_rates(promises, work.share, **work.sizes())
        if shown := [f"a {WORDS[n][0]} of {r:.1%}" for n, r in rates.items() if not math.isnan(r)]:
            said += f". They have an 80% chance of exposing {' or '.join(shown)}"
        if hidden := [WORDS[name][0] for name, rate in rates.items() if math.isnan(rate)]:
            said += f". They are too few to expose a broken promise on the {' or '.join(hidden)}"
    yield f"{said}. Label every row that has a weight, and then run huq check on the file."
