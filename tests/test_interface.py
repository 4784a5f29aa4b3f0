"""A program written against the release keeps working: no public name or argument has gone."""

import os
import shutil
import subprocess
from pathlib import Path

import griffe
import pytest

RELEASE = "02f68f9"
ROOT = Path(__file__).parents[1]
# Differences that griffe reports, and that stop no call from working.
INTENDED = {
    # The audit shows intervals unasked; --resamples 0 leaves them out.
    "huq_utils.cli.audit: - `audit(resamples)`: *Parameter default was changed*: `0` -> `None`",
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder with the released package's source."""
    folder = tmp_path_factory.mktemp("release")
    archive = folder / "source.zip"
    command = ["git", "archive", "--output", archive, RELEASE, "huq_utils/*.py"]
    if not shutil.which("git") or subprocess.run(command, cwd=ROOT).returncode:
        stop = pytest.fail if os.environ.get("GITHUB_ACTIONS") else pytest.skip
        stop(f"this needs a git clone whose history has {RELEASE}; try git fetch --unshallow")
    shutil.unpack_archive(archive, folder)
    return folder


def breakages(old, new):
    packages = [griffe.load(folder / "huq_utils", search_paths=[folder]) for folder in (old, new)]
    return [
        f"{breakage.obj.path}: {breakage.explain(griffe.ExplanationStyle.MARKDOWN)}"
        for breakage in griffe.find_breaking_changes(*packages)
        # griffe compares an assignment's source text, which any rewrite changes.
        if breakage.kind is not griffe.BreakageKind.ATTRIBUTE_CHANGED_VALUE
    ]


def test_the_public_interface_still_has_all_of_the_releases(release):
    found = [line for line in breakages(release, ROOT) if line not in INTENDED]
    assert not found, "\n".join(found)


def test_a_lost_name_argument_or_module_is_noticed(release, tmp_path):
    package = shutil.copytree(release / "huq_utils", tmp_path / "huq_utils")
    source = (package / "arrays.py").read_text(encoding="utf-8")
    source = source.replace("def as_flags(", "def _as_flags(").replace("groups: pd.", "frame: pd.")
    (package / "arrays.py").write_text(source, encoding="utf-8")
    (package / "experiments/features.py").unlink()
    assert {line.partition(":")[0] for line in breakages(release, tmp_path)} == {
        "huq_utils.arrays.as_flags",
        "huq_utils.arrays.as_groups",
        "huq_utils.experiments.features",
    }
