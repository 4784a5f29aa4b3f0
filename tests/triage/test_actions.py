"""Publishing and removing: a threshold for each, and doubt about each."""

import warnings

import numpy as np
import pandas as pd
import pytest

from huq_utils import SelectiveClassifier
from huq_utils.triage import CannotCertifyError, fitting

JUDGES = "llm_judges/civil_comments_ratings.csv"


def fit(rows, **options):
    return SelectiveClassifier().fit(scores=rows["p"], labels=rows["toxic"], **options)


def rates(found, rows):
    toxic = rows["toxic"].to_numpy() == 1
    return (found["action"] == "publish")[toxic].mean(), (found["action"] == "remove")[
        ~toxic
    ].mean()


def with_share(rows, toxic_share, n_rows, seed):
    weights = np.where(rows["toxic"], toxic_share, 1 - toxic_share)
    weights = weights / rows.groupby("toxic")["p"].transform("size")
    return rows.sample(n_rows, weights=weights, random_state=seed, replace=True)


@pytest.mark.parametrize(
    ("promise", "actions"),
    [
        ({"miss": 0.1}, {"publish", "review"}),
        ({"false_alarm": 0.02}, {"remove", "review"}),
        ({"miss": 0.1, "false_alarm": 0.02}, {"publish", "remove", "review"}),
        ({"risk": 0.05}, {"publish", "remove", "review"}),
    ],
)
def test_each_promise_allows_only_its_own_action(scored, promise, actions):
    found = fit(scored(2000)).predict(scores=scored(1000, 1)["p"], **promise)
    assert set(found["action"]) == actions
    assert (found["action"] == "review").equals(found["decision"] == "review")
    assert (found["action"] == "remove").equals(
        found.eval("decision == 'accept' and prediction == 1")
    )


@pytest.mark.parametrize("digits", [3, 12])
@pytest.mark.parametrize("each_group", [False, True])
def test_both_bounds_hold_together_although_the_tuning_rows_calibrate(scored, digits, each_group):
    future, broken = scored(15_000, 99).round(digits), []
    groups = [future.index >= 0, *[future["deaf"] == 1] * each_group]
    for seed in range(30):
        rows = scored(1500, seed).round(digits)
        rule = fit(rows, groups=rows[["deaf"]])
        promise = {"miss": 0.25, "false_alarm": 0.1, "delta": 0.2, "each_group": each_group}
        try:
            found = rule.predict(scores=future["p"], **promise)
        except CannotCertifyError:
            continue
        worst = np.max([rates(found[group], future[group]) for group in groups], axis=0)
        broken.append(any(worst > (0.25, 0.1)))
    assert (len(rule.calibration_), len(broken) >= 20) == (1500, True)
    assert sum(broken) <= 9


def test_the_bound_on_misses_is_tight_and_rests_on_every_toxic_row(scored):
    toxic = scored(100_000, 99).query("toxic == 1")["p"]
    edge = [toxic.quantile(0.08)]
    rules = (fit(scored(600, seed)) for seed in range(100))
    found = (rule.predict(scores=edge, miss=0.08, delta=0.2)["action"][0] for rule in rules)
    assert 7 <= list(found).count("publish") <= 27
    rows = scored(400)
    rows = rows[(rows["toxic"] == 0) | (rows["toxic"].cumsum() <= 29)]
    assert fit(rows).rule(miss=0.1).kind == "certified"  # 29 rows are the fewest that can
    with pytest.raises(CannotCertifyError):
        fit(rows).rule(miss=0.1, false_alarm=0.1)


def test_a_weak_system_cannot_keep_its_promise_by_removing_everything(scored):
    rows = scored(3000)
    rows["p"] = (np.random.default_rng(1).random(3000) + 0.3 * rows["toxic"]) / 1.3
    found = fit(rows).predict(scores=rows["p"], miss=0.01)
    assert set(found["action"]) == {"publish", "review"}


def test_a_raid_casts_doubt_on_removing_and_a_lull_on_publishing(scored):
    world = scored(40_000, 99)
    rule = fit(with_share(world, 0.1, 3000, 0))
    for seed in range(5):
        raid = with_share(world, 0.4, 2000, seed)
        with warnings.catch_warnings(action="error"):
            assert 0 < rates(rule.predict(scores=raid["p"], miss=0.1), raid)[0] < 0.13
        for promise, left in [
            ({"miss": 0.1, "false_alarm": 0.02}, {"publish"}),
            ({"risk": 0.1}, set()),
        ]:
            with pytest.warns(UserWarning, match="flag 'shift'"):
                assert set(rule.predict(scores=raid["p"], **promise)["action"]) == {"review", *left}
    lull = with_share(world, 0, 2000, 0)["p"]
    with pytest.warns(UserWarning, match="would have been published"):
        found = fit(with_share(world, 0.4, 3000, 0)).predict(scores=lull, miss=0.1, false_alarm=0.1)
    assert set(found["action"]) == {"remove", "review"}


@pytest.mark.filterwarnings("ignore:The new rows")
def test_a_run_of_toxic_comments_behind_a_form_raises_nothing(scored):
    rule = fit(scored(2000))
    shift, promise = rule.shift_check(), {"miss": 0.1, "false_alarm": 0.02}
    scores = [*np.linspace(0.8, 0.9, 20), 1e-4]
    actions = [rule.predict(scores=[p], shift=shift, **promise)["action"][0] for p in scores]
    assert (actions[0], *actions[-2:]) == ("remove", "review", "publish")


def test_a_comment_that_is_posted_three_times_is_no_failed_service(scored):
    rule = fit(scored(2000))
    for seed in range(10):
        rows = scored(18, seed + 1).iloc[[0, 0, *range(18)]]
        found = rule.predict(rows.index.map(str), scores=rows["p"].to_numpy(), risk=0.1)
        assert "shift" not in set(found["flag"])


@pytest.mark.parametrize(
    ("name", "status"), [("over_one_clipped", 0), ("outage", 3), ("drifted", 3)]
)
def test_its_own_file_is_decided_and_a_failing_service_publishes_nothing(huq, cases, name, status):
    huq("fit", cases / "over_one_clipped.csv", "--score", "score", "--label", "label", "--out", "a")
    done = huq("triage", "a", cases / f"{name}.csv", "--miss", 0.1, "--out", "d.csv")
    published = (pd.read_csv("d.csv")["action"] == "publish").any()
    assert (done.exit_code, published) == (status, not status)


@pytest.mark.filterwarnings("ignore:The classifier")
def test_real_ratings_split_at_random_are_not_doubted(real_data):
    ratings, doubted = pd.read_csv(real_data / JUDGES).drop(columns="text"), 0
    for judge in ratings.columns.drop("label"):
        for seed in range(6):
            rows = ratings.sample(frac=1, random_state=seed)
            rule = SelectiveClassifier().fit(scores=rows[judge][:1000], labels=rows["label"][:1000])
            shift = rule.shift_check()
            rule.predict(scores=rows[judge][1000:], review=0, shift=shift)
            doubted += any(shift.result(side).differs for side in (None, "lower", "higher"))
    assert doubted == 0


def test_an_interrupted_refit_leaves_the_earlier_fit_whole(scored, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    rows, rule = scored(1000, 1), fit(scored(1000))
    before = rule.predict(scores=rows["p"], miss=0.1)
    monkeypatch.setattr(fitting, "warn_if_weak", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rule.fit(scores=100 * rows["p"] ** 0.2, labels=rows["toxic"])
    pd.testing.assert_frame_equal(rule.predict(scores=rows["p"], miss=0.1), before)


def test_the_index_of_the_texts_is_kept_beside_a_list_of_scores(scored):
    texts = pd.Series(["one", "two"], index=[7, 3])
    assert fit(scored(600)).predict(texts, scores=[0.01, 0.5]).index.tolist() == [7, 3]
