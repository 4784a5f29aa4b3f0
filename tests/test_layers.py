import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import huq_utils
from huq_utils.uncertainty import SCORES

PACKAGE = Path(huq_utils.__file__).parent
API_PAGE = (PACKAGE.parent / "book/reference/api.md").read_text(encoding="utf-8")
LAYERS = ["metrics", "uncertainty", "data", "models", "plots", "experiments", "triage"]


def imported_modules(folder):
    for path in (PACKAGE / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_before_it(layer):
    forbidden = [f"huq_utils.{later}" for later in LAYERS[LAYERS.index(layer) + 1 :]]
    forbidden += ["pickle"] if layer == "models" else ["pickle", "torch", "transformers"]
    assert [name for name in imported_modules(layer) if name.startswith(tuple(forbidden))] == []


def test_reading_results_loads_no_torch(smoke_records):
    code = (
        "import sys, huq_utils, huq_utils.cli, huq_utils.plots;"
        "huq_utils.load_results(sys.argv[1]);"
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, smoke_records], text=True)
    assert output.strip() == "set()"


def test_reading_records_does_not_import_making_them():
    for path in (PACKAGE / "experiments").rglob("*.py"):
        if "runner" not in path.parts and path != PACKAGE / "experiments/__init__.py":
            assert "experiments.runner" not in path.read_text(encoding="utf-8"), path


def test_triage_does_not_import_experiments():
    assert [name for name in imported_modules("triage") if ".experiments" in name] == []


def test_the_api_page_has_every_public_name_and_all_that_chapters_import():
    documented = set(re.findall(r"(?:auto\w+:: (?:\S+\.)?|^- `)(\w+)", API_PAGE, re.MULTILINE))
    imported = imported_modules("../notebooks/src")
    whole = re.findall(r"automodule:: (\S+)\n   :members:$", API_PAGE, re.MULTILINE)
    names = [name.rpartition(".") for name in imported if name.startswith("huq_utils")]
    used = {name for module, _, name in names if module not in whole}
    assert "load_experiments" in used
    assert (used | set(huq_utils.__all__)) - documented == set()


def test_the_api_page_lists_the_registrys_scores():
    listed = re.findall(r"^\| `([\w-]+)` \| (.*) \|$", API_PAGE, re.MULTILINE)
    assert listed == [(name, score.summary) for name, score in SCORES.items()]
