"""A saved classifier of any earlier format version, converted as it is read."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import logit

from huq_utils.triage import storage
from huq_utils.triage.labels import usual_positive
from huq_utils.triage.sources.scores import shares_within_scales


def read_migrated(folder: Path, *, warn: bool = False) -> storage.Contents:
    """With ``warn``, it says so if the old calibration cannot support a promise."""
    facts, tables, _ = contents = storage.read(folder)
    for version, step in enumerate([_to_version_2, _to_version_3, _to_version_4], start=2):
        if facts["format_version"] < version:
            step(facts, tables)
    if warn and (outdated := facts.get("outdated")):
        warnings.warn(
            f"{folder} was saved by an earlier version, whose calibration {outdated}. That cannot "
            "support a promise, so its thresholds are marked empirical. To certify it, fit on a "
            "random sample of labelled rows with this folder as `model=`, which trains nothing.",
            stacklevel=3,
        )
    return contents


def _to_version_2(facts: dict[str, Any], tables: dict[str, Any]) -> None:
    facts |= {"positive": usual_positive(facts["classes"]), "repeats_once": True}
    facts |= {"score_columns": None, "offset": None, "groups": []}
    tables["texts"] = {"fitted_on": np.empty(0, np.int64)}


def _to_version_3(facts: dict[str, Any], tables: dict[str, Any]) -> None:
    facts |= {"text_column": None, "outdated": None}
    if facts["repeats_once"]:
        facts["outdated"] = "counted each text once, however often it occurred"
    elif facts.get("rows_left_out", {}).get("no_label"):
        facts["outdated"] = "passed over the rows that had no label"
    if facts["score"]:
        facts["score"] = {"kernel_width": "paper", "tuners": {}} | facts["score"]
    if columns := facts["score_columns"]:
        scale, spread = "logit" if columns["spread"] else "probability", columns["spread"] or 1.0
        columns |= {"scale": scale, "spread": spread, "has_zeros": True}
        scores = _lone_scores(facts, tables)
        columns["shares_within"] = shares_within_scales(scores[:, None]) if len(scores) else {}


def _to_version_4(facts: dict[str, Any], tables: dict[str, Any]) -> None:
    options, rows, columns = facts["options"], tables["calibration"], facts["score_columns"]
    no = np.zeros(len(rows["label"]), bool)
    flagged = rows.pop("flagged", rows.pop("unreadable", no))
    rows |= {"flagged": flagged, "compared": ~flagged | bool(columns), "tuned": no}
    rows.setdefault("distinct", ~no)
    names = dict.fromkeys([*facts["calibration_columns"], *rows])
    facts["calibration_columns"] = [name for name in names if name in rows]
    facts |= {"basis": "empirical" if facts["outdated"] else "certified", "meanings": {}}
    facts["miss_cost"] = options.get("miss_cost")
    if columns:
        # Without the labelled scores' range, no new score counts as far outside it.
        scores, widest = _lone_scores(facts, tables), float(np.finfo(np.float32).max)
        span = [scores.min(), scores.max()] if len(scores) else [-widest, widest]
        facts |= {"kind": "scores", "source": columns | {"span": list(map(float, span))}}
        facts |= {"score": {"method": "SR", "kernel_width": "data"}}
        options |= {"model": None, "method": None, "batch_size": None}
    else:
        source = {"order": facts["output_order"], "positive": facts["positive"]}
        description = f"{options['model']}, {'as it is' if facts['finished'] else 'fine-tuned'}"
        facts |= {"kind": "network", "source": source | {"description": description}}


def _lone_scores(facts: dict[str, Any], tables: dict[str, Any]) -> np.ndarray:
    """One column on the scale of logits was not saved, but the probabilities give it back."""
    columns = facts["score_columns"]
    if columns["scale"] != "logit" or len(columns["names"]) > 1:
        return np.empty(0)
    toxic = columns["order"][0]
    margins = logit(tables["calibration"][f"p_{toxic}"].clip(1e-15, 1 - 1e-15))
    return ((margins + facts["offset"] * (1 if toxic else -1)) * columns["spread"]).round(9)
