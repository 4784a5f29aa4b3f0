"""Executes a chapter with papermill, unless nothing that decides its outputs has changed."""

import os
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import papermill
from nbformat import NotebookNode
from traitlets.config import Config

from book.cache_key import digest, model_revisions, page_digest
from book.kernels import kernel_class
from book.parameters import tagged
from book.project import BuildError, Page

CELL_TIMEOUT_SECONDS = 1200
ENVIRONMENT = {
    "HUQ_STRICT_CLAIMS": "1",
    "HUQ_OFFLINE": "1",
    "TQDM_DISABLE": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "PYTHONWARNINGS": "ignore:IProgress not found",  # no bar is drawn, so none needs a widget
    "PYDEVD_DISABLE_FILE_VALIDATION": "1",  # nor does anyone set a breakpoint
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    # Notebooks run side by side, and several threads each would fight over the cores.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The code cells that the author wrote."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [cell for cell in cells if not tagged(cell, "injected-parameters")]


def execute(
    chapter: NotebookNode, page: Page, *, root: Path, out: Path, context: str
) -> NotebookNode:
    """The executed notebook. Its Markdown may be stale, because prose is not part of the key."""
    folder, inputs = out / "executed" / page.name, page_digest(chapter, page)

    def kept() -> Path:
        # Executing the page may download its model, so this is asked again afterwards.
        return folder / f"{digest(context, inputs, model_revisions(chapter, page))}.ipynb"

    if kept().exists():
        print(f"{page.name}: unchanged", flush=True)
        return nbformat.read(kept(), as_version=4)
    folder.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()
    with TemporaryDirectory(prefix="scratch-", dir=out, ignore_cleanup_errors=True) as scratch:
        executed = nbformat.read(_run_papermill(chapter, page, root, Path(scratch)), as_version=4)
    print(f"{page.name}: executed in {time.monotonic() - start:.0f} s", flush=True)
    _report_stderr(executed, page)
    if _used_a_stand_in(executed):
        print(f"{page.name}: used a stand-in, so the next build will execute it again", flush=True)
        return executed
    for outdated in folder.iterdir():
        outdated.unlink()
    # Written here and not moved out of `scratch`, whose private access list Windows would keep.
    nbformat.write(executed, folder / "partial")
    (folder / "partial").replace(kept())
    return executed


def _used_a_stand_in(executed: NotebookNode) -> bool:
    """Whether the page called ``huq_utils.chapters.notebook.report_stand_in``."""
    outputs = [output for cell in code_cells(executed) for output in cell.outputs]
    return any(output.get("metadata", {}).get("stand_in") for output in outputs)


def _run_papermill(chapter: NotebookNode, page: Page, root: Path, scratch: Path) -> Path:
    source, result, workdir = scratch / "in.ipynb", scratch / "out.ipynb", scratch / "work"
    workdir.mkdir()
    nbformat.write(chapter, source)
    environment = _environment(root, scratch)
    if page.own_records:
        environment["HUQ_STRICT_CLAIMS"] = "0"
    try:
        papermill.execute_notebook(
            source,
            result,
            parameters=page.site_parameters,
            progress_bar=False,
            execution_timeout=CELL_TIMEOUT_SECONDS,
            kernel_name="python3",
            kernel_manager_class=kernel_class(),
            config=Config(BookKernel={"environment": environment, "folder": str(workdir)}),
        )
    # A cell that raised, a kernel that died or never started, and a cell that took too long.
    except (papermill.PapermillExecutionError, RuntimeError, TimeoutError) as error:
        if not (page.own_records and _explain_missing_runs(result)):
            raise BuildError(_describe_failure(page, result, str(error))) from error
    return result


def _explain_missing_runs(result: Path) -> bool:
    """Where a page stopped for want of a record, put a notice in place of the error."""
    if not result.exists():
        return False
    notebook = nbformat.read(result, as_version=4)
    for cell in code_cells(notebook):
        for output in cell.outputs:
            if output.get("ename") == "RecordError":
                notice = f"> **These records cannot fill the rest of this page:** {output.evalue}"
                cell.outputs = [nbformat.v4.new_output("display_data", {"text/markdown": notice})]
                cell.metadata["stopped"] = True
                nbformat.write(notebook, result)
                return True
    return False


def _environment(root: Path, scratch: Path) -> dict[str, str]:
    environment = os.environ | ENVIRONMENT
    # The package that runs is the one in the key, even where another copy is installed.
    environment["PYTHONPATH"] = str(root)
    # A reader's profile and cached runs neither shape the pages nor are touched by them.
    environment["IPYTHONDIR"] = str(scratch / "ipython")
    environment["HUQ_CACHE_DIR"] = str(scratch / "cache")
    # The one thing that pages share: tunings and intervals, under keys made from their content.
    results = environment.get("HUQ_RESULTS_DIR") or scratch.parent / "results"
    environment["HUQ_RESULTS_DIR"] = str(Path(results).expanduser().resolve())
    if data := environment.get("HUQ_DATA_DIR"):
        environment["HUQ_DATA_DIR"] = str(Path(data).expanduser().resolve())
    return environment


def _describe_failure(page: Page, result: Path, detail: str) -> str:
    where = f"{page.name} (notebooks/src/{page.source})"
    cells = code_cells(nbformat.read(result, as_version=4)) if result.exists() else []
    # Papermill marks no cell as failed when a kernel dies, but it always stops at the culprit.
    started = [cell for cell in cells if cell.metadata.get("papermill", {}).get("start_time")]
    if not started:
        return f"{where} could not be executed:\n{detail}"
    for output in started[-1].outputs:
        if output.output_type == "error":
            detail = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(output.traceback))
    return f"{where} failed in code cell {len(started)}:\n\n{started[-1].source}\n\n{detail}"


def _report_stderr(executed: NotebookNode, page: Page) -> None:
    """The site leaves out warnings, which hold local paths, so the author sees them here."""
    for number, cell in enumerate(code_cells(executed), start=1):
        for output in cell.outputs:
            if output.get("name") == "stderr" and output.text.strip():
                print(f"{page.name}, code cell {number}, stderr: {output.text.strip()[:400]}")
