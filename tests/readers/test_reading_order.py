"""A student's own Jupyter: the downloaded notebooks, one after another, in one new environment."""

import os
import shutil
import sys

import pytest

from book.chapter import read_chapter
from book.project import ROOT, load_pages, read_yaml
from book.site import toc_files
from book.standalone import standalone

PAGES = load_pages(ROOT)
IN_ORDER = [
    file.removeprefix("notebooks/")
    for file in toc_files(read_yaml(ROOT / "_toc.yml"))
    if file.startswith("notebooks/")
]


@pytest.fixture(scope="module")
def pip_settings():
    """The install cell names no versions, so the environment holds pip to the tested ones."""
    settings = {"PIP_CONSTRAINT": str(ROOT / "constraints.txt"), "PIP_COMPILE": "false"}
    if index := os.environ.get("TORCH_INDEX"):
        settings["PIP_EXTRA_INDEX_URL"] = index
    return settings


@pytest.fixture(scope="module")
def downloads(tmp_path_factory, outside, wheel, pip_settings):
    """A folder with the wheel, and an environment that holds nothing but a kernel."""
    folder = tmp_path_factory.mktemp("downloads")
    shutil.copy(wheel, folder)
    python = folder / "env/bin/python"
    outside(folder, sys.executable, "-m", "venv", "env")
    outside(folder, python, "-m", "pip", "install", "ipykernel", **pip_settings)
    outside(folder, python, "-m", "ipykernel", "install", "--sys-prefix", "--name", "reader")
    yield folder
    shutil.rmtree(folder / "env")  # It is over a gigabyte.


@pytest.mark.parametrize("name", IN_ORDER)
def test_a_notebook_runs_after_those_before_it(name, downloads, run_notebook, pip_settings):
    def has_torch():
        return any(downloads.glob("env/lib/*/site-packages/torch"))

    page, had_torch = PAGES[name], has_torch()
    notebook = downloads / f"{name}.ipynb"
    notebook.write_bytes(standalone(read_chapter(ROOT, page), page, repository=None))
    run_notebook(notebook, page, environment=downloads / "env", **pip_settings)
    assert has_torch() == (had_torch or page.needs_training)
