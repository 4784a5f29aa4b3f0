"""A classifier that knows when to ask a person: the Python interface."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from huq_utils.arrays import as_flags, require_same_order, require_same_rows
from huq_utils.data.user_files.cells import as_text, label_key
from huq_utils.metrics.bounds import Promises
from huq_utils.metrics.shift_check import ShiftCheck
from huq_utils.triage import storage
from huq_utils.triage.deciding import Triage, shift_check
from huq_utils.triage.fitted import Fitted
from huq_utils.triage.fitting import Announce, fit_sample
from huq_utils.triage.labels import NO_LABEL, TOXIC, Meanings, Where, class_number, read_labels
from huq_utils.triage.migration import read_migrated
from huq_utils.triage.options import Options
from huq_utils.triage.rule import Rule, budget_rule, describe_ties, promised_rule
from huq_utils.triage.sample import Inputs, Sample

DEFAULT_REVIEW = 0.1


class SelectiveClassifier(Options):
    """Fit on labelled texts or scores; then each new row is published, removed or reviewed.

    By default texts go through a frozen ``encoder`` and a word model, which needs the ``[onnx]``
    extra. Every row then both trains and calibrates, by cross-validation; ``holdout`` keeps rows
    aside instead, for an exact certificate. ``combine`` adds a system's scores to those models.

    ``model``, a Hugging Face name or folder, needs ``[train]``. An encoder is fine-tuned, and so is
    MiniLM if you give only ``epochs``, ``learning_rate``, ``batch_size`` or ``runtime``. A finished
    classifier is taken as it is, unless ``retrain``; ``label_map`` pairs your labels with its
    classes. A folder that ``save`` wrote is only calibrated again. ``runtime`` is ``"torch"``, or
    ``"onnx"`` or the quicker ``"int8"``, which predict without torch.

    ``method`` names the uncertainty score. A text of over ``max_length`` tokens, by default 128, is
    read in overlapping windows. ``miss_cost`` says how many wrongly removed rows a missed toxic
    one is worth, and moves the cut-off between two classes.

    After ``fit``: ``classes_``, and the toxic one's position ``positive_``; ``rows_``, the
    positions of the rows used to ``fit``, ``tune`` and ``calibrate``, and of those with
    ``no_label``; ``calibration_``, what the classifier said of the calibration rows, and their
    ``groups_``; ``method_``; and any tuned ``cutoff_``.

    >>> p = pd.Series(range(1000)) / 5000
    >>> moderator = SelectiveClassifier().fit(scores=p, labels=p > 0.15)
    >>> moderator.predict(scores=[0.01, 0.19], miss=0.05)["action"].tolist()
    ['publish', 'review']
    >>> moderator.predict(scores=[0.01, 0.19], miss=0.05, false_alarm=0.01)["action"].tolist()
    ['publish', 'remove']
    """

    fitted_: Fitted

    classes_ = property(lambda self: self.fitted_.classes)
    positive_ = property(lambda self: self.fitted_.positive)
    rows_ = property(lambda self: self.fitted_.rows)
    calibration_ = property(lambda self: self.fitted_.calibration)
    groups_ = property(lambda self: self.fitted_.groups)
    method_ = property(lambda self: self.fitted_.uncertainty.name)

    @property
    def cutoff_(self) -> float | None:
        """The score at which the predicted class changes, on the source's own scale."""
        return None if (cutoff := self.fitted_.cutoff()) is None else cutoff[1]

    def fit(
        self,
        texts: Iterable[str] | None = None,
        labels: Iterable[Any] = (),
        *,
        scores: Any = None,
        scale: str | None = None,
        higher_is: str | None = None,
        positive: Any = None,
        harmless: Any = None,
        no_label: Any = None,
        groups: pd.DataFrame | None = None,
        weights: Any = None,
        train_only: Any = None,
        missing_at_random: bool = False,
        where: Where = "row {}".format,
        announce: Announce | None = None,
    ) -> Self:
        """Train, tune and calibrate. If that fails, an earlier fit stays as it was.

        ``scores`` from any system take the model's place: one column for two classes, or a
        DataFrame with one for each. Unless you ``combine`` them, ``texts`` then only tell which
        rows are repeats. ``scale`` is ``"probability"``, ``"log-probability"``, ``"percent"`` or
        ``"logit"``, and by default is found from the scores. ``higher_is="harmless"`` says that a
        larger score means less toxic.

        ``positive`` is the toxic label, or a list of them. If several others remain, list each as
        ``harmless``, or as ``no_label`` if it marks a skipped row. Case and outer spaces do not
        count. ``groups`` has a column of flags for each group of rows.

        The rows must be a random sample, or have ``weights``: 1 over each row's chance of being
        labelled. Rows flagged in ``train_only``, such as a review queue's, are exempt and never
        calibrate. Rows with no label count against every promise, unless ``missing_at_random``.
        ``announce``, such as ``print``, is told what the labels can prove before the slow work
        starts. Raises ``ValueError`` for a class of under 10 different texts; ``where`` names the
        row at fault.
        """
        self.check()
        extras = {"groups": groups, "weights": weights, "train_only": train_only}
        require_same_order(texts=texts, labels=labels, scores=scores, **extras)
        inputs, given = Inputs.of(texts, scores, where, scale), list(labels)
        require_same_rows(**{"texts" if scores is None else "scores": inputs.rows}, labels=given)
        if higher_is and inputs.n_classes != 2:
            raise ValueError("`higher_is=` goes with one column of `scores=`")
        options, earlier, said = self.clone(), None, Meanings.of(positive, harmless, no_label)
        if self.model and storage.is_saved(self.model):
            earlier = Fitted.load(read_migrated(Path(self.model)), options)
            earlier.source.require_inputs(inputs)
        stored = earlier.meanings if earlier else Meanings()
        if earlier and not earlier.source.reads_texts:  # there is nothing to keep
            options, earlier = self.clone(model=None), None
        size = inputs.n_classes or (len(earlier.classes) if earlier else None)
        sampled = () if train_only is None else ~as_flags(train_only, "train_only")
        found = read_labels(given, said, where, stored=stored, n_classes=size, sampled=sampled)
        sample = Sample.of(inputs, found, **extras)
        sample = replace(sample, name=as_text(getattr(labels, "name", "")), higher_is=higher_is)
        if missing_at_random:
            sample = sample.take(found.numbers != NO_LABEL)
        meanings = said.before(stored)
        if found.positive is not None:
            meanings = meanings.before(Meanings.of(found.classes[found.positive]))
        column = as_text(getattr(texts, "name", None)) or None
        fitted = fit_sample(options, sample, earlier, meanings, column, announce or len)
        fitted.rows["no_label"] = np.flatnonzero(found.numbers == NO_LABEL)
        self.fitted_ = fitted
        return self

    def rule(
        self,
        *,
        risk: float | None = None,
        miss: float | None = None,
        false_alarm: float | None = None,
        review: float | None = None,
        delta: float = 0.05,
        predicted_class: Any = None,
        each_group: bool = False,
        positive: Any = None,
        harmless: Any = None,
        empirical: bool = False,
    ) -> Rule:
        """The thresholds for some promises or for a ``review`` budget; by default, for a tenth.

        ``miss`` lets rows be published, and limits the share of all toxic rows that is published.
        ``false_alarm`` lets rows be removed, and limits the share of harmless rows that is removed.
        ``risk`` lets rows of any class be accepted, and limits the share of those that is wrong.
        All that are given hold with probability 1 - ``delta``, or ``CannotCertifyError`` is raised.

        With ``each_group`` they hold within every group given to ``fit``. With ``predicted_class``
        no other class is accepted. ``positive`` names the toxic class or a list of them, if ``fit``
        was not told; if it learnt several others from texts, list them as ``harmless``.
        ``empirical`` keeps the thresholds and gives up the promises, so that even rows that have
        shifted are decided.
        """
        self._require_fitted("fitted_")
        fitted, toxic = self.fitted_, self._toxic_classes(positive)
        only = None if predicted_class is None else class_number(fitted.classes, predicted_class)
        if toxic or (miss, false_alarm) != (None, None):
            self._require_meanings(toxic, Meanings.of(None, harmless).harmless)
        asked = risk, miss, false_alarm, review, delta, only, each_group, toxic, empirical
        if asked in fitted.memo:
            return fitted.memo[asked]
        if risk is None and miss is None and false_alarm is None:
            if only is not None or each_group:
                raise ValueError(
                    "`predicted_class=` and `each_group=True` go with a promise, not with a budget"
                )
            review = DEFAULT_REVIEW if review is None else review
            rule = budget_rule(fitted.calibration, review, toxic)
            if ties := describe_ties(rule, fitted.calibration, review):
                warnings.warn(ties, stacklevel=2)
            return fitted.memo.setdefault(asked, rule)
        if review is not None:
            raise ValueError("give either promises or a `review=` budget, and not both")
        if each_group and not fitted.groups.shape[1]:
            raise ValueError("this classifier knows no groups; fit it with `groups=`")
        kind, groups = "empirical" if empirical else fitted.basis, fitted.groups
        promises = Promises(risk, miss, delta, false_alarm)
        rule = promised_rule(
            fitted.calibration, kind, promises, toxic, only, groups if each_group else None
        )
        return fitted.memo.setdefault(asked, rule)

    def predict(
        self,
        texts: Iterable[str] | None = None,
        rule: Rule | None = None,
        *,
        scores: Any = None,
        scale: str | None = None,
        spot_check: float | str | None = None,
        seed: int | None = None,
        shift: ShiftCheck | None = None,
        where: Where = "row {}".format,
        **options: Any,
    ) -> pd.DataFrame:
        """A row for each text or score, in order. ``options`` go to ``rule``, unless you pass one.

        The columns are those that ``huq triage`` adds, among them ``prediction``, ``uncertainty``,
        ``decision``, ``action`` and ``flag``. A Series keeps its index. ``spot_check`` picks that
        share of the accepted rows at random, or with ``"auto"`` enough to test the promises, and
        adds the column ``weight``. With a ``seed``, the same rows get the same picks.

        If the rows differ from the calibration rows in a way that could break a promise, there is a
        warning, and the rows that the promise would have decided go to review with the flag
        ``shift``. To judge many small calls together, pass each the same ``shift``, from
        ``shift_check``. Scores that are plainly on another scale than the labelled rows' raise
        ``ValueError``, unless ``scale`` names theirs.
        """
        if rule is not None and options:
            raise ValueError(f"give either a rule or {', '.join(options)}, not both")
        require_same_order(texts=texts, scores=scores)
        rule = rule or self.rule(**options)
        triage = Triage(self.fitted_, rule, shift or self.shift_check(rule), spot_check, seed)
        found = triage.read(Inputs.of(texts, scores, where, scale))
        triage.settle()
        indexed = [rows for rows in (scores, texts) if isinstance(rows, pd.Series | pd.DataFrame)]
        return triage.decide(found).set_axis(indexed[0].index) if indexed else triage.decide(found)

    def shift_check(self, rule: Rule | None = None) -> ShiftCheck:
        """To pass to ``predict``. Its ``result()`` says if the new rows differ from calibration.

        Give the ``rule`` if that has other toxic classes than the fit.
        """
        return shift_check(self.fitted_, rule.toxic if rule else self._toxic_classes(None))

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
        self._require_fitted("fitted_")
        options = self.get_params() | {"device": "auto"}
        options |= {name: str(path) for name, path in options.items() if isinstance(path, Path)}
        options["label_map"] = {as_text(k): v for k, v in (self.label_map or {}).items()} or None
        facts = {**(notes or {}), "options": options}
        storage.write(Path(folder), self.fitted_.save, facts, report, force=force)

    @classmethod
    def load(cls, folder: Path | str, *, device: str = "auto") -> Self:
        """Open a saved folder, offline and running no code from it.

        Raises ``SavedClassifierError`` if it is damaged or from a newer version, and
        ``FloatingPointError`` if its ONNX graph gives other outputs on this machine.
        """
        contents = read_migrated(Path(folder), warn=True)
        self = cls(**contents.facts["options"] | {"device": device})
        self.fitted_ = Fitted.load(contents, Options(device=device))
        return self

    def _require_meanings(self, toxic: tuple[int, ...], harmless: Iterable[str]) -> None:
        """A class that was learnt from labels, such as Skip, may be neither toxic nor harmless."""
        fitted = self.fitted_
        if not toxic:
            raise ValueError(f"say with `positive=` which of {fitted.classes} is toxic")
        if fitted.positive is None and not fitted.source.score_names:
            others = set(fitted.calibration["label"]) - {NO_LABEL, *toxic}
            untold = others - {class_number(fitted.classes, name) for name in harmless}
            if len(others) > 1 and untold:
                raise ValueError(
                    f"say what the classes {[fitted.classes[n] for n in sorted(untold)]} mean. "
                    "Name each with `positive=` or `harmless=`. If one marks a skipped row, fit "
                    "again with `no_label=`."
                )

    def _toxic_classes(self, positive: Any) -> tuple[int, ...]:
        fitted, names = self.fitted_, Meanings.of(positive).toxic
        own = () if fitted.positive is None else (fitted.positive,)
        # Several toxic labels have become one class. Format version 3 did not keep their names.
        merged = len(names) > 1 and [fitted.classes[number] for number in own] == [TOXIC]
        as_fitted = set(map(label_key, fitted.meanings.toxic or (names if merged else ())))
        if not names or set(map(label_key, names)) == as_fitted:
            return own
        return tuple(dict.fromkeys(class_number(fitted.classes, name) for name in names))
