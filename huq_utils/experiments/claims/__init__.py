"""The papers' claims, and the statistics that decide them. Every page takes its verdicts here.

Each module is one part of a paper, with a function for each claim that returns a ``Claim``.
"""

from huq_utils.experiments.claims import parts, reproduction, results, rivals, shift
from huq_utils.experiments.claims.claim import Claim, in_full
from huq_utils.experiments.claims.results import BASES, wins_over_both
from huq_utils.experiments.claims.scorecard import huq_claims

__all__ = [
    "BASES",
    "Claim",
    "huq_claims",
    "in_full",
    "parts",
    "reproduction",
    "results",
    "rivals",
    "shift",
    "wins_over_both",
]
