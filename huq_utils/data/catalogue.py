"""Every data set: what is known without opening a file, and how it is read and split."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial

import pandas as pd

from huq_utils.data import hatexplain, parsers
from huq_utils.data.sources import SOURCES, Parser, Source


@dataclass(frozen=True)
class DatasetInfo:
    """A set's display name, class names in label order, toxic classes (if any) and licence.

    ``files`` has a parser for each path inside a data folder; ``join`` makes one table of theirs.
    ``sources`` says where a file comes from, if ``sources.toml`` does not.

    Unless the parsers mark the test rows, ``test_share`` of each class is drawn for testing. With
    a ``train_share`` both are drawn without regard to class, and the other rows are not used.
    A seed then draws ``pool_percent`` of the training rows, or ``pool_size`` of them.
    """

    title: str
    label_names: tuple[str, ...]
    toxic_labels: tuple[int, ...]
    licence: str
    _: KW_ONLY
    files: Mapping[str, Parser] = field(default_factory=dict, compare=False, repr=False)
    sources: Mapping[str, Source] = field(default_factory=dict, compare=False, repr=False)
    join: Callable[..., pd.DataFrame] = field(default=pd.concat, compare=False, repr=False)
    test_share: float = 0.1
    train_share: float | None = None
    pool_percent: int = 100
    pool_size: int | None = None


TOXIC_OR_NOT = ("not toxic", "toxic")
_STARS = ("1 star", "2 stars", "3 stars", "4 stars", "5 stars")
_SENTIMENTS = ("very negative", "negative", "neutral", "positive", "very positive")
_KINDS_OF_HATE = ("not_hate", "implicit_hate", "explicit_hate")
_JIGSAW_LICENCE = "CC0 labels, CC BY-SA 3.0 text"
_NO_LICENCE = "none stated"
_IMPLICIT_HATE = parsers.labelled_table("post", "class", _KINDS_OF_HATE, delimiter="\t")

DATASETS: dict[str, DatasetInfo] = {
    "paradetox": DatasetInfo(
        "ParaDetox",
        TOXIC_OR_NOT,
        (1,),
        "CC0 1.0",
        files={"paradetox/paradetox.tsv": parsers.parse_paradetox},
        pool_percent=20,
    ),
    "toxigen": DatasetInfo(
        "ToxiGen",
        TOXIC_OR_NOT,
        (1,),
        "CDLA-Permissive-2.0, intended for research only",
        files={
            "toxigen/annotated_train.csv": parsers.as_split(parsers.parse_toxigen, test=False),
            "toxigen/annotated_test.csv": parsers.as_split(parsers.parse_toxigen, test=True),
        },
    ),
    "jigsaw": DatasetInfo(
        "Jigsaw",
        TOXIC_OR_NOT,
        (1,),
        _JIGSAW_LICENCE,
        files={"jigsaw/train.csv": parsers.parse_jigsaw},
        pool_percent=10,
    ),
    "twitter": DatasetInfo(
        "Twitter",
        ("hate", "offensive", "neither"),
        (0, 1),
        "MIT repository; the text is tweets",
        files={"twitter/labeled_data.csv": parsers.parse_twitter},
    ),
    "implicit_hate": DatasetInfo(
        "ImplicitHate",
        ("not hate", "implicit hate", "explicit hate"),
        (1, 2),
        _NO_LICENCE,
        files={"implicit_hate/implicit_hate_v1_stg1_posts.tsv": _IMPLICIT_HATE},
        pool_percent=10,
    ),
    "newsgroups": DatasetInfo(
        "20 Newsgroups",
        parsers.NEWSGROUPS,
        (),
        _NO_LICENCE,
        files={"newsgroups/20news-bydate.tar.gz": parsers.parse_newsgroups},
    ),
    "sst5": DatasetInfo(
        "SST-5",
        _SENTIMENTS,
        (),
        _NO_LICENCE,
        files={"sst5/trainDevTestTrees_PTB.zip": parsers.parse_sst5},
    ),
    "amazon": DatasetInfo(
        "Amazon Sports",
        _STARS,
        (),
        _NO_LICENCE,
        files={"amazon/reviews_Sports_and_Outdoors_5.json.gz": parsers.parse_amazon},
        train_share=0.7,
        pool_percent=10,
    ),
    "jigsaw_sample": DatasetInfo(
        "Jigsaw sample",
        TOXIC_OR_NOT,
        (1,),
        _JIGSAW_LICENCE,
        files={
            "jigsaw/train.csv": parsers.parse_jigsaw_sample,
            "jigsaw/heldout.csv": partial(parsers.parse_jigsaw_sample, held_out=True),
        },
        # Kaggle's train.csv is no use here, so its absence is explained like the other file's.
        sources={"jigsaw/train.csv": replace(SOURCES["jigsaw/heldout.csv"], rows=[20_000])},
        pool_size=14_361,  # as many as the paper draws from the full set
    ),
    "amazon_instruments": DatasetInfo(
        "Amazon Instruments",
        _STARS,
        (),
        _NO_LICENCE,
        files={"amazon/reviews_Musical_Instruments_5.json.gz": parsers.parse_amazon},
        test_share=0.2,
    ),
    "hatexplain": DatasetInfo(
        "HateXplain",
        ("normal", "offensive", "hate speech"),
        (1, 2),
        "MIT repository; the text is posts from Twitter and Gab",
        files={
            "hatexplain/final_hateXplain.csv": hatexplain.parse_posts,
            "hatexplain/disagreement_samples.csv": hatexplain.parse_disputed,
        },
        join=hatexplain.join_votes,
        test_share=0.2,
    ),
    "civil_comments": DatasetInfo(
        "Civil Comments",
        TOXIC_OR_NOT,
        (1,),
        "CC0 1.0",
        files={"civil_comments/all_data_with_identities.csv": parsers.parse_civil_comments},
        test_share=0.2,
    ),
    "sample": DatasetInfo("Bundled sample", TOXIC_OR_NOT, (1,), "MIT"),
}
