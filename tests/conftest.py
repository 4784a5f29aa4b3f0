import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

from huq_utils.experiments import execute, plan_runs

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = os.environ.get("HUQ_DATA_DIR")


@pytest.fixture(autouse=True)
def isolated_folders(tmp_path, monkeypatch):
    """No test sees the user's cache, nor real data unless it asks for `real_data`."""
    monkeypatch.setenv("HUQ_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("HUQ_DATA_DIR", raising=False)


@pytest.fixture
def real_data(isolated_folders, monkeypatch):
    if not REAL_DATA:
        pytest.skip("HUQ_DATA_DIR does not name a folder with the real data sets")
    monkeypatch.setenv("HUQ_DATA_DIR", REAL_DATA)
    return Path(REAL_DATA)


@pytest.fixture(scope="session")
def oracle():
    """Inputs, and the outputs that the reference implementations gave for them."""
    folder = Path(__file__).parent / "oracle"
    return SimpleNamespace(
        inputs=dict(np.load(folder / "inputs.npz")),
        arrays=dict(np.load(folder / "expected.npz")),
        values=json.loads((folder / "expected.json").read_text()),
        folder=folder,
    )


@pytest.fixture(scope="session")
def smoke_records(tmp_path_factory):
    """A folder with two seeds of the smoke profile on the bundled sample. Do not write to it."""
    folder = tmp_path_factory.mktemp("records")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HUQ_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        for run in plan_runs("smoke", ["sample"], [0, 1]):
            execute(run, folder, device="cpu", progress=False)
    return folder
