"""`crawlmill tokenize`: a corpus's token files, with one unit of work a shard."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from trainer.command import Corpora, reporting, show

if TYPE_CHECKING:
    from trainer.config.data import Fim
    from trainer.data.token_cache import TokenFile

TOKENIZER_HELP = "A tokenizer's folder, a run, or a Hugging Face name."
Workers = Annotated[int | None, typer.Option(min=1, help="By default, one for each core.")]
RunnerName = Annotated[str, typer.Option(help="Where the job runs.")]


def tokenize(
    context: typer.Context,
    corpora: Corpora,
    tokenizer: Annotated[str, typer.Option(metavar="NAME|DIR", help=TOKENIZER_HELP)],
    cache: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Write here, not in each corpus; runs need data.cache."),
    ] = None,
    bos: Annotated[str | None, typer.Option(help="As the config key tokenizer.bos.")] = None,
    eos: Annotated[str | None, typer.Option(help="As the config key tokenizer.eos.")] = None,
    config: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="Also write what this config's data.fim needs."),
    ] = None,
    workers: Workers = None,
    runner: RunnerName = "direct",
) -> None:
    """Tokenize a large corpus ahead of training. Options after `--` go to Beam."""
    with reporting():
        from pipeline.convert.spread import Spread
        from trainer.data.corpus import list_shards
        from trainer.data.token_cache import store_tokenizer, token_folder
        from trainer.files import name_corpora
        from trainer.tokenizer.codec import load_tokenizer

        where = Spread(runner, workers, tuple(context.obj or ()), show_progress=True)
        shards = list_shards(name_corpora(corpora))
        roots = sorted({shard.root for shard in shards})
        loaded = load_tokenizer(tokenizer, bos, eos)
        variants = [None, *(_fim_settings(config) if config else ())]
        if any(variants):
            _ = loaded.fim_tokens  # refuses a tokenizer that has none
        targets = [(root, token_folder(cache, root, loaded)) for root in roots]
        where.check([path for target in targets for path in target])
        for _, folder in targets:
            store_tokenizer(folder, loaded)
        missing = partial(_missing_files, variants)
        where.run("tokenize", targets, missing, _tokenize_shard, sum(s.size for s in shards))
        show("\n".join(sorted({folder for _, folder in targets})))


def _fim_settings(config: str) -> list["Fim"]:
    from trainer.config.loading import load_config

    return list(dict.fromkeys(load_config(config).data.fim.values()))


def _missing_files(variants: Sequence["Fim | None"], target: tuple[str, str]) -> list["TokenFile"]:
    from trainer.data.corpus import list_shards
    from trainer.data.token_cache import TokenFile, complete, stored_tokenizer

    root, folder = target
    dtype = stored_tokenizer(folder).dtype
    shards = list_shards({"corpus": root})
    files = [TokenFile(shard, folder, dtype, fim) for shard in shards for fim in variants]
    done = complete(files)
    return [file for file in files if file not in done]


def _tokenize_shard(file: "TokenFile") -> Iterator[int]:
    from trainer.data.token_cache import stored_tokenizer, write_tokens

    yield write_tokens(file, stored_tokenizer(file.folder))
