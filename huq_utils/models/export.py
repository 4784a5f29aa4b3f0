"""From a torch model to a graph for ONNX Runtime, through the libraries' own tools.

ONNX Runtime optimises a graph as it opens it, for the processor at hand.
"""

import logging
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx
import onnxscript  # noqa: F401  torch's exporter needs it, and would say so only later
import torch
from onnxruntime.quantization import quantize_dynamic
from torch.nn.utils import parametrize

from huq_utils.models.encoders import load_encoder
from huq_utils.models.network import TorchModel
from huq_utils.models.runtime import (
    FLOAT32_TOLERANCE,
    INPUT,
    OUTPUTS,
    OnnxModel,
    distance,
    joined_outputs,
)

# The longest window that a graph is tried on, unless the model's own is longer.
_LONGEST = 512
# An ONNX file holds at most 2 GiB, and a parameter takes four bytes.
_MAX_PARAMETERS = 500_000_000


class _Embedder(TorchModel):
    """The mean of the encoder's last states, for rows of one length."""

    reads_one_token = False

    def forward(self, tokens: Any) -> dict[str, torch.Tensor]:
        features = self.encode(torch.as_tensor(tokens)).last_hidden_state.mean(dim=1)
        return {"logits": features[:, :0], "features": features}


def export_embedder(name: str, max_length: int) -> OnnxModel:
    """The named encoder's graph, which gives features and no logits."""
    return export_model(_Embedder(load_encoder(name), 0, max_length), "onnx", "Use another one.")


def export_model(
    model: TorchModel, runtime: str, advice: str = "Use `runtime='torch'`."
) -> OnnxModel:
    """A copy of ``model`` on ``"onnx"`` or ``"int8"``. ``model`` is left on the CPU.

    Raises ``ValueError`` if it cannot be exported.
    """
    refusal = f"This {model.encoder.config.model_type} model cannot be exported to ONNX"
    if sum(parameter.numel() for parameter in model.parameters()) > _MAX_PARAMETERS:
        raise ValueError(f"{refusal}, whose files hold at most 2 GB. {advice}")
    # The tools report on every step, and the comparison with torch says all that matters.
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _export(model.cpu().eval(), runtime)
    except Exception as error:  # The three libraries' errors have no other base in common.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ValueError(f"{refusal} ({cause}). {advice}") from error
    finally:
        logging.disable(disabled)


def _export(model: TorchModel, runtime: str) -> OnnxModel:
    longest = max(model.max_length, min(model.positions, _LONGEST))
    graph = _trace(model)
    exact = OnnxModel(graph.SerializeToString(), model.reader, "onnx", longest)
    # A trace can keep a branch that suits only its example's shape.
    for lengths in [1], [2], [3, 3, 3], [model.max_length], [longest]:
        rows = model.reader.made_up(lengths)
        gap = distance(joined_outputs(exact, rows), joined_outputs(model, rows))
        if not gap < 10 * FLOAT32_TOLERANCE:
            raise ValueError(f"on {lengths[0]} tokens, its outputs are not those of torch")
    if runtime == "onnx":
        return exact
    rounded = OnnxModel(_quantise(graph), model.reader, runtime, longest)
    rows = exact.trial_rows()
    rounded.tolerance += distance(joined_outputs(rounded, rows), joined_outputs(exact, rows))
    return rounded


def _trace(model: TorchModel) -> onnx.ModelProto:
    with torch.no_grad(), parametrize.cached():
        # Normalised weights are worked out in this first pass, and enter the graph as constants.
        example = torch.tensor(model.reader.made_up([3, 3]))
        model(example)
        program = torch.onnx.export(
            model,
            (example,),
            input_names=[INPUT],
            output_names=OUTPUTS,
            dynamic_shapes=({0: "rows", 1: "tokens"},),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which name this machine's folders
    return program.model_proto


def _quantise(graph: onnx.ModelProto) -> bytes:
    # The quantiser transposes some weights, and would then trip over their recorded shapes.
    del graph.graph.value_info[:]
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "int8.onnx")
        # Weights of 7 bits, because sums of 8 overflow on processors without VNNI instructions.
        quantize_dynamic(graph, path, ["MatMul"], per_channel=True, reduce_range=True)
        return path.read_bytes()
