"""What only a real CUDA card can show."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from huq_utils.models import SelectiveNet, fine_tune, training
from huq_utils.models.devices import autocast
from huq_utils.models.saving import save_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")

QUICK = {"epochs": 10, "learning_rate": 5e-3, "batch_size": 16, "progress": False}


@pytest.fixture(params=["float32", "float16", "bfloat16"])
def precision(request, monkeypatch):
    """Each card's format, whichever card this is."""
    half = None if request.param == "float32" else getattr(torch, request.param)
    if half == torch.bfloat16 and not torch.cuda.is_bf16_supported():
        pytest.skip("this card has no bfloat16")
    monkeypatch.setattr(training, "half_precision", lambda device: half)
    return request.param


def test_it_learns(tiny, comments, precision):
    model = tiny()
    last = fine_tune(model, *comments, **QUICK)[-1]
    assert next(model.parameters()).is_cuda
    assert last["precision"] == precision
    assert (model.predict(comments[0]).logits.argmax(axis=1) == comments[1]).mean() > 0.9


def test_selective_net_keeps_more_rows_for_a_higher_coverage(tiny, comments, precision):
    kept = []
    for coverage in (0.5, 0.95):
        model = tiny(SelectiveNet, coverage=coverage)
        fine_tune(model, *comments, **QUICK | {"learning_rate": 2e-2})
        kept.append(model.predict(comments[0]).selector.mean())
    assert kept[0] + 0.1 < kept[1]


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_the_normalised_layer_gets_its_float32_gradient(tiny, comments, half):
    gradients, device = [], torch.device("cuda")
    for precision in (None, half):
        model = tiny().to(device).eval()
        labels, weights = torch.tensor(comments[1], device=device), torch.ones(2, device=device)
        with autocast(device, precision):
            loss = model.loss(model.tokenize(comments[0])[0], labels, weights)
        loss.backward()
        (weight,) = [p for name, p in model.head.named_parameters() if "orig" in name]
        gradients.append(weight.grad)
    assert (gradients[1] - gradients[0]).norm() < 0.1 * gradients[0].norm()


def test_a_stopped_run_resumes(tiny, comments, precision, tmp_path):
    def stop(epoch):
        if epoch["epoch"] == 2:
            raise KeyboardInterrupt

    options = QUICK | {"epochs": 4, "checkpoint": tmp_path / "state.safetensors"}
    unbroken = fine_tune(tiny(), *comments, **options | {"checkpoint": None})
    with pytest.raises(KeyboardInterrupt):
        fine_tune(tiny(), *comments, **options, after_epoch=stop)
    resumed = fine_tune(tiny(), *comments, **options)
    assert_allclose(*([epoch["loss"] for epoch in run] for run in (resumed, unbroken)), rtol=0.01)


def test_a_model_trained_there_gives_the_same_outputs_on_a_cpu(
    tiny, comments, tmp_path, load_saved
):
    model = tiny()
    fine_tune(model, *comments, **QUICK)
    save_model(model, tmp_path)
    on_gpu, on_cpu = (each.predict(comments[0]) for each in (model, load_saved(tmp_path)))
    assert on_gpu.logits.dtype == np.float32
    assert_allclose(on_gpu.logits, on_cpu.logits, atol=1e-4)
    assert_allclose(on_gpu.features, on_cpu.features, atol=1e-4)
