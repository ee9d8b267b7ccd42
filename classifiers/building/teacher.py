"""Scores on FineWeb-Edu's scale for the examples that lack them. A transformer reads English."""

import hashlib
from dataclasses import replace

import numpy as np

from classifiers.building.labels import VERDICT_SCORE
from classifiers.building.table import Lessons, Settings
from classifiers.building.vocabulary import Matrix
from classifiers.files import cache_folder, model_folder
from crawlmill.atomic import new_file
from crawlmill.terminal import say

ENCODER = "intfloat/e5-small-v2"
TOKENS, BATCH = 176, 8
SOURCES = ("labels/edu-quality", "labels/edu-english", "labels/topic-format", "pages/web")
BY_STATES = Settings(penalty=2, meaning=1.2, pairs=1)
READ_MASS, GUESSED_MASS = 0.7, 0.08
"""Of a lent score, if the encoder has read the text and if not."""
LENT_SHARE = 0.4
"""So far a known score moves toward the lent one, which is less noisy."""


def encoded(texts: list[str]) -> Matrix:
    """The mean states of the middle layer and the last. They take minutes, so they are kept."""
    key = hashlib.sha256(repr([ENCODER, TOKENS, texts]).encode()).hexdigest()[:20]
    if not (path := cache_folder() / f"states-{key}.npy").exists():
        say(f"encoding {len(texts):,} texts")
        path.parent.mkdir(parents=True, exist_ok=True)
        with new_file(path) as file:
            np.save(file, _states(texts))
    states = np.load(path)
    states -= states.mean(axis=0)
    return (states / states.std(axis=(0, 2), keepdims=True)).reshape(len(texts), -1)


def _states(texts: list[str]) -> Matrix:
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder := model_folder(ENCODER))
    model = AutoModel.from_pretrained(folder, dtype=torch.bfloat16).eval()
    order, parts = np.argsort(list(map(len, texts)), kind="stable"), []
    with torch.inference_mode():
        for start in range(0, len(texts), BATCH):
            chosen = [f"passage: {_prose_first(texts[n])}" for n in order[start : start + BATCH]]
            batch = tokenizer(
                chosen, truncation=True, max_length=TOKENS, padding=True, return_tensors="pt"
            )
            layers = model(**batch, output_hidden_states=True).hidden_states
            states = torch.stack([layers[len(layers) // 2], layers[-1]], dim=1).float()
            mask = batch.attention_mask[:, None, :, None]
            parts.append((states * mask).sum(2) / mask.sum(2))
    return torch.cat(parts).numpy()[np.argsort(order)]


def _prose_first(text: str) -> str:
    """The encoder reads little, which must not go on a menu."""
    first, *lines = text[:8000].split("\n")
    return " ".join([first, *sorted(lines, key=lambda line: len(line) < 60)])[:1500]


def taught(lessons: Lessons, scores: Matrix, by_words: Settings) -> tuple[Matrix, Matrix]:
    """A score for each example that has one or a verdict, and what it counts for.

    It blends the verdict's with a regression's, in the proportion that best gives the known ones.
    """
    read = np.flatnonzero([example.source in SOURCES for example in lessons.examples])
    examples = [lessons.examples[n] for n in read]
    states = encoded([example.text for example in examples])
    reader = replace(lessons, examples=examples, rows=lessons.rows[read], meanings=states)
    guesses = _guesses(lessons, scores, by_words)
    guesses[read] = _guesses(reader, scores[read], BY_STATES)
    verdicts = np.array([e.labels.get(VERDICT_SCORE, np.nan) for e in lessons.examples])
    views = np.column_stack([guesses, verdicts, np.ones(len(scores))])
    both = ~np.isnan(scores + verdicts)
    lent = views @ np.linalg.lstsq(views[both], scores[both])[0]
    mass = np.full(len(scores), GUESSED_MASS)
    mass[read], mass[~np.isnan(scores)] = READ_MASS, 1
    blend = np.where(both, scores + LENT_SHARE * (lent - scores), np.fmax(scores, lent))
    return blend.astype(np.float32), mass


def _guesses(lessons: Lessons, scores: Matrix, settings: Settings) -> Matrix:
    sums = lessons.learn(scores[:, None], settings).sums[:, 0]
    return sums + np.nanmean(scores - sums)
