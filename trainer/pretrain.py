"""Trains a model on curated corpora."""

from typing import Any

from crawlmill import storage
from trainer.config.schema import Config
from trainer.data.corpus import list_shards
from trainer.objectives.next_token import NextToken
from trainer.run import Run
from trainer.train import train


def pretrain(config: Config, run: Run, nproc: int = 1) -> dict[str, Any]:
    corpora = {name: storage.resolved(path) for name, path in config.data.corpora.items()}
    if nproc > 1:
        list_shards(corpora)  # a wrong path is refused before the ranks start
    data = config.data.model_copy(update={"corpora": corpora})
    return train(NextToken(config.model_copy(update={"data": data}), run), nproc)
