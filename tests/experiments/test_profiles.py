import pytest

from huq_utils.experiments import plan_runs

PAPER_SETS = "paradetox toxigen jigsaw twitter implicit_hate newsgroups sst5 amazon".split()  # noqa: SIM905
OWN = '# Größer\n[mine]\nextends = "laptop"\nepochs = 9\ndatasets.sst5.batch_size = 8\n'


def settings(profile, dataset, **options):
    return plan_runs(profile, [dataset], [0], **options)[0].settings


def test_an_ablation_changes_one_thing_about_training():
    base = vars(settings("laptop", "paradetox"))
    for profile, changed in [("laptop-long", "epochs"), ("laptop-no-sn", "spectral_norm")]:
        other = vars(settings(profile, "paradetox"))
        differing = {name for name in base if base[name] != other[name]}
        assert differing - {"bias_probes", "diagnostics"} == {changed}


@pytest.mark.parametrize("profile", ["paper-bert", "paper-electra"])
def test_the_paper_profiles_cover_its_sets_and_take_no_short_cuts(profile):
    runs = plan_runs(profile, PAPER_SETS, [0])
    assert len(runs) == 8
    for run in runs:
        chosen = run.settings
        assert (chosen.refit, chosen.ranks, chosen.attention_dropout) == (True, "batch", True)
        assert not chosen.freeze_word_embeddings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_own_profiles_extend_the_built_in_ones(tmp_path, encoding):
    path = tmp_path / "mine.toml"
    path.write_text(OWN, encoding=encoding, newline="\r\n")
    mine = settings("mine", "sst5", profiles_file=path, overrides={"weight_decay": 1})
    assert (mine.epochs, mine.batch_size, mine.weight_decay) == (9, 8, 1)
    assert mine.model == settings("laptop", "sst5").model
    path.write_text(OWN, encoding="utf-16")
    with pytest.raises(ValueError, match="save it as UTF-8"):
        settings("mine", "sst5", profiles_file=path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[mine", "cannot read profiles from"),
        ("epochs = 3", "outside any"),
        ('[mine]\nextends = "mine"', "extends itself"),
        ('[mine]\nextends = "nothing"', "unknown profile 'nothing'"),
        ("[laptop]\nepochs = 1", "built in"),
        ('["../mine"]', "only letters"),
        ("[mine]\ndatasets.sst.epochs = 1", "unknown data set 'sst'"),
        ('[mine]\ndatasets = ["sst5"]', "write datasets.NAME"),
        ("[mine]\ndatasets.sst5 = 3", "write datasets.sst5"),
        ('[mine]\nmodel = "tiny"', "epochs has no value"),
    ],
)
def test_a_bad_profiles_file_is_explained(tmp_path, text, message):
    path = tmp_path / "mine.toml"
    path.write_text(text)
    with pytest.raises(ValueError, match=message):
        settings("mine", "sst5", profiles_file=path)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"epoch": 1}, "unknown setting 'epoch'; there are: model, epochs"),
        ({"epochs": 0}, "epochs must be 1 or more"),
        ({"epochs": 1.5}, "epochs must be int"),
        ({"epochs": True}, "epochs must be int"),
        ({"spectral_norm": "no"}, "spectral_norm must be bool"),
        ({"learning_rate": float("nan")}, "learning_rate must be float"),
        ({"learning_rate": 0}, "learning_rate must be above 0"),
        ({"ranks": "all"}, "ranks must be reference or batch"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(ValueError, match=message):
        settings("laptop", "sst5", overrides=override)


def test_a_repeated_seed_is_one_run():
    assert [run.seed for run in plan_runs("smoke", ["sample", "sample"], [1, 0, 1])] == [1, 0]
