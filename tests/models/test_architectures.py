"""Small, untrained copies of the most used architectures, as folders that a user could have."""

import io
import json
import string
from functools import partial

import numpy as np
import pytest
import sentencepiece
import torch
import transformers
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from huq_utils import SelectiveClassifier
from huq_utils.models import (
    FinishedClassifier,
    TextClassifier,
    check_model,
    fine_tune,
    load_encoder,
    read_head,
    save_model,
    training,
)
from huq_utils.models.saving import convert_model

pytestmark = pytest.mark.filterwarnings("ignore:The classifier")

POSITIONS = 40
# The longest text that each takes, in tokens. XLNet has no limit.
LIMITS = {
    "albert": 40,
    "bert": 40,
    "camembert": 38,
    "deberta": 40,
    "deberta-v2": 40,
    "distilbert": 40,
    "electra": 40,
    "modernbert": 40,
    "mpnet": 38,
    "roberta": 38,
    "xlm-roberta": 38,
    "xlnet": None,
}
SPECIAL = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}
VOCABULARY = [*SPECIAL.values(), "▁", *(f"▁{letter}" for letter in string.ascii_lowercase)]
TEXTS = [" ".join(words) for words in np.random.default_rng(0).choice(list("abcdefgh"), (60, 5))]
TEXTS = [text + " z" * (row % 4) for row, text in enumerate(TEXTS)]
LABELS = ["toxic", "clean"] * 30
LONG = "a b c " * 30
MULTI_LABEL = {
    "problem_type": "multi_label_classification",
    "id2label": {0: "insult", 1: "toxic", 2: "threat"},
}


def letter_tokenizer(kind):
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in VOCABULARY], unk_id=3))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.post_processor = processors.TemplateProcessing(
        single="$A </s> <s>:2" if kind == "xlnet" else "<s> $A </s>",
        special_tokens=[("<s>", 0), ("</s>", 2)],
    )
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **SPECIAL)


def small_config(kind, **changes):
    if kind == "modernbert" and kind not in transformers.CONFIG_MAPPING:
        pytest.skip("ModernBERT came with transformers 4.48")
    options = {"vocab_size": len(VOCABULARY), "pad_token_id": 1, "initializer_range": 0.3}
    options |= {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    if kind == "xlnet":
        options |= {"d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 16}
    else:
        options |= {"max_position_embeddings": POSITIONS, "intermediate_size": 16}
    options["id2label"] = {0: "clean", 1: "toxic"}
    return transformers.AutoConfig.for_model(kind, **options | changes)


@pytest.fixture
def folder(tmp_path):
    def save(kind, *, head=False, weights=True, tokenizer=True, **changes):
        path, config = tmp_path / "model", small_config(kind, **changes)
        auto = transformers.AutoModelForSequenceClassification if head else transformers.AutoModel
        if weights:
            torch.manual_seed(0)
            auto.from_config(config).save_pretrained(path)
        else:
            config.architectures = ["AnyForSequenceClassification" if head else "AnyModel"]
            config.save_pretrained(path)
        if tokenizer:
            letter_tokenizer(kind).save_pretrained(path)
        return str(path)

    return save


def own_logits(name, texts, max_length=32):
    """What transformers gives for each text alone, with no padding."""
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    options = {"truncation": True, "max_length": max_length, "return_tensors": "pt"}
    options["return_token_type_ids"] = model.config.model_type == "xlnet"
    with torch.no_grad():
        return torch.cat([model(**tokenizer(text, **options)).logits for text in texts])


@pytest.mark.parametrize("head", [False, True], ids=["encoder", "finished"])
@pytest.mark.parametrize("kind", LIMITS)
def test_from_fit_through_save_and_load_to_predict(folder, tmp_path, kind, head):
    longest = LIMITS[kind] or 62
    name, texts = folder(kind, head=head), [*TEXTS[:6], "", LONG, "🤬🤬🖕"]
    classifier = SelectiveClassifier(
        name, epochs=1, max_length=longest, device="cpu", progress=False
    ).fit(TEXTS, LABELS)
    found = classifier.predict(texts)
    assert found["p_toxic"].is_unique
    assert found["flag"].tolist() == [""] * 6 + ["empty", "", "unreadable"]
    assert len(classifier.fitted_.source.network.predict_windows([LONG])[1]) > 1

    classifier.save(tmp_path / "saved")
    loaded = SelectiveClassifier.load(tmp_path / "saved", device="cpu")
    assert_frame_equal(loaded.predict(texts), found)
    assert loaded.fitted_.source.network.unreadable(texts).tolist() == [False] * 8 + [True]
    if head:
        logits = loaded.fitted_.source.network.predict(texts).logits
        assert_allclose(logits, own_logits(name, texts, longest), atol=1e-4)


@pytest.mark.parametrize("kind", [kind for kind in LIMITS if LIMITS[kind]])
def test_one_token_too_many_is_refused_without_the_weights(folder, kind):
    with pytest.raises(ValueError, match=f"this encoder takes 3 to {LIMITS[kind]}$"):
        check_model(folder(kind, weights=False), max_length=LIMITS[kind] + 1)


@pytest.mark.parametrize("kind", LIMITS)
def test_a_folder_without_tokenizer_files_is_refused(folder, kind):
    # Older releases of transformers fail to load a tokenizer, where newer ones make one up.
    with pytest.raises((ValueError, OSError), match="tokenizer"):
        load_encoder(folder(kind, tokenizer=False))


@pytest.mark.parametrize("head", [False, True])
@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        ("gpt2", {}, "causal decoder"),
        ("llama", {}, "causal decoder"),
        ("qwen2", {}, "causal decoder"),
        ("bert", {"is_decoder": True}, "causal decoder"),
        ("t5", {}, "has a decoder too"),
        ("vit", {}, "other inputs than text"),
        ("bert", {"vocab_size": 20}, "another model's"),
    ],
)
def test_what_cannot_work_is_refused_without_the_weights(folder, kind, changes, cause, head):
    name = folder(kind, head=head, weights=False, **changes)
    with pytest.raises(ValueError, match=cause):
        check_model(name, max_length=32, with_head=head)
    with pytest.raises(ValueError, match=cause) as refusal:
        load_encoder(name, with_head=head)
    if "decoder" in cause:
        assert str(refusal.value).endswith("`scores=`, `texts=` and `combine=True`.")


def test_a_slow_tokenizer_is_refused_up_front_but_serves_where_nothing_is_saved(folder, tmp_path):
    name = folder("roberta", tokenizer=False)
    (tmp_path / "words").write_text("a 1\nb 1\n")
    (tmp_path / "merges").write_text("")
    slow = transformers.BertweetTokenizer(str(tmp_path / "words"), str(tmp_path / "merges"))
    slow.save_pretrained(name)
    with pytest.raises(ValueError, match="only a slow tokenizer"):
        check_model(name, max_length=32)
    outputs = TextClassifier(load_encoder(name), 2, max_length=32).predict(["a b x", "x y a"])
    assert outputs.unreadable.tolist() == [False, True]


@pytest.mark.parametrize("head", [False, True])
@pytest.mark.parametrize("setting", [{"return_dict": False}, {"chunk_size_feed_forward": 7}])
def test_a_config_that_changes_only_how_the_network_is_run(folder, tmp_path, setting, head):
    def logits():
        kind = FinishedClassifier if head else partial(TextClassifier, n_classes=2)
        return kind(load_encoder(name, with_head=head), max_length=32).predict(TEXTS[:4]).logits

    name, config = folder("bert", head=head), tmp_path / "model" / "config.json"
    expected = logits()
    config.write_text(json.dumps(json.loads(config.read_text()) | setting))
    assert_allclose(logits(), expected)


def test_a_tokenizer_that_is_only_a_sentencepiece_file_as_in_deberta_v3(folder, tmp_path):
    name, pieces = folder("deberta-v2", tokenizer=False, vocab_size=40), io.BytesIO()
    special = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "pad_piece": "[PAD]"}
    special |= {"bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS), model_writer=pieces, vocab_size=20, minloglevel=2, **special
    )
    (tmp_path / "model" / "spm.model").write_bytes(pieces.getvalue())
    model = TextClassifier(load_encoder(name), 2, max_length=32)
    assert model.predict(["a b c", "🤬🤬🖕xyx"]).unreadable.tolist() == [False, True]

    # transformers fails in the same way where the two packages are missing.
    (tmp_path / "model" / "spm.model").write_bytes(b"not a model")
    with pytest.raises(OSError, match="pip install sentencepiece protobuf") as refusal:
        load_encoder(name)
    assert "tiktoken" not in str(refusal.value)


@pytest.mark.parametrize(
    ("kind", "head"), [("deberta-v2", False), ("xlnet", False), ("xlm-roberta", True)]
)
def test_an_exported_graph_gives_torchs_outputs(folder, kind, head):
    encoder = load_encoder(folder(kind, head=head, **MULTI_LABEL), with_head=head)
    build = partial(FinishedClassifier, output=1) if head else partial(TextClassifier, n_classes=2)
    model, texts = build(encoder, max_length=32), [*TEXTS[:4], "", LONG]
    ours, _ = convert_model(model, "onnx").predict_windows(texts)
    theirs, _ = model.predict_windows(texts)
    assert_allclose(ours.logits, theirs.logits, atol=1e-4)
    assert_allclose(ours.features, theirs.features, atol=1e-4)


def test_a_head_with_no_weights_of_its_own_is_refused(folder):
    with pytest.raises(ValueError, match=r"lack classifier\.bias"):
        load_encoder(folder("bert"), with_head=True)


def test_the_head_is_read_from_the_config_alone(folder):
    def read(**changes):
        return read_head(folder("bert", weights=False, tokenizer=False, **changes))

    assert read() is None
    assert read(head=True) == (["clean", "toxic"], False)
    assert read(head=True, **MULTI_LABEL) == (["insult", "toxic", "threat"], True)
    assert read(head=True, id2label={0: "toxic"}) == (["toxic"], True)
    with pytest.raises(ValueError, match="regression head"):
        read(head=True, id2label={0: "stars"}, problem_type="regression")


@pytest.mark.parametrize(("head", "output"), [(MULTI_LABEL, 1), ({"id2label": {0: "toxic"}}, 0)])
def test_one_output_of_a_multi_label_head_becomes_two_classes(
    folder, tmp_path, head, output, load_saved
):
    name = folder("xlm-roberta", head=True, **head)
    model = FinishedClassifier(load_encoder(name, with_head=True), max_length=32, output=output)
    save_model(model, tmp_path)
    loaded = load_saved(tmp_path)
    assert loaded.n_classes == 2
    outputs, own = loaded.predict(TEXTS[:8]), own_logits(name, TEXTS[:8])
    toxic = torch.tensor(outputs.logits).softmax(1)[:, 1]
    assert_allclose(toxic, own.sigmoid()[:, output], atol=1e-5)
    from_features = loaded.encoder.classifier.out_proj(torch.tensor(outputs.features))
    assert_allclose(from_features.detach(), own, atol=1e-5)


@pytest.mark.parametrize(("head", "output"), [(MULTI_LABEL, None), (MULTI_LABEL, 3), ({}, 0)])
def test_an_output_is_named_for_a_multi_label_head_and_no_other(folder, head, output):
    encoder = load_encoder(folder("bert", head=True, **head), with_head=True)
    with pytest.raises(ValueError, match="multi-label"):
        FinishedClassifier(encoder, max_length=32, output=output)


def test_xlnet_is_read_at_its_classification_token(folder):
    name = folder("xlnet")
    stock, model = load_encoder(name), TextClassifier(load_encoder(name), 2).eval()
    states = model.first_token_state(model.tokenize(TEXTS[:4])[0])
    for text, state in zip(TEXTS[:4], states, strict=True):
        alone = stock.tokenizer(text, return_token_type_ids=True, return_tensors="pt")
        assert alone["input_ids"][0, -1] == stock.tokenizer.cls_token_id
        expected = stock.network(**alone).last_hidden_state[0, -1]
        torch.testing.assert_close(state, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("unigram", [True, False])
def test_a_network_saved_without_its_unknown_token_still_finds_it(
    folder, tmp_path, unigram, load_saved
):
    encoder = load_encoder(folder("bert") if unigram else "tiny", texts=TEXTS)
    save_model(TextClassifier(encoder, 2, max_length=32), tmp_path)
    network = json.loads((tmp_path / "network.json").read_text())
    del network["unk_token"], network["output"]
    (tmp_path / "network.json").write_text(json.dumps(network))
    assert load_saved(tmp_path).unreadable(["a b", "🥰🥰🎉"]).tolist() == [False, True]


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("kind", LIMITS)
def test_each_trains_where_the_device_offers_16_bits(folder, monkeypatch, kind, half):
    monkeypatch.setattr(training, "half_precision", lambda device: half)
    model = TextClassifier(load_encoder(folder(kind)), 2, max_length=16)
    labels = [label == LABELS[0] for label in LABELS[:8]]
    (epoch,) = fine_tune(model, TEXTS[:8], labels, epochs=1, device="cpu", progress=False)
    assert 0 < epoch["loss"] < 5
