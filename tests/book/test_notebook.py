import base64
import io
import json
import re
import sys
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from huq_utils.chapters.notebook import ClaimError, claim, say, show, slider, table, upload_records
from huq_utils.chapters.sliders import huq_sliders


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    plt.switch_backend("agg")
    monkeypatch.setattr(
        "huq_utils.chapters.notebook.display", lambda output: outputs.append(output.data)
    )
    return outputs


def test_say_dedents_around_an_interpolated_table(shown):
    rows = "| a |\n|---|"
    say(f"""
        - Some $x$.
          More.

        {rows}
    """)
    assert shown == [f"- Some $x$.\n  More.\n\n{rows}"]


def test_table_formats_numbers_and_keeps_cells_whole(shown):
    frame = pd.DataFrame({"n": [1200, 3], "x": [0.126, np.nan], "note": ["a|b", "1 ± 2"]})
    table(frame.set_axis(pd.Index(["p", "q"], name="row")), digits=2)
    assert shown[0].splitlines() == [
        "| row | n | x | note |",
        "| :-- | --: | --: | --: |",
        r"| p | 1,200 | 0.13 | a\|b |",
        "| q | 3 | – | 1\u00a0±\u00a02 |",
    ]


@pytest.mark.parametrize("part", ["figure", "axes"])
def test_show_gives_a_white_image_with_alt_text_and_caption(shown, part):
    figure = plt.figure(figsize=(1, 1), facecolor="black")
    axes = figure.subfigures().subplots()
    show(figure if part == "figure" else axes, alt='"a" < b', caption="Risk\n  at $c$.")
    image, caption = shown
    png = base64.b64decode(re.search(r'base64,([^"]+)', image)[1])
    assert plt.imread(io.BytesIO(png))[0, 0].tolist() == [1, 1, 1]
    assert 'alt="&quot;a&quot; &lt; b"' in image
    assert caption == "**Figure.** Risk at $c$."
    assert not plt.fignum_exists(figure.number)


def test_a_slider_shows_its_starting_frame_only(shown):
    frames = {value: plt.figure(figsize=(1, 1)) for value in ("0", "<1", "2")}
    slider(frames, label="α", start="<1", alt="A plane.", caption="Move it.")
    assert re.findall(r'data-value="(.*?)"( hidden)?', shown[0]) == [
        ("0", " hidden"),
        ("&lt;1", ""),
        ("2", " hidden"),
    ]
    assert 'max="2" value="1"' in shown[0]
    assert 'alt="α = 2. A plane."' in shown[0]


def test_a_caption_follows_its_frame(shown):
    frames = {value: plt.figure(figsize=(1, 1)) for value in "ab"}
    options = {"label": "α", "start": "a", "alt": "A plane."}
    with pytest.raises(ValueError, match=r"captions are for \['a'\]"):
        slider(frames, **options, caption={"a": "One."})
    slider(frames, **options, caption={"b": "**Two** < 3.", "a": "One."})
    [html] = shown
    assert re.findall(r'(?s)data-value="(.)".*?Figure.</strong> (.*?)</p>\s*</div>', html) == [
        ("a", "One."),
        ("b", "<strong>Two</strong> &lt; 3."),
    ]


def test_huq_sliders_hold_the_state_of_each_setting(shown):
    rows = [1, 2, 3, 4], [0.2, 0.5, 0.1, 0.3], [0, 1, 0, 0]
    huq_sliders(*rows, alpha=0.55, beta=0.5, gamma=0.75, review=0.25, names="AB<D", caption="C.")
    data = json.loads(re.search(r'json">(.*?)</script>', shown[0])[1])
    start = [int(value) for value in re.findall(r'<input [^>]*value="(\d+)"', shown[0])]
    assert [stops[i] for stops, i in zip(data["stops"], start, strict=True)] == [0.55, 0.5, 0.75]
    states = np.reshape(data["states"], [len(stops) for stops in data["stops"]])
    state = states[tuple(start)]  # B is ambiguous, and comes last
    assert (state["cuts"], state["sizes"], state["counts"]) == ([2, 3], [1, 1, 2], [1, 1])
    assert (state["area"], base64.b64decode(state["reviewed"])) == ("0.25", bytes([0b01000000]))
    state = states[0, 0, -1]  # the epistemic rank alone: 1/2 + 1/3 + 1/4
    assert (state["area"], state["sizes"], state["counts"]) == ("1.08", [0, 0, 4], [1, 0])
    assert ">&lt;</text>" in shown[0]
    assert shown[1].startswith("**Figure.** C. Rows that tie")
    with pytest.raises(ValueError, match="names"):
        huq_sliders(*rows, alpha=0, beta=0, gamma=1, names="AB", caption="C.")


def test_a_cancelled_upload_is_asked_for_again(tmp_path, monkeypatch):
    answers = [{}, {"notes.txt": b"no record"}, {"a.parquet": b"a record"}]
    files = SimpleNamespace(upload=lambda: answers.pop(0))
    folder = tmp_path / "runs"
    upload_records(str(folder))  # not on Colab
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(files=files))
    upload_records("")
    for _ in range(2):
        with pytest.raises(RuntimeError, match="Run this cell again"):
            upload_records(str(folder))
    for there in (folder, folder, folder / "a.parquet"):
        upload_records(str(there))
    assert [path.read_bytes() for path in folder.iterdir()] == [b"a record"]


def test_show_refuses_blank_alt_text(shown):
    with pytest.raises(ValueError, match="alt"):
        show(plt.Figure(), alt=" ", caption="A caption.")


def test_a_false_claim_is_a_notice_for_readers_and_an_error_in_the_build(shown, monkeypatch):
    monkeypatch.delenv("HUQ_STRICT_CLAIMS", raising=False)
    claim(np.False_, "MD wins.")
    monkeypatch.setenv("HUQ_STRICT_CLAIMS", "1")
    claim(np.True_, "SR wins.")
    with pytest.raises(ClaimError, match="MD wins"):
        claim(False, "MD wins.")
    assert len(shown) == 1
    assert shown[0].endswith("does not hold:** MD wins.")
