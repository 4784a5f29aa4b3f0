"""The HUQ paper's main results: the hybrids against their bases and against dearer methods."""

from huq_utils.experiments.experiment import Experiment
from huq_utils.metrics import Differences, all_of
from huq_utils.metrics.verdicts import HELD

BASES = ("MD", "DDU", "RDE")


def wins_over_both(experiment: Experiment) -> Differences:
    """The hybrids that beat both their bases, each with its change against the nearer one."""
    wins = Differences()
    for base in BASES:
        gaps = [experiment.compare(f"HUQ-{base}", other, relative=True) for other in (base, "SR")]
        if all_of(*gaps) == HELD:
            wins[f"HUQ-{base}"] = max(gaps, key=lambda gap: gap.estimate)
    return wins
