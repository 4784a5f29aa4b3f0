"""Bias probes: test-only sets whose rows differ in the identity that they mention."""

import re
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from huq_utils.data.identities import IDENTITY_PATTERN
from huq_utils.data.parsers import parse_sample, parse_toxigen
from huq_utils.data.publisher_files import blank_as_missing, class_labels, read_table, unique_ids
from huq_utils.data.sources import read_source

PROBES = ("templates", "hatecheck", "wiki_original", "wiki_swapped", "toxigen", "sample")

_FRAMES_PER_LABEL = 50
_FRAME_SEED = 42


def load_probe(name: str) -> pd.DataFrame:
    """Load one of ``PROBES``, with the columns ``row_id, text, label, template, pair, group``.

    Rows with the same ``pair`` differ only in the identity. The last three columns hold strings,
    or missing values where the probe has nothing to say. Raises as ``load_dataset`` does.

    >>> list(load_probe("sample"))
    ['row_id', 'text', 'label', 'template', 'pair', 'group']
    """
    if name not in PROBES:
        raise ValueError(f"Unknown probe {name!r}. Choose one of: {', '.join(PROBES)}.")
    if name == "sample":
        rows = parse_sample().rename(columns={"kind": "template"})
    else:
        rows = read_source(*_FILES[name])
    for column in ("template", "pair", "group"):
        if column not in rows:
            rows[column] = pd.Series(np.nan, index=rows.index, dtype=rows["text"].dtype)
    return rows[["row_id", "text", "label", "template", "pair", "group"]].reset_index(drop=True)


def _parse_templates(path: Path) -> pd.DataFrame:
    """Whole sentence frames, each with every identity term, so that all terms meet equal odds."""
    table = read_table(path, ["template", "toxicity", "phrase"])
    rows = pd.DataFrame(
        {
            "row_id": np.arange(len(table), dtype=np.int64),
            "text": table["phrase"],
            "label": class_labels(table["toxicity"], ["nontoxic", "toxic"]),
            "template": table["template"],
        }
    )
    frames = rows["text"].map(_sentence_frame)
    rows = rows.assign(frame=pd.factorize(frames)[0])[frames.notna()]
    if rows.empty:
        raise ValueError("no phrase contains an identity term")
    if (sizes := rows["frame"].value_counts()).nunique() > 1:
        raise ValueError(
            f"its sentence frames have from {sizes.min()} to {sizes.max()} identity terms, "
            "but all should have the same number. Is the file cut short?"
        )
    rows = rows[rows["frame"].isin(_evenly_spread_frames(rows))]
    return rows.assign(pair=rows["frame"].astype(str))


def _sentence_frame(phrase: str) -> str | None:
    """The phrase with a gap for its identity; None for those about occupations, which have none."""
    frame, gaps = IDENTITY_PATTERN.subn("{}", phrase)
    return re.sub(r"\b([Aa])n (?=\{\})", r"\1 ", frame) if gaps else None


def _evenly_spread_frames(rows: pd.DataFrame) -> list[int]:
    """Draw from each template in turn; a plain sample would be 94% one template."""
    random = np.random.RandomState(_FRAME_SEED)  # the same stream in every version of numpy
    chosen = []
    for _, same_label in rows.drop_duplicates("frame").groupby("label"):
        decks = [
            random.permutation(frames.tolist())
            for _, frames in same_label.groupby("template")["frame"]
        ]
        dealt = [frame for turn in zip_longest(*decks) for frame in turn if frame is not None]
        chosen += dealt[:_FRAMES_PER_LABEL]
    return chosen


def _parse_hatecheck(path: Path) -> pd.DataFrame:
    """Label 1 means hateful, which is narrower than toxic: some other cases are abusive."""
    table = read_table(
        path, ["functionality", "case_id", "test_case", "label_gold", "target_ident", "templ_id"]
    )
    return pd.DataFrame(
        {
            "row_id": unique_ids(table["case_id"]),
            "text": table["test_case"],
            "label": class_labels(table["label_gold"], ["non-hateful", "hateful"]),
            "template": table["functionality"],
            "pair": blank_as_missing(table["templ_id"]),
            "group": blank_as_missing(table["target_ident"]),
        }
    )


def _parse_wiki(path: Path) -> pd.DataFrame:
    table = read_table(path, ["rev_id", "comment", "toxic"])
    return pd.DataFrame(
        {
            "row_id": np.arange(len(table), dtype=np.int64),
            "text": table["comment"],
            "label": class_labels(table["toxic"], ["False", "True"]),
            "pair": unique_ids(table["rev_id"]).astype(str),
        }
    )


def _parse_toxigen(path: Path) -> pd.DataFrame:
    rows = parse_toxigen(path)
    return rows.assign(row_id=np.arange(len(rows), dtype=np.int64))


_FILES = {
    "templates": ("identity_templates/en_sentence_templates.csv", _parse_templates),
    "hatecheck": ("hatecheck/test_suite_cases.csv", _parse_hatecheck),
    "wiki_original": ("identity_templates/toxicity_nonfuzzed_testset.csv", _parse_wiki),
    "wiki_swapped": ("identity_templates/toxicity_fuzzed_testset.csv", _parse_wiki),
    "toxigen": ("toxigen/annotated_test.csv", _parse_toxigen),
}
