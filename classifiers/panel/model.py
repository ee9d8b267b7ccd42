"""Asking the panel. Each piece and pair has a row of weights; a small network reads their sums."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from math import exp
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from classifiers.files import SHIPPED
from classifiers.panel import scan
from classifiers.panel.reading import PAIR_HASHES, Excerpt, excerpt, host_runs, read

FILE = SHIPPED / "panel.npz"
CHOICES = ("topic", "format", "fault")
"""Heads whose labels exclude each other. `quality` gives a score, and the rest a chance each."""
REPORTING = ("news", "reference", "academic")
"""Formats that speak of a subject without selling it."""
TOP_SCORE = 5.0
REMEMBERED, REMEMBERED_WHOLE = 2048, 128
"""Excerpts and whole texts whose opinions are kept, since the stages ask for a batch in turn."""

Floats = NDArray[np.float64]
Opinion = dict[str, dict[str, float]]
"""By head and label."""


class About(NamedTuple):
    labels: dict[str, list[str]]
    """By head."""
    languages: tuple[str, ...]


@cache
def about(path: Path) -> About:
    """It leaves the weights unread, which checking a recipe does not need."""
    with np.load(path) as arrays:
        found = json.loads(arrays["about"].tobytes())
    return About(found["labels"], tuple(found["languages"]))


class Panel:
    def __init__(self, path: Path) -> None:
        self.path = path
        with np.load(path) as arrays:
            pieces, pairs = arrays["pieces"].tobytes().decode(), arrays["pairs"]
            self._table, self._steps = arrays["table"], arrays["steps"]
            self._hidden, self._output = arrays["hidden"], arrays["output"]
            self._hosts, self._host_layer = arrays["hosts"], arrays["host_layer"]
        self.labels, self.languages = about(path)
        self.splitter, self._size = scan.Splitter(pieces), len(self._table) - len(pairs)
        self._pair_numbers = np.zeros(PAIR_HASHES, np.uint16)  # 0 for a pair without a row
        self._pair_numbers[pairs] = np.arange(1, len(pairs) + 1)
        of_excerpt = lru_cache(REMEMBERED)(self._opinion_of)
        self.host_log_odds = lru_cache(REMEMBERED)(self._host_log_odds)
        self.opinion = lru_cache(REMEMBERED_WHOLE)(lambda text: of_excerpt(excerpt(text)))

    def _host_log_odds(self, host: str) -> dict[str, float]:
        """For each label of the `safety` head, by a host's name alone."""
        sums = scan.add_rows(self._hosts, host_runs(host)).astype(np.float64)
        [log_odds] = scan.layer(sums[None], self._host_layer).tolist()
        return dict(zip(self.labels["safety"], log_odds, strict=True))

    def _opinion_of(self, seen: Excerpt) -> Opinion:
        reading = read(self.splitter, self._size, seen)
        pairs = self._pair_numbers[reading.pairs]
        rows = np.concatenate([reading.pieces, pairs[pairs > 0] + np.int32(self._size - 1)])
        sums = scan.add_rows(self._table, rows) * (self._steps * reading.weight)
        [outputs] = answers(np.concatenate([sums, reading.page])[None], self._hidden, self._output)
        rest = iter(outputs.tolist())
        return {
            head: dict(zip(labels, _values(head, list(islice(rest, len(labels)))), strict=True))
            for head, labels in self.labels.items()
        }


def answers(inputs: Floats, hidden: Floats, output: Floats) -> Floats:
    """Of a network whose output layer reads the inputs and then the hidden units, row by row."""
    units = np.maximum(scan.layer(inputs, hidden), 0)
    return scan.layer(np.concatenate([inputs, units], axis=1), output)


def _values(head: str, outputs: list[float]) -> list[float]:
    if head == "quality":
        return [scan.rounded(min(max(output, 0.0), TOP_SCORE)) for output in outputs]
    return scan.shares(outputs) if head in CHOICES else scan.chances(outputs)


def raised(chance: float, log_odds: float) -> float:
    """A chance, after other evidence for the same thing."""
    odds = chance * exp(log_odds)
    return scan.rounded(odds / (odds + 1 - chance))


@cache
def load(path: Path) -> Panel:
    return Panel(path)


def shipped() -> Panel:
    return load(FILE)


@dataclass(frozen=True)
class Head:
    """One head of the shipped panel, as a `classifiers.scoring.Model`."""

    name: str

    @property
    def files(self) -> list[Path]:
        return [FILE]

    @property
    def labels(self) -> list[str]:
        return about(FILE).labels[self.name]

    @property
    def languages(self) -> tuple[str, ...]:
        return about(FILE).languages

    def outputs(self, texts: Sequence[str]) -> list[dict[str, float]]:
        return [shipped().opinion(text)[self.name] for text in texts]
