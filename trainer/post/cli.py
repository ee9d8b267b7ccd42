"""The commands of post-training. Each imports what it needs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trainer.command import Settings, reporting, show

if TYPE_CHECKING:
    from trainer.config.post import SampleConfig, Stage

app = typer.Typer()

MODEL_HELP = "A run, a checkpoint, or a Hugging Face model by folder or name."
Model = Annotated[str, typer.Argument(help=MODEL_HELP)]
Nproc = Annotated[int, typer.Option(min=1, help="Processes to start here, one a GPU.")]
MaxTokens = Annotated[int, typer.Option(min=1, help="Tokens of a reply, at most.")]
Temperature = Annotated[float, typer.Option(min=0, help="0 takes the likeliest token.")]
TopP = Annotated[float, typer.Option(min=0, max=1, help="Probability mass to keep.")]
Seed = Annotated[int, typer.Option(min=0, max=2**63, help="Seed of the sampling.")]
Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where the model runs.")]
Precision = Annotated[
    str, typer.Option(metavar="auto|float32|bfloat16", help="auto: bfloat16 where it is fast.")
]


def _add_training(stage: "Stage", summary: str, rows: str) -> None:
    @app.command(stage, help=summary)
    def command(
        model: Model,
        data: Annotated[
            list[Path],
            typer.Option(metavar="FILE", help=f"{rows}: JSONL, JSON or Parquet. Repeatable."),
        ],
        out: Annotated[
            str, typer.Option(metavar="RUN", help="The run's folder. A run in it is resumed.")
        ],
        config: Annotated[
            str | None,
            typer.Option(
                metavar="FILE", help="YAML that changes the defaults. Default: the run's."
            ),
        ] = None,
        settings: Settings = None,
        nproc: Nproc = 1,
    ) -> None:
        with reporting():
            from trainer.files import local_path
            from trainer.outcome import describe_run
            from trainer.post.training import post_train
            from trainer.run import Run

            run = Run(local_path(out))
            own = str(run.config_file) if run.has_trained and run.config().post else None
            found = post_train(stage, model, data, run, config or own, settings or (), nproc)
            show(describe_run(found, run.final))


_add_training("sft", "Fine-tune a model on the assistant's replies.", "Conversations")
_add_training("reward", "Train a reward model on preference pairs.", "Preference pairs")
_add_training("dpo", "Train a model to prefer the chosen reply of each pair.", "Preference pairs")


@app.command()
def sample(
    model: Model,
    prompts: Annotated[
        list[Path], typer.Option(metavar="FILE", help="JSONL, JSON or Parquet. Repeatable.")
    ],
    out: Annotated[str, typer.Option(metavar="DIR", help="Work in this folder is resumed.")],
    reward: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Score with this reward model.")
    ] = None,
    function: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Score with final_answer, FILE.py:NAME or MODULE:NAME."),
    ] = None,
    replies: Annotated[int, typer.Option("--replies", "-k", min=1, help="To each prompt.")] = 10,
    min_score: Annotated[float | None, typer.Option(help="Keep no reply below this.")] = None,
    max_tokens: MaxTokens = 1024,
    temperature: Temperature = 0.8,
    top_p: TopP = 0.95,
    seed: Seed = 0,
    batch_replies: Annotated[int, typer.Option(min=1, help="Replies drawn at a time.")] = 64,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Draw replies to prompts, and keep the best as SFT data, and best and worst as pairs."""
    options = locals()
    with reporting():
        from trainer.files import local_path
        from trainer.post.rejection import describe_samples, reject_sample

        folder = local_path(out)
        counts = reject_sample(model, prompts, folder, _sampling(options), reward, function)
        show(describe_samples(counts, folder))


@app.command()
def chat(
    model: Model,
    system: Annotated[str | None, typer.Option(help="A system message to start with.")] = None,
    max_tokens: MaxTokens = 1024,
    temperature: Temperature = 0.6,
    top_p: TopP = 0.9,
    seed: Seed = 0,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Talk to a model. Each line of input is a message."""
    options = locals()
    with reporting():
        from trainer.chat.terminal import converse

        converse(model, system, _sampling(options))


def _sampling(options: dict[str, Any]) -> "SampleConfig":
    from trainer.config.loading import validated
    from trainer.config.post import SampleConfig

    own = {key: value for key, value in options.items() if key in SampleConfig.model_fields}
    return validated(own, "of the sampling", SampleConfig)


@app.command()
def average(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help=MODEL_HELP)],
    out: Annotated[str, typer.Option(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Average the weights of models that were trained from one parent."""
    with reporting():
        from trainer.files import local_path
        from trainer.post import average as averaging

        averaging.average(models, local_path(out))
        show(out)


@app.command()
def posttrain(
    model: Model,
    config: Annotated[Path, typer.Option(metavar="FILE", help="YAML: the data and the rounds.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="What is done in it is skipped.")],
    nproc: Nproc = 1,
) -> None:
    """Run rounds of reward model, rejection sampling, SFT and DPO."""
    with reporting():
        from trainer.files import local_path
        from trainer.post.rounds import Rounds, run_rounds

        show(f"model: {run_rounds(model, Rounds.read(config), local_path(out), nproc)}")
