"""Opens the sources of a run: finds or makes their tokens, counts them, and checks them."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from crawlmill.errors import UserError
from crawlmill.settings import suggestion
from crawlmill.terminal import say
from trainer.config.data import DataConfig, Fim, Source
from trainer.config.schema import Config
from trainer.data.corpus import Shard
from trainer.data.selection import Selection, draws_on, survey
from trainer.data.stream import Stream
from trainer.data.token_cache import TokenFile, complete, write_tokens
from trainer.schedule import plan, planned_tokens
from trainer.tokenizer.codec import Tokenizer

# Applies a function to each item and returns all results. A cluster shares the items out.
Spread = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


def one_by_one(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [function(item) for item in items]


@dataclass(frozen=True)
class Dataset:
    tokenizer: Tokenizer
    training: dict[str, Stream]
    held_out: dict[str, Stream]
    unused_tokens: int  # of documents that no source selects
    files: list[TokenFile]  # of the plain text

    def require_training_tokens(self, data: DataConfig) -> None:
        for name, stream in self.training.items():
            if not stream.tokens:
                rule = data.known_sources[name].model_dump(mode="json", exclude_defaults=True)
                cause = (
                    "all of its documents are held out; lower data.held_out"
                    if self.held_out[name].tokens
                    else f"no document matches {rule}; change it or leave it out of the mix"
                )
                raise UserError(f"the source {name!r} is empty: {cause}")


def named_sources(data: DataConfig, names: Sequence[str]) -> dict[str, Source]:
    sources = {name: data.known_sources[name] for name in names}
    for name, source in sources.items():
        for corpus in source.corpus:
            if corpus not in data.corpora:
                hint = suggestion(corpus, list(data.corpora))
                raise UserError(f"the source {name!r} names the unknown corpus {corpus!r}; {hint}")
    return sources


def planned_sources(config: Config) -> dict[str, Source]:
    """Those that some segment draws on."""
    return named_sources(config.data, list(planned_tokens(plan(config))))


def fingerprints(shards: Sequence[Shard], sources: dict[str, Source]) -> dict[str, str]:
    """Identifies the data behind each source, wherever its corpora lie."""
    return {
        name: hashlib.sha256(
            "".join(shard.sha256 for shard in shards if draws_on(source, shard)).encode()
        ).hexdigest()
        for name, source in sources.items()
    }


def open_dataset(
    shards: Sequence[Shard],
    tokenizer: Tokenizer,
    data: DataConfig,
    sources: dict[str, Source],
    *,
    seed: int,
    cache: str,
    spread: Spread = one_by_one,
) -> Dataset:
    """Shards with no tokens beside their corpus get them in `data.cache`, or else in `cache`."""
    wanted = dict.fromkeys(  # held-out text is always plain
        (shard, fim)
        for shard in shards
        for name, source in sources.items()
        if draws_on(source, shard)
        for fim in (None, data.fim.get(name))
    )
    cache = data.cache or cache
    [(files, missing)] = spread(lambda _: _find_tokens(wanted, tokenizer, data, cache), [None])
    spread(lambda file: write_tokens(file, tokenizer), missing)
    surveyed = spread(lambda file: survey(file, sources, data, cache), files)
    surveys = dict(zip(files, surveyed, strict=True))

    for column, shares in data.downsampled.items():
        known = sorted(set().union(*(found.labels[column] for found in surveyed)))
        if label := min(shares.keys() - known, default=None):
            hint = suggestion(label, known) if known else f"the corpus has no {column} labels"
            raise UserError(
                f"data.downsample_{column}s: no document has the {column} {label!r}; {hint}"
            )

    def stream(name: str, held_out: bool) -> Stream:
        fim = None if held_out else data.fim.get(name)
        own = [file for file in files if file.fim == fim]
        tokens = [surveys[file].tokens[name, held_out] for file in own]
        # The held-out order ignores the seed, so that runs are measured on the same documents.
        salt = f"{0 if held_out else seed if data.seed is None else data.seed}/{name}"
        return Stream(own, tokens, Selection(sources[name], data, held_out), salt)

    training, held_out = ({name: stream(name, side) for name in sources} for side in (False, True))
    plain = [file for file in files if not file.fim]
    return Dataset(
        tokenizer, training, held_out, sum(surveys[f].unused_tokens for f in plain), plain
    )


def _find_tokens(
    wanted: Collection[tuple[Shard, Fim | None]], tokenizer: Tokenizer, data: DataConfig, cache: str
) -> tuple[list[TokenFile], list[TokenFile]]:
    """The token file of every shard, and those among them that are still to be written."""
    beside = [TokenFile.at(None, shard, tokenizer, fim) for shard, fim in wanted]
    cached = [TokenFile.at(cache, shard, tokenizer, fim) for shard, fim in wanted]
    written = complete([*beside, *cached])
    files = [a if a in written else b for a, b in zip(beside, cached, strict=True)]
    missing = [file for file in files if file not in written]
    size = sum(file.shard.size for file in missing)
    if size > data.first_use_bytes:
        config = " --config CONFIG" if data.fim else ""
        raise UserError(
            f"{size:,} bytes of shards are not tokenized, more than data.first_use_bytes; run "
            f"`crawlmill tokenize {missing[0].shard.root} --tokenizer TOKENIZER{config}` "
            "and set tokenizer.name to the same tokenizer"
        )
    if missing:
        say(f"tokenizing {len(missing):,} shards ({size / 1e6:,.1f} MB)")
    return files, missing
