"""The trainer's commands. Each imports what it needs, so that this module loads at once."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from crawlmill.errors import UserError
from trainer.command import (
    CONFIG_HELP,
    AsJson,
    Choices,
    Corpora,
    Data,
    DryRun,
    RunFolder,
    Settings,
    Step,
    reporting,
    show,
)
from trainer.experiments.cli import app as experiments_app
from trainer.post.cli import MaxTokens
from trainer.post.cli import app as post_app
from trainer.scaling.cli import app as scaling_app
from trainer.tokenizer.cli import app as tokenizer_app

app = typer.Typer(
    help="Pretrain Llama 3 models on curated corpora, and post-train them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(tokenizer_app, name="tokenizer")
app.add_typer(post_app)
app.add_typer(experiments_app)
app.add_typer(scaling_app, name="scaling")


class Dtype(StrEnum):
    float32 = "float32"
    bfloat16 = "bfloat16"


class Init(StrEnum):
    preserve = "preserve"
    random = "random"


@app.command()
def pretrain(
    data: Data = None,
    out: Annotated[
        str | None, typer.Option(metavar="RUN", help="The run's folder. A run in it is resumed.")
    ] = None,
    config: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help=f"{CONFIG_HELP} Default: the run's own, or tiny."),
    ] = None,
    settings: Settings = None,
    nproc: Annotated[
        int | None, typer.Option(min=1, help="Processes to start here, one a GPU. Default: 1.")
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Train a model on curated shards, or resume its training."""
    with reporting():
        from trainer.config.loading import load_config
        from trainer.files import local_path
        from trainer.run import Run

        run = Run(local_path(out)) if out else None
        own = str(run.config_file) if run and run.has_trained else "tiny"
        loaded = load_config(config or own, settings or (), data or (), run.path if run else None)
        if dry_run:
            from trainer.dry_run import describe

            return show(describe(loaded, nproc or loaded.parallel.planned_gpus))
        if run is None:
            raise UserError("name the run's folder with --out RUN")

        from trainer import pretrain as training
        from trainer.outcome import describe_run

        return show(describe_run(training.pretrain(loaded, run, nproc or 1), run.final))


@app.command()
def mix(
    corpora: Corpora,
    config: Annotated[str, typer.Option(metavar="NAME|FILE", help=CONFIG_HELP)] = "tiny",
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Show the tokens available, planned and repeated for each source of a config."""
    with reporting():
        from trainer.config.loading import load_config
        from trainer.mix import report_mix

        report = report_mix(load_config(config, settings or (), corpora))
        show(json.dumps(asdict(report), indent=2) if as_json else report.render())


@app.command()
def evaluate(
    run: RunFolder,
    choices: Choices = None,
    answers: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Rows of question and answer, as in GSM8K. Repeatable."),
    ] = None,
    preferences: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Preference pairs. Repeatable.")
    ] = None,
    max_tokens: MaxTokens = 512,
    needle: Annotated[bool, typer.Option("--needle", help="Run needle in a haystack.")] = False,
    bits_per_byte: Annotated[bool, typer.Option(help="Score held-out text by source.")] = True,
    length: Annotated[
        int | None, typer.Option(min=1, help="The context to score in. Default: the model's.")
    ] = None,
    data: Data = None,
    settings: Settings = None,
    step: Step = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model: bits per byte, multiple choice, needles, answers and preferences."""
    with reporting():
        from trainer.evaluation import command

        corpus = command.Request(step, bits_per_byte, choices or (), needle, length)
        replies = command.ChatRequest(answers or (), preferences or (), max_tokens)
        results = command.evaluate(run, corpus, replies, settings or (), data or ())
        show(json.dumps(results, indent=2) if as_json else command.render(results))


@app.command()
def generate(
    run: RunFolder,
    prompt: Annotated[str, typer.Argument(help="The text to continue.")],
    suffix: Annotated[
        str | None, typer.Option(help="Fill the gap between the prompt and this text.")
    ] = None,
    max_tokens: Annotated[int, typer.Option(min=1, help="New tokens, at most.")] = 100,
    temperature: Annotated[float, typer.Option(min=0, help="0 takes the likeliest token.")] = 0.8,
    top_p: Annotated[float, typer.Option(min=0, max=1, help="Probability mass to keep.")] = 0.95,
    seed: Annotated[int, typer.Option(min=0, max=2**63, help="Seed of the sampling.")] = 0,
    step: Step = None,
) -> None:
    """Continue a prompt with a trained model."""
    with reporting():
        from trainer import generate as generation
        from trainer.run import Run

        sampling = generation.Sampling(temperature, top_p, seed)
        new = generation.generate(Run.existing(run), step, prompt, suffix, max_tokens, sampling)
        show(prompt + new + (suffix or ""))


@app.command()
def widen(
    model: Annotated[
        str, typer.Argument(help="A run, a checkpoint, or a Hugging Face Llama or Mistral model.")
    ],
    hidden_size: Annotated[int, typer.Option(min=1, help="The new width.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="A new or empty folder.")],
    ffn_size: Annotated[int | None, typer.Option(min=1, help="A wider FFN too.")] = None,
    heads: Annotated[int | None, typer.Option(min=1, help="More heads of the same size.")] = None,
    init: Annotated[
        Init, typer.Option(help="Keep the model's function, or draw all new weights at random.")
    ] = Init.preserve,
    seed: Annotated[int, typer.Option(min=0, max=2**63, help="Seed of the new weights.")] = 0,
) -> None:
    """Grow a trained model in width, to go on training it."""
    with reporting():
        from trainer.files import local_path
        from trainer.widen import command

        shape = hidden_size, ffn_size, heads
        show(command.widen(model, local_path(out), *shape, init == Init.preserve, seed).render())


@app.command()
def export(
    run: RunFolder,
    out: Annotated[str, typer.Option(metavar="DIR", help="A new or empty folder.")],
    dtype: Annotated[Dtype, typer.Option(help="The precision of the weights.")] = Dtype.float32,
    gguf: Annotated[bool, typer.Option("--gguf", help="Add model.gguf, for llama.cpp.")] = False,
    step: Step = None,
) -> None:
    """Write a model as a folder that transformers loads as LlamaForCausalLM."""
    with reporting():
        from trainer import export as exporting
        from trainer.files import local_path
        from trainer.run import Run

        exporting.export(Run.existing(run), step, local_path(out), dtype.value, gguf=gguf)
        show(out)
