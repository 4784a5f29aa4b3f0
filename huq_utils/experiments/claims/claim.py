"""One published claim: its cases, its verdict and the reason for it in words."""

from collections.abc import Mapping
from dataclasses import dataclass

from huq_utils.metrics import Interval, Tally
from huq_utils.metrics.verdicts import DID_NOT_HOLD, HELD, INCONCLUSIVE, NOT_RUN
from huq_utils.metrics.wording import listed

_MOST_NAMED = 4


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, and how it fared in each of its ``cases``, which map names to verdicts.

    ``needed`` of the ``planned`` cases must hold, as in ``Tally``; ``unit`` is their plural noun.
    ``figure`` is the one number that sums them up, ``measure`` says what it is and ``spec`` formats
    it. ``published`` is the paper's evidence, ``caveat`` what a reader must know beside the
    verdict, and ``where`` the page and the heading of the table that shows ours.

    >>> cases = {"ToxiGen": "held", "SST-5": "inconclusive"}
    >>> print(Claim(statement="It helps", cases=cases, needed=2, planned=2).reason)
    It needs both sets. The evidence is for it on ToxiGen, and too close to call on SST-5.
    """

    statement: str
    cases: Mapping[str, str]
    needed: int = 1
    planned: int = 0
    unit: str = "sets"
    figure: Interval | None = None
    measure: str = ""
    spec: str = "+.1%"
    published: str = ""
    caveat: str = ""
    where: tuple[str, str] = ("", "")

    @property
    def tally(self) -> Tally:
        return Tally(self.cases, self.needed, self.planned)

    @property
    def verdict(self) -> str:
        return self.tally.verdict

    @property
    def counts(self) -> dict[str, int]:
        """How many cases have each verdict, or were not run."""
        found = {name: len(self.tally.named(name)) for name in (HELD, INCONCLUSIVE, DID_NOT_HOLD)}
        return found | {NOT_RUN: max(self.planned, len(self.cases), 1) - len(self.cases)}

    @property
    def ours(self) -> str:
        """The figure with its interval, as a sentence; "" without one."""
        return "" if self.figure is None else f"{self.measure}: {self.figure:{self.spec}}."

    @property
    def reason(self) -> str:
        """Why it got its verdict."""
        total, unrun = sum(self.counts.values()), self.counts[NOT_RUN]
        if not self.cases:
            return "The records hold no run that could test it."
        if total == 1:
            return {
                HELD: "The whole interval is on the claim's side.",
                DID_NOT_HOLD: "The whole interval is against the claim.",
                INCONCLUSIVE: "The interval reaches to both sides, so it is too close to call.",
            }[self.verdict]
        every = "both" if total == 2 else f"all {total}"
        share = every if self.needed == total else f"{self.needed} of the {total}"
        sides = {HELD: "for it", DID_NOT_HOLD: "against it", INCONCLUSIVE: "too close to call"}
        *first, last = [
            f"{side} on {_some(names)}"
            for verdict, side in sides.items()
            if (names := self.tally.named(verdict))
        ]
        found = f"{'; '.join(first)}, and {last}" if first else last
        text = f"It needs {share} {self.unit}. The evidence is {found}."
        if unrun:
            text += f" {unrun} {'was' if unrun == 1 else 'were'} not run."
        if self.verdict == DID_NOT_HOLD and self.needed < total:
            text += f" That puts {self.needed} out of reach."
        return text


def _some(names: list[str]) -> str:
    return listed(names) if len(names) <= _MOST_NAMED else f"{len(names)} of them"


def in_full(claim: Claim) -> str:
    """The verdict as a quoted paragraph of Markdown, to stand under the table that decides it."""
    text = f"{claim.ours} {claim.reason} {claim.caveat}"
    return f"> **{claim.statement}: {claim.verdict}.** {' '.join(text.split())}"
