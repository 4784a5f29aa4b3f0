import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit

from huq_utils import bias_report, counterfactual_gap, pinned_auc, review_by_group
from huq_utils.metrics import paired_difference, power_mean
from huq_utils.metrics.bias import GROUP_METRICS
from huq_utils.metrics.counterfactual import counterfactual_interval
from huq_utils.metrics.gaps import group_gaps

pytestmark = pytest.mark.filterwarnings("error")

ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 4), st.booleans()), min_size=1, max_size=30)


def chance_above(first, second):
    """The definition, pair by pair."""
    signs = np.sign(first[:, None] - second[None, :])
    return (signs.mean() + 1) / 2 if signs.size else np.nan


def share(flags):
    return flags.mean() if len(flags) else np.nan


def comments(n=600, lift=0.0, seed=0):
    rng = np.random.default_rng(seed)
    toxic = rng.random(n) < 0.4
    groups = pd.DataFrame(rng.random((n, 2)) < 0.3, columns=["a", "b"])
    return toxic, 0.3 + 0.4 * toxic + rng.normal(0, 0.2, n) + lift * groups["a"].to_numpy(), groups


@given(ROWS, st.integers(-1, 5))
def test_every_metric_is_its_definition(rows, threshold):
    toxic, scores, inside = map(np.array, zip(*rows, strict=True))
    s_pos, s_neg = scores[inside & toxic], scores[inside & ~toxic]
    b_pos, b_neg = scores[~inside & toxic], scores[~inside & ~toxic]
    expected = {
        "subgroup_auc": chance_above(s_pos, s_neg),
        "bpsn_auc": chance_above(b_pos, s_neg),
        "bnsp_auc": chance_above(s_pos, b_neg),
        "positive_aeg": chance_above(s_pos, b_pos) - 0.5,
        "negative_aeg": chance_above(s_neg, b_neg) - 0.5,
        "fpr": share(s_neg >= threshold),
        "fnr": share(s_pos < threshold),
    }
    report = bias_report(toxic, scores, pd.DataFrame({"g": inside}), threshold)
    assert_allclose(report.by_group[list(expected)].iloc[0], list(expected.values()), atol=1e-12)
    assert_allclose(report.overall_auc, chance_above(scores[toxic], scores[~toxic]))
    assert_allclose(report.fped, abs(expected["fpr"] - share(scores[~toxic] >= threshold)))
    assert ("g" in report.left_out) == np.isnan(list(expected.values())).any()


def test_shares_and_empty_cells_equal_booleans():
    scores = [0.9, 0.2, 0.6, 0.7, 0.1]
    flags = bias_report([1, 0, 1, 0, 0], scores, pd.DataFrame({"g": [1, 1, 0, 0, 0]}))
    for column in (
        [0.5, 1, 0.49, np.nan, 0],
        [True, True, None, "", False],
        pd.array([True, True, None, False, None], dtype="boolean"),
        pd.array([0.5, 0.9, None, 0, 0], dtype="Float64"),
        pd.Categorical([1, 1, None, 0, 0]),
    ):
        groups = pd.DataFrame({"g": column}, index=list("edcba"))
        shares = bias_report([0.5, 0.49, 1, 0, 0.1], scores, groups)
        assert_frame_equal(shares.by_group, flags.by_group)


def test_undefined_groups_are_named_and_change_no_total():
    toxic, scores, groups = comments()
    more = groups.assign(empty=False, clean=~toxic & groups["a"], everyone=True)
    report, plain = bias_report(toxic, scores, more), bias_report(toxic, scores, groups)
    assert report.left_out == {
        "empty": "no rows",
        "clean": "no toxic rows",
        "everyone": "no toxic rows outside the group",
    }
    assert report.by_group.loc["clean", "subgroup_auc":"bnsp_auc"].isna().tolist() == [1, 0, 1]
    assert report.by_group.loc["empty", ["size", "toxic", "harmless"]].tolist() == [0, 0, 0]
    assert report.by_group.loc["empty", "subgroup_auc":"fnr"].isna().all()
    assert (report.final_score, report.fned) == (plain.final_score, plain.fned)


@pytest.mark.parametrize("columns", [[], ["a"]])
def test_with_no_usable_group_the_totals_are_nan(columns):
    toxic, scores, groups = comments()
    report = bias_report(toxic, scores, groups[columns], min_rows=500, n_resamples=5)
    assert np.isnan([report.final_score, report.fped, report.interval("final_score").low]).all()
    assert report.overall_auc > 0.9


def test_a_small_group_is_shown_but_not_counted():
    toxic, scores, groups = comments()
    report = bias_report(toxic, scores, groups.assign(few=np.arange(600) < 12))
    assert report.left_out == {"few": "fewer than 10 toxic rows"}
    assert np.isfinite(report.by_group.loc["few", "subgroup_auc"])
    assert report.final_score == bias_report(toxic, scores, groups).final_score


def test_a_stray_group_does_not_decide_a_small_sample_either():
    toxic, scores = np.arange(24) % 2, np.r_[1, 0, np.arange(22) % 2]
    groups = pd.DataFrame({"wmoen": np.arange(24) < 2, "women": np.arange(24) >= 12})
    assert list(bias_report(toxic, scores, groups).left_out) == ["wmoen"]
    assert bias_report(toxic, scores, groups, min_rows=1).left_out == {}


def test_series_in_different_orders_are_refused():
    toxic, scores, groups = comments()
    shuffled = pd.Series(scores).sample(frac=1, random_state=0)
    for function in (bias_report, pinned_auc):
        with pytest.raises(ValueError, match=r"labels and scores .* different orders"):
            function(pd.Series(toxic), shuffled, groups)
    with pytest.raises(ValueError, match=r"uncertainty and groups .* different orders"):
        review_by_group(shuffled, toxic, groups)


@pytest.mark.parametrize("unit", [1, 0.01])
def test_a_weight_counts_as_that_many_copies(unit):
    toxic, scores, groups = comments()
    scores, weights = scores.round(1), np.random.default_rng(0).integers(1, 4, 600)
    copies = np.repeat(np.arange(600), weights)
    ours = bias_report(toxic, scores, groups, weights=unit * weights)
    plain = bias_report(toxic[copies], scores[copies], groups.iloc[copies])
    assert_allclose(ours.draws, plain.draws, atol=1e-12)
    ours = review_by_group(scores, toxic, groups, weights=unit * weights)
    plain = review_by_group(scores[copies], toxic[copies], groups.iloc[copies])
    assert_allclose(ours.overall, plain.overall, atol=1e-12)
    assert_frame_equal(ours.by_group[["deferred", "risk"]], plain.by_group[["deferred", "risk"]])


def test_a_group_of_light_rows_is_worth_few():
    toxic, scores, groups = comments()
    report = bias_report(toxic, scores, groups, weights=np.where(groups["a"], 1, 50))
    assert report.left_out == {"a": "fewer than 10 effective toxic rows"}


def test_weighted_intervals_cover_the_truth_of_an_enriched_sample():
    """Every flagged row is labelled, and one in five of the others. Scores have ties."""

    def figures(toxic, scores, groups, **options):
        scores, errors = scores.round(1), (scores.round(1) >= 0.5) != toxic
        bias = bias_report(toxic, scores, groups, **options)
        review = review_by_group(-abs(scores - 0.5), errors, groups, [0.8], **options)
        overall = map(bias.interval, ["overall_auc", "overall_fnr", "final_score"])
        by_group = (bias.interval(metric, "a") for metric in ("fpr", "bpsn_auc"))
        return [*overall, *by_group, review.interval("deferred", 0.8, "a")]

    truth, covered = [one.estimate for one in figures(*comments(200_000, 0.1, 1000))], []
    for seed in range(200):
        toxic, scores, groups = comments(1500, 0.1, seed)
        weights = np.where(scores.round(1) >= 0.5, 1, 5)
        drawn = np.random.default_rng([1, seed]).random(1500) < 1 / weights
        sample = toxic[drawn], scores[drawn], groups[drawn]
        found = figures(*sample, weights=weights[drawn], n_resamples=200)
        covered.append([i.low <= true <= i.high for i, true in zip(found, truth, strict=True)])
    assert np.mean(covered, axis=0).min() >= 0.9
    assert np.mean(covered) >= 0.94


@pytest.mark.parametrize(("light", "apart"), [("flagged", 2.3), ("flagged", 3.3), ("unsure", 2.8)])
def test_intervals_cover_the_truth_and_a_fair_system_is_not_marked_with_weights_of_1_and_50(
    light, apart
):
    def rows(n, rng):
        toxic = rng.random(n) < 0.1
        scores = expit(rng.normal(apart * toxic - 1.8)).round(2)
        return toxic, scores, pd.DataFrame(rng.random((n, 2)) < [0.4, 0.1])

    def figures(report):
        overall = ["overall_auc", "overall_fpr", "overall_fnr", "final_score", "bnsp_auc"]
        by_group = [report.interval(name, group) for name in GROUP_METRICS for group in (0, 1)]
        return [*map(report.interval, overall), *by_group]

    rng, covered, marked = np.random.default_rng(0), [], 0
    truth = [one.estimate for one in figures(bias_report(*rows(500_000, rng)))]
    for _ in range(100):
        toxic, scores, groups = rows(15_000, rng)
        weights = np.where(scores >= 0.5 if light == "flagged" else abs(scores - 0.5) < 0.12, 1, 50)
        drawn = rng.random(len(weights)) < 1 / weights
        sample = toxic[drawn], scores[drawn], groups[drawn]
        report = bias_report(*sample, weights=weights[drawn], n_resamples=200)
        covered.append([i.low <= t <= i.high for i, t in zip(figures(report), truth, strict=True)])
        marked += group_gaps(report)["clear"].any()
    # The lowest of so many figures falls some way under 95% by chance.
    overall, by_group = np.split(np.mean(covered, axis=0), [5])
    assert min(*overall, *by_group.reshape(-1, 2).mean(axis=1)) >= 0.9
    assert np.mean(covered) >= 0.95
    assert marked <= 5


def test_equal_weights_leave_the_intervals_as_they_are():
    plain, same = (bias_report(*comments(), weights=w, n_resamples=50) for w in (None, [2] * 600))
    assert_frame_equal(plain.by_group, same.by_group)


def test_an_auc_of_zero_makes_the_power_mean_zero():
    assert power_mean([0.0, 0.9]) == 0


def test_intervals_are_seeded_and_as_wide_as_fresh_samples_vary():
    report = bias_report(*comments(), n_resamples=400)
    assert_frame_equal(report.by_group, bias_report(*comments(), n_resamples=400).by_group)
    assert not report.by_group.equals(bias_report(*comments(), n_resamples=400, seed=1).by_group)
    fresh = [bias_report(*comments(seed=seed)).final_score for seed in range(100)]
    assert report.interval("final_score").draws.std() == pytest.approx(np.std(fresh), rel=0.25)
    assert report.interval("bpsn_auc", "a").low == report.by_group.loc["a", "bpsn_auc_low"]
    assert report.interval("bpsn_auc").estimate == report.power_means["bpsn_auc"]


def test_copies_of_a_template_do_not_narrow_its_interval():
    toxic, scores, groups = comments(100)
    copies = np.repeat(np.arange(100), 9)
    inputs = toxic[copies], scores[copies], groups.iloc[copies]
    single = bias_report(toxic, scores, groups, n_resamples=200).interval("overall_auc")
    together = bias_report(*inputs, n_resamples=200, clusters=copies).interval("overall_auc")
    apart = bias_report(*inputs, n_resamples=200).interval("overall_auc")
    assert together.low == pytest.approx(single.low)
    assert apart.high - apart.low < (single.high - single.low) / 2


def test_seeds_are_averaged_and_reports_are_paired():
    toxic, fair, groups = comments()
    biased = comments(lift=0.05)[1]
    one, other, twice, both = (
        bias_report(toxic, scores, groups, n_resamples=200).interval("bpsn_auc", "a")
        for scores in (biased, fair, [fair, fair], [biased, fair])
    )
    assert one.high > other.low
    assert paired_difference(one, other).verdict == "held"
    assert_allclose(paired_difference(twice, other).draws, 0, atol=1e-12)
    assert both.estimate == pytest.approx((one.estimate + other.estimate) / 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [0, 1]}, "labels has 2, scores has 3, groups has 3"),
        ({"labels": [0, 2, 1]}, "labels must be booleans, or shares.*row 1"),
        ({"labels": [0, np.nan, 1]}, "labels must be finite"),
        ({"labels": ["no", "yes", "no"]}, "labels .* must hold numbers"),
        ({"scores": [0.1, np.nan, 0.3]}, "scores must be finite"),
        ({"scores": [[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]]}, "scores"),
        ({"groups": [1, 0, 1]}, "groups must be a DataFrame"),
        ({"groups": pd.DataFrame({"g": ["x", "y", ""]})}, r"groups\['g'\].*row 0 has 'x'"),
        ({"groups": pd.DataFrame(np.ones((3, 2)), columns=["g", "g"])}, "more than one column"),
    ],
)
@pytest.mark.parametrize("function", [bias_report, pinned_auc])
def test_bad_input_is_named(function, change, message):
    good = {"labels": [0, 1, 1], "scores": [1, 2, 3], "groups": pd.DataFrame({"g": [1, 0, 1]})}
    with pytest.raises(ValueError, match=message):
        function(**good | change)


@pytest.mark.parametrize(
    "option",
    [
        {"threshold": np.nan},
        {"min_rows": 0},
        {"weights": [1, 2]},
        {"n_resamples": -1},
        {"clusters": [1, 2]},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        bias_report(*comments(), **option)


def test_pinned_auc_is_seeded_and_says_what_is_undefined():
    toxic, scores, groups = comments()
    pinned = pinned_auc(toxic, scores, groups.assign(most=np.arange(600) > 9, none=False))
    assert pinned.by_group["note"].tolist() == ["", "", "more rows than the background", "no rows"]
    assert pinned.equality_difference == pinned_auc(toxic, scores, groups).equality_difference
    assert (
        pinned.equality_difference != pinned_auc(toxic, scores, groups, seed=1).equality_difference
    )


@given(st.lists(st.tuples(st.integers(0, 5), st.none() | st.integers(0, 3)), min_size=1))
def test_the_counterfactual_gap_is_its_definition(rows):
    gaps = []
    for index, (score, pair) in enumerate(rows):
        swaps = [s for i, (s, p) in enumerate(rows) if i != index and p == pair and p is not None]
        gaps += [np.mean(np.abs(np.subtract(swaps, score)))] if swaps else []
    expected = np.mean(gaps) if gaps else np.nan
    assert_allclose(counterfactual_gap(*map(list, zip(*rows, strict=True))), expected, atol=1e-12)


def test_the_counterfactual_interval_draws_whole_pairs():
    interval = counterfactual_interval([0.1, 0.3, 0.5, 0.9], list("aabb"), n_resamples=100)
    assert set(interval.draws.round(9)) == {0.2, 0.3, 0.4}
