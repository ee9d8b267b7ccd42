"""Sets what a schedule plans to draw from each source against what the source holds."""

import tempfile
from dataclasses import dataclass

from crawlmill.terminal import table
from trainer.config.schema import Config
from trainer.data.corpus import list_shards
from trainer.data.dataset import named_sources, open_dataset
from trainer.schedule import plan, planned_tokens
from trainer.start import given_tokenizer
from trainer.tokenizer.choice import trained_tokenizer


@dataclass(frozen=True)
class SourceUse:
    available: int
    held_out: int
    planned: int
    share: float
    repeated: int  # planned tokens beyond the first pass
    passes: float


@dataclass(frozen=True)
class MixReport:
    sources: dict[str, SourceUse]
    unused_tokens: int

    def render(self) -> str:
        header = ["source", "share", "available", "planned", "repeated", "passes", "held out"]
        rows = [
            [
                name,
                f"{use.share:.1%}",
                *(f"{count:,}" for count in (use.available, use.planned, use.repeated)),
                f"{use.passes:.2f}",
                f"{use.held_out:,}",
            ]
            for name, use in self.sources.items()
        ]
        return f"{table(header, rows)}\n\n{self.unused_tokens:,} tokens are in no source."


def report_mix(config: Config) -> MixReport:
    planned = planned_tokens(plan(config))
    sources = named_sources(config.data, list(planned))
    shards = list_shards(config.data.corpora)
    tokenizer = given_tokenizer(config) or trained_tokenizer(config, shards)
    with tempfile.TemporaryDirectory() as scratch:
        dataset = open_dataset(shards, tokenizer, config.data, sources, seed=0, cache=scratch)
    dataset.require_training_tokens(config.data)
    uses = {}
    for name, tokens in planned.items():
        available = dataset.training[name].tokens
        uses[name] = SourceUse(
            available=available,
            held_out=dataset.held_out[name].tokens,
            planned=round(tokens),
            share=tokens / sum(planned.values()),
            repeated=max(0, round(tokens) - available),
            passes=tokens / available,
        )
    return MixReport(uses, dataset.unused_tokens)
