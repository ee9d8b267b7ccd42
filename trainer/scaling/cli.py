"""`scaling sweep`, `scaling fit` and `scaling predict`."""

import json
import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crawlmill.errors import UserError
from trainer.command import (
    CONFIG_HELP,
    AsJson,
    Choices,
    Data,
    DryRun,
    Jobs,
    Nproc,
    Settings,
    Submit,
    reporting,
    show,
)

if TYPE_CHECKING:
    from trainer.scaling.reports import Report

app = typer.Typer(help="Sweep small runs, fit scaling laws, and predict.", no_args_is_help=True)

MIN_TOKENS_PER_PARAMETER = 0.5

Source = Annotated[Path, typer.Argument(metavar="DIR|CSV", help="A sweep, or a table of runs.")]
Trained = Annotated[
    float, typer.Option(min=0, help="The parametric law leaves out runs that trained on fewer.")
]


@app.command()
def sweep(
    out: Annotated[str, typer.Option(metavar="DIR", help="The sweep's folder. It is resumed.")],
    data: Data = None,
    budgets: Annotated[
        str | None, typer.Option(metavar="FLOPS,...", help="Sweep model sizes at these budgets.")
    ] = None,
    sizes: Annotated[int, typer.Option(min=3, max=20, help="Models at each budget.")] = 5,
    ratio: Annotated[
        float, typer.Option(min=0.1, max=1e5, help="Tokens a parameter of the middle model.")
    ] = 20,
    mix: Annotated[
        str | None, typer.Option(metavar="SOURCE,...", help="Sweep mixes of these sources.")
    ] = None,
    runs: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Mixes to try. Default: four a source.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="FILE|DIR", help="Text to judge on; --mix needs it.")
    ] = None,
    config: Annotated[str, typer.Option(metavar="NAME|FILE", help=CONFIG_HELP)] = "tiny",
    settings: Settings = None,
    choices: Choices = None,
    nproc: Nproc = 1,
    jobs: Jobs = None,
    submit: Submit = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Train a sweep of model sizes or of data mixes, and fit it."""
    with reporting():
        from trainer.config.loading import load_config
        from trainer.data.corpus import list_shards
        from trainer.experiments.folder import Launcher, describe
        from trainer.files import local_path
        from trainer.scaling import reports, sweeps

        if budgets and not mix:
            amounts = [_flops(word) for word in budgets.replace(",", " ").split()]
            if len(set(amounts)) < 2:
                raise UserError("a law needs two budgets or more, such as --budgets 1e12,3e12,1e13")
            planner = partial(sweeps.isoflop_plans, amounts, sizes, ratio)
        elif mix and target and not budgets:
            planner = partial(
                sweeps.mix_plans, sorted({*mix.lower().replace(",", " ").split()}), runs
            )
        else:
            raise UserError("give either --budgets, or --mix with a --target to judge the mixes on")
        base = load_config(config, settings or (), data or (), Path(out))
        chosen = sweeps.Sweep(base, planner)
        if dry_run:
            plans = chosen.plans(base.tokenizer.vocab_size)
            return show(describe({name: planned for name, (planned, _) in plans.items()}))
        list_shards(base.data.corpora)
        chosen.carry_out(local_path(out), target, choices or (), Launcher(nproc, submit, jobs))
        return _show(reports.fit(local_path(out), None, MIN_TOKENS_PER_PARAMETER), as_json)


@app.command()
def fit(
    source: Source,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For JSON and plots. Default: the sweep's.")
    ] = None,
    min_tokens_per_parameter: Trained = MIN_TOKENS_PER_PARAMETER,
    as_json: AsJson = False,
) -> None:
    """Fit scaling laws to runs, or the best mix to a sweep of mixes."""
    with reporting():
        from trainer.scaling import reports

        _show(reports.fit(source, out, min_tokens_per_parameter), as_json)


@app.command()
def predict(
    source: Source,
    budget: Annotated[str, typer.Option(metavar="FLOPS", help="Such as 3.8e25.")],
    config_out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the config of the predicted run.")
    ] = None,
    min_tokens_per_parameter: Trained = MIN_TOKENS_PER_PARAMETER,
    as_json: AsJson = False,
) -> None:
    """Predict model size, tokens, loss and accuracy for a compute budget."""
    with reporting():
        from trainer.scaling import reports

        _show(
            reports.predict(source, _flops(budget), config_out, min_tokens_per_parameter), as_json
        )


def _flops(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not 1e6 <= value <= 1e35:
        raise UserError(f"{word!r} is not a number of FLOPs from 1e6 to 1e35, such as 3e18")
    return value


def _show(report: "Report", as_json: bool) -> None:
    results, text = report
    show(json.dumps(results, indent=2) if as_json else text)
