"""Writes the README's findings, figure and table of results from the shipped records."""

import os
import re
from textwrap import fill

from matplotlib.figure import Figure

from book.project import ROOT
from huq_utils.chapters import headline
from huq_utils.chapters.like_for_like import plot_main_result, pooled_published_change
from huq_utils.chapters.paper_sets import Sets, percent, published_changes, sets_by_model
from huq_utils.experiments import compare_sets
from huq_utils.plots import use_book_style

FIGURE = ROOT / "book/headline.png"


def _sets() -> Sets:
    (sets,) = sets_by_model("paper-bert").values()
    return sets


def headline_figure() -> tuple[Figure, str]:
    """The first page's figure of results, and a description that changes whenever it does."""
    sets = _sets()
    figure = plot_main_result(sets).figure
    assert isinstance(figure, Figure)
    return figure, str(compare_sets(sets, "HUQ-MD", "SR").formatted("+.2%"))


def results_table() -> str:
    sets = _sets()
    changes, published = compare_sets(sets, "HUQ-MD", "SR"), published_changes(sets, "HUQ-MD", "SR")
    lines = [
        "| data set | seeds | our change | published change |",
        "|:--|--:|--:|--:|",
    ]
    for title, seeds in sets.items():
        ours = f"{len(seeds)} | {changes[title]:+.1%}"
        lines.append(f"| {title} | {ours} | {percent(published[title])} |")
    pooled = f"**{changes.mean:+.1%}** | {pooled_published_change(sets):+.1%}"
    return "\n".join([*lines, f"| **Pooled** | | {pooled} |"])


def with_headline(readme: str) -> str:
    """The README's text with each block between ``<!--make:NAME-->`` and ``<!--end-->`` renewed."""
    blocks = {
        "findings": "\n".join(_wrapped(item, "   ") for item in headline.on_huq(_sets())),
        "table": results_table(),
        "bias": "\n\n".join(map(_wrapped, headline.on_bias())),
    }
    for name, text in blocks.items():
        start, end = f"<!--make:{name}-->", "<!--end-->"
        readme, found = re.subn(f"(?s){start}.*?{end}", f"{start}\n{text}\n{end}", readme)
        if found != 1:
            raise ValueError(f"the README needs one block marked make:{name}, and has {found}")
    return readme


def _wrapped(text: str, indent: str = "") -> str:
    return fill(text, 100, subsequent_indent=indent, break_on_hyphens=False)


if __name__ == "__main__":
    os.environ["HUQ_STRICT_CLAIMS"] = "1"
    use_book_style()
    figure, description = headline_figure()
    figure.savefig(FIGURE, dpi=160, facecolor="white", metadata={"Description": description})
    path = ROOT / "README.md"
    path.write_text(with_headline(path.read_text(encoding="utf-8")), encoding="utf-8")
