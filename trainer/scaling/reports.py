"""What `fit` and `predict` give: results, their table, and the files that go with them."""

from pathlib import Path
from typing import Any

import yaml

from crawlmill.atomic import write_json, write_text
from crawlmill.errors import UserError
from trainer.scaling import downstream, laws
from trainer.scaling.mixing import Mixes
from trainer.scaling.runs import BASE_CONFIG, read_runs

Report = tuple[dict[str, Any], str]


def fit(source: Path, out: Path | None, min_tokens_per_parameter: float) -> Report:
    """Files go to `out`, or else into the sweep's folder. A CSV file alone gives none."""
    runs, out = read_runs(source), out or (source if source.is_dir() else None)
    if mixes := Mixes.of(runs):
        return _fit_mixes(mixes, source, out)
    fitted = laws.Laws(runs, min_tokens_per_parameter)
    results, shown = fitted.results(), fitted.runs
    if out:
        from trainer import plots

        if fitted.law:
            shown = shown | {"fitted": fitted.law.loss(shown["parameters"], shown["tokens"])}
        _write_results(out, results)
        plots.laws(results, shown, out / "fit.png")
    return results, laws.render(results)


def _fit_mixes(mixes: Mixes, source: Path, out: Path | None) -> Report:
    results = mixes.results()
    text = (
        f"{laws.estimates(results['mix'] | {'intervals': results['intervals']})}\n\n"
        f"The law explains {results['explained_variance']:.0%} of the variance of "
        f"{results['runs']} runs. It expects a loss of {results['loss']:.4f}; the best run had "
        f"{results['best_run_loss']:.4f}."
    )
    if out:
        from trainer import plots

        _write_results(out, results)
        plots.mixes(results, mixes.shares, mixes.losses, out / "fit.png")
        base = str((source / BASE_CONFIG).absolute()) if source.is_dir() else "tiny"
        config = {"extends": base, "data": {"mix": results["mix"]}}
        write_text(out / "best-mix.yaml", yaml.safe_dump(config, sort_keys=False))
        text += f"\nFor `pretrain --config`: {out / 'best-mix.yaml'}"
    return results, text


def _write_results(out: Path, results: dict[str, Any]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    write_json(out / "fit.json", results)


def predict(
    source: Path, flops: float, config_out: Path | None, min_tokens_per_parameter: float
) -> Report:
    runs = read_runs(source)
    if Mixes.of(runs):
        raise UserError(f"{source} is a sweep of mixes; a prediction needs one of budgets")
    if config_out and not (source / BASE_CONFIG).is_file():
        raise UserError("--config-out needs a sweep's folder, whose config it scales")
    if config_out and config_out.exists():
        raise UserError(f"{config_out} exists; delete it or choose another name")
    fitted = laws.Laws(runs, min_tokens_per_parameter)
    results = fitted.predict(flops)
    optimal = {name: values[fitted.best_rows()] for name, values in fitted.runs.items()}
    results["downstream"] = downstream.predict_all(optimal, runs, flops)

    title = f"{flops:.3g} FLOPs, {results['times_the_largest_run']:.3g} times the largest run"
    parts = [f"{title}\n{laws.estimates(results)}"]
    parts += [f"refused {r['flops']:.3g} FLOPs: {r['reason']}" for r in fitted.refused]
    for name, found in results["downstream"].items():
        lines = [name, *[laws.estimates(found)] * bool(found["intervals"])]
        parts.append(
            "\n".join(lines + [f"no accuracy: {found.get('refused')}"] * ("refused" in found))
        )
    if config_out:
        from trainer.config.loading import load_config
        from trainer.scaling import family

        base = load_config(str(source / BASE_CONFIG))
        model = family.nearest_shape(base.model, results["parameters"])
        write_text(config_out, family.at_budget(base, model, flops).as_yaml())
        parts.append(f"For `pretrain --config`: {config_out}, with {model.parameters:,} parameters")
    return results, "\n\n".join(parts)
