"""Builds the model of boilerplate lines: a weight for each piece, and a network on a page."""

from pathlib import Path

import numpy as np

from classifiers.building.examples import Example
from classifiers.building.line_examples import Page
from classifiers.building.network import Effort, fit_network
from classifiers.building.table import Lessons, Settings
from classifiers.building.vocabulary import Matrix, Vocabulary, marked
from classifiers.panel.lines import inputs_of, piece_weight, read_lines
from crawlmill.atomic import new_file

DIMENSIONS = 160
WORDS = Settings(penalty=2, meaning=0.8, pairs=0, logistic=True)
EFFORT, PENALTY = Effort(hidden=32, steps=6000, rate=0.01), 1e-4
PAGE_LINES = 40
"""The lines of a page with more count for less, as the root of that."""
PROSE_CHARS = 200
"""A kept line so long counts double, and boilerplate half: it is often a reader's comment."""
MASS = {"labels/lines": 1.5, "sound": 1.5}


def build(pages: list[Page], words: Vocabulary, out: Path) -> None:
    table, sums = _weigh_words(pages, words)
    inputs = np.vstack(
        [
            inputs_of(
                read_lines(words.splitter, page.lines),
                np.array([sums[page.origin, line] for line in page.lines], np.float64),
            ).astype(np.float32)
            for page in pages
        ]
    )
    truth = np.concatenate([page.boilerplate for page in pages])[:, None]
    mass, penalty = np.concatenate(list(map(_mass, pages))), np.full(inputs.shape[1], PENALTY)
    layers = fit_network(inputs, truth, mass, "chance", penalty, EFFORT)
    hidden, output = map(np.ascontiguousarray, layers)
    step = np.float64(np.abs(table).max()) / 127
    with new_file(out) as file:
        table = np.rint(table / step).astype(np.int8)
        np.savez_compressed(file, table=table, step=step, hidden=hidden, output=output)


def _mass(page: Page) -> Matrix:
    length = 1 + np.minimum(np.array(list(map(len, page.lines))) / PROSE_CHARS, 1)
    size = min(PAGE_LINES / len(page.lines), 1) ** 0.5
    return np.where(page.boilerplate, 1 / length, length) * size * MASS.get(page.source, 1)


def _weigh_words(
    pages: list[Page], words: Vocabulary
) -> tuple[Matrix, dict[tuple[str, str], float]]:
    """The pieces' weights, and by origin and line, the sums of weights that never saw it."""
    found: dict[tuple[str, str], Example] = {}
    for page in pages:
        for line, is_out, mass in zip(page.lines, page.boilerplate, _mass(page), strict=True):
            example = Example(line, page.origin, page.source, "", {"out": is_out}, mass)
            found.setdefault((page.origin, line), example)
    examples = list(found.values())
    _, pieces, sizes = read_lines(words.splitter, [example.text for example in examples])
    each = np.split(pieces, sizes.cumsum()[:-1])
    rows = marked(each, piece_weight(sizes).tolist(), len(words.pieces))
    sample = rows[::10] @ words.vectors
    vectors = words.vectors @ np.linalg.eigh(sample.T @ sample)[1][:, -DIMENSIONS:]
    truth = np.array([[example.labels["out"]] for example in examples], np.float32)
    learned = Lessons(examples, rows, rows @ vectors, len(words.pieces)).learn(truth, WORDS)
    table = learned.own + vectors @ learned.shared
    return table[:, 0], dict(zip(found, learned.sums[:, 0].tolist(), strict=True))
