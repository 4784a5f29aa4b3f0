import numpy as np
import pytest
from scipy.stats import rankdata

from huq_utils import load_experiment
from huq_utils.chapters import limitations
from huq_utils.experiments import Experiment


def test_a_model_that_has_seen_its_validation_rows_is_not_tested_for_shift():
    sets = {p: Experiment(load_experiment("toxigen", p)[:1]) for p in ("laptop", "paper-bert")}
    areas = limitations.shift_areas(sets)
    assert list(areas) == ["laptop"]
    assert areas["laptop"].estimate == sets["laptop"][0].info["shift"]["validation"]["roc_auc"]
    assert limitations.shift_against_change(sets) is None


def test_the_areas_interval_covers_one_half_when_nothing_is_shifted():
    # Five folds of a linear discriminator: the difference of the two means in the other folds.
    m, n, trials = 20, 40, 1000
    rows = np.random.default_rng(0).normal(size=(trials, 5, m + n, 20))
    directions = rows[:, :, m:].mean(axis=2) - rows[:, :, :m].mean(axis=2)
    others = directions.sum(axis=1, keepdims=True) - directions
    ranks = rankdata(np.einsum("tfrd,tfd->tfr", rows, others), axis=2)
    areas = ((ranks[:, :, m:].mean(axis=2) - (n + 1) / 2) / m).mean(axis=1)
    intervals = [limitations.area_interval(area, 5 * m, 5 * n) for area in areas]
    assert 0.935 < np.mean([one.low < 0.5 < one.high for one in intervals]) < 0.99


def test_the_rank_correlations_interval_covers_zero_with_eight_unrelated_sets():
    pairs = np.random.default_rng(0).normal(size=(1000, 2, 8))
    verdicts = [limitations.rank_correlation(*pair).verdict for pair in pairs]
    assert verdicts.count("inconclusive") / len(verdicts) == pytest.approx(0.95, abs=0.02)
    assert limitations.rank_correlation(range(8), [1, 0, 2, 3, 4, 5, 7, 6]).low > 0
