"""``huq audit``: from a file of any system's scores to its errors and its bias."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.arrays import require_share
from huq_utils.data import find_identities, identity_groups
from huq_utils.data.user_files import (
    UserTable,
    as_flag,
    as_number,
    as_text,
    label_key,
)
from huq_utils.files import atomic_path
from huq_utils.triage.audit import Audit
from huq_utils.triage.columns import as_label, identity_flag, require_label, shares_as_classes
from huq_utils.triage.report import render_report


def audit_file(
    table: UserTable,
    *,
    label: str,
    score: str,
    groups: Sequence[str] = (),
    text: str | None = None,
    uncertainty: str | None = None,
    positive: str | None = None,
    threshold: float = 0.5,
    review: float = 0.1,
    html: Path | None = None,
    **options: Any,
) -> Audit:
    """Audit any system's scores; ``options`` go to ``bias_report``. It needs no torch."""
    require_share(review, "review")
    if html is not None and html.exists() and (html.is_dir() or html.samefile(table.path)):
        raise ValueError(f"{html} is a folder or the input itself; write to another name")
    wanted: dict[Any, tuple[str, Callable[[Any], Any]]] = {
        "label": (label, _toxic_flag if positive is None else as_label),
        "score": (score, as_number),
    }
    wanted |= {("group", name): (name, identity_flag) for name in groups}
    if text is not None:
        wanted["terms"] = text, lambda cell: tuple(find_identities([as_text(cell)])[0])
    if uncertainty is not None:
        wanted["uncertainty"] = uncertainty, as_number
    numbers, *columns = table.read(*wanted.values())
    found = dict(zip(wanted, columns, strict=True))
    if positive is not None:
        found["label"] = _toxic_by_name(
            positive, found["label"], lambda row: f"{table.unit} {numbers[row]}"
        )
    toxic, scores = np.array(found["label"]), np.array(found["score"])
    if not scores.min() < threshold <= scores.max():
        side = "every" if threshold <= scores.min() else "no"
        warnings.warn(f"At a threshold of {threshold:g}, {side} row is flagged.", stacklevel=2)

    members = pd.DataFrame({name: found["group", name] for name in groups}, range(len(toxic)))
    if text is not None:
        mentioned = identity_groups(found["terms"])
        members = members.join(mentioned, rsuffix=" (by terms)")
    queue = (
        {"Nearness to the threshold": -np.abs(scores - threshold)}
        if uncertainty is None
        else {"Uncertainty": np.array(found["uncertainty"])}
    )
    audit = Audit.of(
        (scores >= threshold) != toxic,
        queue,
        members,
        toxicity=(toxic, scores),
        with_deferral=uncertainty is not None,
        review=review,
        threshold=threshold,
        **options,
    )
    if html is not None:
        order = (
            "by nearness of the score to the threshold"
            if uncertainty is None
            else f"by {uncertainty}"
        )
        facts = {"Label": label, "Score": f"{score}, flagged from {threshold:g}", "Review": order}
        page = render_report(audit, title=f"Audit of {table.path.name}", facts=facts)
        with atomic_path(html) as scratch:
            scratch.write_text(page, encoding="utf-8")
    return audit


def _toxic_flag(cell: Any) -> bool:
    as_label(cell)
    try:
        return as_flag(cell)
    except ValueError as error:
        raise ValueError(
            f"{error}. If labels are names, give the toxic one as --positive"
        ) from None


def _toxic_by_name(positive: str, labels: list[str], where: Callable[[int], str]) -> list[bool]:
    keys = list(map(label_key, shares_as_classes(labels)))
    require_label(positive, keys)
    others = Counter(key for key in keys if key != label_key(positive))
    if len(others) > 1:
        rarest = others.most_common()[::-1][:10]
        named = (f"{key!r} ({n:,}, first at {where(keys.index(key))})" for key, n in rarest)
        warnings.warn(f"All these labels count as harmless: {', '.join(named)}.", stacklevel=2)
    return [key not in others for key in keys]
