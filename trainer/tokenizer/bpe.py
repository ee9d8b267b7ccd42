"""Trains a byte-level BPE tokenizer of Llama 3's kind."""

from collections.abc import Iterable

import tokenizers
from tokenizers import decoders, models, pre_tokenizers, trainers

from crawlmill.errors import UserError
from trainer.tokenizer.codec import BOS, EOS, FIM_TOKENS, Tokenizer
from trainer.tokenizer.fast import SPLIT

MIN_VOCAB_SIZE, MAX_VOCAB_SIZE = 256 + 8, 2**22


def special_tokens(vocab_size: int) -> list[str]:
    """With spare ones for later tuning: 256 in all at Llama 3's size, and never under 8."""
    count = min(256, max(8, vocab_size // 500))
    named = [BOS, EOS, *FIM_TOKENS]
    return named + [f"<|reserved_special_token_{n}|>" for n in range(count - len(named))]


def train_bpe(texts: Iterable[str], vocab_size: int) -> Tokenizer:
    """Text too short to fill the vocabulary gives a smaller one."""
    if vocab_size < MIN_VOCAB_SIZE:
        raise UserError(
            f"a byte-level vocabulary needs at least {MIN_VOCAB_SIZE} tokens, not {vocab_size}"
        )
    if vocab_size > MAX_VOCAB_SIZE:  # the library would abort, as it reserves room for all
        raise UserError(f"a vocabulary has at most {MAX_VOCAB_SIZE:,} tokens, not {vocab_size:,}")
    backend = tokenizers.Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(tokenizers.Regex(SPLIT), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        min_frequency=2,
        special_tokens=special_tokens(vocab_size),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(texts, trainer)
    return Tokenizer(backend.to_str(), BOS, EOS)
