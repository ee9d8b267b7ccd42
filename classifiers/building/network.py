"""The panel's second step: a small network for each head, on all sums and the page's shape."""

from typing import Literal, NamedTuple

import numpy as np

from classifiers.building.vocabulary import Matrix

BATCH = 512

Kind = Literal["score", "choice", "chance"]


class Effort(NamedTuple):
    hidden: int
    steps: int
    rate: float


SLIGHT = Effort(24, 1000, 0.03)


def fit_network(
    inputs: Matrix,
    truth: Matrix,
    mass: Matrix,
    kind: Kind,
    penalty: Matrix,
    effort: Effort = SLIGHT,
) -> tuple[Matrix, Matrix]:
    """The hidden layer, and the output layer on the inputs and then the hidden units.

    Each has its bias as the last row. `penalty` is on the squared weights of each input.
    """
    import torch
    from torch.nn import functional

    torch.manual_seed(0)
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0)
    spread[spread == 0] = 1
    x, y, mass_of, cost = (
        torch.tensor(each, dtype=torch.float32)
        for each in ((inputs - centre) / spread, truth, mass, penalty)
    )
    hidden = torch.nn.Linear(x.shape[1], effort.hidden)
    output = torch.nn.Linear(x.shape[1] + effort.hidden, y.shape[1])
    optimizer = torch.optim.Adam([*hidden.parameters(), *output.parameters()], effort.rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, effort.steps)
    for rows in torch.multinomial(mass_of, effort.steps * BATCH, replacement=True).split(BATCH):
        found = output(torch.cat([x[rows], hidden(x[rows]).relu()], dim=1))
        if kind == "choice":
            loss = functional.cross_entropy(found, y[rows])
        elif kind == "chance":
            loss = functional.binary_cross_entropy_with_logits(found, y[rows])
        else:
            loss = functional.mse_loss(found, y[rows])
        direct, through = output.weight.split([x.shape[1], effort.hidden], dim=1)
        size = (direct**2 @ cost).sum() + (hidden.weight**2).sum() * cost.median()
        size = size + (through**2).sum() * cost.median()
        optimizer.zero_grad()
        (loss + size).backward()
        optimizer.step()
        schedule.step()

    def unscaled(layer: torch.nn.Linear) -> Matrix:
        weights = np.vstack([layer.weight.detach().T, layer.bias.detach()]).astype(np.float64)
        weights[: len(spread)] /= spread[:, None]
        weights[-1] -= centre @ weights[: len(spread)]
        return weights

    return unscaled(hidden), unscaled(output)


def answer(inputs: Matrix, hidden: Matrix, output: Matrix) -> Matrix:
    units = np.maximum(inputs @ hidden[:-1] + hidden[-1], 0)
    return np.hstack([inputs, units]) @ output[:-1] + output[-1]
