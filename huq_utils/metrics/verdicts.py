"""When a claim held, did not hold or is inconclusive, and how several cases add up."""

from collections.abc import Mapping
from dataclasses import dataclass

from huq_utils.metrics.intervals import DID_NOT_HOLD, HELD, INCONCLUSIVE, Interval, mean_interval

NOT_RUN = "not run"


@dataclass(frozen=True)
class Tally:
    """A claim that needs ``needed`` of its cases to hold. ``cases`` maps names to verdicts.

    It did not hold if that number is out of reach even with every inconclusive case in its favour,
    and every one of the ``planned`` cases that was not run.

    >>> Tally({"a": "held", "b": "did not hold"}, needed=2).verdict
    'did not hold'
    >>> Tally({"a": "held", "b": "did not hold"}, needed=2, planned=3).verdict
    'inconclusive'
    """

    cases: Mapping[str, str]
    needed: int
    planned: int = 0

    def named(self, verdict: str) -> list[str]:
        """The cases with this verdict."""
        return [name for name, found in self.cases.items() if found == verdict]

    @property
    def counts(self) -> dict[str, int]:
        """How many cases have each verdict, or were not run."""
        found = {name: len(self.named(name)) for name in (HELD, INCONCLUSIVE, DID_NOT_HOLD)}
        return found | {NOT_RUN: max(self.planned, len(self.cases), 1) - len(self.cases)}

    @property
    def verdict(self) -> str:
        if not self.cases:
            return NOT_RUN
        if len(self.named(HELD)) >= self.needed:
            return HELD
        within_reach = max(self.planned, len(self.cases)) - len(self.named(DID_NOT_HOLD))
        return DID_NOT_HOLD if within_reach < self.needed else INCONCLUSIVE


class Differences(dict[str, Interval]):
    """Independent differences in a loss, by name: for instance one for each data set."""

    @property
    def mean(self) -> Interval:
        return mean_interval(self.values())

    @property
    def better(self) -> list[str]:
        """The names whose interval lies wholly below zero."""
        return self.tally(1).named(HELD)

    @property
    def worse(self) -> list[str]:
        return self.tally(1).named(DID_NOT_HOLD)

    def without(self, *names: str) -> "Differences":
        return Differences({name: gap for name, gap in self.items() if name not in names})

    def formatted(self, spec: str = "+.1%") -> dict[str, str]:
        """Each with its interval, as a column of a table."""
        return {name: format(gap, spec) for name, gap in self.items()}

    def tally(self, needed: int, planned: int = 0) -> Tally:
        """On the claim that at least ``needed`` of the differences are below zero."""
        return Tally({name: gap.verdict for name, gap in self.items()}, needed, planned)
