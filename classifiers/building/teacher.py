"""Labels for the examples that lack them: a transformer's in English, and our own elsewhere."""

import hashlib
from dataclasses import replace

import numpy as np

from classifiers.building.examples import Example
from classifiers.building.table import Lessons, Settings
from classifiers.building.vocabulary import Matrix
from classifiers.files import cache_folder, model_folder
from crawlmill.atomic import new_file
from crawlmill.terminal import say

ENCODER = "intfloat/e5-small-v2"
TOKENS, BATCH = 176, 8
SOURCES = ("labels/edu-quality", "labels/edu-english", "labels/topic-format", "pages/web")
SETTINGS = Settings(penalty=2, meaning=1.2, pairs=1)
SURE = 0.45
"""The least output for which the teacher names a topic."""
MIN_TEXTS, MIN_LABELS, LENT_WEIGHT = 20, 10, 0.7
NATURAL = ("labels/registers", "labels/inspected", "labels/edu-english")
"""Sets that are drawn from the web as it comes."""


def is_read(example: Example) -> bool:
    return example.source in SOURCES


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


def taught(lessons: Lessons, truth: Matrix, score: int, topics: list[int]) -> Matrix:
    """The labels, with the teacher's where there are none. A score that is known moves halfway."""
    read = np.flatnonzero(list(map(is_read, lessons.examples)))
    examples = [lessons.examples[n] for n in read]
    states = encoded([example.text for example in examples])
    teacher = replace(lessons, examples=examples, rows=lessons.rows[read], meanings=states)

    def guesses(columns: list[int]) -> tuple[Matrix, Matrix]:
        given = truth[read][:, columns]
        sums, known = teacher.learn(given, SETTINGS).sums, ~np.isnan(given[:, 0])
        return given, sums + (given - sums)[known].mean(axis=0)

    truth = truth.copy()
    truth[read, score] = np.nanmean(guesses([score]), axis=0)[:, 0]
    given, found = guesses(topics)
    lent = np.isnan(given[:, 0]) & (found.max(axis=1) > SURE)
    best = found[lent] == found[lent].max(axis=1, keepdims=True)
    truth[np.ix_(read[lent], topics)] = best * np.minimum(found[lent] + 0.2, 1)
    return truth


def levelled(lessons: Lessons, truth: Matrix, settings: Settings, reference: Matrix) -> Matrix:
    """Guesses for the good texts of languages with no labels, lest a whole language lean one way.

    They keep the order that the model gives them, with the mean and spread of `reference` texts.
    """
    guesses, known = lessons.learn(truth, settings).sums, ~np.isnan(truth[:, 0])
    guesses += (truth - guesses)[known].mean(axis=0)
    languages = np.array([example.language for example in lessons.examples])
    is_good = np.array(
        [e.source in NATURAL and e.labels.get("machine_made") == 0 for e in lessons.examples]
    )
    usual, found = guesses[is_good & reference], np.full_like(truth, np.nan)
    for language in np.unique(languages):
        chosen = is_good & ~known & (languages == language)
        if (
            chosen.sum() >= MIN_TEXTS
            and np.count_nonzero(known[languages == language]) < MIN_LABELS
        ):
            own = guesses[chosen] - guesses[chosen].mean(axis=0)
            found[chosen] = usual.mean(axis=0) + own * usual.std(axis=0).mean() / own.std()
    return found


def carried_over(
    lessons: Lessons, truth: Matrix, score: int, topics: list[int], steps: dict[str, Settings]
) -> Matrix:
    """The labels, with scores and topics for other languages."""
    truth, languages = truth.copy(), np.array([e.language for e in lessons.examples])
    has_scores = np.isin(languages, languages[~np.isnan(truth[:, score])]) & (languages != "en")
    scores = levelled(lessons, truth[:, [score]], steps["quality"], has_scores)
    shares = levelled(lessons, truth[:, topics], steps["topic"], languages == "en").clip(0) ** 3
    shares *= LENT_WEIGHT / shares.sum(axis=1, keepdims=True)
    for columns, lent in (([score], scores), (topics, shares)):
        truth[:, columns] = np.where(np.isnan(lent), truth[:, columns], lent)
    return truth
