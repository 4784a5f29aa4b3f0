import shutil
from textwrap import dedent

import pytest
import yaml

from book.project import ROOT, read_yaml

PYPROJECT = """
[project]
name = "huq-utils"
version = "0.1.0"

[tool.setuptools]
packages = ["huq_utils"]
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A book with no pages yet, the real configuration and a package of one module."""
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    monkeypatch.delenv("HUQ_RESULTS_DIR", raising=False)
    monkeypatch.setattr("book.site.fetch_mathjax", lambda cache: None)
    root = tmp_path / "project"
    (root / "notebooks/src").mkdir(parents=True)
    (root / "huq_utils").mkdir()
    shutil.copytree(ROOT / "book/_static", root / "book/_static")
    shutil.copy(ROOT / "LICENSE", root)
    # What its chapters import is found in the checkout.
    (root / "huq_utils/__init__.py").write_text(f"__path__.append({str(ROOT / 'huq_utils')!r})")
    for name in ("README.md", "book/pages.toml", "book/references.bib"):
        (root / name).touch()
    (root / "pyproject.toml").write_text(PYPROJECT)
    config = read_yaml(ROOT / "_config.yml")
    config["repository"] = {"url": "", "branch": "main"}
    (root / "_config.yml").write_text(yaml.safe_dump(config))
    return root


@pytest.fixture
def write(project):
    def write_file(name, text):
        (project / name).write_text(dedent(text).lstrip(), encoding="utf-8")

    return write_file
