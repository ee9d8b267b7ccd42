"""Writes a model as a GGUF file, for llama.cpp.

Its own converter knows tokenizers by a list of hashes, and so refuses every newly trained one.
"""

import json
from pathlib import Path

import gguf
import torch
from torch import Tensor

from crawlmill.errors import UserError
from trainer.config.model import ModelConfig
from trainer.model.positions import frequencies
from trainer.pretrained.weights import Weights, public_name
from trainer.tokenizer.bpe import SPLIT
from trainer.tokenizer.codec import Tokenizer


def write_gguf(source: Weights, tokenizer: Tokenizer, path: Path, dtype: str) -> None:
    model = source.origin.model
    kind = gguf.MODEL_ARCH.QWEN3 if model.qk_norm else gguf.MODEL_ARCH.LLAMA
    if model.qk_norm and model.rope_scaling:
        raise UserError("llama.cpp has no model with both QK-norm and Llama 3's RoPE scaling")
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[kind], use_temp_file=True)
    _add_shape(writer, model, source.origin.context_length)
    _add_tokenizer(writer, tokenizer, model.vocabulary)
    if model.rope_scaling:
        plain = frequencies(model.model_copy(update={"rope_scaling": None}))
        writer.add_tensor("rope_freqs.weight", (plain / frequencies(model)).numpy())
    names = gguf.get_tensor_name_map(kind, model.layers)
    for name in source.shapes:
        weight = source.read(name).float()
        if name.endswith(("q_proj.weight", "k_proj.weight")) and not model.qk_norm:
            weight = _interleaved(weight, model.head_size)
        key = str(names.get_name(public_name(name), try_suffixes=[".weight"]))
        if dtype == "bfloat16" and weight.ndim > 1:
            stored = weight.bfloat16().view(torch.uint8).numpy()
            writer.add_tensor(key, stored, raw_dtype=gguf.GGMLQuantizationType.BF16)
        else:
            writer.add_tensor(key, weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _interleaved(weight: Tensor, head_size: int) -> Tensor:
    """Its Llama rotates neighbouring channels, where ours rotates a head's two halves."""
    return weight.unflatten(0, (-1, 2, head_size // 2)).transpose(1, 2).flatten(0, 2)


def _add_shape(writer: gguf.GGUFWriter, model: ModelConfig, context_length: int) -> None:
    writer.add_context_length(context_length)
    writer.add_vocab_size(model.vocabulary)
    writer.add_embedding_length(model.dim)
    writer.add_feed_forward_length(model.ffn_dim)
    writer.add_block_count(model.layers)
    writer.add_head_count(model.heads)
    writer.add_head_count_kv(model.kv_heads)
    writer.add_key_length(model.head_size)
    writer.add_value_length(model.head_size)
    writer.add_rope_dimension_count(model.head_size)
    writer.add_rope_freq_base(model.rope_base)
    writer.add_layer_norm_rms_eps(model.norm_eps)


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Tokenizer, rows: int) -> None:
    definition = json.loads(tokenizer.backend.to_str())
    steps = (definition["pre_tokenizer"] or {}).get("pretokenizers", [])
    kinds = [step["type"] for step in steps]
    if kinds == ["Split", "ByteLevel"] and steps[0]["pattern"] == {"Regex": SPLIT}:
        splitting = "llama-bpe"
    elif kinds == ["Digits", "ByteLevel"]:
        splitting = "smollm"
    else:
        raise UserError(
            "--gguf takes tokenizers that split text as ours, Llama 3's or SmolLM's do; for "
            "another, export without it and run llama.cpp's convert_hf_to_gguf.py"
        )
    added = tokenizer.backend.get_added_tokens_decoder()
    tokens = [tokenizer.backend.id_to_token(number) for number in range(rows)]

    def kind(number: int) -> gguf.TokenType:
        if number in added:
            return gguf.TokenType.CONTROL if added[number].special else gguf.TokenType.USER_DEFINED
        return gguf.TokenType.NORMAL if tokens[number] else gguf.TokenType.UNUSED

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list([token or f"[PAD{number}]" for number, token in enumerate(tokens)])
    writer.add_token_types([kind(number) for number in range(rows)])
    writer.add_token_merges([" ".join(pair) for pair in definition["model"]["merges"]])
    # Reads the special tokens and the chat template from the folder.
    special = gguf.SpecialVocab(writer.path.parent, n_vocab=rows)  # type: ignore[union-attr]
    special.add_special_token.setdefault("bos", splitting == "llama-bpe")
    special.add_to_gguf(writer, quiet=True)
