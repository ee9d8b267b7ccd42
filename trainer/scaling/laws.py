"""The laws of a table of runs together: what `fit` shows of them, and what they predict."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from crawlmill.errors import UserError
from crawlmill.terminal import table
from trainer.scaling import frontier, isoflop, parametric
from trainer.scaling.bootstrap import interval
from trainer.scaling.runs import Runs, with_sizes


class Laws:
    def __init__(self, given: Runs, min_tokens_per_parameter: float) -> None:
        self.runs = runs = with_sizes(given)
        self.without_loss = len(given["loss"]) - len(runs["loss"])
        groups = isoflop.budgets_of(runs)
        self.budgets = [budget for budget in groups if not budget.flaw]
        self.refused = [{"flops": b.flops, "reason": b.flaw} for b in groups if b.flaw]
        if groups and len(self.budgets) < 2:
            reasons = "".join(f"\n{r['flops']:.3g} FLOPs: {r['reason']}" for r in self.refused)
            raise UserError(f"a law needs two budgets, and has {len(self.budgets)}{reasons}")

        # The parametric law does not hold for models that have hardly been trained.
        self.is_trained = runs["tokens"] >= min_tokens_per_parameter * runs["parameters"]
        self.law, self.law_refits = None, list[parametric.Law]()
        trained = {name: values[self.is_trained] for name, values in runs.items()}
        varies = all(len(np.unique(trained[name])) >= 3 for name in ("parameters", "tokens"))
        if varies and self.is_trained.sum() >= parametric.MIN_RUNS:
            self.law, self.law_refits = parametric.fit_law(trained)

        if self.budgets:
            self.power = isoflop.power_law(self.budgets)
            self.draws = isoflop.resampled(self.budgets)
            self.power_refits = np.array([isoflop.power_law(draw) for draw in self.draws])
        elif self.law:
            self.power = self.law.power_law()
            self.power_refits = np.array([law.power_law() for law in self.law_refits])
        else:
            raise UserError(
                f"a law needs two budgets of {isoflop.MIN_SIZES} sizes, or {parametric.MIN_RUNS} "
                f"runs of three sizes and lengths with {min_tokens_per_parameter:g} tokens "
                "a parameter"
            )

    def results(self) -> dict[str, Any]:
        alphas, log_coefficients = self.power_refits.T
        law = self.law and {
            **self.law._asdict(),
            "intervals": dict(
                zip(self.law._fields, map(interval, np.transpose(self.law_refits)), strict=True)
            ),
            "runs": int(self.is_trained.sum()),
            "left_out": int((~self.is_trained).sum()),
        }
        return {
            "alpha": float(self.power[0]),
            "coefficient": float(np.exp(self.power[1])),
            "intervals": {
                "alpha": interval(alphas),
                "coefficient": interval(np.exp(log_coefficients)),
            },
            "method": "isoflop" if self.budgets else "parametric",
            "budgets": [
                {
                    "flops": budget.flops,
                    "runs": len(budget.rows),
                    "tokens": float(np.exp(budget.best_log_tokens)),
                    "loss": budget.best_loss,
                    "parabola": budget.parabola.tolist(),
                    "token_range": np.exp(np.sort(budget.log_tokens)[[0, -1]]).tolist(),
                }
                for budget in self.budgets
            ],
            "refused": self.refused,
            "rows_without_loss": self.without_loss,
            "parametric": law,
        }

    def best_rows(self) -> list[int]:
        """The compute-optimal runs: each budget's best, or those that no cheaper run beats."""
        if self.budgets:
            return [int(budget.rows[budget.losses.argmin()]) for budget in self.budgets]
        order = np.lexsort([self.runs["loss"], self.runs["flops"]])
        losses = self.runs["loss"][order]
        return order[losses == np.minimum.accumulate(losses)].tolist()

    def predict(self, flops: float) -> dict[str, Any]:
        runs = self.runs
        # FLOPs may count attention, whose share shrinks with size: take that of the largest runs.
        costs = runs["flops"] / runs["tokens"] / runs["parameters"]
        cost = np.median(costs[runs["parameters"] >= np.quantile(runs["parameters"], 0.75)])
        tokens = np.exp(np.vstack([self.power, self.power_refits]) @ [np.log(flops), 1])
        sizes = flops / cost / tokens
        values = {"tokens": tokens, "parameters": sizes}
        if len(self.budgets) >= frontier.MIN_BUDGETS:
            draws = [self.budgets, *self.draws]
            values["loss"] = np.array([frontier.loss_at(draw, flops) for draw in draws])
        elif self.law:
            laws = [self.law, *self.law_refits]
            values["loss"] = np.array([law.loss(sizes[0], tokens[0]) for law in laws])
        return {
            "flops": flops,
            "times_the_largest_run": flops / float(runs["flops"].max()),
            **{name: float(each[0]) for name, each in values.items()},
            "intervals": {name: interval(each[1:]) for name, each in values.items()},
        }


def estimates(found: Mapping[str, Any]) -> str:
    """A table of all that has an interval."""
    rows = [
        [name, f"{found[name]:.4g}", f"{low:.4g} to {high:.4g}"]
        for name, (low, high) in found["intervals"].items()
    ]
    return table(["", "estimate", "95% interval"], rows)


def render(results: Mapping[str, Any]) -> str:
    rows = [
        [f"{b['flops']:.3g}", str(b["runs"]), f"{b['tokens']:.4g}", f"{b['loss']:.4f}"]
        for b in results["budgets"]
    ]
    parts = [table(["FLOPs", "runs", "best tokens", "loss"], rows)] if rows else []
    parts += [f"refused {r['flops']:.3g} FLOPs: {r['reason']}" for r in results["refused"]]
    if count := results["rows_without_loss"]:
        parts.append(f"rows that have no loss, and are in no fit: {count}")
    source = "these minima" if rows else "the law below, since the runs share no budgets"
    parts.append(f"tokens = coefficient * FLOPs^alpha, from {source}\n{estimates(results)}")
    if law := results["parametric"]:
        left_out = f", without {law['left_out']} that hardly trained" if law["left_out"] else ""
        title = f"loss = E + A / parameters^a + B / tokens^b, from {law['runs']} runs{left_out}"
        parts.append(f"{title}\n{estimates(law)}")
    return "\n\n".join(parts)
