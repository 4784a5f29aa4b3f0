"""A text model that runs on ONNX Runtime, in float32 or int8. No torch."""

import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike
from tokenizers import Tokenizer
from tqdm.auto import tqdm

from huq_utils.models.base import TextModel
from huq_utils.models.tokens import TextReader

INPUT, OUTPUTS = "input_ids", ["logits", "features"]
FLOAT32_TOLERANCE = 1e-4
# What exporters call an encoder's last states, one for each token.
_STATES = {"last_hidden_state", "token_embeddings"}
_BATCH_TOKENS = 512
_TRIAL_LENGTHS = np.arange(3, 19, 2)

onnxruntime.disable_telemetry_events()  # Windows has events of its own.


class OnnxModel(TextModel):
    """Runs ``graph``, which takes unpadded rows of at most ``longest`` tokens.

    It gives ``OUTPUTS``, or else a bare encoder's states. Their mean is then the features, and
    the logits have no column.

    Rows of one length share a batch, except in int8, which chooses its scales from all that it
    is given. Threads take a batch each, and ``OMP_NUM_THREADS`` limits their number.

    ``tolerance`` is how far another machine's outputs may lie from this one's. For int8 it is
    their distance from those of float32: a processor may not change more than int8 itself does.
    """

    def __init__(
        self,
        graph: bytes,
        reader: TextReader,
        runtime: str,
        longest: int,
        tolerance: float = FLOAT32_TOLERANCE,
    ) -> None:
        if not 3 <= reader.max_length <= longest:
            raise ValueError(f"max_length is {reader.max_length}; this graph takes 3 to {longest}")
        self.graph, self.reader, self.runtime = graph, reader, runtime
        self.longest, self.tolerance = longest, tolerance
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # Errors are raised, and need no log.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = {node.name for node in self._session.get_inputs()}
        self._states = [node.name for node in self._session.get_outputs() if node.name in _STATES]
        one_row = self._session.get_inputs()[0].shape[0] == 1
        self._alone = one_row or b"DynamicQuantizeLinear" in graph

    def run(
        self, tokens: Sequence[list[int]], batch_size: int | None = None, progress: bool = False
    ) -> dict[str, np.ndarray]:
        lengths = np.array([len(ids) for ids in tokens])
        batches = []
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            size = 1 if self._alone else batch_size or max(_BATCH_TOKENS // length, 1)
            batches += np.split(rows, range(size, len(rows), size))
        ids = [np.array([tokens[row] for row in rows], dtype=np.int64) for rows in batches]
        # The variable may be a list, such as 2,1, whose first number is for the outermost level.
        threads = re.match(r" *([1-9]\d*)", os.environ.get("OMP_NUM_THREADS", ""))
        with ThreadPoolExecutor(int(threads[1]) if threads else None) as pool:
            found = pool.map(self._run_batch, ids) if ids[1:] else map(self._run_batch, ids)
            if progress:
                found = tqdm(found, desc="predicting", total=len(ids), leave=False)
            arrays = zip(OUTPUTS, zip(*found, strict=True), strict=True)
        back = np.concatenate(batches).argsort()
        return {name: np.vstack(parts)[back] for name, parts in arrays}

    def trial_rows(self) -> list[list[int]]:
        """The made-up inputs whose outputs are saved, and checked at loading."""
        return self.reader.made_up(_TRIAL_LENGTHS.clip(max=self.longest).tolist())

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the graph, and return what else ``load`` needs."""
        (folder / "network.onnx").write_bytes(self.graph)
        rows = self.trial_rows()
        trial = {"inputs": rows, "outputs": joined_outputs(self, rows).tolist()}
        return {"longest": self.longest, "tolerance": self.tolerance, "trial": trial}

    @classmethod
    def load(cls, files: Mapping[str, bytes], facts: dict[str, Any], *, check: bool) -> Self:
        """With ``check``, raises ``FloatingPointError`` if the outputs are not the saved ones."""
        tokenizer = Tokenizer.from_buffer(files["tokenizer.json"])
        pad, unknown = facts["pad_token"], facts["unk_token"]
        special: Any = tokenizer.token_to_id(pad), unknown and tokenizer.token_to_id(unknown)
        reader = TextReader(tokenizer, facts["max_length"], *special)
        graph = files["network.onnx"]
        model = cls(graph, reader, facts["runtime"], facts["longest"], facts["tolerance"])
        moved = distance(joined_outputs(model, facts["trial"]["inputs"]), facts["trial"]["outputs"])
        if check and not moved <= model.tolerance:
            raise FloatingPointError(
                f"On this processor and ONNX Runtime {onnxruntime.__version__}, the classifier "
                "does not give the outputs that it was calibrated on: they differ by "
                f"{moved:.2g}, where {model.tolerance:.2g} is allowed. Calibrate it again on this "
                "machine: fit with its folder as `model=`."
            )
        return model

    def _run_batch(self, ids: np.ndarray) -> Any:
        offered = {INPUT: ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        inputs = {name: values for name, values in offered.items() if name in self._inputs}
        if not self._states:
            return self._session.run(OUTPUTS, inputs)
        features = self._session.run(self._states, inputs)[0].mean(axis=1, dtype=np.float32)
        return features[:, :0], features


def joined_outputs(model: TextModel, tokens: Sequence[list[int]]) -> np.ndarray:
    """Each row's logits and features, side by side."""
    return np.hstack(list(model.run(tokens).values()))


def distance(outputs: ArrayLike, others: ArrayLike) -> float:
    """The root of the mean squared difference."""
    return float(np.sqrt(np.mean(np.subtract(outputs, others) ** 2)))
