"""For "Your own data": running the ``huq`` commands on a reader's files, and a simulated forum."""

import re
import shlex
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import expit
from typer.testing import CliRunner

from huq_utils import load_experiment, models
from huq_utils.chapters.notebook import report_stand_in, say
from huq_utils.cli import app
from huq_utils.data.same_text import text_key
from huq_utils.data.user_files.cells import as_text
from huq_utils.data.user_files.reading import UserTable
from huq_utils.plots.style import COLOURS, axes_or_new
from huq_utils.triage.options import DEFAULT_ENCODER
from huq_utils.triage.rule import Observed

FOLDER = Path("chapter")
# The lines of each command's answer that the chapter shows.
SUGGESTION = r"Of 1,000|  |With |No review|These rows|Warning"
COUNTS = r"Wrote|[\d,]+ accepted|Warning|Error"
VERDICT = r"Verdict|Toxic rows|Harmless rows|.*[Cc]alibrat"
_WEEK = 20_000
quoted = shlex.quote


def huq(command: str, *, keep: str | None = "", may_fail: bool = False, shown: bool = True) -> str:
    """Run a command in ``FOLDER``, and show it with the lines of its answer that match ``keep``.

    Returns the answer, or "" if the command failed and ``may_fail``; otherwise that raises
    ``RuntimeError``. It replaces its earlier output, and picks the same spot checks every time.
    """
    words = shlex.split(command)
    more = {"fit": ["--quiet", "--force"], "triage": ["--quiet", "--force", "--seed", "0"]}
    FOLDER.mkdir(exist_ok=True)
    with chdir(FOLDER):
        done = CliRunner().invoke(app, words + more.get(words[0], []), catch_exceptions=False)
    failed = done.exit_code not in (0, 3)
    if failed and not may_fail:
        raise RuntimeError(done.output)
    lines = [line for line in done.output.splitlines() if keep is not None and re.match(keep, line)]
    if shown:
        if len(command) > 68:
            command = re.sub(" (?=--spot-check|--out)", r" \\\n    ", command, count=1)
        say("\n".join(["````console", f"$ huq {command}", *lines, "````"]))
    return "" if failed else done.output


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


class Forum:
    """Comments with a shipped model's real scores. Samples and weeks come from different rows.

    The share ``slang`` of the toxic comments scores like a mildly suspect harmless one.
    """

    def __init__(self, score: str, label: str, positive: str, profile: str = "laptop") -> None:
        run, splits = load_experiment("jigsaw_sample", profile).seed(0), ("validation", "test")
        self.margins = np.concatenate([run.logits(split) @ [-1.0, 1.0] for split in splits])
        self.toxic = np.concatenate([run.table(split)["label"] == 1 for split in splits])
        self.score, self.label, self.positive, self.slang = score, label, positive, 0.0
        self._rng = np.random.default_rng(0)
        self._sampled, self._posted = np.array_split(self._rng.permutation(len(self.toxic)), 2)

    def sample(self, name: str, n_rows: int) -> None:
        rows = self._rng.choice(self._sampled, n_rows, replace=False)
        self._write(name, self._scores(rows).assign(**{self.label: self._labels(rows)}))

    def week(self, name: str) -> None:
        self._latest = self._rng.choice(self._posted, _WEEK)
        self._write(name, self._scores(self._latest))

    def add_labels(self, name: str) -> pd.DataFrame:
        """Play the raters of the latest week, who label the rows that have a weight."""
        rows = pd.read_csv(FOLDER / name, dtype=str)
        drawn = rows.get("weight", rows["decision"]).notna()
        self._write(name, rows.assign(**{self.label: self._labels(self._latest).where(drawn)}))
        return rows

    def run_week(self, rule: str, options: str, number: int) -> dict[str, float]:
        """Sort and label a new week, and return what truly happened to its comments."""
        self.week(f"posts{number}.csv")
        out = f"decided{number}.csv" if number > 1 else "example1.csv"
        huq(f"triage {rule} posts{number}.csv {options} --out {out}", shown=False)
        rows = self.add_labels(out)
        truth = {"label": self.toxic[self._latest], "prediction": rows["prediction"] == "1"}
        return Observed.of(
            pd.DataFrame(truth).astype(int), rows["decision"] == "accept", [1]
        ).shares()

    def _scores(self, rows: np.ndarray) -> pd.DataFrame:
        hidden = self.toxic[rows] & (self._rng.random(len(rows)) < self.slang)
        mild = np.quantile(self.margins[~self.toxic], self._rng.uniform(0.7, 0.9, len(rows)))
        return pd.DataFrame({self.score: expit(np.where(hidden, mild, self.margins[rows]))})

    def _labels(self, rows: np.ndarray) -> pd.Series:
        return pd.Series(
            np.where(self.toxic[rows], self.positive, "1" if self.positive == "0" else "0")
        )

    def _write(self, name: str, rows: pd.DataFrame) -> None:
        FOLDER.mkdir(exist_ok=True)
        rows.to_csv(FOLDER / name, index=False)


def write_files(
    forum: Forum, scored: str, labelled: str, new: str, text: str, model: str
) -> tuple[str, bool]:
    """Write ``labelled.csv`` and ``week1.csv``, from the reader's files or else from the forum.

    Returns the options that ``huq fit`` needs for them, and whether the week can be checked.
    """
    if scored and labelled:
        raise ValueError("Set either scored or labelled, and run the notebook once for each.")
    column, label = text if labelled else forum.score, forum.label
    words = ["--text" if labelled else "--score", column, "--label", label]
    words += ["--positive", forum.positive] * (forum.positive != "1")
    words += ["--model", str(Path(model).resolve()) if Path(model).is_dir() else model] * bool(
        model
    )
    forum.sample("labelled.csv", 2000)
    forum.week("week1.csv")
    files = {}
    if own := uploaded(scored or labelled):
        rows = _read(own, [column, label])
        # Copies of a text stay on one side.
        keys = pd.factorize(rows[column].map(text_key))[0] if labelled else np.arange(len(rows))
        held = (np.random.RandomState(0).permutation(keys.max() + 1)[keys] % 4 == 0) & (not new)
        files = {"labelled.csv": rows[~held], "week1.csv": rows[held]}
    if new:
        table = UserTable(path := uploaded(new), [column])
        files["week1.csv"] = _read(path, [column, *[label] * table.has(label)])
    for name, rows in files.items():
        rows.to_csv(FOLDER / name, index=False, errors="replace")
    return shlex.join(words), not new or label in files["week1.csv"]


def offline_stand_in() -> str | None:
    """No model, which means the default, or with a notice ``"tiny"`` if that cannot be had."""
    try:
        models.load_embedder(DEFAULT_ENCODER)
    except models.ModelUnavailableError:
        report_stand_in("**The encoder could not be had, so this run trains the model `tiny`.**")
        return models.TINY
    return None


def plot_weeks(weeks: pd.DataFrame, target: float, *, ax: Axes | None = None) -> Axes:
    """For each row of ``Observed.shares``, its miss rate and its share of reviews."""
    ax, places = axes_or_new(ax), np.arange(len(weeks))
    bars = {"miss": ("toxic comments published", "#D55E00", -0.2)}
    bars |= {"reviewed": ("comments reviewed", COLOURS["HUQ-MD"], 0.2)}
    for column, (name, colour, side) in bars.items():
        drawn = ax.bar(places + side, weeks[column], 0.38, color=colour, label=name)
        ax.bar_label(drawn, fmt="{:.0%}")
    ax.hlines([target] * len(weeks), places - 0.43, places - 0.01, "black", "--", label="promise")
    ax.set_xticks(places, weeks.index)
    ax.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    ax.set(ylabel="Share", ylim=(0, 1.45 * weeks[list(bars)].to_numpy().max()))
    ax.legend(loc="upper left")
    return ax


def _read(path: str, columns: list[str]) -> pd.DataFrame:
    _, *cells = UserTable(path, columns).read(*((name, as_text) for name in columns))
    return pd.DataFrame(dict(zip(columns, cells, strict=True)))
