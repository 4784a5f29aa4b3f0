import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from huq_utils.models import SelectiveNet, choose_device, fine_tune, training
from huq_utils.models.checkpoint import Checkpoint
from huq_utils.models.devices import autocast, half_precision
from huq_utils.models.training import make_batches, rate_share

QUICK = {"epochs": 3, "learning_rate": 5e-3, "batch_size": 16, "device": "cpu", "progress": False}


def logits_after(model, comments, **options):
    fine_tune(model, *comments, **QUICK | options)
    return model.predict(comments[0]).logits


def test_it_learns_and_reports_each_epoch(tiny, comments):
    model, (texts, labels) = tiny(), comments

    def observe(epoch):
        return {"validation_accuracy": np.mean(model.predict(texts).logits.argmax(1) == labels)}

    history = fine_tune(model, *comments, observe=observe, **QUICK | {"epochs": 10})
    assert [epoch["epoch"] for epoch in history] == list(range(1, 11))
    assert history[-1]["loss"] < history[0]["loss"] / 2
    assert history[-1]["validation_accuracy"] > 0.9


def test_the_seed_decides_the_result(tiny, comments):
    first = logits_after(tiny(), comments)
    assert_array_equal(logits_after(tiny(), comments), first)
    assert not np.allclose(logits_after(tiny(), comments, seed=1), first)


@pytest.fixture(params=["float32", "float16"])
def precision(request, monkeypatch):
    """The second is the path of an older GPU, with its loss scaling, taken on the CPU."""
    if request.param == "float16":
        monkeypatch.setattr(training, "half_precision", lambda device: torch.float16)


def test_a_stopped_run_resumes_to_the_same_weights(
    tiny, comments, tmp_path, monkeypatch, precision
):
    expected = logits_after(tiny(), comments)
    path, save, saved_epochs = tmp_path / "state.safetensors", Checkpoint.save, []

    def save_and_stop_once(self, history, finished):
        save(self, history, finished=finished)
        saved_epochs.append(len(history))
        if len(history) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        logits_after(tiny(), comments, checkpoint=path)
    assert_array_equal(logits_after(tiny(), comments, checkpoint=path), expected)
    assert_array_equal(logits_after(tiny(), comments, checkpoint=path), expected)
    assert saved_epochs == [1, 2, 3]


def test_a_foreign_or_damaged_checkpoint_is_refused(tiny, comments, tmp_path):
    path = tmp_path / "state.safetensors"
    logits_after(tiny(), comments, checkpoint=path, epochs=1)
    with pytest.raises(ValueError, match="other settings"):
        logits_after(tiny(), comments, checkpoint=path, epochs=2)
    with pytest.raises(ValueError, match="other data"):
        logits_after(tiny(), (comments[0], 1 - comments[1]), checkpoint=path, epochs=1)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="damaged"):
        logits_after(tiny(), comments, checkpoint=path, epochs=1)


def test_class_weights_cancel_the_class_shares(tiny):
    rows = ["the"] * 80, np.repeat([0, 1], [70, 10])
    for weighted, share in [(False, 1 / 8), (True, 1 / 2)]:
        logits = logits_after(tiny(), rows, class_weights=weighted, batch_size=80, epochs=30)
        assert torch.tensor(logits[0]).softmax(0)[1].item() == pytest.approx(share, abs=0.07)


@pytest.mark.parametrize("frozen", [True, False])
def test_word_embeddings_can_be_frozen(tiny, comments, frozen):
    model = tiny()
    before = model.encoder.get_input_embeddings().weight.clone()
    logits_after(model, comments, freeze_word_embeddings=frozen, epochs=1)
    assert torch.equal(model.encoder.get_input_embeddings().weight, before) == frozen


@pytest.mark.parametrize("n_rows", [1, 33, 64, 5000])
@pytest.mark.parametrize("grouped", [True, False])
def test_an_epoch_holds_each_row_once(n_rows, grouped):
    rng = np.random.default_rng(0)
    batches = make_batches(rng.integers(3, 99, n_rows), 32, rng, group_by_length=grouped)
    assert sorted(np.concatenate(batches)) == list(range(n_rows))
    assert all(min(n_rows, 16) <= len(rows) <= 32 for rows in batches)


def test_grouping_by_length_leaves_little_padding():
    rng = np.random.default_rng(0)
    lengths = rng.integers(3, 99, 5000)
    padded = sum(len(rows) * lengths[rows].max() for rows in make_batches(lengths, 32, rng))
    assert padded < 1.05 * lengths.sum()


def test_the_rate_rises_for_a_tenth_and_then_falls():
    assert [rate_share(step, 20) for step in (0, 1, 2, 11, 19)] == [0.5, 1, 1, 0.5, 1 / 18]
    assert rate_share(0, 1) == 1


def test_a_loss_that_is_no_number_stops_the_training(tiny, comments):
    with pytest.raises(FloatingPointError, match="learning_rate"):
        fine_tune(tiny(), *comments, **QUICK | {"learning_rate": 1e30})


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_present_is_chosen(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device().type == expected
    with pytest.raises(ValueError, match="'gpu' is not available"):
        choose_device("gpu")


@pytest.mark.parametrize(("major", "expected"), [(7, torch.float16), (8, torch.bfloat16)])
def test_half_precision_suits_the_card(monkeypatch, major, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (major, 5))
    assert half_precision(torch.device("cuda")) == expected


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("asked", [True, False])
def test_a_cpu_trains_in_bfloat16_only_if_built_for_it(tiny, comments, monkeypatch, native, asked):
    features = {"avx512_bf16": native}
    monkeypatch.setattr("huq_utils.models.devices._CPU", features)
    model, seen = tiny(), set()
    model.head.output.register_forward_hook(lambda layer, inputs, logits: seen.add(logits.dtype))
    (epoch,) = fine_tune(model, *comments, **QUICK | {"epochs": 1, "mixed_precision": asked})
    expected = (
        "bfloat16" if native and asked and torch.backends.mkldnn.is_available() else "float32"
    )
    assert epoch["precision"] == expected
    assert seen == {getattr(torch, expected)}
    assert model.predict(comments[0]).logits.dtype == np.float32


def test_autocast_keeps_no_copies_of_weights():
    """Up to PyTorch 2.9, such a copy gives spectral normalisation a wrong gradient on CUDA."""
    with autocast(torch.device("cpu"), torch.bfloat16):
        assert torch.is_autocast_enabled("cpu")
        assert not torch.is_autocast_cache_enabled()


def test_training_in_float32_does_not_call_autocast(tiny, comments, monkeypatch):
    """PyTorch 2.4 has none for MPS, and raises even if it is disabled."""
    model = tiny()
    monkeypatch.delattr(torch, "autocast")
    (epoch,) = fine_tune(model, *comments, **QUICK | {"epochs": 1, "mixed_precision": False})
    assert epoch["precision"] == "float32"


def test_predict_gives_the_plain_forward_pass(tiny, comments):
    model, texts = tiny().eval(), comments[0][:8]
    plain = model(model.tokenize(texts)[0])["features"].detach().numpy()
    np.testing.assert_allclose(model.predict(texts).features, plain, atol=1e-6)


def test_selective_loss_worked_on_paper(tiny, monkeypatch):
    model = tiny(SelectiveNet, coverage=0.9)
    outputs = {
        "logits": torch.tensor([[0.5, 0.5], [0.25, 0.75]]).log(),
        "auxiliary": torch.zeros(2, 2),
        "selector": torch.tensor([1.0, 0.5]),
    }
    monkeypatch.setattr(model, "forward", lambda tokens: outputs)
    risk = (np.log(2) + 0.5 * np.log(4)) / 1.5
    expected = 0.5 * (risk + 32 * (0.9 - 0.75) ** 2) + 0.5 * np.log(2)
    assert model.loss([], torch.tensor([0, 0]), torch.ones(2)).item() == pytest.approx(expected)


def test_selective_net_keeps_more_rows_for_a_higher_coverage(tiny, comments):
    kept = []
    for coverage in (0.5, 0.95):
        model = tiny(SelectiveNet, coverage=coverage)
        logits_after(model, comments, epochs=10, learning_rate=2e-2)
        kept.append(model.predict(comments[0]).selector.mean())
    assert kept[0] + 0.1 < kept[1]
