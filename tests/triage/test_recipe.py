"""The weekly recipe of the reference, run as it is printed."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

PAGE = (Path(__file__).parents[2] / "book/reference/triage.md").read_text(encoding="utf-8")


def forum(n_rows, seed, *, slang):
    """With ``slang``, a word that used to be harmless makes a comment toxic."""
    rng = np.random.default_rng(seed)
    cues = rng.choice(["lovely", "rotten", "perhaps"], n_rows, p=[0.7, 0.15, 0.15])
    words = rng.integers(30, size=(n_rows, 4))
    toxic = rng.random(n_rows) < pd.Series(cues).map(
        {"lovely": 0.003, "rotten": 0.99, "perhaps": 0.3}
    )
    toxic |= slang & (words == 29).any(axis=1)
    texts = [
        " ".join([cue, *map("word{}".format, row)]) for cue, row in zip(cues, words, strict=True)
    ]
    return pd.DataFrame({"comment": texts, "toxic": toxic.astype(int)})


def test_four_weeks_with_one_drift(huq, monkeypatch, encoder_folder):
    monkeypatch.setattr("huq_utils.triage.sources.frozen.DEFAULT_ENCODER", encoder_folder)
    commands = [shlex.split(line)[1:] for line in re.findall("^huq .*", PAGE, re.M)]
    first, triage, check, improve, repair = commands[:5]

    def run(words, *more):
        done = huq(*words, *more)
        assert done.exit_code == 0, done.output
        return done.stdout

    forum(1200, 0, slang=False).to_csv("labelled.csv", index=False)
    run(first)
    failed, missed, published = [], [], []
    for week in (1, 2, 3, 4):
        rows = forum(3000, week, slang=week >= 3)
        rows[["comment"]].to_csv("new.csv", index=False)
        run(triage, "--seed", week)
        decided = pd.read_csv("week1.csv")
        decided.assign(toxic=rows["toxic"].where(decided["weight"].notna())).to_csv("week1.csv")
        shares = (decided["action"] == "publish").groupby(rows["toxic"]).mean()
        published.append(shares[0])
        missed.append(shares[1])
        said = run(check)
        failed.append("did not hold" in said)
        if failed[-1]:
            needed = int(re.search(r"about ([\d,]+) ", said.splitlines()[-1])[1].replace(",", ""))
            forum(needed, 10 + week, slang=True).to_csv("fresh.csv", index=False)
        run(words := repair if failed[-1] else improve)
        shutil.rmtree("moderator")
        Path(words[-1]).rename("moderator")
        Path("week1.csv").unlink()
    assert failed == [False, False, True, False]
    assert max(*missed[:2], missed[3]) <= 0.05 < missed[2] / 3
    assert min(published) > 0.7
