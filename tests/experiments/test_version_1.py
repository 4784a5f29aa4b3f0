"""The folder holds a run record of format version 1, and the table that the release read from it.

The release made them with the smoke profile on the bundled sample. Never make them anew.
"""

from pathlib import Path

import pandas as pd

from huq_utils import load_results
from huq_utils.experiments import read_record

FOLDER = Path(__file__).parent / "version_1"
PATH = FOLDER / "sample.smoke.seed0.parquet"


def test_it_opens_whole():
    record, stored = read_record(PATH), pd.read_parquet(PATH)
    assert (record.run.dataset, record.run.profile, record.run.seed) == ("sample", "smoke", 0)
    assert (record.run.settings.epochs, record.run.settings.rde_components) == (6, 5)
    assert record.info["provenance"]["commit"].startswith("02f68f9")
    assert {"data", "history", "regularisation", "seconds", "shift"} <= set(record.info)
    assert set(record.tables) == {"train", "validation", "test"}
    for split, rows in stored.groupby("split", observed=True):
        expected = rows.drop(columns="split").dropna(axis=1, how="all").reset_index(drop=True)
        found = record.table(split)[expected.columns]
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)


def test_it_gives_the_results_that_it_gave_at_the_release():
    expected = pd.read_csv(FOLDER / "results.csv")
    found = load_results(FOLDER)[expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9)
