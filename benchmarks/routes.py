"""What the other routes of ``huq fit`` publish: with ratings, with a review queue, fine-tuned."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.pools import TITLES, draw, embedding_once, pool, published, rated_comments
from benchmarks.timing import Row
from huq_utils import SelectiveClassifier, find_identities
from huq_utils.triage.options import DEFAULT_MODEL

HEADER = ["data", "route", "published", "notes"]
MISS = 0.05


def fit(rows: pd.DataFrame, options: dict[str, Any], **more: Any) -> SelectiveClassifier:
    return SelectiveClassifier(progress=False, **options).fit(rows["text"], rows["toxic"], **more)


def with_ratings() -> Iterator[Row]:
    """Each language model gets a draw of its own."""
    rows, shares = rated_comments(), []
    for seed, judge in enumerate(rows.columns.drop(["text", "toxic"])):
        known, rest = draw(rows, 2000, seed)
        new = rest.query("toxic == 0")
        routes = (
            fit(known, {}, scores=known[judge]),
            fit(known, {"combine": True}, scores=known[judge]),
        )
        shares.append(
            [published(r, new["text"], scores=new[judge], miss=MISS).mean() for r in routes]
        )
        shares[-1].append(published(fit(known, {}), new["text"], miss=MISS).mean())
    for route, found in zip(
        ["`--score`", "`--combine`", "`--text`"], np.array(shares).T, strict=True
    ):
        spread = f"{found.min():.0%} to {found.max():.0%} over eight draws"
        yield ["Civil Comments, 2,000 labels", route, f"{found.mean():.0%}", spread]


def with_a_queue() -> Iterator[Row]:
    shares = []
    for seed in range(3):
        known, rest = draw(pool("toxigen"), 1000, seed)
        week, new, first = rest[:3000], rest[3000:].query("toxic == 0"), fit(known, {})
        both = pd.concat([known, week[~published(first, week["text"], miss=0.1)]])
        second = fit(both, {}, train_only=np.arange(len(both)) >= len(known))
        shares.append([published(each, new["text"], miss=0.1).mean() for each in (first, second)])
    for route, share in zip(["`--text`", "`--also`"], np.mean(shares, axis=0), strict=True):
        yield ["ToxiGen, 1,000 labels", route, f"{share:.0%}", "`--miss 0.1`, three draws"]


def against_fine_tuning(name: str) -> Iterator[Row]:
    known, rest = draw(pool(name), 3000, 0)
    new = rest[:3000]
    harmless, named = new["toxic"] == 0, np.array(list(map(bool, find_identities(new["text"]))))
    for route, options in {"`--text`": {}, "`--model`": {"model": DEFAULT_MODEL}}.items():
        found = fit(known, options).predict(new["text"], miss=MISS, empirical=True)
        waits = found["action"] != "publish"
        notes = (
            f"AUC {roc_auc_score(new['toxic'], found['p_1']):.3f}; review for "
            f"{waits[harmless & named].mean():.0%} of the {np.sum(harmless & named)} harmless "
            f"posts that name a group, and {waits[harmless & ~named].mean():.0%} of the others"
        )
        yield [f"{TITLES[name]}, 3,000 labels", route, f"{1 - waits[harmless].mean():.0%}", notes]


def measure() -> Iterator[Row]:
    with embedding_once(), warnings.catch_warnings(action="ignore"):
        yield from with_ratings()
        yield from with_a_queue()
        for name in ("hatexplain", "jigsaw_sample"):
            yield from against_fine_tuning(name)
