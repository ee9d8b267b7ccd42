"""Draws replies to many prompts, in batches that depend on the prompts and the settings alone."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from crawlmill.rows import Row
from crawlmill.terminal import say
from trainer.chat import rows
from trainer.chat.model import ChatModel
from trainer.config.post import SampleConfig
from trainer.config.schema import RuntimeConfig
from trainer.generate import Sampling, sample_many
from trainer.model.llama import Llama
from trainer.parallel import machine
from trainer.parallel.cluster import pick_device


class Prompt(NamedTuple):
    place: str
    row: Row
    messages: rows.Messages
    ids: list[int]


class Reply(NamedTuple):
    text: str
    tokens: int
    has_ended: bool  # by itself, and not at a limit


def fastest(settings: SampleConfig) -> RuntimeConfig:
    """As training does, takes bfloat16 on a processor that has it."""
    runtime = RuntimeConfig(device=settings.device, precision=settings.precision)
    if runtime.precision == "auto" and pick_device(runtime).type == "cpu":
        precision = "bfloat16" if machine.cpu_has_bfloat16() else "float32"
        return runtime.model_copy(update={"precision": precision})
    return runtime


class Replier:
    def __init__(self, model: ChatModel, settings: SampleConfig) -> None:
        self.model, self._settings = model, settings
        self._sampling = Sampling(settings.temperature, settings.top_p, settings.seed)
        self._runtime = fastest(settings)
        if model.format.is_new:
            say(f"warning: {model.origin.folder} has no chat template; `sft` teaches it one")

    @cached_property
    def llama(self) -> Llama:
        return self.model.load(self._runtime)

    def read(self, paths: Sequence[Path]) -> list[Prompt]:
        """By length, so that a batch holds little padding."""

        def parse(row: Row) -> tuple[Row, rows.Messages, list[int]]:
            return row, (messages := rows.prompt(row)), self.model.format.prompt(messages)

        prompts = (Prompt(place, *parsed) for place, parsed in rows.read(paths, parse))
        return sorted(prompts, key=lambda prompt: (len(prompt.ids), prompt.ids, spelled(prompt)))

    def room(self, ids: Sequence[int]) -> int:
        """For a reply's tokens."""
        return max(0, min(self._settings.max_tokens, self.model.context_length - len(ids)))

    def batches(self, prompts: Sequence[Prompt]) -> list[Sequence[Prompt]]:
        size = max(1, self._settings.batch_replies // self._settings.replies)
        return [prompts[start : start + size] for start in range(0, len(prompts), size)]

    def draw(self, batch: Sequence[Prompt]) -> list[list[Reply]]:
        chat, copies, ids = self.model.format, self._settings.replies, [each.ids for each in batch]
        drawn: list[list[int]] = [[] for _ in range(len(batch) * copies)]
        limits, size = list(map(self.room, ids)), chat.tokenizer.size
        for step in sample_many(self.llama, ids, limits, size, self._sampling, copies, chat.stops):
            for number, token in step.items():
                drawn[number].append(token)
        replies = [Reply(self.text(new), len(new), new[-1] in chat.stops) for new in drawn]
        return [replies[start : start + copies] for start in range(0, len(replies), copies)]

    def text(self, ids: Sequence[int]) -> str:
        chat = self.model.format
        return chat.tokenizer.decode([token for token in ids if token not in chat.stops]).strip()


def spelled(prompt: Prompt) -> str:
    return json.dumps(prompt.row, sort_keys=True, default=str)
