"""One run whose failure is an outcome, so that it does not stop the others."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from huq_utils.experiments.profiles import Run
from huq_utils.experiments.runner.run import execute


@dataclass(frozen=True)
class Outcome:
    run: Run
    status: Literal["done", "skipped", "planned", "queued", "failed"]
    detail: str


def attempt(run: Run, directory: Path | str, options: dict[str, Any]) -> Outcome:
    """``execute``, with any failure turned into an outcome."""
    try:
        return Outcome(run, "done", str(execute(run, directory, **options)))
    except Exception as error:  # whatever it is, it is reported, and the other runs go on
        return Outcome(run, "failed", f"{type(error).__name__}: {error}")
