"""Getting a pretrained encoder with its tokenizer, or a tiny one that needs no download."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from safetensors import SafetensorError
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers.models.auto import modeling_auto

from huq_utils.models.extras import ModelUnavailableError
from huq_utils.models.tokens import split_words, word_hash

TINY = "tiny"
_TINY_VOCABULARY = 4000
# Fused attention gains little on short texts, and on a CPU in bfloat16 its backward pass takes
# as long as all the linear layers.
_BUILD_OPTIONS = {"attn_implementation": "eager", "trust_remote_code": False}
# These change how a forward pass is run and returned, and not what it computes.
_PLAIN_FORWARD = {"return_dict": True, "torchscript": False, "chunk_size_feed_forward": 0}


class Encoder(NamedTuple):
    network: Any
    tokenizer: Any
    revision: str | None


def load_encoder(
    name: str,
    *,
    texts: Sequence[str] = (),
    attention_dropout: bool = True,
    seed: int = 0,
    with_head: bool = False,
) -> Encoder:
    """Load a Hugging Face encoder by name or folder, in float32.

    ``"tiny"`` builds an untrained two-layer BERT whose vocabulary is the words of ``texts``;
    a classifier made from it saves only their hashes.
    ``seed`` fixes any weights that are not pretrained, and ``with_head`` keeps a fine-tuned
    model's classification head. Raises ``ModelUnavailableError``, and ``ValueError`` for what
    is no BERT-like text encoder or has no tokenizer.
    """
    torch.manual_seed(seed)
    if name == TINY:
        tokenizer = _word_tokenizer(texts)
        config = transformers.BertConfig(
            vocab_size=len(tokenizer),
            hidden_size=32,
            num_hidden_layers=2,
            num_attention_heads=2,
            intermediate_size=64,
            attn_implementation="eager",
        )
        _set_attention_dropout(config, attention_dropout)
        return Encoder(transformers.BertModel(config), tokenizer, None)
    config, tokenizer = load_parts(name)
    _set_attention_dropout(config, attention_dropout)
    with _loading(name):
        network, report = auto_class(with_head).from_pretrained(
            name, config=config, output_loading_info=True, **_BUILD_OPTIONS
        )
    if with_head and (missing := sorted(report["missing_keys"])):
        raise ValueError(
            f"{name!r} is described as a finished classifier, but its weights lack {missing[0]}, "
            "which would be left random. Use `retrain=True`, which fits a new head."
        )
    # Weights that are mapped from a file may be misaligned, and then round unlike a saved copy's.
    for parameter in network.parameters():
        parameter.data = parameter.data.to(torch.float32, copy=True)
    return Encoder(network.float(), tokenizer, _revision(name))


def load_parts(name: str) -> tuple[Any, Any]:
    """The config and the tokenizer of a text encoder, which are small beside its weights."""
    config = load_config(name)
    if kind := _other_kind(config):
        raise ValueError(
            f"{name!r} is a {config.model_type} model, not a BERT-like text encoder: {kind}. "
            "Use an encoder, such as BERT, RoBERTa, DeBERTa or MiniLM. Or save its scores in a "
            "column, and fit with `scores=`, `texts=` and `combine=True`."
        )
    with _loading(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # Where the files are missing, transformers makes up a tokenizer of special tokens alone.
    words = tokenizer.get_vocab().keys() - set(tokenizer.all_special_tokens)
    if not any(word.lstrip("▁").isalnum() for word in words):
        raise ValueError(
            f"{name!r} has no tokenizer files, so every word would be unknown. "
            "Save its tokenizer beside it, with tokenizer.save_pretrained(folder)."
        )
    if tokenizer.vocab_size > getattr(config, "vocab_size", tokenizer.vocab_size):
        raise ValueError(
            f"the tokenizer of {name!r} is another model's: it has {tokenizer.vocab_size} "
            f"tokens, and the network {config.vocab_size}"
        )
    if tokenizer.pad_token_id is None:
        raise ValueError(f"the tokenizer of {name!r} has no padding token, which batches need")
    tokenizer.truncation_side = "right"
    return config, tokenizer


def load_config(name: str) -> Any:
    with _loading(name):
        return transformers.AutoConfig.from_pretrained(
            name, trust_remote_code=False, **_PLAIN_FORWARD
        )


def model_digest(name: str) -> str:
    """What changes whenever the named model does, for the key of a cache.

    It is a hash of a local folder's files, or the commit of a Hugging Face model. That is the
    commit which ``load_encoder`` would load: offline, the cached one.
    Raises ``ModelUnavailableError``.
    """
    if name == TINY:
        return TINY
    if not Path(name).is_dir():
        with _loading(name):
            return Path(transformers.utils.cached_file(name, "config.json")).parent.name
    digest = hashlib.sha256()
    # transformers reads no subfolder, and these often hold large checkpoints.
    for path in sorted(Path(name).iterdir()):
        if path.is_file() and not path.name.startswith("."):
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def auto_class(with_head: bool) -> Any:
    return transformers.AutoModelForSequenceClassification if with_head else transformers.AutoModel


def empty_network(config: Any, with_head: bool) -> Any:
    """The network that ``config`` describes, untrained."""
    return auto_class(with_head).from_config(config, **_BUILD_OPTIONS)


def _other_kind(config: Any) -> str | None:
    """Why one token's state cannot stand for a text in this model, if it cannot."""
    if config.is_encoder_decoder:
        return "it has a decoder too"
    # BERT and its kin can be made into decoders, so they are in both lists. XLNet reads both ways.
    decoders = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.keys() - {"xlnet"}
    decoders -= modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES.keys()
    if getattr(config, "is_decoder", False) or (
        config.model_type in decoders and not getattr(config, "use_bidirectional_attention", False)
    ):
        return "it is a causal decoder, whose first token sees nothing of the text"
    if not hasattr(config, "hidden_size") or hasattr(config, "image_size"):
        return "it takes other inputs than text"
    return None


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        if "tiktoken" in str(error).lower():  # transformers' last try, which it reports alone
            raise ModelUnavailableError(
                f"Could not read the SentencePiece tokenizer of {name!r}. It needs: pip install "
                "sentencepiece protobuf. If both are installed, its .model file is damaged."
            ) from error
        raise ModelUnavailableError(
            f"Could not load the model {name!r}. Give a Hugging Face name, a folder that holds "
            f"a model, or {TINY!r}, which needs no download. The cause: {error}"
        ) from error


def _set_attention_dropout(config: Any, keep: bool) -> None:
    for spelling in ("attention_probs_dropout_prob", "attention_dropout"):
        if not keep and hasattr(config, spelling):
            setattr(config, spelling, 0.0)


def _revision(name: str) -> str | None:
    if Path(name).is_dir():
        return None
    # The hub's cache keeps each revision in a folder named after its commit.
    config_file = transformers.utils.cached_file(name, "config.json", local_files_only=True)
    return Path(config_file).parent.name


def _word_tokenizer(texts: Sequence[str]) -> Any:
    counts = Counter(word for text in texts for word in split_words(text))
    # Words that share a hash are one word to the model, named after the commonest.
    by_hash: dict[str, str] = {}
    for word, _ in counts.most_common(_TINY_VOCABULARY):
        by_hash.setdefault(word_hash(word), word)
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    words = [*special, *by_hash.values()]
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(special)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="[PAD]", unk_token="[UNK]", name_or_path=TINY
    )
