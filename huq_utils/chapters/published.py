"""The HUQ paper's own figures. None of them comes from this code."""

from functools import cache
from pathlib import Path

import pandas as pd

from huq_utils.experiments.experiment import Experiment


def load_published(table: str = "auc_rc") -> pd.DataFrame:
    """One of the paper's tables, as means and deviations (``std``) over seeds.

    - ``auc_rc``: ``dataset, model, method, auc_rc, std, n, accuracy`` (Tables 1 to 3), on the test
      rows. They are the output stored with the authors' code, which also covers the deep
      ensembles that the paper only plots. Three cells differ from the copy of the paper that we
      read, whose prose agrees with the stored values: ELECTRA RDE on ToxiGen (76.31 there) and
      20 Newsgroups (453.03), and BERT DDU on ImplicitHate (426.28).
    - ``entropy``: AUC-RC of entropy, and of each hybrid with it in place of SR (Tables 8 to 10).
    - ``selectivenet``: ELECTRA's selective risk (Tables 11 to 13). The values exceed 1, so we read
      them as numbers of ``errors``.
    - ``seconds``: the time to score a test set (Table 15).
    - ``shift``: the discriminator's ``f1`` and HUQ-DDU's ``gain`` in percent (Table 4), with the
      set sizes that follow from the authors' code.

    >>> load_published().query("dataset == 'toxigen' and model == 'BERT'")["n"].max().item()
    940
    """
    return _read(table).copy()


@cache
def _read(table: str) -> pd.DataFrame:
    files = {path.stem: path for path in Path(__file__).with_name("paper_tables").glob("*.csv")}
    if table not in files:
        raise ValueError(f"unknown table {table!r}; there are: {', '.join(sorted(files))}")
    return pd.read_csv(files[table])


def published_for(experiment: Experiment, model: str = "BERT") -> pd.DataFrame:
    """The paper's ``auc_rc``, ``std`` and ``accuracy`` by method; empty for other test rows.

    AUC-RC grows with the number of rows, so the two test sets' sizes must agree to within 1%.
    """
    rows = load_published()
    same_size = (rows["n"] / len(experiment[0].table("test")) - 1).abs() < 0.01
    rows = rows[(rows["dataset"] == experiment.dataset) & (rows["model"] == model) & same_size]
    return rows.set_index("method")[["auc_rc", "std", "accuracy"]]
