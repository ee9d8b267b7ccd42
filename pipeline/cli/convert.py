"""`crawlmill convert`."""

from typing import Annotated, Literal

import typer

from pipeline.cli.corpus import Folder
from pipeline.cli.tokenize import TOKENIZER_HELP, RunnerName, Workers
from trainer.command import reporting, show


def convert(
    context: typer.Context,
    corpus: Folder,
    to: Annotated[Literal["jsonl", "megatron"], typer.Option(case_sensitive=False)],
    out: Annotated[str, typer.Option(metavar="DIR", help="A new or empty folder.")],
    tokenizer: Annotated[
        str | None,
        typer.Option(metavar="NAME|DIR", help=f"{TOKENIZER_HELP} By default, that of DIR/tokens."),
    ] = None,
    eos: Annotated[str | None, typer.Option(help="The token that ends a document.")] = None,
    workers: Workers = None,
    runner: RunnerName = "direct",
) -> None:
    """Write a corpus for dolma and datatrove, or for Megatron. Options after `--` go to Beam."""
    with reporting():
        from pipeline.convert.job import convert
        from pipeline.convert.spread import Spread

        where = Spread(runner, workers, tuple(context.obj or ()), show_progress=True)
        files = convert(corpus, out, to, where, tokenizer, eos)
        show("\n".join(file.removesuffix(".idx") for file in files))
