"""A trained model with its chat format, and with rows for the tokens that the format adds."""

from collections.abc import Mapping
from hashlib import file_digest
from typing import Any, cast

import torch
import xxhash
from torch import Tensor

from crawlmill.errors import UserError
from trainer.chat.format import ChatFormat
from trainer.chat.template import END_OF_TURN
from trainer.checkpoint import weights
from trainer.config.schema import RuntimeConfig
from trainer.data.packing import round_up
from trainer.generate import empty_model
from trainer.model.llama import Llama, assign
from trainer.parallel.cluster import Cluster, pick_device, pick_dtype
from trainer.parallel.engine import Engine
from trainer.parallel.layout import Layout
from trainer.pretrained.origin import HubModel, Origin, find_origin
from trainer.pretrained.weights import Weights

_TABLES = ("embed_tokens.weight", "lm_head.weight")
_USUAL_CONTEXT = 2048  # as transformers has it


class ChatModel:
    def __init__(self, location: str) -> None:
        self.origin = origin = find_origin(location)
        self.format = ChatFormat(origin.tokenizer)
        self.context_length = origin.context_length or _USUAL_CONTEXT
        rows, tokens = origin.model.vocabulary, self.format.tokenizer.size
        rows = rows if rows >= tokens else round_up(tokens, 64)
        self.config = origin.model.model_copy(update={"vocab_size": rows})
        if isinstance(origin, HubModel):
            origin.require_trainable(self.context_length)

    @classmethod
    def that_writes(cls, location: str) -> "ChatModel":
        if (model := cls(location)).config.head == "score":
            raise UserError(f"{location} is a reward model, which writes no text")
        return model

    def weights(self) -> Weights:
        return _WithAddedTokens(self.origin, self.format)

    def load(self, runtime: RuntimeConfig) -> Llama:
        self.weights().load_into(weights(model := empty_model(self.config, runtime)))
        return model

    def engine(self, runtime: RuntimeConfig) -> Engine:
        """For scoring on one device."""
        device = pick_device(runtime)
        cluster = Cluster(device, pick_dtype(runtime, device))
        engine = Engine(self.config, runtime, Layout(), cluster)
        self.weights().load_into(weights(engine.model))
        return engine


def weights_hash(origin: Origin) -> str:
    digest: Any = xxhash.xxh3_128()
    for pattern in ("model*.safetensors", "model/*.safetensors"):
        for path in sorted(origin.folder.glob(pattern)):
            with path.open("rb") as file:
                file_digest(file, lambda: digest)
    return cast(str, digest.hexdigest())


class _WithAddedTokens(Weights):
    """The end of a turn starts as the end of a text, so the model can stop from its first step.

    Another new token starts as the mean of those that spell it, and padding as the mean of all.
    """

    def __init__(self, origin: Origin, chat: ChatFormat) -> None:
        super().__init__(origin)
        self._chat = chat

    def load_into(self, tensors: Mapping[str, Tensor]) -> None:
        tables = [name for name in _TABLES if name in tensors and self._chat.added]
        super().load_into({name: tensors[name] for name in tensors if name not in tables})
        base, extended = self._chat.base, self._chat.tokenizer.backend
        for name in tables:
            old = self.read(name).float()[: base.size]
            table = torch.cat([old, old.mean(0).expand(len(tensors[name]) - len(old), -1)])
            for token in self._chat.added:
                like = [base.eos] if token == END_OF_TURN else base.encode(token).tolist()
                table[extended.token_to_id(token)] = old[like].mean(0)
            assign(tensors[name], table)
