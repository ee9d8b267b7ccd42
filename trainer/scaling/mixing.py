"""The best data mix, by the law `loss = E + 1 / sum(C_i * share_i^g)`.

With g under 1 each source has diminishing returns, and the best shares are as `C_i^(1 / (1 - g))`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.special import softmax

from crawlmill.errors import UserError
from trainer.scaling import bootstrap
from trainer.scaling.runs import Runs

PREFIX = "mix/"


def min_runs(sources: int) -> int:
    return sources + 3


@dataclass(frozen=True)
class Mixes:
    sources: list[str]
    shares: np.ndarray
    """A row for each run."""
    losses: np.ndarray

    @classmethod
    def of(cls, runs: Runs) -> "Mixes | None":
        columns = [name for name in runs if name.startswith(PREFIX)]
        if not columns:
            return None
        weights = np.nan_to_num(np.stack([runs[name] for name in columns], axis=1))
        if np.isnan(runs["loss"]).any() or not weights.any(axis=1).all():
            raise UserError("each run of a mix sweep needs its loss, and a weight above 0")
        shares = weights / weights.sum(axis=1, keepdims=True)
        if len(columns) < 2 or len(np.unique(shares, axis=0)) < min_runs(len(columns)):
            least = min_runs(max(len(columns), 2))
            raise UserError(f"a mix needs two sources or more, and {least} different runs")
        return cls([name.removeprefix(PREFIX) for name in columns], shares, runs["loss"])

    def results(self) -> dict[str, Any]:
        rows, lowest = np.arange(len(self.losses)), self.losses.min()
        starts = (
            np.array([floor * lowest, g, *[-np.log((1 - floor) * lowest)] * len(self.sources)])
            for floor in (0.2, 0.8)
            for g in (0.2, 0.7)
        )
        law = np.array(min(self._solve(start, rows) for start in starts)[1])
        refits = bootstrap.refits(
            lambda drawn: _best(np.array(self._solve(law, drawn)[1])), len(rows)
        )
        errors = _loss(law, self.shares) - self.losses
        return {
            "mix": dict(zip(self.sources, _best(law).round(4).tolist(), strict=True)),
            "intervals": dict(zip(self.sources, map(bootstrap.interval, refits.T), strict=True)),
            "loss": float(_loss(law, _best(law))),
            "best_run_loss": float(lowest),
            "explained_variance": float(1 - errors.var() / max(self.losses.var(), 1e-18)),
            "runs": len(rows),
        }

    def _solve(self, start: np.ndarray, rows: np.ndarray) -> tuple[float, list[float]]:
        count = len(self.sources)
        bounds = [0, 0.01, *[-30] * count], [self.losses.min(), 0.99, *[30] * count]
        shares, losses = self.shares[rows], self.losses[rows]
        found = least_squares(
            lambda law: _loss(law, shares) - losses, start, bounds=bounds, max_nfev=200
        )
        return found.cost, found.x.tolist()


def _loss(law: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """`law` is E, g, and the logarithm of each C."""
    return law[0] + 1 / (shares ** law[1] @ np.exp(law[2:]))


def _best(law: np.ndarray) -> np.ndarray:
    return softmax(law[2:] / (1 - law[1]))
