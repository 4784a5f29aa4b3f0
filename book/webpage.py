"""The form of a chapter that the site shows: outputs in place, and links to run it."""

import copy

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from book.execute import code_cells
from book.folding import merge_hidden
from book.parameters import literal, parameters_cell, read_values, tagged, write_values
from book.project import PAPERS, Page, Repository

COLAB = "https://colab.research.google.com"
SOLUTION_PROMPTS = {"code_prompt_show": "Show solution", "code_prompt_hide": "Hide solution"}


def webpage(
    chapter: NotebookNode,
    executed: NotebookNode,
    page: Page,
    *,
    repository: Repository | None,
    wheel: str | None,
) -> NotebookNode:
    """The chapter's present prose around the outputs of its execution."""
    notebook = copy.deepcopy(chapter)
    for cell, ran in zip(code_cells(notebook), code_cells(executed), strict=True):
        cell.outputs = [output for output in ran.outputs if output.get("name") != "stderr"]
        cell.execution_count = ran.execution_count
        if ran.metadata.get("stopped"):  # its notice must not be folded away
            cell.metadata.tags = ["hide-input"]
        if tagged(cell, "solution"):
            cell.metadata.tags.append("hide-cell")
            cell.metadata.mystnb = SOLUTION_PROMPTS
    _show_site_parameters(notebook, page)
    notebook.cells = merge_hidden(notebook.cells)
    title, _, rest = notebook.cells[0].source.partition("\n")
    opening = _run_links(page, repository, wheel) + _how_to_run(repository)
    notebook.cells[0].source = f"{title}\n\n{opening}\n\n{rest}"
    return notebook


def _show_site_parameters(notebook: NotebookNode, page: Page) -> None:
    cell = parameters_cell(notebook)
    if cell is None:
        return
    defaults = read_values(cell.source)
    cell.source = write_values(cell.source, page.site_parameters)
    changes = [
        f"`{name} = {literal(value)}` in place of `{literal(defaults[name])}`"
        for name, value in page.site_parameters.items()
        if value != defaults[name]
    ]
    if changes:
        opening = "This page was built with values that differ from the notebook's defaults"
        note = new_markdown_cell(f"{opening}: {'; '.join(changes)}.", id="site-parameters")
        notebook.cells.insert(notebook.cells.index(cell) + 1, note)


def _how_to_run(repository: Repository | None) -> str:
    steps = (
        "open it there and choose <i>Runtime &gt; Run all</i>"
        if repository
        else "download the two files above. Open the notebook in Colab, and choose "
        "<i>Runtime &gt; Run all</i>. The notebook will ask you to upload the package"
    )
    reading = PAPERS | {
        name: f"../book/reference/{name}.html" for name in ("glossary", "bibliography")
    }
    links = ", ".join(f'<a href="{url}">{name}</a>' for name, url in reading.items())
    return (
        '<p class="run-note">To <a href="../book/running.html#on-colab">run this chapter on '
        f"Colab</a>, {steps}. Useful links: {links}.</p>"
    )


def _run_links(page: Page, repository: Repository | None, wheel: str | None) -> str:
    links = []
    if repository:
        url = f"{COLAB}/github/{repository.slug}/blob/{repository.branch}/{page.path}"
        links.append(f'<a href="{url}">Open in Colab</a>')
    links.append(f'<a href="../_sources/{page.path}" download>Download the notebook</a>')
    if wheel:
        links.append(f'<a href="../_static/{wheel}" download>Download the package (wheel)</a>')
    return f'<div class="run-links">{" ".join(links)}</div>'
