"""The form of a chapter that runs alone, in Jupyter or on Colab: ``notebooks/PAGE.ipynb``."""

import copy
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from book.chapter import read_chapter
from book.edits import STAMP, cells_digest
from book.folding import FOLDED, fold_under_title
from book.parameters import literal, tagged
from book.project import PAPERS, VERSION, Page, Repository, configured_repository, load_pages

# Code and math are matched first, and left alone: `f[i](x)` is no link there.
RELATIVE_LINK = re.compile(
    r"(?P<verbatim>(?P<ticks>`+).+?(?P=ticks)|\$\$.+?\$\$|(?<!\\)\$[^$\n]+\$)"
    r"|!?\[(?P<text>(?:[^\[\]]|\[[^\[\]]*\])*)\]\((?![a-z]+:)[^()]*\)",
    re.DOTALL,
)


def standalone(chapter: NotebookNode, page: Page, repository: Repository | None) -> bytes:
    """The notebook's file: the same bytes for the same arguments, on any system."""
    notebook = copy.deepcopy(chapter)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = RELATIVE_LINK.sub(lambda m: m["verbatim"] or m["text"], cell.source)
        elif tagged(cell, "solution"):  # The reader writes the answer here; the site has ours.
            cell.source, cell.metadata = "", NotebookNode()
        else:
            fold_under_title(cell)
    notebook.cells[0].source += f"\n\n{_how_to_run(page, repository)}"
    notebook.cells.insert(1, _install_cell(page, repository))
    if page.prefers_gpu:
        notebook.metadata.accelerator = "GPU"
    notebook.metadata[STAMP] = cells_digest(notebook)
    return (nbformat.writes(notebook) + "\n").encode()


def out_of_step(root: Path) -> list[str]:
    """The generated notebooks that are missing, differ from their source or have no source."""
    repository = configured_repository(root)
    expected = {
        page.path: standalone(read_chapter(root, page), page, repository)
        for page in load_pages(root).values()
    }
    found = {
        f"notebooks/{path.name}": path.read_text(encoding="utf-8").encode()  # Git may add CRLF.
        for path in (root / "notebooks").glob("*.ipynb")
    }
    return sorted(path for path in expected | found if expected.get(path) != found.get(path))


def _how_to_run(page: Page, repository: Repository | None) -> str:
    papers = " and ".join(f"[the {name}]({url})" for name, url in PAPERS.items())
    if repository:
        source = "from the book's repository"
        reference = f"{repository.site}/book/reference"
        more = (
            f"[The book's page]({repository.site}/notebooks/{page.name}.html) shows this chapter "
            f"with its links, beside the [glossary]({reference}/glossary.html) and the "
            f"[bibliography]({reference}/bibliography.html)."
        )
    else:
        source = (
            "from the wheel that is linked under this chapter's title in the book: upload it when "
            "Colab asks, or in Jupyter put it in this notebook's folder"
        )
        more = "The glossary and the bibliography are in the book's Reference part."
    return (
        "> **To run this on Colab,** choose *Runtime > Run all*. The first cell installs "
        f"`huq_utils` {source}. Folded cells draw figures and check the text; *Show code* opens "
        "one. The empty cells are for your answers to the exercises, and the book has the "
        f"solutions.\n>\n> The sources are {papers}. {more}"
    )


def _install_cell(page: Page, repository: Repository | None) -> NotebookNode:
    function = Path(__file__).with_name("install_cell.py").read_text(encoding="utf-8")
    extra = literal("train" if page.needs_training else "")
    # Colab's chardet is too old to tell a file's encoding, and does no harm elsewhere.
    unused = "[]" if page.reads_files else '["chardet"]'
    url = literal(f"git+{repository.url}@{repository.revision}" if repository else "")
    options = f"version={literal(VERSION)}, extra={extra}, unused={unused}, repository={url}"
    call = f"install_huq_utils({options})"
    source = f"{function}\n\n{call}"
    return new_code_cell(source, id="install", metadata=copy.deepcopy(FOLDED))
