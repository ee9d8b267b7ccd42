"""Language identification with any fastText model."""

import random
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from classifiers import fasttext_model
from classifiers.fasttext_model import FastTextModel, as_line
from classifiers.files import SHIPPED
from classifiers.ftz import Ftz
from classifiers.languages import UNDETERMINED, language_code

Model = FastTextModel | Ftz

FILE = SHIPPED / "language.ftz"
WINDOWS = 4
WINDOW_CHARS = 250
GLANCE_CHARS = 60
SURE = 0.97
"""A glance through narrow windows settles most texts, at a quarter of the cost."""
_FIGURES_AND_SIGNS = re.compile(r"[!-&(-,./0-9:-@\[-`{-~]+")


@cache
def load(path: Path) -> Model:
    return Ftz(path) if path == FILE else fasttext_model.load(path)


def _letters(text: str) -> str:
    """Lower case, because lid.176 takes upper-case English for other languages."""
    return _FIGURES_AND_SIGNS.sub(" ", as_line(text)).lower()


def excerpt(text: str, window_chars: int) -> str:
    """What a model sees: evenly spread windows, so that no banner or preface decides alone."""
    if len(text) > WINDOWS * window_chars:
        stride = len(text) // WINDOWS
        starts = (i * stride + (stride - window_chars) // 2 for i in range(WINDOWS))
        text = " ".join(text[start : start + window_chars] for start in starts)
    return _letters(text)


def identify(model: Model, texts: Sequence[str]) -> list[tuple[str, float]]:
    """Each text's language code and its probability; `und` for a text without a letter."""
    results = _predict(model, [excerpt(text, GLANCE_CHARS) for text in texts])
    unsure = [row for row, (_, score) in enumerate(results) if score < SURE]
    closer = _predict(model, [excerpt(texts[row], WINDOW_CHARS) for row in unsure])
    for row, result in zip(unsure, closer, strict=True):
        results[row] = result
    return results


def _predict(model: Model, excerpts: Sequence[str]) -> list[tuple[str, float]]:
    results = []
    for text, scores in zip(excerpts, model.predict(excerpts), strict=True):
        if scores and any(map(str.isalpha, text)):
            [(label, score)] = scores.items()
            results.append((language_code(label), score))
        else:
            results.append((UNDETERMINED, 0.0))
    return results


def training_views(text: str, rng: random.Random) -> Iterator[str]:
    """Fragments keep a model from telling languages apart by a few words of each long text."""
    text = _letters(text)
    yield text
    for _ in range(1 + len(text) // 200):
        length = rng.randint(30, 100)
        start = rng.randint(0, max(len(text) - length, 0))
        yield text[start : start + length]
