"""Slow checks of the project as its readers meet it. The Makefile runs each file."""

import os
import shutil
import subprocess
import sys

import nbformat
import pytest
import yaml

from book.assets import build_wheel
from book.project import ROOT


@pytest.fixture(scope="session")
def outside():
    """Run a command in a folder, with nothing in its environment that leads to the checkout."""

    def run(folder, *words, check=True, **variables):
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("HUQ_", "PYTHON"))}
        done = subprocess.run(
            [str(word) for word in words],
            cwd=folder,
            env=kept | {"HUQ_CACHE_DIR": str(folder / ".cache"), "HUQ_OFFLINE": "1"} | variables,
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), f"{words}\n{done.stdout[-3000:]}{done.stderr}"
        return done

    return run


@pytest.fixture(scope="session")
def run_notebook(outside):
    """Execute a notebook in its folder, with the kernel `reader` of an environment."""

    def run(path, page, *, environment, **variables):
        ran = path.with_suffix(".ran.ipynb")
        command = [sys.executable, "-m", "papermill", path, ran]
        command += ["--kernel", "reader", "--no-progress-bar"]
        if page.site_parameters:  # The defaults are sized for a GPU.
            command += ["--parameters_yaml", yaml.safe_dump(page.site_parameters)]
        variables |= {"JUPYTER_PATH": str(environment / "share/jupyter"), "HUQ_STRICT_CLAIMS": "1"}
        outside(path.parent, *command, **variables)
        return nbformat.read(ran, as_version=4)

    return run


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return build_wheel(ROOT, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def git_url(tmp_path_factory, outside):
    """A local repository that holds what committing the working tree would."""
    folder = tmp_path_factory.mktemp("repository")
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    outside(folder, "git", "init", "--initial-branch=main")
    outside(folder, "git", "add", ".")
    outside(folder, "git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test")
    return f"git+{folder.as_uri()}@main"
