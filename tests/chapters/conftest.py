import matplotlib.pyplot as plt
import pytest

from book.chapter import read_chapter
from book.execute import code_cells
from book.parameters import tagged
from book.project import ROOT, load_pages


@pytest.fixture
def run_chapter(tmp_path, monkeypatch):
    """Run a page's cells in this process with other parameters, and return what it says."""
    said = []

    def caption_only(figure, *, caption, start=None, **_):
        said.append(caption if isinstance(caption, str) else caption[start])
        plt.close("all")

    plt.switch_backend("agg")
    monkeypatch.setattr(
        "huq_utils.chapters.notebook.display", lambda output, **_: said.append(output.data)
    )
    monkeypatch.setattr("huq_utils.chapters.notebook.show", caption_only)
    monkeypatch.setattr("huq_utils.chapters.notebook.slider", caption_only)
    monkeypatch.setenv("HUQ_OFFLINE", "1")
    monkeypatch.delenv("HUQ_STRICT_CLAIMS", raising=False)
    monkeypatch.chdir(tmp_path)

    def run(name, **parameters):
        said.clear()
        namespace = {}
        with plt.rc_context():
            for cell in code_cells(read_chapter(ROOT, load_pages(ROOT)[name])):
                exec(cell.source, namespace)
                if tagged(cell, "parameters"):
                    assert parameters.keys() <= namespace.keys()
                    namespace |= parameters
        return " ".join(" ".join(said).split())

    return run
