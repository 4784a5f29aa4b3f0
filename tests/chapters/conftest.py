from functools import cache
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest

from book.chapter import read_chapter
from book.execute import code_cells
from book.parameters import tagged
from book.project import ROOT, load_pages


@cache
def cells_of(name):
    return code_cells(read_chapter(ROOT, load_pages(ROOT)[name]))


@pytest.fixture(scope="session")
def shared_results(tmp_path_factory, worker_id):
    """One folder of tunings and intervals for all pages and processes, as in the book's build."""
    folder = tmp_path_factory.getbasetemp()
    return (folder if worker_id == "master" else folder.parent) / "results"


@pytest.fixture
def run_cells(tmp_path, monkeypatch, shared_results):
    """Run a page in this process with other parameters, and yield what each cell said and drew."""
    said, drawn = [], []

    def show(figure, *, caption, **_):
        said.append(f"**Figure.** {caption}")
        drawn.append(figure.figure)

    def slider(frames, *, caption, start, **_):
        said.append(f"**Figure.** {caption if isinstance(caption, str) else caption[start]}")
        drawn.extend(frames.values())

    plt.switch_backend("agg")
    monkeypatch.setattr(
        "huq_utils.chapters.notebook.display", lambda output, **_: said.append(output.data)
    )
    monkeypatch.setattr("huq_utils.chapters.notebook.show", show)
    monkeypatch.setattr("huq_utils.chapters.notebook.slider", slider)
    # HUQ's sliders compute only the setting at which they start.
    monkeypatch.setattr("huq_utils.chapters.sliders.STOPS", dict.fromkeys("αβγ", ()))
    monkeypatch.setenv("HUQ_OFFLINE", "1")
    monkeypatch.setenv("HUQ_RESULTS_DIR", str(shared_results))
    monkeypatch.delenv("HUQ_STRICT_CLAIMS", raising=False)
    monkeypatch.chdir(tmp_path)

    def run(name, **parameters):
        namespace = {}
        for cell in cells_of(name):
            said.clear()
            drawn.clear()
            exec(cell.source, namespace)
            if tagged(cell, "parameters"):
                assert parameters.keys() <= namespace.keys()
                namespace |= parameters
            plt.close("all")
            yield SimpleNamespace(said=list(said), drawn=list(drawn))

    with plt.rc_context():
        yield run


@pytest.fixture
def run_chapter(run_cells):
    """Run a whole page, and return what it says."""

    def run(name, **parameters):
        said = [text for cell in run_cells(name, **parameters) for text in cell.said]
        return " ".join(" ".join(said).split())

    return run
