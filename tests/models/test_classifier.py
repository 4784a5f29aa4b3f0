import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose, assert_array_equal
from tokenizers.normalizers import BertNormalizer
from torch.utils._python_dispatch import TorchDispatchMode

from huq_utils import models
from huq_utils.models import (
    ModelUnavailableError,
    TextClassifier,
    load_encoder,
    model_digest,
    save_model,
)
from huq_utils.models.tokens import MAX_WINDOWS

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "pad_token_id": 0}


def saved_encoder(folder, model_type, texts):
    """A folder as a user would have it, with weights large enough for layers to matter."""
    tokenizer = load_encoder("tiny", texts=texts).tokenizer
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=len(tokenizer), intermediate_size=32, initializer_range=0.3, **SMALL
    )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("model_type", ["bert", "electra", "roberta", "distilbert", "albert"])
def test_the_first_token_state_is_that_of_the_untouched_encoder(tmp_path, comments, model_type):
    texts = comments[0][:8]
    folder = saved_encoder(tmp_path, model_type, texts)
    stock = load_encoder(folder)
    batch = stock.tokenizer(texts, padding=True, return_tensors="pt")
    expected = stock.network.eval()(batch["input_ids"], batch["attention_mask"]).last_hidden_state
    model = TextClassifier(load_encoder(folder), 3).eval()
    torch.testing.assert_close(model.first_token_state(model.tokenize(texts)[0]), expected[:, 0])
    assert model.predict(texts).logits.shape == (8, 3)


@pytest.mark.parametrize("model_type", ["bert", "electra"])
def test_the_heads_are_those_of_transformers(tmp_path, comments, model_type):
    texts = comments[0][:8]
    folder = saved_encoder(tmp_path, model_type, texts)
    stock = transformers.AutoModelForSequenceClassification.from_pretrained(folder).eval()
    model = TextClassifier(load_encoder(folder), 2, spectral_norm=False)
    if model_type == "electra":
        model.head.dense, model.head.output = stock.classifier.dense, stock.classifier.out_proj
    else:
        model.head.output = stock.classifier  # the pretrained pooler should be in place already
    batch = model.tokenizer(texts, padding=True, return_tensors="pt")
    expected = stock(batch["input_ids"], batch["attention_mask"]).logits.detach()
    assert_allclose(model.predict(texts).logits, expected, atol=1e-5)


def test_features_are_the_input_of_the_last_layer(tiny, comments):
    model = tiny()
    outputs = model.predict(comments[0])
    logits = model.head.output(torch.tensor(outputs.features)).detach()
    assert_allclose(outputs.logits, logits, atol=1e-6)


@pytest.mark.parametrize("spectral_norm", [True, False])
def test_spectral_norm_sets_the_largest_singular_value_to_one(tiny, spectral_norm):
    weight = tiny(spectral_norm=spectral_norm).head.dense.weight
    assert (abs(torch.linalg.matrix_norm(weight, 2).item() - 1) < 0.05) == spectral_norm


def test_spectral_norm_asks_for_no_operation_that_apples_gpus_lack(tiny, comments):
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            used.add(func.overloadpacket)
            return func(*args, **kwargs or {})

    model, used = tiny().train(), set()
    with Recorder():
        model.loss(
            model.tokenize(comments[0][:2])[0], torch.tensor([0, 1]), torch.ones(2)
        ).backward()
    assert torch.ops.aten.dot in used
    assert torch.ops.aten.vdot not in used


def test_padding_and_batch_size_change_only_rounding(tiny, comments):
    model, texts = tiny(), comments[0][:20]
    alone = np.vstack([model.predict([text]).features for text in texts])
    assert_allclose(model.predict(texts, batch_size=7).features, alone, atol=1e-5)


def test_empty_and_long_texts_are_scored_and_long_ones_flagged(tiny):
    model = tiny(max_length=6)
    assert model.tokenizer.model_max_length > 1e20
    outputs = model.predict(["", "the " * 4, "the " * 5, "the " * 5000])
    assert outputs.truncated.tolist() == [False, False, True, True]
    assert np.isfinite(outputs.logits).all()
    assert_allclose(outputs.features[1], outputs.features[3], atol=1e-6)


def test_windows_overlap_and_leave_out_no_word():
    words = [f"w{number}" for number in range(21)]
    model = TextClassifier(load_encoder("tiny", texts=words), 2, max_length=10)
    outputs, numbers = model.predict_windows(["w3", " ".join(words), "", "w1 " * 8 + "? " * 6])
    assert numbers.tolist() == [0, 1, 1, 1, 1, 2, 3, 3]
    assert not outputs.truncated.any()
    assert outputs.unreadable.tolist() == [False] * 7 + [True]
    pieces = ["w3", *(" ".join(words[start : start + 8]) for start in (0, 6, 12, 18)), ""]
    for row, piece in enumerate(pieces):
        assert_allclose(outputs.features[row], model.predict([piece]).features[0], atol=1e-5)


def test_a_text_of_too_many_windows_stays_truncated(tiny):
    longest = 8 + 6 * (MAX_WINDOWS - 1)
    outputs, numbers = tiny(max_length=10).predict_windows(["a " * longest, "a " * (longest + 1)])
    assert numbers.tolist() == [0] * MAX_WINDOWS + [1] * MAX_WINDOWS
    assert_array_equal(outputs.truncated, numbers == 1)


def test_a_tiny_model_saves_no_word(tmp_path, load_saved):
    texts = ["Zebediah lives at Quixotic Lane", "call 5550123456", "Спасибо"]
    model = TextClassifier(load_encoder("tiny", texts=texts), 2)
    save_model(model, tmp_path)
    saved = b"".join(path.read_bytes() for path in tmp_path.iterdir()).lower()
    for word in ("zebediah", "quixotic", "5550123456", "спасибо"):
        assert word.encode() not in saved
    loaded = load_saved(tmp_path)
    assert loaded.tokenize(texts)[0] == model.tokenizer(texts)["input_ids"]
    assert loaded.unreadable([*texts, "other words"]).tolist() == [False] * 3 + [True]
    assert_array_equal(loaded.predict(texts).logits, model.predict(texts).logits)
    assert load_saved(tmp_path, max_length=4).predict(texts).truncated.tolist() == [1, 0, 0]


def test_dropout_samples_vary_follow_the_seed_and_change_nothing(tiny, comments):
    model, texts = tiny(), comments[0][:5]
    before = {name: value.clone() for name, value in model.state_dict().items()}
    samples = model.sample(texts, 3, seed=1)
    assert samples.shape == (5, 3, 2)
    assert (samples[:, 0] != samples[:, 1]).all()
    assert_array_equal(model.sample(texts, 3, seed=1), samples)
    assert (model.sample(texts, 3, seed=2) != samples).all()
    torch.testing.assert_close(dict(model.state_dict()), before, rtol=0, atol=0)
    assert not any(layer.training for layer in model.modules())


def test_a_folders_digest_follows_its_contents(tmp_path):
    digests = []
    for folder, weights in [("a", b"old"), ("b", b"old"), ("b", b"new")]:
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "model.safetensors").write_bytes(weights)
        digests.append(model_digest(str(tmp_path / folder)))
    assert digests[0] == digests[1] != digests[2]


def test_bad_input_is_named(tiny):
    with pytest.raises(ValueError, match="max_length is 600; this encoder takes 3 to 512"):
        tiny(max_length=600)
    with pytest.raises(ValueError, match="row 1 is nan"):
        tiny().predict(["fine", float("nan")])
    with pytest.raises(ValueError, match="a list of at least one text"):
        tiny().predict("one text")


def test_a_folder_with_no_model_is_named(tmp_path):
    with pytest.raises(ModelUnavailableError, match="needs no download"):
        load_encoder(str(tmp_path))


def test_attention_dropout_can_be_turned_off(tmp_path, comments):
    folder = saved_encoder(tmp_path, "bert", comments[0])
    for keep, rate in [(True, 0.1), (False, 0)]:
        layer = load_encoder(folder, attention_dropout=keep).network.encoder.layer[0]
        assert layer.attention.self.dropout.p == rate


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
def test_both_matrix_libraries_give_the_same_outputs(tiny, comments, monkeypatch):
    model, features = tiny(), []
    for prefer in (False, True):
        monkeypatch.setattr("huq_utils.models.devices._PREFER_ONEDNN", prefer)
        features.append(model.predict(comments[0]).features)
    assert_allclose(*features, atol=1e-5)


def test_texts_of_like_length_share_a_batch_and_a_lone_one_is_not_filled():
    texts = ["word " * n_words for n_words in (20, 1, 19, 2)]
    model, shapes = TextClassifier(load_encoder("tiny", texts=texts), 2), []
    embeddings = model.encoder.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    model.predict(texts, batch_size=2)
    model.predict_windows(texts[1:2])
    assert shapes == [(2, 4), (2, 22), (1, 3)]


def test_padding_stays_within_the_encoders_positions(tmp_path):
    texts = ["word " * 600]
    encoder = load_encoder(saved_encoder(tmp_path, "roberta", texts))
    assert TextClassifier(encoder, 2, max_length=511).predict(texts).truncated.all()


@pytest.mark.parametrize(
    ("text", "unreadable"),
    [
        ("thanks for that", False),
        ("", False),
        (" \n", False),
        ("thanks 🥰", False),
        ("thanks for that thanks for that " + "🥰 " * 40, False),  # all past the cut
        ("🤬🤬🖕", True),
        ("thanks 🤬 🤬", True),  # most of the tokens
        ("thanks for ขอบคุณมากสำหรับความช่วยเหลือ", True),  # most of the characters
        ("\u200b\ufffd", True),  # the tokenizer drops both
    ],
)
def test_a_text_that_is_mostly_unknown_tokens_is_unreadable(text, unreadable):
    encoder = load_encoder("tiny", texts=["thanks for that"])
    encoder.tokenizer.name_or_path = "pretrained"
    encoder.tokenizer.backend_tokenizer.normalizer = BertNormalizer()
    model = TextClassifier(encoder, 2, max_length=8)
    assert model.unreadable(["that", text]).tolist() == [False, unreadable]
    assert model.predict([text, "that"]).unreadable.tolist() == [unreadable, False]


def test_a_text_with_no_token_at_all_is_scored():
    encoder = load_encoder("tiny", texts=["word"])
    encoder.tokenizer.name_or_path = "pretrained"
    encoder.tokenizer.backend_tokenizer.normalizer = BertNormalizer()
    encoder.tokenizer.backend_tokenizer.post_processor = None
    outputs = TextClassifier(encoder, 2).predict(["", "\u200b", "word"], batch_size=None)
    assert np.isfinite(outputs.logits).all()
    assert outputs.unreadable.tolist() == [False, True, False]


def test_every_public_name_is_found():
    assert [name for name in models.__all__ if not hasattr(models, name)] == []
    assert not hasattr(models, "torch")
