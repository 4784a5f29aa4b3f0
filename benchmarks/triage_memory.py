"""The peak memory of ``huq triage``, with the tiny model, whose own memory hides no growth."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.timing import Row
from huq_utils import load_probe

HEADER = ["format", "20,000 rows", "200,000 rows"]
# The command reports its own peak, because the system's account of a child starts at its parent's.
COMMAND = """
from huq_utils.cli import app

if status := app(standalone_mode=False):
    raise SystemExit(status)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def peak_megabytes(*words: object) -> float:
    command = [sys.executable, "-c", COMMAND, *map(str, words), "--text", "text", "--quiet"]
    return float(subprocess.check_output(command).split()[-1]) / 1000


def measure() -> Iterator[Row]:
    sample = load_probe("sample")[["text", "label"]]
    with TemporaryDirectory() as scratch:
        labelled, model = Path(scratch, "labelled.csv"), Path(scratch, "model")
        sample.to_csv(labelled, index=False)
        tiny = ["--model", "tiny", "--max-length", 16]
        peak_megabytes("fit", labelled, "--label", "label", *tiny, "--out", model)
        for kind in ("csv", "parquet"):
            source, out, peaks = Path(scratch, f"in.{kind}"), Path(scratch, f"out.{kind}"), []
            for n_rows in (20_000, 200_000):
                texts = sample["text"].sample(n_rows, replace=True, random_state=0)
                rows = pd.DataFrame({"text": [f"{text} {n}" for n, text in enumerate(texts)]})
                getattr(rows, f"to_{kind}")(source, index=False)
                options = ["--review", 0.1, "--force", "--out", out]
                peak = peak_megabytes("triage", model, source, *options)
                peaks.append(f"{peak:.0f} MB")
            yield [kind, *peaks]
