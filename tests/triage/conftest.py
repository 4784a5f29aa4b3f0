import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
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
    comments.to_csv("rows.csv", index=False)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
