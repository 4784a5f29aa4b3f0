from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from typer.main import get_command
from typer.testing import CliRunner

from huq_utils import SelectiveClassifier
from huq_utils.cli import app


@pytest.fixture(scope="session")
def comments():
    """Easy made-up texts. Those that say "perhaps" have random labels."""
    rng = np.random.default_rng(0)
    words = [f"word{number}" for number in range(30)]
    rows = []
    for _ in range(1200):
        cue = rng.choice(["lovely", "rotten", "perhaps"], p=[0.5, 0.3, 0.2])
        toxic = rng.random() < 0.5 if cue == "perhaps" else cue == "rotten"
        text = " ".join([cue, *rng.choice(words, rng.integers(2, 6))])
        rows.append((text, "toxic" if toxic else "clean", int("word1 " in text)))
    return pd.DataFrame(rows, columns=["comment", "label", "deaf"])


@pytest.fixture(scope="session")
def scored():
    """Draws rows that a system has scored. Its best cut-off is 0.03, and it errs most on "deaf"."""

    def draw(n_rows, seed=0):
        rng = np.random.default_rng(seed)
        margin, deaf = rng.normal(-2.5, 3, n_rows), rng.random(n_rows) < 0.2
        toxic = rng.random(n_rows) < expit(margin * np.where(deaf, 0.6, 1.5))
        p = expit(margin + logit(0.03))
        return pd.DataFrame({"p": p, "toxic": toxic.astype(int), "deaf": deaf.astype(int)})

    return draw


@pytest.fixture(scope="session")
def fitted(comments):
    """Do not change it."""
    classifier = SelectiveClassifier(
        "tiny", method="Mix", max_length=16, device="cpu", progress=False
    )
    return classifier.fit(comments["comment"], comments["label"])


@pytest.fixture(scope="session")
def saved(fitted, tmp_path_factory):
    """Do not write to it."""
    folder = tmp_path_factory.mktemp("saved") / "moderator"
    fitted.save(folder)
    return folder


@pytest.fixture
def huq(tmp_path, monkeypatch, comments):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")  # an audit is wrapped to the terminal
    comments.to_csv("rows.csv", index=False)
    return lambda *words: CliRunner().invoke(app, overridden(*words), catch_exceptions=False)


def overridden(name, *words):
    """A test may override one of its usual options by giving it again, which ``huq`` refuses."""
    command, words = get_command(app).commands.get(name), list(map(str, words))
    for option in getattr(command, "params", []):
        while words.count(option.opts[0]) > 1 and not option.multiple and option.opts[0][0] == "-":
            first = words.index(option.opts[0])
            del words[first : first + (1 if option.is_flag else 2)]
    return [name, *words]


@pytest.fixture(scope="session")
def cases():
    """Small files, written or simulated by a language model, on which a release went wrong."""
    return Path(__file__).with_name("exports")
