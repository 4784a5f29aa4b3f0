import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from book.folding import merge_hidden
from book.links import read_anchors, resolve_links
from book.project import Page
from book.solutions import wordless_solutions
from book.webpage import webpage
from huq_utils.chapters.notebook import link


def ran(tag, *said, source="pass"):
    outputs = [new_output("display_data", {"text/markdown": text}) for text in said]
    return new_code_cell(source, outputs=outputs, metadata={"tags": [tag]})


@pytest.fixture
def anchors(project, write):
    headings = "# # One\n# ## What α does\n# ### A | b, ± `c`\n# ```\n# # Code\n# ```\n# #### Deep"
    write("notebooks/src/one.py", f"# %% [markdown]\n{headings}")
    return read_anchors(project)


def test_hidden_cells_in_a_row_become_one():
    cells = merge_hidden(
        [
            ran("hide-cell", source="a"),
            ran("hide-input", "first", source="b"),
            ran("hide-input", "second", source="c"),
            ran("hide-cell", "not to be seen", source="d"),
            new_markdown_cell("e"),
            ran("hide-input", source="f"),
            ran("solution", source="g"),
        ]
    )
    assert [cell.source for cell in cells] == ["a\n\nb\n\nc", "d", "e", "f", "g"]
    assert cells[0].metadata.tags == ["hide-input"]
    assert [output.data["text/markdown"] for output in cells[0].outputs] == ["first", "second"]


@pytest.mark.parametrize(
    ("heading", "anchor"), [("", ""), ("What α does", "#what-α-does"), ("A | b, ± `c`", "#a--b--c")]
)
def test_a_computed_link_leads_to_its_heading(anchors, heading, anchor):
    page = new_notebook(cells=[ran("hide-input", f"| {link('it', 'one', heading)} |")])
    assert resolve_links(page, anchors) == []
    assert page.cells[0].outputs[0].data["text/markdown"] == f"| [it](one.ipynb{anchor}) |"


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (ran("hide-input", link("it", "two")), "two, and there is no such chapter"),
        (ran("hide-input", link("it", "one", "Code")), "'Code' in one, whose headings are: One"),
        (ran("hide-input", link("it", "one", "Deep")), "'Deep' in one"),
        (new_markdown_cell("[a](one.ipynb#what-α-does) [b](one.ipynb#what)"), "'#what' in one"),
        (new_markdown_cell("[a](two.ipynb)"), "no such chapter"),
    ],
)
def test_a_dead_link_is_named(anchors, cell, message):
    [fault] = resolve_links(new_notebook(cells=[cell]), anchors)
    assert message in fault


def test_a_solution_needs_words_beside_its_tables_and_figures():
    table = "| one long name | and another |\n| --: | --: |"
    cells = [
        ran("solution", table, "It does not."),
        ran("solution", table, "**Figure.** Risk against coverage."),
        ran("hide-input", table),
        ran("solution"),
    ]
    faults = wordless_solutions(new_notebook(cells=cells))
    assert [fault[:10] for fault in faults] == ["solution 2", "solution 3"]


def test_the_line_under_the_title_gives_the_wheels_size(tmp_path):
    wheel = tmp_path / "a.whl"
    wheel.write_bytes(bytes(2_900_000))
    chapter = new_notebook(cells=[new_markdown_cell("# Title\nText")])
    shown = webpage(chapter, chapter, Page("one", "one.py"), repository=None, wheel=wheel)
    _, note, _ = shown.cells[0].source.split("\n\n")
    assert 'a.whl" download>the package</a> (a wheel of 3&nbsp;MB)' in note
