"""From a profile's name to the exact settings of each run."""

import hashlib
import json
import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any

from huq_utils.data import DATASETS, Dataset
from huq_utils.files import cache_dir

TFIDF = "tfidf"  # as a model's name, the logistic regression
_BUILT_IN = Path(__file__).with_name("profiles.toml")
_FAMILIES = {
    "google-bert/bert-base-uncased": "BERT",
    "google/electra-base-discriminator": "ELECTRA",
    "FacebookAI/roberta-base": "RoBERTa",
    "sentence-transformers/all-MiniLM-L6-v2": "MiniLM",
    TFIDF: "Regression",
}
_CHOICES = {"ranks": ("reference", "batch"), "rde_width": ("data", "paper")}
_MINIMUMS = {
    "epochs": 1,
    "batch_size": 2,
    "weight_decay": 0,
    "max_length": 3,
    "max_train_rows": 20,
    "max_test_rows": 2,
    "rde_components": 1,
    "selective_penalty": 0,
    "dropout_passes": 2,
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything but the data set and seed that decides a run's result.

    A new setting needs a default that means "as before", so that old records stay valid.
    """

    model: str
    epochs: int
    learning_rate: float
    batch_size: int = 32
    weight_decay: float = 0.0
    max_length: int = 128
    spectral_norm: bool = True
    class_weights: bool = False
    swap_identities: bool = False
    toxic_or_not: bool = False
    freeze_word_embeddings: bool = False
    attention_dropout: bool = True
    group_by_length: bool = True
    mixed_precision: bool = True
    selective_coverage: float | None = None
    selective_penalty: float = 32.0
    max_train_rows: int | None = None
    max_test_rows: int | None = None
    refit: bool = False
    ranks: str = "reference"
    feature_scores: bool = True
    rde_components: int = 100
    rde_width: str = "data"
    bias_probes: bool = False
    diagnostics: bool = False
    score_epochs: bool = False
    dropout_passes: int | None = None
    finished_output: str | None = None

    def __post_init__(self) -> None:
        for setting in fields(self):
            name, value = setting.name, getattr(self, setting.name)
            if not _has_type(value, setting.type):
                expected = getattr(setting.type, "__name__", setting.type)
            elif name in _MINIMUMS and value is not None and value < _MINIMUMS[name]:
                expected = f"{_MINIMUMS[name]} or more"
            elif name in _CHOICES and value not in _CHOICES[name]:
                expected = " or ".join(_CHOICES[name])
            else:
                continue
            raise ValueError(f"the setting {name} must be {expected}, got {value!r}")
        if self.learning_rate <= 0:
            raise ValueError(f"the setting learning_rate must be above 0, got {self.learning_rate}")
        for name in ("diagnostics", "score_epochs"):
            if getattr(self, name) and not self.feature_scores:
                raise ValueError(f"the setting {name} needs feature_scores")
        if not self.fine_tunes and (
            self.feature_scores or self.refit or self.selective_coverage or self.dropout_passes
        ):
            raise ValueError(
                f"the model {self.model} is not fine-tuned here, so it has no feature_scores, "
                "refit, selective_coverage or dropout_passes; start from the profile bias-tfidf "
                "or bias-toxic-bert"
            )

    @property
    def fine_tunes(self) -> bool:
        """Whether a network is trained. If not, every seed gives the same model."""
        return self.model != TFIDF and self.finished_output is None

    @property
    def family(self) -> str:
        """The model's short name, such as BERT, or else its name without its publisher."""
        return _FAMILIES.get(self.model, Path(self.model).name)

    def fitted_splits(self, split: str) -> tuple[str, ...]:
        """The splits that the model which scores this one is trained on."""
        return ("train", "validation") if self.refit and split != "validation" else ("train",)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        known = [setting.name for setting in fields(cls)]
        if unknown := sorted(set(values) - set(known)):
            raise ValueError(f"unknown setting {unknown[0]!r}; there are: {', '.join(known)}")
        for setting in fields(cls):
            if setting.default is MISSING and setting.name not in values:
                raise ValueError(f"the setting {setting.name} has no value")
        return cls(**values)


@dataclass(frozen=True)
class Run:
    """One model to train and score. ``own_data`` takes the place of the catalogue's data set."""

    dataset: str
    profile: str
    seed: int
    settings: Settings
    own_data: Dataset | None = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        return f"{self.dataset}.{self.profile}.seed{self.seed}"

    def cache(self, checksum: str, inputs: Mapping[str, str] | None = None) -> Path:
        """The folder of its weights and features; other settings, data or ``inputs`` get another.

        ``inputs`` are digests of the model and the rows, which records before version 0.2 lack.
        """
        # Defaults are left out, so that a setting added later does not orphan the cache.
        usual = {setting.name: setting.default for setting in fields(Settings)}
        chosen = {name: v for name, v in vars(self.settings).items() if v != usual[name]}
        chosen.pop("rde_width", None)  # it changes neither weights nor features
        key = json.dumps([chosen, checksum, *filter(None, [inputs])], sort_keys=True)
        return cache_dir() / "runs" / f"{self.name}.{hashlib.sha256(key.encode()).hexdigest()[:12]}"


def plan_runs(
    profile: str,
    datasets: Iterable[str | Dataset],
    seeds: Iterable[int],
    *,
    overrides: Mapping[str, Any] | None = None,
    profiles_file: Path | str | None = None,
) -> list[Run]:
    """A run for each data set and seed. ``overrides`` replaces settings of the profile.

    A data set is a name in the catalogue, or one of your own from ``Dataset.of``.
    ``profiles_file`` is a TOML file of further profiles. Raises ``ValueError`` for an unknown
    name or a bad setting.

    >>> [run.name for run in plan_runs("laptop", ["toxigen"], [0, 1])]
    ['toxigen.laptop.seed0', 'toxigen.laptop.seed1']
    """
    profiles = _read_profiles(_BUILT_IN)
    if profiles_file is not None:
        own = _read_profiles(Path(profiles_file))
        if taken := sorted(own.keys() & profiles.keys()):
            raise ValueError(f"{profiles_file}: {taken[0]!r} is built in; choose another name")
        profiles |= own
    lineage = _lineage(profile, profiles)
    seeds = list(dict.fromkeys(seeds))
    for seed in seeds:
        if not _has_type(seed, int) or not 0 <= seed < 2**31:
            raise ValueError(f"a seed must be a whole number from 0 to {2**31 - 1}, got {seed!r}")
    runs = []
    named = dict((d, None) if isinstance(d, str) else (d.name, d) for d in datasets)
    for dataset, own_data in named.items():
        if own_data is None:
            _require_dataset(dataset)
        values: dict[str, Any] = {}
        for table in lineage:
            values |= {key: table[key] for key in table.keys() - {"extends", "datasets"}}
            values |= table.get("datasets", {}).get(dataset, {})
        try:
            settings = Settings.from_dict(values | dict(overrides or {}))
        except ValueError as error:
            raise ValueError(f"profile {profile} on {dataset}: {error}") from None
        runs += [Run(dataset, profile, seed, settings, own_data) for seed in seeds]
    return runs


def _read_profiles(path: Path) -> dict[str, dict[str, Any]]:
    try:
        profiles = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for name, table in profiles.items():
            if not isinstance(table, dict):
                raise ValueError(f"{name} stands outside any [profile] table")
            if not re.fullmatch(r"[\w-]+", name):
                raise ValueError(f"the name {name!r} may hold only letters, digits, - and _")
            by_dataset = table.get("datasets", {})
            if not isinstance(by_dataset, dict):
                raise ValueError(f"in {name}, write datasets.NAME.SETTING = VALUE")
            for dataset, values in by_dataset.items():
                _require_dataset(dataset)
                if not isinstance(values, dict):
                    raise ValueError(f"in {name}, write datasets.{dataset}.SETTING = VALUE")
    except UnicodeDecodeError:
        raise ValueError(f"cannot read profiles from {path}: save it as UTF-8") from None
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read profiles from {path}: {error}") from error
    return profiles


def _lineage(name: str, profiles: Mapping[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """The profile and those it extends, the most general first."""
    names = [name]
    while True:
        if not isinstance(names[-1], str) or names[-1] not in profiles:
            raise ValueError(f"unknown profile {names[-1]!r}; there are: {', '.join(profiles)}")
        parent = profiles[names[-1]].get("extends")
        if parent is None:
            return [profiles[ancestor] for ancestor in reversed(names)]
        if parent in names:
            raise ValueError(f"the profile {parent!r} extends itself")
        names.append(parent)


def _require_dataset(name: str) -> None:
    if name not in DATASETS:
        raise ValueError(f"unknown data set {name!r}; there are: {', '.join(DATASETS)}")


def _has_type(value: object, expected: Any) -> bool:
    if isinstance(value, bool):
        return expected is bool
    if isinstance(value, int | float) and isinstance(0.0, expected):
        return math.isfinite(value)
    return isinstance(value, expected)
