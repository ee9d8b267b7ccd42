"""What all of the trainer's commands share: their options, and how they end."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from crawlmill.errors import UserError
from crawlmill.terminal import printable_lines, say
from trainer.errors import RunStopped

_TRAIN_EXTRA = {"torch", "tokenizers", "safetensors", "tensorboard", "matplotlib", "gguf"}

CONFIG_HELP = "A YAML file, or a preset such as tiny, 150m, 1b, llama3-8b or refact-1.6b."

Corpora = Annotated[
    list[str],
    typer.Argument(metavar="DIR...", help="Curated corpora: folders or s3:// URLs, or NAME=DIR."),
]
Data = Annotated[
    list[str] | None,
    typer.Option(
        metavar="DIR", help="A curated corpus: folder or s3:// URL, or NAME=DIR. Repeatable."
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a config key. Repeatable."),
]
RunFolder = Annotated[str, typer.Argument(metavar="RUN", help="The folder of a training run.")]
Step = Annotated[
    int | None,
    typer.Option(help="Use this step's checkpoint, not the final model or the newest checkpoint."),
]
Choices = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="JSON lines of context, choices and answer. Repeatable."),
]
Nproc = Annotated[int, typer.Option(min=1, help="Processes for each run, one a GPU.")]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, help="Runs at a time. Default: one for each core, or 1 with a GPU."),
]
Submit = Annotated[
    str | None,
    typer.Option(metavar="COMMAND", help="Hand each run to this command, such as `sbatch FILE`."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the plan, and train nothing.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")]


def let_idle_threads_sleep() -> None:
    """Threads that spin as they wait make CPU training many times slower on a shared machine.

    OpenMP reads the setting when torch loads.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@contextmanager
def reporting() -> Iterator[None]:
    """Surrounds a command and its imports. Expected failures become a message and a status."""
    let_idle_threads_sleep()
    try:
        yield
    except UserError as error:
        _fail(f"error: {error}", 2)
    except RunStopped as error:
        _fail(error.message, error.status)
    except OSError as error:  # a full disk, a lost mount, a store that refuses
        _fail(f"error: {error}", 1)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _TRAIN_EXTRA:
            raise
        _fail(
            f"error: this command needs {error.name}, which comes with crawlmill's train extra; "
            'in its checkout, run: pip install ".[train]"',
            2,
        )


def show(result: str) -> None:
    """Prints a result, once for all ranks."""
    if os.environ.get("RANK", "0") == "0":
        print(printable_lines(result))


def _fail(message: str, status: int) -> None:
    # Every rank speaks: torchrun ends the others as soon as one has exited.
    say(message)
    raise typer.Exit(status)
