"""An imitation of Colab: one notebook in an empty folder, on Colab's versions of the packages."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import pytest

from book.project import ROOT, load_pages

PAGES = load_pages(ROOT)
# The names alternate between the routes, and each route meets both sets of dependencies.
ROUTES = {
    name: ("wheel", "git")[position % 2]
    for position, name in enumerate(sorted(PAGES, key=lambda name: PAGES[name].needs_training))
}
# A MyST role or directive, or a relative link.
NOT_FOR_COLAB = re.compile(r"\{[a-z:-]+\}`|(```|:::)\{|\]\((?!https?:)[\w./#-]+\)")
LIST = """
import json
from importlib.metadata import distributions

print(json.dumps([[found.name.lower(), str(found.locate_file(""))] for found in distributions()]))
"""


@pytest.fixture(scope="module")
def preinstalled():
    """The Python of `colab.yml`, which `make check-colab` creates."""
    python = ROOT / "_build/colab/bin/python"
    assert python.exists(), "run `make check-colab`"
    return python


@pytest.mark.parametrize(("name", "route"), ROUTES.items())
def test_a_notebook_installs_the_package_and_runs_to_its_end(
    name, route, tmp_path, outside, run_notebook, preinstalled, wheel, git_url
):
    # A layer over the preinstalled packages. Whatever pip adds or replaces lands in it.
    layer, content = tmp_path / "layer", tmp_path / "content"
    outside(tmp_path, preinstalled, "-m", "venv", "--system-site-packages", "--without-pip", layer)
    python = layer / "bin/python"
    before = {package for package, _ in json.loads(outside(tmp_path, python, "-c", LIST).stdout)}
    assert {"numpy", "pandas", "scikit-learn", "chardet", "protobuf", "torch"} <= before
    assert not {"huq-utils", "huq_utils"} & before
    outside(tmp_path, python, "-m", "ipykernel", "install", "--prefix", layer, "--name", "reader")

    content.mkdir()
    notebook = nbformat.read(ROOT / PAGES[name].path, as_version=4)
    if route == "wheel":
        shutil.copy(wheel, content)
    else:
        call, _, _ = notebook.cells[1].source.rpartition("repository=")
        notebook.cells[1].source = f"{call}repository={git_url!r})"
    nbformat.write(notebook, content / "chapter.ipynb")
    ran = run_notebook(content / "chapter.ipynb", PAGES[name], environment=layer)

    after = json.loads(outside(tmp_path, python, "-c", LIST).stdout)
    added = {package for package, place in after if Path(place).is_relative_to(layer)}
    assert {"huq-utils", "huq_utils"} & added
    assert added & before == ({"chardet"} if PAGES[name].reads_files else set())
    outputs = [output for cell in ran.cells for output in cell.get("outputs", [])]
    said = [output.get("data", {}).get("text/markdown", "") for output in outputs]
    assert any(said)
    said += [cell.source for cell in ran.cells if cell.cell_type == "markdown"]
    assert [text for text in said if NOT_FOR_COLAB.search(text)] == []
    assert [o.text for o in outputs if "Warning:" in o.get("text", "")] == []
    shutil.rmtree(layer)
