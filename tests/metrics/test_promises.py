"""The promises beyond a plain risk, in worlds whose true rates are known exactly."""

import re

import numpy as np
import pandas as pd
import pytest

from huq_utils import certify_threshold
from huq_utils.metrics.bounds import grid_size, risk_bound
from huq_utils.metrics.certify import best_case_miss, best_case_risk

DELTA, TRIALS = 0.1, 100


def make_world(toxic_share, tied):
    """Equally likely rows. Two groups overlap, and the smaller one has more errors."""
    rng, size = np.random.default_rng(0), 20_000
    level, toxic = rng.random(size), rng.random(size) < toxic_share
    small = rng.random(size) < 0.2
    chance = np.where(toxic, 0.8, 0.15) * level * np.where(small, 2, 1)
    return pd.DataFrame(
        {"score": level * 1000 // tied, "toxic": toxic, "wrong": rng.random(size) < chance}
        | {"small": small, "large": rng.random(size) < 0.6, "known": rng.random(size) < 0.9}
    )


def true_rates(world, threshold, columns):
    """The highest of each rate, among all rows and within each of the groups."""
    wrong, toxic = world["wrong"].to_numpy(), world["toxic"].to_numpy()
    accepted = (world["known"] & (world["score"] <= threshold)).to_numpy()
    parts = [np.ones(len(world), bool), *world[columns].to_numpy(bool).T]
    return {
        "risk": max(wrong[part & accepted].mean() for part in parts),
        "miss": max((wrong & accepted)[part & toxic].mean() for part in parts),
        "false_alarm": max((wrong & accepted)[part & ~toxic].mean() for part in parts),
    }


def simulate(world, asked, *, promised_to=(), judged_on=(), n=2500):
    rng, broken, granted = np.random.default_rng(1), 0, 0
    for _ in range(TRIALS):
        rows = world.iloc[rng.integers(len(world), size=n)]
        found = certify_threshold(
            rows["score"],
            rows["wrong"],
            delta=DELTA,
            among=rows["known"],
            toxic=rows["toxic"],
            groups=rows[list(promised_to)],
            **asked,
        )
        if found.threshold is not None:
            truth = true_rates(world, found.threshold, list(judged_on))
            granted += 1
            broken += any(truth[name] > target for name, target in asked.items())
    return broken / TRIALS, granted / TRIALS


@pytest.mark.parametrize(("toxic_share", "tied"), [(0.02, 1), (0.02, 200), (0.3, 1)])
@pytest.mark.parametrize(
    "asked",
    [{"miss": 0.15}, {"false_alarm": 0.03}, {"miss": 0.15, "false_alarm": 0.03, "risk": 0.08}],
)
def test_a_promise_about_one_class_is_kept_alone_and_with_others(toxic_share, tied, asked):
    broken, granted = simulate(make_world(toxic_share, tied), asked)
    # Alone it spends nearly all of delta, so allow for the noise of the simulation.
    assert broken <= DELTA + 2 * np.sqrt(DELTA * (1 - DELTA) / TRIALS)
    assert granted > 0.8


def test_a_risk_alone_lets_rare_toxic_rows_through():
    world = make_world(0.02, 1)
    found = certify_threshold(world["score"], world["wrong"], 0.08, toxic=world["toxic"])
    assert found.observed_miss > 0.25


@pytest.mark.parametrize("tied", [1, 200])
@pytest.mark.parametrize(
    "asked", [{"risk": 0.12}, {"risk": 0.15, "miss": 0.25}, {"false_alarm": 0.04}]
)
def test_one_threshold_holds_in_every_group_where_the_overall_one_does_not(tied, asked):
    world, both = make_world(0.05, tied), ["small", "large"]
    broken, granted = simulate(world, asked, promised_to=both, judged_on=both)
    assert broken <= DELTA
    assert granted > 0.4
    assert simulate(world, asked, judged_on=both)[0] > 0.5


def test_the_miss_threshold_stops_just_short_of_one_miss_too_many():
    scores = np.arange(1000)
    toxic, errors = scores % 10 == 0, scores % 20 == 0
    found = certify_threshold(scores, errors, miss=0.1, toxic=toxic)
    assert risk_bound(4, 100, 0.05) == found.miss_bound <= 0.1 < risk_bound(5, 100, 0.05)
    assert (found.threshold, found.observed_miss, found.n_toxic) == (79, 0.04, 100)
    assert "at most 10% of toxic rows are published unseen" in found.explain()
    both = certify_threshold(scores, errors & (scores > 500), 0.2, miss=0.1, toxic=toxic)
    assert both.miss_bound == risk_bound(round(100 * both.observed_miss), 100, 0.025)


@pytest.mark.parametrize("target", [0.01, 0.3])
def test_false_alarms_mirror_misses(target):
    rows = make_world(0.4, 1)[:1500]
    toxic, skipped = rows["toxic"], np.arange(1500) % 99 == 0
    clean = toxic == rows["wrong"]
    same = {"groups": rows[["small"]], "unlabelled": skipped, "repeats": np.arange(1500) % 1400}
    same |= {"uncertainty": rows["score"], "errors": rows["wrong"], "among": clean}
    miss = certify_threshold(**same, miss=target, toxic=toxic, missed=clean)
    alarm = certify_threshold(**same, false_alarm=target, toxic=~toxic, missed=~clean)
    assert (miss.threshold is None) == (target == 0.01)
    for name in ["threshold", "rows_needed", "short_groups", "weakest_rows"]:
        assert getattr(alarm, name) == getattr(miss, name)
    for name in ["lowest_{}", "observed_{}", "{}_bound"]:
        assert getattr(alarm, name.format("false_alarm")) == getattr(miss, name.format("miss"))
    assert (alarm.n_harmless, alarm.n_removed) == (miss.n_toxic, miss.n_missed)


def test_three_promises_get_a_third_of_delta_each():
    scores = np.arange(1000)
    found = certify_threshold(
        scores, scores >= 900, 0.2, 0.06, miss=0.3, false_alarm=0.01, toxic=scores % 2
    )
    assert (found.n_removed, found.false_alarm_bound) == (0, risk_bound(0, 500, 0.02))
    assert "at most 1% of harmless rows are removed unseen" in found.explain()
    assert "0 of 500 harmless rows were removed" in found.explain()


def test_a_side_on_which_no_row_can_be_accepted_is_refused_with_the_reason():
    toxic, flagged = np.arange(1000) < 100, np.arange(1000) < 200

    def certify(flagged):
        options = {"toxic": toxic, "missed": ~flagged, "among": flagged}
        return certify_threshold(np.zeros(1000), flagged != toxic, false_alarm=0.05, **options)

    assert "None of them could be accepted as toxic" in certify(flagged & False).explain()
    tied = certify(flagged)
    assert (tied.threshold, tied.out_of_reach) == (None, True)
    assert "900 of them harmless. The 200 most certain rows have the same score" in tied.explain()


def test_a_risk_gets_half_of_delta_beside_a_miss_rate():
    scores = np.arange(1000)
    errors, toxic = scores % 50 == 0, scores % 5 == 1
    # All rows pass a target between these bounds with the whole of delta, and not with half.
    whole, half = (risk_bound(20, 1000, level / grid_size(1000)) for level in (0.05, 0.025))
    assert certify_threshold(scores, errors, (whole + half) / 2).coverage == 1
    assert (
        certify_threshold(scores, errors, (whole + half) / 2, miss=0.5, toxic=toxic).coverage == 0
    )
    assert certify_threshold(scores, errors, 0.1, miss=0.5, toxic=toxic).lowest_risk == half


def test_a_row_with_no_label_counts_at_its_worst():
    scores = np.arange(1000)
    toxic, skipped, right = scores % 10 == 0, scores % 100 == 1, np.zeros(1000)
    found = certify_threshold(scores, right, 0.5, miss=0.5, toxic=toxic, unlabelled=skipped)
    assert (found.n_wrong, found.n_missed, found.n_toxic) == (10, 10, 100)
    assert "10 calibration rows with no label" in found.explain()
    options = {"toxic": toxic, "unlabelled": skipped, "missed": scores % 200 == 1}
    assert certify_threshold(scores, right, miss=0.5, **options).n_missed == 5


def test_a_toxic_row_is_no_miss_if_barred_or_taken_for_another_toxic_class():
    scores = np.arange(1000)
    toxic = scores % 10 == 0
    assert certify_threshold(scores, toxic, miss=0.05, toxic=toxic).threshold == 9
    barred = certify_threshold(scores, toxic, miss=0.05, toxic=toxic, among=~toxic)
    confused = certify_threshold(scores, toxic, miss=0.05, toxic=toxic, missed=scores < 0)
    assert (barred.coverage, barred.n_toxic, confused.coverage) == (0.9, 100, 1)


@pytest.mark.parametrize("risk", [None, 0.05])
def test_a_refused_miss_names_a_rate_and_a_number_of_rows_that_succeed(risk):
    def certify(miss, n=500):
        toxic = np.arange(n) % 25 == 0
        return certify_threshold(np.arange(n), np.zeros(n), risk, miss=miss, toxic=toxic)

    refused = certify(0.05)
    assert "500 calibration rows, 20 of them toxic" in refused.explain()
    lowest = float(re.search(r"miss rate that can be certified is (0.\d+)", refused.explain())[1])
    assert (certify(lowest).coverage, certify(lowest - 1e-4).coverage) == (1, 0)
    assert certify(0.05, refused.rows_needed).coverage == 1
    assert certify(1e-4).rows_needed > 700_000


def test_no_toxic_row_certifies_no_miss_rate():
    refused = certify_threshold(range(99), [0] * 99, miss=0.5, toxic=[0] * 99)
    assert "No miss rate can be" in refused.explain()


def test_a_refusal_names_the_groups_that_are_short_of_rows():
    def certify(risk, n=1000, **options):
        rows = np.arange(n)
        groups = pd.DataFrame({"many": rows % 2, "few": rows % 50 == 0, "fewest": rows % 100 == 0})
        return certify_threshold(rows, np.zeros(n), risk, groups=groups, **options)

    refused = certify(0.1)
    assert (refused.short_groups, refused.weakest_group) == (("fewest", "few"), "fewest")
    assert re.search("'fewest' stands in the way, with 10 of the rows.*'few'", refused.explain())
    assert certify(refused.lowest_risk).coverage == certify(0.1, refused.rows_needed).coverage == 1
    assert "within every group" in certify(0.5).explain()
    no_toxic = certify(None, miss=0.5, toxic=np.arange(1000) % 50 == 0)
    assert "'many' stands in the way, with 0 of the toxic rows" in no_toxic.explain()
    assert no_toxic.explain().endswith("Label more rows of that group, or leave it out.")


def test_a_group_that_the_model_fails_is_not_said_to_need_rows():
    bad = np.arange(2000) % 10 == 0
    refused = certify_threshold(range(2000), bad, 0.2, groups=pd.DataFrame({"bad": bad}))
    assert (refused.weakest_group, refused.rows_needed, refused.out_of_reach) == ("bad", None, True)


def test_copies_break_the_promise_unless_they_have_keys():
    rng, keys, granted = np.random.default_rng(0), np.arange(200).repeat(5), np.zeros(2)
    for _ in range(60):
        scores, errors = rng.random(200)[keys], (rng.random(200) < 0.11)[keys]
        found = [certify_threshold(scores, errors, 0.1, repeats=given) for given in (None, keys)]
        granted += [one.threshold is not None for one in found]
    assert granted[1] <= 0.05 * 60 < 0.2 * 60 < granted[0]
    assert (found[1].n_rows, found[1].n_distinct) == (1000, 200)
    assert certify_threshold([1, 2, 3], [0] * 3, 0.5, repeats=["a", None, None]).n_distinct == 3


def test_a_misjudged_text_counts_as_often_as_it_occurs():
    spam = np.arange(2000) < 80
    keys = np.where(spam, 0, np.arange(2000))
    assert certify_threshold(keys, spam, 0.02, repeats=keys).threshold is None


@pytest.mark.parametrize("n", [7, 100, 2500])
def test_the_best_case_is_what_flawless_rows_certify(n):
    rows = np.arange(n), np.zeros(n)
    for name, best in {"risk": best_case_risk(n), "miss": best_case_miss(n)}.items():
        assert certify_threshold(*rows, toxic=np.ones(n), **{name: best}).coverage == 1
        assert certify_threshold(*rows, toxic=np.ones(n), **{name: best - 1e-4}).coverage == 0
    assert best_case_risk(0) == best_case_miss(0) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a `risk`"),
        ({"miss": 0.1}, "need `toxic`"),
        ({"false_alarm": 0.1}, "need `toxic`"),
        ({"miss": 5, "toxic": [0, 1]}, "`miss=` must lie"),
        ({"miss": 0.1, "toxic": [1]}, "toxic has 1"),
        ({"risk": 0.1, "repeats": ["a"]}, "repeats has 1"),
        ({"risk": 0.1, "groups": pd.DataFrame({"a": [1]})}, "groups has 1"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        certify_threshold([1, 2], [0, 1], **options)
