"""The tokenizer that a config asks for: the one it names, or else a new one."""

from collections.abc import Sequence

from crawlmill.terminal import say
from trainer.config.schema import Config
from trainer.data.corpus import Shard
from trainer.tokenizer.bpe import train_bpe
from trainer.tokenizer.codec import Tokenizer, load_tokenizer
from trainer.tokenizer.sampling import sample_texts


def named_tokenizer(config: Config) -> Tokenizer | None:
    settings = config.tokenizer
    return load_tokenizer(settings.name, settings.bos, settings.eos) if settings.name else None


def trained_tokenizer(config: Config, shards: Sequence[Shard]) -> Tokenizer:
    say("training a tokenizer")
    texts = sample_texts(shards, config.tokenizer.sample_characters, config.data.held_out)
    return train_bpe(texts, config.tokenizer.vocab_size)
