"""Starts or resumes a run of any objective: checks, folder, tokenizer and model, then the loop."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from crawlmill.atomic import new_folder, write_json
from crawlmill.errors import UserError
from crawlmill.terminal import say
from trainer.checkpoint import Checkpoint
from trainer.config.schema import Config
from trainer.loop import run_schedule
from trainer.objectives.base import Objective
from trainer.parallel.cluster import Cluster, for_training, join, launched_ranks, pick_device
from trainer.parallel.engine import Engine
from trainer.parallel.launch import launch
from trainer.parallel.layout import Layout
from trainer.pretrained.origin import find_origin
from trainer.run import FORMAT_VERSION, Run
from trainer.schedule import plan
from trainer.start import fitted_to, given_tokenizer
from trainer.state import TrainingState
from trainer.tokenizer.codec import Tokenizer, load_tokenizer


def train(objective: Objective, nproc: int = 1) -> dict[str, Any]:
    """Trains to the end of the schedule, or finds that done, and returns the run's summary."""
    config = objective.config
    if launched_ranks() and nproc > 1:
        raise UserError("torchrun has already started the ranks; leave out --nproc")
    plan(config)
    Layout.of(config, launched_ranks() or nproc)
    pick_device(config.runtime, nproc - 1)
    if nproc == 1:
        return _on_each_rank(objective, None)
    return launch(partial(_on_each_rank, objective), nproc)


def _on_each_rank(objective: Objective, rendezvous: str | None) -> dict[str, Any]:
    config, run = objective.config, objective.run
    runtime = for_training(config, in_float32=run.has_old_defaults)
    with join(runtime, rendezvous) as cluster, ExitStack() as held:
        identity = objective.identify(cluster)
        if summary := cluster.on_first(lambda: _open(objective, identity, held)):
            cluster.say(f"{run.path} has already finished")
            return summary

        tokenizer = load_tokenizer(str(run.tokenizer))
        objective.config = config = _fit(config, tokenizer, run, cluster)
        engine = Engine(config.model, runtime, Layout.of(config, cluster.size), cluster)
        objective.prepare(tokenizer, engine)
        devices = f"{cluster.size} x {cluster.device.type}"
        cluster.say(f"training {config.model.parameters:,} parameters on {devices}")
        state = TrainingState(config, run, engine)
        state.restore(objective.evaluate, objective.parent)
        try:
            run_schedule(objective, state)
        finally:
            state.wait()
        state.write_final()

        progress = state.progress
        totals = {"format_version": FORMAT_VERSION, "steps": progress.step}
        summary = (
            totals | {"tokens": progress.tokens} | objective.evaluate() | progress.model_dump()
        )
        cluster.on_first(lambda: write_json(run.summary_file, summary))
        return summary


def _open(objective: Objective, identity: dict[str, str], held: ExitStack) -> dict[str, Any] | None:
    """Takes the folder and gives it a tokenizer. Returns the summary of a finished run."""
    config, run = objective.config, objective.run
    given = None if run.has_trained else given_tokenizer(config)
    held.enter_context(run.lock())
    run.start(config, identity)
    if summary := run.summary():
        return summary
    if not run.has_trained:
        tokenizer = objective.tokenizer(given)
        with new_folder(run.tokenizer) as folder:
            objective.save_tokenizer(tokenizer, folder)
        say(f"tokenizer: {tokenizer.size:,} tokens")
    return None


def _fit(config: Config, tokenizer: Tokenizer, run: Run, cluster: Cluster) -> Config:
    """Completes the model's config from the tokenizer, or from the model that it starts as."""
    if steps := cluster.on_first(lambda: run.steps):
        model = cluster.on_first(lambda: Checkpoint.read(run.checkpoint(steps[-1]))).model
        config = config.with_vocabulary(model.vocabulary, multiple=1)
    elif start := config.train.init_from:
        config = fitted_to(cluster.on_first(lambda: find_origin(start)), config)
    config = config.with_vocabulary(tokenizer.size)
    if config.model.vocabulary < tokenizer.size:
        raise UserError(
            f"model.vocab_size is {config.model.vocabulary}, but the tokenizer has "
            f"{tokenizer.size} tokens; leave the key out and it follows the tokenizer"
        )
    return config
