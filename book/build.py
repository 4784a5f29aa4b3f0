"""Generate the notebooks, execute them with papermill and build the site."""

import argparse
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import nbformat
from filelock import FileLock
from nbformat import NotebookNode

from book.assets import build_wheel
from book.cache_key import context_digest
from book.chapter import read_chapter
from book.edits import write_notebooks
from book.execute import ENVIRONMENT, execute
from book.links import read_anchors, resolve_links
from book.parameters import parameters_cell, read_values
from book.project import (
    ROOT,
    BuildError,
    Page,
    configured_repository,
    load_pages,
    read_yaml,
    site_repository,
)
from book.site import STATIC, prepare_stage, render, toc_files
from book.solutions import wordless_solutions
from book.standalone import standalone
from book.webpage import webpage

Chapters = list[tuple[Page, NotebookNode]]


def generate(root: Path, only: Sequence[str] = ()) -> Chapters:
    """Write ``notebooks/PAGE.ipynb`` for the named pages, or for all, unless one was edited."""
    pages = load_pages(root)
    if unknown := [name for name in only if name not in pages and not _is_prose(root, name)]:
        raise BuildError(
            f"no page named {', '.join(unknown)}. Give a notebook ({', '.join(pages)}) "
            "or a prose page (such as book/running)."
        )
    chosen = [page for page in pages.values() if not only or page.name in only]
    chapters = [(page, read_chapter(root, page)) for page in chosen]
    repository = configured_repository(root)
    write_notebooks(
        root, [(page, standalone(chapter, page, repository)) for page, chapter in chapters]
    )
    return chapters


def build(
    root: Path, out: Path, only: Sequence[str] = (), jobs: int = 2, records: Path | None = None
) -> Path:
    """Build the site, or a preview of the pages in ``only``, and return its folder.

    ``records`` is a folder of run records that takes the place of the shipped ones.
    """
    chapters = generate(root, only)
    if records is not None:
        if not any(records.rglob("*.parquet")):
            raise BuildError(f"{records} is not a folder with run records (*.parquet)")
        chapters = [(_reading(records, page, chapter), chapter) for page, chapter in chapters]
    preview = [name if _is_prose(root, name) else f"notebooks/{name}" for name in only]
    if not preview:
        _check_toc(root, chapters)
    stage, html, repository = out / "stage", out / "html", site_repository(root)
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / "build.lock"):  # Two builds into one folder take turns.
        executed = _execute_all(chapters, root, out, jobs)
        prepare_stage(root, stage, repository=repository, preview=list(dict.fromkeys(preview)))
        wheel = None if preview else build_wheel(root, stage / STATIC)
        webpages = [
            (page, webpage(chapter, ran, page, repository=repository, wheel=wheel))
            for (page, chapter), ran in zip(chapters, executed, strict=True)
        ]
        _link_and_check(root, webpages, strict=not preview)
        for page, shown in webpages:
            nbformat.write(shown, stage / page.path)
        render(stage, html)
        # The theme's download button points here, and should give a notebook that runs alone.
        for page, chapter in chapters:
            (html / "_sources" / page.path).write_bytes(standalone(chapter, page, repository))
    return html


def _link_and_check(root: Path, webpages: Chapters, *, strict: bool) -> None:
    """Dead links and solutions without words fail the book. A preview only names them."""
    anchors, faults = read_anchors(root), []
    for page, shown in webpages:
        found = resolve_links(shown, anchors)
        # With a reader's records, a page may stop before it reaches its solutions.
        if not page.own_records:
            found += wordless_solutions(shown)
        faults += [f"{page.name} (notebooks/src/{page.source}): {fault}" for fault in found]
    if faults and strict:
        raise BuildError("\n".join(faults))
    for fault in faults:
        print(f"warning: {fault}")


def _reading(records: Path, page: Page, chapter: NotebookNode) -> Page:
    cell = parameters_cell(chapter)
    if cell is None or "records" not in read_values(cell.source):
        return page
    return replace(page, site_parameters=page.site_parameters | {"records": str(records.resolve())})


def _is_prose(root: Path, name: str) -> bool:
    return name.startswith("book/") and (root / f"{name}.md").is_file()


def _check_toc(root: Path, chapters: Chapters) -> None:
    """Say at once what Sphinx would find, or pass over, after minutes of execution."""
    listed = toc_files(read_yaml(root / "_toc.yml"))
    notebooks = [f"notebooks/{page.name}" for page, _ in chapters]
    if absent := [file for file in listed if file not in notebooks and not _is_prose(root, file)]:
        raise BuildError(f"_toc.yml lists pages that have no source: {', '.join(absent)}")
    if unlisted := [file for file in notebooks if file not in listed]:
        raise BuildError(f"_toc.yml does not list {', '.join(unlisted)}")


def _execute_all(chapters: Chapters, root: Path, out: Path, jobs: int) -> list[NotebookNode]:
    """Execute every chapter, even after one fails, so that one build reports all failures."""
    context = context_digest(root)
    # Libraries read their settings on import, which for the kernels is before they are forked.
    with patch.dict(os.environ, ENVIRONMENT), ThreadPoolExecutor(jobs) as pool:
        futures = {
            page.name: pool.submit(execute, chapter, page, root=root, out=out, context=context)
            # Training takes longest, so it starts first.
            for page, chapter in sorted(chapters, key=lambda pair: not pair[0].needs_training)
        }
        try:
            errors = [future.exception() for future in futures.values()]
        finally:
            pool.shutdown(cancel_futures=True)  # After Ctrl-C, start no further notebook.
    if failures := [str(error) for error in errors if isinstance(error, BuildError)]:
        raise BuildError("\n\n".join(failures))
    return [futures[page.name].result() for page, _ in chapters]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m book.build", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        metavar="PAGE",
        help="preview these pages: notebooks (two_moons) or prose pages (book/running)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        help="the site goes to OUT/html (default: _build, or _build/preview with --only)",
    )
    parser.add_argument("--records", type=Path, help="a folder of your own run records")
    parser.add_argument("--jobs", type=int, default=2, help="notebooks at a time (default: 2)")
    parser.add_argument("--notebooks", action="store_true", help="only generate the notebooks")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    out = options.out or ROOT / ("_build/preview" if options.only else "_build")
    try:
        if options.notebooks:
            print(f"Generated {len(generate(ROOT, options.only))} notebooks.")
        else:
            html = build(ROOT, out.resolve(), options.only, options.jobs, options.records)
            print(f"The site is at {html / 'index.html'}")
    except BuildError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
