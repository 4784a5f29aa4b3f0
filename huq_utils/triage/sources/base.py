"""What every source shares: rows in; logits, features and flags out."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import expit

from huq_utils.data.user_files.cells import label_key
from huq_utils.triage.labels import Labels
from huq_utils.triage.options import Options
from huq_utils.triage.sample import Inputs, Sample
from huq_utils.triage.storage import Contents


class Flag:
    """A row with one of these goes to review, whatever its uncertainty."""

    EMPTY, TRUNCATED, UNREADABLE, SHIFT = "empty", "truncated", "unreadable", "shift"
    NO_SCORE, ZERO_SCORE, ODD_SCORE = "no score", "zero score", "odd score"


# The rows that the shift check compares. Many zeros mean that a service has failed.
COMPARED = ("", Flag.ZERO_SCORE)
# The shares of the rows that fit, tune and calibrate, where nothing is left to fit.
CALIBRATING_SHARES = (0.0, 0.3, 0.7)

Tables = dict[str, Any]


class Reading(NamedTuple):
    """What a source says of each row. ``margins`` are a word model's, if the source has one.

    A cross-validated source also gives each row's ``folds``, and the logits of the one model that
    has seen no row of that fold. Only those are comparable with its calibration rows'.
    """

    logits: np.ndarray
    features: np.ndarray
    flags: np.ndarray
    margins: np.ndarray | None = None
    folds: np.ndarray | None = None
    unseen: np.ndarray | None = None

    def take(self, chosen: np.ndarray) -> "Reading":
        return Reading(*(column if column is None else column[chosen] for column in self))  # type: ignore[arg-type]

    def moved(self, offset: float | None) -> "Reading":
        """With the cut-off between two classes at the margin ``offset``."""
        return self._replace(logits=self.logits - [0, offset]) if offset else self


class Source(ABC):
    """A model or a system that is fitted, reads rows, and saves and loads itself.

    ``shares`` says how ``Sample.split`` parts the rows. ``score_names`` are the columns of scores
    that it reads. If it ``needs_cutoff``, one is tuned even where no cost or weight asks for that.
    """

    kind: ClassVar[str]
    file_names: ClassVar[tuple[str, ...]] = ()
    reads_texts = True
    method = "HUQ-MD"
    needs_cutoff = False
    shares: tuple[float, ...] | None = CALIBRATING_SHARES
    score_names: Sequence[str] = ()
    description: str

    @classmethod
    @abstractmethod
    def start(cls, options: Options, sample: Sample) -> tuple[Self, Labels]:
        """A source that is still to be fitted, and the labels with all of its classes."""

    def restart(self, options: Options, sample: Sample) -> None:
        """Prepare a loaded source to be calibrated again."""
        options.refuse("runtime", since=f"{options.model} has no network to convert")

    def fit(self, sample: Sample) -> Reading:
        """Learn from the part ``fit``, and read all the rows."""
        return self.read(sample.inputs)

    @abstractmethod
    def read(self, inputs: Inputs, *, progress: bool = False) -> Reading: ...

    @abstractmethod
    def save(self, folder: Path) -> tuple[dict[str, Any], Tables]:
        """Write any files of its own, and return the facts and the tables that ``load`` needs."""

    @classmethod
    @abstractmethod
    def load(cls, saved: Contents, options: Options) -> Self:
        """``saved.facts`` are its own. ``options.model`` is set if it is to calibrate again."""

    def require_inputs(self, inputs: Inputs) -> None:
        if self.score_names and inputs.scores is None:
            names = ", ".join(self.score_names)
            raise ValueError(f"this classifier needs `scores=`, since it was fitted on {names}")
        if self.reads_texts and inputs.texts is None:
            raise ValueError("this classifier reads texts, and needs `texts=`")
        if inputs.scores is not None and not self.score_names:
            raise ValueError("this classifier reads texts, and takes no `scores=`")

    def require_same_scale(self, low: float, high: float, n_rows: int) -> None:  # noqa: B027
        """Raise ``ValueError`` if so many new scores in this range are plainly on another scale."""

    def describe_cutoff(self, margin: float, positive: int) -> tuple[str, float]:
        """What is compared with the cut-off, and its value where ``positive`` leads so far."""
        return "a probability above", float(expit(margin))


def match_classes(
    classes: Sequence[Any], outputs: Sequence[str], label_map: Mapping[Any, str] | None, advice: str
) -> list[int]:
    """The output for each class: by name, or else by number if all labels are numbers.

    There may be more outputs. Numbers then count only if they were asked for, or are all the names
    that the outputs have: 0 and 1 are seldom the first two of negative, neutral and positive.
    """
    renamed = {label_key(ours): label_key(theirs) for ours, theirs in (label_map or {}).items()}
    keys = [renamed.get(label_key(name), label_key(name)) for name in classes]
    choices = [list(map(label_key, outputs))]
    unnamed = all(re.fullmatch(r"label_\d+", name) for name in choices[0])
    if len(keys) == len(outputs) or unnamed or len(renamed) >= len(keys):
        choices.append([str(number) for number in range(len(outputs))])
    for names in choices:
        if len(set(keys)) == len(keys) and set(keys) <= set(names):
            return [names.index(key) for key in keys]
    raise ValueError(
        f"the labels {list(classes)} do not match the classes {list(outputs)}. Pair them with "
        f"`label_map=`{advice}."
    )


def with_outputs(
    labels: Labels, outputs: Sequence[str], label_map: Mapping[Any, str] | None, advice: str = ""
) -> tuple[Labels, list[int]]:
    """The labels with a class for every output, and each class's output.

    No row has one of the added classes, so to predict it is always an error.
    """
    order = match_classes(labels.classes, outputs, label_map, advice)
    taken = set(map(label_key, labels.classes))
    others = [output for output in range(len(outputs)) if output not in order]
    added = [outputs[n] + " (other)" * (label_key(outputs[n]) in taken) for n in others]
    return replace(labels, classes=labels.classes + added), order + others
