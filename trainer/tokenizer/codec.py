"""Any Hugging Face tokenizer, set up so that text can never become a special token."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
from tokenizers.processors import TemplateProcessing

from crawlmill.atomic import write_json, write_text
from crawlmill.errors import UserError
from trainer.tokenizer.fast import encode_fast, is_usual

BOS, EOS = "<|begin_of_text|>", "<|end_of_text|>"
FIM_TOKENS = ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>")
_USUAL_FIM = (
    FIM_TOKENS,
    ("<fim_prefix>", "<fim_suffix>", "<fim_middle>"),
    tuple(f"<|reserved_special_token_{number}|>" for number in range(3)),
)

# Tried in turn for a tokenizer that comes without a tokenizer_config.json that names its own.
_USUAL_BOS = (BOS, "<s>", "<bos>", "[CLS]")
_USUAL_EOS = (EOS, "<|endoftext|>", "</s>", "<eos>", "[SEP]")

_FILES = (
    *("tokenizer*", "vocab.*", "merges.txt", "special_tokens_map.json", "added_tokens.json"),
    *("chat_template.*", "generation_config.json", "LICENSE*"),
)


class Tokenizer:
    def __init__(self, definition: str, bos_token: str, eos_token: str) -> None:
        """`definition` is the content of a tokenizer.json."""
        self.backend = tokenizers.Tokenizer.from_str(definition)
        self.backend.no_truncation()
        self.backend.no_padding()
        self.backend.encode_special_tokens = True
        if isinstance(self.backend.model, tokenizers.models.BPE):
            self.backend.model.dropout = None
        self.bos_token, self.eos_token = bos_token, eos_token
        self.bos, self.eos = self._id(bos_token), self._id(eos_token)
        self.backend.post_processor = TemplateProcessing(
            single=[bos_token, "$A"],
            pair=[bos_token, "$A", bos_token, "$B"],
            special_tokens=[(bos_token, self.bos)],
        )
        self.size = max(self.backend.get_vocab().values()) + 1
        self.dtype = "<u2" if self.size <= 2**16 else "<u4"  # of stored ids

    @cached_property
    def fingerprint(self) -> str:
        """Equal for tokenizers that turn text into the same ids."""
        keys = ("normalizer", "pre_tokenizer", "model", "added_tokens")
        parts = [self._definition[key] for key in keys]
        canonical = json.dumps([*parts, self.bos, self.eos], sort_keys=True)
        return hashlib.sha256(canonical.encode()).hexdigest()[:16]

    @cached_property
    def fim_tokens(self) -> list[int]:
        """The ids that open a prefix, a suffix and a middle."""
        if self.decode(np.concatenate(self._encode(["a", "b"])).tolist()) != "ab":
            raise UserError("data.fim needs a tokenizer that adds no space at the start of a text")
        added = {token.content for token in self.backend.get_added_tokens_decoder().values()}
        for names in _USUAL_FIM:
            if added.issuperset(names):
                return [self._id(name) for name in names]
        raise UserError(f"data.fim needs a tokenizer with the tokens {', '.join(FIM_TOKENS)}")

    def encode(self, text: str) -> np.ndarray:
        """For a prompt or two, which are not worth loading the fast encoder."""
        return self._encode([text])[0]

    def encode_batch(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Token ids without BOS or EOS."""
        if self._is_usual and (documents := encode_fast(self._json, texts)):
            return list(map(self._spell_out, documents))
        return self._encode(texts)

    def decode(self, ids: Sequence[int]) -> str:
        return self.backend.decode(list(ids))

    def files(self, **settings: object) -> dict[str, str]:
        """The two files that `AutoTokenizer` reads, by name."""
        config = {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "bos_token": self.bos_token,
            "eos_token": self.eos_token,
            "clean_up_tokenization_spaces": False,
            "model_input_names": ["input_ids", "attention_mask"],
            **settings,
        }
        return {
            "tokenizer.json": self._json,
            "tokenizer_config.json": json.dumps(config, indent=2),
        }

    def save(self, folder: Path, **settings: object) -> None:
        for name, content in self.files(**settings).items():
            write_text(folder / name, content)

    @cached_property
    def _json(self) -> str:
        return self.backend.to_str()

    @cached_property
    def _definition(self) -> dict[str, Any]:
        return json.loads(self._json)

    @cached_property
    def _is_usual(self) -> bool:
        return is_usual(self._definition)

    def _encode(self, texts: Sequence[str]) -> list[np.ndarray]:
        encodings = self.backend.encode_batch_fast(texts, add_special_tokens=False)
        return [self._spell_out(np.array(encoding.ids, np.int64)) for encoding in encodings]

    def _id(self, token: str) -> int:
        if (found := self.backend.token_to_id(token)) is None:
            raise UserError(f"the tokenizer has no token {token!r}")
        return found

    def _spell_out(self, ids: np.ndarray) -> np.ndarray:
        """SentencePiece vocabularies list special tokens as pieces too, and so still find them."""
        if not self._is_special[ids].any():
            return ids
        parts = [part for id_ in ids.tolist() for part in self._spellings.get(id_, [id_])]
        return np.array(parts, np.int64)

    @cached_property
    def _is_special(self) -> np.ndarray:
        return np.isin(np.arange(self.size), list(self._spellings))

    @cached_property
    def _spellings(self) -> dict[int, list[int]]:
        added = self.backend.get_added_tokens_decoder()
        special = {id_ for id_, token in added.items() if token.special} | {self.bos, self.eos}
        special |= {id_ for id_, token in added.items() if token.content in FIM_TOKENS}
        model = self._definition["model"]
        special.discard(model.get("unk_id"))
        return {
            id_: [piece.id for letter in token for piece in self.backend.model.tokenize(letter)]
            for id_ in special
            if (token := self.backend.id_to_token(id_)) and token != model.get("unk_token")
        }


shared_tokenizer = lru_cache(maxsize=4)(Tokenizer)
"""Parsing takes longer than encoding a small shard."""


def copy_tokenizer(source: Path, folder: Path, **settings: object) -> None:
    """Copies its files as they are, chat template and all, but for these settings."""
    for file in (file for pattern in _FILES for file in source.glob(pattern) if file.is_file()):
        shutil.copyfile(file, folder / file.name)
    if settings:
        path = folder / "tokenizer_config.json"
        write_json(path, (json.loads(path.read_bytes()) if path.exists() else {}) | settings)


def load_tokenizer(name: str, bos: str | None = None, eos: str | None = None) -> Tokenizer:
    """`name` is a tokenizer.json, a folder with one, a training run, or a Hugging Face name."""
    path = _find(name)
    try:
        definition = path.read_text(encoding="utf-8-sig")
        added = tokenizers.Tokenizer.from_str(definition).get_added_tokens_decoder()
        settings_path = path.with_name("tokenizer_config.json")
        settings = {**json.loads(settings_path.read_bytes())} if settings_path.exists() else {}
    except Exception as error:  # the library raises nothing narrower
        raise UserError(f"{path} is not a Hugging Face tokenizer: {error}") from error

    def delimiter(key: str, usual: tuple[str, ...]) -> str | None:
        if named := settings.get(key):
            return named["content"] if isinstance(named, dict) else named
        present = {token.content for token in added.values()}
        return next((token for token in usual if token in present), None)

    eos = eos or delimiter("eos_token", _USUAL_EOS)
    if eos is None:
        raise UserError(f"{name} names no end-of-text token; choose one with tokenizer.eos")
    return shared_tokenizer(definition, bos or delimiter("bos_token", _USUAL_BOS) or eos, eos)


def _find(name: str) -> Path:
    local = Path(name).expanduser()
    for path in (local, local / "tokenizer.json", local / "tokenizer" / "tokenizer.json"):
        if path.is_file():
            return path
    if local.exists() or local.is_absolute() or name.startswith(".") or name.endswith(".json"):
        raise UserError(f"there is no tokenizer.json at {name}")

    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        path = Path(hf_hub_download(name, "tokenizer.json"))
        with suppress(EntryNotFoundError):
            hf_hub_download(name, "tokenizer_config.json")
    except Exception as error:  # bad names, missing files and network faults share no base class
        raise UserError(
            f"the tokenizer {name} is not on disk, and Hugging Face did not serve it: {error}"
        ) from error
    return path
