"""For "Your own data": running the ``huq`` commands on a reader's files, and simulated weeks."""

import json
import shlex
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from typer.testing import CliRunner

from huq_utils import load_experiment, load_probe, models
from huq_utils.chapters.notebook import report_stand_in, say
from huq_utils.cli import app
from huq_utils.data.same_text import text_key
from huq_utils.data.user_files.cells import as_text, label_key
from huq_utils.data.user_files.reading import UserTable
from huq_utils.triage.file_rows import read_labelled

_WIDTH = 76


def huq(
    *words: object, may_fail: bool = False, paragraphs: int | None = None, lines: int | None = None
) -> bool:
    """Run a command, show it with its answer, and say if it worked.

    ``paragraphs`` or ``lines`` shows only so many of the answer.
    It runs in this process, which loads torch only once. Raises ``RuntimeError`` if it fails,
    unless it ``may_fail``.
    """
    given = list(map(str, words))
    quiet = ["--quiet"] * (given[0] in ("fit", "triage"))
    done = CliRunner().invoke(app, given + quiet, catch_exceptions=False)
    if done.exit_code and not may_fail:
        raise RuntimeError(done.output)
    command = ["$ huq"]
    for word in map(shlex.quote, given):
        if word.startswith("--") and len(command[-1]) > _WIDTH - 26:
            command.append(" ")
        command[-1] += f" {word}"
    said = done.output.strip()
    if paragraphs is not None:
        said = "\n\n".join(" ".join(part.split()) for part in said.split("\n\n")[:paragraphs])
    answer = [
        textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        for line in said.splitlines()[:lines]
    ]
    say("\n".join(["````console", " \\\n".join(command), *answer, "````"]))
    return done.exit_code == 0


def verdict(*words: object) -> str:
    """Show ``huq check`` with these words, and return its verdict."""
    huq("check", *words)
    done = CliRunner().invoke(app, ["check", *map(str, words), "--json"], catch_exceptions=False)
    return json.loads(done.stdout)["verdict"]


def uploaded(name: str) -> str:
    """The name, or for ``"upload"`` that of a file which Colab asks the reader for.

    Raises ``RuntimeError`` if the reader chooses none.
    """
    if name != "upload":
        return name
    from google.colab import files

    if not (chosen := files.upload()):
        raise RuntimeError("No file was uploaded. Run this cell again.")
    return next(iter(chosen))


def example_scores(score: str, label: str, positive: str) -> pd.DataFrame:
    """The first shipped model's scores for the Jigsaw sample's test rows, with their labels."""
    run = load_experiment("jigsaw_sample").seed(0)
    labels = np.where(run.table()["label"], positive, "0")
    return pd.DataFrame({score: softmax(run.logits(), axis=1)[:, 1], label: labels})


def example_texts(text: str, label: str, positive: str) -> pd.DataFrame:
    """The package's sample of comments, with their labels."""
    rows = load_probe("sample")
    return pd.DataFrame({text: rows["text"], label: np.where(rows["label"], positive, "0")})


def available(model: str) -> str:
    """The model, or with a notice ``"tiny"`` if it cannot be downloaded."""
    try:
        models.read_head(model)
    except models.ModelUnavailableError:
        report_stand_in(
            f"**`{model}` could not be had, so this run uses `tiny`,** which starts from nothing."
        )
        return models.TINY
    return model


def hold_out(
    source: str | pd.DataFrame, columns: Sequence[str], stem: str, *, by: str | None = None
) -> tuple[str, str]:
    """Write three quarters of the rows to one CSV file and the rest to another; return their names.

    Rows with the same text in the column ``by`` stay together.
    """
    if isinstance(source, str):
        _, *cells = UserTable(source, columns).read(*((name, as_text) for name in columns))
        source = pd.DataFrame(dict(zip(columns, cells, strict=True)))
    keys = np.arange(len(source)) if by is None else pd.factorize(source[by].map(text_key))[0]
    held = np.random.RandomState(0).permutation(keys.max() + 1)[keys] % 4 == 0
    Path(stem).parent.mkdir(exist_ok=True)
    names = f"{stem}.csv", f"{stem}_new.csv"
    for name, rows in zip(names, (~held, held), strict=True):
        source.loc[rows, list(columns)].to_csv(name, index=False, errors="replace")
    return names


def read_decisions(path: str, label: str) -> pd.DataFrame:
    """The columns that ``huq triage`` added to a CSV file, without any prefix, and three more.

    ``accepted`` and ``wrong`` are flags. ``label`` is in lower case, or missing if a row has none.
    ``attrs["columns"]`` has the file's name of each added column, by its plain name in lower case.
    """
    whole = pd.read_csv(path)
    prefix = whole.columns[-1].removesuffix("flag")
    added = whole.loc[:, f"{prefix}prediction" :]
    rows = added.rename(columns=lambda name: name.removeprefix(prefix)).assign(label=None)
    with suppress(ValueError):  # new comments may have no labels at all
        table = UserTable(path, [label])
        known = read_labelled(table, label=label)
        has_label = np.isin(table.read()[0], known.numbers)
        rows.loc[has_label, "label"] = list(map(label_key, known.labels))
    rows["accepted"] = rows["decision"] == "accept"
    rows["wrong"] = rows["prediction"].map(label_key) != rows["label"]
    rows.attrs["columns"] = {name.removeprefix(prefix).casefold(): name for name in added}
    return rows


def simulated_week(path: str, n_rows: int, *, slang: float = 0.0, seed: int) -> np.ndarray:
    """Write a week of made-up scores ``p`` to a CSV file, and return the true labels.

    The share ``slang`` of the mildly suspect comments is toxic in a way that the scores miss.
    """
    rng = np.random.default_rng(seed)
    margins = rng.normal(-2.5, 3, n_rows)
    toxic = rng.random(n_rows) < expit(1.5 * margins)
    toxic |= (rng.random(n_rows) < slang) & (margins > -3)
    Path(path).parent.mkdir(exist_ok=True)
    pd.DataFrame({"p": expit(margins)}).to_csv(path, index=False)
    return toxic.astype(int)


def add_labels(path: str, labels: np.ndarray) -> pd.DataFrame:
    """Play the raters: add ``toxic`` to a CSV file, for the rows with a weight if it has any.

    Returns the file's rows with every true label.
    """
    rows = pd.read_csv(path).assign(toxic=labels)
    drawn = rows.get("weight", rows["toxic"]).notna()
    rows.assign(toxic=rows["toxic"].astype("Int64").where(drawn)).to_csv(path, index=False)
    return rows
