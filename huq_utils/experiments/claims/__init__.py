"""The papers' claims, and the statistics that decide them. Every page takes its verdicts here."""

from huq_utils.experiments.claims.claim import Claim, in_full
from huq_utils.experiments.claims.results import wins_over_both

__all__ = ["Claim", "in_full", "wins_over_both"]
