"""From texts to decisions on each runtime, against the libraries' plain ways to run MiniLM."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks.timing import Row, duration, timed
from huq_utils import SelectiveClassifier, load_dataset
from huq_utils.models.saving import RUNTIMES
from huq_utils.triage.options import DEFAULT_MAX_LENGTH, DEFAULT_MODEL

HEADER = ["what runs", "1,000 comments", "one comment", "cold start", "memory"]
# A promise costs more time than a budget. This one is loose enough for a brief training.
RISK = 0.5
COLD_START = f"""
import sys, time
from huq_utils import SelectiveClassifier

SelectiveClassifier.load(sys.argv[1], device="cpu").predict(["Thanks, that fixed it."], risk={RISK})
print(time.process_time(), open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""

Contender = Callable[[list[str]], Any]


def stock_contenders(scratch: Path) -> dict[str, Contender]:
    """From texts to logits. The head is untrained, which does not change the speed."""
    import onnx
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(DEFAULT_MODEL).eval()
    tokenize = partial(
        tokenizer,
        padding=True,
        truncation=True,
        max_length=DEFAULT_MAX_LENGTH,
        return_token_type_ids=False,
    )

    def in_sorted_batches(forward: Callable[[dict], Any], kind: str, texts: list[str]) -> None:
        if len(texts) > 1:
            lengths = [len(ids) for ids in tokenize(texts, padding=False)["input_ids"]]
            texts = [texts[row] for row in np.argsort(lengths)]
        for start in range(0, len(texts), 16):
            forward(dict(tokenize(texts[start : start + 16], return_tensors=kind)))

    example = dict(tokenize(["a b c", "d"], return_tensors="pt"))
    shapes = {name: {0: "rows", 1: "tokens"} for name in example}
    plain, rounded = scratch / "plain.onnx", scratch / "rounded.onnx"
    torch.onnx.export(model, (), plain, kwargs=example, dynamic_shapes=shapes, verbose=False)
    graph = onnx.load(plain)
    del graph.graph.value_info[:]
    quantize_dynamic(graph, rounded)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    forward = torch.inference_mode()(lambda inputs: model(**inputs))
    contenders: dict[str, Contender] = {"plain torch": partial(in_sorted_batches, forward, "pt")}
    for name, path in [("float32", plain), ("int8", rounded)]:
        run = partial(onnxruntime.InferenceSession(path, options).run, None)
        contenders[f"plain ONNX Runtime, {name}"] = partial(in_sorted_batches, run, "np")
    return contenders


def cold_start(folder: Path) -> Row:
    """A new process's CPU time and peak memory, up to its first decision."""
    command = [sys.executable, "-c", COLD_START, str(folder)]
    trials = [tuple(map(float, subprocess.check_output(command).split())) for _ in range(2)]
    seconds, kilobytes = min(trials)
    return [duration(seconds), f"{kilobytes / 1000:.0f} MB"]


def measure() -> Iterator[Row]:
    rows = load_dataset("toxigen").train.sample(frac=1, random_state=0)
    labelled, later, texts = rows[:1000], rows[1000:2000], rows["text"][2000:3000].tolist()
    with TemporaryDirectory() as scratch:
        contenders, starts = stock_contenders(Path(scratch)), {}
        # The first network is trained, and the other runtimes convert it.
        routes: dict[str, dict[str, Any]] = {"default": {}, "torch": {"epochs": 1}}
        routes |= {
            name: {"model": Path(scratch, "torch"), "runtime": name} for name in RUNTIMES[1:]
        }
        for route, options in routes.items():
            part = later if "model" in options else labelled
            moderator = SelectiveClassifier(device="cpu", progress=False, **options)
            moderator.fit(part["text"], part["label"]).save(Path(scratch, route))
            name = f"ours, `--runtime {route}`" if options else "ours, by default"
            contenders[name] = partial(moderator.predict, risk=RISK)
            starts[name] = cold_start(Path(scratch, route))
    # They take turns, so that a change in the machine's speed falls on all alike.
    files: dict[str, list[float]] = {name: [] for name in contenders}
    singles: dict[str, list[float]] = {name: [] for name in contenders}
    for some in (texts[:100], texts[100:200]):
        for name, predict in contenders.items():
            files[name].append(timed(partial(predict, texts), repeats=1)[0])
            singles[name] += [timed(partial(predict, [text]), repeats=1)[0] for text in some]
    for name in contenders:
        times = min(files[name]), statistics.median(singles[name])
        yield [name, *map(duration, times), *starts.get(name, ["", ""])]
