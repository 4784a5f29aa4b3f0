"""What a fitted classifier does: work out a rule, and decide new rows by it."""

import math
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from huq_utils.arrays import require_same_order, require_same_rows
from huq_utils.data.same_text import text_key
from huq_utils.estimator import Estimator
from huq_utils.metrics.shift_check import ShiftCheck
from huq_utils.triage import networks
from huq_utils.triage.classes import class_number
from huq_utils.triage.rule import (
    NO_SCORE,
    UNREADABLE,
    ZERO_SCORE,
    CannotCertifyError,
    Reading,
    Rule,
    budget_rule,
    certify,
    promised_rule,
)
from huq_utils.triage.sample import as_texts
from huq_utils.triage.scores import ScoreColumns, as_scores
from huq_utils.triage.uncertainty_model import UncertaintyModel
from huq_utils.uncertainty.softmax import softmax_response

if TYPE_CHECKING:
    from huq_utils.models.base import TextModel

DEFAULT_REVIEW = 0.1

# On a network's scores no shift check can fire on so few rows, and it takes longer than they do.
_TOO_FEW_TO_DIFFER = 3

Where = Callable[[int], str]


class Decider(Estimator):
    """The part of ``SelectiveClassifier`` that uses its fitted state, and never changes it."""

    classes_: list[Any]
    positive_: int | None
    calibration_: pd.DataFrame
    groups_: pd.DataFrame
    # A classifier has a network with its uncertainty model, or else columns of scores.
    network_: "TextModel | None"
    uncertainty_model_: UncertaintyModel | None
    columns_: ScoreColumns | None
    # Each class's output, and what is taken off the second of two logits to move the cut-off.
    output_order_: list[int]
    offset_: float | None
    # Older formats read only the start of a text. ``outdated_`` says why one cannot certify.
    in_windows_: bool
    outdated_: str | None
    _rules: dict[Any, Rule]

    @property
    def method_(self) -> str:
        return "SR" if self.uncertainty_model_ is None else self.uncertainty_model_.method

    @property
    def cutoff_(self) -> float | None:
        """The score above which the toxic class is predicted, on the source's own scale."""
        if self.offset_ is None:
            return None
        margin = -self.offset_ if self.positive_ == 0 else self.offset_
        if self.columns_ is not None and len(self.columns_.names) == 1:
            return self.columns_.score_at(margin)
        return float(expit(margin))

    def rule(
        self,
        *,
        risk: float | None = None,
        miss: float | None = None,
        review: float | None = None,
        delta: float = 0.05,
        predicted_class: Any = None,
        each_group: bool = False,
        positive: Any = None,
        empirical: bool = False,
    ) -> Rule:
        """The threshold for a promise or for a ``review`` budget; by default, to review a tenth.

        ``risk`` limits the share of accepted rows that is wrong, and ``miss`` the share of toxic
        rows that is accepted as clean. Either or both are certified with probability 1 - ``delta``,
        or ``CannotCertifyError`` is raised. With ``each_group`` they hold within every group given
        to ``fit``. With ``predicted_class`` no other class is accepted. ``positive`` names the
        toxic class or a list of them, if ``fit`` was not told. ``empirical`` keeps a promise's
        threshold and gives up the promise, so that it decides even rows that have shifted.
        """
        self._require_fitted("calibration_")
        toxic = self._toxic_classes(positive)
        only = None if predicted_class is None else class_number(self.classes_, predicted_class)
        asked = risk, miss, review, delta, only, each_group, toxic, empirical
        if asked in self._rules:
            return self._rules[asked]
        barred: tuple[str, ...] = (NO_SCORE,)
        if risk is None and miss is None:
            if only is not None or each_group:
                raise ValueError(
                    "--class and --each-group go with a risk or a miss rate, not with a budget"
                )
            rule = budget_rule(
                self.calibration_, DEFAULT_REVIEW if review is None else review, toxic
            )
        else:
            if review is not None:
                raise ValueError("give either a risk or a miss rate, or else a review budget")
            if miss is not None and not toxic:
                raise ValueError(f"say with --positive which of {self.classes_} must not be missed")
            if each_group and not self.groups_.shape[1]:
                raise ValueError(
                    "this classifier knows no groups. Fit with --groups; giving its folder as "
                    "--model saves the training."
                )
            groups = self.groups_ if each_group else None
            found = certify(
                self.calibration_, risk, delta, only, miss=miss, toxic=toxic, groups=groups
            )
            rule = promised_rule(
                self.calibration_, found, only, empirical=empirical or bool(self.outdated_)
            )
            barred += (UNREADABLE,) * ("unreadable" in self.calibration_)
            if self.outdated_:
                warnings.warn(self._outdated_message(), stacklevel=2)
        # A classifier of an older format decides flagged rows as it was calibrated to.
        self._rules[asked] = rule if self.in_windows_ else replace(rule, barred=barred)
        return self._rules[asked]

    def predict(
        self,
        texts: Iterable[str] | None = None,
        rule: Rule | None = None,
        *,
        scores: Any = None,
        scale: str | None = None,
        spot_check: float | None = None,
        seed: int | None = None,
        shift: ShiftCheck | None = None,
        where: Where = "row {}".format,
        **options: Any,
    ) -> pd.DataFrame:
        """A row for each text or score, in order. ``options`` go to ``rule``, unless you pass one.

        The columns are ``prediction``, ``p_CLASS`` for each class, ``uncertainty``, HUQ's
        ``region``, ``decision``, ``threshold`` (``certified`` or ``empirical``) and ``flag``
        (``empty``, ``unreadable``, ``truncated``, ``no score``, ``zero score`` or ""). A flagged
        row goes to review. A Series keeps its index. ``spot_check`` picks that share of the
        accepted rows at random, and adds the column ``weight`` for the rows to label. With a
        ``seed``, the same rows get the same picks.

        A promise on rows that clearly differ from the calibration rows raises
        ``CannotCertifyError``. To judge many small calls together, pass each the same ``shift``,
        from ``shift_check``. Scores that are plainly on another scale than the labelled rows' raise
        ``ValueError``, unless ``scale`` names theirs.
        """
        if rule is not None and options:
            raise ValueError(f"give either a rule or {', '.join(options)}, not both")
        require_same_order(texts=texts, scores=scores)
        few = scores is None and isinstance(texts, Sized) and len(texts) <= _TOO_FEW_TO_DIFFER
        [table] = self.predict_chunks(
            [(texts, scores, where)],
            rule or self.rule(**options),
            scale=scale,
            spot_check=spot_check,
            seed=seed,
            shift=shift,
            own_check=not few,
        )
        given = texts if scores is None else scores
        return table.set_axis(given.index) if isinstance(given, pd.Series | pd.DataFrame) else table

    def predict_chunks(
        self,
        chunks: Iterable[tuple[Iterable[str] | None, Any, Where]],
        rule: Rule,
        *,
        scale: str | None = None,
        spot_check: float | None = None,
        seed: int | None = None,
        shift: ShiftCheck | None = None,
        own_check: bool = True,
    ) -> Iterator[pd.DataFrame]:
        """``predict`` for a stream of ``(texts, scores, where)``, in bounded memory.

        The scale and any shift are judged after the last chunk, so use no table before the end.
        ``own_check`` makes a promise its own shift check, if none is given.
        """
        if spot_check is not None and not 0 < spot_check <= 1:
            raise ValueError(f"spot_check must be above 0 and at most 1, got {spot_check!r}")
        if scale is not None and self.columns_ is None:
            raise ValueError("--scale goes with --score")
        if shift is None and own_check and rule.kind == "certified":
            shift = self.shift_check()
        rng, low, high, n_scored = None, math.inf, -math.inf, 0
        for texts, scores, where in chunks:
            comments = None if texts is None else as_texts(texts)
            values = self._new_scores(comments, scores)
            # No rows are read as one made-up row, which gives the columns their types.
            reading = self._read(comments or [""], values, where, scale)
            table = self._decide(reading, rule).head(
                len(comments or []) if values is None else len(values)
            )
            if spot_check is not None:
                # By the seed alone, every small file would have the same positions picked.
                content = zlib.crc32(table["uncertainty"].head(50).round(3).to_numpy().tobytes())
                rng = rng or np.random.default_rng(None if seed is None else [seed, content])
                picked = np.where(rng.random(len(table)) < spot_check, 1 / spot_check, np.nan)
                table["weight"] = np.where(table["decision"] == "accept", picked, 1.0)
            if shift is not None:
                # Zeros go to review too, but many of them mean that the service has failed.
                compared = table["flag"].isin(["", ZERO_SCORE])
                seen = compared if self.in_windows_ else table["flag"] != NO_SCORE
                keys = list(map(text_key, compress(comments, seen))) if comments else None
                shift.update(table[seen], repeats=keys)
            if values is not None and (known := values[~np.isnan(values).any(axis=1)]).size:
                low, high = min(low, known.min()), max(high, known.max())
                n_scored += len(known)
            yield table
        if self.columns_ is not None and scale is None:
            self.columns_.require_same_scale(low, high, n_scored)
        if shift is not None and rule.kind == "certified" and (found := shift.result()).differs:
            raise CannotCertifyError(
                f"{found.explain()} To have the decisions with no promise, add --empirical."
            )

    def shift_check(self) -> ShiftCheck:
        """To pass to ``predict``. Its ``result()`` says if the new rows differ from calibration."""
        numbers = range(len(self.classes_))[len(self.classes_) == 2 :]
        names = {f"p_{number}": f"p_{self.classes_[number]}" for number in numbers}
        flagged = self.calibration_.filter(["flagged"]).any(axis=1)
        rows = self.calibration_[~flagged | flagged.all()]
        scores = rows[["uncertainty", *names]].rename(columns=names)
        return ShiftCheck(scores, distinct=rows.get("distinct"))

    def _new_scores(self, texts: list[str] | None, scores: Any) -> np.ndarray | None:
        """Rows x columns, or None if the classifier reads texts."""
        if self.columns_ is None:
            if texts is None or scores is not None:
                raise ValueError("this classifier reads texts (--text), and takes no scores")
            return None
        if scores is None:
            raise ValueError(
                "this classifier was fitted on scores, and needs them: "
                f"--score {','.join(self.columns_.names)}"
            )
        table = as_scores(scores)
        if texts is not None:
            require_same_rows(texts=texts, scores=table)
        return (
            self.columns_.values(table) if len(table) else np.empty((0, len(self.columns_.names)))
        )

    def _read(
        self,
        texts: list[str],
        values: np.ndarray | None,
        where: Where,
        scale: str | None = None,
        *,
        progress: bool = False,
    ) -> Reading:
        if self.columns_ is not None and values is not None:
            rows = values if len(values) else np.zeros((1, values.shape[1]))
            reading = self.columns_.read(rows, where, scale)
        else:
            assert self.network_ is not None
            reading = networks.read_texts(
                self.network_,
                texts,
                self.output_order_,
                self.positive_,
                in_windows=self.in_windows_,
                progress=progress,
            )
        if self.offset_ is None:
            return reading
        return reading._replace(logits=reading.logits - [0, self.offset_])

    def _score(self, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
        """Uncertainties and regions. HUQ needs features, so scores alone get SR and no region."""
        if self.uncertainty_model_ is None:
            return softmax_response(logits=reading.logits), np.full(len(reading.logits), "")
        return self.uncertainty_model_.score(reading)

    def _decide(self, reading: Reading, rule: Rule) -> pd.DataFrame:
        predictions, scored = reading.logits.argmax(axis=1), reading.flags != NO_SCORE
        uncertainty, regions = self._score(reading)
        accepted = rule.accepts(uncertainty, predictions, reading.flags)
        names = pd.Series(self.classes_).take(predictions).reset_index(drop=True)
        probabilities = zip(self.classes_, softmax(reading.logits, axis=1).T, strict=True)
        return pd.DataFrame(
            {"prediction": names if scored.all() else names.astype(object).where(scored, None)}
            | {f"p_{name}": np.where(scored, column, np.nan) for name, column in probabilities}
            | {
                "uncertainty": np.where(scored, uncertainty, np.nan),
                "region": regions,
                "decision": np.where(accepted, "accept", "review"),
                "threshold": rule.kind,
                "flag": reading.flags,
            }
        )

    def _toxic_classes(self, positive: Any) -> tuple[int, ...]:
        if positive is None:
            return () if self.positive_ is None else (self.positive_,)
        names = positive if isinstance(positive, list | tuple) else [positive]
        return tuple(class_number(self.classes_, name) for name in names)

    def _outdated_message(self) -> str:
        again = (
            "the same options" if self.columns_ else "its folder as --model, which trains nothing"
        )
        return (
            f"This classifier was saved by an earlier version, whose calibration {self.outdated_}. "
            "That cannot support a certificate, so its threshold is marked empirical. To certify "
            f"it again, run huq fit on a random sample of labelled rows, with {again}."
        )
