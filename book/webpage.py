"""The form of a chapter that the site shows: outputs in place, and links to run it."""

import copy
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from book.execute import code_cells
from book.folding import merge_hidden
from book.parameters import literal, parameters_cell, read_values, tagged, write_values
from book.project import Page, Repository

COLAB = "https://colab.research.google.com"
SOLUTION_PROMPTS = {"code_prompt_show": "Show solution", "code_prompt_hide": "Hide solution"}


def webpage(
    chapter: NotebookNode,
    executed: NotebookNode,
    page: Page,
    *,
    repository: Repository | None,
    wheel: Path | None,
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
    notebook.cells[0].source = f"{title}\n\n{_run_links(page, repository, wheel)}\n\n{rest}"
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


def _run_links(page: Page, repository: Repository | None, wheel: Path | None) -> str:
    files = f'<a href="../_sources/{page.path}" download>the notebook</a>'
    if wheel:
        files += f' and <a href="../_static/{wheel.name}" download>the package</a>'
        files += f" (a wheel of {wheel.stat().st_size / 1e6:.0f}&nbsp;MB)"
    colab = ""
    if repository:
        url = f"{COLAB}/github/{repository.slug}/blob/{repository.branch}/{page.path}"
        colab = f'<a href="{url}">open it in Colab</a>, or '
    how = '<a href="../book/running.html#on-colab">run this chapter</a>'
    return f'<p class="run-links">To {how}, {colab}download {files}.</p>'
