from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import ks_2samp

from huq_utils import load_records
from huq_utils.experiments import method_score
from huq_utils.experiments.record import SHIPPED_RECORDS
from huq_utils.metrics.shift_check import MAX_ROWS, ShiftCheck

CASES, SIDES = Path(__file__).parent / "cases", (None, "lower", "higher")


def verdicts(known, new, **options):
    """Whether they differ at all, on the lower side and on the higher, as triage compares them."""
    known, new = (pd.DataFrame({"u": np.minimum(p, 1 - p), "p": p}) for p in (known, new))
    check = ShiftCheck(known).update(new, **options)
    return [check.result(side).differs for side in SIDES]


def alarms_when_split(scores, trials):
    """The share of random splits that get any alarm, with small and large files."""
    rng, alarms = np.random.default_rng(0), 0
    for trial in range(trials):
        mixed, n_known = rng.permutation(scores), min([300, 2000][trial % 2], len(scores) // 2)
        alarms += any(verdicts(mixed[:n_known], mixed[n_known:][: [20, 300, 3000][trial % 3]]))
    return alarms / trials


def judges(folder):
    table = pd.read_csv(folder / "llm_judges" / "civil_comments_ratings.csv")
    return table["label"].to_numpy(), table.drop(columns=["text", "label"]).to_numpy().T / 9


def source(rng, n, kind):
    """Scores, and the keys of their texts where the file has any."""
    scores = rng.beta(0.5, 3, n)
    if kind == "ties":
        return scores.round(1), None
    if kind == "copies":
        return scores[: n // 5 + 1].repeat(5), None
    if kind == "stock comments":
        stock = rng.random(n) < 0.5
        texts = np.where(stock, -1 - rng.zipf(2, n) % 5, np.arange(n))
        return np.where(stock, -0.001 * texts, scores), texts
    if kind == "tied texts, copied":
        texts = np.arange(n).repeat(rng.integers(1, 6, n))
        return scores.round(1)[texts], texts.astype(str)
    return scores, None


@pytest.mark.parametrize(
    "kind", ["plain", "ties", "copies", "stock comments", "tied texts, copied"]
)
@pytest.mark.parametrize(("n_known", "n_new"), [(30, 3000), (300, 1), (300, 25), (1000, 1000)])
def test_under_one_in_a_hundred_files_from_the_same_source_is_refused(kind, n_known, n_new):
    rng, alarms = np.random.default_rng(0), 0
    usual = {"copies": "plain", "tied texts, copied": "ties"}.get(kind, kind)
    for _ in range(101):
        check = ShiftCheck(source(rng, n_known, usual)[0])
        scores, keys = source(rng, n_new, kind)
        check.update(scores, repeats=keys)
        alarms += any(check.result(side).differs for side in SIDES)
    assert alarms <= 1


@pytest.mark.parametrize("kind", ["saturated", "single precision", "ratings", "two decimals"])
def test_scores_that_crowd_together_do_not_differ_from_themselves(kind):
    scores = expit(np.random.default_rng(0).normal(0, 12, 5000))
    stored = {"single precision": scores.astype(np.float32), "two decimals": scores.round(2)}
    stored |= {"saturated": scores, "ratings": (scores * 4).round() / 4}
    assert alarms_when_split(stored[kind], 120) < 0.01


def test_real_ratings_do_not_differ_from_themselves(real_data):
    assert np.mean([alarms_when_split(ratings, 60) for ratings in judges(real_data)[1]]) < 0.01


def test_no_shipped_bert_experiment_differs_from_itself():
    paths = {path.name.split(".seed")[0]: path for path in sorted(SHIPPED_RECORDS.glob("*bert*"))}
    records = [load_records(path)[0] for path in paths.values()]
    scores = [softmax(record.logits("test"), axis=1)[:, -1] for record in records]
    assert np.mean([alarms_when_split(one, 30) for one in scores]) < 0.01


def test_a_file_is_like_itself_in_any_precision_and_unlike_an_outage_or_a_drift():
    known, outage, drifted = (
        pd.read_csv(CASES / f"{name}.csv")["score"].to_numpy()
        for name in ["over_one_clipped", "outage", "drifted"]
    )
    assert not any(verdicts(known, known) + verdicts(known, known.astype(np.float32)))
    assert verdicts(known, outage) == verdicts(known, drifted) == [True, True, False]
    assert verdicts(1 - known, 1 - outage) == [True, False, True]


def raids(labels, scores, usual, trials):
    """How often each side is in doubt on days with 30% toxic rows."""
    rng = np.random.default_rng(0)

    def day(share, size):
        chances = np.where(labels, share / labels.sum(), (1 - share) / (1 - labels).sum())
        return rng.choice(scores, size, p=chances)

    return np.mean([verdicts(day(usual, 3000), day(0.3, 5000)) for _ in range(trials)], axis=0)


@pytest.mark.parametrize("usual", [0.05, 0.1])
@pytest.mark.parametrize("steps", [4, 9, 10**9])
def test_a_raid_casts_doubt_on_removing_and_not_on_publishing(usual, steps):
    labels = np.arange(4000) % 2
    scores = expit(np.random.default_rng(0).normal(3 * labels - 3.2))
    assert raids(labels, (scores * steps).round() / steps, usual, 10).tolist() == [1, 0, 1]


@pytest.mark.parametrize("usual", [0.05, 0.1])
def test_a_raid_casts_no_doubt_on_publishing_by_real_ratings(real_data, usual):
    labels, ratings = judges(real_data)
    assert np.mean([raids(labels, one, usual, 15)[1] for one in ratings]) < 0.01


@pytest.mark.parametrize(("code", "sides"), [(0.0, [1, 0]), (0.3, [1, 0]), (0.8, [0, 1])])
def test_a_few_rows_with_a_failure_code_cast_doubt_on_its_side(code, sides):
    known, new = np.random.default_rng(0).beta(0.5, 1, (2, 2000)).round(3)
    new[::20] = code
    assert verdicts(known, new) == verdicts(known, new, repeats=range(2000)) == [True, *sides]


@pytest.mark.parametrize("times", [3, 8])
def test_a_repeated_text_is_no_failed_service(times):
    rng = np.random.default_rng(0)
    for _ in range(30):
        known, texts = rng.beta(0.5, 3, 3000), np.arange(20).clip(times - 1)
        new = rng.beta(0.5, 3, 20)[texts]
        assert not any(verdicts(known, new, repeats=texts))
        assert times == 3 or verdicts(known, new, repeats=range(20))[0]


@pytest.mark.parametrize("decimals", [2, 12])
@pytest.mark.parametrize("share", [0.3, 1])
def test_an_outage_is_not_taken_for_copies(decimals, share):
    rng = np.random.default_rng(0)
    known, new = rng.beta(1, 3, 1000).round(decimals), rng.beta(1, 3, 400).round(decimals)
    assert ShiftCheck(known).update(new * (rng.random(400) > share)).result().differs


def test_new_rows_may_be_like_either_count_of_the_calibration_rows():
    rng = np.random.default_rng(0)
    known, distinct = np.append(rng.random(500), [0.1] * 500), np.arange(1000) <= 500
    for new in (rng.random(1000), np.append(rng.random(500), [0.1] * 500)):
        assert not ShiftCheck(known, distinct=distinct).update(new).result().differs
    assert ShiftCheck(known).update(rng.random(1000)).result().differs


@pytest.mark.parametrize("decimals", [1, 2, 12])
def test_a_shift_is_seen_through_ties(decimals):
    rng = np.random.default_rng(0)
    known, new = rng.beta(0.5, 3, 300).round(decimals), rng.beta(1.2, 3, 500).round(decimals)
    found = ShiftCheck(known).update(new).result()
    assert found.differs
    assert found.gap == pytest.approx(ks_2samp(known, new).statistic)
    assert f"{(new <= found.cut).mean():.0%} of them" in found.explain()


def test_a_flood_of_one_text_is_a_shift():
    rng = np.random.default_rng(0)
    scores, texts = np.append(rng.random(300), [0.5] * 9000), [*range(300), *[-1] * 9000]
    assert ShiftCheck(rng.random(300)).update(scores, repeats=texts).result().differs


def test_a_long_sorted_file_is_sampled_fairly_in_any_chunks_and_bounded_memory():
    rng = np.random.default_rng(0)
    known, new = rng.random(5000), np.sort(rng.random(5 * MAX_ROWS))
    check = ShiftCheck(known)
    for chunk in [[], *np.array_split(new, 7)]:
        check.update(chunk)
    assert check.result() == ShiftCheck(known).update(new).result()
    assert (check.result().differs, check.result().n_rows) == (False, len(new))
    assert len(check._sample) == MAX_ROWS


def test_no_rows_are_too_few_and_bad_ones_are_named():
    check = ShiftCheck(pd.DataFrame({"p": [0.1, 0.2]}))
    assert not check.result().differs
    assert "too few" in check.result().explain()
    with pytest.raises(ValueError, match=r"columns \['p'\]"):
        check.update(pd.DataFrame({"q": [0.1]}))
    with pytest.raises(ValueError, match="repeats has 2"):
        check.update(pd.DataFrame({"p": [0.1]}), repeats=["a", "b"])
    with pytest.raises(ValueError, match="`side` must be"):
        check.result("left")
    with pytest.raises(ValueError, match="finite"):
        check.update(pd.DataFrame({"p": [np.nan]}))


def test_it_warns_on_hatecheck_and_twitter_and_not_on_ordinary_comments():
    shifted = {("twitter", "test"), ("jigsaw_sample", "hatecheck")}
    for dataset, seed in product(["twitter", "jigsaw_sample"], range(3)):
        [record] = load_records(SHIPPED_RECORDS / f"{dataset}.laptop.seed{seed}.parquet")

        def scores(split, record=record):
            first_class = softmax(record.logits(split), axis=1)[:, 0]
            return pd.DataFrame({"SR": method_score(record, "SR", split), "p": first_class})

        for split in {"test", "hatecheck"} & set(record.tables):
            for n_known in (200, 2000):
                known = scores("validation").sample(n_known, random_state=0)
                found = ShiftCheck(known).update(scores(split)).result()
                assert found.differs == ((dataset, split) in shifted)
