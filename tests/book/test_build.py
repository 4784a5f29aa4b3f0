import multiprocessing
import re
import subprocess
import sys
import zipfile

import nbformat
import pytest

from book.assets import fetch_mathjax
from book.build import _execute_all, build, generate
from book.cache_key import context_digest
from book.execute import execute
from book.kernels import BookKernel, kernel_class
from book.project import ROOT, BuildError

TITLE = "# %% [markdown]\n# # Title\n\n"
CHAPTER = """
# %% [markdown]
# # Title
#
# Read [the guide](../book/guide.md).

# %% tags=["parameters"]
size = 1000
rate = 0.5

# %%
import sys

from huq_utils.chapters.notebook import link, say

say(f"Twice is **{2 * size}**, and $x^2$.")
say(f"See {link('its **table**', 'one', 'What α does to $x$')}.")
print("warn" + "ing", file=sys.stderr)

# %% [markdown]
# ## What α does to $x$

# %% tags=["solution"]
say(f"That makes it {size * 111}.")
"""


@pytest.fixture
def small_book(write):
    write("notebooks/src/one.py", CHAPTER)
    write("book/pages.toml", "[one]\nsite_parameters = { size = 7, rate = 0.5 }")
    write("book/guide.md", "# Guide")
    write("_toc.yml", "format: jb-book\nroot: notebooks/one\nchapters:\n- file: book/guide")


def test_the_site_and_its_rebuild(project, write, small_book, capsys, monkeypatch):
    html = build(project, project / "_build")
    page = (html / "notebooks/one.html").read_text(encoding="utf-8")
    text = re.sub(r"<[^>]+>", "", page)
    assert "notebooks/one.html" in (html / "index.html").read_text()
    assert "Twice is <strong>14</strong>" in page
    assert 'href="../book/guide.html"' in page
    assert re.search(r'See <a [^>]*href="#what-does-to-x">.*?<strong>table', page)
    assert 'running.html#on-colab"' in page
    assert re.search(r"<details.*Show solution.*777.*</details>", page, re.DOTALL)
    assert "size = 7\nrate = 0.5" in text
    assert "size = 7 in place of 1000." in text
    assert "loads MathJax from" in text
    for absent in ("size = 1000", "# Parameters", "install_huq", "warning\n", "it in Colab"):
        assert absent not in text
    assert "thebe.js" not in page
    assert "executablebooks/jupyter-book" not in page
    assert "stderr: warning" in capsys.readouterr().out

    notebook, wheel = re.findall(r'href="\.\./([^"]+)" download', page)
    assert (html / notebook).read_bytes() == (project / "notebooks/one.ipynb").read_bytes()
    with zipfile.ZipFile(html / wheel) as archive:
        assert "huq_utils/__init__.py" in archive.namelist()

    write("notebooks/src/one.py", CHAPTER.replace("Read", "Study"))
    dead = "[a](missing.md) [b](../notebooks/one.ipynb#gone) [c](guide.md#lost) [d](#nowhere)"
    write("book/guide.md", f"# Guide\n\n{dead}")
    with pytest.raises(BuildError) as failure:
        build(project, project / "_build")
    for target in ("missing", "gone", "lost", "nowhere"):
        assert re.search(rf"guide\.md.*{target}", str(failure.value))
    assert (html / "index.html").exists()

    monkeypatch.setenv("GITHUB_REPOSITORY", "o/r")
    monkeypatch.setenv("GITHUB_SHA", "abc123")
    html = build(project, project / "_build", only=["one", "book/guide"])
    page = (html / "notebooks/one.html").read_text(encoding="utf-8")
    assert capsys.readouterr().out.count("one: unchanged") == 2
    assert "Study" in page
    colab = re.findall(r'colab\.research\.google\.com/github/([^"]+)', page)
    assert colab == ["o/r/blob/colab-notebooks/notebooks/one.ipynb"] * 2
    assert "git+https://github.com/o/r@abc123" in (html / notebook).read_text()


def test_jupyter_book_alone_stops_and_leaves_the_site(project, write, small_book):
    generate(project)
    (project / "_build/html").mkdir(parents=True)
    write("_build/html/index.html", "a good site")
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", "."]
    for name in ("__init__.py", "direct_build.py"):
        write(f"book/{name}", (ROOT / "book" / name).read_text(encoding="utf-8"))
    run = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert run.returncode == 1
    assert "Run `make book`" in run.stderr
    assert "Traceback" not in run.stderr
    assert [path.read_text() for path in (project / "_build/html").iterdir()] == ["a good site"]


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        ("[markdown]\n# [a](one.ipynb#gone)", "a link leads to '#gone' in one"),
        ('tags=["solution"]\nprint(1)', "solution 1 has no answer in words"),
    ],
)
def test_what_fails_the_book_is_named_by_a_preview(
    project, write, small_book, monkeypatch, capsys, cell, fault
):
    monkeypatch.setattr("book.build.execute", lambda chapter, *_, **__: chapter)
    monkeypatch.setattr("book.build.build_wheel", lambda root, folder: folder)
    monkeypatch.setattr("book.build.render", lambda stage, html: None)
    monkeypatch.setattr("pathlib.Path.write_bytes", lambda path, content: None)
    write("book/pages.toml", "")
    write("notebooks/src/one.py", f"{TITLE}# %% {cell}")
    with pytest.raises(BuildError, match=rf"one\.py\): {fault}"):
        build(project, project / "_build")
    build(project, project / "_build", only=["one"])
    assert f"warning: one (notebooks/src/one.py): {fault}" in capsys.readouterr().out


def test_every_failure_names_its_notebook_and_cell(project, write, either_kernel):
    false_claim = "from huq_utils.chapters.notebook import claim\nclaim(False, 'Pigs fly.')"
    write("notebooks/src/one.py", f"{TITLE}# %%\n1\n\n# %%\n{false_claim}")
    write("notebooks/src/two.py", f"{TITLE}# %%\nimport os\nos._exit(1)")
    with pytest.raises(BuildError) as failure:
        build(project, project / "_build", only=["one", "two"])
    assert "one (notebooks/src/one.py) failed in code cell 2" in str(failure.value)
    assert "does not hold: Pigs fly." in str(failure.value)
    assert "two (notebooks/src/two.py) failed in code cell 1" in str(failure.value)
    assert not list(project.glob("_build/executed/*/*.ipynb"))


@pytest.fixture(params=[kernel_class(), BookKernel], ids=["this system's", "Jupyter's"])
def either_kernel(request, monkeypatch):
    monkeypatch.setattr("book.execute.kernel_class", lambda: request.param)


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_other_systems_leave_the_kernels_process_to_jupyter(monkeypatch, platform):
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", platform)
        chosen = kernel_class()
    assert chosen().provisioner is None


def test_notebooks_share_nothing_but_the_folder_of_results(
    project, write, monkeypatch, either_kernel
):
    # A kernel of the user's, which the build must not start.
    (project / "kernels/python3").mkdir(parents=True)
    write("kernels/python3/kernel.json", '{"argv": ["absent"], "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(project))
    code = """
import os
import pandas

print(hasattr(pandas, "mark"), os.listdir(), os.environ["HUQ_RESULTS_DIR"])
pandas.mark = open("left over", "w")
"""
    for name in ("one", "two"):
        write(f"notebooks/src/{name}.py", f"{TITLE}# %%{code}")
    monkeypatch.setenv("HUQ_RESULTS_DIR", str(project / "mine"))
    for ran in _execute_all(generate(project), project, project, jobs=1):
        assert ran.cells[1].outputs[0].text == f"False [] {project / 'mine'}\n"


def test_a_cell_that_hangs_is_stopped_and_named(project, write, monkeypatch):
    monkeypatch.setattr("book.execute.CELL_TIMEOUT_SECONDS", 1)
    write("notebooks/src/one.py", f"{TITLE}# %%\nimport time\n\ntime.sleep(600)")
    with pytest.raises(BuildError, match=r"(?s)failed in code cell 1.*timed out"):
        build(project, project / "_build", only=["one"])
    assert multiprocessing.active_children() == []


def test_the_contents_and_the_sources_must_agree(project, write, small_book):
    write("notebooks/src/extra.py", TITLE)
    with pytest.raises(BuildError, match="does not list notebooks/extra"):
        build(project, project / "_build")
    (project / "book/guide.md").unlink()
    with pytest.raises(BuildError, match="no source: book/guide"):
        build(project, project / "_build")


def test_what_makes_a_notebook_run_again(project, write, small_book, monkeypatch):
    def papermill(chapter, page, root, scratch):
        runs.append(page)
        nbformat.write(chapter, scratch / "out.ipynb")
        return scratch / "out.ipynb"

    def runs_again():
        runs.clear()
        [(page, chapter)] = generate(project)
        execute(chapter, page, root=project, out=project / "out", context=context_digest(project))
        return bool(runs)

    def download(revision):
        (model / "snapshots" / revision).mkdir(parents=True)
        (model / "snapshots" / revision / "config.json").touch()
        (model / "refs/main").write_text(revision)

    runs, model = [], project / "hub/models--some--encoder"
    for folder in (model / "refs", project / "data/a", project / "runs/opinions"):
        folder.mkdir(parents=True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(model.parent))
    named = f"[one]\nsite_parameters = {{ size = 'some/encoder', rate = '{project / 'runs'}' }}"
    monkeypatch.setattr("book.execute._run_papermill", papermill)
    for change in (
        lambda: None,
        lambda: write("notebooks/src/one.py", CHAPTER + "print(1)"),
        lambda: write("book/pages.toml", "[one]\nsite_parameters.size = 8"),
        lambda: write("huq_utils/__init__.py", "x = 1"),
        lambda: write("huq_utils/run.parquet", "a record"),
        lambda: write("huq_utils/run.parquet", "another record"),
        lambda: monkeypatch.setenv("HUQ_DATA_DIR", str(project / "data")),
        lambda: write("data/a/train.csv", "rows"),
        lambda: write("data/a/train.csv", "other rows"),
        lambda: write("book/pages.toml", named),
        lambda: write("runs/a.parquet", "a record"),
        lambda: write("runs/opinions/a.parquet", "an opinion"),
        lambda: write("runs/a.npz", "features"),
        lambda: download("a" * 40),
        lambda: download("b" * 40),
    ):
        change()
        assert runs_again()
        assert not runs_again()


def test_a_page_that_used_a_stand_in_is_not_kept(project, write, monkeypatch, capsys):
    code = """
import os

from huq_utils.chapters.notebook import report_stand_in

if os.environ["NETWORK"] == "down":
    report_stand_in("This run uses `tiny`.")
"""
    write("notebooks/src/one.py", f"{TITLE}# %%{code}")
    for network, report in [("down", "stand-in"), ("up", "executed in"), ("down", "unchanged")]:
        monkeypatch.setenv("NETWORK", network)
        [ran] = _execute_all(generate(project), project, project, jobs=1)
        assert report in capsys.readouterr().out
        assert ("uses `tiny`" in str(ran.cells[1].outputs)) == (report == "stand-in")


def test_without_npm_the_fallback_is_announced(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert fetch_mathjax(tmp_path / "mathjax") is None
    assert "will load it from https://cdn" in capsys.readouterr().out
    assert not list((tmp_path / "mathjax").iterdir())


def test_a_readers_records_give_notices_where_the_shipped_ones_would_fail(project, write, capsys):
    write(
        "notebooks/src/one.py",
        """
        # %% [markdown]
        # # Title

        # %% tags=["parameters"]
        records = ""

        # %%
        import os

        print(os.listdir(records), "strict:", os.environ["HUQ_STRICT_CLAIMS"])
        print(os.environ["HUQ_RESULTS_DIR"])

        # %% tags=["hide-cell"]
        raise type("RecordError", (ValueError,), {})("no run on " + "Twitter")
        """,
    )
    write("_toc.yml", "format: jb-book\nroot: notebooks/one")
    folder = project / "runs"
    with pytest.raises(BuildError, match="not a folder with run records"):
        build(project, project / "_build", only=["one"], records=folder)
    folder.mkdir()
    for content in ("a record", "another"):
        (folder / "a.parquet").write_text(content)
        html = build(project, project / "_build", only=["one"], records=folder)
        assert "one: executed" in capsys.readouterr().out
    page = (html / "notebooks/one.html").read_text(encoding="utf-8")
    assert str(project / "_build/results") in page
    assert re.search(r"a\.parquet\S+ strict: 0", page)
    assert "no run on Twitter" in re.sub(r"<details.*?</details>", "", page, flags=re.DOTALL)
