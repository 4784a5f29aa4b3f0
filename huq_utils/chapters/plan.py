"""Which of the runs that the book is meant to show have no record."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from huq_utils.chapters.notebook import listed
from huq_utils.data import DATASETS
from huq_utils.experiments.profiles import Run, plan_runs
from huq_utils.experiments.record import Record, list_runs

Records = Sequence[Record] | Path | str | None


def missing_runs(records: Records) -> list[Run]:
    """The runs of ``plan.toml`` that are not among ``records``, which may also be a folder."""
    if records is None or isinstance(records, str | Path):
        present = {run.name for run in list_runs(records)}
    else:
        present = {record.run.name for record in records}
    return [run for run in _planned() if run.name not in present]


@cache
def _planned() -> list[Run]:
    plan = tomllib.loads(Path(__file__).with_name("plan.toml").read_text(encoding="utf-8"))
    return [
        run
        for profile, sets in plan.items()
        for name, seeds in sets.items()
        for run in plan_runs(profile, [name], range(seeds) if isinstance(seeds, int) else seeds)
    ]


def describe_missing(records: Records, *profiles: str, dataset: str | None = None) -> str:
    """A notice in Markdown of the missing runs of these profiles, or of all; "" if there is none.

    >>> describe_missing([], "paper-bert", dataset="toxigen").split("** ")[1]
    'BERT (`paper-bert`) has 0 of 6 seeds on ToxiGen.'
    """
    planned, missing = (
        Counter((run.profile, run.settings.family, run.dataset) for run in runs)
        for runs in (_planned(), missing_runs(records))
    )
    counts: dict[str, list[str]] = {}
    for (profile, family, name), lacking in missing.items():
        if (not profiles or profile in profiles) and dataset in (None, name):
            total = planned[profile, family, name]
            count = f"{total - lacking} of {total} seeds on {DATASETS[name].title}"
            counts.setdefault(f"{family} (`{profile}`)", []).append(count)
    sentences = " ".join(f"{model} has {listed(sets)}." for model, sets in counts.items())
    return f"> **Some planned runs have not been made yet.** {sentences}" if counts else ""
