"""Links from one chapter to another: those in its prose, and those that its code computes."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin
from myst_parser.mdit_to_docutils.base import compute_unique_slug
from nbformat import NotebookNode

from book.chapter import read_chapter
from book.project import load_pages

# What `huq_utils.chapters.notebook.link` writes. Anywhere but on the site it shows as plain text.
COMPUTED = re.compile(r'<span data-page="([^"]*)" data-heading="([^"]*)">(.*?)</span>', re.DOTALL)
WRITTEN = re.compile(r"\]\((\w+)\.ipynb(?:#([^()\s]+))?\)")
LINKABLE = ("h1", "h2", "h3")  # as `myst_heading_anchors` in _config.yml

Anchors = dict[str, dict[str, str]]


def read_anchors(root: Path) -> Anchors:
    """For each chapter, its anchors with their headings as they are written."""
    parser = MarkdownIt().use(dollarmath_plugin)
    anchors: Anchors = {}
    for name, page in load_pages(root).items():
        cells = read_chapter(root, page).cells
        prose = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        anchors[name] = {}
        for node in SyntaxTreeNode(parser.parse(prose)).children:
            if node.tag in LINKABLE:
                anchors[name][compute_unique_slug(node, anchors[name])] = node.children[0].content
    return anchors


def markdown_outputs(cell: NotebookNode) -> Iterator[NotebookNode]:
    for output in cell.get("outputs", []):
        if "text/markdown" in output.get("data", {}):
            yield output.data


def resolve_links(notebook: NotebookNode, anchors: Anchors) -> list[str]:
    """Turn the computed links into real ones, and name every link that leads nowhere."""
    faults = []

    def resolved(link: re.Match[str]) -> str:
        page, heading, text = link[1], unquote(link[2]), link[3]
        slugs = [slug for slug, written in anchors.get(page, {}).items() if written == heading]
        if page not in anchors or (heading and not slugs):
            faults.append(_dead_end(page, heading, anchors))
            return text
        return f"[{text}]({page}.ipynb{f'#{slugs[0]}' if heading else ''})"

    for cell in notebook.cells:
        for data in markdown_outputs(cell):
            data["text/markdown"] = COMPUTED.sub(resolved, data["text/markdown"])
        if cell.cell_type == "markdown":
            for page, slug in WRITTEN.findall(cell.source):
                if page not in anchors or (slug and unquote(slug) not in anchors[page]):
                    faults.append(_dead_end(page, f"#{slug}", anchors))
    return list(dict.fromkeys(faults))


def _dead_end(page: str, place: str, anchors: Anchors) -> str:
    if page not in anchors:
        return f"a link leads to {page}, and there is no such chapter"
    headings = "; ".join(f"{heading} (#{slug})" for slug, heading in anchors[page].items())
    return f"a link leads to {place!r} in {page}, whose headings are: {headings}"
