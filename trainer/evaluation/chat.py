"""Measures in the chat format: generated answers, and the ranking of preference pairs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crawlmill.errors import UserError
from crawlmill.terminal import table
from trainer.chat.model import ChatModel
from trainer.chat.replies import Replier
from trainer.chat.rows import blamed_on
from trainer.config.post import SampleConfig
from trainer.config.schema import RuntimeConfig
from trainer.data.packing import IGNORED
from trainer.evaluation.scoring import score
from trainer.outcome import Accuracy
from trainer.parallel.cluster import launched_ranks, pick_device, pick_dtype
from trainer.post.answers import expected_answer, final_answer
from trainer.post.examples import Example, read_examples, replies_piece
from trainer.post.scorers import rewards
from trainer.pretrained.origin import OwnModel


class ChatRequest(NamedTuple):
    answers: Sequence[Path]
    preferences: Sequence[Path]
    max_tokens: int


def evaluate(location: str, request: ChatRequest, runtime: RuntimeConfig) -> dict[str, Any]:
    answers, preferences, max_tokens = request
    if (launched_ranks() or 1) > 1:
        raise UserError("--answers and --preferences run on one device; leave out torchrun")
    model = ChatModel.that_writes(location) if answers else ChatModel(location)
    pairs = {str(path): _read_pairs(model, path) for path in preferences}
    results: dict[str, Any] = {"model": str(model.origin.folder)}
    if answers:
        precision: Any = str(pick_dtype(runtime, pick_device(runtime))).removeprefix("torch.")
        greedy = SampleConfig(
            replies=1,
            temperature=0,
            max_tokens=max_tokens,
            device=runtime.device,
            precision=precision,
        )
        results["answers"] = _answers(Replier(model, greedy), answers)
    for name, (examples, skipped) in pairs.items():
        method, margins = _margins(model, examples, runtime)
        found = Accuracy.of(float((np.sign(margins).mean() + 1) / 2), len(margins))
        own = found._asdict() | {"skipped": skipped, "ranked_by": method}
        results.setdefault("preferences", {})[name] = own
    return results


def _answers(replier: Replier, paths: Sequence[Path]) -> dict[str, Any]:
    """A question that leaves no room for an answer is wrong, and counts as cut."""
    sets = {str(path): replier.read([path]) for path in paths}
    for prompt in (prompt for prompts in sets.values() for prompt in prompts):
        with blamed_on(prompt.place):
            expected_answer(prompt.row)
    results = {}
    for name, prompts in sets.items():
        right = ended = 0
        for batch in replier.batches([prompt for prompt in prompts if replier.room(prompt.ids)]):
            for prompt, [reply] in zip(batch, replier.draw(batch), strict=True):
                right, ended = right + final_answer(reply.text, prompt.row), ended + reply.has_ended
        found = Accuracy.of(right / len(prompts), len(prompts))
        results[name] = found._asdict() | {"cut": len(prompts) - ended}
    return results


def _read_pairs(model: ChatModel, path: Path) -> tuple[list[Example], int]:
    examples, counts = read_examples([path], model.format, model.context_length, in_pairs=True)
    if not examples:
        raise UserError(f"{path} has no pair of two replies within {model.context_length:,} tokens")
    return examples, sum(counts.values()) - len(examples)


def _margins(
    model: ChatModel, pairs: list[Example], runtime: RuntimeConfig
) -> tuple[str, np.ndarray]:
    """How the model ranks replies, and each chosen one's lead."""
    sides = [side for pair in pairs for side in pair.sides]
    config = model.origin.run.config() if isinstance(model.origin, OwnModel) else None
    if model.config.head == "score":
        method, scores = "reward", np.array(rewards(model.engine(runtime), sides))
    elif config and config.post and config.post.objective == "dpo":
        reference = ChatModel(str(config.train.init_from))
        pieces = [replies_piece(side, not config.post.mask_formatting) for side in sides]
        before, after = (score(each.engine(runtime), pieces).nll for each in (reference, model))
        method, scores = "gain over the reference", before - after
    else:
        pieces = [replies_piece(side) for side in sides]
        tokens = [(piece.targets != IGNORED).sum() for piece in pieces]
        method, scores = "likelihood a token", -score(model.engine(runtime), pieces).nll / tokens
    return method, scores[::2] - scores[1::2]


def render(results: dict[str, Any]) -> list[str]:
    headers = {"answers": ("questions", "cut"), "preferences": ("pairs", "skipped", "ranked_by")}
    tables = []
    for kind, (items, *more) in headers.items():
        rows = [
            [
                *(name, f"{found['items']:,}", f"{found['accuracy']:.4f}"),
                f"{found['low']:.4f} to {found['high']:.4f}",
                *(str(found[key]) for key in more),
            ]
            for name, found in results.get(kind, {}).items()
        ]
        tables += [table([kind, items, "accuracy", "95% interval", *more], rows)] if rows else []
    return tables
