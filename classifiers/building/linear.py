"""Many ridge or logistic regressions on the same features, fitted side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from classifiers.building.vocabulary import Matrix

NEWTON_STEPS, INNER_STEPS = 5, 8


@dataclass
class Features:
    """A sparse block beside a dense one, whose last column is for the bias."""

    own: Any
    shared: Matrix

    def __getitem__(self, rows: Matrix) -> "Features":
        return Features(self.own[rows], self.shared[rows])

    def times(self, weights: Matrix) -> Matrix:
        cut = self.own.shape[1]
        return self.own @ weights[:cut] + self.shared @ weights[cut:]

    def transposed_times(self, errors: Matrix) -> Matrix:
        return np.vstack([self.own.T @ errors, self.shared.T @ errors])


def fit(
    features: Features, targets: Matrix, mass: Matrix, penalty: float, logistic: bool
) -> Matrix:
    """A column of weights for each of `targets`. `mass` is what each example counts for in it."""
    width = features.own.shape[1] + features.shared.shape[1]
    weights = np.zeros((width, targets.shape[1]), np.float32)
    for _ in range(NEWTON_STEPS if logistic else 1):
        outputs = features.times(weights)
        guesses = expit(outputs) if logistic else outputs
        slope = features.transposed_times(mass * (targets - guesses)) - penalty * weights
        curvature = mass * guesses * (1 - guesses) if logistic else mass
        weights += _solve(features, curvature, penalty, slope, INNER_STEPS * (1 if logistic else 3))
    return weights


def _solve(features: Features, mass: Matrix, penalty: float, wanted: Matrix, steps: int) -> Matrix:
    """Conjugate gradients, with a step of its own for each column."""
    solution, rest, direction = np.zeros_like(wanted), wanted, wanted.copy()
    size = _dots(rest, rest)
    for _ in range(steps):
        image = features.transposed_times(mass * features.times(direction)) + penalty * direction
        step = size / _dots(direction, image)
        solution += step * direction
        rest -= step * image
        size, before = _dots(rest, rest), size
        direction = rest + size / before * direction
    return solution


def _dots(left: Matrix, right: Matrix) -> Matrix:
    return np.einsum("ij,ij->j", left, right) + np.float32(1e-20)
