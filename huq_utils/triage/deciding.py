"""One triage of new rows: read them all, judge them as a whole, and then decide each."""

import json
import math
import warnings
import zlib
from collections.abc import Sequence
from copy import copy
from dataclasses import asdict, dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.data.same_text import text_key
from huq_utils.data.user_files.cells import as_text
from huq_utils.metrics.shift_check import ShiftCheck
from huq_utils.metrics.spot_checks import spot_check_share
from huq_utils.triage.fitted import Fitted, assess
from huq_utils.triage.labels import NO_LABEL
from huq_utils.triage.rule import Rule
from huq_utils.triage.sample import Inputs
from huq_utils.triage.sources.base import COMPARED, Flag

# What ``assess`` found for some rows.
Assessed = dict[str, np.ndarray]


def shift_check(fitted: Fitted, toxic: Sequence[int]) -> ShiftCheck:
    if (key := ("shift", *toxic)) not in fitted.memo:
        rows = fitted.calibration
        rows = rows[rows["compared"] | ~rows["compared"].any()]
        p = rows.filter(regex="^p_").to_numpy()
        compared = _compared(fitted, toxic, rows["uncertainty"].to_numpy(), p)
        fitted.memo[key] = ShiftCheck(compared, distinct=rows["distinct"])
    return copy(fitted.memo[key])


@dataclass
class Triage:
    """Call ``read`` on every chunk of rows, then ``settle``, then ``decide`` on what was read.

    ``settle`` fixes the ``share`` of spot checks, and flags in ``doubted`` the classes that are
    not to be decided unseen, since their promise is in doubt.
    """

    fitted: Fitted
    rule: Rule
    shift: ShiftCheck
    spot_check: float | str | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        share = self.spot_check
        if share not in (None, "auto") and (isinstance(share, str) or not 0 < (share or 0) <= 1):
            raise ValueError(f"`spot_check=` takes 'auto' or a share up to 1, got {share!r}")
        if share == "auto" and self.rule.promises is None:
            raise ValueError("`spot_check='auto'` needs a promise; with a budget, give a share")
        self.n_rows, self.accepted = 0, np.zeros(len(self.fitted.classes), np.int64)
        self.doubted, self.share = np.zeros(len(self.accepted), bool), 0.0
        self._span, self._n_scored = (math.inf, -math.inf), 0
        self._rng = np.random.default_rng()

    def read(self, inputs: Inputs) -> Assessed:
        fitted = self.fitted
        fitted.source.require_inputs(inputs)
        if not len(inputs.rows):
            none = np.empty((0, len(fitted.classes)))
            found = {"prediction": none.argmax(axis=1), "p": none, "uncertainty": none[:, 0]}
            return found | dict.fromkeys(["region", "flag"], np.empty(0, str))
        reading = fitted.source.read(inputs)
        found = alike = assess(reading, fitted.offset, fitted.uncertainty)
        if fitted.basis == "cross-validated" and reading.unseen is not None:
            unseen = reading._replace(logits=reading.unseen)
            alike = assess(unseen, fitted.offset, fitted.uncertainty)
        if self.seed is not None and not self.n_rows:
            # By the seed alone, every small file would have the same positions picked.
            content = zlib.crc32(found["uncertainty"][:50].round(3).tobytes())
            self._rng = np.random.default_rng([self.seed, content])
        seen = np.isin(reading.flags, COMPARED)
        self.shift.update(
            _compared(fitted, self.rule.toxic, alike["uncertainty"][seen], alike["p"][seen]),
            repeats=inputs.texts and list(map(text_key, compress(inputs.texts, seen))),
        )
        if inputs.scores is not None and inputs.scale is None:
            failed = np.isin(reading.flags, [Flag.NO_SCORE, Flag.ODD_SCORE])
            scores = inputs.scores.to_numpy()[~failed]
            self._span = scores.min(initial=self._span[0]), scores.max(initial=self._span[1])
            self._n_scored += len(scores)
        accepted = found["prediction"][self.rule.accepts(found, reading.flags != "")]
        self.accepted += np.bincount(accepted, minlength=len(self.accepted))
        self.n_rows += len(inputs.rows)
        return found

    def settle(self) -> None:
        """Raises ``ValueError`` for scores on another scale, and warns of a shift."""
        if self._n_scored:
            self.fitted.source.require_same_scale(*self._span, self._n_scored)
        promises, toxic = self.rule.promises, np.isin(range(len(self.accepted)), self.rule.toxic)
        # More rows that look toxic cannot raise the share of them that is published.
        doubts: list[tuple[Any, ...]] = [(None, "decided", toxic | ~toxic)]
        if promises is not None and promises.risk is None:
            doubts = [("lower", "published", ~toxic)] if promises.miss else []
            doubts += [("higher", "removed", toxic)] if promises.false_alarm else []
        for side, done, classes in doubts:
            if (found := self.shift.result(side)).differs:
                said = found.explain()
                if self.rule.kind != "empirical":
                    self.doubted |= classes
                    said += (
                        f" Any row that would have been {done} goes to review, with the flag "
                        f"'{Flag.SHIFT}'. To have such rows {done} with no promise, add "
                        "`empirical=True`."
                    )
                warnings.warn(said, stacklevel=3)
        if self.spot_check == "auto":
            assert promises is not None
            self.share = spot_check_share(promises, **self.sizes())
        elif self.spot_check:
            self.share = float(self.spot_check)

    def sizes(self) -> dict[str, Any]:
        """What the power of the spot checks depends on."""
        labels = self.fitted.calibration["label"]
        toxic = labels[labels != NO_LABEL].isin(self.rule.toxic).mean() if self.rule.toxic else None
        n_accepted = int(self.accepted[~self.doubted].sum())
        return {"n_rows": self.n_rows, "n_accepted": n_accepted, "toxic_share": toxic}

    def decide(self, found: Assessed) -> pd.DataFrame:
        rule, classes, predictions = self.rule, self.fitted.classes, found["prediction"]
        accepted, scored = rule.accepts(found, found["flag"] != ""), found["flag"] != Flag.NO_SCORE
        flags = np.where(accepted & self.doubted[predictions], Flag.SHIFT, found["flag"])
        accepted = accepted & (flags == "")
        names = pd.Series(classes).take(predictions).reset_index(drop=True)
        columns: dict[str, Any] = {
            "prediction": names if scored.all() else names.astype(object).where(scored, None),
            **{f"p_{c}": np.where(scored, p, np.nan) for c, p in zip(classes, found["p"].T)},  # noqa: B905
            "uncertainty": np.where(scored, found["uncertainty"], np.nan),
            "region": found["region"],
            "decision": np.where(accepted, "accept", "review"),
        }
        if rule.toxic:
            action = np.where(np.isin(predictions, rule.toxic), "remove", "publish")
            columns["action"] = np.where(accepted, action, "review")
        columns |= {"threshold": rule.kind, "flag": flags}
        if self.spot_check:
            picked = self._rng.random(len(accepted)) < self.share
            columns["weight"] = np.select([~accepted, picked], [1, 1 / (self.share or 1)], np.nan)
        return pd.DataFrame(columns | self._carried())

    def _carried(self) -> dict[str, Any]:
        """What ``huq check`` and ``huq audit`` need to know, the same on every row."""
        fitted, promises = self.fitted, self.rule.promises
        targets = promises.targets if promises else {}
        toxic = [as_text(fitted.classes[number]) for number in self.rule.toxic]
        as_fitted = self.rule.toxic == (fitted.positive,)
        meanings = asdict(fitted.meanings) if as_fitted else {"no_label": fitted.meanings.no_label}
        meanings = {name: labels for name, labels in meanings.items() if list(labels) != toxic}
        meanings = {name: labels for name, labels in meanings.items() if labels}
        return {
            "promise": " ".join(f"{name}={target}" for name, target in targets.items()),
            "delta": promises.delta if promises else np.nan,
            "toxic_class": as_text(toxic) if toxic[1:] else "".join(toxic),
            "label_meanings": json.dumps(meanings, ensure_ascii=False) if meanings else "",
        }


def _compared(
    fitted: Fitted, toxic: Sequence[int], uncertainty: np.ndarray, p: np.ndarray
) -> pd.DataFrame:
    """The columns of the shift check. The last is the probability of being toxic."""
    named = {f"p_{name}": p[:, n] for n, name in enumerate(fitted.classes) if n not in toxic}
    if toxic:
        named[" + ".join(f"p_{fitted.classes[n]}" for n in toxic)] = p[:, list(toxic)].sum(axis=1)
    # Of two probabilities, one says it all.
    return pd.DataFrame({"uncertainty": uncertainty} | dict(list(named.items())[p.shape[1] == 2 :]))
