"""Finds a trained model by name and describes it, without loading torch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crawlmill.errors import UserError
from trainer.config.model import ModelConfig
from trainer.files import parse_versioned
from trainer.progress import CHECKPOINT_VERSION
from trainer.run import Run

_HUB_FILES = ["*.json", "model*.safetensors", "tokenizer.model", "*.txt", "*.jinja"]
HELD_OUT_KEY = "crawlmill_held_out"
_REQUIRED = {"hidden_act": "silu", "attention_bias": False, "mlp_bias": False}


@dataclass(frozen=True)
class OwnModel:
    folder: Path
    model: ModelConfig
    run: Run
    context_length: int

    @property
    def tokenizer(self) -> Path:
        return self.run.tokenizer

    @property
    def held_out(self) -> float:
        """The share of texts that neither it nor the models before it have trained on."""
        shares: dict[Path, float] = {}
        origin: Origin = self
        while isinstance(origin, OwnModel) and origin.folder not in shares:
            config = origin.run.config()
            shares[origin.folder] = config.data.held_out
            if (start := config.train.init_from) and Path(start).expanduser().exists():
                origin = find_origin(start)
        return min(*shares.values(), origin.held_out if isinstance(origin, HubModel) else 1)


@dataclass(frozen=True)
class HubModel:
    folder: Path
    model: ModelConfig
    settings: dict[str, Any]
    """Its config.json."""

    @property
    def tokenizer(self) -> Path:
        return self.folder

    @property
    def context_length(self) -> int:
        """Under a sliding window, only as far as full attention computes the same."""
        longest = self.settings.get("max_position_embeddings", 0)
        return min(longest, self.settings.get("sliding_window") or longest)

    @property
    def held_out(self) -> float:
        """Known only of a model that we exported."""
        return self.settings.get(HELD_OUT_KEY, 1)

    def require_trainable(self, length: int) -> None:
        """Refuses what our model would compute differently on sequences of this length."""
        if (kind := _rope_type(_rope(self.settings))) not in ("default", "llama3"):
            raise UserError(f"{self.folder} scales RoPE by {kind!r}; only llama3's way is trained")
        if length > (window := self.settings.get("sliding_window") or length):
            raise UserError(
                f"{self.folder} attends to the last {window} tokens, and the trainer to all; "
                f"use a sequence length of at most {window}, not {length}"
            )


Origin = OwnModel | HubModel


def find_origin(location: str) -> Origin:
    """`location` is a run, one of its checkpoints, a Hugging Face folder, or a name on the hub."""
    path = Path(location).expanduser().absolute()
    if (path / "checkpoint.json").is_file():
        return own_model(
            Run.existing(str(path.parent if path.name == "final" else path.parents[1])), path
        )
    if Run(path).config_file.is_file() and not (path / "config.json").is_file():
        run = Run.existing(str(path))
        return own_model(run, run.model())
    if not path.exists() and not location.startswith(("/", ".", "~")):
        path = _download(location)
    if not (path / "config.json").is_file():
        raise UserError(f"{location} is neither a training run nor a Hugging Face model's folder")
    return _from_hub(path)


def own_model(run: Run, folder: Path) -> OwnModel:
    path = folder / "checkpoint.json"
    described = parse_versioned(path.read_bytes(), path, CHECKPOINT_VERSION)
    return OwnModel(
        folder, ModelConfig.model_validate(described["model"]), run, described["context_length"]
    )


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=_HUB_FILES, ignore_patterns=["*/*"]))
    except Exception as error:  # bad names, missing files and network faults share no base class
        cause = " ".join(str(error).split())[:200]
        raise UserError(
            f"{name} is not on disk, and Hugging Face did not serve it: {cause}"
        ) from None


def _from_hub(folder: Path) -> HubModel:
    path = folder / "config.json"
    try:
        settings = {**json.loads(path.read_bytes())}
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is not a JSON object: {error}") from None
    if (kind := settings.get("model_type")) not in ("llama", "mistral", "qwen3"):
        raise UserError(
            f"{folder} is a {kind!r} model; only Llama, Mistral and Qwen3 are supported"
        )
    for key, value in _REQUIRED.items():
        if settings.get(key, value) != value:
            raise UserError(f"{path} has {key}={settings[key]}; only {value} is supported")
    quantised = settings.get("quantization_config")
    if quantised and not (quantised.get("load_in_4bit") or quantised.get("_load_in_4bit")):
        raise UserError(f"{folder} is quantised, and not by bitsandbytes to 4 bits")
    try:
        return HubModel(folder, _architecture(settings), settings)
    except KeyError as error:
        raise UserError(f"{path} lacks {error}") from None
    except ValidationError as error:
        raise UserError(f"{path}: {error.errors()[0]['msg']}") from None


def _architecture(settings: dict[str, Any]) -> ModelConfig:
    """The defaults are those of transformers."""
    rope, heads = _rope(settings), settings["num_attention_heads"]
    kv_heads = settings.get("num_key_value_heads", 8 if settings["model_type"] == "mistral" else 0)
    values = {
        "layers": settings["num_hidden_layers"],
        "dim": settings["hidden_size"],
        "ffn_dim": settings["intermediate_size"],
        "heads": heads,
        "kv_heads": kv_heads or heads,
        "head_dim": settings.get("head_dim"),
        "vocab_size": settings["vocab_size"],
        "tie_embeddings": settings.get("tie_word_embeddings", False),
        "qk_norm": settings["model_type"] == "qwen3",
        "norm_eps": settings.get("rms_norm_eps", 1e-6),
        "rope_base": rope.get("rope_theta") or settings.get("rope_theta") or 10_000,
    }
    if _rope_type(rope) == "llama3":
        values["rope_scaling"] = {
            **{key: rope[key] for key in ("factor", "low_freq_factor", "high_freq_factor")},
            "original_length": rope["original_max_position_embeddings"],
        }
    return ModelConfig.model_validate(values)


def _rope(settings: dict[str, Any]) -> dict[str, Any]:
    """transformers 5 writes the first key, and 4 the second."""
    return settings.get("rope_parameters") or settings.get("rope_scaling") or {}


def _rope_type(rope: dict[str, Any]) -> str:
    return rope.get("rope_type") or rope.get("type") or "default"
