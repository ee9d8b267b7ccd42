"""Writes a checkpoint as a folder that transformers loads as `LlamaForCausalLM`.

With QK-norm it is `Qwen3ForCausalLM`, which differs in nothing else.
"""

from pathlib import Path
from typing import Any

import torch

from crawlmill.atomic import new_folder, write_json
from crawlmill.errors import UserError
from trainer.config.model import ModelConfig
from trainer.pretrained.origin import HELD_OUT_KEY, own_model
from trainer.pretrained.weights import Weights, public_name, write_files
from trainer.run import Run
from trainer.tokenizer.codec import copy_tokenizer, load_tokenizer

FILE_BYTES = 5_000_000_000


def export(
    run: Run,
    step: int | None,
    out: Path,
    dtype: str,
    file_bytes: int = FILE_BYTES,
    gguf: bool = False,
) -> None:
    """Holds one output file in memory at a time, whatever the model's size."""
    source = Weights(origin := own_model(run, run.model(step)))
    settings = architecture(origin.model, origin.context_length)
    tokenizer = load_tokenizer(str(run.tokenizer))
    delimiters = {"bos_token_id": tokenizer.bos, "eos_token_id": tokenizer.eos}
    tensors = (
        {public_name(name): source.read(name).float().to(getattr(torch, dtype))}
        for name in source.shapes
    )
    with new_folder(out) as folder:
        more = {"dtype": dtype, HELD_OUT_KEY: origin.held_out}
        write_json(folder / "config.json", settings | delimiters | more)
        write_json(folder / "generation_config.json", {**delimiters, "pad_token_id": tokenizer.eos})
        copy_tokenizer(run.tokenizer, folder, model_max_length=origin.context_length)
        write_files(tensors, folder, file_bytes)
        if gguf:
            from trainer.export_gguf import write_gguf

            write_gguf(source, tokenizer, folder / "model.gguf", dtype)


def _require_llama(model: ModelConfig) -> None:
    differences = {
        "ALiBi in place of RoPE": model.positions != "rope",
        "LayerNorm in place of RMSNorm": model.norm != "rms",
        "a score in place of the next token": model.head == "score",
        "attention and MLP in parallel": model.parallel_block,
        "a hidden size that its heads do not divide": model.dim % model.heads != 0,
    }
    if found := [name for name, is_present in differences.items() if is_present]:
        raise UserError(f"LlamaForCausalLM cannot express this model, which has {'; '.join(found)}")


def architecture(model: ModelConfig, context_length: int) -> dict[str, Any]:
    """`rope_theta` and `rope_scaling` are the keys that transformers 4 and 5 both read."""
    _require_llama(model)
    scaling = model.rope_scaling and {
        "rope_type": "llama3",
        "factor": model.rope_scaling.factor,
        "low_freq_factor": model.rope_scaling.low_freq_factor,
        "high_freq_factor": model.rope_scaling.high_freq_factor,
        "original_max_position_embeddings": model.rope_scaling.original_length,
    }
    return {
        "architectures": ["Qwen3ForCausalLM" if model.qk_norm else "LlamaForCausalLM"],
        "model_type": "qwen3" if model.qk_norm else "llama",
        "vocab_size": model.vocabulary,
        "hidden_size": model.dim,
        "intermediate_size": model.ffn_dim,
        "num_hidden_layers": model.layers,
        "num_attention_heads": model.heads,
        "num_key_value_heads": model.kv_heads,
        "head_dim": model.head_size,
        "hidden_act": "silu",
        "rms_norm_eps": model.norm_eps,
        "tie_word_embeddings": model.tie_embeddings,
        "max_position_embeddings": context_length,
        "rope_theta": model.rope_base,
        "rope_scaling": scaling,
    }
