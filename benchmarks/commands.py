"""Each command at its defaults, as a new process, on a small and on a large file."""

import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.pools import pool
from benchmarks.timing import Row, duration

HEADER = ["command", "small", "time", "large", "time"]
PROMISES = "--miss 0.1 --false-alarm 0.02"
ON_SCORES = {
    "`fit --score`": "fit rows.csv --score p --label toxic --out rule",
    "`triage`, scores": f"triage rule rows.csv {PROMISES} --out decided.csv",
    "`check`": "check decided.csv --label toxic",
    "`audit`": "audit rows.csv --score p --label toxic --groups group",
}
ON_TEXTS = {
    "`fit --text`": "fit rows.csv --text text --label toxic --out rule",
    "`triage`, texts": f"triage rule rows.csv {PROMISES} --out decided.csv",
}


def scored(n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    p = expit(rng.normal(-2.5, 3, n_rows))
    return pd.DataFrame(
        {"p": p, "toxic": rng.random(n_rows) < p, "group": rng.random(n_rows) < 0.2}
    )


def seconds(rows: pd.DataFrame, commands: dict[str, str]) -> Iterator[float]:
    with TemporaryDirectory() as scratch:
        rows.to_csv(Path(scratch, "rows.csv"), index=False)
        for command in commands.values():
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            words = [sys.executable, "-m", "huq_utils", *command.split()]
            subprocess.run(words, cwd=scratch, check=True, capture_output=True)
            yield sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure() -> Iterator[Row]:
    texts = pool("toxigen")[["text", "toxic"]]
    for commands, files in [
        (ON_SCORES, [scored(1000), scored(300_000)]),
        (ON_TEXTS, [texts[:600], texts[:3000]]),
    ]:
        small, large = (f"{len(rows):,} rows" for rows in files)
        for name, *times in zip(
            commands, *(list(seconds(f, commands)) for f in files), strict=True
        ):
            yield [name, small, duration(times[0]), large, duration(times[1])]
