"""Prose, figures and checked claims for chapters, alike in the site, Jupyter and Colab."""

import base64
import html
import inspect
import io
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML, Markdown, display
from markdown_it import MarkdownIt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

_SCREEN_DPI = 96
_SHARPNESS = 2  # Image pixels per screen pixel, for dense displays and for zooming on a phone.
_SLIDE = (
    "const frames = this.closest('.book-figure').querySelectorAll('[data-value]');"
    "frames.forEach((frame, i) => frame.hidden = i != this.value);"
    "this.parentNode.querySelector('output').value = frames[this.value].dataset.value;"
    "this.ariaValueText = frames[this.value].dataset.value;"
)


class ClaimError(AssertionError):
    """A statement in a chapter is not supported by what the chapter computed."""


def say(markdown: str) -> None:
    """Display Markdown, with dollar math, after removing its indentation. Blank shows nothing."""
    if not markdown.strip():
        return
    # The opening line sets the margin, because the lines of an interpolated table have none.
    if margin := re.match(r"\n+( +)", markdown):
        markdown = re.sub(rf"(?m)^{margin[1]}", "", markdown)
    display(Markdown(inspect.cleandoc(markdown).rstrip()))


def report_stand_in(statement: str) -> None:
    """Display a notice that the chapter goes on with a substitute for what it could not download.

    The book's build does not keep such a page, so the next build tries the download again.
    """
    display(Markdown(f"> {' '.join(statement.split())}"), metadata={"stand_in": True})


def upload_records(folder: str) -> None:
    """On Colab, ask the reader for run records to put in ``folder``, unless it has some.

    Raises ``RuntimeError`` if the reader chooses none; running the cell again asks again.
    """
    path = Path(folder)
    if not folder or "google.colab" not in sys.modules:
        return
    if path.is_file() or any(path.rglob("*.parquet")):
        return
    from google.colab import files

    print("Choose the record or records that the fine-tuning notebook downloaded.")
    records = {name: data for name, data in files.upload().items() if name.endswith(".parquet")}
    if not records:
        raise RuntimeError("No record (a .parquet file) was uploaded. Run this cell again.")
    path.mkdir(parents=True, exist_ok=True)
    for name, data in records.items():
        (path / name).write_bytes(data)


def table(frame: pd.DataFrame, *, digits: int = 1, prose: bool = False) -> None:
    """Display a table with its index first, and floats to ``digits`` decimals.

    Columns are aligned to the right, or to the left if they hold ``prose``.
    """

    def cell(value: object) -> str:
        if isinstance(value, float):
            return "–" if pd.isna(value) else f"{value:,.{digits}f}"
        text = f"{value:,}" if type(value) is int else str(value)
        # A cell must not break inside a figure's deviation or interval.
        joins = r" (?=±)|(?<=±) |(?<=[\d%],) (?=[+-]|[\d.]+%?\])"
        return re.sub(joins, "\u00a0", text).replace("|", r"\|")

    header = [name or "" for name in frame.index.names] + list(frame.columns)
    keys = frame.index.nlevels
    rows = [
        [*(key if keys > 1 else [key]), *values]
        for key, values in zip(frame.index, frame.astype(object).to_numpy().tolist(), strict=True)
    ]
    rule = [":--"] * keys + [":--" if prose else "--:"] * len(frame.columns)
    say("\n".join(f"| {' | '.join(map(cell, row))} |" for row in [header, rule, *rows]))


def spread(values: Iterable[float], *, digits: int = 1) -> str:
    """The mean and the sample deviation, or the value itself if there is only one.

    >>> spread([1, 2, 3]), spread([1234.56])
    ('2.0 ± 1.0', '1,234.6')
    """
    numbers = np.array(list(values), dtype=float)
    mean = f"{numbers.mean():,.{digits}f}"
    return mean if len(numbers) == 1 else f"{mean} ± {numbers.std(ddof=1):,.{digits}f}"


def listed(names: Iterable[object], *, empty: str = "none") -> str:
    """Names as they stand in a sentence.

    >>> listed("abc"), listed("a"), listed([])
    ('a, b and c', 'a', 'none')
    """
    *first, last = [str(name) for name in names] or [empty]
    return f"{', '.join(first)} and {last}" if first else last


def link(text: str, page: str, heading: str = "") -> str:
    """Markdown for ``say`` or ``table`` that the site turns into a link to a chapter's heading.

    In a notebook on its own, which has no other chapter beside it, it shows as ``text``.
    The book's build fails if ``page`` has no ``heading``, which is given as it is written there.
    """
    return f'<span data-page="{quote(page)}" data-heading="{quote(heading)}">{text}</span>'


def show(figure_or_axes: Figure | Axes, *, alt: str, caption: str) -> None:
    """Display a figure on a white ground, and close it so that it does not appear twice.

    ``alt`` is plain text that describes the figure to a reader who cannot see it.
    ``caption`` is one paragraph of Markdown. Raises ``ValueError`` if either is blank.
    """
    figure = figure_or_axes.figure
    while not isinstance(figure, Figure):  # Axes may sit in a subfigure.
        figure = figure.figure
    display_figure(_image(figure, alt, bbox_inches="tight"), caption)


def slider(
    frames: Mapping[str, Figure],
    *,
    label: str,
    start: str,
    alt: str,
    caption: str | Mapping[str, str],
) -> None:
    """Like ``show``, for figures of one size with a slider between them. It needs no kernel.

    The keys of ``frames`` are the values that stand beside ``label``; ``start`` is one of them.
    A ``caption`` with the same keys follows the slider, and is Markdown without math.
    """
    if start not in frames:
        raise ValueError(f"start is {start!r}, but the frames are {list(frames)}")
    if isinstance(caption, str):
        following = dict.fromkeys(frames, "")
    elif caption.keys() == frames.keys():
        following = {value: MarkdownIt().render(_caption(caption[value])) for value in frames}
    else:
        raise ValueError(f"the captions are for {list(caption)}, but the frames are {list(frames)}")
    position = list(frames).index(start)
    images = "".join(
        f'<div data-value="{html.escape(value)}"{"" if value == start else " hidden"}>'
        f"{_image(figure, f'{label} = {value}. {alt}', colours=64)}{following[value]}</div>"
        for value, figure in frames.items()
    )
    control = (
        f'<label style="display: block">{html.escape(label)} = '
        f"<output>{html.escape(start)}</output><br>"
        f'<input type="range" min="0" max="{len(frames) - 1}" value="{position}" '
        f'autocomplete="off" style="width: min(20em, 90%)" oninput="{_SLIDE}"></label>'
    )
    display_figure(control + images, caption if isinstance(caption, str) else None)


def _image(figure: Figure, alt: str, *, colours: int | None = None, **options: Any) -> str:
    """An HTML image is the one kind of output whose alt text does not depend on the front end."""
    alt = " ".join(alt.split())
    if not alt:
        raise ValueError("a figure needs `alt`, and it is blank")
    drawn, packed = io.BytesIO(), io.BytesIO()
    dpi = _SCREEN_DPI * _SHARPNESS
    options["pil_kwargs"] = {"compress_level": 0}  # It is compressed below, once.
    figure.savefig(drawn, format="png", dpi=dpi, facecolor="white", transparent=False, **options)
    plt.close(figure)
    image = Image.open(drawn).convert("RGB")
    if colours:
        image = image.quantize(colours, Image.Quantize.MAXCOVERAGE)
    image.save(packed, format="png")
    return (
        f'<img alt="{html.escape(alt)}" width="{image.width // _SHARPNESS}" '
        'style="max-width: 100%; height: auto" '
        f'src="data:image/png;base64,{base64.b64encode(packed.getvalue()).decode()}">'
    )


def _caption(text: str) -> str:
    if not text.strip():
        raise ValueError("a figure needs `caption`, and it is blank")
    return f"**Figure.** {' '.join(text.split())}"


def display_figure(content: str, caption: str | None) -> None:
    """Display HTML as one of the book's figures, with a Markdown caption unless that is None."""
    below = "" if caption is None else _caption(caption)
    display(HTML(f'<div class="book-figure">{content}</div>'))
    say(below)


def claim(holds: object, statement: str) -> None:
    """Tie a statement in the prose to the computed condition that makes it true.

    Does nothing if ``holds`` is true. Otherwise raises ``ClaimError`` when ``HUQ_STRICT_CLAIMS``
    is 1, as it is while the book builds, and displays a notice when it is not.
    """
    if holds:
        return
    statement = " ".join(statement.split())
    if os.environ.get("HUQ_STRICT_CLAIMS") == "1":
        raise ClaimError(f"this statement does not hold: {statement}")
    say(f"> **With these records or parameters, this statement does not hold:** {statement}")
