import re
import subprocess

import nbformat
import pytest

from book.build import generate
from book.chapter import read_chapter
from book.edits import STAMP
from book.parameters import parameters_cell, read_values, write_values
from book.project import ROOT, VERSION, BuildError, load_pages
from book.standalone import out_of_step

SOURCE = """
# %% [markdown]
# # About {{ title }}

# %% tags=["parameters"]
name = "a"  # which one

# %% tags=["solution"]
print(name)

# %% tags=["solution"]
print(name)
"""
ENTRY = '[one]\nsource = "template.py"\ntext.title = "One"\n'


def read(project, name="one"):
    return nbformat.read(project / f"notebooks/{name}.ipynb", as_version=4)


@pytest.fixture
def template(write):
    write("notebooks/src/template.py", SOURCE)
    write("book/pages.toml", ENTRY)


def test_committed_notebooks_match_their_sources():
    assert out_of_step(ROOT) == [], "run `make notebooks`, and delete any that has no source"


def test_the_guides_papermill_example_changes_each_parameter_that_it_names():
    guide = (ROOT / "book/running.md").read_text(encoding="utf-8")
    name, options = re.findall(r"papermill notebooks/(\w+)\.ipynb \S+ (-p .*)", guide)[0]
    defaults = read_values(parameters_cell(read_chapter(ROOT, load_pages(ROOT)[name])).source)
    for parameter, value in re.findall(r"-p (\w+) (\S+)", options):
        assert str(defaults[parameter]) != value


def test_a_template_gives_one_notebook_per_entry(project, write, template):
    second = ENTRY.replace("one", "two") + 'defaults.name = "b"\nsite_parameters.name = "c"\n'
    write("book/pages.toml", ENTRY + second + "needs_training = true\nprefers_gpu = true")
    assert [page.name for page, _ in generate(project)] == ["one", "two"]
    title, install, parameters, solution, _ = read(project, "two").cells
    assert title.source.startswith("# About One\n\n> **To run this on Colab")
    assert install.source.endswith(
        f'"{VERSION}", extra="train", unused=["chardet"], repository="")'
    )
    assert parameters.source == 'name = "b"  # which one'
    assert (solution.cell_type, solution.source, solution.metadata) == ("code", "", {})
    assert read(project, "two").metadata.accelerator == "GPU"
    assert read(project).cells[1].source.endswith(' extra="", unused=["chardet"], repository="")')


@pytest.mark.parametrize(
    ("marker", "code", "title"),
    [
        ('Draw the α plane, twice tags=["hide-input"]', "show(ax)", "Draw the α plane, twice"),
        ('tags=["hide-input"]', "show(ax)\nsay('a')", "Draw the figure"),
        ('tags=["hide-cell"]', "from a import show, table", "Imports"),
        ('tags=["hide-cell"]', "x = 1", "Prepare the next step"),
        ('tags=["hide-cell", "parameters"]', "x = 1", "Parameters"),
        ("A title", "x = 1", None),
    ],
)
def test_hidden_cells_are_folded_under_a_title(project, write, marker, code, title):
    write("notebooks/src/one.py", f"# %% [markdown]\n# # T\n\n# %% {marker}\n{code}")
    generate(project)
    cell = read(project).cells[-1]
    assert cell.source == (f"# @title {title}\n{code}" if title else code)
    assert cell.metadata.get("cellView") == ("form" if title else None)


def test_missing_stale_and_orphaned_notebooks_are_out_of_step(project, write, template):
    assert out_of_step(project) == ["notebooks/one.ipynb"]
    generate(project)
    assert out_of_step(project) == []
    write("notebooks/src/template.py", SOURCE.replace("which", "what"))
    write("notebooks/old.ipynb", "{}")
    assert out_of_step(project) == ["notebooks/old.ipynb", "notebooks/one.ipynb"]


def change(project, edit):
    notebook = read(project)
    edit(notebook)
    nbformat.write(notebook, project / "notebooks/one.ipynb")
    return (project / "notebooks/one.ipynb").read_bytes()


def run(notebook):
    notebook.cells[2].outputs = [nbformat.v4.new_output("stream", text="three hours' work")]


def unstamp(notebook):
    del notebook.metadata[STAMP]


@pytest.mark.parametrize(
    "edit",
    [
        lambda notebook: notebook.cells[-1].update(source="my answer"),
        lambda notebook: notebook.cells.append(nbformat.v4.new_markdown_cell("A note.")),
        lambda notebook: notebook.cells.pop(),
        lambda notebook: unstamp(notebook) or notebook.cells.pop(),
    ],
)
def test_an_edited_notebook_stops_the_build(project, write, template, edit):
    generate(project)
    edited = change(project, edit)
    write("notebooks/src/another.py", "# %% [markdown]\n# # T")
    with pytest.raises(BuildError, match=r"one\.ipynb has been edited.*src/template\.py"):
        generate(project)
    assert (project / "notebooks/one.ipynb").read_bytes() == edited
    assert not (project / "notebooks/another.ipynb").exists()
    (project / "notebooks/one.ipynb").unlink()
    generate(project)
    assert out_of_step(project) == []


@pytest.mark.parametrize("content", ["<<<<<<< HEAD", "{}", "[]", ""])
def test_a_damaged_notebook_is_left_alone(project, write, template, content):
    write("notebooks/one.ipynb", content)
    with pytest.raises(BuildError, match="will not overwrite"):
        generate(project)


def test_a_notebook_that_is_only_out_of_date_is_generated_again(project, write, template):
    generate(project)
    # As Jupyter saves it after opening it, and as Git checks it out on Windows.
    saved = change(project, lambda notebook: notebook.metadata.language_info.update(version="3"))
    (project / "notebooks/one.ipynb").write_bytes(saved.replace(b"\n", b"\r\n"))
    write("notebooks/src/template.py", SOURCE.replace("which", "what"))
    generate(project)
    assert out_of_step(project) == []


def test_a_notebooks_outputs_are_never_lost(project, write, template):
    generate(project)
    with_outputs = change(project, run)
    generate(project)
    write("notebooks/src/template.py", SOURCE.replace("which", "what"))
    with pytest.raises(BuildError, match="outputs of a run"):
        generate(project)
    assert (project / "notebooks/one.ipynb").read_bytes() == with_outputs


def test_a_notebook_without_a_stamp_is_replaced_only_if_git_has_it(project, write, template):
    generate(project)
    change(project, unstamp)
    write("notebooks/src/template.py", SOURCE.replace("which", "what"))
    author = ["-c", "user.name=test", "-c", "user.email="]
    for command in (["init"], ["add", "notebooks"], [*author, "commit", "-m", "Test"]):
        with pytest.raises(BuildError, match="has been edited"):
            generate(project)
        subprocess.run(["git", *command], cwd=project, check=True, capture_output=True)
    generate(project)
    assert out_of_step(project) == []


def test_a_new_cell_leaves_the_other_ids_alone(project, write, template):
    generate(project)
    before = {cell.id for cell in read(project).cells}
    write("notebooks/src/template.py", SOURCE.replace("# %% tags", "# %%\n1\n\n# %% tags", 1))
    generate(project)
    assert len(before) == 5
    assert before < {cell.id for cell in read(project).cells}


def test_only_the_configured_address_enters_committed_notebooks(project, template, monkeypatch):
    generate(project)
    monkeypatch.setenv("GITHUB_REPOSITORY", "someone/fork")
    assert out_of_step(project) == []
    config = project / "_config.yml"
    config.write_text(config.read_text().replace("url: ''", "url: https://github.com/o/r.git"))
    generate(project)
    assert 'repository="git+https://github.com/o/r@main"' in read(project).cells[1].source
    assert "(https://o.github.io/r/book/reference/glossary.html)" in read(project).cells[0].source
    config.write_text(config.read_text().replace("github.com", "example.org"))
    with pytest.raises(BuildError, match="OWNER/NAME"):
        generate(project)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("[a](b.ipynb) and [c](../book/d.md#e)", "a and c"),
        ("[`code` in $x$](b.ipynb)", "`code` in $x$"),
        ("[two\nlines](b.ipynb)", "two\nlines"),
        ("[the `[train]` extra](b.ipynb)", "the `[train]` extra"),
        ("[a](https://example.org/b)", None),
        ("`f[i](x)` and $g[i](x)$", None),
        ("$$\nf[i](x) = \\frac{{a}}{b}\n$$", None),
    ],
)
def test_relative_links_become_text(project, write, markdown, expected):
    commented = markdown.replace("\n", "\n# ")
    write("notebooks/src/one.py", f"# %% [markdown]\n# # T\n# {commented}")
    generate(project)
    assert read(project).cells[0].source.startswith(f"# T\n{expected or markdown}\n\n> ")


@pytest.mark.parametrize(
    ("source", "entry", "message"),
    [
        (SOURCE, ENTRY + "defaults.nme = 1", "no parameter named nme.*defines name"),
        (SOURCE, ENTRY + "site_parameters.nme = 1", "no parameter named nme"),
        (SOURCE.replace('"parameters"', ""), ENTRY + "defaults.name = 1", "defines nothing"),
        (SOURCE, ENTRY + "default.name = 1", r"\[one\].*default"),
        (SOURCE, ENTRY.replace("title", "other"), "no text for title"),
        (SOURCE, ENTRY.replace("template", "absent"), "absent.py.*does not exist"),
        (SOURCE, "[one", "pages.toml"),
        (SOURCE.replace('"a"', "other * 2"), ENTRY, r"not `name = other \* 2`"),
        (SOURCE.replace("solution", "parameters"), ENTRY, "3 cells are tagged"),
        (SOURCE.replace("# # About", "# About"), ENTRY, "Title"),
        (SOURCE.replace("[markdown]", '[markdown] tags=["solution"]'), ENTRY, "only code cells"),
        (SOURCE + "\n# %%\n1", ENTRY, "solutions must be the last code cells"),
        (SOURCE + 'say("[a](b.ipynb)")', ENTRY, "code cell links to b.ipynb"),
        (SOURCE + 'say("[a](../book/c.md#d)")', ENTRY, "code cell links to ../book/c.md"),
    ],
)
def test_faults_are_named(project, write, source, entry, message):
    write("notebooks/src/template.py", source)
    write("book/pages.toml", entry)
    with pytest.raises(BuildError, match=message):
        generate(project)


def test_an_unknown_page_is_refused(project, template):
    with pytest.raises(BuildError, match=r"no page named on\. .*\(one\)"):
        generate(project, ["on"])


def test_values_are_replaced_in_place():
    source = 'α = "γ"  # kept\nseeds: list = [\n    0,\n]\nflag = None'
    values = {"α": 'a "b"', "seeds": [1, "x"], "flag": True}
    written = write_values(source, values)
    assert written == 'α = "a \\"b\\""  # kept\nseeds: list = [1, "x"]\nflag = True'
    assert read_values(written) == values
