import re
import subprocess
import sys
import time

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from book.project import ROOT
from huq_utils import load_probe, load_records, load_results
from huq_utils.cli import app
from huq_utils.experiments import load_experiments

RUN = ["run", "--profile", "smoke", "--dataset", "sample", "--device", "cpu"]
SMALL = ["--set", "max_train_rows=100", "max_test_rows=40", "epochs=1"]


@pytest.fixture
def huq(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HUQ_OFFLINE", "1")
    return lambda *words: CliRunner().invoke(app, list(words))


def test_finished_runs_are_skipped_and_other_settings_refused(huq, tmp_path):
    assert huq(*RUN, *SMALL, "--seeds", "0", "1").exit_code == 0
    first = tmp_path / "runs" / "sample.smoke.seed0.parquet"
    before = first.read_bytes()

    again = huq(*RUN, "--seeds=0", "1", "2", *SMALL)
    assert [line.split()[0] for line in again.stdout.splitlines()] == ["skipped", "skipped", "done"]

    other = huq(*RUN, *SMALL, "epochs=2")
    assert other.exit_code == 1
    assert "epochs is 1, not 2" in other.output
    assert "--set names epochs twice, and 2 is used" in other.stderr
    assert first.read_bytes() == before

    assert huq(*RUN, *SMALL, "epochs=2", "--overwrite").exit_code == 0
    assert load_records(first)[0].run.settings.epochs == 2


def test_a_dry_run_lists_and_writes_nothing(huq, tmp_path):
    result = huq("run", "--dataset", "toxigen", "sst5", "--seeds", "0", "1", "--dry-run")
    assert result.stdout.count("planned") == 4
    assert not list(tmp_path.iterdir())


def test_a_failed_run_does_not_stop_the_others(huq, tmp_path):
    result = huq("run", "--dataset", "implicit_hate", *RUN[1:], *SMALL)
    assert result.exit_code == 1
    assert "implicit_hate_v1_stg1_posts.tsv" in result.output
    assert "1 of 2 runs failed" in result.output
    assert len(load_records(tmp_path / "runs")) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--profile", "desk"], "unknown profile 'desk'; there are: smoke"),
        (["--device=cuda"], "--device was given 2 times, but takes one value"),
        (["--dataset", "imdb"], "unknown data set 'imdb'"),
        (["--seeds", "0", "-1"], "a seed must be"),
        (["--set", "epochs"], "NAME=VALUE"),
        (["--set", "epochs=many"], "epochs must be int"),
        (["--profiles", "absent.toml"], "cannot read profiles from absent.toml"),
    ],
)
def test_bad_arguments_are_explained(huq, words, message):
    result = huq("run", *RUN[3:], *words)
    assert result.exit_code == 2
    assert message in result.output


@pytest.mark.parametrize("name", typer.main.get_command(app).commands)
def test_no_option_drops_a_value(huq, name):
    command = typer.main.get_command(app).commands[name]
    advice = {"--label": "one classifier each", "--groups": "with commas"}
    single = [p for p in command.params if p.opts[0][:2] == "--" and not (p.multiple or p.is_flag)]
    assert single
    for option in (p.opts[0] for p in single):
        result = huq(name, option, "1", f"{option}=2")
        assert result.exit_code == 2
        assert re.search(f"{option} was given 2 times.*{advice.get(option, '')}", result.stderr)


def test_a_killed_run_leaves_no_record_and_resumes_among_parallel_jobs(tmp_path):
    command = [sys.executable, "-m", "huq_utils", *RUN, *SMALL, "epochs=40", "--out", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("cache/runs/*/final.safetensors")):
            time.sleep(0.01)
        process.kill()
    assert process.returncode != 0
    assert not list(tmp_path.glob("*.parquet"))

    subprocess.run([*command, "--seeds", "0", "1", "--jobs", "2"], check=True, timeout=600)
    assert [len(r.info["history"]["final"]) for r in load_records(tmp_path)] == [40, 40]
    assert not list(tmp_path.rglob("*.partial"))


def test_tune_prints_a_command_that_trains_with_its_result(huq):
    result = huq("tune", *RUN[1:], "--trials", "2", *SMALL, "batch_size=64")
    assert result.exit_code == 0
    *trials, _, command = result.stdout.splitlines()
    assert len(trials) == 2
    assert huq(*command.split()[1:], "--device", "cpu").exit_code == 0
    rate = load_records("runs", profile="smoke-tuned")[0].run.settings.learning_rate
    assert f"learning_rate={rate} " in max(trials, key=lambda line: line.split()[0])


def test_tune_explains_a_missing_data_set(huq):
    result = huq("tune", "--dataset", "implicit_hate")
    assert result.exit_code == 1
    assert "implicit_hate_v1_stg1_posts.tsv" in result.output


@pytest.mark.parametrize(("name", "command"), typer.main.get_command(app).commands.items())
def test_the_reference_names_every_option(name, command):
    index = (ROOT / "book/reference/commands.md").read_text(encoding="utf-8")
    linked = re.search(rf"\[`huq {name}`\]\((\w+\.md)", index)[1]
    page = (ROOT / "book/reference" / linked).read_text(encoding="utf-8")
    options = {word for option in command.params for word in option.opts if word[:2] == "--"}
    assert options - set(re.findall(r"--[\w-]+", page)) == set()


def test_a_file_of_ones_own_is_run_under_its_name(huq, tmp_path):
    posts = load_probe("sample").assign(y=lambda rows: rows["label"].map({0: "ok", 1: "Rude"}))
    pd.concat([posts, posts.head(200)]).to_csv("my forum.csv", sep=";")
    words = ["run", "--data", "my forum.csv", "--text", "text", "--label", "y", *RUN[1:3], *SMALL]
    assert huq(*words, "--positive", "rude").exit_code == 0
    (experiment,) = load_experiments("smoke", records="runs").values()
    assert experiment.describe() == "my_forum, tiny, seed 0, 40 test rows"
    assert experiment[0].info["data"]["toxic_labels"] == [experiment[0].label_names.index("rude")]
    assert not experiment[0].table()["in_training"].any()
    assert "HUQ-Opinion" in set(load_results("runs")["method"])
    assert huq(*words, "--positive", "rude").stdout.startswith("skipped")
    assert huq(*words, "--positive", "ok").exit_code == 1

    (tmp_path / "my forum.csv").rename("ToxiGen.csv")
    assert "published data set" in huq(*words[:2], "ToxiGen.csv", *words[3:]).output
