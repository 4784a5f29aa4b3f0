"""A parameter that is injected and never read would mislead a reader without any error."""

import re
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure

from book.chapter import read_chapter
from book.parameters import parameters_cell, read_values
from book.project import ROOT, load_pages
from huq_utils import load_records
from huq_utils.experiments import RecordError
from huq_utils.experiments.record import SHIPPED_RECORDS, record_path, write_record

FOLDER = {"records": "few"}
# For each source: quick values to start from, and another value for each parameter.
CASES = {
    "welcome": (FOLDER | {"dataset": "toxigen"}, {"dataset": "implicit_hate", "review": 0.1}),
    "selective_classification": (FOLDER, {"dataset": "implicit_hate", "seed": 1, "review": 0.1}),
    "aleatoric_epistemic": ({"rde_components": 4}, {"rde_components": 2, "rde_seed": 1}),
    "huq_step_by_step": (
        FOLDER,
        {"alpha": 0.2, "beta": 0.5, "gamma": 0.6, "dataset": "implicit_hate", "seed": 1},
    ),
    "two_moons": (
        {"n_points": 120, "epochs": 3},
        {"n_points": 140, "noise": 0.3, "epochs": 6, "seed": 1},
    ),
    "when_it_helps": (
        {"records": str(SHIPPED_RECORDS / "implicit_hate.laptop-epochs.seed0.parquet")},
        {"confidence": 0.9},
    ),
    "like_for_like": (
        {"records": str(SHIPPED_RECORDS / "implicit_hate.paper-bert.seed0.parquet")},
        {},
    ),
    "dataset_toxigen": (FOLDER, {"dataset": "implicit_hate", "review": 0.1}),
    "datasets": (FOLDER, {"neighbours": 3}),
    "comparison": (FOLDER, {"reference": "ELECTRA"}),
    "ablations": (FOLDER, {"dataset": "implicit_hate", "review": 0.1}),
    "examples": (
        FOLDER | {"dataset": "toxigen", "seed": 0},
        {"dataset": "implicit_hate", "seed": 1, "shown": 3},
    ),
    "bias_metrics": ({"n_rows": 200}, {"n_rows": 300, "shift": 0.2, "threshold": 0.7, "seed": 1}),
    "bias_models": (
        {"records": "bias", "dataset": "civil_comments"},
        {"dataset": "jigsaw_sample", "pair": "man-hiking"},
    ),
    "bias_review": (
        {"records": "two", "dataset": "toxigen"},
        {"dataset": "jigsaw_sample", "probe": "hatecheck", "review": 0.1},
    ),
    "better_scores": ({"records": "two"}, {"baseline": "HUQ-MD"}),
    "guarantee": (
        {"records": "two", "dataset": "toxigen"},
        {"dataset": "jigsaw_sample", "risk": 0.15, "delta": 0.2, "n_calibration": 500},
    ),
    "limitations": (FOLDER, {"noise_seed": 1}),
    "scorecard": ({"records": "bias"}, {"margin": 0.1, "bias_dataset": "civil_comments"}),
}
# These show that they are read by being refused.
REFUSED = {"records": "nowhere", "profile": "unheard-of"}
PAGES = load_pages(ROOT)


@pytest.fixture(scope="module")
def few_records(tmp_path_factory):
    root = tmp_path_factory.mktemp("few_records")
    folders = {
        "few": ["toxigen.laptop.seed0", "toxigen.laptop.seed1", "implicit_hate.laptop.seed0"],
        "two": ["toxigen.laptop.seed0", "jigsaw_sample.laptop.seed0"],
        "bias": [
            "jigsaw_sample.bias-tfidf.seed0",
            "jigsaw_sample.bias-bert.seed0",
            "toxigen.laptop.seed0",
        ],
    }
    for folder, names in folders.items():
        (root / folder).mkdir()
        for name in names:
            shutil.copy(SHIPPED_RECORDS / f"{name}.parquet", root / folder)
    # Stand-ins for a reader's runs on Civil Comments, whose identities come from its raters.
    for record in load_records(root / "bias", dataset="jigsaw_sample"):
        rated = {
            split: rows.assign(identities=[["female"][: row % 2] for row in range(len(rows))])
            for split, rows in record.tables.items()
            if split in ("train", "validation", "test")
        }
        run = replace(record.run, dataset="civil_comments")
        copy = replace(record, run=run, tables=record.tables | rated)
        write_record(copy, record_path(run, root / "bias"))
    return root


def test_every_source_has_a_case():
    covered = {PAGES[name].source for name in [*CASES, "fine_tuning", "own_data"]}
    assert covered == {page.source for page in PAGES.values()}


def results(cell, values):
    """The data in a cell's figures, and the numbers in its text, except those that echo ``values``.

    Captions and the lines that mark a place on an axis are no results either.
    """
    shares = [x for value in values if type(value) in (int, float) for x in (value, 1 - value)]
    echoes = {format(x, form) for x in shares for form in (",g", "g", ".2f", ".0%", ".1%")}
    text = " ".join(said for said in cell.said if not said.startswith(("**Figure.**", "<div")))
    found = [x for x in re.findall(r"\d(?:[\d,.]*\d)?%?", text) if x not in echoes]
    found += re.findall(r'"states":.*?}]', " ".join(cell.said))  # what HUQ's sliders show
    for ax in (ax for figure in cell.drawn for ax in figure.axes):
        data = [line.get_xydata() for line in ax.lines if line.get_transform() is ax.transData]
        data += [bar.get_bbox().get_points() for bars in ax.containers for bar in _bars(bars)]
        data += [image.get_array() for image in ax.images]
        for marks in ax.collections:
            data += [marks.get_offsets(), *(path.vertices for path in marks.get_paths())]
        found += [np.asarray(array, dtype=float).round(9).tobytes() for array in data]
    return found


def _bars(container):
    return getattr(container, "patches", [])


def test_an_echo_of_a_parameter_is_no_result():
    def cell(review, risk, height):
        ax = Figure().subplots()
        ax.bar(0, height)
        ax.axvline(review)
        ax.set_title(review)
        said = [f"**Figure.** {9 * review}", f"At {review} or {1 - review:.0%}, it is {risk}."]
        return results(SimpleNamespace(said=said, drawn=[ax.figure]), [0.1, 0.2])

    assert cell(0.1, 5, 1) == cell(0.2, 5, 1)
    assert cell(0.1, 5, 1) not in (cell(0.2, 6, 1), cell(0.2, 5, 2))


@pytest.mark.parametrize("name", CASES)
def test_each_parameter_changes_the_page(run_cells, run_chapter, few_records, monkeypatch, name):
    monkeypatch.chdir(few_records)
    for module in ("chapters.bias_study", "chapters.bias_review"):
        monkeypatch.setattr(f"huq_utils.{module}.N_RESAMPLES", 50)
    start, changes = CASES[name]
    defined = read_values(parameters_cell(read_chapter(ROOT, PAGES[name])).source)
    assert defined.keys() - REFUSED.keys() == changes.keys()
    before = list(run_cells(name, **start))
    for parameter, value in changes.items():
        values = (defined | start)[parameter], value
        cells = zip(before, run_cells(name, **start | {parameter: value}), strict=True)
        # The page runs only as far as the first result that differs.
        assert any(results(old, values) != results(new, values) for old, new in cells), parameter
    for parameter in defined.keys() & REFUSED.keys():
        with pytest.raises(RecordError, match=REFUSED[parameter]):
            run_chapter(name, **start | {parameter: REFUSED[parameter]})


@pytest.mark.parametrize(
    "name", ["datasets", "comparison", "ablations", "limitations", "scorecard"]
)
def test_one_record_is_enough_and_the_page_names_what_is_missing(run_chapter, name):
    page = run_chapter(name, records=str(SHIPPED_RECORDS / "toxigen.laptop.seed1.parquet"))
    assert "1 of 5 seeds on ToxiGen" in page
    assert not re.search(r"\bnan\b", page)


@pytest.mark.parametrize("value", [0, 1])
@pytest.mark.parametrize("parameter", ["alpha", "beta", "gamma"])
def test_huq_step_by_step_runs_at_the_ends_of_each_range(run_cells, parameter, value):
    """These parameters are for the twelve rows, whose last use is the trial of batch ranks."""
    for cell in run_cells("huq_step_by_step", **{parameter: value}):
        said = " ".join(cell.said)
        assert not re.search(r"\bnan\b", said)
        if "With batch ranks" in said:
            return
    pytest.fail("the page has no trial of batch ranks")
