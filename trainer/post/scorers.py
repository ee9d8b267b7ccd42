"""What judges sampled replies: a reward model, or a function of a reply and its prompt's row."""

import importlib
import inspect
import math
import runpy
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import xxhash

from crawlmill.errors import UserError
from crawlmill.rows import Row
from trainer.chat.format import Encoded
from trainer.chat.model import ChatModel, weights_hash
from trainer.chat.replies import Prompt
from trainer.chat.rows import Message, blamed_on
from trainer.config.schema import RuntimeConfig
from trainer.evaluation.scoring import totals_by_piece
from trainer.parallel.engine import Engine
from trainer.post.answers import expected_answer, final_answer
from trainer.post.examples import reward_piece

Replies = Sequence[tuple[Prompt, str]]
Scores = list[float | None]  # None for a reply that cannot be judged


def rewards(engine: Engine, conversations: Sequence[Encoded]) -> list[float]:
    pieces = [reward_piece(conversation) for conversation in conversations]
    return totals_by_piece(engine, pieces, lambda output: [output.rewards()])[0].tolist()


class RewardScorer:
    def __init__(self, location: str, runtime: RuntimeConfig) -> None:
        self._model, self._runtime = ChatModel(location), runtime
        if self._model.config.head != "score":
            raise UserError(f"{location} is not a reward model: name the --out of `reward`")
        self.identity = weights_hash(self._model.origin)

    @cached_property
    def _engine(self) -> Engine:
        return self._model.engine(self._runtime)

    def check(self, prompt: Prompt) -> None:
        self._model.format.prompt(prompt.messages)

    def __call__(self, replies: Replies) -> Scores:
        chat, length = self._model.format, self._model.context_length
        whole = [chat.encode((*p.messages, Message("assistant", text))) for p, text in replies]
        found = iter(rewards(self._engine, [each for each in whole if len(each.ids) <= length]))
        return [next(found) if len(each.ids) <= length else None for each in whole]


class FunctionScorer:
    def __init__(self, name: str) -> None:
        """`name` is `final_answer`, `FILE.py:NAME` or `MODULE:NAME`."""
        self._name = name
        self._function = final_answer if name == "final_answer" else _imported(name)
        code = getattr(inspect.unwrap(self._function), "__code__", None)
        path = Path(code.co_filename if code else name.rpartition(":")[0])
        source = path.read_bytes() if path.is_file() else b""
        self.identity = xxhash.xxh3_128_hexdigest(name.rpartition(":")[2].encode() + source)

    def check(self, prompt: Prompt) -> None:
        if self._function is final_answer:
            expected_answer(prompt.row)

    def __call__(self, replies: Replies) -> Scores:
        return [self._score(prompt, text) for prompt, text in replies]

    def _score(self, prompt: Prompt, text: str) -> float | None:
        with blamed_on(prompt.place):
            try:
                score = self._function(text, dict(prompt.row))
                return None if score is None or not math.isfinite(score) else float(score)
            except Exception as error:  # the user's code
                raise UserError(
                    f"{self._name} gave no number: {error!r}. The replies are kept, so fix it "
                    "and run the same command"
                ) from None


def _imported(name: str) -> Callable[[str, Row], Any]:
    source, _, attribute = name.rpartition(":")
    if not source:
        raise UserError(f"a function is final_answer, FILE.py:NAME or MODULE:NAME, not {name!r}")
    try:
        is_file = source.endswith(".py")
        names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except Exception as error:  # the user's code
        raise UserError(f"cannot load {source}: {error!r}") from None
    if not callable(function := names.get(attribute)):
        raise UserError(f"{source} has no function {attribute!r}")
    return function
