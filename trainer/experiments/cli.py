"""`ablate` and `anneal`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trainer.command import (
    CONFIG_HELP,
    AsJson,
    Choices,
    Corpora,
    DryRun,
    Jobs,
    Nproc,
    RunFolder,
    Settings,
    Step,
    Submit,
    reporting,
    show,
)

if TYPE_CHECKING:
    from trainer.experiments.comparison import Comparison
    from trainer.experiments.folder import Launcher

app = typer.Typer()

Out = Annotated[str, typer.Option(metavar="DIR", help="The experiment's folder. It is resumed.")]
Target = Annotated[
    str, typer.Option(metavar="FILE|DIR", help="Text to judge on: JSON lines, or a corpus.")
]
Seeds = Annotated[int, typer.Option(min=2, help="Runs of each arm.")]


@app.command()
def ablate(
    corpora: Corpora,
    out: Out,
    target: Target,
    config: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|FILE", help=f"{CONFIG_HELP} Repeat it to compare configs."),
    ] = None,
    settings: Settings = None,
    choices: Choices = None,
    seeds: Seeds = 3,
    nproc: Nproc = 1,
    jobs: Jobs = None,
    submit: Submit = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Compare corpora, or configs, by training the same small model on each."""
    with reporting():
        from trainer.experiments.arms import ablation_arms
        from trainer.experiments.comparison import Comparison
        from trainer.experiments.folder import Launcher

        arms = ablation_arms(corpora, config or ["tiny"], settings or (), Path(out))
        launcher = None if dry_run else Launcher(nproc, submit, jobs)
        _compare(Comparison("ablate", arms, seeds), out, target, choices, launcher, as_json)


@app.command()
def anneal(
    run: RunFolder,
    candidates: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="The corpora to value, or NAME=DIR.")
    ],
    out: Out,
    target: Target,
    step: Step = None,
    tokens: Annotated[
        float | None, typer.Option(min=1, help="Of each anneal. Default: a tenth of the run's.")
    ] = None,
    share: Annotated[float, typer.Option(help="The candidate's share of the mix.")] = 0.3,
    settings: Settings = None,
    choices: Choices = None,
    seeds: Seeds = 3,
    nproc: Nproc = 1,
    jobs: Jobs = None,
    submit: Submit = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Value new data by annealing a checkpoint on it, beside a control."""
    with reporting():
        from trainer.experiments.arms import annealing_arms
        from trainer.experiments.comparison import Comparison
        from trainer.experiments.folder import Launcher
        from trainer.run import Run

        length = int(tokens) if tokens else None
        arms = annealing_arms(Run.existing(run), step, candidates, share, length, settings or ())
        launcher = None if dry_run else Launcher(nproc, submit, jobs)
        _compare(Comparison("anneal", arms, seeds), out, target, choices, launcher, as_json)


def _compare(
    comparison: "Comparison",
    out: str,
    target: str,
    choices: list[Path] | None,
    launcher: "Launcher | None",
    as_json: bool,
) -> None:
    """Without a launcher, it shows the plan."""
    from trainer.experiments.comparison import render
    from trainer.files import local_path

    if launcher is None:
        return show(comparison.describe())
    results = comparison.carry_out(local_path(out), target, choices or (), launcher)
    return show(json.dumps(results, indent=2) if as_json else render(results))
