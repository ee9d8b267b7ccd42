"""How often a schedule goes through each source, said before it does."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from trainer.config.schema import Config
from trainer.data.corpus import list_shards
from trainer.data.dataset import Dataset, planned_sources
from trainer.data.selection import Selection, positions
from trainer.data.token_cache import describe_documents, documents_of
from trainer.schedule import plan, planned_tokens
from trainer.tokenizer.codec import Tokenizer

SAMPLE_SHARDS, SAMPLE_DOCUMENTS = 64, 256
BYTES_A_TOKEN = 3.7  # for a tokenizer that is still to be trained: 3 if tiny, 4.4 if large


def counted(dataset: Dataset) -> dict[str, float]:
    return {name: stream.tokens for name, stream in dataset.training.items()}


def estimated(config: Config, tokenizer: Tokenizer | None) -> dict[str, float]:
    """The training tokens of each source, from the first documents of some shards."""
    shards, sources = list_shards(config.data.corpora), planned_sources(config)
    tokens: Counter[str] = Counter()
    for corpus in config.data.corpora:
        own = [shard for shard in shards if shard.corpus == corpus]
        sample = own[:SAMPLE_SHARDS]  # they are ordered by hash
        scale = sum(shard.size for shard in own) / sum(shard.size for shard in sample)
        for shard in sample:
            batch, texts = next(documents_of(shard, SAMPLE_DOCUMENTS))
            lengths = (
                [len(ids) for ids in tokenizer.encode_batch(texts)]
                if tokenizer
                else [round(len(text.encode()) / BYTES_A_TOKEN) for text in texts]
            )
            index = describe_documents(batch, texts, np.array(lengths), start=0)
            for name, source in sources.items():
                copies = Selection(source, config.data, held_out=False).copies(shard, index)
                tokens[name] += scale * shard.rows / len(index) * (positions(index) @ copies)
    return dict(tokens)


def passes(config: Config, available: Mapping[str, float]) -> dict[str, float]:
    """Counts what `data.skip` leaves behind too, since a parent run has trained on that."""
    return {
        source: (config.data.skip.get(source, 0) + tokens) / available[source]
        for source, tokens in planned_tokens(plan(config)).items()
        if available[source]
    }


def warnings(name: str, config: Config, available: Mapping[str, float]) -> list[str]:
    return [
        f"warning: {name} makes about {count:,.1f} passes over the source {source!r}, "
        f"which has {available[source]:,.0f} tokens; repeated text is worth less than new"
        for source, count in passes(config, available).items()
        if count >= 1.05
    ]
