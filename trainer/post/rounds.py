"""Llama 3's rounds, from one config. Each stage resumes, or finds itself done.

A round samples from the best model so far, fine-tunes the pretrained model on all that has been
kept until then, and applies DPO to that.
"""

import gc
from pathlib import Path
from typing import Annotated, Any, Self

import torch
from pydantic import BeforeValidator, Field, model_validator

from crawlmill.atomic import drafted
from crawlmill.errors import UserError
from crawlmill.settings import read_settings
from crawlmill.terminal import say
from trainer.chat import rows
from trainer.chat.model import ChatModel, weights_hash
from trainer.chat.replies import Replier
from trainer.config.fields import Count, Section
from trainer.config.loading import validated
from trainer.config.post import SampleConfig, Stage
from trainer.outcome import describe_run
from trainer.parallel.layout import Layout
from trainer.post.average import average
from trainer.post.rejection import describe_samples, reject_sample, usable_prompts
from trainer.post.scorers import FunctionScorer
from trainer.post.training import OBJECTIVES, as_settings, configure, post_train
from trainer.pretrained.origin import find_origin
from trainer.run import Run

_Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value or {}])
Files = Annotated[tuple[Path, ...], _Listed]
Variants = Annotated[tuple[dict[str, Any], ...], _Listed, Field(min_length=1)]


class Rounds(Section):
    rounds: Count = 1
    conversations: Files = ()
    preferences: Files = ()
    prompts: Files = ()
    function: str | None = None
    sample: SampleConfig = SampleConfig()
    reward: Variants = ({},)
    sft: Variants = ({},)
    dpo: Variants = ({},)

    @model_validator(mode="after")
    def _has_its_data(self) -> Self:
        if not (self.conversations or self.preferences or self.prompts):
            raise ValueError("name files of conversations, preferences or prompts")
        if self.prompts and not (self.preferences or self.function):
            raise ValueError("prompts need preferences for a reward model, or a function")
        if not self.prompts and (self.rounds > 1 or self.function):
            raise ValueError("more rounds and a function need prompts to sample replies to")
        return self

    @classmethod
    def read(cls, path: Path) -> "Rounds":
        """Its files lie beside it."""
        plan = validated(read_settings(path), str(path), cls)
        found: dict[str, Any] = {
            key: tuple(path.parent / file.expanduser() for file in getattr(plan, key))
            for key in ("conversations", "preferences", "prompts")
        }
        if plan.function and ".py:" in plan.function:
            found["function"] = str(path.parent / Path(plan.function).expanduser())
        return plan.model_copy(update=found)


def run_rounds(location: str, plan: Rounds, out: Path, nproc: int = 1) -> Path:
    """Returns a link to the last model."""
    _check(model := ChatModel.that_writes(location), plan, nproc)

    def stage(name: Stage, parent: str, files: list[Path], folder: Path) -> str:
        """Without data, the model stays as it is."""
        return _train(name, parent, files, getattr(plan, name), folder, nproc) if files else parent

    policy = start = str(model.origin.folder)
    conversations, reward = list(plan.conversations), None
    if plan.prompts and not plan.function:
        reward = stage("reward", start, list(plan.preferences), out / "reward")
    if plan.prompts and model.format.is_new:
        policy = stage("sft", start, conversations, out / "round-0" / "sft")
    for number in range(1, plan.rounds + 1):
        folder, pairs = out / f"round-{number}", list(plan.preferences)
        if plan.prompts:
            say(f"== {(samples := folder / 'samples')}")
            counts = reject_sample(
                policy, plan.prompts, samples, plan.sample, reward, plan.function
            )
            say(describe_samples(counts, samples))
            conversations += [samples / "sft.jsonl"] if counts["sft"] else []
            pairs += [samples / "pairs.jsonl"] if counts["pairs"] else []
            if not (conversations or pairs):
                raise UserError(f"no reply in {samples} was good enough, so nothing can be trained")
        policy = stage("sft", start, conversations, folder / "sft")
        policy = stage("dpo", policy, pairs, folder / "dpo")
    with drafted(out / "model") as link:
        link.symlink_to(Path(policy).relative_to(out))
    return out / "model"


def _check(model: ChatModel, plan: Rounds, nproc: int) -> None:
    """Finds now what would stop a later stage."""
    for name in OBJECTIVES:
        for variant in getattr(plan, name):
            with rows.blamed_on(name):
                Layout.of(configure(name, model, [], None, as_settings(variant)), nproc)
    for _ in rows.read(plan.conversations, lambda row: model.format.encode(rows.conversation(row))):
        pass
    for _ in rows.read(plan.preferences, lambda row: [*map(model.format.encode, rows.pair(row))]):
        pass
    if plan.prompts:
        scorer = FunctionScorer(plan.function) if plan.function else None
        usable_prompts(Replier(model, plan.sample), plan.prompts, scorer)


def _train(
    name: Stage,
    parent: str,
    files: list[Path],
    variants: tuple[dict[str, Any], ...],
    folder: Path,
    nproc: int,
) -> str:
    """A run for each variant of the settings, and their average."""
    runs = []
    for number, variant in enumerate(variants, start=1):
        run = Run(folder.with_name(f"{folder.name}-{number}") if number > 1 else folder)
        say(f"== {run.path}")
        summary = post_train(name, parent, files, run, None, as_settings(variant), nproc)
        say(describe_run(summary, run.final))
        runs.append(str(run.path))
        if torch.cuda.is_initialized():  # the next stage may run in other processes
            gc.collect()
            torch.cuda.empty_cache()
    if len(runs) == 1:
        return runs[0]
    parts = "-".join(weights_hash(find_origin(run))[:4] for run in runs)
    if not (mean := folder.with_name(f"{folder.name}-average-{parts}")).exists():
        average(runs, mean)
    return str(mean)
