"""A text classifier that says which of its predictions a person should review."""

from collections.abc import Callable, Iterable, Mapping
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from huq_utils.arrays import require_count
from huq_utils.data import text_key
from huq_utils.data.user_files import as_text
from huq_utils.metrics.shift_check import ShiftCheck
from huq_utils.triage import calibration, labelled, starts, storage
from huq_utils.triage.labelled import Labelled
from huq_utils.triage.predictor import NO_SCORE, UNREADABLE, Outputs, Predictor
from huq_utils.triage.rule import Rule, certified_rule, empirical_rule
from huq_utils.triage.scorer import Scorer
from huq_utils.triage.scores import as_scores
from huq_utils.uncertainty import Combination, softmax_response

if TYPE_CHECKING:
    from huq_utils.models import TextModel

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_METHOD = "HUQ-MD"
DEFAULT_REVIEW = 0.1


class SelectiveClassifier(BaseEstimator):
    """Fit on labelled texts or scores; then each new one gets a class and ``accept`` or ``review``.

    ``model`` is a Hugging Face name or folder. An encoder is fine-tuned. A fine-tuned classifier
    is taken as it is, unless ``retrain``; ``label_map`` pairs your labels with its class names.
    A folder that ``save`` wrote keeps its network, and is tuned and calibrated again.
    ``method`` names the uncertainty score; ``huq fit --help`` lists them. By default ``epochs`` is
    3, or up to 10 for few rows, and ``learning_rate`` is 1e-4, or 3e-5 from BERT-base's width on.
    Texts need the ``[train]`` extra, and scores do not.

    After ``fit``: ``classes_``, and the toxic one's position ``positive_``; ``rows_``, the
    positions of the rows used to ``fit``, ``tune`` and ``calibrate``; ``calibration_``, what the
    classifier said of the last, and their ``groups_``; ``method_``; and any tuned ``cutoff_``.

    >>> from huq_utils import load_dataset
    >>> rows = load_dataset("sample").train
    >>> moderator = SelectiveClassifier("tiny", progress=False).fit(rows["text"], rows["label"])
    >>> list(moderator.predict(["Have a nice day"], review=0.2))
    ['prediction', 'p_0', 'p_1', 'uncertainty', 'region', 'decision', 'threshold', 'flag']
    >>> p = np.linspace(0, 0.2, 1000)
    >>> rule = SelectiveClassifier().fit(scores=p, labels=p > 0.15)
    >>> rule.predict(scores=[0.01, 0.19], miss=0.05)["prediction"].tolist()
    [False, True]
    """

    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        *,
        method: str = DEFAULT_METHOD,
        retrain: bool = False,
        label_map: Mapping[Any, str] | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        batch_size: int = 32,
        max_length: int = 128,
        seed: int = 0,
        device: str = "auto",
        progress: bool = True,
    ) -> None:
        self.model = model
        self.method = method
        self.retrain = retrain
        self.label_map = label_map
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_length = max_length
        self.seed = seed
        self.device = device
        self.progress = progress

    def fit(
        self,
        texts: Iterable[str] | None = None,
        labels: Iterable[Any] = (),
        *,
        scores: Any = None,
        positive: Any = None,
        groups: pd.DataFrame | None = None,
        where: Callable[[int], str] | None = None,
        announce: Callable[[str], object] | None = None,
    ) -> Self:
        """Train, tune the score and calibrate, each on rows of its own.

        ``scores`` from any system take the model's place: one column for two classes, or a
        DataFrame with one for each. ``texts`` then only make repeats count once. ``positive`` is
        the toxic label, and ``groups`` has a column of flags for each group of rows. ``announce``,
        such as ``print``, is told what the labels can prove before the slow work starts.

        Labels may be of any type; case and outer spaces do not count. Raises ``ValueError`` for a
        missing label or a class of under 10 different texts; ``where`` names the row at fault.
        """
        self._check_options()
        if texts is None and scores is None:
            raise ValueError("give texts (--text), or a system's scores (--score)")
        rows = Labelled.of(
            texts, labels, positive=positive, groups=groups, where=where or "row {}".format
        )
        announce = announce or (lambda _: None)
        if scores is not None:
            scores = as_scores(scores)
            self._check_options_for_scores()
            start = starts.from_scores(self, rows, scores, announce)
        elif storage.is_saved(self.model):
            saved = self.load(self.model, device=self.device)
            method = saved.method_ if self.method == DEFAULT_METHOD else self.method
            start = starts.from_saved(self, rows, saved, method, announce)
        else:
            start = starts.from_model(self, rows, announce)
        rows, parts, scorer = start.rows, start.parts, start.scorer

        def read(predictor: Predictor, part: str) -> Outputs:
            if scores is not None:
                return predictor.read_scores(scores.iloc[parts[part]], rows.where)
            return predictor.read_texts(rows.texts_at(parts[part]), progress=self.progress)

        truth = rows.numbers[parts["tune"]]
        predictor, outputs = start.predictor.tuned(read(start.predictor, "tune"), truth)
        if scorer is not None:
            scorer.tune(outputs.logits, outputs.features, truth, outputs.texts)
        self.classes_, self.positive_, self.rows_ = rows.classes, rows.positive, parts
        self.predictor_, self.scorer_ = predictor, scorer
        self.finished_, self.fitted_on_ = start.finished, start.fitted_on
        self.repeats_once_ = rows.texts is not None
        self.groups_ = rows.groups.iloc[parts["calibrate"]].reset_index(drop=True)
        outputs, truth = read(predictor, "calibrate"), rows.numbers[parts["calibrate"]]
        self.calibration_ = calibration.table(truth, outputs, self._uncertainty(outputs)[0])
        calibration.warn_if_weak(self.calibration_, self.classes_, paired=start.finished)
        return self

    @property
    def network_(self) -> "TextModel | None":
        return self.predictor_.network

    @property
    def output_order_(self) -> list[int]:
        return self.predictor_.order

    @property
    def method_(self) -> str:
        return "SR" if self.scorer_ is None else self.scorer_.method

    @property
    def cutoff_(self) -> float | None:
        return self.predictor_.cutoff(1 if self.positive_ is None else self.positive_)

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
    ) -> Rule:
        """The threshold for a promise or for a ``review`` budget; by default, to review a tenth.

        ``risk`` limits the share of accepted rows that is wrong, and ``miss`` the share of toxic
        rows that is accepted as clean. Either or both are certified with probability 1 - ``delta``,
        or ``CannotCertifyError`` is raised. With ``each_group`` they hold within every group given
        to ``fit``. With ``predicted_class`` no other class is accepted. ``positive`` names the
        toxic class, if ``fit`` was not told.
        """
        check_is_fitted(self, "calibration_")
        toxic = self.positive_ if positive is None else self.class_number(positive)
        if risk is None and miss is None:
            if predicted_class is not None or each_group:
                raise ValueError(
                    "--class and --each-group go with a risk or a miss rate, not with a budget"
                )
            return empirical_rule(
                self.calibration_, DEFAULT_REVIEW if review is None else review, toxic
            )
        if review is not None:
            raise ValueError("give either a risk or a miss rate, or else a review budget")
        if miss is not None and toxic is None:
            raise ValueError(f"say with --positive which of {self.classes_} must not be missed")
        if each_group and not self.groups_.shape[1]:
            raise ValueError(
                "this classifier knows no groups. Fit with --groups; giving its folder as --model "
                "saves the training."
            )
        return certified_rule(
            self.calibration_,
            risk,
            delta,
            None if predicted_class is None else self.class_number(predicted_class),
            repeats_once=self.repeats_once_,
            miss=miss,
            positive=toxic,
            groups=self.groups_ if each_group else None,
        )

    def predict(
        self,
        texts: Iterable[str] | None = None,
        rule: Rule | None = None,
        *,
        scores: Any = None,
        shift: ShiftCheck | None = None,
        where: Callable[[int], str] | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """A row for each text or score, in order. ``options`` go to ``rule``, unless you pass one.

        The columns are ``prediction``, ``p_CLASS`` for each class, ``uncertainty``, HUQ's
        ``region``, ``decision``, ``threshold`` (``certified`` or ``empirical``) and ``flag``
        (``empty``, ``unreadable``, ``truncated``, ``no score`` or ""). A Series keeps its index. A
        missing text counts as empty, and a missing score goes to review with no prediction.
        ``shift``, from ``shift_check``, is shown the rows.
        """
        if rule is not None and options:
            raise ValueError(f"give either a rule or {', '.join(options)}, not both")
        rule = rule or self.rule(**options)
        comments = None if texts is None else labelled.as_texts(texts)
        given = texts if scores is None else scores
        scores = None if scores is None else as_scores(scores)
        outputs = self.predictor_.read(comments, scores, where or "row {}".format)
        predictions, (uncertainty, regions) = (
            outputs.logits.argmax(axis=1),
            self._uncertainty(outputs),
        )
        scored = outputs.flags != NO_SCORE
        accepted = scored & rule.accepts(uncertainty, predictions, outputs.flags == UNREADABLE)
        names = pd.Series(self.classes_).take(predictions).reset_index(drop=True)
        probabilities = zip(self.classes_, softmax(outputs.logits, axis=1).T, strict=True)
        table = pd.DataFrame(
            {"prediction": names if scored.all() else names.astype(object).where(scored, None)}
            | {f"p_{name}": np.where(scored, column, np.nan) for name, column in probabilities}
            | {
                "uncertainty": np.where(scored, uncertainty, np.nan),
                "region": regions,
                "decision": np.where(accepted, "accept", "review"),
                "threshold": rule.kind,
                "flag": outputs.flags,
            }
        )
        table = table.head(len(comments or []) if scores is None else len(scores))
        if shift is not None and len(table):
            keys = list(map(text_key, compress(comments, scored))) if comments else None
            shift.update(table[scored], repeats=keys)
        return table.set_axis(given.index) if isinstance(given, pd.Series | pd.DataFrame) else table

    def shift_check(self) -> ShiftCheck:
        """To pass to ``predict``. Its ``result()`` says if the new rows differ from calibration."""
        numbers = range(len(self.classes_))[len(self.classes_) == 2 :]
        names = {f"p_{number}": f"p_{self.classes_[number]}" for number in numbers}
        return ShiftCheck(self.calibration_[["uncertainty", *names]].rename(columns=names))

    def class_number(self, name: Any) -> int:
        """The position of a class in ``classes_``."""
        return labelled.class_number(self.classes_, name)

    def save(
        self,
        folder: Path | str,
        *,
        force: bool = False,
        report: str | None = None,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        """Write a folder of JSON and safetensors, with ``report`` as its ``report.html``.

        ``notes`` are added to the JSON. Raises ``FileExistsError`` if the folder holds anything
        else, or a classifier and ``force`` is not set.
        """
        check_is_fitted(self, "calibration_")
        options = self.get_params() | {"model": str(self.model), "device": "auto"}
        options["label_map"] = {as_text(k): v for k, v in (self.label_map or {}).items()} or None
        facts = {
            **(notes or {}),
            **self.predictor_.facts(),
            "options": options,
            "classes": self.classes_,
            "positive": self.positive_,
            "finished": self.finished_,
            "repeats_once": self.repeats_once_,
            "groups": list(self.groups_),
            "calibration_columns": list(self.calibration_),
            "score": self.scorer_ and self.scorer_.parameters() | {"method": self.scorer_.method},
        }
        tables = (self.scorer_.tables() if self.scorer_ else {}) | {
            "rows": self.rows_,
            "texts": {"fitted_on": self.fitted_on_},
            "calibration": self.calibration_,
            "groups": {"members": self.groups_.to_numpy(bool)},
        }
        with storage.new_folder(Path(folder), facts, force=force) as scratch:
            self.predictor_.save(scratch)
            storage.write_arrays(scratch, tables)
            if report is not None:
                (scratch / storage.REPORT).write_text(report, encoding="utf-8")

    @classmethod
    def load(cls, folder: Path | str, *, device: str = "auto") -> Self:
        """Open a saved folder, offline and running no code from it.

        Raises ``SavedClassifierError`` if it is damaged or from a newer version.
        """
        folder = Path(folder)
        facts = storage.read_manifest(folder)
        predictor = Predictor.load(folder, facts, device)
        with storage.as_damage(folder):
            tables = storage.read_arrays(folder)
            self = cls(**facts["options"] | {"device": device})
            self.classes_, self.finished_ = facts["classes"], facts["finished"]
            self.rows_ = {name: tables["rows"][name] for name in labelled.PARTS}
            self.predictor_ = predictor
            self.scorer_ = facts["score"] and Scorer.from_saved(facts["score"], tables)
            self.calibration_ = pd.DataFrame(tables["calibration"])[facts["calibration_columns"]]
            # Format version 1 has none of the rest.
            self.positive_ = facts.get("positive", labelled.usual_positive(self.classes_))
            self.repeats_once_ = facts.get("repeats_once", True)
            self.fitted_on_ = tables.get("texts", {}).get("fitted_on", labelled.fingerprints([]))
            members = tables.get("groups", {}).get("members")
            self.groups_ = pd.DataFrame(members, self.calibration_.index, facts.get("groups"))
        return self

    def _uncertainty(self, outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
        """And each row's region. HUQ needs features, so scores alone get SR and no region."""
        if self.scorer_ is None:
            return softmax_response(logits=outputs.logits), np.full(len(outputs.logits), "")
        return self.scorer_.score(outputs.logits, outputs.features, outputs.texts)

    def _check_options(self) -> None:
        _ = Combination(self.method).inputs
        require_count(self.batch_size, "batch_size")
        if self.epochs is not None:
            require_count(self.epochs, "epochs")
        if self.learning_rate is not None and not 0 < self.learning_rate < 1:
            raise ValueError(f"learning_rate must lie between 0 and 1, got {self.learning_rate}")

    def _check_options_for_scores(self) -> None:
        of_scores = storage.is_saved(self.model) and storage.read_manifest(Path(self.model)).get(
            "score_columns"
        )
        if self.retrain or (self.model != DEFAULT_MODEL and not of_scores):
            raise ValueError("scores take the model's place: give either --score or --model")
        if self.method not in (DEFAULT_METHOD, "SR"):
            raise ValueError(f"with scores alone the method is SR; {self.method} needs a model")
