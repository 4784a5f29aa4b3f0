from huq_utils import load_experiment
from huq_utils.chapters.plan import describe_missing, missing_runs


def test_missing_runs_are_counted():
    two = load_experiment("toxigen")[:2]
    names = [run.name for run in missing_runs(two)]
    assert "toxigen.laptop.seed2" in names
    assert "toxigen.laptop.seed1" not in names
    notice = describe_missing(two, "laptop", dataset="toxigen")
    assert notice.endswith("** MiniLM (`laptop`) has 2 of 5 seeds on ToxiGen.")
    assert describe_missing(two, "smoke") == ""


def test_the_plan_may_list_the_seeds():
    planned = [run for run in missing_runs([]) if run.profile == "paper-bert"]
    assert [run.seed for run in planned if run.dataset == "twitter"] == [1, 2]
