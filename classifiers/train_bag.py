"""Fitting a fastText model of words to its optimum, and writing it in fastText's format.

fastText's classifier is a softmax over the mean of its words' vectors. Its own trainer has no
regularisation, no regression and, on one thread, leaves most of a small matrix uninitialised.
This fit has a single optimum, so it needs neither a seed nor tuned epochs.
"""

import struct
from collections import Counter
from collections.abc import Sequence
from itertools import chain, repeat
from math import ceil, floor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifiers.bag import LANGUAGE_MARK, MARK, bag_of_words
from classifiers.examples import Example
from classifiers.fasttext_model import LABEL_PREFIX, MAGIC, SUPERVISED
from crawlmill.atomic import new_file
from crawlmill.errors import UserError
from crawlmill.rows import text_lines

Matrix = NDArray[np.floating]

MAX_WORDS = 200_000
MIN_TEXTS = 2
ITERATIONS = 250
REMEMBERED_STEPS = 3
"""With more, L-BFGS spends longer on its own sums than it saves on the loss."""
_NEUTRAL = (b"</s>", MARK.encode())


def train_bag(
    examples: Sequence[Example],
    out: Path,
    penalty: float,
    regression: bool,
    languages: Sequence[str],
    vectors: Path | None = None,
) -> None:
    """With `vectors`, similar words get similar weights, also those that no example holds."""
    bags = [[*bag_of_words(example.text).split(), _NEUTRAL[0]] for example in examples]
    counts = Counter(chain.from_iterable(map(set, bags)))
    known = _read_vectors(vectors) if vectors else {}
    common = sorted((w for w in counts if counts[w] >= MIN_TEXTS), key=lambda w: (-counts[w], w))
    words = list(dict.fromkeys([*_NEUTRAL, *common[:MAX_WORDS], *known]))

    unknown = np.zeros(len(next(iter(known.values()), ())))
    meanings = np.array([known.get(word, unknown) for word in words])
    rarity = np.log((len(bags) + 1) / np.array([counts[word] + 1 for word in words]))
    labels, targets = _targets(examples, regression)
    weights = _fit(_shares(bags, words), rarity, meanings, targets, penalty)

    marks = [f"{LANGUAGE_MARK}{language}".encode() for language in languages]
    weights = np.vstack([weights, np.zeros((len(marks), len(labels)))])
    with new_file(out) as file:
        file.write(_model_bytes([*words, *marks], labels, weights))


def _targets(examples: Sequence[Example], regression: bool) -> tuple[list[str], Matrix]:
    """A score is a mix of the two ends of its scale. Rare labels weigh more than common ones."""
    if regression:
        scores = np.array([float(example.label) for example in examples])
        low, high = floor(scores.min()), ceil(scores.max())
        share = (scores - low) / (high - low)
        return [str(low), str(high)], np.stack([1 - share, share], axis=1)
    labels, numbers, counts = np.unique(
        [example.label for example in examples], return_inverse=True, return_counts=True
    )
    targets = np.diag(counts**-0.5)[numbers]
    return labels.tolist(), targets * len(targets) / targets.sum()


def _shares(bags: Sequence[list[bytes]], words: list[bytes]) -> Any:
    """A sparse matrix: the weight of each word in each text's mean."""
    from scipy.sparse import csr_array

    numbers = {word: number for number, word in enumerate(words)}
    rows = [np.fromiter(map(numbers.get, bag, repeat(-1)), np.int32) for bag in bags]
    rows = [row[row >= 0] for row in rows]
    lengths = np.array([len(row) for row in rows])
    parts = np.repeat(1 / lengths, lengths), np.concatenate(rows), np.append(0, lengths.cumsum())
    return csr_array(parts, shape=(len(bags), len(words)))


def _fit(shares: Any, rarity: Matrix, meanings: Matrix, targets: Matrix, penalty: float) -> Matrix:
    """A word's weights are its own, plus a linear function of its vector, plus the bias.

    L-BFGS takes a third of the steps with the words centred, and the bias as stiff as they are.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    rarity = rarity / max(np.sqrt((shares.power(2) @ rarity**2).mean()), 1e-9)
    means = shares @ meanings
    centre, spread = means.mean(axis=0), max(np.sqrt(means.var(axis=0).sum()), 1e-9)
    means, targets = ((means - centre) / spread).astype(np.float32), targets.astype(np.float32)
    own_shares = (shares * rarity).tocsr().astype(np.float32)
    usual, bias_unit = own_shares.mean(axis=0), (targets.shape[1] / len(targets)) ** 0.5
    mass = targets.sum(axis=1, keepdims=True)

    def parts(flat: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        rows = flat.astype(np.float32).reshape(-1, targets.shape[1])
        own, shared, bias = np.split(rows, [len(rarity), -1])
        return own, shared, bias_unit * bias - usual @ own

    def loss(flat: Matrix) -> tuple[float, Matrix]:
        own, shared, bias = parts(flat)
        log_p = log_softmax(own_shares @ own + means @ shared + bias, axis=1)
        error = np.exp(log_p) * mass - targets
        gradient = [
            own_shares.T @ error - np.outer(usual, error.sum(axis=0)) + penalty * own,
            means.T @ error + penalty * shared,
            bias_unit * error.sum(axis=0),
        ]
        penalised = flat[: own.size + shared.size]
        value = penalty / 2 * (penalised @ penalised) - (targets * log_p).sum(dtype=float)
        return value, np.vstack(gradient, dtype=float).ravel()

    start = np.zeros((len(rarity) + meanings.shape[1] + 1) * targets.shape[1])
    options = {"maxiter": ITERATIONS, "ftol": 1e-7, "maxcor": REMEMBERED_STEPS}
    own, shared, bias = parts(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
    return rarity[:, None] * own + (meanings - centre) / spread @ shared + bias


def _read_vectors(path: Path) -> dict[bytes, Matrix]:
    """The first words of a `.vec` file: a line of two counts, then a word and its vector a line."""
    vectors: dict[bytes, Matrix] = {}
    with text_lines(path) as lines:
        try:
            _, size = map(int, next(lines, "").split())
            for _, line in zip(range(MAX_WORDS), filter(str.strip, lines), strict=False):
                word, *values = line.rstrip().split(" ")
                vector = np.array(values, np.float32).reshape(size)
                if word.isalnum():
                    vectors.setdefault(word.lower().encode(), vector)
        except ValueError:
            raise UserError(f"{path} is not a file of word vectors in the .vec format") from None
    return vectors


def _model_bytes(words: list[bytes], labels: list[str], weights: Matrix) -> bytes:
    """As `FastText::saveModel` writes a supervised softmax model without n-grams."""
    version, softmax = 12, 3
    # dim, ws, epoch, minCount, neg, wordNgrams, loss, model, bucket, minn, maxn, lrUpdateRate, t
    arguments = len(labels), 5, 1, MIN_TEXTS, 5, 1, softmax, SUPERVISED, 0, 0, 0, 100, 1e-4
    entries = [(w, 0) for w in words] + [(f"{LABEL_PREFIX}{x}".encode(), 1) for x in labels]
    parts = [
        struct.pack("<2i12id", MAGIC, version, *arguments),
        struct.pack("<3i2q", len(entries), len(words), len(labels), len(entries), -1),
        *(name + b"\0" + struct.pack("<qb", 1, kind) for name, kind in entries),
    ]
    for matrix in (weights, np.eye(len(labels))):
        parts += [struct.pack("<?2q", False, *matrix.shape), matrix.astype("<f4").tobytes()]
    return b"".join(parts)
