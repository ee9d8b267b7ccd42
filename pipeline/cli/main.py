"""The `crawlmill` command. Each command imports what it needs, so that `--help` is quick."""

import json
import sys
from contextlib import nullcontext
from io import TextIOWrapper
from typing import Annotated

import typer

from classifiers import cli as classifier_commands
from crawlmill import __version__
from crawlmill.errors import JobFailed, UserError
from crawlmill.terminal import printable
from pipeline.cli import corpus as corpus_commands
from pipeline.cli.convert import convert
from pipeline.cli.startup import prepare_for, prepare_for_recipe
from pipeline.cli.tokenize import tokenize
from trainer import cli as trainer_commands

app = typer.Typer(
    help="Turn web crawls into a pretraining corpus, and train a model on it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Inputs = Annotated[list[str], typer.Argument(help="Paths, globs and URLs.", metavar="INPUT...")]
RecipeName = Annotated[str, typer.Option("--recipe", help="A recipe's name, or a YAML file.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting.")
]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"crawlmill {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def curate(
    context: typer.Context,
    inputs: Inputs,
    out: Annotated[str, typer.Option(help="The folder for the corpus.")],
    recipe: RecipeName = "default",
    settings: Settings = None,
    only: Annotated[
        str | None, typer.Option(metavar="STAGE,...", help="Switch on these stages alone.")
    ] = None,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="Flag what the judging stages would remove.")
    ] = False,
    is_dry: Annotated[
        bool, typer.Option("--dry-run", help="Estimate the job from a sample, and write nothing.")
    ] = False,
    workers: Annotated[int | None, typer.Option(help="By default, one for each core.")] = None,
    runner: Annotated[str, typer.Option(help="direct, flink or dataflow.")] = "direct",
    first: Annotated[
        int | None, typer.Option(metavar="N", help="Take only the first N files of each input.")
    ] = None,
    against: Annotated[
        list[str] | None, typer.Option(metavar="DIR", help="Remove what this corpus holds.")
    ] = None,
    reuse: Annotated[
        str | None, typer.Option(metavar="DIR", help="Build on this output's finished phases.")
    ] = None,
) -> None:
    """Curate a crawl into Parquet shards. Options after `--` go to Beam."""
    from pipeline.cli.funnel import forecast, funnel
    from pipeline.curate import curate, dry_run
    from pipeline.engine.workers import available_cores, forked_ahead
    from pipeline.recipe_files import load_recipe
    from pipeline.runners import Runner

    where = Runner(runner, workers, tuple(context.obj or ()), show_progress=True)
    prepare_for_recipe(recipe, settings or ())
    is_local = runner == "direct" and not is_dry
    with forked_ahead(workers or available_cores()) if is_local else nullcontext():
        settings = [*(settings or ()), *["output.annotate=true"] * annotate]
        chosen = load_recipe(recipe, settings, None if only is None else only.split(","))
        if is_dry:
            print(forecast(dry_run(inputs, out, chosen, where, first), bool(against or reuse)))
            return
        made = curate(inputs, out, chosen, where, against=against or (), reuse=reuse, first=first)
    print(funnel(made, out))


@app.command()
def extract(
    inputs: Inputs,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="Print `url` and `text` as JSON.")] = False,
    recipe: RecipeName = "default",
    settings: Settings = None,
) -> None:
    """Print the text of each page. Why a record has none goes to stderr."""
    from pipeline.inputs.files import check_columns, find_inputs, plan_units
    from pipeline.phases.reading import extracted
    from pipeline.phases.recorder import Recorder
    from pipeline.recipe_files import load_recipe

    prepare_for_recipe(recipe, settings or ())
    chosen, recorder = load_recipe(recipe, settings or ()), Recorder()
    unasked = chosen.opt_out.model_copy(update={"enabled": False})  # this builds no corpus
    chosen = chosen.model_copy(update={"opt_out": unasked})
    found = find_inputs(inputs, read=chosen.read)
    check_columns(found.files, chosen.read, chosen.extract.max_bytes)
    pieces = [piece for unit in plan_units(found) for piece in unit]
    for documents in extracted(pieces, chosen, recorder):
        for document in documents:
            row = {"url": document.url, "text": document.text}
            line = json.dumps(row, ensure_ascii=False) if jsonl else f"{document.text}\n"
            sys.stdout.buffer.write(f"{line}\n".encode())
        for row in recorder.take_ledger().to_pylist():
            place = row["url"] or f"{row['source']} at {row['offset']}"
            detail = f" ({row['detail']})" if row["detail"] else ""
            print(printable(f"{place}: {row['reason']}{detail}"), file=sys.stderr)


app.add_typer(corpus_commands.app)
app.add_typer(classifier_commands.app, name="classifier")
app.command()(convert)
app.command()(tokenize)
app.add_typer(trainer_commands.app)


def main() -> None:
    arguments, beam_options = sys.argv[1:], []
    if "--" in arguments and arguments[0] in ("convert", "curate", "tokenize"):
        split = arguments.index("--")
        arguments, beam_options = arguments[:split], arguments[split + 1 :]
    prepare_for("".join(arguments[:1]))
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr is, in an ASCII locale
    try:
        app(arguments, obj=beam_options)
    except UserError as error:
        _fail(error, 2)
    except JobFailed as error:
        _fail(f"{error}. The same command continues from the finished work.", 1)


def _fail(message: object, status: int) -> None:
    print(printable(f"error: {message}"), file=sys.stderr)
    sys.exit(status)
