"""What ``certify_threshold`` found, as numbers and in words."""

import math
from dataclasses import dataclass

# For each promise: its name in a sentence, the rows that it is about, and what it limits.
WORDS = {
    "risk": ("risk", "accepted", "the accepted rows are wrong"),
    "miss": ("miss rate", "toxic", "toxic rows are published unseen"),
    "false_alarm": ("false alarm rate", "harmless", "harmless rows are removed unseen"),
}


@dataclass(frozen=True)
class Certificate:
    """Accept the rows that score at most ``threshold``, which is None if none can be certified.

    ``coverage`` is the share of all calibration rows accepted, ``observed_risk`` the error rate
    among them, and ``risk_bound`` the upper bound that passed the test (with ``groups``, the
    highest of any). Both are NaN with no threshold, and so is the bound if no risk was asked for.
    ``miss`` and ``false_alarm`` have the same two figures, which are None where they do not apply.

    ``lowest_risk``, ``lowest_miss`` and ``lowest_false_alarm`` are the smallest targets that these
    rows can certify, each beside the other promises if those can be kept. ``rows_needed`` estimates
    how many calibration rows would certify a refused target, if the error rates seen here hold; it
    is None where those rates are too high. ``out_of_reach`` says that they clearly are, at every
    coverage tried. ``short_groups`` stand in the way of a refused target, the weakest first; that
    one has ``weakest_rows`` calibration rows, or rows of the class whose promise fails. ``n_tied``
    rows share the lowest score, if that promise has a mistake among them.

    Of the ``n_rows`` calibration rows, ``n_eligible`` may be accepted, ``n_distinct`` are left if
    repeats count once, and ``n_unlabelled`` have no label. The observed rates count those at their
    worst, and rest on ``n_accepted``, ``n_wrong``, ``n_missed`` and ``n_removed`` (harmless rows).
    """

    threshold: float | None = None
    coverage: float = 0.0
    risk_bound: float = math.nan
    observed_risk: float = math.nan
    risk: float | None = None
    delta: float = 0.05
    n_rows: int = 0
    lowest_risk: float = math.nan
    rows_needed: int | None = None
    out_of_reach: bool = False
    miss: float | None = None
    miss_bound: float | None = None
    observed_miss: float | None = None
    lowest_miss: float | None = None
    n_toxic: int | None = None
    groups: tuple[str, ...] = ()
    short_groups: tuple[str, ...] = ()
    weakest_rows: int | None = None
    n_distinct: int | None = None
    n_unlabelled: int = 0
    n_accepted: int = 0
    n_wrong: int = 0
    n_missed: int = 0
    false_alarm: float | None = None
    false_alarm_bound: float | None = None
    observed_false_alarm: float | None = None
    lowest_false_alarm: float | None = None
    n_harmless: int | None = None
    n_removed: int = 0
    n_eligible: int | None = None
    n_tied: int = 0

    @property
    def targets(self) -> dict[str, float]:
        """The promises asked for."""
        return {name: target for name in WORDS if (target := getattr(self, name)) is not None}

    @property
    def failed(self) -> str:
        """The promise that a refusal is put down to: one about a class, or else the risk."""
        over = [n for n, target in self.targets.items() if getattr(self, f"lowest_{n}") > target]
        return over[-1] if over else "risk"

    @property
    def weakest_group(self) -> str | None:
        """The group that is furthest from a refused target."""
        return self.short_groups[0] if self.short_groups else None

    def explain(self) -> str:
        """The outcome in a few sentences."""
        said = self._refusal() if self.threshold is None else f"{self.promised()} {self.observed()}"
        if self.n_distinct is not None and self.n_distinct < self.n_rows:
            said += f" The test is also made on the {self.n_distinct:,} distinct rows alone."
        if self.n_unlabelled:
            said += (
                f" The {self.n_unlabelled:,} calibration rows with no label count as errors, since "
                "raters tend to skip hard rows. Label them, or if they were skipped by chance "
                "alone, fit with `missing_at_random=True`."
            )
        return said

    def promised(self) -> str:
        """What a granted certificate promises of new rows, in one sentence."""
        promises = [f"at most {_percent(t)} of {WORDS[n][2]}" for n, t in self.targets.items()]
        within = ", overall and within every group" if self.groups else ""
        return (
            f"With {_percent(1 - self.delta)} confidence, {' and '.join(promises)}{within}, if new "
            f"rows are like the {self.n_rows:,} calibration rows."
        )

    def observed(self) -> str:
        """What a granted certificate's threshold did on the calibration rows, in one sentence."""
        accepted, wrong, missed, lost = self.n_accepted, self.n_wrong, self.n_missed, self.n_removed
        said = (
            f"Observed in calibration, and not promised: {accepted:,} of {self.n_rows:,} rows were "
            f"accepted ({accepted / self.n_rows:.1%})"
        )
        if accepted:
            said += f", with errors on {wrong:,} of them ({wrong / accepted:.1%})"
        if toxic := self.n_toxic:
            said += f"; {missed:,} of {toxic:,} toxic rows got through ({missed / toxic:.1%})"
        if self.false_alarm and (harmless := self.n_harmless):
            said += f"; {lost:,} of {harmless:,} harmless rows were removed ({lost / harmless:.1%})"
        return f"{said}."

    def _refusal(self) -> str:
        asked = self.targets
        wanted = " with ".join(f"a {WORDS[name][0]} of {_percent(asked[name])}" for name in asked)
        sizes = {"miss": self.n_toxic, "false_alarm": self.n_harmless}
        classes = [f", {sizes[n]:,} of them {WORDS[n][1]}" for n in sizes if n in asked]
        said = (
            f"A{wanted[1:]} cannot be certified{' for every group' if self.groups else ''} with "
            f"{_percent(1 - self.delta)} confidence from {self.n_rows:,} calibration rows"
            f"{''.join(classes)}.{self._groups_in_the_way()}"
        )
        if self.n_eligible == 0:
            side = {"miss": " as clean", "false_alarm": " as toxic"}.get("+".join(asked), "")
            return (
                f"{said} None of them could be accepted{side} at any threshold: all are predicted "
                "otherwise, or must go to review."
            )
        if self.weakest_rows == 0:
            return f"{said} Label more rows of that group, or leave it out."
        if self.n_tied > 1:
            said += (
                f" The {self.n_tied:,} most certain rows have the same score, so a threshold "
                f"accepts all of them or none, and they include {WORDS[self.failed][1]} rows."
            )
        for name, target in asked.items():
            (rate, rows, _), lowest = WORDS[name], getattr(self, f"lowest_{name}")
            if (shown := rounded_up_share(lowest)) >= 1:
                reason = f"even the narrowest threshold is not seen to get one {rows} row right"
                reason = "no row that could be accepted is right" if name == "risk" else reason
                return f"{said} No {rate} can be certified: {reason}."
            if lowest > target:
                said += f" The lowest {rate} that can be certified is {shown:g}."
        return f"{said} {self._advice()}"

    def _groups_in_the_way(self) -> str:
        if not self.short_groups:
            return ""
        kind = "" if self.failed == "risk" else f"{WORDS[self.failed][1]} "
        weakest, *others = map(repr, self.short_groups)
        more = f" and {len(others) - 5} more" if len(others) > 5 else ""
        return (
            f" The group {weakest} stands in the way, with {self.weakest_rows:,} of the {kind}rows."
        ) + (f" The same goes for {', '.join(others[:5])}{more}." if others else "")

    def _advice(self) -> str:
        if self.rows_needed is not None:
            return (
                "More labelled rows may help: if the error rates seen so far hold, it takes about "
                f"{self.rows_needed / self.n_rows:.1f} times as many "
                f"({self.rows_needed:,} to calibrate)."
            )
        if self.out_of_reach:
            return (
                "More labelled rows would not help this model, whose most certain rows are clearly "
                "wrong more often than that. They could only help to train a better one."
            )
        return (
            "Whether more labelled rows would help is open: the most certain rows are wrong "
            "about that often or more, but are too few to be sure."
        )


def rounded_up_share(share: float) -> float:
    """To four decimals, and upwards, so that asking for the figure shown succeeds."""
    return math.ceil(share * 1e4) / 1e4


def _percent(share: float) -> str:
    return f"{100 * share:.6g}%"
