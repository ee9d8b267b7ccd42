"""`crawlmill tokenize`: a corpus's token files as a Beam job, with one unit of work a shard."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Annotated

import typer

from trainer.command import Corpora, reporting, show

if TYPE_CHECKING:
    from trainer.config.data import Fim
    from trainer.data.token_cache import TokenFile
    from trainer.tokenizer.codec import Tokenizer

TOKENIZER_HELP = "A tokenizer's folder, a run, or a Hugging Face name."
Workers = Annotated[int | None, typer.Option(help="By default, one for each core.")]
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
        from pipeline.runners import Runner
        from pipeline.runners.fan_out import fan_out
        from trainer.config.loading import load_config, name_corpora
        from trainer.data.corpus import list_shards
        from trainer.data.token_cache import store_tokenizer, token_folder
        from trainer.tokenizer.codec import load_tokenizer

        where = Runner(runner, workers, tuple(context.obj or ()), show_progress=True)
        roots = sorted({shard.root for shard in list_shards(name_corpora(corpora))})
        loaded = load_tokenizer(tokenizer, bos, eos)
        variants = [None, *dict.fromkeys(load_config(config).data.fim.values() if config else ())]
        if any(variants):
            _ = loaded.fim_tokens  # refuses a tokenizer that has none
        targets = [(root, token_folder(cache, root, loaded)) for root in roots]
        where.check([path for target in targets for path in target])
        for _, folder in targets:
            store_tokenizer(folder, loaded)
        missing = partial(_missing_files, variants)
        where.run(partial(fan_out, "tokenize", targets, missing, _tokenize_shard))
        show("\n".join(sorted({folder for _, folder in targets})))


def _missing_files(variants: Sequence["Fim | None"], target: tuple[str, str]) -> list["TokenFile"]:
    from trainer.data.corpus import list_shards
    from trainer.data.token_cache import TokenFile, complete

    root, folder = target
    dtype = _tokenizer_in(folder).dtype
    shards = list_shards({"corpus": root})
    files = [TokenFile(shard, folder, dtype, fim) for shard in shards for fim in variants]
    done = complete(files)
    return [file for file in files if file not in done]


def _tokenize_shard(file: "TokenFile") -> Iterator[int]:
    from trainer.data.token_cache import write_tokens

    yield write_tokens(file, _tokenizer_in(file.folder))


@lru_cache(maxsize=4)
def _tokenizer_in(folder: str) -> "Tokenizer":
    from trainer.data.token_cache import stored_tokenizer

    return stored_tokenizer(folder)
