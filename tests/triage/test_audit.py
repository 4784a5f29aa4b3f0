import json
import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_audit_finds_terms_gives_strict_json_and_needs_no_torch(tmp_path):
    path = tmp_path / "scored.csv"
    path.write_text(
        "Target;Score;text\n0;0,7;a deaf cat\n0,8;0,9;deaf fool\nno;0,1;two girls\nYES;0,6;fool\n"
    )
    code = "import sys; from huq_utils.cli import app; app(standalone_mode=False);"
    code += "sys.exit('torch' in sys.modules)"
    options = ["--label", "target", "--score", "score", "--text", "text", "--json"]
    command = [sys.executable, "-c", code, "audit", path, *options, "--html", tmp_path / "a.html"]
    found = json.loads(subprocess.check_output(command), parse_constant=pytest.fail)
    assert found["by_group"]["disability"]["bpsn_auc"] == 0
    assert found["by_group"]["women"]["subgroup_auc"] is None
    assert found["left_out"] == {"women": "no toxic rows"}
    assert found["final_score"] == (0.75 + 1 + 0 + 1) / 4


def test_audit_says_how_to_name_a_label_and_works_without_groups(huq):
    options = ["audit", "rows.csv", "--label", "label", "--score", "deaf"]
    assert re.search("line 2: label is .*--positive", huq(*options).output)
    assert "no row has the label 'spam'" in huq(*options, "--positive", "spam").output
    assert (
        "final score undefined" in huq(*options, "--positive", "toxic", "--html", "a.html").output
    )


@pytest.mark.parametrize("positive", [[], ["--positive", "1"]])
def test_shares_are_cut_at_a_half_with_or_without_a_named_class(huq, positive):
    Path("a.csv").write_text("y,p\n0.8,0.9\n1.0,0.9\n0.5,0.9\n0,0.1\n0.4,0.1\n")
    result = huq("audit", "a.csv", "--label", "y", "--score", "p", "--json", *positive)
    assert json.loads(result.stdout)["error_rate"] == 0


def test_odd_labels_do_not_pass_as_harmless_unsaid(huq):
    options = ["audit", "a.csv", "--label", "y", "--score", "p", "--positive", "toxic"]
    Path("a.csv").write_text("y,p\ntoxic,0.9\nfine,0.1\ntoxik,0.9\n")
    assert "'toxik' (1, first at line 4)" in huq(*options).output
    Path("a.csv").write_text("y,p\ntoxic,0.9\nNA,0.1\n")
    assert "line 3: y is 'NA', expected one label" in huq(*options).output
