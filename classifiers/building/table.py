"""The panel's first step: a weight for each piece and pair in each column.

A piece's weight is its own plus a linear function of its vector, which carries what the labels
teach to words and languages that they lack. Both fold into one number.
"""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from classifiers.building.examples import Example
from classifiers.building.linear import Features, fit
from classifiers.building.names import COLUMNS
from classifiers.building.vocabulary import Matrix, marked
from classifiers.panel.reading import PAIR_HASHES, Reading

FOLDS = 4
PAIRS = 60_000
LANGUAGE_EXAMPLES = 1500
"""A language with more of one label than this counts for less in each, as the root of that."""


class Settings(NamedTuple):
    penalty: float
    meaning: float
    """The scale of the vectors, and of the pairs, beside that of the pieces."""
    pairs: float
    logistic: bool = False


def labels_of(examples: list[Example]) -> Matrix:
    """Not a number where one is not known."""
    return np.array([[e.labels.get(c, np.nan) for c in COLUMNS] for e in examples], np.float32)


def common_pairs(readings: list[Reading]) -> Matrix:
    counts = np.bincount(np.concatenate([r.pairs for r in readings]), minlength=PAIR_HASHES)
    return np.sort(np.argsort(-counts, kind="stable")[:PAIRS]).astype(np.int32)


def rows_of(readings: list[Reading], size: int, pairs: Matrix) -> sparse.csr_array:
    """What each text's sums take of each row of the table."""
    numbers = np.full(PAIR_HASHES, -1, np.int32)
    numbers[pairs] = size + np.arange(len(pairs))
    found = (np.concatenate([r.pieces, numbers[r.pairs]]) for r in readings)
    return marked([f[f >= 0] for f in found], [r.weight for r in readings], size + len(pairs))


def balanced(examples: list[Example], truth: Matrix) -> Matrix:
    """What each example counts for in a yes-or-no column: a rare answer counts for more."""
    mass = np.array([example.weight for example in examples], np.float32) * ~np.isnan(truth)
    if not (truth == 1).any():
        return mass
    _, groups = np.unique([e.language for e in examples], return_inverse=True)
    groups = 2 * groups + (truth == 1)
    mass *= np.minimum(LANGUAGE_EXAMPLES / (np.bincount(groups, mass) + 1), 1)[groups] ** 0.5
    no, yes = np.bincount(groups, mass, groups.max() // 2 * 2 + 2).reshape(-1, 2).T + 1
    excess = np.maximum(yes / no / (yes.sum() / no.sum()), 1)[groups // 2]
    mass *= np.where(truth == 1, excess**-0.5, excess**0.25)  # a language is no sign of junk
    return mass * np.where(truth == 1, (mass[truth == 0].sum() / mass[truth == 1].sum()) ** 0.5, 1)


class Learned(NamedTuple):
    own: Matrix
    """For each row of the table."""
    shared: Matrix
    """For each dimension of the meanings."""
    sums: Matrix
    """Of each example, by weights that never saw its origin."""


@dataclass
class Lessons:
    """The examples, as the first step sees them."""

    examples: list[Example]
    rows: sparse.csr_array
    meanings: Matrix
    pieces: int

    def learn(self, truth: Matrix, settings: Settings, weights: Matrix | None = None) -> Learned:
        """A ridge regression needs all of an example's columns or none, and may weigh examples."""
        known = np.flatnonzero(~np.isnan(truth).all(axis=1))
        folds = np.array([zlib.adler32(e.origin.encode()) % 9973 % FOLDS for e in self.examples])
        mass = np.ones_like(truth) * (1 if weights is None else weights[:, None])
        if settings.logistic:
            mass = np.stack([balanced(self.examples, column) for column in truth.T], axis=1)
        mass = np.hstack([mass * (folds != fold)[:, None] for fold in range(FOLDS)])[known]
        targets = np.nan_to_num(truth if settings.logistic else truth - np.nanmean(truth, axis=0))

        own, size = self.rows[known], self.pieces
        counts = np.bincount(own.indices, minlength=own.shape[1])
        used = np.flatnonzero(counts >= 2)
        scales = np.log((len(known) + 1) / counts[used]).astype(np.float32) ** 0.5
        own = own[:, used]
        for block, wanted in ((used < size, 1), (used >= size, settings.pairs)):
            if block.any():
                scales[block] *= wanted / np.sqrt((own.power(2) @ (scales * block) ** 2).mean())
        shared = self.meanings[known] - (centre := self.meanings[known].mean(axis=0))
        scale = settings.meaning / np.sqrt(np.square(shared).sum(axis=1).mean())
        shared = np.hstack([shared * scale, np.ones((len(known), 1), np.float32)])
        features = Features((own @ sparse.diags_array(scales)).tocsr(), shared)
        fitted = fit(
            features,
            np.tile(targets[known], FOLDS),
            mass.astype(np.float32),
            settings.penalty,
            settings.logistic,
        )

        fitted = fitted.reshape(len(fitted), FOLDS, -1)
        of_own, of_meaning = fitted[: len(used)], fitted[len(used) : -1]
        of_own, of_meaning = of_own * scales[:, None, None], of_meaning * scale
        # The table has no bias, so each fold's sums are brought to the level of their mean.
        levels = fitted[-1] - np.tensordot(centre, of_meaning, 1)
        sums = (levels - levels.mean(axis=0))[folds]
        for fold in range(FOLDS):
            unseen = np.flatnonzero(folds == fold)
            sums[unseen] += self.rows[unseen][:, used] @ of_own[:, fold]
            sums[unseen] += self.meanings[unseen] @ of_meaning[:, fold]
        table = np.zeros((self.rows.shape[1], truth.shape[1]), np.float32)
        table[used] = of_own.mean(axis=1)
        return Learned(table, of_meaning.mean(axis=1), sums)
