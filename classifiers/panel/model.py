"""Asking the panel. Each piece and pair has a row of weights; a small network reads their sums."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from math import exp, fsum
from pathlib import Path

import numpy as np

from classifiers.files import SHIPPED
from classifiers.panel import scan
from classifiers.panel.reading import PAIR_HASHES, Excerpt, excerpt, host_runs, read

FILE = SHIPPED / "panel.npz"
CHOICES = ("topic", "format")
"""Heads whose labels exclude each other. `quality` gives a score, and the rest a chance each."""
TOP_SCORE = 5.0
DIGITS = 4
REMEMBERED = 2048
"""Texts whose opinions are kept, since the stages ask for a batch in turn."""

Opinion = dict[str, dict[str, float]]
"""By head and label."""


class Panel:
    def __init__(self, path: Path) -> None:
        self.path = path
        with np.load(path) as arrays:
            about = json.loads(arrays["about"].tobytes())
            pieces, pairs = arrays["pieces"].tobytes().decode(), arrays["pairs"]
            self._table, self._steps = arrays["table"], arrays["steps"]
            self._hidden, self._output = arrays["hidden"], arrays["output"]
            self._hosts, self._host_layer = arrays["hosts"], arrays["host_layer"]
        self.labels: dict[str, list[str]] = about["labels"]
        self.languages: tuple[str, ...] = tuple(about["languages"])
        self._splitter, self._size = scan.Splitter(pieces), len(self._table) - len(pairs)
        self._pair_numbers = np.zeros(PAIR_HASHES, np.uint16)  # 0 for a pair without a row
        self._pair_numbers[pairs] = np.arange(1, len(pairs) + 1)
        self._opinion = lru_cache(REMEMBERED)(self._opinion_of)

    def opinion(self, text: str) -> Opinion:
        return self._opinion(excerpt(text))

    def host_log_odds(self, host: str) -> dict[str, float]:
        """For each label of the `safety` head, by a host's name alone."""
        sums = scan.add_rows(self._hosts, host_runs(host)).astype(np.float64)
        log_odds = scan.layer(sums, self._host_layer).tolist()
        return dict(zip(self.labels["safety"], log_odds, strict=True))

    def _opinion_of(self, seen: Excerpt) -> Opinion:
        reading = read(self._splitter, self._size, seen)
        pairs = self._pair_numbers[reading.pairs]
        rows = np.concatenate([reading.pieces, pairs[pairs > 0] + np.int32(self._size - 1)])
        sums = scan.add_rows(self._table, rows) * (self._steps * reading.weight)
        inputs = np.concatenate([sums, reading.page])
        hidden = np.maximum(scan.layer(inputs, self._hidden), 0)
        outputs = iter(scan.layer(np.concatenate([inputs, hidden]), self._output).tolist())
        return {
            head: dict(zip(labels, _values(head, [next(outputs) for _ in labels]), strict=True))
            for head, labels in self.labels.items()
        }


def _values(head: str, outputs: list[float]) -> list[float]:
    if head == "quality":
        values = [min(max(output, 0.0), TOP_SCORE) for output in outputs]
    elif head in CHOICES:
        most = max(outputs)
        odds = [exp(output - most) for output in outputs]
        total = fsum(odds)
        values = [each / total for each in odds]
    else:
        values = [1 / (1 + exp(min(-output, 50))) for output in outputs]
    return list(map(_rounded, values))


def raised(chance: float, log_odds: float) -> float:
    """A chance, after other evidence for the same thing."""
    odds = chance * exp(log_odds)
    return _rounded(odds / (odds + 1 - chance))


def _rounded(value: float) -> float:
    """So that the last bit of a C library's `exp` changes nothing."""
    return int(value * 10**DIGITS + 0.5) / 10**DIGITS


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
        return shipped().labels[self.name]

    @property
    def languages(self) -> tuple[str, ...]:
        return shipped().languages

    def outputs(self, texts: Sequence[str]) -> list[dict[str, float]]:
        return [shipped().opinion(text)[self.name] for text in texts]
