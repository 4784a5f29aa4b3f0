"""What a record says of the regression's weights, without quoting abuse from a data set."""

import re
from typing import Any

import pandas as pd

from huq_utils.data import find_identities
from huq_utils.data.probes import load_probe

_STRONGEST_TERMS = 30


def term_weights(weights: pd.Series) -> dict[str, list[dict[str, Any]]]:
    """A regression's strongest terms and its identity terms, each with its weight and rank.

    The strongest are mostly abuse, so a word is masked unless the project's own texts use it.
    """
    mild = set(re.findall("[a-z]+", " ".join(load_probe("sample")["text"]).lower()))
    terms = pd.DataFrame({"term": weights.index, "weight": weights.to_numpy().round(4)})
    terms["rank"] = terms.index + 1
    words = terms[~terms["term"].str.contains(" ")]
    identities = words[[bool(found) for found in find_identities(words["term"])]]
    mild |= set(identities["term"])

    def masked(term: str) -> str:
        return " ".join(w if w in mild else w[0] + "•" * (len(w) - 1) for w in term.split())

    strongest = terms.head(_STRONGEST_TERMS)
    return {
        "strongest": strongest.assign(term=strongest["term"].map(masked)).to_dict("records"),
        "identities": identities.to_dict("records"),
    }
