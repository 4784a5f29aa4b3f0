"""Writes the README's figure and tables of results from the shipped records."""

import re

from matplotlib.figure import Figure

from book.project import ROOT
from huq_utils import load_records, risk_coverage
from huq_utils.experiments import (
    by_dataset,
    compare_methods,
    describe_records,
    method_score,
    published_for,
    results_table,
)
from huq_utils.notebook import spread
from huq_utils.plots import plot_errors_caught, use_book_style

METHODS = ["SR", "MD", "HUQ-MD"]
FIGURE = ROOT / "book/headline.png"
_TABLE = re.compile(r"(?<=<!-- make readme -->\n).*?(?=<!-- end -->)", re.DOTALL)


def headline_figure() -> tuple[Figure, str]:
    """The welcome page's curves, and a description that changes whenever they do."""
    seeds = load_records(dataset="toxigen", profile="laptop")
    curves = {
        method: [risk_coverage(method_score(record, method), record.errors()) for record in seeds]
        for method in METHODS
    }
    figure = Figure(figsize=(6.2, 2.9), layout="constrained")
    ax = plot_errors_caught(curves, ax=figure.subplots())
    ax.set_title(describe_records(seeds), fontsize=9)
    areas = [f"{name} {spread((c.aurc for c in curves[name]), digits=5)}" for name in METHODS]
    return figure, f"{ax.get_title()}. AURC: {', '.join(areas)}"


def headline_table() -> str:
    header = ["MiniLM-L6 on", "seeds", "test rows", "accuracy", *METHODS, "HUQ-MD minus SR"]
    rows = [header]
    for seeds in by_dataset(load_records(), "laptop").values():
        results = results_table(seeds, METHODS)
        areas = results.groupby("method", sort=False)["auc_rc"].apply(spread)
        facts = [str(len(seeds)), f"{results['n'].max():,}", f"{results['accuracy'].mean():.1%}"]
        gap = compare_methods(seeds, "HUQ-MD", "SR")
        rows.append([seeds[0].title, *facts, *areas, f"{gap:+.1f}"])
    return _markdown(rows)


def like_for_like_table() -> str:
    seeds = load_records(dataset="toxigen", profile="paper-bert")
    ours = results_table(seeds, METHODS).groupby("method", sort=False)["auc_rc"].apply(spread)
    theirs = published_for(seeds[0]).query("model == 'BERT'").set_index("method").loc[METHODS]
    cells = [f"{row.auc_rc:.1f} ± {row.std:.1f}" for row in theirs.itertuples()]
    gap = compare_methods(seeds, "HUQ-MD", "SR")
    their_gap = theirs["auc_rc"]["HUQ-MD"] - theirs["auc_rc"]["SR"]
    header = ["BERT on ToxiGen", *METHODS, "HUQ-MD minus SR"]
    return _markdown(
        [
            header,
            [f"ours, {len(seeds)} seeds", *ours, f"{gap:+.1f}"],
            ["published", *cells, f"{their_gap:+.1f}"],
        ]
    )


def _markdown(rows: list[list[str]]) -> str:
    header, *body = rows
    rule = [":--"] + ["--:"] * (len(header) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *body])


def with_headline(readme: str) -> str:
    """The README's text with its tables brought up to date."""
    text, found = _TABLE.subn(f"{like_for_like_table()}\n{headline_table()}", readme)
    if found != 1:
        raise ValueError(f"the README needs one marked table of results, and has {found}")
    return text


if __name__ == "__main__":
    use_book_style()
    figure, description = headline_figure()
    figure.savefig(FIGURE, dpi=160, facecolor="white", metadata={"Description": description})
    path = ROOT / "README.md"
    path.write_text(with_headline(path.read_text(encoding="utf-8")), encoding="utf-8")
