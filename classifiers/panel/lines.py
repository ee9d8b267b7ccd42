"""Which lines of a page's bare text are its menus, buttons and footers."""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from classifiers.files import SHIPPED
from classifiers.panel import scan, shapes
from classifiers.panel.model import Floats, answers, shipped
from classifiers.panel.reading import Numbers

FILE = SHIPPED / "lines.npz"
LINE_CHARS = 240
"""Of each line, for its words."""
PROSE_BYTES = 80
PAGE_LINES = 2000
"""A longer text is judged in parts of so many lines."""
OF_NEIGHBOURS = 13
"""So many of a line's first measures are also shown for the lines around it."""


class Lines(NamedTuple):
    texts: list[str]
    pieces: Numbers
    """Of all lines, one after the other."""
    sizes: NDArray[np.intp]


def read_lines(splitter: scan.Splitter, texts: list[str]) -> Lines:
    """The texts are stripped, and none is empty."""
    pieces = [splitter.split(text[:LINE_CHARS]) for text in texts]
    return Lines(texts, np.concatenate(pieces), np.array(list(map(len, pieces))))


def piece_weight(sizes: NDArray[np.intp]) -> Floats:
    """What each piece counts for in its line's sum."""
    return 1 / np.sqrt(sizes + 1)


def inputs_of(lines: Lines, sums: Floats) -> Floats:
    """For each line: its words' sum and its shape, those of the lines around it, and the page's."""
    texts, pieces, sizes = lines
    count, counts = len(texts), Counter(texts)
    owners, lengths = np.arange(count).repeat(sizes), np.array([len(x.encode()) for x in texts])
    is_prose = lengths >= PROSE_BYTES
    in_prose = np.zeros(pieces.max(initial=0) + 1, bool)
    in_prose[pieces[is_prose[owners]]] = True
    recurring = np.bincount(owners, in_prose[pieces], count) / (sizes + 1)
    is_repeated = np.array([counts[text] > 1 for text in texts])
    prose = (lengths * is_prose).cumsum()
    above, below = prose - lengths * is_prose, prose[-1] - prose
    page = [prose[-1] / lengths.sum(), (sums > 0).mean(), count / (count + 30)]
    own = (sums, np.ones(count), is_repeated, shapes.line_shapes(texts), recurring)
    place = (above / (above + 500), below / (below + 500), np.tile(page, (count, 1)))
    rows = np.column_stack([*own, *place])
    return shapes.in_context(rows, OF_NEIGHBOURS)


class LineModel:
    def __init__(self, path: Path, splitter: scan.Splitter) -> None:
        """`splitter` is the panel's."""
        self._splitter = splitter
        with np.load(path) as arrays:
            self._table, self._step = arrays["table"], arrays["step"]
            self._hidden, self._output = arrays["hidden"], arrays["output"]

    def chances(self, texts: list[str]) -> list[float]:
        """That each line is boilerplate. They are stripped, and none is empty."""
        found = []
        for start in range(0, len(texts), PAGE_LINES):
            lines = read_lines(self._splitter, texts[start : start + PAGE_LINES])
            owners = np.arange(len(lines.sizes)).repeat(lines.sizes)
            sums = np.bincount(owners, self._table[lines.pieces], len(lines.sizes))
            inputs = inputs_of(lines, sums * self._step * piece_weight(lines.sizes))
            found += scan.chances(answers(inputs, self._hidden, self._output)[:, 0].tolist())
        return found


@cache
def shipped_lines() -> LineModel:
    return LineModel(FILE, shipped().splitter)
