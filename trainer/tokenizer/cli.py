"""`tokenizer train` and `tokenizer extend`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from crawlmill.errors import UserError
from crawlmill.terminal import table
from trainer.command import Corpora, reporting, show

if TYPE_CHECKING:
    from trainer.tokenizer.sampling import Compression

app = typer.Typer(help="Train or extend a byte-level BPE tokenizer.", no_args_is_help=True)

# Covers the held-out documents of every preset: a smaller share is a subset of a larger one.
HELD_OUT = 0.05

Out = Annotated[str, typer.Option(metavar="DIR", help="A new or empty folder for the tokenizer.")]
Characters = Annotated[int, typer.Option(min=1, help="Characters of text to learn from, at most.")]


@app.command()
def train(
    corpora: Corpora,
    out: Out,
    vocab_size: Annotated[int, typer.Option(help="Tokens, special ones included.")] = 32_768,
    characters: Characters = 200_000_000,
) -> None:
    """Train a tokenizer on a corpus, and report characters per token by language."""
    with reporting():
        from crawlmill.atomic import new_folder
        from trainer.data.corpus import list_shards
        from trainer.files import local_path, name_corpora
        from trainer.tokenizer.bpe import train_bpe
        from trainer.tokenizer.sampling import compression, sample_texts

        shards = list_shards(name_corpora(corpora))
        with new_folder(local_path(out)) as folder:
            tokenizer = train_bpe(sample_texts(shards, characters, HELD_OUT), vocab_size)
            tokenizer.save(folder)
        show(f"{out}: {tokenizer.size:,} tokens\n")
        show(_report(compression([tokenizer], shards, HELD_OUT), ["characters per token"]))


@app.command()
def extend(
    corpora: Corpora,
    tokenizer: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="The byte-level BPE tokenizer to extend.")
    ],
    out: Out,
    add: Annotated[int, typer.Option(min=1, help="Tokens to add, at most.")] = 28_000,
    characters: Characters = 100_000_000,
) -> None:
    """Add tokens for a corpus's other languages without changing how English is split."""
    with reporting():
        from crawlmill.atomic import new_folder
        from trainer.data.corpus import list_shards
        from trainer.files import local_path, name_corpora
        from trainer.tokenizer.codec import load_tokenizer
        from trainer.tokenizer.extension import extend_bpe
        from trainer.tokenizer.sampling import compression, sample_texts

        shards = list_shards(name_corpora(corpora))
        english = [shard for shard in shards if shard.language == "en"]
        others = [shard for shard in shards if shard.language != "en"]
        if not others:
            raise UserError("the corpus is all English, so there is nothing to learn tokens from")
        base = load_tokenizer(tokenizer)
        with new_folder(local_path(out)) as folder:
            # English text only forbids merges, so its held-out documents may take part.
            protected = sample_texts(english, characters, held_out=0)
            extended = extend_bpe(base, sample_texts(others, characters, HELD_OUT), protected, add)
            extended.save(folder)
        show(f"{out}: {extended.size:,} tokens, {extended.size - base.size:,} of them new\n")
        rows = compression([base, extended], shards, HELD_OUT)
        show(_report(rows, ["characters per token before", "after"]))


def _report(rows: Sequence["Compression"], columns: Sequence[str]) -> str:
    cells = [
        [
            row.language,
            *(f"{ratio:.2f}" for ratio in row.characters_per_token),
            f"{row.characters:,}",
            "held out" if row.held_out else "training text",
        ]
        for row in rows
    ]
    return table(["language", *columns, "characters", "measured on"], cells)
