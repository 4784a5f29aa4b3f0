"""A solution answers its question in words."""

import re

from nbformat import NotebookNode

from book.links import markdown_outputs
from book.parameters import tagged

NOT_AN_ANSWER = re.compile(r"(?m)^(\||\*\*Figure\.\*\*).*$")  # a table's row, or a caption
FEWEST_WORDS = 3


def wordless_solutions(notebook: NotebookNode) -> list[str]:
    """A fault for each executed solution that shows only tables, figures or printed values."""
    solutions = [cell for cell in notebook.cells if tagged(cell, "solution")]
    return [
        f"solution {number} has no answer in words; give it one with say()"
        for number, cell in enumerate(solutions, start=1)
        if len(_words(cell)) < FEWEST_WORDS
    ]


def _words(cell: NotebookNode) -> list[str]:
    said = "\n".join(data["text/markdown"] for data in markdown_outputs(cell))
    return re.findall(r"[A-Za-z]{2,}", NOT_AN_ANSWER.sub("", said))
