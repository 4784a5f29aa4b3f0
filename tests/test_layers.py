import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import huq_utils
from huq_utils.uncertainty import SCORES

PACKAGE = Path(huq_utils.__file__).parent
API_PAGE = (PACKAGE.parent / "book/reference/api.md").read_text(encoding="utf-8")
LAYERS = ["metrics", "uncertainty", "data", "models", "plots", "experiments", "triage", "chapters"]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imported_modules(folder):
    # One chapter trains a network of its own, and no other module imports that one.
    paths = set((PACKAGE / folder).rglob("*.py")) - {PACKAGE / "chapters/moons.py"}
    return [name for path in paths for name in imports_of(path)]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_before_it(layer):
    forbidden = [f"huq_utils.{later}" for later in LAYERS[LAYERS.index(layer) + 1 :]]
    forbidden += ["pickle"] if layer == "models" else ["pickle", "torch", "transformers"]
    assert [name for name in imported_modules(layer) if name.startswith(tuple(forbidden))] == []


def test_no_module_brings_in_torch_through_the_moons_network():
    assert [name for name in imported_modules("") if "chapters.moons" in name] == []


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
        if "runner" not in path.parts:
            assert "experiments.runner" not in path.read_text(encoding="utf-8"), path


def test_triage_does_not_import_experiments():
    assert [name for name in imported_modules("triage") if ".experiments" in name] == []


def test_only_the_book_imports_the_chapters_code():
    for path in PACKAGE.rglob("*.py"):
        if "chapters" not in path.parts:
            assert "from huq_utils.chapters" not in path.read_text(encoding="utf-8"), path


def test_no_modules_import_each_other():
    paths = {
        ".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts): p
        for p in PACKAGE.rglob("*.py")
    }
    graph = {
        name: paths.keys()
        & {part for full in imports_of(path) for part in (full, full.rpartition(".")[0])}
        for name, path in paths.items()
    }
    assert "huq_utils.metrics.intervals" in graph["huq_utils.metrics.bootstrap"]
    TopologicalSorter(graph).prepare()  # raises CycleError, which names the circle


def test_the_api_page_opens_with_every_top_level_name():
    opening = API_PAGE.partition("\n## ")[0]
    table = "".join(line for line in opening.splitlines() if line.startswith("|"))
    names = set(huq_utils.__all__) - set(LAYERS)
    assert sorted(re.findall(r"`(\w+)`", table)) == sorted(names)
    assert set(re.findall(r"auto\w+:: (\w+)$", API_PAGE, re.MULTILINE)) >= names


def test_the_api_page_lists_the_registrys_scores():
    listed = re.findall(r"^\| `([\w-]+)` \| (.*) \|$", API_PAGE, re.MULTILINE)
    assert listed == [(name, score.summary) for name, score in SCORES.items()]
