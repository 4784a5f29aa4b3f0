"""HUQ-MD against SR on test rows that are mixed with texts from another source.

Every model is judged on toxic against harmless, the one label that all the sources have.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.special import expit

from huq_utils.chapters.figures import panels
from huq_utils.chapters.identity_rows import SPLIT_TITLES, identity_rows
from huq_utils.experiments.experiment import Experiment
from huq_utils.experiments.result_cache import cached
from huq_utils.metrics import Interval
from huq_utils.metrics.bias import bias_report
from huq_utils.metrics.bootstrap import resampled_losses
from huq_utils.metrics.intervals import INCONCLUSIVE, Resampled
from huq_utils.metrics.resampling import cluster_numbers
from huq_utils.plots.style import COLOURS
from huq_utils.uncertainty.huq import HUQ

SHARES = (0, 0.05, 0.2, 0.5)
AT_HOME, RETUNED = "tuned at home", "tuned with foreign rows"
# Each probe with the data sets that come from the same source. The templates are not among the
# probes: they have only 100 independent sentences.
_PROBES = {
    "hatecheck": (),
    "wiki_original": ("jigsaw", "jigsaw_sample"),
    "toxigen": ("toxigen",),
}
_N_RESAMPLES = 1000


@dataclass(frozen=True, eq=False)
class Mixture:
    """One model's own rows and one source's foreign rows, each in a random order.

    An array holds MD, SR and the error flags, and so is 3 x seeds x rows. ``refit`` says that the
    validation rows were scored by another model than the rest, so they cannot be mixed.
    """

    validation: np.ndarray
    test: np.ndarray
    foreign_validation: np.ndarray
    foreign_test: np.ndarray
    ranks: str = "reference"
    refit: bool = False

    def changes(self, share: float) -> dict[str, Interval]:
        """For each way of tuning, HUQ-MD's relative change against SR at this foreign share."""
        tuning = {AT_HOME: self.validation}
        if share and not self.refit:
            tuning[RETUNED] = mixed(self.validation, self.foreign_validation, share)
        md, sr, errors = mixed(self.test, self.foreign_test, share)
        found, baseline = {}, _losses(sr, errors)
        for name, rows in tuning.items():
            huqs = (self._tuned(*seed) for seed in rows.swapaxes(0, 1))
            scores = [huq.uncertainty(*pair) for huq, *pair in zip(huqs, md, sr, strict=True)]
            losses = _losses(np.array(scores), errors)
            found[name] = losses.change_from(baseline, relative=True, confidence=0.95)
        return found

    def separation(self, score: str) -> Interval:
        """The ROC-AUC of MD or SR for telling foreign test rows from the model's own."""
        scores = np.concatenate([self.test, self.foreign_test], axis=2)[["MD", "SR"].index(score)]
        is_foreign = np.arange(scores.shape[1]) >= self.test.shape[2]
        everyone = pd.DataFrame({"all": np.ones_like(is_foreign)})
        report = bias_report(is_foreign, scores, everyone, n_resamples=_N_RESAMPLES // 2)
        return report.interval("overall_auc")

    def error_rates(self) -> tuple[float, float]:
        """On the model's own test rows, and on the foreign ones."""
        return float(self.test[2].mean()), float(self.foreign_test[2].mean())

    def _tuned(self, md: np.ndarray, sr: np.ndarray, errors: np.ndarray) -> HUQ:
        def search() -> np.ndarray:
            huq = HUQ().set_params(ranks=self.ranks).fit(md, sr, errors)
            return np.array([huq.alpha_, huq.beta_, huq.gamma_])

        alpha, beta, gamma = cached(search, "tuning", md, sr, errors > 0, self.ranks).tolist()
        return HUQ(alpha, beta, gamma).set_params(ranks=self.ranks).fit(md, sr)


def _losses(scores: np.ndarray, errors: np.ndarray) -> Resampled:
    """The same rows are drawn for any scores, so two results are paired."""
    inputs = scores, errors, None, _N_RESAMPLES, 0
    return Resampled(cached(lambda: resampled_losses(*inputs), "foreign losses", *inputs))


def mixed(own: np.ndarray, foreign: np.ndarray, share: float) -> np.ndarray:
    """The largest set, of the first rows of each, in which ``share`` of the rows are foreign.

    >>> mixed(np.zeros(9), np.ones(2), 0.25).tolist()
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0]
    """
    total = min(own.shape[-1] / (1 - share), foreign.shape[-1] / share if share else np.inf)
    parts = own[..., : round(total * (1 - share))], foreign[..., : round(total * share)]
    return np.concatenate(parts, axis=-1)


def independent_halves(clusters: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """The positions of one random row of each cluster, dealt at random into two halves.

    Sentences from one template are nearly copies. More than one of them would make the intervals
    too short, and would let the tuning see its test rows.
    """
    order = rng.permutation(len(clusters))
    _, first = np.unique(cluster_numbers(clusters, "clusters")[order], return_index=True)
    return np.array_split(rng.permutation(order[first]), 2)


def mixtures(experiments: Iterable[Experiment], seed: int = 0) -> dict[str, Mixture]:
    """Each model with each probe from another source, in the seeds that scored that probe."""
    found = {}
    for experiment in experiments:
        for probe, related in _PROBES.items():
            probed = [record for record in experiment if probe in record.tables]
            if probed and experiment.dataset not in related:
                name = f"{experiment.title}, {experiment.family} + {SPLIT_TITLES[probe]}"
                found[name] = _mixture(Experiment(probed), probe, np.random.default_rng(seed))
    return found


def _mixture(experiment: Experiment, probe: str, rng: np.random.Generator) -> Mixture:
    def scored(split: str, toxic_labels: list[int]) -> np.ndarray:
        log_odds = experiment.scores("Toxicity", split)
        toxic = np.array([r.table(split)["label"].isin(toxic_labels) for r in experiment])
        sr = expit(-np.abs(log_odds))
        return np.array([experiment.scores("MD", split), sr, (log_odds > 0) != toxic])

    settings, labels = experiment[0].run.settings, experiment[0].info["data"]["toxic_labels"]
    validation, test = (rng.permutation(scored(s, labels), axis=2) for s in ("validation", "test"))
    unseen = identity_rows(experiment, probe)
    foreign = scored(probe, [1])[..., unseen.kept]
    halves = independent_halves(unseen.table.reindex(columns=["pair"])["pair"].to_numpy(), rng)
    tuning, judging = (foreign[..., rows] for rows in halves)
    return Mixture(validation, test, tuning, judging, settings.ranks, settings.refit)


def plot_changes(changes: Mapping[str, Mapping[float, Mapping[str, Interval]]]) -> Figure:
    """A panel for each name, from ``Mixture.changes`` at each share."""
    titles = [name.replace(" + ", "\n+ ") for name in changes]
    figure, axes = panels(titles, height=1.8, sharey="row")
    styles = {AT_HOME: (COLOURS["HUQ-MD"], "o", -0.08), RETUNED: ("#D55E00", "s", 0.08)}
    for ax, by_share in zip(axes, changes.values(), strict=True):
        ax.axhline(0, color="black", linewidth=1)
        for place, found in enumerate(by_share.values()):
            for tuning, change in found.items():
                colour, marker, offset = styles[tuning]
                face = "white" if change.verdict == INCONCLUSIVE else colour
                ax.vlines(place + offset, change.low, change.high, color=colour)
                ax.plot(place + offset, change.estimate, marker, color=colour, mfc=face)
        ax.set_xticks(range(len(by_share)), [f"{share:.0%}" for share in by_share])
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.locator_params(axis="y", nbins=4, steps=[1, 2, 5, 10])
        ax.set_xlim(-0.4, len(by_share) - 0.6)
        ax.grid(axis="y", alpha=0.25)
    keys = [axes[0].plot([], [], m, color=c, label=name)[0] for name, (c, m, _) in styles.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=2)
    figure.supxlabel("Foreign rows as a share of the test rows", fontsize=11)
    figure.supylabel("HUQ-MD's change in AUC-RC against SR", fontsize=11)
    return figure
