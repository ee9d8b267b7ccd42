"""Starts or resumes a run: checks, folder, tokenizer, data and model, then the loop."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from crawlmill import storage
from crawlmill.atomic import new_folder, write_json
from crawlmill.errors import UserError
from crawlmill.terminal import say
from trainer.checkpoint import Checkpoint
from trainer.config.schema import Config
from trainer.data.corpus import Shard, list_shards
from trainer.data.dataset import fingerprints, open_dataset, planned_sources
from trainer.loop import Loop
from trainer.parallel.cluster import Cluster, join, launched_ranks, pick_device
from trainer.parallel.engine import Engine
from trainer.parallel.launch import launch
from trainer.parallel.layout import Layout
from trainer.pretrained.origin import find_origin
from trainer.run import FORMAT_VERSION, Run
from trainer.schedule import plan
from trainer.start import fitted_to, given_tokenizer
from trainer.tokenizer.choice import trained_tokenizer
from trainer.tokenizer.codec import Tokenizer, load_tokenizer


def pretrain(config: Config, run: Run, nproc: int = 1) -> dict[str, Any]:
    """Trains to the end of the schedule, or finds that done, and returns the run's summary."""
    if launched_ranks() and nproc > 1:
        raise UserError("torchrun has already started the ranks; leave out --nproc")
    plan(config)
    Layout.of(config, launched_ranks() or nproc)
    pick_device(config.runtime, nproc - 1)
    corpora = {name: storage.resolved(path) for name, path in config.data.corpora.items()}
    config = config.model_copy(update={"data": config.data.model_copy(update={"corpora": corpora})})
    if nproc == 1:
        return _on_each_rank(config, run, None)
    list_shards(corpora)
    return launch(partial(_on_each_rank, config, run), nproc)


def _on_each_rank(config: Config, run: Run, rendezvous: str | None) -> dict[str, Any]:
    sources = planned_sources(config)
    with join(config.runtime, rendezvous) as cluster, ExitStack() as held:
        shards = cluster.on_first(lambda: list_shards(config.data.corpora))
        identity = fingerprints(shards, sources)
        if summary := cluster.on_first(lambda: _open(config, run, shards, identity, held)):
            cluster.say(f"{run.path} has already finished")
            return summary

        tokenizer = load_tokenizer(str(run.tokenizer))
        config = _fit(config, tokenizer, run, cluster)
        dataset = open_dataset(
            shards,
            tokenizer,
            config.data,
            sources,
            seed=config.train.seed,
            cache=str(run.tokens),
            spread=cluster.spread,
        )
        dataset.require_training_tokens(config.data)
        engine = Engine(config.model, config.runtime, Layout.of(config, cluster.size), cluster)
        cluster.say(
            f"training {config.model.parameters:,} parameters on {cluster.size} x "
            f"{cluster.device.type}; tokens by source: "
            + ", ".join(f"{name} {stream.tokens:,}" for name, stream in dataset.training.items())
        )
        summary = {"format_version": FORMAT_VERSION, **Loop(config, run, dataset, engine).train()}
        cluster.on_first(lambda: write_json(run.summary_file, summary))
        return summary


def _open(
    config: Config, run: Run, shards: Sequence[Shard], identity: dict[str, str], held: ExitStack
) -> dict[str, Any] | None:
    """Takes the folder and gives it a tokenizer. Returns the summary of a finished run."""
    given = None if run.has_trained else given_tokenizer(config)
    held.enter_context(run.lock())
    run.start(config, identity)
    if summary := run.summary():
        return summary
    if not run.has_trained:
        tokenizer = given or trained_tokenizer(config, shards)
        with new_folder(run.tokenizer) as folder:
            tokenizer.save(folder)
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
