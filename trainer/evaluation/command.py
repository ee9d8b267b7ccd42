"""Picks the measures that `evaluate` takes, from what was asked and the kind of model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crawlmill.errors import UserError
from trainer.chat.model import ChatModel
from trainer.config.loading import load_config
from trainer.evaluation import chat, report
from trainer.evaluation.chat import ChatRequest
from trainer.evaluation.report import Request
from trainer.files import local_path
from trainer.outcome import describe_held_out
from trainer.post.training import configure
from trainer.run import Run

# The run's device and precision were chosen for the machine that trained it.
_ANYWHERE = ["runtime.device=auto", "runtime.precision=auto"]


def evaluate(
    location: str,
    request: Request,
    replies: ChatRequest,
    settings: Sequence[str],
    corpora: Sequence[str],
) -> dict[str, Any]:
    """Replies and pairs can be scored with any model, and all else with a run."""
    in_chat = replies.answers or replies.preferences
    needs_run = request.choices or request.needle or corpora or request.step is not None
    if in_chat and not needs_run and not Run(local_path(location)).config_file.is_file():
        runtime = configure("sft", ChatModel(location), [], None, settings).runtime
        return chat.evaluate(location, replies, runtime)

    run = Run.existing(location)
    config = load_config(str(run.config_file), [*_ANYWHERE, *settings], corpora)
    if config.post and not config.data.corpora:
        request = replace(request, bits_per_byte=False)
    of_text = request.bits_per_byte or request.choices or request.needle
    if of_text and config.model.head == "score":
        raise UserError(f"{location} is a reward model, which only --preferences measures")
    folder = run.model(request.step)
    results = report.evaluate(run, config, request) if of_text or not config.post else {}
    if in_chat:
        return results | chat.evaluate(str(folder), replies, config.runtime)
    if config.post and not of_text:
        summary = (request.step is None and run.summary()) or {}
        if "held_out_loss" not in summary:
            raise UserError("name what to measure: --answers, --preferences, --choices or --data")
        return {"model": str(folder)} | {k: v for k, v in summary.items() if "held_out" in k}
    return results


def render(results: dict[str, Any]) -> str:
    head = report.render(results) if "step" in results else results["model"]
    return "\n\n".join([head, *describe_held_out(results), *chat.render(results)])
