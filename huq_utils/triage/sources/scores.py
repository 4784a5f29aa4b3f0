"""Any system's scores as the source, in the place of a network's logits."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, logit

from huq_utils.data.user_files.cells import label_key
from huq_utils.triage.labels import NO_LABEL, Labels
from huq_utils.triage.options import NETWORK_OPTIONS, Options
from huq_utils.triage.sample import Inputs, Sample
from huq_utils.triage.sources import scales
from huq_utils.triage.sources.base import Flag, Reading, Source, Tables, with_outputs
from huq_utils.triage.sources.scales import Scale, Side
from huq_utils.triage.storage import Contents

# A probability of exactly 0 or 1 has no logit.
_MARGIN = 1e-12
# New scores are plainly on another scale if the old one gives such scores less often than this.
_UNLIKELY = 0.001
# From this share of the labelled rows on, 0 is an ordinary score and no sign of a failure.
_USUAL_ZEROS = 0.01


@dataclass
class ScoreSource(Source):
    """A column that grows with the class ``order[0]`` of two, or each class's in ``order``.

    Scores on the scale of logits are divided by ``spread``. Of the labelled rows, ``span`` is the
    range, ``shares_within`` the share that would fit each other scale, and ``has_zeros`` says
    whether 0 was usual.
    """

    kind = "scores"
    reads_texts = False
    method = "SR"

    names: list[str]
    order: list[int]
    scale: Scale
    spread: float
    span: list[float]
    shares_within: dict[str, float]
    has_zeros: bool

    def __post_init__(self) -> None:
        self.scale, self.score_names = Scale(self.scale), self.names
        self.description = f"the scores in {', '.join(self.names)}, read as {self.scale.described}"
        self.needs_cutoff = len(self.order) <= 2
        if not self.needs_cutoff:
            self.shares = (0, 0, 1)

    @classmethod
    def start(cls, options: Options, sample: Sample) -> tuple[Self, Labels]:
        since = "scores take the model's place. To use texts beside them, give `combine=True`"
        options.refuse(*NETWORK_OPTIONS, "encoder", since=since)
        if options.method not in (None, "SR"):
            raise ValueError(
                f"with scores alone the method is SR. {options.method} needs texts as well, with "
                "`combine=True`."
            )
        return cls.of(options, sample)

    @classmethod
    def of(cls, options: Options, sample: Sample) -> tuple[Self, Labels]:
        """Also returns the labels, with any class that only a column names."""
        (_, scores, where, stated), labels, spread = sample.inputs, sample.labels, 1.0
        assert scores is not None
        names, values = list(scores), scores.to_numpy()
        if np.isnan(values).any():
            raise ValueError(f"{where(int(np.isnan(values).any(axis=1).argmax()))} has no score")
        scale = scales.find_scale(values, where) if stated is None else Scale(stated)
        scale.require(values, where)
        if len(names) > 1:
            totals = 1 if scale is Scale.LOGIT else scale.probabilities(values).sum(axis=1)
            if np.median(np.abs(totals - 1)) > 0.1:
                warnings.warn(
                    f"The scores in {', '.join(names)} do not add up to 1, yet each is taken as "
                    "one class's. If they are a multi-label system's, give only the one that "
                    "your labels are about.",
                    stacklevel=2,
                )
            outputs = _class_names(names)
            called = dict(zip(map(label_key, names), outputs, strict=True))
            pairs = {k: called.get(label_key(v), v) for k, v in (options.label_map or {}).items()}
            labels, order = with_outputs(labels, outputs, pairs)
        elif len(labels.classes) > 2:
            raise ValueError(
                f"one score can part two classes, but the labels are {labels.classes[:20]}. Name "
                "the toxic ones with `positive=`, or give a column of scores for each."
            )
        else:
            options.refuse("label_map", since="one column of scores has no class to pair with")
            toxic, known = labels.require_positive("means toxic"), labels.numbers != NO_LABEL
            if sample.higher_is is None:
                weights = sample.part("weight")[known]
                scales.require_direction(labels.numbers[known] == toxic, values[known, 0], weights)
            order = [toxic if Side(sample.higher_is or "toxic").sign > 0 else 1 - toxic]
            spread = float(values.std()) or 1.0
        has_zeros = bool((values == 0).all(axis=1).mean() >= _USUAL_ZEROS)
        span, shares = [float(values.min()), float(values.max())], shares_within_scales(values)
        return cls(names, order, scale, spread, span, shares, has_zeros), labels

    def read(self, inputs: Inputs, *, progress: bool = False) -> Reading:
        assert inputs.scores is not None
        values = inputs.scores.to_numpy()[:, self._positions(list(inputs.scores))]
        scale = Scale(inputs.scale or self.scale)
        if (scale is Scale.LOGIT) != (self.scale is Scale.LOGIT):
            raise ValueError(
                f"the classifier was fitted on {self.scale.described}, and cannot convert "
                f"{scale.described}. Fit it on scores of that scale."
            )
        # Percentages in the place of probabilities are no codes, and must be refused.
        span = self.span if scale is Scale.LOGIT else (0, 100)
        codes = scales.looks_like_code(values, *span) & (scale != Scale.LOG_PROBABILITY)
        scale.require(np.where(codes, np.nan, values), inputs.where)
        if scale is Scale.LOGIT:
            logits = values / self.spread
        elif len(self.names) == 1:
            logits = logit(scale.probabilities(values).clip(_MARGIN, 1 - _MARGIN))
        else:
            logits = np.log(scale.probabilities(values).clip(_MARGIN))
        logits = logits * np.eye(2)[self.order] if len(self.names) == 1 else logits[:, self.order]
        missing = np.isnan(logits).any(axis=1)
        logits[missing] = 0
        # A service that fails often answers 0, which would pass for the cleanest row of all.
        zero = (values == 0).all(axis=1) & (not self.has_zeros)
        causes = np.array([Flag.NO_SCORE, Flag.ZERO_SCORE, Flag.ODD_SCORE])
        flags = np.select([missing, zero, codes.any(axis=1)], causes, "")
        return Reading(logits, logits[:, :0], flags)

    def require_same_scale(self, low: float, high: float, n_rows: int) -> None:
        if self.scale in (Scale.PROBABILITY, Scale.LOG_PROBABILITY) or low == high == 0:
            return  # No scale is narrower than these two, and zeros lie on every scale.
        for name, share in self.shares_within.items():
            other = Scale(name)
            # A lone 0.99 may well be a percentage, but if it is not, the cleanest row is toxic.
            two_readings = (self.scale, other) == (Scale.PERCENT, Scale.PROBABILITY) and high >= 0.5
            fits = not other.excludes(np.array([low, high])).any()
            if fits and (share**n_rows < _UNLIKELY or two_readings):
                raise ValueError(
                    f"the classifier was fitted on {self.scale.described}, but the {n_rows:,} "
                    f"new scores lie from {low:g} to {high:g}, and look like {other.described}. "
                    "Name their scale with `scale=`."
                )

    def describe_cutoff(self, margin: float, positive: int) -> tuple[str, float]:
        if len(self.names) > 1:
            return super().describe_cutoff(margin, positive)
        side, margin = ("above", margin) if self.order == [positive] else ("under", -margin)
        scores = {Scale.LOGIT: margin * self.spread, Scale.LOG_PROBABILITY: log_expit(margin)}
        scores |= {Scale.PROBABILITY: expit(margin), Scale.PERCENT: 100 * expit(margin)}
        return f"a score {side}", float(scores[self.scale])

    def save(self, folder: Path) -> tuple[dict[str, Any], Tables]:
        return asdict(self), {}

    @classmethod
    def load(cls, saved: Contents, options: Options) -> Self:
        return cls(**saved.facts)

    def _positions(self, given: list[str]) -> list[int]:
        """Where each of ``names`` is among the columns ``given``."""
        if set(self.names) <= set(given):
            return list(map(given.index, self.names))
        if len(given) == len(self.names) == 1:
            return [0]
        ours, theirs = (list(map(label_key, _class_names(n))) for n in (self.names, given))
        if sorted(ours) != sorted(theirs):
            raise ValueError(f"the classifier was fitted on the scores {self.names}, not {given}")
        return [theirs.index(name) for name in ours]


def shares_within_scales(values: np.ndarray) -> dict[str, float]:
    """For each scale that does not hold all the rows, the share that it holds, kept above 0."""
    held = {str(scale): np.sum(~scale.excludes(values).any(axis=1)) for scale in Scale}
    return {name: float((n + 1) / (len(values) + 1)) for name, n in held.items() if n < len(values)}


def _class_names(columns: Sequence[str]) -> list[str]:
    """Without what all the names start or end with.

    >>> _class_names(["p_spam", "p_sport"]), _class_names(["ok score", "rude score"])
    (['spam', 'sport'], ['ok', 'rude'])
    """
    parts = [re.split(r"(?<=[\W_])|(?=[\W_])", name) for name in columns]
    for end in (0, -1):
        while min(map(len, parts)) > 1 and len({part[end].casefold() for part in parts}) == 1:
            for part in parts:
                del part[end]
    return ["".join(part) for part in parts]
