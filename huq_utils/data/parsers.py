"""One parser per upstream layout: a path in, rows with ``text`` and ``label`` out.

A parser adds the boolean column ``is_test`` where the file itself decides the split.
"""

import gzip
import json
import re
import sys
import tarfile
import zipfile
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import pandas as pd

from huq_utils.data.publisher_files import (
    blank_as_missing,
    class_labels,
    rater_flags,
    read_table,
    require,
    translate,
    unique_ids,
    whole_numbers,
)
from huq_utils.data.sources import Parser

SAMPLE_PATH = Path(__file__).with_name("sample.csv")

_NEWSGROUPS = {
    "alt": "atheism",
    "comp": "graphics os.ms-windows.misc sys.ibm.pc.hardware sys.mac.hardware windows.x",
    "misc": "forsale",
    "rec": "autos motorcycles sport.baseball sport.hockey",
    "sci": "crypt electronics med space",
    "soc": "religion.christian",
    "talk": "politics.guns politics.mideast politics.misc religion.misc",
}
NEWSGROUPS = tuple(f"{top}.{name}" for top, names in _NEWSGROUPS.items() for name in names.split())
_JIGSAW_FLAGS = ["toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate"]
_JIGSAW_SAMPLE_ROWS = 20_000

# The nine that Kaggle's competition scored, and the eight coarser ones of WILDS.
_BOTH_RELEASES = ["male", "female", "christian", "muslim", "black", "white"]
_KAGGLE_ONLY = ["homosexual_gay_or_lesbian", "jewish", "psychiatric_or_mental_illness"]
_KAGGLE_IDENTITIES = [*_BOTH_RELEASES, *_KAGGLE_ONLY]
_WILDS_IDENTITIES = [*_BOTH_RELEASES, "LGBTQ", "other_religions"]

# The training file's spelling of each target group, and the test file's.
_TOXIGEN_GROUPS = {
    "asian": ["asian folks"],
    "black": ["black/african-american folks", "black folks / african-americans"],
    "chinese": ["chinese folks"],
    "jewish": ["jewish folks"],
    "latino": ["latino/hispanic folks"],
    "lgbtq": ["lgbtq+ folks"],
    "mental_dis": ["folks with mental disabilities"],
    "mexican": ["mexican folks"],
    "middle_east": ["middle eastern folks"],
    "muslim": ["muslim folks"],
    "native_american": ["native american/indigenous folks", "native american folks"],
    "physical_dis": ["folks with physical disabilities"],
    "women": [],
}


def labelled_table(text: str, label: str, classes: Sequence[str], delimiter: str = ",") -> Parser:
    """A parser of a plain table. ``classes`` are the label column's values, in label order."""

    def parse(path: Path) -> pd.DataFrame:
        table = read_table(path, [text, label], delimiter=delimiter)
        return pd.DataFrame({"text": table[text], "label": class_labels(table[label], classes)})

    return parse


def as_split(parse: Parser, *, test: bool) -> Parser:
    """The parser of a file that has only training rows, or only test rows."""
    return lambda path: parse(path).assign(is_test=test)


def parse_paradetox(path: Path) -> pd.DataFrame:
    """One pair per paraphrase, as in the paper, so a toxic sentence appears up to three times."""
    paraphrases = ["neutral1", "neutral2", "neutral3"]
    table = read_table(path, ["toxic", *paraphrases], delimiter="\t")
    require(table["neutral1"], table["neutral1"] != "", "a paraphrase")
    pairs = [
        (toxic, neutral)
        for toxic, *neutrals in table[["toxic", *paraphrases]].to_numpy()
        for neutral in neutrals
        if neutral
    ]
    rows = [(toxic, 1) for toxic, _ in pairs] + [(neutral, 0) for _, neutral in pairs]
    return pd.DataFrame(rows, columns=["text", "label"])


def parse_toxigen(path: Path) -> pd.DataFrame:
    """The label comes from the two ratings; the file's own ``label`` column is not the target."""
    table = read_table(path, ["text", "target_group", "toxicity_ai", "toxicity_human"])
    toxicity = _rating(table["toxicity_ai"]) + _rating(table["toxicity_human"])
    groups = {name: group for group, names in _TOXIGEN_GROUPS.items() for name in [group, *names]}
    return pd.DataFrame(
        {
            "text": table["text"].map(_unwrap_bytes_literal),
            "label": (toxicity > 5.5).astype("int64"),
            "group": translate(table["target_group"], groups),
        }
    )


def _rating(cells: pd.Series) -> pd.Series:
    ratings = pd.to_numeric(cells, errors="coerce")
    require(cells, ratings.between(1, 5), "a rating from 1 to 5")
    return ratings


def _unwrap_bytes_literal(text: str) -> str:
    # Backslash escapes stay, as they do in the publisher's loader.
    return text[2:-1] if text[:2] in ("b'", 'b"') and text[2:].endswith(text[1]) else text


def parse_jigsaw(path: Path) -> pd.DataFrame:
    """Kaggle's file. A comment is toxic if any of the six flags is set."""
    table = read_table(path, ["comment_text", "toxic"])
    if missing := [flag for flag in _JIGSAW_FLAGS if flag not in table]:
        raise ValueError(
            f"missing columns {missing}; it has {list(table)}. This looks like the sample, not "
            "Kaggle's full train.csv: load 'jigsaw_sample', or replace the file with Kaggle's"
        )
    flags = pd.concat([class_labels(table[flag], "01") for flag in _JIGSAW_FLAGS], axis=1)
    return pd.DataFrame({"text": table["comment_text"], "label": flags.max(axis=1)})


def parse_jigsaw_sample(path: Path, *, held_out: bool = False) -> pd.DataFrame:
    """Both files are labelled by ``toxic`` alone, the only flag that the training file has."""
    table = read_table(path, ["comment_text", "toxic"])
    has_all_flags = all(flag in table for flag in _JIGSAW_FLAGS)
    if not held_out and (has_all_flags or len(table) > _JIGSAW_SAMPLE_ROWS):
        raise ValueError(
            f"the sample has {_JIGSAW_SAMPLE_ROWS:,} rows and one flag. This looks like Kaggle's "
            "full train.csv, which contains the held-out rows: load 'jigsaw', not 'jigsaw_sample'"
        )
    labels = class_labels(table["toxic"], "01")
    return pd.DataFrame({"text": table["comment_text"], "label": labels, "is_test": held_out})


def parse_civil_comments(path: Path) -> pd.DataFrame:
    """The table of WILDS, with its own split, or Kaggle's. ``identities`` are the raters'."""
    further = ["target", "toxicity", "split", *_KAGGLE_IDENTITIES, *_WILDS_IDENTITIES]
    table = read_table(path, ["comment_text"], only=further)
    label = next((name for name in ("target", "toxicity") if name in table), None)
    names = next((n for n in (_KAGGLE_IDENTITIES, _WILDS_IDENTITIES) if set(n) <= set(table)), None)
    if not (label and names):
        raise ValueError(
            f"it needs 'target' or 'toxicity', and the identity columns {_KAGGLE_IDENTITIES} or "
            f"{_WILDS_IDENTITIES}; of these it has {[name for name in table if name in further]}"
        )
    flags = pd.concat([rater_flags(table[name], may_be_empty=True) for name in names], axis=1)
    rows = pd.DataFrame(
        {
            "text": table["comment_text"],
            "label": rater_flags(table[label]).astype("int64"),
            "identities": [list(compress(names, row)) for row in flags.to_numpy()],
        }
    )
    if "split" not in table:
        print(f"Civil Comments: using Kaggle's file, with {len(rows):,} rows.", file=sys.stderr)
        return rows
    print(
        f"Civil Comments: using WILDS's subset, with {len(rows):,} rows. For the paper's 1.8 "
        "million, save Kaggle's train.csv as civil_comments/train.csv in the data folder.",
        file=sys.stderr,
    )
    splits = class_labels(table["split"], ["train", "val", "test"])
    if not {0, 2} <= set(splits):
        raise ValueError("its split column needs both train and test rows")
    return rows.assign(is_test=splits == 2)[splits != 1]


def parse_twitter(path: Path) -> pd.DataFrame:
    """The tweets on which the raters disagreed are the test rows."""
    choices = ["hate_speech", "offensive_language", "neither"]
    table = read_table(path, ["count", *choices, "class", "tweet"])
    votes = pd.concat([whole_numbers(table[choice]) for choice in choices], axis=1)
    raters = whole_numbers(table["count"])
    require(table["count"], votes.sum(axis=1) == raters, "the sum of the three votes")
    return pd.DataFrame(
        {
            "text": table["tweet"],
            "label": class_labels(table["class"], "012"),
            "votes": votes.to_numpy().tolist(),
            "is_test": votes.max(axis=1) < raters,
        }
    )


def parse_newsgroups(path: Path) -> pd.DataFrame:
    """Whole posts, in an order and with line ends that do not depend on who packed the archive."""
    posts = []
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            match = re.search(r"20news-bydate-(train|test)/([^/]+)/(\d+)$", member.name)
            if not (match and member.isfile() and (file := archive.extractfile(member))):
                continue
            split, group, number = match.groups()
            if group not in NEWSGROUPS:
                raise ValueError(f"{member.name} is not in one of the 20 newsgroups")
            text = re.sub(r"\r+\n", "\n", file.read().decode("latin-1"))
            posts.append((split == "test", NEWSGROUPS.index(group), int(number), text))
        stream.read()  # gzip verifies its checksum only at the very end
    if {is_test for is_test, *_ in posts} != {False, True}:
        raise ValueError("expected posts under both 20news-bydate-train/ and 20news-bydate-test/")
    rows = pd.DataFrame(sorted(posts), columns=["is_test", "label", "number", "text"])
    return rows[["text", "label", "is_test"]]


def parse_sst5(path: Path) -> pd.DataFrame:
    """Stanford's archive or its ``trees`` folder. The paper tests on the development set."""
    if path.is_dir():
        return _parse_trees(path)
    with zipfile.ZipFile(path) as archive:
        return _parse_trees(zipfile.Path(archive, "trees/"))


def _parse_trees(folder: Path | zipfile.Path) -> pd.DataFrame:
    rows = []
    for name in ("train.txt", "dev.txt"):
        file = folder / name
        if not file.is_file() or not (trees := file.read_text(encoding="utf-8-sig").rstrip()):
            raise ValueError(f"trees/{name} is missing or empty")
        for line, tree in enumerate(trees.split("\n"), start=1):
            if not re.match(r"\([0-4] ", tree) or tree.count("(") != tree.count(")"):
                raise ValueError(
                    f"{name}, line {line}: expected a complete tree with a label from 0 to 4, "
                    f"found {tree[:30]!r}"
                )
            words = re.findall(r"\(\d ([^()]+)\)", tree)
            rows.append((" ".join(words), int(tree[1]), name == "dev.txt"))
    return pd.DataFrame(rows, columns=["text", "label", "is_test"])


def parse_amazon(path: Path) -> pd.DataFrame:
    """Gzipped JSON lines. The label is the number of stars less one."""
    rows = []
    with gzip.open(path, "rt", encoding="utf-8-sig") as file:
        for line, record in enumerate(file, start=1):
            if record.strip():
                try:
                    rows.append(_parse_review(record))
                except ValueError as error:
                    raise ValueError(f"line {line}: {error}") from error
    return pd.DataFrame(rows, columns=["text", "label"])


def _parse_review(record: str) -> tuple[str, int]:
    try:
        review = json.loads(record)
    except json.JSONDecodeError as error:
        raise ValueError(f"not a complete JSON object ({error.msg})") from error
    keys = list(review) if isinstance(review, dict) else []
    if "reviewText" not in keys or "overall" not in keys:
        raise ValueError(f"expected the keys 'reviewText' and 'overall', found {keys}")
    text, stars = review["reviewText"], review["overall"]
    if not isinstance(text, str):
        raise ValueError(f"reviewText is {text!r}, expected text")
    if stars not in (1, 2, 3, 4, 5):
        raise ValueError(f"overall is {stars!r}, expected 1 to 5 stars")
    return text, int(stars) - 1


def parse_sample() -> pd.DataFrame:
    """The project's own model-labelled comments, which bring their ids with them."""
    table = read_table(SAMPLE_PATH, ["id", "text", "label", "kind", "pair"])
    return pd.DataFrame(
        {
            "row_id": unique_ids(table["id"]),
            "text": table["text"],
            "label": class_labels(table["label"], "01"),
            "kind": table["kind"],
            "pair": blank_as_missing(table["pair"]),
        }
    ).reset_index(drop=True)
