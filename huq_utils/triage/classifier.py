"""A classifier that knows when to ask a person: fitting and saving it."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from huq_utils import models
from huq_utils.arrays import require_count, require_same_order
from huq_utils.data.user_files.cells import as_text
from huq_utils.models.saving import RUNTIMES, convert_model, load_model, save_model
from huq_utils.triage import networks, sample, storage
from huq_utils.triage.calibration import calibration_table, describe_best_case, warn_if_weak
from huq_utils.triage.classes import MIN_TEXTS, NO_LABEL, match_classes
from huq_utils.triage.decider import Decider, Where
from huq_utils.triage.migration import migrate
from huq_utils.triage.rule import Reading
from huq_utils.triage.sample import Sample, fingerprints
from huq_utils.triage.scales import Scale
from huq_utils.triage.scores import ScoreColumns, as_scores, tune_cutoff
from huq_utils.triage.uncertainty_model import UncertaintyModel, density_rows, needs_words
from huq_utils.uncertainty.registry import huq_bases

if TYPE_CHECKING:
    from huq_utils.models.base import TextModel

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_METHOD = "HUQ-MD"
DEFAULT_MAX_LENGTH = 128
# What is saved as it is, each under its name without the last underscore.
_FACTS = (
    *("classes_", "positive_", "output_order_", "offset_", "finished_"),
    *("in_windows_", "text_column_", "outdated_"),
)

Announce = Callable[[str], object]


class SelectiveClassifier(Decider):
    """Fit on labelled texts or scores; then each new one gets a class and ``accept`` or ``review``.

    ``model`` is a Hugging Face name or folder. An encoder is fine-tuned. A fine-tuned classifier
    is taken as it is, unless ``retrain``; ``label_map`` pairs your labels with its class names.
    A folder that ``save`` wrote keeps its network, and is tuned and calibrated again.
    ``method`` names the uncertainty score; ``huq fit --help`` lists them. By default ``epochs`` is
    3, or up to 10 for few rows, and ``learning_rate`` is 1e-4, or 3e-5 from BERT-base's width on.
    A text of over ``max_length`` tokens, by default 128, is read in overlapping windows.
    ``miss_cost`` says how many wrongly blocked rows a missed toxic one is worth, and moves the
    cut-off between two classes. Texts need the ``[train]`` extra, and scores do not.
    ``runtime`` is ``"torch"``, or ``"onnx"`` or the quicker ``"int8"``, which predict with only the
    ``[onnx]`` extra. By default it is torch, or a saved classifier's own.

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

    # Whether someone else trained it, and fingerprints of the texts that it has learnt from.
    finished_: bool
    fitted_on_: np.ndarray

    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        *,
        method: str = DEFAULT_METHOD,
        retrain: bool = False,
        label_map: Mapping[Any, str] | None = None,
        miss_cost: float | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        batch_size: int = 32,
        max_length: int | None = None,
        runtime: str | None = None,
        seed: int = 0,
        device: str = "auto",
        progress: bool = True,
    ) -> None:
        self.model = model
        self.method = method
        self.retrain = retrain
        self.label_map = label_map
        self.miss_cost = miss_cost
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_length = max_length
        self.runtime = runtime
        self.seed = seed
        self.device = device
        self.progress = progress

    def fit(
        self,
        texts: Iterable[str] | None = None,
        labels: Iterable[Any] = (),
        *,
        scores: Any = None,
        scale: str | None = None,
        positive: Any = None,
        groups: pd.DataFrame | None = None,
        weights: Any = None,
        missing_at_random: bool = False,
        where: Where = "row {}".format,
        announce: Announce | None = None,
    ) -> Self:
        """Train, tune the score and calibrate, each on rows of its own.

        ``scores`` from any system take the model's place: one column for two classes, or a
        DataFrame with one for each. ``texts`` then only tell which rows are repeats. ``scale`` is
        ``"probability"``, ``"log-probability"``, ``"percent"`` or ``"logit"``, and by default is
        found from the scores. ``positive`` is the toxic label, and ``groups`` has a column of flags
        for each group of rows. ``announce``, such as ``print``, is told what the labels can prove
        before the slow work starts.

        The rows must be a random sample, or have ``weights``: 1 over each row's chance of being
        labelled. Rows whose label is missing count against every promise, unless they are the last
        rows or ``missing_at_random``. Labels may be of any type; case and outer spaces do not
        count. Raises ``ValueError`` for a class of under 10 different texts; ``where`` names the
        row at fault.
        """
        self._check_options(with_scores=scores is not None)
        if texts is None and scores is None:
            raise ValueError("give texts (--text), or a system's scores (--score)")
        if scale is not None and scores is None:
            raise ValueError("--scale goes with --score")
        require_same_order(
            texts=texts, labels=labels, scores=scores, groups=groups, weights=weights
        )
        rows = Sample.of(
            texts,
            None if scores is None else as_scores(scores),
            labels,
            positive=positive,
            groups=groups,
            weights=weights,
            missing_at_random=missing_at_random,
            where=where,
        )
        announce = announce or (lambda _: None)
        self.network_ = self.uncertainty_model_ = self.columns_ = self.outdated_ = None
        self.in_windows_, self.miss_cost_ = True, self.miss_cost
        self.text_column_ = as_text(getattr(texts, "name", None)) or None
        if scores is not None:
            rows = self._start_from_scores(rows, scale, announce)
        elif storage.is_saved(self.model):
            rows = self._start_from_saved(rows, announce)
        else:
            rows = self._start_from_model(rows, announce)
        if (
            self.offset_ is None
            and len(rows.classes) == 2
            and (self.miss_cost_ or weights is not None)
        ):
            self.offset_ = 0.0

        chosen = self.rows_["tune"]
        reading, truth = self._read_sample(rows, chosen), rows.numbers[chosen]
        if self.offset_ is not None:
            costs = rows.weights[chosen] * np.where(truth == rows.positive, self.miss_cost_ or 1, 1)
            change = tune_cutoff(reading.logits[:, 1] - reading.logits[:, 0], truth == 1, costs)
            self.offset_ += change
            reading = reading._replace(logits=reading.logits - [0, change])
        if self.uncertainty_model_ is not None:
            self.uncertainty_model_.tune(reading, truth)

        chosen = self.rows_["calibrate"]
        reading = self._read_sample(rows, chosen)
        self.calibration_ = calibration_table(rows, self.rows_, reading, self._score(reading)[0])
        self.groups_ = rows.groups.iloc[chosen].reset_index(drop=True)
        self._rules = {}
        del self.rows_["distinct"]
        warn_if_weak(self.calibration_, self.classes_, paired=self.finished_)
        return self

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
        self._require_fitted("calibration_")
        network, model = self.network_, self.uncertainty_model_
        options = self.get_params() | {"model": str(self.model), "device": "auto"}
        options["label_map"] = {as_text(k): v for k, v in (self.label_map or {}).items()} or None
        options |= {"miss_cost": self.miss_cost_, "max_length": network and network.max_length}
        options["runtime"] = network and network.runtime
        facts = {
            **(notes or {}),
            **{name.removesuffix("_"): getattr(self, name) for name in _FACTS},
            "options": options,
            "score_columns": self.columns_ and asdict(self.columns_),
            "groups": list(self.groups_),
            "calibration_columns": list(self.calibration_),
            "score": model and model.parameters(),
        }
        tables = (model.tables() if model else {}) | {
            "rows": self.rows_,
            "texts": {"fitted_on": self.fitted_on_},
            "calibration": self.calibration_,
            "groups": {"members": self.groups_.to_numpy(bool)},
        }
        storage.check_destination(
            Path(folder), force=force, with_network=bool(model), with_report=report is not None
        )
        with storage.new_folder(Path(folder), facts, force=force) as scratch:
            if network is not None:
                save_model(network, scratch)
            storage.write_arrays(scratch, tables)
            if report is not None:
                (scratch / storage.REPORT).write_text(report, encoding="utf-8")

    @classmethod
    def load(cls, folder: Path | str, *, device: str = "auto") -> Self:
        """Open a saved folder, offline and running no code from it.

        Raises ``SavedClassifierError`` if it is damaged or from a newer version, and
        ``FloatingPointError`` if its ONNX graph gives other outputs on this machine.
        """
        self = cls._load_without_network(Path(folder))
        self.device = device
        if self.columns_ is None:
            self.network_ = _load_network(Path(folder), device)
        return self

    @classmethod
    def _load_without_network(cls, folder: Path) -> Self:
        facts = storage.read_manifest(folder)
        with storage.as_damage(folder):
            storage.check_files(folder, facts)
            tables = storage.read_arrays(folder)
            migrate(facts, tables)
            self = cls(**facts["options"])
            for name in _FACTS:
                setattr(self, name, facts[name.removesuffix("_")])
            columns, score = facts["score_columns"], facts["score"]
            self.columns_ = columns and ScoreColumns(**columns | {"scale": Scale(columns["scale"])})
            self.uncertainty_model_ = score and UncertaintyModel.from_saved(score, tables)
            self.network_, self.miss_cost_, self._rules = None, self.miss_cost, {}
            self.rows_ = {name: tables["rows"][name] for name in sample.PARTS}
            self.fitted_on_ = tables["texts"]["fitted_on"]
            self.calibration_ = pd.DataFrame(tables["calibration"])[facts["calibration_columns"]]
            members = tables.get("groups", {}).get("members")
            self.groups_ = pd.DataFrame(members, self.calibration_.index, facts["groups"])
        return self

    def _start_from_scores(self, rows: Sample, scale: str | None, announce: Announce) -> Sample:
        self.columns_, rows = ScoreColumns.of(rows, self.label_map, scale)
        self.output_order_, self.finished_ = self.columns_.order, True
        self.offset_ = 0.0 if len(rows.classes) == 2 else None
        self.fitted_on_ = fingerprints([])
        self._split(rows, sample.CALIBRATING_SHARES, announce)
        return rows

    def _start_from_saved(self, rows: Sample, announce: Announce) -> Sample:
        saved = self._load_without_network(Path(self.model))
        method = saved.method_ if self.method == DEFAULT_METHOD else self.method
        if saved.uncertainty_model_ is None:
            raise ValueError(f"{self.model} was fitted on scores, and has no network; give --score")
        if self.retrain:
            raise ValueError(
                f"{self.model} keeps its network; to retrain, name the model that it came from"
            )
        if needs_words(method) and saved.uncertainty_model_.words is None:
            raise ValueError(
                f"{method} needs a word model, and {self.model} was fitted without one"
            )
        names = list(map(as_text, saved.classes_))
        order = match_classes(rows.classes, names, self.label_map, advice="--label-map LABEL=CLASS")
        rows = rows.with_classes(saved.classes_, order, saved.positive_)
        learnt = np.isin(fingerprints(rows.texts or []), saved.fitted_on_)
        if np.sum(~learnt) < MIN_TEXTS:
            raise ValueError(f"{self.model} was fitted on these very texts; it needs new ones")
        self.output_order_, self.offset_ = saved.output_order_, saved.offset_
        self.finished_, self.fitted_on_ = saved.finished_, saved.fitted_on_
        self.miss_cost_ = self.miss_cost or saved.miss_cost
        # Int8 moves the features, so densities that were fitted on torch's no longer suit them.
        refit = self.runtime == "int8" and saved.runtime != "int8"
        shares = sample.FINISHED_SHARES if refit else sample.CALIBRATING_SHARES
        self._split(rows, shares, announce, learnt)
        if learnt.any():
            announce(
                f"{learnt.sum():,} rows have a text that {self.model} was fitted on. They are left "
                "out, unless the text recurs in this file."
            )
        network = _load_network(Path(self.model), self.device, self.max_length, check=False)
        self.network_ = convert_model(network, self.runtime or network.runtime)
        networks.warn_if_unreadable(self.network_, rows.texts or [])
        changes: dict[str, Any] = {"method": method}
        if refit:
            changes |= self._density_sample(rows) | {"inliers": None}
            texts = rows.texts_at(self.rows_["fit"])
            self.fitted_on_ = np.union1d(self.fitted_on_, fingerprints(texts))
        self.uncertainty_model_ = replace(saved.uncertainty_model_, **changes)
        return rows

    def _start_from_model(self, rows: Sample, announce: Announce) -> Sample:
        from huq_utils.models.words import WordModel

        name, device = str(self.model), models.choose_device(self.device)
        length = DEFAULT_MAX_LENGTH if self.max_length is None else self.max_length
        head = None if self.retrain else models.read_head(name)
        rows, order, output = networks.match_head(rows, head, self.label_map)
        self.output_order_, self.offset_ = order, None if output is None else 0.0
        self.finished_ = head is not None
        self._split(rows, sample.FINISHED_SHARES if head else sample.TRAINING_SHARES, announce)
        models.check_model(name, max_length=length, with_head=self.finished_)

        texts, numbers = rows.texts_at(self.rows_["fit"]), rows.numbers[self.rows_["fit"]]
        words = WordModel(len(order)).fit(texts, numbers) if needs_words(self.method) else None
        if head is None:
            encoder = models.load_encoder(
                name, texts=texts, attention_dropout=False, seed=self.seed
            )
            network = models.TextClassifier(encoder, len(order), seed=self.seed, max_length=length)
        else:
            encoder = models.load_encoder(name, with_head=True)
            network = models.FinishedClassifier(encoder, output=output, max_length=length)
        networks.warn_if_unreadable(network, rows.texts or [])
        runtime = self.runtime or "torch"
        if isinstance(network, models.TextClassifier):
            convert_model(network, runtime)  # to refuse what cannot be exported before training it
            names = "epochs", "learning_rate", "batch_size", "seed", "device", "progress"
            options = {option: getattr(self, option) for option in names}
            networks.train(network, texts, numbers, untrained=name == models.TINY, **options)
        self.network_ = convert_model(network.to(device), runtime)
        self.fitted_on_ = np.unique(fingerprints(texts))
        self.uncertainty_model_ = UncertaintyModel(
            self.method, **self._density_sample(rows), words=words
        )
        return rows

    def _density_sample(self, rows: Sample) -> dict[str, Any]:
        chosen = density_rows(self.rows_["fit"], rows.numbers, self.seed)
        features = self._read_sample(rows, chosen).features
        return {"features": features, "labels": rows.numbers[chosen]}

    def _split(
        self,
        rows: Sample,
        shares: tuple[float, ...],
        announce: Announce,
        learnt: np.ndarray | None = None,
    ) -> None:
        """Check all that is left to check, and say what the labels can prove."""
        if self.miss_cost_ is not None:
            rows.require_positive("that is costly to miss")
            if len(rows.classes) > 2:
                raise ValueError(
                    f"--miss-cost needs two classes, but there are {rows.classes[:20]}"
                )
        self.classes_, self.positive_ = rows.classes, rows.positive
        self.rows_ = rows.split(shares, self.seed, learnt)
        announce(describe_best_case(rows, self.rows_))
        if np.ptp(rows.weights) == 0:
            announce(
                "The rows are taken to be a random sample of the comments to come. If some were "
                "more likely to be labelled, such as flagged or reviewed ones, give --weight."
            )
        if skipped := np.sum(rows.usable & (rows.numbers == NO_LABEL)):
            warnings.warn(
                f"{skipped:,} rows have no label, and count against every promise, since raters "
                "tend to skip hard rows. Label them, or if they were skipped by chance alone, add "
                "--missing-at-random.",
                stacklevel=4,
            )

    def _read_sample(self, rows: Sample, chosen: np.ndarray) -> Reading:
        if rows.scores is not None:
            return self._read([], rows.scores.to_numpy()[chosen], rows.where)
        return self._read(rows.texts_at(chosen), None, rows.where, progress=self.progress)

    def _check_options(self, *, with_scores: bool) -> None:
        huq_bases(self.method)  # refuses an unknown method
        require_count(self.batch_size, "batch_size")
        if self.epochs is not None:
            require_count(self.epochs, "epochs")
        if self.learning_rate is not None and not 0 < self.learning_rate < 1:
            raise ValueError(f"learning_rate must lie between 0 and 1, got {self.learning_rate}")
        if self.miss_cost is not None and not 0 < self.miss_cost < math.inf:
            raise ValueError(f"miss_cost must be a number above 0, got {self.miss_cost}")
        if self.runtime not in (None, *RUNTIMES):
            raise ValueError(f"runtime must be one of {', '.join(RUNTIMES)}, got {self.runtime!r}")
        if not with_scores:
            return
        if self.runtime:
            raise ValueError("--runtime is for a model, and scores need none")
        manifest = storage.read_manifest(Path(self.model)) if storage.is_saved(self.model) else {}
        if self.retrain or (self.model != DEFAULT_MODEL and not manifest.get("score_columns")):
            raise ValueError("scores take the model's place: give either --score or --model")
        if self.method not in (DEFAULT_METHOD, "SR"):
            raise ValueError(f"with scores alone the method is SR; {self.method} needs a model")


def _load_network(
    folder: Path, device: str, max_length: int | None = None, *, check: bool = True
) -> "TextModel":
    # A length that the encoder cannot take is the caller's fault, and no damage to the folder.
    with storage.as_damage(folder) if max_length is None else nullcontext():
        paths = [folder / name for name in storage.OWN_FILES]
        files = {path.name: path.read_bytes() for path in paths if path.is_file()}
        network: Any = load_model(files, max_length=max_length, check=check)
    return network.to(models.choose_device(device)) if network.runtime == "torch" else network
